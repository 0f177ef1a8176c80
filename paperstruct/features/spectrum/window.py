"""How the paper was looked at: through a mask, in blocks, and on a grid of pixels."""

from dataclasses import dataclass
from itertools import pairwise, product

import cv2
import numpy as np
from numpy.typing import NDArray

from paperstruct.arrays import Frequencies, Image
from paperstruct.features.segmentation.cells import Cells
from paperstruct.features.segmentation.ink_mask import Cleaned
from paperstruct.features.spectrum.power import BLOCK_MM, MAX_PER_MM, SIZE, PowerSum, block_starts
from paperstruct.filters import row_sums
from paperstruct.scan import Scan
from paperstruct.scan.model import Region

_JPEG_BLOCK_PX = 8
MASK_DEPTH = 0.01  # chosen: the least amplitude of a wave in the mask that can show through


@dataclass(frozen=True, eq=False)
class Window:
    power: Image  # spectrum of the paper, with at least two samples to a bin
    mask_power: Image | None  # that of the weights, in the same units, unless they are nearly even
    mask_gain: float  # the same at zero frequency, had their mean been left in
    area_mm2: float  # of evenly weighted paper that would be as good
    paper_variance: float
    line_means: tuple[Image, ...]  # of the paper's columns, and of its rows
    block: Image  # the barest of the blocks of cleaned paper
    block_weight: Image
    block_area: Region  # in the scan
    colours: tuple[Image, ...]  # the same block in red, green and blue, if the scan has them
    pitch_mm: tuple[float, float]
    file_pitch_mm: tuple[float, float]

    @classmethod
    def of(cls, cleaned: Cleaned, scan: Scan) -> "Window":
        """Sum the blocks in one pass."""
        pitch = pitch_x, pitch_y = scan.pitch_mm
        xs, width = block_starts(cleaned.shape[1], pitch_x)
        ys, height = block_starts(cleaned.shape[0], pitch_y)
        # A power spectrum needs two samples a bin to be interpolated.
        oversample = 1 if 2 * max(width * pitch_x, height * pitch_y) <= BLOCK_MM else 2
        power, mask = PowerSum(pitch, oversample), None
        rows, columns = (np.zeros(length, np.float32) for length in cleaned.shape)
        sums, gain, barest = np.zeros(3), 0.0, -1.0
        for (y, next_y), (x, next_x) in product(
            pairwise([*ys, cleaned.shape[0]]), pairwise([*xs, cleaned.shape[1]])
        ):
            paper, weight = cleaned.part(slice(y, y + height), slice(x, x + width))
            power.add(paper)
            bare = cv2.sumElems(weight)[0]
            if bare < (1 - MASK_DEPTH) * weight.size:  # no wave is deeper than the share masked
                mask = mask or _MaskSum(pitch)
                mask.add(weight)
            gain += bare**2
            if bare > barest:
                barest, block, block_weight = bare, paper, weight
                corner = cleaned.area.x_mm + x * pitch_x, cleaned.area.y_mm + y * pitch_y
            if (own := (next_y - y, next_x - x)) != paper.shape:  # blocks overlap
                paper, weight = (a[: own[0], : own[1]] for a in (paper, weight))
                bare = cv2.sumElems(weight)[0]
            columns[x : x + paper.shape[1]] += row_sums(paper.T)
            rows[y : y + len(paper)] += row_sums(paper)
            sums += bare, cv2.norm(weight) ** 2, cv2.norm(paper) ** 2
        area = Region(*corner, width * pitch_x, height * pitch_y)
        total, squares, paper_squares = np.maximum(sums, (0, 1, 0)).tolist()
        return cls(
            power=power.spectrum(),
            mask_power=mask.spectrum() if mask else None,
            mask_gain=max(gain, 1.0),
            area_mm2=total**2 / squares * pitch_x * pitch_y,
            paper_variance=paper_squares / squares,
            line_means=tuple(s / max(total / len(s), 1) for s in (columns, rows)),
            block=block,
            block_weight=block_weight,
            block_area=area,
            colours=tuple(_cut(plane, scan, area) for plane in scan.colours),
            pitch_mm=pitch,
            file_pitch_mm=(pitch_x / scan.reduction[0], pitch_y / scan.reduction[1]),
        )

    def folded_about_jpeg(self, at: Frequencies) -> Frequencies:
        """Fold frequencies about JPEG's grid, which then lies at 0, and a copy on its original."""
        grids = (1 / (_JPEG_BLOCK_PX * pitch) for pitch in self.file_pitch_mm)
        x, y = (abs(v - g * np.rint(v / g)) for v, g in zip((at.real, at.imag), grids, strict=True))
        return np.asarray(x + 1j * y)

    @property
    def block_mm(self) -> tuple[float, float]:
        return self.block_area.width_mm, self.block_area.height_mm

    @property
    def resolution_per_mm(self) -> float:
        return float((self.block_mm[0] * self.block_mm[1]) ** -0.5)


class _MaskSum(PowerSum):
    """The power of a mask, taken half as fine if that holds the band: it has little beyond."""

    def __init__(self, pitch_mm: tuple[float, float]) -> None:
        self._pitch_mm = pitch_mm
        self._step = step = 2 if 4 * max(pitch_mm) * MAX_PER_MM < 1 else 1
        super().__init__((step * pitch_mm[0], step * pitch_mm[1]))

    def add(self, block: Image) -> None:
        super().add(Cells(self._step, self._step).means(block))

    def spectrum(self) -> Image:
        """Return the spectrum, corrected for the power that averaging lost."""
        turns = np.linspace(-np.pi, np.pi, SIZE, dtype=np.float32) * MAX_PER_MM * (self._step - 1)
        across, down = ((self._step / np.cos(turns * pitch)) ** 2 for pitch in self._pitch_mm)
        return np.asarray(super().spectrum() * across * down[:, None], np.float32)


def _cut(plane: NDArray[np.number], scan: Scan, area: Region) -> Image:
    """Cut an area from one of a scan's colours, whose pixels may be coarser than the grey ones."""
    down, across = np.divide(plane.shape, scan.size_mm[::-1])
    rows = slice(round(area.y_mm * down), round((area.y_mm + area.height_mm) * down))
    columns = slice(round(area.x_mm * across), round((area.x_mm + area.width_mm) * across))
    return plane[rows, columns].astype(np.float32)
