"""TIFF through tifffile, a strip or tile at a time. It returns stored values; tags apply here."""

import logging
import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import tifffile
from numpy.typing import NDArray
from tifffile import COMPRESSION, PHOTOMETRIC

from paperstruct.errors import ScanError
from paperstruct.scan.formats.tiff_resolution import ome_sizes, page_resolution
from paperstruct.scan.model import SIMULATOR, PageInfo
from paperstruct.scan.resolution import ORIENTATION
from paperstruct.scan.stored import (
    LUMA,
    Block,
    DamageError,
    StoredPage,
    Tone,
    check_pixel_limit,
    check_unpacked_limit,
    raw_rows,
)

_JPEG = (COMPRESSION.OJPEG, COMPRESSION.JPEG, COMPRESSION.ALT_JPEG, COMPRESSION.JPEG_LOSSY)
_PHOTOMETRIC_TAG = 262
# tifffile would read 256 MB of strips ahead.
_READ_AHEAD_BYTES = 8 << 20
# More than any document, and the end of a chain of pages that runs in a circle.
MAX_PAGES = 10_000

Piece = tuple[int, int, int, NDArray[Any]]  # plane, y, x, samples [y, x, channel]


@contextmanager
def tiff_pages(path: Path, stream: BinaryIO) -> Iterator[list[StoredPage]]:
    with _logged_errors() as errors, tifffile.TiffFile(stream) as file:
        images = _images(path, file)
        imagej, ome = file.imagej_metadata or {}, ome_sizes(file.ome_metadata)
        pages = []
        for number, image in enumerate(images, 1):
            stated = page_resolution(image, imagej, ome)
            dpi_x, dpi_y = stated.dpi or (None, None)
            info = PageInfo(
                path,
                number,
                len(images),
                "TIFF",
                int(image.imagewidth),
                int(image.imagelength),
                int(np.min(image.bitspersample)),
                dpi_x,
                dpi_y,
                jpeg=image.compression in _JPEG,
                simulated=image.software == SIMULATOR,
            )
            decode = partial(_decode, info, image, stream, images)
            orientation = int(image.tags.valueof(ORIENTATION, 1))
            pages.append(StoredPage(info, decode, orientation, stated.doubt))
        if errors:
            for page in pages:
                check_pixel_limit(page.info)  # the plainer of two causes
            raise DamageError(f"the decoder says: {errors[0]}")
        if not pages:
            raise DamageError("it holds no full-size image")
        yield pages


@contextmanager
def _logged_errors() -> Iterator[list[str]]:
    """tifffile only logs a lost page or tag, and carries on without it."""
    errors: list[str] = []
    thread = threading.get_ident()

    def note(record: logging.LogRecord) -> bool:
        if threading.get_ident() != thread:
            return True
        if record.levelno >= logging.ERROR:
            errors.append(record.getMessage())
        return False

    logger = logging.getLogger("tifffile")
    logger.addFilter(note)
    try:
        yield errors
    finally:
        logger.removeFilter(note)


def _images(path: Path, file: Any) -> list[Any]:
    """The pages that are no thumbnail, overview or mask."""
    directories: dict[int, Any] = {}
    for directory in file.pages:
        if directory.offset in directories:
            raise DamageError("its pages run in a circle")
        if len(directories) == MAX_PAGES:
            raise ScanError(f"{path}: over the limit of {MAX_PAGES:,} pages; split the file")
        directories[directory.offset] = directory.aspage()
    if directories:
        file.filehandle.seek(file.pages.next_page_offset)
        if file.filehandle.read(file.tiff.offsetsize) != bytes(file.tiff.offsetsize):
            raise DamageError(f"what follows image {len(directories)} is missing")
    images = list(filter(_is_page, directories.values()))
    # TIFF/EP puts a thumbnail first, with the image as its child.
    children = (child for parent in directories.values() for child in parent.pages or ())
    return images or list(filter(_is_page, children))


def _is_page(directory: Any) -> bool:
    return not (directory.is_reduced or directory.is_mask)


def _decode(
    info: PageInfo, image: Any, stream: BinaryIO, all_images: list[Any]
) -> tuple[Tone, Iterator[Block]]:
    for other in all_images:
        _check_complete(other)
    if image.compression not in tifffile.TIFF.DECOMPRESSORS or image.dtype is None:
        raise _unsupported(info, f"compression {_spell(image.compression)} at {info.bits} bits")
    if image.dtype.kind == "c" or image.imagedepth != 1:
        raise _unsupported(info, "complex samples or a volume")
    pieces = _raw_pieces(image, stream) if _is_raw(image) else _decoded_pieces(info, image)
    if image.photometric == PHOTOMETRIC.PALETTE:
        # Colour maps should be 16-bit, but some programs fill them with 8-bit values.
        tone = Tone(255 if image.colormap.max() <= 255 else 65535)
        greys = (np.array(LUMA) @ image.colormap).astype(np.float32)
        looked_up = ((plane, y, x, greys[index.astype(np.uint16)]) for plane, y, x, index in pieces)
        return tone, _blocks(looked_up, (1.0,))
    tone = Tone(
        2**info.bits - 1 if image.dtype.kind in "bu" and info.bits <= 16 else None,
        zero_is_white=image.tags.valueof(_PHOTOMETRIC_TAG) == PHOTOMETRIC.MINISWHITE,
    )
    return tone, _blocks(pieces, _weights(info, image))


def _check_complete(image: Any) -> None:
    offsets, sizes = image.dataoffsets, image.databytecounts
    if not image.size or min(len(offsets), len(sizes)) < math.prod(image.chunked):
        raise DamageError("its header lists too few pixels")
    if not (all(offsets) and all(sizes)):
        raise DamageError("some of its pixels were never written")
    if max(map(sum, zip(offsets, sizes, strict=True))) > image.parent.filehandle.size:
        raise DamageError("the pixels end early")


def _weights(info: PageInfo, image: Any) -> tuple[float, ...]:
    model = image.photometric
    if model in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE):
        return (1.0,)
    if model not in (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR) or image.samplesperpixel < 3:
        raise _unsupported(info, f"the colour model {_spell(model)}")
    # The JPEG decoder turns YCbCr into RGB where it sees all three planes. Elsewhere Y is the grey.
    return LUMA if model == PHOTOMETRIC.RGB or (info.jpeg and image.shaped[0] == 1) else (1.0,)


def _blocks(pieces: Iterator[Piece], weights: tuple[float, ...]) -> Iterator[Block]:
    for plane, y, x, samples in pieces:
        if own := weights[plane : plane + samples.shape[2]]:
            yield Block(y, x, samples, own)


def _is_raw(image: Any) -> bool:
    return bool(
        (image.compression, image.fillorder, image.predictor) == (COMPRESSION.NONE, 1, 1)
        and image.bitspersample == 8 * image.dtype.itemsize
        and not (image.is_tiled or image.is_subsampled)
    )


def _raw_pieces(image: Any, stream: BinaryIO) -> Iterator[Piece]:
    """Uncompressed strips in bands of a handy size, be they one row each or the whole page."""
    planes, _, height, width, channels = image.shaped
    dtype = image.dtype.newbyteorder(image.parent.byteorder)
    row_bytes = width * channels * dtype.itemsize
    strips = zip(image.dataoffsets, image.databytecounts, strict=True)
    for plane in range(planes):
        runs: list[list[int]] = []  # offset, first row and rows of strips that follow each other
        for y in range(0, height, image.rowsperstrip):
            (offset, size), rows = next(strips), min(image.rowsperstrip, height - y)
            if size < rows * row_bytes:
                raise DamageError("a strip is too short for its rows")
            if runs and offset == runs[-1][0] + runs[-1][2] * row_bytes:
                runs[-1][2] += rows
            else:
                runs.append([offset, y, rows])
        for offset, top, rows in runs:
            for y, samples in raw_rows(stream, offset, (rows, width, channels), dtype):
                yield plane, top + y, 0, samples


def _decoded_pieces(info: PageInfo, image: Any) -> Iterator[Piece]:
    check_unpacked_limit(info, math.prod(image.chunks) * image.dtype.itemsize)
    covered = 0
    for samples, (plane, _, y, x, _), _ in image.segments(
        maxworkers=1, buffersize=_READ_AHEAD_BYTES
    ):
        # Tiles at the edge are padded.
        samples = samples[0, : info.height_px - y, : info.width_px - x]
        covered += samples.size
        yield plane, y, x, samples
    if covered != image.size:
        raise DamageError("its strips or tiles do not cover the page")


def _spell(code: Any) -> str:
    return str(getattr(code, "name", code))


def _unsupported(info: PageInfo, what: str) -> ScanError:
    return ScanError(f"{info.name}: a TIFF with {what} is not read; save it as grey or RGB TIFF")
