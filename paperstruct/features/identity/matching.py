"""Find the keypoints that look alike. Few are compared in full, and many by `sign_hashing`."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import starmap

import numpy as np
from numpy.typing import NDArray

from paperstruct.arrays import Indices
from paperstruct.features.identity.formation import DESCRIPTOR_NORM, KEYPOINT, Keypoints
from paperstruct.features.identity.sign_hashing import (
    AT_ONCE,
    HALVES,
    bits_of,
    judged,
    key_length,
    signs_of,
)

Sketched = NDArray[np.uint32]  # [keypoint, 4]: its signs, and then a bit for each large term
Pairs = tuple[Indices, Indices]
Matches = tuple[Indices, Indices, NDArray[np.floating]]

# chosen: a correlation that one pair of keypoints in some millions has by chance
_MIN_SIMILARITY = 0.65 * DESCRIPTOR_NORM**2
# chosen: with each bit of a longer key; it keeps the chance matches to one for every few sides
_STRICTER_FROM_BITS, _STRICTER_BY = 16, 0.008 * DESCRIPTOR_NORM**2
_FEW_KEYPOINTS = 1000  # chosen: 11 cm square; a piece this small may have only one match
_MAX_PAIRS_IN_FULL = 16_000_000  # chosen: a twentieth of a second
_LARGE_TERM = 4  # derived: their deviation; terms beyond it are 3 times the rest, on average


def sketched(keypoints: Keypoints) -> Sketched:
    """Reduce each term to two bits."""
    large = bits_of(keypoints, lambda terms: abs(terms) >= _LARGE_TERM)
    return np.hstack([signs_of(keypoints), large])


def rough_matches(asked: Keypoints, stored: Sketched, total: int) -> Iterator[Matches]:
    """Yield rows of each that may look alike, and how much. `stored` is part of a `total`."""

    def likeness(i: Indices, j: Indices) -> Matches:
        words = np.asarray(stored.take(j, axis=0) << 1, "<u4")
        flags = np.unpackbits(words.view(np.uint8), bitorder="little").view(np.int8)
        positive, large = flags.reshape(-1, 2, 2, 32).swapaxes(0, 1)
        guessed = np.zeros(len(j), KEYPOINT)
        guessed["even"], guessed["odd"] = ((2 * positive - 1) * (1 + 2 * large)).swapaxes(0, 1)
        norms = np.sqrt(64.0 + 8.0 * np.bitwise_count(words[:, 2:]).sum(axis=1))
        return i, j, _similarity(asked.take(i), guessed) / norms

    # The two words of signs are copied as one number, which is four times as fast.
    signs = stored.view(np.uint64)[:, :1].copy().view(np.uint32)
    bits = key_length(len(asked) * total) + 1  # it can afford to, since weaker matches count
    return judged(asked, signs, bits, likeness)


def matches(a: Keypoints, b: Keypoints) -> Pairs:
    """Return the rows of each that look alike, either way up, the best first."""
    fewer, more = sorted((a, b), key=len)
    if len(fewer) <= _FEW_KEYPOINTS and len(a) * len(b) <= _MAX_PAIRS_IN_FULL:
        found = _in_full(fewer, more)
    else:
        bits = key_length(len(a) * len(b) // 4)
        found = judged(fewer, signs_of(more), bits, partial(_alike, fewer, more, bits))
    return _best_first(a, b, *_joined(found)[:: 1 if fewer is a else -1])


def matches_within(keypoints: Keypoints, sheets: NDArray[np.integer]) -> Pairs:
    """Return the rows i < j that look alike and are of two `sheets`, the best first."""

    def apart(i: Indices, j: Indices) -> Pairs:
        kept = sheets.take(i) != sheets.take(j)
        return i[kept], j[kept]

    if len(keypoints) <= _FEW_KEYPOINTS:
        found: Iterable[Pairs] = starmap(apart, _in_full(keypoints, keypoints))
    else:
        bits = key_length(len(keypoints) ** 2)
        alike = partial(_alike, keypoints, keypoints, bits)
        found = judged(keypoints, None, bits, lambda i, j: alike(*apart(i, j)))
    return _best_first(keypoints, keypoints, *np.sort(_joined(found), axis=0))


def _in_full(a: Keypoints, b: Keypoints) -> Iterator[Pairs]:
    ours, step = [a[half].astype(np.float32) for half in HALVES], AT_ONCE // (len(a) + 1)
    for start in range(0, len(b), step):
        theirs = b[start : start + step]
        even, odd = (x @ theirs[h].astype(np.float32).T for x, h in zip(ours, HALVES, strict=True))
        i, j = np.divmod(np.flatnonzero(even + abs(odd) > _MIN_SIMILARITY), len(theirs))
        yield i, start + j


def _alike(a: Keypoints, b: Keypoints, bits: int, i: Indices, j: Indices) -> Pairs:
    least = _MIN_SIMILARITY + _STRICTER_BY * max(bits - _STRICTER_FROM_BITS, 0)
    kept = _similarity(a.take(i), b.take(j)) > least
    return i[kept], j[kept]


def _joined(found: Iterable[Pairs]) -> Indices:
    return np.hstack([np.zeros((2, 0), np.intp), *found])


def _best_first(a: Keypoints, b: Keypoints, i: Indices, j: Indices) -> Pairs:
    """Give each pair once."""
    pairs = np.sort(i * len(b) + j)  # `np.unique` would import `numpy.ma`
    i, j = np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], len(b) or 1)
    best = np.argsort(-_similarity(a[i], b[j]), kind="stable")
    return i[best], j[best]


def _similarity(a: Keypoints, b: Keypoints) -> NDArray[np.int16]:
    even, odd = (np.einsum("ij,ij->i", a[t], b[t], dtype=np.int16) for t in HALVES)
    return np.asarray(even + abs(odd))
