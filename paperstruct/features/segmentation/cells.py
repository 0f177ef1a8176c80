"""Between pixels and the cells of about 0.25 mm, on which slowly varying quantities are kept."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from paperstruct.arrays import Image
from paperstruct.filters import at_least, blurred
from paperstruct.scan.stored import BAND_SAMPLES

CELL_MM = 0.25  # chosen: about the width of a stroke


@dataclass(frozen=True)
class Cells:
    """A grid whose cells are whole numbers of pixels."""

    width_px: int
    height_px: int

    @classmethod
    def at(cls, pitch_mm: tuple[float, float]) -> "Cells":
        return cls(*(max(1, round(CELL_MM / pitch)) for pitch in pitch_mm))

    def means(self, image: Image) -> Image:
        """Of each whole cell."""
        columns, rows = image.shape[1] // self.width_px, len(image) // self.height_px
        cut = image[: rows * self.height_px, : columns * self.width_px]
        if self.width_px == self.height_px == 1:
            return cut
        # Two matrix products are twice as fast as OpenCV's mean over both axes.
        down, across = (np.full(n, 1 / n, np.float32) for n in (self.height_px, self.width_px))
        strips = down @ cut.reshape(rows, self.height_px, columns * self.width_px)
        return np.asarray(strips.reshape(-1, self.width_px) @ across).reshape(rows, columns)

    def pixels(self, cells: Image, rows: slice, columns: slice) -> Image:
        """These rows and columns of the image that is interpolated between the cells."""
        (down, kept_rows), (across, kept_columns) = (
            _covering(rows, self.height_px),
            _covering(columns, self.width_px),
        )
        image = cv2.resize(cells[down, across], None, fx=self.width_px, fy=self.height_px)
        return np.asarray(image, np.float32)[kept_rows, kept_columns]

    def bands(self, shape: tuple[int, ...]) -> Iterator[tuple[slice, slice]]:
        """Runs of an image's rows that stay in the processor's cache, in pixels and in cells."""
        step, count = (
            max(1, BAND_SAMPLES // (4 * shape[1] * self.height_px)),
            shape[0] // self.height_px,
        )
        for start in range(0, count, step):
            stop = min(start + step, count)
            yield slice(start * self.height_px, stop * self.height_px), slice(start, stop)


def local_mean(weighted: Image, weight: Image, sigma_mm: float) -> Image:
    """Blur the cells by normalised convolution, in which the mask adds no edges."""
    total, norm = (blurred(a, sigma_mm / CELL_MM) for a in (weighted, weight))
    return np.divide(total, at_least(norm, 1e-6), out=total)


def _covering(pixels: slice, cell_px: int) -> tuple[slice, slice]:
    """The cells that these pixels are interpolated from, and their own place among those cells'."""
    first = max(pixels.start // cell_px - 1, 0)
    return (
        slice(first, pixels.stop // cell_px + 2),
        slice(pixels.start - first * cell_px, pixels.stop - first * cell_px),
    )
