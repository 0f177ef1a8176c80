"""A sketch of each stored side, by which `add` finds the few sheets that a new one may repeat.

It holds the fingerprint and two bits of each keypoint's terms, a fifth of their size. Sketches are
a cache: one that is missing or damaged is made from the signature.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from paperstruct.database.database import Database
from paperstruct.database.entry import Entry
from paperstruct.database.storage.codec import checksum
from paperstruct.database.storage.writer import Writer
from paperstruct.features.identity import ScanIdentity, SheetIdentity
from paperstruct.features.identity.matching import rough_matches, sketched
from paperstruct.features.identity.perceptual_hash import alike_pairs

_SUSPECTS_PER_SIDE = 50  # chosen: among 20,000 sides, chance seldom puts so many before a twin
_SHEETS_PER_COMMIT = 500


def suspects(
    db: Writer, database: Database, new: Sequence[Entry], identities: Sequence[SheetIdentity]
) -> tuple[Entry, ...]:
    """Return the other sheets that may be one piece with any of `new`, whose sketches are kept."""
    own = _store(db, new, identities)
    query = "SELECT id, sheet_id, crc32, data FROM sides LEFT JOIN sketches ON id = side_id"
    with db.transaction():
        sides = [side for side in db.execute(query) if side["id"] not in own]
        sheet_of = {side["id"]: side["sheet_id"] for side in sides}
        sketches = {
            row: data
            for row, _, crc32, data in sides
            if isinstance(data, bytes) and checksum(data) == crc32
        }
        lacking = db.entries(sheet_of[row] for row in sheet_of.keys() - sketches.keys())
    for start in range(0, len(lacking), _SHEETS_PER_COMMIT):
        some = lacking[start : start + _SHEETS_PER_COMMIT]
        sketches |= _store(db, some, database.identities(some))
    rows, asked = list(sheet_of), [side for sheet in identities for side in sheet.sides]
    if len(rows) > _SUSPECTS_PER_SIDE * len(asked):
        rows = [rows[n] for n in _likeliest(asked, [sketches[row] for row in rows])]
    with db.transaction():
        return db.entries(sheet_of[row] for row in rows)


def _store(
    db: Writer, entries: Sequence[Entry], identities: Sequence[SheetIdentity]
) -> dict[int, bytes]:
    sketches = {
        side.row: f"{known.fingerprint}\n".encode()
        + sketched(known.landmarks).astype("<u4").tobytes()
        for entry, sheet in zip(entries, identities, strict=True)
        for side, known in zip(entry.sides, sheet.sides, strict=True)
    }
    statement = "REPLACE INTO sketches SELECT id, ?, ? FROM sides WHERE id = ?"
    with db.changing():  # another command may have removed a side meanwhile
        for row, data in sketches.items():
            db.execute(statement, checksum(data), data, row)
    return sketches


def _likeliest(asked: Sequence[ScanIdentity], sketches: Sequence[bytes]) -> set[int]:
    """Return the sketches of the same pixels, and those with the keypoints most like a side's."""
    prints = [data[: data.index(b"\n")].decode() for data in sketches]
    found = {j for _, j in alike_pairs([side.fingerprint for side in asked], prints)}
    words = [memoryview(data)[len(text) + 1 :] for data, text in zip(sketches, prints, strict=True)]
    stored = np.frombuffer(b"".join(words), "<u4").reshape(-1, 4)
    asker = _owners([len(side.landmarks) for side in asked])
    owner = _owners([len(data) // (4 * stored.itemsize) for data in words])
    best = np.zeros((len(asked), len(sketches)))
    for i, j, likeness in rough_matches(np.concatenate([s.landmarks for s in asked]), stored):
        np.maximum.at(best, (asker[i], owner[j]), likeness)
    for side in best:
        first = np.argsort(-side, kind="stable")[:_SUSPECTS_PER_SIDE]
        found.update(first[side[first] > 0].tolist())
    return found


def _owners(counts: Sequence[int]) -> NDArray[np.int32]:
    """Return each keypoint's side, from each side's number of keypoints."""
    return np.arange(len(counts), dtype=np.int32).repeat(counts)
