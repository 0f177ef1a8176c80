"""Which peaks belong to periodic print, whatever its design.

Print keeps step, but so do the marks of steady paper. That alone only casts doubt on a peak. To be
erased it needs another sign: its colour, the harmonics of sharp lines, a square grid, or more waves
than any fabric leaves. The waves of a print lie on a lattice, so those that are known betray the
others.
"""

import numpy as np

from paperstruct.arrays import Flags, Floats, Frequencies
from paperstruct.features.artefacts.colour import coloured
from paperstruct.features.artefacts.detected import Detected
from paperstruct.features.artefacts.drift import chances_of_print
from paperstruct.features.artefacts.harmonics import harmonics_of, spanned
from paperstruct.features.artefacts.phase_coherence import tile_power
from paperstruct.features.artefacts.side_lobes import TOLERANCE_PER_MM
from paperstruct.features.signature import Cause
from paperstruct.features.spectrum.peak_detection import Candidates, separation
from paperstruct.features.spectrum.power import STEP_PER_MM

_MIN_HARMONIC_SHARE = 0.0005  # chosen: of the paper's variance; a fabric's hold under half of this
_MIN_PRINT_LOG_LR = 6.0  # chosen: for keeping step; the marks of steady paper seldom reach it
_MIN_SUSPECT_LOG_LR = 1.0  # chosen: prints whose harmonics show had 1.9 or more without them
# Waves that are deeper than marks need less: the least log LR falls to 1 between these shares.
_VARIANCE_SHARES = (0.04, 0.11)  # chosen: of the paper's variance, in usual and in deep marks
_MAX_MARK_SHARE = 0.14  # chosen: of that variance; what the deepest of 190 real sheets holds
_MIN_STRONG_SHARE = 0.2  # chosen: of the clearest steady wave's SNR, to start a lattice
_MAX_MARKS_OF_PAPER = 60  # chosen: twice the most firm marks that a real page has shown
_MAX_WAVES_OF_PLAIN_PRINT = 5  # chosen: a print of no more has straight or soft lines
_MAX_REMNANT_SHARE = 0.03  # chosen: of a print's strongest wave, for those that its raster adds
_MIN_SCREEN_PARTNER_SHARE = 0.2  # chosen: of a screen's peak, for the one at right angles
_MAX_LENS_DISTORTION = 0.008  # chosen: the share by which a photographed grid is out of square
_MIN_DISPLAY_PER_MM = 3.3  # derived: 84 pixels per inch, which is coarser than any display


def is_halftone(detected: Detected) -> Flags:
    """Find halftones, squared paper and displays: like peaks at equal spacings and right angles.

    A fabric's marks are seldom that square: yarn counts differ, and paper shrinks unequally.
    """
    found = detected.found

    def grid(bend: float) -> Flags:
        square, alike = _at_right_angles(found[detected.firm], bend)
        if not (square & alike & alike.T).any():
            return np.zeros(len(found), bool)
        square, alike = _at_right_angles(found, bend)
        return np.asarray((square & alike.T).any(axis=1))

    # A lens bends a display's grid. A fabric can be as nearly square, but has longer waves too.
    if not (bent := grid(_MAX_LENS_DISTORTION)).any():
        return bent
    is_display = abs(found["at"][np.argmax(found["power"] * bent)]) > _MIN_DISPLAY_PER_MM
    return bent if is_display else grid(0)


def _at_right_angles(found: Candidates, bend: float) -> tuple[Flags, Flags]:
    """Which pairs are, at equal spacings, and in which the first is not far the weaker."""
    error = TOLERANCE_PER_MM / 2 + 2 * np.sqrt(found["sd"][:, None] ** 2 + found["sd"] ** 2)
    square = separation(1j * found["at"], found["at"]) < np.maximum(error, bend * abs(found["at"]))
    return square, found["power"][:, None] > _MIN_SCREEN_PARTNER_SHARE * found["power"]


def is_coloured(detected: Detected) -> Flags:
    rows = detected.unexplained & detected.firm
    return _spread(rows, coloured(detected.found["at"][rows], detected.window)) > 0


def _harmonics_of_print(detected: Detected) -> Frequencies:
    """Return the harmonics that keep step, if they are stronger than a fabric's can be."""
    window, firm = detected.window, detected.waves(detected.original & detected.firm)
    least = _MIN_HARMONIC_SHARE * window.paper_variance / 2
    if chances_of_print(firm)[0] < _MIN_SUSPECT_LOG_LR:
        return np.zeros(0, complex)
    harmonics = harmonics_of(firm.at, window)
    # A peak beyond the band may be the scanner's, but not if it fits the pattern.
    related = spanned(harmonics.at, window.resolution_per_mm / 2, firm.at, window)
    if not related.any() or tile_power(harmonics.at[related], window).sum() <= least:
        return np.zeros(0, complex)
    log_lr, chances = chances_of_print(harmonics + firm)
    return harmonics.at[(chances[: len(related)] > 0.5) & (log_lr > _MIN_PRINT_LOG_LR)]


def is_sharp_print(detected: Detected) -> Flags:
    """Find all that sums and differences lead to, from sharp lines' harmonics and from colour."""
    return _lattice(detected, detected.caused_by(Cause.TINT), _harmonics_of_print(detected))


def is_rich_and_steady(detected: Detected) -> Flags:
    """Find a lattice that keeps step, and has more waves than a fabric leaves."""
    rows = detected.unexplained & detected.firm
    if rows.sum() <= _MAX_MARKS_OF_PAPER:
        return np.zeros_like(rows)
    any_print, chances = _by_drift(detected, rows)
    return _lattice(detected, rows & (any_print * chances > 0.5), np.zeros(0, complex))


def _lattice(detected: Detected, known: Flags, harmonics: Frequencies) -> Flags:
    found, firm, window = detected.found, detected.firm, detected.window
    tolerance = window.resolution_per_mm / 4 + np.minimum(2 * found["sd"], STEP_PER_MM)
    while True:
        seeds = np.append(harmonics, detected.waves(known & firm).at)
        # A wavy line gives a row of waves, whose step need not be a wave itself.
        steps = seeds[:, None] - np.append(seeds, -seeds)
        steps = steps[abs(steps) > 2 * window.resolution_per_mm]
        seeds = np.append(seeds, steps[abs(steps).argmin()] if len(steps) else [])
        before, known = known, known | spanned(found["at"], tolerance, seeds, window)
        if not (known & firm & ~before).any():
            return known


def keeps_step(detected: Detected) -> Floats:
    """Doubt the peaks that drift less than marks do.

    Weak waves show little of their drift. So the lattice of the strong ones is taken away, and the
    rest, which may be the paper's, are judged again.
    """
    snr, chances = detected.found["snr"], np.multiply(*_by_drift(detected, detected.unexplained))
    steady = detected.firm & (chances > 0.5)
    if not steady.any():
        return np.asarray(chances)
    strong = steady & (snr > _MIN_STRONG_SHARE * snr[steady].max())
    lattice = _lattice(detected, strong, np.zeros(0, complex))
    rest = np.multiply(*_by_drift(detected, detected.unexplained & ~lattice))
    # Should they be marks after all, the lattice's waves together still count as one. But waves
    # far deeper than marks are none.
    as_marks = min(1, _MAX_MARK_SHARE / _variance_share(detected, steady)) ** 2
    most = 1 - as_marks / max(steady.sum(), 3)
    return np.where(lattice, min(chances.max(), most), rest)


def raster_remnants(detected: Detected) -> Floats:
    """Doubt the peaks that are so weak that the raster of a rich print may have added them."""
    printed, power = detected.caused_by(Cause.TINT, Cause.PAPER), detected.found["power"]
    if (printed & detected.firm).sum() <= _MAX_WAVES_OF_PLAIN_PRINT:
        return np.zeros(len(printed))
    weak = ~printed & (power < _MAX_REMNANT_SHARE * power[printed].max())
    return np.asarray(weak * _by_drift(detected, detected.unexplained & ~printed)[1])


def _by_drift(detected: Detected, among: Flags) -> tuple[float, Floats]:
    """Return the chance that some of these candidates are print, and each one's chance if so."""
    rows = among & detected.likely
    log_lr, chances = chances_of_print(detected.waves(rows))
    chances = np.where(detected.likely, _spread(rows, chances), 0.5)
    share = _variance_share(detected, detected.firm & (chances > 0.5))
    enough = np.interp(share, _VARIANCE_SHARES, (_MIN_PRINT_LOG_LR, 1))
    return float(np.clip(log_lr / enough, 0, 1) ** 2), chances


def _variance_share(detected: Detected, rows: Flags) -> float:
    window, power = detected.window, detected.found["power"][rows].sum()
    return float(2 * power / window.mask_gain / max(window.paper_variance, 1e-12))


def _spread(rows: Flags, values: Floats | Flags) -> Floats:
    """Put values at these rows, and zeros at the others."""
    spread = np.zeros(len(rows))
    spread[rows] = values
    return spread
