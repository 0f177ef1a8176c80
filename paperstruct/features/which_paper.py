"""Decide which parts of a picture are the sheet, and stop where a person would have to ask.

Outlines suggest the parts, and the marks settle what they are. Marks go on across a fold and under
a stain, and they end at another paper's edge.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from paperstruct.arrays import Mask
from paperstruct.errors import UnusableScanError
from paperstruct.features.measurement import Measurement, measure
from paperstruct.features.segmentation.edge_lines import MIN_PIECE_MM2, outlined_pieces
from paperstruct.features.segmentation.ink_mask import HIGHLIGHT, clean
from paperstruct.features.segmentation.outline import (
    EDGE_MM,
    LIKE_SIZE,
    MIN_STEP,
    Overview,
    Part,
    divide,
    patches,
)
from paperstruct.features.segmentation.picture import CELLS_PER_MM, Picture
from paperstruct.features.segmentation.shapes import extent, grown, hull, largest_rectangle, shrunk
from paperstruct.features.settings import DEFAULT_SETTINGS
from paperstruct.scan.model import Region
from paperstruct.scan.usability import MIN_SIDE_MM

_TWO_LAYERS_TEXTURE_RATIO = 1.15  # derived: what a second layer adds, if it is about half as rough
_MAX_TINT_CONTRAST = 0.4  # chosen: in log brightness; a second layer of paper takes more light
_MIN_HOLE_CONTRAST = 0.7  # chosen: in log brightness; holes and solid ink differ so from paper
_MAX_MARKS_ENDED_BY_CHANCE = 2  # chosen: between two parts of one written sheet
_MIN_STRIP_SHARE = 0.8  # chosen: of a sheet's width or height, for a band or a margin that spans it


class SeveralPapersError(UnusableScanError):
    """A scan shows several papers. `regions` has a rectangle on each, the smallest paper first."""

    def __init__(self, name: str, regions: list[Region]) -> None:
        choices = " or ".join(f"({n}) --region {region}" for n, region in enumerate(regions, 1))
        problem = (
            f"shows more than one paper; choose the one that is meant with {choices}."
            " `inspect --plot` draws them. If the light passed through two, scan that one alone"
        )
        super().__init__(name, [problem])
        self.args, self.regions = (name, regions), regions


class _Continuity(NamedTuple):
    """What becomes of the marks at the border between a part and the sheet."""

    shared: int
    ended: int  # the marks that only one of them has...
    own: int  # ...and those among them that are the part's
    featureless: bool  # neither shows a mark, so that there is nothing to choose

    @property
    def clearly_end(self) -> bool:
        """Whether the marks show another paper by themselves, without an outline's help."""
        return self.ended > max(self.shared, _MAX_MARKS_ENDED_BY_CHANCE)


_Across = Callable[[Part, Part], _Continuity]


def find_sheet(picture: Picture) -> Mask:
    """Return the sheet by the square millimetre, or raise `SeveralPapersError`."""
    view = Overview.of(picture)
    parts = sorted(divide(view), key=lambda part: -part.claim)
    if not parts:
        return np.zeros_like(view.textured)
    main, others, across = parts[0], parts[1:], _across_borders(picture)
    rivals = [part for part in others if _is_rival(part, main, across)]
    joined = (part for part in others if part not in rivals and _belongs(part, main, across))
    sheet = sum((part.inside for part in joined), main.inside)

    ground, pieces = _pieces_on_blank(picture, view, main, others)
    for piece in pieces:
        marks = across(piece, ground)
        if piece.written and piece.area_mm2 > ground.area_mm2:  # a page on a mount
            sheet = sheet & piece.inside if marks.ended > marks.shared else sheet
        elif 2 * marks.ended > marks.shared:
            main, rivals = ground, [*rivals, piece]
    if not (rivals or main.written):
        main, rivals = _pieces_by_grain(view, main, across)
    if rivals:
        papers = sorted([main, *rivals], key=lambda part: part.area_mm2)
        raise SeveralPapersError(picture.scan.name, [_region_on(part, picture) for part in papers])
    return sheet


def _across_borders(picture: Picture) -> _Across:
    """Return a function that compares two parts' marks, and measures each part once."""

    @cache
    def measured(part: Part) -> Measurement:
        return measure(clean(picture, part.inside), picture.scan, DEFAULT_SETTINGS)

    def across(part: Part, main: Part) -> _Continuity:
        ours, own = measured(part).marks_in(measured(main))
        theirs, lost = measured(main).marks_in(measured(part))
        own = 0 if part.written else own  # writing leaves peaks too
        featureless = not (measured(part).found.depth or measured(main).found.depth)
        return _Continuity(ours + theirs, own + lost, own, featureless)

    return across


def _is_rival(part: Part, main: Part, across: _Across) -> bool:
    """Whether a part is another paper that could as well be the exhibit."""
    like_size = _is_large(part, main) and (part.written or not (main.written or _under(part, main)))
    strip = max(np.divide(extent(part.inside), extent(main.inside))) > _MIN_STRIP_SHARE
    on_blank = not (main.written or strip) and _could_be_a_piece(part, main)
    if not (_has_room(part.inside) and (like_size or on_blank)):
        return False
    marks = across(part, main)
    if not (on_blank or _lies_apart(part, main)):  # shading, folds and bands divide one sheet too
        return marks.clearly_end
    # Where the light passes through two papers, the marks of the lower one go on.
    darker = main.brightness - part.brightness
    second_sign = marks.own > 0 or part.texture > _TWO_LAYERS_TEXTURE_RATIO * main.texture
    two_layers = darker > (2 * MIN_STEP if second_sign else _MAX_TINT_CONTRAST)
    return not marks.featureless and (two_layers or 2 * marks.ended >= marks.shared)


def _belongs(part: Part, main: Part, across: _Across) -> bool:
    """Whether a part is more of the sheet. Stains, labels, mounts and other leaves are not."""
    alike = part.looks_like(main)
    if not _has_room(part.inside):
        return bool(alike and hull(main.inside)[part.inside].mean() > 0.5)
    if not (part.cloudy and (alike or _is_large(part, main))):
        return False
    marks = across(part, main)
    if marks.shared == marks.ended:
        return not _under(part, main)
    return marks.shared > marks.ended


def _pieces_on_blank(
    picture: Picture, view: Overview, main: Part, others: list[Part]
) -> tuple[Part, list[Part]]:
    """Return the main part's blank ground, and the pieces that thin lines outline on it."""
    nothing = np.zeros_like(main.inside)
    known = sum((part.inside for part in others if _has_room(part.inside)), nothing)
    lined = [p for p in outlined_pieces(picture.cells, main.inside) if known[p].mean() < 0.5]
    around = main.inside & ~sum((grown(piece, 2 * EDGE_MM) for piece in lined), nothing)
    if not (lined and _has_room(around)) or (ground := view.part(around)).written:
        return main, []
    return ground, [piece for piece in map(view.part, lined) if _could_be_a_piece(piece, ground)]


def _pieces_by_grain(view: Overview, main: Part, across: _Across) -> tuple[Part, list[Part]]:
    """Return a blank part's ground, and a piece on it whose edge is too faint to follow."""
    for patch in patches(view, main):
        around = main.inside & ~grown(patch.inside, 2 * EDGE_MM)
        if _has_room(around):
            marks = across(patch, ground := view.part(around))
            # Clipping and fine print change the grain too, but they hide marks on one side only.
            if marks.clearly_end and 0 < marks.own < marks.ended:
                return ground, [patch]
    return main, []


def _has_room(inside: Mask) -> bool:
    """Whether the smallest sample fits in, with its outline."""
    return bool(shrunk(inside, MIN_SIDE_MM // 2 - EDGE_MM).any())


def _lies_apart(part: Part, main: Part) -> bool:
    """Whether it neither touches the main part nor runs right across the picture."""
    across = max(np.divide(extent(part.inside), part.inside.shape[::-1])) > _MIN_STRIP_SHARE
    return not (across or (grown(part.inside, 2 * EDGE_MM) & main.inside).any())


def _is_large(part: Part, main: Part) -> bool:
    return part.cloudy and part.area_mm2 > LIKE_SIZE * main.area_mm2


def _under(part: Part, main: Part) -> bool:
    return bool(hull(part.inside)[main.inside].mean() > _MIN_STRIP_SHARE)


def _could_be_a_piece(part: Part, ground: Part) -> bool:
    """Whether it is large enough, and is neither a hole nor solid ink."""
    contrast = abs(part.brightness - ground.brightness)
    clear = part.brightness > np.log(HIGHLIGHT) and not part.written
    hole = not part.cloudy and (clear or contrast > _MIN_HOLE_CONTRAST)
    return part.area_mm2 > MIN_PIECE_MM2 and not hole


def _region_on(part: Part, picture: Picture) -> Region:
    """Return the largest rectangle on a part in whole mm, widened if need be to the least size."""
    closed = shrunk(grown(part.inside, EDGE_MM), EDGE_MM) | part.inside
    box = picture.region(*np.multiply(largest_rectangle(closed), CELLS_PER_MM))
    whole, start = np.floor(picture.scan.size_mm), np.ceil([box.x_mm, box.y_mm])
    end = np.floor([box.x_mm + box.width_mm, box.y_mm + box.height_mm])
    size = np.maximum(np.minimum(end, whole) - start, MIN_SIDE_MM)
    start = np.clip((start + end - size + 1) // 2, 0, whole - size)
    return Region(*start.tolist(), *size.tolist())
