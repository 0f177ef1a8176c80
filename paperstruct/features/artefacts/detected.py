"""What the rules for artefacts look at: a spectrum's candidate peaks, and the verdicts so far."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from paperstruct.arrays import Flags, Floats, Frequencies, Image
from paperstruct.features.artefacts.harmonics import waves_of_mask
from paperstruct.features.artefacts.phase_coherence import Waves, waves_at
from paperstruct.features.signature import Cause
from paperstruct.features.spectrum.detection_limit import detection_limit_of
from paperstruct.features.spectrum.noise_floor import mean_level, noise_floor
from paperstruct.features.spectrum.peak_detection import FIRM_LOG_ODDS, Candidates, find_candidates
from paperstruct.features.spectrum.power import read_at
from paperstruct.features.spectrum.window import Window


@dataclass(eq=False)
class Detected:
    """Costly measurements are made when a rule first asks for them."""

    found: Candidates  # firmest first
    flat: Image  # the spectrum over its floor
    floor: Image
    window: Window
    centre_cut_per_mm: float
    chances: dict[Cause, Floats] = field(default_factory=dict)  # by the rules that have run

    @classmethod
    def in_spectrum(cls, window: Window, centre_cut_per_mm: float) -> "Detected":
        floor = noise_floor(window.power, window.resolution_per_mm)
        flat = window.power / floor
        found = find_candidates(
            flat,
            floor,
            resolution_per_mm=window.resolution_per_mm,
            centre_cut_per_mm=centre_cut_per_mm,
        )
        return cls(found, flat, floor, window, centre_cut_per_mm)

    @cached_property
    def detection_limit(self) -> NDArray[np.uint8]:
        return detection_limit_of(self.flat, self.level, self.window.resolution_per_mm)

    @property
    def firm(self) -> Flags:
        return np.asarray(self.found["firmness"] > FIRM_LOG_ODDS)

    @property
    def likely(self) -> Flags:
        return np.asarray(self.found["firmness"] > 0)

    def caused_by(self, *causes: Cause) -> Flags:
        """Find what a rule for these causes has found. Those for PAPER only cast doubt."""
        found = (self.chances[cause] > 0.5 for cause in causes if cause in self.chances)
        return sum(found, np.zeros(len(self.found), bool))

    @property
    def unexplained(self) -> Flags:
        return ~self.caused_by(*set(Cause) - {Cause.PAPER})

    @property
    def original(self) -> Flags:
        """Those that are no copy of another peak."""
        return ~self.caused_by(Cause.ECHO, Cause.JPEG)

    @cached_property
    def level(self) -> float:
        """Times `floor`, it is the mean of the spectrum where there is no peak."""
        return mean_level(self.flat)

    @cached_property
    def _waves(self) -> Waves:
        at, window = self.found["at"][self.likely], self.window
        noise = read_at(self.floor, at).astype(float) * self.level / window.mask_gain
        return waves_at(at, noise, window)

    def waves(self, among: Flags) -> Waves:
        """Return the phase coherence of some of the likely candidates."""
        return self._waves[among[self.likely]]

    @cached_property
    def mask_waves(self) -> Frequencies:
        return waves_of_mask(self.window, self.centre_cut_per_mm)
