"""Whether two scans are one, whatever file holds them and whatever library read them.

A hash cannot tell: two JPEG decoders differ by a grey level, and two FFTs in their last bits. So a
fingerprint is a few dozen measurements that are compared with a tolerance. It is a line of text,
which databases and calibrations keep, so its definition is no part of a recipe and never changes.
"""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from paperstruct.scan.stored import WHITE_LEVEL

Coefficients = NDArray[np.floating]
Gists = NDArray[np.void]

_PREFIX = "pixels "

# Half waves across the scan. Longer ones are the lamp's, and shorter ones drown in pixel noise.
_ORDERS = np.arange(5, 11)
_WAVE_COUNT = len(_ORDERS) ** 2
# The waves' sizes, and how far from them those of the same scan can lie.
GIST = np.dtype([("sizes", "<f4", _WAVE_COUNT), ("reach", "<f4")])
# Waves are measured in grey levels of 255: pixel noise of one level's SD gives each an SD of 1.
# A decoder moves them by under 1, and saving as JPEG by 2 or 3. No two scans of 240 of real paper
# came nearer than 9, and another sheet's flocs show even under the very same print.
_MAX_GAP_LEVELS = 4.0
# Of their own size, for a scan so dark that all its flocs are under 4 levels.
_MAX_GAP_SHARE = 0.25
_ROWS_AT_ONCE = 256  # each way, so that their products stay in the processor's cache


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


def alike_pairs(a: Sequence[str], b: Sequence[str] | None = None) -> Iterator[tuple[int, int]]:
    """Yield each (i, j) for which `a[i]` and `b[j]` may be of one scan. Without `b`, i < j."""
    ours = gists(a)
    theirs = ours if b is None else gists(b)
    for top in range(0, len(ours), _ROWS_AT_ONCE):
        for left in range(top if b is None else 0, len(theirs), _ROWS_AT_ONCE):
            near = may_be_alike(ours[top:][:_ROWS_AT_ONCE], theirs[left:][:_ROWS_AT_ONCE])
            for i, j in (divmod(place, near.shape[1]) for place in np.flatnonzero(near).tolist()):
                if b is not None or top + i < left + j:
                    yield top + i, left + j


def may_be_alike(ours: Gists, theirs: Gists) -> NDArray[np.bool_]:
    """Return which pairs lie within the reach of either, as all do that have the `same_pixels`."""
    # In doubles, since a sheet's edges and print can be ten thousand times the reach.
    a, b = ours["sizes"].astype(float), theirs["sizes"].astype(float)
    squares = a @ (-2 * b.T)
    squares += np.square(a).sum(axis=1)[:, None]
    squares += np.square(b).sum(axis=1)
    return np.asarray(squares <= np.maximum.outer(ours["reach"] ** 2, theirs["reach"] ** 2))


def gists(fingerprints: Sequence[str]) -> Gists:
    """Return what no turn, mirror or reduction alters. Any other text is like nothing."""
    numbers = np.full((len(fingerprints), 1 + _WAVE_COUNT), np.nan)
    if rows := [row for row, text in enumerate(fingerprints) if text.startswith(_PREFIX)]:
        texts = [fingerprints[row] for row in rows]
        numbers[rows] = np.loadtxt(texts, usecols=range(1, 2 + _WAVE_COUNT))
    scales = numbers[:, 0] ** -0.5
    sizes = abs(numbers[:, 1:] * scales[:, None]).reshape(-1, len(_ORDERS), len(_ORDERS))
    other = sizes.transpose(0, 2, 1)
    sizes = np.where(np.tri(len(_ORDERS)), np.maximum(sizes, other), np.minimum(sizes, other))
    share = _MAX_GAP_SHARE / (1 - _MAX_GAP_SHARE)  # the other of a pair may be the larger
    gaps = np.minimum(_MAX_GAP_LEVELS * scales, share * _rms(sizes))
    found = np.empty(len(fingerprints), GIST)
    found["sizes"] = sizes.reshape(-1, _WAVE_COUNT)
    found["reach"] = 1.01 * math.sqrt(_WAVE_COUNT) * gaps  # with room for rounding
    return found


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
