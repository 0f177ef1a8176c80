"""No result changes without its version.

If a test here fails, stored signatures or calibrations no longer hold. Raise `RECIPE` or the
method's `version`, say so in the changelog, and renew the pins: python tests/test_versions.py
"""

import ast
import io
import json
import re
import tokenize
from functools import cache
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from paper import DPI, eight_bits, front, millimetres, sheet_of
from PIL import Image

import paperstruct
from paperstruct.features import RECIPE, Settings
from paperstruct.scoring import METHODS, Stack, score_matrix
from paperstruct.scoring.model import MODEL
from paperstruct.simulate import simulate_sheet, typescript

PINS = Path(__file__).with_name("pinned.json")
PACKAGE = Path(paperstruct.__file__).parent
# The modules whose constants shape a signature, and the default method's score.
RECIPE_MODULES = (
    "edge_lines enclosures likeness papers patches picture samples "
    "artefacts banding ceiling cleaning colour combs detection extraction floor formation"
    " jpeg outline overtones pattern signature spectrum steadiness survey drift tints"
)
SCORE_MODULES = "absence alignment collection distortion instrument show_through sides weighed"


@cache
def sheets():
    def jpeg(pixels):
        Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG", quality=50)
        return np.asarray(Image.open(file))

    y, x = millimetres(front(1))
    bands = 1 + 0.01 * np.sin(2 * np.pi * 1.3 * y) + 0.01 * np.sin(2 * np.pi * 3.3 * x)
    scans = {
        "blank": simulate_sheet(1, 0, dpi=DPI),
        "typed": simulate_sheet(1, 1, dpi=DPI, angle_deg=1, ink=typescript(50, DPI)),
        "show-through": [front(1, 2, ink=0.1 * typescript(50, DPI))],
        "banded": [eight_bits(front(1, 3) * bands)],
        "jpeg": [jpeg(front(1, 4))],
        "on the glass": [np.pad(front(1, 5, size_mm=25), 150, constant_values=250)],
        "look-alike": simulate_sheet(2, like=1, dpi=DPI),
        "sparse": [front(3, paper="sparse")],
        "featureless": [front(4, strength=0)],
    }
    return {name: sheet_of(*sides) for name, sides in scans.items()}


def constants(folder, modules):
    """Each module-level constant's source text, and the comment that goes with it."""
    found = {}
    for module in modules.split():
        text = (PACKAGE / folder / f"{module}.py").read_text("utf-8")
        tokens = tokenize.generate_tokens(io.StringIO(text).readline)
        comments = {
            token.start[0]: token.string for token in tokens if token.type == tokenize.COMMENT
        }
        for node in ast.parse(text).body:
            if isinstance(node, ast.Assign):
                name, value = ast.unparse(node.targets[0]), ast.unparse(node.value)
                if name.isupper() and "np.dtype" not in value:
                    found[f"{module}.{name}"] = value, comments.get(node.end_lineno, "")
    return found


def signatures():
    def side(signature):
        firmest = signature.marks[:5]
        return {
            "area_mm2": signature.quality.area_mm2,
            "usable": not signature.quality.problems,
            "peaks": [[p.fx, p.fy, p.firmness, p.cause] for p in signature.peaks if p.firmness > 6],
            "marks": [firmest[name].tolist() for name in firmest.dtype.names],
            "ceiling": float(signature.ceiling.mean()),
        }

    return {
        "version": RECIPE,
        "constants": {
            name: value for name, (value, _) in constants("features", RECIPE_MODULES).items()
        },
        "settings": vars(Settings()),
        "results": {name: [side(s) for s in sheet.sides] for name, sheet in sheets().items()},
    }


def scores(name):
    method, everyone = METHODS[name], list(sheets().values())
    pairs = tuple(np.transpose(list(combinations(range(len(everyone)), 2))))
    plain = score_matrix(everyone, method)
    found = {"version": method.version, "recipe": RECIPE, "results": plain[pairs].tolist()}
    if method.has_collection_score:
        reference = method.reference(Stack.of(everyone, method.part), list(sheets()))
        found["collection"] = reference.among(plain)[pairs].tolist()
        found["model"] = MODEL._asdict()
        found["constants"] = {
            n: value for n, (value, _) in constants("scoring", SCORE_MODULES).items()
        }
    return found


def rounded(value):
    return json.loads(json.dumps(value), parse_float=lambda text: float(f"{float(text):.5g}"))


def assert_alike(now, pinned):
    if isinstance(pinned, dict):
        assert now.keys() == pinned.keys()
        now, pinned = ([each[key] for key in pinned] for each in (now, pinned))
    if isinstance(pinned, list):
        assert len(now) == len(pinned)
        for pair in zip(now, pinned, strict=True):
            assert_alike(*pair)
    elif isinstance(pinned, float):  # libraries round a simulated pixel differently now and then
        assert now == pytest.approx(pinned, rel=0.01, abs=0.01)
    else:
        assert now == pinned


def test_signatures_are_those_of_their_recipe():
    now, pinned = rounded(signatures()), json.loads(PINS.read_text())["signatures"]
    assert (now["constants"], now["settings"]) == (pinned["constants"], pinned["settings"])
    assert_alike(now, pinned)


@pytest.mark.parametrize("method", METHODS)
def test_scores_are_those_of_their_version(method):
    now, pinned = rounded(scores(method)), json.loads(PINS.read_text())[method]
    assert now.get("model") == pinned.get("model")
    assert_alike(now, pinned)


def test_each_constant_says_where_it_comes_from():
    found = constants("features", RECIPE_MODULES) | constants("scoring", SCORE_MODULES)
    assert len(found) > 50
    assert not [
        n for n, (_, why) in found.items() if not re.match("# (derived|fitted|chosen)", why)
    ]


if __name__ == "__main__":
    pins = {"signatures": signatures(), **{name: scores(name) for name in METHODS}}
    lines = (f"{json.dumps(name)}: {json.dumps(rounded(pin))}" for name, pin in pins.items())
    PINS.write_text("{\n" + ",\n".join(lines) + "\n}\n")
