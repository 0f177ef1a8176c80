"""Changing a database. Each change is made within `Writer.changing`."""

import getpass
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import astuple
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from paperstruct.database.entry import StoredSide
from paperstruct.database.storage import schema
from paperstruct.database.storage.backup import back_up
from paperstruct.database.storage.codec import checksum, to_json
from paperstruct.database.storage.reader import Reader
from paperstruct.database.storage.rows import Measurement, Naming, StoredSheet
from paperstruct.names import normal_text
from paperstruct.scan import SideFile


class Writer(Reader):
    pragmas = (
        *Reader.pragmas,
        "cache_spill = OFF",  # a spill would shut readers out early
        "cache_size = -64000",  # KB: one commit's signatures, and a large collection's indexes
    )

    @contextmanager
    def changing(self, *, backup: bool = False) -> Iterator[None]:
        """Run a write in today's format. If it fails, or changes no row, the file stays as it was.

        A copy of the file is kept before its format changes, and with `backup`.
        """
        with self.transaction(write=True):
            backup |= self.version < schema.FORMAT_VERSION
            schema.migrate(self)
            self.version, self._changes_before = schema.FORMAT_VERSION, self.sqlite.total_changes
            yield
            if not self.has_changes():
                self.sqlite.rollback()
            elif backup:
                back_up(self.path)

    def has_changes(self) -> bool:
        return self.sqlite.total_changes > self._changes_before

    def name_clash(self, name: Naming, sheet_id: int | None = None) -> str | None:
        """Say why a sheet, new or with this id, cannot have this name. Return None if it can."""
        holder = self.sheet_named(name)
        if holder and holder.id != sheet_id:
            return f"the name {name} is taken by another sheet, from {holder.home}"
        namesake = self.sheet("source_key = ? AND id IS NOT ?", name.key[0], sheet_id)
        if namesake and namesake.name.source != name.source:
            # They would count as two sources, and a study would not show it.
            return f"source {name.source!r} differs only in case from {namesake.name.source!r}"
        return None

    def add_sheet(self, name: Naming, given: Naming, home: Path) -> StoredSheet:
        sheet_id = self.insert("sheets", None, *name.columns, *name.key, *given.columns, home)
        return StoredSheet(sheet_id, name, given, home)

    def add_side(
        self, sheet: StoredSheet, file: SideFile, scan: Measurement, old: StoredSide | None = None
    ) -> None:
        """Store a scan's signature, in place of an `old` one if that is given."""
        signature, page = scan.signature, file.page or 1
        assert signature
        if old:
            self.execute("DELETE FROM sides WHERE id = ?", old.row)
        side_id = self.insert(
            "sides",
            *(None, sheet.id, file.side, file.file, page, scan.pages, scan.sha256),
            *(file.dpi or (None, None)),
            *(file.dpi_origin, file.region and to_json(astuple(file.region))),
            *(to_json(signature.problems), signature.area_mm2, signature.simulated),
            *(signature.sha256, signature.recipe, scan.scanner),
        )
        for part, data in signature.parts.items():
            self.insert(part, side_id, checksum(data), data)
        self.execute("DELETE FROM removed WHERE sha256 = ? AND page = ?", scan.sha256, page)
        schema.write_settings(self, self.settings)  # so that a newer setting is stored too

    def set_home(self, sheet: StoredSheet, home: Path) -> None:
        self.execute("UPDATE sheets SET home = ? WHERE id = ?", home, sheet.id)

    def rename(self, sheet: StoredSheet, new: Naming, reason: str) -> None:
        columns = "source, sheet, labels, source_key, sheet_key"
        statement = f"UPDATE sheets SET ({columns}) = (?, ?, ?, ?, ?) WHERE id = ?"
        self.execute(statement, *new.columns, *new.key, sheet.id)
        self.log("relabel", sheet.name, reason, {"before": vars(sheet.name), "after": vars(new)})

    def log(self, action: str, name: Naming, reason: str, details: Mapping[str, Any]) -> int:
        try:
            user = normal_text(getpass.getuser())
        except (KeyError, OSError, ImportError):  # an account without a name, as in a container
            user = ""
        now = datetime.now(UTC).isoformat(timespec="seconds")
        what = action, name.source, name.sheet, normal_text(reason), to_json(details)
        return self.insert("log", None, now, user, *what)
