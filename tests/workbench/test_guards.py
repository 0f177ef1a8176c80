"""What the workbench's own server refuses, and how a case's file behaves."""

import http.client
import json
import os
from urllib.parse import urlencode, urlsplit

import pytest
from served import Served

from paperstruct.errors import WorkbenchError
from paperstruct.features import Region
from paperstruct.features.which_paper import SeveralPapersError
from paperstruct.scan.camera import RAW_REFUSAL
from paperstruct.simulate import write_collection
from paperstruct.workbench.app import MAX_UPLOAD_BYTES
from paperstruct.workbench.cases import CaseFile
from paperstruct.workbench.folder import Folder
from paperstruct.workbench.wording import sentence

FORM = {"Content-Type": "application/x-www-form-urlencoded"}


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    above = tmp_path_factory.mktemp("above")
    write_collection(above / "outside", sources=1, sheets=1, size_mm=10, dpi=300)
    served = Served(above / "lab")
    ask(served, "cases", {"title": "one"})
    yield served
    served.kill()


def ask(lab, path="", form=None, **headers):
    address = urlsplit(lab.address)
    connection = http.client.HTTPConnection(address.netloc, timeout=30)
    target = path if path.startswith("/") else address.path + path
    connection.request("POST" if form else "GET", target, form and urlencode(form), FORM | headers)
    with connection.getresponse() as answer:
        return answer.status, answer.read().decode()


def test_every_request_needs_the_key_the_host_and_the_origin(lab):
    assert lab.address.startswith("http://127.0.0.1:")
    assert ask(lab)[0] == ask(lab, "static/workbench.js")[0] == 200
    for path in ("/", "/static/workbench.js", "/guess/", f"/{urlsplit(lab.address).path[2:]}"):
        assert ask(lab, path)[0] == 403
    assert ask(lab, Host=f"example.org:{urlsplit(lab.address).port}")[0] == 403
    for origin in ("http://example.org", "http://127.0.0.1:1", "null"):
        assert ask(lab, "cases", {"title": "two"}, Origin=origin)[0] == 403
    assert [path.name for path in (lab.folder / "cases").iterdir()] == ["one"]


def test_nothing_outside_the_folder_is_listed_or_added(lab):
    outside = lab.folder.parent / "outside"
    paths = ["../outside", str(outside)]
    if os.name != "nt":
        (lab.folder / "linked").mkdir()
        (lab.folder / "linked/out").symlink_to(outside)
        paths += ["linked/out", "linked"]
    for path in paths:
        assert "simulated-01" not in ask(lab, f"case/one/pick?{urlencode({'in': path})}")[1]
        ask(lab, "case/one/pick", {"path": path})
        assert "outside the workbench" in ask(lab, "case/one/")[1]
    assert not CaseFile.open(Folder.at(lab.folder), "one").sheets
    ask(lab, "cases", {"title": "../../escaped"})
    assert sorted(path.name for path in lab.folder.parent.iterdir()) == ["lab", "outside"]


def test_an_upload_past_the_limit_is_refused_before_it_is_sent(lab):
    sizes = {"Content-Length": str(MAX_UPLOAD_BYTES + 1)}
    status, page = ask(lab, "case/one/upload", {"known": ""}, **sizes)
    assert status == 413 and "Up to 2 GB" in page


def test_a_damaged_case_is_named_and_left_alone(lab):
    (lab.folder / "cases/torn").mkdir()
    (file := lab.folder / "cases/torn/case.json").write_text('{"format": "paperstruct-workbench-c')
    ask(lab, "case/torn/", {"title": "new", "notes": ""})
    status, page = ask(lab)
    assert status == 200 and "case.json: is damaged" in page and ">one<" in page
    assert file.read_text().endswith("workbench-c")


def test_sides_are_separated_and_joined_with_their_own_settings(tmp_path):
    write_collection(tmp_path / "scans", sources=2, sheets=1, size_mm=10, dpi=300)
    case = CaseFile(Folder.at(tmp_path), "one", "one")
    for _ in range(2):
        case.add([case.folder.inside("scans")], None)
    assert list(case.packs) == ["", "simulated-01", "simulated-02"] and len(case.sheets) == 2
    case.sheets[0].sides[1].region = "1,2,3,4"
    case.separate(case.sheets[0])
    assert [sheet.name for sheet in case.sheets] == ["sheet1_front", "sheet1_back", "sheet1"]
    with pytest.raises(WorkbenchError, match="two sides"):
        case.join(*case.sheets[1:])
    case.join(case.sheets[1], case.sheets[0])
    case.save()
    front, back = CaseFile.open(case.folder, "one").sheets[0].files(case.folder).sides
    assert (front.file.stem, front.region, back.region) == ("sheet1_back", Region(1, 2, 3, 4), None)
    assert str(tmp_path) not in json.dumps(json.loads(case.path("case.json").read_text()))


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        (
            RAW_REFUSAL,
            "Camera raw files are not read; develop it to a TIFF, and give its resolution.",
        ),
        (
            SeveralPapersError("x", [Region(1, 2, 3, 4)] * 2).problems[0],
            "Shows more than one paper; choose the one that is meant. If the light passed through"
            " two, scan that one alone.",
        ),
        ("a.tif: was removed (torn); --restore adds it again", "a.tif: was removed (torn)."),
        ("a table: a manifest is not read; name it", "Tables are read only by the add command."),
        ("a--b.tif: is cut short; copy it again", "a--b.tif: is cut short; copy it again."),
    ],
)
def test_a_message_is_shown_without_options(tmp_path, message, shown):
    assert sentence(Folder.at(tmp_path), message) == shown
