"""A file to a table: find the header row, then keep every row below it."""

import csv
import datetime
import io
import locale
import re
import sys
import warnings
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any

from paperstruct.errors import TableError
from paperstruct.tables.table import Table, column_name

Required = Sequence[str | tuple[str, ...]]

TABLE_SUFFIXES = frozenset({".csv", ".tsv", ".tab", ".txt", ".xlsx", ".xlsm", ".xls", ".ods"})
# Room for any title block, while a file that is no table is refused at once.
HEADER_ROWS = 100
# A few accented names cannot tell code pages apart, so only one is on offer: this computer's on
# Windows, else the Western one.
_CODE_PAGE = locale.getencoding() if sys.platform == "win32" else "cp1252"
_ENCODINGS = ["utf_8", "utf_16", "utf_32", _CODE_PAGE]
# charset-normalizer's own measure, and its own limit, of how garbled a text looks.
_MAX_CHAOS = 0.2
# The comma comes last: it is the likeliest to be part of a heading.
_DELIMITERS = "\t;|,"
_SAVE_AGAIN = "save it as 'CSV UTF-8' or as xlsx"


def read_table(path: str | PathLike[str], *, required: Required) -> Table:
    """Read a CSV, TSV or xlsx file whose header is the first row with all `required` columns.

    A tuple in `required` stands for any one of its names.
    """
    path = Path(path)
    try:
        data = path.read_bytes()
    except OSError as error:
        raise TableError(f"{path}: {error.strerror}; check the path of the table") from error
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise TableError(f"{path}: an old or password-protected Excel file; {_SAVE_AGAIN}")
    read = _read_workbook if data.startswith(b"PK\x03\x04") else _read_text
    return read(path, data, required)


def _read_text(path: Path, data: bytes, required: Required) -> Table:
    from charset_normalizer import from_bytes

    # Valid Unicode is never an accident, so it wins however odd it looks.
    matches = from_bytes(data, threshold=1e9, cp_isolation=_ENCODINGS, preemptive_behaviour=False)
    decoded = min(matches, key=lambda match: match.encoding == _CODE_PAGE, default=None)
    if decoded is None or (decoded.encoding == _CODE_PAGE and decoded.chaos > _MAX_CHAOS):
        raise TableError(f"{path}: not text in a known encoding; {_SAVE_AGAIN}")
    lines = io.StringIO(str(decoded), newline="")
    top = list(islice(lines, HEADER_ROWS))
    words = [re.split(f"[{_DELIMITERS}\"']", line) for line in top]
    above = _header_index(words, required)
    if above is None:
        raise _no_header(path, words, required)
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_DELIMITERS)
    # Only the header is shown: titles and decimal commas mislead the sniffer.
    delimiter = sniffer.sniff(top[above].strip("\r\n")[:2000] + ",", _DELIMITERS).delimiter
    lines.seek(sum(map(len, top[:above])))
    rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    table = _collect(path, _numbered(path, rows, above + 1), semicolons=delimiter == ";")
    if _missing(table.columns, required):
        raise _no_header(path, [table.columns], required)
    return table


def _numbered(path: Path, rows: Iterable[list[str]], number: int) -> Iterator[tuple[int, Any]]:
    try:
        for row in rows:
            yield number, row
            number += 1
    except csv.Error as error:
        raise TableError(
            f"{path} row {number}: a quotation mark is not closed, or text follows it ({error}); "
            "correct the row"
        ) from error


def _read_workbook(path: Path, data: bytes, required: Required) -> Table:
    sheets = _worksheets(path, data)
    headers = {name: _header_index(rows[:HEADER_ROWS], required) for name, rows in sheets.items()}
    found = {name: above for name, above in headers.items() if above is not None}
    if not found:
        top = [row for rows in sheets.values() for row in rows[:HEADER_ROWS]]
        raise _no_header(path, top, required)
    if len(found) > 1:
        raise TableError(
            f"{path}: the worksheets {', '.join(map(repr, found))} each hold such a table; "
            "save the one you mean as a file of its own"
        )
    [(name, above)] = found.items()
    header, *rows = sheets[name][above:]
    # Cells cannot slip sideways in a workbook, so those past the header are only notes.
    within = [header, *(row[: len(header)] for row in rows)]
    return _collect(path, enumerate(within, above + 1), semicolons=False)


def _worksheets(path: Path, data: bytes) -> dict[str, list[list[str]]]:
    import openpyxl

    sheets = {}
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # some programs state too small a size
                if sheet.sheet_state == "visible":
                    sheets[sheet.title] = [list(map(_cell_text, row)) for row in sheet.rows]
    except Exception as error:  # zip, XML and openpyxl each have their own
        raise TableError(f"{path}: not a readable xlsx file ({error}); {_SAVE_AGAIN}") from error
    return sheets


def _cell_text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    if type(value) in (int, float) and value % 1 == 0 and abs(value) < 2**53:
        padded = set(cell.number_format) == {"0"}  # the format `000` shows 7 as 007
        return str(int(value)).zfill(len(cell.number_format) if padded else 0)
    return "" if value is None else str(value)


def _collect(path: Path, rows: Iterator[tuple[int, list[str]]], *, semicolons: bool) -> Table:
    header_number, header = next(rows)
    names = [column_name(heading) for heading in header]
    for index, name in enumerate(names):
        if name and name in names[:index]:
            raise TableError(f"{path} row {header_number}: two columns are {name!r}; rename one")
    width = len(names)
    cells: list[str] = []
    numbers = []
    for number, row in rows:
        if not "".join(row).strip():
            continue
        if len(row) != width:
            if "".join(row[width:]).strip():
                raise TableError(
                    f"{path} row {number}: {len(row)} cells under {width} headings; put quotation "
                    "marks around a cell that holds the separator, such as a decimal comma"
                )
            row = (row + [""] * width)[:width]
        cells += row
        numbers.append(number)
    columns = {name: cells[index::width] for index, name in enumerate(names) if name}
    return Table(path, columns, numbers, semicolons)


def _missing(headings: Iterable[str], required: Required) -> list[str]:
    present = set(map(column_name, headings))
    choices = [(names,) if isinstance(names, str) else names for names in required]
    return [" or ".join(names) for names in choices if present.isdisjoint(map(column_name, names))]


def _header_index(rows: Iterable[Sequence[str]], required: Required) -> int | None:
    return next((i for i, row in enumerate(rows) if row and not _missing(row, required)), None)


def _no_header(path: Path, rows: Iterable[Sequence[str]], required: Required) -> TableError:
    filled = [cells for row in rows if (cells := [cell.strip() for cell in row if cell.strip()])]
    wanted = "; ".join(_missing([], required))
    if not filled:
        return TableError(f"{path}: the table is empty; it needs the columns {wanted}")
    nearest = min(filled, key=lambda row: len(_missing(row, required)))
    return TableError(
        f"{path}: no column {' and no column '.join(_missing(nearest, required))} in the header "
        f"({', '.join(nearest)[:200]!r}); one of the first {HEADER_ROWS} rows must name: {wanted}"
    )
