"""No command that writes loses anything: on a full disk, or aimed at a file of another kind."""

import csv
import errno
import io
import os
import re
import shutil
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import cv2
import numpy as np
import pytest
import tifffile
from matplotlib.figure import Figure
from PIL import Image

import paperstruct
from paperstruct.bench import BenchResult, Task, Timing
from paperstruct.casework.calibration.samples import Spool
from paperstruct.errors import OutputError
from paperstruct.output import Output, OutputKind, write_outputs
from paperstruct.report.canvas import PLOT, plot_output
from paperstruct.simulate import write_collection
from paperstruct.tables.write import write_csv

pytestmark = pytest.mark.usefixtures("quick_signatures")

ONE, TWO = (f"scans/simulated-01/sheet{n}_front.tif" for n in (1, 2))
# Each command's arguments up to its target, that target, and the files that it writes.
WRITERS = {
    "inspect": (f"inspect {ONE} --plot", "out.png", ["out.png"]),
    "bench": ("bench --plot", "out.png", ["out.png"]),
    "evaluate": ("evaluate own.csv --plots", "out", ["out/det.png"]),
    "calibrate table": ("calibrate own.csv --out", "out.json", ["out.json"]),
    "calibrate database": ("calibrate lab.db --method 1d --out", "out.json", ["out.json"]),
    "list": ("list lab.db --out", "out.csv", ["out.csv"]),
    "scores": ("scores lab.db --method 1d --out", "out.csv", ["out.csv"]),
    "compare": (f"compare {ONE} {TWO} --report", "out.html", ["out.html", "out.json"]),
    "pages": (f"pages {ONE} {TWO} --report", "out.html", ["out.html", "out.json"]),
    "validate": ("validate lab.db --method 1d --report", "out.html", ["out.html", "out.json"]),
}
PRECIOUS = (ONE, "scan.png", "scan.pdf", "manifest.csv", "own.csv", "lab.db", "figure.png")
TEXT = OutputKind("text", lambda path: True)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    root = tmp_path_factory.mktemp("outputs")
    write_collection(root / "scans", sources=5, sheets=2, size_mm=25, dpi=300, sides=1)
    paperstruct.add_scans(root / "lab.db", root / "scans", workers=1)
    for name in ("scan.png", "scan.pdf"):
        Image.fromarray(tifffile.imread(root / ONE)).save(root / name, dpi=(300, 300))
    Figure((6, 5)).savefig(root / "figure.png", dpi=150)
    write_csv(root / "manifest.csv", ["file", "source", "sheet", "side"], [[ONE, "a", 1, "front"]])
    header = ["source_a", "sheet_a", "source_b", "sheet_b", "same_source", "score"]
    rows = [(a, 1, b, 2, int(a == b), 9 * (a == b) + a - b) for a, b in np.ndindex(5, 5)]
    write_csv(root / "own.csv", header, rows)
    return root


@pytest.fixture
def lab(original, tmp_path, monkeypatch):
    """A copy of the laboratory's folder, as the current one. The benchmark takes no time."""
    task = Task("task", "pair", "way", "", (Timing("way", 1.0, 1.0, None, None, 1.0),))
    result = BenchResult({"processor": "any", "cores": "1"}, (), (task,), None)
    monkeypatch.setattr("paperstruct.bench.run_bench", lambda *args, **options: result)
    monkeypatch.chdir(shutil.copytree(original, tmp_path / "lab"))
    return tmp_path / "lab"


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def full_share():
    """A network share may report a full disk only when a file is flushed."""
    return mock.patch("os.fsync", side_effect=OSError(errno.ENOSPC, "No space left on device"))


@contextmanager
def full_disk(room_bytes=200):
    resource = pytest.importorskip("resource", reason="needs a limit on file size")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room_bytes, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.usefixtures("blank_figures")
def test_a_full_disk_leaves_the_earlier_output_and_no_stump(cli, lab, writer):
    words, target, _ = WRITERS[writer]
    command = *words.split(), target
    assert cli(*command).exit_code == 0
    before = contents(lab)
    assert "replace it with --overwrite" in cli(*command).stderr
    with full_share() if sys.platform == "win32" else full_disk():
        result = cli(*command, "--overwrite")
    assert result.exit_code == 1
    assert f"Error: {target}" in result.stderr and "cannot be written" in result.stderr
    assert contents(lab) == before


@pytest.mark.parametrize("writer", WRITERS)
def test_no_output_replaces_a_file_of_another_kind(cli, lab, writer):
    words, target, files = WRITERS[writer]
    for precious in PRECIOUS:
        for file in map(Path, files):
            file.parent.mkdir(exist_ok=True)
            shutil.copy(precious, file)
            before = contents(lab)
            result = cli(*words.split(), target, "--overwrite")
            assert result.exit_code == 1 and f"{file}: exists, and is no" in result.stderr
            assert cli(*words.split(), precious, "--overwrite").exit_code == 1
            assert contents(lab) == before
            file.unlink()


@pytest.mark.usefixtures("blank_figures")
def test_one_kind_of_output_does_not_replace_another(cli, lab):
    for writer in ("compare", "list"):
        cli(*WRITERS[writer][0].split(), WRITERS[writer][1])
    before = contents(lab)
    assert (
        "no calibration" in cli("calibrate", "own.csv", "--out", "out.json", "--overwrite").stderr
    )
    assert "no table of" in cli("scores", "lab.db", "--out", "out.csv", "--overwrite").stderr
    assert contents(lab) == before


@pytest.mark.parametrize(("verb", "column"), [("list", b"File"), ("scores", b"remark")])
def test_a_table_that_a_user_made_their_own_is_kept(cli, lab, verb, column):
    cli(verb, "lab.db", "--out", "out.csv")
    assert cli(verb, "lab.db", "--out", "out.csv", "--overwrite").exit_code == 0
    table = lab / "out.csv"
    table.write_bytes(table.read_bytes().replace(b"\r\n", b"," + column + b"\r\n"))
    assert cli(verb, "lab.db", "--out", "out.csv", "--overwrite").exit_code == 1


@pytest.mark.parametrize(
    "words",
    [
        "add {} scan.png --workers 1",
        "remove {} simulated-01 sheet1 --reason torn",
        "relabel {} simulated-01 --label mill=A --reason invoice",
        "simulate {}/new --sources 1 --sheets 1 --size-mm 10",
    ],
)
def test_commands_without_overwrite_lose_nothing(cli, lab, words):
    Image.open("scan.png").rotate(30).save("scan.png", dpi=(300, 300))
    before = contents(lab)
    simulating = words.startswith("simulate")
    with full_disk():
        result = cli(*words.format("folder" if simulating else "lab.db").split())
    assert result.exit_code == 1 and ("folder/new" if simulating else "lab.db") in result.stderr
    for precious in (ONE, "manifest.csv", *["lab.db"] * simulating):
        assert cli(*words.format(precious).split()).exit_code == 1
    assert contents(lab) == before


def test_upgrade_touches_no_other_kind_of_file(cli, lab):
    before = contents(lab)
    assert [cli("upgrade", precious).exit_code for precious in (ONE, "manifest.csv")] == [1, 1]
    assert contents(lab) == before


@pytest.mark.parametrize("writer", [name for name in WRITERS if name != "list"])
def test_the_place_is_checked_before_any_input_is_read(cli, lab, writer):
    words, target, _ = WRITERS[writer]
    shutil.rmtree("scans")
    for name in ("own.csv", "lab.db"):
        os.truncate(name, 20)
    assert f"Error: {Path('scan.png', target)}" in cli(*words.split(), f"scan.png/{target}").stderr


def test_no_figure_of_an_earlier_evaluation_stays_among_the_new(cli, lab):
    (lab / "out").mkdir()
    for name in ("det.png", "tippett.png"):
        write_outputs(plot_output(lab / "out" / name, Figure, 10), overwrite=False)
    (lab / "bare.csv").write_text("same_source,score\n1,2\n0,1\n")
    assert cli("evaluate", "bare.csv", "--plots", "out", "--overwrite").exit_code == 0
    assert sorted(path.stem for path in (lab / "out").iterdir()) == ["det", "ece", "histograms"]


@pytest.mark.parametrize("failing", ["fill", "rename"])
def test_files_are_written_together_or_not_at_all(tmp_path, monkeypatch, failing):
    old, new, last = tmp_path / "old", tmp_path / "a" / "b" / "new", tmp_path / "last"
    old.write_text("earlier")
    replace = Path.replace

    def locked(*args):
        raise PermissionError(13, "in use")

    monkeypatch.setattr(Path, "replace", lambda a, b: (locked if b == last else replace)(a, b))
    outputs = [Output.of_text(path, TEXT, "later") for path in (old, new, last)]
    if failing == "fill":
        outputs[-1] = Output(last, TEXT, locked)
    with pytest.raises(OutputError, match=r"last: cannot be written \(in use\)"):
        write_outputs(*outputs, overwrite=True, make_folders=True)
    assert contents(tmp_path) == {old: b"earlier"}


def test_a_folder_that_another_process_has_just_made_is_used(tmp_path, monkeypatch):
    mkdir = Path.mkdir
    monkeypatch.setattr(Path, "mkdir", lambda path, **how: (mkdir(path), mkdir(path, **how)))
    path = tmp_path / "a" / "b" / "out"
    write_outputs(Output.of_text(path, TEXT, "ours"), overwrite=False, make_folders=True)
    assert path.read_text() == "ours"


def test_a_file_that_appears_during_the_work_is_kept(tmp_path):
    path = tmp_path / "out"
    with pytest.raises(OutputError, match="exists"):
        write_outputs(Output(path, TEXT, lambda _: path.write_text("theirs")), overwrite=False)
    assert contents(tmp_path) == {path: b"theirs"}


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions")
def test_a_replaced_file_keeps_its_mode_and_its_link(tmp_path):
    path, link = tmp_path / "out", tmp_path / "link"
    path.touch(0o600)
    link.symlink_to(path)
    write_outputs(Output.of_text(link, TEXT, "new"), overwrite=True)
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pipe in a folder")
def test_a_pipe_is_written_to(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    write_csv(tmp_path / "pipe", ["é"], [[1]])
    assert os.read(reader, 100) == "é\r\n1\r\n".encode()
    os.close(reader)


@pytest.mark.parametrize("suffix", ["png", "pdf", "svg", "eps", "jpg", "TIF"])
def test_a_plot_is_known_in_every_format(tmp_path, suffix):
    figure = Figure((2, 2))
    figure.figimage(np.random.default_rng(0).random((400, 400)))
    write_outputs(plot_output(tmp_path / f"a.{suffix}", lambda: figure, 200), overwrite=False)
    figure.savefig(tmp_path / f"b.{suffix}")
    assert [PLOT.recognises(tmp_path / f"{name}.{suffix}") for name in "ab"] == [True, False]


def test_control_characters_are_spelled_out_in_a_table():
    stream = io.StringIO()
    write_csv(stream, ["a\x1b[2J"], [["b\x00\x07\x9b", "\t=1\r\n", "\u202eA", "紙\u3000é\u200c"]])
    assert list(csv.reader(stream.getvalue().splitlines())) == [
        [r"a\x1b[2J"],
        [r"b\x00\x07\x9b", r"\t=1\r\n", r"\u202eA", "紙\u3000é\u200c"],
    ]


def test_a_long_table_is_whole_behind_its_byte_order_mark(tmp_path):
    names = [*(f"{n:0500}" for n in range(5000)), "é"]
    write_csv(tmp_path / "long.csv", ["name"], ([name] for name in names))
    assert (tmp_path / "long.csv").read_text("utf-8").split() == ["\ufeffname", *names]


@pytest.mark.skipif(sys.platform != "linux", reason="needs a device that is always full")
def test_a_full_temporary_folder_is_named(monkeypatch):
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda: Path("/dev/full").open("r+b"))  # noqa: SIM115
    with pytest.raises(OutputError, match=f"{re.escape(tempfile.gettempdir())}: .*No space"):
        Spool().put({"part": b"few bytes"})


@pytest.mark.parametrize(
    "allocate",
    [lambda: np.ones(2**60, "u1"), lambda: cv2.resize(np.ones((2, 2)), (2**28, 2**28))],
    ids=["NumPy", "OpenCV"],
)
def test_running_out_of_memory_is_one_line(allocate, cli, released, monkeypatch):
    monkeypatch.setattr("paperstruct.casework.inspection.extract", lambda *a, **k: allocate())
    result = cli("inspect", released / "case/letter_front.tif")
    assert result.exit_code == 1 and result.stderr.startswith("Error: out of memory")
