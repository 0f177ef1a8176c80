"""Reading a database."""

import hashlib
import json
import os
import zlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np

from paperstruct.database import codec, rows, schema
from paperstruct.database.entry import Entry, LogRecord, StoredSide
from paperstruct.errors import DatabaseError
from paperstruct.features import Sheet
from paperstruct.scan import natural_key
from paperstruct.scoring import Part, Stack

_SHEETS_PER_READ = 200  # at most 40 MB, so that a writer never waits long


class Database:
    """A database, open for reading. Use it in a `with` block.

    It shows the sheets that were there when `entries` was first needed. It holds no lock between
    calls, so a build can go on meanwhile.
    """

    def __init__(self, path: str | os.PathLike[str], *, wait_s: float = schema.WAIT_S) -> None:
        self.path = Path(path)
        self._db = schema.connect(self.path, wait_s=wait_s)
        self._entries: tuple[Entry, ...] | None = None
        try:
            self.settings = schema.read_settings(self._db, self.path)
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._db.close()

    def entries(self) -> tuple[Entry, ...]:
        """Every sheet, in the natural order of source and name."""
        if self._entries is None:
            with schema.transaction(self._db, self.path):
                sheets = self._db.execute("SELECT id, source, sheet, labels FROM sheets").fetchall()
                sides = self._db.execute("SELECT * FROM sides ORDER BY side DESC").fetchall()
            by_sheet = defaultdict(list)
            for side in sides:
                by_sheet[side["sheet_id"]].append(side)
            if by_sheet.keys() != {sheet["id"] for sheet in sheets}:
                raise schema.damaged(self.path, "its sheets and sides do not match")
            key = cache(natural_key)
            sheets.sort(key=lambda sheet: (key(sheet["source"]), key(sheet["sheet"])))
            with schema.explained(self.path):
                self._entries = tuple(rows.entry(s, by_sheet[s["id"]]) for s in sheets)
        return self._entries

    def digest(self) -> str:
        """A SHA-256 of the settings, names, labels, scans and signatures.

        It does not depend on the order of building, on where the files lie, or on the log.
        """
        total = hashlib.sha256(codec.to_json(asdict(self.settings)).encode())
        for entry in sorted(self.entries(), key=lambda entry: (entry.source, entry.sheet)):
            sides = [(s.file.side, *s.scan_key, s.signature_sha256) for s in entry.sides]
            total.update(codec.to_json([entry.source, entry.sheet, entry.labels, sides]).encode())
        return total.hexdigest()

    def require_current(self) -> None:
        """Refuse signatures that this version would have made differently."""
        schema.require_current(self._db, self.path)

    def sheet(self, entry: Entry) -> Sheet:
        """A sheet's signatures, exactly as they were made."""
        self.require_current()
        parts = {part: self._read(part, entry.sides) for part in codec.PARTS}
        signatures = (
            codec.decode({p: data[i] for p, data in parts.items()}, self.settings, _name(side))
            for i, side in enumerate(entry.sides)
        )
        return Sheet(entry.sheet, tuple(signatures))

    def stack(self, part: Part, entries: Sequence[Entry] | None = None) -> Stack:
        """One part of many sheets' signatures, in the order of `entries` (default: all)."""
        self.require_current()
        entries = self.entries() if entries is None else entries
        kind, shape = codec.ARRAYS[part]
        data = np.empty((len(entries), 2, *shape), np.dtype(kind).newbyteorder("="))
        for start in range(0, len(entries), _SHEETS_PER_READ):
            chunk = slice(start, start + _SHEETS_PER_READ)
            sides = [entry.sides[side] for entry in entries[chunk] for side in (0, -1)]
            data[chunk] = codec.decode_arrays(part, self._read(part, sides)).reshape(-1, 2, *shape)
        return Stack(data, np.array([len(entry.sides) == 2 for entry in entries], bool))

    def log(self) -> tuple[LogRecord, ...]:
        """Every change, the oldest first."""
        query = "SELECT time, user, action, source, sheet, reason, details FROM log ORDER BY id"
        with schema.explained(self.path):
            return tuple(
                LogRecord(time, user, action, source, sheet, reason, json.loads(details))
                for time, user, action, source, sheet, reason, details in self._db.execute(query)
            )

    def _read(self, part: str, sides: Sequence[StoredSide]) -> list[bytes]:
        query = (
            f"SELECT id, signature_sha256, crc32, data FROM sides LEFT JOIN {part} ON id = side_id"
            f" WHERE id IN ({','.join('?' * len(sides))})"
        )
        with schema.explained(self.path):
            found = self._db.execute(query, [side.row for side in sides]).fetchall()
        stored = {(row, sha256): (crc32, data) for row, sha256, crc32, data in found}
        parts = []
        for side in sides:
            if (side.row, side.signature_sha256) not in stored:
                raise DatabaseError(
                    f"{self.path}: {_name(side)} is not in it, or was removed or replaced"
                    " during the reading; run the command again"
                )
            crc32, data = stored[side.row, side.signature_sha256]
            if not isinstance(data, bytes) or zlib.crc32(data) != crc32:
                raise schema.damaged(self.path, f"the signature of {_name(side)} fails its check")
            parts.append(data)
        return parts


def _name(side: StoredSide) -> str:
    return f"{side.file.file} page {side.file.page}" if side.pages > 1 else str(side.file.file)
