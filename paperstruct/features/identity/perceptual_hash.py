"""Whether two scans are one, whatever file holds them and whatever library read them.

A hash cannot tell: two JPEG decoders differ by a grey level, and two FFTs in their last bits. So a
fingerprint is a few dozen measurements that are compared with a tolerance. It is a line of text,
which databases and calibrations keep, so its definition is no part of a recipe and never changes.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from paperstruct.scan.stored import WHITE_LEVEL

Coefficients = NDArray[np.floating]

_PREFIX = "pixels "

# Half waves across the scan. Longer ones are the lamp's, and shorter ones drown in pixel noise.
_ORDERS = np.arange(5, 11)
WAVE_COUNT = len(_ORDERS) ** 2
# Waves are measured in grey levels of 255: pixel noise of one level's SD gives each an SD of 1.
# A decoder moves them by under 1, and saving as JPEG by 2 or 3. No two scans of 240 of real paper
# came nearer than 9, and another sheet's flocs show even under the very same print.
_MAX_GAP_LEVELS = 4.0
# Of their own size, for a scan so dark that all its flocs are under 4 levels.
_MAX_GAP_SHARE = 0.25
_ROWS_AT_ONCE = 256  # against 20,000 others, 20 MB of products


def fingerprint(pixels: Coefficients) -> str:
    """Return a scan's identity: its number of pixels, and 36 long waves of its cosine transform.

    They hold the paper's cloudy formation, which no two sheets share. `pixels` run from 0 to 1.
    """
    down, across = (_cosines(length) for length in pixels.shape)
    waves = down.astype(pixels.dtype) @ pixels @ across.T * WHITE_LEVEL
    return f"{_PREFIX}{pixels.size} {' '.join(f'{wave:.1f}' for wave in waves.flat)}"


def same_pixels(a: str, b: str, *, turned: bool = False) -> bool:
    """Whether two fingerprints are of one scan. `turned` allows for right angles and mirroring."""
    if not (a.startswith(_PREFIX) and b.startswith(_PREFIX)):
        return False
    ours, theirs = _numbers(a), _numbers(b)
    fewest = min(ours[0], theirs[0])  # one may be a reduced copy
    ours, theirs = (
        n[1:].reshape(len(_ORDERS), -1) * math.sqrt(fewest / n[0]) for n in (ours, theirs)
    )
    apart = _rms(ours - (_orientations(theirs) if turned else theirs)).min()
    return bool(apart <= min(_MAX_GAP_LEVELS, _MAX_GAP_SHARE * _rms(ours)))


def alike_pairs(
    a: Sequence[str], b: Sequence[str], wanted: Callable[[int, int], bool] = lambda i, j: True
) -> Iterator[tuple[int, int]]:
    """Yield each `wanted` (i, j) for which `a[i]` and `b[j]` are of one scan, however turned."""
    ours, theirs = directions(a), directions(b)
    for start in range(0, len(a), _ROWS_AT_ONCE):
        near = may_be_alike(ours[start : start + _ROWS_AT_ONCE], theirs)
        for i, j in (divmod(place, len(b)) for place in np.flatnonzero(near).tolist()):
            if wanted(start + i, j) and same_pixels(a[start + i], b[j], turned=True):
                yield start + i, j


def may_be_alike(ours: Coefficients, theirs: Coefficients) -> NDArray[np.bool_]:
    """Which pairs of `directions` could be of one scan."""
    return np.asarray(ours @ theirs.T > math.sqrt(1 - _MAX_GAP_SHARE**2))


def directions(fingerprints: Sequence[str]) -> Coefficients:
    """Return the sizes of the waves as unit vectors, in an order that no turn or mirror alters."""
    sizes = np.zeros((len(fingerprints), len(_ORDERS), len(_ORDERS)), np.float32)
    if rows := [row for row, text in enumerate(fingerprints) if text.startswith(_PREFIX)]:
        waves = np.loadtxt([fingerprints[row] for row in rows], usecols=range(2, 2 + WAVE_COUNT))
        sizes[rows] = abs(waves).reshape(-1, *sizes.shape[1:])
    other = sizes.transpose(0, 2, 1)
    sizes = np.where(np.tri(len(_ORDERS)), np.maximum(sizes, other), np.minimum(sizes, other))
    flat = sizes.reshape(len(sizes), WAVE_COUNT)
    return np.asarray(flat / np.maximum(np.linalg.norm(flat, axis=1, keepdims=True), 1e-6))


@lru_cache(maxsize=2)
def _cosines(length: int) -> Coefficients:
    """Return the rows of the orthonormal DCT-II."""
    phases = np.pi * np.outer(_ORDERS, np.arange(length) + 0.5) / length
    return np.asarray(np.cos(phases) * math.sqrt(2 / length))


def _orientations(waves: Coefficients) -> Coefficients:
    """Return the waves under all eight turns and mirrorings. A mirror negates the odd orders."""
    signs = np.ones(len(_ORDERS)), (-1.0) ** _ORDERS
    return np.array([w * np.outer(y, x) for w in (waves, waves.T) for y in signs for x in signs])


def _numbers(identity: str) -> Coefficients:
    return np.array(identity.split()[1:], float)


def _rms(waves: Coefficients) -> Coefficients:
    return np.asarray(np.sqrt(np.square(waves).mean(axis=(-2, -1))))
