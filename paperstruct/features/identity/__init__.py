"""Whether two scans show the same paper: one file, the same pixels, or one piece scanned twice."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum

from paperstruct.features.identity.formation import Formation, Keypoints
from paperstruct.features.identity.perceptual_hash import alike_pairs, same_pixels
from paperstruct.features.identity.registration import same_piece_pairs
from paperstruct.features.signature import Signature

__all__ = ["Relation", "ScanIdentity", "SheetIdentity", "relations", "same_piece_pairs"]


class Relation(IntEnum):
    """How two sheets are the same paper. Each implies those before it."""

    SAME_PIECE = 1
    SAME_PIXELS = 2
    SAME_FILE = 3


@dataclass(frozen=True, eq=False)
class ScanIdentity:
    """All that a scan is known by. Its formation is read only if its keypoints match."""

    scan_key: tuple[str, int] | None  # its file's SHA-256 and its page
    fingerprint: str
    landmarks: Keypoints
    read_formation: Callable[[], Formation]

    @classmethod
    def of(cls, side: Signature, scan_key: tuple[str, int] | None = None) -> "ScanIdentity":
        return cls(scan_key, side.fingerprint, side.landmarks, lambda: side.formation)

    @property
    def formation(self) -> Formation:
        return self.read_formation()


@dataclass(frozen=True, eq=False)
class SheetIdentity:
    sides: tuple[ScanIdentity, ...]


def relations(
    a: Sequence[SheetIdentity], b: Sequence[SheetIdentity] | None = None
) -> dict[tuple[int, int], Relation]:
    """Return the closest relation of each `a[i]` and `b[j]` that have one, by (i, j) in order.

    Without `b`, pairs are sought within `a`, and i < j.
    """
    found = dict.fromkeys(same_piece_pairs(a, b), Relation.SAME_PIECE)
    for i, j, relation in _same_scans(a, b):
        if b is not None or i < j:
            found[i, j] = max(relation, found.get((i, j), relation))
    return dict(sorted(found.items()))


def _same_scans(
    a: Sequence[SheetIdentity], b: Sequence[SheetIdentity] | None
) -> Iterator[tuple[int, int, Relation]]:
    ours, theirs = (
        [(n, side) for n, sheet in enumerate(each) for side in sheet.sides]
        for each in (a, a if b is None else b)
    )
    by_file: dict[tuple[str, int] | None, list[int]] = {}
    for j, side in theirs:
        by_file.setdefault(side.scan_key, []).append(j)
    for i, side in ours:
        if side.scan_key:
            yield from ((i, j, Relation.SAME_FILE) for j in by_file.get(side.scan_key, ()))
    first, second = ([side.fingerprint for _, side in each] for each in (ours, theirs))
    for x, y in alike_pairs(first, None if b is None else second):
        if same_pixels(first[x], second[y]):
            yield ours[x][0], theirs[y][0], Relation.SAME_PIXELS
        # In transmitted light, a sheet's back can be the very mirror image of its front.
        elif same_pixels(first[x], second[y], turned=True):
            yield ours[x][0], theirs[y][0], Relation.SAME_PIECE
