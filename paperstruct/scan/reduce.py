"""Stored samples to upright, area-averaged grey, without ever holding the full image."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from paperstruct.arrays import Image
from paperstruct.filters import half_floats
from paperstruct.scan.resolution import Dpi
from paperstruct.scan.stored import BAND_SAMPLES, LUMA, NARROW_SCALES, WHITE_LEVEL, Block, Decoded
from paperstruct.scan.usability import MIN_GREY_LEVELS

# 500 dpi holds 9.8 cycles/mm, well above the finest wire marks at about 5.5.
KEPT_DPI = 500
_COLOUR_DPI = 300  # just holds the marks, which is all that colour is read for
# PNG and BMP store whole pixels per metre, which turns 1000 dpi into 999.998.
_ROUNDING_DPI = 0.05
_WHITE_16_BITS = 65535
_LUMA_ROWS = 16  # as floats, they stay in the processor's cache
# The orientations in which the stored x runs backwards, the stored y does, and the two swap.
_X_BACKWARDS, _Y_BACKWARDS, SWAPPED = (2, 3, 7, 8), (3, 4, 6, 7), (5, 6, 7, 8)


class Reduced(NamedTuple):
    grey: Image  # from 0 (black) to 1
    colours: tuple[NDArray[np.uint8 | np.float16], ...]
    levels: int  # stored values, up to enough. Averaging makes greys of pure black and white


def reduction_for(dpi: Dpi, kept_dpi: int = KEPT_DPI) -> tuple[int, int]:
    x, y = (max(1, math.floor((value + _ROUNDING_DPI) / kept_dpi)) for value in dpi)
    return x, y


def reduced(page: Decoded, size_px: tuple[int, int], dpi: Dpi, orientation: int) -> Reduced:
    """Average a page in cells, and turn it upright. `size_px` and `dpi` are x and y as stored.

    The slow equivalent turns the image upright, crops its right and bottom to whole cells, and
    takes `reshape(h, fy, w, fx).mean((1, 3))`.
    """
    cells = _Cells(size_px, reduction_for(dpi), orientation)
    coarse = _Cells(size_px, reduction_for(dpi, _COLOUR_DPI), orientation)
    grey, levels, peak = cells.zeros(), set[float](), 0.0
    sums: list[Image] = []  # of the colours
    kept = None  # a whole 24-bit image that needs no sums
    with np.errstate(invalid="ignore", over="ignore"):  # the caller looks for NaN in the result
        for block in page.blocks:
            channels = slice(block.channel, block.channel + block.samples.shape[2])
            if not (weights := page.weights[channels]):
                continue
            samples = block.samples[..., : len(weights)]
            if cells.pixels == 1 and weights == LUMA and samples.dtype == np.uint8:
                _put_luma(samples, grey[block.y :, block.x :])
            else:
                cells.add(block, weights, [grey] * len(weights))
            is_whole = page.weights == LUMA and block.samples.shape == (*size_px[::-1], 3)
            if is_whole and coarse.pixels == 1 and samples.dtype == np.uint8:
                kept = samples
            elif page.weights == LUMA:
                sums = sums or [coarse.zeros() for _ in LUMA]
                coarse.add(block, weights, sums[channels])
            for row in samples[::8]:
                if len(levels) >= MIN_GREY_LEVELS:
                    break
                levels.update((row * weights).sum(axis=1).tolist())
            if peak <= NARROW_SCALES[-1] and _may_be_narrow(samples, page):
                peak = max(peak, float(samples.max(initial=0)))
        if cells.pixels > 1:
            grey /= cells.pixels
        grey = np.ascontiguousarray(cells.upright(_to_unit_range(grey, page, peak)))
        halves = (_halved(sums.pop(0)) for _ in range(len(sums)))  # each frees its floats
        planes = halves if kept is None else np.moveaxis(kept, 2, 0)
        return Reduced(grey, tuple(map(cells.upright, planes)), len(levels))


class _Cells:
    """Cells of `reduction` pixels over a stored image. What is left over is cropped."""

    def __init__(
        self, size_px: tuple[int, int], reduction: tuple[int, int], orientation: int
    ) -> None:
        (width, height), (fx, fy) = size_px, reduction
        self.shape, self.pixels = (height // fy, width // fx), fx * fy
        self._reduction, self._orientation = reduction, orientation
        self._left = width % fx if orientation in _X_BACKWARDS else 0
        self._top = height % fy if orientation in _Y_BACKWARDS else 0

    def zeros(self) -> Image:
        return np.zeros(self.shape, np.float32)

    def upright(self, image: NDArray[Any]) -> NDArray[Any]:
        image = np.fliplr(image) if self._orientation in _X_BACKWARDS else image
        image = np.flipud(image) if self._orientation in _Y_BACKWARDS else image
        return image.T if self._orientation in SWAPPED else image

    def add(self, block: Block, weights: tuple[float, ...], totals: Sequence[Image]) -> None:
        """Add each channel of a block, times its weight, to its own array in `totals`."""
        (fx, fy), (rows, columns) = self._reduction, self.shape
        y, x = block.y - self._top, block.x - self._left
        samples = block.samples[
            max(0, -y) : max(0, rows * fy - y), max(0, -x) : max(0, columns * fx - x)
        ]
        if not samples.size:
            return
        y, x = max(0, y), max(0, x)
        # Integer sums are several times faster, and exact while they fit.
        exact = np.uint16 if samples.dtype == np.uint8 and self.pixels <= 257 else np.float32
        step = (BAND_SAMPLES // (samples[0].size * fy) + 2) * fy  # so that no band is split again
        for top in range(y - y % fy, y + len(samples), step):
            band = _sums(samples[max(0, top - y) : top - y + step], max(top, y), fy, exact)
            planes = _sums(band.swapaxes(0, 1), x, fx, exact).T
            for sums, weight, total in zip(planes, weights, totals, strict=False):
                target = total[top // fy :, x // fx :][: len(sums), : sums.shape[1]]
                target += sums if weight == 1 else np.multiply(sums, weight, dtype=np.float32)


def _put_luma(rgb: NDArray[np.uint8], grey: Image) -> None:
    """Turn 24-bit colour grey in one pass, which is faster than a pass a channel.

    Whole weights make the sum exact, so that every processor gives the same grey.
    """
    thousandths = np.rint(np.multiply([LUMA], 1000))
    for top in range(0, len(rgb), _LUMA_ROWS):
        band = cv2.transform(rgb[top : top + _LUMA_ROWS].astype(np.float32), thousandths)
        np.divide(band, 1000, out=grey[top : top + len(band), : band.shape[1]])


def _sums(rows: NDArray[Any], first: int, size: int, dtype: Any) -> NDArray[Any]:
    """Sum rows in cells of `size`. They start with the image's row `first`, in any cell's midst."""
    if size == 1:
        return rows
    before, after = first % size, -(first + len(rows)) % size
    if before or after:
        zeros = np.zeros_like(rows, shape=(size, *rows.shape[1:]))
        rows = np.concatenate([zeros[:before], rows, zeros[:after]])
    # Along a line NumPy is slow to skip colours or small integers, so there a sum starts at each.
    along_line = rows.strides[0] < rows.strides[1]
    step = 1 if along_line and (rows.shape[2] > 1 or dtype is np.uint16) else size
    terms = [rows[place:][: len(rows) - size + 1 : step] for place in range(size)]
    total = np.add(*terms[:2], dtype=dtype)
    for term in terms[2:]:
        total += term
    return np.asarray(total[:: size // step])


def _halved(sums: Image) -> NDArray[np.float16]:
    """Scale a colour to half precision, which rounds far below a sensor's noise."""
    sums /= sums.max() or 1
    return half_floats(sums)


def _may_be_narrow(samples: NDArray[Any], page: Decoded) -> bool:
    """Whether the samples may use fewer bits than their type. A palette's floats never do."""
    whole_numbers = samples.dtype.kind in "iu"
    return page.full_scale is None or (page.full_scale == _WHITE_16_BITS and whole_numbers)


def _white_of_16_bits(page: Decoded, peak: float) -> int:
    """Return the top of the fewest bits that hold every sample. Data under 256 is just unlit."""
    if peak and peak <= page.stated_peak <= NARROW_SCALES[-1]:
        return next(white for white in NARROW_SCALES if page.stated_peak <= white)
    # Where zero is white, a sheet that is lighter than 75% all over needs only 14 bits.
    scales = NARROW_SCALES[:-1] if page.zero_is_white else NARROW_SCALES
    return next((white for white in scales if WHITE_LEVEL < peak <= white), _WHITE_16_BITS)


def _to_unit_range(means: Image, page: Decoded, peak: float) -> Image:
    white = page.full_scale
    if white is None:
        # Floats and wide integers hold 0-1, 0-255 or 0-65535 by custom, and filters overshoot.
        # The range is widened to fit, since clipping would lose marks.
        low, high = min(0.0, float(means.min())), float(means.max())
        customary = (white for white in (1, WHITE_LEVEL, _WHITE_16_BITS) if high < 2 * white)
        white = next(customary, high)
        white = _white_of_16_bits(page, peak) if white == _WHITE_16_BITS else white
        means -= low
        means /= max(white, high) - low
    else:
        means /= _white_of_16_bits(page, peak) if white == _WHITE_16_BITS else white
    if means.max() > 1:  # the weights' rounding can leave white a hair above
        np.minimum(means, 1, out=means)
    return np.subtract(1, means, out=means) if page.zero_is_white else means
