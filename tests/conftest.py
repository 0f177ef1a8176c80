"""Fixtures that several test files share."""

import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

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
def cli():
    """Run the command in this process. An exception that would be a traceback fails the test."""

    def run(*args):
        return CliRunner().invoke(main, [str(arg) for arg in args], catch_exceptions=False)

    return run
