"""Formats that hold one image: PNG, JPEG, BMP, PNM and JPEG 2000. Pillow reads their headers."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from PIL import (
    BmpImagePlugin,
    Image,
    Jpeg2KImagePlugin,
    JpegImagePlugin,
    PngImagePlugin,
    PpmImagePlugin,
)

from paperstruct.scan import resolution
from paperstruct.scan.model import PageInfo
from paperstruct.scan.stored import (
    Block,
    DamageError,
    StoredPage,
    Tone,
    check_unpacked_limit,
    grey_weights,
    raw_rows,
    whole,
)

# Used in place of `Image.open`, whose size guard refuses whole pages and can only be lifted for the
# whole process. The reader has limits of its own.
_PLUGINS: dict[str, Any] = {
    "PNG": PngImagePlugin.PngImageFile,
    "JPEG": JpegImagePlugin.JpegImageFile,
    "BMP": BmpImagePlugin.BmpImageFile,
    "PNM": PpmImagePlugin.PpmImageFile,
    "JPEG 2000": Jpeg2KImagePlugin.Jpeg2KImageFile,
}
_JFIF_UNITS_PER_INCH = {1: 1.0, 2: resolution.CM_PER_INCH}  # 0 is an aspect ratio only
_J2K_START = b"\xff\x4f\xff\x51"


@contextmanager
def single_page(path: Path, stream: BinaryIO, kind: str) -> Iterator[list[StoredPage]]:
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # about odd EXIF entries
        image = _PLUGINS[kind](stream)
        exif = Image.Exif()
        exif.load(image.info.get("exif", b""))
        stated = _resolution(image, kind, exif)
        orientation = exif.get(resolution.ORIENTATION, 1)
    bits = _bits(image, kind, stream)
    dpi_x, dpi_y = stated.dpi or (None, None)
    info = PageInfo(
        path, 1, 1, kind, image.width, image.height, bits, dpi_x, dpi_y, jpeg=kind == "JPEG"
    )
    yield [StoredPage(info, partial(_decode, info, image, stream), orientation, stated.doubt)]


def _resolution(image: Any, kind: str, exif: Image.Exif) -> resolution.Stated:
    if kind == "JPEG":  # for which Pillow's own "dpi" invents 72, and copies x onto y
        x, y = image.info.get("jfif_density", (None, None))
        header = resolution.scaled(x, y, _JFIF_UNITS_PER_INCH.get(image.info.get("jfif_unit")))
    else:
        x, y = image.info.get("dpi", (None, None))
        header = resolution.scaled(x, y, 1)
    codes = resolution.X_RESOLUTION, resolution.Y_RESOLUTION, resolution.RESOLUTION_UNIT
    return resolution.settle({"header": header, "EXIF": resolution.tagged(*map(exif.get, codes))})


def _bits(image: Any, kind: str, stream: BinaryIO) -> int:
    """Bits per sample, which Pillow's modes round to 1, 8 or 16."""
    stream.seek(0)
    header = stream.read(1 << 20 if kind == "JPEG 2000" else 32)
    if kind == "PNG":
        return header[24]
    if kind == "JPEG 2000" and _J2K_START in header:
        return (header[header.index(_J2K_START) + 42] & 0x7F) + 1
    if kind == "PNM" and isinstance(image.tile[0].args, tuple):
        return int(image.tile[0].args[-1]).bit_length()
    if kind == "BMP":
        return min(8, header[24 if header[14] == 12 else 28])  # OS/2 has a shorter header
    return 1 if image.mode == "1" else 16 if image.mode.startswith("I") else 8


def _decode(info: PageInfo, image: Any, stream: BinaryIO) -> tuple[Tone, Iterator[Block]]:
    channels = len(image.getbands())
    if info.format == "PNM" and image.tile[0].codec_name == "ppm":
        # Pillow would cut these to 8 bits, a sample at a time.
        shape = info.height_px, info.width_px, channels
        dtype = np.dtype(">u2" if info.bits > 8 else "u1")
        bands = raw_rows(stream, image.tile[0].offset, shape, dtype)
        blocks = (Block(y, 0, samples, grey_weights(channels)) for y, samples in bands)
        return Tone(image.tile[0].args[-1]), blocks
    check_unpacked_limit(info, info.width_px * info.height_px * channels * -(-info.bits // 8))
    if info.format == "JPEG":
        _check_jpeg_ends(stream)
    if info.format == "JPEG 2000" and image.mode not in ("P", "PA", "CMYK"):
        return _by_imagecodecs(info, stream, "jpeg2k_decode")
    if info.format == "PNG":
        stream.seek(0)
        PngImagePlugin.PngImageFile(stream).verify()  # decoding alone skips the checksums
        if info.bits > 8:  # Pillow would cut 48 bits to 24
            return _by_imagecodecs(info, stream, "png_decode")
    return _by_pillow(image)


def _check_jpeg_ends(stream: BinaryIO) -> None:
    """A copy that broke off can leave zeros for the rest, and those decode as valid data."""
    stream.seek(0)
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        JpegImagePlugin.JpegImageFile(stream)  # reads past the header, and any thumbnail in it
    if b"\xff\xd9" not in stream.read():
        raise DamageError("its end is missing")


def _by_pillow(image: Image.Image) -> tuple[Tone, Iterator[Block]]:
    """Pillow raises on a JPEG that is cut short, where other decoders fill it up with grey."""
    if image.mode == "I":
        return whole(np.asarray(image), 65535)
    if image.mode not in ("1", "L", "LA", "RGB", "RGBA"):
        image = image.convert("RGBA" if image.mode.startswith("P") else "RGB")
    return whole(np.asarray(image))


def _by_imagecodecs(info: PageInfo, stream: BinaryIO, decoder: str) -> tuple[Tone, Iterator[Block]]:
    import imagecodecs

    stream.seek(0)
    samples = getattr(imagecodecs, decoder)(stream.read())
    if samples.shape[:2] != (info.height_px, info.width_px):
        raise DamageError("its pixels and its header differ in size")
    return whole(samples, 2**info.bits - 1 if samples.dtype.kind == "u" else None)
