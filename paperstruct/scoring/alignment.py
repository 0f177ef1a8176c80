"""Lay one side's marks on another's, for many pairs of sides at once.

Two marks of about one wavelength suggest a rotation. From there the leading side's marks are
taken firmest first. Each is looked for where the distortion fitted so far puts it, and each that
is found sharpens the fit (a Kalman filter). The evidence for a mark is counted before the fit
learns from it, so a flexible fit earns nothing by chance.
"""

import math
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from paperstruct.features.signature import MARKS
from paperstruct.features.spectrum import Image
from paperstruct.scoring.stretch import SEARCH_ALPHA_SD, SEARCH_BETA_SD, plausibility

# Two accounts of how a mark of one sheet shows in another of its stock: with the same face up,
# and with the other face up or in a poorer scan.
SHARED = np.array([0.85, 0.7], np.float32)  # the chance that it is there at all
STRENGTH_SD = np.array([0.7, 1.6], np.float32)  # how far its log strength differs
_UNRELATED_STRENGTH_VARIANCE = 3.0
_POOR_SCAN_RANKS = 1.3  # in the second account, times the marks that the other side shows
_ODD_STRENGTH = 0.1  # the share of agreeing marks whose strength says nothing

_SD_FACTOR = 1.3  # the Cramer-Rao bound is not reached
_WANDER_PER_MM = 0.0025  # a mark's position varies over a sheet by this much...
_WANDER_SHARE = 0.001  # ...and by this share of its frequency
_SPLIT_SHARE = 0.15  # this share of marks is broad or split, and strays...
_SPLIT_VARIANCE = 9.0  # ...with this many times the variance

_BAND_AREA = 50.0  # (cycles/mm)^2 in half of the band
_UNSEEN_MARKS = 8.0  # added to a side's count, so that sparse paper is not thought unique
_MEAN_DENSITY_AT_PER_MM = 2.8  # chance agreement is likelier at low frequencies, as 1/f

_ANCHOR_RANKS = 32  # marks suggest a rotation if the product of their ranks is at most this
_ANCHOR_TOLERANCE = 0.05  # ...and their wavelengths differ by at most this share
_PRUNE = {10: 4, 24: 2}  # after so many marks, so many rotations go on, each way up


@dataclass(frozen=True, eq=False)
class Marks:
    """The columns of many sides' mark tables, each as [side, mark]."""

    at: NDArray[np.complex64]
    probability: Image
    variance: Image
    strength: Image
    strength_variance: Image
    limit: Image

    @classmethod
    def of(cls, tables: Image) -> "Marks":
        fx, fy, probability, sd, *rest = np.ascontiguousarray(np.moveaxis(tables, -1, 0))
        wander = _WANDER_PER_MM**2 + _WANDER_SHARE**2 * (fx**2 + fy**2)
        return cls(fx + 1j * fy, probability, (_SD_FACTOR * sd) ** 2 + wander, *rest)

    def missing_from(self, other: "Marks") -> Image:
        """The chance that `other` lacks each mark though of one stock: [account, side, mark]."""
        sd = np.sqrt(STRENGTH_SD[:, None, None] ** 2 + self.strength_variance + 0.2)
        visible = 0.5 + 0.5 * np.tanh(0.85 * (self.strength - other.limit) / sd)  # normal CDF
        # A poor scan that shows n marks can only be expected to show about the firmest n.
        shown = _POOR_SCAN_RANKS * other.probability.sum(axis=1, keepdims=True)
        visible[1] *= 0.5 + 0.5 * np.tanh((shown - np.arange(MARKS, dtype=np.float32)) / 2)
        return np.asarray(1 - self.probability * SHARED[:, None, None] * visible)

    def chance_density(self, other: "Marks") -> Image:
        count = np.maximum(self.probability.sum(axis=1), other.probability.sum(axis=1))
        return np.asarray((count + _UNSEEN_MARKS) / _BAND_AREA)


def rarity(at: NDArray[np.complex64]) -> Image:
    """How much rarer than on average a mark is at this frequency."""
    return np.asarray(np.maximum(abs(at), 1) / _MEAN_DENSITY_AT_PER_MM)


@dataclass(frozen=True, eq=False)
class Fits:
    """The alignments that were followed to the end, sorted by pair."""

    pair: NDArray[np.intp]
    mirrored: NDArray[np.bool_]
    turn: NDArray[np.complex64]
    distortion: NDArray[np.complex128]  # [fit, (alpha, beta)], applied after the turn
    distortion_variance: NDArray[np.float64]
    partner: NDArray[np.int8]  # [fit, leading mark]: the mark that it agrees with, or -1
    stock: NDArray[np.float64]  # [account, fit]: log-likelihood of one stock, against chance
    lookalike: NDArray[np.float64]  # the same for another fabric of one design
    unaligned: NDArray[np.float64]  # [account, pair]: the same if no mark agrees


@dataclass(eq=False)
class _Tracks:
    """Alignments under way. The last axis of each array counts them."""

    pair: NDArray[np.intp]
    mirrored: NDArray[np.bool_]
    turn: NDArray[np.complex64]
    fit: NDArray[np.complex64]  # alpha, beta
    variance: Image  # of alpha and of beta
    covariance: NDArray[np.complex64]
    gain: Image  # by account
    sums: NDArray[np.complex128]
    partner: NDArray[np.int8]

    def best(self, count: int) -> "_Tracks":
        group = 2 * self.pair + self.mirrored
        order = np.lexsort((-self.gain.max(axis=0), group))
        rank = np.arange(len(order)) - np.searchsorted(group[order], group[order])
        kept = order[rank < count]
        return _Tracks(*(getattr(self, f.name).take(kept, axis=-1) for f in fields(self)))


def align(a: Marks, b: Marks) -> Fits:
    """Align each side of `a`, which leads, with the side of `b` in the same row."""
    missing_a, missing_b = a.missing_from(b), b.missing_from(a)
    prior = rarity(a.at) * a.probability / a.chance_density(b)[:, None]
    shares = SHARED[:, None, None] * prior / missing_a, b.probability / missing_b
    tracks = _anchors(a, b)
    for stop in sorted({*_PRUNE, MARKS}):
        start = max((step for step in _PRUNE if step < stop), default=0)
        _follow(tracks, a, b, shares, range(start, stop))
        tracks = tracks.best(_PRUNE.get(stop, min(_PRUNE.values())))

    unaligned = (np.log(missing_a) + np.log(missing_b)).sum(axis=2, dtype=float)
    # The search took the rotation as known to within its sd; it could have been any of 180 degrees.
    any_turn = math.log(math.sqrt(2 * math.pi) * SEARCH_ALPHA_SD / math.pi)
    evidence = tracks.gain + unaligned[:, tracks.pair] + any_turn
    judged = plausibility(tracks.sums)
    return Fits(
        tracks.pair,
        tracks.mirrored,
        tracks.turn,
        judged.distortion,
        judged.variance,
        tracks.partner.T,
        evidence + judged.stock,
        evidence + judged.lookalike,
        unaligned,
    )


def _anchors(a: Marks, b: Marks) -> _Tracks:
    ranks = np.arange(1, MARKS + 1)
    i, j = np.nonzero(np.outer(ranks, ranks) <= _ANCHOR_RANKS)
    radius_a, radius_b = abs(a.at)[:, i], abs(b.at)[:, j]
    tolerance = _ANCHOR_TOLERANCE * radius_a + 2 * np.sqrt(a.variance[:, i] + b.variance[:, j])
    real = a.probability[:, i] * b.probability[:, j] > 0
    pair, which = np.nonzero((abs(radius_a - radius_b) < tolerance) & real)
    source, target = a.at[pair, i[which]], b.at[pair, j[which]]
    turn = np.concatenate([target / source, target / source.conj()])
    count = len(turn)
    return _Tracks(
        pair=np.tile(pair, 2),
        mirrored=np.arange(count) >= len(pair),
        turn=turn / abs(turn),
        fit=np.zeros((2, count), np.complex64),
        variance=np.float32([[SEARCH_ALPHA_SD], [SEARCH_BETA_SD]]).repeat(count, axis=1) ** 2,  # type: ignore[arg-type]
        covariance=np.zeros(count, np.complex64),
        gain=np.zeros((2, count), np.float32),
        sums=np.zeros((4, count), np.complex128),
        partner=np.full((MARKS, count), -1, np.int8),
    )


def _follow(t: _Tracks, a: Marks, b: Marks, shares: tuple[Image, Image], steps: range) -> None:
    """Look for these marks of `a` in `b`, and update the tracks."""
    rows = np.arange(len(t.pair))
    x, y, b_variance = b.at.real[t.pair], b.at.imag[t.pair], b.variance[t.pair]
    half_square = (x * x + y * y) / 2
    doubt = -np.log(b.probability + np.float32(1e-30))[t.pair]
    mark, track = np.nonzero(t.partner >= 0)
    doubt[track, t.partner[mark, track]] = np.inf  # a mark agrees with one other at most

    for step in steps:
        z = a.at[t.pair, step]
        z = np.where(t.mirrored, z.conj(), z) * t.turn
        expected = z + t.fit[0] * z + t.fit[1] * z.conj()
        lever = np.stack(
            [
                t.variance[0] * z.conj() + t.covariance * z,
                t.variance[1] * z + (t.covariance * z).conj(),
            ]
        )
        unsure = (z * lever[0] + z.conj() * lever[1]).real
        own_variance = a.variance[t.pair, step]

        cost = x * expected.real[:, None]
        cost += y * expected.imag[:, None]
        np.subtract(half_square, np.abs(cost, out=cost), out=cost)
        cost += (_square(expected) / 2)[:, None]
        cost /= b_variance + (unsure + own_variance)[:, None]
        cost += doubt
        j = cost.argmin(axis=1)
        # Most marks have nothing near, even for a split peak, and change nothing.
        k = rows[cost[rows, j] - doubt[rows, j].clip(None, 1e6) < 10 * _SPLIT_VARIANCE]
        j, z, pair, unsure = j[k], z[k], t.pair[k], unsure[k]

        seen = b.at[pair, j]
        seen *= np.sign((seen * expected[k].conj()).real)
        error = seen - expected[k]
        noise = own_variance[k] + b.variance[pair, j]
        sharp = (1 - _SPLIT_SHARE) * _density(error, unsure + noise)
        split = _SPLIT_SHARE * _density(error, unsure + _SPLIT_VARIANCE * noise)
        odds = (sharp + split) * shares[0][:, pair, step] * shares[1][:, pair, j]
        odds *= _strength_ratio(
            a.strength[pair, step] - b.strength[pair, j],
            a.strength_variance[pair, step] + b.strength_variance[pair, j],
        )
        t.gain[:, k] += np.log1p(odds)

        best = odds.max(axis=0)
        agrees = best > 1
        k, j, z, error, best = k[agrees], j[agrees], z[agrees], error[agrees], best[agrees]
        # A doubtful or straying mark pulls less on the fit.
        noise = (noise * (sharp + split) / (sharp + split / _SPLIT_VARIANCE + 1e-30))[agrees]
        noise *= 1 + 1 / best
        step_size = lever[:, k] / (unsure[agrees] + noise)
        t.fit[:, k] += step_size * error
        t.variance[:, k] -= (step_size * lever[:, k].conj()).real
        t.covariance[k] -= step_size[0] * lever[1, k].conj()
        shift = seen[agrees] - z
        t.sums[:, k] += np.stack([_square(z), z.conj() ** 2, z.conj() * shift, z * shift]) / noise
        t.partner[step, k] = j
        doubt[k, j] = np.inf


def _square(z: NDArray[np.complex64]) -> NDArray[Any]:
    return z.real**2 + z.imag**2


def _density(error: NDArray[np.complex64], variance: Image) -> Image:
    return np.asarray(np.exp(-_square(error) / (2 * variance)) / (2 * math.pi * variance))


def _strength_ratio(difference: Image, noise: Image) -> Image:
    """How much likelier this difference in strength is within a stock than by chance."""
    within = STRENGTH_SD[:, None] ** 2 + noise
    between = within + _UNRELATED_STRENGTH_VARIANCE
    ratio = np.sqrt(between / within) * np.exp(difference**2 / 2 * (1 / between - 1 / within))
    return np.asarray(_ODD_STRENGTH + (1 - _ODD_STRENGTH) * ratio)
