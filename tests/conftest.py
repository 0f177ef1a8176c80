"""How the tests run, and the fixtures that several files share."""

import compileall
import gc
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
from click.testing import CliRunner
from threadpoolctl import threadpool_limits

import paperstruct
from paperstruct.cli import main
from paperstruct.pools.local import MEMORY_DEFAULTS, ONE_THREAD
from paperstruct.progress import silent
from paperstruct.scoring.peaks import PeakMethod, compile_meanwhile

REFERENCE_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
RELEASED = Path(__file__).resolve().parent / "releases"
# One process compiles the scoring loops for all, while another runs files that score nothing.
# The longest files follow, so that the processes end together.
FIRST = "audit", "published", "score_tables", "formats", "calibration"
FIRST += "survival", "docs", "whole_case", "studies", "real_paper"


def pytest_configure(config):
    """Prepare for the processes that run the tests, and for those that they start in turn."""
    threadpool_limits(1)  # as in a worker, since the last bits of a signature depend on it
    if not hasattr(config, "workerinput"):
        # The package under test, and not one that happens to lie in the current folder.
        os.environ.update(MEMORY_DEFAULTS | ONE_THREAD, PYTHONSAFEPATH="1")
        compileall.compile_dir(Path(paperstruct.__file__).parent, quiet=2)


def pytest_collection_modifyitems(items):
    ranks = {f"test_{name}": rank for rank, name in enumerate(FIRST)}
    items.sort(key=lambda item: ranks.get(item.path.stem, len(ranks)))
    gc.freeze()  # or each full collection would walk every library and test again


@pytest.fixture(scope="session")
def distributed():
    """dask's package. Its clock for Windows waits for a coarse tick, which Wine never gives."""
    package = pytest.importorskip("distributed")
    with pytest.MonkeyPatch.context() as patch:
        if sys.platform == "win32":

            def resync(clock):
                clock.delta = clock.base_timer() - time.perf_counter()

            patch.setattr("distributed.metrics._WindowsTime.resync", resync, raising=False)
        yield package


@pytest.fixture(scope="module")
def quick_signatures():
    """For files that test what is built on signatures: make each once, and in this process."""
    import shortcuts

    with pytest.MonkeyPatch.context() as patch:
        for user in (
            "inspection",
            "exhibits.exhibit",
        ):
            patch.setattr(f"paperstruct.casework.{user}.extract", shortcuts.remembered_extract)
        patch.setattr("paperstruct.features.extraction.extract", shortcuts.remembered_extract)
        for user in ("ingest.scans", "upgrading"):
            patch.setattr(f"paperstruct.database.{user}.Executor", shortcuts.InThisProcess)
        for limit in ("_WORTH_PROCESSES_S", "_MAX_SHEETS_IN_THREADS"):
            patch.setattr(f"paperstruct.pools.executor.{limit}", float("inf"))
        yield


@pytest.fixture
def blank_figures(monkeypatch):
    """For tests that read a report's words: its figures are made, but not turned into pixels."""
    monkeypatch.setattr("paperstruct.report.html._embedded", lambda *figure: "data:,")


@pytest.fixture(scope="session")
def reference_data():
    """Public data sets, which are kept beside the checkout and never in it."""
    if not REFERENCE_DATA.is_dir():
        pytest.skip("the public reference data is not beside this checkout")
    return REFERENCE_DATA


@pytest.fixture
def released(tmp_path):
    """A copy of the folder in which release 0.1.0 stored its work: see releases/README.md."""
    return shutil.copytree(RELEASED / "0.1.0", tmp_path / "lab")


@pytest.fixture(scope="session")
def next_release(tmp_path_factory):
    """Run a command with a copy of the package that has its recipe raised and a setting added."""
    folder = tmp_path_factory.mktemp("next")
    shutil.copytree(Path(paperstruct.__file__).parent, folder / "paperstruct")
    settings = folder / "paperstruct/features/settings.py"
    text, raised = re.subn(r"(?m)^RECIPE = .*", r"\g<0> + 1", settings.read_text("utf-8"))
    text, added = re.subn(
        r"(?s)(class Settings:.*?)(\n    def )", r"\1    novel: float = 0.5\n\2", text, count=1
    )
    assert raised == added == 1
    settings.write_text(text, "utf-8")
    # Neither change is compiled in, so the copy may use the original's machine code.
    loops, original = folder / "paperstruct/scoring/compiled.py", Path(paperstruct.__file__).parent
    text = loops.read_text("utf-8").replace("Path(__file__).parents[1]", f"Path({str(original)!r})")
    loops.write_text(text, "utf-8")

    def run(*args):
        command = [sys.executable, "-m", "paperstruct", *map(str, args)]
        environment = {**os.environ, "PYTHONPATH": str(folder)}
        return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)

    return run


@pytest.fixture(scope="session")
def cli():
    """Run the command in this process. An exception that would be a traceback fails the test."""
    compile_meanwhile(PeakMethod(), silent)  # or whichever test came first would get the notice

    def run(*args):
        return CliRunner().invoke(main, [str(arg) for arg in args], catch_exceptions=False)

    return run
