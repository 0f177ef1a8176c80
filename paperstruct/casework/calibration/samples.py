"""What is taken of a collection's sheets, so that their comparisons are like a case's."""

import io
import tempfile
import weakref
from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import compress
from pathlib import Path
from statistics import median_low
from typing import Any

import cv2
import numpy as np

from paperstruct.casework.calibration.population import Collection
from paperstruct.database import StoredSide
from paperstruct.database.lazy_signatures import unread
from paperstruct.database.storage import codec
from paperstruct.database.storage.locate import find_scan
from paperstruct.errors import SettingsError
from paperstruct.features import RECIPE, Region, Settings, Sheet, Signature, make_signature
from paperstruct.features.signature import SAMPLE_MM, is_listed
from paperstruct.output import explained
from paperstruct.pools import Executor
from paperstruct.scan import MM_PER_INCH, Scan, read_side
from paperstruct.scan.usability import MIN_DPI, MIN_SIDE_MM
from paperstruct.scoring import Method, Reads, Stack
from paperstruct.scoring.matrix import Stacks
from paperstruct.scoring.method import PEAK_PARTS

_SLACK_MM = 0.5  # a sample cut to 5 cm may scan a few pixels short

Place = tuple[int, int]  # a sheet's row in the collection, and one of its sides


@dataclass(frozen=True)
class Cut:
    """How much of each reference sheet a calibration uses. None means as stored.

    Parameters
    ----------
    sides
        1 or 2. With 1, each face of a sheet is a sample by itself.
    size_mm
        The side of a square of each scan.
    dpi
        Finer scans are averaged down to so many pixels per inch.
    """

    sides: int | None = None
    size_mm: float | None = None
    dpi: float | None = None

    def __post_init__(self) -> None:
        if self.sides not in (None, 1, 2) or (self.size_mm or MIN_SIDE_MM) < MIN_SIDE_MM:
            raise SettingsError("a sample has 1 or 2 sides, and is 10 mm across or more")
        if not (self.dpi is None or self.dpi >= MIN_DPI):
            raise SettingsError(f"a sample has {MIN_DPI} dpi or more")


@dataclass(frozen=True, eq=False)
class Samples:
    """The samples of a collection that can be compared."""

    cut: Cut
    rows: tuple[int, ...]  # of each one's sheet in the collection
    sheets: tuple[Sheet, ...]
    keys: tuple[str, ...]  # which change if a sample does
    taken: tuple[int, ...]  # the rows of all samples, those that cannot be compared too
    left_out: int  # sheets that are too small, or lack a side
    stored_small: bool  # whether the samples are the small ones that `sheets` keep

    def stacks(self, part: Reads) -> Stacks:
        return Stacks.held(self.marks) if part == PEAK_PARTS else Stacks.of(self.sheets, part)

    @property
    def sides(self) -> int:
        """The number that most of them show."""
        return median_low([sheet.faces for sheet in self.sheets] or [1])

    @cached_property
    def marks(self) -> Stack:
        """What the default method reads of them."""
        if not self.stored_small:
            return Stacks.of(self.sheets, PEAK_PARTS).whole()
        parts: dict[str, Reads] = {
            "marks": "sample_marks",
            "ceiling": "sample_ceiling",
            "tint": "tint",
        }
        return Stack.joined({name: Stack.of(self.sheets, part) for name, part in parts.items()})

    def of_rows(self, wanted: Set[int]) -> "Samples":
        """Leave out the samples of all other sheets."""
        kept = [row in wanted for row in self.rows]
        return replace(
            self,
            rows=tuple(compress(self.rows, kept)),
            sheets=tuple(compress(self.sheets, kept)),
            keys=tuple(compress(self.keys, kept)),
            taken=tuple(row for row in self.taken if row in wanted),
            left_out=self.left_out + len(set(self.taken) - wanted),
        )

    def describe(self) -> dict[str, Any]:
        made, not_comparable = len(self.taken), len(self.taken) - len(self.rows)
        return {
            "sides": self.cut.sides or self.sides,
            "cut_mm": self.cut.size_mm,
            "averaged_to_dpi": self.cut.dpi,
            "sheets": made,
            "left_out": self.left_out,
            "not_comparable": not_comparable,
            "share_not_comparable": not_comparable / made if made else None,
        }


def keeps_small_samples(collection: Collection, method: Method | None) -> bool:
    """Whether most sheets keep all that the method reads of a sample of `SAMPLE_MM`."""
    kept = sum(not entry.outdated for entry in collection.entries)
    return method is not None and method.part == PEAK_PARTS and 2 * kept > len(collection.entries)


def take_samples(
    collection: Collection,
    cut: Cut,
    executor: Executor,
    method: Method | None = None,
    *,
    fronts_only: bool = False,
    as_printed: bool = False,
) -> Samples:
    """Take the stored signatures, or new ones from the scans.

    The small samples that sheets keep are taken if they are all that `method` needs. For
    the methods `as_printed` in 2012, the scans are not cleaned, and no sample is too faint.
    """
    small = (cut.size_mm, cut.dpi) == (SAMPLE_MM, None) and keeps_small_samples(collection, method)
    places = [
        (row, sides)
        for row, entry in enumerate(collection.entries)
        for sides in _sides_taken(len(entry.sides), cut.sides, fronts_only)
    ]
    stored = {(row, k): collection.entries[row].sides[k] for row, sides in places for k in sides}
    if as_printed or ((cut.size_mm or cut.dpi) and not small):
        settings = collection.database.settings
        settings = replace(settings, clean=False) if as_printed else settings
        made = _cut_scans(stored, collection.database.path, settings, cut, executor)
    else:
        made = {(row, k): collection.sheets[row].sides[k] for row, k in stored}
    usable, taken = [], []
    for row, sides in places:
        if all((row, k) in made for k in sides):
            sheet = Sheet(collection.entries[row].name, tuple(made[row, k] for k in sides))
            taken.append(row)
            if as_printed or _is_usable(sheet, small):
                usable.append(
                    (row, sheet, " ".join(stored[row, k].signature_sha256 for k in sides))
                )
    rows, sheets, keys = zip(*usable, strict=True) if usable else ((), (), ())
    left_out = len(collection.entries) - len(set(taken))
    return Samples(cut, rows, sheets, keys, tuple(taken), left_out, small)


def _is_usable(sheet: Sheet, stored_small: bool) -> bool:
    if stored_small:
        return any(is_listed(side.sample_marks).any() for side in sheet.sides)
    return not sheet.problems


def _sides_taken(scanned: int, wanted: int | None, fronts_only: bool) -> list[tuple[int, ...]]:
    if wanted == 1:
        return [(side,) for side in range(1 if fronts_only else scanned)]
    return [tuple(range(scanned))] if wanted in (None, scanned) else []


def _cut_scans(
    sides: Mapping[Place, StoredSide], path: Path, settings: Settings, cut: Cut, executor: Executor
) -> dict[Place, Signature]:
    """Make signatures from the middle of each scan that is large enough."""
    spool = Spool()
    jobs = (partial(_cut_scan, side, path, settings, cut) for side in sides.values())
    made = executor.results("cutting reference scans", jobs, len(sides), threads=False)
    return {
        place: unread(RECIPE, spool.put(parts), settings, str(sides[place].file.file))
        for place, parts in zip(sides, made, strict=True)
        if parts
    }


def _cut_scan(side: StoredSide, database: Path, settings: Settings, cut: Cut) -> dict[str, bytes]:
    """Encode one sample, as a worker does. A scan that is too small gives no parts."""
    scan, region = read_side(find_scan(side, database)), side.region
    if size_mm := cut.size_mm:
        whole = region or Region(0, 0, *scan.size_mm)
        if min(whole.width_mm, whole.height_mm) < size_mm - _SLACK_MM:
            return {}
        x = whole.x_mm + max(whole.width_mm - size_mm, 0) / 2
        y = whole.y_mm + max(whole.height_mm - size_mm, 0) / 2
        region = Region(x, y, size_mm, size_mm)
    scan = _averaged_down(scan, cut.dpi) if cut.dpi else scan
    made = make_signature(scan, settings, region=region, side=side.file.side)
    if cut.dpi:
        dpi_x, dpi_y = (MM_PER_INCH / pitch for pitch in scan.pitch_mm)
        made = replace(made, origin=replace(made.origin, dpi_x=dpi_x, dpi_y=dpi_y))
    return dict(codec.encode(made).parts)


def _averaged_down(scan: Scan, dpi: float) -> Scan:
    """Average a scan down. `reduction` still leads to the file's own pitch, and its JPEG blocks."""
    had = scan.pixels.shape[::-1]
    size = [min(n, round(mm * dpi / MM_PER_INCH)) for n, mm in zip(had, scan.size_mm, strict=True)]
    x, y = had[0] / size[0], had[1] / size[1]
    return replace(
        scan,
        pixels=np.asarray(cv2.resize(scan.pixels, size, interpolation=cv2.INTER_AREA), np.float32),
        pitch_x_mm=scan.pitch_x_mm * x,
        pitch_y_mm=scan.pitch_y_mm * y,
        reduction=(scan.reduction[0] * x, scan.reduction[1] * y),
    )


class Spool:
    """Named byte strings in a temporary file, which goes when nothing can read it any more."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.raw.close)  # which tries no failed write again

    def put(self, parts: Mapping[str, bytes]) -> Callable[[str], list[bytes]]:
        """Store them, and return a function that reads one of them back."""
        with explained(Path(tempfile.gettempdir())):
            places = {
                name: (self._file.seek(0, io.SEEK_END), self._file.write(part))
                for name, part in parts.items()
            }
            self._file.flush()
        return lambda name: [self._read(*places[name])]

    def _read(self, start: int, length: int) -> bytes:
        self._file.seek(start)
        return self._file.read(length)
