"""Find the peaks that a scanner or camera adds, from the unrelated sources that show them too.

Such a peak keeps its place among the pixels. A weave that many mills share may do so too, if the
pages lie square. But a sheet can lie either way up, so a weave shows as often at the mirror image
of that place, and an instrument's peak does not.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from paperstruct.features.signature import Marks, is_listed

Flags = NDArray[np.bool_]

REACHES_PER_MM = (0.03, 0.06, 0.15)  # chosen: from a steady peak to one that wanders between scans
_SIGNIFICANT_SD = 1.75  # chosen: so four sources are the fewest that can show a peak
_LEAST_SHARE = 0.05  # chosen: of the sources, so that a large collection does not flag every bias
# On an axis a place is its own mirror image. There a peak must be commoner than any mark of paper.
_COMMONEST = 3.0  # chosen: times reach over frequency; the marks of one design differ by a share


@dataclass(frozen=True, eq=False)
class PixelPeaks:
    """Where the sheets of a collection have their likely marks, in the frame of the pixels."""

    tree: KDTree
    source_of: NDArray[np.intp]  # for each point of the tree
    sources: int

    @classmethod
    def of(cls, marks: Marks, source_of: NDArray[np.intp], sources: int) -> "PixelPeaks":
        """`marks` is [sheet, side, mark], and `source_of` numbers each sheet's source."""
        likely = is_listed(marks) & (marks["firmness"] > 0)
        points, owners = places(marks[likely]), source_of[np.nonzero(likely)[0]]
        return cls(KDTree(np.vstack([points, -points])), np.tile(owners, 2), sources)

    def flags(self, marks: Marks, own: int) -> Flags:
        """Which of one sheet's marks are the instrument's, as [source left out, side, mark].

        The sheet's `own` source is always left out. The last index leaves out no other.
        """
        points, found = places(marks.ravel()), np.zeros((self.sources + 1, marks.size), bool)
        counted = np.arange(self.sources + 1) != own
        counted[-1] = False
        others = counted.sum() - counted[:, None]
        for reach in REACHES_PER_MM:
            here, mirrored = (
                self._shown(p, reach) & counted[:, None] for p in (points, points * (-1, 1))
            )
            here, mirrored = (shown.sum(axis=0) - shown for shown in (here, mirrored))
            commonest = _COMMONEST * reach / np.maximum(np.hypot(*points.T), reach)
            usual = np.minimum(mirrored, commonest * others)
            needed = np.maximum(_SIGNIFICANT_SD * np.sqrt(here + usual), _LEAST_SHARE * others)
            found |= here - usual > needed
        return found.reshape(-1, *marks.shape) & is_listed(marks)

    def _shown(self, points: NDArray[np.float64], reach: float) -> Flags:
        """Whether each source has a mark near each point, with an empty row after the last."""
        near = KDTree(points).sparse_distance_matrix(self.tree, reach, output_type="ndarray")
        shown = np.zeros((self.sources + 1, len(points)), bool)
        shown[self.source_of[near["j"]], near["i"]] = True
        return shown


def places(marks: Marks) -> NDArray[np.float64]:
    return np.stack([marks["fx"], marks["fy"]], axis=-1).astype(float)


def near(marks: Marks, others: Marks) -> Flags:
    """Which of `marks`, in any shape, lie where one of `others` does."""
    points = places(others)
    distance, _ = KDTree(np.vstack([points, -points])).query(
        places(marks), distance_upper_bound=REACHES_PER_MM[1]
    )
    return np.asarray(np.isfinite(distance))
