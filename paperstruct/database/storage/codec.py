"""Signatures to bytes and back, bit for bit."""

import hashlib
import io
import json
import math
import zlib
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from functools import lru_cache
from typing import Any

import imagecodecs
import numpy as np
from numpy.typing import NDArray

from paperstruct.database.storage.layouts import TODAY, ArrayLayout, form_of
from paperstruct.features import Cause, Origin, Peak, Quality, Region, Settings, Signature

PARTS = (*TODAY.arrays, "notes")
Read = Callable[[str], list[bytes]]  # gives a part of some sides, as the bytes in its table

_ZLIB_LEVEL = 1  # of libdeflate, which takes a third of the time of zlib's level 4 and 4% more room


@dataclass(frozen=True)
class Encoded:
    """A signature as it is stored. The scan's name is left out, since files move."""

    recipe: int
    parts: Mapping[str, bytes]
    sha256: str
    problems: tuple[str, ...]
    area_mm2: float
    simulated: bool


def to_json(value: Any) -> str:
    """Return JSON with one spelling for one value. Floats come back exactly."""
    return json.dumps(value, sort_keys=True, separators=(",", ":"), default=lambda v: v.item())


def checksum(data: bytes) -> int:
    """Return zlib's CRC-32, eight times as fast."""
    return int(imagecodecs.deflate_crc32(data))


def encode(signature: Signature) -> Encoded:
    """Encode a signature that this release made."""
    parts, sha256 = {}, hashlib.sha256()
    for part in PARTS:
        data = _notes(signature) if part == "notes" else _bytes(part, getattr(signature, part))
        sha256.update(data)
        deflated = part == "notes" or TODAY.arrays[part].deflated
        parts[part] = bytes(imagecodecs.deflate_encode(data, _ZLIB_LEVEL)) if deflated else data
    quality = signature.quality
    summary = quality.problems, float(quality.area_mm2), signature.origin.simulated
    return Encoded(signature.recipe, parts, sha256.hexdigest(), *summary)


def decode_notes(data: bytes) -> Any:
    return json.loads(zlib.decompress(data))


def decode_fields(recipe: int, read: Read, settings: Settings, name: str) -> dict[str, Any]:
    """Decode all of a signature but its arrays. What an earlier recipe lacks takes its default."""
    notes = decode_notes(read("notes")[0])
    origin, quality = notes["origin"], notes["quality"]
    origin["region"] = origin["region"] and Region(**origin["region"])
    quality["problems"] = tuple(quality["problems"])
    return {
        "recipe": recipe,
        "settings": settings,
        "origin": Origin(name, **origin),
        "fingerprint": notes.get("fingerprint", ""),
        "quality": Quality(**quality),
        "peaks": tuple(
            Peak(p["fx"], p["fy"], p["strength"], Cause(p["cause"]), p.get("doubt", 0.0))
            for p in notes["peaks"]
        ),
    }


def decode_arrays(recipe: int, read: Read, part: str) -> NDArray[Any]:
    """Decode one of today's arrays for many sides of one recipe, as [side, ...].

    It may be read-only. An array whose shape is each side's own comes for one side at a time.
    """
    form = form_of(recipe)

    def stored(part: str) -> NDArray[Any]:
        layout, found = form.arrays[part], read(part)
        data = b"".join((_inflated(data, layout) for data in found) if layout.deflated else found)
        if layout.shape is not None:
            return np.frombuffer(data, layout.dtype).reshape(len(found), *layout.shape)
        start = data.index(b"\n") + 1
        shape, _, dtype = _npy_header(data[:start])
        return np.frombuffer(data, dtype, offset=start).reshape(1, *shape)

    arrays = form.conversions[part](stored) if part in form.conversions else stored(part)
    _require_layout(part, arrays[0])
    return arrays


def decode_array(recipe: int, read: Read, part: str) -> NDArray[Any]:
    """Decode one of today's arrays for one side."""
    return np.array(decode_arrays(recipe, read, part)[0])


def _inflated(data: bytes, layout: ArrayLayout) -> bytes:
    """Inflate with libdeflate, which is the faster only if it is told the size."""
    if layout.shape is None:
        return zlib.decompress(data)
    size = math.prod(layout.shape) * layout.dtype.itemsize
    return bytes(imagecodecs.deflate_decode(data, out=size))


@lru_cache(maxsize=4096)  # `np.load` takes ten times as long over the header as over the data
def _npy_header(header: bytes) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    np.lib.format.read_magic(file := io.BytesIO(header))
    return np.lib.format.read_array_header_1_0(file)


def _notes(signature: Signature) -> bytes:
    notes = {
        "origin": {key: value for key, value in asdict(signature.origin).items() if key != "name"},
        "fingerprint": signature.fingerprint,
        "quality": asdict(signature.quality),
        "peaks": [
            {"fx": p.fx, "fy": p.fy, "strength": p.firmness, "cause": p.cause, "doubt": p.doubt}
            for p in signature.peaks
        ],
    }
    return to_json(notes).encode()


def _bytes(part: str, array: NDArray[Any]) -> bytes:
    _require_layout(part, array)
    layout = TODAY.arrays[part]
    if layout.shape is None:
        np.save(file := io.BytesIO(), array.astype(layout.dtype, order="C"), allow_pickle=False)
        return file.getvalue()
    return array.astype(layout.dtype).tobytes()


def _require_layout(part: str, array: NDArray[Any]) -> None:
    layout = TODAY.arrays[part]
    if (array.dtype.newbyteorder("<"), array.shape) != (layout.dtype, layout.shape or array.shape):
        raise ValueError(f"{part} is {array.dtype} of shape {array.shape}, and not {layout}")
