"""Find the peaks that a scanner or camera adds, from the unrelated sources that show them too.

Such a peak keeps its place among the pixels. A weave that many mills share may do so too, if the
pages lie square. But a sheet can lie either way up, so a weave shows as often at the mirror image
of that place, and an instrument's peak does not. And among many sheets that lie anyhow, some have a
mark at any place. Those show as often at that place turned about the origin.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from paperstruct.arrays import Flags, Floats, Indices
from paperstruct.features.signature import Marks, is_listed
from paperstruct.features.spectrum.power import MAX_PER_MM
from paperstruct.scoring.compiled import compiled, inlined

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
        order = np.argsort(cells := _cell(*points.T))
        starts = np.searchsorted(cells[order], np.arange(_CELLS**2))
        return cls(starts, points[order], np.tile(owners, 2)[order], sources)

    def flags(self, marks: Marks, own: int) -> Flags:
        """Flag a sheet's likely marks that are the instrument's, as [source left out, side, mark].

        The sheet's `own` source is always left out. The last index leaves out no other.
        """
        likely, own = _is_likely(marks), own % (self.sources + 1)
        of_likely = np.zeros((np.count_nonzero(likely), self.sources + 1), bool)
        _flag_all(self, places(marks[likely]), own, _Room.of(self.sources), of_likely)
        flags = np.zeros((self.sources + 1, *marks.shape), bool)
        flags[:, likely] = of_likely.T
        return flags

    def sources_at(self, fx: float, fy: float) -> Indices:
        """Count the sources that have a mark at a place, within each reach."""
        room = _Room.of(self.sources)
        _look(self, complex(fx, fy), self.sources, room.squares, room.shown[0])
        return np.asarray(room.shown[0].sum(axis=1))


class _Room(NamedTuple):
    """What the loops write to. The last index is a source, or a blank after them all."""

    squares: Floats  # of the distance from a place to the source's nearest mark
    shown: Flags  # as [a place, its mirror image or a turned copy; reach; source]
    found: Flags  # whether the place stands out from its mirror image, without that source

    @classmethod
    def of(cls, sources: int) -> "_Room":
        shown = np.empty((2 + len(_TURNS), len(REACHES_PER_MM), sources + 1), bool)
        return cls(np.empty(sources + 1), shown, np.empty(sources + 1, bool))


@inlined
def _cell(x: Any, y: Any) -> Any:
    """Number the cells row by row, for one place or for arrays of them."""
    return _step(x) + _CELLS * _step(y)


@inlined
def _step(x: Any) -> Any:
    return np.minimum(np.maximum(np.floor(x / REACHES_PER_MM[-1] + _CELLS / 2), 2), _CELLS - 3)


@compiled
def _count(flags: Flags) -> int:
    """Count as `sum` does, which would make Numba load SciPy's linear algebra."""
    count = 0
    for flag in flags:
        count += flag
    return count


@compiled
def _flag_all(peaks: PixelPeaks, points: Floats, own: int, room: _Room, flags: Flags) -> None:
    here, mirrored, turned = room.shown[0], room.shown[1], room.shown[2:]
    for i in range(len(points)):
        at, has_turned = complex(points[i, 0], points[i, 1]), False
        _look(peaks, at, own, room.squares, here)
        _look(peaks, -at.conjugate(), own, room.squares, mirrored)
        for r, reach in enumerate(REACHES_PER_MM):
            share = _COMMONEST_MARK_FACTOR * reach / max(abs(at), reach)
            if not _beyond_weaves(here[r], mirrored[r], share, own, room.found):
                continue
            if not has_turned:
                for turn in range(len(_TURNS)):
                    _look(peaks, at * _TURNS[turn], own, room.squares, turned[turn])
                has_turned = True
            _beyond_chance(here[r], turned, r, own, room.found, flags[i])


@compiled
def _look(peaks: PixelPeaks, at: complex, own: int, squares: Floats, shown: Flags) -> None:
    """Flag the sources but `own` that have a mark at a place, as [reach, source]."""
    squares[:], middle = math.inf, int(_cell(at.real, at.imag))
    for cell in (middle - _CELLS, middle, middle + _CELLS):
        for j in range(peaks.starts[cell - 1], peaks.starts[cell + 2]):
            x, y = peaks.points[j, 0] - at.real, peaks.points[j, 1] - at.imag
            squares[peaks.source_of[j]] = min(squares[peaks.source_of[j]], x * x + y * y)
    squares[own] = math.inf
    for r, reach in enumerate(REACHES_PER_MM):
        for source in range(len(squares)):
            shown[r, source] = squares[source] <= reach**2


@compiled
def _beyond_weaves(here: Flags, mirrored: Flags, share: float, own: int, found: Flags) -> bool:
    """Find if more sources show a place than its mirror image, with each left out in turn."""
    last, shown, opposite = len(here) - 1, _count(here), _count(mirrored)
    others = last - (own != last)
    if not _stands_out(shown, max(opposite - 1, 0), others - 1, share):
        return False  # whichever source is left out
    for source in range(last + 1):
        sources = others - (source != own and source != last)
        found[source] = _stands_out(
            shown - here[source], opposite - mirrored[source], sources, share
        )
    return _count(found) > 0


@compiled
def _stands_out(shown: int, mirrored: int, sources: int, commonest_share: float) -> bool:
    usual = min(mirrored, commonest_share * max(sources, 0))
    return shown - usual > max(
        _SIGNIFICANT_SD * math.sqrt(shown + usual), _MIN_SOURCE_SHARE * sources
    )


@compiled
def _beyond_chance(
    here: Flags, turned: Flags, reach: int, own: int, found: Flags, flags: Flags
) -> None:
    """Flag a place that was `found`, if more sources show it than show its turned copies."""
    last, shown, elsewhere = len(here) - 1, _count(here), [_count(turn[reach]) for turn in turned]
    counts, limit = (-1, -1), 0.0
    for source in range(last + 1):
        if not found[source]:
            continue
        sources, clear = last - (own != last) - (source != own and source != last), 0
        if counts != (shown - here[source], sources):
            counts = shown - here[source], sources
            limit = _clearly_fewer(*counts)
        for turn in range(len(elsewhere)):
            clear += elsewhere[turn] - turned[turn, reach, source] < limit
        flags[source] |= clear >= _MIN_CLEAR_TURNS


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
