"""The default method's first stage in a search: the firmest marks alone, at their best rotation."""

import numpy as np
from numpy.typing import NDArray

from paperstruct.scoring.alignment import (
    SCORED,
    Turns,
    Weighed,
    expected_count,
    find_turns,
    weighed,
    workspace,
)
from paperstruct.scoring.compiled import compiled
from paperstruct.scoring.method import Scores, Stack
from paperstruct.scoring.model import Model


def rough_scores(query: Stack, stack: Stack, model: Model) -> Scores:
    """One sheet against many, from stacks of their marks."""
    own, theirs = weighed(query.data[0], model), weighed(stack.data, model)
    merits = np.empty((2, len(stack), 2))  # side of the query, sheet, side
    for side in range(1 + query.two_sided[0]):
        _fill(own[side], theirs.reshape(-1, SCORED), model, *workspace(), merits[side].reshape(-1))
        merits[side:] = merits[side]
    both = np.maximum(merits[0, :, 0] + merits[1, :, 1], merits[0, :, 1] + merits[1, :, 0]) / 2
    return np.asarray(np.where(query.two_sided & stack.two_sided, both, merits.max(axis=(0, 2))))


@compiled
def _fill(
    own: Weighed,
    sides: Weighed,
    model: Model,
    partners: NDArray[np.intp],
    turns: Turns,
    merits: NDArray[np.float64],
) -> None:
    for k in range(len(sides)):
        missing = expected_count(sides[k])  # each of its marks may be
        merits[k] = find_turns(own, sides[k], model, partners, turns) - missing
