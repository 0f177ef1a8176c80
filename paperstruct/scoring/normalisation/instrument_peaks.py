"""Find the peaks that a scanner or camera adds, from the unrelated sources that show them too.

Such a peak keeps its place among the pixels. A weave that many mills share may do so too, if the
pages lie square. But a sheet can lie either way up, so a weave shows as often at the mirror image
of that place, and an instrument's peak does not. And among many sheets that lie anyhow, some have a
mark at any place. Those show as often at that place turned about the origin.
"""

import math
from typing import NamedTuple

import numpy as np

from paperstruct.arrays import Flags, Floats, Indices
from paperstruct.features.signature import Marks, is_listed
from paperstruct.features.spectrum.power import MAX_PER_MM
from paperstruct.scoring.compiled import compiled

REACHES_PER_MM = (0.03, 0.06, 0.15)  # chosen: from a steady peak to one that wanders between scans
# derived: cells as wide as the longest reach, across a square that holds any turned spectrum
_CELLS = 2 * math.ceil(2 * MAX_PER_MM / REACHES_PER_MM[-1])
_SIGNIFICANT_SD = 1.75  # chosen: so four sources are the fewest that can show a peak
# chosen: of the sources, so that a large collection does not flag every bias
_MIN_SOURCE_SHARE = 0.05
# On an axis a place is its own mirror image. There a peak must be commoner than any mark of paper.
# chosen: times reach over frequency; the marks of one design differ by a share
_COMMONEST_MARK_FACTOR = 3.0
# Even steps, clear of the place itself and of the right angle at which a grid has its next peak.
_TURNS = np.exp(1j * np.radians(np.arange(20, 180, 20)))  # chosen: enough to add little variance
_MIN_CLEAR_TURNS = 3  # chosen: of those; at the others the instrument may have more peaks
_CHANCE_SD = 3.4  # derived: for each of a sheet's 128 marks, so that 5% of sheets have one flagged
_FEW_SOURCES = 12  # chosen: a larger collection has power to spare, and that 5% falls as its square


class PixelPeaks(NamedTuple):
    """Where the sheets of a collection have their likely marks, in the frame of the pixels."""

    starts: Indices  # of each cell's points
    points: Floats
    source_of: Indices
    sources: int

    @classmethod
    def of(cls, marks: Marks, source_of: Indices, sources: int) -> "PixelPeaks":
        """Index marks given as [sheet, side, mark]. `source_of` numbers each sheet's source."""
        likely = _is_likely(marks)
        points, owners = places(marks[likely]), source_of[np.nonzero(likely)[0]]
        points = np.vstack([points, -points])
        order = np.argsort(cells := _cells(points))
        starts = np.searchsorted(cells[order], np.arange(_CELLS**2))
        return cls(starts, points[order], np.tile(owners, 2)[order], sources)

    def flags(self, marks: Marks, own: int) -> Flags:
        """Flag a sheet's likely marks that are the instrument's, as [source left out, side, mark].

        The sheet's `own` source is always left out. The last index leaves out no other.
        """
        likely, own = _is_likely(marks), own % (self.sources + 1)
        points = places(marks[likely])
        radii = np.hypot(*points.T)
        here, mirrored = self.shown(points, own), self.shown(points * (-1, 1), own)
        found = np.zeros(here.shape, bool)
        _beyond_weaves(here, mirrored, radii, own, found)
        left = np.flatnonzero(found.any(axis=(1, 2)))
        at = (points[left] @ (1, 1j))[:, None] * _TURNS
        turned = self.shown(at.reshape(-1, 1).view(float), own).reshape(*at.shape, *here.shape[1:])
        of_likely = np.zeros((self.sources + 1, len(points)), bool)
        _beyond_chance(here, turned, left, own, found, of_likely)
        flags = np.zeros((self.sources + 1, *marks.shape), bool)
        flags[:, likely] = of_likely
        return flags

    def shown(self, points: Floats, own: int) -> Flags:
        """Flag the sources but `own` with a mark there, as [point, reach, source and a blank]."""
        squares = np.full((len(points), self.sources + 1), np.inf)
        _nearest(self, points, _cells(points), squares)
        squares[:, own] = np.inf
        return squares[:, None] <= np.square(REACHES_PER_MM)[:, None]


def _cells(points: Floats) -> Indices:
    """Number the cells row by row."""
    places = np.floor(points / REACHES_PER_MM[-1] + _CELLS / 2).clip(2, _CELLS - 3)
    return np.asarray(places @ (1, _CELLS), np.intp)


@compiled
def _count(flags: Flags) -> int:
    """Count as `sum` does, which would make Numba load SciPy's linear algebra."""
    count = 0
    for flag in flags:
        count += flag
    return count


@compiled
def _nearest(peaks: PixelPeaks, points: Floats, cells: Indices, squares: Floats) -> None:
    for i in range(len(points)):
        for cell in (cells[i] - _CELLS, cells[i], cells[i] + _CELLS):
            for j in range(peaks.starts[cell - 1], peaks.starts[cell + 2]):
                x, y = peaks.points[j, 0] - points[i, 0], peaks.points[j, 1] - points[i, 1]
                squares[i, peaks.source_of[j]] = min(squares[i, peaks.source_of[j]], x * x + y * y)


@compiled
def _beyond_weaves(here: Flags, mirrored: Flags, radii: Floats, own: int, found: Flags) -> None:
    """Mark where more sources show a place than its mirror image, with each left out in turn."""
    last = here.shape[2] - 1
    others = last - (own != last)
    for i in range(len(radii)):
        for r, reach in enumerate(REACHES_PER_MM):
            shown, opposite = _count(here[i, r]), _count(mirrored[i, r])
            share = _COMMONEST_MARK_FACTOR * reach / max(radii[i], reach)
            if not _stands_out(shown, max(opposite - 1, 0), others - 1, share):
                continue  # whichever source is left out
            for source in range(last + 1):
                found[i, r, source] = _stands_out(
                    shown - here[i, r, source],
                    opposite - mirrored[i, r, source],
                    others - (source != own and source != last),
                    share,
                )


@compiled
def _stands_out(shown: int, mirrored: int, sources: int, commonest_share: float) -> bool:
    usual = min(mirrored, commonest_share * max(sources, 0))
    return shown - usual > max(
        _SIGNIFICANT_SD * math.sqrt(shown + usual), _MIN_SOURCE_SHARE * sources
    )


@compiled
def _beyond_chance(
    here: Flags, turned: Flags, points: Indices, own: int, found: Flags, flags: Flags
) -> None:
    """Flag what was found at `points`, if more sources show it than show its turned copies."""
    last = here.shape[2] - 1
    for row, i in enumerate(points):
        for r in range(len(REACHES_PER_MM)):
            shown, elsewhere = _count(here[i, r]), [_count(turn[r]) for turn in turned[row]]
            counts, limit = (-1, -1), 0.0
            for source in range(last + 1):
                if not found[i, r, source]:
                    continue
                sources, clear = last - (own != last) - (source != own and source != last), 0
                if counts != (shown - here[i, r, source], sources):
                    counts = shown - here[i, r, source], sources
                    limit = _clearly_fewer(*counts)
                for turn in range(len(elsewhere)):
                    clear += elsewhere[turn] - turned[row, turn, r, source] < limit
                flags[source, i] |= clear >= _MIN_CLEAR_TURNS


@compiled
def _clearly_fewer(count: int, sources: int) -> float:
    """Return a count beyond chance below this, on the arcsine scale where shares vary alike."""
    chance_sd = math.sqrt(_CHANCE_SD**2 + 4 * math.log(max(sources / _FEW_SOURCES, 1)))
    # The third lowest of 8 counts lies 0.47 below their mean, and varies by 0.45.
    margin_sd = 0.47 + chance_sd * math.hypot(1, 0.45)
    angle = math.asin(math.sqrt(count / sources)) - margin_sd / (2 * math.sqrt(sources))
    return sources * math.sin(max(angle, 0)) ** 2


def _is_likely(marks: Marks) -> Flags:
    return np.asarray(is_listed(marks) & (marks["firmness"] > 0))


def places(marks: Marks) -> Floats:
    return np.stack([marks["fx"], marks["fy"]], axis=-1).astype(float)


def near(marks: Marks, others: Marks) -> Flags:
    """Flag those of `marks`, in any shape, that lie where one of `others` does."""
    found, points = np.zeros(marks.shape, bool), places(others)
    _near(places(marks).reshape(-1, 2), np.vstack([points, -points]), found.ravel())
    return found


@compiled
def _near(points: Floats, others: Floats, found: Flags) -> None:
    for i in range(len(points)):
        for j in range(len(others)):
            x, y = points[i, 0] - others[j, 0], points[i, 1] - others[j, 1]
            found[i] |= x * x + y * y < REACHES_PER_MM[1] ** 2
