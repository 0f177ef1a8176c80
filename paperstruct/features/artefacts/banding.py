"""Tell a scanner's bands from the marks of a sheet that lies square on the glass.

Both give peaks on the axes. Bands follow the pixel rows or columns exactly, so the means of those
hold all of their power. A mark is skewed or wanders, and some of its power lies beside the axis.
Deskewing turns the bands off the axes. They still lie on one cross, and still keep perfect step.
"""

import numpy as np
from numpy.typing import NDArray

from paperstruct.arrays import Flags, Floats
from paperstruct.features.artefacts.detected import Detected
from paperstruct.features.artefacts.drift import coherence_log_lr
from paperstruct.features.artefacts.phase_coherence import Waves
from paperstruct.features.artefacts.side_lobes import MIN_PARENT_RATIO, TOLERANCE_PER_MM
from paperstruct.features.signature import Cause
from paperstruct.features.spectrum.peak_detection import FIRM_LOG_ODDS, separation
from paperstruct.features.spectrum.power import MAX_PER_MM
from paperstruct.filters import row_sums

_SHARE_IN_MEANS = (0.75, 0.9)  # chosen: from a mark to a band, which noise moves by a tenth
_MAX_DIAGONAL_DIFFERENCE = 0.1  # chosen: the share by which a weave's two diagonals differ
_MAX_SKEW_RAD = np.radians(6)  # chosen: that a scanner's driver takes out
_MIN_PEAKS_OF_CROWDED_CROSS = 4  # derived: a weave has two on one cross, and its harmonics wander
_MAX_PRODUCT_SHARE = 0.06  # chosen: of the weaker band's power, for what mixing puts elsewhere


def follows_the_pixels(detected: Detected) -> Floats:
    """Grade each candidate, from 0 for a mark to 1 for what cannot be told from a band."""
    at, window, shares = detected.found["at"], detected.window, np.zeros(len(detected.found))
    for axis, (along, across) in enumerate(((at.real, at.imag), (at.imag, at.real))):
        on_axis = abs(across) < window.resolution_per_mm
        if on_axis.any():
            shares[on_axis] = _share_in_means(abs(along[on_axis]), detected, axis)
    return np.asarray(np.interp(shares, _SHARE_IN_MEANS, (0, 1)) * ~_in_weave(detected))


def is_deskewed_band(detected: Detected) -> Flags:
    firm, bands = detected.firm, np.zeros(len(detected.found), bool)
    bands[firm] = _deskewed(detected.waves(firm), detected.found["sd"][firm])
    return bands & ~_in_weave(detected)


def _share_in_means(frequencies: Floats, detected: Detected, axis: int) -> list[float]:
    """The power of the lines' means near each frequency, over that of the whole image there."""
    window, means = detected.window, detected.window.line_means[axis]
    power, floor = (image.T if axis else image for image in (window.power, detected.floor))
    middle, resolution = len(power) // 2, window.resolution_per_mm
    step, pitch, length = MAX_PER_MM / middle, window.pitch_mm[axis], 4 * len(means)
    beside = round(4 * resolution / step)
    strip = np.s_[max(middle - beside, 0) : middle + beside + 1, middle:]
    in_image = (row_sums(power[strip].T) - detected.level * row_sums(floor[strip].T)) * step**2
    in_means = abs(np.fft.rfft(means, length)) ** 2 / (len(means) * length)
    in_means *= window.mask_gain * resolution**2

    def near(power: NDArray[np.floating], spacing: float, frequency: float) -> float:
        return float(power[abs(np.arange(len(power)) * spacing - frequency) < 2 * resolution].sum())

    return [
        near(in_means, 1 / (length * pitch), f) / max(near(in_image, step, f), 1e-30)
        for f in frequencies
    ]


def _deskewed(waves: Waves, sd: Floats) -> NDArray[np.bool_]:
    """Which waves keep step together with the others on their cross of two right-angled lines.

    That must be clear, or else the cross must hold more peaks than a weave puts there.
    """
    turned = waves.at * (abs(waves.at) / waves.at)[:, None]  # [cross, wave]
    tolerance = 2 * (sd + sd[:, None] * abs(waves.at) / abs(waves.at)[:, None])
    on_cross = np.minimum(abs(turned.real), abs(turned.imag)) < tolerance
    odds = coherence_log_lr(waves)
    together, crowded = on_cross @ odds, on_cross.sum(axis=1) >= _MIN_PEAKS_OF_CROWDED_CROSS
    nearly_square = abs(np.angle(waves.at**4)) < 4 * _MAX_SKEW_RAD
    bands = nearly_square & (together > np.where(crowded, 0, FIRM_LOG_ODDS))
    return np.asarray(on_cross[bands].any(axis=0) & (odds > -FIRM_LOG_ODDS))


def _in_weave(detected: Detected) -> Flags:
    """Which candidates are the sum or the difference of a weave's two diagonals."""
    at, resolution_per_mm = detected.found["at"], detected.window.resolution_per_mm
    oblique = np.minimum(abs(at.real), abs(at.imag)) > 4 * resolution_per_mm
    diagonals = at[oblique & detected.firm]
    diagonals *= np.sign(diagonals.imag)
    left, right = diagonals[diagonals.real < 0, None], diagonals[diagonals.real > 0]
    mirrored = abs(left + right.conj()) < _MAX_DIAGONAL_DIFFERENCE * abs(right)
    corners = np.concatenate([(left + right)[mirrored], (left - right)[mirrored]])
    return np.asarray((separation(at, corners) < resolution_per_mm).any(axis=1))


def is_band_product(detected: Detected) -> Flags:
    """Find what two bands at right angles make together, once JPEG or clipping has mixed them."""
    found, bands = detected.found, detected.found[detected.caused_by(Cause.BANDING)]
    along_x = abs(bands["at"].real) > abs(bands["at"].imag)
    x, y = bands[along_x, None], bands[~along_x]
    places = np.ravel([x["at"] + y["at"], x["at"] - y["at"]])
    most = np.tile(_MAX_PRODUCT_SHARE * np.minimum(x["power"], y["power"]).ravel(), 2)
    near = separation(found["at"], places) < 2 * TOLERANCE_PER_MM
    return np.asarray((near & (found["power"][:, None] < most)).any(axis=1))


def is_band_alias(detected: Detected) -> Flags:
    """Find the alias that interpolation leaves of a band, when it turns the pixel grid."""
    found, bands = detected.found, detected.found[detected.caused_by(Cause.BANDING)]
    along = bands["at"] / abs(bands["at"])
    axis = np.round(along.real) + 1j * np.round(along.imag)
    rate = 1 / np.where(axis.real, *detected.window.file_pitch_mm)
    near = separation(found["at"], bands["at"] + rate * (axis - along)) < 3 * TOLERANCE_PER_MM
    return np.asarray(
        (near & (MIN_PARENT_RATIO * found["power"][:, None] < bands["power"])).any(axis=1)
    )
