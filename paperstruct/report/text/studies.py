"""Summaries of studies: a validation, a calibration of a database, and the speed benchmark."""

import math
from collections import Counter
from typing import TYPE_CHECKING

from paperstruct.errors import some_of
from paperstruct.report.text import Summary, TextTable, formatting, table
from paperstruct.report.text.formatting import (
    collection_name,
    counted,
    duration,
    figure,
    left_out_of_study,
    method_name,
    ratio,
    sample_name,
    share,
)
from paperstruct.shell import pasteable

if TYPE_CHECKING:
    from paperstruct.bench import BenchResult, Timing
    from paperstruct.casework.audit.findings import AuditSummary
    from paperstruct.casework.calibration.calibration import CaseCalibration
    from paperstruct.casework.validation import Validation

_MAX_SHOWN_FINDINGS = 5  # more would push the figures off the screen

VALIDATION_KEY = (
    "Each pair's likelihood ratio comes from a calibration that saw neither of its sources. EER is"
    " the share of errors where both kinds are equally common. Cllr is"
    " 0 for a perfect system and 1 for a useless one, and Cllr_min is the part that no calibration"
    " could remove. Intervals are 95%, from resampling sources. A"
    " calibration on all the sources may do better than these figures."
)
RANK_KEY = "Each sheet was searched for among the others, and a source ranks by its best sheet."
TIME_KEY = (
    "A time is for two sheets of two sides, whose signatures are in memory. A path with a time from"
    " 2012 is the published algorithm, and the others are paperstruct's."
)
_FINDINGS = {
    "misfiled": "possibly misfiled sheet",
    "same-piece": "repeated sheet",
    "look-alike": "look-alike source",
    "instrument": "scanner pattern",
}


def validation(result: "Validation", database: object = "DB") -> Summary:
    yield from formatting.demonstration(result.simulated)
    yield study_verdict(result)[0]
    yield f"{collection_name(result.collection)}, by {result.collection['source_column']}"
    yield from drawn_at_random(result)
    yield validation_rows(result)
    yield from [*validation_notes(result), VALIDATION_KEY]
    yield ""
    yield rank_rows(result)
    yield RANK_KEY
    if result.times:
        yield from ("", time_rows(result), TIME_KEY)
    yield ""
    yield from _mentions(result.mentions, database)


def calibration(result: "CaseCalibration", database: object = "DB") -> Summary:
    yield from formatting.demonstration(result.simulated)
    for name, text in calibration_facts(result).items():
        yield f"{name}: {text}"
    yield from _mentions(result.mentions, database)


def bench(result: "BenchResult") -> Summary:
    yield ", ".join(f"{name} {value}" for name, value in result.machine.items())
    yield f"Scans: {', '.join(map(str, result.scans)) or 'simulated'}"
    for task in result.tasks:
        yield ""
        yield f"{task.name}: one {task.unit}." + (task.measure and f" Difference: {task.measure}.")
        header = "path", "time", "speed-up", "in 2012", "difference", "Cllr_min", "peak MB"
        columns = zip(header, *map(_row, task.timings), strict=True)
        header, *rows = zip(*(column for column in columns if any(column[1:])), strict=True)
        yield table(header, rows)
    if result.peak_memory_mb:
        yield ""
        yield f"Peak memory of the whole run: {result.peak_memory_mb:,.0f} MB"


def _mentions(mentions: "AuditSummary", database: object) -> Summary:
    yield audit_summary(mentions)
    yield from (f"  {f.kind}: {f.text}" for f in mentions.findings[:_MAX_SHOWN_FINDINGS])
    if mentions.findings or not mentions.audited:
        command = pasteable(["paperstruct", "audit", str(database)])
        yield f"These figures rest on the labels as they are. For a full audit, run: {command}"


def _row(timing: "Timing") -> tuple[str, ...]:
    return (
        timing.name,
        duration(timing.seconds),
        timing.speedup_text,
        "" if timing.published_s is None else duration(timing.published_s),
        "" if timing.difference is None else f"{timing.difference:.2g}",
        "" if timing.cllr_min is None else f"{timing.cllr_min:.3f}",
        f"{timing.peak_mb:.1f}",
    )


def calibration_facts(calibration: "CaseCalibration") -> dict[str, str]:
    """Say what a calibration rests on, what it covers, and how it did on unseen sources."""
    made, fitted, found = calibration.conditions, calibration.calibration, calibration.validation
    sheets = min(made.known_sheets, made.most_known_sheets)
    facts = {
        "Collection": f"{collection_name(calibration.collection)}, by"
        f" {calibration.collection['source_word']}",
        "Comparisons": f"{found['same_pairs']:,} same-source and {found['different_pairs']:,}"
        f" different-source, by method {method_name(made.method, made.method_version)} on"
        f" signatures of recipe {made.recipe}, with up to {counted(sheets, 'known sheet')}",
    }
    if scanners := calibration.collection.get("scanners"):
        facts["Scanners that its files name"] = some_of(scanners)
    if left_out := left_out_of_study(calibration.collection):
        facts["Left out"] = " ".join(left_out)
    for role, covered in (("questioned", made.questioned), ("known", made.known)):
        samples, dpis = calibration.samples[role], (covered.least_dpi, covered.most_dpi)
        size = f"{covered.least_area_mm2 / 100:.1f} to {covered.most_area_mm2 / 100:.1f} cm2"
        if samples.get("cut_mm"):
            size = f"squares of {samples['cut_mm']:g} mm"
        faces = "one face" if covered.sides == 1 else "both faces"
        row = f"In place of the {role} sheet"
        facts[row] = (
            f"{counted(samples['sheets'], 'sample')} of {faces},"
            f" {size}, at {' to '.join(dict.fromkeys(f'{d:.0f}' for d in dpis))} dpi"
        )
        if samples["not_comparable"]:
            facts[row] += f"; {samples['not_comparable']} of them could not be compared"
        if samples["left_out"]:
            facts[row] += f"; {samples['left_out']} sheets were too small or lacked a side"
    return facts | {
        "Calibrator": f"{fitted.method}, with likelihood ratios bounded from"
        f" {ratio(fitted.lower_log10_lr)} to {ratio(fitted.upper_log10_lr)}",
        "Cross-validated": f"Cllr {figure(found, 'cllr')}, Cllr_min {figure(found, 'cllr_min')},"
        f" EER {figure(found, 'eer')}",
        "Misleading": f"{share(found, 'rmep')} of different-source comparisons pointed to H1, and"
        f" {share(found, 'rmed')} of same-source ones to H2",
    }


def study_verdict(result: "Validation") -> list[str]:
    """Name the best method on the sheets as stored, and say how often it misled."""
    best = min((r for r in result.results if r.size_mm is None), key=lambda r: r.figures["cllr"])
    which = "did best, with" if len(result.methods) > 1 else "has"
    return [
        f"Method {best.method} {which} a Cllr of {best.figures['cllr']:.3f}, where 0 is perfect and"
        " 1 useless.",
        f"Its likelihood ratios pointed to one source for {share(best.figures, 'rmep')} of"
        f" {best.figures['different_pairs']:,} pairs from different sources, and to different"
        f" sources for {share(best.figures, 'rmed')} of {best.figures['same_pairs']:,} pairs from"
        " one. Methods whose intervals overlap may be equally good.",
    ]


def validation_rows(result: "Validation") -> TextTable:
    """Return the table of a validation, with its header first."""
    rows: TextTable = [
        ("sample", "method", "not comparable", "EER", "Cllr", "Cllr_min", "time a pair")
    ]
    for r in result.results:
        refused = f"{r.samples['not_comparable']} of {r.samples['sheets']}"
        figures = (figure(r.figures, name) for name in ("eer", "cllr", "cllr_min"))
        time = "-" if r.seconds_per_pair is None else duration(r.seconds_per_pair)
        rows.append((sample_name(r.size_mm), r.method, refused, *figures, time))
    return rows if result.timed else [row[:-1] for row in rows]


def rank_rows(result: "Validation") -> TextTable:
    """Tabulate how often a search found the right source. `RANK_KEY` explains it."""
    rows: TextTable = [
        ("sample", "method", "searches", "right source first", "among the first five")
    ]
    for r in result.results:
        shares = (_rounded_down(r.figures[top]) for top in ("top_1", "top_5"))
        rows.append((sample_name(r.size_mm), r.method, str(r.figures["queries"]), *shares))
    return rows


def time_rows(result: "Validation") -> TextTable:
    """Tabulate the times of a repeat of the 2012 study. `TIME_KEY` explains them."""
    rows: TextTable = [("method", "path", "here", "in 2012")]
    for task in result.times:
        rows += [
            (task.name, name, time, then) for name, time, _, then, *_ in map(_row, task.timings)
        ]
    return rows


def drawn_at_random(result: "Validation") -> list[str]:
    line = (
        f"These sources were drawn at random from the collection's {result.drawn_from}, with seed"
        f" {result.options['seed']}. Another --seed draws others, and gives other figures."
    )
    return [line] if result.drawn_from else []


def _rounded_down(rate: float | None) -> str:
    """Write a rate in percent, rounded down so that 100% means every search."""
    return "-" if rate is None else f"{math.floor(round(1000 * rate, 6)) / 10:.1f}%"


def audit_summary(mentions: "AuditSummary") -> str:
    """Say what an audit finds in a study's collection, in one line."""
    kinds = Counter(finding.kind for finding in mentions.findings)
    found = ", ".join(counted(count, _FINDINGS[kind]) for kind, count in kinds.items())
    if not mentions.audited:
        unsought = "Scores of this kind do not show misfiled sheets, so none were sought."
        return f"{unsought} The collection holds {found}." if found else unsought
    return f"An audit of the collection finds {found or 'nothing wrong'}."


def validation_notes(result: "Validation") -> list[str]:
    notes = left_out_of_study(result.collection)
    for r in result.results:
        if r.reason:
            why = r.reason if r.samples["sheets"] else "no scan is that large"
            notes.append(f"{sample_name(r.size_mm).capitalize()}: no figures; {why}.")
        elif r.samples["left_out"]:
            sheets = counted(r.samples["left_out"], "sheet")
            notes.append(f"Left out, for lacking a side or being smaller than a sample: {sheets}.")
    if any(r.samples["not_comparable"] for r in result.results):
        notes.append("The pairs of a sheet that cannot be compared count as saying nothing.")
    if any(method.name.startswith("2012:") for method in result.methods):
        notes.append(
            "The 2012 methods take the scans without cleaning. The paper leaves open how its peak"
            " pattern was made, and the 1D figures depend much on that: they cannot refute it."
        )
    return list(dict.fromkeys(notes))
