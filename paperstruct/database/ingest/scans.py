"""Add scans to a database: many workers make signatures, and one writer stores them in order."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from paperstruct.database.database import Database, Location
from paperstruct.database.editing import require_reason
from paperstruct.database.ingest.batches import Pending, hand_over, in_batches
from paperstruct.database.ingest.duplex import Pair, split_duplex
from paperstruct.database.ingest.filing import Filing
from paperstruct.database.ingest.merging import merge
from paperstruct.database.ingest.report import AddReport, Outcome
from paperstruct.database.ingest.scan_rules import Offer, ScanRules
from paperstruct.database.ingest.worker import ScanJob, work
from paperstruct.database.storage.connection import WAIT_S, is_database
from paperstruct.database.storage.rows import Measurement, Naming
from paperstruct.database.storage.writer import Writer
from paperstruct.errors import DatabaseError, PaperstructError, ScanError, SettingsError
from paperstruct.features import DEFAULT_SETTINGS, Region, Settings
from paperstruct.names import normal_text
from paperstruct.pools import Executor, Pool
from paperstruct.progress import Count, Progress, silent
from paperstruct.scan import Found, SideFile, find_sheets
from paperstruct.scan.names import SCAN_SUFFIXES, absolute
from paperstruct.scan.paged import paging_notes, split_pages
from paperstruct.scan.resolution import GivenDpi
from paperstruct.tables import TABLE_SUFFIXES


def add_scans(
    database: Location,
    paths: Location | Iterable[Location],
    *,
    source: str | None = None,
    labels: Mapping[str, str] | None = None,
    copy_to: Location | None = None,
    settings: Settings | None = None,
    dpi: GivenDpi | None = None,
    region: Region | None = None,
    duplex: bool = False,
    update: str | None = None,
    restore: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
    wait_s: float = WAIT_S,
) -> AddReport:
    """Add scans to a database. Only what is new is read, so the call can be repeated.

    Parameters
    ----------
    database
        A file, which is made if there is none.
    paths
        Scans, multi-page files, folders that hold `SOURCE/SHEET_SIDE.ext`, and manifests. Another
        database is merged, before any scan is read: see `merge`.
    source, labels
        For the new sheets: their source in place of their folder's name, and values by label.
    copy_to
        A folder that keeps a checked copy of each new scan, as `SOURCE/SHEET-HASH_SIDE.ext`. The
        database then needs the originals no more.
    settings
        How signatures are made. By default as the database's were.
    dpi
        Pixels per inch, in place of what the file states: one number, or x and y.
    region
        The part of a scan to use, in mm. By default the sheet is sought in it.
    duplex
        Whether the pages of a file are fronts and backs.
    update
        A reason to accept changed files, resolutions, regions and labels. It is logged.
    restore
        Whether scans that were removed may come back.
    workers, scheduler
        How many cores to use (default: all), or the address of a dask cluster that sees the same
        paths.
    progress
        Is given a line of text at each step.
    wait_s
        How long to wait for a database that another program is writing to, in seconds.

    Returns
    -------
    AddReport
        A file that cannot be added fails alone, and is among its `outcomes`.

    Examples
    --------
    >>> add_scans("new.db", "scans/simulated-01/sheet1_front.tif", workers=1)  # with its back
    <AddReport added=2 skipped=0 failed=0 flagged=0>
    """
    path = Path(database)
    if not (path.is_file() and path.stat().st_size) and (
        path.suffix.lower() in SCAN_SUFFIXES | TABLE_SUFFIXES
    ):
        raise DatabaseError(f"{path}: is named like a scan or a table; name the database first")
    update = update if update is None else require_reason(update)
    given = [Path(p) for p in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    others = [p for p in given if os.access(p, os.R_OK) and p.is_file() and is_database(p)]
    scans, filing = [p for p in given if p not in others], Filing(source, labels, copy_to, given)
    if others and (dpi or region or duplex or source or filing.labels or filing.folder):
        raise SettingsError(
            f"{others[0]}: a database's signatures are already made and named, so --dpi, --region,"
            " --duplex, --source, --label and --copy-to cannot apply; add it in a run of its own"
        )
    executor = Executor(workers, scheduler)

    def add_files() -> AddReport:
        whole = find_sheets(scans, dpi=dpi)
        if duplex:
            found = split_duplex(whole, scans, executor, _stored_pairs(path, wait_s))
        else:
            found = split_pages(whole, scans, duplex=False)
        if not found.sheets:
            return _unread(found, scans)
        with (
            executor.processes() as pool,
            Writer(path, wait_s, create=settings or DEFAULT_SETTINGS) as db,
        ):
            if settings and settings != db.settings:
                raise SettingsError(
                    f"{path}: has other settings ({', '.join(db.settings.differences(settings))});"
                    " leave them out to use the database's own, or add to a new database"
                )
            run = ScanRules(db, update, restore)
            run.notes += paging_notes(whole, found, source)
            with filing.filed(run, _offers(found, scans, region), progress) as offers:
                _add_offers(run, offers, pool, progress)
            return _unread(found, scans) + run.report(progress)

    add_other = partial(
        merge, settings=settings, update=update, restore=restore, progress=progress, wait_s=wait_s
    )
    report, steps = AddReport(()), [*others, *scans[:1]] or [path]  # all scans are one step
    for name in steps:
        try:
            report += add_other(path, name) if name in others else add_files()
        except PaperstructError as error:
            if len(steps) == 1:
                raise
            report += AddReport((Outcome(name, "failed", str(error)),))
    return report


def _unread(found: Found, given: Sequence[Path]) -> AddReport:
    """Report the files that gave no sheet."""
    if not found.sheets and not found.failed:
        raise ScanError(f"{', '.join(map(str, given))}: no scans there; name scans or a manifest")
    ignored = (Outcome(file, "ignored", f"{file}: {why}") for file, why in found.skipped)
    return AddReport((*ignored, *(Outcome(file, "failed", why) for file, why in found.failed)))


def _add_offers(run: ScanRules, offers: Sequence[Offer], pool: Pool, progress: Progress) -> None:
    def start(offer: Offer) -> list[Pending]:
        with db.transaction():
            return [_start(run, pool, offer, file) for file in offer.sides]

    db, stamps, changed = run.db, [], False
    done, total = 0, sum(len(offer.sides) for offer in offers)
    progress(Count("adding scans", done, total))
    for batch in in_batches(offers, start, pool):
        with db.changing():
            for offer, results in batch:
                run.admit(offer, results)
                done += len(results)
                scans = zip(offer.sides, results, strict=True)
                stamps += [(side.file, str(r.stamp), r.sha256) for side, r in scans if r.stamp]
            changed |= db.has_changes()  # the file is never written for the stamps alone
            while changed and stamps:
                db.execute("REPLACE INTO hashes VALUES (?, ?, ?)", *stamps.pop())
        progress(Count("adding scans", done, total))


def _stored_pairs(path: Path, wait_s: float) -> set[Pair]:
    if not path.is_file():
        return set()
    with Database(path, wait_s=wait_s) as database:
        sheets = [entry.files.sides for entry in database.entries()]
    return {(sides[0].file, sides[0].page, sides[-1].page) for sides in sheets}


def _offers(found: Found, given: Sequence[Path], region: Region | None) -> list[Offer]:
    manifests = [p for p in given if p.suffix.lower() in TABLE_SUFFIXES and not p.is_dir()]
    listed_in = {
        (sheet.source, side.file): absolute(manifest)
        for manifest in manifests
        for sheet in (found if len(given) == 1 else find_sheets(manifest)).sheets
        for side in sheet.sides
    }
    offers = []
    for sheet in found.sheets:
        sides = tuple(
            replace(side, file=_anchored(side.file)) for side in sheet.within(region).sides
        )
        manifest = listed_in.get((sheet.source, sheet.sides[0].file))
        naming = Naming(normal_text(sheet.source), normal_text(sheet.sheet), dict(sheet.labels))
        offers.append(Offer(naming, sides, manifest or sides[0].file.parent, manifest is not None))
    return offers


def _anchored(file: Path) -> Path:
    """Return an absolute path to the same file. After a link, `..` cannot simply be struck out."""
    return file.parent.resolve() / file.name if ".." in file.parts else file.absolute()


def _start(run: ScanRules, pool: Pool, offer: Offer, file: SideFile) -> Pending:
    """Hand a file to a worker, unless its stamp shows that it is known."""
    db = run.db
    with suppress(OSError):  # the worker will say what is wrong with the file
        seen = run.remembered_sha256(file.file)
        if seen and not run.needs_signature(offer, file, seen):
            return partial(Measurement, seen)
    # The hashes that the file may well have: those seen at its path, and those of its namesake.
    query = (
        "SELECT sha256 FROM hashes WHERE path = ? UNION SELECT sha256 FROM sides WHERE sheet_id = ?"
        " OR (path = ? AND page = ?)"
    )
    namesake = db.sheet_named(offer.name)
    likely = db.execute(query, file.file, namesake and namesake.id, file.file, file.page or 1)
    known = frozenset(
        sha256 for (sha256,) in likely if not run.needs_signature(offer, file, sha256)
    )
    return hand_over(pool, partial(work, ScanJob(file, db.settings, known)), file.file)
