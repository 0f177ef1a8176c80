"""What an examiner hands in, as sheets: scans, folders, manifests, multi-page files or objects."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import starmap
from os import PathLike
from pathlib import Path
from typing import Any

from paperstruct.casework.exhibits.exhibit import Exhibit, ExhibitSide, exhibit_of, read_exhibit
from paperstruct.casework.exhibits.stocks import stocks_of
from paperstruct.database.ingest.duplex import split_duplex
from paperstruct.errors import ScanError
from paperstruct.features import Region, Settings, Sheet
from paperstruct.features.identity import Relation, relations
from paperstruct.features.identity.perceptual_hash import same_pixels
from paperstruct.pools import Executor
from paperstruct.scan import SheetFiles, SideFile, find_sheets
from paperstruct.scan.paged import Order, front_and_back, page_of, split_files, split_pages
from paperstruct.scan.read import check_page
from paperstruct.scan.resolution import GivenDpi

# chosen: of more sheets the pictures get fewer pixels, so that memory and report hardly grow
_PICTURE_PX, _MAX_SHEETS_IN_FULL = 400, 30

One = str | PathLike[str] | Sheet | SheetFiles
Given = One | Iterable[One]


@dataclass(frozen=True)
class Remarks:
    """What else became of the files. Each is a file's name, and the reason."""

    skipped: tuple[tuple[str, str], ...] = ()
    taken_as_duplex: tuple[tuple[str, str], ...] = ()
    failed: tuple[tuple[str, str], ...] = ()  # scans of no certain sheet

    def __add__(self, other: "Remarks") -> "Remarks":
        return Remarks(*(ours + getattr(other, name) for name, ours in vars(self).items()))

    def require_whole(self) -> None:
        if self.failed:
            raise ScanError(self.failed[0][1])

    @classmethod
    def from_described(cls, result: Mapping[str, Any]) -> "Remarks":
        lists = (result.get(name, ()) for name in vars(cls()))
        return cls(*(tuple((e["name"], e["reason"]) for e in entries) for entries in lists))

    def describe(self) -> dict[str, Any]:
        return {
            kind: [{"name": name, "reason": why} for name, why in entries]
            for kind, entries in vars(self).items()
        }


@dataclass(frozen=True)
class Listing:
    """The sheets that were handed in, before any pixel is read."""

    sheets: tuple[SheetFiles | Sheet, ...]
    remarks: Remarks = Remarks()
    maybe_duplex: frozenset[Path] = frozenset()  # multi-page files of which nothing was said
    duplex: frozenset[Path] = frozenset()  # and those that were said to hold fronts and backs

    @classmethod
    def of(cls, given: Given, dpi: GivenDpi | None, duplex: bool | None) -> "Listing":
        each = [given] if isinstance(given, str | PathLike | Sheet | SheetFiles) else list(given)
        paths = [Path(one) for one in each if isinstance(one, str | PathLike)]
        whole = find_sheets(paths, dpi=dpi)
        found = split_pages(whole, paths, duplex=bool(duplex))
        objects = [one for one in each if isinstance(one, Sheet | SheetFiles)]
        return cls(
            (*found.sheets, *objects),
            Remarks(
                skipped=tuple((file.name, why) for file, why in found.skipped),
                failed=tuple((file.name, why) for file, why in found.failed),
            ),
            frozenset(split_files(whole, found) if duplex is None else ()),
            frozenset(split_files(whole, found) if duplex else ()),
        )

    @classmethod
    def of_duplex_page(cls, file: Path, dpi: GivenDpi | None, page: int) -> "Listing":
        """List the one sheet that has this page, without reading the whole file."""
        found = split_duplex(find_sheets(file, dpi=dpi), [file], Executor())
        if found.failed:
            raise ScanError(found.failed[0][1])
        by_page = {side.page or 1: sheet for sheet in found.sheets for side in sheet.sides}
        check_page(file, page, len(by_page))
        return cls((by_page[page],))

    def whole(self) -> "Listing":
        self.remarks.require_whole()
        return self

    @property
    def pages(self) -> list[SheetFiles | Sheet]:
        """What is read as one. Only its pixels show which pages of a duplex file go together."""
        return [page for sheet in self.sheets for page in self._apart(sheet)]

    def paired(self, exhibits: list[Exhibit]) -> tuple[list[Exhibit], Remarks]:
        """Pair the pages of duplex files, among the exhibits that were read from `pages`."""
        remarks, by_file = self.remarks, defaultdict(list)
        for exhibit in exhibits:
            if exhibit.files.sides and exhibit.files.sides[0].page:
                by_file[exhibit.files.sides[0].file].append(exhibit)
        for file, pages in by_file.items():
            declared = file in self.duplex
            if not declared and file not in self.maybe_duplex:
                continue
            order, turned = _likeliest_order(pages)
            if declared or 4 * turned > len(pages):
                start = exhibits.index(pages[0])
                exhibits[start : start + len(pages)] = starmap(_joined, order.pairs(pages))
                if not declared or order != Order.ALTERNATE:
                    why = f"its pieces of paper give the order as {order}"
                    remarks += Remarks(taken_as_duplex=((file.name, why),))
            elif _alternate(pages):
                exhibits = [exhibit for exhibit in exhibits if exhibit not in pages]
                why = (
                    f"{file}: looks duplex, since its odd pages differ from its even ones; give"
                    " --duplex if they are fronts and backs, or else --no-duplex"
                )
                remarks += Remarks(failed=((file.name, why),))
        return exhibits, remarks

    def _apart(self, sheet: SheetFiles | Sheet) -> Sequence[SheetFiles | Sheet]:
        if isinstance(sheet, SheetFiles) and any(s.file in self.duplex for s in sheet.sides):
            return [page_of(sheet, side) for side in sheet.sides]
        return [sheet]


def load_exhibits(
    sheets: Sequence[tuple[SheetFiles | Sheet, Region | None]],
    settings: Settings,
    executor: Executor,
) -> list[Exhibit]:
    px = round(_PICTURE_PX * math.sqrt(_MAX_SHEETS_IN_FULL / max(len(sheets), _MAX_SHEETS_IN_FULL)))
    jobs = [
        partial(read_exhibit, s, settings, region, px)
        for s, region in sheets
        if isinstance(s, SheetFiles)
    ]
    read = iter(list(executor.sheets("reading sheets", jobs, len(jobs))))
    return [exhibit_of(s) if isinstance(s, Sheet) else next(read) for s, _ in sheets]


def told_apart(exhibits: Sequence[Exhibit]) -> list[Exhibit]:
    """Make the names distinct: prefix the source if there are several, and number namesakes."""
    origins = {place_of(exhibit.files) for exhibit in exhibits if exhibit.files.sides}
    names = [f"{e.files.source}/{e.name}" if len(origins) > 1 else e.name for e in exhibits]
    uses, renamed = Counter(names), []
    for row, (exhibit, name) in enumerate(zip(exhibits, names, strict=True)):
        called = f"{name} ({names[: row + 1].count(name)})" if uses[name] > 1 else name
        renamed.append(replace(exhibit, files=replace(exhibit.files, sheet=called)))
    return renamed


def place_of(files: SheetFiles) -> str:
    """Return a sheet's source, or the folder of a multi-page file that is a source itself."""
    first = files.sides[0]
    own = first.page and files.sheet.startswith(f"{files.source} page")
    return first.file.absolute().parent.name if own else files.source


def _likeliest_order(pages: Sequence[Exhibit]) -> tuple[Order, int]:
    """Return the order in which most backs show their front's piece of paper, and how many do."""
    if len(pages) % 2:
        return Order.ALTERNATE, 0

    def turned(order: Order) -> int:
        found = (relations([a.identity], [b.identity]) for a, b in order.pairs(pages))
        return sum(Relation.SAME_PIECE in each.values() for each in found)

    return max(((order, turned(order)) for order in Order), key=lambda found: found[1])


def _alternate(pages: Sequence[Exhibit]) -> bool:
    """Whether the two largest groups of pages are of odd pages and of even ones."""
    usable = [(row, page.sheet) for row, page in enumerate(pages) if not page.problems]
    if len(usable) < 4:
        return False
    groups = [g for g in stocks_of([sheet for _, sheet in usable])[:2] if len(g) > 1]
    return sorted(sorted({usable[i][0] % 2 for i in group}) for group in groups) == [[0], [1]]


def _joined(front: Exhibit, back: Exhibit) -> Exhibit:
    files = front_and_back(front.files, back.files)
    if error := front.error or back.error:
        return Exhibit(files, front.region, (), error)
    sides = tuple(map(_as_side, front.sides + back.sides, files.sides))
    if same_pixels(*(side.signature.fingerprint for side in sides)):  # which reading refuses
        return read_exhibit(files, front.sheet.settings, front.region)
    return Exhibit(files, front.region, sides)


def _as_side(side: ExhibitSide, file: SideFile) -> ExhibitSide:
    origin = replace(side.signature.origin, side=file.side)
    return replace(side, file=file, signature=replace(side.signature, origin=origin))
