"""Fixtures that several test files share."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

import paperstruct
from paperstruct.cli import main

REFERENCE_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
RELEASED = Path(__file__).resolve().parent / "released"


@pytest.fixture(scope="session")
def reference_data():
    """Public data sets, which are kept beside the checkout and never in it."""
    if not REFERENCE_DATA.is_dir():
        pytest.skip("the public reference data is not beside this checkout")
    return REFERENCE_DATA


@pytest.fixture
def released(tmp_path):
    """A copy of the folder in which release 0.1.0 stored its work: see released/README.md."""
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

    def run(*args):
        command = [sys.executable, "-m", "paperstruct", *map(str, args)]
        environment = {**os.environ, "PYTHONPATH": str(folder)}
        return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)

    return run


@pytest.fixture(scope="session")
def cli():
    """Run the command in this process. An exception that would be a traceback fails the test."""

    def run(*args):
        return CliRunner().invoke(main, [str(arg) for arg in args], catch_exceptions=False)

    return run
