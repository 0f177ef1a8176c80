"""The waves of periodic print that the paper's spectrum does not hold, and the lattice of all.

Printed lines are sharp, so they give peaks far beyond the band, where the fibre mat has blurred a
fabric's marks away. Dark print is masked, and leaves its waves in the mask.
"""

from dataclasses import replace

import cv2
import numpy as np

from paperstruct.arrays import Flags, Floats, Frequencies
from paperstruct.features.artefacts.phase_coherence import Waves, waves_at
from paperstruct.features.signature import MAX_MARKS
from paperstruct.features.spectrum.power import MAX_PER_MM, RADIUS, STEP_PER_MM, BinSum
from paperstruct.features.spectrum.window import MASK_DEPTH, Window
from paperstruct.filters import local_maxima

_OVER_FLOOR = 20.0  # derived: noise reaches this in one spectrum of 500, each of a million bins
_OVER_FLOOR_IF_EXPECTED = 7.0  # derived: noise does so at 1 place in 1,000, so at few of a lattice
_MAX_HARMONICS = 150  # derived: among the sums of so many, few peaks find two by chance
_MAX_SEEDS_FOR_ONE_SUM = 30  # derived: under 1 peak in 100 finds one of their sums by chance


def longest(waves: Frequencies) -> Frequencies:
    """Keep the waves of print that are likeliest to show through the sheet."""
    return waves[np.argsort(abs(waves), kind="stable")[:MAX_MARKS]]


def waves_of_mask(window: Window, centre_cut_per_mm: float) -> Frequencies:
    """The longest waves of periodic print that was dark enough to be masked."""
    if window.mask_power is None:
        return np.zeros(0, complex)
    upper = window.mask_power[: RADIUS + 1]
    floor = cv2.exp(cv2.blur(cv2.log(upper + np.float32(1e-20)), (31, 31)) + np.euler_gamma)
    tall = upper > np.maximum(_OVER_FLOOR * floor, MASK_DEPTH**2 * window.mask_gain)
    rows, columns = local_maxima(upper, tall, 2)
    at = np.asarray(columns - RADIUS + 1j * (RADIUS - rows), np.complex128) * STEP_PER_MM
    if not len(at := longest(at[(abs(at) > centre_cut_per_mm) & (abs(at) < MAX_PER_MM)])):
        return at
    of_mask = replace(window, block=window.block_weight - window.block_weight.mean())
    return waves_at(at, np.zeros(len(at)), of_mask).at


def harmonics_of(firm: Frequencies, window: Window) -> Waves:
    """The strongest peaks beyond the band, without JPEG's grid and its copies of `firm` peaks."""
    ny, nx = (cv2.getOptimalDFTSize(n) for n in window.block.shape)
    total = BinSum((nx, ny), (nx // 2 + 1, ny // 2 + 1))
    total.add(window.block)
    power = total.right_half()
    logs = cv2.log(power + np.float32(1e-20))
    log_floor = cv2.max(cv2.blur(logs, (31, 1)), cv2.blur(logs, (1, 31)))  # or a ridge
    # The mean log of noise lies Euler's constant below the log of its mean.
    tall = logs - log_floor > float(np.log(_OVER_FLOOR_IF_EXPECTED) + np.euler_gamma)
    rows, columns = local_maxima(power, tall, 2)
    floor = np.exp(log_floor[rows, columns] + np.euler_gamma)
    heights = power[rows, columns] / floor
    fx, fy = columns / (nx * window.pitch_mm[0]), (ny // 2 - rows) / (ny * window.pitch_mm[1])
    at = np.asarray(fx + 1j * fy, complex)
    expected = spanned(at, window.resolution_per_mm / 2**0.5, firm, window)  # half a diagonal
    kept = np.flatnonzero((abs(at) > MAX_PER_MM) & (expected | (heights > _OVER_FLOOR)))
    originals = window.folded_about_jpeg(np.append(firm, 0))
    apart = abs(window.folded_about_jpeg(at[kept])[:, None] - originals)
    kept = kept[(apart > window.resolution_per_mm).all(axis=1)]
    kept = kept[np.argsort(-heights[kept], kind="stable")[:_MAX_HARMONICS]]
    return waves_at(at[kept], floor[kept] / max(window.block_weight.sum(), 1) ** 2, window)


def spanned(at: Frequencies, within: float | Floats, seeds: Frequencies, window: Window) -> Flags:
    """Which of `at` are the sum or the difference of two seeds, wherever the pixels alias it to."""
    if not len(seeds) or not len(at):
        return np.zeros(len(at), bool)
    i, j = np.triu_indices(len(seeds))
    spans = np.concatenate([seeds[i] + seeds[j], seeds[i] - seeds[j]])
    rate_x, rate_y = 1 / np.array(window.pitch_mm)
    # Sorted along one direction, the spans near a place form a run. An oblique one keeps it short.
    at, spans = (
        np.exp(1j) * ((f.real + rate_x / 2) % rate_x + 1j * ((f.imag + rate_y / 2) % rate_y))
        for f in (at, np.append(spans, -spans))
    )
    spans.sort()
    first, last = np.searchsorted(spans.real, [at.real - within, at.real + within])
    tried = first + np.arange((last - first).max())[:, None]
    ways = ((abs(spans.take(tried, mode="clip") - at) <= within) & (tried < last)).sum(axis=0)
    return np.asarray(ways >= (1 if len(seeds) <= _MAX_SEEDS_FOR_ONE_SUM else 2))
