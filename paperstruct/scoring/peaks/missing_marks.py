"""What counts against one stock: marks of one side that the other's spectrum does not hold."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from paperstruct.features.spectrum.detection_limit import (
    CELL_PER_MM,
    LOG_STEP,
    MIN_LOG_VOLUME,
    RADIUS_CELLS,
)
from paperstruct.scoring.compiled import inlined
from paperstruct.scoring.model import Model
from paperstruct.scoring.peaks.arithmetic import bounded_exp, moved, square, times
from paperstruct.scoring.peaks.marks import MAX_SCORED_MARKS, SideMarks, place

DetectionLimit = NDArray[np.uint8]

_LOGISTIC_PER_SD = 1.7  # derived: a logistic curve this steep is within 0.01 of the normal CDF

# Room for each mark's part in a sum. Without the sums, the processor takes several marks at once.
_TERM_NAMES = "x", "y", "level", "shows", "in_reach", "missing", "pattern"
TERMS = np.dtype(
    [*((name, "f8", MAX_SCORED_MARKS) for name in _TERM_NAMES), ("corners", "u4", MAX_SCORED_MARKS)]
)


class ScoredSide(NamedTuple):
    """All that the score reads of one side."""

    marks: SideMarks
    ceiling: DetectionLimit
    noise: float  # the lowest detection limit
    terms: np.record


class Expectation(NamedTuple):
    """A mark at z should lie at u z + v conj(z) in the other side; anywhere if u = v = 0."""

    u: complex
    v: complex
    gain: float  # how much stronger the other scan shows every mark, in log volume
    loss: float  # how much weaker the mark itself is there, as on the other face


class Absence(NamedTuple):
    likelihood: float  # that one stock would show this little at the marks' places
    missing: float  # the part of `pattern` that the other side falls short of
    pattern: float  # the marks' squared heights above the noise, on a log scale


@inlined
def absence(own: ScoredSide, other: ScoredSide, expected: Expectation, model: Model) -> Absence:
    """Weigh the missing marks, by the other side's detection limit where each is expected."""
    marks, terms, noise = own.marks, own.terms, max(own.noise, other.noise)
    if expected.u == expected.v == 0:
        terms.level[:] = noise
    else:  # `detection_limit_at` in three loops, of which only the second takes one mark at a time
        for i in range(MAX_SCORED_MARKS):
            at = moved(place(marks, i), expected.u, expected.v)
            terms.x[i], terms.y[i], terms.level[i] = _cell_of(at)
        for i in range(MAX_SCORED_MARKS):
            terms.corners[i] = _corners(other.ceiling, terms.x[i], terms.y[i])
        for i in range(MAX_SCORED_MARKS):
            terms.level[i] += _between(terms.corners[i], terms.x[i], terms.y[i])
    for i in range(marks.count):
        volume, level = marks.log_volume[i], terms.level[i] + expected.loss
        paper = marks.probability[i] * (1 - marks.artefact[i])  # other scanners have other bands
        rise = volume + expected.gain - level - model.missing_margin
        steepness = _LOGISTIC_PER_SD * marks.missing_precision[i]
        terms.shows[i] = paper * model.shared / (1 + bounded_exp(-steepness * rise))
        beyond = (marks.radius[i] - other.marks.reach) * (1 / model.fading_per_mm)
        terms.in_reach[i] = in_reach = min(max(1 - beyond, 0.0), 1.0)
        height = max(volume - noise, 0.0)
        terms.missing[i] = paper * in_reach * height * min(max(volume - level, 0.0), height)
        terms.pattern[i] = paper * in_reach * height**2
    likelihood, if_short, missing, pattern = 1.0, 1.0, 0.0, 0.0
    for i in range(marks.count):
        likelihood *= 1 - terms.shows[i]
        if_short *= 1 - terms.shows[i] * terms.in_reach[i]
        missing += terms.missing[i]
        pattern += terms.pattern[i]
    likelihood += model.short_reach * (if_short - likelihood)
    return Absence(likelihood, missing, pattern)


def detection_limit_at(limits: DetectionLimit, at: complex) -> float:
    """Return the detection limit at a frequency, in log volume. Beyond the band it is infinite."""
    x, y, lowest = _cell_of(at)
    corners = limits[int(y) : int(y) + 2, int(x) : int(x) + 2].tobytes()
    return lowest + _between(int.from_bytes(corners, "little"), x, y)


@inlined
def _cell_of(at: complex) -> tuple[float, float, float]:
    """Return a frequency's column and row among the limits, and the lowest that it can have."""
    cell = times(at, math.copysign(1 / CELL_PER_MM, at.imag))
    if square(cell) < RADIUS_CELLS**2:
        return cell.real + RADIUS_CELLS, cell.imag, MIN_LOG_VOLUME
    return 0.0, 0.0, math.inf


@inlined
def _corners(limits: DetectionLimit, x: float, y: float) -> np.uint32:
    """Return the four cells around a place, as the bytes of one number."""
    # In this type no index is checked for its sign, and two neighbours are read as one.
    left, row = np.uint64(np.int64(x)), np.uint64(np.int64(y))
    right, above = left + np.uint64(1), row + np.uint64(1)
    near = np.uint32(limits[row, left]) | np.uint32(limits[row, right]) << 8
    far = np.uint32(limits[above, left]) | np.uint32(limits[above, right]) << 8
    return np.uint32(near | far << 16)


@inlined
def _between(corners: int, x: float, y: float) -> float:
    x, y = x - np.floor(x), y - np.floor(y)  # `math.floor` would take one at a time
    near = (corners & 255) * (1 - x) + (corners >> 8 & 255) * x
    far = (corners >> 16 & 255) * (1 - x) + (corners >> 24) * x
    return float(LOG_STEP * (near * (1 - y) + far * y))
