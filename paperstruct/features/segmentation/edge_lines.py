"""Find pieces that show only by a thin line, such as their edge or their shadow."""

from collections.abc import Iterator

import cv2
import numpy as np

from paperstruct.arrays import Image, Mask
from paperstruct.features.segmentation.picture import means_by_mm
from paperstruct.features.segmentation.shapes import components, grown, hull, shrunk
from paperstruct.filters import median

MIN_PIECE_MM2 = 120  # derived: what is left of a piece of 15 mm inside its outline
_MIN_SLOPE = 0.03  # derived: Sobel's RMS slope over 3 mm, at a step of 2.5%
_CONTRASTS = (27, 9, 3, 1)  # chosen: so that a crease does not spoil a plainer outline
_MIN_COHERENCE = 0.3  # chosen: the share of the slopes' power that lies one way; lettering has less
_MIN_LINED_SHARE = 0.5  # derived: of an outline; a shadow falls on two of a piece's four sides
_CLOSED_SHARE = 0.85  # chosen: of an outline, beyond which no side is missing


def outlined_pieces(cells: Image, among: Mask) -> Iterator[Mask]:
    """Yield the places that a line mostly surrounds, from log brightness in cells.

    The plainest come first, and none overlaps an earlier one.
    """
    smooth = cv2.GaussianBlur(cells, (0, 0), 0.7)
    dx, dy = cv2.Sobel(smooth, -1, 1, 0), cv2.Sobel(smooth, -1, 0, 1)
    xx, yy, xy = (cv2.blur(means_by_mm(product), (3, 3)) for product in (dx * dx, dy * dy, dx * dy))
    one_way, power = np.hypot(xx - yy, 2 * xy), xx + yy  # from the structure tensor
    # A line must add as much power as the paper's own slopes have.
    least = max(median(power[among]), _MIN_SLOPE**2)
    taken = np.zeros_like(among)
    for contrast in _CONTRASTS:
        lines = one_way > contrast * least
        lettering = (power > (1 + contrast) * least) & (one_way < _MIN_COHERENCE * power)
        clear = grown(lines & ~grown(lettering, 1), 2)
        for line in components(grown(lines, 1), MIN_PIECE_MM2):
            if (line & taken).any():
                continue
            piece = _surrounded(line & lines, line & clear)
            if piece.sum() > MIN_PIECE_MM2:
                taken |= piece
                yield piece


def _surrounded(line: Mask, clear: Mask) -> Mask:
    """Return what a line surrounds, or nothing. `clear` is its surroundings, without lettering."""
    inside = hull(line)
    border = inside & grown(~inside, 1)
    hollow = shrunk(inside, 3) & ~clear
    if not hollow.any() or clear[border].sum() <= _MIN_LINED_SHARE * border.sum():
        return np.zeros_like(line)
    if grown(line, 2)[border].mean() < _CLOSED_SHARE:  # the missing sides lie opposite the others
        centre, _ = cv2.minEnclosingCircle(cv2.findNonZero(line.astype(np.uint8)))
        half_turn = cv2.getRotationMatrix2D(centre, 180, 1)
        opposite = cv2.warpAffine(inside.astype(np.uint8), half_turn, inside.shape[::-1])
        inside = hull(inside | (opposite > 0))
    return shrunk(inside, 2)
