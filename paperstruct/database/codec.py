"""Signatures to bytes and back, bit for bit."""

import hashlib
import json
import zlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from paperstruct.features import Origin, Peak, Quality, Region, Settings, Signature
from paperstruct.features.pattern import HARMONICS, PROFILE_LENGTH, RINGS
from paperstruct.features.signature import MARK_COLUMNS, MARKS
from paperstruct.features.spectrum import RADIUS, SIZE

ARRAYS: Mapping[str, tuple[str, tuple[int, ...]]] = {
    "marks": ("<f4", (MARKS, len(MARK_COLUMNS))),
    "profile": ("<f4", (PROFILE_LENGTH,)),
    "polar": ("<f2", (HARMONICS, RINGS, 2)),
    "half_pattern": ("|u1", (RADIUS + 1, SIZE)),
}
PARTS = (*ARRAYS, "notes")  # each has a table, so that a search reads only what its method needs
_DEFLATED = ("half_pattern", "notes")  # the others hardly shrink, and are read in bulk
_LEVEL = 4  # higher levels take twice as long to save 2%


@dataclass(frozen=True)
class Encoded:
    """A signature as it is stored. The scan's name is left out, since files move."""

    parts: Mapping[str, bytes]
    sha256: str
    problems: tuple[str, ...]
    area_mm2: float
    simulated: bool


def to_json(value: Any) -> str:
    """One spelling for one value. Floats come back exactly."""
    return json.dumps(value, sort_keys=True, separators=(",", ":"), default=lambda v: v.item())


def encode(signature: Signature) -> Encoded:
    origin = asdict(signature.origin)
    del origin["name"]
    notes = {
        "origin": origin,
        "quality": asdict(signature.quality),
        "peaks": [asdict(peak) for peak in signature.peaks],
    }
    plain = {name: _array_bytes(name, getattr(signature, name)) for name in ARRAYS}
    plain["notes"] = to_json(notes).encode()
    return Encoded(
        {n: zlib.compress(data, _LEVEL) if n in _DEFLATED else data for n, data in plain.items()},
        hashlib.sha256(b"".join(plain.values())).hexdigest(),
        signature.quality.problems,
        float(signature.quality.area_mm2),
        signature.origin.simulated,
    )


def decode(parts: Mapping[str, bytes], settings: Settings, name: str) -> Signature:
    notes = decode_notes(parts["notes"])
    origin, quality = notes["origin"], notes["quality"]
    region = origin["region"] and Region(**origin["region"])
    return Signature(
        settings=settings,
        origin=Origin(**origin | {"name": name, "region": region}),
        quality=Quality(**quality | {"problems": tuple(quality["problems"])}),
        peaks=tuple(Peak(**peak) for peak in notes["peaks"]),
        **{part: decode_arrays(part, [parts[part]])[0].copy() for part in ARRAYS},
    )


def decode_notes(data: bytes) -> dict[str, Any]:
    notes: dict[str, Any] = json.loads(zlib.decompress(data))
    return notes


def decode_arrays(part: str, stored: list[bytes]) -> NDArray[Any]:
    """Many sides' arrays as one, which is read-only."""
    kind, shape = ARRAYS[part]
    data = b"".join(map(zlib.decompress, stored) if part in _DEFLATED else stored)
    return np.frombuffer(data, kind).reshape(len(stored), *shape)


def layout() -> dict[str, Any]:
    """All that reading a stored signature assumes. A database records it."""
    records = {kind.__name__: [f.name for f in fields(kind)] for kind in (Origin, Quality, Peak)}
    return {**{name: [kind, list(shape)] for name, (kind, shape) in ARRAYS.items()}, **records}


def _array_bytes(part: str, array: NDArray[Any]) -> bytes:
    kind, shape = ARRAYS[part]
    if array.shape != shape:
        raise ValueError(f"{part} has the shape {array.shape}, and the format holds {shape}")
    return array.astype(kind, casting="equiv").tobytes()
