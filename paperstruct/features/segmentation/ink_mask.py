"""Leave only bare paper: mask what was put on it, and weigh down what shows through.

A page has 35 million pixels. So only a bit is kept for each, and a few numbers for each cell. The
cleaned pixels are made from those when they are needed, a part at a time.
"""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from paperstruct.arrays import Image, Mask
from paperstruct.features.segmentation.cells import Cells, local_mean
from paperstruct.features.segmentation.picture import DARK_PAPER, Picture, cropped, log_brightness
from paperstruct.filters import at_least, median, thinned
from paperstruct.scan import Scan
from paperstruct.scan.model import Region
from paperstruct.scan.stored import WHITE_LEVEL

_INK_SD = 4.0  # chosen: paper's own brightness strays this far in 1 pixel of 15,000
_HOLE_SD = 6.0  # chosen: thin spots are paper, and must not count as holes
HIGHLIGHT = 252 / WHITE_LEVEL  # chosen: scanners flatten the last levels below white
_MIN_TYPICAL_SHARE = 0.1  # chosen: of the sheet, to judge the rest by
_HALO_MM = 0.15  # chosen: how far optics, scatter and JPEG spread a stroke
_LOCAL_MM = 0.4  # chosen: a local mean this wide removes formation, which the mask would smear
_BUSY_RATIO = 1.5  # chosen: local variance beyond this multiple of the usual is weighted down...
_HALFTONE_RATIO = 8.0  # chosen: ...and beyond this one is left out


@dataclass(frozen=True, eq=False)
class Cleaned:
    """The bounding box of the sheet, which lies at `area` in the scan."""

    area: Region
    shape: tuple[int, ...]
    # Gives rows and columns of the paper and of its weight. The weight is 1 on bare paper and 0
    # where masked. The paper is log brightness less its local mean, times the weight.
    part: Callable[[slice, slice], tuple[Image, Image]]
    cell_paper: Image  # their means in `Cells`
    cell_weight: Image
    sheet_px: int
    brightness: float = 0.0  # of the paper, as a share of white; 0 if none was told from the rest


def untouched(scan: Scan, region: Region | None) -> Cleaned:
    """Take every pixel as it is."""
    pixels = cropped(scan, region)

    def part(rows: slice, columns: slice) -> tuple[Image, Image]:
        return pixels[rows, columns], np.ones_like(pixels[rows, columns])

    means = Cells.at(scan.pitch_mm).means(pixels)
    x, y = (region.x_mm, region.y_mm) if region else (0, 0)
    area = Region(x, y, pixels.shape[1] * scan.pitch_x_mm, len(pixels) * scan.pitch_y_mm)
    return Cleaned(area, pixels.shape, part, means, np.ones_like(means), pixels.size)


def clean(picture: Picture, sheet: Mask | None = None) -> Cleaned:
    """Mask all but the bare paper of `sheet`, which is given by the mm. By default it is all."""
    sheet = np.ones(picture.cells.shape, bool) if sheet is None else picture.in_cells(sheet)
    if not sheet.any():
        whole, nothing = picture.region(0, 0, *sheet.shape[::-1]), np.zeros_like(picture.cells)
        blank = np.zeros_like(picture.pixels)
        return Cleaned(whole, blank.shape, lambda *at: (blank[at], blank[at]), nothing, nothing, 0)
    x, y, width, height = cv2.boundingRect(sheet.astype(np.uint8))
    cx, cy = picture.grid.width_px, picture.grid.height_px
    box = np.s_[y : y + height, x : x + width]
    pixels = picture.pixels[y * cy : (y + height) * cy, x * cx : (x + width) * cx]
    sheet, level = sheet[box], picture.level[box]
    # Scanners flatten the paper's variation near white. What is usual is judged below that.
    typical = sheet & (level < np.log(HIGHLIGHT))
    if typical.sum() < _MIN_TYPICAL_SHARE * sheet.sum():
        typical = sheet
    brightness = float(np.exp(level[typical].mean()))
    least_sd = 1 / WHITE_LEVEL / max(brightness, DARK_PAPER)
    usual, grid = local_mean(level * sheet, sheet.astype(np.float32), 1.5), picture.grid
    bits, moments = _bare_paper(pixels, picture.scan.pitch_mm, usual, sheet, typical, least_sd)
    share, total, squares = moments
    mean = local_mean(total + share * usual, share, _LOCAL_MM)
    # Those moments are about the usual level, and the paper is taken about its local mean.
    shift = mean - usual
    means = total - share * shift
    calm = _calmness(squares - (total + means) * shift, share, typical)

    def part(rows: slice, columns: slice) -> tuple[Image, Image]:
        light = log_brightness(pixels[rows, columns])
        cv2.subtract(light, grid.pixels(mean, rows, columns), light)
        first, into = divmod(columns.start, 8)
        mask = np.unpackbits(bits[rows, first:], axis=1, count=into + light.shape[1])[:, into:]
        weight = np.asarray(cv2.copyTo(grid.pixels(calm, rows, columns), mask), np.float32)
        return np.multiply(light, weight, out=light), weight

    area, sheet_px = picture.region(x, y, width, height), int(sheet.sum()) * cx * cy
    return Cleaned(area, pixels.shape, part, means * calm, share * calm, sheet_px, brightness)


def _bare_paper(
    pixels: Image,
    pitch_mm: tuple[float, float],
    usual: Image,
    sheet: Mask,
    typical: Mask,
    least_sd: float,
) -> tuple[NDArray[np.uint8], Image]:
    """Find the pixels that are neither ink nor hole, as each row's packed bits.

    Also return the cells' means of the powers 0, 1 and 2 of their log brightness less `usual`.
    """
    grid, columns = Cells.at(pitch_mm), slice(0, pixels.shape[1])
    cx, cy = grid.width_px, grid.height_px
    middles = log_brightness(pixels[cy // 2 :: cy, cx // 2 :: cx]) - usual
    centre, sd = _paper_spread(middles[typical], least_sd)
    darkest, brightest = np.float32(centre - _INK_SD * sd), np.float32(centre + _HOLE_SD * sd)
    halo_x, halo_y = (round(_HALO_MM / pitch) for pitch in pitch_mm)
    halo = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * halo_x + 1, 2 * halo_y + 1))

    bits, moments = [], np.empty((3, *sheet.shape), np.float32)
    for rows, cell_rows in grid.bands(pixels.shape):
        wider = slice(max(rows.start - halo_y, 0), min(rows.stop + halo_y, len(pixels)))
        own = slice(rows.start - wider.start, rows.stop - wider.start)
        light = log_brightness(pixels[wider])
        cv2.subtract(light, grid.pixels(usual, wider, columns), light)
        within = (light >= darkest) & (light <= brightest)
        bare = np.asarray(cv2.erode(within.view(np.uint8), halo), np.uint8)
        bare = bare[own] & sheet[cell_rows].repeat(cx, 1).repeat(cy, 0).view(np.uint8)
        bits.append(np.packbits(bare, axis=1))
        power = bare.astype(np.float32)
        moments[0, cell_rows] = grid.means(power)
        for moment in moments[1:]:
            power *= light[own]
            moment[cell_rows] = grid.means(power)
    return np.vstack(bits), moments


def _calmness(squares: Image, share: Image, typical: Mask) -> Image:
    """Return a weight for each cell, which falls where the local variance is high."""
    if not (typical := typical & (share > 0.5)).any():
        return np.ones_like(share)
    busy = local_mean(squares, share, _LOCAL_MM)
    busy /= max(median(thinned(busy, typical)), 1e-12)
    return np.asarray(_BUSY_RATIO / at_least(busy, _BUSY_RATIO) * (busy < _HALFTONE_RATIO))


def _paper_spread(values: Image, least_sd: float) -> tuple[float, float]:
    """Return the centre and standard deviation of the paper's values, which are the brighter."""
    ordered = np.sort(values[:: max(1, len(values) // 20_000)])
    kept = ordered[len(ordered) // 2 :]
    for _ in range(8):
        low, centre, high = kept[[len(kept) // 4, len(kept) // 2, 3 * len(kept) // 4]]
        sd = max(float(high - low) / 1.349, least_sd)
        kept = ordered[np.searchsorted(ordered, centre - 3 * sd) :]
    return float(centre), sd
