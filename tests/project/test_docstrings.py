"""The public functions' docstrings name their parameters, and their examples run."""

import doctest
import inspect
import re
import shutil
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

import paperstruct
from paperstruct.evidence.ranking import rank_shares
from paperstruct.features.identity import same_piece_pairs
from paperstruct.report import evidence_figures, paper_figures

pytestmark = pytest.mark.usefixtures("quick_signatures")

ROOT = Path(__file__).resolve().parents[2]
PACKAGES = ["", ".bench", ".database", ".evidence", ".features", ".scan", ".scoring", ".simulate"]
EXPORTED = {
    name: getattr(package, name)
    for package in (import_module(f"paperstruct{name}") for name in PACKAGES)
    for name in package.__all__
}
IN_THE_MANUAL = {
    function.__name__: function
    for function in (
        rank_shares,
        same_piece_pairs,
        paper_figures.plot_inspection,
        *(getattr(evidence_figures, f"plot_{name}") for name in evidence_figures.FIGURES),
    )
}
PUBLIC = {
    name: thing
    for name, thing in (EXPORTED | IN_THE_MANUAL).items()
    if inspect.isfunction(thing) or inspect.isclass(thing)
}
METHODS = {
    f"{name}.{attribute}": getattr(owner, attribute)
    for name, owner in PUBLIC.items()
    if inspect.isclass(owner) and not getattr(owner, "_is_protocol", False)
    for attribute in vars(owner)
    if not attribute.startswith("_") and inspect.isroutine(getattr(owner, attribute))
}


def section(thing, title):
    """The unindented lines under a numpydoc heading, or None without it."""
    found = re.search(rf"(?ms)^{title}\n-+\n(.*?)(?=^\w+\n-+$|\Z)", inspect.getdoc(thing))
    return found and re.findall(r"(?m)^\S.*", found[1])


def faults(name, thing):
    if not thing.__doc__ or thing.__doc__.startswith(f"{name}("):  # as a dataclass makes up
        yield "has no docstring"
        return
    signature = None if name.endswith("Error") else inspect.signature(thing)
    taken = sorted(set(signature.parameters) - {"self"}) if signature else []
    lines = section(thing, "Parameters")
    # One line can say what a class holds, or what a method does with one argument.
    needed = not inspect.isclass(thing) and len(taken) > (name in METHODS)
    if lines is None and not needed:
        return
    named = [n.strip("* ") for line in lines or () for n in line.partition(":")[0].split(",")]
    if sorted(named) != taken:
        yield f"documents {sorted(named)}, but takes {taken}"
    returns = not inspect.isclass(thing) and signature.return_annotation is not None
    if returns != bool(section(thing, "Returns") or section(thing, "Yields")):
        yield "does not say truly whether it returns something"


def test_docstrings_agree_with_signatures():
    everything = (PUBLIC | METHODS).items()
    assert [f"{name} {fault}" for name, thing in everything for fault in faults(name, thing)] == []


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """With the sample scans, and a database of them."""
    folder = tmp_path_factory.mktemp("examples")
    shutil.copytree(ROOT / "scans", folder / "scans")
    paperstruct.add_scans(folder / "reference.db", folder / "scans", workers=1)
    return folder


@pytest.mark.parametrize(
    "name", [n for n, thing in PUBLIC.items() if ">>>" in (thing.__doc__ or "")]
)
def test_the_examples_run(name, folder, monkeypatch):
    monkeypatch.chdir(folder)
    names = {name: PUBLIC[name], "np": np}
    example = doctest.DocTestParser().get_doctest(inspect.getdoc(PUBLIC[name]), names, name, "", 0)
    assert doctest.DocTestRunner().run(example).failed == 0
