"""Outlines that show only as a thin line: a paper's edge or shadow, on a ground as bright."""

from collections.abc import Iterator

import cv2
import numpy as np
from cv2.typing import MatLike
from numpy.typing import NDArray

from paperstruct.features.outline import CELL_MM
from paperstruct.features.spectrum import Image

_PER_MM = round(1 / CELL_MM)  # derived
_STEEP = 3.0  # derived: of the median slope, which noise exceeds so far in 1 cell of 500
_FAINTEST = 0.05  # derived: Sobel's slope of a step of 2%, where clipping leaves no noise
_WORD_MM = 2.0  # chosen: what is steep over a square as wide is lettering; an edge is half that
_STRAIGHT_MM = 5.0  # chosen: longer than the strokes of letters, and shorter than a tear's bends
_DIRECTIONS = 16  # derived: so that such a stretch fits within a line's width in one of them
_CLOSED = 0.75  # chosen: the share of its hull that a torn outline follows
_OPEN = _CLOSED / 2  # derived: a shadow falls on two sides of four
_TRIANGULAR = 0.8  # chosen: of the least triangle around it, for the hull of two sides of a paper


def outlined(cells: Image, least_mm: float) -> Iterator[NDArray[np.bool_]]:
    """What each outline encloses, on a grid of 1 mm, from log brightness in cells of `CELL_MM`."""
    smooth = cv2.GaussianBlur(cells, (0, 0), 0.7)
    slope = cv2.magnitude(cv2.Sobel(smooth, -1, 1, 0), cv2.Sobel(smooth, -1, 0, 1))
    steep = (slope > max(_STEEP * float(np.median(slope[::3, ::3])), _FAINTEST)).astype(np.uint8)
    lines = cv2.morphologyEx(steep, cv2.MORPH_CLOSE, _square(0.5))
    found = list(_hulls(lines, least_mm, loops=True))
    straight = _straight(lines)
    mended = cv2.morphologyEx(lines, cv2.MORPH_CLOSE, _square(_STRAIGHT_MM))  # where it fades
    broken = (h for h in _hulls(mended, least_mm, loops=True) if _traced(h, straight) > _OPEN)
    for hull in (*broken, *map(_completed, _hulls(straight, least_mm, loops=False))):
        if not any(_is_again(hull, earlier) for earlier in found):
            found.append(hull)
    for outline in found:
        inside = np.zeros(cells.shape, np.uint8)
        cv2.fillConvexPoly(inside, outline, 1)
        yield np.asarray(cv2.erode(inside[::_PER_MM, ::_PER_MM], np.ones((3, 3))) > 0)


def _straight(lines: MatLike) -> MatLike:
    """The straight stretches, without the writing that touches them, and with small gaps closed."""
    thin = cv2.subtract(lines, cv2.morphologyEx(lines, cv2.MORPH_OPEN, _square(_WORD_MM)))
    kept, half = np.zeros_like(thin), round(_STRAIGHT_MM * _PER_MM / 2)
    for turn in np.exp(1j * np.pi * np.arange(_DIRECTIONS) / _DIRECTIONS):
        along = np.rint(turn * np.arange(-half, half + 1, 2))
        stretch = np.zeros((2 * half + 1,) * 2, np.uint8)
        stretch[half + along.imag.astype(int), half + along.real.astype(int)] = 1
        kept = np.maximum(kept, cv2.dilate(cv2.erode(thin, stretch, borderValue=(0,)), stretch))
    return cv2.dilate(kept, _square(_WORD_MM))


def _hulls(lines: MatLike, least_mm: float, *, loops: bool) -> Iterator[MatLike]:
    """The convex hulls of the loops, or of the whole lines, that run along enough of their rims."""
    contours, tree = cv2.findContours(lines, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    for index, contour in enumerate(contours):
        if (tree[0, index, 3] >= 0) != loops:
            continue
        x, y, width, height = cv2.boundingRect(contour)
        if min(width, height) < least_mm * _PER_MM:
            continue
        hull = cv2.convexHull(contour)
        line = cv2.polylines(np.zeros((height, width), np.uint8), [contour - (x, y)], True, 1)
        wide = min(cv2.minAreaRect(hull)[1]) > least_mm * _PER_MM
        if wide and _traced(hull - (x, y), line) > (_CLOSED if loops else _OPEN):
            yield hull


def _traced(hull: MatLike, lines: MatLike) -> float:
    """The share of a hull's rim that has a line beside it."""
    rim = cv2.polylines(np.zeros_like(lines), [hull], True, 1)
    return float(cv2.dilate(lines, _square(_WORD_MM))[rim > 0].mean())


def _completed(hull: MatLike) -> MatLike:
    """A shadow falls on two sides of a paper. The other two are taken to run parallel to them."""
    area, triangle = cv2.minEnclosingTriangle(np.asarray(hull, np.float32))
    if cv2.contourArea(hull) < _TRIANGULAR * area:
        return hull
    points = triangle.reshape(3, 2)
    opposite = np.linalg.norm(np.roll(points, 1, 0) - np.roll(points, -1, 0), axis=1)
    ends = np.delete(points, opposite.argmax(), axis=0)
    across = np.rint(ends.sum(axis=0) - hull).astype(np.int32)
    return cv2.convexHull(np.vstack([hull, across]))


def _is_again(hull: MatLike, earlier: MatLike) -> bool:
    """Whether they have most of their areas in common."""
    shared, _ = cv2.intersectConvexConvex(hull, earlier)
    return shared > max(cv2.contourArea(hull), cv2.contourArea(earlier)) / 2


def _square(mm: float) -> NDArray[np.uint8]:
    return np.ones((round(mm * _PER_MM) | 1,) * 2, np.uint8)
