"""Signatures to scores: four methods behind one protocol, for one pair of sheets or many."""

from collections.abc import Sequence

import numpy as np

from paperstruct.errors import InsufficientPaperError, SettingsError
from paperstruct.features import Sheet
from paperstruct.scoring.method import (
    Comparison,
    Method,
    Pairing,
    Part,
    PeakPair,
    Scores,
    SideResult,
    Stack,
)
from paperstruct.scoring.patterns import PatternMethod, Search
from paperstruct.scoring.peaks import PeakMethod
from paperstruct.scoring.profiles import ProfileMethod

__all__ = [
    "DEFAULT_METHOD",
    "METHODS",
    "Comparison",
    "Method",
    "Pairing",
    "Part",
    "PeakPair",
    "Scores",
    "Search",
    "SideResult",
    "Stack",
    "compare_sheets",
    "get_method",
    "require_sufficient",
    "score_matrix",
]

_ROWS = 8  # scored at once; little is then spent below the diagonal
DEFAULT_METHOD = "peaks"
METHODS: dict[str, Method] = {
    "peaks": PeakMethod(),
    "2d": PatternMethod(),
    "1d": ProfileMethod("1d", lower_is_alike=False),
    "rms": ProfileMethod("rms", lower_is_alike=True),
}


def get_method(name: str, search: Search = "polar") -> Method:
    if name not in METHODS:
        raise SettingsError(f"there is no method {name!r}; choose from {', '.join(METHODS)}")
    if search == "polar":
        return METHODS[name]
    if name != "2d" or search not in ("coarse-to-fine", "exhaustive"):
        raise SettingsError(f"method {name} has no {search!r} rotation search")
    return PatternMethod(search)


def require_sufficient(sheet: Sheet) -> None:
    if sheet.problems:
        name = sheet.sides[0].origin.name
        raise InsufficientPaperError(f"{name} cannot be compared: {'; '.join(sheet.problems)}")


def compare_sheets(
    questioned: Sheet, known: Sheet, method: str = DEFAULT_METHOD, *, search: Search = "polar"
) -> Comparison:
    """Score two sheets, and say how they line up. Paper with too little structure is refused."""
    chosen = get_method(method, search)
    questioned.settings.require_same(known.settings, f"{questioned.name} and {known.name}")
    require_sufficient(questioned)
    require_sufficient(known)
    pairings = chosen.pairings(questioned, known)
    pairings.sort(key=lambda pairing: pairing.score, reverse=not chosen.lower_is_alike)
    return Comparison(method, pairings[0].score, chosen.lower_is_alike, tuple(pairings))


def score_matrix(sheets: Sequence[Sheet], method: str = DEFAULT_METHOD) -> Scores:
    """Every sheet against every other, also those whose `problems` make a score meaningless."""
    chosen = get_method(method)
    stack = chosen.prepare(Stack.of(sheets, chosen.part))
    matrix = np.empty((len(stack), len(stack)))
    for start in range(0, len(stack), _ROWS):
        rows = slice(start, start + _ROWS)
        matrix[rows, start:] = chosen.scores(stack[rows], stack[start:])
    return np.triu(matrix) + np.triu(matrix, 1).T
