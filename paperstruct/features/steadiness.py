"""How exactly a wave keeps step across the sample. Print and a scanner's bands do; marks wander."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from paperstruct.features.spectrum import Image, cells_at
from paperstruct.features.window import Window

Complex = NDArray[np.complex128]

_TILES = 4  # chosen: along each side of a block; marks wander over about a centimetre


@dataclass(frozen=True, eq=False)
class Waves:
    """The best pure wave at each of some frequencies, in the middle block."""

    at: Complex  # refined
    wander: NDArray[np.float64]  # its tiles' variance beyond the noise's, over its own power
    wander_sd: NDArray[np.float64]  # the standard error of that


def waves_in(at: Complex, noise: Image, window: Window) -> Waves:
    """For frequencies in the band. `noise` is the mean of the power spectrum without its peaks."""
    return waves_at(at, noise[cells_at(len(noise), at)] / np.float64(window.mask_gain), window)


def waves_at(at: Complex, noise: NDArray[np.float64], window: Window) -> Waves:
    """`noise` is the floor at each frequency, as the squared amplitude that it gives one block."""
    amplitudes, weights, places = _tiles(at, window)
    # A small error in frequency turns the phase evenly from tile to tile. That is no wander.
    offsets = places - weights @ places
    slopes = np.stack([offsets.real, offsets.imag], axis=1) * 2 * np.pi
    solve = np.linalg.pinv(slopes * np.sqrt(weights)[:, None]) * np.sqrt(weights)
    phases = np.angle(amplitudes * (amplitudes @ weights).conj()[:, None])
    error = phases @ solve.T
    amplitudes = amplitudes * np.exp(-1j * error @ slopes.T)
    mean = amplitudes @ weights
    power = np.maximum(abs(mean) ** 2, 1e-30)
    freedom = max(int(np.count_nonzero(weights)) - 2, 1)  # the mean and the slopes took two
    scatter = abs(amplitudes - mean[:, None]) ** 2 @ weights
    return Waves(
        at + error @ (1, 1j), (scatter - freedom * noise) / power, freedom**0.5 * noise / power
    )


def tile_power(at: Complex, window: Window) -> NDArray[np.float64]:
    """Each wave's mean squared amplitude over the tiles, in which its wander does no harm."""
    amplitudes, weights, _ = _tiles(at, window)
    return np.asarray(abs(amplitudes) ** 2 @ weights)


def _tiles(at: Complex, window: Window) -> tuple[Complex, NDArray[np.float64], Complex]:
    """Each wave's amplitude as [wave, tile], and each tile's share of the weight and x + iy."""
    block, weight = window.block, window.block_weight
    x, y = (
        (np.arange(n) - (n - 1) / 2) * pitch
        for n, pitch in zip(
            block.shape[::-1], (window.pitch_mm[0], -window.pitch_mm[1]), strict=True
        )
    )
    across = np.exp(-2j * np.pi * np.outer(x, at.real)).astype(np.complex64)
    down = np.exp(-2j * np.pi * np.outer(y, at.imag)).astype(np.complex64)
    sums, weights, places = [], [], []
    for columns in _parts(len(x)):
        along_rows = (block[:, columns] @ across[columns].view(np.float32)).view(np.complex64)
        for rows in _parts(len(y)):
            sums.append((along_rows[rows] * down[rows]).sum(axis=0))
            weights.append(float(weight[rows, columns].sum()))
            places.append(complex(x[columns].sum() / len(x), y[rows].sum() / len(y)) * _TILES)
    total = np.array(weights)
    return np.transpose(sums) / np.maximum(total, 1), total / max(total.sum(), 1), np.array(places)


def _parts(length: int) -> list[slice]:
    return [slice(length * k // _TILES, length * (k + 1) // _TILES) for k in range(_TILES)]
