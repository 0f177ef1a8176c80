"""Choose sheets, and write them or all their pairs' scores as CSV."""

import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import repeat
from typing import TextIO

import numpy as np

from paperstruct.database.entry import Entry
from paperstruct.database.repeats import same_pieces
from paperstruct.database.store import Database
from paperstruct.errors import DatabaseError
from paperstruct.names import name_key
from paperstruct.output import check_output
from paperstruct.scoring import DEFAULT_METHOD, Method, MethodLike, get_method, later_scores
from paperstruct.tables import column_name, csv_kind, write_csv

Target = str | os.PathLike[str] | TextIO
_Scored = tuple[Entry, Entry, tuple[float, ...]]

_HELD = 512  # sheets in memory at once, twice over: at most 600 MB, for whole signatures

_LIST_COLUMNS = [  # with which every release's list starts
    *("source", "sheet", "sides", "area_mm2", "comparable", "problems", "simulated"),
    *(f"{side}_{x}" for side in ("front", "back") for x in ("file", "page", "sha256")),
]
_PAIR_COLUMNS = ["source_a", "sheet_a", "source_b", "sheet_b", "same_source"]
_VALUE_COLUMNS = ["score", "distance", "collection_score"]
_FLAG_COLUMNS = ["comparable", "simulated", "outdated"]
_PIECE_COLUMNS = ["same_piece", "repeated_piece"]


def _is_list(header: list[str]) -> bool:
    """A list that was given a column `file` has become a manifest."""
    ours, labels = header[: len(_LIST_COLUMNS)], header[len(_LIST_COLUMNS) :]
    return ours == _LIST_COLUMNS and "file" not in map(column_name, labels)


def _is_score_table(header: list[str]) -> bool:
    """A user's own table lacks the flags, or has a column that no release writes."""
    always = {*_PAIR_COLUMNS, "comparable", "simulated"}
    return (
        always < set(header) <= {*_PAIR_COLUMNS, *_VALUE_COLUMNS, *_FLAG_COLUMNS, *_PIECE_COLUMNS}
    )


_LIST = csv_kind("list of sheets", _is_list)
_SCORES = csv_kind("table of scores", _is_score_table)


@dataclass(frozen=True)
class ScoresReport:
    """What `write_scores` wrote."""

    method: str
    sheets: int
    pairs: int
    flagged_sheets: int
    comparable_pairs: int
    simulated: bool
    digest: str
    outdated: tuple[str, ...]  # the sheets whose signatures are of an earlier recipe
    same_pieces: tuple[tuple[str, ...], ...]  # each group of sheets that is one piece of paper


def select(
    entries: Iterable[Entry],
    *,
    source: str | None = None,
    sheet: str | None = None,
    labels: Mapping[str, str] | None = None,
    comparable: bool | None = None,
) -> tuple[Entry, ...]:
    """The entries that pass every filter. Case is ignored, and `*` and `?` are wildcards."""

    def fits(value: str, pattern: str | None) -> bool:
        return pattern is None or fnmatchcase(
            name_key(value), name_key(pattern).replace("[", "[[]")
        )

    wanted = {column_name(name): pattern for name, pattern in (labels or {}).items()}
    return tuple(
        entry
        for entry in entries
        if fits(entry.source, source)
        and fits(entry.sheet, sheet)
        and all(fits(entry.labels.get(name, ""), pattern) for name, pattern in wanted.items())
        and comparable in (None, not entry.problems)
    )


def write_list(
    database: Database,
    target: Target,
    entries: Sequence[Entry] | None = None,
    *,
    overwrite: bool = False,
) -> None:
    """One row for each sheet of `entries` (default: all), with a column for each label."""
    entries = database.entries() if entries is None else entries
    labels = sorted({name for entry in entries for name in entry.labels})

    def row(entry: Entry) -> list[object]:
        scans = {s.file.side: (str(s.file.file), s.file.page, s.sha256) for s in entry.sides}
        return [
            *(entry.source, entry.sheet, len(entry.sides), round(entry.area_mm2)),
            *(int(not entry.problems), "; ".join(entry.problems), int(entry.simulated)),
            *(*scans.get("front", [None] * 3), *scans.get("back", [None] * 3)),
            int(entry.outdated),
            *(entry.labels.get(name) for name in labels),
        ]

    ours = *_LIST_COLUMNS, "outdated"
    header = [*ours, *(f"label:{name}" if name in (*ours, "file") else name for name in labels)]
    write_csv(target, header, map(row, entries), kind=_LIST, overwrite=overwrite)


def pair_scores(
    database: Database, method: MethodLike = DEFAULT_METHOD
) -> Iterator[tuple[Entry, Entry, float]]:
    """Every pair of sheets once, flagged ones too, in memory that does not grow with the pairs."""
    chosen, entries = get_method(method), database.entries()
    for first in range(0, len(entries), _HELD):
        left = entries[first : first + _HELD]
        a = chosen.prepare(database.stack(chosen.part, left))
        for row, scores in enumerate(later_scores(chosen, a)):
            yield from zip(repeat(left[row]), left[row + 1 :], scores.tolist())
        for second in range(first + _HELD, len(entries), _HELD):
            right = entries[second : second + _HELD]
            b = chosen.prepare(database.stack(chosen.part, right))
            for start in range(0, len(left), chosen.sheets_per_call):
                block = chosen.scores(a[start : start + chosen.sheets_per_call], b)
                for row, scores in enumerate(block, start):
                    yield from zip(repeat(left[row]), right, scores.tolist())


def _in_collection(
    database: Database, method: Method, scored: Iterable[_Scored]
) -> Iterator[_Scored]:
    """The same pairs with their collection scores too. Each needs many of the plain ones."""
    entries = database.entries()
    rows, plain = (
        {id(entry): row for row, entry in enumerate(entries)},
        np.zeros((len(entries),) * 2),
    )
    for a, b, (score,) in scored:
        plain[rows[id(a)], rows[id(b)]] = plain[rows[id(b)], rows[id(a)]] = score
    reference = method.reference(database.stack(method.part), [entry.source for entry in entries])
    both = np.stack([plain, reference.among(plain)], axis=-1)
    for row, entry in enumerate(entries):
        yield from zip(repeat(entry), entries[row + 1 :], map(tuple, both[row, row + 1 :].tolist()))


def write_scores(
    database: str | os.PathLike[str],
    target: Target,
    method: MethodLike = DEFAULT_METHOD,
    *,
    overwrite: bool = False,
    progress: Callable[[int, int], None] | None = None,
) -> ScoresReport:
    """Write every pair's score as CSV. `progress` is told the pairs done, and their number."""
    chosen = get_method(method)
    value = "distance" if chosen.lower_is_alike else "score"
    if isinstance(target, str | os.PathLike):
        check_output(target, _SCORES, overwrite=overwrite)
    with Database(database) as db:
        db.require_readable()
        count, flagged = len(db.entries()), sum(bool(e.problems) for e in db.entries())
        if count < 2:
            raise DatabaseError(
                f"{db.path}: holds {count} of the 2 sheets that a pair needs; add more"
            )
        pairs = count * (count - 1) // 2
        outdated = [entry for entry in db.entries() if entry.outdated]
        older = set(map(id, outdated))  # `outdated` is too slow to ask for each pair
        groups = same_pieces(db)
        piece = {id(entry): number for number, group in enumerate(groups) for entry in group}
        repeated = {id(entry) for group in groups for entry in group[1:]}

        def scored() -> Iterator[_Scored]:
            for done, (a, b, score) in enumerate(pair_scores(db, chosen), 1):
                yield a, b, (score,)
                if progress and (done % 1000 == 0 or done == pairs):
                    progress(done, pairs)

        found, extra = scored(), []
        if chosen.has_collection_score:
            found, extra = _in_collection(db, chosen, found), ["collection_score"]

        def lines() -> Iterator[tuple[object, ...]]:
            for a, b, (score, *more) in found:
                one = id(a) in piece and piece[id(a)] == piece.get(id(b))
                same, comparable = int(a.source == b.source), not (a.problems or b.problems or one)
                flags = int(a.simulated or b.simulated), int(id(a) in older or id(b) in older)
                pair = a.source, a.sheet, b.source, b.sheet, same
                again = id(a) in repeated or id(b) in repeated
                yield *pair, score, int(comparable), *flags, *more, int(one), int(again)

        header = *_PAIR_COLUMNS, value, *_FLAG_COLUMNS, *extra, *_PIECE_COLUMNS
        write_csv(target, header, lines(), kind=_SCORES, overwrite=overwrite)
        within = sum(math.comb(sum(not e.problems for e in group), 2) for group in groups)
        simulated = any(entry.simulated for entry in db.entries())
        names = tuple(entry.name for entry in outdated)
        return ScoresReport(
            chosen.name,
            count,
            pairs,
            flagged,
            math.comb(count - flagged, 2) - within,
            simulated,
            db.digest(),
            names,
            tuple(tuple(entry.name for entry in group) for group in groups),
        )
