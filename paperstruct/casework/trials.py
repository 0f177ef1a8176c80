"""Comparisons of known truth, made from a reference collection in the way that a case is."""

import math
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import cache, cached_property
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import NDArray

from paperstruct.casework.cache import Cache
from paperstruct.casework.cutting import Cut, cut_references
from paperstruct.casework.stocks import Groups, stocks_of
from paperstruct.database import Database, Entry, Repeat
from paperstruct.database.repeats import repeats
from paperstruct.errors import DatabaseError, EvidenceError, some_of
from paperstruct.evidence import MIN_SOURCES
from paperstruct.features import Sheet, Signature
from paperstruct.scoring import Method, Scores, Stack, score_matrix
from paperstruct.tables import column_name
from paperstruct.tables.spelling import respelled

Progress = Callable[[str], None]
DatabaseLike = str | PathLike[str] | Database

MAX_SHEETS = 1500  # a million pairs: a quarter of an hour, and about 1 GB


@dataclass(frozen=True)
class Collection:
    """The sheets of a database that take part in a study, and the source of each."""

    database: Database
    source_column: str
    entries: tuple[Entry, ...]
    sources: tuple[str, ...]
    outdated: tuple[str, ...] = ()  # sheets that are left out, since a case's would differ
    repeats: tuple[Repeat, ...] = ()  # and those that are another's piece of paper again

    @cached_property
    def sheets(self) -> tuple[Sheet, ...]:
        """The stored signatures of `entries`."""
        return tuple(map(self.database.sheet, self.entries))

    @property
    def simulated(self) -> bool:
        return any(entry.simulated for entry in self.entries)

    def sources_of(self, rows: Iterable[int]) -> list[str]:
        return [self.sources[row] for row in rows]

    def without(self, sources: Container[str]) -> "Collection":
        rows = [row for row, source in enumerate(self.sources) if source not in sources]
        entries = tuple(self.entries[row] for row in rows)
        rest = replace(self, entries=entries, sources=tuple(self.sources_of(rows)))
        vars(rest)["sheets"] = tuple(self.sheets[row] for row in rows)  # they are read only once
        return rest

    def describe(self) -> dict[str, Any]:
        return {
            "file": str(self.database.path.absolute()),
            "digest": self.database.digest(),
            "source_column": self.source_column,
            "sheets": len(self.entries),
            "sources": len(set(self.sources)),
            "simulated": self.simulated,
            "outdated": self.outdated,
            "same_piece": [(repeat.entry.name, repeat.of.name) for repeat in self.repeats],
        }

    def refusal(self, error: EvidenceError) -> EvidenceError:
        """Why these sheets support no study, and what else the database could give."""
        more = f". {_left_out(self.database, self.outdated)}" if self.outdated else ""
        if self.repeats:
            twins = [f"{repeat.entry.name} (as {repeat.of.name})" for repeat in self.repeats]
            more += f". Left out as the same piece of paper as another sheet: {some_of(twins)}"
        return EvidenceError(f"{self.database.path}: {error}{more}")


@dataclass(frozen=True, eq=False)
class Samples:
    """A collection's sheets after a cut. None stands for one that is too small or lacks a side."""

    cut: Cut
    sides: int
    sheets: tuple[Sheet | None, ...]

    @property
    def usable(self) -> dict[int, Sheet]:
        return {i: s for i, s in enumerate(self.sheets) if s is not None and not s.problems}

    def describe(self) -> dict[str, Any]:
        made = sum(sheet is not None for sheet in self.sheets)
        return {
            "sides": self.sides,
            "cut_mm": self.cut.size_mm,
            "averaged_to_dpi": self.cut.dpi,
            "sheets": made,
            "left_out": len(self.sheets) - made,
            "not_comparable": made - len(self.usable),
            "share_not_comparable": 1 - len(self.usable) / made if made else None,
        }


Scored = dict[tuple[Samples, Samples], Scores]  # by the questioned and the known samples


@dataclass(frozen=True, eq=False)
class Trials:
    scores: NDArray[np.float64]
    sources: tuple[NDArray[np.str_], NDArray[np.str_]]
    lower_is_alike: bool
    seconds_per_pair: float

    @property
    def same_source(self) -> NDArray[np.bool_]:
        return np.asarray(self.sources[0] == self.sources[1])

    @property
    def similarities(self) -> NDArray[np.float64]:
        return -self.scores if self.lower_is_alike else self.scores


def opened(database: DatabaseLike) -> AbstractContextManager[Database]:
    """One that the caller opened stays open."""
    return nullcontext(database) if isinstance(database, Database) else Database(database)


def choose(
    database: Database, source_column: str, max_sources: int | None, seed: int
) -> Collection:
    """Every sheet with current signatures, or those of `max_sources` sources drawn at random."""
    database.require_readable()
    column, entries = column_name(source_column), database.entries()
    if not entries:
        raise DatabaseError(f"{database.path}: holds no sheets; add some first")
    outdated = tuple(entry.name for entry in entries if entry.outdated)
    entries = tuple(entry for entry in entries if not entry.outdated)
    if not entries:
        raise DatabaseError(f"{database.path}: no sheet is left. {_left_out(database, outdated)}")
    columns = ["source", *sorted({name for entry in entries for name in entry.labels})]
    if column not in columns:
        raise DatabaseError(
            f"{database.path}: has no column {source_column!r}; choose from {', '.join(columns)}"
        )
    sources = []
    for entry in entries:
        source = entry.source if column == "source" else entry.labels.get(column, "")
        if not source:
            raise DatabaseError(f"{database.path}: {entry.name} has no {column}; relabel it")
        sources.append(source)
    if clash := respelled(sources):
        raise DatabaseError(
            f"{database.path}: {column} {clash[0]!r} and {clash[1]!r} differ only in case or"
            " spacing; relabel them alike, or further apart"
        )
    names = sorted(set(sources))
    kept = {names[i] for i in np.random.default_rng(seed).permutation(len(names))[:max_sources]}
    rows = [i for i, source in enumerate(sources) if source in kept]
    again = repeats(database, [entries[i] for i in rows])
    left_out = {repeat.entry for repeat in again}
    rows = [i for i in rows if entries[i] not in left_out]
    if len(rows) > MAX_SHEETS:
        raise DatabaseError(
            f"{database.path}: a study takes at most {MAX_SHEETS} sheets, not {len(rows)};"
            " draw fewer sources with --max-sources"
        )
    chosen = tuple(entries[i] for i in rows), tuple(sources[i] for i in rows)
    return Collection(database, column, *chosen, outdated, again)


def sides_of(collection: Collection, cut: Cut) -> int:
    return cut.sides or Counter(len(e.sides) for e in collection.entries).most_common(1)[0][0]


def take_samples(
    collection: Collection, cut: Cut, progress: Progress, kept: Cache | None = None
) -> Samples:
    """The stored signatures, or new ones from the scans. Those are `kept` for another time."""
    sides = sides_of(collection, cut)
    rows = [row for row, entry in enumerate(collection.entries) if len(entry.sides) >= sides]
    signatures: Sequence[Signature | None]
    if cut.reads_scans:
        stored = [side for row in rows for side in collection.entries[row].sides[:sides]]
        signatures = cut_references(collection.database, stored, cut, kept or Cache(), progress)
    else:
        signatures = [side for row in rows for side in collection.sheets[row].sides[:sides]]
    sheets: list[Sheet | None] = [None] * len(collection.entries)
    for start, row in enumerate(rows):
        made = tuple(side for side in signatures[start * sides : (start + 1) * sides] if side)
        if len(made) == sides:
            sheets[row] = Sheet(collection.entries[row].name, made)
    return Samples(replace(cut, sides=sides), sides, tuple(sheets))


def run_trials(
    collection: Collection,
    questioned: Samples,
    known: Samples,
    method: Method,
    known_sheets: int = 1,
    scored: Scored | None = None,
) -> Trials:
    """Score each sheet that can be compared against up to `known_sheets` others of each source.

    As in a case, those are sorted into stocks, and a stock's score is the mean over its sheets. A
    method that has a collection score is given the known sheets as its collection. `scored` keeps
    this collection's and method's scores for another number of known sheets.
    """
    asked, given = questioned.usable, known.usable
    by_source = defaultdict(list)
    for column, index in enumerate(given):
        by_source[collection.sources[index]].append((column, index))
    enough = sum(len(sheets) > 1 for sheets in by_source.values())
    if enough < MIN_SOURCES or not asked:
        raise EvidenceError(
            f"too few sources: {enough if asked else 0} have the 2 sheets that"
            f" can be compared which each needs, and a study takes at least {MIN_SOURCES}; add more"
        )
    start = time.perf_counter()
    scored = {} if scored is None else scored
    if (parties := (questioned, known)) not in scored:
        scored[parties] = _score_all(
            collection, None if questioned is known else asked, given, method
        )
    matrix = scored[parties]
    pairs = math.comb(len(given), 2) if questioned is known else matrix.size
    seconds_per_pair = (time.perf_counter() - start) / pairs

    sheets_by_column = list(given.values())

    @cache
    def stocks_among(columns: tuple[int, ...]) -> Groups:
        if len(columns) == 1:
            return (columns,)
        groups = stocks_of([sheets_by_column[column] for column in columns])
        return tuple(tuple(columns[i] for i in group) for group in groups)

    rows = []
    for row, index in enumerate(asked):
        for source, sheets in by_source.items():
            others = [column for column, other in sheets if other != index]
            sets: Sequence[tuple[int, ...]]
            if known_sheets == 1:  # a symmetric pair is counted once
                sets = [(column,) for column in others if questioned is not known or column > row]
            else:  # the set moves on with the questioned sheet, so that all sheets serve
                ring = others[row % max(len(others), 1) :] + others
                # A source gives as many to a sheet of another as it could to one of its own.
                size = min(known_sheets, max(len(sheets) - 1, 1))
                sets = stocks_among(tuple(sorted(ring[:size]))) if others else ()
            rows += [(float(matrix[row, list(columns)].mean()), index, source) for columns in sets]
    scores, indices, sources = map(np.array, zip(*rows, strict=True))
    both = np.array(collection.sources)[indices], sources
    return Trials(scores, both, method.lower_is_alike, seconds_per_pair)


def _score_all(
    collection: Collection, asked: dict[int, Sheet] | None, given: dict[int, Sheet], method: Method
) -> Scores:
    """Each of `asked` against each of `given`, or those among themselves."""

    def stack(sheets: dict[int, Sheet]) -> Stack:
        return method.prepare(Stack.of(list(sheets.values()), method.part))

    if asked is None:
        plain = score_matrix(list(given.values()), method, diagonal=False)
    else:
        plain = method.scores(stack(asked), stack(given))
    if not method.has_collection_score:
        return plain
    reference = method.reference(stack(given), collection.sources_of(given))
    if asked is None:
        return reference.among(plain)
    return reference.against(stack(asked), collection.sources_of(asked), plain)


def _left_out(database: Database, outdated: Sequence[str]) -> str:
    return (
        f"Left out for their older signatures: {some_of(outdated)}; renew them with:"
        f" paperstruct upgrade {database.path}"
    )
