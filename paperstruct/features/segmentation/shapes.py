"""Plain geometry on masks that have one value for each square millimetre."""

import cv2
import numpy as np

from paperstruct.arrays import Mask


def grown(mask: Mask, by_mm: int) -> Mask:
    return np.asarray(cv2.dilate(mask.astype(np.uint8), np.ones((2 * by_mm + 1,) * 2)) > 0)


def shrunk(mask: Mask, by_mm: int) -> Mask:
    """Erode a mask, also from the picture's frame."""
    return cv2.erode(mask.astype(np.uint8), np.ones((2 * by_mm + 1,) * 2), borderValue=(0,)) > 0


def hull(mask: Mask) -> Mask:
    """Return the convex hull of a mask that is not empty."""
    filled = np.zeros(mask.shape, np.uint8)
    cv2.fillConvexPoly(filled, cv2.convexHull(cv2.findNonZero(mask.astype(np.uint8))), 1)
    return filled > 0


def extent(mask: Mask) -> tuple[int, int]:
    """Return the width and height of the bounding box."""
    *_, width, height = cv2.boundingRect(mask.astype(np.uint8))
    return width, height


def largest_rectangle(mask: Mask) -> tuple[int, int, int, int]:
    """Return x, y, width and height of the largest rectangle inside. A squat one counts more."""
    columns = np.arange(mask.shape[1])
    height, left = np.zeros((2, mask.shape[1]), int)
    right, best, found = np.full(mask.shape[1], mask.shape[1]), 0.0, (0, 0, 0, 0)
    for y, row in enumerate(mask):
        starts = np.maximum.accumulate(np.where(row, 0, columns + 1))
        ends = np.minimum.accumulate(np.where(row, len(row), columns)[::-1])[::-1]
        height = (height + 1) * row
        left = np.maximum(left, starts) * row
        right = np.where(row, np.minimum(right, ends), len(row))
        width = right - left
        merit = height * width * np.sqrt(np.minimum(height, width))
        if merit[x := merit.argmax()] > best:
            best = merit[x]
            found = int(left[x]), int(y + 1 - height[x]), int(width[x]), int(height[x])
    return found


def components(mask: Mask, min_area_mm2: int) -> list[Mask]:
    """Split a mask into its connected parts, and leave out the smaller."""
    _, labels = cv2.connectedComponents(mask.astype(np.uint8), connectivity=4)
    sizes = np.bincount(labels.ravel())
    return [labels == label for label in np.flatnonzero(sizes >= min_area_mm2) if label]
