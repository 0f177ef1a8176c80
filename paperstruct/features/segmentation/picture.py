"""A scan as dark print on bright paper, with its log brightness in cells."""

from dataclasses import dataclass

import cv2
import numpy as np

from paperstruct.arrays import Image, Mask
from paperstruct.errors import ScanError
from paperstruct.features.segmentation.cells import CELL_MM, Cells
from paperstruct.filters import at_least, median
from paperstruct.scan import Scan
from paperstruct.scan.model import Region
from paperstruct.scan.usability import MIN_SIDE_MM

CELLS_PER_MM = round(1 / CELL_MM)
BY_MM = np.s_[::CELLS_PER_MM, ::CELLS_PER_MM]  # one cell of each square millimetre
DARK_PAPER = 0.1  # chosen: of white; 8 bits hardly hold the marks of darker paper, and 16 bits do
MIN_WRITTEN_SHARE = 0.01  # chosen: of the area; two typed lines on a page, and more than its specks

_BLACK = 2.0**-12  # chosen: of white; a sensor's own noise is higher
_MAX_STROKE_MM = 3.0  # chosen: narrower things are print or folds, and not a paper's edge
_MIN_STROKE_CONTRAST = 0.02  # chosen: of white; fainter writing is hard to read...
_STROKE_OVER_FORMATION = 8.0  # chosen: ...and it is so many times the paper's median deviation
_REGION_SLACK_MM = 0.5  # sizes are printed rounded, and users type them back


@dataclass(frozen=True, eq=False)
class Picture:
    """The whole of `scan`, or one region of it. A negative has been inverted."""

    scan: Scan
    corner_mm: tuple[float, float]  # x and y of its top left in the scan
    pixels: Image
    cells: Image  # log brightness
    level: Image  # the same with the print closed over, which leaves that of the paper

    @classmethod
    def of(cls, scan: Scan, region: Region | None = None) -> "Picture":
        pixels = cropped(scan, region)
        means = Cells.at(scan.pitch_mm).means(pixels)
        if _is_negative(means):
            pixels, means = 1 - pixels, 1 - means
        cells, corner = log_brightness(means), (region.x_mm, region.y_mm) if region else (0, 0)
        stroke = np.ones((round(_MAX_STROKE_MM / CELL_MM) | 1,) * 2, np.uint8)
        level = np.asarray(cv2.morphologyEx(cells, cv2.MORPH_CLOSE, stroke), np.float32)
        return cls(scan, corner, pixels, cells, level)

    @property
    def grid(self) -> Cells:
        return Cells.at(self.scan.pitch_mm)

    def region(self, x: int, y: int, width: int, height: int) -> Region:
        """Return where a rectangle of cells lies in the scan."""
        across = self.grid.width_px * self.scan.pitch_x_mm
        down = self.grid.height_px * self.scan.pitch_y_mm
        left, top = self.corner_mm
        return Region(left + x * across, top + y * down, width * across, height * down)

    def in_cells(self, by_mm: Mask) -> Mask:
        """Enlarge a mask that has one value for each square millimetre."""
        enlarged = by_mm.repeat(CELLS_PER_MM, 0).repeat(CELLS_PER_MM, 1)
        return enlarged[: self.cells.shape[0], : self.cells.shape[1]]


def log_brightness(brightness: Image) -> Image:
    light = at_least(brightness, _BLACK)
    return np.asarray(cv2.log(light, light), np.float32)  # five times as fast as NumPy's


def means_by_mm(cells: Image) -> Image:
    means = cv2.blur(cells, (CELLS_PER_MM, CELLS_PER_MM), anchor=(0, 0))
    return np.ascontiguousarray(means[BY_MM], np.float32)


def _is_negative(means: Image) -> bool:
    """Whether far more places are brighter than their surroundings than are darker."""
    sample = np.ascontiguousarray(means[BY_MM])
    relief = sample - cv2.medianBlur(sample, 5)
    stroke = max(_STROKE_OVER_FORMATION * median(abs(relief)), _MIN_STROKE_CONTRAST)
    return bool((relief > stroke).mean() > 2 * (relief < -stroke).mean() + MIN_WRITTEN_SHARE)


def cropped(scan: Scan, region: Region | None) -> Image:
    """Return the pixels of a region, or all of them."""
    if region is None:
        return scan.pixels
    width_mm, height_mm = scan.size_mm
    if (
        region.x_mm + region.width_mm > width_mm + _REGION_SLACK_MM
        or region.y_mm + region.height_mm > height_mm + _REGION_SLACK_MM
    ):
        raise ScanError(
            f"{scan.name}: region {region} runs past the scan, which is"
            f" {width_mm:.1f} x {height_mm:.1f} mm; give X,Y,WIDTH,HEIGHT inside it"
        )
    if round(min(region.width_mm, region.height_mm), 1) < MIN_SIDE_MM - 0.1:
        raise ScanError(f"{scan.name}: region {region} is under 10 x 10 mm; give a larger one")
    x, width = (round(mm / scan.pitch_x_mm) for mm in (region.x_mm, region.width_mm))
    y, height = (round(mm / scan.pitch_y_mm) for mm in (region.y_mm, region.height_mm))
    return scan.pixels[y : y + height, x : x + width]
