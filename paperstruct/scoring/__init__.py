"""Signatures to scores, by a built-in method or a user's own, for one pair of sheets or many."""

from paperstruct.errors import InsufficientPaperError
from paperstruct.features import Sheet
from paperstruct.scoring.choice import (
    DEFAULT_METHOD,
    METHODS,
    MethodLike,
    beside_built_in,
    get_method,
)
from paperstruct.scoring.matrix import score_matrix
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
