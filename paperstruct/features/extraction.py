"""The recipe: from a scan to its signature."""

from dataclasses import dataclass

import cv2
import numpy as np

from paperstruct.errors import ScanError
from paperstruct.features import pattern
from paperstruct.features.cleaning import clean, untouched
from paperstruct.features.fingerprint import fingerprint
from paperstruct.features.floor import noise_floor
from paperstruct.features.formation import formation_of, landmarks_of
from paperstruct.features.papers import require_one_paper
from paperstruct.features.settings import DEFAULT_SETTINGS, RECIPE, Region, Settings
from paperstruct.features.signature import (
    Cause,
    Origin,
    Quality,
    Sheet,
    Signature,
)
from paperstruct.features.spectrum import (
    RADIUS,
    Image,
    power_spectrum,
)
from paperstruct.features.survey import survey
from paperstruct.features.window import Window
from paperstruct.scan import MM_PER_INCH, Scan, SheetFiles, read_side

_LEAST_SIDE_MM = 9.9  # derived: the smallest published sample, less a pixel's rounding
_OVERSAMPLE = 2  # derived: a power spectrum needs two samples a bin to be interpolated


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
    if settings.clean and region is None:
        require_one_paper(scan, lambda part: make_signature(scan, settings, region=part))
    pitch = scan.pitch_x_mm, scan.pitch_y_mm
    pixels = scan.pixels if region is None else _crop(scan, region)
    cleaned = (
        clean(pixels, pitch, whole=region is not None) if settings.clean else untouched(pixels)
    )
    area = Region(
        cleaned.origin_px[0] * pitch[0] + (region.x_mm if region else 0),
        cleaned.origin_px[1] * pitch[1] + (region.y_mm if region else 0),
        cleaned.weight.shape[1] * pitch[0],
        cleaned.weight.shape[0] * pitch[1],
    )
    window = Window.of(cleaned, scan, (area.x_mm, area.y_mm))
    resolution = window.resolution_per_mm

    power = power_spectrum(cleaned.paper, pitch, oversample=_OVERSAMPLE)
    floor = noise_floor(power, resolution)
    found = survey(power, floor, cleaned, window, settings)

    coarse = np.s_[::_OVERSAMPLE, ::_OVERSAMPLE]
    kept = spectrum = pattern.log_power(power[coarse])
    if settings.clean:
        foreign = [complex(p.fx, p.fy) for p in found.peaks if p.cause != Cause.PAPER]
        kept = pattern.without(spectrum, floor[coarse], np.array(foreign, complex), resolution)
    dilation, tophat = pattern.radii(settings, window.block_mm)
    dilated = pattern.dilate(kept, dilation)
    peak_pattern = pattern.peak_pattern(dilated, tophat, settings.centre_cut_per_mm)
    profile = pattern.radial_profile(pattern.above_threshold(peak_pattern, settings))
    if settings.clean:
        peak_pattern = pattern.despeckled(peak_pattern, settings.centre_cut_per_mm)

    sheet_mm2 = cleaned.sheet_px * pitch[0] * pitch[1]
    firm_peaks = sum(peak.cause == Cause.PAPER for peak in found.peaks)
    dpi_x, dpi_y = (MM_PER_INCH / p for p in window.file_pitch_mm)
    simulated = scan.info is not None and scan.info.simulated
    bare = cleaned if settings.clean else clean(pixels, pitch, whole=True)  # print is never a piece
    formation = formation_of(bare.paper, bare.weight, pitch)
    signature = Signature(
        recipe=RECIPE,
        settings=settings,
        origin=Origin(scan.name, side, dpi_x, dpi_y, scan.pitch_origin, region, simulated),
        fingerprint=fingerprint(scan.pixels),
        quality=Quality(sheet_mm2, window.area_mm2, firm_peaks, found.problems, found.depth),
        peaks=found.peaks,
        marks=found.marks,
        ceiling=found.ceiling,
        tint=found.tint,
        formation=formation,
        landmarks=landmarks_of(formation),
        polar=pattern.polar_harmonics(pattern.softened(peak_pattern)),
        profile=profile,
        half_pattern=np.asarray(
            cv2.convertScaleAbs(peak_pattern[: RADIUS + 1], alpha=255 / (peak_pattern.max() or 1)),
            np.uint8,
        ),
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
