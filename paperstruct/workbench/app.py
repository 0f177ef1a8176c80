"""The pages, put together: their limits, their headers, and what a refusal looks like."""

from functools import partial
from tempfile import TemporaryFile
from typing import IO, Any

from flask import Flask, Request, Response, g, render_template, request
from werkzeug.exceptions import HTTPException, RequestEntityTooLarge

from paperstruct.errors import message_of
from paperstruct.report.text import formatting, inspections, paper_marks
from paperstruct.workbench import wording
from paperstruct.workbench.folder import Folder
from paperstruct.workbench.jobs import Jobs
from paperstruct.workbench.pages import collection, exhibits, home, questions
from paperstruct.workbench.pages.shared import back, tell

MAX_UPLOAD_BYTES = 2 * 10**9
_TOO_LARGE = (
    f"Up to {MAX_UPLOAD_BYTES // 10**9} GB and 900 files can be dropped in at once. Copy more into"
    " the workbench's folder, and pick them there."
)
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'self'; form-action 'self'",
    "Referrer-Policy": "same-origin",  # the address holds the key
    "X-Content-Type-Options": "nosniff",
}


def make_app(folder: Folder, jobs: Jobs) -> Flask:
    class Upload(Request):
        def _get_file_stream(self, *_: Any, **__: Any) -> IO[bytes]:
            """Hold an upload in the folder, and not in the system's temporary one."""
            return TemporaryFile(dir=folder.cache(""))

    app = Flask(__name__)
    app.request_class = Upload
    app.config.update(MAX_CONTENT_LENGTH=MAX_UPLOAD_BYTES, FOLDER=folder, JOBS=jobs, NOTICES=[])
    app.jinja_options = {"trim_blocks": True, "lstrip_blocks": True}
    app.jinja_env.filters["plain"] = partial(wording.plain, folder)
    app.jinja_env.filters["sentence"] = partial(wording.sentence, folder)
    app.jinja_env.globals.update(
        folder=folder,
        formatting=formatting,
        inspections=inspections,
        paper_marks=paper_marks,
        too_large=_TOO_LARGE,
    )
    for part in (home, exhibits, questions, collection):
        app.register_blueprint(part.pages)

    @app.before_request
    def note_jobs() -> None:
        """Look at the jobs before the files: a page that shows work as ended is not refreshed."""
        g.jobs = jobs.now()

    @app.after_request
    def with_headers(response: Response) -> Response:
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)
        return response

    @app.errorhandler(Exception)
    def refuse(error: Exception) -> Any:
        """Say why, on the page that asked if there is one."""
        if isinstance(error, RequestEntityTooLarge):
            return render_template("refusal.html", message=_TOO_LARGE), error.code
        if isinstance(error, HTTPException):
            return render_template("refusal.html", message="There is no such page."), error.code
        if not (message := message_of(error)):
            app.logger.exception("A page failed")
            message = "This page failed. The window that started the workbench says more."
        if request.method == "POST":
            tell(message, refusal=True)
            return back()
        return render_template("refusal.html", message=message), 409

    return app
