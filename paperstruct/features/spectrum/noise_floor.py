"""The noise floor of a spectrum: what formation, fibres and the scanner give without any mark."""

import math
from functools import cache

import cv2
import numpy as np

from paperstruct.arrays import Floats, Image, Indices
from paperstruct.features.segmentation.cells import Cells
from paperstruct.features.spectrum.power import MAX_PER_MM
from paperstruct.filters import blurred, quantiles

_CELLS_ACROSS = 189  # derived: a sixth of the samples across the spectrum: cells of 0.06 cycles/mm
_MIN_WIDTH_PER_MM = 0.2  # chosen: far wider than a peak, and narrower than JPEG's ripples
_WIDTH_IN_BINS = 5  # chosen: ...and wide enough to average a small sample's few bins


def noise_floor(power: Image, resolution_per_mm: float) -> Image:
    """Fit a smooth surface under `power`, up to a constant factor, that peaks do not lift.

    The steep fall with frequency is taken from ring averages of the logarithm. What is left is
    clipped and blurred, twice.
    """
    # Whole numbers of samples are averaged ten times as fast. The half turn undoes the shift.
    size = math.ceil(len(power) / _CELLS_ACROSS)
    whole = cv2.copyMakeBorder(power, *(0, -len(power) % size) * 2, cv2.BORDER_REPLICATE)
    cells = Cells(size, size).means(np.asarray(whole, np.float32))
    cells = np.maximum((cells + cells[::-1, ::-1]) / 2, 1e-12 * cells.max() + 1e-30)
    cell_per_mm = 2 * MAX_PER_MM / _CELLS_ACROSS
    radii, radius_of, ring, ring_cells = _rings()
    fall = np.bincount(ring, np.log(cells).ravel()) / ring_cells
    kernel = cv2.getGaussianKernel(13, max(0.7, resolution_per_mm / cell_per_mm)).ravel()
    before, after = 2 * fall[0] - fall[6:0:-1], 2 * fall[-1] - fall[-2:-8:-1]  # keeping its slope
    fall = np.convolve(np.concatenate([before, fall, after]), kernel, "valid")
    rings = np.exp(np.interp(radii, np.arange(len(fall)), fall)).astype(np.float32).take(radius_of)

    rest = cells / rings
    sigma = max(_MIN_WIDTH_PER_MM, _WIDTH_IN_BINS * resolution_per_mm) / cell_per_mm
    level = np.ones_like(rest)
    for _ in range(2):
        median, high = quantiles(rest[::3, ::3] / level[::3, ::3], 0.5, 0.9)
        level = blurred(np.minimum(rest, (2 * high - median) * level), sigma)
    return np.asarray(cv2.resize(rings * level, power.shape), np.float32)


def mean_level(flat: Image) -> float:
    """Return the floor's constant factor: the mean of `flat` away from the peaks."""
    sample = np.ascontiguousarray(flat[::5, ::5])
    return float(np.minimum(sample, quantiles(sample, 0.99)[0]).mean()) or 1.0


@cache
def _rings() -> tuple[Floats, Indices, Indices, Indices]:
    """Return the distinct radii, which of them each cell has, its ring, and each ring's size."""
    offset = np.arange(_CELLS_ACROSS) - _CELLS_ACROSS // 2
    radius = np.hypot(offset[:, None], offset)
    ring = np.rint(radius).astype(int).ravel()
    return *np.unique(radius, return_inverse=True), ring, np.bincount(ring)
