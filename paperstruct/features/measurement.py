"""One look at some cleaned paper: its spectrum, and the peaks in it with their causes."""

import math
from dataclasses import dataclass

from paperstruct.features.artefacts.classify import ClassifiedPeaks, classify_peaks
from paperstruct.features.artefacts.detected import Detected
from paperstruct.features.artefacts.rules import RULES
from paperstruct.features.segmentation.ink_mask import Cleaned
from paperstruct.features.settings import Settings
from paperstruct.features.signature import MAX_SMALL_MM2, SAMPLE_MM, Cause, frequencies, is_listed
from paperstruct.features.spectrum.detection_limit import limit_at
from paperstruct.features.spectrum.peak_detection import FIRM_LOG_ODDS, separation
from paperstruct.features.spectrum.window import Window
from paperstruct.scan import Scan
from paperstruct.scan.model import Region

_SAME_MARK_PER_MM = 0.04  # chosen: a mark moves less than this over one sheet...
_SAME_MARK_LOG_RATIO = 1.0  # chosen: ...and its power varies less than this


@dataclass(frozen=True, eq=False)
class Measurement:
    detected: Detected
    found: ClassifiedPeaks

    def marks_in(self, other: "Measurement") -> tuple[int, int]:
        """Count the sure marks that go on in another part of the scan, and those that end."""
        ours, theirs = self.found.marks, other.found.marks[is_listed(other.found.marks)]
        ours = ours[(ours["firmness"] > FIRM_LOG_ODDS) & (ours["artefact"] < 0.5)]
        at = frequencies(ours)
        seen = (separation(at, frequencies(theirs)) < _SAME_MARK_PER_MM).any(axis=1)
        due = ours["log_volume"] > limit_at(other.found.ceiling, at) + _SAME_MARK_LOG_RATIO
        return int((seen & ~due).sum()), int((due & ~seen).sum())


def measure(paper: Cleaned, scan: Scan, settings: Settings, *absent: Cause) -> Measurement:
    detected = Detected.in_spectrum(Window.of(paper, scan), settings.centre_cut_per_mm)
    rules = [rule for rule in RULES if settings.clean and rule.cause not in absent]
    return Measurement(detected, classify_peaks(detected, rules))


def measure_sample(whole: Measurement, scan: Scan, settings: Settings) -> ClassifiedPeaks:
    """Measure `SAMPLE_MM` squared of bare paper by itself, as if that were all of the exhibit."""
    window = whole.detected.window
    if window.area_mm2 < MAX_SMALL_MM2:
        return whole.found
    side_mm = SAMPLE_MM / math.sqrt(max(float(window.block_weight[::4, ::4].mean()), 0.25))
    block, (pitch_x, pitch_y) = window.block_area, window.pitch_mm
    width_mm, height_mm = min(side_mm, block.width_mm), min(side_mm, block.height_mm)
    left_mm, top_mm = (block.width_mm - width_mm) / 2, (block.height_mm - height_mm) / 2
    rows = slice(round(top_mm / pitch_y), round((top_mm + height_mm) / pitch_y))
    columns = slice(round(left_mm / pitch_x), round((left_mm + width_mm) / pitch_x))
    paper, weight = window.block[rows, columns], window.block_weight[rows, columns]
    area = Region(block.x_mm + left_mm, block.y_mm + top_mm, width_mm, height_mm)
    sample = Cleaned(area, paper.shape, lambda *at: (paper[at], weight[at]), paper, weight, 0)
    absent = (c for c in (Cause.TINT, Cause.LINE_GRID) if not whole.detected.caused_by(c).any())
    return measure(sample, scan, settings, *absent).found
