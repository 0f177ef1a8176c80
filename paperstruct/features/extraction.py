"""The recipe: from a scan to its signature."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from paperstruct.errors import ScanError
from paperstruct.features import pattern
from paperstruct.features.artefacts import Window, attribute, find_bands
from paperstruct.features.cleaning import Cleaned, clean, untouched
from paperstruct.features.detection import (
    FIRM,
    Candidates,
    detection_limit,
    find_candidates,
    separation,
)
from paperstruct.features.floor import noise_floor
from paperstruct.features.identity import fingerprint
from paperstruct.features.settings import DEFAULT_SETTINGS, RECIPE, Region, Settings
from paperstruct.features.signature import (
    MARK_COLUMNS,
    MARKS,
    Origin,
    Peak,
    Quality,
    Sheet,
    Signature,
)
from paperstruct.features.spectrum import (
    RADIUS,
    STEP_PER_MM,
    Image,
    block_starts,
    power_spectrum,
)
from paperstruct.scan import MM_PER_INCH, Scan, SheetFiles, read_side

_LEAST_SIDE_MM = 9.9  # 1 cm, less a pixel's rounding
_LEAST_AREA_MM2 = 50.0  # half of the smallest sample
# One wave, even with its harmonics, fits any other of its length, and may be ruling or banding.
_CROSSING_DEG = 5.0
_OVERSAMPLE = 2  # without it, a sharp peak between two bins is weakened and misplaced


@dataclass(frozen=True, eq=False)
class Stages:
    """A signature with the steps on the way to it, for looking at."""

    scan: Scan
    weight: Image  # how much each pixel of the area used counts
    area: Region  # where `weight` lies in the scan
    spectrum: Image  # log power
    dilated: Image
    signature: Signature


def extract(
    scan: Scan,
    settings: Settings = DEFAULT_SETTINGS,
    *,
    region: Region | None = None,
    side: str = "front",
) -> Stages:
    """Make a scan's signature, and keep the stages. `region` replaces the search for the sheet."""
    pitch = scan.pitch_x_mm, scan.pitch_y_mm
    pixels = scan.pixels if region is None else _crop(scan, region)
    cleaned = (
        clean(pixels, pitch, whole=region is not None) if settings.clean else untouched(pixels)
    )
    window, area_mm2 = _window(cleaned, scan)
    resolution = window.resolution_per_mm

    power = power_spectrum(cleaned.paper, pitch, oversample=_OVERSAMPLE)
    floor = noise_floor(power, resolution)
    flat = power / floor
    found = find_candidates(
        flat, floor, resolution_per_mm=resolution, centre_cut_per_mm=settings.centre_cut_per_mm
    )
    causes = attribute(found, flat, window) if settings.clean else np.full(len(found), "paper")
    firm, paper = found["firmness"] > FIRM, causes == "paper"

    coarse = np.s_[::_OVERSAMPLE, ::_OVERSAMPLE]
    spectrum = pattern.log_power(power[coarse])
    kept = _flatten(spectrum, floor[coarse], found["at"][firm & ~paper], resolution)
    dilation, tophat = pattern.radii(settings, window.block_mm)
    dilated = pattern.dilate(kept, dilation)
    peak_pattern = pattern.peak_pattern(dilated, tophat, settings.centre_cut_per_mm)

    dpi_x, dpi_y = (MM_PER_INCH / p for p in window.file_pitch_mm)
    simulated = scan.info is not None and scan.info.simulated
    signature = Signature(
        recipe=RECIPE,
        settings=settings,
        origin=Origin(scan.name, side, dpi_x, dpi_y, scan.pitch_origin, region, simulated),
        fingerprint=fingerprint(scan.pixels),
        quality=_judge(
            cleaned.sheet_px * pitch[0] * pitch[1], area_mm2, found["at"][firm], paper[firm]
        ),
        peaks=_peaks(found[firm], causes[firm], window.bands),
        marks=_marks(found[paper][:MARKS], detection_limit(resolution, max(area_mm2, 1e-6))),
        polar=pattern.polar_harmonics(pattern.softened(peak_pattern)),
        profile=pattern.radial_profile(pattern.above_threshold(peak_pattern, settings)),
        half_pattern=np.asarray(
            cv2.convertScaleAbs(peak_pattern[: RADIUS + 1], alpha=255 / (peak_pattern.max() or 1)),
            np.uint8,
        ),
    )
    area = Region(
        cleaned.origin_px[0] * pitch[0] + (region.x_mm if region else 0),
        cleaned.origin_px[1] * pitch[1] + (region.y_mm if region else 0),
        cleaned.weight.shape[1] * pitch[0],
        cleaned.weight.shape[0] * pitch[1],
    )
    return Stages(scan, cleaned.weight, area, spectrum, dilated, signature)


def make_signature(
    scan: Scan,
    settings: Settings = DEFAULT_SETTINGS,
    *,
    region: Region | None = None,
    side: str = "front",
) -> Signature:
    """All that is kept of one scanned side."""
    return extract(scan, settings, region=region, side=side).signature


def read_sheet(
    files: SheetFiles, settings: Settings = DEFAULT_SETTINGS, *, region: Region | None = None
) -> Sheet:
    """Read a sheet's scans and make their signatures."""
    sides = (
        make_signature(read_side(f), settings, region=region, side=f.side) for f in files.sides
    )
    return Sheet(files.sheet, tuple(sides))


def _crop(scan: Scan, region: Region) -> Image:
    width_mm, height_mm = scan.size_mm
    slack = 0.5  # mm: sizes are printed rounded, and users type them back
    if (
        region.x_mm + region.width_mm > width_mm + slack
        or region.y_mm + region.height_mm > height_mm + slack
    ):
        raise ScanError(
            f"{scan.name}: region {region} runs past the scan, which is"
            f" {width_mm:.1f} x {height_mm:.1f} mm; give X,Y,WIDTH,HEIGHT inside it"
        )
    if min(region.width_mm, region.height_mm) < _LEAST_SIDE_MM:
        raise ScanError(f"{scan.name}: region {region} is under 10 x 10 mm; give a larger one")
    x, width = (round(mm / scan.pitch_x_mm) for mm in (region.x_mm, region.width_mm))
    y, height = (round(mm / scan.pitch_y_mm) for mm in (region.y_mm, region.height_mm))
    return scan.pixels[y : y + height, x : x + width]


def _window(cleaned: Cleaned, scan: Scan) -> tuple[Window, float]:
    """How the paper was looked at, and the area of evenly weighted paper that would be as good."""
    pitch_x, pitch_y = scan.pitch_x_mm, scan.pitch_y_mm
    weight = cleaned.weight
    xs, width = block_starts(weight.shape[1], pitch_x)
    ys, height = block_starts(weight.shape[0], pitch_y)
    gain = sum(cv2.sumElems(weight[y : y + height, x : x + width])[0] ** 2 for y in ys for x in xs)
    squares = max(cv2.norm(weight, cv2.NORM_L2SQR), 1.0)
    window = Window(
        mask_power=power_spectrum(weight, (pitch_x, pitch_y)),
        mask_gain=max(gain, 1.0),
        paper_variance=cv2.norm(cleaned.paper, cv2.NORM_L2SQR) / squares,
        block=cleaned.paper[ys[len(ys) // 2] :, xs[len(xs) // 2] :][:height, :width],
        pitch_mm=(pitch_x, pitch_y),
        file_pitch_mm=(pitch_x / scan.reduction[0], pitch_y / scan.reduction[1]),
        bands=find_bands(cleaned.lines, (pitch_x, pitch_y), gain),
    )
    return window, cv2.sumElems(weight)[0] ** 2 / squares * pitch_x * pitch_y


def _flatten(
    spectrum: Image, floor: Image, peaks: NDArray[np.complex128], resolution_per_mm: float
) -> Image:
    """The log spectrum with these peaks cut down to the floor."""
    if not len(peaks):
        return spectrum
    spots = np.zeros(spectrum.shape, np.uint8)
    for at in np.concatenate([peaks, -peaks]) / STEP_PER_MM:
        centre = RADIUS + round(at.real), RADIUS - round(at.imag)
        cv2.circle(spots, centre, round(1 + 2 * resolution_per_mm / STEP_PER_MM), (1,), -1)
    return np.where(spots, np.minimum(spectrum, np.log(floor)), spectrum)


def _judge(
    sheet_mm2: float, area_mm2: float, firm: NDArray[np.complex128], paper: NDArray[np.bool_]
) -> Quality:
    marks, others = firm[paper], int((~paper).sum())
    crossing = abs(np.sin(np.angle(marks[:, None] / marks))) > np.sin(np.radians(_CROSSING_DEG))
    problems = []
    if area_mm2 < _LEAST_AREA_MM2:
        problems.append(
            f"only {area_mm2:.0f} mm2 of bare paper was found and {_LEAST_AREA_MM2:.0f} are needed;"
            " scan an unprinted part, or point to one with --region"
        )
    elif not crossing.any():
        aside = f" ({others} from print or the scanner were set aside)" if others else ""
        shown = "peaks in only one direction" if len(marks) > 1 else f"{len(marks)} firm peak(s)"
        problems.append(
            f"too little periodic structure: {area_mm2 / 100:.1f} cm2 of bare paper shows {shown}"
            f"{aside}, and peaks in two directions are needed;"
            " scan a larger area, or the other side, in transmitted light"
        )
    return Quality(sheet_mm2, area_mm2, len(marks), tuple(problems))


def _peaks(firm: Candidates, causes: NDArray[np.str_], bands: Candidates) -> tuple[Peak, ...]:
    """The firm peaks, and the bands that were subtracted without a trace."""
    gone = bands[(separation(bands["at"], firm["at"]) > 2 * STEP_PER_MM).all(axis=1)]
    listed = [*zip(firm, causes, strict=True), *((band, "banding") for band in gone)]
    return tuple(
        Peak(float(peak["at"].real), float(peak["at"].imag), float(peak["firmness"]), str(cause))
        for peak, cause in listed
    )


def _marks(found: Candidates, limit: float) -> Image:
    marks = np.zeros((MARKS, len(MARK_COLUMNS)), np.float32)
    marks[:, -1] = limit
    marks[: len(found), :-1] = np.column_stack(
        [
            found["at"].real,
            found["at"].imag,
            0.5 + 0.5 * np.tanh(found["firmness"] / 2),
            found["sd"],
            found["strength"],
            2 / found["snr"],
        ]
    )
    return marks
