"""Tell the peaks that print, the mask and the scanner made from those of the paper."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from paperstruct.features.combs import LINE_STEPS_PER_MM, on_comb
from paperstruct.features.detection import CANDIDATE, FIRM, Candidates, separation
from paperstruct.features.spectrum import MAX_PER_MM, Image, cells_at

Flags = NDArray[np.bool_]

_HALO_SD = 2.0  # what the mask leaves of a stroke is within this many paper deviations
_ECHO_MARGIN = 3.0  # a peak must be this many times the echo that is predicted for its place
_SKIRT_PER_MM = 0.15  # a mark that wanders spreads some of its power this far...
_SKIRT_SHARE = 0.02  # ...at up to this share of its height
_SCREEN_PARTNER = 0.2  # a screen's peak has at least this share of itself at right angles
_HATCH_DEPTH = 0.007  # amplitude in log brightness; few marks of real paper reach it
_HATCH_OVERTONE = 0.05  # in power: a narrow line has far more, until the optics blur it
_HATCH_PHASE = 0.5  # radians
_HATCH_ORDERS = 9
_BANDING_RATIO = 25.0  # times the median of the line means' spectrum; chance gives 15 at most
_BANDING_REMAINS = 0.25  # of a band's power, at most, survives the subtraction
_BANDING_PRODUCT = 0.05  # ...and of the weaker of two bands shows where they cross
_JPEG_BLOCK_PX = 8
_JPEG_COPY_RATIO = 2.0  # a copy is at least this much weaker than its original
_TOLERANCE_PER_MM = 0.01  # beyond the standard errors: real peaks are not quite points


@dataclass(frozen=True, eq=False)
class Window:
    """How the paper was looked at."""

    mask_power: Image  # spectrum of the weights, in the units of the paper's spectrum
    mask_gain: float  # the same at zero frequency, had their mean been left in
    paper_variance: float
    block: Image  # the middle one of the blocks of cleaned paper
    pitch_mm: tuple[float, float]
    file_pitch_mm: tuple[float, float]
    bands: Candidates  # periodic parts of what was subtracted from rows and columns

    @property
    def block_mm(self) -> tuple[float, float]:
        return self.block.shape[1] * self.pitch_mm[0], self.block.shape[0] * self.pitch_mm[1]

    @property
    def resolution_per_mm(self) -> float:
        return float((self.block_mm[0] * self.block_mm[1]) ** -0.5)


def find_bands(lines: tuple[Image, ...], pitch_mm: tuple[float, float], gain: float) -> Candidates:
    """The sharp frequencies in the columns' and rows' means, as peaks on the axes."""
    bands = []
    for means, pitch, direction in zip(lines, pitch_mm, (1, 1j), strict=False):
        power = abs(np.fft.rfft(means, 4 * len(means)) / len(means)) ** 2
        frequency = np.fft.rfftfreq(4 * len(means), pitch)
        width = round(0.5 / frequency[1])  # bins in half a cycle/mm
        for start in range(width, int(MAX_PER_MM / frequency[1]), width):
            top = start + int(power[start : start + width].argmax())
            around = power[top - width : top + width]
            ratio = power[top] / max(float(np.median(around)), 1e-30)
            tallest = power[top] >= around[width // 2 : -width // 2].max()
            if tallest and ratio > _BANDING_RATIO and frequency[top] < MAX_PER_MM:
                bands.append((direction * frequency[top], ratio, ratio, 0, 0, power[top] * gain))
    return np.array(bands, CANDIDATE)


def attribute(found: Candidates, flat: Image, window: Window) -> NDArray[np.str_]:
    """For each candidate, "paper" or what else made it. `flat` is power over its floor."""
    echo, jpeg = _echoes(found, window), _jpeg_copies(found, window)
    causes = {
        "print": _follows_mask(found, window),
        "echo": echo,
        "banding": _left_of_bands(found, window.bands),
        "halftone": _screens(found, flat) | _hatching(found, window),
        "line grid": _combs(found, ~echo & ~jpeg, flat, window),
        "jpeg": jpeg,
    }
    return np.select(list(causes.values()), list(causes), "paper")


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
    return np.asarray(((parent > 2 * own) & (_ECHO_MARGIN * expected > own)).any(axis=1))


def _left_of_bands(found: Candidates, bands: Candidates) -> Flags:
    """What uneven banding leaves on and beside its axis, and what two bands make together."""
    at, power = found["at"], found["power"][:, None]
    x, y = bands[bands["at"].imag == 0], bands[bands["at"].real == 0]
    crossings = (x["at"][:, None] + np.concatenate([y["at"], -y["at"]])).ravel()
    weaker = np.minimum(x["power"][:, None], np.tile(y["power"], 2)).ravel()
    most = np.concatenate([_BANDING_REMAINS * bands["power"], _BANDING_PRODUCT * weaker])
    near = separation(at, np.concatenate([bands["at"], crossings])) < 2 * _TOLERANCE_PER_MM
    # A band that comes and goes, as the strokes of text do from line to line, has side bands.
    turned = at[:, None] * abs(bands["at"]) / bands["at"]
    beside = abs(abs(turned.real) - abs(bands["at"])) < _TOLERANCE_PER_MM
    beside &= (abs(turned.imag) > LINE_STEPS_PER_MM[0]) & (abs(turned.imag) < LINE_STEPS_PER_MM[1])
    beside &= power < bands["power"]
    return np.asarray((near & (power < most)).any(axis=1) | beside.any(axis=1))


def _screens(found: Candidates, flat: Image) -> Flags:
    """Halftones and squared paper: equal frequencies at right angles.

    A fabric's marks are seldom that square: yarn counts differ, and paper shrinks unequally.
    Once there is such a pair, the screen's harmonics and aliases are known by the same sign.
    """
    firm = found[found["firmness"] > FIRM]
    tolerance = _TOLERANCE_PER_MM / 2 + 2 * np.hypot(firm["sd"][:, None], firm["sd"])
    alike = firm["power"][:, None] > _SCREEN_PARTNER * firm["power"]
    if not ((separation(1j * firm["at"], firm["at"]) < tolerance) & alike & alike.T).any():
        return np.zeros(len(found), bool)
    own, partner = (_read(flat, turn * found["at"]) - 1 for turn in (1, 1j))
    return np.asarray(partner > _SCREEN_PARTNER * own)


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
        & (found["power"][firm] > _JPEG_COPY_RATIO * found["power"][:, None])
        # A weave's own mirror pairs share a radius, and copies lie further out.
        & (abs(at)[:, None] > abs(at[firm]) + 0.1)
    )
    return np.asarray(copies.any(axis=1) | (np.hypot(x, y) < tolerance))


def _wrap(values: NDArray[np.float64], period: float) -> NDArray[np.float64]:
    return np.asarray(values - period * np.rint(values / period))
