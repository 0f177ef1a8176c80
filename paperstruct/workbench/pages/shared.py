"""What all pages use: the folder, the jobs, notices, and the values of a form."""

from contextlib import AbstractContextManager
from typing import Any

from flask import current_app, redirect, render_template, request, url_for
from werkzeug import Response

from paperstruct.errors import WorkbenchError
from paperstruct.workbench.cases import CaseFile
from paperstruct.workbench.folder import Folder
from paperstruct.workbench.jobs import Jobs


def folder() -> Folder:
    found: Folder = current_app.config["FOLDER"]
    return found


def jobs() -> Jobs:
    found: Jobs = current_app.config["JOBS"]
    return found


def tell(message: str, *, refusal: bool = False) -> None:
    """Show a notice at the top of the next page."""
    current_app.config["NOTICES"].append((message, refusal))


def page(template: str, **values: Any) -> str:
    """Draw a page. One that only refreshes another leaves the notices for the next."""
    waiting = [] if "Refresh" in request.headers else current_app.config["NOTICES"]
    notices, waiting[:] = list(waiting), []
    return render_template(template, notices=notices, **values)


def back() -> Response:
    """Return to the page that sent the form."""
    own = request.referrer and request.referrer.startswith(request.root_url)
    return redirect(request.referrer if own else url_for("home.show"), 303)


def text(field: str) -> str:
    return " ".join(request.form.get(field, "").split())


def required(field: str, what: str) -> str:
    if not text(field):
        raise WorkbenchError(f"{what} is missing; fill it in")
    return text(field)


def labels() -> dict[str, str]:
    """Return a form's labels. One without a value is to be dropped."""
    given = list(zip(request.form.getlist("label"), request.form.getlist("value"), strict=True))
    if unnamed := [value for name, value in given if value.strip() and not name.strip()]:
        raise WorkbenchError(f"the value “{unnamed[0]}” has no label; name one, such as brand")
    return {name: value for name, value in given if name.strip()}


def editing(name: str) -> AbstractContextManager[CaseFile]:
    return CaseFile.editing(folder(), name)
