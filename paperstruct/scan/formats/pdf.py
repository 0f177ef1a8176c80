"""Scanned PDF: the part of a page's own images that a viewer shows, and never a rendering."""

import io
import math
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, NoReturn

import numpy as np
import pypdfium2 as pdfium
from numpy.typing import NDArray

from paperstruct.errors import ScanError
from paperstruct.scan import camera
from paperstruct.scan.formats.metadata import stated_by
from paperstruct.scan.formats.pdf_file import opened_pdf
from paperstruct.scan.formats.pdf_image import embedded_jpeg, image_samples, stored_bits
from paperstruct.scan.formats.pdf_layout import MAX_IMAGES, PageLayout, find_scan, placed_images
from paperstruct.scan.model import PageInfo
from paperstruct.scan.resolution import Dpi, scaled, spell
from paperstruct.scan.stored import (
    MAX_PIXELS,
    DamageError,
    Decoded,
    Pages,
    StoredPage,
    UnreadFormError,
    check_unpacked_limit,
    whole,
)

POINTS_PER_INCH = 72
# Humidity alone stretches paper this much, so a smaller error in the pitch changes nothing.
_HARMLESS_SCALE_ERROR = 0.002
# A scanner's own page is the size of its image; printing to PDF leaves wider margins than this.
_MIN_PAGE_SHARE = 0.95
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
def pdf_pages(path: Path, stream: BinaryIO) -> Iterator[Pages]:
    """Open a PDF. Its pages wait, since PDFium may decode an image just to describe it."""
    with opened_pdf(path, stream) as document:
        yield Pages(len(document), partial(_stored_page, path, document))


def _stored_page(path: Path, document: Any, index: int) -> StoredPage:
    info = PageInfo(path, index + 1, len(document), "PDF", 0, 0, 8, None, None, jpeg=False)
    with closing(document[index]) as page:
        images = placed_images(page)
        layout = find_scan(page, images) if 0 < len(images) <= MAX_IMAGES else None
        if layout is None:
            return StoredPage(info, partial(_refuse, info, len(images)))
        rows, columns = layout.shown()
        per_unit_x, per_unit_y = np.divide(layout.size_px, layout.size_pt)
        dpi = scaled(per_unit_x, per_unit_y, POINTS_PER_INCH / _user_unit(document, index))
        dpi_x, dpi_y = dpi or (None, None)
        scan = [piece.placed.image for piece in layout.pieces]
        within_limit = math.prod(layout.size_px) <= MAX_PIXELS  # else it is not unpacked at all
        info = replace(
            info,
            width_px=columns.stop - columns.start,
            height_px=rows.stop - rows.start,
            bits=(within_limit and max(map(stored_bits, scan))) or 8,
            dpi_x=dpi_x,
            dpi_y=dpi_y,
            jpeg=any("DCTDecode" in image.get_filters() for image in scan),
        )
        matrix, turns = layout.matrix, page.get_rotation() // 90
        axes = _direction(matrix.a, -matrix.b, turns), _direction(matrix.c, -matrix.d, turns)
        doubt = _doubt(layout, page.get_size(), dpi) if dpi else None
        return StoredPage(info, partial(_decode, info, document), _ORIENTATION[axes], doubt)


def _user_unit(document: Any, index: int) -> float:
    """Return the points per unit of the page.

    PDFium neither applies nor reports it. But its copy of a page is plain text up to the first
    stream, however the file was packed or encrypted, and the page's dictionary comes first.
    """
    saved = io.BytesIO()
    with closing(pdfium.PdfDocument.new()) as copy:
        copy.import_pages(document, [index])
        copy.save(saved)
    data = saved.getvalue()
    entry = re.search(rb"/UserUnit ([\d.]+)( 0 R)?", data[: data.find(b">>stream")])
    if entry and entry[2]:  # the number of the object that holds the value
        entry = re.search(rb"\n%b 0 obj\s+([\d.]+)" % entry[1], data)
    return (float(entry[1]) if entry else 0) or 1


def _direction(right: float, down: float, turns: int) -> str:
    return _CLOCKWISE[(round(math.atan2(down, right) / (math.pi / 2)) + turns) % 4]


def _doubt(layout: PageLayout, page_pt: tuple[float, float], dpi: Dpi) -> str | None:
    """Return why the size at which a PDF shows its image may not be the paper's, or None."""
    if _is_photograph(layout.pieces[0].placed.image):
        return camera.PHOTOGRAPH
    size_pt = layout.size_pt
    if all(abs(value - round(dpi[0])) < 0.01 for value in dpi):
        return None
    if math.prod(size_pt) < _MIN_PAGE_SHARE * math.prod(page_pt):
        return f"places its image on a larger page at {spell(dpi)}, and may have resized it"
    error = 1 / min(size_pt)
    if error > _HARMLESS_SCALE_ERROR and all(abs(side - round(side)) < 1e-3 for side in size_pt):
        return f"has its size rounded to whole points, so its {spell(dpi)} may be {error:.1%} off"
    return None


def _is_photograph(image: Any) -> bool:
    try:
        jpeg = embedded_jpeg(image)
        return jpeg is not None and stated_by(jpeg.header())[0].doubt == camera.PHOTOGRAPH
    except (DamageError, UnreadFormError, SyntaxError):  # told when this page is decoded
        return False


def _refuse(info: PageInfo, images: int) -> NoReturn:
    held = f"{images} images that do not join into one scan" if images else "no images"
    if images > MAX_IMAGES:
        held = f"{images:,} images, which is over the limit of {MAX_IMAGES:,}"
    raise ScanError(f"{info.name}: shows {held}; rescan to TIFF, not to a compact or layered PDF")


def _decode(info: PageInfo, document: Any) -> Decoded:
    with closing(document[info.page - 1]) as page:
        layout = find_scan(page, placed_images(page))
        assert layout is not None
        check_unpacked_limit(info, math.prod(layout.size_px) * 3)
        samples = _whole_scan(layout)[layout.shown()]
        for row, hidden in layout.hidden_corners():
            samples[row, hidden] = np.iinfo(samples.dtype).max
        return whole(samples)


def _whole_scan(layout: PageLayout) -> NDArray[Any]:
    """Put the pieces in their places, on the white of the page."""
    parts = [image_samples(piece.placed.image) for piece in layout.pieces]
    if len(parts) == 1:
        return np.require(parts[0], requirements="W")
    dtype, channels = np.result_type(*{p.dtype for p in parts}), max(p.shape[2] for p in parts)
    white = np.iinfo(dtype).max
    scan = np.full((*layout.size_px[::-1], channels), white, dtype)
    for (_, x, y), part in zip(layout.pieces, parts, strict=True):
        widening = dtype.type(white // np.iinfo(part.dtype).max)
        scan[y : y + part.shape[0], x : x + part.shape[1]] = part * widening
    return scan
