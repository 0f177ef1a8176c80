"""Upgrade a database: make the signatures of earlier recipes anew from their scans."""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any
from uuid import uuid4

from paperstruct.database.database import Location
from paperstruct.database.entry import Entry, StoredSide
from paperstruct.database.ingest.batches import Pending, hand_over, in_batches
from paperstruct.database.ingest.worker import ScanJob, work_again
from paperstruct.database.storage import schema
from paperstruct.database.storage.connection import WAIT_S, stored_path
from paperstruct.database.storage.rows import Measurement, StoredSheet
from paperstruct.database.storage.writer import Writer
from paperstruct.display import Shown
from paperstruct.features import RECIPE
from paperstruct.pools import Executor
from paperstruct.progress import Count, Progress, silent


@dataclass(frozen=True)
class KeptSheet:
    """A sheet that keeps its older signatures. Each cause names a file and a remedy."""

    entry: Entry
    causes: tuple[str, ...]


@dataclass(frozen=True)
class UpgradeReport(Shown, shows="renewed kept current"):
    """The counts are of sheets. `current` ones needed nothing."""

    renewed_sheets: tuple[Entry, ...]  # as they now stand
    kept_sheets: tuple[KeptSheet, ...]
    current: int

    @property
    def renewed(self) -> int:
        return len(self.renewed_sheets)

    @property
    def kept(self) -> int:
        return len(self.kept_sheets)

    def describe(self) -> dict[str, Any]:
        """Return what `--json` prints, as plain data."""
        return {
            "renewed": self.renewed,
            "kept": self.kept,
            "current": self.current,
            "kept_sheets": [
                kept.entry.names | {"causes": kept.causes} for kept in self.kept_sheets
            ],
            "flagged": [
                e.names | {"problems": e.problems} for e in self.renewed_sheets if e.problems
            ],
        }


def upgrade(
    database: Location,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
    wait_s: float = WAIT_S,
) -> UpgradeReport:
    """Make each older signature anew, from the same bytes with the same resolution and region.

    Names, labels, removals and the log stay, and a copy of the file is kept as `DB.N.bak`. After an
    interruption, the same call goes on with the sheets that are left.

    Parameters
    ----------
    database
        The file.
    workers, scheduler, progress, wait_s
        As for `add_scans`.

    Returns
    -------
    UpgradeReport
        A sheet is renewed whole, or kept as it is.
    """
    path, run, copies = Path(database), uuid4().hex, defaultdict(list)
    renewed, kept = list[Entry](), list[KeptSheet]()
    with Writer(path, wait_s) as db, Executor(workers, scheduler).processes() as pool:
        db.require_known_recipe()
        with db.transaction():
            entries = db.entries()
            for file, sha256 in db.execute("SELECT path, sha256 FROM hashes"):
                copies[sha256].append(stored_path(file))  # every place where `add` has seen it
        outdated = [entry for entry in entries if entry.outdated]

        def start(side: StoredSide) -> Pending:
            job = ScanJob(side.file, db.settings)
            again = partial(work_again, job, side, path.absolute(), copies[side.sha256])
            return hand_over(pool, again, side.file.file)

        progress(Count("renewing sheets", 0, len(outdated)))
        for batch in in_batches(outdated, lambda entry: list(map(start, _older(entry))), pool):
            with db.changing(backup=not renewed):
                details = {"run": run, "settings_before": schema.stored_settings(db)}
                for entry, results in batch:
                    sides = list(zip(_older(entry), results, strict=True))
                    if causes := [why for side in sides if (why := _objection(db, *side))]:
                        kept.append(KeptSheet(entry, tuple(dict.fromkeys(causes))))
                    else:
                        renewed += _renew(db, sides, details)
            progress(Count("renewing sheets", len(renewed) + len(kept), len(outdated)))
    return UpgradeReport(tuple(renewed), tuple(kept), len(entries) - len(outdated))


def _older(entry: Entry) -> list[StoredSide]:
    return [side for side in entry.sides if side.recipe < RECIPE]


def _objection(db: Writer, old: StoredSide, result: Measurement) -> str | None:
    """Say why a side must keep its signature: there is no new one, or only the old is usable."""
    if result.signature is None:
        return result.error
    if not (stored := db.one("SELECT problems FROM sides WHERE id = ?", old.row)):
        return "another command changed it meanwhile; run upgrade again"
    if (problems := result.signature.problems) and stored["problems"] == "[]":
        return f"{old.file.file}: its new signature could not be compared: {'; '.join(problems)}"
    return None


def _renew(
    db: Writer, sides: Sequence[tuple[StoredSide, Measurement]], details: Mapping[str, object]
) -> tuple[Entry, ...]:
    """Store one sheet's new signatures, log what was there before, and return its entry."""
    sheet, changes = db.sheet_of(sides[0][0]), []
    for old, result in sides:
        assert result.signature and result.found
        was, now = old.file.file, result.found.file
        if now != was:
            _move_home(db, sheet, was.parent, now.parent)
        db.add_side(sheet, result.found, result, old)
        changes.append(
            {
                "side": old.file.side,
                "file": str(now),
                "page": old.scan_key[1],
                "sha256": old.sha256,
                "signature": result.signature.sha256,
                "before": {
                    "file": str(was),
                    "recipe": old.recipe,
                    "signature": old.signature_sha256,
                },
            }
        )
    db.log("upgrade", sheet.name, "", {**details, "recipe": RECIPE, "sides": changes})
    return db.entries([sheet.id])


def _move_home(db: Writer, sheet: StoredSheet, was: Path, now: Path) -> None:
    """Follow the sheet's folder or manifest if it has moved with a scan, as `add` would."""
    with suppress(ValueError, OSError):  # it lay on another drive, or may not be looked at
        home = Path(os.path.normpath(now / os.path.relpath(sheet.home, was)))
        if home.exists():
            db.set_home(sheet, home)
