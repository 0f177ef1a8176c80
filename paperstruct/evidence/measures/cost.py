"""How good log10 LRs are as LRs. Infinite ones are allowed, and cost infinity when wrong."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from paperstruct.arrays import Floats
from paperstruct.display import Brief
from paperstruct.errors import EvidenceError
from paperstruct.evidence.checks import as_numbers, labelled
from paperstruct.evidence.docstrings import documented
from paperstruct.evidence.measures.discrimination import tally

LN10, LN2 = math.log(10), math.log(2)

# No case has prior odds beyond 1e20, and the ECE's table grows with the range.
_MAX_PRIOR_LOG10_ODDS = 20.0
# Beyond 40 nats, log(1 + e^x) equals x or 0 to the last bit.
_LINEAR_BEYOND_NATS = 40.0
# With a cubic expansion in bins of this width, the ECE's relative error is below 2e-10.
_BIN_NATS = 1 / 64


@dataclass(frozen=True)
class CllrParts:
    """Cllr, split into the loss from overlapping scores and the loss from miscalibration."""

    cllr: float
    cllr_min: float
    cllr_cal: float


@dataclass(frozen=True, eq=False)
class PriorCurves(Brief, shows="prior_log10_odds"):
    """A cost against the prior: of the LRs as they are, after PAV, and of always saying LR = 1."""

    prior_log10_odds: Floats
    actual: Floats
    calibrated: Floats
    neutral: Floats


@dataclass(frozen=True, eq=False)
class Tippett(Brief, shows="log10_lrs"):
    """The share of each class with a log10 LR of at least each value that occurs."""

    log10_lrs: Floats
    same: Floats
    different: Floats


@documented
def cllr(log10_lrs: ArrayLike, same_source: ArrayLike) -> float:
    """Return the log-likelihood-ratio cost.

    It is the mean of log2(1 + 1 / LR) over same-source pairs and that of log2(1 + LR) over the
    others, averaged.

    Returns
    -------
    float
        In bits. 0 is perfect, and always saying LR = 1 costs 1.

    Examples
    --------
    >>> cllr([0, 0], [True, False])
    1.0
    >>> round(cllr([2, -2], [True, False]), 4)
    0.0144
    """
    values, same = labelled(log10_lrs, same_source)
    with np.errstate(over="ignore"):
        against = (-LN10 * values[same], LN10 * values[~same])
        return float(sum(softplus(nats).mean() for nats in against) / (2 * LN2))


@documented
def cllr_parts(log10_lrs: ArrayLike, same_source: ArrayLike) -> CllrParts:
    """Split Cllr into the bits lost to overlapping scores and those lost to miscalibration."""
    values, same = labelled(log10_lrs, same_source)
    actual, least = cllr(values, same), tally(values, same).pooled().cllr()
    return CllrParts(actual, least, max(actual - least, 0.0))


@documented
def ece(
    log10_lrs: ArrayLike, same_source: ArrayLike, *, prior_log10_odds: ArrayLike | None = None
) -> PriorCurves:
    """Return the empirical cross-entropy: the doubt that LRs leave, in bits.

    References
    ----------
    Berger and Ramos, Forensic Science International 222 (2012) 360-367, figure 7.
    """
    values, same = labelled(log10_lrs, same_source)
    priors, p, q = _priors(prior_log10_odds)
    with np.errstate(over="ignore"):
        actual = p * _mean_softplus(-LN10 * values[same], -LN10 * priors)
        actual += q * _mean_softplus(LN10 * values[~same], LN10 * priors)
    return PriorCurves(
        priors,
        actual=actual / LN2,
        calibrated=tally(values, same).pooled().cross_entropy(priors),
        neutral=-p * np.log2(p) - q * np.log2(q),
    )


@documented
def ape(
    log10_lrs: ArrayLike, same_source: ArrayLike, *, prior_log10_odds: ArrayLike | None = None
) -> PriorCurves:
    """Return the applied probability of error: how often deciding by posterior odds goes wrong."""
    counts = tally(*labelled(log10_lrs, same_source))
    priors, p, q = _priors(prior_log10_odds)
    curve, hull = counts.roc(), counts.pooled().roc()
    at = np.searchsorted(counts.highest, -priors, side="left")  # even odds decide "same"
    return PriorCurves(
        priors,
        actual=p * curve.false_negative[at] + q * curve.false_positive[at],
        calibrated=(np.outer(p, hull.false_negative) + np.outer(q, hull.false_positive)).min(1),
        neutral=np.minimum(p, q),
    )


@documented
def tippett(log10_lrs: ArrayLike, same_source: ArrayLike) -> Tippett:
    """Return the curves of a Tippett plot."""
    counts = tally(*labelled(log10_lrs, same_source))
    curve = counts.roc()
    return Tippett(counts.highest, 1 - curve.false_negative[:-1], curve.false_positive[:-1])


@documented
def misleading_rates(log10_lrs: ArrayLike, same_source: ArrayLike) -> tuple[float, float]:
    """Return how often an LR supports the wrong proposition.

    Returns
    -------
    rmep, rmed
        float: The share of different-source LRs above 1, and of same-source LRs below 1.
    """
    values, same = labelled(log10_lrs, same_source)
    return float(np.mean(values[~same] > 0)), float(np.mean(values[same] < 0))


@documented
def discriminating_power(
    log10_lrs: ArrayLike, same_source: ArrayLike, *, lr: float = 100.0
) -> tuple[float, float]:
    """Return how often an LR is both right and strong.

    Parameters
    ----------
    lr
        What counts as strong, as a plain ratio.

    Returns
    -------
    same, different
        float: The share of same-source LRs above `lr`, and of different-source LRs below 1 / `lr`.
    """
    values, same = labelled(log10_lrs, same_source)
    if not lr >= 1:
        raise EvidenceError(f"lr must be at least 1, not {lr}")
    edge = math.log10(lr)
    return float(np.mean(values[same] > edge)), float(np.mean(values[~same] < -edge))


def softplus(nats: Floats) -> Floats:
    """Return log(1 + e^x) without overflow, several times faster than `numpy.logaddexp`."""
    return np.asarray(np.maximum(nats, 0) + np.log1p(np.exp(-np.abs(nats))))


def _priors(prior_log10_odds: ArrayLike | None) -> tuple[Floats, Floats, Floats]:
    """Return the log10 odds, and the probabilities of same and of different source."""
    given = np.arange(-30, 31) / 10 if prior_log10_odds is None else prior_log10_odds
    priors = as_numbers(given, what="prior").ravel()
    if not priors.size or np.abs(priors).max() > _MAX_PRIOR_LOG10_ODDS:
        raise EvidenceError(f"give prior log10 odds within ±{_MAX_PRIOR_LOG10_ODDS:g}")
    return priors, 1 / (1 + 10**-priors), 1 / (1 + 10**priors)


def _mean_softplus(nats: Floats, shifts: Floats) -> Floats:
    """Return `[softplus(nats + shift).mean() for shift in shifts]`, in one pass over `nats`.

    Each value is a bin's centre plus a small offset. The sums of the offsets' powers in each bin,
    with the derivatives of softplus at the centres, then serve every shift.
    """
    reach = _LINEAR_BEYOND_NATS + np.abs(shifts).max()
    beyond = np.maximum(nats - reach, 0).sum()
    scaled = np.clip(nats, -reach, reach) / _BIN_NATS
    nearest = np.rint(scaled)
    offset = (scaled - nearest) * _BIN_NATS
    bins = (nearest - nearest.min()).astype(np.intp)
    counts = np.bincount(bins)
    used = np.flatnonzero(counts)
    first, second, third = (
        np.bincount(bins, power)[used] for power in (offset, offset**2, offset**2 * offset)
    )
    centres = (used + nearest.min()) * _BIN_NATS + shifts[:, None]
    level = softplus(centres)
    slope = np.exp(centres - level)
    bend = slope * np.exp(-level)
    terms = level * counts[used] + slope * first + bend * (second / 2 + (1 - 2 * slope) * third / 6)
    return np.asarray((terms.sum(axis=1) + beyond) / len(nats))
