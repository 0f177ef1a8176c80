"""The detection limit: the strongest mark that each place in a spectrum could hold.

A mark of one sheet is missing from another only if the other's spectrum is lower there than the
mark is. Noise, a ridge, a peak that was set aside and the flank of a broad mark all raise the
limit, so what a scan could not have shown is not held against it.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from paperstruct.arrays import Floats, Frequencies, Image
from paperstruct.features.spectrum.power import MAX_PER_MM, RADIUS, STEP_PER_MM
from paperstruct.filters import blurred, dilated_rows, quantiles

# The upper half plane, indexed [fy, fx] with fy rising from 0 and fx = 0 in the middle.
CELL_PER_MM = 2 * STEP_PER_MM  # chosen: about the width of a mark of real paper
RADIUS_CELLS = RADIUS // 2  # derived: cells from the centre to the band's edge
SHAPE = (RADIUS_CELLS + 1, 2 * RADIUS_CELLS + 1)

# A cell holds the natural log of an integrated peak power, in steps from the lowest.
MIN_LOG_VOLUME = -12.0  # derived: below the noise of an A3 page
LOG_STEP = 0.25  # derived: under a third of the difference between two sheets of a stock
UNSEEN = 255  # derived: the highest step, which no mark reaches

_BLUR_PER_MM = 0.015  # chosen: gathers a drifting mark's power
_NOISE_SD = 2.0  # chosen: a mark that is fainter than this can hide anywhere


def detection_limit_of(flat: Image, level: float, resolution_per_mm: float) -> NDArray[np.uint8]:
    """Return the detection limit of `flat`, a spectrum over its floor whose noise is at `level`."""
    middle = len(flat) // 2
    step, blur = MAX_PER_MM / middle, max(_BLUR_PER_MM, resolution_per_mm / 2)
    cell = round(CELL_PER_MM / step)
    upper = flat[: middle + cell + round(4 * blur / step)]
    smooth = blurred(upper, blur / step)
    low, high = quantiles(smooth[::5, ::5], 0.16, 0.84)
    # The highest within a cell's width, so that no peak falls between two cells.
    disk = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * cell + 1,) * 2)
    highest = dilated_rows(smooth, disk, middle - cell * np.arange(SHAPE[0]))
    cells = highest[:, middle % cell :: cell]
    excess = (np.maximum(cells - level, 0) + _NOISE_SD * (high - low) / 2) / level
    return encoded(np.log(excess * (resolution_per_mm**2 + 2 * np.pi * blur**2) + 1e-30))


def encoded(log_volumes: NDArray[np.floating]) -> NDArray[np.uint8]:
    return np.asarray(np.rint((log_volumes - MIN_LOG_VOLUME) / LOG_STEP).clip(0, UNSEEN), np.uint8)


def limit_at(limits: NDArray[np.uint8], at: Frequencies) -> Floats:
    """Read the detection limit at frequencies of the band, as log volumes."""
    cells = np.rint(at * np.copysign(1 / CELL_PER_MM, at.imag))
    rows, columns = cells.imag.astype(int), cells.real.astype(int) + RADIUS_CELLS
    return np.asarray(MIN_LOG_VOLUME + LOG_STEP * limits[rows, columns].astype(float))
