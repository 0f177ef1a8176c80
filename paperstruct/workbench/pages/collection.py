"""The collection: its sources, filing, the audit, and changes with their reasons."""

import io
import json
from contextlib import suppress
from functools import partial
from itertools import groupby
from pathlib import Path

from flask import Blueprint, abort, redirect, request, send_file, url_for
from werkzeug import Response

from paperstruct.database import Database, Entry, relabel_sheets, remove_sheet
from paperstruct.errors import WorkbenchError
from paperstruct.names import name_key
from paperstruct.report import pictures
from paperstruct.workbench import upkeep
from paperstruct.workbench.cases import INBOX, CaseFile
from paperstruct.workbench.pages.shared import (
    back,
    folder,
    jobs,
    labels,
    page,
    required,
    tell,
    text,
)

pages = Blueprint("collection", __name__, url_prefix="/collection")

_MAX_SOURCES_SHOWN = 120  # each has a picture to draw; a filter finds the others


@pages.get("/")
def show() -> str:
    if not _path().exists():
        return page("collection.html", sources={})
    with Database(_path()) as database:
        entries, audit = database.entries(), None
        with suppress(FileNotFoundError, ValueError):
            audit = json.loads(folder().cache("audit.json").read_bytes())
            audit["current"] = audit["digest"] == database.digest()
    sources = {source: list(sheets) for source, sheets in groupby(entries, lambda e: e.source)}
    sought = name_key(request.args.get("filter", "").strip())
    found = [name for name in sources if any(sought in _words(e) for e in sources[name])]
    return page(
        "collection.html",
        file=_path().name,
        entries=entries,
        sources=sources,
        shown=found[:_MAX_SOURCES_SHOWN],
        more=len(found[_MAX_SOURCES_SHOWN:]),
        audit=audit,
    )


@pages.get("/source")
def source() -> str | Response:
    name = request.args["name"]
    with Database(_path()) as database:
        entries = database.reader.entries_of(name)
        log = [r for r in database.log() if r.source == name and r.action != "add"]
    if not entries:  # its last sheet was removed or moved
        return redirect(url_for("collection.show"), 303)
    return page("source.html", source=name, entries=entries, log=log)


@pages.get("/marks")
def marks() -> Response:
    with Database(_path()) as database:
        of_source = database.reader.entries_of(request.args["source"])
        entries = [entry for entry in of_source if entry.sheet == request.args["sheet"]]
        sheet = database.sheet(entries[0]) if entries else abort(404)
    return send_file(io.BytesIO(pictures.jpeg(pictures.stored_marks(sheet))), "image/jpeg")


@pages.post("/relabel")
def relabel() -> Response:
    target = required("new_source", "the source")
    changed = relabel_sheets(
        _path(),
        request.form["source"],
        request.form.get("sheet"),
        reason=required("reason", "the reason"),
        new_source=target,
        new_sheet=request.form.get("new_sheet"),
        prefix=request.form.get("prefix", ""),
        labels=labels(),
    )
    tell(f"Sheets relabelled: {len(changed)}.")
    if not changed:
        return back()
    return redirect(url_for("collection.source", name=changed[0].source), 303)


@pages.post("/remove")
def remove() -> Response:
    names, reason = (request.form["source"], request.form["sheet"]), text("reason")
    tell(f"{remove_sheet(_path(), *names, reason=reason).name} is removed. Its scans are kept.")
    return back()


@pages.post("/file")
def file() -> Response:
    inbox = CaseFile.open(folder(), INBOX)
    if not inbox.sheets:
        raise WorkbenchError("there is nothing to file; add some scans first")
    for sheet in inbox.sheets:
        if not (text("by_folder") and sheet.pack):
            sheet.pack = required("source", "the source")
    jobs().start("filing", "Filing the scans", partial(upkeep.file_scans, inbox, labels()))
    return back()


@pages.post("/audit")
def audit() -> Response:
    jobs().start("audit", "Auditing", partial(upkeep.audit, folder(), _path().name))
    return back()


def _path() -> Path:
    return folder().database if folder().database.exists() else folder().demonstration


def _words(entry: Entry) -> str:
    return name_key("\n".join([entry.source, *entry.labels.values()]))
