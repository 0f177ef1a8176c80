"""From a reference collection to a likelihood ratio, its report and its replay."""

import json
import os
import re
import shutil
import subprocess
import threading
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
import tifffile
from paper import DPI, eight_bits, front
from scipy.ndimage import gaussian_filter

import paperstruct
from paperstruct import Cut, Region
from paperstruct.errors import CalibrationError, DatabaseError, EvidenceError, ScanError
from paperstruct.report.figures.studies import sizes_figure
from paperstruct.report.text import comparisons, formatting
from paperstruct.scoring import compare_sheets
from paperstruct.simulate import simulate_sheet, write_collection, write_scan

pytestmark = pytest.mark.usefixtures("quick_signatures")

SOURCES = 8
OPTIONS = {"size_mm": 30, "dpi": DPI, "sheets": 3}
NEVER_SAID = (
    r"\bmatch|identical|unique|same ream|probably|substitut|forged|authentic|different paper"
)


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """A reference database with a calibration, and case sheets of stocks that it has not seen."""
    root = tmp_path_factory.mktemp("lab")
    files = write_collection(root / "reference", sources=SOURCES, **OPTIONS)
    write_collection(root / "case", sources=2, seed=1, **OPTIONS)
    rows = [
        f"{f.relative_to(root)},{f.parent.name},{','.join(f.stem.split('_'))},mill {n // 12}"
        for n, f in enumerate(files)
    ]
    (root / "all.csv").write_text("\n".join(["file,source,sheet,side,Mill", *rows]))
    paperstruct.add_scans(root / "lab.db", root / "all.csv", workers=1)
    paperstruct.calibrate_database(root / "lab.db", root / "lab.json")
    return root


def scan(lab, source, sheet):
    return lab / "case" / f"simulated-0{source}" / f"sheet{sheet}_front.tif"


def text_of(report):
    return re.sub(r"<style>.*</style>|<[^>]*>", " ", report.read_text("utf-8"), flags=re.S)


def test_unseen_stocks_get_bounded_lrs_on_the_right_side_of_1(lab):
    same, other = (
        paperstruct.compare(scan(lab, 1, 1), scan(lab, n, 2), calibration=lab / "lab.json")
        for n in (1, 2)
    )
    assert 1 / (SOURCES + 1.01) < 10**other.log10_lr < 0.5
    assert 2 < 10**same.log10_lr <= SOURCES * (SOURCES - 1) / 2 + 1
    assert same.lr.interval[0] <= same.log10_lr <= same.lr.interval[1]
    assert "times more probable if H1 than if H2" in " ".join(comparisons.conclusion(same))
    assert "times more probable if H2 than if H1" in " ".join(comparisons.conclusion(other))


@pytest.mark.parametrize(
    ("log10_lr", "text"),
    [(2.6253, "420"), (0, "1.0"), (0.999, "10"), (-1.49, "1/31"), (4.1, "13,000")],
)
def test_an_lr_has_two_significant_figures(log10_lr, text):
    assert formatting.ratio(log10_lr) == text


@pytest.mark.parametrize(
    ("extra", "remedy"),
    [
        (("--method", "2d"), "calibrate with --method 2d"),
        (("--questioned-region", "0,0,20,20"), "calibrate with --questioned-size-mm 20"),
        (("--no-clean",), "other settings"),
    ],
)
@pytest.mark.usefixtures("blank_figures")
def test_other_conditions_get_no_lr(cli, lab, tmp_path, monkeypatch, extra, remedy):
    monkeypatch.chdir(lab)
    pair = (os.path.relpath(scan(lab, 1, sheet)) for sheet in (1, 2))
    extra += ("--report", tmp_path / "r.html")
    result = cli("compare", *pair, "--calibration", lab / "lab.json", "--json", *extra)
    assert result.exit_code == 1
    assert json.loads(result.stdout)["log10_lr"] is None
    assert remedy in result.stderr
    assert paperstruct.replay(tmp_path / "r.json").reproduced


def test_following_the_remedy_gives_an_lr(cli, lab, tmp_path):
    lone = shutil.copy(scan(lab, 1, 1), tmp_path / "letter.tif")
    pack = tmp_path / "pack"
    shutil.copytree(scan(lab, 1, 1).parent, pack, ignore=shutil.ignore_patterns("sheet1_*"))
    case = ("compare", lone, pack, "--questioned-region", "2,2,22,22", "--json", "--calibration")
    remedies = re.findall(r"calibrate with (--\S+) (\d+)", cli(*case, lab / "lab.json").stderr)
    assert dict(remedies) == {
        "--questioned-sides": "1",
        "--questioned-size-mm": "22",
    }
    options = ["--known-sheets", 2, *(word for remedy in remedies for word in remedy)]
    assert cli("calibrate", lab / "lab.db", "--out", tmp_path / "c.json", *options).exit_code == 0
    found = json.loads(cli(*case, tmp_path / "c.json").stdout)
    assert found["log10_lr"] > 0
    assert found["score"] == max(c["score"] for c in found["comparisons"])
    assert len(found["known_spread"]) == 1
    trials = found["calibration"]["cross_validated"]
    assert (trials["same_pairs"], trials["different_pairs"]) == (48, 48 * (SOURCES - 1))


def test_a_case_scan_inside_the_calibration_gets_no_lr_under_any_name(lab, tmp_path):
    for side in ("front", "back"):
        with tifffile.TiffFile(lab / "reference/simulated-01" / f"sheet1_{side}.tif") as file:
            tags = {"software": file.pages[0].software, "resolution": (DPI, DPI)}
            tifffile.imwrite(tmp_path / f"x_{side}.tif", file.asarray(), compression="zlib", **tags)
    result = paperstruct.compare(
        tmp_path / "x_front.tif", scan(lab, 1, 1), calibration=lab / "lab.json"
    )
    assert result.lr is None
    assert ["is part of its collection" in reason for reason in result.objections] == [True]


def test_simulated_paper_never_stands_behind_a_real_scans_lr(lab, tmp_path):
    for path in scan(lab, 1, 1).parent.glob("sheet1_*"):
        tifffile.imwrite(tmp_path / path.name, tifffile.imread(path), resolution=(DPI, DPI))
    result = paperstruct.compare(
        tmp_path / "sheet1_front.tif", scan(lab, 1, 2), calibration=lab / "lab.json"
    )
    assert result.lr is None
    assert "demonstration" in result.objections[0]


def altered(lab, folder, change, sides=("front", "back")):
    """The first case sheet, with these sides' pixels changed."""
    for side in ("front", "back"):
        pixels = tifffile.imread(scan(lab, 1, 1).with_name(f"sheet1_{side}.tif"))
        write_scan(folder / f"x_{side}.tif", change(pixels) if side in sides else pixels, DPI)
    return folder / "x_front.tif"


def test_a_poor_scan_does_not_exclude(lab, tmp_path):
    noise = np.random.default_rng(0).normal
    poor = altered(
        lab, tmp_path, lambda a: eight_bits(gaussian_filter(a * 1.0, 1.6) + noise(0, 1.5, a.shape))
    )
    result = paperstruct.compare(poor, scan(lab, 1, 2), calibration=lab / "lab.json")
    assert result.log10_lr > -0.3
    assert "far fewer peaks" in " ".join(comparisons.cautions(result))


def test_a_useless_side_is_not_a_second_side(lab, tmp_path):
    sheet = altered(lab, tmp_path, lambda a: front(0, size_mm=30, strength=0), ["back"])
    result = paperstruct.compare(sheet, scan(lab, 1, 2), calibration=lab / "lab.json")
    assert "--questioned-sides 1" in result.objections[0]
    shutil.copy(sheet, tmp_path / "x_back.tif")
    with pytest.raises(ScanError, match="same pixels as the sheet's other side"):
        paperstruct.compare(sheet, scan(lab, 1, 2))


@pytest.mark.parametrize("error", [1.04, 635 / 600, 1.2, 4 / 3, 2])
def test_a_wrong_resolution_is_named_and_excludes_nothing(lab, error):
    result = paperstruct.compare(
        scan(lab, 1, 1), scan(lab, 1, 2), questioned_dpi=DPI * error, calibration=lab / "lab.json"
    )
    assert result.lr is None
    assert result.weighing.other_scale.factor == pytest.approx(1 / error, rel=0.015)
    assert "Check both resolutions" in " ".join(comparisons.cautions(result))


def test_a_finer_and_larger_scan_than_the_collections_gets_an_lr(lab, tmp_path):
    sides = simulate_sheet(0, 9, seed=1, dpi=400, size_mm=45)
    for side, pixels in zip(("front", "back"), sides, strict=True):
        write_scan(tmp_path / f"x_{side}.tif", pixels, 400)
    sheets = tmp_path / "x_front.tif", scan(lab, 1, 2)
    assert paperstruct.compare(*sheets, calibration=lab / "lab.json").log10_lr > 0.3


@pytest.mark.parametrize("change", [np.copy, np.rot90, np.fliplr, lambda a: a[2:, 2:]])
def test_a_sheet_against_itself_gets_no_lr(lab, tmp_path, change):
    copy = altered(lab, tmp_path, change)
    result = paperstruct.compare(copy, scan(lab, 1, 1), calibration=lab / "lab.json")
    assert result.lr is None
    assert "one piece of paper" in result.objections[0]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda d: d["provenance"].pop("case"), "made from a table"),
        (lambda d: d["provenance"]["case"].update(version=9), "version 9"),
        (lambda d: d["provenance"]["case"].pop("conditions"), "damaged"),
    ],
)
def test_a_calibration_without_its_conditions_is_refused(lab, tmp_path, spoil, cause):
    document = json.loads((lab / "lab.json").read_text())
    spoil(document)
    (tmp_path / "c.json").write_text(json.dumps(document))
    with pytest.raises(CalibrationError, match=cause):
        paperstruct.compare(scan(lab, 1, 1), scan(lab, 1, 2), calibration=tmp_path / "c.json")


def test_a_lab_sets_its_own_verbal_bands(cli, lab, tmp_path):
    (tmp_path / "bands.csv").write_text("Above;Label\n1;keine Stütze\n1,5;Stütze\n", "utf-8")
    out = tmp_path / "c.json"
    cli("calibrate", lab / "lab.db", "--out", out, "--verbal-scale", tmp_path / "bands.csv")
    result = paperstruct.compare(scan(lab, 1, 1), scan(lab, 1, 2), calibration=out)
    assert result.lr.verbal == "Stütze"
    bands = ("--verbal-scale", tmp_path / "bands.csv", "--overwrite")
    assert "is no calibration" in cli("calibrate", lab / "lab.db", "--out", bands[1], *bands).stderr


def test_options_for_a_table_are_not_ignored_for_a_database(cli, lab, tmp_path):
    assert cli("calibrate", lab / "lab.db", "--out", tmp_path / "c", "--distance").exit_code == 2
    assert (
        cli("calibrate", lab / "all.csv", "--out", tmp_path / "c", "--method", "2d").exit_code == 2
    )


def test_validate_reports_and_replays(cli, lab, tmp_path):
    report = tmp_path / "study.html"
    options = ("--method", "peaks", "--method", "rms", "--sizes", "2,5", "--report", report)
    results = json.loads(cli("validate", lab / "lab.db", *options, "--json").stdout)["results"]
    assert [(r["size_mm"], r["method"]) for r in results] == [
        (size, method) for size in (None, 50, 20) for method in ("peaks", "rms")
    ]
    stored, too_large = results[0], results[2]
    assert (stored["same_pairs"], stored["different_pairs"]) == (24, 252)
    assert stored["cllr_min"] < 0.05 < stored["cllr"] < 0.4
    assert stored["intervals"]["cllr"][1] > stored["cllr"]
    assert results[1]["score_eer"] < 0.15  # a distance is turned the right way
    assert (too_large["cllr"], too_large["left_out"]) == (None, 24)
    text = text_of(report)
    assert formatting.DEMONSTRATION in text
    for needed in ("Method rms, by sample size", "right source first", "finds nothing wrong"):
        assert needed in text
    assert cli("replay", report.with_suffix(".json")).exit_code == 0


def test_every_size_is_judged_on_the_same_pairs(lab):
    stored, small = paperstruct.validate(lab / "lab.db", methods=["peaks"], sizes_mm=[10]).results
    assert small.samples["not_comparable"] > stored.samples["not_comparable"]
    for count in ("same_pairs", "different_pairs", "queries"):
        assert small.figures[count] == stored.figures[count]
    log10_lrs, same = small.judged
    assert small.figures["cllr"] == pytest.approx(paperstruct.evidence.cllr(log10_lrs, same))
    assert small.figures["cllr"] > stored.figures["cllr"] and (log10_lrs == 0).any()


def test_a_study_draws_the_plain_scores_of_each_size(lab):
    study = paperstruct.validate(lab / "lab.db", methods=["peaks"], workers=1)
    (stored,) = study.results
    with paperstruct.Database(lab / "lab.db") as database:
        first, second = (database.sheet(entry) for entry in database.entries()[:2])
    assert stored.plain_scores[0] == pytest.approx(compare_sheets(first, second).score, rel=1e-5)
    assert stored.plain_scores[0] != pytest.approx(stored.trials.scores[0], rel=1e-3)
    guesses = np.zeros_like(stored.plain_scores)
    study = replace(study, results=(stored, replace(stored, size_mm=10.0, plain_scores=guesses)))
    legend = sizes_figure(study, "peaks").axes[0].get_legend()
    assert [text.get_text() for text in legend.get_texts()] == [
        "as stored: EER 0%",
        "1 cm: EER 50%",
    ]


def test_the_user_chooses_what_same_source_means(lab):
    (by_mill,) = paperstruct.validate(lab / "lab.db", methods=["1d"], source_column="Mill").results
    assert (by_mill.figures["sources"], by_mill.figures["same_pairs"]) == (4, 4 * 15)
    with pytest.raises(DatabaseError, match="choose from source, mill"):
        paperstruct.validate(lab / "lab.db", source_column="brand")
    with pytest.raises(EvidenceError, match="too few sources"):
        paperstruct.validate(lab / "lab.db", max_sources=3)


def test_a_changed_reference_scan_is_not_read_again(lab, tmp_path):
    shutil.copytree(lab / "case", tmp_path / "scans")
    paperstruct.add_scans(tmp_path / "a.db", tmp_path / "scans", workers=1)
    with (tmp_path / "scans/simulated-01/sheet1_front.tif").open("ab") as file:
        file.write(b"\0")
    with pytest.raises(ScanError, match="not the scan that was added"):
        paperstruct.calibrate_database(tmp_path / "a.db", tmp_path / "c.json", known=Cut(2, 25))


@pytest.fixture
def reported(cli, lab, tmp_path):
    """A case folder with its scans, calibration and report."""
    case = shutil.copytree(scan(lab, 1, 1).parent, tmp_path / "case")
    shutil.copy(lab / "lab.json", case)
    command = (
        *("compare", case / "sheet1_front.tif", case / "sheet2_front.tif"),
        *("--calibration", case / "lab.json", "--case", "2026-17", "--report"),
    )
    assert cli(*command, case / "annex.html").exit_code == 0
    return case, command


def test_a_report_is_whole_and_careful(reported):
    case, _ = reported
    page, text = (case / "annex.html").read_text("utf-8"), text_of(case / "annex.html")
    assert set(re.findall(r'(?:src|href)="(\w+)', page)) == {"data"}
    assert not re.search(NEVER_SAID, text, re.I)
    for needed in (
        "2026-17",
        "H1:",
        "H2:",
        "95% interval",
        "Cllr",
        "several rolls",
        "Demonstration",
    ):
        assert needed in text
    result = json.loads((case / "annex.json").read_text())["result"]
    assert len(result["comparisons"][0]["pairings"]) == 2
    assert result["questioned"]["sides"][1]["sha256"] in text


@pytest.mark.usefixtures("blank_figures")
def test_a_report_overwrites_nothing_unasked_and_never_an_input(cli, reported):
    case, command = reported
    shutil.copy(case / "lab.json", case / "other.json")
    before = {path: path.read_bytes() for path in case.iterdir()}
    assert "is no record" in cli(*command, case / "other.html", "--overwrite").stderr
    assert "--overwrite" in cli(*command, case / "annex.html").stderr
    assert cli(*command, case / "lab.html", "--overwrite").exit_code == 1
    assert {path: path.read_bytes() for path in case.iterdir()} == before
    assert cli(*command, case / "annex.html", "--overwrite").exit_code == 0


@pytest.mark.usefixtures("blank_figures")
def test_a_moved_case_replays_and_any_change_is_shown(cli, reported):
    case = reported[0].rename(reported[0].with_name("archived"))
    record = case / "annex.json"
    assert paperstruct.replay(record).reproduced

    document = json.loads(record.read_text())
    document["result"]["score"] += 0.1
    record.write_text(json.dumps(document))
    assert [line.split(":")[0] for line in paperstruct.replay(record).differences] == ["score"]

    with (case / "sheet2_back.tif").open("ab") as file:
        file.write(b"\0")
    result = cli("replay", record)
    assert result.exit_code == 1
    assert "sheet2_back.tif has changed" in result.stdout

    record.write_text(json.dumps({**document, "version": 9}))
    assert "version 9" in cli("replay", record).stderr


@pytest.mark.usefixtures("blank_figures")
def test_a_page_check_replays(lab, tmp_path):
    case = shutil.copytree(lab / "case", tmp_path / "case")
    (case / "simulated-01" / "torn.tif").write_bytes(b"II*\0")
    result = paperstruct.compare_pages(case, region=Region(0, 0, 25, 25))
    paperstruct.write_report(result, case / "pages.html")
    assert not re.search(NEVER_SAID, text_of(case / "pages.html"), re.I)
    assert paperstruct.replay(case.rename(tmp_path / "moved") / "pages.json").differences == ()


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on the PATH")
def test_a_browser_shows_hostile_text_as_text_and_fetches_nothing(lab, tmp_path):
    requests = []

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *args):
            requests.append(self.path)

    name = "<img src=fetched onerror=document.write(6*7+'!')>$\\frac$"
    hostile = shutil.copy(scan(lab, 1, 1), tmp_path / f"{name}.tif")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        home = f"http://127.0.0.1:{server.server_port}"
        paperstruct.write_report(
            paperstruct.compare_pages([hostile, scan(lab, 1, 2)]),
            tmp_path / "report.html",
            notes=[f'</td><script src="{home}/script"></script>'],
        )
        flags = [
            "--headless",
            "--disable-gpu",
            "--disable-quic",
            "--no-first-run",
            "--disable-sync",
        ]
        flags += ["--disable-background-networking", "--disable-component-update", "--dump-dom"]
        flags += ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
        command = ["chromium", *flags, f"--user-data-dir={tmp_path / 'profile'}"]
        shown = subprocess.run(
            [*command, f"{home}/report.html"], capture_output=True, text=True, timeout=120
        ).stdout
        server.shutdown()
    assert name.replace("<", "&lt;").replace(">", "&gt;") in shown
    assert "<script" not in shown
    assert "42!" not in shown
    assert set(requests) - {"/favicon.ico"} == {"/report.html"}


def test_the_band_of_an_earlier_calibration_is_not_called_an_interval(cli, lab, tmp_path):
    document = json.loads((lab / "lab.json").read_text())
    del document["band_kind"]
    (earlier := tmp_path / "earlier.json").write_text(json.dumps(document))
    shown = cli("compare", scan(lab, 1, 1), scan(lab, 1, 2), "--calibration", earlier).stdout
    assert "refit range " in shown and "not a confidence interval" in shown
    assert "95% interval" not in shown
