"""Open a PDF, and keep it parsed for its next pages: PDFium finds one by reading all before it."""

import atexit
import io
import mmap
import re
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import pypdfium2 as pdfium

from paperstruct.errors import ScanError
from paperstruct.hashing import FileStamp
from paperstruct.scan.stored import DamageError

# The end of a file, or of an update to it. Viewers look for it in the last 1,024 bytes.
_END = re.compile(rb"startxref\s+\d+\s")
_END_BYTES = 1024
_OBJECT = re.compile(rb"\d \d+ obj")
_MAX_KEPT_BYTES = 32_000_000  # PDFium holds on to all that it has read
_ONE_AT_A_TIME = threading.RLock()  # PDFium crashes under two threads, even on different files


class _Parsed(io.RawIOBase):
    """A document that reads from whichever `stream` it is lent, and so holds no file open."""

    def __init__(self, path: Path, stream: BinaryIO) -> None:
        self.stream, self.size, self.bytes_read = stream, _unpadded_size(stream), 0
        try:
            self.document = pdfium.PdfDocument(self)
        except pdfium.PdfiumError as error:
            if error.err_code != pdfium.raw.FPDF_ERR_PASSWORD:
                raise
            raise ScanError(f"{path}: the PDF has a password; save a copy without it") from error

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        if whence == io.SEEK_END:
            return self.stream.seek(self.size + offset)
        return self.stream.seek(offset, whence)

    def readinto(self, buffer: Any, /) -> int:
        self.bytes_read += len(buffer)
        return int(self.stream.readinto(buffer))  # type: ignore[attr-defined]


_kept: dict[tuple[Path, FileStamp], _Parsed] = {}  # at most one


@contextmanager
def opened_pdf(path: Path, stream: BinaryIO) -> Iterator[Any]:
    """Yield the document of an open file. No other thread uses PDFium meanwhile."""
    stamp = FileStamp.of(path)
    key, settled = (path.absolute(), stamp), stamp.is_settled()
    with _ONE_AT_A_TIME, ExitStack() as closing:
        parsed = _kept.pop(key, None) or _Parsed(path, stream)
        parsed.stream = stream
        closing.callback(parsed.document.close)
        yield parsed.document
        _forget()
        if settled and len(parsed.document) > 1 and parsed.bytes_read < _MAX_KEPT_BYTES:
            _kept[key] = parsed
            closing.pop_all()


@atexit.register
def _forget() -> None:
    while _kept:
        _kept.popitem()[1].document.close()


def _unpadded_size(stream: BinaryIO) -> int:
    """Leave out trailing padding. Raise for a truncated file, which PDFium would accept."""
    with mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as data:
        last = data.rfind(b"startxref")
        if last < 0 or not _END.match(data[last : last + _END_BYTES]) or _OBJECT.search(data, last):
            raise DamageError("its end is missing")
        return min(len(data), last + _END_BYTES)
