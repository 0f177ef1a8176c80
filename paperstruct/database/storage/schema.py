"""The tables of each format, and their migration. The caller holds the transaction."""

import json
from dataclasses import asdict

from paperstruct.database.storage import codec, history
from paperstruct.database.storage.connection import FOREIGN, Connection
from paperstruct.features import Settings
from paperstruct.version import __version__

FORMAT_VERSION = 3
APPLICATION_ID = 0x50617072  # "Papr"
_HEADER = "pragma_application_id, pragma_user_version"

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
        signature_sha256 TEXT NOT NULL, recipe INTEGER NOT NULL, scanner TEXT,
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
_SIDE_TABLES = (
    *map(_PART_TABLE.format, codec.PARTS),
    """CREATE TABLE IF NOT EXISTS sketches (
        id INTEGER PRIMARY KEY, crc32 INTEGER NOT NULL,
        sides BLOB NOT NULL, keypoints BLOB NOT NULL)""",
    "CREATE TABLE IF NOT EXISTS pieces (side_id, twin_id, PRIMARY KEY (side_id, twin_id))",
)


def is_blank(db: Connection) -> bool:
    tables = "(SELECT count(*) FROM sqlite_master)"
    return not any(db.execute(f"SELECT * FROM {tables}, {_HEADER}")[0])


def create(db: Connection, settings: Settings) -> None:
    for statement in _TABLES:
        db.execute(statement)
    db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
    migrate(db)
    write_settings(db, settings)
    db.execute("INSERT INTO meta VALUES ('made_by', ?)", codec.to_json(__version__))


def format_version(db: Connection) -> int:
    """Return the file's format. A later one is refused, and so is another program's file."""
    owner, version = db.execute(f"SELECT * FROM {_HEADER}")[0]
    if owner != APPLICATION_ID:
        raise db.refusal(FOREIGN)
    if not 1 <= version <= FORMAT_VERSION:
        raise db.refusal(
            f"has format version {version}, and paperstruct {__version__} reads versions"
            f" up to {FORMAT_VERSION}; use the release that made it, or a later one"
        )
    return int(version)


def migrate(db: Connection) -> None:
    """Bring a file of any earlier format and recipe to today's tables."""
    version = format_version(db)
    if version == 1:  # its settings stay as they are spelled, since the digest covers them
        db.execute(f"ALTER TABLE sides ADD COLUMN recipe INTEGER NOT NULL DEFAULT {_recipe(db)}")
        db.execute("DELETE FROM meta WHERE key = 'layout'")
    if version <= 2:
        db.execute("ALTER TABLE sides ADD COLUMN scanner TEXT")
        db.execute("PRAGMA user_version = 3")
    for statement in (*_SIDE_TABLES, *history.statements(codec.PARTS)):
        db.execute(statement)


def earlier_sides(db: Connection, version: int) -> str:
    """Return what to select from, for the sides of an earlier format with today's columns."""
    recipe = f", {_recipe(db)} AS recipe" if version == 1 else ""
    return f"(SELECT *{recipe}, NULL AS scanner FROM sides)"


def _recipe(db: Connection) -> int:
    """Return the one recipe of all sides, in format 1."""
    recipe = stored_settings(db).get("recipe")
    if not isinstance(recipe, int):
        raise db.damaged("it has no recipe")
    return recipe


def stored_settings(db: Connection, table: str = "meta") -> dict[str, object]:
    """Return the settings as the last release to store a signature named them."""
    row = db.one(f"SELECT value FROM {table} WHERE key = 'settings'")
    if not isinstance(settings := row and json.loads(row["value"]), dict):
        raise db.damaged("it has no settings")
    return settings


def write_settings(db: Connection, settings: Settings) -> None:
    query = (
        "INSERT INTO meta VALUES ('settings', ?)"
        " ON CONFLICT (key) DO UPDATE SET value = excluded.value WHERE value != excluded.value"
    )
    db.execute(query, codec.to_json(asdict(settings)))
