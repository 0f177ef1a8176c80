"""Sheets of a database that are one piece of paper, and the one that stands for each piece."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from paperstruct.database.database import Database, DatabaseLike, opened
from paperstruct.database.entry import Entry
from paperstruct.database.sketches import suspects
from paperstruct.database.storage.writer import Writer
from paperstruct.features.identity import relations
from paperstruct.groups import connected
from paperstruct.pools import EVERY_CORE, Executor

_SHEETS_WORTH_A_PROCESS = 500  # their search would keep 100 MB from the work that follows


@dataclass(frozen=True)
class Repeat:
    """A sheet that studies leave out, since `of` is the same piece of paper."""

    entry: Entry
    of: Entry


def same_pieces(
    database: DatabaseLike, entries: Sequence[Entry] | None = None
) -> list[list[Entry]]:
    """Find the entries that are one piece of paper.

    Parameters
    ----------
    database
        A file, or a `Database` that is open.
    entries
        Of the database. By default all.

    Returns
    -------
    list of list of Entry
        Each piece's entries. The one that studies use is first.
    """
    with opened(database) as db:
        entries = db.entries() if entries is None else entries
        if len(entries) < _SHEETS_WORTH_A_PROCESS:
            return _pieces(db.path, db.reader.at, entries)
        return EVERY_CORE.apart(partial(_pieces, db.path, db.reader.at, entries))


def same_pieces_aside(
    database: Database, executor: Executor
) -> AbstractContextManager[Callable[[], list[list[Entry]]]]:
    """Start on `same_pieces`, and give a function that waits for it. A large search ends first."""
    if len(entries := database.entries()) < _SHEETS_WORTH_A_PROCESS:
        return executor.aside(partial(_pieces, database.path, database.reader.at, entries))
    return nullcontext(same_pieces(database).copy)


def _pieces(path: Path, at: int | None, entries: Sequence[Entry]) -> list[list[Entry]]:
    with Database(path, revision=at) as database:
        groups = connected(relations(database.identities(entries)))
    return [sorted((entries[row] for row in group), key=_drawbacks) for group in groups]


def repeats(database: Database, entries: Sequence[Entry] | None = None) -> tuple[Repeat, ...]:
    """Return the sheets that must be left out, so that each piece counts once."""
    return repeats_in(same_pieces(database, entries))


def repeats_in(pieces: Sequence[Sequence[Entry]]) -> tuple[Repeat, ...]:
    return tuple(Repeat(entry, best) for best, *others in pieces for entry in others)


def repeats_of_new(
    db: Writer, database: Database, new: Sequence[Entry], *, among_them: bool
) -> tuple[Repeat, ...]:
    """Return each of `new` that is one piece with an older sheet, or with one `among_them`."""
    fresh = database.identities(new)
    older = suspects(db, database, new, fresh)
    twins = {j: new[i] for i, j in reversed(relations(fresh))} if among_them else {}
    twins |= {i: older[j] for i, j in reversed(relations(fresh, database.identities(older)))}
    return tuple(Repeat(new[row], twins[row]) for row in sorted(twins))


def _drawbacks(entry: Entry) -> tuple[bool, int, float]:
    return bool(entry.problems), -len(entry.sides), -entry.area_mm2
