"""What a spectrum shows: its peaks and their causes, the marks among them, and its ceiling."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from paperstruct.features import ceiling
from paperstruct.features.artefacts import attribute
from paperstruct.features.banding import banding_shares
from paperstruct.features.detection import FIRM, Candidates, find_candidates, spreads
from paperstruct.features.floor import mean_level
from paperstruct.features.overtones import DENSE, remnants, waves_of_mask
from paperstruct.features.settings import Settings
from paperstruct.features.signature import MARK, MARKS, TINT_WAVES, UNDER_TINT, Cause, Marks, Peak
from paperstruct.features.spectrum import Image
from paperstruct.features.window import Window

_LEAST_AREA_MM2 = 50.0  # chosen: half of the smallest published sample


@dataclass(frozen=True, eq=False)
class Survey:
    """See `Signature` and `Quality` for the fields."""

    peaks: tuple[Peak, ...]
    marks: Marks
    ceiling: NDArray[np.uint8]
    tint: NDArray[np.complex64]
    depth: float
    problems: tuple[str, ...]


def survey(floor: Image, window: Window, settings: Settings) -> Survey:
    flat, resolution = window.power / floor, window.resolution_per_mm
    found = find_candidates(
        flat, floor, resolution_per_mm=resolution, centre_cut_per_mm=settings.centre_cut_per_mm
    )
    causes, banding = np.array([Cause.PAPER] * len(found), str), np.zeros(len(found))
    if settings.clean:
        noise = floor * mean_level(flat)
        banding = banding_shares(found, noise, window)
        causes = attribute(found, banding, flat, noise, window)
    firm = found["firmness"] > FIRM
    tint = found["at"][firm & (causes == Cause.TINT)]
    highest = ceiling.ceiling_of(flat, resolution)
    if len(tint) > DENSE:  # its remnants cannot be told from marks, and it may hide any
        causes, highest[:] = np.full(len(found), Cause.TINT), ceiling.UNSEEN

    scored = np.flatnonzero(np.isin(causes, (Cause.PAPER, Cause.BANDING)))[:MARKS]
    artefact = banding[scored]
    if len(tint):
        faint = remnants(found, firm & (causes == Cause.TINT))[scored]
        artefact = np.maximum(artefact, np.where(faint, 1, UNDER_TINT))
        causes[scored[faint]] = Cause.TINT
    if settings.clean and not len(tint):
        tint = waves_of_mask(window, settings.centre_cut_per_mm)
    longest = tint[np.argsort(abs(tint), kind="stable")[:TINT_WAVES]]  # the sheet blurs them least
    peaks = tuple(
        Peak(float(peak["at"].real), float(peak["at"].imag), float(peak["firmness"]), Cause(cause))
        for peak, cause in zip(found[firm], causes[firm], strict=True)
    )
    return Survey(
        peaks=peaks,
        marks=_marks(found[scored], artefact, flat, resolution),
        ceiling=highest,
        tint=np.pad(longest, (0, TINT_WAVES - len(longest))).astype(np.complex64),
        depth=math.sqrt(
            2 * found["power"][firm & (causes == Cause.PAPER)].sum() / window.mask_gain
        ),
        problems=_problems(window.area_mm2, peaks),
    )


def _marks(
    found: Candidates, artefact: NDArray[np.float64], flat: Image, resolution_per_mm: float
) -> Marks:
    marks = np.zeros(MARKS, MARK)
    listed = marks[: len(found)]
    listed["fx"], listed["fy"] = found["at"].real, found["at"].imag
    for name in ("firmness", "sd", "log_volume"):
        listed[name] = found[name]
    listed["spread"] = spreads(flat, found["at"], resolution_per_mm)
    listed["log_volume_variance"] = 2 / found["snr"]
    listed["artefact"] = artefact
    return marks


def _problems(area_mm2: float, peaks: tuple[Peak, ...]) -> tuple[str, ...]:
    firmness = [peak.firmness for peak in peaks if peak.cause == Cause.PAPER]
    if area_mm2 < _LEAST_AREA_MM2:
        return (
            f"only {area_mm2:.0f} mm2 of bare paper was found and {_LEAST_AREA_MM2:.0f} are needed;"
            " scan an unprinted part, or point to one with --region",
        )
    if sum(firmness) > 2 * FIRM:  # noise seldom gives two firm peaks, or one as firm as two
        return ()
    if any(peak.cause == Cause.TINT for peak in peaks):
        return (
            "periodic print, such as a security tint, covers the paper and no mark shows beside it;"
            " scan an unprinted part, or point to one with --region",
        )
    others = len(peaks) - len(firmness)
    aside = f" ({others} from print or the scanner were set aside)" if others else ""
    return (
        f"too little periodic structure: {area_mm2 / 100:.1f} cm2 of bare paper shows"
        f" {'one faint peak' if firmness else 'no peak'} of its own{aside};"
        " scan a larger area, or the other side, in transmitted light",
    )
