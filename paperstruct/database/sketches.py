"""A sketch of each stored side, by which `add` finds the few sheets that a new one may repeat.

It holds the fingerprint's direction and two bits of each keypoint's terms, a fifth of their size.
Sketches are a cache: one that is missing or damaged is made from the signature.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from paperstruct.arrays import Floats
from paperstruct.database.database import Database
from paperstruct.database.entry import Entry
from paperstruct.database.storage.codec import checksum
from paperstruct.database.storage.writer import Writer
from paperstruct.features.identity import ScanIdentity, SheetIdentity
from paperstruct.features.identity.matching import rough_matches, sketched
from paperstruct.features.identity.perceptual_hash import DIRECTION_BYTES, directions, may_be_alike
from paperstruct.scoring.matrix import blocks

_SUSPECTS_PER_SIDE = 50  # chosen: among 20,000 sides, chance seldom puts so many before a twin
_SIDES_AT_ONCE = 2000  # 6 MB, which the processor's cache holds


def suspects(
    db: Writer, database: Database, new: Sequence[Entry], identities: Sequence[SheetIdentity]
) -> tuple[Entry, ...]:
    """Return the other sheets that may be one piece with any of `new`, whose sketches are kept."""
    own, asked = _store(db, new, identities), [side for sheet in identities for side in sheet.sides]
    with db.transaction():
        sheet_of = {s["id"]: s["sheet_id"] for s in db.execute("SELECT id, sheet_id FROM sides")}
    if len(rows := sorted(sheet_of.keys() - own)) > _SUSPECTS_PER_SIDE * len(asked):
        parts = blocks(len(rows), max(_SIDES_AT_ONCE, _SUSPECTS_PER_SIDE * len(asked)))
        read = (_sketches(db, database, rows[part], sheet_of) for part in parts)
        likeness = np.hstack([_likeness(asked, sketches, len(parts)) for sketches in read])
        least = np.sort(np.nan_to_num(likeness, posinf=0))[:, -_SUSPECTS_PER_SIDE - 1, None]
        rows = [rows[n] for n in np.flatnonzero((likeness > least).any(axis=0))]
    with db.transaction():
        return db.entries({sheet_of[row] for row in rows})


def _sketches(
    db: Writer, database: Database, rows: Sequence[int], sheet_of: Mapping[int, int]
) -> list[bytes]:
    query = "SELECT side_id, crc32, data FROM sketches WHERE side_id BETWEEN ? AND ?"
    with db.transaction():
        found = {
            row: data
            for row, crc32, data in db.execute(query, rows[0], rows[-1])
            if isinstance(data, bytes) and checksum(data) == crc32
        }
        lacking = db.entries(sheet_of[row] for row in rows if row not in found)
    if lacking:
        found |= _store(db, lacking, database.identities(lacking))
    return [found.get(row, bytes(DIRECTION_BYTES)) for row in rows]  # or it has gone meanwhile


def _store(
    db: Writer, entries: Sequence[Entry], identities: Sequence[SheetIdentity]
) -> dict[int, bytes]:
    known = [side for sheet in identities for side in sheet.sides]
    rows = [side.row for entry in entries for side in entry.sides]
    prints = directions([side.fingerprint for side in known]).astype("<f4")
    sketches = {
        row: direction.tobytes() + sketched(side.landmarks).astype("<u4").tobytes()
        for row, direction, side in zip(rows, prints, known, strict=True)
    }
    statement = "REPLACE INTO sketches SELECT id, ?, ? FROM sides WHERE id = ?"
    with db.changing():  # another command may have removed a side meanwhile
        for row, data in sketches.items():
            db.execute(statement, checksum(data), data, row)
    return sketches


def _likeness(asked: Sequence[ScanIdentity], sketches: Sequence[bytes], parts: int) -> Floats:
    """Rate each pair by its best keypoints, as [asked, sketch]. Alike pixels rate infinite."""
    prints = np.frombuffer(b"".join(data[:DIRECTION_BYTES] for data in sketches), "<f4")
    ours = directions([side.fingerprint for side in asked])
    best = np.where(may_be_alike(ours, prints.reshape(len(sketches), -1)), np.inf, 0)
    words = [memoryview(data)[DIRECTION_BYTES:] for data in sketches]
    stored = np.frombuffer(b"".join(words), "<u4").reshape(-1, 4)
    asker = _owners([len(side.landmarks) for side in asked])
    owner = _owners([len(data) // (4 * stored.itemsize) for data in words])
    keypoints = np.concatenate([side.landmarks for side in asked])
    for i, j, likeness in rough_matches(keypoints, stored, parts):
        np.maximum.at(best, (asker[i], owner[j]), likeness)
    return best


def _owners(counts: Sequence[int]) -> NDArray[np.int32]:
    """Return each keypoint's side, from each side's number of keypoints."""
    return np.arange(len(counts), dtype=np.int32).repeat(counts)
