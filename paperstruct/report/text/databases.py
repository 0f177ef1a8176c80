"""Summaries of work on a database: adding, listing, searching, scoring, auditing and upgrading."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from paperstruct.errors import some_of
from paperstruct.report.text import Summary, formatting, table
from paperstruct.report.text.formatting import counted
from paperstruct.shell import pasteable, upgrade_command

if TYPE_CHECKING:
    from paperstruct.casework.audit import Audit
    from paperstruct.database import AddReport, Entry, ScoresReport, SearchResult, UpgradeReport

_SKIPS = {
    "unchanged": "unchanged",
    "kept": "kept as stored",
    "moved": "moved",
    "duplicate": "duplicate",
    "removed": "removed earlier",
    "ignored": "not taken as scans",
}
_MAX_NAMED_LEADS = 3
_MAX_LINES = 3  # of one kind; the JSON has them all
_OWN, _CHANCE = "the query's own paper", "could be chance"


def added(report: "AddReport") -> Summary:
    kinds = Counter[str](outcome.kind for outcome in report.outcomes)
    skips = ", ".join(f"{kinds[kind]} {words}" for kind, words in _SKIPS.items() if kinds[kind])
    yield (
        f"Scans: {report.added} added, {report.skipped} skipped{skips and f' ({skips})'},"
        f" {report.failed} failed. Sheets: {len(report.sheets)} new or changed."
    )
    for kind in ("replaced", *_SKIPS):
        said = [o.message for o in report.outcomes if o.kind == kind and o.message]
        yield from _first_few("Skipped" if kind in _SKIPS else "Replaced", said)
    yield from _flagged(report.sheets)
    if simulated := sum(entry.simulated for entry in report.sheets):
        yield f"Simulated sheets: {simulated}. Results that rest on them are a demonstration."


def add_warnings(report: "AddReport") -> Iterator[str]:
    yield from (f"Failed: {o.message}" for o in report.outcomes if o.kind == "failed")
    yield from (f"Note: {note}" for note in report.notes)
    for repeat in report.repeats:
        yield f"Note: {repeat.entry.name} is the same piece of paper as {repeat.of.name}"
    if any(repeat.entry.source != repeat.of.source for repeat in report.repeats):
        yield "One piece of paper cannot be of two sources: remove or relabel one of the sheets."
    elif report.repeats:
        yield "Validation and calibration count each piece of paper once."


def upgraded(report: "UpgradeReport") -> Summary:
    yield f"Sheets: {report.renewed} renewed, {report.kept} kept, {report.current} already current."
    yield from _flagged(report.renewed_sheets)
    if report.kept:
        yield "A kept sheet can still be searched. One of release 0.1.0 is not calibrated on."
    if report.renewed:
        yield "Calibrations from the older signatures no longer apply: run calibrate again."


def _flagged(entries: "Sequence[Entry]") -> Iterator[str]:
    """Name the sheets that cannot be compared, with each reason once."""
    names = defaultdict(list)
    for entry in entries:
        if entry.problems:
            names["; ".join(entry.problems)].append(entry.name)
    if count := sum(map(len, names.values())):
        yield f"{counted(count, 'sheet')} ({count / len(entries):.1%}) cannot be compared."
    yield from _first_few("Flagged", [f"{some_of(these)}: {why}" for why, these in names.items()])


def _first_few(what: str, lines: Sequence[str]) -> Iterator[str]:
    yield from (f"{what}: {line}" for line in lines[:_MAX_LINES])
    if len(lines) > _MAX_LINES:
        yield f"{what}: {len(lines) - _MAX_LINES} more like these, which --json lists."


def upgrade_warnings(report: "UpgradeReport") -> Iterator[str]:
    for kept in report.kept_sheets:
        for cause in kept.causes:
            yield f"Kept {kept.entry.name}: {cause}"


def contents(chosen: "Sequence[Entry]", total: int, database: object) -> Summary:
    yield (
        f"Sheets: {len(chosen)} of {total}. Sources: {len({entry.source for entry in chosen})}."
        f" Cannot be compared: {sum(bool(entry.problems) for entry in chosen)}."
    )
    if outdated := sum(entry.outdated for entry in chosen):
        yield f"With older signatures: {outdated}. To renew them: {upgrade_command(database)}"


def listing(entries: "Sequence[Entry]") -> Summary:
    columns = [
        ("source", [e.source for e in entries]),
        ("sheet", [e.sheet for e in entries]),
        ("sides", ["+".join(side.file.side for side in e.sides) for e in entries]),
        ("area cm2", [f"{e.area_mm2 / 100:.1f}" for e in entries]),
        ("comparable", ["no" if e.problems else "yes" for e in entries]),
        ("simulated", ["yes" if e.simulated else "no" for e in entries]),
    ]
    if any(e.outdated for e in entries):
        columns.append(("signatures", ["older" if e.outdated else "current" for e in entries]))
    scanners = [dict.fromkeys(filter(None, (s.scanner for s in e.sides))) for e in entries]
    if any(scanners):
        columns.append(("scanned by", [", ".join(names) for names in scanners]))
    for name in sorted({name for e in entries for name in e.labels}):
        columns.append((name, [e.labels.get(name, "") for e in entries]))
    header, cells = zip(*columns, strict=True)
    if entries:
        yield table(header, zip(*cells, strict=True))


def audit(result: "Audit", database: object = "DB") -> Summary:
    kinds = Counter(finding.kind for finding in result.findings)
    counts = ", ".join(f"{count} {kind}" for kind, count in kinds.items())
    yield f"Findings: {counts or 'none'}. Sheets: {result.sheets}. Sources: {result.sources}."
    said = set[str]()
    for finding in result.findings:
        again = finding.caution and finding.caution in said
        said.add(finding.caution)
        text = finding.text.replace(f" {finding.caution}", "") if again else finding.text
        yield f"{finding.kind}: {text}"
        if finding.kind != "missing-scan":
            yield from (f"    {pasteable(finding.command)}", "")
    if result.not_scored:
        yield f"Not scored, because they cannot be compared: {some_of(result.not_scored)}."
    yield from formatting.older_signatures(
        result.outdated, "cannot be found to be one piece", database
    )
    yield from formatting.demonstration(result.simulated)


def searches(results: "Sequence[SearchResult]", database: object = "DB") -> Summary:
    if not results:
        return
    for result in results:
        yield from _search(result)
        yield ""
    first = results[0]
    unused = f" Not searched, because they cannot be compared: {first.not_searched}."
    yield (
        f"Method: {first.method}. Sheets searched: {first.searched}."
        f"{unused if first.not_searched else ''}"
    )
    if any(result.nothing_alike for result in results):
        yield (
            f"Unrelated paper can score up to about {first.chance_level:.1f} here. A lower score"
            " excludes no source, since paper with few marks scores low against its own stock too."
        )
    if first.by and first.chance_level is None:
        yield f"Method {first.method} cannot tell whether anything here is like the query at all."
    yield "These are leads. Some sheet always ranks first, and a score is not a probability."
    yield from formatting.older_signatures(
        first.outdated, "may rank otherwise with new ones", database
    )
    yield from formatting.demonstration(any(result.simulated for result in results))


def _search(result: "SearchResult") -> Summary:
    name = "distance" if result.lower_is_alike else "score"
    own = {hit.entry for hit in result.hits if hit.own_file}

    def note(entry: "Entry", score: float) -> str:
        notes = {
            _OWN: entry in own,
            _CHANCE: result.is_alike(score) is False,
            "one side": len(entry.sides) == 1,
            "older signatures": entry.outdated,
            "simulated": entry.simulated and not all(hit.entry.simulated for hit in result.hits),
        }
        return ", ".join(note for note, applies in notes.items() if applies)

    if result.nothing_alike or not result.hits:
        yield "Nothing in the collection is like the query."
    else:
        best = result.hits[0]
        yield f"First lead: {best.entry.name}{f', which is {_OWN}' if best.own_file else ''}."
    yield "Query: " + " and ".join(
        f"{side.file}{f' page {side.page}' if side.page else ''} ({side.side})"
        for side in result.query.sides
    )
    labels = sorted({label for hit in result.hits for label in hit.entry.labels})
    hits = [
        (
            *(rank, hit.entry.source, hit.entry.sheet, f"{hit.score:.4f}"),
            *(hit.entry.labels.get(label, "") for label in labels),
            note(hit.entry, hit.score),
        )
        for rank, hit in enumerate(result.hits, 1)
    ]
    if hits:
        yield table(("rank", "source", "sheet", name, *labels, "note"), hits)
    if result.by and result.groups:
        groups = (
            (rank, g.label, f"{g.score:.4f}", g.sheets, g.best.name, note(g.best, g.score))
            for rank, g in enumerate(result.groups, 1)
        )
        yield from ("", table(("rank", result.by, name, "sheets", "best sheet", "note"), groups))
        if result.unlabelled:
            yield f"Sheets with no {result.by}: {result.unlabelled}."
        if result.nothing_alike is False and not result.is_alike(result.groups[0].score):
            yield f"No {result.by} is like the query: only sheets with no {result.by} are."


def leads(results: "Sequence[SearchResult]") -> str:
    """Name each query's first lead."""
    firsts = [
        f"{r.query.sheet}: {r.hits[0].entry.source if r.hits and not r.nothing_alike else 'none'}"
        for r in results
    ]
    return f"First lead for {some_of(firsts, _MAX_NAMED_LEADS)}."


def scores(report: "ScoresReport", database: object = "DB") -> Summary:
    yield f"Scored {counted(report.pairs, 'pair')} of {report.sheets} sheets by {report.method}."
    if flagged := report.flagged_sheets:
        yield f"Sheets that cannot be compared: {flagged}. Their pairs have 0 under comparable."
    pieces = [", ".join(names) for names in report.same_pieces]
    yield from _first_few("The same piece of paper, with 1 under same_piece", pieces)
    yield from formatting.older_signatures(
        report.outdated, "their pairs have 1 under outdated", database
    )
    yield from formatting.demonstration(report.simulated)
