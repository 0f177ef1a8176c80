"""What a spectrum shows: its peaks with their causes, its marks and its detection limit."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from paperstruct.arrays import Floats
from paperstruct.features.artefacts.detected import Detected
from paperstruct.features.artefacts.harmonics import longest
from paperstruct.features.artefacts.rules import Rule, apply_rules
from paperstruct.features.signature import MARK, MAX_MARKS, Cause, Marks, Peak
from paperstruct.features.spectrum.peak_detection import FIRM_LOG_ODDS, Candidates, spreads

_MIN_AREA_MM2 = 50.0  # chosen: half of the smallest published sample


@dataclass(frozen=True, eq=False)
class ClassifiedPeaks:
    """See `Signature` and `Quality` for the fields."""

    peaks: tuple[Peak, ...]
    marks: Marks
    ceiling: NDArray[np.uint8]
    tint: NDArray[np.complex64]
    depth: float
    problems: tuple[str, ...]


def classify_peaks(detected: Detected, rules: Sequence[Rule]) -> ClassifiedPeaks:
    found, window = detected.found, detected.window
    causes, doubt, erased = apply_rules(detected, rules)
    firm, printed = detected.firm, detected.firm & detected.caused_by(Cause.TINT)
    rows = zip(found[firm][["at", "firmness"]].tolist(), causes[firm], doubt[firm], strict=True)
    peaks = tuple(Peak(at.real, at.imag, odds, Cause(c), float(d)) for (at, odds), c, d in rows)
    problems = _problems(window.area_mm2, peaks)
    # Rotations are sought from the first marks, so suspects come after the likely ones.
    rank = np.where(doubt > 0.5, np.minimum(found["firmness"], 0), found["firmness"])
    order = np.argsort(-rank, kind="stable")
    scored = order[~erased[order]][:MAX_MARKS]
    if problems and printed.any():  # it must not count against the sheet's other side
        scored = scored[:0]
    waves = detected.mask_waves if rules and not printed.any() else longest(found["at"][printed])
    tint = np.zeros(MAX_MARKS, np.complex64)
    tint[: len(waves)] = waves
    power = found["power"][firm & (causes == Cause.PAPER)].sum()
    return ClassifiedPeaks(
        peaks=peaks,
        marks=_marks(found[scored], doubt[scored], detected),
        ceiling=detected.detection_limit,
        tint=tint,
        depth=math.sqrt(2 * power / window.mask_gain),
        problems=problems,
    )


def _marks(found: Candidates, doubt: Floats, detected: Detected) -> Marks:
    marks = np.zeros(MAX_MARKS, MARK)
    listed = marks[: len(found)]
    listed["fx"], listed["fy"] = found["at"].real, found["at"].imag
    for name in ("firmness", "sd", "log_volume"):
        listed[name] = found[name]
    listed["spread"] = spreads(detected.flat, found["at"], detected.window.resolution_per_mm)
    listed["log_volume_variance"] = 2 / found["snr"]
    # A score multiplies two sides' values, but a shared wave is an artefact in both or in neither.
    listed["artefact"] = np.sqrt(doubt)
    return marks


def _problems(area_mm2: float, peaks: tuple[Peak, ...]) -> tuple[str, ...]:
    firmness = [peak.firmness for peak in peaks if peak.cause == Cause.PAPER]
    if area_mm2 < _MIN_AREA_MM2:
        return (
            f"only {area_mm2:.0f} mm2 of bare paper was found and {_MIN_AREA_MM2:.0f} are needed;"
            " scan an unprinted part, or point to one with --region",
        )
    # A lone peak beside print may be a stray wave of its raster.
    if any(peak.cause == Cause.TINT for peak in peaks) and len(firmness) < 2:
        return (
            "periodic print, such as a security tint, covers the paper and too few marks show"
            " beside it; scan an unprinted part, or point to one with --region",
        )
    # Noise seldom gives two firm peaks, or one as firm as two.
    if sum(firmness) > 2 * FIRM_LOG_ODDS:
        return ()
    others = len(peaks) - len(firmness)
    aside = f" ({others} from print or the scanner were set aside)" if others else ""
    return (
        f"too little periodic structure: {area_mm2 / 100:.1f} cm2 of bare paper shows"
        f" {'one faint peak' if firmness else 'no peak'} of its own{aside};"
        " scan a larger area, or the other side, in transmitted light",
    )
