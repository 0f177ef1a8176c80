"""The rules that adding scans and merging a database share, and the record of one run.

They are applied inside the writer's transaction, so two writers cannot both decide "new".
"""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from paperstruct.database.database import Database
from paperstruct.database.duplicates import Repeat, repeats_of_new
from paperstruct.database.entry import StoredSide
from paperstruct.database.ingest.report import AddReport, Outcome, OutcomeKind
from paperstruct.database.storage.rows import Measurement, Naming, StoredSheet
from paperstruct.database.storage.writer import Writer
from paperstruct.features import RECIPE
from paperstruct.features.identity import ScanIdentity
from paperstruct.names import name_key
from paperstruct.progress import Progress
from paperstruct.scan import SideFile

UPDATE = "add it with --update REASON"


@dataclass(frozen=True)
class Verdict:
    kind: OutcomeKind
    why: str = ""
    stored: StoredSide | None = None  # the side that is replaced or has moved
    doubts_sheet: bool = False  # then the other side may belong to another sheet too


class Rules:
    """One run. `update` is its reason for accepting changes, and `restore` undoes removals."""

    def __init__(self, db: Writer, update: str | None, restore: bool) -> None:
        db.require_known_recipe()
        self.db, self.update, self.restore = db, update, restore
        self.outcomes: list[Outcome] = []
        self.notes: list[str] = []
        self._grown: set[int] = set()  # the sheets that gained a scan
        self._identities: dict[int, ScanIdentity] = {}  # by row, or `report` would go to the disk

    def apart(self, owners: Collection[StoredSheet]) -> Verdict | None:
        """Refuse a sheet whose sides belong to two stored sheets."""
        why = (
            f"its sheet's sides are stored apart, in {' and '.join(str(o.name) for o in owners)};"
            " if they are one sheet, remove both, and add with --restore"
        )
        return Verdict("failed", why) if len(owners) > 1 else None

    def removed(self, sha256: str, page: int | None) -> Verdict | None:
        """Keep out a scan that was removed, unless it is to be restored."""
        query = "SELECT * FROM removed JOIN log ON log.id = log_id WHERE sha256 = ? AND page = ?"
        if self.restore or not (gone := self.db.one(query, sha256, page or 1)):
            return None
        why = f"was removed on {gone['time'][:10]} ({gone['reason']}); --restore adds it again"
        return Verdict("removed", why, doubts_sheet=True)

    def read_otherwise(self, twin: StoredSide, file: SideFile) -> Verdict:
        """Replace a stored scan that comes with another resolution or region, given a reason."""
        before, now = read_with(twin.file), read_with(file)
        if self.update:
            return Verdict("replaced", f"was read with {before}, and now with {now}", twin)
        return Verdict("failed", f"is stored with {before}; to read it with {now}, {UPDATE}")

    def rename(self, own: StoredSheet, new: Naming, origin: Path) -> Verdict | None:
        """Take a name and labels from a manifest or another database, or refuse the sheet."""
        changes = own.name.changes_to(new)
        if changes and not self.update:
            why = f"is stored as {own.name}, and {origin.name} would change {changes}"
            return Verdict("failed", f"{why}; to accept that, {UPDATE}")
        if clash := self.db.name_clash(new, own.id):
            return Verdict("failed", f"{clash}; relabel that one first")
        self.db.rename(own, new, self.update or f"{origin} has more labels")
        self.notes.append(f"{own.name} was relabelled from {origin}: {changes or 'new labels'}")
        return None

    def source_notes(self, origin: Path, source: str, earlier: Collection[str]) -> list[str]:
        """Say so if new sheets join a stranger's source, or not that of their `earlier` fellows."""
        said = f"{origin}: its new sheets of {source!r}"
        if source in earlier:
            return []
        if earlier:
            return [
                f"{said} keep that source, and its earlier ones are stored under"
                f" {min(earlier)!r}; relabel the new ones if they belong there"
            ]
        if self.db.sheet("source_key = ?", name_key(source)):
            return [f"{said} join the stored source of that name; relabel them if they are another"]
        return []

    def record(self, file: SideFile, kind: OutcomeKind, message: str, name: Naming) -> None:
        self.outcomes.append(Outcome(file.file, kind, message, file.page, name.source, name.sheet))

    def store(
        self, sheet: StoredSheet, file: SideFile, scan: Measurement, old: StoredSide | None
    ) -> None:
        self.db.add_side(sheet, file, scan, old)
        side = self.db.side_in(sheet, file.side)
        assert side
        self._grown.add(sheet.id)
        self._identities[side.row] = self.db.identity(side)

    def report(self, progress: Progress, origin: Database | None = None) -> AddReport:
        """Add what only the whole database shows: older signatures, and repeated pieces."""
        db = self.db
        with db.transaction():
            sheets = db.entries(self._grown)
            query = f"SELECT count(DISTINCT sheet_id) FROM {db.table('sides')} WHERE recipe < ?"
            if count := db.execute(query, RECIPE)[0][0]:
                have = "1 sheet has" if count == 1 else f"{count} sheets have"
                self.notes.append(f"{db.path}: {have} older signatures; run upgrade on it")
        repeats: tuple[Repeat, ...] = ()
        if sheets:
            progress("seeking repeated pieces")
            new = dict(zip(sheets, db.identities(sheets, self._identities), strict=True))
            repeats = repeats_of_new(db, new, origin)
        return AddReport(tuple(self.outcomes), sheets, tuple(self.notes), repeats)


def read_with(file: SideFile) -> str:
    """Describe in words the resolution and region that were asked for."""
    dpi = " x ".join(f"{value:.10g}" for value in dict.fromkeys(file.dpi or ())) or "its own"
    return f"{dpi} dpi and {f'region {file.region}' if file.region else 'no region'}"
