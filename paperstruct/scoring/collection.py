"""The default method's score in the light of a collection: the collection score.

Peaks of the instrument are dropped from both sheets, and they are scored again. Then each sheet's
typicality is taken off: how well it scores against the collection's sources. Both steps leave out
the sources of the two sheets.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from paperstruct.scoring.instrument import PixelPeaks, near
from paperstruct.scoring.method import Scores, Stack
from paperstruct.scoring.model import Model
from paperstruct.scoring.sheets import Array, Sheets, all_pairs, pair_scores, symmetric_scores
from paperstruct.scoring.sides import Rows

# So many sources of the usual score are added to a collection's own, and with so few the typicality
# counts half. A small collection then changes a score little.
_PRIOR_SOURCES = 5  # chosen: about the fewest that a calibration takes


@dataclass(frozen=True, eq=False)
class Placed:
    """Sheets as a collection sees them. The arrays are [sheet, the other sheet's source]."""

    sources: Rows  # each sheet's number in the collection, or -1 if its source is not there
    versions: Sheets  # each sheet, once for each set of marks that is dropped from it
    version: Rows  # the row in `versions`
    altered: NDArray[np.bool_]  # whether any mark is dropped
    typicality: Array


class Reference:
    """A collection's sheets and their sources, which may be any labels."""

    def __init__(self, sheets: Sheets, sources: Sequence[Hashable]) -> None:
        self._sheets = sheets
        self._numbers = {source: number for number, source in enumerate(dict.fromkeys(sources))}
        self._source_of = self._numbered(sources)
        self._peaks = PixelPeaks.of(sheets.marks, self._source_of, len(self._numbers))

    def among(self, plain: Scores) -> Array:
        """The collection's own sheets against each other, from their plain scores."""
        own = self._placed(self._sheets, self._source_of, plain)
        scores, (i, j) = np.full(plain.shape, np.nan), np.triu_indices(len(plain), 1)
        scores[i, j] = scores[j, i] = placed_scores(own, i, own, j, plain[i, j])
        return scores

    def against(self, stack: Stack, sources: Sequence[Hashable], plain: Scores) -> Array:
        """Other samples of these sources against the collection's, from their plain scores."""
        asked = self._placed(Sheets.of(stack, self._sheets.model), self._numbered(sources), plain)
        own = self._placed(self._sheets, self._source_of, symmetric_scores(self._sheets))
        i, j = np.indices(plain.shape).reshape(2, -1)
        return placed_scores(asked, i, own, j, plain[i, j]).reshape(plain.shape)

    def outsider(self, stack: Stack) -> Placed:
        """Sheets whose sources are not in the collection, as it sees them."""
        sheets = Sheets.of(stack, self._sheets.model)
        return self._placed(sheets, np.full(len(sheets), -1), all_pairs(sheets, self._sheets))

    def _placed(self, sheets: Sheets, own: Rows, plain: Scores) -> Placed:
        """`plain` has each sheet's score against each of the collection's of another source."""
        version = np.empty((len(sheets), len(self._numbers) + 1), np.intp)
        typicality, rows, dropped = np.empty(version.shape), list[int](), []
        for row, marks in enumerate(sheets.marks):
            flags = self._peaks.flags(marks, own[row])
            keys = [left_out.tobytes() for left_out in flags]
            for key, ignored in dict(zip(keys, flags, strict=True)).items():
                here = np.array([other == key for other in keys])
                scores = self._without(sheets, row, ignored) if ignored.any() else plain[row]
                found = typicalities(scores, self._source_of, own[row], sheets.model)
                version[row, here], typicality[row, here] = len(rows), found[here]
                rows.append(row)
                dropped.append(ignored)
        versions = sheets.take(np.array(rows), np.array(dropped))
        return Placed(
            own, versions, version, np.array([d.any() for d in dropped])[version], typicality
        )

    def _numbered(self, sources: Sequence[Hashable]) -> Rows:
        return np.array([self._numbers.get(source, -1) for source in sources], np.intp)

    def _without(self, sheets: Sheets, row: int, ignored: NDArray[np.bool_]) -> Array:
        """One sheet against the collection, without these marks or any at their places."""
        everyone = np.arange(len(self._sheets))
        theirs = self._sheets.take(everyone, near(self._sheets.marks, sheets.marks[row][ignored]))
        ours = sheets.take(np.array([row]), ignored[None])
        return pair_scores(ours, np.zeros_like(everyone), theirs, everyone)


def placed_scores(a: Placed, i: Rows, b: Placed, j: Rows, plain: Scores) -> Array:
    """For each sheet `a[i]` against `b[j]`, whose plain scores are given."""
    of_a, of_b = (i, b.sources[j]), (j, a.sources[i])
    scores, again = np.array(plain, float), a.altered[of_a] | b.altered[of_b]
    scores[again] = pair_scores(
        a.versions, a.version[of_a][again], b.versions, b.version[of_b][again]
    )
    return np.asarray(scores - (a.typicality[of_a] + b.typicality[of_b]) / 2)


def typicalities(scores: Scores, source_of: Rows, own: int, model: Model) -> Array:
    """How far a sheet's scores against other sources lie above the usual, by a soft maximum.

    There is a value for leaving out each source in turn, and a last for leaving out only `own`.
    """
    counted = source_of != own
    softness, sources = model.typicality_softness, int(source_of.max(initial=-1)) + 1
    odds = np.exp((scores[counted] - model.usual_score) / softness)
    sheets = np.bincount(source_of[counted], minlength=sources + 1)
    by_source = np.bincount(source_of[counted], odds, sources + 1) / np.maximum(sheets, 1)
    # Sums of those before and after each source. Subtracting a large one would leave its rounding.
    before, after = (np.append(0, np.cumsum(v[:-1])) for v in (by_source, by_source[::-1]))
    others = np.count_nonzero(sheets) - (sheets > 0)
    mean = (before + after[::-1] + _PRIOR_SOURCES) / (others + _PRIOR_SOURCES)
    trust = others / (others + _PRIOR_SOURCES)
    return np.asarray(model.typicality_weight * trust * softness * np.log(mean))
