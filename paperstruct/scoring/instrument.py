"""Find the peaks that a scanner or camera adds, from the unrelated sources that show them too.

Such a peak keeps its place among the pixels. A weave that many mills share may do so too, if the
pages lie square. But a sheet can lie either way up, so a weave shows as often at the mirror image
of that place, and an instrument's peak does not.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from paperstruct.features.signature import Marks, is_listed
from paperstruct.scoring.compiled import compiled

Flags = NDArray[np.bool_]
Array = NDArray[np.float64]

REACHES_PER_MM = (0.03, 0.06, 0.15)  # chosen: from a steady peak to one that wanders between scans
_SIGNIFICANT_SD = 1.75  # chosen: so four sources are the fewest that can show a peak
_LEAST_SHARE = 0.05  # chosen: of the sources, so that a large collection does not flag every bias
# On an axis a place is its own mirror image. There a peak must be commoner than any mark of paper.
_COMMONEST = 3.0  # chosen: times reach over frequency; the marks of one design differ by a share


class PixelPeaks(NamedTuple):
    """Where the sheets of a collection have their likely marks, in the frame of the pixels."""

    keys: NDArray[np.complex128]  # in order: a band of fy as high as the widest reach, and i fx
    fy: Array
    source_of: NDArray[np.intp]
    sources: int

    @classmethod
    def of(cls, marks: Marks, source_of: NDArray[np.intp], sources: int) -> "PixelPeaks":
        """`marks` is [sheet, side, mark], and `source_of` numbers each sheet's source."""
        likely = is_listed(marks) & (marks["firmness"] > 0)
        points, owners = places(marks[likely]), source_of[np.nonzero(likely)[0]]
        fx, fy = np.vstack([points, -points]).T
        keys = np.floor(fy / REACHES_PER_MM[-1]) + 1j * fx
        order = np.argsort(keys)
        return cls(keys[order], fy[order], np.tile(owners, 2)[order], sources)

    def flags(self, marks: Marks, own: int) -> Flags:
        """Which of one sheet's marks are the instrument's, as [source left out, side, mark].

        The sheet's `own` source is always left out. The last index leaves out no other.
        """
        points, listed = places(marks.ravel()), is_listed(marks).ravel()
        here, mirrored = self._distances(points), self._distances(points * (-1, 1))
        here[:, own] = mirrored[:, own] = np.inf
        found = np.zeros(here.shape, bool)
        _flag(here, mirrored, np.hypot(*points.T), own % (self.sources + 1), found)
        return (found.T & listed).reshape(-1, *marks.shape)

    def _distances(self, points: Array) -> Array:
        """To each source's nearest mark within reach, as [point, source and one that has none]."""
        reach, (fx, fy) = REACHES_PER_MM[-1], points.T
        keys = np.floor(fy / reach)[:, None] + (-1, 0, 1) + 1j * fx[:, None]
        starts, ends = np.searchsorted(self.keys, [keys - 1j * reach, keys + 1j * reach])
        squares = np.full((len(points), self.sources + 1), np.inf)
        _nearest(self, points, starts, ends, squares)
        return np.asarray(np.sqrt(squares))


@compiled
def _nearest(
    peaks: PixelPeaks,
    points: Array,
    starts: NDArray[np.intp],
    ends: NDArray[np.intp],
    squares: Array,
) -> None:
    for i in range(len(points)):
        for band in range(starts.shape[1]):
            for j in range(starts[i, band], ends[i, band]):
                x, y = peaks.keys[j].imag - points[i, 0], peaks.fy[j] - points[i, 1]
                squares[i, peaks.source_of[j]] = min(squares[i, peaks.source_of[j]], x * x + y * y)


@compiled
def _flag(here: Array, mirrored: Array, radii: Array, own: int, found: Flags) -> None:
    """Mark where more sources show a place than its mirror image, with each left out in turn."""
    last = here.shape[1] - 1
    others = last - (own != last)
    for i in range(len(radii)):
        for reach in REACHES_PER_MM:
            shown = opposite = 0
            for source in range(last):
                shown += here[i, source] <= reach
                opposite += mirrored[i, source] <= reach
            share = _COMMONEST * reach / max(radii[i], reach)
            if not _stands_out(shown, max(opposite - 1, 0), others - 1, share):
                continue  # whichever source is left out
            for source in range(last + 1):
                found[i, source] |= _stands_out(
                    shown - (here[i, source] <= reach),
                    opposite - (mirrored[i, source] <= reach),
                    others - (source != own and source != last),
                    share,
                )


@compiled
def _stands_out(shown: int, mirrored: int, sources: int, commonest_share: float) -> bool:
    usual = min(mirrored, commonest_share * max(sources, 0))
    return shown - usual > max(_SIGNIFICANT_SD * math.sqrt(shown + usual), _LEAST_SHARE * sources)


def places(marks: Marks) -> Array:
    return np.stack([marks["fx"], marks["fy"]], axis=-1).astype(float)


def near(marks: Marks, others: Marks) -> Flags:
    """Which of `marks`, in any shape, lie where one of `others` does."""
    found, points = np.zeros(marks.shape, bool), places(others)
    _near(places(marks).reshape(-1, 2), np.vstack([points, -points]), found.ravel())
    return found


@compiled
def _near(points: Array, others: Array, found: Flags) -> None:
    for i in range(len(points)):
        for j in range(len(others)):
            x, y = points[i, 0] - others[j, 0], points[i, 1] - others[j, 1]
            found[i] |= x * x + y * y < REACHES_PER_MM[1] ** 2
