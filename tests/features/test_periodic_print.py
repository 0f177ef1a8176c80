"""Print of any design, and bands at any angle, are not the paper's marks."""

from dataclasses import replace
from functools import cache
from itertools import combinations

import numpy as np
import pytest
from paper import eight_bits, front, millimetres, sheet_of, signature_of, wandering
from scipy.ndimage import gaussian_filter, rotate

from paperstruct import compare
from paperstruct.features import Cause
from paperstruct.report.text.comparisons import cautions
from paperstruct.scoring import compare_sheets
from paperstruct.simulate import simulate_sheet
from paperstruct.simulate.stocks import KINDS

DPI, SIZE_MM = 500, 35


def scales(x, y):
    return abs(np.hypot((x + 0.7 * (y // 0.8)) % 1.4 - 0.7, y % 0.8) - 0.7) < 0.04


def bricks(x, y):
    return (y % 0.7 < 0.07) | ((x + 0.9 * (y // 0.7)) % 1.8 < 0.07)


def zigzag(x, y):
    return (y + abs(x % 1.6 - 0.8)) % 0.65 < 0.09


def honeycomb(x, y):
    walls = [np.cos(2 * np.pi * (x * np.cos(a) + y * np.sin(a)) / 0.8) for a in (0.1, 1.147, 2.194)]
    return sum(walls) < -0.9


def swells(x, y):
    return 0.5 + 0.5 * np.cos(2 * np.pi * (y + 0.3 * np.sin(2 * np.pi * x / 2.3)) / 0.6)


def dots(x, y):
    return np.hypot((x + 0.6 * (y // 1.1)) % 1.2 - 0.6, y % 1.1 - 0.55) < 0.25


def lines(x, y):
    return (0.8 * x + 0.6 * y) % 0.7 < 0.08


def printed_on(sides, design, ink, seed, dpi=DPI):
    """The front is printed a little askew, and the print shows through on the back."""
    rng, (height, width) = np.random.default_rng(seed), sides[0].shape
    y, x = millimetres(np.empty((2 * height, 2 * width)), 2 * dpi)
    skew, (dx, dy) = rng.normal(0, 0.005), rng.uniform(0, 9, 2)
    inked = gaussian_filter(design(x + skew * y + dx, y - skew * x + dy).astype(float), 1.2)
    inked = inked.reshape(height, 2, width, 2).mean((1, 3))
    shades = inked, 0.8 * gaussian_filter(inked[:, ::-1], 0.1 * dpi / 25.4)
    return [
        eight_bits((side + rng.random(side.shape) - 0.5) * (1 - ink * shade))
        for side, shade in zip(sides, shades, strict=False)
    ]


@cache
def sheet(stock, number=0, design=None, ink=0.0, paper="dense"):
    sides = simulate_sheet(stock, number, dpi=DPI, size_mm=SIZE_MM, paper=paper)
    return sheet_of(*(printed_on(sides, design, ink, stock) if design else sides), dpi=DPI)


@pytest.mark.parametrize("paper", ["dense", "sparse"])
@pytest.mark.parametrize(
    ("design", "ink"), [(scales, 0.08), (bricks, 0.03), (zigzag, 0.05), (lines, 0.06)]
)
def test_the_paper_under_a_print_gives_its_own_verdict(design, ink, paper):
    a, b = (sheet(stock, 0, design, ink, paper) for stock in (1, 2))
    assert any(peak.cause == Cause.TINT for peak in a.sides[0].peaks)
    assert compare_sheets(a, b).score < 0
    assert compare_sheets(a, sheet(1, 1, paper=paper)).score > 1


def test_a_comparison_says_that_peaks_were_set_aside_as_print():
    result = compare(sheet(1, 0, lines, 0.06), sheet(1, 1), workers=1)
    count = result.describe()["questioned"]["set_aside"]["printed"]
    assert count >= 2 and f"Peaks were set aside as print: {count} in sheet." in cautions(result)


def test_dark_print_that_is_masked_is_known_on_the_other_face():
    a, b = (sheet(stock, 0, zigzag, 0.3) for stock in (1, 2))
    assert a.sides[0].quality.masked_share > 0.2
    assert compare_sheets(a, b).score < 0
    assert compare_sheets(a, sheet(1, 1)).score > 1


def test_what_a_rich_print_leaves_beside_its_waves_joins_no_featureless_sheets():
    for seed in range(3):
        sides = simulate_sheet(seed, dpi=DPI, size_mm=SIZE_MM, strength=0)
        assert sheet_of(printed_on(sides, zigzag, 0.1, seed)[0], dpi=DPI).problems


def test_print_that_hides_the_marks_gives_no_score_and_the_cause():
    sides = simulate_sheet(1, dpi=DPI, size_mm=SIZE_MM, paper="sparse", strength=0.2)
    hidden = sheet_of(printed_on(sides, scales, 0.1, 0)[0], dpi=DPI)
    assert "periodic print" in hidden.problems[0]
    assert not hidden.sides[0].marks["sd"].any()  # so it cannot count against the other side


@pytest.mark.parametrize("hue", [(1, 0.2, 0.1), (0.1, 1, 0.3), (0, 0.2, 1)])
def test_a_soft_coloured_print_is_known_by_its_colour(hue):
    def coloured(stock, depth):
        paper = front(stock, paper="sparse")
        y, x = millimetres(paper)
        waves = sum(np.cos(2 * np.pi * phase) for phase in (0.7 * x + 1.9 * y, 1.6 * x - 0.8 * y))
        dyed = 200 * (paper[..., None] / 180) ** np.array([0.7, 1, 1.6]) * (1, 0.9, 0.7)
        dither = np.random.default_rng(stock).random(dyed.shape)
        return sheet_of(eight_bits(dyed * (1 - depth * waves[..., None] * hue) + dither))

    a, b, blank = coloured(1, 0.02), coloured(2, 0.02), coloured(1, 0)
    assert [peak.cause for peak in a.sides[0].peaks].count(Cause.TINT) == 2
    assert not any(peak.cause == Cause.TINT for peak in blank.sides[0].peaks)
    assert compare_sheets(a, b).score < 0
    assert compare_sheets(a, sheet_of(front(1, 1, paper="sparse"))).score > 2


@pytest.mark.parametrize(("design", "ink"), [(honeycomb, 0.2), (zigzag, 0.15), (swells, 0.06)])
def test_grey_print_seen_only_through_the_sheet_is_known_by_keeping_step(design, ink):
    def back(stock, number, ink):
        sides = simulate_sheet(stock, number, dpi=300, paper="sparse")
        return sheet_of(printed_on(sides, design, ink, stock, 300)[1])

    printed = [back(stock, 0, ink) for stock in range(1, 6)]
    scores = [compare_sheets(a, b).score for a, b in combinations(printed, 2)]
    assert scores[0] < 0
    assert max(scores) < 1
    assert compare_sheets(printed[0], back(1, 1, 0)).score > 1


def test_the_copies_that_a_dark_prints_mask_makes_of_the_marks_are_not_missed():
    sides = simulate_sheet(2, dpi=300, paper="sparse")
    printed = sheet_of(printed_on(sides, dots, 0.8, 0, 300)[0])
    assert printed.sides[0].quality.masked_share > 0.5
    assert compare_sheets(printed, sheet_of(front(2, 1, paper="sparse"))).score > 1


@pytest.mark.parametrize(("place", "doubted"), [(millimetres, True), (wandering, False)])
def test_keeping_step_alone_casts_doubt_on_a_peak_and_erases_none(place, doubted):
    paper = front(1, strength=0)
    y, x = place(paper)
    waves = sum(np.cos(2 * np.pi * phase) for phase in (0.7 * x + 1.9 * y, 1.6 * x - 1.3 * y))
    signature = signature_of(eight_bits(paper + waves))
    assert not signature.quality.problems
    assert [(p.cause, p.doubt > 0.5) for p in signature.peaks[:2]] == [(Cause.PAPER, doubted)] * 2


@pytest.mark.parametrize(
    ("paper", "wander_mm"), [("sparse", 0.02), ("sparse", 0.01), ("dense", 0.007), ("dense", 0)]
)
def test_steady_marks_are_marks(paper, wander_mm, monkeypatch):
    monkeypatch.setitem(KINDS, paper, replace(KINDS[paper], wander_mm=wander_mm))
    a, b, other = (sheet_of(front(s, n, paper=paper)) for s, n in ((1, 0), (1, 1), (2, 0)))
    assert not any(p.cause == Cause.TINT for s in (a, b, other) for p in s.sides[0].peaks)
    assert compare_sheets(a, b).score > 1 > compare_sheets(a, other).score
    assert compare_sheets(a, b, "2d").score > 1.2 * compare_sheets(a, other, "2d").score


def banded_and_deskewed(pixels, degrees, depth):
    y, x = millimetres(pixels)
    phases = 1.7 * y, 2.9 * y, 4.3 * y, 2.3 * x
    bands = pixels + depth * sum(np.cos(2 * np.pi * phase) for phase in phases)
    margin = round(len(pixels) * np.sin(np.radians(abs(degrees))) * 0.6) + 2
    return eight_bits(rotate(bands, degrees, reshape=False)[margin:-margin, margin:-margin])


@pytest.mark.parametrize(("degrees", "depth"), [(0.4, 1), (-2, 0.25), (4, 3)])
def test_deskewed_bands_get_no_score(degrees, depth):
    signature = signature_of(banded_and_deskewed(front(1, strength=0), degrees, depth))
    assert signature.quality.problems
    assert [peak.cause for peak in signature.peaks].count(Cause.BANDING) >= 3


def test_deskewed_bands_join_no_stocks_and_part_no_sheets():
    a, b, c = (
        sheet_of(banded_and_deskewed(front(stock, number, paper="sparse"), degrees, 1))
        for stock, number, degrees in ((1, 0, 1), (1, 1, -2), (2, 0, 1.5))
    )
    assert compare_sheets(a, b).score > 2
    assert compare_sheets(a, c).score < -2


def test_a_fabric_that_is_nearly_square_is_no_screen():
    paper = front(1, strength=0)
    y, x = wandering(paper)
    a, b = 1.8 - 0.33j, (0.33 + 1.8j) * 1.007
    waves = sum(
        np.cos(2 * np.pi * (f.real * x + f.imag * y)) / abs(f) for f in (a, b, 2 * a, 2 * b)
    )
    signature = signature_of(eight_bits(paper + 2 * waves))
    assert [peak.cause for peak in signature.peaks[:2]] == [Cause.PAPER] * 2


def test_steady_waves_far_deeper_than_marks_join_no_featureless_sheets():
    def back(stock):
        sides = simulate_sheet(stock, dpi=300, strength=0)
        return sheet_of(printed_on(sides, honeycomb, 0.2, stock, 300)[1])

    assert compare_sheets(back(1), back(2)).score < 2
