"""What the reader hands on: a page's header, its pixels, and the files that make up a sheet."""

import math
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from paperstruct.display import Brief
from paperstruct.errors import SettingsError

MM_PER_INCH = 25.4
SIMULATOR = "paperstruct simulate"  # the Software tag of an artificial scan

Side = Literal["front", "back"]
PitchOrigin = Literal["tag", "manifest", "--dpi"]


@dataclass(frozen=True)
class PageInfo:
    """What a file states about one of its pages. Size and dpi are as stored, before Orientation."""

    file: Path
    page: int  # counted from 1; thumbnails and masks are not pages
    pages: int
    format: str
    width_px: int
    height_px: int
    bits: int
    dpi_x: float | None
    dpi_y: float | None
    jpeg: bool  # compressed in 8 x 8 blocks, whatever the container
    simulated: bool = False  # written by `paperstruct simulate`
    scanner: str | None = None  # its make and model

    @property
    def name(self) -> str:
        """The file, with the page where it has several."""
        return str(self.file) if self.pages == 1 else f"{self.file} page {self.page}"


@dataclass(frozen=True, eq=False)
class Scan(Brief, shows="name pitch_x_mm pitch_y_mm"):
    """One side's pixels, upright, with their physical pitch.

    `pixels` is indexed [y, x] and runs from 0 (black) to 1 (white). Fine scans are area-averaged
    by the factors in `reduction` (x, y), so the file's own pitch is `pitch / reduction`.
    """

    pixels: NDArray[np.float32]
    pitch_x_mm: float
    pitch_y_mm: float
    pitch_origin: PitchOrigin
    reduction: tuple[float, float] = (1, 1)
    info: PageInfo | None = None  # None for a scan made from an array
    #: Red, green and blue of a colour scan: upright, at 300 to 600 dpi, in any units.
    colours: tuple[NDArray[np.uint8 | np.float16], ...] = ()

    @property
    def name(self) -> str:
        return self.info.name if self.info else "scan"

    @property
    def pitch_mm(self) -> tuple[float, float]:
        return self.pitch_x_mm, self.pitch_y_mm

    @property
    def size_mm(self) -> tuple[float, float]:
        """Width and height."""
        return self.pixels.shape[1] * self.pitch_x_mm, self.pixels.shape[0] * self.pitch_y_mm


@dataclass(frozen=True)
class Region:
    """A rectangle of an upright scan.

    Parameters
    ----------
    x_mm, y_mm
        Its top left corner, to the right of and below the scan's.
    width_mm, height_mm
        Its size.
    """

    x_mm: float
    y_mm: float
    width_mm: float
    height_mm: float

    def __post_init__(self) -> None:
        finite = all(map(math.isfinite, vars(self).values()))
        if not finite or min(self.x_mm, self.y_mm) < 0 or min(self.width_mm, self.height_mm) <= 0:
            raise SettingsError("a region needs X and Y from 0, and a positive width and height")

    @classmethod
    def parse(cls, text: str) -> "Region":
        """Read X,Y,WIDTH,HEIGHT. With semicolons or spaces between them, a comma is a point."""
        parts = re.split(r"[;\s]+", re.sub(r",\s+", " ", text.strip()))
        numbers = [part.replace(",", ".") for part in parts] if parts[1:] else text.split(",")
        try:
            x, y, width, height = map(float, numbers)
        except ValueError:
            raise SettingsError("give X,Y,WIDTH,HEIGHT in mm, such as 20,30,50,50") from None
        return cls(x, y, width, height)

    def __str__(self) -> str:
        return ",".join(f"{value:g}" for value in asdict(self).values())


@dataclass(frozen=True)
class SideFile:
    """Where one side of a sheet is, with the resolution (x, y) and the region given for it."""

    file: Path
    side: Side = "front"
    page: int | None = None  # None: the file's only page
    dpi: tuple[float, float] | None = None
    dpi_origin: PitchOrigin = "tag"
    region: Region | None = None  # None: the sheet is sought in the scan


@dataclass(frozen=True)
class SheetFiles:
    """The one or two scans of a sheet, front first, with a manifest's free columns."""

    source: str
    sheet: str
    sides: tuple[SideFile, ...]
    labels: Mapping[str, str] = field(default_factory=dict)

    def within(self, region: Region | None) -> "SheetFiles":
        """Give both sides this region, if there is one, in place of their own."""
        sides = (replace(side, region=region or side.region) for side in self.sides)
        return replace(self, sides=tuple(sides))


@dataclass(frozen=True)
class Found(Brief, shows="sheets skipped failed"):
    """The sheets in some files, folders and manifests, and every file that is in none of them."""

    sheets: tuple[SheetFiles, ...]
    skipped: tuple[tuple[Path, str], ...] = ()  # litter and notes, with the reason
    failed: tuple[tuple[Path, str], ...] = ()  # scans of no certain sheet; the message names them
