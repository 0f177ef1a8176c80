"""What was left out, set aside or refused on the way from exhibits to a likelihood ratio."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from paperstruct.errors import some_of
from paperstruct.report.text import formatting
from paperstruct.report.text.formatting import MAX_NAMES, counted, few

if TYPE_CHECKING:
    from paperstruct.casework.calibration.calibration import CaseCalibration
    from paperstruct.casework.examination import Examination
    from paperstruct.scoring.peaks.scale_search import OtherScale

_SET_ASIDE = {
    "printed": "Peaks were set aside as print",
    "steady": "Peaks that are as even as print count for little",
    "instrument": "Peaks were set aside as the scanner's",
}


def grouped(said: Iterable[tuple[str, str]], form: str = "{words}: {names}.") -> list[str]:
    """Say each thing once, with the names of all that it was said of."""
    names: dict[str, dict[str, None]] = defaultdict(dict)
    for words, name in said:
        names[words][name] = None
    return [
        form.format(words=words, names=some_of(list(of), MAX_NAMES)) for words, of in names.items()
    ]


def cautions(result: "Examination") -> list[str]:
    """Say where the exhibits or the collection were taken otherwise than they were given."""
    said = [("Files that were skipped", name) for name, _ in result.remarks.skipped]
    regions = []
    for exhibit in (exhibit for exhibit in result.exhibits if exhibit.sides):
        for side in exhibit.sides:
            if region := side.signature.origin.region:
                regions.append((str(region), exhibit.name))
            if side.signature.origin.pitch_origin != "tag":
                read_at = formatting.resolution(side.signature.origin, side.info)
                said.append((f"Read at {read_at}", exhibit.name))
        if not exhibit.sheet.settings.clean:
            said.append(("Cleaning was off, so print may have made the score", exhibit.name))
        counts = exhibit.set_aside.items()
        said += [(_SET_ASIDE[kind], f"{n} in {exhibit.name}") for kind, n in counts if n]
    chosen = "Only a chosen region was measured (x,y,width,height in mm)"
    said += [(chosen, each) for each in grouped(regions, "{words} of {names}")]
    duplex = [
        f"{name} looks duplex, and was read as fronts and backs: {why}; --no-duplex parts them."
        for name, why in result.remarks.taken_as_duplex
    ]
    return grouped(said) + duplex + of_collection(result.collection)


def details(result: "Examination") -> list[str]:
    skipped = [f"{name} was skipped: {why}." for name, why in result.remarks.skipped]
    return skipped + collection_details(result.collection)


def of_collection(collection: dict[str, Any] | None) -> list[str]:
    """Say where the collection is another than the examiner may think."""
    if collection is None:
        return []
    own = (
        ("The exhibits' own sources were left out of the collection", o["source"])
        for o in collection["own_paper"]
    )
    lines = grouped(own)
    if collection["source_word"] != collection["source_column"]:
        lines.append(
            f"Too few values of “{collection['source_column']}” hold more than one source, so the"
            " result speaks of sources."
        )
    return lines


def collection_details(collection: dict[str, Any] | None) -> list[str]:
    if collection is None:
        return []
    own = [f"{own['case']} (as {own['sheet']})" for own in collection["own_paper"]]
    lines = [f"The collection holds {few(own)}."] if own else []
    if collection["exclude"]:
        lines.append(f"Excluded from the collection: {', '.join(collection['exclude'])}.")
    if collection["drawn_sources"]:
        lines.append(f"Up to {collection['drawn_sources']} sources were drawn from the database.")
    return lines + formatting.left_out_of_study(collection)


def faults(calibration: "CaseCalibration") -> list[str]:
    """Name what an audit finds in the collection that can alter a likelihood ratio."""
    found = []
    if sheets := [f"{f.source}/{f.sheet}" for f in calibration.findings if f.kind == "misfiled"]:
        found.append(f"{counted(len(sheets), 'misfiled sheet')} ({few(sheets)})")
    alike = [
        f"{f.source} with {f.other_source}" for f in calibration.findings if f.kind == "look-alike"
    ]
    if alike:
        found.append(f"{counted(len(alike), 'pair')} of look-alike sources ({some_of(alike, 1)})")
    line = f"The collection's audit finds {' and '.join(found)}, which can weaken a ratio."
    return [line] if found else []


def at_other_scale(sheet: str, others: str, scale: "OtherScale") -> str:
    return (
        f"{sheet} would agree well with {others} if its dpi were {scale.factor:.3g} times what is"
        " stated, so its score says nothing against them. Check both resolutions."
    )


def incomplete(names: Sequence[str]) -> list[str]:
    return [f"The check is incomplete: {few(names)} could not be judged."] if names else []
