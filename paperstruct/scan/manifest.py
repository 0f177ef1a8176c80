"""A table of files to sheets. One bad row refuses the whole manifest, by the row's number."""

import math
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from paperstruct.errors import SettingsError, TableError
from paperstruct.names import respelled, spaced
from paperstruct.scan.model import PitchOrigin, Region, SheetFiles, SideFile
from paperstruct.scan.names import SIDE_WORDS, why_absent
from paperstruct.scan.resolution import Dpi
from paperstruct.tables import Table, read_table
from paperstruct.tables.table import column_key
from paperstruct.tables.write import write_csv

REQUIRED = ("file", "source", "sheet", "side")
OPTIONAL = ("page", "dpi", "dpi_x", "dpi_y")
# As a name, it would make one source of all the rows whose look-up failed.
_SPREADSHEET_ERROR = re.compile(r"#(N/A|NV|NAME\?|[A-Z]+(/0)?!)")
_is_file = os.path.isfile  # `Path.is_file` raises on a name that is too long


def read_manifest(path: Path, dpi: Dpi | None) -> list[SheetFiles]:
    """Read a manifest's sheets. `dpi` overrides its own values, which override the files'."""
    table = read_table(path, required=REQUIRED)
    if not len(table):
        raise TableError(f"{path}: no rows under the header; add one for each scan")
    sides = _side_files(table, dpi)
    sources, names = (map(spaced, _filled_in(table, name)) for name in ("source", "sheet"))
    sheets = list(zip(sources, names, strict=True))
    _check_rows(table, sides, sheets)
    rows_of = defaultdict(list)
    for index, key in enumerate(sheets):
        rows_of[key].append(index)
    read = [*REQUIRED, *OPTIONAL, *(["region"] if _has_regions(table) else [])]
    others = (name for name in table.columns if column_key(name) not in read)
    free = {name: list(map(spaced, table.text(name))) for name in others}
    found = []
    for (source, sheet), rows in rows_of.items():
        front_first = sorted((sides[row] for row in rows), key=lambda side: side.side == "back")
        found.append(SheetFiles(source, sheet, tuple(front_first), _labels(table, rows, free)))
    return found


def write_manifest(path: Path, sheets: Iterable[SheetFiles], *, overwrite: bool = False) -> None:
    """List these sheets' scans, with each one's page, resolution and region."""
    rows = []
    for files in sheets:
        for scan in files.sides:
            required = scan.file.absolute(), files.source, files.sheet, scan.side
            rows.append((*required, scan.page, *(scan.dpi or ("", "")), scan.region))
    write_csv(path, (*REQUIRED, "page", "dpi_x", "dpi_y", "region"), rows, overwrite=overwrite)


def _filled_in(table: Table, column: str) -> list[str]:
    cells = table.text(column)
    for index, cell in enumerate(cells):
        if not cell or _SPREADSHEET_ERROR.fullmatch(cell):
            raise table.error(index, f"{column} is {cell or 'empty'}; fill it in on every row")
    return cells


def _locate(folder: Path, cell: str) -> Path:
    # Windows' "Copy as path" adds the quotation marks.
    path = Path(cell.strip('"').replace("\\", "/"))
    if _is_file(folder / path):
        return folder / path
    for part in path.parts:  # names made on macOS keep their accents as separate characters
        from_macos = folder / unicodedata.normalize("NFD", part)
        folder = from_macos if os.path.lexists(from_macos) else folder / part
    return folder


def _side_files(table: Table, override: Dpi | None) -> list[SideFile]:
    pages, dpi, dpi_x, dpi_y = (_positive_numbers(table, column) for column in OPTIONAL)
    regions, sides = _regions(table), []
    cells = zip(_filled_in(table, "file"), _filled_in(table, "side"), strict=True)
    for index, (name, word) in enumerate(cells):
        file = _locate(table.path.parent, name)
        if not _is_file(file):
            raise table.error(
                index, f"{file}: {why_absent(file)} (paths start at the manifest's folder)"
            )
        if word.casefold() not in SIDE_WORDS:
            raise table.error(index, f"unknown side {word!r}; write front or back")
        page, x, y = pages[index], dpi_x[index] or dpi[index], dpi_y[index] or dpi[index]
        if page and not page.is_integer():
            raise table.error(index, f"page is {page:g}; write a whole number from 1")
        if (x is None) != (y is None):
            raise table.error(index, "only one of dpi_x and dpi_y is given; give both")
        own = (x, y) if x and y else None
        origin: PitchOrigin = "--dpi" if override else "manifest" if own else "tag"
        side, number = SIDE_WORDS[word.casefold()], int(page) if page else None
        sides.append(SideFile(file, side, number, override or own, origin, regions[index]))
    return sides


def _has_regions(table: Table) -> bool:
    """Whether the column holds rectangles. One of place names is a label like any other."""
    return table.has("region") and any(re.search(r"\d[,;\s]+\d", c) for c in table.text("region"))


def _regions(table: Table) -> list[Region | None]:
    regions: list[Region | None] = [None] * len(table)
    for index, cell in enumerate(table.text("region") if _has_regions(table) else ()):
        try:
            regions[index] = Region.parse(cell) if cell else None
        except SettingsError as error:
            raise table.error(index, f"region is {cell!r}; {error}") from error
    return regions


def _positive_numbers(table: Table, column: str) -> list[float | None]:
    """Read an optional column, with None for its empty cells."""
    if not table.has(column):
        return [None] * len(table)
    filled = table.rows([index for index, cell in enumerate(table.text(column)) if cell])
    values: list[float] = filled.numbers(column).tolist()
    for index, value in enumerate(values):
        if not 0 < value < math.inf:
            raise filled.error(index, f"{column} is {value:g}; write a positive number or nothing")
    by_row = dict(zip(filled.row_numbers, values, strict=True))
    return [by_row.get(row) for row in table.row_numbers]


def _check_rows(table: Table, sides: Sequence[SideFile], sheets: Sequence[tuple[str, str]]) -> None:
    """Refuse a scan or a side that is listed twice, and a name that is spelled in two ways."""
    first: dict[object, int] = {}  # the row of each scan, and of each side of a sheet
    for index, (side, sheet, row) in enumerate(zip(sides, sheets, table.row_numbers, strict=True)):
        if (earlier := first.setdefault((os.path.realpath(side.file), side.page or 1), row)) != row:
            raise table.error(
                index,
                f"{side.file} is also in row {earlier}; list each scan once, or tell its pages "
                "apart in a page column",
            )
        if (earlier := first.setdefault((sheet, side.side), row)) != row:
            raise table.error(
                index,
                f"two files for one side: {side.file.name} is the {side.side} of a sheet that has "
                f"one in row {earlier}; correct the sheet or the side",
            )
    spellings = {"source": [source for source, _ in sheets], "sheet": list(map("/".join, sheets))}
    for column, names in spellings.items():
        if clash := respelled(names):
            raise table.error(
                names.index(clash[0]),
                f"{column} {clash[0]!r} differs only in case from {clash[1]!r} in row "
                f"{table.row_numbers[names.index(clash[1])]}; spell them alike, or plainly apart",
            )


def _labels(table: Table, rows: list[int], free: dict[str, list[str]]) -> dict[str, str]:
    """Return a sheet's labels, each of which may be in either of its rows."""
    labels = {}
    for column, cells in free.items():
        filled = [index for index in rows if cells[index]]
        if not filled:
            continue
        first, last = filled[0], filled[-1]
        if cells[first] != cells[last]:
            raise table.error(
                last,
                f"{column} is {cells[last]!r}, but {cells[first]!r} for the same sheet in row "
                f"{table.row_numbers[first]}; make them equal, or leave one empty",
            )
        labels[column] = cells[first]
    return labels
