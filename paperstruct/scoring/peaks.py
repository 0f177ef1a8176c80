"""The default method: how well two sheets' marks agree once one is turned and stretched."""

import cmath
import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from paperstruct.features import Sheet
from paperstruct.features.detection import FIRM
from paperstruct.features.spectrum import Image
from paperstruct.scoring.alignment import Fits, Marks, align
from paperstruct.scoring.method import (
    Pairing,
    Part,
    PeakPair,
    Scores,
    SideResult,
    Stack,
    side_pairings,
)

Array = NDArray[np.float64]

# Log weights as [both sheets have two sides, account, mirrored]. The other face of a sheet is
# mirrored and differs in strength; that is as likely as the same face only if a side is missing.
# Some scanners mirror, and some scans are poor, so nothing is ruled out.
_WEIGHTS = np.log([[[1, 0.1], [0.1, 1]], [[1, 0.1], [0.1, 0.01]]])
_NO_ALIGNMENT = -1.0  # log weight of one stock that shows no common mark
_LOOKALIKE_LOG_ODDS = 4.0  # against an unrelated stock having a fabric of the same design
_LOOKALIKE_DISCOUNT = 0.95  # below 1, so that more agreeing marks always count for something
_BATCH = 512  # pairs of sides aligned at once


@dataclass(frozen=True)
class PeakMethod:
    """`peaks`. Unrelated sheets score around or below 0. The score is not a likelihood ratio."""

    name: str = "peaks"
    part: Part = "marks"
    lower_is_alike: bool = False

    def prepare(self, stack: Stack) -> Stack:
        return stack

    def scores(self, a: Stack, b: Stack) -> Scores:
        i, j = np.divmod(np.arange(len(a) * len(b)), len(b))
        scores = _combine(*_pairing_evidence(a, i, b, j)).max(axis=0)
        return np.asarray(scores.reshape(len(a), len(b)))

    def pairings(self, questioned: Sheet, known: Sheet) -> list[Pairing]:
        pairings = []
        for pairs in side_pairings(questioned, known):
            details = [_detail(questioned, known, q, k, len(pairs) == 2) for q, k in pairs]
            score = _combine(*np.sum([evidence for _, evidence in details], axis=0))
            pairings.append(Pairing(float(score), tuple(side for side, _ in details)))
        return pairings


def _pairing_evidence(a: Stack, i: NDArray[np.intp], b: Stack, j: NDArray[np.intp]) -> Array:
    """The evidence for a stock and for a look-alike, as [which, pairing of sides, pair]."""
    both = a.two_sided[i] & b.two_sided[j]
    evidence = np.empty((2, 2, 2, len(i)))
    for side_a, side_b in np.ndindex(2, 2):
        # A lone side stands twice, and its second copy has the result of its first.
        fresh = (a.two_sided[i] | (side_a == 0)) & (b.two_sided[j] | (side_b == 0))
        evidence[:, side_a, side_b] = evidence[:, 0, 0]
        todo = np.flatnonzero(fresh)
        for start in range(0, len(todo), _BATCH):
            k = todo[start : start + _BATCH]
            fits = _align(a.data[i[k], side_a], b.data[j[k], side_b])[0]
            evidence[:, side_a, side_b, k] = _evidence(fits, both[k])
    each = evidence.reshape(2, 4, -1)
    return np.where(both, each + each[:, ::-1], each)


def _combine(stock: Array, lookalike: Array) -> Array:
    """Discount the agreement that another fabric of the same design would explain as well."""
    return stock - _LOOKALIKE_DISCOUNT * np.logaddexp(0, lookalike - _LOOKALIKE_LOG_ODDS)


def _align(a: Image, b: Image) -> tuple[Fits, NDArray[np.bool_]]:
    """Align tables of marks. The poorer side leads, whichever was given first."""
    swapped = a[..., 2].sum(axis=1, dtype=float) > b[..., 2].sum(axis=1, dtype=float)
    tied = np.flatnonzero(a[..., 2].sum(axis=1, dtype=float) == b[..., 2].sum(axis=1, dtype=float))
    swapped[tied] = [a[row].tobytes() > b[row].tobytes() for row in tied]
    lead, other = (np.where(swapped[:, None, None], *order) for order in ((b, a), (a, b)))
    return align(Marks.of(lead), Marks.of(other)), swapped


def _weighted(fits: Fits, values: Array, both: NDArray[np.bool_]) -> Array:
    weights = _WEIGHTS[both[fits.pair].astype(int), :, fits.mirrored.astype(int)]
    return np.asarray(np.logaddexp(*(values + weights.T)))


def _evidence(fits: Fits, both: NDArray[np.bool_]) -> Array:
    """For each pair of sides, its best fit as one stock and as a look-alike."""
    weights = _WEIGHTS[both.astype(int)].max(axis=2).T
    nothing = np.logaddexp(*(fits.unaligned + weights)) + _NO_ALIGNMENT
    best = np.full((2, len(both)), -np.inf)
    for row, values in zip(best, (fits.stock, fits.lookalike), strict=True):
        np.maximum.at(row, fits.pair, _weighted(fits, values, both))
    return np.asarray(np.logaddexp(best, nothing))


def _detail(
    questioned: Sheet, known: Sheet, q: int, k: int, both: bool
) -> tuple[SideResult, Array]:
    tables = questioned.sides[q].marks, known.sides[k].marks
    fits, (swapped,) = _align(tables[0][None], tables[1][None])
    evidence = _evidence(fits, np.array([both]))[:, 0]
    score = float(_combine(*evidence))
    if not len(fits.pair):
        return SideResult(q, k, score), evidence

    best = int(_weighted(fits, fits.stock, np.array([both])).argmax())
    mirrored = bool(fits.mirrored[best])
    # The whole map as z -> u z + v conj(z), from the questioned side to the known one.
    turn, (alpha, beta) = complex(fits.turn[best]), fits.distortion[best]
    u, v = (1 + alpha) * turn, beta * turn.conjugate()
    if mirrored:
        u, v = v, u
    links = [(int(i), int(j)) for i, j in enumerate(fits.partner[best]) if j >= 0]
    if swapped:
        u, v = np.array([u.conjugate(), -v]) / (abs(u) ** 2 - abs(v) ** 2)
        links = [(j, i) for i, j in links]
    own, theirs = (table[:, 0] + 1j * table[:, 1] for table in tables)
    moved = u * own + v * own.conj()

    main, minor = (v, u) if mirrored else (u, v)
    # Frequencies grow where lengths shrink. The axis is the one that changed more.
    axis = (cmath.phase(main) + cmath.phase(minor)) / 2
    changes = [
        (100 * (1 / (abs(main) + abs(minor)) - 1), axis),
        (100 * (1 / (abs(main) - abs(minor)) - 1), axis + math.pi / 2),
    ]
    (scale, _), (stretch, axis) = sorted(changes, key=lambda change: abs(change[0]))
    firm_own, firm_theirs = (set(np.flatnonzero(_is_firm(table))) for table in tables)
    firm_own -= {i for i, _ in links}
    firm_theirs -= {j for _, j in links}
    result = SideResult(
        q,
        k,
        score,
        angle_deg=math.degrees(cmath.phase(main)) % 180,
        mirrored=mirrored,
        stretch_percent=float(stretch),
        stretch_axis_deg=math.degrees(axis) % 180,
        scale_percent=float(scale),
        agreeing=tuple(PeakPair(_point(moved[i]), _point(theirs[j])) for i, j in links),
        disagreeing=(
            *(PeakPair(_point(moved[i]), None) for i in sorted(firm_own)),
            *(PeakPair(None, _point(theirs[j])) for j in sorted(firm_theirs)),
        ),
    )
    return result, evidence


def _is_firm(table: Image) -> NDArray[np.bool_]:
    return table[:, 2] > 1 / (1 + math.exp(-FIRM))


def _point(z: complex) -> tuple[float, float]:
    """The one of z and -z that lies in the upper half plane."""
    return (float(z.real), float(z.imag)) if z.imag >= 0 else (-float(z.real), -float(z.imag))
