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
    Method,
    Pairing,
    PeakPair,
    Reads,
    Scores,
    Shortlist,
    SideResult,
    Stack,
    side_pairings,
)
from paperstruct.scoring.rough import rough_scores
from paperstruct.scoring.stretch import sides_agree

Array = NDArray[np.float64]

# Log weights as [both sheets have two sides, account, mirrored]. The other face of a sheet is
# mirrored and differs in strength; that is as likely as the same face only if a side is missing.
# Some scanners mirror, and some scans are poor, so nothing is ruled out.
_WEIGHTS = np.log([[[1, 0.1], [0.1, 1]], [[1, 0.1], [0.1, 0.01]]])
_LOOKALIKE_LOG_ODDS = 3.0  # against an unrelated stock having a fabric of the same design
# Agreement that a look-alike would show too still counts, but only as A log(1 + agreement / B).
_RESIDUE_A, _RESIDUE_B = 1.5, 30.0
_BATCH = 512  # pairs of sides aligned at once
# benchmarks/search_recall.py measures what it loses.
_SHORTLIST = Shortlist("marks", rough_scores, share=0.12, least=600, per_hit=20)


@dataclass(frozen=True)
class PeakMethod(Method):
    """`peaks`. The score is not a likelihood ratio."""

    name: str = "peaks"
    version: int = 1
    part: Reads = "marks"
    scale: str = "Higher is more alike. Unrelated sheets score around or below 0."
    score_format: str = ".1f"
    lists_peaks: bool = True
    link_at: float = 3.0  # about where the best of unrelated sheets end
    shortlist: Shortlist = _SHORTLIST
    sheets_per_read: int = 4096
    sheets_per_call: int = 4

    def scores(self, a: Stack, b: Stack) -> Scores:
        i, j = np.divmod(np.arange(len(a) * len(b)), len(b))
        return pair_scores(a, i, b, j).reshape(len(a), len(b))

    def pairings(self, questioned: Sheet, known: Sheet) -> list[Pairing]:
        pairings = []
        for pairs in side_pairings(questioned, known):
            details = [_detail(questioned, known, q, k, len(pairs) == 2) for q, k in pairs]
            score = _score(*(evidence for _, evidence in details)).item()
            pairings.append(Pairing(score, tuple(side for side, _ in details)))
        return pairings


def pair_scores(a: Stack, i: NDArray[np.intp], b: Stack, j: NDArray[np.intp]) -> Array:
    """The score of each sheet `a[i]` against the sheet `b[j]`."""
    both = a.two_sided[i] & b.two_sided[j]
    sides: list[Array] = []
    for side_a, side_b in np.ndindex(2, 2):
        # A lone side stands twice, and its second copy has the result of its first.
        fresh = (a.two_sided[i] | (side_a == 0)) & (b.two_sided[j] | (side_b == 0))
        evidence = sides[0].copy() if sides else np.empty((5, len(i)))
        todo = np.flatnonzero(fresh)
        for start in range(0, len(todo), _BATCH):
            k = todo[start : start + _BATCH]
            evidence[:, k] = _evidence(*_align(a.data[i[k], side_a], b.data[j[k], side_b]), both[k])
        sides.append(evidence)
    ff, fb, bf, bb = sides
    paired = np.maximum(_score(ff, bb), _score(fb, bf))
    return np.where(both, paired, np.max([_score(side) for side in sides], axis=0))


def _score(first: Array, second: Array | None = None) -> Array:
    """From the `_evidence` of one pair of sides, or of two."""
    stock, lookalike = first[:2]
    if second is not None:
        stock = stock + second[0] + sides_agree(first[2:4] - second[2:4], first[4] + second[4])
        lookalike = lookalike + second[1]
    explained = np.logaddexp(0, lookalike - _LOOKALIKE_LOG_ODDS)
    return np.asarray(stock - explained + _RESIDUE_A * np.log1p(explained / _RESIDUE_B))


def _align(a: Image, b: Image) -> tuple[Fits, NDArray[np.bool_]]:
    """Align tables of marks. The poorer side leads, whichever was given first."""
    count_a, count_b = (tables[..., 2].sum(axis=1, dtype=float) for tables in (a, b))
    swapped, tied = count_a > count_b, np.flatnonzero(count_a == count_b)
    swapped[tied] = [a[row].tobytes() > b[row].tobytes() for row in tied]
    lead, other = (np.where(swapped[:, None, None], *order) for order in ((b, a), (a, b)))
    return align(Marks.of(lead), Marks.of(other)), swapped


def _weighted(fits: Fits, values: Array, both: NDArray[np.bool_]) -> Array:
    weights = _WEIGHTS[both[fits.pair].astype(int), :, fits.mirrored.astype(int)]
    return np.asarray(np.logaddexp(*(values + weights.T)))


def _evidence(fits: Fits, swapped: NDArray[np.bool_], both: NDArray[np.bool_]) -> Array:
    """For each pair of sides: the log-likelihood of one stock and of a look-alike, and then the
    best fit's Re alpha, |beta| and their variance."""
    weights = _WEIGHTS[both.astype(int)].max(axis=2).T
    nothing = np.logaddexp(*(fits.unaligned + weights))
    stock, lookalike = (_weighted(fits, values, both) for values in (fits.stock, fits.lookalike))
    evidence = np.array([[-np.inf], [-np.inf], [0], [0], [1]]).repeat(len(both), axis=1)
    np.maximum.at(evidence[0], fits.pair, stock)
    np.maximum.at(evidence[1], fits.pair, lookalike)
    best = (stock == evidence[0, fits.pair]) & (stock > nothing[fits.pair])
    (alpha, beta), pair = fits.distortion[best].T, fits.pair[best]
    scale = np.log(abs(1 + alpha) ** 2 - abs(beta) ** 2) / 2  # its sign alone depends on who led
    evidence[2:, pair] = (
        np.where(swapped[pair], -scale, scale),
        abs(beta / (1 + alpha)),
        fits.distortion_variance[best],
    )
    evidence[:2] = np.logaddexp(evidence[:2], nothing)
    return evidence


def _detail(
    questioned: Sheet, known: Sheet, q: int, k: int, both: bool
) -> tuple[SideResult, Array]:
    tables = questioned.sides[q].marks, known.sides[k].marks
    fits, swapped = _align(tables[0][None], tables[1][None])
    evidence = _evidence(fits, swapped, np.array([both]))
    score = _score(evidence).item()
    if not len(fits.pair):
        alone = [[_point(complex(*row[:2])) for row in t[_is_firm(t)]] for t in tables]
        lost = (*(PeakPair(p, None) for p in alone[0]), *(PeakPair(None, p) for p in alone[1]))
        return SideResult(q, k, score, disagreeing=lost), evidence

    best = int(_weighted(fits, fits.stock, np.array([both])).argmax())
    mirrored = bool(fits.mirrored[best])
    # The whole map as z -> u z + v conj(z), from the questioned side to the known one.
    turn, (alpha, beta) = complex(fits.turn[best]), fits.distortion[best]
    u, v = (1 + alpha) * turn, beta * turn.conjugate()
    if mirrored:
        u, v = v, u
    links = [(int(i), int(j)) for i, j in enumerate(fits.partner[best]) if j >= 0]
    if swapped[0]:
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
