"""Logistic regression: the default calibrator, and the fusion of several scores."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from paperstruct.arrays import Flags, Floats
from paperstruct.errors import EvidenceError
from paperstruct.evidence.checks import Sample, as_numbers, as_weights, labelled
from paperstruct.evidence.docstrings import documented
from paperstruct.evidence.measures.cost import LN2, LN10, softplus

# The scale of the Cauchy prior on a slope, in nats across the distance between the classes: the
# weakly informative default of Gelman et al. (2008). Its pull fades as the slope grows, so
# separated classes get a steep but finite slope, however long their outer tails are.
_PRIOR_SCALE = 2.5
# A bent axis is near linear for this many interquartile ranges around the tighter class's median,
# which is 2.7 standard deviations of a Gaussian: all of that class, and little more.
KNEE_IQRS = 2.0
# Bending is one more thing learned from the data, so it must gain a nat: Akaike's price for that.
_BEND_PENALTY_NATS = 1.0
# Scores are held within this many spreads of the centre, which keeps their squares exact enough.
_MAX_SPREADS = 1e6
# Newton's method takes about ten steps, and one more for each factor e in a far outlier.
_MAX_NEWTON_STEPS = 200
# A step that is expected to gain less than this share of the loss is the last. Each step squares
# the error, so what it leaves is rounding.
_MIN_GAIN_SHARE = 1e-11


@dataclass(frozen=True)
class Logistic:
    """log10 LR = intercept + the sum of slope * z, where z = (score - centre) / spread.

    No slope is below zero. Where a bend b is not 0, asinh(b z) / asinh(b) stands for z.
    """

    centres: tuple[float, ...]
    spreads: tuple[float, ...]
    bends: tuple[float, ...]
    slopes: tuple[float, ...]
    intercept: float

    def __post_init__(self) -> None:
        if not len(self.centres) == len(self.spreads) == len(self.bends) == len(self.slopes) > 0:
            raise EvidenceError("every score needs one centre, spread, bend and slope")
        numbers = [*self.centres, *self.spreads, *self.bends, *self.slopes, self.intercept]
        as_numbers(numbers, what="coefficient", finite=True)
        if min(self.spreads) <= 0 or min(self.slopes) < 0:
            raise EvidenceError("spreads must be positive, and slopes must not be negative")

    @classmethod
    @documented
    def fit(
        cls,
        scores: ArrayLike,
        same_source: ArrayLike,
        *,
        weights: ArrayLike | None = None,
        regularised: bool = True,
    ) -> "Logistic":
        """Fit with both classes weighing the same.

        Parameters
        ----------
        scores
            One for each pair, or as [pair, system] to fuse systems. Higher is more alike.
        regularised
            Puts a weak prior on the slopes; counts a score beyond the far end of the other class as
            lying at that end, so that one wild value cannot flatten the fit; and bends the axis if
            the data clearly prefer it, as long-tailed scores do. Without it this is plain maximum
            likelihood, which has no answer for separated classes.
        """
        values, same = labelled(scores, same_source, finite=True, columns=True)
        return fit_together([(values, same, as_weights(weights, same))], regularised)[0]

    def apply(self, scores: ArrayLike) -> Floats:
        """Return unbounded log10 LRs. A fusion takes its scores along the last axis."""
        values = as_numbers(scores)
        if len(self.slopes) == 1:
            values = values[..., None]
        elif values.shape[-1:] != (len(self.slopes),):
            raise EvidenceError(f"expected {len(self.slopes)} scores a pair, not {values.shape}")
        total = np.full(values.shape[:-1], self.intercept)
        for i, slope in enumerate(self.slopes):
            total += slope * _scaled(
                values[..., i], self.centres[i], self.spreads[i], self.bends[i]
            )
        return total


def fit_together(
    samples: Sequence[Sample], regularised: bool = True, near: Logistic | None = None
) -> list[Logistic]:
    """Do `Logistic.fit` on each sample. Small ones are several times quicker together.

    `near` is a fit to much the same pairs. Starting from it halves the steps.
    """
    width, longest = np.size(samples[0][0][0]), max(len(same) for _, same, _ in samples)
    # As [sample, intercept or score, pair]. Padding pairs weigh nothing.
    design = np.zeros((len(samples), 1 + width, longest))
    balanced, columns, frames = np.zeros((len(samples), longest)), [], []
    for i, (scores, same, weights) in enumerate(samples):
        design[i, 0, : len(same)] = np.where(same, 1.0, -1.0)
        balanced[i, : len(same)] = _balanced(weights, same)
        own = scores.reshape(len(same), width).T
        columns.append([_without_wild_scores(x, same) if regularised else x for x in own])
        frames.append([_frame(x, same) for x in columns[i]])
    start = LN10 * np.array([near.intercept, *near.slopes]) if near else np.zeros(1 + width)

    def minimised(*, bent: bool) -> tuple[Floats, Floats]:
        for rows, own, frame in zip(design, columns, frames, strict=True):
            for j, (x, (centre, spread, bend)) in enumerate(zip(own, frame, strict=True), 1):
                rows[j, : len(x)] = rows[0, : len(x)] * _scaled(x, centre, spread, bend * bent)
        return _minimise(design, balanced, float(regularised), start)

    betas, losses = minimised(bent=False)
    is_bent = np.zeros(len(samples), dtype=np.bool_)
    if regularised:
        bent_betas, bent_losses = minimised(bent=True)
        is_bent = bent_losses + _BEND_PENALTY_NATS < losses
        betas[is_bent] = bent_betas[is_bent]
    elif betas[:, 1:].any() and np.einsum("si,sij->sj", betas, design).min() > -1e-6:
        raise EvidenceError("the classes do not overlap: only a regularised fit is finite")
    fits = []
    for frame, bent, beta in zip(frames, is_bent, betas, strict=True):
        centres, spreads, bends = zip(*frame, strict=True)
        intercept, *slopes = (beta / LN10).tolist()
        fits.append(
            Logistic(centres, spreads, bends if bent else (0.0,) * width, tuple(slopes), intercept)
        )
    return fits


def _balanced(weights: Floats, same: Flags) -> Floats:
    n_same, n_different = weights[same].sum(), weights[~same].sum()
    # Balancing costs precision: each class is then worth the harmonic mean of the two sizes.
    worth = 2 / (1 / n_same + 1 / n_different)
    return np.asarray(weights * np.where(same, worth / n_same, worth / n_different))


def narrower_class(scores: Floats, same: Flags) -> tuple[float, float, float]:
    """Return the tighter class's median and interquartile range, and the gap between medians.

    Equally tight classes give the point between their medians, so that swapping the propositions
    inverts an LR exactly.
    """
    low, medians, high = np.transpose([_quartiles(scores[rows]) for rows in (same, ~same)])
    widths = high - low
    tightest = widths <= widths.min() * (1 + 1e-9)  # rounding must not decide a tie
    return float(medians[tightest].mean()), float(widths.min()), float(np.ptp(medians))


def _quartiles(scores: Floats) -> Floats:
    """Return what `numpy.quantile` does, which takes five times as long on a refit's rows."""
    ranks = np.array([0.25, 0.5, 0.75]) * (len(scores) - 1)
    return np.asarray(np.interp(ranks, np.arange(len(scores)), np.sort(scores)))


def _frame(scores: Floats, same: Flags) -> tuple[float, float, float]:
    """Return a centre, a spread and a bend that follow the score's unit and ignore its tails."""
    centre, width, gap = narrower_class(scores, same)
    spread = max(width, gap) or float(np.ptp(scores)) or 1.0
    return centre, spread, min(spread / (KNEE_IQRS * width), _MAX_SPREADS) if width else 0.0


def _scaled(scores: Floats, centre: float, spread: float, bend: float) -> Floats:
    with np.errstate(over="ignore"):
        z = np.clip((scores - centre) / spread, -_MAX_SPREADS, _MAX_SPREADS)
    return np.arcsinh(bend * z) / np.arcsinh(bend) if bend else z


def _without_wild_scores(scores: Floats, same: Flags) -> Floats:
    low, high = scores[~same].min(), scores[same].max()
    return np.clip(scores, low, high) if low < high else scores


def _minimise(
    design: Floats, weights: Floats, prior: float, start: Floats
) -> tuple[Floats, Floats]:
    """Minimise each sample's weighted log loss by projected Newton steps, with no slope below 0.

    `design` is as [sample, intercept or score, pair], negated for different-source pairs. `prior`
    is 1 with the Cauchy prior and 0 without. Returns the coefficients, and the losses.
    """
    is_slope = np.arange(design.shape[1]) > 0
    penalised, least = prior * is_slope, np.where(is_slope, 0, -np.inf)
    diagonal = np.eye(design.shape[1])

    def loss(beta: Floats) -> tuple[Floats, Floats]:
        # Not `@`: BLAS wakes its threads for long vectors, which costs far more than the sums.
        costs = softplus(np.einsum("si,sij->sj", -beta, design))
        penalty = np.log1p((beta / _PRIOR_SCALE) ** 2) @ penalised
        return np.einsum("sj,sj->s", weights, costs) + penalty, costs

    beta, going = np.tile(start, (len(design), 1)), np.ones(len(design), dtype=np.bool_)
    beta[loss(beta)[0] > LN2 * weights.sum(axis=1)] = 0  # worse than LR = 1: not near after all
    current, costs = loss(beta)
    for _ in range(_MAX_NEWTON_STEPS):
        fall, curvature = _derivatives(design, weights, np.exp(-costs))
        widened = _PRIOR_SCALE**2 + beta**2
        pull = 2 * penalised / widened
        gradient = pull * beta - fall
        free = going[:, None] & ((beta > least) | (gradient < 0))
        # A coefficient that is held gets a row of the identity, and no step.
        among_free, held = free[:, None] & free[:, :, None], diagonal * ~free[:, None]
        exact, bound = (
            (curvature + diagonal * of_prior[:, None]) * among_free + held
            for of_prior in (pull * (1 - 2 * beta**2 / widened), pull)
        )
        # The prior is not convex. Where that spoils the sum, a bound that is stands in for it.
        hessian = np.where(np.linalg.eigvalsh(exact)[:, :1, None] > 0, exact, bound)
        step = np.einsum("sik,sk->si", np.linalg.pinv(hessian, hermitian=True), -gradient) * free
        going &= -(gradient * step).sum(axis=1) > _MIN_GAIN_SHARE * np.maximum(current, 1.0)
        if not going.any():
            return np.maximum(beta + step, least), current
        for _ in range(60):  # by then the step is lost in rounding
            reached, costs = loss(np.maximum(beta + step, least))
            if not (too_far := going & (reached >= current)).any():
                break
            step[too_far] /= 2
        beta, current, going = np.maximum(beta + step, least), reached, going & ~too_far
    raise EvidenceError("logistic regression did not converge: try the 'pav' method")


def _derivatives(design: Floats, weights: Floats, right: Floats) -> tuple[Floats, Floats]:
    """Return the loss's fall and its curvature, from the probability of each pair's true class."""
    wrong = design * (weights * (1 - right))[:, None]
    fall = wrong.sum(axis=-1)
    wrong *= right[:, None]
    return fall, np.einsum("sij,skj->sik", wrong, design)
