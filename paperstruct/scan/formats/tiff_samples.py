"""A TIFF page's samples, a strip or tile at a time. tifffile returns them as they are stored."""

import math
from collections import deque
from collections.abc import Iterator
from copy import copy
from itertools import islice
from typing import Any, BinaryIO

import imagecodecs
import numpy as np
import tifffile
from tifffile import COMPRESSION, FILLORDER, PHOTOMETRIC

from paperstruct.scan.formats import tiff_ycbcr
from paperstruct.scan.formats.jpeg import parse_jpeg
from paperstruct.scan.formats.tiff_ycbcr import JPEG, stored_pieces
from paperstruct.scan.model import PageInfo
from paperstruct.scan.stored import (
    LUMA,
    Block,
    DamageError,
    Decoded,
    UnreadFormError,
    check_unpacked_limit,
    raw_rows,
)

_JPEG_END = b"\xff\xd9"
_FAX = (2, 3, 4)  # compressions that decode to an image, and not to bytes
_JPEG_XR = (22610, 34934)  # whose decoder fills up what is cut short, and gives no sign
# tifffile would read 256 MB of strips ahead.
_READ_AHEAD_BYTES = 8 << 20


def decoded(info: PageInfo, image: Any, stream: BinaryIO) -> Decoded:
    """Decode an image that has passed `check_complete`."""
    pieces = _pieces(info, image, stream)
    if image.photometric == PHOTOMETRIC.PALETTE:
        greys = (np.array(LUMA) @ image.colormap).astype(np.float32)
        looked_up = (p._replace(samples=greys[p.samples.astype(np.uint16)]) for p in pieces)
        # Colour maps should be 16-bit, but some programs fill them with 8-bit values.
        return Decoded(looked_up, (1.0,), 255 if image.colormap.max() <= 255 else 65535)
    return Decoded(
        pieces,
        _weights(info, image),
        2**info.bits - 1 if image.dtype.kind in "bu" and info.bits <= 16 else None,
        zero_is_white=image.tags.valueof("PhotometricInterpretation") == PHOTOMETRIC.MINISWHITE,
        stated_peak=int(np.max(image.tags.valueof("MaxSampleValue", 0))),
    )


def check_complete(info: PageInfo, image: Any, stream: BinaryIO) -> None:
    offsets, sizes = image.dataoffsets, image.databytecounts
    if not image.size or min(len(offsets), len(sizes)) < math.prod(image.chunked):
        raise DamageError("its header lists too few pixels")
    if not (all(offsets) and all(sizes)):
        raise DamageError("some of its pixels were never written")
    if max(map(sum, zip(offsets, sizes, strict=True))) <= image.parent.filehandle.size:
        return
    # Windows would set aside as much memory as a read asks for.
    image.databytecounts = tuple(min(size, image.parent.filehandle.size) for size in sizes)
    # Some writers overstate the last strip. Its decoder can tell, except that JPEG's fills it up.
    stream.seek(max(offsets))
    if image.compression in JPEG and _JPEG_END not in stream.read():
        raise DamageError("the pixels end early")
    deque(_pieces(info, image, stream), maxlen=0)


def _pieces(info: PageInfo, image: Any, stream: BinaryIO) -> Iterator[Block]:
    decodable = image.compression in tifffile.TIFF.DECOMPRESSORS and image.dtype is not None
    if not decodable or image.compression in _JPEG_XR:
        raise UnreadFormError(f"compression {_spell(image.compression)} at {info.bits} bits")
    if image.dtype.kind == "c" or image.imagedepth != 1:
        raise UnreadFormError("complex samples or a volume")
    if image.is_final and not image.is_tiled and sum(image.databytecounts) >= image.nbytes:
        return _raw_pieces(image, stream)
    split_jpeg = tiff_ycbcr.is_split_jpeg(image, stream)
    unpacked = 4 * image.imagewidth * image.imagelength if split_jpeg else math.prod(image.chunks)
    check_unpacked_limit(info, unpacked * image.dtype.itemsize)
    if split_jpeg:
        return tiff_ycbcr.split_jpeg_pieces(image, stream)
    if tiff_ycbcr.is_subsampled(image):
        return tiff_ycbcr.luma_pieces(image, stream)
    if image.compression == COMPRESSION.JPEG and image.shaped[-1] in (1, 3):  # grey or colour
        _check_jpeg_strips(image, stream)
    return _decoded_pieces(image, stream)


def _check_jpeg_strips(image: Any, stream: BinaryIO) -> None:
    """Decode each strip as a JPEG file, since tifffile would fill a short one with grey."""
    tables = (image.jpegtables or b"").removesuffix(_JPEG_END)
    for strip in stored_pieces(image, stream):
        parse_jpeg(tables + strip[2:] if tables else strip).samples()


def _weights(info: PageInfo, image: Any) -> tuple[float, ...]:
    model = image.photometric
    if model in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE):
        return (1.0,)
    if model not in (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR) or image.samplesperpixel < 3:
        raise UnreadFormError(f"the colour model {_spell(model)}")
    # The JPEG decoder turns YCbCr into RGB where it sees all three planes. Elsewhere Y is the grey.
    return LUMA if model == PHOTOMETRIC.RGB or (info.jpeg and image.shaped[0] == 1) else (1.0,)


def _raw_pieces(image: Any, stream: BinaryIO) -> Iterator[Block]:
    """Yield plain strips that follow each other in bands of a handy size, whatever their height."""
    planes, _, *shape = image.shaped
    dtype = image.dtype.newbyteorder(image.parent.byteorder)
    for plane in range(planes):
        offset = image.dataoffsets[0] + plane * image.nbytes // planes
        yield from (band._replace(channel=plane) for band in raw_rows(stream, offset, shape, dtype))


def _decoded_pieces(image: Any, stream: BinaryIO) -> Iterator[Block]:
    if image.compression in tifffile.TIFF.IMAGE_COMPRESSIONS or image.compression in _FAX:
        segments = image.segments(maxworkers=1, buffersize=_READ_AHEAD_BYTES)
    else:
        segments = _whole_segments(image, stream)
    covered = 0
    for samples, (plane, _, y, x, _), _ in segments:
        # Tiles at the edge are padded.
        samples = samples[0, : image.imagelength - y, : image.imagewidth - x]
        covered += samples.size
        yield Block(samples, y, x, plane)
    if covered != image.size:
        raise DamageError("its strips or tiles do not cover the page")


def _whole_segments(image: Any, stream: BinaryIO) -> Iterator[Any]:
    """Decompress each strip or tile, and check its length: tifffile would pad a short one."""
    plain = copy(image)
    plain.compression, plain.fillorder = COMPRESSION.NONE, FILLORDER.MSB2LSB
    decompress = tifffile.TIFF.DECOMPRESSORS[image.compression]
    bits = np.broadcast_to(image.bitspersample, image.shaped[-1]).sum()  # of a pixel
    data: Any
    for index, data in enumerate(islice(stored_pieces(image, stream), math.prod(image.chunked))):
        _, (_, _, y, _, _), (_, rows, columns, _) = plain.decode(None, index)
        if image.fillorder == FILLORDER.LSB2MSB:
            data = imagecodecs.bitorder_decode(data)
        data = bytearray(decompress(data, out=math.prod(image.chunks) * image.dtype.itemsize))
        if len(data) < min(rows, image.imagelength - y) * math.ceil(columns * bits / 8):
            raise DamageError("the pixels end early")
        yield plain.decode(data, index)


def _spell(code: Any) -> str:
    return str(getattr(code, "name", code))
