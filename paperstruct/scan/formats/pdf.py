"""Scanned PDF: each page's own image, never a rendering, with the pitch that its matrix gives."""

import io
import math
from collections.abc import Iterator
from contextlib import closing, contextmanager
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


@contextmanager
def pdf_pages(path: Path, stream: BinaryIO) -> Iterator[list[StoredPage]]:
    stream.seek(max(0, stream.seek(0, io.SEEK_END) - 1024))
    if b"%%EOF" not in stream.read():  # PDFium would make do with what is left
        raise DamageError("its end is missing")
    try:
        document = pdfium.PdfDocument(stream)
    except pdfium.PdfiumError as error:
        if error.err_code == pdfium.raw.FPDF_ERR_PASSWORD:
            raise ScanError(f"{path}: the PDF has a password; save a copy without it") from error
        raise
    with closing(document):
        yield [_stored_page(path, document, index) for index in range(len(document))]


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
        info = PageInfo(*place, size_px[0], size_px[1], bits, *(dpi or (None, None)), jpeg=jpeg)
        # PDF's y runs up, and an image's first row is at the top of its unit square.
        turns = page.get_rotation() // 90
        axes = _direction(matrix.a, -matrix.b, turns), _direction(-matrix.c, matrix.d, turns)
        decode = partial(_decode, info, document)
        return StoredPage(info, decode, _ORIENTATION[axes], dpi and _doubt(size_pt, dpi))


def _images(page: Any) -> list[Any]:
    return list(page.get_objects(filter=[pdfium.raw.FPDF_PAGEOBJ_IMAGE]))


def _page_matrix(item: Any) -> Any:
    """An image inside a form is also scaled and turned by the form."""
    matrix = item.get_matrix()
    return matrix if item.container is None else matrix.multiply(_page_matrix(item.container))


def _direction(right: float, down: float, turns: int) -> str:
    return _CLOCKWISE[(round(math.atan2(down, right) / (math.pi / 2)) + turns) % 4]


def _doubt(size_pt: tuple[float, float], dpi: Dpi) -> str | None:
    """Some drivers round the page to whole points, which shifts the pitch of a small scan."""
    rounded = all(abs(side - round(side)) < 1e-3 for side in size_pt)
    intended = all(abs(value - round(value)) < 0.01 for value in dpi) and spell(dpi).count("x") == 0
    error = 1 / min(size_pt)
    if not rounded or intended or error <= _HARMLESS_SCALE_ERROR:
        return None
    return f"has its size rounded to whole points, so its {spell(dpi)} may be {error:.1%} off"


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
        with closing(image.get_bitmap()) as bitmap:
            samples = bitmap.to_numpy()
            if samples.shape[:2] != (info.height_px, info.width_px):
                raise DamageError("its pixels and its header differ in size")
            return whole((samples[..., 2::-1] if samples.ndim == 3 else samples).copy())  # from BGR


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
