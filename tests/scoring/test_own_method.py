"""A user's function or `Method`, wherever a method is named."""

import csv
import json
import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from paper import simulated

import paperstruct
from paperstruct import bench
from paperstruct.database import Database, pair_scores, rank
from paperstruct.errors import MethodError, RecordError
from paperstruct.features import Sheet
from paperstruct.scoring import (
    METHODS,
    Method,
    Pairing,
    Shortlist,
    SideResult,
    beside_built_in,
    compare_sheets,
    get_method,
    score_matrix,
)
from paperstruct.simulate import write_collection

ROOT = Path(__file__).resolve().parents[2]
MANUAL = (ROOT / "docs" / "own-method.md").read_text("utf-8")
FUNCTION, OBJECT = re.findall(r"```python\n(.*?)```", MANUAL, re.S)
PAIR = "case/letter_front.tif", "case/simulated-01/sheet1_front.tif"

pytestmark = pytest.mark.usefixtures("quick_signatures")


@pytest.fixture(scope="module")
def collection(tmp_path_factory):
    root, options = tmp_path_factory.mktemp("own"), {"size_mm": 30, "dpi": 300, "sides": 1}
    write_collection(root / "reference", sources=6, sheets=2, **options)
    write_collection(root / "case", sources=2, sheets=2, seed=1, **options)
    (root / "case/simulated-01/sheet2_front.tif").rename(root / PAIR[0])
    paperstruct.add_scans(root / "reference.db", root / "reference", workers=1)
    return root


@pytest.fixture
def save(collection, tmp_path, monkeypatch):
    """Work in a folder like the tutorial's. Gives a function that writes modules there."""
    shutil.copytree(collection / "case", tmp_path / "case")
    shutil.copy(collection / "reference.db", tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def forget():
        for path in tmp_path.glob("*.py"):
            if getattr(sys.modules.get(path.stem), "__file__", None) == str(path):
                del sys.modules[path.stem]

    def write(**modules):
        forget()
        for name, text in modules.items():
            (tmp_path / f"{name}.py").write_text(text)

    yield write
    forget()


def with_areas(*areas):
    side = simulated(0, sides=1, size_mm=30).sides[0]
    return Sheet("", tuple(replace(side, quality=replace(side.quality, area_mm2=a)) for a in areas))


def test_the_manuals_function_runs_through_every_command(cli, save, monkeypatch):
    save(mine=FUNCTION)
    assert len(FUNCTION.splitlines()) <= 10
    idle = bench.Task("other", "pair", "way", "", (bench.Timing("way", 1.0, 1.0, None, None, 1.0),))
    for name in ("time_2d", "time_1d", "time_peaks", "time_search"):
        monkeypatch.setattr(bench.comparison, name, lambda *args: idle)
    monkeypatch.setattr(bench.extraction, "time_simulated", lambda rounds: idle)
    monkeypatch.setattr(bench.timing, "_ROUND_S", 0)
    for name, value in {"_STUDY_SOURCES": 2, "_STUDY_SHEETS": 2, "_SIMULATED_DPI": 300}.items():
        monkeypatch.setattr(bench, name, value)

    said = []
    for line in re.search(r"```sh\n(.*?)```", MANUAL, re.S)[1].splitlines():
        result = cli(*shlex.split(line)[1:])
        assert result.exit_code == 0, result.stderr
        said.append(result.stdout)
    compared, _, _, calibrated, studied, replayed, timed = said
    assert "The method is mine:score" in compared and "support for H1" in calibrated
    assert "Reproduced" in replayed
    for name in ("mine:score", *METHODS):
        assert re.search(rf"as stored +{name} .*\) +[\d.]+ [mun]?s\n", studied)
        assert re.search(rf"\n{name} +[\d.]+ [mun]?s +[\d.,]+x +\d\.\d{{3}} ", timed)
    assert "Cllr_min and time" in Path("study.html").read_text("utf-8")
    assert Path("speed.png").is_file()

    with Database("reference.db") as db:
        a, b = (db.sheet(entry).sides[0] for entry in db.entries()[:2])
    function = sys.modules["mine"].score
    first = next(csv.DictReader(Path("mine.csv").read_text().splitlines()))
    assert float(first["score"]) == pytest.approx((function(a, b) + function(b, a)) / 2)
    assert paperstruct.compare(*PAIR, function, calibration="mine.json").log10_lr > 0


def test_the_manuals_object_searches(save, capsys):
    exec(OBJECT, {"__name__": "notebook"})
    assert len(capsys.readouterr().out.splitlines()) == 3


def test_the_installed_command_finds_the_module_and_gives_it_the_same_version(save):
    save(
        mine='def score(a, b):\n    print("noise")\n    return a.origin.side in {"front", "x", "y"}'
    )
    script = shutil.which("paperstruct", path=Path(sys.executable).parent)
    command = [script] if script else [sys.executable, "-P", "-m", "paperstruct"]
    run = subprocess.run(
        [*command, "compare", *PAIR, "--method", "mine:score", "--json"],
        capture_output=True,
        env={**os.environ, "PYTHONHASHSEED": "7"},
    )
    made_with = json.loads(run.stdout)["made_with"]
    assert made_with["methods"] == {"mine:score": get_method("mine:score").version}


def test_the_worked_example_finds_the_stock_at_any_angle():
    method = get_method(runpy.run_path(ROOT / "benchmarks" / "five_peaks.py")["score"])
    sheets = [simulated(0), simulated(0, 1), simulated(1), simulated(1, 1)]
    scores = score_matrix(sheets, method)
    assert np.diag(scores) == pytest.approx(5)
    assert min(scores[0, 1], scores[2, 3]) > scores[:2, 2:].max()


def test_a_function_scores_as_its_best_pairing_whatever_the_order():
    def gap(a, b):
        return max(a.quality.area_mm2 - b.quality.area_mm2, 0) * 2

    gap.lower_is_alike = True
    sheets = with_areas(1, 10), with_areas(12, 2), with_areas(7)
    assert [p.score for p in compare_sheets(*sheets[:2], gap).pairings] == [1.5, 9.5]
    assert score_matrix(sheets, gap).tolist() == [[0, 1.5, 3], [1.5, 0, 5], [3, 5, 0]]


def test_no_sheet_is_scored_against_itself_in_a_study(collection):
    def nearness(a, b):
        return 1 / abs(a.peaks[0].wavelength_mm - b.peaks[0].wavelength_mm)

    with Database(collection / "reference.db") as db:
        assert len(list(pair_scores(db, nearness))) == 66
    study = paperstruct.validate(collection / "reference.db", methods=[nearness, "1d"])
    assert [result.method.rpartition(".")[2] for result in study.results] == ["nearness", "1d"]


def test_an_object_with_the_first_releases_members_is_a_method():
    members = ("name", "part", "lower_is_alike", "prepare", "scores", "pairings")
    twin = SimpleNamespace(**{name: getattr(METHODS["rms"], name) for name in members})
    ours, theirs = (compare_sheets(simulated(0), simulated(0, 1), m) for m in ("rms", twin))
    assert theirs == replace(ours, method="types:rms")


def test_a_method_reads_several_parts_of_only_its_shortlist(collection):
    seen = []

    class Both(Method):
        part = ("profile", "polar")
        shortlist = Shortlist("profile", lambda q, s: s.data[:, 0] @ q.data[0, 0], 0, 4, 1)
        sheets_per_read = 2

        def scores(self, a, b):
            seen.append(len(b))
            assert a.data["polar"].shape[:2] == (len(a), 2)
            return a.data["profile"][:, 0] @ b.data["profile"][:, 0].T

    with Database(collection / "reference.db") as db:
        sheets = [db.sheet(entry) for entry in db.entries()]
        ((entry, score),) = rank(db, sheets[0], Both(), top=1)
        assert seen[::2] == [2, 2, 1]  # each call is followed by its check
        row = score_matrix(sheets, Both)[0]
        assert (entry, score) == (db.entries()[row.argmax()], pytest.approx(row.max()))


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("def score(a, b):\n    return 1 / 0", r"letter_front.tif.*mine.py line 2 \(ZeroDivision"),
        ("def score(a, b):\n    return float('nan')", r"returned nan on .*letter_front.tif"),
        ("def score(a, b):\n    pass", "returned None"),
        ("def score(a, b):\n    return a.profile", "returned array"),
        ("def score(a, b):\n    a.profile[0] = 1", "line 2 .*read-only"),
        ("def score(a):\n    return 1", "takes 1 positional"),
        ("def score(a, b):\n    type(a.settings)(True, 0)", "mine.py line 2 .*dilation_radius"),
        ("def score(a, b)", r"SyntaxError.*mine.py, line 1"),
        ("import no_such_library", "mine.py line 1 .*no_such_library"),
        ("raise SystemExit(0)", "SystemExit"),
        ("def other(a, b): ...", "defines no score"),
        ("score = 3", "give a function of two signatures"),
    ],
)
def test_a_fault_in_the_users_code_is_one_line(cli, save, code, cause):
    save(mine=code)
    result = cli("compare", *PAIR, "--method", "mine:score")
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert re.search(f"method mine:score: .*{cause}", result.stderr)


def test_a_wrong_name_is_explained(cli, save):
    save(json=FUNCTION, mine=FUNCTION)
    for name, code, cause in (
        ("absent:score", 1, "there is no absent.py"),
        ("json:score", 1, "another module is called json"),
        ("mine:", 1, "give MODULE:NAME"),
        ("mine", 2, "nor MODULE:NAME"),
    ):
        result = cli("scores", "reference.db", "--out", "out.csv", "--method", name)
        assert result.exit_code == code and cause in result.stderr
    assert get_method("./mine.py:score").name == "mine:score"


@pytest.mark.parametrize(
    ("members", "cause"),
    [
        ({"scores": lambda a, b: [[a.data[0, 0].quality.area_mm2]]}, "the other way round"),
        ({"scores": lambda a, b: [1.0]}, r"shape \(1,\)"),
        ({"scores": lambda a, b: [[np.inf]]}, "returned inf"),
        ({"pairings": lambda q, k: [Pairing(2.0, ())]}, "as its best pairing"),
        ({"prepare": lambda stack: stack.data}, "must return a Stack"),
        ({"part": "pixels"}, "its part is 'pixels'"),
    ],
)
def test_an_object_that_breaks_the_contract_is_refused(members, cause):
    method = SimpleNamespace(**{"scores": lambda a, b: [[1.0]], **members})
    with pytest.raises(MethodError, match=cause):
        compare_sheets(with_areas(1), with_areas(2), method)


@pytest.mark.parametrize("sides", [(), (SideResult(0, 0, np.float32(1), np.float32(30)),)])
@pytest.mark.usefixtures("blank_figures")
def test_an_objects_comparison_is_reported_and_replayed(save, sides):
    method = SimpleNamespace(
        scores=lambda a, b: [[1.0]], pairings=lambda q, k: [Pairing(np.float32(1), sides)]
    )
    record = paperstruct.write_report(paperstruct.compare(*PAIR, method), "r.html")
    assert ("Alignment with" in Path("r.html").read_text("utf-8")) == bool(sides)
    assert paperstruct.replay(record, methods=[method]).reproduced


@pytest.mark.usefixtures("blank_figures")
def test_pages_takes_any_method_with_its_link(cli, save):
    command = "pages", "case", "--method", "rms", "--json"
    assert "--link-at" in cli(*command).stderr
    distances = paperstruct.compare_pages("case", method="rms", link_at=0).scores + 99 * np.eye(4)
    link = "--link-at", np.unique(distances)[:2].mean()
    found = json.loads(cli(*command, *link, "--report", "r.html").stdout)
    nearest = [found["pages"][i] for i in sorted(divmod(distances.argmin(), 4))]
    assert (found["groups"][0], len(found["groups"])) == (nearest, 3)
    assert paperstruct.replay("r.json").reproduced


def test_a_users_method_never_passes_for_a_built_in_one(save):
    class Peaks(type(METHODS["peaks"])):
        pass

    paperstruct.calibrate_database("reference.db", "ours.json")
    for method in (
        Peaks(),
        replace(METHODS["peaks"], version=7),
        replace(METHODS["1d"], name="peaks"),
    ):
        result = paperstruct.compare(*PAIR, method, calibration="ours.json")
        assert result.lr is None and result.method.endswith(":peaks")
    assert paperstruct.compare(*PAIR, METHODS["peaks"], calibration="ours.json").lr


VERSIONED = {
    "mine": """
import functools, threading
import numpy as np
import near
from far import WEIGHTS
LIMITS, LOCK = {"most": 11}, threading.Lock()
@functools.cache
def cached(): return 12
class Scorer:
    def __init__(self, factor): self.factor = factor
    @property
    def more(self): return 13
    @staticmethod
    def less(): return 14
    def __call__(self, a, b, offset=15):
        import late
        with LOCK:
            total = self.factor + self.more - self.less() + offset + cached() + LIMITS["most"]
        return total + sum(near.helper() for _ in "a") + np.sum(WEIGHTS) + late.VALUE + inner()
def make(n): return lambda: n
inner = make(16)
score = Scorer(17)
score.version = 18
""",
    "near": "def helper(): return 19",
    "far": "import numpy\nWEIGHTS = numpy.arange(5000.0)\nWEIGHTS[2500] = 20",
    "late": "VALUE = 21",
}


def test_the_version_follows_all_that_the_code_reaches_and_nothing_else(save):
    def version(old, new):
        save(**{name: text.replace(old, new) for name, text in VERSIONED.items()})
        return get_method("mine:score").version

    versions = [version(str(number), "99") for number in range(10, 22)]
    assert len(set(versions)) == len(versions)
    assert (
        version("def ", "def  ") == version("import near", "import near  # note\n") == versions[0]
    )
    compare_sheets(with_areas(1), with_areas(2), "mine:score")
    assert get_method("mine:score").version == versions[0]


def test_methods_of_one_name_are_told_apart():
    def scaled(a, b, factor):
        return factor

    methods = beside_built_in(partial(scaled, factor=factor) for factor in (1, 2, 1))
    assert [m.name.rpartition(".")[2] for m in methods] == ["scaled", "scaled (2)", *METHODS]


@pytest.mark.usefixtures("blank_figures")
def test_stored_work_knows_the_version_and_imports_nothing(cli, save):
    save(mine=FUNCTION)
    case = "compare", *PAIR, "--calibration", "mine.json"
    cli("calibrate", "reference.db", "--out", "mine.json", "--method", "mine:score")
    assert cli(*case, "--method", "mine:score", "--report", "r.html").exit_code == 0

    save(mine=FUNCTION.replace("0.01", "0.02"))
    assert "it is for method mine:score" in cli(*case).stderr
    with pytest.raises(RecordError, match="give it again with --method"):
        paperstruct.replay("r.json")
    assert "mine" not in sys.modules

    result = cli(*case, "--method", "mine:score")
    assert result.exit_code == 1 and "it is for version" in result.stderr
    found = paperstruct.replay("r.json", methods=["mine:score"])
    assert not found.reproduced and not found.changed_inputs
    assert "version of method mine:score" in found.changed_method[0]
