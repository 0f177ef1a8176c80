"""Divide a picture into parts along its steps in brightness, on a grid of 1 mm."""

from dataclasses import dataclass

import cv2
import numpy as np

from paperstruct.arrays import Image, Mask
from paperstruct.features.segmentation.edge_lines import MIN_PIECE_MM2
from paperstruct.features.segmentation.ink_mask import HIGHLIGHT
from paperstruct.features.segmentation.picture import BY_MM, MIN_WRITTEN_SHARE, Picture, means_by_mm
from paperstruct.features.segmentation.shapes import components, grown, shrunk
from paperstruct.filters import median, quantiles
from paperstruct.scan.usability import MIN_SIDE_MM

MIN_STEP = 0.04  # chosen: the least change of log brightness, over 2 mm, that is an outline...
_STEP_OVER_FORMATION = 4.0  # chosen: ...and it must be this many times the usual change
EDGE_MM = 2  # derived: how far a step reaches to either side
_BARE_TEXTURE = 0.0007  # chosen: a fifth of a grey level is bare glass or clipping, never paper
_MIN_PART_MM2 = 25  # chosen: smaller parts lie within heavy print
_MAX_MOUNT_SHARE = 0.1  # chosen: of the picture's width, for the rim of a mount around a page
_MIN_INK_DEPTH = 0.15  # chosen: in log brightness; show-through and specks are fainter...
_INK_OVER_FORMATION = 5.0  # chosen: ...and ink is so many times as deep as the paper's own dips
# Paper is cloudy: its variation over millimetres is a good share of that between cells.
_CLOUDY_RATIO = (0.22, 0.3)  # chosen: sensor noise and cloth reach 0.2, and real paper has 0.25
_BRIGHTNESS_POWER = 3  # chosen: of two cloudy parts, the darker is likelier print or the table
_MAX_TEXTURE_RATIO = 1.6  # chosen: parts of one sheet agree within this factor
LIKE_SIZE = 1 / 3  # chosen: a piece of this share of another could as well be the exhibit


@dataclass(frozen=True, eq=False)
class Overview:
    """How each square millimetre of a picture looks."""

    level: Image  # log brightness of the paper
    texture: Image  # the mean deviation of its cells
    cloudy_ratio: Image  # its variation over millimetres, as a share of that
    textured: Mask
    ink: Mask

    @classmethod
    def of(cls, picture: Picture) -> "Overview":
        cells, over_mm = picture.cells, cv2.blur(picture.cells, (5, 5))
        texture = means_by_mm(np.abs(cells - over_mm))
        clouds = means_by_mm(np.abs(over_mm - cv2.blur(cells, (13, 13))))
        depth = picture.level - cells
        ink = depth > max(_INK_OVER_FORMATION * median(depth[BY_MM]), _MIN_INK_DEPTH)
        return cls(
            level=np.asarray(cv2.medianBlur(np.ascontiguousarray(picture.level[BY_MM]), 3)),
            texture=texture,
            cloudy_ratio=cv2.medianBlur(clouds / np.maximum(texture, _BARE_TEXTURE), 5).clip(max=1),
            textured=cv2.medianBlur(texture, 5) > _BARE_TEXTURE,
            ink=means_by_mm(ink.astype(np.float32)) > 0,
        )

    def part(self, inside: Mask) -> "Part":
        inner = shrunk(inside, EDGE_MM)
        return Part(
            inside,
            area_mm2=int(inside.sum()),
            brightness=median(self.level[inside]),
            texture=quantiles(self.texture[inside], 0.25)[0],
            cloudy_ratio=median(self.cloudy_ratio[inside]),
            written=bool(self.ink[inner].sum() > MIN_WRITTEN_SHARE * inner.sum()),
        )


@dataclass(frozen=True, eq=False)
class Part:
    inside: Mask
    area_mm2: int
    brightness: float
    texture: float  # the lower quartile, which is that of the paper between the lines of print
    cloudy_ratio: float
    written: bool

    @property
    def cloudy(self) -> bool:
        return self.cloudy_ratio > _CLOUDY_RATIO[0]

    @property
    def claim(self) -> float:
        """Its weight as the exhibit, which is large, central, bright, cloudy and written on."""
        middle = np.outer(*(0.05 + np.hanning(n + 2)[1:-1] for n in self.inside.shape))
        claim = middle[self.inside].sum() * np.exp(_BRIGHTNESS_POWER * self.brightness)
        claim *= np.interp(self.cloudy_ratio, _CLOUDY_RATIO, (1e-4, 1))
        return float(claim / LIKE_SIZE if self.written else claim)

    def looks_like(self, other: "Part") -> bool:
        smoother, rougher = sorted((self.texture, other.texture))
        as_bright = abs(self.brightness - other.brightness) < 2 * MIN_STEP
        return as_bright and rougher < _MAX_TEXTURE_RATIO * smoother


def divide(view: Overview) -> list[Part]:
    """Return the parts that could be paper. Bare glass and the steps themselves are in none."""
    if not view.textured.any():
        return []
    change = cv2.morphologyEx(view.level, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    usual = median(change[view.textured])
    steps = np.asarray(change >= max(MIN_STEP, _STEP_OVER_FORMATION * usual))
    inner = view.textured & ~steps & ~_mount(steps)
    return [view.part(inside) for inside in components(inner, _MIN_PART_MM2)]


def patches(view: Overview, ground: Part) -> list[Part]:
    """Return the places on a part that are much smoother or rougher than the rest of it."""
    texture = cv2.medianBlur(view.texture, 5)
    ratio = texture / median(texture[ground.inside])
    flattened, found = view.level > np.log(HIGHLIGHT), []
    for unlike in ((ratio < 1 / _MAX_TEXTURE_RATIO) & ~flattened, ratio > _MAX_TEXTURE_RATIO):
        roomy = grown(shrunk(unlike & ground.inside, MIN_SIDE_MM // 2 + 1), MIN_SIDE_MM // 2)
        found += components(roomy, MIN_PIECE_MM2)
    return [view.part(inside) for inside in found]


def _mount(steps: Mask) -> Mask:
    """Find the narrow rim between the picture's frame and a long step, which may have gaps."""
    reach = round(_MAX_MOUNT_SHARE * min(steps.shape) / 2)
    walls = sum(components(steps, 4 * reach * EDGE_MM), np.zeros_like(steps))
    roomy = grown(shrunk(~walls, reach), reach)
    return np.asarray(~roomy & ~shrunk(np.ones_like(steps), 2 * reach))
