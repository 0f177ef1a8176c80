"""The SQLite file: its tables, opening it, transactions, and its faults in plain words."""

import json
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

from paperstruct import __version__
from paperstruct.database import codec
from paperstruct.errors import DatabaseError, SettingsError
from paperstruct.features import DEFAULT_SETTINGS, RECIPE, Settings

FORMAT_VERSION = 2
APPLICATION_ID = 0x50617072  # "Papr"
WAIT_S = 60.0  # every lock is held for well under a second; one that lasts this long is stuck
_CACHE_KB = 64_000  # one commit's signatures, and the indexes of a large collection beside them

_TABLES = (
    "CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL)",
    """CREATE TABLE sheets (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        source TEXT NOT NULL, sheet TEXT NOT NULL, labels TEXT NOT NULL,
        source_key TEXT NOT NULL, sheet_key TEXT NOT NULL,
        given_source TEXT NOT NULL, given_sheet TEXT NOT NULL, given_labels TEXT NOT NULL,
        home TEXT NOT NULL,
        UNIQUE (source_key, sheet_key))""",
    "CREATE INDEX sheets_by_home ON sheets (home, given_sheet)",
    """CREATE TABLE sides (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        sheet_id INTEGER NOT NULL REFERENCES sheets ON DELETE CASCADE,
        side TEXT NOT NULL CHECK (side IN ('front', 'back')),
        path TEXT NOT NULL, page INTEGER NOT NULL, pages INTEGER NOT NULL, sha256 TEXT NOT NULL,
        dpi_x REAL, dpi_y REAL, dpi_origin TEXT NOT NULL, region TEXT,
        problems TEXT NOT NULL, area_mm2 REAL NOT NULL, simulated INTEGER NOT NULL,
        signature_sha256 TEXT NOT NULL, recipe INTEGER NOT NULL,
        UNIQUE (sheet_id, side), UNIQUE (sha256, page))""",
    "CREATE INDEX sides_by_path ON sides (path, page)",
    """CREATE TABLE log (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        time TEXT NOT NULL, user TEXT NOT NULL, action TEXT NOT NULL,
        source TEXT NOT NULL, sheet TEXT NOT NULL, reason TEXT NOT NULL, details TEXT NOT NULL)""",
    """CREATE TABLE removed (
        sha256 TEXT NOT NULL, page INTEGER NOT NULL, log_id INTEGER NOT NULL REFERENCES log,
        PRIMARY KEY (sha256, page))""",
    "CREATE TABLE hashes (path TEXT PRIMARY KEY, stamp TEXT NOT NULL, sha256 TEXT NOT NULL)",
)
_PART_TABLE = """CREATE TABLE IF NOT EXISTS {} (
        side_id INTEGER PRIMARY KEY REFERENCES sides ON DELETE CASCADE,
        crc32 INTEGER NOT NULL, data BLOB NOT NULL)"""
_FOREIGN = "is not a paperstruct database; name the database first, and then the scans"
_DAMAGED = "restore it from a backup, or build a new one from the scans"
_UNWRITTEN = "what was stored before is intact: free some space, and run the command again"
_FAULTS = {
    sqlite3.SQLITE_BUSY: "is busy: another program has it locked; try again when that has finished",
    sqlite3.SQLITE_NOTADB: _FOREIGN,
    sqlite3.SQLITE_CORRUPT: f"is damaged; {_DAMAGED}",
    sqlite3.SQLITE_FULL: f"the disk is full; {_UNWRITTEN}",
    sqlite3.SQLITE_IOERR: f"the disk failed or is full; {_UNWRITTEN}",
    sqlite3.SQLITE_READONLY: "cannot be written; check the permissions of the file and its folder",
    sqlite3.SQLITE_CANTOPEN: "cannot be opened; check that its folder exists, and the permissions",
}


def damaged(path: Path, what: str) -> DatabaseError:
    return DatabaseError(f"{path}: is damaged ({what}); {_DAMAGED}")


@contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.ProgrammingError:
        raise
    except sqlite3.Error as error:
        fault = _FAULTS.get(getattr(error, "sqlite_errorcode", 0) & 0xFF)
        if fault is None:
            raise damaged(path, str(error)) from error
        raise DatabaseError(f"{path}: {fault}") from error
    except (json.JSONDecodeError, UnicodeDecodeError, zlib.error) as error:
        raise damaged(path, str(error)) from error


@contextmanager
def transaction(db: sqlite3.Connection, path: Path, *, write: bool = False) -> Iterator[None]:
    """All or nothing. Keep it short: a reader holds up a writer's commit, and the reverse."""
    with explained(path), db:
        db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
        yield


@contextmanager
def changing(db: sqlite3.Connection, path: Path) -> Iterator[None]:
    """A write, which brings an earlier format up to date. If it fails, so does that."""
    with transaction(db, path, write=True):
        if format_version(db, path) == 1:
            _migrate_from_1(db, path)
        for part in codec.PARTS:  # a later recipe may have more
            db.execute(_PART_TABLE.format(part))
        yield


def _migrate_from_1(db: sqlite3.Connection, path: Path) -> None:
    """Format 1 had one recipe for all sides. The settings stay as spelled: the digest has them."""
    db.execute(f"ALTER TABLE sides ADD COLUMN recipe INTEGER NOT NULL DEFAULT {_recipe(db, path)}")
    db.execute("DELETE FROM meta WHERE key = 'layout'")
    db.execute("PRAGMA user_version = 2")


def sides_table(db: sqlite3.Connection, path: Path) -> str:
    """What to select from, within one transaction, for today's columns in a file of any format."""
    if format_version(db, path) == 1:
        return f"(SELECT *, {_recipe(db, path)} AS recipe FROM sides)"
    return "sides"


def _recipe(db: sqlite3.Connection, path: Path) -> int:
    recipe = stored_settings(db, path).get("recipe")
    if not isinstance(recipe, int):
        raise damaged(path, "it has no recipe")
    return recipe


def is_database(path: Path) -> bool:
    """Whether a file is one of SQLite's."""
    with path.open("rb") as stream:
        return stream.read(16) == b"SQLite format 3\0"


def connect(
    path: Path, *, write: bool = False, create: Settings | None = None, wait_s: float = WAIT_S
) -> sqlite3.Connection:
    """Open a database of this format or an earlier one. With `create`, make it if need be."""
    if path.is_dir():
        raise DatabaseError(f"{path}: is a folder; name the database file first")
    if create is None and not path.exists():
        raise DatabaseError(f"{path}: no such database; check the name, or make it with add")
    with explained(path):
        # Even a reader asks to write: after a crash, whoever comes first must undo the broken
        # write. The name is a plain path, because SQLite's URIs cannot name a share's host.
        db = sqlite3.connect(path.absolute(), timeout=wait_s, isolation_level=None)
        try:
            db.execute("PRAGMA foreign_keys = ON")
            db.execute("PRAGMA trusted_schema = OFF")
            db.execute("PRAGMA synchronous = FULL")
            db.execute("PRAGMA cache_spill = OFF")  # a spill would shut readers out early
            db.execute(f"PRAGMA cache_size = -{_CACHE_KB}")
            if _is_blank(db):
                if create is None:  # a build was stopped before its first commit
                    db.close()
                    db = sqlite3.connect(":memory:", isolation_level=None)
                _create(db, path, create or DEFAULT_SETTINGS)
            format_version(db, path)
            db.execute(f"PRAGMA query_only = {int(not write)}")
        except BaseException:
            db.close()
            raise
    db.row_factory = sqlite3.Row
    return db


def stored_settings(db: sqlite3.Connection, path: Path) -> dict[str, object]:
    """The settings as the last release to store a signature named them."""
    with explained(path):
        row = db.execute("SELECT value FROM meta WHERE key = 'settings'").fetchone()
        value = json.loads(row[0]) if row else None
    if not isinstance(value, dict):
        raise damaged(path, "it has no settings")
    return value


def read_settings(db: sqlite3.Connection, path: Path) -> Settings:
    try:
        return Settings.from_stored(stored_settings(db, path))
    except SettingsError as error:
        raise DatabaseError(f"{path}: {error}") from error


def write_settings(db: sqlite3.Connection, settings: Settings) -> None:
    """Do this with each new signature, so that a setting added since is stored as it was used."""
    query = "INSERT OR REPLACE INTO meta VALUES ('settings', ?)"
    db.execute(query, (codec.to_json(asdict(settings)),))


def require_known_recipe(path: Path, recipe: int) -> None:
    """Signatures of a later recipe can be listed, but not scored or added to."""
    if recipe > RECIPE:
        raise DatabaseError(
            f"{path}: has signatures of recipe {recipe}, and paperstruct {__version__} knows"
            f" recipes up to {RECIPE}; use the release that made them, or a later one"
        )


def _is_blank(db: sqlite3.Connection) -> bool:
    tables, owner, version = db.execute(
        "SELECT (SELECT count(*) FROM sqlite_master), * FROM"
        " pragma_application_id, pragma_user_version"
    ).fetchone()
    return not (tables or owner or version)


def _create(db: sqlite3.Connection, path: Path, settings: Settings) -> None:
    if path.stat().st_size == 1:  # SQLite takes any file of one byte for an empty database
        raise DatabaseError(f"{path}: {_FOREIGN}")
    with transaction(db, path, write=True):
        if not _is_blank(db):  # another writer came first
            return
        for statement in (*_TABLES, *map(_PART_TABLE.format, codec.PARTS)):
            db.execute(statement)
        write_settings(db, settings)
        db.execute("INSERT INTO meta VALUES ('made_by', ?)", (codec.to_json(__version__),))
        db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


def format_version(db: sqlite3.Connection, path: Path) -> int:
    """The file's format. A later one is refused, and so is another program's file."""
    with explained(path):
        query = "SELECT * FROM pragma_application_id, pragma_user_version"
        owner, version = db.execute(query).fetchone()
    if owner != APPLICATION_ID:
        raise DatabaseError(f"{path}: {_FOREIGN}")
    if not 1 <= version <= FORMAT_VERSION:
        raise DatabaseError(
            f"{path}: has format version {version}, and paperstruct {__version__} reads versions"
            f" up to {FORMAT_VERSION}; use the release that made it, or a later one"
        )
    return int(version)
