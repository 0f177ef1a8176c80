"""Power spectra on one physical grid, whatever the scan's size and resolution."""

import math
from functools import lru_cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Image = NDArray[np.float32]

BLOCK_MM = 50.0  # derived: the published sample; a larger area is averaged over such blocks
STEP_PER_MM = 1 / BLOCK_MM  # derived
RADIUS = 283  # derived: grid steps in the published band, 5.66 cycles/mm, which 300 dpi just holds
SIZE = 2 * RADIUS + 1  # derived
MAX_PER_MM = RADIUS * STEP_PER_MM  # derived


@lru_cache(maxsize=1)
def grid_radius() -> Image:
    """Each grid point's distance from the centre, in steps."""
    steps = np.arange(-RADIUS, RADIUS + 1, dtype=np.float32)
    return np.hypot(steps[:, None], steps)


def cells_at(size: int, at: NDArray[np.complex128]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The rows and columns nearest to frequencies fx + i fy, in a spectrum `size` across."""
    middle = size // 2
    rows, columns = (np.rint(middle + v * (middle / MAX_PER_MM)) for v in (-at.imag, at.real))
    return rows.clip(0, size - 1).astype(np.intp), columns.clip(0, size - 1).astype(np.intp)


def block_starts(pixels: int, pitch_mm: float) -> tuple[list[int], int]:
    """Evenly spread, overlapping blocks that cover an axis, and their length."""
    length = min(pixels, math.ceil(BLOCK_MM / pitch_mm))
    count = math.ceil(pixels / length - 0.04)  # a sliver does not earn another block
    if count == 1:
        return [(pixels - length) // 2], length
    return [round(start) for start in np.linspace(0, pixels - length, count)], length


def power_spectrum(image: Image, pitch_mm: tuple[float, float], *, oversample: int = 1) -> Image:
    """The power spectrum of `image` (pitch in x and y), summed over its blocks.

    The result is indexed [fy, fx] with zero frequency in the middle, in steps of
    `STEP_PER_MM / oversample` out to `MAX_PER_MM`.
    """
    xs, width = block_starts(image.shape[1], pitch_mm[0])
    ys, height = block_starts(image.shape[0], pitch_mm[1])
    nx, ny = (_fft_length(pitch, oversample) for pitch in pitch_mm)
    # Bins to a step of the grid, and the bins that the band needs.
    step = STEP_PER_MM / oversample
    scale_x, scale_y, radius = nx * pitch_mm[0] * step, ny * pitch_mm[1] * step, RADIUS * oversample
    reach = math.ceil(radius * scale_y)
    bin_y = np.arange(-reach, reach + 1) % ny

    rows, columns = _plans(height, nx, ny, min(math.ceil(radius * scale_x), nx // 2) + 1)
    half = np.zeros((columns.input_shape[0], len(bin_y)), np.float32)
    rows.input_array[:, width:] = 0
    columns.input_array[:, height:] = 0
    for y in ys:
        for x in xs:
            block = image[y : y + height, x : x + width]
            np.subtract(block, cv2.mean(block)[0], out=rows.input_array[:, :width])
            rows.execute()
            columns.input_array[:, :height] = rows.output_array[:, : len(half)].T
            columns.execute()
            kept = columns.output_array.take(bin_y, axis=1)
            half += kept.real**2 + kept.imag**2
    right = cv2.warpAffine(
        cv2.transpose(half),
        np.array([[scale_x, 0, 0], [0, scale_y, reach - radius * scale_y]]),
        (radius + 1, 2 * radius + 1),
        flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
    np.maximum(right, 0, out=right)  # a cubic keeps the peaks' heights, but overshoots at zeros
    return np.hstack([right[::-1, :0:-1], right])


def _fft_length(pitch_mm: float, oversample: int) -> int:
    """A quick transform length whose bins are at least as close as the grid's steps."""
    return cv2.getOptimalDFTSize(math.ceil(oversample * BLOCK_MM / pitch_mm - 1e-6))


def _plans(height: int, nx: int, ny: int, kept: int) -> tuple[Any, Any]:
    """A real transform of every row, then a complex one of only the columns in the band."""
    import pyfftw  # it loads SciPy, which a command that makes no signature should not wait for

    def plan(shape: tuple[int, int], kind: str, out: int) -> Any:
        # Measured plans differ in their last bits from run to run; estimated ones do not.
        return pyfftw.FFTW(
            pyfftw.empty_aligned(shape, kind),
            pyfftw.empty_aligned((shape[0], out), "complex64"),
            flags=("FFTW_ESTIMATE",),
        )

    return plan((height, nx), "float32", nx // 2 + 1), plan((kept, ny), "complex64", ny)
