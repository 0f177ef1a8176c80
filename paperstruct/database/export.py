"""Choose sheets, and write them or all their pairs' scores as CSV."""

import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from fnmatch import fnmatchcase
from itertools import repeat
from typing import Any, TextIO

import numpy as np
from numpy.typing import NDArray

from paperstruct.database.database import Database, DatabaseLike, opened
from paperstruct.database.duplicates import same_pieces
from paperstruct.database.entry import Entry
from paperstruct.display import Shown
from paperstruct.errors import DatabaseError
from paperstruct.names import name_key
from paperstruct.output import check_output
from paperstruct.pools import Executor
from paperstruct.progress import Progress, silent
from paperstruct.scoring import DEFAULT_METHOD, Method, MethodLike, Scores, get_method
from paperstruct.scoring.matrix import Stacks, later_scores
from paperstruct.scoring.normalisation import collection_scores
from paperstruct.tables import column_name
from paperstruct.tables.write import Lines, csv_cells, csv_kind, write_csv

Target = str | os.PathLike[str] | TextIO

_LIST_COLUMNS = [  # with which every release's list starts
    *("source", "sheet", "sides", "area_mm2", "comparable", "problems", "simulated"),
    *(f"{side}_{x}" for side in ("front", "back") for x in ("file", "page", "sha256")),
]
_PAIR_COLUMNS = ["source_a", "sheet_a", "source_b", "sheet_b", "same_source"]
_FLAG_COLUMNS = ["comparable", "simulated", "outdated"]
_PIECE_COLUMNS = ["same_piece", "repeated_piece"]


def _is_list(header: list[str]) -> bool:
    """Whether a header is that of a list of sheets. With a column `file` it is a manifest's."""
    ours, labels = header[: len(_LIST_COLUMNS)], header[len(_LIST_COLUMNS) :]
    return ours == _LIST_COLUMNS and "file" not in map(column_name, labels)


def _is_score_table(header: list[str]) -> bool:
    """Whether `write_scores` wrote this header. A user's lacks the flags, or has other columns."""
    always = {*_PAIR_COLUMNS, "comparable", "simulated"}
    others = {"score", "distance", "collection_score", *_FLAG_COLUMNS, *_PIECE_COLUMNS}
    return always < set(header) <= always | others


_LIST = csv_kind("list of sheets", _is_list)
_SCORES = csv_kind("table of scores", _is_score_table)


@dataclass(frozen=True)
class ScoresReport(Shown, shows="method sheets pairs simulated"):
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

    def describe(self) -> dict[str, Any]:
        """Return what `--json` prints, as plain data."""
        return asdict(self)


def select(
    entries: Iterable[Entry],
    *,
    source: str | None = None,
    sheet: str | None = None,
    labels: Mapping[str, str] | None = None,
    comparable: bool | None = None,
) -> tuple[Entry, ...]:
    """Return the entries that pass every filter. Case is ignored; `*` and `?` are wildcards.

    Parameters
    ----------
    entries
        From `Database.entries`.
    source, sheet
        Patterns for their names.
    labels
        A pattern for each label's value, by the label's name.
    comparable
        Whether only those that can be compared pass, or only those that cannot.

    Returns
    -------
    tuple of Entry

    Examples
    --------
    >>> from paperstruct import Database
    >>> with Database("reference.db") as db:
    ...     [entry.name for entry in select(db.entries(), source="*-02")]
    ['simulated-02/sheet1', 'simulated-02/sheet2']
    """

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
    database: DatabaseLike,
    target: Target,
    entries: Sequence[Entry] | None = None,
    *,
    overwrite: bool = False,
) -> None:
    """Write a row of CSV for each sheet, with a column for each label.

    Parameters
    ----------
    database
        A file, or a `Database` that is open.
    target
        A path, or an open text file.
    entries
        Of the database. By default all.
    overwrite
        Whether an earlier list may be replaced.
    """
    with opened(database) as db:
        entries = db.entries() if entries is None else entries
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
    database: DatabaseLike,
    method: MethodLike = DEFAULT_METHOD,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Iterator[tuple[Entry, Entry, float]]:
    """Score every pair of sheets once, in memory that does not grow with the pairs.

    Parameters
    ----------
    database
        A file, or a `Database` that is open.
    method
        "peaks", "2d", "1d", "rms", or your own: a function, a `Method` or "MODULE:NAME".
    workers, scheduler
        How many cores to use (default: all), or the address of a dask cluster.
    progress
        Is given a line of text at each step.

    Yields
    ------
    tuple
        Two entries and their score. Entries with `problems` are included.
    """
    chosen, executor = get_method(method), Executor(workers, scheduler, progress)
    with opened(database) as db:
        entries = db.entries()
        for row, scores in enumerate(later_scores(chosen, _stacks(db, chosen), executor)):
            yield from zip(repeat(entries[row]), entries[row + 1 :], scores.tolist())


def write_scores(
    database: DatabaseLike,
    target: Target,
    method: MethodLike = DEFAULT_METHOD,
    *,
    overwrite: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> ScoresReport:
    """Write every pair's score as CSV.

    Parameters
    ----------
    database, method, workers, scheduler, progress
        As for `pair_scores`.
    target
        A path, or an open text file.
    overwrite
        Whether an earlier table of scores may be replaced.

    Returns
    -------
    ScoresReport
    """
    chosen, executor = get_method(method), Executor(workers, scheduler, progress)
    if isinstance(target, str | os.PathLike):
        check_output(target, _SCORES, overwrite=overwrite)
    with opened(database) as db:
        if len(entries := db.entries()) < 2:
            raise DatabaseError(
                f"{db.path}: holds {len(entries)} of the 2 sheets that a pair needs; add more"
            )
        groups, values = same_pieces(db), _values(db, chosen, executor)
        value = "distance" if chosen.lower_is_alike else "score"
        extra = ["collection_score"] if chosen.has_collection_score else []
        header = *_PAIR_COLUMNS, value, *_FLAG_COLUMNS, *extra, *_PIECE_COLUMNS
        lines = _lines(entries, groups, values)
        write_csv(target, header, lines, kind=_SCORES, overwrite=overwrite)
        count, flagged = len(entries), sum(bool(entry.problems) for entry in entries)
        within = sum(math.comb(sum(not e.problems for e in group), 2) for group in groups)
        return ScoresReport(
            chosen.name,
            count,
            math.comb(count, 2),
            flagged,
            math.comb(count - flagged, 2) - within,
            any(entry.simulated for entry in entries),
            db.digest(),
            tuple(entry.name for entry in entries if entry.obsolete),
            tuple(tuple(entry.name for entry in group) for group in groups),
        )


def _stacks(database: Database, method: Method) -> Stacks:
    entries = database.entries()
    held = np.fromiter(entries, object)
    return Stacks(len(entries), lambda rows: database.stack(method.part, held[rows].tolist()))


def _values(database: Database, method: Method, executor: Executor) -> Iterator[tuple[Scores, ...]]:
    """Return each sheet's scores against the later ones, and its collection scores if any."""
    if not method.has_collection_score:
        return zip(later_scores(method, _stacks(database, method), executor))
    stack, sources = _stacks(database, method).whole(), [e.source for e in database.entries()]
    plain, weighed = collection_scores(method, stack, sources, executor)
    return ((plain[row, row + 1 :], weighed[row, row + 1 :]) for row in range(len(plain)))


def _lines(
    entries: Sequence[Entry],
    groups: Sequence[Sequence[Entry]],
    values: Iterable[tuple[Scores, ...]],
) -> Iterator[Lines]:
    """Yield each sheet's rows of the table. They are made together, a column at a time."""
    best = {entry: group[0] for group in groups for entry in group}
    piece = np.array([best.get(entry, entry).sides[0].row for entry in entries])
    repeated = piece != [entry.sides[0].row for entry in entries]
    names = [csv_cells((entry.source, entry.sheet)) for entry in entries]
    source_of = np.array([entry.source for entry in entries], object)
    flags = np.array([(bool(e.problems), e.simulated, e.obsolete) for e in entries]).T
    for row, (score, *more) in enumerate(values):
        later = slice(row + 1, None)
        flagged, simulated, outdated = flags[:, row, None] | flags[:, later]
        one, again = piece[later] == piece[row], repeated[row] | repeated[later]
        same, comparable = source_of[later] == source_of[row], ~(flagged | one)
        columns = same, score, comparable, simulated, outdated, *more, one, again
        yield Lines(map(",".join, zip(repeat(names[row]), names[later], *map(_texts, columns))))


def _texts(column: NDArray[Any]) -> Iterable[str]:
    return map(("0", "1").__getitem__ if column.dtype == bool else str, column.tolist())
