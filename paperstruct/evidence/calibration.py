"""From score to a log10 LR that is monotone, finite and no stronger than the data support."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from statistics import NormalDist
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike

from paperstruct.errors import CalibrationError, EvidenceError
from paperstruct.evidence.bounds import tally_elub
from paperstruct.evidence.checks import Flags, Floats, as_numbers, labelled
from paperstruct.evidence.cost import LN10
from paperstruct.evidence.curves import Curve, Gaussian, Kde, Pav
from paperstruct.evidence.discrimination import tally
from paperstruct.evidence.logistic import Logistic
from paperstruct.evidence.sources import LEVEL, RESAMPLES, PairNames, Sources

FORMAT = "paperstruct-score-calibration"
VERSION = 1

# The interval is stored at this many scores across each class, and as many again between them.
_BAND_KNOTS = 101


class Calibrator(Protocol):
    """A rising map from score to log10 LR. A class's weights sum to its independent count."""

    @classmethod
    def fit(
        cls, scores: ArrayLike, same_source: ArrayLike, *, weights: ArrayLike | None = None
    ) -> Self: ...

    def apply(self, scores: ArrayLike) -> Floats: ...


METHODS: Mapping[str, type[Calibrator]] = {
    "logistic": Logistic,
    "pav": Pav,
    "kde": Kde,
    "gaussian": Gaussian,
}


@dataclass(frozen=True)
class Support:
    """What a calibration rests on. `sources` is None where they were not known.

    The gap runs between the nearest scores of two classes that do not overlap, in their own unit.
    """

    same_pairs: int
    different_pairs: int
    independent_same: int
    independent_different: int
    sources: int | None
    gap_low: float | None
    gap_high: float | None


@dataclass(frozen=True)
class Band:
    """The ends of the interval of the log10 LR, as curves over the score."""

    lower: Curve
    upper: Curve
    level: float
    resamples: int
    seed: int


@dataclass(frozen=True)
class Calibration:
    """A fitted calibrator with its bounds. `calibrator` and `band` take distances negated."""

    method: str
    calibrator: Calibrator
    lower_is_alike: bool
    lower_log10_lr: float
    upper_log10_lr: float
    support: Support
    band: Band | None = None

    def __post_init__(self) -> None:
        if not -np.inf < self.lower_log10_lr <= 0 <= self.upper_log10_lr < np.inf:
            raise EvidenceError("the bounds must be finite and lie on either side of LR = 1")
        if not isinstance(self.lower_is_alike, bool):
            raise EvidenceError("lower_is_alike must be true or false")

    def apply(self, scores: ArrayLike) -> Floats:
        """Bounded log10 LRs, one for each score."""
        unbounded = self.calibrator.apply(_oriented(as_numbers(scores), self.lower_is_alike))
        return np.clip(unbounded, self.lower_log10_lr, self.upper_log10_lr)

    def at_bound(self, scores: ArrayLike) -> Flags:
        """Whether each LR is a bound: the most that the data support, and not an estimate."""
        return np.isin(self.apply(scores), (self.lower_log10_lr, self.upper_log10_lr))

    def in_gap(self, scores: ArrayLike) -> Flags:
        """Whether each score lies between the classes, where its LR is the model's guess alone."""
        values, low, high = as_numbers(scores), self.support.gap_low, self.support.gap_high
        if low is None or high is None:
            return np.zeros(self.apply(values).shape, dtype=np.bool_)
        return np.asarray((low < values) & (values < high))

    def interval(self, scores: ArrayLike) -> tuple[Floats, Floats]:
        """The ends of each log10 LR's interval over the choice of sources, inside the bounds."""
        if self.band is None:
            raise EvidenceError(
                "this calibration has no interval: fit one score, with its sources and resamples"
            )
        values, point = _oriented(as_numbers(scores), self.lower_is_alike), self.apply(scores)
        return (
            np.minimum(self.band.lower.apply(values), point),
            np.maximum(self.band.upper.apply(values), point),
        )

    def to_dict(self) -> dict[str, Any]:
        """Plain values for `json.dumps`. `from_dict` restores the same numbers to the last bit."""
        return {"format": FORMAT, "version": VERSION, **asdict(self)}

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> Self:
        """Restore a calibration. Other keys beside its own are left to the caller."""
        found = document.get("format") if isinstance(document, Mapping) else None
        if found != FORMAT:
            raise CalibrationError(f"not a score calibration: its format is {found!r}")
        if document.get("version") != VERSION:
            raise CalibrationError(
                f"calibration format version {document.get('version')!r} is unknown: this release "
                f"reads version {VERSION}. Use the release that wrote it, or calibrate again"
            )
        try:
            band = document["band"]
            if band is not None:
                ends = {end: _restored(Curve, band[end]) for end in ("lower", "upper")}
                band = Band(**{**band, **ends})
            return cls(
                method=document["method"],
                calibrator=_restored(_method(document["method"]), document["calibrator"]),
                lower_is_alike=document["lower_is_alike"],
                lower_log10_lr=document["lower_log10_lr"],
                upper_log10_lr=document["upper_log10_lr"],
                support=Support(**document["support"]),
                band=band,
            )
        except KeyError as error:
            raise CalibrationError(f"the calibration is damaged: it lacks {error}") from error
        except (AttributeError, TypeError, ValueError) as error:
            raise CalibrationError(f"the calibration is damaged: {error}") from error


def fit_calibration(
    scores: ArrayLike,
    same_source: ArrayLike,
    *,
    sources: PairNames | None,
    method: str = "logistic",
    lower_is_alike: bool = False,
    resamples: int = RESAMPLES,
    level: float = LEVEL,
    seed: int = 0,
) -> Calibration:
    """Fit a calibrator and its bounds, and bootstrap its interval over the sources.

    `sources` is `(source_a, source_b)`. Each source, and each pair of sources, then counts once
    however many rows it has. Pass None only if no two rows share a source; there is then no
    interval, as with `resamples=0`. A matrix of scores, a column for each system, is fused by
    logistic regression. Scores that do not rise with likeness give LR = 1 throughout.
    """
    values, same = labelled(scores, same_source, finite=True, columns=True)
    if sources is None:
        return fit_weighted(values, same, np.ones(len(same)), method, lower_is_alike)
    coded = Sources.of(sources, same)
    coded.require_enough("a calibration")
    weights = coded.weights()
    fitted = fit_weighted(values, same, weights, method, lower_is_alike, sources=coded.count)
    if resamples == 0 or values.ndim == 2:
        return fitted

    knots = _band_knots(_oriented(values, lower_is_alike), same)
    draws = []
    for copies in coded.resamples(resamples, seed):
        rows = copies > 0
        shares, labels = (weights * copies)[rows], same[rows]
        # A resample stands for a study of the same size, so it gets the same independent counts.
        shares[labels] *= fitted.support.independent_same / shares[labels].sum()
        shares[~labels] *= fitted.support.independent_different / shares[~labels].sum()
        again = fit_weighted(values[rows], labels, shares, method, lower_is_alike)
        draws.append(again.apply(_oriented(knots, lower_is_alike)))
    low, high = coded.interval(draws, level)

    # Where the classes barely overlap, resamples agree however few the sources are, since none
    # can hold an overlap that the study lacks. The standard error does see how few they are.
    point = fitted.apply(_oriented(knots, lower_is_alike))
    error = _standard_error(point, fitted.apply(values), same, weights)
    reach = NormalDist().inv_cdf((1 + level) / 2) * error
    low = np.minimum.accumulate(np.minimum(low, point - reach)[::-1])[::-1]
    lower, upper = (
        Curve.through(knots, np.clip(end, fitted.lower_log10_lr, fitted.upper_log10_lr))
        for end in (low, np.maximum(high, point + reach))
    )
    return replace(fitted, band=Band(lower, upper, level, resamples, seed))


def fit_weighted(
    scores: Floats,
    same: Flags,
    weights: Floats,
    method: str,
    lower_is_alike: bool,
    *,
    sources: int | None = None,
) -> Calibration:
    """Fit and bound, with weights that sum to the independent count of each class."""
    values = _oriented(scores, lower_is_alike)
    if values.ndim == 2 and values.shape[1] == 1:
        raise EvidenceError("fusion needs two or more columns: pass one score as a flat array")
    if values.ndim == 2 and method != "logistic":
        raise EvidenceError(f"only the 'logistic' method fuses several scores, not {method!r}")
    calibrator = _method(method).fit(values, same, weights=weights)
    if values.ndim == 2:
        counts = tally(calibrator.apply(values), same, weights)
    else:  # a curve is looked up several times faster in sorted order
        counts = tally(values, same, weights)
        counts = counts.mapped(calibrator.apply(counts.highest))
    lower, upper = tally_elub(counts)
    gap: Sequence[float | None] = (None, None)
    if values.ndim == 1 and (edges := (values[~same].max(), values[same].min()))[0] < edges[1]:
        gap = sorted(_oriented(np.array(edges), lower_is_alike).tolist())
    support = Support(
        same_pairs=int(same.sum()),
        different_pairs=int((~same).sum()),
        independent_same=round(weights[same].sum()),
        independent_different=round(weights[~same].sum()),
        sources=sources,
        gap_low=gap[0],
        gap_high=gap[1],
    )
    return Calibration(method, calibrator, bool(lower_is_alike), lower, upper, support)


def _method(name: str) -> type[Calibrator]:
    if name not in METHODS:
        raise EvidenceError(f"unknown calibration method {name!r}: use {', '.join(METHODS)}")
    return METHODS[name]


def _oriented(scores: Floats, lower_is_alike: bool) -> Floats:
    return -scores if lower_is_alike else scores


def _standard_error(at: Floats, log10_lrs: Floats, same: Flags, weights: Floats) -> Floats:
    """How closely the known pairs pin down each log10 LR in `at`.

    It is the sandwich variance of a class-balanced logistic regression of the labels on the LRs,
    if the LRs are right and each class has as many observations as its weights sum to.
    """
    n_same, n_different = weights[same].sum(), weights[~same].sum()
    p = 1 / (1 + 10**-log10_lrs)
    information = weights / np.where(same, n_same, n_different) * p * (1 - p)
    noise = information * ((1 - p) / n_same + p / n_different)
    design, wanted = (np.stack([np.ones_like(x), x]) for x in (log10_lrs, at))
    lever = np.linalg.pinv((design * information) @ design.T) @ wanted
    variance = np.einsum("ik,ij,jk->k", lever, (design * noise) @ design.T, lever)
    return np.asarray(np.sqrt(np.maximum(variance, 0)) / LN10)


def _band_knots(scores: Floats, same: Flags) -> Floats:
    """Scores that are dense within each class and where the two meet, where the LR moves most."""
    steps = np.linspace(0, 1, _BAND_KNOTS)
    high, low = np.quantile(scores[same], steps), np.quantile(scores[~same], steps)
    middle = _BAND_KNOTS // 2
    between = [np.linspace(low[-1 - i], high[i], _BAND_KNOTS) for i in (0, middle // 5, middle)]
    return np.unique([high, low, *between])


def _restored(kind: Callable[..., Any], fields: Mapping[str, Any]) -> Any:
    """A calibrator from its fields, which are numbers and sequences of numbers."""
    return kind(
        **{
            name: tuple(map(float, value)) if isinstance(value, list | tuple) else float(value)
            for name, value in fields.items()
        }
    )
