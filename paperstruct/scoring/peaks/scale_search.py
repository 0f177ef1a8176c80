"""The uniform scale at which two sheets would agree, had one been given a wrong resolution."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import permutations

import cv2
import numpy as np
from numpy.typing import NDArray

from paperstruct.arrays import Floats
from paperstruct.features import Sheet, Signature
from paperstruct.features.signature import Marks, is_listed
from paperstruct.features.spectrum.detection_limit import (
    CELL_PER_MM,
    LOG_STEP,
    RADIUS_CELLS,
    SHAPE,
    UNSEEN,
)
from paperstruct.features.spectrum.power import MAX_PER_MM
from paperstruct.pools import Executor, cores
from paperstruct.scoring.method import PEAK_PARTS, Stack
from paperstruct.scoring.model import MODEL
from paperstruct.scoring.peaks.sheet_score import PreparedSheets, all_pairs

_SETTINGS_DPI = (300, 400, 600, 800, 1200)  # chosen: what scanners' menus offer
_LOG_SCALE_STEP = 0.01  # chosen: in log scale; half of it is within what two flatbeds differ by
_MIN_LOG_SCALE = 0.025  # chosen: nearer than this, the score itself allows for the difference
_MAX_LOG_SCALE = math.log(2)  # chosen: beyond it, only a mix-up of two settings is looked for

# benchmarks/accuracy/wrong_scale.py measures what these three find, and what they cost.
_MIN_SCORE = 2.0  # chosen: a score that few unrelated sheets reach at any of the scales
# chosen: asked on top at a factor that is no mix-up, since there are so many
_EXTRA_SCORE_AT_ODD_SCALE = 0.5
_MIN_SCORE_GAIN = 3.0  # chosen: over the score at the stated resolutions


@dataclass(frozen=True)
class OtherScale:
    """The sheets agree if the questioned one's dpi is multiplied by `factor`."""

    factor: float
    score: float  # by the default method, at that scale


def other_scale(
    questioned: Sheet,
    stocks: Sequence[Sequence[Sheet]],
    *,
    mix_ups_only: bool = False,
    workers: int | None = None,
) -> OtherScale | None:
    """Find the scale at which a sheet agrees well with a known stock, if none does as stated.

    The score against a stock is the mean over its sheets. With `mix_ups_only`, just the ratios
    of a scanner's settings are tried.
    """
    known = [PreparedSheets.of(Stack.of(sheets, PEAK_PARTS), MODEL) for sheets in stocks]

    def scores(factors: Sequence[float]) -> Floats:
        scaled = _prepared(questioned.sides, tuple(factors))
        return np.asarray(np.max([all_pairs(scaled, k).mean(axis=1) for k in known], axis=0))

    (stated,) = scores([1.0])
    if stated >= _MIN_SCORE:
        return None
    factors, asked = _factors(mix_ups_only)
    shares = np.array_split(factors, min(workers or cores(), len(factors)))
    jobs = [partial(scores, share.tolist()) for share in shares]
    found = np.hstack([*Executor(workers).results("trying scales", jobs, len(jobs), threads=True)])
    best = int(np.argmax(found - asked))
    if found[best] < max(asked[best], stated + _MIN_SCORE_GAIN):
        return None
    return OtherScale(float(factors[best]), float(found[best]))


@lru_cache(maxsize=cores() + 1)  # a case sets one sheet against each source in turn
def _prepared(sides: tuple[Signature, ...], factors: tuple[float, ...]) -> PreparedSheets:
    own, centre_cut = Stack.of([Sheet("", sides)], PEAK_PARTS), sides[0].settings.centre_cut_per_mm
    return PreparedSheets.of(rescaled(own, np.array(factors), centre_cut), MODEL)


def _factors(mix_ups_only: bool) -> tuple[Floats, Floats]:
    """Return the scale factors that are tried, and the score that each must reach."""
    mix_ups = sorted({a / b for a, b in permutations(_SETTINGS_DPI, 2)})
    steps = np.arange(_MIN_LOG_SCALE, 0 if mix_ups_only else _MAX_LOG_SCALE, _LOG_SCALE_STEP)
    factors = np.concatenate([mix_ups, np.exp(steps), np.exp(-steps)])
    odd = np.arange(len(factors)) >= len(mix_ups)
    return factors, _MIN_SCORE + _EXTRA_SCORE_AT_ODD_SCALE * odd


def rescaled(sheet: Stack, factors: Floats, centre_cut_per_mm: float) -> Stack:
    """Return one sheet as it would have been measured with its dpi multiplied by each factor."""
    data = np.repeat(sheet.data, len(factors), axis=0)
    data["tint"] *= factors[:, None, None]
    data["marks"] = _marks(data["marks"], factors[:, None, None], centre_cut_per_mm)
    for row, factor in enumerate(factors):
        for side in range(1 + sheet.two_sided[0]):
            limits = sheet.data["ceiling"][0, side]
            data["ceiling"][row, side:] = _detection_limit(limits, factor, centre_cut_per_mm)
    return Stack(data, np.repeat(sheet.two_sided, len(factors)))


def _marks(marks: Marks, factors: Floats, centre_cut_per_mm: float) -> Marks:
    """Rescale marks in place. Return them without those that leave the band, which make room."""
    radius = factors * np.hypot(marks["fx"], marks["fy"])
    lost = ~is_listed(marks) | (radius < centre_cut_per_mm) | (radius > MAX_PER_MM)
    for name in ("fx", "fy", "sd", "spread"):
        marks[name] *= factors
    marks["log_volume"] += (2 * np.log(factors)).astype(np.float32)
    marks[lost] = 0
    return np.take_along_axis(marks, np.argsort(lost, kind="stable"), axis=-1)


def _detection_limit(
    limits: NDArray[np.uint8], factor: float, centre_cut_per_mm: float
) -> NDArray[np.uint8]:
    """Return the rescaled detection limit, at its highest where the scan could show nothing."""
    seen = cv2.add(limits, round(2 * math.log(factor) / LOG_STEP))  # type: ignore[call-overload]
    cv2.circle(seen, (RADIUS_CELLS, 0), int(centre_cut_per_mm / CELL_PER_MM), (UNSEEN,), -1)
    stretch = np.array([[factor, 0, RADIUS_CELLS * (1 - factor)], [0, factor, 0]])
    return np.asarray(cv2.warpAffine(seen, stretch, SHAPE[::-1], borderValue=(UNSEEN,)), np.uint8)
