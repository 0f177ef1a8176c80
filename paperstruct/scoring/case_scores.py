"""Collection scores among a case's sheets, each of which meets the collection only once."""

from functools import lru_cache

import numpy as np

from paperstruct.features import Sheet, Signature
from paperstruct.scoring.collection import Reference, _Placed, _scores
from paperstruct.scoring.method import Stack
from paperstruct.scoring.peaks import PARTS
from paperstruct.scoring.sheets import Sheets, all_pairs

_REMEMBERED = 1024  # sheets: more than a case has


class CaseScores:
    """`Reference.of_case`, for a case whose sheets are each compared many times."""

    def __init__(self, reference: Reference) -> None:
        self._reference = reference
        self._placed = lru_cache(_REMEMBERED)(self._place)

    def score(self, a: Sheet, b: Sheet, plain: float) -> float:
        first = np.zeros(1, np.intp)
        placed_a, placed_b = self._placed(a.sides), self._placed(b.sides)
        return float(_scores(placed_a, first, placed_b, first, np.array([plain]))[0])

    def _place(self, sides: tuple[Signature, ...]) -> _Placed:
        theirs = self._reference._sheets
        sheet = Sheets.of(Stack.of([Sheet("", sides)], PARTS), theirs.model)
        return self._reference._placed(sheet, np.full(1, -1), all_pairs(sheet, theirs))
