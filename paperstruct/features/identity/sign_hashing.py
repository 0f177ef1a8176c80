"""Find the keypoints whose terms mostly share their signs, without comparing every pair.

This is multi-probe hashing. Keypoints are filed under the signs of some of their terms. One that
asks looks under its own signs, and under those that it would have if its weakest terms had come out
the other way. That is done for several choices of terms.
"""

import math
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from paperstruct.arrays import Indices
from paperstruct.features.identity.formation import Keypoints

Signs = NDArray[np.uint32]  # [keypoint, even or odd], with a bit for each term but the first
Keys = NDArray[np.unsignedinteger]
Places = NDArray[np.int8]  # [keypoint, weak term]: its bit in the key
Rows = NDArray[np.uint32]
T = TypeVar("T")

HALVES = ("even", "odd")
AT_ONCE = 1 << 17  # pairs, whose arrays then stay in the processor's cache
_SIGN_COUNT = 31  # derived: in each half. The first term is next to nothing, and its sign is noise
_MAX_SHARE_OF_OTHER_SIGNS = 0.38  # chosen: that differ outside a shared key; chance gives a half
# chosen: with these, three in four weak matches are found among 25,000 keypoints
_FIRST_SIGNS = (0, 8, 16, 24)  # of each key, in either half
_MIN_KEY_LENGTH = 12
_WEAK_TERMS = 5
_STRONG_TERM = 5  # whose sign is all but sure


class _Choice(NamedTuple):
    """The terms whose signs make a key: so many `bits` of one half, from the `first` on."""

    half: int
    first: int
    bits: int

    def keys(self, signs: Signs) -> Keys:
        words, mask = signs[:, self.half].copy(), (1 << self.bits) - 1
        turned = words >> self.first
        words <<= _SIGN_COUNT - self.first
        turned |= words
        turned &= mask
        return np.asarray(turned, np.min_scalar_type(mask))

    def unmirrored(self, keys: Keys) -> Keys:
        """Give a key of odd terms one spelling, since a mirror negates them all."""
        return np.minimum(keys, keys ^ ((1 << self.bits) - 1)) if self.half else keys

    def probes(self, keys: Keys, weak: Places) -> Keys:
        """Return each key with every choice of signs at its weak places, one key after another."""
        probes = keys[None]
        for places in weak.T:
            probes = np.vstack([probes, probes ^ (1 << places.astype(keys.dtype))])
        return self.unmirrored(probes.T.ravel())


class _Askers(NamedTuple):
    rows: Rows
    keys: Keys
    weak: Places

    def part(self, some: slice) -> "_Askers":
        return _Askers(self.rows[some], self.keys[some], self.weak[some])


class _Table(NamedTuple):
    rows: Rows  # in the order of their keys
    signs: Signs
    bounds: NDArray[np.int32]  # of each key's run of rows


def bits_of(keypoints: Keypoints, test: Callable[[NDArray[np.int8]], NDArray[np.bool_]]) -> Signs:
    """Return which terms pass a test, as [keypoint, even or odd] with a bit for each."""

    def words(some: Keypoints) -> Signs:
        halves = [np.packbits(test(some[half]), bitorder="little").view("<u4") for half in HALVES]
        return np.asarray(np.stack(halves, axis=1) >> 1)

    return _in_pieces(words, keypoints)


def signs_of(keypoints: Keypoints) -> Signs:
    return bits_of(keypoints, lambda terms: terms > 0)


def key_length(pairs: int) -> int:
    """The more keypoints there are, the longer the keys, so that each one's work stays the same."""
    return max(math.isqrt(pairs).bit_length(), _MIN_KEY_LENGTH)


def judged(
    asked: Keypoints,
    stored: Signs | None,
    bits: int,
    judge: Callable[[Indices, Indices], T],
) -> Iterator[T]:
    """Judge the rows of each whose signs mostly agree, in two threads. A pair may come again.

    Without `stored`, pairs are sought among the `asked`. Either of a pair can then find the other,
    so only that half asks whose signs are surest.
    """
    ours = signs_of(asked)
    theirs, count = (ours, math.ceil(len(ours) / 2)) if stored is None else (stored, len(ours))

    def by_keys(choice: _Choice) -> list[T]:
        askers = _askers(asked, ours, choice, count)
        table = _table(theirs, choice, askers)
        step = max(AT_ONCE // ((1 + (len(theirs) >> bits)) << _WEAK_TERMS), 1)
        pieces = (askers.part(slice(n, n + step)) for n in range(0, count, step))
        return [judge(*_looked_up(some, ours, choice, table)) for some in pieces]

    choices = [_Choice(half, first, bits) for half in (1, 0) for first in _FIRST_SIGNS]
    with ThreadPoolExecutor(2) as threads:
        return chain(*threads.map(by_keys, choices))


def _askers(asked: Keypoints, signs: Signs, choice: _Choice, count: int) -> _Askers:
    """Return so many rows whose chosen terms are surest, with the weakest of those terms."""
    places = 1 + (choice.first + np.arange(choice.bits)) % _SIGN_COUNT

    def doubts(terms: NDArray[np.int8]) -> NDArray[np.int8]:
        ranked = abs(terms.take(places, axis=1)).astype(np.int16) << 5
        ranked |= np.arange(len(places), dtype=np.int16)
        ranked.sort()
        sureness = np.einsum("ij->i", (ranked[:, _WEAK_TERMS:] >> 5).clip(0, _STRONG_TERM))
        return np.column_stack([127 - sureness, ranked[:, :_WEAK_TERMS] & 31]).astype(np.int8)

    found, keys = _in_pieces(doubts, asked[HALVES[choice.half]]), choice.keys(signs)
    surest = np.argsort(found[:, 0], kind="stable")[:count].astype(np.uint32)
    # In the order of their keys, they read the table piece by piece.
    rows = _in_order(choice.unmirrored(keys.take(surest)), surest)
    return _Askers(rows, keys.take(rows), found.take(rows, axis=0)[:, 1:])


def _table(signs: Signs, choice: _Choice, askers: _Askers) -> _Table:
    keys = choice.unmirrored(choice.keys(signs))
    if len(askers.rows) << _WEAK_TERMS < 1 << choice.bits:  # only what few ask for is filed
        wanted = np.zeros(1 << choice.bits, bool)
        wanted[choice.probes(askers.keys, askers.weak)] = True
        rows = np.flatnonzero(wanted.take(keys)).astype(np.uint32)
        keys = keys.take(rows)
    else:
        rows = np.arange(len(signs), dtype=np.uint32)
    rows = _in_order(keys, rows)
    bounds = np.zeros((1 << (choice.bits - choice.half)) + 1, np.int32)
    np.add.at(bounds[1:], keys, np.int32(1))
    return _Table(rows, signs.take(rows, axis=0), bounds.cumsum(out=bounds))


def _looked_up(
    askers: _Askers, signs: Signs, choice: _Choice, table: _Table
) -> tuple[Indices, Indices]:
    """Return the askers' rows and the table's that share a key and most other signs."""
    places = choice.probes(askers.keys, askers.weak).astype(np.intp)
    ends = table.bounds[1:].take(places)
    reached = (ends - table.bounds.take(places)).cumsum()
    # Each probe's number, as often as its size. `np.repeat` takes twice as long.
    probe = np.bincount(reached[:-1], minlength=reached[-1] + 1)[:-1].cumsum()
    i = probe >> _WEAK_TERMS
    j = (ends - reached).take(probe) + np.arange(len(probe))
    ours = signs.take(askers.rows, axis=0).take(i, axis=0)
    both = np.bitwise_count(ours ^ table.signs.take(j, axis=0)).view("<u2")
    even, odd = both & 255, both >> 8  # how many signs differ
    most = int(_MAX_SHARE_OF_OTHER_SIGNS * (2 * _SIGN_COUNT - choice.bits))
    near = np.flatnonzero(even + np.minimum(odd, _SIGN_COUNT - odd) <= most)  # or mirrored
    return askers.rows[i[near]].astype(np.intp), table.rows[j[near]].astype(np.intp)


def _in_order(keys: Keys, rows: Rows) -> Rows:
    """Sort rows by their keys, several times as fast as `argsort`."""
    both = np.left_shift(keys, 32, dtype=np.int64)
    both |= rows
    both.sort()
    return both.astype(np.uint32)


def _in_pieces(work: Callable[[NDArray[Any]], NDArray[Any]], rows: NDArray[Any]) -> NDArray[Any]:
    """Work on so few rows at a time that all stays in the processor's cache."""
    return np.concatenate([work(some) for some in np.array_split(rows, 1 + len(rows) // 8192)])
