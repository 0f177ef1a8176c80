"""What a file's name says: whether it is a scan, of which sheet, and of which side."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from paperstruct.errors import ScanError
from paperstruct.scan.model import SheetFiles, Side, SideFile
from paperstruct.scan.resolution import Dpi, GivenDpi, dpi_pair

SIDE_WORDS: Mapping[str, Side] = {
    "front": "front",
    "recto": "front",
    "back": "back",
    "verso": "back",
}
SCAN_SUFFIXES = frozenset(
    {".tif", ".tiff", ".btf", ".tf8", ".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".bmp", ".pdf"}
    | {".pnm", ".pgm", ".ppm", ".pbm", ".jp2", ".j2k", ".jpf", ".jpx"}
)
# A side is a word of its own, as in `x_front`, `12front` or `xFront`, and unlike `paperback`.
_SIDE_WORD = re.compile(
    rf"(?:(?<![^\W\d_])|(?<=[a-z])(?=[A-Z]))(?i:{'|'.join(SIDE_WORDS)})(?![^\W\d_])", re.UNICODE
)
_SEPARATORS = " _-.,()[]\xa0\u2013\u2014"


@dataclass(frozen=True)
class Named:
    """A file, with the sheet and side that its name ends in."""

    file: Path
    sheet: str
    side: Side | None = None
    unclear: bool = False  # it names a side, but not in the form SHEET_SIDE


def natural_key(name: str | os.PathLike[str]) -> tuple[tuple[str | int, ...], str]:
    """A sort key that puts `p2` before `p10`, whatever the case."""
    text = os.fspath(name)
    parts = re.split(r"(\d+)", text.casefold())
    return tuple(int(part) if index % 2 else part for index, part in enumerate(parts)), text


def composed(name: str) -> str:
    """One spelling of accented letters, which macOS and Windows store differently."""
    return unicodedata.normalize("NFC", name)


def parse_name(file: Path) -> Named:
    stem = re.sub(r"(?i)\.ome$", "", composed(file.stem))
    words = list(_SIDE_WORD.finditer(stem))
    if not words:
        return Named(file, stem)
    sheet = stem[: words[-1].start()].rstrip(_SEPARATORS.replace(")", "").replace("]", ""))
    both_sides = len(words) > 1 and words[-2].end() == len(sheet)
    if both_sides or stem[words[-1].end() :].strip(_SEPARATORS):
        return Named(file, stem, unclear=True)
    return Named(file, sheet, SIDE_WORDS[words[-1][0].casefold()], unclear=not sheet)


def is_litter(name: str) -> bool:
    """Whether an operating system or a file server left this file or folder."""
    litter = ("thumbs.db", "desktop.ini", "__macosx", "@eadir", "$recycle.bin", "#recycle")
    return name.startswith((".", "~$")) or name.casefold() in litter


def by_sheet(files: Iterable[Path]) -> dict[str, list[Named]]:
    """The scans among one folder's files, under their sheet's name in lower case."""
    sheets = defaultdict(list)
    for file in files:
        if file.suffix.lower() in SCAN_SUFFIXES and not is_litter(file.name):
            named = parse_name(file)
            sheets[named.sheet.casefold()].append(named)
    return dict(sheets)


def sheet_of(
    path: str | os.PathLike[str], *, dpi: GivenDpi | None = None, page: int | None = None
) -> SheetFiles:
    """A scan, with the other side that lies beside it: `x_front.tif` brings `x_back.tif`.

    A chosen `page` comes alone, since nothing says which page of another file is its other side.
    """
    file = Path(path)
    given = None if dpi is None else dpi_pair(dpi, file)
    if not file.exists():
        raise ScanError(f"{file}: no such file; check the name")
    named = parse_name(file)
    if page is not None:
        side = side_file(named, given, page)
        return SheetFiles(folder_name(file.parent), f"{composed(file.stem)} page {page}", (side,))
    neighbours = by_sheet(file.parent.iterdir()) if named.side else {}
    return make_sheet(with_other_side(named, neighbours), folder_name(file.parent), given)


def with_other_side(named: Named, neighbours: Mapping[str, Sequence[Named]]) -> list[Named]:
    same_sheet = neighbours.get(named.sheet.casefold(), ()) if named.side else ()
    others = [other for other in same_sheet if other.side not in (None, named.side)]
    if len(others) > 1:
        raise ScanError(
            f"{named.file}: its other side could be any of {list_names(others)}; "
            "move or rename all but one"
        )
    return [named, *others]


def make_sheet(files: Iterable[Named], source: str, dpi: Dpi | None) -> SheetFiles:
    ordered = sorted(files, key=lambda named: named.side == "back")
    sides = tuple(side_file(named, dpi) for named in ordered)
    return SheetFiles(source, ordered[0].sheet or source, sides)


def side_file(named: Named, dpi: Dpi | None, page: int | None = None) -> SideFile:
    return SideFile(named.file, named.side or "front", page, dpi, "--dpi" if dpi else "tag")


def folder_name(folder: Path) -> str:
    return composed(absolute(folder).name) or "/"


def absolute(path: Path) -> Path:
    """Without `..`, but with links left as the user named them."""
    return Path(os.path.normpath(path.absolute()))


def list_names(files: Iterable[Named]) -> str:
    return ", ".join(sorted(named.file.name for named in files))
