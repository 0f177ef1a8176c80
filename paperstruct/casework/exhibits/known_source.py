"""The known sheets of one source: which of them count, and the stocks that they fall into."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from paperstruct.casework.exhibits.exhibit import Exhibit
from paperstruct.casework.exhibits.stocks import (
    ALWAYS_APART_BELOW,
    NEVER_APART_ABOVE,
    Groups,
    stocks,
)
from paperstruct.errors import InsufficientPaperError
from paperstruct.features.identity import relations
from paperstruct.scoring import DEFAULT_METHOD, Method, Scores, score_matrix


@dataclass(frozen=True, eq=False)
class KnownSource:
    """What does not depend on the questioned sheet is worked out once."""

    name: str
    method: Method
    sheets: tuple[Exhibit, ...]  # that can be compared, each piece of paper once
    left_out: tuple[tuple[Exhibit, str], ...] = ()  # the others, and why
    workers: int | None = None

    @classmethod
    def of(
        cls, name: str, items: Sequence[Exhibit], method: Method, workers: int | None = None
    ) -> "KnownSource":
        why = {i: f"cannot be compared: {'; '.join(i.problems)}" for i in items if i.problems}
        usable = [item for item in items if item not in why]
        for first, again in reversed(relations([item.identity for item in usable])):
            why[usable[again]] = f"is the same piece of paper as {usable[first].name}"
        kept = tuple(item for item in items if item not in why)
        left_out = tuple((item, why[item]) for item in items if item in why)
        return cls(name, method, kept, left_out, workers)

    def without(self, own_piece: Collection[Exhibit]) -> tuple["KnownSource", bool]:
        """Leave out the questioned sheet's own piece. Say if it stays, as the only one given."""
        twins = {row for row, item in enumerate(self.sheets) if item in own_piece}
        rest = self
        if twins and len(self.sheets) + len(self.left_out) > 1:
            why = "is the same piece of paper as the questioned sheet"
            kept = tuple(item for row, item in enumerate(self.sheets) if row not in twins)
            gone = tuple((self.sheets[row], why) for row in sorted(twins))
            rest = replace(self, sheets=kept, left_out=self.left_out + gone)
        if not rest.sheets:
            reasons = "; ".join(f"{item.scan_name} {why}" for item, why in rest.left_out)
            raise InsufficientPaperError(f"no known sheet is left: {reasons}")
        return rest, bool(twins) and rest is self

    @property
    def not_compared(self) -> list[Exhibit]:
        return [item for item, _ in self.left_out if item.problems]

    @cached_property
    def scores(self) -> Scores:
        """Among the sheets, by `method`."""
        sheets = [item.sheet for item in self.sheets]
        return score_matrix(sheets, self.method, diagonal=False, workers=self.workers)

    @cached_property
    def stocks(self) -> Groups:
        """A small sheet scores near 0 against any paper, so it joins only if it plainly agrees."""
        sheets = [item.sheet for item in self.sheets]
        own = self.method.name == DEFAULT_METHOD
        scores = self.scores if own else score_matrix(sheets, diagonal=False, workers=self.workers)
        small = np.array([sheet.small for sheet in sheets])
        unsure = (small[:, None] != small) & (scores < NEVER_APART_ABOVE)
        return stocks(np.where(unsure, np.minimum(scores, 2 * ALWAYS_APART_BELOW), scores))


def own_pieces(questioned: Sequence[Exhibit], known: Sequence[Exhibit]) -> list[set[Exhibit]]:
    """Find, for each questioned sheet, the known ones that are the same piece of paper."""
    found: list[set[Exhibit]] = [set() for _ in questioned]
    for i, j in relations([item.identity for item in questioned], [k.identity for k in known]):
        found[i].add(known[j])
    return found
