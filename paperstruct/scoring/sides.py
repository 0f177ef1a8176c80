"""The default method's score for one side against another."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from paperstruct.scoring.absence import Ceiling, Side, absence
from paperstruct.scoring.alignment import (
    SCORED,
    Turns,
    Weighed,
    chance_density,
    find_turns,
    follow,
    workspace,
)
from paperstruct.scoring.compiled import compiled
from paperstruct.scoring.distortion import SEARCH_ALPHA_SD, log_sum, plausibility
from paperstruct.scoring.model import Model

# The search takes a rotation as known to within its deviation. It could have been any at all.
_ANY_TURN = math.log(math.sqrt(2 * math.pi) * SEARCH_ALPHA_SD / math.pi)  # derived

_HOPELESS = 6.0  # chosen: a rotation this far behind the best is not followed to the end

# One pair of sides. The best alignment takes the first's frequency z to u z + v conj(z).
FIT = np.dtype(
    [
        ("score", "f8"),
        ("u", "c16"),  # 0, and so is v, if no mark agrees
        ("v", "c16"),
        ("variance", "f8"),  # of the distortion's scale
        ("ways_up", "f8", 2),  # the best alignment's log-likelihood without a mirror, and with one
        ("partners", "i8", SCORED),  # for each of the first's marks, the second's, or -1
    ]
)
Fits = NDArray[np.void]
Rows = NDArray[np.intp]


class Sides(NamedTuple):
    """What the score reads of many sides."""

    marks: Weighed
    scan: NDArray[np.intp]  # each side's row in these two, which versions of one side share:
    ceilings: Ceiling
    noise: NDArray[np.float64]  # the lowest of each ceiling


def fit_sides(a: Sides, rows_a: Rows, b: Sides, rows_b: Rows, model: Model) -> Fits:
    """Each pair of rows, with the side of `a` leading."""
    fits = np.zeros(len(rows_a), FIT)
    _fit_all(a, rows_a, b, rows_b, model, *workspace(), fits)
    return fits


@compiled
def _fit_all(
    a: Sides,
    rows_a: Rows,
    b: Sides,
    rows_b: Rows,
    model: Model,
    partners: Rows,
    turns: Turns,
    fits: Fits,
) -> None:
    for k in range(len(fits)):
        i, j = rows_a[k], rows_b[k]
        lead = Side(a.marks[i], a.ceilings[a.scan[i]], a.noise[a.scan[i]])
        other = Side(b.marks[j], b.ceilings[b.scan[j]], b.noise[b.scan[j]])
        _fit(lead, other, model, partners, turns, fits[k])


@compiled
def _fit(a: Side, b: Side, model: Model, partners: Rows, turns: Turns, fit: np.record) -> None:
    """Weigh one stock against an unrelated one, which may have a fabric of the same design."""
    missing, missing_share = _absent(a, b, 0j, 0j, 0.0, model)
    stock = best = missing - model.missing_share_weight * missing_share  # with no mark agreeing
    unrelated, chance = 0.0, chance_density(a.marks, b.marks, model)
    least_merit = max(find_turns(a.marks, b.marks, model, partners, turns) - _HOPELESS, 0.0)
    for mirrored in range(2):
        fit.ways_up[mirrored] = -math.inf
        for rotation in turns[mirrored]:
            if rotation.merit <= least_merit:
                continue
            turn = rotation.turn
            found = follow(a.marks, b.marks, turn, mirrored, chance, model, partners)
            u, v = (1 + found.alpha) * turn, found.beta * turn.conjugate()
            if mirrored:
                u, v = v, u
            # The other face of a sheet is mirrored, and shows its two fabrics in other strengths.
            odd = math.log(model.odd_face)
            same_face, other_face = (odd, 0.0) if mirrored else (0.0, odd)
            agreement = log_sum(same_face + found.same_face, other_face + found.other_face)
            missing, missing_share = _absent(a, b, u, v, found.gain, model)
            against = missing - model.missing_share_weight * missing_share
            within_stock, between_lookalikes = plausibility(found.shifts, model)

            as_stock = _ANY_TURN + agreement + against + within_stock
            as_lookalike = model.lookalike_agreement * agreement
            as_lookalike += model.lookalike_missing * missing
            as_lookalike += _ANY_TURN + model.lookalike_odds + between_lookalikes
            stock, unrelated = log_sum(stock, as_stock), log_sum(unrelated, as_lookalike)
            fit.ways_up[mirrored] = max(fit.ways_up[mirrored], as_stock)
            if as_stock > best:
                best, fit.u, fit.v, fit.variance = as_stock, u, v, found.variance
                for i in range(SCORED):
                    fit.partners[i] = partners[i]
    fit.score = stock - unrelated


@compiled
def _absent(
    a: Side, b: Side, u: complex, v: complex, gain: float, model: Model
) -> tuple[float, float]:
    """The log-likelihood of each side's spectrum at the other's marks, and the share missing."""
    noise, inverse = max(a.noise, b.noise), 1 / ((abs(u) ** 2 - abs(v) ** 2) or 1.0)
    from_b = absence(a.marks, b, u, v, gain, noise, model)
    from_a = absence(b.marks, a, u.conjugate() * inverse, -v * inverse, -gain, noise, model)
    share = (from_a.missing + from_b.missing) / (from_a.pattern + from_b.pattern + 1)
    against = -(from_a.log_likelihood + from_b.log_likelihood)
    return -model.missing_limit * math.log1p(against / model.missing_limit), share
