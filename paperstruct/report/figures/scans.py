"""Charts of a scan, its spectrum and its peaks, with axes in mm and cycles/mm."""

from collections.abc import Mapping, Sequence
from textwrap import fill

import numpy as np

from paperstruct.casework.exhibits.exhibit import Exhibit
from paperstruct.casework.exhibits.preview import Preview
from paperstruct.casework.inspection import Analysis, Inspection
from paperstruct.features import Signature
from paperstruct.features.spectrum.power import MAX_PER_MM, STEP_PER_MM
from paperstruct.report.figures import weave
from paperstruct.report.figures.chart import KNOWN, QUESTIONED, Chart, Rows, Series
from paperstruct.report.pictures import Picture, area_picture, spectrum_picture

BAND = (-MAX_PER_MM, MAX_PER_MM, -MAX_PER_MM, MAX_PER_MM)
_PER_MM = "cycles/mm", "cycles/mm"


def area(title: str, preview: Preview) -> Chart:
    width, height = preview.thumbnail.size_mm
    return Chart(title, (0, width, height, 0), ("mm", "mm"), area_picture(preview))


def spectrum(title: str, picture: Picture) -> Chart:
    return Chart(title, BAND, _PER_MM, picture)


def firm_peaks(title: str, signature: Signature) -> Chart:
    """Chart each peak with its opposite."""
    at = np.array([complex(peak.fx, peak.fy) for peak in signature.peaks])
    own = np.array([peak.cause == "paper" for peak in signature.peaks], bool)
    series = (
        Series(np.append(at[own], -at[own]), KNOWN, "o", "paper", 0.8),
        Series(np.append(at[~own], -at[~own]), QUESTIONED, "x", "set aside", 0.6),
    )
    return Chart(title, BAND, _PER_MM, series=series)


def profiles(title: str, sides: Mapping[str, Signature], flat: float) -> Chart:
    series: list[Series] = []
    for label, side in sides.items():
        heights = side.profile / (side.profile.max() or 1)
        points = np.arange(len(heights)) * STEP_PER_MM + 1j * heights
        series.append(
            Series(points, KNOWN, "--", label) if series else Series(points, QUESTIONED, "-", label)
        )
    labels = "cycles/mm", "relative height"
    return Chart(title, (0, MAX_PER_MM, 0, 1.05), labels, series=series, flat=flat)


def of_exhibit(item: Exhibit) -> Rows:
    """Chart each side's area used and its firm peaks."""
    charts = []
    for side in item.sides:
        name = side.signature.origin.side
        if side.preview:
            charts.append(area(f"{name}: area used", side.preview))
        charts.append(firm_peaks(f"{name}: firm peaks", side.signature))
    return [charts]


def stages(analysis: Analysis) -> Rows:
    """Chart a scan, its marks, and the steps from its spectrum to its peaks."""
    signature, marks = analysis.signature, analysis.preview.weave
    above: Sequence[Chart] = (
        area("scan, with all that is masked in orange", analysis.preview),
        weave.as_scanned("a part of it, as scanned", marks),
        weave.repeat("its marks, averaged\n(an illustration, which adds no evidence)", marks),
    )
    below = (
        spectrum("log power spectrum", spectrum_picture(analysis.spectrum)),
        spectrum("dilated spectrum", spectrum_picture(analysis.dilated)),
        spectrum("peak pattern", spectrum_picture(signature.pattern)),
        profiles("radial profile", {"": signature}, 1),
        firm_peaks("firm peaks", signature),
    )
    return above, below


def stopped(found: Inspection) -> Rows:
    """Chart a page that was not measured, with each paper in it numbered."""
    outlines, numbers, choices = [], [], []
    for number, r in enumerate(found.regions, 1):
        corners = np.array([0, 1, 1, 0, 0]) * r.width_mm + np.array([0, 0, 1j, 1j, 0]) * r.height_mm
        outlines.append(Series(corners := corners + complex(r.x_mm, r.y_mm), KNOWN, "-", size=2))
        numbers.append((corners[:4].mean(), str(number)))
        choices.append(f"{number}: --region {r}")
    lines = ["It shows more than one paper. Choose one:", *choices] if choices else found.problems
    title = "\n".join(fill(line, 110) for line in ("Not measured.", *lines))
    if found.picture is None:
        return [[Chart(title, BAND, ("", ""))]]
    extent = 0, *found.picture.size_mm, 0
    return [[Chart(title, extent, ("mm", "mm"), found.picture.grey, outlines, numbers)]]
