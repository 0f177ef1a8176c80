"""The equations by hand, planted transforms, and one contract for every method."""

import math
from dataclasses import replace
from functools import partial

import literal_peaks
import numpy as np
import pytest
from paper import DPI, degrees_apart, front, sheet_of, simulated
from skimage.transform import rotate

from paperstruct.cli.options import METHOD_NAMES
from paperstruct.errors import SettingsError
from paperstruct.features import Settings, Sheet
from paperstruct.features.published.peak_pattern import softened
from paperstruct.scoring import METHODS, Stack, compare_sheets, score_matrix
from paperstruct.scoring.published import correlation_2d
from paperstruct.scoring.search import best_rows, search_rows
from paperstruct.simulate import simulate_sheet

SEARCHES = ["polar", "coarse-to-fine", "exhaustive"]


def with_profiles(*profiles):
    side = simulated(0).sides[0]
    return Sheet("", tuple(replace(side, profile=np.float32(p)) for p in profiles))


def test_equation_2_by_hand():
    a = np.float32([[0, 0, 0], [1, 0, 2], [0, 0, 0]])
    b = np.float32([[0, 3, 0], [0, 0, 0], [0, 0, 4]])
    # A quarter turn anticlockwise puts the 2 on the 3.
    assert correlation_2d.exhaustive(a, b, [0, 90]) == pytest.approx((6 / (math.sqrt(5) * 5), 90))


@pytest.mark.parametrize("search", SEARCHES[:2])
def test_equation_3_is_the_root_of_the_larger_product(search):
    a, b = simulated(0), simulated(0, 1)
    best, other = compare_sheets(a, Sheet("", b.sides[::-1]), "2d", search=search).pairings
    assert [(side.questioned, side.known) for side in best.sides] == [(0, 1), (1, 0)]
    for pairing in (best, other):
        assert pairing.score == pytest.approx(math.sqrt(math.prod(s.score for s in pairing.sides)))


def test_equations_4_to_7_by_hand():
    a, b = with_profiles([3, 4], [1, 0]), with_profiles([2, 0], [4, 3])
    # Correlations: straight 0.6 and 0.8, crossed 0.96 and 1.
    assert [p.score for p in compare_sheets(a, b, "1d").pairings] == pytest.approx([0.96, 0.48])
    # Distances: straight 17/10 and 18/5, crossed 2/25 and 1/2.
    expected = [math.sqrt(2 / 25 * 1 / 2), math.sqrt(17 / 10 * 18 / 5)]
    found = replace(METHODS["rms"], height_power=1).pairings(a, b)
    assert sorted(p.score for p in found) == pytest.approx(expected, 1e-4)


def test_rms_takes_the_root_of_the_ratio_of_heights():
    a, b = with_profiles([3, 4]), with_profiles([12, 16])
    assert compare_sheets(a, b, "rms").score == pytest.approx(2 + 1 / 2 - 2, 1e-4)


def test_a_lone_side_stands_for_both_and_takes_the_better_of_the_others():
    a, b = with_profiles([3, 4]), with_profiles([2, 0], [4, 3])
    assert compare_sheets(a, b, "1d").score == pytest.approx(0.96**2)
    assert compare_sheets(a, b, "rms").score == pytest.approx(2 / 25, 1e-4)


@pytest.mark.parametrize(
    ("method", "search"), [("peaks", "polar"), *(("2d", search) for search in SEARCHES)]
)
@pytest.mark.parametrize("angle_deg", [0, 37.4, 151])
def test_a_planted_rotation_is_recovered(method, search, angle_deg):
    a, b = (simulated(2, n, stretch=0, angle_deg=10 + n * angle_deg) for n in (0, 1))
    found = compare_sheets(a, b, method, search=search)
    assert degrees_apart(found.angle_deg, angle_deg) <= 1
    assert not found.best.mirrored


@pytest.mark.parametrize("method", ["peaks", "2d"])
def test_a_sheet_turned_over_is_recovered(method):
    a, b = simulated(2, angle_deg=10), simulated(2, 1, angle_deg=50)
    flipped = compare_sheets(a, Sheet("", b.sides[::-1]), method)
    assert flipped.score == pytest.approx(compare_sheets(a, b, method).score)
    assert flipped.best.known == 1


@pytest.mark.parametrize("method", ["peaks", "2d"])
@pytest.mark.parametrize("order", [1, -1])
def test_a_lone_side_may_be_mirrored(method, order):
    a = sheet_of(np.fliplr(front(2, angle_deg=10, stretch=0)))
    b = simulated(2, 1, sides=1, angle_deg=50, stretch=0)
    found = compare_sheets(*(a, b)[::order], method)
    assert found.best.mirrored
    assert degrees_apart(found.angle_deg, 40) <= 1


def test_the_other_face_is_recognised():
    back = sheet_of(simulate_sheet(2, 1, dpi=DPI)[1])
    found = compare_sheets(simulated(2, sides=1), back)
    assert found.best.mirrored
    assert found.score > max(compare_sheets(simulated(n, sides=1), back).score for n in (0, 1)) + 5


def test_the_compiled_score_is_the_literal_one():
    faces = [sheet_of(pixels) for pixels in simulate_sheet(2, 1, dpi=DPI)]
    pairs = [
        (simulated(0), simulated(0, 1)),
        (simulated(1), simulated(0, 2, sides=1)),
        (simulated(2, sides=1), faces[0]),
        (simulated(2, sides=1), faces[1]),
        (simulated(0, sides=1, paper="laid"), simulated(0, 1, sides=1, paper="laid")),
    ]
    for a, b in pairs:
        assert compare_sheets(a, b).score == pytest.approx(literal_peaks.score(a, b), abs=1e-4)


@pytest.mark.parametrize("order", [1, -1])
def test_a_planted_stretch_is_reported(order):
    a, b = simulated(2, angle_deg=20, stretch=0), simulated(2, 1, angle_deg=70, stretch=0.025)
    found = compare_sheets(*(a, b)[::order])
    assert found.score > 8
    assert found.best.stretch_percent == pytest.approx(2.5 * order, abs=0.25)
    assert found.best.scale_percent == pytest.approx(0, abs=0.25)
    assert degrees_apart(found.best.stretch_axis_deg, (70, 20)[order < 0]) < 5
    firmest = found.best.agreeing[0]
    assert firmest.questioned == pytest.approx(firmest.known, abs=0.01)
    assert len(found.best.agreeing) > 3 * len(found.best.disagreeing)


def test_a_fabric_that_differs_in_both_directions_is_a_lookalike():
    rescaled = sheet_of(*simulate_sheet(2, 1, dpi=DPI), dpi=DPI * 1.03)
    found = compare_sheets(simulated(2), rescaled)
    assert len(found.best.agreeing) > 10
    assert found.score < compare_sheets(simulated(2), simulated(2, 1)).score - 8


@pytest.mark.parametrize("method", METHODS)
def test_one_paper_at_three_resolutions(method):
    sheets = [simulated(4, dpi=dpi, size_mm=30, sides=1) for dpi in (300, 600, 2540)]
    scores = score_matrix([*sheets, simulated(5, dpi=600, size_mm=30, sides=1)], method)
    same, other = scores[:3, :3][np.triu_indices(3, 1)], scores[3, :3]
    near = {"peaks": same > 8, "2d": same > 0.75, "1d": same > 0.9, "rms": same < 0.1}
    assert near[method].all()
    assert same.max() < other.min() if method == "rms" else same.min() > other.max()


def test_a_fragment_compares_with_a_page():
    page = simulated(2, size_mm=(110, 90), sides=1)
    own, other = (simulated(stock, 1, size_mm=15, sides=1) for stock in (2, 3))
    assert compare_sheets(own, page).score > 3 > compare_sheets(other, page).score


@pytest.mark.parametrize("stock", [0, 1])
@pytest.mark.parametrize("size_mm", [20, 50])
def test_the_polar_score_is_the_exhaustive_one_of_softened_patterns(stock, size_mm):
    a, b = simulated(0, sides=1, size_mm=size_mm), simulated(stock, 1, sides=1)
    own, theirs = (softened(sheet.sides[0].pattern) for sheet in (a, b))
    best = max(correlation_2d.exhaustive(way, theirs)[0] for way in (own, np.fliplr(own).copy()))
    assert compare_sheets(a, b, "2d").score == pytest.approx(best, abs=0.02)


@pytest.mark.parametrize("search", SEARCHES[1:])
def test_the_published_searches_give_equation_2_of_the_pixels_as_they_are(search):
    scans = [front(2, n, angle_deg=10 + 37 * n) for n in (0, 1)]
    sheets = [sheet_of(pixels, settings=Settings(clean=False)) for pixels in scans]
    found = compare_sheets(*sheets, "2d", search=search)
    a, b = (sheet.sides[0].pattern.astype(float) for sheet in sheets)
    products = (np.sum(rotate(a, angle) * b) for angle in range(33, 42))
    assert found.score == pytest.approx(max(products) / np.sqrt(np.sum(a**2) * np.sum(b**2)), 1e-3)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_keeps_the_contract(method):
    sheets = [simulated(0), simulated(0, 1), simulated(1), simulated(0, 2, sides=1)]
    sheets.append(simulated(1, 1, sides=1))
    chosen = METHODS[method]
    stack = chosen.prepare(Stack.of(sheets, chosen.part))
    scores = chosen.scores(stack, stack)
    singly = [[compare_sheets(a, b, method).score for b in sheets] for a in sheets]
    assert scores == pytest.approx(np.array(singly), abs=1e-3)
    assert scores == pytest.approx(scores.T, abs=1e-3)
    assert scores == pytest.approx(score_matrix(sheets, method), abs=1e-3)
    alike = -scores if chosen.lower_is_alike else scores
    assert min(alike[0, 1], alike[0, 3], alike[2, 4]) > max(alike[0, 2], alike[0, 4], alike[3, 4])
    rows, best = best_rows(chosen, stack[:1], stack, 3)
    assert rows.tolist() == np.argsort(-alike[0])[:3].tolist()
    assert best == pytest.approx(scores[0, rows], abs=1e-3)


@pytest.mark.parametrize("method", METHODS)
def test_sheets_without_any_paper_still_get_a_finite_score(method):
    y, x = np.indices((300, 300))
    blank = sheet_of((100 + x / 10 + y / 30).astype(np.float32) / 255)
    assert blank.problems
    assert np.isfinite(score_matrix([blank, blank, simulated(0)], method)).all()


def test_other_settings_are_refused():
    raw = sheet_of(front(0), settings=Settings(clean=False))
    with pytest.raises(SettingsError, match="clean True against False"):
        compare_sheets(simulated(0), raw)
    with pytest.raises(SettingsError, match="different settings"):
        score_matrix([simulated(0), raw])


def test_the_shortlist_keeps_the_best_of_a_full_scan():
    rng, method = np.random.default_rng(0), METHODS["peaks"]
    own = Stack.of([simulated(stock, n) for stock in range(3) for n in (0, 1)], method.part)
    stack = own[np.arange(1200) % len(own)]
    for axis in ("fx", "fy"):
        stack.data["marks"][axis][len(own) :] *= rng.uniform(0.8, 1.2, (1194, 1, 1))

    def load(part, rows):
        return (
            stack[rows] if part == method.part else Stack(stack.data[part], stack.two_sided)[rows]
        )

    queries = [partial(load, rows=[row]) for row in (0, 2, 5)]
    together = search_rows(method, queries, load, len(stack), 5)
    for query, (rows, scores) in zip(queries, together, strict=True):
        in_full = method.scores(query(method.part), stack)[0]
        assert rows[:5].tolist() == np.argsort(-in_full)[:5].tolist()
        assert np.array_equal(scores, in_full[rows])
        assert np.array_equal(rows, search_rows(method, [query], load, len(stack), 5)[0][0])


def test_the_command_line_offers_every_method():
    assert tuple(METHODS) == METHOD_NAMES


def test_a_mirror_is_claimed_only_where_the_pattern_can_tell():
    twill = compare_sheets(simulated(2, sides=1), sheet_of(np.fliplr(front(2, 1)))).best
    assert twill.mirrored
    assert not twill.symmetric
    laid = compare_sheets(*(simulated(0, n, sides=1, paper="laid") for n in (0, 1))).best
    assert laid.symmetric


def test_a_firm_peak_that_a_small_sample_could_not_show_is_unseen_and_not_missing():
    found = compare_sheets(simulated(2, sides=1), simulated(2, 1, sides=1, size_mm=15)).best
    assert len(found.unseen) > len(found.disagreeing)
    assert all(peak.known is None for peak in found.unseen)
    assert {peak.firm for peak in found.agreeing} == {True, False}
