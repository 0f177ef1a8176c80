"""A case's exhibits: adding them, pairing their sides, and each scan's resolution and region."""

import math
from functools import partial
from itertools import count
from pathlib import Path

from flask import Blueprint, redirect, request, url_for
from werkzeug import Response

from paperstruct.errors import WorkbenchError
from paperstruct.names import portable
from paperstruct.scan.model import Region
from paperstruct.scan.paged import Order
from paperstruct.workbench import looks
from paperstruct.workbench.cases import INBOX, CaseFile
from paperstruct.workbench.pages.shared import (
    back,
    editing,
    folder,
    jobs,
    page,
    required,
    tell,
    text,
)
from paperstruct.workbench.results import QUESTIONS, Result

pages = Blueprint("exhibits", __name__, url_prefix="/case/<name>")


@pages.get("/")
def show(name: str) -> str:
    case = CaseFile.open(folder(), name)
    return page(
        "inbox.html" if name == INBOX else "case.html",
        case=case,
        looks={sheet.id: looks.look_of(folder(), sheet) for sheet in case.sheets},
        results=Result.all_of(case),
        questions=QUESTIONS,
        orders=Order,
    )


@pages.post("/")
def describe(name: str) -> Response:
    with editing(name) as case:
        case.title, case.notes = required("title", "the case's number"), request.form["notes"]
    tell("The case's number and notes are saved.")
    return back()


@pages.get("/pick")
def browse(name: str) -> str:
    place = folder().inside(request.args.get("in", ""))
    folders, scans = folder().listing(place)
    trail = [path for path in (*reversed(place.parents), place) if folder().holds(path)]
    case = CaseFile.open(folder(), name)
    return page("pick.html", case=case, trail=trail, folders=folders, scans=scans)


@pages.post("/pick")
def pick(name: str) -> Response:
    if not (paths := [folder().inside(path) for path in request.form.getlist("path")]):
        raise WorkbenchError("nothing is ticked; tick a scan or a folder")
    return _add(name, paths, (text("pack") or None) if text("known") or name == INBOX else "")


@pages.post("/upload")
def upload(name: str) -> Response:
    """Keep the files in a folder of their own, so that none replaces or pairs with an older one."""
    pack = (text("pack") or "known") if text("known") else ""
    files = {portable(file.filename or ""): file for file in request.files.getlist("scans")}
    if not all(files) or len(files) < len(request.files.getlist("scans")):
        raise WorkbenchError("two of these files have the same name; drop them in one at a time")
    parent = CaseFile.open(folder(), name).path("scans")
    place = folder().new_folder(parent, map(str, count(1)))
    for file_name, file in files.items():
        draft = folder().cache(f"{place.name}-{id(file)}.part")
        file.save(draft)
        draft.rename(folder().inside(place, file_name))
    return _add(name, [place], pack)


@pages.post("/look")
def look(name: str) -> Response:
    return _changed(CaseFile.open(folder(), name))


@pages.post("/pages")
def pair_pages(name: str) -> Response:
    with editing(name) as case:
        case.pair_pages(request.form["file"], Order.__members__.get(text("order")))
    return _changed(case)


@pages.post("/empty")
def empty(name: str) -> Response:
    with editing(name) as case:
        case.sheets.clear()
    tell("All sheets are taken out. Their scans stay in the folder.")
    return _changed(case)


@pages.get("/sheet/<sheet_id>/<int:side>")
def enlarge(name: str, sheet_id: str, side: int) -> str:
    case = CaseFile.open(folder(), name)
    sheet = case.sheet(sheet_id)
    side = min(side, len(sheet.sides) - 1)
    look, region = looks.look_of(folder(), sheet), sheet.files(folder()).sides[side].region
    return page("scan.html", case=case, sheet=sheet, side=side, look=look, region=region)


@pages.post("/sheet/<sheet_id>")
def change_sheet(name: str, sheet_id: str) -> Response:
    with editing(name) as case:
        sheet = case.sheet(sheet_id)
        match request.form["action"]:
            case "name":
                sheet.name, sheet.pack = required("name", "the sheet's name"), text("pack")
                return _changed(case, back())
            case "swap":
                sheet.sides.reverse()
            case "separate":
                case.separate(sheet)
            case "join":
                case.join(sheet, case.sheet(request.form["back"]))
            case "remove":
                case.sheets.remove(sheet)
                tell(f"“{sheet.name}” is taken out. Its scans stay in the folder.")
    return _changed(case)


@pages.post("/sheet/<sheet_id>/<int:side>/resolution")
def set_resolution(name: str, sheet_id: str, side: int) -> Response:
    """Set a scan's dpi or, if asked, that of every scan that lacks one."""
    dpi = _number("dpi") if text("dpi") else None
    with editing(name) as case:
        chosen = [case.sheet(sheet_id).sides[side]]
        for sheet in case.sheets if text("everywhere") else ():
            seen = (looks.look_of(folder(), sheet) or {}).get("sides", ())
            chosen += [
                s for s, look in zip(sheet.sides, seen, strict=False) if look.get("needs_dpi")
            ]
        for scan in chosen:
            if scan.dpi != dpi:
                scan.dpi, scan.region = dpi, None  # whose millimetres would now lie elsewhere
    return _changed(case, back())


@pages.post("/sheet/<sheet_id>/<int:side>/region")
def set_region(name: str, sheet_id: str, side: int) -> Response:
    if "chosen" in request.form:
        region = Region.parse(text("chosen")) if text("chosen") else None
    else:
        region = Region(*map(_number, ("x_mm", "y_mm", "width_mm", "height_mm")))
    with editing(name) as case:
        case.sheet(sheet_id).sides[side].region = str(region) if region else None
    return _changed(case, back())


def _add(name: str, paths: list[Path], pack: str | None) -> Response:
    with editing(name) as case:
        before, found = len(case.sheets), case.add(paths, pack)
    for _, why in found.failed:
        tell(why, refusal=True)
    for file, why in found.skipped:
        tell(f"{file.name} is skipped: {why}")
    if again := len(found.sheets) - (len(case.sheets) - before):
        tell(f"Sheets that were here already: {again}.")
    return _changed(case)


def _changed(case: CaseFile, then: Response | None = None) -> Response:
    """Look at what is new, and show `then` or the case."""
    place = f"looks/{case.name}"
    jobs().cancel(place)
    if not all(looks.look_of(case.folder, sheet) for sheet in case.sheets):
        jobs().start(place, "Looking at the scans", partial(looks.look_at, case))
    return then or redirect(url_for("exhibits.show", name=case.name), 303)


def _number(field: str) -> float:
    value = request.form.get(field, math.nan, type=float)
    if not 0 <= value < math.inf or (field == "dpi" and not value):
        raise WorkbenchError(f"“{text(field)}” is no size or resolution; give a positive number")
    return value
