"""A TIFF's pages and what their tags state, through tifffile."""

import logging
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import tifffile

from paperstruct.errors import ScanError
from paperstruct.hashing import FileStamp
from paperstruct.scan import camera
from paperstruct.scan.formats.tiff_resolution import ome_sizes, page_resolution
from paperstruct.scan.formats.tiff_samples import check_complete, decoded
from paperstruct.scan.formats.tiff_ycbcr import JPEG
from paperstruct.scan.model import SIMULATOR, PageInfo
from paperstruct.scan.stored import DamageError, Decoded, Pages, StoredPage

_PITCH_TAGS = "XResolution", "YResolution", "ResolutionUnit", "ExifTag", "XMP", *camera.EXIF_TAGS
# Without one of these, a default would give other pixels or another pitch.
_VITAL_TAGS = (
    *("ImageWidth", "ImageLength", "BitsPerSample", "SamplesPerPixel", "SampleFormat"),
    *("Compression", "Predictor", "FillOrder", "JPEGTables", "PhotometricInterpretation"),
    *("ColorMap", "YCbCrSubSampling", "PlanarConfiguration", "NewSubfileType", "Orientation"),
    *("StripOffsets", "RowsPerStrip", "TileOffsets", "TileWidth", "TileLength", "ResolutionUnit"),
)
# More than any document.
MAX_PAGES = 10_000


class _Header(NamedTuple):
    offset: int  # of the page's directory
    info: PageInfo
    orientation: int
    doubt: str | None


@dataclass
class _Survey:
    """What is known of a whole file. It is kept, or each page would cost a reading of all."""

    headers: list[_Header] = field(default_factory=list)
    complete: int = 0  # pages from the first on, whose pixels are all there


@lru_cache(maxsize=4)  # the pages of one file follow each other
def _kept_survey(path: Path, absolute: Path, stamp: FileStamp) -> _Survey:
    return _Survey()


@contextmanager
def tiff_pages(path: Path, stream: BinaryIO) -> Iterator[Pages]:
    def page(index: int) -> StoredPage:
        header = survey.headers[index]
        return StoredPage(header.info, partial(decode, header), header.orientation, header.doubt)

    def decode(header: _Header) -> Decoded:
        check_complete(header.info, image := _image(file, header), stream)
        for other in survey.headers[survey.complete :]:
            if other != header:
                check_complete(header.info, _image(file, other), stream)
            survey.complete = other.info.page
        return decoded(header.info, image, stream)

    stamp = FileStamp.of(path)
    survey = _kept_survey(path, path.absolute(), stamp) if stamp.is_settled() else _Survey()
    with _lost_tags() as lost, tifffile.TiffFile(stream) as file:
        if len(survey.headers) < 2:  # a single page need not rest on its stamp
            survey.headers = _headers(path, file, lost)
        yield Pages(len(survey.headers), page)


def _image(file: Any, header: _Header) -> Any:
    if header.offset == file.pages.first.offset:
        return file.pages.first
    file.filehandle.seek(header.offset)
    return tifffile.TiffPage(file, header.info.page - 1)


def _headers(path: Path, file: Any, lost: list[str | None]) -> list[_Header]:
    images = _images(path, file)
    imagej, ome = file.imagej_metadata or {}, ome_sizes(file.ome_metadata)
    headers = []
    for number, image in enumerate(images, 1):
        present = {tag.name for tag in image.tags}  # asking for an absent name is slow
        tags = {n: image.tags.valueof(n) if n in present else None for n in _PITCH_TAGS}
        size_px = int(image.imagewidth), int(image.imagelength)
        dpi, doubt = page_resolution(tags, size_px, imagej, ome)
        dpi_x, dpi_y = dpi or (None, None)
        info = PageInfo(
            path,
            number,
            len(images),
            "TIFF",
            *size_px,
            int(np.min(image.bitspersample)),
            dpi_x,
            dpi_y,
            jpeg=image.compression in JPEG,
            simulated=image.software == SIMULATOR,
            scanner=camera.scanner_name(tags),
        )
        orientation = int(image.tags.valueof("Orientation", 1))
        headers.append(_Header(image.offset, info, orientation, doubt))
    if vital := [name for name in lost if name in _VITAL_TAGS]:
        raise DamageError(f"its {vital[0]} tag is lost")
    if not headers:
        raise DamageError("it holds no full-size image")
    return headers


@contextmanager
def _lost_tags() -> Iterator[list[str | None]]:
    """Collect the names of the tags that tifffile cannot read, which it would only log."""
    lost: list[str | None] = []
    thread = threading.get_ident()

    def note(record: logging.LogRecord) -> bool:
        if threading.get_ident() != thread:
            return True
        if tag := re.search(r"TiffTag (\d+)", record.getMessage()):
            lost.append(tifffile.TIFF.TAGS.get(int(tag[1]), None))
        return False

    logger = logging.getLogger("tifffile")
    logger.addFilter(note)
    try:
        yield lost
    finally:
        logger.removeFilter(note)


def _images(path: Path, file: Any) -> list[Any]:
    """Return the pages that are no thumbnail, overview or mask."""
    directories: dict[int, Any] = {}
    for directory in file.pages:
        if directory.offset in directories:
            break  # the chain runs in a circle, and every page has been seen
        if len(directories) == MAX_PAGES:
            raise ScanError(f"{path}: over the limit of {MAX_PAGES:,} pages; split the file")
        directories[directory.offset] = directory.aspage()
    if directories and _next_offset(file, [*directories.values()][-1]) not in (0, *directories):
        raise DamageError(f"what follows image {len(directories)} is missing")
    images = list(filter(_is_page, directories.values()))
    # TIFF/EP puts a thumbnail first, with the image as its child.
    children = (child for parent in directories.values() for child in parent.pages or ())
    return images or list(filter(_is_page, children))


def _next_offset(file: Any, directory: Any) -> int:
    """Return the offset of the next directory, or 0 if the file ends without one."""
    layout, handle = file.tiff, file.filehandle
    order: Any = "little" if layout.byteorder == "<" else "big"
    handle.seek(directory.offset)
    handle.seek(int.from_bytes(handle.read(layout.tagnosize), order) * layout.tagsize, 1)
    return int.from_bytes(handle.read(layout.offsetsize), order)


def _is_page(directory: Any) -> bool:
    return not (directory.is_reduced or directory.is_mask)
