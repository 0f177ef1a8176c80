"""A connection to an SQLite file, whose faults are told in plain words."""

import json
import os
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from paperstruct.errors import DatabaseError

WAIT_S = 60.0  # every lock is held for well under a second; one that lasts this long is stuck

FOREIGN = "is not a paperstruct database; name the database first, and then the scans"
_DAMAGED = "restore it from a backup, or build a new one from the scans"
_UNWRITTEN = "what was stored before is intact: free some space, and run the command again"
_FAULTS = {
    sqlite3.SQLITE_BUSY: "is busy: another program has it locked; try again when that has finished",
    sqlite3.SQLITE_NOTADB: FOREIGN,
    sqlite3.SQLITE_CORRUPT: f"is damaged; {_DAMAGED}",
    sqlite3.SQLITE_FULL: f"the disk is full; {_UNWRITTEN}",
    sqlite3.SQLITE_IOERR: f"the disk failed or is full; {_UNWRITTEN}",
    sqlite3.SQLITE_READONLY: "cannot be written; check the permissions of the file and its folder",
    sqlite3.SQLITE_CANTOPEN: "cannot be opened; check that its folder exists, and the permissions",
}


def is_database(path: Path) -> bool:
    """Whether a file is one of SQLite's."""
    with path.open("rb") as stream:
        return stream.read(16) == b"SQLite format 3\0"


class Connection:
    """Use it in a `with` block. With `in_memory`, the file is only named in messages."""

    def __init__(self, path: Path, wait_s: float = WAIT_S, *, in_memory: bool = False) -> None:
        self.path, self.wait_s, self.closed = path, wait_s, False
        # Even a reader asks to write: after a crash, whoever comes first must undo the broken
        # write. The name is a plain path, because SQLite's URIs cannot name a share's host.
        name = ":memory:" if in_memory else path.absolute()
        with self._explained():
            self.sqlite = sqlite3.connect(name, timeout=wait_s, isolation_level=None)
        self.sqlite.row_factory = sqlite3.Row

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self.sqlite.close()
        self.closed = True

    def execute(self, statement: str, *values: object) -> list[sqlite3.Row]:
        with self._explained():
            return self.sqlite.execute(statement, _bound(values)).fetchall()

    def insert(self, table: str, *values: object) -> int:
        """Insert a row, and return its id."""
        statement = f"INSERT INTO {table} VALUES ({','.join('?' * len(values))})"
        with self._explained():
            return self.sqlite.execute(statement, _bound(values)).lastrowid or 0

    def one(self, query: str, *values: object) -> sqlite3.Row | None:
        return next(iter(self.execute(f"{query} LIMIT 1", *values)), None)

    @contextmanager
    def transaction(self, *, write: bool = False) -> Iterator[None]:
        """Run a block as one transaction. Keep it short: readers and commits hold each other up."""
        with self._explained(), self.sqlite:
            self.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            yield

    def refusal(self, why: object) -> DatabaseError:
        return DatabaseError(f"{self.path}: {why}")

    def damaged(self, what: object) -> DatabaseError:
        return self.refusal(f"is damaged ({what}); {_DAMAGED}")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        if self.closed:
            raise self.refusal("is closed; use it in its with block, or open it again")
        try:
            yield
        except sqlite3.ProgrammingError:
            raise
        except (sqlite3.Error, json.JSONDecodeError, UnicodeDecodeError, zlib.error) as error:
            fault = _FAULTS.get(getattr(error, "sqlite_errorcode", 0) & 0xFF)
            raise self.refusal(fault) if fault else self.damaged(error) from error


def stored_path(value: str | bytes) -> Path:
    return Path(os.fsdecode(value))


def _bound(values: tuple[object, ...]) -> list[object]:
    return [_path_value(value) if isinstance(value, Path) else value for value in values]


def _path_value(path: Path) -> str | bytes:
    """Return a path as text, or as bytes if its name is not UTF-8."""
    try:
        return str(path).encode().decode()
    except UnicodeEncodeError:
        return os.fsencode(path)
