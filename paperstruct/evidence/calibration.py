"""From score to a log10 LR that is monotone, finite and no stronger than the data support."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike

from paperstruct.errors import CalibrationError, EvidenceError
from paperstruct.evidence.bounds import weighted_elub
from paperstruct.evidence.checks import Flags, Floats, as_numbers, labelled
from paperstruct.evidence.curves import Curve, Gaussian, Kde, Pav
from paperstruct.evidence.logistic import Logistic
from paperstruct.evidence.sources import LEVEL, RESAMPLES, PairNames, Sources, percentile_interval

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
    """What a calibration rests on. `sources` is None where they were not known."""

    same_pairs: int
    different_pairs: int
    independent_same: int
    independent_different: int
    sources: int | None


@dataclass(frozen=True)
class Band:
    """The ends of the bootstrap interval of the log10 LR, as curves over the score."""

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

    def interval(self, scores: ArrayLike) -> tuple[Floats, Floats]:
        """How far each log10 LR moves when the sources are resampled. Inside the bounds."""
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
    ends = np.clip(percentile_interval(draws, level), fitted.lower_log10_lr, fitted.upper_log10_lr)
    lower, upper = (Curve.through(knots, end) for end in ends)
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
    lower, upper = weighted_elub(calibrator.apply(values), same, weights)
    support = Support(
        same_pairs=int(same.sum()),
        different_pairs=int((~same).sum()),
        independent_same=round(weights[same].sum()),
        independent_different=round(weights[~same].sum()),
        sources=sources,
    )
    return Calibration(method, calibrator, bool(lower_is_alike), lower, upper, support)


def _method(name: str) -> type[Calibrator]:
    if name not in METHODS:
        raise EvidenceError(f"unknown calibration method {name!r}: use {', '.join(METHODS)}")
    return METHODS[name]


def _oriented(scores: Floats, lower_is_alike: bool) -> Floats:
    return -scores if lower_is_alike else scores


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
