"""All that is kept of a side, and of a sheet."""

import hashlib
import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from paperstruct.features.identity import mark_list, same_marks, same_pixels
from paperstruct.features.settings import Region, Settings
from paperstruct.features.spectrum import RADIUS, Image

MARKS = 64  # candidates kept for scoring: the far face's marks are among the faint ones
MARK_COLUMNS = ("fx", "fy", "probability", "sd", "strength", "strength_variance", "limit")


@dataclass(frozen=True)
class Peak:
    """A firm peak. Frequencies are in cycles/mm, with x to the right and y up."""

    fx: float
    fy: float
    strength: float  # how far it stands above the noise: the log of the odds that it is not noise
    cause: str = "paper"  # or what set it aside: print, halftone, line grid, echo, banding, jpeg

    @property
    def wavelength_mm(self) -> float:
        return 1 / math.hypot(self.fx, self.fy)

    @property
    def angle_deg(self) -> float:
        """The direction in which the wave runs, anticlockwise from the x axis, below 180."""
        return math.degrees(math.atan2(self.fy, self.fx)) % 180


@dataclass(frozen=True)
class Quality:
    """How much a side offers. With `problems`, it cannot be compared."""

    sheet_mm2: float
    area_mm2: float  # bare paper, counted by its weight
    firm_peaks: int
    problems: tuple[str, ...]

    @property
    def masked_share(self) -> float:
        return max(0.0, 1 - self.area_mm2 / self.sheet_mm2) if self.sheet_mm2 else 1.0


@dataclass(frozen=True)
class Origin:
    """The scan that a signature was made from. The dpi is the one that was used."""

    name: str
    side: str
    dpi_x: float
    dpi_y: float
    pitch_origin: str
    region: Region | None = None
    simulated: bool = False


@dataclass(frozen=True, eq=False)
class Signature:
    """One side. `marks`, `polar` and `profile` have fixed shapes, and are what methods read."""

    recipe: int  # the `RECIPE` of the release that made it
    settings: Settings
    origin: Origin
    fingerprint: str  # of the whole scan: see `identity`. Empty if release 0.1.0 stored it
    quality: Quality
    peaks: tuple[Peak, ...]
    marks: Image  # [MARKS, MARK_COLUMNS], firmest first; unused rows have probability 0
    polar: NDArray[np.float16]
    profile: Image
    half_pattern: NDArray[np.uint8]  # the upper half of the peak pattern, its top scaled to 255

    @property
    def identity(self) -> str:
        """A line of text by which `is_among` knows this scan again."""
        return self.fingerprint or self._mark_list

    def is_among(self, identities: Iterable[str]) -> bool:
        """Whether one of them is this scan's, even if it was turned or saved in another format."""
        return any(
            same_pixels(self.fingerprint, other, turned=True)
            or same_marks(self._mark_list, other)
            or self.digest == other
            for other in identities
        )

    def same_pixels(self, other: "Signature") -> bool:
        """Whether both were made from one scan, whatever file it came in."""
        return same_pixels(self.fingerprint, other.fingerprint)

    def same_spot(self, other: "Signature") -> bool:
        """Whether both show the very same piece of paper, even if turned, mirrored or trimmed."""
        return self.same_pixels(other) or same_marks(self._mark_list, other._mark_list)

    @cached_property
    def digest(self) -> str:
        """What calibrations of release 0.1.0 list. Other libraries or processors give another."""
        return hashlib.sha256(self.marks.tobytes() + self.half_pattern.tobytes()).hexdigest()

    @cached_property
    def _mark_list(self) -> str:
        fx, fy, _, _, log_volume, *_ = self.marks[self.marks[:, 2] > 0].T
        return mark_list(np.hypot(fx, fy), log_volume)

    @property
    def pattern(self) -> Image:
        """The published peak pattern, indexed [fy, fx] as an image, from 0 to 1."""
        half = self.half_pattern.astype(np.float32) / 255
        return np.vstack([half, half[RADIUS - 1 :: -1, ::-1]])


@dataclass(frozen=True, eq=False)
class Sheet:
    """The signatures of a sheet's one or two sides, front first."""

    name: str
    sides: tuple[Signature, ...]

    def __post_init__(self) -> None:
        if len(self.sides) not in (1, 2):
            raise ValueError("a sheet has one side or two")
        self.settings.require_same(self.sides[-1].settings, f"the sides of {self.name}")

    @property
    def settings(self) -> Settings:
        return self.sides[0].settings

    @property
    def area_mm2(self) -> float:
        """The mean usable area of a side."""
        return sum(side.quality.area_mm2 for side in self.sides) / len(self.sides)

    @property
    def firm_peaks(self) -> int:
        return sum(side.quality.firm_peaks for side in self.sides)

    @property
    def simulated(self) -> bool:
        return any(side.origin.simulated for side in self.sides)

    @property
    def problems(self) -> tuple[str, ...]:
        """Why the sheet cannot be compared; empty if either side can."""
        if not all(side.quality.problems for side in self.sides):
            return ()
        return tuple(dict.fromkeys(p for side in self.sides for p in side.quality.problems))
