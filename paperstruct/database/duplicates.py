"""Sheets of a database that are one piece of paper, and the one that stands for each piece.

`add` seeks each new sheet's twins and keeps the links, so that a study need not seek them again.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from paperstruct.database.database import Database, DatabaseLike, opened
from paperstruct.database.entry import Entry
from paperstruct.database.sketches import Known, suspects
from paperstruct.database.storage.writer import Writer
from paperstruct.features.identity import relations
from paperstruct.groups import connected
from paperstruct.pools import EVERY_CORE

_SHEETS_WORTH_A_PROCESS = 500  # their search would keep 100 MB from the work that follows

Link = tuple[int, int]  # two places in a list of entries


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
        links = _kept_links(db, entries)
        if links is None:
            seek = partial(_sought_links, db.path, db.reader.at, entries)
            links = seek() if len(entries) < _SHEETS_WORTH_A_PROCESS else EVERY_CORE.apart(seek)
    return [sorted((entries[row] for row in group), key=_drawbacks) for group in connected(links)]


def _sought_links(path: Path, at: int | None, entries: Sequence[Entry]) -> list[Link]:
    with Database(path, revision=at) as database:
        return list(relations(database.identities(entries)))


def _kept_links(database: Database, entries: Sequence[Entry]) -> list[Link] | None:
    """Return None if some sheet's twins were never sought. Each that was is linked to itself."""
    rows, db = {_newest_side(entry): row for row, entry in enumerate(entries)}, database.reader
    kept = db.execute("SELECT side_id, twin_id FROM pieces") if db.version > 2 else []
    links = [(rows[a], rows[b]) for a, b in kept if a in rows and b in rows]
    twins = [(i, j) for i, j in links if i != j]
    return twins if len(links) - len(twins) == len(entries) else None


def keep_links(db: Writer, links: Iterable[tuple[Entry, Entry]]) -> None:
    with db.changing():
        for link in links:
            db.execute("INSERT OR IGNORE INTO pieces VALUES (?, ?)", *map(_newest_side, link))


def _newest_side(entry: Entry) -> int:
    """Return a number that changes whenever one of the sheet's signatures does."""
    return max(side.row for side in entry.sides)


def repeats(database: Database, entries: Sequence[Entry] | None = None) -> tuple[Repeat, ...]:
    """Return the sheets that must be left out, so that each piece counts once."""
    pieces = same_pieces(database, entries)
    return tuple(Repeat(entry, best) for best, *others in pieces for entry in others)


def repeats_of_new(db: Writer, new: Known, origin: Database | None) -> tuple[Repeat, ...]:
    """Return each of `new` that is one piece with another sheet, and keep the links.

    If they were copied from an `origin`, those among them were sought and named there.
    """
    likely = suspects(db, new)
    ours, older = list(new), list(likely)
    links = [(ours[i], older[j]) for i, j in relations([*new.values()], [*likely.values()])]
    if origin:
        keep_links(db, [*links, *_copied_links(origin, ours)])
    else:
        links += [(ours[j], ours[i]) for i, j in relations([*new.values()])]
        keep_links(db, [*links, *zip(ours, ours, strict=True)])
    twins = dict(reversed(links))
    return tuple(Repeat(entry, twins[entry]) for entry in ours if entry in twins)


def _copied_links(origin: Database, new: Sequence[Entry]) -> list[tuple[Entry, Entry]]:
    """Return the links that `origin` kept, for those of `new` that are just as they are there."""

    def contents(entry: Entry) -> tuple[object, ...]:
        return tuple((side.scan_key, side.signature_sha256) for side in entry.sides)

    by_contents = {contents(entry): entry for entry in new}
    theirs = [entry for entry in origin.entries() if contents(entry) in by_contents]
    if (links := _kept_links(origin, theirs)) is None:
        return []
    copies = [by_contents[contents(entry)] for entry in theirs]
    return [*((copies[i], copies[j]) for i, j in links), *zip(copies, copies, strict=True)]


def _drawbacks(entry: Entry) -> tuple[bool, int, float]:
    return bool(entry.problems), -len(entry.sides), -entry.area_mm2
