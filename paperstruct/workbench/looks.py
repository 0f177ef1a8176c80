"""What the page shows of an exhibit. It is worked out once, and kept until the exhibit changes."""

import hashlib
import json
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import paperstruct
from paperstruct.errors import ScanError
from paperstruct.features import RECIPE, Sheet, Signature
from paperstruct.pools import Executor
from paperstruct.progress import Progress
from paperstruct.report import pictures
from paperstruct.report.text import inspections
from paperstruct.scan import SheetFiles, SideFile
from paperstruct.workbench.cases import CaseFile, CaseSheet
from paperstruct.workbench.folder import Folder
from paperstruct.workbench.jobs import Outcome

Look = dict[str, Any]


def look_of(folder: Folder, sheet: CaseSheet) -> Look | None:
    """Return what was seen of a sheet, or None if it has not been looked at as it now is."""
    try:
        return dict(json.loads(_place(folder, sheet).read_bytes()))
    except (FileNotFoundError, ValueError):
        return None


def look_at(case: CaseFile, progress: Progress) -> Outcome:
    new = [sheet for sheet in case.sheets if look_of(case.folder, sheet) is None]
    jobs = (partial(_keep, sheet.files(case.folder), _place(case.folder, sheet)) for sheet in new)
    list(Executor(progress=progress).sheets("sheets", jobs, len(new)))
    return Outcome("done")


def _place(folder: Folder, sheet: CaseSheet) -> Path:
    files = [folder.inside(side.file) for side in sheet.sides]
    stamps = [(file.stat().st_size, file.stat().st_mtime_ns) for file in files if file.is_file()]
    key = repr((paperstruct.__version__, RECIPE, sheet.sides, stamps))
    return folder.cache(f"{hashlib.sha256(key.encode()).hexdigest()[:24]}.json")


def _keep(files: SheetFiles, place: Path) -> None:
    sides, signatures = zip(*(_side(side, place) for side in files.sides), strict=True)
    usable = all(signatures) and not Sheet(files.sheet, signatures).problems
    place.write_text(json.dumps({"key": place.stem, "usable": usable, "sides": sides}))


def _side(side: SideFile, place: Path) -> tuple[Look, Signature | None]:
    try:
        [found] = paperstruct.inspect(side.file, page=side.page, dpi=side.dpi, region=side.region)
    except ScanError as error:
        return {"problems": [str(error)], "pictures": {}}, None
    names = {}
    for kind, pixels in pictures.of_inspection(found).items():
        names[kind] = f"{place.stem}-{side.side}-{kind}.jpg"
        place.with_name(names[kind]).write_bytes(pictures.jpeg(pixels))
    thumbnail = found.analysis.preview.thumbnail if found.analysis else found.picture
    look: Look = {
        "problems": found.problems,
        "pictures": names,
        "facts": inspections.facts(found),
        "brief": inspections.brief(found),
        "size_mm": thumbnail and thumbnail.size_mm,
        "regions": [asdict(region) | {"text": str(region)} for region in found.regions],
        "needs_dpi": not (thumbnail or found.damaged),
        "simulated": found.info.simulated,
    }
    return look, found.analysis.signature if found.analysis else None
