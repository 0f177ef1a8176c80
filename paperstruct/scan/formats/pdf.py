"""Scanned PDF: each page's own image, never a rendering, with the pitch that its matrix gives."""

import io
import math
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, NoReturn

import pypdfium2 as pdfium

from paperstruct.errors import ScanError
from paperstruct.scan.model import PageInfo
from paperstruct.scan.resolution import Dpi, scaled, spell
from paperstruct.scan.stored import (
    Block,
    DamageError,
    StoredPage,
    Tone,
    check_unpacked_limit,
    whole,
)

POINTS_PER_INCH = 72
# Humidity alone stretches paper this much, so a smaller error in the pitch changes nothing.
_HARMLESS_SCALE_ERROR = 0.002
# A scanner's own page is the size of its image; printing to PDF leaves wider margins than this.
_FILLS_PAGE = 0.95
# Orientation, by where the stored x and y axes point on the page as it is shown.
_ORIENTATION = {
    ("right", "down"): 1,
    ("left", "down"): 2,
    ("left", "up"): 3,
    ("right", "up"): 4,
    ("down", "right"): 5,
    ("down", "left"): 6,
    ("up", "left"): 7,
    ("up", "right"): 8,
}
_CLOCKWISE = ("right", "down", "left", "up")
_ONE_AT_A_TIME = threading.RLock()  # PDFium crashes under two threads, even on different files


@dataclass(frozen=True)
class _Pages(Sequence[StoredPage]):
    """Loaded on demand: PDFium may decode an image just to describe it."""

    path: Path
    document: Any

    def __len__(self) -> int:
        return len(self.document)

    def __getitem__(self, index: Any) -> Any:
        return _stored_page(self.path, self.document, range(len(self))[index])


@contextmanager
def pdf_pages(path: Path, stream: BinaryIO) -> Iterator[Sequence[StoredPage]]:
    stream.seek(max(0, stream.seek(0, io.SEEK_END) - 1024))
    if b"%%EOF" not in stream.read():  # PDFium would make do with what is left
        raise DamageError("its end is missing")
    with _ONE_AT_A_TIME, closing(_open(path, stream)) as document:
        yield _Pages(path, document)


def _open(path: Path, stream: BinaryIO) -> Any:
    try:
        return pdfium.PdfDocument(stream)
    except pdfium.PdfiumError as error:
        if error.err_code == pdfium.raw.FPDF_ERR_PASSWORD:
            raise ScanError(f"{path}: the PDF has a password; save a copy without it") from error
        raise


def _stored_page(path: Path, document: Any, index: int) -> StoredPage:
    place = path, index + 1, len(document), "PDF"
    with closing(document[index]) as page:
        images = _images(page)
        if len(images) != 1:
            info = PageInfo(*place, 0, 0, 8, None, None, jpeg=False)
            return StoredPage(info, partial(_refuse, info, len(images)))
        [image] = images
        size_px, matrix = image.get_px_size(), _page_matrix(image)
        size_pt = math.hypot(matrix.a, matrix.b), math.hypot(matrix.c, matrix.d)
        dpi = scaled(size_px[0] / size_pt[0], size_px[1] / size_pt[1], POINTS_PER_INCH)
        bits = min(8, image.get_metadata().bits_per_pixel) or 8
        jpeg = "DCTDecode" in image.get_filters()
        dpi_x, dpi_y = dpi or (None, None)
        info = PageInfo(*place, size_px[0], size_px[1], bits, dpi_x, dpi_y, jpeg=jpeg)
        # PDF's y runs up, and an image's first row is at the top of its unit square.
        turns = page.get_rotation() // 90
        axes = _direction(matrix.a, -matrix.b, turns), _direction(-matrix.c, matrix.d, turns)
        doubt = _doubt(size_pt, page.get_size(), dpi) if dpi else None
        return StoredPage(info, partial(_decode, info, document), _ORIENTATION[axes], doubt)


def _images(page: Any) -> list[Any]:
    return list(page.get_objects(filter=[pdfium.raw.FPDF_PAGEOBJ_IMAGE]))


def _page_matrix(item: Any) -> Any:
    """An image inside a form is also scaled and turned by the form."""
    matrix = item.get_matrix()
    return matrix if item.container is None else matrix.multiply(_page_matrix(item.container))


def _direction(right: float, down: float, turns: int) -> str:
    return _CLOCKWISE[(round(math.atan2(down, right) / (math.pi / 2)) + turns) % 4]


def _doubt(size_pt: tuple[float, float], page_pt: tuple[float, float], dpi: Dpi) -> str | None:
    """A PDF states how large to show an image, which need not be how large the paper was."""
    if all(abs(value - round(dpi[0])) < 0.01 for value in dpi):
        return None
    if math.prod(size_pt) < _FILLS_PAGE * math.prod(page_pt):
        return f"places its image on a larger page at {spell(dpi)}, and may have resized it"
    error = 1 / min(size_pt)
    if error > _HARMLESS_SCALE_ERROR and all(abs(side - round(side)) < 1e-3 for side in size_pt):
        return f"has its size rounded to whole points, so its {spell(dpi)} may be {error:.1%} off"
    return None


def _refuse(info: PageInfo, images: int) -> NoReturn:
    raise ScanError(
        f"{info.name}: holds {images or 'no'} images, where a plain scanned page holds one; "
        "rescan to TIFF, not to a compact or layered PDF"
    )


def _decode(info: PageInfo, document: Any) -> tuple[Tone, Iterator[Block]]:
    check_unpacked_limit(info, info.width_px * info.height_px * 3)
    with closing(document[info.page - 1]) as page:
        [image] = _images(page)
        _check_complete(info, image)
        bitmap = image.get_bitmap()
        samples = bitmap.to_numpy()
        if samples.shape[:2] != (info.height_px, info.width_px):
            raise DamageError("its pixels and its header differ in size")
        return whole(samples[..., 2::-1] if samples.ndim == 3 else samples)  # from BGR


def _check_complete(info: PageInfo, image: Any) -> None:
    """PDFium fills in whatever an image's data lacks, and does not say so."""
    filters = image.get_filters(skip_simple=True)
    data = image.get_data(decode_simple=True)
    if not filters:
        row_bytes = math.ceil(info.width_px * image.get_metadata().bits_per_pixel / 8)
        if len(data) < row_bytes * info.height_px:
            raise DamageError("the pixels end early")
    elif filters == ["DCTDecode"]:
        from PIL.JpegImagePlugin import JpegImageFile

        jpeg = JpegImageFile(io.BytesIO(data))
        if jpeg.size != (info.width_px, info.height_px):
            raise DamageError("its pixels and its header differ in size")
        jpeg.draft(None, (1, 1))  # the smallest decoding still reads all the data
        jpeg.load()
    elif filters == ["JPXDecode"]:
        import imagecodecs

        imagecodecs.jpeg2k_decode(bytes(data))
