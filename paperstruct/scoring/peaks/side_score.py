"""The default method's score for one side against another.

It weighs one stock against an unrelated one, which may have a fabric of the same design. Both are
sums over the rotations that were found. At each, either side leads in turn, so that the score does
not depend on their order.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from paperstruct.scoring.compiled import inlined
from paperstruct.scoring.model import Model
from paperstruct.scoring.peaks.alignment import (
    ALIGNMENT,
    MAX_STARTS,
    ROTATIONS,
    ROTATIONS_KEPT,
    Alignment,
    find_turns,
    follow,
    merit_of,
    start,
)
from paperstruct.scoring.peaks.arithmetic import log_sum, square, times
from paperstruct.scoring.peaks.distortion import PRIORS, SEARCH_ALPHA_SD, plausibility, priors
from paperstruct.scoring.peaks.marks import MAX_SCORED_MARKS, SideMarks
from paperstruct.scoring.peaks.missing_marks import TERMS, Expectation, ScoredSide, absence

# The search takes a rotation as known to within its deviation. It could have been any at all.
_TURN_LOG_PRIOR = math.log(math.sqrt(2 * math.pi) * SEARCH_ALPHA_SD / math.pi)  # derived

# One pair of sides. The best alignment takes the first's frequency z to u z + v conj(z).
FIT = np.dtype(
    [
        ("score", "f8"),
        ("u", "c16"),  # 0, and so is v, if no mark agrees
        ("v", "c16"),
        ("variance", "f8"),  # of the distortion's scale
        ("ways_up", "f8", 2),  # the best alignment's log-likelihood without a mirror, and with one
        ("partners", "i8", MAX_SCORED_MARKS),  # for each of the first's marks, the second's, or -1
    ]
)
Fits = NDArray[np.void]

# What one thread's loops write to, since they allocate nothing.
_WORKSPACE = np.dtype(
    [
        ("tried", ALIGNMENT, MAX_STARTS),
        ("forth", ALIGNMENT, 2 * ROTATIONS_KEPT),  # with the first side leading
        ("back", ALIGNMENT, 2 * ROTATIONS_KEPT),
        ("best", ROTATIONS),
        ("priors", PRIORS),
        ("terms", TERMS),
    ]
)
Workspace = NDArray[np.void]


class _Weights(NamedTuple):
    """Log-likelihoods of the marks, against marks that lie at random."""

    stock: float
    lookalike: float


def workspace(model: Model) -> Workspace:
    space = np.zeros(1, _WORKSPACE)
    space["priors"] = priors(model)
    return space


@inlined
def fit_sides(
    a: ScoredSide, b: ScoredSide, either_face: bool, model: Model, space: np.record, fit: np.record
) -> None:
    """Fill `fit`. With `either_face`, one side may be the face that the other does not show."""
    nowhere = Expectation(0j, 0j, 0.0, 0.0)
    stock = best = _faces(a, b, nowhere, nowhere, 0.0, 0.0, either_face, model).stock
    unrelated, fit.u, fit.v, fit.variance = 0.0, 0j, 0j, math.inf
    count = _start_at_best_turns(a.marks, b.marks, either_face, model, space)
    follow(a.marks, b.marks, space.forth, count, MAX_SCORED_MARKS, either_face, model)
    follow(b.marks, a.marks, space.back, count, MAX_SCORED_MARKS, either_face, model)
    fit.ways_up[:] = -math.inf
    for k in range(count):
        forth, back, way_up = space.forth[k], space.back[k], int(space.forth[k].mirrored)
        weights = _aligned(a, b, forth, back, either_face, model, space.priors)
        stock, unrelated = log_sum(stock, weights.stock), log_sum(unrelated, weights.lookalike)
        fit.ways_up[way_up] = max(fit.ways_up[way_up], weights.stock)
        if weights.stock > best:
            best = weights.stock
            _describe(forth, back, fit)
    fit.score = stock - unrelated


@inlined
def _start_at_best_turns(
    a: SideMarks, b: SideMarks, either_face: bool, model: Model, space: np.record
) -> int:
    """Start an alignment each way at the rotations that are worth it, and count those."""
    # The sparser side's marks are looked for among the other's.
    lead, other = (b, a) if b.expected < a.expected else (a, b)
    led, reverse = (
        (space.back, space.forth) if b.expected < a.expected else (space.forth, space.back)
    )
    find_turns(lead, other, either_face, model, space.tried, space.best)
    count = 0
    for way_up in range(2):
        for rank in range(ROTATIONS_KEPT):
            if space.best.merit[way_up, rank] > 0:
                turn, mirrored = space.best.turn[way_up, rank], way_up == 1
                start(led[count], turn, mirrored)
                # A turn after a mirror is its own inverse.
                start(reverse[count], turn if mirrored else turn.conjugate(), mirrored)
                count += 1
    return count


@inlined
def _aligned(
    a: ScoredSide,
    b: ScoredSide,
    forth: Alignment,
    back: Alignment,
    either_face: bool,
    model: Model,
    priors: np.record,
) -> _Weights:
    """Weigh the agreeing and missing marks at one rotation, and the distortion that they need."""
    in_b = Expectation(forth.u, forth.v, forth.gain, 0.0)
    in_a = Expectation(back.u, back.v, back.gain, 0.0)
    same_face = (forth.evidence[0] + back.evidence[0]) / 2
    other_face = (forth.evidence[1] + back.evidence[1]) / 2
    marks = _faces(a, b, in_b, in_a, same_face, other_face, either_face, model)
    stock_forth, lookalike_forth = plausibility(forth, model, priors)
    stock_back, lookalike_back = plausibility(back, model, priors)
    return _Weights(
        _TURN_LOG_PRIOR + marks.stock + (stock_forth + stock_back) / 2,
        _TURN_LOG_PRIOR
        + marks.lookalike
        + (lookalike_forth + lookalike_back) / 2
        + model.lookalike_odds,
    )


@inlined
def _faces(
    a: ScoredSide,
    b: ScoredSide,
    in_b: Expectation,
    in_a: Expectation,
    same_face: float,
    other_face: float,
    either_face: bool,
    model: Model,
) -> _Weights:
    """Weigh the marks as of one face or, with `either_face`, perhaps of opposite faces.

    A sheet that was formed between two fabrics shows each far more weakly on its far face.
    """
    same = _marks(a, b, in_b, in_a, same_face, model)
    if not either_face:
        return same
    in_b = Expectation(in_b.u, in_b.v, 0.0, model.far_face_loss)
    in_a = Expectation(in_a.u, in_a.v, 0.0, model.far_face_loss)
    other = _marks(a, b, in_b, in_a, other_face, model)
    return _Weights(
        log_sum(same.stock, other.stock + model.far_face_odds),
        log_sum(same.lookalike, other.lookalike + model.far_face_odds),
    )


@inlined
def _marks(
    a: ScoredSide,
    b: ScoredSide,
    in_b: Expectation,
    in_a: Expectation,
    agreement: float,
    model: Model,
) -> _Weights:
    """Return the agreeing marks' evidence, less that of the marks that either side lacks."""
    from_b, from_a = absence(a, b, in_b, model), absence(b, a, in_a, model)
    share = (from_a.missing + from_b.missing) / (from_a.pattern + from_b.pattern + 1)
    # One side may carry waves that are not its paper's, such as a print too faint to be known.
    foreign = math.exp(model.foreign_odds) * (from_a.likelihood + from_b.likelihood)
    missing = max(-math.log(from_a.likelihood * from_b.likelihood + foreign), 0.0)
    missing = model.missing_limit * math.log1p(missing / model.missing_limit)
    return _Weights(
        agreement - missing - model.missing_share_weight * share,
        model.lookalike_agreement * agreement - model.lookalike_missing * missing,
    )


@inlined
def _describe(forth: Alignment, back: Alignment, fit: np.record) -> None:
    """Keep whichever of the two alignments has the more evidence, as a map from the first side."""
    if merit_of(forth) >= merit_of(back):
        fit.u, fit.v = forth.u, forth.v
        fit.variance = forth.v_variance if forth.mirrored else forth.u_variance
        for i in range(MAX_SCORED_MARKS):
            fit.partners[i] = forth.partners[i]
        return
    u, v = back.u, back.v
    area = square(u) - square(v)
    fit.u, fit.v = times(u.conjugate(), 1 / area), times(v, -1 / area)
    fit.variance = back.v_variance if back.mirrored else back.u_variance
    fit.partners[:] = -1
    for j in range(MAX_SCORED_MARKS):
        if back.partners[j] >= 0:
            fit.partners[back.partners[j]] = j
