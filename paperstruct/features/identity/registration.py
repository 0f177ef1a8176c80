"""Whether two sheets are one piece of paper, however it was turned, trimmed or scanned.

Keypoints that look alike propose a registration of the two sides. The two are one piece if their
formation then agrees all over the paper that both show.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

import cv2
import numpy as np
from numpy.typing import NDArray

from paperstruct.arrays import Image, Indices
from paperstruct.features.identity.formation import (
    KEYPOINT,
    PITCH_MM,
    UNSEEN,
    Formation,
    Keypoints,
    clouds_of,
)
from paperstruct.features.identity.matching import matches, matches_within

_MAX_TRIES = 3  # chosen: proposals for a pair of sides; twice as many failures end a side's search
_REACHES_MM = (6, 15, 40)  # chosen: each fit is good enough to start the next, 2.5 times as wide
_ROOM_TO_TURN = 1.7  # chosen: a turned square reaches 1.41 times as far, and the fit moves it
_PATCH_MM = 4.0  # chosen: smaller than the bare paper within a watermark or between lines of print
# fitted: of three patches in four; watermarks gave up to 0.52, rescans from 0.79
_MIN_PATCH_CORRELATION = 0.6
_MIN_CERTAINTY = 12.0  # chosen: Fisher's z times the root of the mm2, about in standard errors


class HasFormation(Protocol):
    """What is needed of a `Signature`. Its formation is read only if its keypoints match."""

    @property
    def landmarks(self) -> Keypoints: ...
    @property
    def formation(self) -> Formation: ...


class HasSides(Protocol):
    """What is needed of a `Sheet`."""

    @property
    def sides(self) -> Sequence[HasFormation]: ...


class Agreement(NamedTuple):
    """How two formations agree once they are registered."""

    throughout: float = 0.0  # the lower quartile of the patches' correlations
    certainty: float = 0.0
    linear: Image | None = None  # the 2 x 2 map from our x and y to theirs

    @property
    def one_piece(self) -> bool:
        return self.throughout >= _MIN_PATCH_CORRELATION and self.certainty >= _MIN_CERTAINTY


class _Index(NamedTuple):
    """The keypoints of many sheets in one array."""

    sides: list[HasFormation]
    keypoints: Keypoints
    ends: Indices  # of each side's keypoints
    sheet: NDArray[np.integer]  # of each keypoint, in the smallest type

    @classmethod
    def of(cls, sheets: Sequence[HasSides]) -> "_Index":
        sides = [side for sheet in sheets for side in sheet.sides]
        each = [side.landmarks for side in sides]
        counts = [len(keypoints) for keypoints in each]
        numbers = np.arange(len(sheets), dtype=np.min_scalar_type(len(sheets)))
        sheet = numbers.repeat([len(sheet.sides) for sheet in sheets]).repeat(counts)
        return cls(sides, np.concatenate([np.zeros(0, KEYPOINT), *each]), np.cumsum(counts), sheet)

    def owners(self, rows: Indices) -> Iterator[tuple[int, int, int]]:
        """Yield each row with its side and its sheet."""
        sides = self.ends.searchsorted(rows, "right")
        return zip(rows.tolist(), sides.tolist(), self.sheet[rows].tolist(), strict=True)


def same_piece_pairs(
    sheets_a: Sequence[HasSides], sheets_b: Sequence[HasSides] | None = None
) -> list[tuple[int, int]]:
    """Find the sheets that are one piece of paper.

    They may lie at any angle or either way up, and differ in resolution, but their scans must share
    some paper. Time grows with the number of sheets, not of pairs.

    Parameters
    ----------
    sheets_a, sheets_b
        Without `sheets_b`, pairs are sought within `sheets_a`, and i < j.

    Returns
    -------
    list of tuple
        Each (i, j), in order, for which `sheets_a[i]` and `sheets_b[j]` are one piece.
    """
    if not sheets_a or (sheets_b is not None and not sheets_b):
        return []
    a = _Index.of(sheets_a)
    b = a if sheets_b is None else _Index.of(sheets_b)
    found: set[tuple[int, int]] = set()
    tried, failed = Counter[tuple[int, int]](), Counter[int]()
    rows, columns = (
        matches_within(a.keypoints, a.sheet) if a is b else matches(a.keypoints, b.keypoints)
    )
    for pair in zip(a.owners(rows), b.owners(columns), strict=True):
        (i, j), sides, sheets = zip(*pair, strict=True)
        if sheets in found or tried[sides] == _MAX_TRIES or failed[sides[0]] == 2 * _MAX_TRIES:
            continue
        tried[sides] += 1
        ours, theirs = a.sides[sides[0]].formation, b.sides[sides[1]].formation
        if agreement(ours, theirs, a.keypoints[i], b.keypoints[j]).one_piece:
            found.add(sheets)
        else:
            failed[sides[0]] += 1
    return sorted(found)


def linear_map(ours: HasFormation, theirs: HasFormation) -> Image | None:
    """Return how lengths in our scan lie in theirs, with y down, if the two show one piece."""
    here, there = ours.landmarks, theirs.landmarks
    proposals = np.transpose(matches(here, there))[: 2 * _MAX_TRIES]
    fits = (agreement(ours.formation, theirs.formation, here[i], there[j]) for i, j in proposals)
    fitting = (fit for fit in fits if fit.one_piece)
    return max(fitting, key=lambda fit: fit.certainty, default=Agreement()).linear


def agreement(ours: Formation, theirs: Formation, here: np.void, there: np.void) -> Agreement:
    """Register two formations from a pair of keypoints outwards, and measure their agreement."""
    warp = _initial_warp(here, there)
    stop = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 1e-3)
    for reach_mm in _REACHES_MM:
        window, corner = _window(ours, here, reach_mm)
        room, origin = _window(theirs, there, _ROOM_TO_TURN * reach_mm)
        other = clouds_of(room)
        warp[:, 2] += warp[:, :2] @ corner - origin
        try:
            fit, _ = cv2.findTransformECC(
                clouds_of(window), other, warp, cv2.MOTION_AFFINE, stop, np.empty(0, np.uint8), 1
            )
        except cv2.error:  # its way of saying that no fit was found
            return Agreement()
        if not fit > _MIN_PATCH_CORRELATION / 2:
            return Agreement()
        to_theirs = warp.copy()
        warp[:, 2] -= warp[:, :2] @ corner - origin
    flags, size = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP, window.shape[::-1]
    registered, seen = (
        np.asarray(cv2.warpAffine(image, to_theirs, size, flags=flags), np.float32)
        for image in (other, (room != UNSEEN).astype(np.float32))
    )
    found = _agreement(clouds_of(window), registered, (window != UNSEEN) & (seen > 0.5))
    return found._replace(linear=to_theirs[:, :2])


def _window(
    formation: Formation, keypoint: np.void, reach_mm: float
) -> tuple[Formation, NDArray[np.intp]]:
    """Return the square around a keypoint, and its corner as (x, y)."""
    reach, centre = round(reach_mm / PITCH_MM), (round(keypoint["x"]), round(keypoint["y"]))
    x, y = corner = np.maximum(np.subtract(centre, reach), 0)
    return formation[y : centre[1] + reach + 1, x : centre[0] + reach + 1], corner


def _agreement(ours: Image, theirs: Image, shared: NDArray[np.bool_]) -> Agreement:
    """Correlate two registered formations by patches: print and watermarks agree only in places."""
    products = np.dstack([ours * theirs, ours * ours, theirs * theirs])
    if not shared.any():
        return Agreement()
    patch = round(_PATCH_MM / PITCH_MM)
    local = cv2.blur(products * shared[..., None], (patch, patch))[shared]
    patches, whole = (
        sums[..., 0] / np.sqrt(np.maximum(sums[..., 1] * sums[..., 2], 1e-9))
        for sums in (local, products[shared].sum(axis=0))
    )
    z = math.atanh(np.clip(whole, 0, 0.99))
    return Agreement(float(np.quantile(patches, 0.25)), z * math.sqrt(shared.sum()) * PITCH_MM)


def _initial_warp(here: np.void, there: np.void) -> Image:
    """Return the affine map from the cells around one keypoint to those around the other."""

    def turn(angle: float) -> NDArray[np.float64]:
        return np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])

    mirror = np.diag([1, 1 if here["odd"].astype(int) @ there["odd"] >= 0 else -1])
    linear = turn(there["bearing"]) @ mirror @ turn(-here["bearing"])
    shift = (there["x"], there["y"]) - linear @ (here["x"], here["y"])
    return np.column_stack([linear, shift]).astype(np.float32)
