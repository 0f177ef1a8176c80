"""How the paper was looked at: through a mask, in blocks, and on a grid of pixels."""

from dataclasses import dataclass

import cv2
import numpy as np

from paperstruct.features.cleaning import Cleaned
from paperstruct.features.spectrum import Image, block_starts, power_spectrum
from paperstruct.scan import Scan


@dataclass(frozen=True, eq=False)
class Window:
    mask_power: Image  # spectrum of the weights, in the units of the paper's spectrum
    mask_gain: float  # the same at zero frequency, had their mean been left in
    area_mm2: float  # of evenly weighted paper that would be as good
    paper_variance: float
    block: Image  # the middle one of the blocks of cleaned paper
    block_weight: Image
    colours: tuple[Image, ...]  # the same block in red, green and blue, if the scan has them
    pitch_mm: tuple[float, float]
    file_pitch_mm: tuple[float, float]

    @classmethod
    def of(cls, cleaned: Cleaned, scan: Scan, corner_mm: tuple[float, float]) -> "Window":
        """`corner_mm` is the top left of `cleaned` in the scan."""
        pitch_x, pitch_y = scan.pitch_x_mm, scan.pitch_y_mm
        weight = cleaned.weight
        xs, width = block_starts(weight.shape[1], pitch_x)
        ys, height = block_starts(weight.shape[0], pitch_y)
        sums = (cv2.sumElems(weight[y : y + height, x : x + width])[0] for y in ys for x in xs)
        squares = max(cv2.norm(weight, cv2.NORM_L2SQR), 1.0)
        x, y = xs[len(xs) // 2], ys[len(ys) // 2]
        middle = np.s_[y : y + height, x : x + width]
        return cls(
            mask_power=power_spectrum(weight, (pitch_x, pitch_y)),
            mask_gain=max(sum(total**2 for total in sums), 1.0),
            area_mm2=cv2.sumElems(weight)[0] ** 2 / squares * pitch_x * pitch_y,
            paper_variance=cv2.norm(cleaned.paper, cv2.NORM_L2SQR) / squares,
            block=cleaned.paper[middle],
            block_weight=weight[middle],
            colours=_cut(
                scan, corner_mm[0] / pitch_x + x, corner_mm[1] / pitch_y + y, width, height
            ),
            pitch_mm=(pitch_x, pitch_y),
            file_pitch_mm=(pitch_x / scan.reduction[0], pitch_y / scan.reduction[1]),
        )

    @property
    def block_mm(self) -> tuple[float, float]:
        return self.block.shape[1] * self.pitch_mm[0], self.block.shape[0] * self.pitch_mm[1]

    @property
    def resolution_per_mm(self) -> float:
        return float((self.block_mm[0] * self.block_mm[1]) ** -0.5)


def _cut(scan: Scan, x: float, y: float, width: int, height: int) -> tuple[Image, ...]:
    """A rectangle of the grey pixels in each colour, which may be coarser."""
    cuts = []
    for plane in scan.colours:
        down, across = np.divide(plane.shape, scan.pixels.shape)
        rows, columns = (
            slice(round(a * k), round((a + n) * k))
            for a, n, k in ((y, height, down), (x, width, across))
        )
        cuts.append(plane[rows, columns])
    return tuple(cuts)
