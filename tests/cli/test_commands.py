"""`inspect`, `compare` and `pages` as a user meets them."""

import json
import shutil
import subprocess
import sys
import weakref
from pathlib import Path

import pytest
import tifffile
from paper import DPI, front
from PIL import Image

import paperstruct
from paperstruct.cli import VERBS
from paperstruct.report.text import inspections
from paperstruct.simulate import simulate_sheet, typescript, write_scan

pytestmark = pytest.mark.usefixtures("quick_signatures")

SCANS = Path(__file__).resolve().parents[2] / "scans"
ONE, TWO = (SCANS / "simulated-01" / f"sheet{n}_front.tif" for n in (1, 2))
OTHER = SCANS / "simulated-02" / "sheet1_front.tif"


@pytest.fixture
def blank(tmp_path):
    return write_scan(tmp_path / "blank.tif", front(0, strength=0), DPI)


@pytest.mark.parametrize("method", ["peaks", "2d", "1d", "rms"])
def test_compare_ranks_the_sample_scans(cli, method):
    same, other = (
        json.loads(cli("compare", ONE, known, "--method", method, "--json").stdout)
        for known in (TWO, OTHER)
    )
    assert (same["score"] < other["score"]) == (method == "rms")
    assert (same["angle_deg"] is None) == (method in ("1d", "rms"))
    assert same["log10_lr"] is None
    assert same["demonstration"]


def test_compare_says_what_it_read_and_what_a_score_is_not(cli):
    result = cli("compare", ONE, TWO)
    assert result.exit_code == 0
    assert result.stdout.startswith("The score is ")
    for text in ("sheet1_back.tif", "not a probability", "Demonstration"):
        assert text in result.stdout
    assert "600 dpi (from the file)" in cli("compare", ONE, TWO, "--verbose").stdout


def test_a_known_folder_is_used_without_the_questioned_sheet(cli):
    found = json.loads(cli("compare", ONE, ONE.parent, "--json").stdout)
    assert [item["name"] for item in found["known"]] == ["sheet2"]
    assert "same piece" in found["left_out"][0]["reason"]


def test_a_folder_of_several_sources_is_not_a_known_source(cli):
    result = cli("compare", ONE, SCANS)
    assert result.exit_code == 1
    assert "several sources" in result.stderr


def test_a_missing_file_is_one_line(cli, tmp_path):
    result = cli("compare", tmp_path / "nowhere.tif", ONE)
    assert result.exit_code == 1
    assert result.stderr.count("\n") == 1
    assert "nowhere.tif: no such file or folder; check the name" in result.stderr


def test_featureless_paper_gets_no_score(cli, blank):
    result = cli("compare", blank, ONE, "--json")
    assert result.exit_code == 1
    assert not result.stdout
    assert "blank.tif cannot be compared: too little periodic structure" in result.stderr


def test_one_scans_resolution_can_be_given(cli, tmp_path):
    for path in ONE.parent.glob("sheet1_*"):
        tifffile.imwrite(tmp_path / path.name, tifffile.imread(path))
    bare = tmp_path / ONE.name
    assert "--dpi" in cli("compare", bare, TWO).stderr
    given = json.loads(cli("compare", bare, TWO, "--questioned-dpi", 600, "--json").stdout)
    assert given["score"] == paperstruct.compare(ONE, TWO).score
    assert "the file states 600 dpi" in cli("compare", ONE, TWO, "--dpi", 590).stdout


@pytest.mark.parametrize(
    "extra", [("--region", "1,2,3"), ("--region", "0,0,nan,5"), ("--search", "exhaustive")]
)
def test_wrong_usage_exits_with_2(cli, extra):
    assert cli("compare", ONE, TWO, *extra).exit_code == 2


def test_inspect_lists_peaks_and_what_was_set_aside(cli, tmp_path):
    printed = front(1, angle_deg=5, ink=0.3 * typescript(50, DPI))
    scan = write_scan(tmp_path / "printed.tif", printed, DPI)
    (found,) = json.loads(cli("inspect", scan, "--json").stdout)["scans"]
    assert found["usable"]
    assert (found["width_px"], found["dpi_x"], found["page"]) == (591, 300, 1)
    assert 0.05 < found["masked_share"] < 0.5
    assert {"paper", "line grid"} <= {peak["cause"] for peak in found["peaks"]}
    short = cli("inspect", scan).stdout.splitlines()
    assert len(short) == 4 and short[0].endswith("Usable.") and "set aside as print" in short[-1]
    assert len(cli("inspect", scan, "--verbose").stdout.splitlines()) > 4 + len(found["peaks"])


def test_inspect_tells_unusable_from_unreadable(cli, blank, tmp_path):
    assert cli("inspect", blank).exit_code == 0
    cut = tmp_path / "cut.tif"
    cut.write_bytes(ONE.read_bytes()[:5000])
    result = cli("inspect", cut, blank, "--json")
    assert result.exit_code == 1
    assert "cut.tif" in result.stderr
    assert not json.loads(result.stdout)["scans"][-1]["usable"]


def test_a_plot_replaces_nothing_unasked_and_never_a_scan(cli, blank, tmp_path):
    plot = tmp_path / "stages.png"
    assert cli("inspect", ONE, blank, "--plot", plot).exit_code == 0
    assert Image.open(plot).size == (1300, 1720)
    assert "--overwrite" in cli("inspect", ONE, "--plot", plot).stderr
    before = blank.read_bytes()
    assert cli("inspect", blank, "--plot", blank, "--overwrite").exit_code == 1
    assert blank.read_bytes() == before


def test_a_plot_of_too_many_scans_is_refused_before_any_is_measured(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("paperstruct.casework.inspection.extract", None)
    result = cli("inspect", *[ONE] * 13, "--plot", tmp_path / "a.png")
    assert "1 to 12 scans, not 13" in result.stderr


def test_inspect_keeps_no_pictures_without_a_plot(cli, monkeypatch):
    alive, counts, account = weakref.WeakSet(), [], inspections.account

    def counting(page):
        alive.add(page.analysis)
        counts.append(len(alive))
        return account(page)

    monkeypatch.setattr(inspections, "account", counting)
    assert cli("inspect", *[ONE] * 4, "--workers", 1, "--json").exit_code == 0
    assert counts == [1, 2, 2, 2]  # this page's, and the one's before


def test_a_name_cannot_drive_the_terminal(cli, tmp_path):
    scan = shutil.copy(ONE, tmp_path / "a\x9b2Jb.tif")  # the control that Windows allows in a name
    assert "a\\x9b2Jb.tif" in cli("inspect", scan).stdout


def test_pages_sets_another_stock_apart(cli, tmp_path, blank):
    for page in (1, 2, 3, 10, 11):
        ink = typescript(50, DPI, seed=page)
        sides = simulate_sheet(2 if page == 3 else 1, page, dpi=DPI, angle_deg=0.5, ink=ink)
        for side, pixels in zip(("front", "back"), sides, strict=True):
            write_scan(tmp_path / f"p{page}_{side}.tif", pixels, DPI)
    found = json.loads(cli("pages", tmp_path, "--json").stdout)
    assert found["pages"] == ["blank", "p1", "p2", "p3", "p10", "p11"]
    assert found["groups"] == [["p1", "p2", "p10", "p11"], ["p3"]]
    assert [page["name"] for page in found["not_judged"]] == ["blank"]
    assert found["scores"][0] == [None] * 6


def test_pages_reads_a_multi_page_file_and_reports_a_damaged_one(cli, tmp_path):
    with tifffile.TiffWriter(tmp_path / "deed.tif") as file:
        for sheet, stock in enumerate((1, 2, 1)):
            file.write(front(stock, sheet, size_mm=30), resolution=(DPI, DPI))
    (tmp_path / "torn.tif").write_bytes(ONE.read_bytes()[:5000])
    result = cli("pages", tmp_path, "--json")
    assert result.exit_code == 1
    assert "torn.tif" in result.stderr
    assert json.loads(result.stdout)["groups"] == [["deed page 1", "deed page 3"], ["deed page 2"]]


def test_simulate_repeats_itself_and_mixes_into_nothing(cli, tmp_path):
    options = ("--sources", 2, "--sheets", 2, "--size-mm", 40, "--seed", 7)
    assert cli("simulate", tmp_path, *options).exit_code == 0
    again = tifffile.imread(tmp_path / ONE.relative_to(SCANS)).astype(int)
    assert abs(again - tifffile.imread(ONE)).max() <= 1
    assert "not empty" in cli("simulate", tmp_path).stderr


def test_help_loads_no_heavy_library():
    script = (
        "import sys; from paperstruct.cli import main\n"
        "main(['--help'], standalone_mode=False)\n"
        "print({'numpy', 'cv2', 'matplotlib', 'scipy'} & set(sys.modules))"
    )
    out = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    assert all(verb in out for verb in VERBS)
    assert out.endswith("set()\n")


def test_the_report_of_a_comparison_needs_no_matplotlib(tmp_path, monkeypatch):
    script = "import sys, paperstruct.report.html; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
    for name in ("canvas", "figures.studies"):
        monkeypatch.setitem(sys.modules, f"paperstruct.report.{name}", None)
    paperstruct.write_report(paperstruct.compare(ONE, TWO), tmp_path / "r.html")


def test_every_public_name_loads():
    assert all(getattr(paperstruct, name).__name__ == name for name in paperstruct.__all__)
