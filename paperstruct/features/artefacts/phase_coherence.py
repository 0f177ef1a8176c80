"""How exactly a wave keeps step across the sample. Print and a scanner's bands do; marks wander."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from paperstruct.arrays import Floats, Frequencies, Image
from paperstruct.features.spectrum.window import Window
from paperstruct.filters import row_sums

_TILES = 4  # chosen: along each side of a block; marks wander over about a centimetre


@dataclass(frozen=True, eq=False)
class Waves:
    """The best pure wave at each of some frequencies, in the barest block."""

    at: Frequencies  # refined
    scatter: Floats  # the variance of its phase between the tiles, beyond an even slope
    noise: Floats  # what noise alone would give of that
    freedom: int  # of that variance
    size_mm: float  # of the block

    def __getitem__(self, rows: NDArray[np.bool_] | NDArray[np.intp]) -> "Waves":
        return replace(self, at=self.at[rows], scatter=self.scatter[rows], noise=self.noise[rows])

    def __add__(self, more: "Waves") -> "Waves":
        at, noise = np.append(self.at, more.at), np.append(self.noise, more.noise)
        freedom = max(self.freedom, more.freedom)  # they are equal unless one has no waves
        return Waves(at, np.append(self.scatter, more.scatter), noise, freedom, self.size_mm)


def waves_at(at: Frequencies, noise: Floats, window: Window) -> Waves:
    """`noise` is the floor at each frequency, as the squared amplitude that it gives one block."""
    size_mm = 1 / window.resolution_per_mm
    if not len(at):
        return Waves(at, np.zeros(0), np.zeros(0), 1, size_mm)
    tiles = Tiles.of(window)
    amplitudes, weights, places = tiles.amplitudes(at, window.block), tiles.shares, tiles.places
    # A small error in frequency turns the phase evenly from tile to tile. That is no drift.
    offsets = places - weights @ places
    slopes = np.stack([offsets.real, offsets.imag], axis=1) * 2 * np.pi
    roots = np.diag(np.sqrt(weights))
    solve = np.linalg.lstsq(roots @ slopes, roots)[0]
    error = np.angle(amplitudes * (amplitudes @ weights).conj()[:, None]) @ solve.T
    at = at + error @ (1, 1j)
    turned = 2 * np.pi * error @ np.stack([places.real, places.imag])
    amplitudes = amplitudes * np.exp(-1j * turned)
    pure = amplitudes @ weights
    # A tile is too small to keep a strong wave apart from its neighbours, so all are taken out.
    amplitudes += pure[:, None] - tiles.amplitudes_of_pure(at, pure)
    mean = amplitudes @ weights + 1e-30
    phases = (amplitudes / mean[:, None]).imag
    phases -= phases @ solve.T @ slopes.T
    freedom = max(int(np.count_nonzero(weights)) - 3, 1)  # the mean and the slopes took three
    in_phase = noise / 2 / abs(mean) ** 2 + 1e-12  # the other half of it is in the amplitude
    return Waves(at, phases**2 @ weights, freedom * in_phase, freedom, size_mm)


@dataclass(frozen=True, eq=False)
class Tiles:
    """The barest block in squares, within which a wave's wander does no harm."""

    x: Floats  # of the block's columns, from its middle
    y: Floats
    bare_px: Floats  # of each tile, column by column
    bare_columns: Image  # the weights' sums
    bare_rows: Image

    @classmethod
    def of(cls, window: Window) -> "Tiles":
        (height, width), (pitch_x, pitch_y) = window.block_weight.shape, window.pitch_mm
        x = (np.arange(width) - (width - 1) / 2) * pitch_x
        y = ((height - 1) / 2 - np.arange(height)) * pitch_y
        weight = window.block_weight
        strips = np.array([row_sums(weight[rows].T) for rows in _runs(height)])
        bare = np.concatenate([strips[:, columns].sum(axis=1) for columns in _runs(width)])
        return cls(x, y, bare.astype(float), strips.sum(axis=0), row_sums(weight))

    @property
    def shares(self) -> Floats:
        return np.asarray(self.bare_px / max(self.bare_px.sum(), 1))

    @property
    def places(self) -> Frequencies:
        """Each tile's x + iy."""
        x, y = (np.array([mm[run].mean() for run in _runs(len(mm))]) for mm in (self.x, self.y))
        return np.asarray(x[:, None] + 1j * y).ravel()

    def amplitudes(self, at: Frequencies, block: Image) -> Frequencies:
        """Return each wave's amplitude as [wave, tile]."""
        across, down = _turning(self.x, at.real).view(np.float32), _turning(self.y, at.imag)
        sums = []
        for columns in _runs(len(self.x)):
            along_rows = (block[:, columns] @ across[columns]).view(np.complex64)
            along_rows *= down
            sums += [row_sums(along_rows[rows].T) for rows in _runs(len(self.y))]
        return np.asarray(np.transpose(sums) / np.maximum(self.bare_px, 1))

    def amplitudes_of_pure(self, at: Frequencies, pure: Frequencies) -> Frequencies:
        """Return the same for a block of just these pure waves, masked by rows and columns."""
        across = _crosstalk(self.x, self.bare_columns, at.real)
        down = _crosstalk(self.y, self.bare_rows, at.imag)
        both_signs = np.append(pure, pure.conj()).astype(np.complex64)
        return np.asarray((across * both_signs) @ down.swapaxes(1, 2)).reshape(len(at), -1)


def tile_power(at: Frequencies, window: Window) -> Floats:
    """Each wave's mean squared amplitude over the tiles."""
    tiles = Tiles.of(window)
    return np.asarray(abs(tiles.amplitudes(at, window.block)) ** 2 @ tiles.shares)


def tile_amplitudes(at: Frequencies, window: Window) -> Frequencies:
    """Return each wave's amplitude as [wave, tile], times the tile's share of the bare paper."""
    tiles = Tiles.of(window)
    return tiles.amplitudes(at, window.block) * tiles.shares


def _crosstalk(mm: Floats, weight: Image, per_mm: Floats) -> NDArray[np.complex64]:
    """Return how much each wave reads of the others along one axis, as [wave, tile, other].

    The others come twice, the second time with the opposite frequency.
    """
    own = _turning(mm, per_mm)
    weighted, others = own * weight[:, None], np.hstack([own.conj(), own])
    tiles = [weighted[run].T @ others[run] / max(weight[run].sum(), 1) for run in _runs(len(mm))]
    return np.stack(tiles, axis=1)


def _turning(mm: Floats, per_mm: Floats) -> NDArray[np.complex64]:
    radians = np.outer((-2 * np.pi * mm).astype(np.float32), per_mm.astype(np.float32))
    turned = np.empty(radians.shape, np.complex64)
    turned.real, turned.imag = np.cos(radians), np.sin(radians)
    return turned


def _runs(length: int) -> list[slice]:
    """Return the pixels of each tile along one axis."""
    return [slice(length * n // _TILES, length * (n + 1) // _TILES) for n in range(_TILES)]
