"""Calibrators whose result is a table: PAV, kernel densities and moderated Gaussians."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from paperstruct.arrays import Flags, Floats
from paperstruct.display import Brief
from paperstruct.errors import EvidenceError
from paperstruct.evidence.calibration.logistic import KNEE_IQRS, narrower_class
from paperstruct.evidence.checks import as_numbers, as_weights, labelled
from paperstruct.evidence.docstrings import documented
from paperstruct.evidence.measures.discrimination import Tally, tally

# Densities are tabulated at this many scores: some twenty to a standard deviation of the tighter
# class, even when the other class reaches thousands of times further.
_KNOTS = 1024
# The interquartile range of a Gaussian, in standard deviations.
_IQR_SD = 1.349
# Densities are kept above e^-300, so that their ratios and sums stay within floating point.
_MIN_LOG_DENSITY = -300.0


@dataclass(frozen=True)
class Curve(Brief, shows="scores"):
    """log10 LRs that never fall, joined by straight lines and constant beyond both ends."""

    scores: tuple[float, ...]
    log10_lrs: tuple[float, ...]

    def __post_init__(self) -> None:
        x, y = (as_numbers(v, what="knot", finite=True) for v in (self.scores, self.log10_lrs))
        if x.ndim != 1 or x.shape != y.shape or not x.size:
            raise EvidenceError("a curve needs one log10 LR for each of its scores")
        if (x[1:] <= x[:-1]).any() or (y[1:] < y[:-1]).any():
            raise EvidenceError("a curve's scores must rise, and its log10 LRs must not fall")

    @classmethod
    def through(cls, scores: Floats, log10_lrs: Floats) -> Self:
        """Return the curve through sorted points, without the knots that add nothing."""
        x, first = np.unique(scores, return_index=True)
        y = np.maximum.accumulate(log10_lrs[first])  # rounding can undo a tie
        needed = np.ones(len(x), dtype=np.bool_)
        needed[1:-1] = y[:-2] != y[2:]
        return cls(tuple(x[needed].tolist()), tuple(y[needed].tolist()))

    def apply(self, scores: ArrayLike) -> Floats:
        """Return log10 LRs, not yet held within the bounds that the data support."""
        return np.asarray(np.interp(as_numbers(scores), self.scores, self.log10_lrs))


class Pav(Curve):
    """Isotonic regression. It assumes only that the LR rises, and so needs the most data."""

    @classmethod
    @documented
    def fit(
        cls, scores: ArrayLike, same_source: ArrayLike, *, weights: ArrayLike | None = None
    ) -> Self:
        """Fit with one misleading observation added at each end, which keeps every LR finite."""
        values, same = labelled(scores, same_source, finite=True)
        counts = tally(values, same, None if weights is None else as_weights(weights, same))
        hits, alarms = counts.same.copy(), counts.different.copy()
        hits[0] += 1
        alarms[-1] += 1
        blocks = Tally(counts.lowest, counts.highest, hits, alarms).pooled()
        ends = np.column_stack([blocks.lowest, blocks.highest]).ravel()
        return cls.through(ends, np.repeat(blocks.log10_lrs(), 2))


class Kde(Curve):
    """The ratio of two Gaussian kernel densities, pooled wherever it would fall."""

    @classmethod
    @documented
    def fit(
        cls, scores: ArrayLike, same_source: ArrayLike, *, weights: ArrayLike | None = None
    ) -> Self:
        """Fit with bandwidths by Silverman's rule, on an axis that draws long tails in."""
        values, same = labelled(scores, same_source, finite=True)
        shares = as_weights(weights, same)
        knots, places = _axis(values, same)
        classes = [(places[rows], shares[rows]) for rows in (same, ~same)]
        # Where neither class has scores, the ratio of two kernel tails means nothing. One
        # observation's worth of flat density under both brings it to 1 there.
        floor = 1 / (_KNOTS * (1 + max(share.sum() for _, share in classes)))
        hits, alarms = (_smoothed(place, share) + floor for place, share in classes)
        return cls.through(knots, _rising_log10_ratio(hits, alarms))


class Gaussian(Curve):
    """The ratio of two fitted Gaussians, pooled wherever it would fall."""

    @classmethod
    @documented
    def fit(
        cls,
        scores: ArrayLike,
        same_source: ArrayLike,
        *,
        weights: ArrayLike | None = None,
        moderated: bool = True,
    ) -> Self:
        """Fit a Gaussian to each class.

        Parameters
        ----------
        moderated
            Whether to use the Student-t predictive density, whose tails allow for few data. That
            is Bedworth's Gaussian moderation.
        """
        from scipy import stats

        values, same = labelled(scores, same_source, finite=True)
        shares = as_weights(weights, same)
        knots, _ = _axis(values, same)
        unit = float(np.ptp(values)) or 1.0
        x = (knots - knots[0]) / unit
        masses = []
        for name, rows in (("same", same), ("different", ~same)):
            n = shares[rows].sum()
            mean, sd = _moments((values[rows] - knots[0]) / unit, shares[rows])
            if n < 1.5 or np.ptp(values[rows]) == 0 or sd == 0:
                raise EvidenceError(
                    f"a Gaussian needs two or more independent {name}-source scores that differ: "
                    "use the 'logistic' method"
                )
            if moderated:
                log_density = stats.t.logpdf(x, n - 1, mean, sd * np.sqrt((n + 1) / (n - 1)))
            else:
                log_density = stats.norm.logpdf(x, mean, sd)
            masses.append(np.exp(np.maximum(log_density + np.log(_cells(x)), _MIN_LOG_DENSITY)))
        return cls.through(knots, _rising_log10_ratio(*masses))


def _axis(scores: Floats, same: Flags) -> tuple[Floats, Floats]:
    """Return knots across the scores, and each score's fractional place among them.

    The knots are even in asinh(score): linear across the tighter class, logarithmic far from it.
    An LR does not change under such a map.
    """
    centre, width, gap = narrower_class(scores, same)
    unit = KNEE_IQRS * width or gap or float(np.ptp(scores)) or 1.0
    bent = np.arcsinh((scores - centre) / unit)
    low, span = bent.min(), np.ptp(bent) or 1.0
    knots = centre + unit * np.sinh(low + span * np.linspace(0, 1, _KNOTS))
    return knots, (bent - low) / span * (_KNOTS - 1)


def _cells(knots: Floats) -> Floats:
    return np.maximum(np.gradient(knots), np.finfo(np.float64).tiny)


def _moments(values: Floats, weights: Floats) -> tuple[float, float]:
    mean = np.average(values, weights=weights)
    return float(mean), float(np.sqrt(np.average((values - mean) ** 2, weights=weights)))


def _smoothed(places: Floats, weights: Floats) -> Floats:
    """Return a class's kernel density as a mass at each knot: linear binning, then convolution."""
    left = np.minimum(places.astype(np.intp), _KNOTS - 2)
    right_share = (places - left) * weights
    mass = np.bincount(left, weights - right_share, _KNOTS)
    mass = mass + np.bincount(left + 1, right_share, _KNOTS)
    sd = _moments(places, weights)[1]
    width = float(np.ptp(np.quantile(places, [0.25, 0.75]))) / _IQR_SD
    bandwidth = max(0.9 * min(sd, width or sd) * weights.sum() ** -0.2, 1.0)
    kernel = np.exp(-0.5 * (np.arange(1 - _KNOTS, _KNOTS) / bandwidth) ** 2)
    kernel[kernel < 1e-30] = 0  # far under the floor, and subnormal numbers are slow
    return np.asarray(np.convolve(mass / mass.sum(), kernel / kernel.sum(), mode="valid"))


def _rising_log10_ratio(hits: Floats, alarms: Floats) -> Floats:
    """Return the log10 ratio of two masses, pooled over each stretch where it would fall."""
    from scipy.optimize import isotonic_regression

    return np.asarray(np.log10(isotonic_regression(hits / alarms, weights=alarms).x))
