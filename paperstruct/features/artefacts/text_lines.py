"""Find the peaks of ruling or text that is too faint to mask, such as show-through.

Evenly spaced lines give combs: rows of peaks a small, constant step apart. Most teeth may be lost
in the noise. They come out when the surroundings of all peaks are averaged.
"""

from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

from paperstruct.arrays import Flags, Image
from paperstruct.features.artefacts.detected import Detected
from paperstruct.features.spectrum.peak_detection import Candidates
from paperstruct.features.spectrum.power import MAX_PER_MM, STEP_PER_MM, read_at
from paperstruct.filters import nearest, quantiles

_LINE_STEPS_PER_MM = (0.08, 0.33)  # chosen: lines of text and ruling lie 3 to 12 mm apart
_CHARACTERS_PER_MM = (0.36, 0.72)  # derived: 9 to 18 an inch; an octave, so no half fits as well
_TEETH = np.arange(1, 5)  # chosen: on either side of a peak
_ON_GRID_PER_MM = STEP_PER_MM / len(_TEETH)  # derived: the last tooth is then within a step
_MAX_ANCHOR_PEAKS = 24  # chosen: the firmest peaks, whose surroundings are averaged
_CLIP_OVER_FLOOR = 5.0  # chosen: times the floor; a few strong marks must not pass for a comb
_SIGNIFICANT_SD = 5.0  # derived: for the mean tooth, among some 10,000 steps tried
_MAX_HEIGHT_OVER_TEETH = 15.0  # chosen: a peak this many times the teeth around it is not one
_GRID_TEETH = 3  # derived: a grid's two spacings can be fitted to any two peaks


def _on_comb(
    found: Candidates, eligible: NDArray[np.bool_], flat: Image, resolution_per_mm: float
) -> NDArray[np.bool_]:
    """Which candidates are teeth. The comb is sought around those that are `eligible`."""
    scale = (len(flat) // 2) / MAX_PER_MM
    reach = int(_LINE_STEPS_PER_MM[1] * (_TEETH[-1] + 0.5) * scale) + 1
    at = found["at"]
    inside = np.maximum(abs(at.real), abs(at.imag)) * scale + reach < len(flat) // 2 - 1
    anchors = at[eligible & inside & (found["firmness"] > 0)][:_MAX_ANCHOR_PEAKS]
    # A tooth must clear its neighbour's own width.
    steps = _steps(shortest=max(_LINE_STEPS_PER_MM[0], 3 * resolution_per_mm))
    if not len(anchors) or not len(steps):
        return np.zeros(len(found), bool)

    stack = np.zeros((2 * reach + 1, 2 * reach + 1), np.float32)
    for corner in np.rint(anchors.conj() * scale) + (len(flat) // 2 - reach) * (1 + 1j):
        around = flat[int(corner.imag) :, int(corner.real) :][: len(stack), : len(stack)]
        stack += cv2.threshold(around, _CLIP_OVER_FLOOR, 0, cv2.THRESH_TRUNC)[1]
    stack += stack[::-1, ::-1]
    # Two of the four teeth are spared, or a weave's lattice would pass at half of its own step.
    contrast = _contrast(stack, np.zeros(1, complex), steps * scale, _TEETH)
    low, middle, high = quantiles(contrast, 0.16, 0.5, 0.84)
    if contrast.max() - middle <= _SIGNIFICANT_SD * (high - low) / 2:
        return np.zeros(len(found), bool)

    step = steps[contrast.argmax()] * scale
    # The two tallest are spared: they may be a mark's echoes, or another fabric's mark.
    teeth = _contrast(flat, at * scale, step, np.concatenate([-_TEETH, _TEETH]))
    modest = read_at(flat, at) - 1 < _MAX_HEIGHT_OVER_TEETH * teeth
    voters = np.flatnonzero(eligible & (found["firmness"] > 0))[:_MAX_ANCHOR_PEAKS]
    clear = voters[modest[voters]]
    # Ruling has teeth along one line only, and says nothing of the peaks beside that line.
    beside = abs((at * abs(step) / step).imag) > _CHARACTERS_PER_MM[0] / 2
    if beside[clear].sum() < _GRID_TEETH:
        return np.asarray(modest)
    grid = _on_grid(found, at[clear], step / scale)
    return np.asarray(modest | grid & ((grid & beside)[clear].sum() >= _GRID_TEETH))


@lru_cache(maxsize=4)
def _steps(shortest: float) -> NDArray[np.complex128]:
    """The steps between teeth that are tried, in half of the plane."""
    axis = np.arange(-_LINE_STEPS_PER_MM[1], _LINE_STEPS_PER_MM[1], _ON_GRID_PER_MM)
    steps = (axis + 1j * axis[axis >= 0, None]).ravel()
    return np.asarray(steps[(abs(steps) > shortest) & (abs(steps) < _LINE_STEPS_PER_MM[1])])


def _on_grid(found: Candidates, peaks: NDArray[np.complex128], step: complex) -> NDArray[np.bool_]:
    """Which candidates lie on the grid of lines and characters that `peaks` vote for.

    A typeface favours a few of the grid's points, and they stand as tall as marks do.
    """
    turns = abs(step) / step * np.exp(1j * np.linspace(-0.03, 0.03, 41))
    turned = (turns[:, None] * peaks).astype(np.complex64)

    def fit(values: Image, spacings: NDArray[np.float64]) -> tuple[Image, NDArray[np.float64]]:
        total = np.cos(values[:, None] * (2 * np.pi / spacings[:, None]).astype(np.float32)).sum(-1)
        return total.max(axis=1), spacings[total.argmax(axis=1)]

    line_votes, lines = fit(turned.real, abs(step) + np.linspace(-1, 1, 41) * _ON_GRID_PER_MM)
    column_votes, columns = fit(turned.imag, np.arange(*_CHARACTERS_PER_MM, 0.001))
    best = (line_votes + column_votes).argmax()
    at = found["at"] * turns[best]
    off = [v - s[best] * np.rint(v / s[best]) for v, s in ((at.real, lines), (at.imag, columns))]
    return np.asarray(np.hypot(*off) < _ON_GRID_PER_MM + 2 * found["sd"])


def _contrast(
    image: Image,
    centre: NDArray[np.complex128],
    step: NDArray[np.complex128],
    teeth: NDArray[np.int_],
) -> NDArray[np.float32]:
    """The mean of the teeth less that of the gaps between them, each without its two tallest."""
    middle = len(image) // 2 * (1 + 1j) + centre.conj()
    on, off = (
        _mean_of_lower(nearest(image, middle + step.conj() * k[:, None]))
        for k in (teeth, teeth + np.sign(teeth) / 2)
    )
    return on - off


def _mean_of_lower(rows: Image) -> Image:
    """The mean of each column without its two tallest; none is negative. Sorting is slower."""
    tallest, second, total = np.zeros((3, rows.shape[1]), np.float32)
    for row in rows:
        tallest, row = np.maximum(tallest, row), np.minimum(tallest, row)
        second, total = np.maximum(second, row), total + np.minimum(second, row)
    return np.asarray(total / (len(rows) - 2))


def is_text_line(detected: Detected) -> Flags:
    """Find up to two combs: a form has lines both ways, and a sheet has print on both sides."""
    found, flat, resolution = detected.found, detected.flat, detected.window.resolution_per_mm
    first = _on_comb(found, detected.original, flat, resolution)
    if not first.any():
        return first
    return first | _on_comb(found, detected.original & ~first, flat, resolution)
