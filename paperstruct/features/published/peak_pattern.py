"""The published features on their fast path. `literal_steps` holds each step's literal form."""

import math
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

from paperstruct.arrays import Image
from paperstruct.features.settings import Settings
from paperstruct.features.signature import whole_pattern
from paperstruct.features.spectrum.power import BLOCK_MM, RADIUS, STEP_PER_MM, grid_radius
from paperstruct.filters import at_least, half_floats

PROFILE_LENGTH = RADIUS + 1  # derived: one sample a step holds a profile blurred by one step
_RING_STEP = 2  # derived: grid steps between polar rings; the narrowest blob is 7 across
RINGS = RADIUS // _RING_STEP
HARMONICS = 180  # derived: around half a turn, one for each published angle
# chosen: the least that the harmonics can follow, to 0.02 in a score
_SOFTENING_STEPS = 0.75
_MAX_RADIUS_FACTOR = 7.0  # derived: times the radii, for the least paper that can be compared
_RIDGE_STEPS = 15  # derived: the widest top-hat; a ridge is level this far, and a peak is not
_SUBSTEPS = 16  # derived: radii are binned this finely to keep equation 1 within 1%


def radii(settings: Settings, block_mm: tuple[float, float]) -> tuple[int, int]:
    """Return the radii of the dilation and the top-hat for a sample of this size."""
    coarser = min(max(1.0, BLOCK_MM / math.sqrt(block_mm[0] * block_mm[1])), _MAX_RADIUS_FACTOR)
    return round(settings.dilation_radius * coarser), round(settings.tophat_radius * coarser)


def log_power(power: Image) -> Image:
    return np.asarray(cv2.log(at_least(power, 1e-14 * power.max() + 1e-30)), np.float32)


def without(
    spectrum: Image, floor: Image, peaks: NDArray[np.complex128], resolution_per_mm: float
) -> Image:
    """Remove the scanner's ridges along the axes from a log spectrum, and cut `peaks` down."""
    reach = round(1 + 2 * resolution_per_mm / STEP_PER_MM)
    near_axis, kept = slice(max(RADIUS - reach, 0), RADIUS + reach + 1), spectrum.copy()
    for image, base in ((kept, floor), (kept.T, floor.T)):
        excess, ends = image[near_axis] - np.log(base[near_axis]), (_RIDGE_STEPS,) * 2
        padded = cv2.copyMakeBorder(excess, 0, 0, *ends, cv2.BORDER_REFLECT_101)
        around = np.lib.stride_tricks.sliding_window_view(padded, 2 * _RIDGE_STEPS + 1, axis=1)
        image[near_axis] -= np.maximum(np.sort(around)[..., _RIDGE_STEPS], 0)
    spots = np.zeros(spectrum.shape, np.uint8)
    for at in np.concatenate([peaks, -peaks]) / STEP_PER_MM:
        cv2.circle(spots, (RADIUS + round(at.real), RADIUS - round(at.imag)), reach, (1,), -1)
    inside = np.divmod(np.flatnonzero(spots.view(bool)), len(spots))
    kept[inside] = np.minimum(kept[inside], np.log(floor[inside]))
    return kept


def dilate(spectrum: Image, radius: int) -> Image:
    return np.asarray(cv2.dilate(spectrum, _disk(radius)), np.float32)


def peak_pattern(dilated: Image, radius: int, centre_cut_per_mm: float) -> Image:
    """Return the top-hat, with the centre and the corners zeroed.

    Zeroing the centre first would leave a rim around it, which every pair of patterns would share.
    """
    upper = cv2.morphologyEx(dilated[: RADIUS + 2 * radius + 1], cv2.MORPH_TOPHAT, _disk(radius))
    return whole_pattern(upper[: RADIUS + 1] * in_band(centre_cut_per_mm)[: RADIUS + 1])


def despeckled(pattern: Image, centre_cut_per_mm: float) -> Image:
    """Subtract the pattern's mean. Noise gives every pattern that much, so any two share it."""
    return _excess(pattern, _mean_and_sd(pattern, centre_cut_per_mm)[0])


def softened(pattern: Image) -> Image:
    """Blur the pattern slightly, for the polar search of the 2D method.

    Turning a hard-edged pattern blurs it, except by quarter turns, which a search would favour.
    """
    return np.asarray(cv2.GaussianBlur(pattern, (0, 0), _SOFTENING_STEPS), np.float32)


@lru_cache(maxsize=1)
def in_band(centre_cut_per_mm: float) -> NDArray[np.bool_]:
    return (grid_radius() >= centre_cut_per_mm / STEP_PER_MM) & (grid_radius() <= RADIUS)


def above_threshold(pattern: Image, settings: Settings) -> Image:
    """Return the pattern's excess over its mean plus the threshold, in standard deviations."""
    mean, sd = _mean_and_sd(pattern, settings.centre_cut_per_mm)
    return _excess(pattern, mean + settings.profile_threshold_sd * sd) / (sd or 1)


def _mean_and_sd(pattern: Image, centre_cut_per_mm: float) -> tuple[float, float]:
    """Within the band, beyond which a pattern is 0."""
    count = np.count_nonzero(in_band(centre_cut_per_mm))
    mean = cv2.sumElems(pattern)[0] / count
    return mean, math.sqrt(max(cv2.norm(pattern) ** 2 / count - mean**2, 0))


def _excess(pattern: Image, level: float) -> Image:
    excess = pattern - np.float32(level)
    return np.asarray(cv2.threshold(excess, 0, 0, cv2.THRESH_TOZERO, excess)[1], np.float32)


def radial_profile(pattern: Image, samples: int = PROFILE_LENGTH) -> Image:
    """Apply equation 1 at evenly spaced radii. By default there is one at each step of the grid."""
    lit = np.flatnonzero(pattern > 0)
    fine = np.rint(grid_radius().ravel()[lit] * _SUBSTEPS).astype(int)
    sums = np.bincount(fine, pattern.ravel()[lit], PROFILE_LENGTH * _SUBSTEPS)
    offsets = np.arange(-6 * _SUBSTEPS, 6 * _SUBSTEPS + 1) / _SUBSTEPS
    profile = np.convolve(sums, np.exp(-(offsets**2) / 2), "same")
    at = np.linspace(0, RADIUS * _SUBSTEPS, samples)
    return np.interp(at, np.arange(len(profile)), profile).astype(np.float32)


def polar_harmonics(pattern: Image) -> NDArray[np.float16]:
    """Return the pattern as [harmonic, ring, (real, imaginary)], scaled to unit energy.

    On rings weighted by the root of their radius, sums over pixels become sums over samples and a
    rotation becomes a shift. A shift multiplies each harmonic by a phase.
    """
    x, y, weight = _polar_grid()
    rings = cv2.remap(pattern, x, y, cv2.INTER_LINEAR) * weight
    around = np.fft.rfft(rings, axis=1, norm="ortho")  # without a norm, NumPy works in doubles
    harmonics = around[:, :HARMONICS].T.astype(np.complex64, order="C")
    harmonics[1:] *= math.sqrt(2)  # each also stands for its negative
    parts = harmonics.view(np.float32).reshape(HARMONICS, RINGS, 2)
    energy = float(np.square(parts).sum(dtype=float))
    return half_floats(parts / math.sqrt(energy or 1))


@lru_cache(maxsize=1)
def _polar_grid() -> tuple[Image, Image, Image]:
    radius = np.arange(1, RINGS + 1, dtype=np.float32)[:, None] * _RING_STEP
    rays = 4 * HARMONICS  # twice the fewest that hold them
    angle = np.linspace(0, np.pi, rays, endpoint=False, dtype=np.float32)
    return RADIUS + radius * np.cos(angle), RADIUS - radius * np.sin(angle), np.sqrt(radius)


def _disk(radius: int) -> NDArray[np.uint8]:
    steps = np.arange(-radius, radius + 1)
    return (steps[:, None] ** 2 + steps**2 <= radius**2).astype(np.uint8)
