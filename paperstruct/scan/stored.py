"""What every format hands to the reader: a page's header, and its samples piece by piece."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from paperstruct.errors import ScanError
from paperstruct.scan.model import PageInfo

# A4 at 2400 dpi is 557 million pixels, and US Legal at 2540 dpi is 768 million.
MAX_PIXELS = 1_000_000_000
# The most that is unpacked in one piece: a 48-bit A4 page at 2540 dpi is 3.7 GB.
MAX_UNPACKED_BYTES = 4_000_000_000
# Work on this many samples at a time stays in the processor's cache.
BAND_SAMPLES = 1 << 20
_WHOLE_CELLS_ROWS = 60  # a band of so many splits no cell, up to a reduction by 6
WHITE_LEVEL = 255  # in 8 bits
# White in the 10, 12 and 14 bits that cameras and scanners often leave at the low end of 16.
NARROW_SCALES = (1023, 4095, 16383)
# ITU-R BT.601, as in JPEG, so that a colour scan and its grey copy agree.
LUMA = (0.299, 0.587, 0.114)


class DamageError(Exception):
    """A file contradicts its own header. The reader adds the file's name and the remedy."""


class UnreadFormError(Exception):
    """A valid file uses a feature of its format that is not read. The message names only that."""


class Block(NamedTuple):
    """A rectangle of stored samples, as [y, x, channel], and where it starts in its page."""

    samples: NDArray[Any]
    y: int = 0
    x: int = 0
    channel: int = 0


@dataclass(frozen=True)
class Decoded:
    """A page's samples, and what their values mean."""

    blocks: Iterable[Block]
    weights: tuple[float, ...]  # of the channels in grey; others (alpha, infrared) are not paper
    full_scale: float | None  # None for types that have no agreed range
    zero_is_white: bool = False
    stated_peak: int = 0  # the highest value that the file says it uses


@dataclass(frozen=True)
class StoredPage:
    """A page of an open file. `decode` raises unless the whole page is there."""

    info: PageInfo
    decode: Callable[[], Decoded]
    orientation: int = 1  # as TIFF and EXIF number them. Like viewers, the reader ignores a 0
    doubt: str | None = None  # about the resolution in `info`


@dataclass(frozen=True)
class Pages(Sequence[StoredPage]):
    """The pages of an open file, each loaded when it is asked for."""

    length: int
    load: Callable[[int], StoredPage]

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, index: Any) -> Any:
        return self.load(range(self.length)[index])


def whole(samples: NDArray[Any], full_scale: float | None = None) -> Decoded:
    """Wrap a decoded grey or RGB image, with any further channels, as one block."""
    samples = np.atleast_3d(samples)
    if full_scale is None and samples.dtype.kind == "u" and samples.itemsize <= 2:
        full_scale = np.iinfo(samples.dtype).max
    return Decoded([Block(samples)], grey_weights(samples.shape[2]), full_scale)


def grey_weights(channels: int) -> tuple[float, ...]:
    return LUMA if channels >= 3 else (1.0,)


def raw_rows(
    stream: BinaryIO, offset: int, shape: Sequence[int], dtype: np.dtype[Any]
) -> Iterator[Block]:
    """Yield raw samples in bands. A memory map would stay resident."""
    height, *row = shape
    step = max(1, BAND_SAMPLES // math.prod(row))
    step = step - step % _WHOLE_CELLS_ROWS or step
    stream.seek(offset)
    for y in range(0, height, step):
        size = min(step, height - y) * math.prod(row) * dtype.itemsize
        data = stream.read(size)
        if len(data) < size:
            raise DamageError("the pixels end early")
        yield Block(np.frombuffer(data, dtype).reshape(-1, *row), y)


def check_unpacked_limit(info: PageInfo, size_bytes: int) -> None:
    if size_bytes > MAX_UNPACKED_BYTES:
        raise ScanError(
            f"{info.name}: too large: {size_bytes / 1e9:.1f} GB must be unpacked in one piece, and "
            f"the limit is {MAX_UNPACKED_BYTES / 1e9:g} GB; save it as a TIFF in strips or tiles"
        )
