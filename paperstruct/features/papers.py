"""Stop at a picture that holds more than one paper, and list them.

An outline cannot tell a fragment from a tint, a stain or a printed box. The paper can: under those
its marks and its grain go on, and at another paper's edge they end.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from paperstruct.errors import UnusableScanError
from paperstruct.features import ceiling
from paperstruct.features.cleaning import clean
from paperstruct.features.detection import FIRM
from paperstruct.features.enclosures import (
    Border,
    Enclosure,
    Mask,
    enclosures,
    largest_rectangle,
    without,
)
from paperstruct.features.outline import CELL_MM
from paperstruct.features.settings import Region
from paperstruct.features.signature import Signature
from paperstruct.features.spectrum import Image
from paperstruct.scan import Scan

_SIDE_MM = (10, 70)  # chosen: of a sample; the least that is taken, and more than a verdict needs
# In natural logs of a mark's volume:
_UNEVEN = 0.6  # chosen: by so much a mark, or the noise, varies over one sheet
_TELLING = 2.0  # fitted: above what tints, stains and boxes on real paper gave
_LEAST_WITNESS_MM2 = 75.0  # fitted: on less bare paper, a few strokes of a pen pass for a mark
_LEAST_BARE = 0.25  # chosen: of a sample; half of what a page of close handwriting leaves
_SECOND_LAYER = 0.4  # derived: log variance; light through half as much paper again gains this
_SPOTLESS = 0.95  # chosen: share of bare paper from which the grain is surely the paper's own


@dataclass(frozen=True, eq=False)
class _Sample:
    signature: Signature
    grain: float  # log variance of the bare paper, in cells of 0.5 mm
    speckle: float  # that of its pixels, less `grain`: a screen raises it, and more paper does not
    bare: float  # the share of those cells that are bare
    bare_mm2: float


class _Fate(NamedTuple):
    """What becomes of one sample's marks in another, as sums of log volume."""

    ended: float  # below what they should reach
    continued: float  # above the noise


def require_one_paper(scan: Scan, measure: Callable[[Region], Signature]) -> None:
    """Raise `UnusableScanError`, with a region for each, if the scan shows several papers.

    `measure` gives the signature of a region. A sheet that `find_sheet` picks out from the paper
    that it lies on needs no choice.
    """
    pitch = scan.pitch_x_mm, scan.pitch_y_mm
    cell_px = [max(1, round(CELL_MM / mm)) for mm in pitch]
    region_in = partial(_region, step_mm=np.multiply(cell_px, pitch) / CELL_MM, scan=scan)
    sample = cache(lambda region: _sample(scan, _middle(region), measure))
    sheet, rivals = enclosures(_cells(scan.pixels, *cell_px))
    if not rivals:
        return
    clear = region_in(without(sheet, rivals))
    others: list[tuple[Enclosure, Region]] = []
    for rival in rivals:
        theirs, ours = region_in(rival.inside), clear or region_in(without(sheet, [rival]))
        if theirs is None or any((rival.inside & other.inside).any() for other, _ in others):
            continue
        if ours is None:  # a rim that is too narrow to be judged, and so to be taken
            differs = rival.border != "line" and rival.inside.sum() > sheet.sum()
        else:
            differs = _is_other_paper(sample(ours), sample(theirs), rival.border)
        if differs:
            others.append((rival, theirs))
    if others:
        rest = region_in(without(sheet, (other for other, _ in others)))
        raise UnusableScanError(scan.name, [_choice([region for _, region in others], rest)])


def _choice(others: list[Region], rest: Region | None) -> str:
    listed = [f"--region {region}" for region in others]
    listed += [f"--region {rest} (the paper around or beside)"] if rest else []
    return (
        f"shows more than one paper; choose the one that is meant with {' or '.join(listed)}."
        " If the light passed through two papers, scan that one alone"
    )


def _is_other_paper(sheet: _Sample, rival: _Sample, border: Border) -> bool:
    # A dense mask takes the marks with it. A periodic one, as of a hatched panel, does so sooner.
    hatched = border == "line" and rival.signature.tint.any()
    if min(sheet.bare, rival.bare / (2 if hatched else 1)) < _LEAST_BARE:
        return border == "gap"
    ours, theirs = _fate(sheet, rival), _fate(rival, sheet)
    ended, continued = np.add(ours, theirs)
    if border == "gap":  # unless a dark band crosses one sheet
        return bool(continued < ended + _TELLING)
    if border == "line":  # writing draws lines too, and may add peaks
        return bool(ours.ended > _UNEVEN and ended > 2 * continued + _TELLING)
    # In transmitted light the backing's marks go on, and the fragment adds its own and its flocs.
    layered = (
        rival.grain - sheet.grain > _SECOND_LAYER
        and rival.speckle - sheet.speckle < _SECOND_LAYER
        and (theirs.ended > 2 * _TELLING or min(sheet.bare, rival.bare) > _SPOTLESS)
    )
    margin = _TELLING if border == "open step" else _UNEVEN  # that is more often a printed band
    return bool(layered or ended > continued + margin)


def _fate(sample: _Sample, other: _Sample) -> _Fate:
    marks, cells = sample.signature.marks, other.signature.ceiling
    marks = marks[(marks["firmness"] > FIRM) & (sample.bare_mm2 >= _LEAST_WITNESS_MM2)]
    at = (marks["fx"] + 1j * marks["fy"]) / ceiling.CELL_PER_MM
    at = np.rint(np.where(at.imag < 0, -at, at)) + ceiling.REACH
    rows, columns = np.clip([at.imag, at.real], 0, np.subtract(cells.shape, 1)[:, None]).astype(int)
    there, noise = (
        ceiling.LOWEST + ceiling.LOG_STEP * steps
        for steps in (cells[rows, columns], np.median(cells))
    )
    ended = np.clip(marks["log_volume"] - there - _UNEVEN, 0, _TELLING)  # one mark never suffices
    # A scanner's bands go on over any paper, and a ceiling that print has raised shows no mark.
    continued = np.maximum(np.minimum(there, marks["log_volume"]) - noise - _UNEVEN, 0)
    return _Fate(float(ended.sum()), float(continued @ (1 - marks["artefact"])))


def _sample(scan: Scan, region: Region, measure: Callable[[Region], Signature]) -> _Sample:
    pitch = scan.pitch_x_mm, scan.pitch_y_mm
    x, width = (round(mm / pitch[0]) for mm in (region.x_mm, region.width_mm))
    y, height = (round(mm / pitch[1]) for mm in (region.y_mm, region.height_mm))
    cleaned = clean(scan.pixels[y : y + height, x : x + width], pitch, whole=True)
    fx, fy = (p / (2 * CELL_MM) for p in pitch)
    paper, weight = (
        cv2.resize(image, None, fx=fx, fy=fy, interpolation=cv2.INTER_AREA)
        for image in (cleaned.paper, cleaned.weight)
    )
    bare = weight > 0.9
    grain = float(np.log(np.square(paper[bare]).mean() + 1e-12)) if bare.any() else math.nan
    pixel_power, seen = (
        cv2.norm(a, cv2.NORM_L2SQR) + 1e-12 for a in (cleaned.paper, cleaned.weight)
    )
    speckle = math.log(pixel_power / seen) - grain
    return _Sample(
        measure(region), grain, speckle, float(bare.mean()), bare.sum() * (2 * CELL_MM) ** 2
    )


def _cells(pixels: Image, cx: int, cy: int) -> Image:
    size = pixels.shape[1] // cx, pixels.shape[0] // cy
    cells = cv2.resize(pixels[: size[1] * cy, : size[0] * cx], size, interpolation=cv2.INTER_AREA)
    return np.asarray(np.log(np.maximum(cells, 1 / 255)), np.float32)


def _region(mask: Mask, *, step_mm: NDArray[np.float64], scan: Scan) -> Region | None:
    """The largest rectangle in a mask, in whole mm, and widened if need be to a sample's least."""
    if (box := largest_rectangle(mask)) is None:
        return None
    whole = np.floor(scan.size_mm)
    start, end = np.ceil(box[:2] * step_mm), np.floor(np.add(box[:2], box[2:]) * step_mm)
    size = np.maximum(np.minimum(end, whole) - start, _SIDE_MM[0])
    if (size > whole).any():
        return None
    start = np.clip((start + end - size + 1) // 2, 0, whole - size)
    return Region(*start.tolist(), *size.tolist())


def _middle(region: Region) -> Region:
    width, height = (min(mm, _SIDE_MM[1]) for mm in (region.width_mm, region.height_mm))
    x, y = (
        region.x_mm + (region.width_mm - width) / 2,
        region.y_mm + (region.height_mm - height) / 2,
    )
    return Region(x, y, width, height)
