"""The quick score by which the default method draws up its shortlist."""

import numpy as np
from numpy.typing import NDArray

from paperstruct.scoring.alignment import SHARED, Marks, rarity
from paperstruct.scoring.method import Scores, Stack

# The rough score lays marks on a log-polar grid, where a rotation is a shift along one axis.
_ANGLES = 96
_FIRMEST = 28  # marks of each stored side; a multiple of 4
_LOG_RADIUS_STEP = 0.008
_LOG_RADII = (np.log(0.1), np.log(5.7))
_BLURS = (0.009, 0.025)  # in log radius and radians: they stand in for a small and a large stretch
_MISS_WEIGHT = 0.7  # blurred agreement earns less than fitted agreement, so misses cost less too
_CHUNK = 256  # sides at a time


def rough_scores(query: Stack, stack: Stack) -> Scores:
    """The default method's score without the fit: every rotation is tried, and no stretch."""
    theirs = Marks.of(stack.data.reshape(-1, *stack.data.shape[2:]))
    ring, ray = _cells(theirs.at[:, :_FIRMEST])
    values = np.empty((2, 2, len(theirs.at)), np.float32)  # query's side, same face or any, side
    for side in range(2 if query.two_sided[0] else 1):
        own = Marks.of(query.data[:1, side])
        missing_own, missing_theirs = own.missing_from(theirs), theirs.missing_from(own)
        unaligned = _MISS_WEIGHT * (np.log(missing_own) + np.log(missing_theirs)).sum(axis=2)
        # Turning a mark is a shift along its ring, so each ring is laid out twice over.
        grid = np.tile(np.mean([_odds_grid(own, blur) for blur in _BLURS], axis=0), (1, 2))
        turns = np.lib.stride_tricks.sliding_window_view(grid, _ANGLES, axis=1)
        weight = theirs.probability / missing_theirs[0] / own.chance_density(theirs)[:, None]
        gains = np.empty((2, len(ring)), np.float32)
        for start in range(0, len(ring), _CHUNK):
            k = slice(start, start + _CHUNK)
            for mirrored, rays in enumerate((ray[k], -ray[k] % _ANGLES)):
                odds = turns[ring[k], rays]
                odds *= weight[k, :_FIRMEST, None]
                odds += 1
                # Four factors at a time stay within float32, and save most of the logarithms.
                groups = odds.reshape(len(odds), 4, -1, _ANGLES).prod(axis=1)
                gains[mirrored, k] = np.log(groups).sum(axis=1).max(axis=1)
        values[side:, 0] = np.maximum(gains[0], gains[1] - 2) + unaligned[0]
        values[side:, 1] = gains.max(axis=0) + unaligned.max(axis=0)
    same, either = values.reshape(2, 2, -1, 2).transpose(1, 0, 3, 2)
    both = np.maximum(same[0, 0] + same[1, 1], same[0, 1] + same[1, 0]) / 2
    return np.asarray(np.where(query.two_sided & stack.two_sided, both, either.max(axis=(0, 1))))


def _cells(at: NDArray[np.complex64]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    log_radius = np.log(abs(at).clip(*np.exp(_LOG_RADII))) - _LOG_RADII[0]
    rays = np.rint(np.angle(at) * _ANGLES / np.pi).astype(np.intp) % _ANGLES
    return np.rint(log_radius / _LOG_RADIUS_STEP).astype(np.intp), rays


def _odds_grid(own: Marks, blur: float) -> NDArray[np.float32]:
    """For a mark in each cell, the odds that it agrees with one of these, as [ring, ray]."""
    real = own.probability[0] > 0
    at = own.at[0, real]
    radii = np.arange(_LOG_RADII[0], _LOG_RADII[1] + _LOG_RADIUS_STEP, _LOG_RADIUS_STEP)
    variance = blur**2 + 2 * own.variance[0, real] / abs(at) ** 2
    turn = (np.arange(_ANGLES)[:, None] * np.pi / _ANGLES - np.angle(at) + np.pi / 2) % np.pi
    along = np.exp(-((turn - np.pi / 2) ** 2) / (2 * variance))
    across = np.exp(-((radii[:, None] - np.log(abs(at))) ** 2) / (2 * variance))
    height = SHARED[0] * own.probability[0, real] / own.missing_from(own)[0, 0, real] * rarity(at)
    grid = (across * height / (2 * np.pi * variance * abs(at) ** 2)) @ along.T
    return np.asarray(np.where(grid > 1e-4, grid, 0), np.float32)  # tiny floats are slow
