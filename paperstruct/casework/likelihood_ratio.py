"""The likelihood ratio of a questioned sheet against all the known sheets.

The known sheets are sorted into stocks. A stock's score is the mean over its sheets, and gives the
stock's LR. The case's LR is the mean of those, each weighted by its share of the sheets: under H1,
the questioned sheet is of each stock as often as a known sheet is.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from statistics import fmean
from typing import TYPE_CHECKING, Any

import numpy as np

from paperstruct.arrays import Floats
from paperstruct.casework.calibration.calibration import CaseCalibration
from paperstruct.casework.calibration.case_reference import CaseReference
from paperstruct.casework.exhibits.exhibit import Exhibit
from paperstruct.casework.exhibits.stocks import Groups
from paperstruct.display import Brief
from paperstruct.errors import EvidenceError, some_of
from paperstruct.evidence import VerbalScale
from paperstruct.evidence.calibration.fit import Support
from paperstruct.scoring import Method

if TYPE_CHECKING:
    from paperstruct.scoring.peaks.scale_search import OtherScale

RULE = "mean score within each stock; mean LR over the stocks, by their shares of the sheets"
_MAX_SCALE_SHEETS = 3  # of a stock: each is tried at 150 scales, and more would tell no more
_LOG10_LR_OF_ONE_FACE = -0.5  # chosen: about 1/3, which a low score gets where two faces differ


@dataclass(frozen=True)
class LargerCollection:
    """What it would take for a bound to pass into the next verbal band.

    It is an estimate, which holds if no added comparison misleads.
    """

    log10_lr: float  # the edge of that band
    sources: int  # towards H2, only those with two sheets or more count
    sources_now: int  # counted likewise


@dataclass(frozen=True)
class LikelihoodRatio:
    log10_lr: float
    interval: tuple[float, float]
    interval_name: str  # not every calibration holds a confidence interval
    open_ends: tuple[bool, bool]  # the interval's end rests on a bound, and may lie beyond
    at_bound: bool  # the most that the collection supports, and not an estimate
    in_gap: bool  # no reference pair scored like this
    verbal: str
    verbal_interval: tuple[str, str]  # the bands of the interval's ends
    verbal_bands: int  # how many the interval spans
    larger_collection: LargerCollection | None  # at a bound
    other_face: bool  # a low score says little, as the scans may show opposite faces of one paper


@dataclass(frozen=True)
class Stock:
    """Known sheets that are alike. `score` is the one that is calibrated, if there is an LR."""

    sheets: tuple[str, ...]
    share: float
    score: float
    log10_lr: float | None = None


@dataclass(frozen=True, eq=False)
class Weighing(Brief, shows="stocks log10_lr lr.at_bound objections"):
    """The stocks and their LR. With a calibration or database, `lr` or `objections` is set."""

    stocks: tuple[Stock, ...]
    other_scale: "OtherScale | None"
    one_piece: bool  # whether the questioned sheet is one of the known ones
    objections: tuple[str, ...]
    calibration: CaseCalibration | None  # of the stock that counts most
    collection_scores: tuple[float, ...] = ()  # of each known sheet
    lr: LikelihoodRatio | None = None

    @property
    def log10_lr(self) -> float | None:
        return None if self.lr is None else self.lr.log10_lr

    @property
    def score(self) -> float:
        """The score that the LR rests on, or that of the stock which counts most."""
        return max(self.stocks, key=lambda stock: stock.share * 10 ** (stock.log10_lr or 0)).score

    def describe(self) -> dict[str, Any]:
        return {
            "log10_lr": self.log10_lr,
            "likelihood_ratio": self.lr and asdict(self.lr),
            "score_behind_lr": self.lr and self.score,
            "no_lr_because": self.objections,
            "known_rule": RULE,
            "stocks": [asdict(stock) for stock in self.stocks],
            "collection_scores": self.collection_scores,
            "other_scale": self.other_scale and asdict(self.other_scale),
        }


@dataclass(frozen=True, eq=False)
class Evidence:
    """A questioned sheet's plain scores against the known sheets, and what else bears on them."""

    questioned: Exhibit
    known: Sequence[Exhibit]
    method: Method
    scores: Sequence[float]
    stocks: Groups  # of `known`
    not_compared: Sequence[Exhibit] = ()  # known sheets that show too little
    one_piece: bool = False
    scale_is_borne_out: bool = False  # the questioned sheet agrees with other paper as stated
    workers: int | None = None

    def sheets_of(self, stock: Sequence[int]) -> list[Exhibit]:
        return [self.known[row] for row in stock]

    def other_scale(self) -> "OtherScale | None":
        from paperstruct.scoring.peaks.scale_search import other_scale  # loads Numba

        stocks = [[i.sheet for i in self.sheets_of(s[:_MAX_SCALE_SHEETS])] for s in self.stocks]
        sheet, few = self.questioned.sheet, self.scale_is_borne_out
        return other_scale(sheet, stocks, mix_ups_only=few, workers=self.workers)


def weigh_evidence(
    evidence: Evidence,
    basis: CaseCalibration | CaseReference | None,
    objections: Sequence[str] = (),
) -> Weighing:
    """Give the LR, or add to the caller's `objections`. Without a `basis` there is neither."""
    scale, stocks = evidence.other_scale(), _stocks(evidence, evidence.scores)
    unweighed = Weighing(stocks, scale, evidence.one_piece, (), None)
    if basis is None:
        return unweighed
    try:
        calibrations = [_calibration(evidence, stock, basis) for stock in evidence.stocks]
    except EvidenceError as error:
        return replace(unweighed, objections=(*objections, str(error)))
    unweighed = replace(unweighed, calibration=calibrations[0])
    if found := (*_objections(evidence, basis, calibrations[0], scale), *objections):
        return replace(unweighed, objections=tuple(dict.fromkeys(found)))

    weighing = unweighed
    if evidence.method.has_collection_score:
        scores = _collection_scores(evidence, calibrations)
        weighing = replace(weighing, stocks=_stocks(evidence, scores), collection_scores=scores)
    weighing = _with_lr(weighing, evidence, calibrations)
    names = some_of([item.name for item in evidence.not_compared if not item.damaged])
    if names and (weighing.log10_lr or 0) < 0:
        why = f"{names} cannot be compared, and could be of the questioned sheet's stock"
        return replace(unweighed, objections=(f"{why}; rescan it, or leave it out of the case",))
    return weighing


def _calibration(
    evidence: Evidence, stock: Sequence[int], basis: CaseCalibration | CaseReference
) -> CaseCalibration:
    if isinstance(basis, CaseCalibration):
        return basis
    known = [item.sheet for item in evidence.sheets_of(stock)]
    return basis.calibration(evidence.questioned.sheet, known)


def _objections(
    evidence: Evidence,
    basis: CaseCalibration | CaseReference,
    calibration: CaseCalibration,
    scale: "OtherScale | None",
) -> Iterator[str]:
    if basis is calibration:
        yield from calibration.other_case(evidence.method, evidence.questioned, evidence.known)
    yield from calibration.other_signatures([evidence.questioned, *evidence.known])
    if evidence.one_piece:
        yield "it is for two sheets, and these are one piece of paper; give another sheet"
    if scale:
        yield (
            "the sheets would agree well if the questioned one's resolution were"
            f" {scale.factor:.3g} times what is stated; check both resolutions, and give the right"
            " one"
        )


def _stocks(evidence: Evidence, scores: Sequence[float]) -> tuple[Stock, ...]:
    """A known sheet that cannot be compared keeps its share, with an LR of 1."""
    total = len(evidence.known) + len(evidence.not_compared)
    return tuple(
        Stock(
            tuple(item.name for item in evidence.sheets_of(stock)),
            len(stock) / total,
            fmean(scores[row] for row in stock),
        )
        for stock in evidence.stocks
    )


def _collection_scores(
    evidence: Evidence, calibrations: Sequence[CaseCalibration]
) -> tuple[float, ...]:
    scores, questioned = list(evidence.scores), evidence.questioned.sheet
    for stock, calibration in zip(evidence.stocks, calibrations, strict=True):
        for row in stock:
            known = evidence.known[row].sheet
            scores[row] = calibration.reference.scores.score(questioned, known, scores[row])
    return tuple(scores)


def larger_collection(
    support: Support, log10_lr: float, scale: VerbalScale
) -> LargerCollection | None:
    """Estimate the collection that would take an LR at its bound into the next verbal band.

    An upper bound grows with the number of pairs of sources, and a lower one with the number of
    sources that give a same-source pair: see `evidence.elub`. The LR may be a share of the bound.
    Return None if it is 1, since more of such a collection would not help.
    """
    if log10_lr == 0 or support.sources is None:
        return None
    strength = 10 ** abs(log10_lr)
    edge = next((edge for edge in scale.edges if edge > strength), 10 * strength)
    if log10_lr < 0:
        now = support.independent_same
        return LargerCollection(-math.log10(edge), math.ceil((now + 1) * edge / strength - 1), now)
    pairs = (support.independent_different + 1) * edge / strength - 1
    sources = max(math.ceil(0.5 + math.sqrt(0.25 + 2 * pairs)), support.sources + 1)
    return LargerCollection(math.log10(edge), sources, support.sources)


def _with_lr(
    weighing: Weighing, evidence: Evidence, calibrations: Sequence[CaseCalibration]
) -> Weighing:
    stocks, ratios, one_face = weighing.stocks, [], []
    for stock, rows, calibration in zip(stocks, evidence.stocks, calibrations, strict=True):
        fitted = calibration.calibration
        values = np.array([fitted.apply(stock.score), *fitted.interval(stock.score)])
        parties = [evidence.questioned], evidence.sheets_of(rows)
        both_faces = any(all(item.sheet.faces == 2 for item in party) for party in parties)
        in_doubt = not (both_faces or calibration.conditions.opposite_faces)
        ratios.append(_allowing_for_the_other_face(values) if in_doubt else values)
        one_face.append(not both_faces and _LOG10_LR_OF_ONE_FACE < ratios[-1][0] < 0)
    each, shares = np.array(ratios), np.array([stock.share for stock in stocks])
    log10_lr, low, high = np.log10(shares @ 10**each + (1 - shares.sum())).tolist()

    main = int(np.argmax(shares * 10 ** each[:, 0]))  # the stock that the LR mostly rests on
    fitted, scale = calibrations[main].calibration, calibrations[main].verbal_scale
    at_bound = bool(fitted.at_bound(stocks[main].score)) and not one_face[main]
    # No larger collection takes a mean beyond the band that its other stocks hold it in.
    grows = at_bound and log10_lr * each[main, 0] > 0
    lr = LikelihoodRatio(
        log10_lr,
        (low, high),
        fitted.interval_name,
        (
            bool(each[main, 1] <= fitted.lower_log10_lr),
            bool(each[main, 2] >= fitted.upper_log10_lr),
        ),
        at_bound,
        bool(fitted.in_gap(stocks[main].score)),
        scale.label(log10_lr),
        (scale.label(low), scale.label(high)),
        int(np.ptp(scale.band([low, high]))) + 1,
        larger_collection(fitted.support, log10_lr, scale) if grows else None,
        bool(one_face[main]),
    )
    weighed = (replace(s, log10_lr=v) for s, v in zip(stocks, each[:, 0].tolist(), strict=True))
    return replace(weighing, stocks=tuple(weighed), calibration=calibrations[main], lr=lr)


def _allowing_for_the_other_face(log10_lrs: Floats) -> Floats:
    """Half of such pairs of one source show opposite faces, which may score as unrelated paper."""
    return np.asarray(np.maximum(log10_lrs, np.log10((1 + 10**log10_lrs) / 2)))
