"""The recipe: from a scan to its signature."""

from dataclasses import dataclass

import numpy as np

from paperstruct.arrays import Image
from paperstruct.display import Brief
from paperstruct.features.artefacts.detected import Detected
from paperstruct.features.identity.formation import formation_of, keypoints_of
from paperstruct.features.identity.perceptual_hash import fingerprint
from paperstruct.features.measurement import measure, measure_sample
from paperstruct.features.published import published_features
from paperstruct.features.segmentation.ink_mask import Cleaned, clean, untouched
from paperstruct.features.segmentation.picture import DARK_PAPER, Picture
from paperstruct.features.settings import DEFAULT_SETTINGS, RECIPE, Settings
from paperstruct.features.signature import Cause, Origin, Quality, Sheet, Signature
from paperstruct.features.which_paper import find_sheet
from paperstruct.scan import MM_PER_INCH, Scan, SheetFiles, read_side
from paperstruct.scan.model import Region


@dataclass(frozen=True, eq=False)
class Stages(Brief, shows="signature"):
    """A signature with the steps on the way to it, for looking at."""

    scan: Scan
    weight: Image  # how much each part of the area used counts, in cells of about 0.25 mm
    area: Region  # where `weight` lies in the scan
    spectrum: Image  # log power
    dilated: Image
    signature: Signature
    detected: Detected


def extract(
    scan: Scan,
    settings: Settings = DEFAULT_SETTINGS,
    *,
    region: Region | None = None,
    side: str = "front",
) -> Stages:
    """Make a scan's signature, and keep the stages on the way to it.

    Parameters
    ----------
    scan, settings, region, side
        As for `make_signature`.

    Returns
    -------
    Stages
        `paperstruct.plot` draws them.
    """
    bare = _cleaned(Picture.of(scan, region), seek=settings.clean and region is None)
    formation = formation_of(bare, scan.pitch_mm)  # print is no part of it, whatever the settings
    known_by = fingerprint(_well_exposed(scan.pixels, bare.brightness))
    paper = bare if settings.clean else untouched(scan, region)
    measured = measure(paper, scan, settings)
    window, found = measured.detected.window, measured.found
    published = published_features(window, measured.detected.floor, found.peaks, settings)
    sample = measure_sample(measured, scan, settings)

    dpi_x, dpi_y = (MM_PER_INCH / pitch for pitch in window.file_pitch_mm)
    simulated = scan.info is not None and scan.info.simulated
    sheet_mm2 = paper.sheet_px * scan.pitch_x_mm * scan.pitch_y_mm
    firm_peaks = sum(peak.cause == Cause.PAPER for peak in found.peaks)
    signature = Signature(
        recipe=RECIPE,
        settings=settings,
        origin=Origin(scan.name, side, dpi_x, dpi_y, scan.pitch_origin, region, simulated),
        fingerprint=known_by,
        quality=Quality(sheet_mm2, window.area_mm2, firm_peaks, found.problems, found.depth),
        peaks=found.peaks,
        marks=found.marks,
        ceiling=found.ceiling,
        tint=found.tint,
        sample_marks=np.zeros_like(sample.marks) if sample.problems else sample.marks,
        sample_ceiling=sample.ceiling,
        polar=published.polar,
        profile=published.profile,
        half_pattern=published.half_pattern,
        formation=formation,
        landmarks=keypoints_of(formation),
    )
    return Stages(
        scan,
        paper.cell_weight,
        paper.area,
        published.spectrum,
        published.dilated,
        signature,
        measured.detected,
    )


def _cleaned(picture: Picture, *, seek: bool) -> Cleaned:
    """Clean the sheet, or all of the picture. Its cells are freed before the spectrum is taken."""
    return clean(picture, find_sheet(picture) if seek else None)


def _well_exposed(pixels: Image, paper_brightness: float) -> Image:
    """Brighten very dark paper, whose formation would be lost beside the bright glass."""
    if not 0 < paper_brightness < DARK_PAPER:
        return pixels
    return np.asarray(np.minimum(pixels * (DARK_PAPER / paper_brightness), 1), np.float32)


def make_signature(
    scan: Scan,
    settings: Settings = DEFAULT_SETTINGS,
    *,
    region: Region | None = None,
    side: str = "front",
) -> Signature:
    """Measure the periodic marks of one scanned side.

    Parameters
    ----------
    scan
        From `read_scan` or `scan_from_array`.
    settings
        Only signatures with equal settings can be compared.
    region
        The part of a scan to use, in mm. By default the sheet is sought in it.
    side
        "front" or "back", for the record.

    Returns
    -------
    Signature
        Its frequencies are in cycles/mm. If its `quality` has `problems`, it cannot be compared.

    References
    ----------
    Berger and Ramos, Forensic Science International 222 (2012) 360-367, for the peak pattern, and
    its equation 1 for the radial profile.

    Examples
    --------
    >>> from paperstruct.scan import scan_from_array
    >>> from paperstruct.simulate import simulate_sheet
    >>> front, _ = simulate_sheet(stock=0, size_mm=25, dpi=300)
    >>> signature = make_signature(scan_from_array(front, dpi=300))
    >>> signature.quality.problems, signature.pattern.ndim
    ((), 2)
    """
    return extract(scan, settings, region=region, side=side).signature


def read_sheet(
    files: SheetFiles, settings: Settings = DEFAULT_SETTINGS, *, region: Region | None = None
) -> Sheet:
    """Read a sheet's scans and make their signatures.

    Parameters
    ----------
    files
        From `sheet_of` or `find_sheets`, or an entry's `files`.
    settings, region
        As for `make_signature`, for both sides.

    Returns
    -------
    Sheet
    """
    sides = (
        make_signature(read_side(file), settings, region=file.region, side=file.side)
        for file in files.within(region).sides
    )
    return Sheet(files.sheet, tuple(sides))
