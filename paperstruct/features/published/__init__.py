"""The peak pattern and radial profile of Berger and Ramos (equation 1)."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from paperstruct.arrays import Image
from paperstruct.features.published import peak_pattern as steps
from paperstruct.features.settings import Settings
from paperstruct.features.signature import Cause, Peak
from paperstruct.features.spectrum.power import RADIUS
from paperstruct.features.spectrum.window import Window


class PublishedFeatures(NamedTuple):
    spectrum: Image  # log power
    dilated: Image
    profile: Image
    polar: NDArray[np.float16]
    half_pattern: NDArray[np.uint8]


def published_features(
    window: Window, floor: Image, peaks: Sequence[Peak], settings: Settings
) -> PublishedFeatures:
    """Take the published steps. Cleaning first cuts down those `peaks` that are not the paper's."""
    oversample = len(floor) // 2 // RADIUS
    power, floor = (image[::oversample, ::oversample] for image in (window.power, floor))
    kept = spectrum = steps.log_power(power.copy())
    if settings.clean:
        foreign = np.array([complex(p.fx, p.fy) for p in peaks if p.cause != Cause.PAPER], complex)
        kept = steps.without(spectrum, floor, foreign, window.resolution_per_mm)
    dilation, tophat = steps.radii(settings, window.block_mm)
    dilated = steps.dilate(kept, dilation)
    pattern = steps.peak_pattern(dilated, tophat, settings.centre_cut_per_mm)
    profile = steps.radial_profile(steps.above_threshold(pattern, settings))
    if settings.clean:
        pattern = steps.despeckled(pattern, settings.centre_cut_per_mm)
    half = cv2.convertScaleAbs(pattern[: RADIUS + 1], alpha=255 / (pattern.max() or 1))
    polar = steps.polar_harmonics(steps.softened(pattern))
    return PublishedFeatures(spectrum, dilated, profile, polar, np.asarray(half, np.uint8))
