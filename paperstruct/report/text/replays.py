"""What a replay found, and what a bundle holds, in words."""

from typing import TYPE_CHECKING

from paperstruct.report.text import Summary, exclusions, formatting, table

if TYPE_CHECKING:
    from paperstruct.casework.records.bundling import Bundle
    from paperstruct.casework.records.replay import Replay
    from paperstruct.casework.records.today import Today


def replay_summary(result: "Replay") -> Summary:
    for line in result.other_versions:
        yield f"Version: {line}"
    for line in result.changed_method:
        yield f"Method changed: {line}"
    yield from (*result.changed_inputs, *result.differences)
    if result.not_repeated:
        yield f"Today's method cannot repeat the work: {result.not_repeated}"
    yield _verdict(result)
    if result.today:
        yield from _today(result.today)


def _today(today: "Today") -> Summary:
    def figure(value: float | None) -> str:
        if value is None:
            return "none"
        return f"{value:.3f}" if today.measure == "cllr" else formatting.ratio(value)

    yield ""
    yield f"With the collection as it stands today, {formatting.collection_name(today.collection)}:"
    what = "Cllr" if today.measure == "cllr" else "LR"
    yield table(
        ("", f"{what} recorded", f"{what} today"),
        ((r.name, figure(r.recorded), figure(r.today)) for r in today.results),
    )
    for result in today.results:
        yield from (f"{result.name}: no LR today: {why}." for why in result.no_lr_because)
    if today.measure != "cllr":
        yield from exclusions.of_collection(today.collection)
        yield from exclusions.collection_details(today.collection)
    for name in today.not_excluded:
        yield f"The record excluded {name}, which this collection lacks or has under another name."
    yield "To report today's figures, with their bounds and intervals, run the command anew."


def bundle_summary(result: "Bundle") -> Summary:
    yield f"Wrote {result.file} ({result.size_bytes / 1e6:,.1f} MB), with SHA-256 {result.sha256}"
    yield f"It holds the report, the record and {formatting.counted(result.scans, 'exhibit file')}."
    if result.reference_sheets:
        sheets = formatting.counted(result.reference_sheets, "reference sheet")
        names = "their names and labels" if result.names_kept else "numbers for names"
        yield f"It holds the signatures of {sheets}, with {names}."
    if result.reference_scans:
        yield (
            f"It also holds {formatting.counted(result.reference_scans, 'reference scan')}, with"
            " any text or tags in them, since small samples are cut from those."
        )
    if result.reproduced:
        yield "It was replayed by itself, and reproduced."
    else:
        yield f"It is not known to reproduce: {'; '.join(result.not_reproduced)}."


def _verdict(result: "Replay") -> str:
    files = result.checked_files
    unchanged = f"{formatting.counted(files, 'input')} {'is' if files == 1 else 'are'} unchanged"
    count = len(result.differences)
    differ = f"{formatting.counted(count, 'value')} {'differs' if count == 1 else 'differ'}"
    values = differ if count else "all values agree"
    if result.kind == "bundle":
        return "Not repeated: the bundle is not as it was made. Ask for a new copy."
    if result.changed_inputs:
        return (
            "Not repeated: restore these files, where they were or beside the record as then. Name"
            " a database that lies elsewhere with --database."
        )
    if result.changed_method:
        today = "" if result.not_repeated else f" By today's, {values}."
        return (
            f"Not reproduced: {unchanged}, but the method has changed.{today} To repeat the work as"
            f" it was done, use paperstruct {result.made_by} and the method as it was then."
        )
    return (
        f"Not reproduced: {values}."
        if result.differences
        else f"Reproduced: {unchanged}, and {values}."
    )
