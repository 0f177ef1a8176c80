"""Leave only bare paper: mask what was put on it, and weigh down what shows through."""

from dataclasses import dataclass

import cv2
import numpy as np

from paperstruct.features.outline import CELL_MM, find_sheet, paper_level
from paperstruct.features.spectrum import Image

_GREY_LEVEL = 1 / 255  # derived: of white in 8 bits; the darkest value and the least deviation
_INK_SD = 4.0  # chosen: paper's own brightness strays this far in 1 pixel of 15,000
_HOLE_SD = 6.0  # chosen: thin spots are paper, and must not count as holes
_HIGHLIGHT = 252 * _GREY_LEVEL  # chosen: scanners flatten the last levels below white
_LEAST_TYPICAL_SHARE = 0.1  # chosen: of the sheet, to judge the rest by
_HALO_MM = 0.15  # chosen: how far optics, scatter and JPEG spread a stroke
_LOCAL_MM = 0.4  # chosen: a local mean this wide removes formation, which the mask would smear
_BUSY_RATIO = 1.5  # chosen: local variance beyond this multiple of the usual is weighted down...
_HALFTONE_RATIO = 8.0  # chosen: ...and beyond this one is left out


@dataclass(frozen=True, eq=False)
class Cleaned:
    """The bounding box of the sheet, with its top left pixel at `origin_px` (x, y)."""

    paper: Image  # log brightness less its local mean, times `weight`
    weight: Image  # 1 on bare paper, 0 where masked
    sheet_px: int
    origin_px: tuple[int, int]


def untouched(pixels: Image) -> Cleaned:
    """The whole image as it is."""
    return Cleaned(pixels, np.ones_like(pixels), pixels.size, (0, 0))


def clean(pixels: Image, pitch_mm: tuple[float, float], *, whole: bool = False) -> Cleaned:
    """Separate paper from the rest. `whole` says that the image shows nothing but the sheet."""
    cx, cy = (max(1, round(CELL_MM / pitch)) for pitch in pitch_mm)
    pixels = pixels[: pixels.shape[0] // cy * cy, : pixels.shape[1] // cx * cx]

    def to_cells(image: Image) -> Image:
        size = (image.shape[1] // cx, image.shape[0] // cy)
        return np.asarray(cv2.resize(image, size, interpolation=cv2.INTER_AREA), np.float32)

    def to_pixels(cells: Image) -> Image:
        return np.asarray(cv2.resize(cells, None, fx=cx, fy=cy), np.float32)

    cells = np.log(np.maximum(to_cells(pixels), _GREY_LEVEL))
    level = paper_level(cells)
    sheet = np.ones(cells.shape, bool) if whole else find_sheet(cells, level)
    if not sheet.any():
        nothing = np.zeros_like(pixels)
        return Cleaned(nothing, nothing, 0, (0, 0))
    x, y, width, height = cv2.boundingRect(sheet.astype(np.uint8))
    sheet, level = sheet[y : y + height, x : x + width], level[y : y + height, x : x + width]
    light = np.maximum(pixels[y * cy : (y + height) * cy, x * cx : (x + width) * cx], _GREY_LEVEL)
    np.log(light, out=light)

    on_sheet = sheet.astype(np.uint8).repeat(cx, 1).repeat(cy, 0)
    relative = light - to_pixels(_local_mean(level * sheet, sheet.astype(np.float32), 1.5))
    # Scanners flatten the paper's variation near white. What is usual is judged below that.
    typical = sheet & (level < np.log(_HIGHLIGHT))
    if typical.sum() < _LEAST_TYPICAL_SHARE * sheet.sum():
        typical = sheet
    least_sd = _GREY_LEVEL / float(np.exp(level[typical].mean()))
    centre, sd = _paper_spread(relative[::cy, ::cx][typical], least_sd)
    bare = cv2.inRange(relative, centre - _INK_SD * sd, centre + _HOLE_SD * sd)
    halo = tuple(2 * round(_HALO_MM / pitch) + 1 for pitch in pitch_mm)
    bare = cv2.erode(bare, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, halo))
    weight = cv2.bitwise_and(bare, on_sheet).astype(np.float32)

    share = to_cells(weight)
    light -= to_pixels(_local_mean(to_cells(light * weight), share, _LOCAL_MM))
    light *= weight
    variance = _local_mean(to_cells(light * light), share, _LOCAL_MM)
    typical = typical & (share > 0.5)
    if typical.any():
        busy = variance / max(float(np.median(variance[typical])), 1e-12)
        calm = to_pixels(_BUSY_RATIO / np.maximum(busy, _BUSY_RATIO) * (busy < _HALFTONE_RATIO))
        light *= calm
        weight *= calm
    return Cleaned(light, weight, int(sheet.sum()) * cx * cy, (x * cx, y * cy))


def _local_mean(weighted: Image, weight: Image, sigma_mm: float) -> Image:
    """Normalised convolution over cells: masked places add nothing, so the mask adds no edges."""
    total, norm = (cv2.GaussianBlur(a, (0, 0), sigma_mm / CELL_MM) for a in (weighted, weight))
    return np.asarray(total / np.maximum(norm, 1e-6), np.float32)


def _paper_spread(values: Image, least_sd: float) -> tuple[float, float]:
    """Centre and standard deviation of the paper's values, which are the brighter ones."""
    ordered = np.sort(values[:: max(1, len(values) // 20_000)])
    kept = ordered[len(ordered) // 2 :]
    for _ in range(8):
        low, centre, high = kept[[len(kept) // 4, len(kept) // 2, 3 * len(kept) // 4]]
        sd = max(float(high - low) / 1.349, least_sd)
        kept = ordered[np.searchsorted(ordered, centre - 3 * sd) :]
    return float(centre), sd
