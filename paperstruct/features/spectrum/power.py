"""Power spectra on one physical grid, whatever the scan's size and resolution."""

import math
from collections.abc import Iterator
from functools import lru_cache

import cv2
import numpy as np

from paperstruct.arrays import Frequencies, Image
from paperstruct.filters import nearest

BLOCK_MM = 50.0  # derived: the published sample; a larger area is averaged over such blocks
STEP_PER_MM = 1 / BLOCK_MM
RADIUS = 283  # derived: grid steps in the published band, 5.66 cycles/mm, which 300 dpi just holds
SIZE = 2 * RADIUS + 1
MAX_PER_MM = RADIUS * STEP_PER_MM
_BATCH_LINES = 128  # enough to outweigh the cost of a call, and few enough for the cache


@lru_cache(maxsize=1)
def grid_radius() -> Image:
    """Return each grid point's distance from the centre, in steps."""
    steps = np.arange(-RADIUS, RADIUS + 1, dtype=np.float32)
    return np.hypot(steps[:, None], steps)


def read_at(spectrum: Image, at: Frequencies) -> Image:
    """Return the samples of a whole spectrum that are nearest to frequencies fx + i fy."""
    return nearest(spectrum, len(spectrum) // 2 * (1 + 1j + at.conj() / MAX_PER_MM))


def block_starts(pixels: int, pitch_mm: float) -> tuple[list[int], int]:
    """Return the starts of evenly spread, overlapping blocks along an axis, and their length."""
    length = min(pixels, math.ceil(BLOCK_MM / pitch_mm))
    count = math.ceil(pixels / length - 0.04)  # a sliver does not earn another block
    if count == 1:
        return [(pixels - length) // 2], length
    return [round(start) for start in np.linspace(0, pixels - length, count)], length


class RowTransform:
    """The first `bins` of the Fourier transform of rows of one width, padded to a `length`."""

    def __init__(self, length: int, bins: int) -> None:
        self._bins = bins
        self._padded = np.zeros((_BATCH_LINES, length), np.float32)
        self._packed = np.empty((_BATCH_LINES, length + 2), np.float32)
        self._packed[:, -1] = 0  # OpenCV leaves out the last imaginary part, and the first

    def batches(self, rows: Image, mean: float = 0) -> Iterator[tuple[int, Image]]:
        """Yield each batch's first row, and its bins as real and imaginary parts in turn."""
        for start in range(0, len(rows), _BATCH_LINES):
            batch = rows[start : start + _BATCH_LINES]
            padded, packed = self._padded[: len(batch)], self._packed[: len(batch)]
            if mean:
                np.subtract(batch, mean, out=padded[:, : rows.shape[1]])
            else:
                padded[:, : rows.shape[1]] = batch
            cv2.dft(padded, packed[:, 1:-1], cv2.DFT_ROWS)
            packed[:, 0], packed[:, 1] = packed[:, 1], 0
            yield start, packed[:, : 2 * self._bins]


class BinSum:
    """The power of blocks, added as they come. `lengths` are the transforms', in x and y.

    Only the first `bins` are kept. OpenCV's transforms are quick for real rows only, so the real
    and the imaginary parts of the rows' transforms go through the second pass apart.
    """

    def __init__(self, lengths: tuple[int, int], bins: tuple[int, int]) -> None:
        self._across, self._down = map(RowTransform, lengths, bins)
        # As [sign of the frequency down the image, frequency across, (down, real or imaginary)].
        self._squares = np.zeros((2, bins[0], 2 * bins[1]), np.float32)

    def add(self, block: Image) -> None:
        between = np.empty((2 * self._squares.shape[1], len(block)), np.float32)
        for y, bins in self._across.batches(block, cv2.mean(block)[0]):
            cv2.transpose(bins, between[:, y : y + len(bins)])
        for x, bins in self._down.batches(between):
            real, pairs = bins[::2], bins[1::2].reshape(len(bins) // 2, -1, 2)
            times_i = cv2.transform(pairs, np.array([[0.0, -1], [1, 0]])).reshape(real.shape)
            up, down = self._squares[:, x // 2 : x // 2 + len(real)]
            cv2.accumulateSquare(cv2.subtract(real, times_i), up)
            cv2.accumulateSquare(cv2.add(real, times_i, times_i), down)

    def quadrants(self) -> list[Image]:
        """Return the power as [fx, fy], both from 0 on: with fy up the image, and with it down."""
        return [part[:, ::2] + part[:, 1::2] for part in self._squares]

    def right_half(self) -> Image:
        """Return the power as [fy, fx], with fx from 0 on and fy = 0 in the middle row."""
        up, down = map(cv2.transpose, self.quadrants())
        return np.vstack([up[:0:-1], down], dtype=np.float32)


class PowerSum(BinSum):
    """The same as [fy, fx] about the middle, in steps of `STEP_PER_MM / oversample`."""

    def __init__(self, pitch_mm: tuple[float, float], oversample: int = 1) -> None:
        nx, ny = (_fft_length(pitch, oversample) for pitch in pitch_mm)
        # Bins to a step of the grid, and the bins that the band needs.
        step, self._radius = STEP_PER_MM / oversample, RADIUS * oversample
        self._scale = nx * pitch_mm[0] * step, ny * pitch_mm[1] * step
        across, down = (math.ceil(self._radius * scale) for scale in self._scale)
        super().__init__((nx, ny), (min(across, nx // 2) + 1, min(down, ny // 2) + 1))

    def spectrum(self) -> Image:
        up, down = map(self._on_grid, self.quadrants())
        whole, radius = np.empty((2 * self._radius + 1,) * 2, np.float32), self._radius
        cv2.flip(cv2.transpose(up), 0, whole[: radius + 1, radius:])
        cv2.transpose(down, whole[radius:, radius:])
        cv2.flip(whole[:, radius + 1 :], -1, whole[:, :radius])
        return whole

    def _on_grid(self, quadrant: Image) -> Image:
        """Interpolate. Aligning the bins' edges moves a peak by under a twentieth of a step."""
        fy, fx = 1 / self._scale[0], 1 / self._scale[1]
        grid = cv2.resize(quadrant, None, fx=fx, fy=fy, interpolation=cv2.INTER_CUBIC)
        # A cubic keeps the peaks' heights, but overshoots at zeros.
        cv2.threshold(grid, 0, 0, cv2.THRESH_TOZERO, grid)
        size = self._radius + 1
        if min(grid.shape) < size:  # the pixels are too coarse for the band's edge
            grid = np.pad(grid, (0, size), "edge")
        return np.asarray(grid, np.float32)[:size, :size]


def _fft_length(pitch_mm: float, oversample: int) -> int:
    """Return a quick transform length whose bins are the grid's steps, or else clearly closer.

    OpenCV would not interpolate between two grids that have the same number of samples. It takes
    twice as long over an odd length.
    """
    exact = oversample * BLOCK_MM / pitch_mm
    if abs(cv2.getOptimalDFTSize(round(exact)) - exact) < 0.01:
        return round(exact)
    return 2 * cv2.getOptimalDFTSize(math.ceil(exact * (1 + 1 / RADIUS) / 2))
