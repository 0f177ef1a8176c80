"""From score to a log10 LR that is monotone, finite and no stronger than the data support."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import islice
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike

from paperstruct.arrays import Flags, Floats
from paperstruct.display import Brief
from paperstruct.errors import CalibrationError, EvidenceError
from paperstruct.evidence.calibration.bounds import tally_elub
from paperstruct.evidence.calibration.condensing import condensed, score_order
from paperstruct.evidence.calibration.confidence_limits import rising_limits
from paperstruct.evidence.calibration.curves import Curve, Gaussian, Kde, Pav
from paperstruct.evidence.calibration.interval import (
    BAND_NOTES,
    CONFIDENCE,
    REFITS,
    Band,
    band_knots,
)
from paperstruct.evidence.calibration.logistic import Logistic, fit_together
from paperstruct.evidence.checks import Indices, Sample, as_numbers, labelled
from paperstruct.evidence.docstrings import documented
from paperstruct.evidence.measures.discrimination import tally
from paperstruct.evidence.sources import LEVEL, RESAMPLES, PairNames, Sources

FORMAT = "paperstruct-score-calibration"
VERSION = 1
# Refits are made together up to this many rows in all, which stay in the processor's cache.
_BATCH_ROWS = 30_000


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
class Calibration(Brief, shows="method lower_log10_lr upper_log10_lr support.sources"):
    """A fitted calibrator with its bounds. `calibrator` and `band` take distances negated.

    A fusion from a table has the names of its `columns`, and `lower_is_alike` for each of them.
    """

    method: str
    calibrator: Calibrator
    lower_is_alike: bool | tuple[bool, ...]
    lower_log10_lr: float
    upper_log10_lr: float
    support: Support
    band: Band | None = None
    band_kind: str | None = None  # a key of `BAND_NOTES`, where there is a band
    columns: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not -np.inf < self.lower_log10_lr <= 0 <= self.upper_log10_lr < np.inf:
            raise EvidenceError("the bounds must be finite and lie on either side of LR = 1")
        directions = np.asarray(self.lower_is_alike)
        shape = (len(self.columns),) if self.columns else ()
        if directions.dtype != bool or directions.shape != shape:
            raise EvidenceError("lower_is_alike must be true or false, for each of any columns")
        if self.band is not None and self.band_kind not in BAND_NOTES:
            raise EvidenceError(f"band_kind is {self.band_kind!r}, not {' or '.join(BAND_NOTES)}")

    def apply(self, scores: ArrayLike | Mapping[str, ArrayLike]) -> Floats:
        """Return a bounded log10 LR for each score. Distances are given as they are.

        A fusion takes its scores along the last axis, or as a mapping from its `columns`' names.
        """
        unbounded = self.calibrator.apply(self._similarities(scores))
        return np.clip(unbounded, self.lower_log10_lr, self.upper_log10_lr)

    def at_bound(self, scores: ArrayLike) -> Flags:
        """Whether each LR is a bound: the most that the data support, and not an estimate."""
        return np.isin(self.apply(scores), (self.lower_log10_lr, self.upper_log10_lr))

    def in_gap(self, scores: ArrayLike) -> Flags:
        """Whether each score lies between the classes, where its LR is the model's guess alone."""
        low, high = self.support.gap_low, self.support.gap_high
        if low is None or high is None:
            return np.zeros(self.apply(scores).shape, dtype=np.bool_)
        values = as_numbers(scores)
        return np.asarray((low < values) & (values < high))

    def interval(self, scores: ArrayLike) -> tuple[Floats, Floats]:
        """Return the ends of each log10 LR's interval. An end at a bound may lie beyond it.

        Show them under `interval_name`, since not every stored band is a confidence interval.
        """
        band = self._required_band()
        values, point = self._similarities(scores), self.apply(scores)
        return (
            np.minimum(band.lower.apply(values), point),
            np.maximum(band.upper.apply(values), point),
        )

    @property
    def interval_name(self) -> str:
        level = self._required_band().level
        return "refit range" if self.band_kind == REFITS else f"{100 * level:g}% interval"

    @property
    def interval_note(self) -> str:
        """What the interval is and is not, in sentences for a report."""
        self._required_band()
        return BAND_NOTES[str(self.band_kind)]

    @documented
    def interval_text(self, score: float, show: Callable[[float], str] = "{:.2f}".format) -> str:
        """Word one score's interval, marking its open ends.

        Parameters
        ----------
        score
            A single one.
        show
            Writes a log10 LR.
        """
        low, high = map(float, self.interval(score))
        below = " or less" if low <= self.lower_log10_lr else ""
        above = " or more" if high >= self.upper_log10_lr else ""
        return f"{show(low)}{below} to {show(high)}{above}"

    def _similarities(self, scores: Any) -> Floats:
        if self.columns and hasattr(scores, "keys"):
            columns = as_numbers([as_numbers(scores[c]) for c in self.columns if c in scores])
            scores = np.moveaxis(columns, 0, -1)
        values = as_numbers(scores)
        if self.columns and values.shape[-1:] != (len(self.columns),):
            raise EvidenceError(f"this fusion needs the scores {', '.join(self.columns)}")
        return _oriented(values, self.lower_is_alike)

    def _required_band(self) -> Band:
        if self.band is None:
            raise EvidenceError(
                "this calibration has no interval: fit one score, with its sources and resamples"
            )
        return self.band

    def to_dict(self) -> dict[str, Any]:
        """Return plain values for `json.dumps`, which `from_dict` restores to the last bit."""
        fields = {name: value for name, value in asdict(self).items() if value != ()}
        return {"format": FORMAT, "version": VERSION, **fields}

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
            band, lower = document["band"], document["lower_is_alike"]
            if band is not None:
                ends = {end: _restored(Curve, band[end]) for end in ("lower", "upper")}
                band = Band(**{**band, **ends})
            return cls(
                method=document["method"],
                calibrator=_restored(_method(document["method"]), document["calibrator"]),
                lower_is_alike=tuple(lower) if isinstance(lower, list | tuple) else lower,
                lower_log10_lr=document["lower_log10_lr"],
                upper_log10_lr=document["upper_log10_lr"],
                support=Support(**document["support"]),
                band=band,
                band_kind=document.get("band_kind", None if band is None else REFITS),
                columns=tuple(map(str, document.get("columns", ()))),
            )
        except KeyError as error:
            raise CalibrationError(f"the calibration is damaged: it lacks {error}") from error
        except (AttributeError, TypeError, ValueError) as error:
            raise CalibrationError(f"the calibration is damaged: {error}") from error


@documented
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
    """Fit a calibrator and its bounds, and the confidence interval of its LRs.

    Parameters
    ----------
    scores
        One for each compared pair, or as [pair, system] to fuse systems by logistic regression.
        Scores that do not rise with similarity give LR = 1 throughout.
    sources
        As `(source_a, source_b)`. Each source, and each pair of sources, counts once however many
        rows it has. Pass None only if no two rows share a source; there is then no interval.

    Examples
    --------
    >>> from paperstruct.evidence import all_pairs
    >>> pairs = all_pairs(np.repeat(np.arange(30), 3))  # 30 sources, 3 items each
    >>> scores = np.random.default_rng(0).normal(8.0 * pairs.same_source)
    >>> fitted = fit_calibration(scores, pairs.same_source, sources=pairs.sources, resamples=0)
    >>> fitted.apply([0, 8, 20]).round(1).tolist()  # log10 LRs, held to what 30 sources support
    [-1.5, 2.5, 2.5]
    >>> fitted.at_bound([4, 20]).tolist()
    [False, True]
    """
    values, same = labelled(scores, same_source, finite=True, columns=True)
    if sources is None:
        return fit_weighted(values, same, np.ones(len(same)), method, lower_is_alike)
    coded = Sources.of(sources, same)
    coded.require_enough("a calibration")
    fitted = fit_weighted(
        values, same, coded.weights(), method, lower_is_alike, sources=coded.count
    )
    if resamples == 0 or values.ndim == 2:
        return fitted

    band = _band(fitted, _oriented(values, lower_is_alike), coded, resamples, level, seed)
    return replace(fitted, band=band, band_kind=CONFIDENCE)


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
    calibrator, lower, upper = next(bounded_fits(iter([(values, same, weights)]), method))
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


def bounded_fits(
    samples: Iterator[Sample], method: str, near: Calibrator | None = None
) -> Iterator[tuple[Calibrator, float, float]]:
    """Yield the calibrator of each sample, with its lower and upper bound."""
    for first in samples:
        fusing = first[0].ndim == 2
        if fusing and first[0].shape[1] == 1:
            raise EvidenceError("fusion needs two or more columns: pass one score as a flat array")
        if fusing and method != "logistic":
            raise EvidenceError(f"only the 'logistic' method fuses several scores, not {method!r}")
        batch = [first, *islice(samples, _BATCH_ROWS // first[0].size)]
        calibrators = (
            fit_together(batch, near=near if isinstance(near, Logistic) else None)
            if method == "logistic"
            else [_method(method).fit(x, same, weights=weights) for x, same, weights in batch]
        )
        for calibrator, (scores, same, weights) in zip(calibrators, batch, strict=True):
            yield calibrator, *tally_elub(tally(calibrator.apply(scores), same, weights))


def _method(name: str) -> type[Calibrator]:
    if name not in METHODS:
        raise EvidenceError(f"unknown calibration method {name!r}: use {', '.join(METHODS)}")
    return METHODS[name]


def _oriented(scores: Floats, lower_is_alike: bool | tuple[bool, ...]) -> Floats:
    return np.where(lower_is_alike, -scores, scores)


def _band(
    fitted: Calibration, scores: Floats, coded: Sources, resamples: int, level: float, seed: int
) -> Band:
    """Return the wider of two intervals at each score, since each sees what the other cannot.

    Refits on resampled sources see that pairs share sources, but all share the calibrator's shape,
    and none holds an overlap that the study lacks. The limits assume no shape, but take pairs of
    sources to be independent.
    """
    order = score_order(scores, coded.same)
    scores, coded = scores[order], coded[order]
    same, weights = coded.same, coded.weights()
    knots, bounds = band_knots(scores, same), (fitted.lower_log10_lr, fitted.upper_log10_lr)

    def resample(copies: Indices) -> Sample:
        rows = np.flatnonzero(copies > 0)
        drawn = scores[rows], same[rows], weights[rows] * copies[rows]
        values, labels, shares = condensed(*drawn, fitted.method)
        # A resample stands for a study of the same size, so it gets the same independent counts.
        shares[labels] *= fitted.support.independent_same / shares[labels].sum()
        shares[~labels] *= fitted.support.independent_different / shares[~labels].sum()
        return values, labels, shares

    samples = map(resample, coded.resamples(resamples, seed))
    refits = bounded_fits(samples, fitted.method, near=fitted.calibrator)
    draws = [np.clip(refit.apply(knots), lower, upper) for refit, lower, upper in refits]
    low, high = np.clip(coded.interval(draws, level), *bounds)
    least, most = rising_limits(knots, scores, same, weights, bounds=bounds, level=level)
    # Where a limit would fall, it is moved outwards.
    lower = Curve.through(knots, np.minimum.accumulate(np.minimum(low, least)[::-1])[::-1])
    return Band(lower, Curve.through(knots, np.maximum(high, most)), level, resamples, seed)


def _restored(kind: Callable[..., Any], fields: Mapping[str, Any]) -> Any:
    """Restore a calibrator from its fields, which are numbers and sequences of numbers."""
    return kind(
        **{
            name: tuple(map(float, value)) if isinstance(value, list | tuple) else float(value)
            for name, value in fields.items()
        }
    )
