"""Reading a database."""

import json
import os
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from paperstruct.database.entry import Entry, LogRecord, StoredSide
from paperstruct.database.storage import codec, digests, schema
from paperstruct.database.storage.connection import WAIT_S
from paperstruct.database.storage.layouts import TODAY
from paperstruct.database.storage.locate import find_scan
from paperstruct.database.storage.reader import Reader
from paperstruct.display import Shown
from paperstruct.features import Sheet, Signature
from paperstruct.features.identity import SheetIdentity
from paperstruct.scan import SideFile

if TYPE_CHECKING:
    from paperstruct.scoring import Reads, Stack

_SIDES_PER_READ = 400  # at most 40 MB, so that a writer never waits long

Location = str | os.PathLike[str]


class Database(Shown, shows="path"):
    """A database, open for reading. Use it in a `with` block.

    It shows the sheets that were there when `entries` was first needed. It holds no lock between
    calls, so a build can go on meanwhile. One from an earlier release is read as it is.

    Parameters
    ----------
    path
        The file.
    revision
        An earlier `revision`, to see the sheets, names and signatures as they then stood.
    wait_s
        How long to wait for a database that another program is writing to, in seconds.

    Examples
    --------
    >>> with Database("reference.db") as db:
    ...     entry = db.entries()[0]
    ...     entry.name, len(db.sheet(entry).sides)
    ('simulated-01/sheet1', 2)
    """

    def __init__(
        self, path: Location, *, revision: int | None = None, wait_s: float = WAIT_S
    ) -> None:
        self.path = Path(path)
        self.reader = Reader(self.path, wait_s, at=revision)  # for this package's own use
        self.format_version, self.settings = self.reader.version, self.reader.settings
        self.reader.execute("PRAGMA query_only = ON")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Let go of the file. Entries and sheets that were read can still be used."""
        self.reader.close()

    @cached_property
    def _state(self) -> tuple[tuple[Entry, ...], int, dict[str, object]]:
        """The entries, the revision and the settings as they are stored, of one moment."""
        with (db := self.reader).transaction():
            return db.entries(), db.revision(), schema.stored_settings(db, db.table("meta"))

    def entries(self) -> tuple[Entry, ...]:
        """Return every sheet, in the natural order of source and name."""
        return self._state[0]

    @property
    def revision(self) -> int:
        """The number of the state that `entries` shows. Every change of it makes a higher one."""
        return self._state[1]

    def digest(self) -> str:
        """Return a SHA-256 of the settings, names, labels, scans and signatures.

        It does not depend on the order of building, on where the files lie, or on the log. It
        covers what is stored, as it is stored, so every later release finds the same.
        """
        entries, _, settings = self._state
        return digests.digest(settings, entries, {})

    def digests_before_upgrades(self) -> set[str]:
        """Return the digest from before each `upgrade`, unless something else has changed since."""
        return set(digests.digests_before_upgrades(self.entries(), self.log()))

    def require_readable(self) -> None:
        """Refuse signatures of a later recipe. Those of an earlier one are `Entry.outdated`."""
        self.reader.require_known_recipe()

    def sheet(self, entry: Entry) -> Sheet:
        """Read a sheet's signatures, converting those of an earlier recipe to today's form."""
        return Sheet(entry.sheet, tuple(map(self._signature, entry.sides)))

    def stack(self, part: "Reads", entries: Sequence[Entry] | None = None) -> "Stack":
        """Read what a method needs of many sheets.

        Parameters
        ----------
        part
            A method's `part`.
        entries
            Of the database. By default all.

        Returns
        -------
        Stack
            In the order of `entries`.
        """
        from paperstruct.scoring import Stack  # which building and upkeep start without

        entries = self.entries() if entries is None else entries
        if isinstance(part, tuple):
            return Stack.joined({name: self.stack(name, entries) for name in part})
        if part == "signature":
            return Stack.of([self.sheet(entry) for entry in entries], part)
        layout = TODAY.arrays[part]
        assert layout.shape is not None
        sides = [entry.sides[side] for entry in entries for side in (0, -1)]
        data = np.empty((len(sides), *layout.shape), layout.dtype.newbyteorder("="))
        for recipe in {side.recipe for side in sides}:
            alike = [row for row, side in enumerate(sides) if side.recipe == recipe]
            for start in range(0, len(alike), _SIDES_PER_READ):
                rows = alike[start : start + _SIDES_PER_READ]
                read = partial(self.reader.read, [sides[row] for row in rows])
                data[rows] = codec.decode_arrays(recipe, read, part)
        two_sided = np.array([len(entry.sides) == 2 for entry in entries], bool)
        return Stack(data.reshape(len(entries), 2, *layout.shape), two_sided)

    def identities(self, entries: Sequence[Entry]) -> list[SheetIdentity]:
        """Return what these sheets are known by."""
        return self.reader.identities(entries)

    def find_scan(self, side: StoredSide) -> SideFile:
        """Find a side's scan and check its hash, even if it has moved along with the database."""
        return find_scan(side, self.path)

    def log(self) -> tuple[LogRecord, ...]:
        """Return every change, the oldest first."""
        query = "SELECT time, user, action, source, sheet, reason, details FROM log ORDER BY id"
        with self.reader.transaction():
            return tuple(
                LogRecord(time, user, action, source, sheet, reason, json.loads(details))
                for time, user, action, source, sheet, reason, details in self.reader.execute(query)
            )

    def _signature(self, side: StoredSide) -> Signature:
        read = partial(self.reader.read, [side])
        fields = codec.decode_fields(side.recipe, read, self.settings, side.name)
        fields |= {part: self.reader.array(side, part) for part in TODAY.arrays}
        return Signature(**fields)


DatabaseLike = Location | Database


def opened(database: DatabaseLike) -> AbstractContextManager[Database]:
    """Open a database for a `with` block. One that the caller opened stays open."""
    return nullcontext(database) if isinstance(database, Database) else Database(database)
