"""The default method: how well two sheets' marks agree once one is turned and stretched.

Its parts are imported when they are first used, since loading Numba takes a third of a second.
"""

import math
from dataclasses import dataclass

import numpy as np

from paperstruct.features import Sheet
from paperstruct.progress import Notice, Progress
from paperstruct.scoring.method import PEAK_PARTS, Method, Pairing, Reads, Scores, Shortlist, Stack
from paperstruct.scoring.model import MODEL, Model

# chosen: so that chance passes once in 20 at most, in a small collection too
_MIN_CHANCE_SOURCES = 20


def _rough_scores(query: Stack, stack: Stack) -> Scores:
    from paperstruct.scoring.peaks.prefilter import rough_scores

    return rough_scores(query, stack, MODEL)


# chosen: benchmarks/accuracy/search_recall.py measures what it loses.
_SHORTLIST = Shortlist("marks", _rough_scores, share=0.06, least=600, per_hit=20, doublings=2)


@dataclass(frozen=True, repr=False)
class PeakMethod(Method):
    """`peaks`. The score is not a likelihood ratio."""

    name: str = "peaks"
    version: int = 3
    part: Reads = PEAK_PARTS
    scale: str = "Higher is more alike. Unrelated sheets score around or below 0."
    score_format: str = ".1f"
    lists_peaks: bool = True
    has_collection_score: bool = True
    shortlist: Shortlist = _SHORTLIST
    sheets_per_read: int = 256
    model: Model = MODEL

    def is_calibrated_by(self, name: str, version: int | str) -> bool:
        """Version 2 scores alike, except that it keeps a camera's peaks on two-sided sheets."""
        return name == self.name and version in (2, self.version)

    def scores(self, a: Stack, b: Stack) -> Scores:
        from paperstruct.scoring.peaks.sheet_score import PreparedSheets, all_pairs

        return all_pairs(PreparedSheets.of(a, self.model), PreparedSheets.of(b, self.model))

    def scores_within(self, stack: Stack, skip: int) -> Scores:
        from paperstruct.scoring.peaks.sheet_score import PreparedSheets, pair_scores

        sheets, (i, j) = PreparedSheets.of(stack, self.model), np.triu_indices(len(stack), skip)
        scores = np.full((len(stack),) * 2, np.nan)
        scores[i, j] = pair_scores(sheets, i, sheets, j)
        return scores

    def pairings(self, questioned: Sheet, known: Sheet) -> list[Pairing]:
        from paperstruct.scoring.peaks.correspondences import explained

        return explained(questioned, known, self.model)

    def chance_level(self, sources: int) -> float:
        """Return the log of the number of sources: each is one more try at the score's log odds."""
        return math.log(max(sources, _MIN_CHANCE_SOURCES))


def compile_meanwhile(method: Method, progress: Progress) -> None:
    """If the method must be compiled, say so and start on it. Call this before reading scans."""
    if isinstance(method, PeakMethod):
        from paperstruct.scoring.peaks.sheet_score import start_compiling

        if start_compiling():
            progress(Notice("compiling the comparison, which is done once after installing"))
