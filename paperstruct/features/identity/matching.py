"""Find the keypoints that look alike, without comparing every pair (multi-probe hashing).

Keypoints are filed under the signs of some of their terms. One that asks looks under its own signs,
and under those that it would have if its weakest terms had come out the other way. That is done
for several choices of terms.
"""

import math
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, product
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from paperstruct.arrays import Indices
from paperstruct.features.identity.formation import DESCRIPTOR_NORM, KEYPOINT, Keypoints

Signs = NDArray[np.uint32]  # [keypoint, even or odd], with a bit for each term but the first
Sketched = NDArray[np.uint32]  # [keypoint, 4]: its signs, and then a bit for each large term
Keys = NDArray[np.unsignedinteger]
Pairs = tuple[Indices, Indices]
Matches = tuple[Indices, Indices, NDArray[np.floating]]
Rows = NDArray[Any]
T = TypeVar("T")

_HALVES = ("even", "odd")
_SIGN_COUNT = 31  # derived: in each half. The first term is next to nothing, and its sign is noise
# chosen: a correlation that one pair of keypoints in some millions has by chance
_MIN_SIMILARITY = 0.65 * DESCRIPTOR_NORM**2
_MAX_SHARE_OF_OTHER_SIGNS = 0.38  # chosen: that differ outside a shared key; chance gives a half
# chosen: with each bit of a longer key; it keeps the chance matches to one for every few sides
_STRICTER_FROM_BITS, _STRICTER_BY = 16, 0.008 * DESCRIPTOR_NORM**2
_FEW_KEYPOINTS = 1000  # chosen: 11 cm square; a piece this small may have only one match
_MAX_PAIRS_IN_FULL = 16_000_000  # chosen: a twentieth of a second
# chosen: with these, three in four weak matches are found among 25,000 keypoints
_FIRST_SIGNS = (0, 8, 16, 24)  # of each key, in either half
_MIN_KEY_LENGTH = 12
_WEAK_TERMS = 5
_STRONG_TERM = 5  # whose sign is all but sure
_LARGE_TERM = 4  # derived: their deviation; terms beyond it are 3 times the rest, on average
_AT_ONCE = 1 << 17  # pairs, whose arrays then stay in the processor's cache


def sketched(keypoints: Keypoints) -> Sketched:
    """Reduce each term to two bits."""

    def words(some: Keypoints) -> Sketched:
        signs = (some[half] > 0 for half in _HALVES)
        large = (abs(some[half]) >= _LARGE_TERM for half in _HALVES)
        bits = [np.packbits(flags, bitorder="little").view("<u4") for flags in chain(signs, large)]
        return np.asarray(np.stack(bits, axis=1) >> 1)

    return _in_pieces(words, keypoints)


def _in_pieces(work: Callable[[Rows], NDArray[Any]], rows: Rows) -> NDArray[Any]:
    """Work on so few rows at a time that all stays in the processor's cache."""
    return np.concatenate([work(some) for some in np.array_split(rows, 1 + len(rows) // 8192)])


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

    bits = _key_length(len(asked) * total) + 1  # it can afford to, since weaker matches count
    return _judged(asked, sketched(asked), stored, likeness, bits, share=1)


def matches(a: Keypoints, b: Keypoints, sheets: Indices | None = None) -> Pairs:
    """Return the rows of each that look alike, either way up, the best first.

    To search within one array, give it twice, with each row's sheet. The rows of a pair are then of
    two `sheets`, and the earlier is the first. A few sheets are compared in full.
    """
    fewer, more = sorted((a, b), key=len)
    in_full = len(fewer) <= _FEW_KEYPOINTS and len(a) * len(b) <= _MAX_PAIRS_IN_FULL
    found = (_matches_in_full if in_full else _hashed_matches)(fewer, more, sheets)
    pairs = np.hstack([np.zeros((2, 0), np.intp), *found])[:: 1 if fewer is a else -1]
    i, j = pairs if sheets is None else np.sort(pairs, axis=0)
    i, j = np.divmod(np.unique(i * len(b) + j), len(b) or 1)
    best = np.argsort(-_similarity(a[i], b[j]), kind="stable")
    return i[best], j[best]


def _matches_in_full(a: Keypoints, b: Keypoints, sheets: Indices | None) -> Iterator[Pairs]:
    ours, step = [a[half].astype(np.float32) for half in _HALVES], _AT_ONCE // (len(a) + 1)
    for start in range(0, len(b), step):
        theirs = b[start : start + step]
        even, odd = (x @ theirs[h].astype(np.float32).T for x, h in zip(ours, _HALVES, strict=True))
        i, j = np.divmod(np.flatnonzero(even + abs(odd) > _MIN_SIMILARITY), len(theirs))
        yield _apart(i, start + j, sheets)


def _hashed_matches(a: Keypoints, b: Keypoints, sheets: Indices | None) -> Iterator[Pairs]:
    def alike(i: Indices, j: Indices) -> Pairs:
        i, j = _apart(i, j, sheets)
        kept = _similarity(a.take(i), b.take(j)) > least
        return i[kept], j[kept]

    # Within one array either keypoint of a pair can find the other, so each need try less hard.
    bits, ours = _key_length(len(a) * len(b) // (4 if sheets is None else 1)), sketched(a)
    least = _MIN_SIMILARITY + _STRICTER_BY * max(bits - _STRICTER_FROM_BITS, 0)
    if sheets is None:
        return _judged(a, ours, sketched(b), alike, bits, share=1)
    return _judged(a, ours, ours, alike, bits, share=0.5)


def _apart(i: Indices, j: Indices, sheets: Indices | None) -> Pairs:
    if sheets is None:
        return i, j
    apart = sheets.take(i) != sheets.take(j)
    return i[apart], j[apart]


def _judged(
    asked: Keypoints,
    sketch: Sketched,
    stored: Sketched,
    judge: Callable[[Indices, Indices], T],
    bits: int,
    share: float,
) -> Iterator[T]:
    """Judge the rows of each whose signs mostly agree, in two threads.

    The keys have so many `bits`. For each choice of terms, that `share` asks whose signs are sure.
    """
    # The two words of signs are copied as one number, which is four times as fast.
    ours, theirs = (w.view(np.uint64)[:, :1].copy().view(np.uint32) for w in (sketch, stored))

    def by_key(half: int, first: int) -> list[T]:
        places = 1 + (first + np.arange(bits)) % _SIGN_COUNT
        asking = _asking(asked[_HALVES[half]], places, share)
        return [judge(i, j) for i, j in _alike_signs(*asking, ours, theirs, half, first, bits)]

    with ThreadPoolExecutor(2) as threads:
        return chain(*threads.map(lambda key: by_key(*key), product((1, 0), _FIRST_SIGNS)))


def _alike_signs(
    rows: Indices,
    weak: NDArray[np.int16],
    asked: Signs,
    stored: Signs,
    half: int,
    first: int,
    bits: int,
) -> Iterator[Pairs]:
    """Yield rows of each that share a key and most other signs. A pair may come again."""
    step = max(_AT_ONCE // ((1 + (len(stored) >> bits)) << _WEAK_TERMS), 1)
    most = int(_MAX_SHARE_OF_OTHER_SIGNS * (2 * _SIGN_COUNT - bits))
    asking = _keys(asked[rows, half], first, bits)
    # In the order of their keys, they read the table piece by piece.
    turn = _in_order(_unmirrored(asking, half, bits), np.arange(len(rows)))
    rows, weak, asking = rows.take(turn), weak.take(turn, axis=0), asking.take(turn)
    asked = asked.take(rows, axis=0)
    keys = _unmirrored(_keys(stored[:, half].copy(), first, bits), half, bits)
    if len(rows) << _WEAK_TERMS < 1 << bits:  # few keys are asked for, so only those are filed
        wanted = np.zeros(1 << bits, bool)
        wanted[_unmirrored(_probes(asking, weak), half, bits)] = True
        order = np.flatnonzero(wanted.take(keys))
    else:
        order = np.arange(len(keys))
    keys = keys.take(order)
    order = _in_order(keys, order)
    filed = stored.take(order, axis=0)
    bounds = np.zeros((1 << (bits - half)) + 1, np.int32)  # of each key's run in `filed`
    np.add.at(bounds[1:], keys, np.int32(1))
    bounds.cumsum(out=bounds)
    for some in (slice(n, n + step) for n in range(0, len(rows), step)):
        probes = _unmirrored(_probes(asking[some], weak[some]), half, bits)
        places = probes.ravel().astype(np.intp)
        ends = bounds[1:].take(places)
        reached = (ends - bounds.take(places)).cumsum()
        # Each probe's number, as often as its size. `np.repeat` takes twice as long.
        probe = np.bincount(reached[:-1], minlength=reached[-1] + 1)[:-1].cumsum()
        i = probe >> _WEAK_TERMS
        j = (ends - reached).take(probe) + np.arange(len(probe))
        both = np.bitwise_count(asked[some].take(i, axis=0) ^ filed.take(j, axis=0))
        even, odd = both.view("<u2") & 255, both.view("<u2") >> 8  # how many signs differ
        near = np.flatnonzero(even + np.minimum(odd, _SIGN_COUNT - odd) <= most)  # or mirrored
        yield rows[some][i[near]], order[j[near]]


def _in_order(keys: Keys, rows: Indices) -> Indices:
    """Sort rows by their keys, several times as fast as `argsort`."""
    both = np.left_shift(keys, 32, dtype=np.int64)
    both |= rows
    both.sort()
    return np.bitwise_and(both, 0xFFFF_FFFF, out=both)


def _key_length(pairs: int) -> int:
    """The more keypoints there are, the longer the keys, so that each one's work stays the same."""
    return max(math.isqrt(pairs).bit_length(), _MIN_KEY_LENGTH)


def _keys(signs: Signs, first: int, bits: int) -> Keys:
    """Return so many signs from the `first` on, in the smallest type, which sorts fastest."""
    mask, turned = (1 << bits) - 1, signs >> first | signs << (_SIGN_COUNT - first)
    return np.asarray(turned & mask, np.min_scalar_type(mask))


def _asking(
    terms: NDArray[np.int8], places: Indices, share: float
) -> tuple[Indices, NDArray[np.int16]]:
    """Return the rows whose terms at `places` are surest, and which of those are their weakest."""

    def judged(some: NDArray[np.int8]) -> NDArray[np.int16]:
        ranked = abs(some.take(places, axis=1)).astype(np.int16) << 5
        ranked |= np.arange(len(places), dtype=np.int16)
        ranked.sort()
        sureness = np.einsum("ij->i", (ranked[:, _WEAK_TERMS:] >> 5).clip(0, _STRONG_TERM))
        return np.column_stack([-sureness, ranked[:, :_WEAK_TERMS] & 31])

    found = _in_pieces(judged, terms)
    surest = np.argsort(found[:, 0], kind="stable")[: math.ceil(share * len(terms))]
    return surest, found.take(surest, axis=0)[:, 1:]


def _probes(keys: Keys, weak: NDArray[np.int16]) -> Keys:
    """Return each key with every choice of signs at its weak places, as [key, choice]."""
    probes = keys[None]
    for places in weak.T:
        probes = np.vstack([probes, probes ^ (1 << places.astype(keys.dtype))])
    return np.ascontiguousarray(probes.T)


def _unmirrored(keys: Keys, half: int, bits: int) -> Keys:
    """Give a key of odd terms one spelling, since a mirror negates them all."""
    return np.minimum(keys, keys ^ ((1 << bits) - 1)) if half else keys


def _similarity(a: Keypoints, b: Keypoints) -> NDArray[np.int16]:
    even, odd = (np.einsum("ij,ij->i", a[t], b[t], dtype=np.int16) for t in _HALVES)
    return np.asarray(even + abs(odd))
