"""The peaks that a collection owes to a scanner or camera, each named once."""

from dataclasses import dataclass

import numpy as np
import scipy  # which loads each part at its first use
from numpy.typing import NDArray

from paperstruct.features.signature import Marks
from paperstruct.scoring.normalisation.instrument_peaks import REACHES_PER_MM, PixelPeaks, places

# A mark is flagged where four other sources show it, so a true peak is flagged in all five. Chance
# flags a mark that happens to lie between others, and not those others too.
_MIN_SOURCES = 5
_MIN_SOURCE_SHARE = 0.05  # of the sources, as for flagging a mark


@dataclass(frozen=True)
class InstrumentPeak:
    """A place in the frame of the pixels, in cycles/mm, and how many sources have a peak there."""

    fx: float
    fy: float
    sources: int


def instrument_peaks(marks: Marks, sources: NDArray[np.intp]) -> tuple[InstrumentPeak, ...]:
    """Return the peaks that unrelated sources share in the pixel frame, the commonest first.

    `marks` is [sheet, side, mark], and `sources` numbers each sheet's source.
    """
    names, source_of = np.unique(sources, return_inverse=True)
    among = PixelPeaks.of(marks, source_of, len(names))
    flagged = np.array([among.flags(*sheet)[-1] for sheet in zip(marks, source_of, strict=True)])
    # What a signature already suspects as banding or print counts for little in any score.
    flagged &= (marks["firmness"] > 0) & (marks["artefact"] < 0.5)
    points, owners = places(marks[flagged]), np.tile(source_of[np.nonzero(flagged)[0]], 2)
    points = np.vstack([points, -points])
    tree, left, peaks = scipy.spatial.KDTree(points), np.ones(len(points), bool), []
    crowds = tree.query_ball_point(points, REACHES_PER_MM[1], return_length=True)
    for index in np.argsort(-crowds, kind="stable"):
        if not left[index]:
            continue
        near = np.array(tree.query_ball_point(points[index], REACHES_PER_MM[1]))
        near = near[left[near]]
        count = len(set(owners[near]))
        if count >= max(_MIN_SOURCES, _MIN_SOURCE_SHARE * len(names)):
            centre = np.median(points[near], axis=0)
            fx, fy = (centre if centre[0] >= 0 else -centre).tolist()
            shown = among.sources_at(fx, fy)[1]  # some of them too far off to flag
            peaks.append(InstrumentPeak(fx, fy, max(count, int(shown))))
            for twin in (centre, -centre):
                left[tree.query_ball_point(twin, REACHES_PER_MM[-1])] = False
    return tuple(sorted(peaks, key=lambda peak: -peak.sources))
