"""Whether a sheet's scans are new, known or in conflict with what is stored, and storing them."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from paperstruct.database.entry import StoredSide
from paperstruct.database.ingest.report import STORING, OutcomeKind
from paperstruct.database.ingest.rules import UPDATE, Rules, Verdict, read_with
from paperstruct.database.storage.rows import Measurement, Naming, StoredSheet
from paperstruct.hashing import FileStamp, stamped_sha256
from paperstruct.scan import SideFile

_Scans = Sequence[tuple[SideFile, Measurement]]


@dataclass(frozen=True)
class Offer:
    """A sheet as a folder or a manifest gives it."""

    name: Naming
    sides: tuple[SideFile, ...]  # with absolute paths
    home: Path  # the manifest, or the folder
    listed: bool  # by a manifest, whose names are the user's own choice
    filed: bool = False  # its source was given for this run, whatever its folder's was


class ScanRules(Rules):
    """A scan is known by its hash, and also by its path and its folder."""

    def needs_signature(self, offer: Offer, file: SideFile, sha256: str) -> bool:
        """Whether a file with this hash could be stored."""
        twin = self.db.twin(sha256, file.page)
        if twin is None:
            return not self.removed(sha256, file.page)
        if twin.pages > 1 and file.page is None:
            return True  # the reader will ask which page is meant
        return bool(self.update) and self._reading(twin, offer, file).kind == "replaced"

    def remembered_sha256(self, file: Path) -> str | None:
        """Return the hash that a file had when it last had its present stamp."""
        query = "SELECT sha256 FROM hashes WHERE path = ? AND stamp = ?"
        seen = self.db.one(query, file, str(FileStamp.of(file)))
        return str(seen["sha256"]) if seen else None

    def admit(self, offer: Offer, results: Sequence[Measurement]) -> None:
        """Store what is new in one sheet."""
        db, by_folder = self.db, not (offer.listed or offer.filed)
        if by_folder and (neighbour := db.sheet("home = ?", offer.home)):
            # A folder keeps its first source, whose name would change if a namesake appeared.
            offer = replace(offer, name=replace(offer.name, source=neighbour.given.source))
        scans = list(zip(offer.sides, results, strict=True))
        owners = self._owners(offer, scans)
        own, apart = next(iter(owners), None), self.apart(owners)
        verdicts = [apart] * len(scans) if apart else self._judge_sheet(offer, own, scans)
        in_doubt = apart or any(v.kind == "failed" and v.doubts_sheet for v in verdicts)
        if own and offer.listed and not in_doubt and offer.name != own.given:
            if refusal := self._follow_manifest(own, offer, results):
                verdicts = [v if v.kind == "failed" else refusal for v in verdicts]
            else:
                own = replace(own, name=offer.name)
        if own is None and any(verdict.kind == "added" for verdict in verdicts):
            if clash := db.name_clash(offer.name):
                why = (
                    f"{clash}; rename or relabel one of them, or, if they are one sheet,"
                    " list both sides in one manifest"
                )
                verdicts = [Verdict("failed", why) if v.kind == "added" else v for v in verdicts]
            else:
                if by_folder:
                    self._note_folder(offer.home, offer.name.source)
                own = db.add_sheet(offer.name, offer.name, offer.home)
        for (file, result), verdict in zip(scans, verdicts, strict=True):
            if own and verdict.kind in STORING:
                self.store(own, file, result, verdict.stored)
                action, reason = ("replace", self.update or "") if verdict.stored else ("add", "")
                db.log(action, own.name, reason, _details(file, result.sha256, verdict.stored))
            elif own and verdict.stored:
                self.move(verdict.stored, file.file)
                db.set_home(own, offer.home)
            name = f"{file.file} page {file.page}" if file.page else file.file
            message = result.error or (verdict.why and f"{name}: {verdict.why}")
            self.record(file, verdict.kind, message, own.name if own else offer.name)

    def move(self, side: StoredSide, path: Path, reason: str = "") -> None:
        self.db.execute("UPDATE sides SET path = ? WHERE id = ?", path, side.row)
        details = _details(replace(side.file, file=path), side.sha256, side)
        self.db.log("move", self.db.sheet_of(side).name, reason, details)

    def _note_folder(self, folder: Path, source: str) -> None:
        if not self.db.sheet("home = ? AND source = ?", folder, source):
            earlier = self.db.execute("SELECT DISTINCT source FROM sheets WHERE home = ?", folder)
            self.notes += self.source_notes(folder, source, [row["source"] for row in earlier])

    def _owners(self, offer: Offer, scans: _Scans) -> list[StoredSheet]:
        """Return the stored sheets that this is. A name alone counts only where it was given."""
        owners = []
        for file, result in scans:
            if here := self.db.side_at(file, result.sha256):
                owners.append(self.db.sheet_of(here))
            elif twin := self.db.twin(result.sha256, file.page):
                sheet = self.db.sheet_of(twin)
                moved = twin.file.file.name == file.file.name and _is_gone(twin)
                if offer.name.key in (sheet.name.key, sheet.given.key) or moved:
                    owners.append(sheet)
        if owners:
            return list({sheet.id: sheet for sheet in owners}.values())
        condition = "home = ? AND given_sheet = ? AND given_source = ?"
        namesake = self.db.sheet(condition, offer.home, offer.name.sheet, offer.name.source)
        return [namesake] if namesake else []

    def _judge_sheet(self, offer: Offer, own: StoredSheet | None, scans: _Scans) -> list[Verdict]:
        verdicts = [self._judge(offer, own, file, result) for file, result in scans]
        keys = {(result.sha256, file.page or 1) for file, result in scans}
        if len(scans) == 2 and len(keys) == 1 and verdicts[1].kind in STORING:
            kind: OutcomeKind = "duplicate" if verdicts[1].kind == "added" else "failed"
            verdicts[1] = Verdict(kind, f"a copy of its front, {scans[0][0].file}; scan the back")
        for index, ((_, result), verdict) in enumerate(zip(scans, verdicts, strict=True)):
            other_file, other = offer.sides[-1 - index].file, verdicts[-1 - index]
            if verdict.kind in STORING and other.doubts_sheet:
                why = f"its sheet is in doubt until the other side, {other_file}, is settled"
                verdicts[index] = Verdict("failed", f"{why} ({other.why})")
            elif verdict.kind in STORING and result.signature is None:
                verdicts[index] = Verdict("failed", "the database changed meanwhile; add it again")
        return verdicts

    def _judge(
        self, offer: Offer, own: StoredSheet | None, file: SideFile, result: Measurement
    ) -> Verdict:
        slot = self.db.side_in(own, file.side)
        if result.error:
            return Verdict("failed", "it cannot be read", doubts_sheet=slot is not None)
        twin = self.db.twin(result.sha256, file.page)
        if twin and twin == slot:
            return self._known(twin, offer, file)
        here = self.db.side_at(file, result.sha256)
        if twin:
            sheet = self.db.sheet_of(twin)
            holder = f"the {twin.file.side} of {sheet.name}"
            if here == twin and not offer.listed:
                return Verdict("kept", f"is stored as {holder}", doubts_sheet=True)
            if here:
                why = f"is stored as {holder}, not as given; remove that sheet, and add with"
                return Verdict("failed", f"{why} --restore", doubts_sheet=True)
            why = f"a duplicate of {twin.file.file}, {holder}"
            return Verdict("duplicate", why, doubts_sheet=sheet != own)
        if gone := self.removed(result.sha256, file.page):
            return gone
        if own and (old := slot or here):
            if self.update and old.file.side == file.side:
                return Verdict("replaced", f"replaces the {file.side} of {own.name}", old)
            what = "has changed since it was" if here else "is not the scan that is"
            why = (
                f"{what} stored as the {old.file.side} of {own.name}; if it is another sheet, give"
                f" it a name of its own, and if it is to replace that scan, {UPDATE}"
            )
            return Verdict("failed", why, doubts_sheet=True)
        return Verdict("added")

    def _known(self, twin: StoredSide, offer: Offer, file: SideFile) -> Verdict:
        """Return the verdict on the very bytes that are stored for this side."""
        verdict, path = self._reading(twin, offer, file), twin.file.file
        if verdict.kind in ("failed", "replaced") or path == file.file:
            return verdict
        if _is_gone(twin) or self._has_changed(twin):
            return Verdict("moved", f"has moved here from {path}", twin)
        if path.samefile(file.file):
            return verdict
        return Verdict("duplicate", f"a duplicate of {path}, which is stored")

    def _has_changed(self, side: StoredSide) -> bool:
        path = side.file.file
        try:
            now = self.remembered_sha256(path) or stamped_sha256(path, FileStamp.of(path))
        except OSError:
            return False
        return now != side.sha256

    def _reading(self, twin: StoredSide, offer: Offer, file: SideFile) -> Verdict:
        """Compare the resolution and region asked for with those of the stored signature."""
        same_dpi = file.dpi == twin.file.dpi
        if file.dpi and not twin.file.dpi:
            # Orientation may have swapped the axes, so only a square pitch is surely the same.
            same_dpi = all(math.isclose(a, b) for a in self.db.dpi_used(twin) for b in file.dpi)
        if same_dpi and file.region == twin.region:
            return Verdict("unchanged")
        dpi_withdrawn = offer.listed and twin.file.dpi_origin == "manifest"
        if (same_dpi or not (file.dpi or dpi_withdrawn)) and file.region in (None, twin.region):
            return Verdict("kept", f"stays as it was read, with {read_with(twin.file)}")
        return self.read_otherwise(twin, file)

    def _follow_manifest(
        self, own: StoredSheet, offer: Offer, results: Sequence[Measurement]
    ) -> Verdict | None:
        """Follow a manifest that has changed, or refuse. A `relabel` outlasts an unchanged one."""
        new, query = offer.name, "sheet_id = ? AND sha256 = ?"
        same_paper = any(self.db.side(query, own.id, result.sha256) for result in results)
        if new.key != own.name.key and not same_paper:
            why = f"{own.name} was stored from this path; give the new scan a file name of its own"
            return Verdict("failed", why)
        if new != own.name and (refusal := self.rename(own, new, offer.home)):
            return refusal
        given = "(given_source, given_sheet, given_labels) = (?, ?, ?)"
        self.db.execute(f"UPDATE sheets SET {given} WHERE id = ?", *new.columns, own.id)
        return None


def _is_gone(side: StoredSide) -> bool:
    return not os.path.exists(side.file.file)  # noqa: PTH110 (Path.exists raises if unreadable)


def _details(file: SideFile, sha256: str, old: StoredSide | None) -> dict[str, object]:
    """Say for the log what a side now is, and what it was."""

    def scan(file: SideFile, sha256: str) -> dict[str, object]:
        place = {"file": str(file.file), "page": file.page}
        return place | {"sha256": sha256, "read_with": read_with(file)}

    before = {"before": scan(old.file, old.sha256)} if old else {}
    return {"side": file.side, "after": scan(file, sha256), **before}
