"""Long work on the collection: filing, the audit, and making the demonstration."""

import json
from dataclasses import replace

import paperstruct
from paperstruct.hashing import file_sha256
from paperstruct.progress import Progress
from paperstruct.report.text import databases
from paperstruct.scan.manifest import write_manifest
from paperstruct.simulate import write_collection
from paperstruct.workbench import looks
from paperstruct.workbench.cases import INBOX, CaseFile
from paperstruct.workbench.folder import Folder, numbered
from paperstruct.workbench.jobs import Outcome

_TAG_CHARS = 8  # of a scan's hash, so that a scanner's img001 can be filed again next week


def file_scans(inbox: CaseFile, labels: dict[str, str], progress: Progress) -> Outcome:
    """Add the inbox's sheets to the collection, with copies. Those that fail stay in the inbox."""
    folder, manifest = inbox.folder, inbox.folder.cache("inbox.csv")
    offered = [sheet.files(folder) for sheet in inbox.sheets]
    tags = (file_sha256(files.sides[0].file)[:_TAG_CHARS] for files in offered)
    named = [replace(f, sheet=f"{f.sheet}-{tag}") for f, tag in zip(offered, tags, strict=True)]
    write_manifest(manifest, named, overwrite=True)
    copies = folder.inside("collection")
    report = paperstruct.add_scans(
        folder.database, manifest, labels=labels, copy_to=copies, progress=progress
    )
    failed = {(o.file, o.page) for o in report.outcomes if o.kind == "failed"}
    filed = {
        sheet.id
        for sheet, files in zip(inbox.sheets, offered, strict=True)
        if not any((side.file, side.page) in failed for side in files.sides)
    }
    with CaseFile.editing(folder, INBOX) as now:
        now.sheets = [sheet for sheet in now.sheets if sheet.id not in filed]
    lines = (*map(str, databases.added(report)), *databases.add_warnings(report))
    return Outcome("failed" if report.failed else "done", lines)


def audit(folder: Folder, name: str, progress: Progress) -> Outcome:
    with paperstruct.Database(folder.inside(name)) as database:
        sides = (side for entry in database.entries() for side in entry.sides)
        at_hand = all(folder.holds(side.file.file) for side in sides)
        found = paperstruct.audit(database, scans=at_hand, progress=progress)
    kept = found.describe() | {"scans_checked": at_hand}
    folder.cache("audit.json").write_text(json.dumps(kept))
    return Outcome("done")


def demonstrate(folder: Folder, progress: Progress) -> Outcome:
    """Make a simulated collection, and a case whose letter is of the first of two packs."""
    progress("simulating scans")
    place = folder.new_folder(folder.root, numbered("demonstration"))
    write_collection(place / "reference", sources=12, sheets=3, size_mm=30, dpi=300)
    write_collection(place / "case", sources=2, sheets=3, size_mm=40, dpi=300, seed=1, printed=True)
    paperstruct.add_scans(folder.demonstration, place / "reference", progress=progress)
    name = folder.new_folder(folder.inside("cases"), numbered("Demonstration")).name
    case = CaseFile(folder, name, "Demonstration", demonstration=True)
    case.add([place / "case" / "simulated-01"], "desk")
    case.add([place / "case" / "simulated-02"], "printer")
    case.sheets[2].name, case.sheets[2].pack = "letter", ""
    case.save()
    return looks.look_at(case, progress)
