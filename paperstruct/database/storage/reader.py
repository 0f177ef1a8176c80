"""Opening a database of this format or an earlier one, and looking things up in it."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from sqlite3 import Row
from typing import Any

from numpy.typing import NDArray

from paperstruct.database.entry import Entry, StoredSide
from paperstruct.database.storage import codec, history, rows, schema
from paperstruct.database.storage.codec import checksum
from paperstruct.database.storage.connection import FOREIGN, WAIT_S, Connection
from paperstruct.database.storage.layouts import form_of
from paperstruct.database.storage.rows import Measurement, Naming, StoredSheet
from paperstruct.errors import SettingsError
from paperstruct.features import DEFAULT_SETTINGS, RECIPE, Settings
from paperstruct.features.identity import ScanIdentity, SheetIdentity
from paperstruct.scan import SideFile, natural_key
from paperstruct.version import __version__


class Reader(Connection):
    """A database as it is, or as it was `at` a revision. With `create`, it is made if need be.

    Sheets and sides are looked up within a transaction, since the format may change between two.
    """

    pragmas: tuple[str, ...] = (
        "foreign_keys = ON",
        "trusted_schema = OFF",
        "synchronous = FULL",
    )

    def __init__(
        self,
        path: Path,
        wait_s: float = WAIT_S,
        *,
        at: int | None = None,
        create: Settings | None = None,
    ) -> None:
        self.path, self.at = path, at
        if path.is_dir():
            raise self.refusal("is a folder; name the database file first")
        if create is None and not path.exists():
            raise self.refusal("no such database; check the name, or make it with add")
        super().__init__(path, wait_s)
        try:
            for pragma in self.pragmas:
                self.execute(f"PRAGMA {pragma}")
            if schema.is_blank(self):
                self._create(create)
            with self.transaction():
                self.settings = Settings.from_stored(schema.stored_settings(self))
        except BaseException as error:
            self.close()
            if isinstance(error, SettingsError):
                raise self.refusal(error) from error
            raise

    def _create(self, settings: Settings | None) -> None:
        if self.path.stat().st_size == 1:  # SQLite takes any file of one byte for an empty database
            raise self.refusal(FOREIGN)
        if settings is None:  # a build was stopped before its first commit
            self.close()
            super().__init__(self.path, in_memory=True)
        with super().transaction(write=True):
            if schema.is_blank(self):  # or another writer came first
                schema.create(self, settings or DEFAULT_SETTINGS)

    @contextmanager
    def transaction(self, *, write: bool = False) -> Iterator[None]:
        with super().transaction(write=write):
            self.version = schema.format_version(self)
            yield

    def table(self, name: str) -> str:
        """Return what to select from, for `meta`, `sheets` or `sides`."""
        if self.version > 2:
            return name if self.at is None else history.at(self.at, name)
        return schema.earlier_sides(self, self.version) if name == "sides" else name

    def revision(self) -> int:
        """Return the number of changes since the file had a history. Formats 1 and 2 have none."""
        latest = self.execute("SELECT max(id) FROM revisions")[0][0] if self.version > 2 else 0
        return int(latest or 0) if self.at is None else min(latest or 0, self.at)

    def entries(self, ids: Iterable[int] | None = None) -> tuple[Entry, ...]:
        """Return these sheets, or all, in the natural order of source and name."""
        which = "NOT IN ()" if ids is None else f"IN ({','.join(map(str, ids))})"
        sheets = self.execute(f"SELECT * FROM {self.table('sheets')} WHERE id {which}")
        query = f"SELECT * FROM {self.table('sides')} WHERE sheet_id {which} ORDER BY side DESC"
        by_sheet = defaultdict(list)
        for side in self.execute(query):
            by_sheet[side["sheet_id"]].append(side)
        if by_sheet.keys() != {sheet["id"] for sheet in sheets}:
            raise self.damaged("its sheets and sides do not match")
        key = cache(natural_key)
        sheets.sort(key=lambda sheet: (key(sheet["source"]), key(sheet["sheet"])))
        return tuple(rows.entry(sheet, by_sheet[sheet["id"]]) for sheet in sheets)

    def entries_of(self, source: str) -> list[Entry]:
        """Return one source's sheets, without reading the others."""
        query = f"SELECT id FROM {self.table('sheets')} WHERE source = ?"
        with self.transaction():
            return list(self.entries(row["id"] for row in self.execute(query, source)))

    def sheet(self, condition: str, *values: object) -> StoredSheet | None:
        row = self.one(f"SELECT * FROM sheets WHERE {condition}", *values)
        return rows.stored_sheet(row) if row else None

    def sheet_named(self, name: Naming) -> StoredSheet | None:
        return self.sheet("source_key = ? AND sheet_key = ?", *name.key)

    def sheet_of(self, side: StoredSide) -> StoredSheet:
        if sheet := self.sheet("id = (SELECT sheet_id FROM sides WHERE id = ?)", side.row):
            return sheet
        raise self._gone(side)

    def side(self, condition: str, *values: object) -> StoredSide | None:
        row = self.one(f"SELECT * FROM {self.table('sides')} WHERE {condition}", *values)
        return rows.stored_side(row) if row else None

    def side_in(self, sheet: StoredSheet | None, side: str) -> StoredSide | None:
        """Return the scan that a sheet has as its front, or as its back."""
        return self.side("sheet_id = ? AND side = ?", sheet.id, side) if sheet else None

    def twin(self, sha256: str, page: int | None) -> StoredSide | None:
        """Return the side that was made from these very bytes."""
        return self.side("sha256 = ? AND page = ?", sha256, page or 1)

    def side_at(self, file: SideFile, sha256: str = "") -> StoredSide | None:
        """Return the side at this path. After a merge there may be two, and the hash decides."""
        condition = "path = ? AND page = ? ORDER BY sha256 != ?, sheet_id"
        return self.side(condition, file.file, file.page or 1, sha256)

    def read(self, sides: Sequence[StoredSide], part: str) -> list[bytes]:
        """Return a part of each side's signature as it is stored, and checked."""
        self.require_known_recipe(max(side.recipe for side in sides))
        parts = []
        for side, row in zip(sides, self._joined(sides, "crc32, data", part), strict=True):
            if not isinstance(row["data"], bytes) or checksum(row["data"]) != row["crc32"]:
                raise self.damaged(f"the signature of {side.name} fails its check")
            parts.append(row["data"])
        return parts

    def array(self, side: StoredSide, part: str) -> NDArray[Any]:
        if self.closed:  # a formation is read when a twin is suspected, which may be later
            with Reader(self.path, at=self.at) as again:
                return again.array(side, part)
        return codec.decode_array(side.recipe, partial(self.read, [side]), part)

    def identity(self, side: StoredSide) -> ScanIdentity:
        fingerprint = codec.decode_notes(self.read([side], "notes")[0]).get("fingerprint", "")
        formation = partial(self.array, side, "formation")
        return ScanIdentity(side.scan_key, fingerprint, self.array(side, "landmarks"), formation)

    def identities(
        self, entries: Sequence[Entry], at_hand: Mapping[int, ScanIdentity] | None = None
    ) -> list[SheetIdentity]:
        """Return what these sheets are known by. Sides `at_hand`, by row, are not read again."""
        known = at_hand or {}
        return [
            SheetIdentity(tuple(known.get(side.row) or self.identity(side) for side in entry.sides))
            for entry in entries
        ]

    def measurement(self, side: StoredSide) -> Measurement:
        """Return all that another database needs to store a side."""
        names = (*form_of(side.recipe).arrays, "notes")
        parts = {part: self.read([side], part)[0] for part in names}
        with self.transaction():
            (row,) = self._joined([side], "problems, area_mm2, simulated", "notes")
            summary = tuple(json.loads(row["problems"])), row["area_mm2"], row["simulated"]
        signature = codec.Encoded(side.recipe, parts, side.signature_sha256, *summary)
        return Measurement(side.sha256, None, signature, side.pages, side.scanner)

    def dpi_used(self, side: StoredSide) -> tuple[float, float]:
        origin = codec.decode_notes(self.read([side], "notes")[0])["origin"]
        return origin["dpi_x"], origin["dpi_y"]

    def require_known_recipe(self, recipe: int | None = None) -> None:
        """Refuse a later recipe, by default of any side: it can be listed, but not used."""
        if recipe is None:
            with self.transaction():
                recipe = self.execute(f"SELECT max(recipe) FROM {self.table('sides')}")[0][0] or 0
        if recipe > RECIPE:
            raise self.refusal(
                f"has signatures of recipe {recipe}, and paperstruct {__version__} knows"
                f" recipes up to {RECIPE}; use the release that made them, or a later one"
            )

    def _joined(self, sides: Sequence[StoredSide], columns: str, part: str) -> list[Row]:
        """Return each side's row with that of a part, for an earlier revision from the past too."""
        found, ids = dict[object, Row](), [side.row for side in sides]
        for past in ("", "past_") if self.at is not None and self.version > 2 else ("",):
            query = (
                f"SELECT id, signature_sha256, {columns} FROM {past}sides LEFT JOIN {past}{part}"
                f" ON id = side_id WHERE id IN ({','.join('?' * len(ids))})"
            )
            found |= {row[:2]: row for row in self.execute(query, *ids)}
        if gone := [side for side in sides if (side.row, side.signature_sha256) not in found]:
            raise self._gone(gone[0])
        return [found[side.row, side.signature_sha256] for side in sides]

    def _gone(self, side: StoredSide) -> Exception:
        return self.refusal(
            f"{side.name} is not in it, or was removed or replaced during the reading;"
            " run the command again"
        )
