"""Calibrators, their bounds and files, and validation by source."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy import optimize, stats

from paperstruct import evidence as ev
from paperstruct.errors import CalibrationError, EvidenceError, OutputError
from paperstruct.evidence.calibration.confidence_limits import rising_limits
from paperstruct.evidence.calibration.logistic import fit_together

every_method = pytest.mark.parametrize("method", ev.METHODS)
FLAT = {"scores": [0], "log10_lrs": [0]}
FLAT_BAND = {"lower": FLAT, "upper": FLAT, "level": 0.95, "resamples": 1, "seed": 0}


def rows(same, different):
    return np.array([*same, *different], float), np.arange(len(same) + len(different)) < len(same)


def study(sources=30, items=3, same_scores=lambda z: z + 3, seed=0):
    """Every pair of items. Half of a score's variance is shared by its two sources."""
    rng = np.random.default_rng(seed)
    pairs = ev.all_pairs(np.repeat(np.arange(sources), items))
    (a, b), same = pairs.sources, pairs.same_source
    z = (rng.normal(size=(a.max() + 2,) * 2)[a, b] + rng.normal(size=len(a))) / np.sqrt(2)
    return np.where(same, same_scores(z), z), same, (a, b)


def long_tail(z):
    return 3 + np.exp(3 + 1.5 * z)


@pytest.mark.parametrize("k", [1e-200, 1e-9, 1, 7, 1e200])
def test_logistic_does_not_depend_on_the_unit(k):
    scores, same = rows([1, 3, 4], [0, 1, 2])
    plain = ev.Logistic.fit(k * scores, same, regularised=False)
    assert plain.apply(4 * k) == pytest.approx(1.26565, abs=1e-5)
    default = ev.Logistic.fit(scores, same).apply(4)
    assert ev.Logistic.fit(k * scores, same).apply(4 * k) == pytest.approx(default)
    assert 0 < default < 1.26565


def test_logistic_on_separated_classes_is_finite_rising_and_centred():
    data = rows([2, 3], [0, 1])
    lrs = ev.Logistic.fit(*data).apply([-1, 0, 1.5, 3, 4])
    assert np.isfinite(lrs).all() and (np.diff(lrs) > 0).all()
    assert lrs[2] == pytest.approx(0, abs=1e-9)
    assert ev.fit_calibration(*data, sources=None).apply(1.5) == pytest.approx(0, abs=1e-9)
    with pytest.raises(EvidenceError, match="do not overlap"):
        ev.Logistic.fit(*data, regularised=False)


def test_samples_fitted_together_get_their_own_fits_from_any_start():
    studies = [
        study(6, 2),
        study(12, 3, long_tail),
        study(9, 2, lambda z: z + 50),
        study(8, 2, lambda z: z - 3),
    ]
    samples = [(scores, same, np.ones(len(same))) for scores, same, _ in studies]
    alone = [ev.Logistic.fit(scores, same) for scores, same, _ in samples]
    for near in (None, *alone):
        for fit, own, (scores, _, _) in zip(
            fit_together(samples, near=near), alone, samples, strict=True
        ):
            assert fit.apply(scores) == pytest.approx(own.apply(scores), abs=1e-7)


def test_pav_does_not_extrapolate():
    fitted = ev.Pav.fit(*rows([0.3, 0.4], [0, 0.1]))
    assert fitted.apply(0.5) == fitted.apply(0.4) == pytest.approx(np.log10(2))


def test_kde_never_falls_as_similarity_rises():
    lrs = ev.Kde.fit(*rows([0.8, 0.9, 1.0], [0, 0.3, 0.6])).apply(np.linspace(0.9, 2, 100))
    assert lrs[0] > 0 and (np.diff(lrs) >= 0).all()


def test_six_scores_with_no_spread_give_no_strong_lr():
    data = rows([1, 1, 1], [0, 0.1, 0.2])
    assert ev.Kde.fit(*data).apply(1) < 4
    bounded = ev.fit_calibration(*data, sources=None, method="kde")
    assert bounded.apply(1) == pytest.approx(np.log10(3))
    with pytest.raises(EvidenceError, match="same-source scores that differ"):
        ev.Gaussian.fit(*data)


def test_gaussian_is_the_ratio_of_student_predictive_densities():
    same, different = np.array([2.0, 3, 4.5, 5]), np.array([-1.0, 0, 0.5, 1, 2.5])
    x = np.array([1.5, 2, 2.5])
    top, bottom = (
        stats.t.pdf(x, len(c) - 1, c.mean(), c.std(ddof=1) * np.sqrt(1 + 1 / len(c)))
        for c in (same, different)
    )
    data = rows(same, different)
    assert ev.Gaussian.fit(*data).apply(x) == pytest.approx(np.log10(top / bottom), abs=1e-4)
    assert ev.Gaussian.fit(*data, moderated=False).apply(5) > ev.Gaussian.fit(*data).apply(5) + 1


@every_method
def test_the_true_lr_is_recovered_from_unbalanced_classes(method):
    rng = np.random.default_rng(1)
    data = rows(rng.normal(2, 1, 10_000), rng.normal(0, 1, 50_000))
    x = np.linspace(0, 2.5, 6)
    fitted = ev.fit_calibration(*data, sources=None, method=method)
    assert fitted.apply(x) == pytest.approx((2 * x - 2) / np.log(10), abs=0.1)


@every_method
@pytest.mark.parametrize(
    "same_scores", [long_tail, lambda z: z / 9 + 2, lambda z: 3 * z, np.negative]
)
def test_every_calibration_is_monotone_finite_and_bounded_by_its_sources(method, same_scores):
    scores, same, sources = study(same_scores=same_scores)
    fitted = ev.fit_calibration(scores, same, sources=sources, method=method, resamples=0)
    lrs = fitted.apply(np.sort([-np.inf, -1e300, *scores, *np.linspace(-9, 99), 1e300, np.inf]))
    assert (np.diff(lrs) >= 0).all()
    assert -np.log10(31) <= lrs[0] <= 0 <= lrs[-1] <= np.log10(436)


@every_method
@pytest.mark.parametrize("decimals", [0, 9])
def test_row_order_unit_and_direction_change_nothing(method, decimals):
    scores, same, (a, b) = study(12, 3)
    scores = scores.round(decimals)
    order = np.random.default_rng(0).permutation(len(same))
    options = {"method": method, "resamples": 5}
    first = ev.fit_calibration(scores, same, sources=(a, b), **options)
    distances = (7 - scores) * 1e-12
    second = ev.fit_calibration(
        distances[order], same[order], sources=(b[order], a[order]), lower_is_alike=True, **options
    )
    np.testing.assert_allclose(second.apply(distances), first.apply(scores), atol=1e-6)
    np.testing.assert_allclose(second.interval(distances), first.interval(scores), atol=1e-6)


@every_method
def test_the_bounds_are_the_elub_of_the_calibrators_own_lrs(method):
    scores, same, sources = study()
    fitted = ev.fit_calibration(scores, same, sources=sources, method=method, resamples=0)
    expected = ev.elub(fitted.calibrator.apply(scores), same, sources=sources)
    assert (fitted.lower_log10_lr, fitted.upper_log10_lr) == pytest.approx(expected)


def test_more_items_of_one_source_add_no_support():
    scores, same, (a, b) = study(12, 2)
    copies = np.where(a == 0, 50, 1)
    few = ev.fit_calibration(scores, same, sources=(a, b), method="pav", resamples=0)
    scores_, same_, *sources = (np.repeat(column, copies) for column in (scores, same, a, b))
    many = ev.fit_calibration(scores_, same_, sources=sources, method="pav", resamples=0)
    assert (many.support.independent_same, many.support.independent_different) == (12, 66)
    np.testing.assert_allclose(many.apply(scores), few.apply(scores))


def test_scores_that_run_backwards_give_an_lr_of_one():
    scores, same, sources = study()
    assert not ev.fit_calibration(-scores, same, sources=sources, resamples=0).apply(scores).any()


@every_method
def test_a_saved_calibration_gives_the_same_lrs_and_intervals(method, tmp_path):
    scores, same, sources = study(12, 2)
    fitted = ev.fit_calibration(scores, same, sources=sources, method=method, resamples=10)
    ev.save_calibration(fitted, tmp_path / "c.json")
    assert ev.load_calibration(tmp_path / "c.json") == fitted
    assert ev.Calibration.from_dict(fitted.to_dict()) == fitted
    with pytest.raises(OutputError, match="exists"):
        ev.save_calibration(fitted, tmp_path / "c.json")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": 2}, "version 2 is unknown"),
        ({"format": "other"}, "format is 'other'"),
        ({"method": "magic"}, "'magic'"),
        ({"upper_log10_lr": float("inf")}, "must be finite"),
        ({"lower_is_alike": "false"}, "true or false"),
        ({"calibrator": {"scores": [0, 1], "log10_lrs": [1, 0]}}, "must not fall"),
        ({"columns": ["a", "b"], "lower_is_alike": [True]}, "for each of any columns"),
        ({"calibrator": None}, "damaged"),
        ({"band": {}}, "lacks 'lower'"),
        ({"band": FLAT_BAND, "band_kind": "other"}, "band_kind is 'other'"),
    ],
)
def test_an_unknown_or_damaged_file_is_refused(change, cause, tmp_path):
    document = ev.fit_calibration(*rows([2, 3], [0, 1]), sources=None, method="pav").to_dict()
    (tmp_path / "c.json").write_text(json.dumps(document | change))
    with pytest.raises(CalibrationError, match=rf"c\.json.*{cause}"):
        ev.load_calibration(tmp_path / "c.json")


def test_the_interval_holds_the_lr_and_narrows_with_sources_not_items():
    widths = {}
    for size in ((12, 2), (12, 8), (60, 2)):
        scores, same, sources = study(*size, same_scores=lambda z: z + 2)
        fitted = ev.fit_calibration(scores, same, sources=sources, resamples=60)
        low, high = fitted.interval(scores)
        assert (low <= fitted.apply(scores)).all() and (fitted.apply(scores) <= high).all()
        assert fitted.lower_log10_lr <= low.min() and high.max() <= fitted.upper_log10_lr
        assert fitted.at_bound([-99, 1, 99]).tolist() == [True, False, True]
        widths[size] = np.ptp(fitted.interval(np.linspace(0.5, 2, 9)), axis=0).mean()
    assert widths[60, 2] < min(widths[12, 2], widths[12, 8])


def test_separated_classes_give_no_false_precision():
    scores, same, sources = study(same_scores=lambda z: z + 50)
    fitted = ev.fit_calibration(-scores, same, sources=sources, lower_is_alike=True, resamples=20)
    assert fitted.in_gap([0, -25, -50]).tolist() == [False, True, False]
    low, high = fitted.interval([0, -25, -50])
    assert (high - low > 0.5).all()
    assert high[0] < -0.3 and low[2] > 1.5
    bottom, top = fitted.lower_log10_lr, fitted.upper_log10_lr
    assert fitted.interval_text(-25) == f"{bottom:.2f} or less to {top:.2f} or more"
    assert fitted.interval_text(-50, str) == f"{low[2]} to {top} or more"


@pytest.mark.parametrize("method", ["logistic", "gaussian"])
@pytest.mark.parametrize(("gap", "axis"), [(7, np.asarray), (4, np.exp)])
def test_the_interval_holds_a_true_lr_that_the_calibrator_misses(method, gap, axis):
    truth = np.log10([1 / 10, 1, 10, 32])
    at = axis(truth * np.log(10) / gap + gap / 2)
    for seed in range(3):
        scores, same, sources = study(same_scores=lambda z: z + gap, seed=seed)
        fitted = ev.fit_calibration(axis(scores), same, sources=sources, method=method, resamples=2)
        low, high = fitted.interval(at)
        assert (low < truth).all() and (truth < high).all()
    assert fitted.interval_name == "95% interval"


def test_the_limits_of_a_two_valued_score_are_those_of_a_binomial_likelihood():
    scores, same = rows([1] * 80 + [0] * 20, [1] * 9 + [0] * 191)

    def limit(hits, alarms, side):
        best = hits / (hits + alarms)

        def excess(share):
            lost = stats.binom.logpmf(hits, hits + alarms, [best, share]) @ [2, -2]
            return lost - stats.chi2.ppf(0.9, 1)

        share = optimize.brentq(excess, best, side)
        return np.log10(share / (1 - share) * 200 / 100)

    low, high = rising_limits(
        np.array([0, 0.5, 1]), scores, same, np.ones(300), bounds=(-2, 2), level=0.9
    )
    assert low[2] == pytest.approx(limit(80, 9 + 1, 0.01) - 0.004, abs=0.004)
    assert high[0] == pytest.approx(limit(20 + 1, 191, 0.99) + 0.004, abs=0.004)
    assert (low[1], high[1]) == (low[0], high[2])


@every_method
@pytest.mark.parametrize("decimals", [0, 9])
def test_swapping_the_propositions_inverts_the_lr(method, decimals):
    scores, same, _ = study(12, 3)
    scores, at = scores.round(decimals), np.linspace(-4, 7, 45)
    one, other = (
        ev.fit_calibration(scores, labels, sources=None, method=method, lower_is_alike=swapped)
        for labels, swapped in ((same, False), (~same, True))
    )
    np.testing.assert_allclose(one.apply(at), -other.apply(at), atol=1e-6)


@pytest.mark.parametrize("name", ["table-calibration.json", "database-calibration.json"])
def test_the_band_of_an_earlier_file_is_kept_and_called_a_refit_range(name, tmp_path):
    path = Path(__file__).parents[1] / "releases" / "0.1.0" / name
    stored, fitted = json.loads(path.read_text()), ev.load_calibration(path)
    ev.save_calibration(fitted, tmp_path / name, provenance=stored["provenance"])
    assert json.loads((tmp_path / name).read_text()) == stored | {"band_kind": "refits"}
    for calibration in (fitted, ev.load_calibration(tmp_path / name)):
        assert calibration.interval_name == "refit range"
        assert "not a confidence interval" in calibration.interval_note


def test_a_held_out_fold_leaves_mixed_pairs_in_neither_set():
    a, b = ev.all_pairs(list("AABBCCDD")).sources
    fold = ev.split_by_source((a, b), ["A", "B"])
    assert {*a[fold.train], *b[fold.train]} == {"C", "D"}
    assert {*a[fold.test], *b[fold.test]} == {"A", "B"}
    assert (len(fold.train), len(fold.test), len(a)) == (6, 6, 12 + 16)


@pytest.mark.parametrize("items", [[2] * 4, [3] * 23, [2] * 4 + [1] * 20])
def test_folds_test_every_pair_once_and_share_no_source(items):
    _, same, (a, b) = study(len(items), items)
    folds = ev.source_folds((a, b))
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(len(a)))
    for fold in folds:
        assert not {*a[fold.train], *b[fold.train]} & {*a[fold.test], *b[fold.test]}
        assert 0 < same[fold.train].sum() < len(fold.train)


def test_a_cross_validated_lr_ignores_the_other_pairs_of_its_sources():
    scores, same, (a, b) = study(8, 2)
    before = ev.cross_validate(scores, same, sources=(a, b))
    touched = (a == 0) & (np.arange(len(a)) > 0)
    after = ev.cross_validate(scores + 5 * touched, same, sources=(a, b))
    assert after[0] == before[0]
    assert (after[a > 0] != before[a > 0]).any()


@pytest.mark.parametrize("same_scores", [lambda z: z + 5.5, lambda z: z + 50, long_tail])
def test_thirty_well_separated_sources_cost_little(same_scores):
    scores, same, sources = study(same_scores=same_scores)
    assert ev.cllr(ev.cross_validate(scores, same, sources=sources), same) < 0.1


def test_two_alike_sources_and_a_wild_score_do_not_flatten_the_fit():
    scores, same, (a, b) = study(same_scores=long_tail)
    scores[(a == 0) & (b == 1)] = 200
    scores[0] = -999
    assert ev.cllr(ev.cross_validate(scores, same, sources=(a, b)), same) < 0.15


def test_a_study_without_errors_does_not_claim_there_are_none():
    scores, same, sources = study(12, 2, lambda z: z + 50)
    result = ev.assess(scores - 25, same, sources=sources, are_log10_lrs=True, resamples=20)
    assert result.eer == result.rmed == 0
    assert result.intervals["rmed"] == pytest.approx((0, stats.beta.ppf(0.975, 1, 12)))
    assert result.intervals["rmep"] == pytest.approx((0, stats.beta.ppf(0.975, 1, 66)))
    assert result.intervals["eer"][1] > 0.2
    assert 10**result.elub_upper == pytest.approx(67 * 12 / 13)


def test_the_bootstrap_resamples_sources_not_rows():
    _, same, (a, b) = study(25, 6)
    effect = np.random.default_rng(0).normal(size=25)
    low, high = ev.bootstrap_interval(lambda x, s: x[s].mean(), effect[a], same, sources=(a, b))
    assert high - low == pytest.approx(2 * stats.t.ppf(0.975, 24) * stats.sem(effect), rel=0.15)


def test_logistic_fusion_adds_independent_evidence_and_counts_a_copy_once():
    rng = np.random.default_rng(0)
    same = np.arange(20_000) % 2 == 0
    x, y = rng.normal(2.0 * same, 1, (2, len(same)))
    fused = ev.fit_calibration(np.column_stack([x, x, y, -y]), same, sources=None)
    assert fused.apply([1.5, 1.5, 1.5, -1.5]) == pytest.approx(2 / np.log(10), abs=0.05)
    assert fused.calibrator.slopes[3] == 0
    assert ev.Calibration.from_dict(json.loads(json.dumps(fused.to_dict()))) == fused
    with pytest.raises(EvidenceError, match="expected 4 scores"):
        fused.apply([1, 2])


@pytest.mark.parametrize("function", [ev.fit_calibration, ev.cross_validate, ev.assess])
def test_too_few_or_unclear_sources_are_named(function):
    scores, same, (a, b) = study(3, 9)
    with pytest.raises(EvidenceError, match=r"too few sources.*: 3 with"):
        function(scores, same, sources=(a, b))
    with pytest.raises(EvidenceError, match="contradicts the sources in row 0"):
        function(scores, same, sources=(a, b + 1))
    with pytest.raises(EvidenceError, match=r"row 1 .* does not name its source"):
        function([1, 0], [1, 0], sources=(["A", "A"], ["A", None]))
