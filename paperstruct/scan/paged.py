"""A file of several pages as the sheets that it holds. Only headers are read."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from enum import StrEnum
from itertools import starmap
from pathlib import Path
from typing import TypeVar

from paperstruct.errors import ScanError
from paperstruct.scan.formats import open_pages
from paperstruct.scan.model import Found, SheetFiles, SideFile
from paperstruct.scan.names import absolute, composed

T = TypeVar("T")

_PAGED_SUFFIXES = frozenset({".tif", ".tiff", ".btf", ".tf8", ".pdf"})


class Order(StrEnum):
    """Where the backs are in a duplex file. A one-sided feeder gives all the fronts first."""

    ALTERNATE = "each front, then its back"
    REVERSED = "all fronts, then the backs in reverse"
    FORWARD = "all fronts, then the backs in the same order"

    def pairs(self, pages: Sequence[T]) -> list[tuple[T, T]]:
        """Return each sheet's front and back. There must be an even number of pages."""
        half = len(pages) // 2
        fronts, backs = {
            Order.ALTERNATE: (pages[::2], pages[1::2]),
            Order.REVERSED: (pages[:half], pages[half:][::-1]),
            Order.FORWARD: (pages[:half], pages[half:]),
        }[self]
        return list(zip(fronts, backs, strict=True))


def split_pages(
    found: Found,
    given: Sequence[Path],
    *,
    duplex: bool,
    orders: Mapping[Path, Order] | None = None,
) -> Found:
    """Make a sheet of each page, or with `duplex` of each two, in what was found in `given`.

    Such a file stands for a folder, and is a source under its own name. But if it lies beside
    single scans, or in a subfolder of a folder that was given, that folder is its source.
    Fronts and backs alternate, but in the files that `orders` names.
    """
    counts = [[_page_count(side) for side in files.sides] for files in found.sheets]
    paged = [max(sides) > 1 for sides in counts]
    with_singles = {f.source for f, many in zip(found.sheets, paged, strict=True) if not many}
    places, sheets, failed = set(map(absolute, given)), [], list(found.failed)
    for files, pages in zip(found.sheets, counts, strict=True):
        if max(pages) == 1:
            sheets.append(files)
            continue
        file = absolute(files.sides[0].file)
        if file in places or (file.parent in places and files.source not in with_singles):
            files = replace(files, source=files.sheet)
        if duplex and (why := _not_duplex(pages)):
            failed += [(side.file, f"{side.file}: {why}") for side in files.sides]
            continue
        singles = [
            page_of(files, replace(side, page=n))
            for side, count in zip(files.sides, pages, strict=True)
            for n in range(1, count + 1)
        ]
        order = (orders or {}).get(files.sides[0].file, Order.ALTERNATE)
        sheets += starmap(front_and_back, order.pairs(singles)) if duplex else singles
    return replace(found, sheets=tuple(sheets), failed=tuple(failed))


def split_files(whole: Found, split: Found) -> dict[Path, list[SheetFiles]]:
    """Map each file that `split_pages` took apart to its sheets."""
    unsplit = {side.file for files in whole.sheets for side in files.sides if not side.page}
    sheets = defaultdict(list)
    for files in split.sheets:
        if files.sides[0].page and files.sides[0].file in unsplit:
            sheets[files.sides[0].file].append(files)
    return dict(sheets)


def paging_notes(whole: Found, split: Found, source: str | None = None) -> list[str]:
    """Describe what was made of each multi-page file, since no name says so."""
    notes = []
    for file, sheets in split_files(whole, split).items():
        note = f"{file}: its sheets ({len(sheets)}) are of source {source or sheets[0].source}"
        if len(sheets[0].sides) == 1:
            note += ", with one side each; if its pages are fronts and backs, it needs --duplex"
        notes.append(note)
    return notes


def front_and_back(first: SheetFiles, second: SheetFiles) -> SheetFiles:
    """Join two pages of a file into one sheet."""
    front, back = replace(first.sides[0], side="front"), replace(second.sides[0], side="back")
    link = "-" if back.page == (front.page or 0) + 1 else " and "
    name = f"{composed(front.file.stem)} pages {front.page}{link}{back.page}"
    return replace(first, sheet=name, sides=(front, back))


def page_of(files: SheetFiles, side: SideFile) -> SheetFiles:
    """Return one page of a file as a sheet with one side."""
    return replace(files, sheet=f"{composed(side.file.stem)} page {side.page}", sides=(side,))


def _not_duplex(pages: Sequence[int]) -> str | None:
    if len(pages) > 1:
        return "is named as one side of its sheets, so it is not duplex; leave out --duplex"
    if pages[0] % 2:
        return (
            f"has {pages[0]} pages, so one sheet lacks a side and --duplex cannot tell which; scan"
            " it again with blank pages kept, or give its pages and sides in a manifest"
        )
    return None


def _page_count(side: SideFile) -> int:
    if side.page or side.file.suffix.lower() not in _PAGED_SUFFIXES or not side.file.is_file():
        return 1
    try:
        with open_pages(side.file) as pages:
            return len(pages)
    except ScanError:
        return 1  # it fails again, alone, when it is read
