"""A new database of some of another's sheets, with no log, no history and none of its paths."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from paperstruct.database.database import Database
from paperstruct.database.duplicates import keep_links, same_pieces
from paperstruct.database.entry import Entry, StoredSide
from paperstruct.database.storage.rows import Naming
from paperstruct.database.storage.writer import Writer


def write_extract(
    database: Database, path: Path, sheets: Mapping[Entry, Naming], files: Mapping[StoredSide, Path]
) -> None:
    """Copy the signatures of `sheets` under new names. A scan that `files` lacks has no place."""
    with Writer(path, create=database.settings) as db:
        db.execute("PRAGMA synchronous = OFF")  # it is a draft, until it is packed
        copies = {}
        for entry, name in sheets.items():
            with db.changing():
                sheet = db.add_sheet(name, name, Path("withheld"))
                for side in entry.sides:
                    file = replace(side.file, file=files.get(side, Path("withheld")))
                    db.add_side(sheet, file, database.reader.measurement(side))
            copies[entry] = db.entries([sheet.id])[0]
        # A search among other sheets might not find just the same pieces.
        pieces = [*same_pieces(database, list(sheets)), *([entry] for entry in sheets)]
        keep_links(db, ((copies[piece[0]], copies[entry]) for piece in pieces for entry in piece))
