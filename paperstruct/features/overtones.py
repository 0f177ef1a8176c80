"""Find periodic print of any design by its overtones.

Printed lines are sharp and keep step, so they give steady peaks far beyond the band. The fibre mat
blurs a fabric's marks, and they wander. The overtones lie on the print's lattice, and so does
whatever is the sum or the difference of two of them, wherever the pixels have aliased it to.
"""

from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import fft
from scipy.spatial import KDTree

from paperstruct.features.detection import FIRM, Candidates
from paperstruct.features.jpeg import folded
from paperstruct.features.spectrum import MAX_PER_MM, RADIUS, STEP_PER_MM, Image
from paperstruct.features.steadiness import Complex, Waves, waves_at, waves_in
from paperstruct.features.window import Window

_OVER_FLOOR = 20.0  # derived: noise reaches this in one spectrum of 500, each of a million bins
_MOST = 150  # derived: among the sums of so many, few peaks find two by chance
_MOST_WANDER = 0.2  # derived: what drifting by 0.01 mm gives beyond the band; marks drift further
DENSE = 50  # chosen: peaks; two strongly marking fabrics give about 35 on a sample of 5 cm
_MAIN_WAVES = 20  # chosen: of a print; a plain one has fewer, and leaves no remnants
_MASK_DEPTH = 0.01  # chosen: the least amplitude of a wave in the mask that can show through
_STEADY_MM = 0.005  # chosen: the most that print drifts beyond an even stretch


def on_print_lattice(
    found: Candidates, own: NDArray[np.bool_], window: Window
) -> NDArray[np.bool_]:
    """Which candidates are periodic print's. `own` are no echo or copy of another."""
    firm = own & (found["firmness"] > FIRM)
    overtones = _overtones(found["at"][firm], window)
    count = len(overtones.at)
    if count > DENSE or (count > 2 and np.median(overtones.wander) < _MOST_WANDER):
        printed = _spanned(found, overtones.at, window)
        return printed | _spanned(
            found, np.append(overtones.at, found["at"][printed & firm]), window
        )
    return np.zeros(len(found), bool)


def is_dense_print(firm: Candidates, noise: Image, window: Window) -> bool:
    """Whether these are very many steady peaks, as of print too blurred for overtones."""
    if len(firm) <= DENSE:
        return False
    waves = waves_in(firm["at"], noise, window)
    per_mm2 = (2 * np.pi * abs(waves.at)) ** 2  # the wander of a drift of 1 mm
    weights = (per_mm2 / waves.wander_sd) ** 2
    drift = np.quantile(waves.wander / per_mm2, 0.5, weights=weights, method="inverted_cdf")
    return bool(drift + 2 * weights.sum() ** -0.5 < _STEADY_MM**2)


def waves_of_mask(window: Window, centre_cut_per_mm: float) -> Complex:
    """The waves of periodic print that was dark enough to be masked."""
    upper = window.mask_power[: RADIUS + 1]
    logs = np.log(upper + np.float32(1e-20))
    floor = np.exp(cv2.blur(logs, (31, 31)) + np.euler_gamma)
    tops = (upper >= cv2.dilate(upper, np.ones((5, 5), np.uint8))) & (upper > _OVER_FLOOR * floor)
    rows, columns = np.nonzero(tops & (upper > _MASK_DEPTH**2 * window.mask_gain))
    at = np.asarray(columns - RADIUS + 1j * (RADIUS - rows), np.complex128) * STEP_PER_MM
    at = at[(abs(at) > centre_cut_per_mm) & (abs(at) < MAX_PER_MM)]
    if not len(at):
        return np.zeros(0, complex)
    of_mask = replace(window, block=window.block_weight - window.block_weight.mean())
    return waves_at(at, np.zeros(len(at)), of_mask).at


def remnants(found: Candidates, printed: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Which candidates are as weak as a print's lesser waves, and may be what its raster adds."""
    lesser = np.sort(found["log_volume"][printed])[:-_MAIN_WAVES]
    return np.asarray(found["log_volume"] < lesser.max(initial=-np.inf))


def _overtones(firm: Complex, window: Window) -> Waves:
    """The strongest peaks beyond the band, without JPEG's grid and its copies of `firm` peaks."""
    block, (pitch_x, pitch_y) = window.block, window.pitch_mm
    shape = [cv2.getOptimalDFTSize(n) for n in block.shape]
    power = abs(fft.rfft2(block, shape)) ** 2 + np.float32(1e-20)
    # The mean log of noise lies Euler's constant below the log of its mean.
    logs = cv2.log(power) + np.float32(np.euler_gamma)
    floor = cv2.exp(cv2.max(cv2.blur(logs, (31, 1)), cv2.blur(logs, (1, 31))))  # or a ridge
    tops = power >= cv2.dilate(power, np.ones((5, 5), np.uint8))
    rows, columns = np.nonzero(tops & (power > _OVER_FLOOR * floor))
    at = np.fft.rfftfreq(shape[1], pitch_x)[columns] - 1j * np.fft.fftfreq(shape[0], pitch_y)[rows]
    apart = abs(folded(at, window)[:, None] - folded(np.append(firm, 0), window))
    kept = np.flatnonzero((abs(at) > MAX_PER_MM) & (apart > window.resolution_per_mm).all(axis=1))
    kept = kept[np.argsort(-(power / floor)[rows[kept], columns[kept]], kind="stable")[:_MOST]]
    noise = floor[rows[kept], columns[kept]] / max(float(window.block_weight.sum()), 1) ** 2
    return waves_at(at[kept], noise, window)


def _spanned(found: Candidates, seeds: Complex, window: Window) -> NDArray[np.bool_]:
    """Which candidates are the sum or the difference of two seeds, in two ways or more."""
    if len(seeds) < 3:
        return np.zeros(len(found), bool)
    i, j = np.triu_indices(len(seeds), 1)
    spans = np.concatenate([seeds[i] + seeds[j], seeds[i] - seeds[j]])
    rates = 1 / np.array(window.pitch_mm)

    def aliased(at: Complex) -> NDArray[np.float64]:
        return np.asarray((np.stack([at.real, at.imag], axis=1) + rates / 2) % rates)

    tolerance = window.resolution_per_mm / 4 + np.minimum(2 * found["sd"], STEP_PER_MM)
    tree = KDTree(aliased(np.append(spans, -spans)))
    return np.asarray(
        tree.query_ball_point(aliased(found["at"]), tolerance, return_length=True) > 1
    )
