"""A result as HTML for a notebook: its command's summary, and the names of its figures."""

from collections.abc import Callable, Iterable
from html import escape
from itertools import chain
from typing import Any

from paperstruct.bench import BenchResult
from paperstruct.casework.audit import Audit
from paperstruct.casework.calibration.calibration import CaseCalibration
from paperstruct.casework.case import Case
from paperstruct.casework.comparison import CaseComparison
from paperstruct.casework.inspection import Inspection
from paperstruct.casework.pages import PageCheck
from paperstruct.casework.records.bundling import Bundle
from paperstruct.casework.records.replay import Replay
from paperstruct.casework.score_tables.evaluation import Evaluation, TableCalibration
from paperstruct.casework.validation import Validation
from paperstruct.database import (
    AddReport,
    Database,
    ScoresReport,
    Searches,
    SearchResult,
    UpgradeReport,
)
from paperstruct.errors import DatabaseError
from paperstruct.evidence import Performance
from paperstruct.features import Sheet, Signature
from paperstruct.report.plots import figures_of
from paperstruct.report.text import (
    Account,
    Summary,
    TextTable,
    cases,
    comparisons,
    databases,
    formatting,
    inspections,
    page_checks,
    replays,
    score_tables,
    studies,
)
from paperstruct.report.text.escaping import printable

_MAX_LISTED_SHEETS = 20  # of a database
# Without these classes, Jupyter takes what stands between two dollar signs for mathematics.
_BOX = '<div class="tex2jax_ignore mathjax_ignore" style="max-width:60em">'
_LINE = '<p style="white-space:pre-wrap;margin:0">'
_LEFT = 'style="text-align:left"'


def as_html(result: object) -> str | None:
    """Return a result as HTML, or None where the repr must do, as for a closed database."""
    try:
        said = _summary(result)
        html = _account(said) if isinstance(said, Account) else _html(said)
    except DatabaseError:
        return None
    if figures := figures_of(result):
        html += _html([f"Figures, for paperstruct.plot(result, name): {', '.join(figures)}."])
    return f"{_BOX}{html}</div>"


def _account(account: Account) -> str:
    headline, *rest = account.finding
    short = _html([*rest, "", *map(formatting.sentence, account.problems)])
    details = f"<details><summary>Details</summary>{_html(account.details)}</details>"
    return f"{_LINE}<strong>{_text(str(headline))}</strong></p>{short}{details}"


def _summary(result: object) -> Account | Iterable[str | TextTable]:
    """Return a command's summary, with what it says on stderr, which a notebook lacks."""
    summaries: dict[type, Callable[[Any], Account | Iterable[str | TextTable]]] = {
        Inspection: inspections.account,
        CaseComparison: comparisons.account,
        Case: cases.account,
        PageCheck: page_checks.account,
        Bundle: replays.bundle_summary,
        Replay: replays.replay_summary,
        Sheet: lambda sheet: _sides(sheet.sides, f"{sheet.name}, "),
        Signature: lambda side: _sides([side], ""),
        Database: _contents,
        AddReport: lambda r: chain(databases.add_warnings(r), databases.added(r)),
        UpgradeReport: lambda r: chain(databases.upgrade_warnings(r), databases.upgraded(r)),
        SearchResult: lambda r: databases.searches([r]),
        Searches: _searches,
        ScoresReport: databases.scores,
        Audit: databases.audit,
        Validation: lambda r: studies.validation(r, r.collection["file"]),
        CaseCalibration: lambda r: studies.calibration(r, r.collection["file"]),
        BenchResult: studies.bench,
        Evaluation: lambda r: chain(r.notes, score_tables.evaluation(r)),
        TableCalibration: lambda r: chain(r.notes, score_tables.calibration(r)),
        Performance: score_tables.measures,
    }
    return next(words for kind, words in summaries.items() if isinstance(result, kind))(result)


def _searches(found: Searches) -> Summary:
    yield from (f"Failed: {message}" for _, message in found.failures)
    yield from databases.searches(found.results)


def _sides(sides: Iterable[Signature], of: str) -> Summary:
    for side in sides:
        yield of + inspections.side_line(side) + (" (simulated)" if side.origin.simulated else "")
        yield from (f"Cannot be compared: {problem}" for problem in side.quality.problems)
        yield from inspections.peak_table(side.peaks)


def _contents(database: Database) -> Summary:
    entries = database.entries()
    yield f"{database.path}. Sheets: {len(entries)}. Sources: {len({e.source for e in entries})}."
    yield from databases.listing(entries[:_MAX_LISTED_SHEETS])
    if len(entries) > _MAX_LISTED_SHEETS:
        yield f"These are the first {_MAX_LISTED_SHEETS}. entries() gives them all."


def _html(parts: Iterable[str | TextTable]) -> str:
    return "".join(_line(part) if isinstance(part, str) else _table(part) for part in parts)


def _line(text: str) -> str:
    return f"{_LINE}{_text(text)}</p>" if text else "<br>"


def _table(rows: TextTable) -> str:
    def line(tag: str, cells: Iterable[str]) -> str:
        return f"<tr>{''.join(f'<{tag} {_LEFT}>{_text(cell)}</{tag}>' for cell in cells)}</tr>"

    body = "".join(line("td", row) for row in rows[1:])
    head = f"<thead>{line('th', rows[0])}</thead>"
    return f'<table style="margin-left:0">{head}<tbody>{body}</tbody></table>'


def _text(text: str) -> str:
    return escape(printable(text))
