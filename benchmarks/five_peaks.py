"""A worked example of a method of one's own: five peaks a side, by wavelength and angle alone.

paperstruct validate DB --method benchmarks/five_peaks.py:score --report five-peaks.html
paperstruct bench --method benchmarks/five_peaks.py:score --plot five-peaks.png
"""

import numpy as np
from numpy.typing import NDArray

from paperstruct.features import Signature

PEAKS = 5
# Chosen, not fitted: about what the stretch between two sheets of a stock does to a peak.
WAVELENGTH_SD = 0.015  # as a share of the wavelength
ANGLE_SD_DEG = 1.5


def score(a: Signature, b: Signature) -> float:
    """How many of the five peaks agree, at the best turn of `a`, as it lies or mirrored."""
    (lengths_a, angles_a), (lengths_b, angles_b) = strongest(a), strongest(b)
    if not len(lengths_a) or not len(lengths_b):
        return 0.0  # `scores` asks about blank sides too
    alike = np.exp(-((np.log(lengths_a[:, None] / lengths_b) / WAVELENGTH_SD) ** 2) / 2)
    best = 0.0
    for mirror in (1, -1):
        turns = angles_b - mirror * angles_a[:, None]  # each lays one peak of `a` on one of `b`
        apart = (turns - turns.reshape(-1, 1, 1) + 90) % 180 - 90  # [turn, peak of a, peak of b]
        agreement = alike * np.exp(-((apart / ANGLE_SD_DEG) ** 2) / 2)
        best = max(best, agreement.max(axis=2).sum(axis=1).max())
    return float(best)


score.scale = f"The number of peaks that agree, from 0 to {PEAKS}. Higher is more alike."
score.score_format = ".2f"


def strongest(side: Signature) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Wavelengths in mm and angles in degrees. A signature lists its firmest peak first."""
    peaks = [peak for peak in side.peaks if peak.cause == "paper"][:PEAKS]
    return np.array([p.wavelength_mm for p in peaks]), np.array([p.angle_deg for p in peaks])
