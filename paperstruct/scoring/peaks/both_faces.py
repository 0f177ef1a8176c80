"""What one face of a sheet tells of the peaks on the other.

Periodic print shows through, too blurred to be known there. And paper mirrors when it is turned
over, while the peaks that a scanner or camera adds keep their place among the pixels.
"""

import numpy as np
from numpy.typing import NDArray

from paperstruct.arrays import Flags, Frequencies
from paperstruct.features.signature import Marks, frequencies, is_listed
from paperstruct.scoring.compiled import compiled

_SAME_WAVE_SHARE = 0.005  # chosen: two scans of one sheet agree so, in frequency and in radians
_MIN_MATCHED_WAVES = 3  # derived: fewer fit some angle by chance, unless the longest is among them
SAME_PLACE_PER_MM = 0.06  # chosen: a camera's peaks wander less than this between two scans
_MAX_SKEW_RAD = 0.1  # chosen: between the two faces of a sheet that was laid square by hand
_MAX_INSTRUMENT_PEAKS = 8  # chosen: if more keep their place, one face was mirrored or given twice


def paper_marks(marks: Marks, tints: NDArray[np.complex64], two_sided: Flags) -> Marks:
    """Return marks as [sheet, side, mark], less those that the other face shows to be foreign."""
    kept = marks.copy()
    kept[shows_through(marks, tints, two_sided) | stays_in_place(marks, two_sided)] = 0
    return kept


def shows_through(marks: Marks, tints: NDArray[np.complex64], two_sided: Flags) -> Flags:
    """Find the marks that are the other side's waves of print."""
    found = np.zeros(marks.shape, bool)
    for sheet, side in zip(*np.nonzero(tints.any(axis=-1) & two_sided[:, None]), strict=True):
        behind, waves = marks[sheet, 1 - side], tints[sheet, side]
        rows = np.flatnonzero(is_listed(behind) & (behind["firmness"] > 0))
        shown = _mirrored_in(frequencies(behind[rows]), waves[waves != 0])
        found[sheet, 1 - side, rows[shown]] = True
    return found


def stays_in_place(marks: Marks, two_sided: Flags) -> Flags:
    """Find the marks that both faces show at one place, and that no turning over explains."""
    found, likely = np.zeros(marks.shape, bool), is_listed(marks) & (marks["firmness"] > 0)
    _find_unmirrored(frequencies(marks) * (likely & two_sided[:, None, None]), found)
    return np.asarray(found & (found.sum(axis=-1, keepdims=True) <= _MAX_INSTRUMENT_PEAKS))


@compiled
def _find_unmirrored(places: Frequencies, found: Flags) -> None:
    for sheet in range(len(places)):
        front, back = places[sheet, 0], places[sheet, 1]
        for i in range(len(front)):
            for j in range(len(back) if front[i] else 0):
                if back[j] and _at_one_place(front[i], back[j]):
                    alone = not (_mirrored(i, front, back) or _mirrored(j, back, front))
                    found[sheet, 0, i] = found[sheet, 1, j] = alone


@compiled
def _mirrored(i: int, ours: Frequencies, theirs: Frequencies) -> bool:
    """Whether a mark has a twin by the plain turning over, or by one that two other pairs show."""
    for twin in theirs:
        if not (twin and abs(abs(ours[i]) - abs(twin)) < SAME_PLACE_PER_MM):
            continue
        turn, pairs = ours[i] * twin, 0  # its angle is twice that of the mirror's axis
        for a in ours:
            for b in theirs:
                if _as_long(a, b) and not _at_one_place(a, b) and a != ours[i]:
                    pairs += _sine(a * b / turn) < 4 * _SAME_WAVE_SHARE
        plain = _sine(turn) < _MAX_SKEW_RAD + SAME_PLACE_PER_MM / abs(twin)
        if plain or pairs >= _MIN_MATCHED_WAVES - 1:
            return True
    return False


@compiled
def _at_one_place(a: complex, b: complex) -> bool:
    return a.real**2 + a.imag**2 + b.real**2 + b.imag**2 - 2 * abs((a * b.conjugate()).real) < (
        SAME_PLACE_PER_MM**2
    )


@compiled
def _as_long(a: complex, b: complex) -> bool:
    ours, theirs = a.real**2 + a.imag**2, b.real**2 + b.imag**2
    return abs(ours - theirs) < 8 * _SAME_WAVE_SHARE * ours


@compiled
def _sine(z: complex) -> float:
    return abs(z.imag) / abs(z)


def _mirrored_in(at: Frequencies, waves: NDArray[np.complex64]) -> NDArray[np.intp]:
    """Return the rows of `at` that are `waves` in a mirror, at the angle that suits the most."""
    rows, columns = np.nonzero(abs(abs(at)[:, None] / abs(waves) - 1) < _SAME_WAVE_SHARE)
    turns = at[rows] * waves[columns]
    together = abs(np.sin(np.angle(turns[:, None] / turns))) < 2 * _SAME_WAVE_SHARE
    if not len(rows):
        return rows
    best = together[together.sum(axis=1).argmax()]
    return np.asarray(rows[best & (best.sum() >= _MIN_MATCHED_WAVES or (columns[best] == 0).any())])
