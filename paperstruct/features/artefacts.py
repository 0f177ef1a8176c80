"""Tell the peaks that print, the mask and the scanner made from those of the paper."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from paperstruct.features.combs import on_comb
from paperstruct.features.detection import FIRM, Candidates, separation
from paperstruct.features.spectrum import RADIUS, STEP_PER_MM, Image

Flags = NDArray[np.bool_]

_HALO_SD = 2.0  # what the mask leaves of a stroke is within this many paper deviations
_ECHO_MARGIN = 3.0  # a peak must be this many times the echo that is predicted for its place
_SKIRT_PER_MM = 0.15  # a mark that wanders spreads some of its power this far...
_SKIRT_SHARE = 0.02  # ...at up to this share of its height
_COARSEST_SCREEN_PER_MM = 1.9  # 50 lines per inch
_JPEG_BLOCK_PX = 8
_JPEG_COPY_RATIO = 2.0  # a copy is at least this much weaker than its original
_TOLERANCE_PER_MM = 0.01  # beyond the standard errors: real peaks are not quite points


@dataclass(frozen=True, eq=False)
class Window:
    """How the paper was looked at."""

    mask_power: Image  # spectrum of the weights, in the units of the paper's spectrum
    mask_gain: float  # the same at zero frequency, had their mean been left in
    paper_variance: float
    block_mm: tuple[float, float]
    file_pitch_mm: tuple[float, float]

    @property
    def resolution_per_mm(self) -> float:
        return float((self.block_mm[0] * self.block_mm[1]) ** -0.5)


def attribute(found: Candidates, flat: Image, window: Window) -> NDArray[np.str_]:
    """For each candidate, "paper" or what else made it. `flat` is power over its floor."""
    echo, jpeg = _echoes(found, window), _jpeg_copies(found, window)
    causes = {
        "print": _follows_mask(found, window),
        "echo": echo,
        "halftone": _screens(found, window),
        "line grid": on_comb(found, ~echo & ~jpeg, flat, window.resolution_per_mm),
        "jpeg": jpeg,
    }
    return np.select(list(causes.values()), list(causes), "paper")


def _read(spectrum: NDArray[np.generic], at: NDArray[np.complex128]) -> NDArray[np.float64]:
    rows = np.rint(RADIUS - at.imag / STEP_PER_MM).astype(int).clip(0, 2 * RADIUS)
    columns = np.rint(RADIUS + at.real / STEP_PER_MM).astype(int).clip(0, 2 * RADIUS)
    return np.asarray(spectrum[rows, columns], float)


def _follows_mask(found: Candidates, window: Window) -> Flags:
    """The mask has a peak here too, and the remains of the print under it could explain ours."""
    mask, at = window.mask_power, found["at"]
    peaked = _read(cv2.blur(mask, (3, 3)), at) > 2 * _read(cv2.blur(mask, (21, 21)), at)
    remains = _HALO_SD**2 * window.paper_variance * _read(cv2.dilate(mask, None), at)  # type: ignore[call-overload]
    return np.asarray(peaked & (found["power"] < remains))


def _echoes(found: Candidates, window: Window) -> Flags:
    """Side lobes that the mask and the block's edges give a stronger peak, and its own skirt."""
    firm = found[found["firmness"] > 0]
    offset = found["at"][:, None] - np.concatenate([firm["at"], -firm["at"]])
    parent = np.tile(firm["power"], 2)
    edges = [
        np.maximum(np.pi * length * abs(part), 1) ** -2.0
        for length, part in zip(window.block_mm, (offset.real, offset.imag), strict=True)
    ]
    lobes = _read(cv2.dilate(window.mask_power, None), offset) / window.mask_gain  # type: ignore[call-overload]
    own = found["power"][:, None]
    skirt = _SKIRT_SHARE * (abs(offset) < _SKIRT_PER_MM)
    expected = (lobes + edges[0] * edges[1] + skirt) * parent
    return np.asarray(((parent > 2 * own) & (_ECHO_MARGIN * expected > own)).any(axis=1))


def _screens(found: Candidates, window: Window) -> Flags:
    """Two equal frequencies at right angles, with their sums and what the pixels fold back.

    A fabric is never that square: its yarn counts differ, and paper shrinks unequally.
    """
    fine = found[(found["firmness"] > FIRM) & (abs(found["at"]) > _COARSEST_SCREEN_PER_MM)]
    tolerance = _TOLERANCE_PER_MM / 2 + 2 * np.hypot(fine["sd"][:, None], fine["sd"])
    screens = fine["at"][(separation(1j * fine["at"], fine["at"]) < tolerance).any(axis=1)]
    sums = (screens[:, None] * np.array([1, 1j, 1 + 1j, 1 - 1j, 2, 2j])).ravel()
    rate_x, rate_y = (1 / pitch for pitch in window.file_pitch_mm)
    folded = _wrap(sums.real, rate_x) + 1j * _wrap(sums.imag, rate_y)
    near = separation(found["at"], folded) < 2 * (_TOLERANCE_PER_MM + found["sd"][:, None])
    return np.asarray(near.any(axis=1))


def _jpeg_copies(found: Candidates, window: Window) -> Flags:
    """JPEG's grid at k/8 cycles a pixel, and the copies that it throws of a peak f to k/8 +- f.

    Every scan is checked, because saving a JPEG as TIFF does not take them out.
    """
    grid_x, grid_y = (1 / (_JPEG_BLOCK_PX * pitch) for pitch in window.file_pitch_mm)
    at = found["at"]
    x, y = abs(_wrap(at.real, grid_x)), abs(_wrap(at.imag, grid_y))
    tolerance = _TOLERANCE_PER_MM + 2 * found["sd"]
    firm = found["firmness"] > FIRM
    copies = (
        (np.maximum(abs(x[:, None] - x[firm]), abs(y[:, None] - y[firm])) < tolerance[:, None])
        & (found["power"][firm] > _JPEG_COPY_RATIO * found["power"][:, None])
        # A weave's own mirror pairs share a radius, and copies lie further out.
        & (abs(at)[:, None] > abs(at[firm]) + 0.1)
    )
    return np.asarray(copies.any(axis=1) | (np.hypot(x, y) < tolerance))


def _wrap(values: NDArray[np.float64], period: float) -> NDArray[np.float64]:
    return np.asarray(values - period * np.rint(values / period))
