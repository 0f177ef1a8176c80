"""What counts against one stock: marks of one side that the other's spectrum does not hold."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from paperstruct.features.ceiling import CELL_PER_MM, LOG_STEP, LOWEST, REACH
from paperstruct.scoring.alignment import Weighed
from paperstruct.scoring.compiled import compiled
from paperstruct.scoring.model import Model

Ceiling = NDArray[np.uint8]

_LOGISTIC_PER_SD = 1.7  # derived: a logistic curve this steep is within 0.01 of the normal CDF
_LEAST_REACH_PER_MM = 3.0  # chosen: what ordinary JPEG leaves at 300 dpi, the least that is read
_FADING_PER_MM = 0.5  # chosen: beyond a scan's reach, marks fade out over this distance


class Side(NamedTuple):
    marks: Weighed
    ceiling: Ceiling
    noise: float  # the lowest of the ceiling


class Absence(NamedTuple):
    log_likelihood: float  # that one stock would show this little at the marks' places
    missing: float  # the part of `pattern` that the other side falls short of
    pattern: float  # the marks' squared heights above the noise, on a log scale


@compiled
def absence(
    marks: Weighed, other: Side, u: complex, v: complex, gain: float, noise: float, model: Model
) -> Absence:
    """Read the other side's ceiling at u z + v conj(z) for each mark z, or its noise if u = v = 0.

    `gain` is how much stronger that side's marks are, and `noise` the poorer side's noise. Blur and
    JPEG take the finest marks first, so the other scan may reach no further than its finest mark.
    """
    reach = _LEAST_REACH_PER_MM
    for mark in other.marks:
        reach = max(reach, mark.radius * mark.probability * (1 - mark.artefact))
    likelihood, if_short, missing, pattern = 1.0, 1.0, 0.0, 0.0
    for mark in marks:
        at = u * mark.at + v * mark.at.conjugate()
        level = noise if u == v == 0 else ceiling_at(other.ceiling, at)
        paper = mark.probability * (1 - mark.artefact)  # another scanner lacks this one's bands
        should_show = paper * model.shared * chance_to_show(mark, level - gain, model)
        in_reach = min(max(1 + (reach - mark.radius) / _FADING_PER_MM, 0.0), 1.0)
        likelihood *= 1 - should_show
        if_short *= 1 - should_show * in_reach
        height = max(mark.log_volume - noise, 0.0)
        missing += paper * in_reach * height * min(max(mark.log_volume - level, 0.0), height)
        pattern += paper * in_reach * height**2
    likelihood += model.short_reach * (if_short - likelihood)
    return Absence(math.log(likelihood), missing, pattern)


@compiled
def chance_to_show(mark: np.record, level: float, model: Model) -> float:
    """The chance that this mark, in another sheet of its stock, would rise above a level."""
    sd = math.sqrt(model.missing_sd**2 + mark.log_volume_variance)
    rise = (mark.log_volume - level - model.missing_margin) / sd
    return 1 / (1 + math.exp(-_LOGISTIC_PER_SD * rise))


@compiled
def ceiling_at(ceiling: Ceiling, at: complex) -> float:
    """The log volume at a frequency. Beyond the band nothing was seen, and it is infinite."""
    cell = (at if at.imag >= 0 else -at) * (1 / CELL_PER_MM)
    if not cell.real**2 + cell.imag**2 < REACH**2:
        return math.inf
    x, y = cell.real + REACH, cell.imag
    column, row = int(x), int(y)
    x, y = x - column, y - row
    near = ceiling[row, column] * (1 - x) + ceiling[row, column + 1] * x
    far = ceiling[row + 1, column] * (1 - x) + ceiling[row + 1, column + 1] * x
    return float(LOWEST + LOG_STEP * (near * (1 - y) + far * y))
