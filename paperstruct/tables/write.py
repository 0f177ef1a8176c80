"""CSV that a spreadsheet shows as it was meant, and never runs."""

import codecs
import csv
import io
import os
import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import BinaryIO, NamedTuple, TextIO

from paperstruct.output import Output, OutputKind, first_bytes, write_outputs

_FORMULA = re.compile(r"\s*[=+\-@]")
_NUMBER = re.compile(r"[+-]?(?:(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?|inf)", re.IGNORECASE)
# What drives a terminal, breaks a line or reorders text. Joiners and wide spaces belong to names.
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_BLOCK_BYTES = 1 << 20
_END = csv.excel.lineterminator


class Lines(NamedTuple):
    """Rows that are ready to be written: numbers and `csv_cells`, joined by commas."""

    texts: Iterable[str]


Row = Sequence[object] | Lines


def csv_kind(name: str, has_header: Callable[[list[str]], bool]) -> OutputKind:
    """Return the kind for tables that start as `write_csv`'s do, and pass `has_header`."""

    def recognises(path: Path) -> bool:
        line, ended, _ = first_bytes(path).decode("utf-8-sig", "replace").partition("\r\n")
        return bool(ended) and not _CONTROL.search(line) and has_header(next(csv.reader([line])))

    return OutputKind(name, recognises)


def write_csv(
    target: str | os.PathLike[str] | TextIO,
    header: Sequence[str],
    rows: Iterable[Row],
    *,
    kind: OutputKind | None = None,
    overwrite: bool = False,
) -> None:
    """Write rows as they come. `overwrite` replaces a table of `kind`, or else of this header.

    Control characters are spelled out, and text that a spreadsheet would run as a formula gets a
    leading apostrophe. A file is UTF-8, with the byte-order mark that Excel needs unless it is
    plain ASCII, which needs none.
    """
    if not isinstance(target, str | os.PathLike):
        _write_rows(target, header, rows)
        return
    kind = kind or csv_kind("table of these columns", lambda found: found == list(header))
    write_outputs(Output(Path(target), kind, partial(_fill, header, rows)), overwrite=overwrite)


def _fill(header: Sequence[str], rows: Iterable[Row], stream: BinaryIO) -> None:
    text = io.TextIOWrapper(stream, "utf-8", "backslashreplace", newline="")
    _write_rows(text, header, rows)
    text.detach()
    if stream.readable():  # a pipe is not
        stream.seek(0)
        if not all(block.isascii() for block in iter(partial(stream.read, _BLOCK_BYTES), b"")):
            _prepend(stream, codecs.BOM_UTF8)


def _write_rows(stream: TextIO, header: Sequence[str], rows: Iterable[Row]) -> None:
    stream.write(csv_cells(header) + _END)
    for row in rows:
        lines = row.texts if isinstance(row, Lines) else [csv_cells(row)]
        stream.write(_END.join([*lines, ""]))


def csv_cells(cells: Sequence[object]) -> str:
    """Return a row, or a part of one, as text."""
    csv.writer(text := io.StringIO()).writerow(inert(c) if isinstance(c, str) else c for c in cells)
    return text.getvalue().removesuffix(_END)


def inert(text: str) -> str:
    text = _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def _prepend(stream: BinaryIO, start: bytes) -> None:
    """Insert `start` in place, since a table can outgrow the memory and the space that is left."""
    for offset in reversed(range(0, stream.seek(0, os.SEEK_END), _BLOCK_BYTES)):
        stream.seek(offset)
        block = stream.read(_BLOCK_BYTES)
        stream.seek(offset + len(start))
        stream.write(block)
    stream.seek(0)
    stream.write(start)
