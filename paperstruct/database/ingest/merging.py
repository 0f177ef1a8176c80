"""Merge another database into one, without its scans. The other is only read.

A sheet is known by its scans' hashes. Names only ever show a conflict: two laboratories may well
give one name to different paper.
"""

import json
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from paperstruct.database.database import Database, DatabaseLike, Location, opened
from paperstruct.database.editing import require_reason
from paperstruct.database.entry import Entry, LogRecord, StoredSide
from paperstruct.database.ingest.batches import COMMIT_SHEETS
from paperstruct.database.ingest.report import STORING, AddReport
from paperstruct.database.ingest.rules import UPDATE, Rules, Verdict
from paperstruct.database.storage.connection import WAIT_S
from paperstruct.database.storage.rows import Naming, StoredSheet
from paperstruct.database.storage.writer import Writer
from paperstruct.errors import DatabaseError
from paperstruct.features import Settings
from paperstruct.progress import Count, Progress, silent


def merge(
    database: Location,
    other: DatabaseLike,
    *,
    settings: Settings | None = None,
    update: str | None = None,
    restore: bool = False,
    progress: Progress = silent,
    wait_s: float = WAIT_S,
) -> AddReport:
    """Copy the sheets of another database, without their scans.

    After an interruption, the same call goes on with the sheets that are left.

    Parameters
    ----------
    database
        A file, which is made if there is none.
    other
        A file of this release or an earlier one, or a `Database` that is open. It is only read.
    settings
        That both must have. They must have the same in any case.
    update
        A reason to take the other's names, labels and signatures for scans that both hold.
    restore, progress, wait_s
        As for `add_scans`.

    Returns
    -------
    AddReport
        A sheet that clashes with a stored one fails, and the rest go on.
    """
    path, update = Path(database), update if update is None else require_reason(update)
    with opened(other) as theirs:
        theirs.require_readable()
        if path.exists() and path.samefile(theirs.path):
            raise DatabaseError(f"{path}: cannot be added to itself; name another database")
        if not (entries := theirs.entries()):
            raise DatabaseError(f"{theirs.path}: holds no sheets; name another database")
        if settings:
            settings.require_same(theirs.settings, f"{path} and {theirs.path}")
        with Writer(path, wait_s, create=theirs.settings) as db:
            db.settings.require_same(theirs.settings, f"{path} and {theirs.path}")
            run, total = _Merge(db, theirs, update, restore), sum(len(e.sides) for e in entries)
            progress(Count("merging scans", 0, total))
            for start in range(0, len(entries), COMMIT_SHEETS):
                with db.changing():
                    for entry in entries[start : start + COMMIT_SHEETS]:
                        run.admit(entry)
                progress(Count("merging scans", len(run.outcomes), total))
            return run.report(progress, origin=theirs)


class _Merge(Rules):
    """A sheet is taken whole, or not at all."""

    def __init__(self, db: Writer, other: Database, update: str | None, restore: bool) -> None:
        super().__init__(db, update, restore)
        self._other, self._histories = other, _histories(other.log())
        self._origin = {"database": str(other.path.absolute()), "digest": other.digest()}
        self._disputed: dict[str, str] = {}  # for a source, a name that both give to other paper
        self._source_notes: dict[str, list[str]] = {}  # to be given if a sheet of it is added
        by_source = defaultdict(list)
        for entry in other.entries():
            by_source[entry.source].append(entry)
        with db.transaction():
            self._offered_before = _offered_before(db)
            self._note_removals()
            for source, entries in by_source.items():
                self._survey(source, entries)

    def admit(self, entry: Entry) -> None:
        name, verdicts = self._take(entry)
        for side, verdict in zip(entry.sides, verdicts, strict=True):
            said = f"{self._other.path}: the {side.file.side} of {entry.name}: {verdict.why}"
            self.record(side.file, verdict.kind, verdict.why and said, name)

    def _take(self, entry: Entry) -> tuple[Naming, list[Verdict]]:
        """Store what is new in one sheet. Return its name here, and the verdict on each side."""
        db, other, theirs = self.db, self._other.reader, _name(entry)

        def refused(verdict: Verdict) -> tuple[Naming, list[Verdict]]:
            return theirs, [verdict] * len(entry.sides)

        owners = self._owners(entry)
        own = next(iter(owners), None)
        name, remark = self._name_for(own, entry) if own else (theirs, self._new_name(theirs))
        if refusal := self.apart(owners) or self._removal(entry) or _failure([remark]):
            return refused(refusal)
        try:
            verdicts = [self._judge(own, side) for side in entry.sides]
            taken = [
                (side.file, other.measurement(side), verdict.stored)
                for side, verdict in zip(entry.sides, verdicts, strict=True)
                if verdict.kind in STORING
            ]
        except DatabaseError as error:
            return refused(Verdict("failed", str(error).removeprefix(f"{other.path}: ")))
        renamed = own is not None and name != own.name
        if refusal := _failure(verdicts):
            return refused(refusal)
        if taken or renamed:
            history = self._histories[entry.source, entry.sheet]
            details = {**self._origin, "after": entry.describe(), "history": history}
            if own:
                details["before"] = db.entries([own.id])[0].describe()
                if renamed and (refusal := self.rename(own, name, other.path)):
                    return refused(refusal)
            else:
                there = other.sheet_of(entry.sides[0])
                own = db.add_sheet(name, there.given, there.home)
                self.notes += self._source_notes.pop(entry.source, [])
            for file, scan, old in taken:
                self.store(own, replace(file, file=old.file.file) if old else file, scan, old)
            db.log("merge", name, self.update or "", details)
        return name, [remark if verdict.kind == "unchanged" else verdict for verdict in verdicts]

    def _owners(self, entry: Entry) -> list[StoredSheet]:
        twins = filter(None, (self.db.twin(*side.scan_key) for side in entry.sides))
        return list({sheet.id: sheet for sheet in map(self.db.sheet_of, twins)}.values())

    def _removal(self, entry: Entry) -> Verdict | None:
        return next(filter(None, (self.removed(*side.scan_key) for side in entry.sides)), None)

    def _new_name(self, name: Naming) -> Verdict:
        clash = self.db.name_clash(name)
        if not clash and name.source in self._disputed:
            clash = (
                f"its source may not be the stored one of that name, since"
                f" {self._disputed[name.source]} is another scan in each database"
            )
        remedy = "relabel the stored source (--source if they are two sources, --prefix if one)"
        return Verdict("failed", f"{clash}; {remedy}, and add again") if clash else Verdict("added")

    def _name_for(self, own: StoredSheet, entry: Entry) -> tuple[Naming, Verdict]:
        """Return the name for a sheet that both hold, and the verdict on its unchanged sides."""
        ours, theirs = own.name, _name(entry)
        both = replace(theirs, labels={**ours.labels, **theirs.labels})
        # A `relabel` here outlasts the name that the sheet came with, as it does a manifest's.
        before = (self._offered_before.get(side.scan_key) for side in entry.sides)
        if both != ours and theirs == next(filter(None, before), own.given):
            return ours, Verdict("kept", f"stays as it was relabelled here, {ours}")
        same_but_for_sheet = not ours.changes_to(replace(both, sheet=ours.sheet))
        if both.sheet != ours.sheet and same_but_for_sheet and not self.update:
            return ours, Verdict("duplicate", f"is stored as {ours}")
        return both, Verdict("unchanged")

    def _judge(self, own: StoredSheet | None, side: StoredSide) -> Verdict:
        twin = self.db.twin(*side.scan_key)
        if own and twin != self.db.side_in(own, side.file.side):
            why = (
                f"shares a scan with {own.name}, whose {side.file.side} is not the same;"
                " to take the other database's, remove that sheet, and add with --restore"
            )
            return Verdict("failed", why)
        if twin is None:
            return Verdict("added")
        same_dpi = twin.file.dpi == side.file.dpi or all(
            map(math.isclose, self.db.dpi_used(twin), self._other.reader.dpi_used(side))
        )
        if twin.region != side.region or not same_dpi:
            return self.read_otherwise(twin, side.file)
        if side.recipe == twin.recipe:
            return Verdict("unchanged")
        how = f"is stored with recipe {twin.recipe}, and the other database has {side.recipe}"
        if side.recipe < twin.recipe:
            return Verdict("kept", how)
        if self.update:
            return Verdict("replaced", how, twin)
        return Verdict("kept", f"{how}; to take it, {UPDATE}")

    def _survey(self, source: str, entries: Sequence[Entry]) -> None:
        """Note doubts about a source: only a scan in common shows that it is the stored one."""
        owners = [self._owners(entry) for entry in entries]
        earlier = {sheets[0].name.source for sheets in owners if sheets}
        self._source_notes[source] = self.source_notes(self._other.path, source, earlier)
        for entry, known in zip(entries, owners, strict=True):
            is_new = not (source in earlier or known or self._removal(entry))
            if is_new and self.db.sheet_named(_name(entry)):
                self._disputed.setdefault(source, entry.name)

    def _note_removals(self) -> None:
        """Name each stored sheet that the other removed, since its reason may hold here."""
        query, notes = "SELECT sha256, page, reason FROM removed JOIN log ON log.id = log_id", {}
        for sha256, page, reason in self._other.reader.execute(query):
            if twin := self.db.twin(sha256, page):
                name = str(self.db.sheet_of(twin).name)
                notes[name] = f"{name} stays, though {self._other.path} removed it ({reason})"
        self.notes += notes.values()


def _name(entry: Entry) -> Naming:
    return Naming(entry.source, entry.sheet, entry.labels)


def _failure(verdicts: Sequence[Verdict]) -> Verdict | None:
    return next((verdict for verdict in verdicts if verdict.kind == "failed"), None)


def _offered_before(db: Writer) -> dict[tuple[str, int], Naming]:
    """Return, for each scan that a merge brought, its sheet's name then in the other database."""
    names: dict[tuple[str, int], Naming] = {}
    for (details,) in db.execute("SELECT details FROM log WHERE action = 'merge' ORDER BY id"):
        sheet = json.loads(details)["after"]
        name = Naming(sheet["source"], sheet["sheet"], sheet["labels"])
        names |= {(side["sha256"], side["page"] or 1): name for side in sheet["sides"]}
    return names


def _histories(log: Sequence[LogRecord]) -> defaultdict[tuple[str, str], list[dict[str, Any]]]:
    """Return each sheet's records under its present source and name, whatever it was before."""
    histories = defaultdict[tuple[str, str], list[dict[str, Any]]](list)
    for record in log:
        name = record.source, record.sheet
        history = [*histories.pop(name, []), vars(record)]
        if record.action == "relabel":
            name = record.details["after"]["source"], record.details["after"]["sheet"]
        if record.action != "remove":
            histories[name] = history
    return histories
