"""The default method's score for pairs of sheets, from the fits of their sides."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from paperstruct.features.ceiling import LOG_STEP, LOWEST, SHAPE
from paperstruct.features.signature import Marks, is_listed
from paperstruct.scoring.alignment import SCORED, weighed
from paperstruct.scoring.method import Stack
from paperstruct.scoring.model import Model
from paperstruct.scoring.show_through import without_show_through
from paperstruct.scoring.sides import FIT, Fits, Rows, Sides, fit_sides

Array = NDArray[np.float64]

_PAIRS_AT_ONCE = 4096  # for memory alone


@dataclass(frozen=True, eq=False)
class Sheets:
    """Sheets that are ready to be scored. Sheet k has the sides 2k and 2k + 1."""

    marks: Marks  # [sheet, side, mark], as in the signatures
    sides: Sides
    two_sided: NDArray[np.bool_]
    model: Model

    @classmethod
    def of(cls, stack: Stack, model: Model) -> "Sheets":
        tints = stack.data["tint"] * stack.two_sided[:, None, None]
        marks = without_show_through(stack.data["marks"], tints)
        used = (np.arange(len(marks))[:, None], sides_used(stack.data["marks"]))
        marks, ceilings = marks[used], stack.data["ceiling"][used].reshape(-1, *SHAPE)
        noise = LOWEST + LOG_STEP * ceilings.min(axis=(1, 2))
        scans = np.arange(len(noise))
        sides = Sides(weighed(marks, model).reshape(-1, SCORED), scans, ceilings, noise)
        return cls(marks, sides, stack.two_sided & (used[1][:, 0] != used[1][:, 1]), model)

    def __len__(self) -> int:
        return len(self.two_sided)

    def take(self, rows: Rows, ignored: NDArray[np.bool_]) -> "Sheets":
        """Some sheets without some marks. The ceilings stay, so nothing is missed there."""
        sides = self.sides._replace(
            marks=weighed(self.marks[rows], self.model, ignored).reshape(-1, SCORED),
            scan=self.sides.scan.reshape(-1, 2)[rows].ravel(),
        )
        return Sheets(self.marks[rows], sides, self.two_sided[rows], self.model)


def sides_used(marks: Marks) -> Rows:
    """For each sheet its two sides, or twice the one that is not wholly hidden, as by print."""
    seen = np.count_nonzero(is_listed(marks), axis=-1) > 0
    return np.where(seen.all(axis=1, keepdims=True), (0, 1), seen.argmax(axis=1, keepdims=True))


def all_pairs(a: Sheets, b: Sheets) -> Array:
    """Every sheet of `a` against every sheet of `b`."""
    i, j = np.divmod(np.arange(len(a) * len(b)), len(b) or 1)
    return pair_scores(a, i, b, j).reshape(len(a), len(b))


def symmetric_scores(sheets: Sheets) -> Array:
    """Every sheet against every other, and NaN against itself."""
    scores, (i, j) = np.full((len(sheets),) * 2, np.nan), np.triu_indices(len(sheets), 1)
    scores[i, j] = scores[j, i] = pair_scores(sheets, i, sheets, j)
    return scores


def pair_scores(a: Sheets, i: Rows, b: Sheets, j: Rows) -> Array:
    """The score of each sheet `a[i]` against the sheet `b[j]`, by their best pairing of sides."""
    scores = np.empty(len(i))
    for start in range(0, len(i), _PAIRS_AT_ONCE):
        part = slice(start, start + _PAIRS_AT_ONCE)
        fits = side_fits(a, i[part], b, j[part])
        straight = both_sides(fits[0, 0], fits[1, 1], a.model)
        crossed = both_sides(fits[0, 1], fits[1, 0], a.model)
        scores[part] = np.where(
            a.two_sided[i[part]] & b.two_sided[j[part]],
            np.maximum(straight, crossed),
            fits["score"].mean(axis=-1).max(axis=(0, 1)),
        )
    return scores


def side_fits(a: Sheets, i: Rows, b: Sheets, j: Rows) -> Fits:
    """As [side of a, side of b, pair, (a leads, b leads)]. A lone side stands twice."""
    fits = np.zeros((2, 2, len(i), 2), FIT)
    for side_a, side_b in np.ndindex(2, 2):
        from_a, from_b = side_a * a.two_sided[i], side_b * b.two_sided[j]
        fresh = (from_a == side_a) & (from_b == side_b)
        rows_a, rows_b = 2 * i[fresh] + side_a, 2 * j[fresh] + side_b
        fits[side_a, side_b] = fits[from_a.astype(int), from_b.astype(int), np.arange(len(i))]
        fits[side_a, side_b, fresh, 0] = fit_sides(a.sides, rows_a, b.sides, rows_b, a.model)
        fits[side_a, side_b, fresh, 1] = fit_sides(b.sides, rows_b, a.sides, rows_a, a.model)
    return fits


def both_sides(first: Fits, second: Fits, model: Model) -> Array:
    """The score of two pairs of sides. Their distortions are one, if they are of one stock."""
    (scale_1, shape_1, variance_1), (scale_2, shape_2, variance_2) = map(
        _distortion, (first, second)
    )
    squares = (scale_1 - scale_2) ** 2 + (shape_1 - shape_2) ** 2
    apart = np.log1p(squares / (variance_1 + variance_2 + model.sides_sd**2))
    scores = model.side_weight * (first["score"] + second["score"])
    return np.asarray((scores - model.sides_disagree_weight * apart).mean(axis=-1))


def _distortion(fits: Fits) -> tuple[Array, Array, Array]:
    """Re alpha and |beta|, which no turn or mirror alters, and their variance."""
    u, v = abs(fits["u"]), abs(fits["v"])
    scale = np.maximum(u, v)
    return scale, np.minimum(u, v), np.where(scale > 0, fits["variance"], np.inf)
