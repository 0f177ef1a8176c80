"""Long work that ends at an awkward moment: while a page is drawn, or while a case is edited."""

import threading
from functools import partial

import pytest
from flask import before_render_template

from paperstruct.database import Database
from paperstruct.simulate import write_collection
from paperstruct.workbench import upkeep
from paperstruct.workbench.app import make_app
from paperstruct.workbench.cases import INBOX, CaseFile
from paperstruct.workbench.folder import Folder
from paperstruct.workbench.jobs import Jobs


@pytest.mark.parametrize(
    ("place", "address"),
    [
        ("home", "/"),
        ("filing", "/case/_inbox/"),
        ("looks/one", "/case/one/"),
        ("questions/one", "/case/one/"),
    ],
)
def test_a_page_whose_files_were_read_before_the_work_ended_is_refreshed(tmp_path, place, address):
    folder, jobs = Folder.at(tmp_path), Jobs()
    CaseFile(folder, "one", "one").save()
    app = make_app(folder, jobs)
    jobs.start(place, "Working", partial(upkeep.demonstrate, folder))
    with before_render_template.connected_to(lambda *_, **__: jobs.cancel(place), app):
        first, second = (app.test_client().get(address).text for _ in range(2))
    assert "data-running" in first
    assert "data-running" not in second
    assert "Working: cancelled." in second


def test_filing_that_ends_while_scans_are_added_leaves_just_those_in_the_inbox(tmp_path):
    folder = Folder.at(tmp_path)
    write_collection(tmp_path / "scans", sources=2, sheets=1, size_mm=20, dpi=300)
    with CaseFile.editing(folder, INBOX) as inbox:
        inbox.add([tmp_path / "scans/simulated-01"], None)
    filing = threading.Thread(target=upkeep.file_scans, args=(inbox, {}, lambda step: None))
    with CaseFile.editing(folder, INBOX) as edited:
        filing.start()
        filing.join(timeout=3)  # it would have ended by now, if it did not wait for this edit
        edited.add([tmp_path / "scans/simulated-02"], None)
    filing.join()
    assert [sheet.pack for sheet in CaseFile.open(folder, INBOX).sheets] == ["simulated-02"]
    with Database(folder.database) as database:
        assert [entry.source for entry in database.entries()] == ["simulated-01"]
