"""What is kept of a side's cloudy formation, which belongs to one piece of paper alone.

The formation is a small picture of the flocs of 1.5 to 5 mm. Its keypoints are its strongest
flocs, each with a description of its surroundings that does not change when the sheet is turned.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from paperstruct.arrays import Image
from paperstruct.features.segmentation.cells import Cells
from paperstruct.features.segmentation.ink_mask import Cleaned
from paperstruct.features.spectrum.power import RowTransform
from paperstruct.filters import at_least, blurred, quantiles, thinned, vertex

Formation = NDArray[np.int8]  # [y, x] in cells of `PITCH_MM`, in steps of half its deviation
Keypoints = NDArray[np.void]

PITCH_MM = 0.5  # chosen: three cells to the shortest wave that is kept
UNSEEN = -128  # derived: the value of int8 that has no opposite, for print and the surround
_BAND_PER_MM = (0.1, 0.25, 0.6, 0.8)  # chosen: a trapezium above the lamp and below most marks
_CALM_MM, _CALM_SHARE = 0.5, 0.1  # fitted: to part sheets with one watermark, and keep rescans
_WHITENING_BINS = 2.0  # chosen: averages 50 bins, so that noise moves their gain by under 10%
_MIN_APART_MM = 2.0  # chosen: a keypoint is the strongest floc this far around, one in 13 mm2
# Radius in mm, and the harmonics that are kept of it.
_RINGS = ((0.7, 2), (1.4, 4), (2.8, 8), (3.5, 9), (4.2, 9))  # derived: a ring to half a wave
_BEARING_MM = 2.1  # derived: the ring between them, whose highest place gives the direction
_SAMPLES_PER_RING = 64  # derived: one a cell on the widest
# derived: the rows that OpenCV can remap, which three pages of A3 hardly fill
_MAX_KEYPOINTS = 32_766
KEYPOINT = np.dtype(
    [
        ("x", "f4"),  # in cells
        ("y", "f4"),
        ("bearing", "f4"),  # radians from x towards y
        ("even", "i1", 32),  # the rings' cosine terms about the bearing, which a mirror keeps...
        ("odd", "i1", 32),  # ...and their sine terms, which it negates
    ]
)
DESCRIPTOR_NORM = 32  # chosen: of a description as a vector; rounding its terms then costs it 0.3%


def formation_of(cleaned: Cleaned, pitch_mm: tuple[float, float]) -> Formation:
    """Extract the formation of cleaned paper. `pitch_mm` is that of the pixels, in x and y."""
    grid, paper = Cells.at(pitch_mm), cleaned.cell_paper
    fx, fy = np.multiply(pitch_mm, (grid.width_px, grid.height_px)) * 2 / PITCH_MM
    if min(paper.shape[1] * fx, paper.shape[0] * fy) < 1 or not paper.any():
        return np.zeros((0, 0), np.int8)
    fine, share = (
        np.asarray(cv2.resize(image, None, fx=fx, fy=fy, interpolation=cv2.INTER_CUBIC), np.float32)
        for image in (paper, cleaned.cell_weight)
    )
    clouds = _whitened(_calmed(fine, share))
    seen = cv2.blur(share, (3, 3))[::2, ::2] > 0.5
    if not clouds[seen].any():
        return np.zeros((0, 0), np.int8)
    steps = np.rint(2 * clouds / np.sqrt(np.square(clouds[seen]).mean())).clip(-6, 6)
    return np.where(seen, steps, UNSEEN).astype(np.int8)


def clouds_of(formation: Formation) -> Image:
    """Return a formation as numbers, with 0 where no paper was seen."""
    return np.where(formation == UNSEEN, 0, formation).astype(np.float32)


def keypoints_of(formation: Formation) -> Keypoints:
    """Describe the thickest and thinnest places, as records of `KEYPOINT`."""
    if not formation.size:
        return np.zeros(0, KEYPOINT)
    clouds = clouds_of(formation)
    places = _strongest_flocs(clouds)
    keypoints = np.zeros(len(places), KEYPOINT)
    if not len(places):
        return keypoints
    ring = _ring(clouds, places, np.zeros(len(places)), _BEARING_MM)
    rows, top = np.arange(len(places)), ring.argmax(axis=1)
    between = vertex(*(ring[rows, (top + step) % _SAMPLES_PER_RING] for step in (-1, 0, 1)))
    bearings = (top + between) * (2 * np.pi / _SAMPLES_PER_RING)
    terms = np.hstack(
        [
            np.fft.rfft(_ring(clouds, places, bearings, radius))[:, 1 : kept + 1] * radius**0.5
            for radius, kept in _RINGS
        ]
    )
    terms *= DESCRIPTOR_NORM / np.maximum(np.linalg.norm(terms, axis=1, keepdims=True), 1e-6)
    keypoints["x"], keypoints["y"], keypoints["bearing"] = places.real, places.imag, bearings
    keypoints["even"], keypoints["odd"] = np.rint(terms.real), np.rint(terms.imag)
    return keypoints


def _calmed(fine: Image, share: Image) -> Image:
    """Divide each place by its power, so that a watermark or faint print yields to the paper."""
    if not (bare := share > 0.5).any():
        return fine
    smooth, sigma = blurred(fine, 1), _CALM_MM / (PITCH_MM / 2)
    power, seen = (blurred(np.square(a), sigma) for a in (smooth, share))
    power = np.divide(power, at_least(seen, 0.1))
    calm = quantiles(thinned(power, bare), _CALM_SHARE)[0] + 1e-20
    return np.asarray(fine * calm / at_least(power, calm), np.float32)


def _whitened(fine: Image) -> Image:
    """Band-pass, whiten and halve the formation, since other sheets share what is periodic."""
    size = [(n + 1) // 2 for n in fine.shape]
    shape = [cv2.getOptimalDFTSize(n + round(4 / PITCH_MM)) for n in size]
    fy = np.fft.fftshift(np.fft.fftfreq(shape[0], PITCH_MM))
    fx = np.fft.rfftfreq(shape[1], PITCH_MM)
    along_rows = np.zeros((2 * shape[0], len(fx)), np.complex64)
    for y, bins in RowTransform(2 * shape[1], len(fx)).batches(fine):
        along_rows.view(np.float32)[y : y + len(bins)] = bins
    spectrum = np.fft.fft(along_rows, axis=0, norm="ortho")[np.arange(len(fy)) - len(fy) // 2]
    power = np.square(np.abs(spectrum))
    # The other half of the plane is this one turned, and the blur reaches into it.
    turned = np.roll(power[::-1, :0:-1], 1 - shape[0] % 2, axis=0)
    power = cv2.GaussianBlur(np.hstack([turned, power]), (0, 0), _WHITENING_BINS)[:, -len(fx) :]
    gain = np.interp(np.hypot(fy[:, None], fx), _BAND_PER_MM, (0, 1, 1, 0)).astype(np.float32)
    spectrum *= gain / np.sqrt(np.maximum(power, 1e-20))
    whitened = np.fft.irfft2(np.fft.ifftshift(spectrum, axes=0), shape)
    return np.asarray(whitened[: size[0], : size[1]], np.float32)


def _strongest_flocs(clouds: Image) -> NDArray[np.complex128]:
    """Return the places of the strongest flocs as x + iy, to a fraction of a cell."""
    strength = np.abs(cv2.GaussianBlur(clouds, (0, 0), 0.7))
    size = 2 * round(_MIN_APART_MM / PITCH_MM) + 1
    around = cv2.dilate(strength, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (size, size)))
    y, x = np.nonzero(((strength == around) & (strength > 1))[1:-1, 1:-1])
    y, x = y + 1, x + 1
    dx = vertex(strength[y, x - 1], strength[y, x], strength[y, x + 1])
    dy = vertex(strength[y - 1, x], strength[y, x], strength[y + 1, x])
    return np.asarray(x + dx + 1j * (y + dy), np.complex128)[:_MAX_KEYPOINTS]


def _ring(
    clouds: Image, places: NDArray[np.complex128], bearings: NDArray[np.float64], radius_mm: float
) -> Image:
    """Sample a ring around each place, from its own bearing on, as [place, angle]."""
    turns = np.exp(2j * np.pi * np.arange(_SAMPLES_PER_RING) / _SAMPLES_PER_RING)
    first = (radius_mm / PITCH_MM * np.exp(1j * bearings)).astype(np.complex64)
    at = places.astype(np.complex64)[:, None] + first[:, None] * turns.astype(np.complex64)
    x, y = cv2.split(at.view(np.float32).reshape(*at.shape, 2))
    return np.asarray(cv2.remap(clouds, x, y, cv2.INTER_CUBIC), np.float32)
