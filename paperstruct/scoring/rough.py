"""The default method's first stage in a search: marks vote for a rotation, and nothing is fitted.

Over log frequency and angle, a rotation is a shift. So the query's marks are drawn into a table of
the evidence that a mark at each place would give. Each mark of a stored side then adds one row of
that table, shifted by its own angle, to the votes for all rotations at once.
"""

import math

import numpy as np
from numpy.typing import NDArray

from paperstruct.features.signature import Marks, is_listed
from paperstruct.features.spectrum import MAX_PER_MM
from paperstruct.scoring.compiled import compiled
from paperstruct.scoring.method import Scores, Stack
from paperstruct.scoring.model import Model

Table = NDArray[np.float32]

# benchmarks/search_recall.py measures what these lose.
_VOTERS = 32  # chosen: of a side's firmest marks, as many as the full score takes
_BLUR = 0.025  # chosen: share of its frequency by which a mark may stray, with no distortion fitted
_NOT_MISSED = 2.0  # chosen: log odds that a sure mark of the query would cost if it had no twin
_ANGLES = 128  # derived: over half a turn, a step of about `_BLUR`
_LOG_STEP = 0.01  # derived: under half of `_BLUR`
_LOWEST_PER_MM = 0.1  # derived: the least `centre_cut_per_mm`
_RINGS = round(math.log(MAX_PER_MM / _LOWEST_PER_MM) / _LOG_STEP) + 1  # derived
_REACH = 10  # chosen: deviations of a mark's place, beyond which it gives next to nothing


def rough_scores(query: Stack, stack: Stack, model: Model) -> Scores:
    """One sheet against many, from stacks of their marks."""
    marks = stack.data[..., :_VOTERS].reshape(-1, _VOTERS)
    places, weights = _places(marks), _probabilities(marks, model)
    missing = (weights * (1 - marks["artefact"])).sum(axis=-1)  # each of its marks may be
    merits = np.empty((2, len(stack), 2), np.float32)  # side of the query, sheet, side
    for side, own in enumerate(query.data[0, : 1 + query.two_sided[0], :_VOTERS]):
        merits[side:] = (_most_votes(_table(own, model), *places, weights) - missing).reshape(-1, 2)
    both = np.maximum(merits[0, :, 0] + merits[1, :, 1], merits[0, :, 1] + merits[1, :, 0]) / 2
    return np.asarray(np.where(query.two_sided & stack.two_sided, both, merits.max(axis=(0, 2))))


def _probabilities(marks: Marks, model: Model) -> Table:
    log_odds = (marks["firmness"] - model.even_firmness) / model.firmness_scale
    return np.asarray(is_listed(marks) * (0.5 + 0.5 * np.tanh(log_odds / 2)), np.float32)


def _places(marks: Marks) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """Each mark's ring and angle in the table."""
    fx, fy = np.ascontiguousarray(marks["fx"]), np.ascontiguousarray(marks["fy"])
    squares = np.clip((fx * fx + fy * fy) / _LOWEST_PER_MM**2, 1, None)
    rings = np.rint(np.log(squares) / (2 * _LOG_STEP)).astype(np.int32).clip(0, _RINGS - 1)
    return rings, np.rint(np.arctan2(fy, fx) * (_ANGLES / np.pi)).astype(np.int32) % _ANGLES


def _table(own: Marks, model: Model) -> Table:
    """As [ring, (angle, mirrored)], over a whole turn, so that no shift needs to wrap round."""
    own = own[is_listed(own)]
    sure, radii = _probabilities(own, model), np.hypot(own["fx"], own["fy"])
    count = (sure * (1 - own["artefact"])).sum() + model.chance_marks
    chance = count / (math.pi * MAX_PER_MM) / np.maximum(radii, 1)  # marks per (cycle/mm)^2
    variances = (_BLUR * radii) ** 2 + 2 * (own["sd"] ** 2 + own["spread"] ** 2)
    heights = sure * np.exp(_NOT_MISSED * sure) / (2 * math.pi * variances * chance)
    drawn = np.log(radii / _LOWEST_PER_MM), np.arctan2(own["fy"], own["fx"]), variances / radii**2
    odds = np.zeros((_RINGS, _ANGLES), np.float32)
    _draw(np.column_stack([*drawn, heights]).astype(float), odds)
    evidence = np.log1p(odds)
    both_ways = np.stack([evidence, evidence[:, -np.arange(_ANGLES)]], axis=-1)
    return np.tile(both_ways.reshape(_RINGS, -1), 2)


@compiled
def _draw(marks: NDArray[np.float64], odds: Table) -> None:
    """How much likelier a mark at each place is the twin of one of these than there by chance."""
    for log_radius, bearing, variance, height in marks:
        for ring in range(_RINGS):
            outward = (ring * _LOG_STEP - log_radius) ** 2 / variance
            for angle in range(_ANGLES if outward < _REACH**2 else 0):
                turn = angle / _ANGLES - bearing / math.pi
                around = ((turn - math.floor(turn + 0.5)) * math.pi) ** 2 / variance
                density = height / (1 + (outward + around) / 4) ** 3  # Student's t, as in `follow`
                odds[ring, angle] = max(odds[ring, angle], density)


@compiled
def _most_votes(
    table: Table, rings: NDArray[np.int32], angles: NDArray[np.int32], weights: Table
) -> Table:
    """For each side, the votes for its best rotation, either way up."""
    most, votes = np.empty(len(rings), np.float32), np.empty(2 * _ANGLES, np.float32)
    for side in range(len(rings)):
        votes[:] = 0
        for mark in range(_VOTERS):
            row, weight = table[rings[side, mark], 2 * angles[side, mark] :], weights[side, mark]
            for turn in range(2 * _ANGLES):
                votes[turn] += weight * row[turn]
        best = np.float32(0)
        for vote in votes:
            best = max(best, vote)
        most[side] = best
    return most
