"""Plain operations on images. For most, the obvious call to NumPy or OpenCV is much slower."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from paperstruct.arrays import Image, Indices, Mask


def blurred(image: Image, sigma: float) -> Image:
    """Apply a Gaussian out to three standard deviations. `cv2.GaussianBlur` takes longer."""
    kernel = cv2.getGaussianKernel(2 * round(3 * sigma) + 1, sigma, cv2.CV_32F)
    return np.asarray(cv2.filter2D(cv2.filter2D(image, -1, kernel), -1, kernel.T), np.float32)


def at_least(image: Image, least: float) -> Image:
    """Return what `np.maximum` does, four times as fast."""
    return np.asarray(image.clip(least, np.inf))


def dilated_rows(image: Image, disk: NDArray[Any], rows: Indices) -> Image:
    """Return some rows of an image's dilation, without working out the others."""
    widths, found = disk.sum(axis=1), np.full((len(rows), image.shape[1]), -np.inf, np.float32)
    for width in set(widths.tolist()):
        first, *others = rows + np.flatnonzero(widths == width)[:, None] - len(disk) // 2
        highest = image.take(first, axis=0, mode="clip")
        for some in others:
            cv2.max(highest, image.take(some, axis=0, mode="clip"), highest)
        cv2.max(found, cv2.dilate(highest, np.ones((1, width), np.uint8)), found)
    return found


def row_sums(rows: NDArray[Any]) -> NDArray[Any]:
    """Sum each row, as a product, which is several times as fast."""
    return np.asarray(rows @ np.ones(rows.shape[1], rows.dtype))


def quantiles(values: Image, *shares: float) -> list[float]:
    """Return the values that lie nearest to these quantiles. `np.quantile` takes longer."""
    ranks = [round(share * (values.size - 1)) for share in shares]
    ordered = np.partition(values, ranks[0], None) if len(ranks) == 1 else np.sort(values, None)
    return [float(ordered[rank]) for rank in ranks]


def thinned(image: Image, among: Mask) -> Image:
    """Return up to 100,000 of the values, evenly spread, which is enough for a quantile."""
    return np.asarray(image.take(np.flatnonzero(among)[:: 1 + image.size // 100_000]))


def median(values: NDArray[Any]) -> float:
    """Return the middle value. `np.median` takes longer."""
    return quantiles(values, 0.5)[0]


def nearest(image: Image, places: NDArray[np.complex128]) -> Image:
    """Return the samples nearest to places column + i row, or those at the edge."""
    if not places.size:
        return np.zeros(places.shape, np.float32)
    rounded = np.rint(np.ascontiguousarray(places).view(float))  # before precision is lost
    pairs = rounded.astype(np.float32).reshape(len(places), -1, 2)
    found = cv2.remap(image, pairs, None, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)  # type: ignore[call-overload]
    return np.asarray(found).reshape(places.shape)


def local_maxima(image: Image, among: Mask, reach: int) -> tuple[Indices, Indices]:
    """Return the rows and columns, `among` a few, that are the highest within `reach` each way."""
    y, x = np.divmod(np.flatnonzero(among), among.shape[1])
    steps = np.arange(-reach, reach + 1)[:, None]
    rows = np.arange(len(image)).take(y + steps, mode="clip") * image.shape[1]
    columns = np.arange(image.shape[1]).take(x + steps, mode="clip")
    around = image.take(rows[:, None] + columns)
    tops = around[reach, reach] >= around.max(axis=(0, 1))
    return y[tops], x[tops]


def half_floats(values: Image) -> NDArray[np.float16]:
    """Return what `astype(np.float16)` does, twenty times as fast."""
    halves = cv2.convertFp16(values.reshape(len(values), -1))
    return np.asarray(halves).view(np.float16).reshape(values.shape)


def vertex(before: Image, top: Image, after: Image) -> Image:
    """Return how far the top of the parabola through three samples lies from the middle one."""
    return np.asarray((after - before) / np.maximum(2 * (2 * top - before - after), 1e-6))
