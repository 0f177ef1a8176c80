"""All that is kept of a side, and of a sheet."""

import math
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from paperstruct.arrays import Frequencies, Image
from paperstruct.display import Shown
from paperstruct.features.settings import Settings
from paperstruct.features.spectrum.power import RADIUS
from paperstruct.scan.model import Region as Region

MAX_MARKS = 64  # chosen: candidates that are kept, with room for a camera's peaks among them
SAMPLE_MM = 20.0  # chosen: one sample of this size calibrates exhibits from 1 to 3 cm
MAX_SMALL_MM2 = 800.0  # chosen: of bare paper; from 3 cm up, whole sheets calibrate as well
MARK = np.dtype(
    [
        ("fx", "f4"),  # cycles/mm, to the right
        ("fy", "f4"),  # cycles/mm, up
        ("firmness", "f4"),  # natural log of the odds that it is more than noise
        ("sd", "f4"),  # standard error of its position, cycles/mm
        ("spread", "f4"),  # its width, cycles/mm
        ("log_volume", "f4"),  # integrated power over a floor of 1, in (cycles/mm)^2
        ("log_volume_variance", "f4"),
        ("artefact", "f4"),  # from 0 to 1: how far it is suspected to be banding or print
    ]
)
Marks = NDArray[np.void]


def is_listed(marks: Marks) -> NDArray[np.bool_]:
    """Flag the records that hold a mark."""
    return np.asarray(marks["sd"] > 0)


def frequencies(marks: Marks) -> Frequencies:
    """Return each mark's fx + i fy."""
    return np.asarray(marks["fx"] + 1j * marks["fy"], complex)


def whole_pattern(half: NDArray[np.number]) -> Image:
    """Complete the upper half of a pattern. The lower half is the same, turned."""
    return np.vstack([half, half[RADIUS - 1 :: -1, ::-1]], dtype=np.float32)


class Cause(StrEnum):
    """What made a peak."""

    PAPER = "paper"
    PRINT = "print"  # what the mask left of text or ruling; only in signatures of recipe 2
    ECHO = "echo"  # a side lobe of a stronger peak
    BANDING = "banding"  # the scanner's, or a mark that lies too square to be told from it
    TINT = "tint"  # periodic print of any design
    HALFTONE = "halftone"  # a screen or squared paper
    LINE_GRID = "line grid"  # lines and characters too faint to mask
    JPEG = "jpeg"


@dataclass(frozen=True)
class Peak:
    """A firm peak. Frequencies are in cycles/mm, with x to the right and y up."""

    fx: float
    fy: float
    firmness: float  # natural log of the odds that it is more than noise
    cause: Cause = Cause.PAPER
    doubt: float = 0.0  # the chance that it is no mark

    @property
    def steady(self) -> bool:
        """Whether it is likelier print than a mark, for no other reason than that it keeps step."""
        return self.cause == Cause.PAPER and self.doubt > 0.5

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
    depth: float = 0.0  # RMS of the firm marks in log brightness; 0 if recipe 1 made the side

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
class Signature(
    Shown, shows="origin.name origin.side quality.area_mm2 quality.firm_peaks quality.problems"
):
    """One side. The arrays that the built-in methods read have fixed shapes."""

    recipe: int  # the `RECIPE` of the release that made it
    settings: Settings
    origin: Origin
    fingerprint: str  # of the whole scan: see `perceptual_hash`. Empty if 0.1.0 stored it
    quality: Quality
    peaks: tuple[Peak, ...]
    marks: Marks  # MAX_MARKS records of MARK, firmest first; unused ones are all zero
    ceiling: NDArray[np.uint8]  # the strongest mark each place could hold: see `detection_limit`
    tint: NDArray[np.complex64]  # fx + i fy of the longest waves of periodic print, and then zeros
    # The same of a small sample. It has no marks if it cannot be compared, or is of recipe 1 or 2.
    sample_marks: Marks
    sample_ceiling: NDArray[np.uint8]
    polar: NDArray[np.float16]
    profile: Image
    half_pattern: NDArray[np.uint8]  # the upper half of the peak pattern, its top scaled to 255
    formation: NDArray[np.int8]  # the paper's clouds, by which a piece is known: see `formation`
    landmarks: NDArray[np.void]  # keypoints, by which it is looked up. Both are empty for recipe 1

    @property
    def pattern(self) -> Image:
        """The published peak pattern, indexed [fy, fx] as an image, from 0 to 1."""
        return whole_pattern(self.half_pattern / np.float32(255))


@dataclass(frozen=True, eq=False)
class Sheet(Shown, shows="name sides firm_peaks problems simulated"):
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
    def small(self) -> bool:
        return self.area_mm2 < MAX_SMALL_MM2

    @property
    def faces(self) -> int:
        """The number of its sides that show marks. A blank side is not a second face."""
        return max(1, sum(side.quality.firm_peaks > 0 for side in self.sides))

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
