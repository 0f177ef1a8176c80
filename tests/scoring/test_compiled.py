"""Machine code is kept in the user's cache folder, and is never stale or in the way."""

import importlib
import shutil
import sys

import numba
import numpy as np
import pytest

from paperstruct.scoring import compiled
from paperstruct.scoring.peaks.arithmetic import bounded_exp, total

LOOP = """
from toy.scoring.compiled import compiled
from toy.constants import FACTOR

@compiled
def scaled(x):
    return FACTOR * x

def first_use():
    scaled(1)
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Import a small package anew, and give its loop's result and whether that was cached."""
    (tmp_path / "toy/scoring").mkdir(parents=True)
    shutil.copy(compiled.__file__, tmp_path / "toy/scoring")
    (tmp_path / "toy/scoring/loop.py").write_text(LOOP)
    with (tmp_path / "toy/scoring/compiled.py").open("a") as copy:  # for other processes too
        copy.write(f"user_cache_path = lambda *a, **k: Path({str(tmp_path / 'cache')!a})")
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def fresh(factor=2, x=5, aside=None):
        (tmp_path / "toy/constants.py").write_text(f"FACTOR = {factor}")
        importlib.invalidate_caches()
        loop = importlib.import_module("toy.scoring.loop")
        scaled = loop.scaled
        if aside is not None:
            start = sys.modules["toy.scoring.compiled"].compile_aside
            assert start(scaled, loop.first_use) is aside
        result = scaled(x), bool(scaled.stats.cache_hits)
        for name in [name for name in sys.modules if name.partition(".")[0] == "toy"]:
            del sys.modules[name]
        return result

    return fresh


def test_a_change_in_any_module_is_compiled_in(run, tmp_path):
    assert [run(), run(), run(3), run(3)] == [(10, False), (10, True), (15, False), (15, True)]
    assert run(3, x=0.5) == (1.5, False)
    assert len(list((tmp_path / "cache").iterdir())) == 2  # stale code is replaced
    assert {file.suffix for file in tmp_path.glob("toy/**/*.*")} == {".py"}


def test_a_damaged_cache_heals(run, tmp_path):
    run()
    [file] = (tmp_path / "cache").iterdir()
    whole = file.read_bytes()
    for damaged in (b"", whole[:-100], whole[:900] + bytes([whole[900] ^ 1]) + whole[901:]):
        file.write_bytes(damaged)
        assert [run(), run()] == [(10, False), (10, True)]


def test_without_a_place_to_write_it_runs_uncached(run, tmp_path):
    (tmp_path / "cache").touch()
    assert [run(), run(aside=True)] == [(10, False)] * 2


def test_another_process_compiles_what_is_not_cached(run):
    assert [run(aside=True), run(aside=False)] == [(10, True)] * 2


def test_the_exponential_is_the_usual_one_to_rounding():
    exp = numba.njit(lambda x: bounded_exp(x))
    for x in np.linspace(-200, 200, 1001):
        assert exp(x) == pytest.approx(np.exp(x), rel=1e-13, abs=0)
        assert exp(x) == bounded_exp(x)  # so the compiler has reordered nothing
    assert (exp(-np.inf), exp(np.inf)) == (exp(-200.0), exp(200.0)) and np.isnan(exp(np.nan))


def test_a_total_takes_any_number_of_terms():
    summed = numba.njit(lambda terms: total(terms))
    assert [summed(2.0 ** np.arange(count)) for count in range(10)] == [2**n - 1 for n in range(10)]
