"""A sketch of each stored side, by which `add` finds the few sheets that a new one may repeat.

It holds the fingerprint's gist and two bits of each keypoint's terms, a fifth of their size.
Sketches are a cache, in blocks of many sides. A side that is in no sound block is compared in full,
and is sketched once there are enough such sides for a block.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from paperstruct.arrays import Floats, Indices
from paperstruct.database.entry import Entry
from paperstruct.database.storage.codec import checksum
from paperstruct.database.storage.writer import Writer
from paperstruct.features.identity import ScanIdentity, SheetIdentity
from paperstruct.features.identity.matching import Sketched, rough_matches, sketched
from paperstruct.features.identity.perceptual_hash import GIST, gists, may_be_alike

_SUSPECTS_PER_SIDE = 50  # chosen: among 20,000 sides, chance seldom puts so many before a twin
_MIN_BLOCK_SIDES = 40
_MAX_BLOCK_SIDES = 250  # 16 MB of whole pages
_KEYPOINTS_AT_ONCE = 400_000  # 6 MB, which the processor's cache holds
_SIDE = np.dtype([("id", "<i8"), ("keypoints", "<i4"), ("gist", GIST)])
_KEYPOINT = np.dtype(("<u4", 4))

Known = Mapping[Entry, SheetIdentity]


class _Sketches(NamedTuple):
    sides: NDArray[np.void]
    keypoints: Sketched  # of one side after the other


def suspects(db: Writer, new: Known) -> Known:
    """Return the other sheets that may be one piece with any of `new`."""
    with db.transaction():
        ids = db.execute("SELECT id, sheet_id FROM sides")
        size = db.execute("SELECT total(length(keypoints)) FROM sketches")[0][0]
    stored, sheets = np.array([*map(tuple, ids)], np.intp).reshape(-1, 2).T
    asked = _by_side(new)
    others = stored[~np.isin(stored, list(asked))]
    choosing = len(others) > _SUSPECTS_PER_SIDE * len(asked)
    rated, likeness = [stored[:0]], [np.zeros((len(asked), 0))]
    for sketches in _read(db, stored):
        rated.append(sketches.sides["id"])
        if choosing:
            likeness.append(_likeness([*asked.values()], sketches, int(size) // _KEYPOINT.itemsize))
    in_blocks = np.concatenate(rated)
    if choosing:
        likely = _most_alike(np.hstack(likeness), np.isin(in_blocks, others))
        others = others[np.isin(others, in_blocks[likely]) | ~np.isin(others, in_blocks)]
    with db.transaction():
        entries = [e for e in db.entries(sheets[np.isin(stored, others)].tolist()) if e not in new]
    older = dict(zip(entries, db.identities(entries), strict=True))
    read = _by_side(older) | asked
    _store(db, {row: read[row] for row in sorted(read.keys() - set(in_blocks.tolist()))})
    return older


def _by_side(sheets: Known) -> dict[int, ScanIdentity]:
    return {
        side.row: identity
        for entry, sheet in sheets.items()
        for side, identity in zip(entry.sides, sheet.sides, strict=True)
    }


def _store(db: Writer, sides: Mapping[int, ScanIdentity]) -> None:
    if len(sides) < _MIN_BLOCK_SIDES:
        return
    for rows in np.array_split(list(sides), 1 + len(sides) // _MAX_BLOCK_SIDES):
        block = [sides[row] for row in rows]
        index = np.zeros(len(rows), _SIDE)
        index["id"], index["keypoints"] = rows, [len(side.landmarks) for side in block]
        index["gist"] = gists([side.fingerprint for side in block])
        keypoints = np.concatenate([sketched(side.landmarks) for side in block])
        data = index.tobytes(), keypoints.astype(_KEYPOINT.base).tobytes()
        with db.changing():
            db.execute("INSERT INTO sketches VALUES (NULL, ?, ?, ?)", _checksum(*data), *data)


def _read(db: Writer, stored: Indices) -> Iterator[_Sketches]:
    """Yield some blocks at a time. One that is damaged, or mostly of past sides, is deleted."""
    blocks: list[_Sketches] = []
    present = set(stored.tolist())
    for (block,) in db.execute("SELECT id FROM sketches"):
        sketches = _block(db, block)
        ids = sketches.sides["id"].tolist() if sketches else []
        if sketches and 2 * len(present.intersection(ids)) > len(ids):
            blocks.append(sketches)
        else:
            with db.changing():
                db.execute("DELETE FROM sketches WHERE id = ?", block)
        if sum(len(each.keypoints) for each in blocks) > _KEYPOINTS_AT_ONCE:
            yield _Sketches(*map(np.concatenate, zip(*blocks, strict=True)))
            blocks = []
    if blocks:
        yield _Sketches(*map(np.concatenate, zip(*blocks, strict=True)))


def _block(db: Writer, block: int) -> _Sketches | None:
    query = "SELECT crc32, CAST(sides AS BLOB), CAST(keypoints AS BLOB) FROM sketches WHERE id = ?"
    for crc32, sides, keypoints in db.execute(query, block):
        if crc32 == _checksum(sides, keypoints):
            return _Sketches(np.frombuffer(sides, _SIDE), np.frombuffer(keypoints, _KEYPOINT))
    return None


def _checksum(sides: bytes, keypoints: bytes) -> int:
    """Cover the layout too, so that a block in another one is made again."""
    return checksum(sides) ^ checksum(keypoints) ^ _SIDE.itemsize


def _likeness(asked: Sequence[ScanIdentity], sketches: _Sketches, total: int) -> Floats:
    """Rate each pair by its best keypoints, as [asked, sketch]. Alike pixels rate infinite."""
    ours = gists([side.fingerprint for side in asked])
    best = np.where(may_be_alike(ours, sketches.sides["gist"]), np.inf, 0)
    asker = np.arange(len(asked)).repeat([len(side.landmarks) for side in asked])
    ends = sketches.sides["keypoints"].cumsum()
    keypoints = np.concatenate([side.landmarks for side in asked])
    for i, j, likeness in rough_matches(keypoints, sketches.keypoints, total):
        np.maximum.at(best, (asker[i], ends.searchsorted(j, "right")), likeness)
    return best


def _most_alike(likeness: Floats, wanted: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Return which of the `wanted` sketches are among some asked side's best."""
    likeness = np.where(wanted, likeness, 0)
    ranked = np.sort(np.nan_to_num(likeness, posinf=0))[:, ::-1]
    least = ranked[:, _SUSPECTS_PER_SIDE:].max(axis=1, initial=0, keepdims=True)
    return np.asarray((likeness > least).any(axis=0))
