"""CSV that a spreadsheet shows as it was meant, and never runs."""

import codecs
import csv
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import TextIO

from paperstruct.errors import OutputError

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")
_NUMBER = re.compile(r"[+-]?(?:(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?|inf)", re.IGNORECASE)


def write_csv(
    target: str | os.PathLike[str] | TextIO, header: Sequence[str], rows: Iterable[Sequence[object]]
) -> None:
    """Write rows as they come. A file appears, or is replaced, only once it is complete.

    Text that a spreadsheet would run as a formula gets a leading apostrophe. A file is UTF-8, with
    the byte-order mark that Excel needs unless it is plain ASCII, which needs none.
    """
    if not isinstance(target, str | os.PathLike):
        _write_rows(target, header, rows)
        return
    path = Path(target)
    try:
        if path.exists() and not path.is_file():  # a pipe or device must not be replaced
            _write_file(path, header, rows)
            return
        path = path.resolve()
        with tempfile.TemporaryDirectory(prefix=".writing-", dir=path.parent) as folder:
            draft = Path(folder, "table")
            _write_file(draft, header, rows)
            _marked(draft).replace(path)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise OutputError(
            f"{target}: cannot be written ({error.strerror}); close it if it is open elsewhere, "
            "or choose another place"
        ) from error


def _write_file(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as stream:
        _write_rows(stream, header, rows)


def _write_rows(stream: TextIO, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    writer = csv.writer(stream)
    writer.writerow(map(_inert, header))
    writer.writerows([_inert(c) if isinstance(c, str) else c for c in row] for row in rows)


@lru_cache(maxsize=1 << 16)  # a score table repeats each name thousands of times
def _inert(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def _marked(draft: Path) -> Path:
    with draft.open("rb") as source:
        if all(block.isascii() for block in iter(lambda: source.read(1 << 20), b"")):
            return draft
        source.seek(0)
        marked = draft.with_suffix(".marked")
        with marked.open("wb") as copy:
            copy.write(codecs.BOM_UTF8)
            shutil.copyfileobj(source, copy)
    return marked
