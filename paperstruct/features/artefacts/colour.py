"""Find coloured print, however faint or soft: a mark changes all colours as the formation does."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray

from paperstruct.arrays import Frequencies, Image
from paperstruct.features.artefacts.phase_coherence import tile_power
from paperstruct.features.segmentation.cells import Cells, local_mean
from paperstruct.features.spectrum.window import Window
from paperstruct.filters import at_least, median

_CLOUDS_MM = (0.15, 0.6)  # chosen: formation between these scales is far above a sensor's noise
_MAX_COLOUR_RATIO = 0.4  # chosen: a wave's least colour over its most; lenses and dyes leave more
_NOISE_OFFSETS_BINS = 6 * 1j ** (np.arange(4) + 0.5)  # derived: bins clear of a peak's lobes


def coloured(at: Frequencies, window: Window) -> NDArray[np.bool_]:
    """Which of these waves are clearly weaker in one of red, green and blue than in another."""
    if not len(window.colours) or not len(at):
        return np.zeros(len(at), bool)
    places = at[:, None] + np.append(0, _NOISE_OFFSETS_BINS * window.resolution_per_mm)
    height, width = window.colours[0].shape
    weight = cv2.resize(window.block_weight, (width, height), interpolation=cv2.INTER_AREA)
    pitch = window.block_mm[0] / width, window.block_mm[1] / height
    window = replace(window, block_weight=np.asarray(weight, np.float32), pitch_mm=pitch)
    excess, noise = np.empty((2, len(window.colours), len(at)))
    for row, plane in enumerate(window.colours):
        power = tile_power(places.ravel(), replace(window, block=_whitened(plane, window)))
        own, *beside = power.reshape(places.shape).T
        noise[row] = np.mean(beside, axis=0)
        excess[row] = own - noise[row]
    return np.asarray(
        (excess + noise).min(axis=0) < _MAX_COLOUR_RATIO**2 * (excess - noise).max(axis=0)
    )


def _whitened(plane: Image, window: Window) -> Image:
    """A colour's log brightness on the bare paper, in units of its own formation."""
    grid, weight = Cells.at(window.pitch_mm), window.block_weight
    logs = cv2.log(at_least(plane, 1e-6)) * weight
    means, share = grid.means(logs), grid.means(weight)
    fine, coarse = (local_mean(means, share, sigma) for sigma in _CLOUDS_MM)
    # A median, since a strong print would raise the mean.
    clouds = median(abs(fine - coarse)[share >= share.max() / 2])
    level = grid.pixels(np.pad(coarse, (0, 1), "edge"), *(slice(0, n) for n in plane.shape))
    return np.asarray((logs - level * weight) / max(clouds, 1e-6), np.float32)
