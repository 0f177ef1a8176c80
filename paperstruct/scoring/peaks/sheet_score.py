"""The default method's score for pairs of sheets, from the fits of their sides."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from paperstruct.arrays import Floats, Indices
from paperstruct.features.signature import MARK, Marks, is_listed
from paperstruct.features.spectrum.detection_limit import LOG_STEP, MIN_LOG_VOLUME, SHAPE
from paperstruct.scoring.compiled import compile_aside, compiled, inlined
from paperstruct.scoring.method import Stack
from paperstruct.scoring.model import MODEL, Model
from paperstruct.scoring.peaks.both_faces import paper_marks
from paperstruct.scoring.peaks.marks import Weighed, weighed
from paperstruct.scoring.peaks.missing_marks import DetectionLimit, ScoredSide
from paperstruct.scoring.peaks.side_score import FIT, Fits, Workspace, fit_sides, workspace

_PAIRS_AT_ONCE = 4096  # under a second's work, since a compiled loop cannot be interrupted
_SHEETS_IN_CACHE = 4  # their detection limits are read again, and fit in a core's 512 KB


class SideArrays(NamedTuple):
    """What the compiled loops read of many sheets. Sheet k has the sides 2k and 2k + 1."""

    two_sided: NDArray[np.bool_]  # of each sheet
    marks: Weighed
    scan: Indices  # each side's row in these two, which versions of one side share:
    ceilings: DetectionLimit
    noise: Floats  # the lowest detection limit of each


@dataclass(frozen=True, eq=False)
class PreparedSheets:
    """Sheets that are ready to be scored."""

    marks: Marks  # [sheet, side, mark], as in the signatures
    used: Indices  # [sheet, side]: which of the sheet's sides each of those is
    sides: SideArrays
    model: Model

    @classmethod
    def of(cls, stack: Stack, model: Model) -> "PreparedSheets":
        marks = paper_marks(stack.data["marks"], stack.data["tint"], stack.two_sided)
        used = (np.arange(len(marks))[:, None], sides_used(stack.data["marks"]))
        marks, ceilings = marks[used], stack.data["ceiling"][used].reshape(-1, *SHAPE)
        noise = MIN_LOG_VOLUME + LOG_STEP * ceilings.min(axis=(1, 2))
        scans = np.arange(len(noise))
        two_sided = stack.two_sided & (used[1][:, 0] != used[1][:, 1])
        sides = SideArrays(two_sided, weighed(marks, model).ravel(), scans, ceilings, noise)
        return cls(marks, used[1], sides, model)

    def __len__(self) -> int:
        return len(self.marks)

    def take(self, rows: Indices, ignored: NDArray[np.bool_]) -> "PreparedSheets":
        """Return some sheets without some marks. Detection limits stay, so none is missed there."""
        sides = self.sides._replace(
            two_sided=self.sides.two_sided[rows],
            marks=weighed(self.marks[rows], self.model, ignored).ravel(),
            scan=self.sides.scan.reshape(-1, 2)[rows].ravel(),
        )
        return PreparedSheets(self.marks[rows], self.used[rows], sides, self.model)


def sides_used(marks: Marks) -> Indices:
    """Return each sheet's two sides, or twice the one that is not wholly hidden, as by print."""
    seen = np.count_nonzero(is_listed(marks), axis=-1) > 0
    return np.where(seen.all(axis=1, keepdims=True), (0, 1), seen.argmax(axis=1, keepdims=True))


def all_pairs(a: PreparedSheets, b: PreparedSheets) -> Floats:
    """Score every sheet of `a` against every sheet of `b`."""
    i, j = np.divmod(np.arange(len(a) * len(b)), len(b) or 1)
    return pair_scores(a, i, b, j).reshape(len(a), len(b))


def pair_scores(a: PreparedSheets, i: Indices, b: PreparedSheets, j: Indices) -> Floats:
    """Score each sheet `a[i]` against the sheet `b[j]`, by their best pairing of sides."""
    scores, space, fits = np.empty(len(i)), workspace(a.model), np.zeros((2, 2), FIT)
    order = np.argsort(j // _SHEETS_IN_CACHE, kind="stable")
    for start in range(0, len(i), _PAIRS_AT_ONCE):
        part = order[start : start + _PAIRS_AT_ONCE]
        ours, theirs, found = i[part].astype(np.intp), j[part].astype(np.intp), np.empty(len(part))
        _score_all(a.sides, ours, b.sides, theirs, a.model, space, fits, found)
        scores[part] = found
    return scores


def side_fits(a: PreparedSheets, i: int, b: PreparedSheets, j: int) -> Fits:
    """Fit one pair of sheets, as [side of a, side of b]. A side that is not there has no fit."""
    fits, ours, theirs = np.zeros((2, 2), FIT), np.array([i], np.intp), np.array([j], np.intp)
    _score_all(a.sides, ours, b.sides, theirs, a.model, workspace(a.model), fits, np.empty(1))
    return fits


def start_compiling() -> bool:
    """Return whether the score has yet to be compiled. If so, another process starts on it."""
    return compile_aside(_score_all, _score_blank_sheet)


def _score_blank_sheet() -> None:
    parts = {
        "marks": np.zeros((1, 2, 1), MARK),
        "ceiling": np.zeros((1, 2, *SHAPE), np.uint8),
        "tint": np.zeros((1, 2, 1), np.complex64),
    }
    stack = Stack.joined({name: Stack(data, np.ones(1, bool)) for name, data in parts.items()})
    blank = PreparedSheets.of(stack, MODEL)
    all_pairs(blank, blank)


@compiled
def _score_all(
    a: SideArrays,
    i: Indices,
    b: SideArrays,
    j: Indices,
    model: Model,
    space: Workspace,
    fits: Fits,
    scores: Floats,
) -> None:
    terms = space[0].terms
    for k in range(len(scores)):
        ours, theirs = 1 + a.two_sided[i[k]], 1 + b.two_sided[j[k]]
        # Where a sheet shows both faces, one of them is the face that the other shows.
        either_face, scores[k] = ours == theirs == 1, -math.inf
        for q in range(ours):
            for r in range(theirs):
                x, y = 2 * i[k] + q, 2 * j[k] + r
                own = ScoredSide(a.marks[x], a.ceilings[a.scan[x]], a.noise[a.scan[x]], terms)
                other = ScoredSide(b.marks[y], b.ceilings[b.scan[y]], b.noise[b.scan[y]], terms)
                fit_sides(own, other, either_face, model, space[0], fits[q, r])
                scores[k] = max(scores[k], fits[q, r].score)
        if ours == theirs == 2:
            straight = both_sides(fits[0, 0], fits[1, 1], model)
            scores[k] = max(straight, both_sides(fits[0, 1], fits[1, 0], model))


@compiled
def both_sides(first: np.record, second: np.record, model: Model) -> float:
    """Combine the scores of two pairs of sides, which share one distortion if of one stock."""
    score = float(model.side_weight * (first.score + second.score))
    variance = first.variance + second.variance + model.sides_sd**2
    if variance == math.inf:  # a pair has no agreeing mark
        return score
    (long_1, short_1), (long_2, short_2) = _log_stretches(first), _log_stretches(second)
    squares = ((long_1 - long_2) ** 2 + (short_1 - short_2) ** 2) / 2
    return score - model.sides_disagree_weight * math.log1p(squares / variance)


@inlined
def _log_stretches(fit: np.record) -> tuple[float, float]:
    """Return the log stretches along the distortion's two axes. No turn or mirror alters them."""
    return math.log(abs(fit.u) + abs(fit.v)), math.log(abs(abs(fit.u) - abs(fit.v)))
