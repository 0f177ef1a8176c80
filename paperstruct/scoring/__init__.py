"""Signatures to scores, by a built-in method or a user's own, for one pair of sheets or many."""

from collections.abc import Iterator, Sequence

import numpy as np

from paperstruct.errors import InsufficientPaperError
from paperstruct.features import Sheet
from paperstruct.scoring.choice import (
    DEFAULT_METHOD,
    METHODS,
    MethodLike,
    beside_built_in,
    get_method,
)
from paperstruct.scoring.method import (
    Comparison,
    Method,
    Pairing,
    Part,
    PeakPair,
    Reads,
    Scores,
    Shortlist,
    SideResult,
    Stack,
)
from paperstruct.scoring.patterns import Search

__all__ = [
    "DEFAULT_METHOD",
    "METHODS",
    "Comparison",
    "Method",
    "MethodLike",
    "Pairing",
    "Part",
    "PeakPair",
    "Reads",
    "Scores",
    "Search",
    "Shortlist",
    "SideResult",
    "Stack",
    "beside_built_in",
    "compare_sheets",
    "get_method",
    "later_scores",
    "require_sufficient",
    "score_matrix",
]


def require_sufficient(sheet: Sheet) -> None:
    if sheet.problems:
        name = sheet.sides[0].origin.name
        raise InsufficientPaperError(f"{name} cannot be compared: {'; '.join(sheet.problems)}")


def compare_sheets(
    questioned: Sheet,
    known: Sheet,
    method: MethodLike = DEFAULT_METHOD,
    *,
    search: Search = "polar",
) -> Comparison:
    """Score two sheets, and say how they line up. Paper with too little structure is refused."""
    chosen = get_method(method, search)
    questioned.settings.require_same(known.settings, f"{questioned.name} and {known.name}")
    require_sufficient(questioned)
    require_sufficient(known)
    pairings = chosen.pairings(questioned, known)
    pairings.sort(key=lambda pairing: pairing.score, reverse=not chosen.lower_is_alike)
    return Comparison(chosen.name, pairings[0].score, chosen.lower_is_alike, tuple(pairings))


def score_matrix(
    sheets: Sequence[Sheet], method: MethodLike = DEFAULT_METHOD, *, diagonal: bool = True
) -> Scores:
    """Every sheet against every other, also those whose `problems` make a score meaningless.

    Without `diagonal`, a sheet has NaN against itself.
    """
    chosen = get_method(method)
    stack = chosen.prepare(Stack.of(sheets, chosen.part))
    matrix = np.full((len(stack), len(stack)), np.nan)
    for row, scores in enumerate(later_scores(chosen, stack, with_itself=diagonal)):
        first = len(stack) - len(scores)
        matrix[row, first:] = matrix[first:, row] = scores
    return matrix


def later_scores(method: Method, stack: Stack, *, with_itself: bool = False) -> Iterator[Scores]:
    """For each sheet of a prepared stack that has any, its scores against the sheets after it."""
    skip = 0 if with_itself else 1
    for start in range(0, len(stack) - skip, method.sheets_per_call):
        rows = slice(start, min(start + method.sheets_per_call, len(stack) - skip))
        for row, scores in enumerate(method.scores(stack[rows], stack[start + skip :])):
            yield scores[row:]
