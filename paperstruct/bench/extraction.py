"""From pixels to a peak pattern and a signature, against the literal published steps."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from paperstruct.arrays import Image
from paperstruct.bench.timing import Task, Way, time_task
from paperstruct.features import DEFAULT_SETTINGS, make_signature
from paperstruct.features.published import literal_steps, peak_pattern
from paperstruct.features.spectrum.power import BLOCK_MM, PowerSum
from paperstruct.scan import MM_PER_INCH, Scan, scan_from_array
from paperstruct.simulate import simulate_sheet, typescript

_PUBLISHED_DPI = 2540  # 5000 x 5000 pixels in 5 cm
_A4_MM, _PAGE_DPI = (210.0, 297.0), 600


def fast_pattern(pixels: NDArray[Any], dpi: float) -> Image:
    """Compute the published peak pattern of up to 5 cm by the fast path, with no cleaning."""
    scan = scan_from_array(pixels, dpi=dpi)
    (power := PowerSum(scan.pitch_mm)).add(scan.pixels)
    spectrum = peak_pattern.log_power(power.spectrum())
    dilation, tophat = peak_pattern.radii(DEFAULT_SETTINGS, scan.size_mm)
    dilated = peak_pattern.dilate(spectrum, dilation)
    return peak_pattern.peak_pattern(dilated, tophat, DEFAULT_SETTINGS.centre_cut_per_mm)


def time_simulated(rounds: int) -> Task:
    """Time the published size and a typed page."""
    pixels = simulate_sheet(0, dpi=_PUBLISHED_DPI)[0]
    ink = typescript(_A4_MM, _PAGE_DPI)
    page = simulate_sheet(0, size_mm=_A4_MM, dpi=_PAGE_DPI, angle_deg=0, ink=ink)[0]
    whole_page = Way(
        "whole signature of a typed A4 page, 600 dpi",
        lambda: make_signature(scan_from_array(page, dpi=_PAGE_DPI)),
    )
    return _time(pixels, _PUBLISHED_DPI, rounds, whole_page)


def time_scan(scan: Scan, rounds: int) -> Task:
    """Time the middle 5 cm of a scan as the reader hands it on, at 1000 dpi or less."""
    pixels, pitch_mm = scan.pixels, scan.pitch_x_mm
    if scan.pitch_y_mm != pitch_mm:  # the reference knows square pixels only
        size = pixels.shape[1], round(scan.size_mm[1] / pitch_mm)
        pixels = np.asarray(cv2.resize(pixels, size, interpolation=cv2.INTER_CUBIC), np.float32)
    length = round(BLOCK_MM / pitch_mm)
    y, x = (max(n - length, 0) // 2 for n in pixels.shape)
    middle = pixels[y : y + length, x : x + length].clip(0, 1)
    return _time(middle, MM_PER_INCH / pitch_mm, rounds)


def _time(pixels: NDArray[Any], dpi: float, rounds: int, *more: Way) -> Task:
    def literal() -> NDArray[np.float64]:
        return literal_steps.peak_pattern(pixels, MM_PER_INCH / dpi)

    slow, fast = literal(), fast_pattern(pixels, dpi)
    correlation = float((slow * fast).sum() / (np.linalg.norm(slow) * np.linalg.norm(fast)))
    ways = [
        Way("float64 fft2, scikit-image", literal),
        Way("fast peak pattern", lambda: fast_pattern(pixels, dpi), 1, 1 - correlation),
        Way("whole signature", lambda: make_signature(scan_from_array(pixels, dpi=dpi))),
        *more,
    ]
    return time_task(
        f"Peak pattern, {pixels.shape[1]} x {pixels.shape[0]} pixels",
        ways,
        unit="scan",
        measure="1 less the correlation with the float64 pattern",
        rounds=rounds,
    )
