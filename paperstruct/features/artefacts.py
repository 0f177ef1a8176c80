"""Tell the peaks that print, the mask and the scanner made from those of the paper."""

import cv2
import numpy as np
from numpy.typing import NDArray

from paperstruct.features.combs import on_comb
from paperstruct.features.detection import FIRM, Candidates, separation
from paperstruct.features.signature import Cause
from paperstruct.features.spectrum import Image, cells_at
from paperstruct.features.window import Window

Flags = NDArray[np.bool_]

_HALO_SD = 2.0  # chosen: what the mask leaves of a stroke is within this many paper deviations
_ECHO_MARGIN = 3.0  # chosen: a peak must be this many times the echo predicted for its place
_SKIRT_PER_MM = 0.15  # chosen: a mark that wanders spreads some of its power this far...
_SKIRT_SHARE = 0.02  # chosen: ...at up to this share of its height
_SCREEN_PARTNER = 0.2  # chosen: a screen's peak has at least this share of itself at right angles
_HATCH_DEPTH = 0.007  # chosen: amplitude in log brightness; few marks of real paper reach it
_HATCH_OVERTONE = 0.05  # chosen: in power; a narrow line has far more, until the optics blur it
_HATCH_PHASE = 0.5  # chosen: radians
_HATCH_ORDERS = 9  # chosen: overtones, beyond which the optics leave nothing to alias
_JPEG_BLOCK_PX = 8  # derived: from the JPEG standard
_WEAKER = 2.0  # chosen: an echo or a copy is at least this many times weaker than its original
_TOLERANCE_PER_MM = 0.01  # derived: half a step of the spectrum, beyond the standard errors


def attribute(
    found: Candidates, banding: NDArray[np.float64], flat: Image, window: Window
) -> NDArray[np.str_]:
    """The `Cause` of each candidate. `flat` is power over its floor."""
    echo, jpeg = _echoes(found, window), _jpeg_copies(found, window)
    causes = {
        Cause.PRINT: _follows_mask(found, window),
        Cause.ECHO: echo | _crossings(found, found[banding > 0.5]),
        Cause.HALFTONE: _screens(found) | _hatching(found, window),
        Cause.LINE_GRID: _combs(found, ~echo & ~jpeg, flat, window),
        Cause.JPEG: jpeg,
        Cause.BANDING: banding > 0.5,
    }
    return np.select(list(causes.values()), list(causes), Cause.PAPER)


def _read(spectrum: NDArray[np.generic], at: NDArray[np.complex128]) -> NDArray[np.float64]:
    return np.asarray(spectrum[cells_at(spectrum.shape[0], at)], float)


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
    return np.asarray(((parent > _WEAKER * own) & (_ECHO_MARGIN * expected > own)).any(axis=1))


def _crossings(found: Candidates, bands: Candidates) -> Flags:
    """What two bands at right angles make together, once JPEG or clipping has mixed them."""
    along_x = abs(bands["at"].real) > abs(bands["at"].imag)
    x, y = bands[along_x, None], bands[~along_x]
    places = np.ravel([x["at"] + y["at"], x["at"] - y["at"]])
    most = np.tile(_ECHO_MARGIN * _SKIRT_SHARE * np.minimum(x["power"], y["power"]).ravel(), 2)
    near = separation(found["at"], places) < 2 * _TOLERANCE_PER_MM
    return np.asarray((near & (found["power"][:, None] < most)).any(axis=1))


def _screens(found: Candidates) -> Flags:
    """Halftones, squared paper and pixel grids: like peaks at equal frequencies and right angles.

    A fabric's marks are seldom that square: yarn counts differ, and paper shrinks unequally.
    """
    tolerance = _TOLERANCE_PER_MM / 2 + 2 * np.hypot(found["sd"][:, None], found["sd"])
    alike = found["power"][:, None] > _SCREEN_PARTNER * found["power"]
    square = (separation(1j * found["at"], found["at"]) < tolerance) & alike.T
    firm = found["firmness"] > FIRM
    if not (square & alike)[np.ix_(firm, firm)].any():
        return np.zeros(len(found), bool)
    return np.asarray(square.any(axis=1))


def _hatching(found: Candidates, window: Window) -> Flags:
    """Tints of fine lines, in one or two directions: deep waves with the overtone of a sharp line.

    Fabrics can mark as deeply, but softly, or with thin places that are bright.
    """
    at, power = found["at"], found["power"]
    tolerance = 2 * (_TOLERANCE_PER_MM + found["sd"][:, None])
    deep = 2 * np.sqrt(power / window.mask_gain) > _HATCH_DEPTH
    overtones = (separation(at, 2 * at[deep]) < tolerance) & (
        power[:, None] > _HATCH_OVERTONE * power[deep]
    )
    lines = np.array([z for z in at[deep][overtones.any(axis=0)] if _dark_lines(z, window)])
    if not len(lines):
        return np.zeros(len(found), bool)
    lines = lines[np.argsort(abs(lines))]
    crossing = lines[abs(np.sin(np.angle(lines / lines[0]))) > 0.1]
    orders = np.arange(-_HATCH_ORDERS, _HATCH_ORDERS + 1)
    grid = orders[:, None] * lines[0] + orders * (crossing[0] if len(crossing) else 0)
    rate_x, rate_y = (1 / pitch for pitch in window.file_pitch_mm)
    folded = _wrap(grid.real, rate_x) + 1j * _wrap(grid.imag, rate_y)  # as the pixels alias them
    return np.asarray((separation(at, folded.ravel()) < tolerance).any(axis=1))


def _dark_lines(at: complex, window: Window) -> bool:
    """Whether a wave's troughs and its overtone's coincide."""
    y, x = (
        np.arange(n) * p for n, p in zip(window.block.shape, window.pitch_mm[::-1], strict=True)
    )
    first, second = (
        np.exp(2j * np.pi * z.imag * y) @ window.block @ np.exp(-2j * np.pi * z.real * x)
        for z in (at, 2 * at)
    )
    return bool(abs(np.angle(-first * first * np.conj(second))) < _HATCH_PHASE)


def _combs(found: Candidates, eligible: Flags, flat: Image, window: Window) -> Flags:
    """Up to two combs, since a form has lines both ways and a sheet has print on both sides."""
    first = on_comb(found, eligible, flat, window.resolution_per_mm)
    if not first.any():
        return first
    return first | on_comb(found, eligible & ~first, flat, window.resolution_per_mm)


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
        & (found["power"][firm] > _WEAKER * found["power"][:, None])
        # A weave's own mirror pairs share a radius, and copies lie further out.
        & (abs(at)[:, None] > abs(at[firm]) + 0.1)
    )
    return np.asarray(copies.any(axis=1) | (np.hypot(x, y) < tolerance))


def _wrap(values: NDArray[np.float64], period: float) -> NDArray[np.float64]:
    return np.asarray(values - period * np.rint(values / period))
