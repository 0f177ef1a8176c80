"""The sheets of a database that take part in a study, and the source of each."""

from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from paperstruct.casework.calibration.cache import Cache
from paperstruct.database import Database, Entry, Repeat
from paperstruct.database.duplicates import repeats
from paperstruct.database.lazy_signatures import unread_sheet
from paperstruct.errors import DatabaseError, EvidenceError, some_of
from paperstruct.evidence import MIN_SOURCES
from paperstruct.features import Sheet
from paperstruct.features.identity import SheetIdentity
from paperstruct.names import respelled
from paperstruct.shell import upgrade_command
from paperstruct.tables import column_name

MAX_SHEETS = 2000  # two million pairs, in about 1 GB: benchmarks/speed/study_scale.py measures it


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
        """The stored signatures of `entries`. Their arrays can be read while `database` is open."""
        return tuple(unread_sheet(self.database, entry) for entry in self.entries)

    @cached_property
    def identities(self) -> list[SheetIdentity]:
        """Those of `entries`, and then of `repeats`."""
        return self.database.identities([*self.entries, *(repeat.entry for repeat in self.repeats)])

    @property
    def usual_sides(self) -> int:
        return Counter(len(entry.sides) for entry in self.entries).most_common(1)[0][0]

    @property
    def shows_opposite_faces(self) -> bool:
        """Whether most sources with several sheets have one that was scanned on both sides."""
        counts = Counter(self.sources)
        repeated = {source for source in counts if counts[source] > 1}
        both = {s for s, e in zip(self.sources, self.entries, strict=True) if len(e.sides) == 2}
        return len(both & repeated) >= max(MIN_SOURCES, len(repeated) / 2)

    @property
    def source_word(self) -> str:
        """What "the same" means. Labels that each hold one source say no more than that does."""
        labelled = {(source_of(entry, self.source_column), entry.source) for entry in self.entries}
        packs = Counter(label for label, _ in labelled)
        several = sum(count > 1 for count in packs.values())
        return self.source_column if several >= min(MIN_SOURCES, len(packs) / 2) else "source"

    @property
    def simulated(self) -> bool:
        return any(entry.simulated for entry in self.entries)

    def sources_of(self, rows: Iterable[int]) -> list[str]:
        return [self.sources[row] for row in rows]

    def repeated_sources(self, rows: Iterable[int]) -> int:
        """Count the sources of which these sheets give a same-source pair."""
        return sum(count > 1 for count in Counter(self.sources_of(set(rows))).values())

    def most_known_sheets(self, rows: Iterable[int]) -> int:
        """Count the most sheets that a source has beside a questioned one."""
        return max([2, *Counter(self.sources_of(set(rows))).values()]) - 1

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
            "revision": self.database.revision,
            "source_column": self.source_column,
            "source_word": self.source_word,
            "sheets": len(self.entries),
            "sources": len(set(self.sources)),
            "scanners": sorted({s.scanner for e in self.entries for s in e.sides if s.scanner}),
            "simulated": self.simulated,
            "outdated": self.outdated,
            "same_piece": [(repeat.entry.name, repeat.of.name) for repeat in self.repeats],
        }

    @contextmanager
    def refusing(self) -> Iterator[None]:
        try:
            yield
        except EvidenceError as error:
            raise self.refusal(error) from error

    def refusal(self, error: EvidenceError) -> EvidenceError:
        """Say why these sheets support no study, and what else the database could give."""
        more = f". {_left_out(self.database, self.outdated)}" if self.outdated else ""
        if self.repeats:
            twins = [f"{repeat.entry.name} (as {repeat.of.name})" for repeat in self.repeats]
            more += f". Left out as the same piece of paper as another sheet: {some_of(twins)}"
        return EvidenceError(f"{self.database.path}: {error}{more}")


def choose(
    database: Database,
    source_column: str,
    max_sources: int | None,
    seed: int,
    *,
    kept: Cache | None = None,
) -> Collection:
    """Take every sheet with usable signatures, or those of `max_sources` random sources."""
    database.require_readable()
    column, entries = column_name(source_column), database.entries()
    if not entries:
        raise DatabaseError(f"{database.path}: holds no sheets; add some first")
    outdated = tuple(entry.name for entry in entries if entry.obsolete)
    entries = tuple(entry for entry in entries if not entry.obsolete)
    if not entries:
        raise DatabaseError(f"{database.path}: no sheet is left. {_left_out(database, outdated)}")
    columns = ["source", *sorted({name for entry in entries for name in entry.labels})]
    if column not in columns:
        raise DatabaseError(
            f"{database.path}: has no column {source_column!r}; choose from {', '.join(columns)}"
        )
    sources = {entry: source_of(entry, column) for entry in entries}
    if unlabelled := [entry.name for entry in entries if not sources[entry]]:
        raise DatabaseError(f"{database.path}: {unlabelled[0]} has no {column}; relabel it")
    if clash := respelled(sources.values()):
        raise DatabaseError(
            f"{database.path}: {column} {clash[0]!r} and {clash[1]!r} differ only in case or"
            " spacing; relabel them alike, or further apart"
        )
    names = sorted(set(sources.values()))
    drawn = {names[i] for i in np.random.default_rng(seed).permutation(len(names))[:max_sources]}
    entries = tuple(entry for entry in entries if sources[entry] in drawn)
    if len(entries) > MAX_SHEETS:
        raise DatabaseError(
            f"{database.path}: a study takes at most {MAX_SHEETS} sheets, not {len(entries)};"
            " draw fewer sources with --max-sources"
        )
    again = _repeats(database, entries, kept or Cache())
    left_out = {repeat.entry for repeat in again}
    entries = tuple(entry for entry in entries if entry not in left_out)
    return Collection(
        database, column, entries, tuple(sources[e] for e in entries), outdated, again
    )


def _repeats(database: Database, entries: Sequence[Entry], kept: Cache) -> tuple[Repeat, ...]:
    """Find the sheets that are another's piece of paper, unless an earlier case did."""
    key = "repeats", database.digest(), [(entry.source, entry.sheet) for entry in entries]
    if stored := kept.get(key):
        return tuple(Repeat(entries[row], entries[of]) for row, of in stored["rows"])
    found = repeats(database, entries)
    kept.put(key, rows=[(entries.index(r.entry), entries.index(r.of)) for r in found])
    return found


def numbered(sources: Sequence[str]) -> list[int]:
    """Number the sources as they come, so that no result depends on what they are called."""
    numbers = {source: number for number, source in enumerate(dict.fromkeys(sources))}
    return [numbers[source] for source in sources]


def source_of(entry: Entry, column: str) -> str:
    name = column_name(column)
    return entry.source if name == "source" else entry.labels.get(name, "")


def _left_out(database: Database, outdated: Sequence[str]) -> str:
    return (
        f"Left out for their older signatures: {some_of(outdated)}; renew them with:"
        f" {upgrade_command(database.path)}"
    )
