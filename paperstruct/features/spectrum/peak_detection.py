"""Find the peaks of a spectrum, faint ones too, and say how firm and how precise each is."""

import math

import numpy as np
from numpy.typing import NDArray

from paperstruct.arrays import Floats, Frequencies, Image
from paperstruct.features.spectrum.power import MAX_PER_MM, read_at
from paperstruct.filters import blurred, local_maxima, nearest, quantiles, vertex

CANDIDATE = np.dtype(
    [
        ("at", "c16"),  # fx + i fy in cycles/mm, with fy up; -at is the same peak
        ("firmness", "f8"),  # natural log of the odds that it is more than noise
        ("snr", "f8"),  # its log-likelihood against noise, which sets its precision
        ("sd", "f8"),  # standard error of its position, cycles/mm
        ("log_volume", "f8"),  # integrated power over a floor of 1: the same for any sample size
        ("power", "f8"),  # the height that it would have in the spectrum if it were sharp
    ]
)
Candidates = NDArray[np.void]

# chosen: odds of 55 to 1; featureless paper has such a peak in a few scans of 100
FIRM_LOG_ODDS = 4.0

# A phase-coherent mark is as sharp as the spectrum. Most drift across the sample, and are broad.
_WIDTHS_PER_MM = (0.0, 0.012, 0.025)  # chosen: an octave apart, from half the finest resolution
_MIN_APART_PER_MM = 3 * _WIDTHS_PER_MM[-1]  # derived: nearer maxima are one split peak
_FLOOR_SD = 0.08  # chosen: the relative error of the floor...
_RIDGE_SD = 0.5  # chosen: ...and of a ridge's height
# Marks thin out with the square of their frequency, and noise does not.
# chosen: the surprise at which a peak at 1 cycle/mm is as often mark as noise
_SURPRISE_AT_EVEN_ODDS = 13.17
_MAX_CANDIDATES = 200  # chosen: the grid of a typewriter alone can give a hundred


def find_candidates(
    flat: Image, floor: Image, *, resolution_per_mm: float, centre_cut_per_mm: float
) -> Candidates:
    """Return the likeliest maxima in half of `flat`, the spectrum over its floor, firmest first."""
    radius = len(flat) // 2
    step = MAX_PER_MM / radius
    margin = round(0.3 / step)  # the lower half, and enough of the upper for the smoothing
    half = flat[radius - margin :]
    found = np.concatenate(
        [
            _maxima(half, floor, margin, width, resolution_per_mm, centre_cut_per_mm)
            for width in _WIDTHS_PER_MM
            if width == 0 or width > resolution_per_mm / 2
        ]
    )
    found = found[np.argsort(-found["firmness"], kind="stable")[: 2 * _MAX_CANDIDATES]]
    # A peak is described by the width that fits it best, and is as firm as any width finds it.
    found = found[np.argsort(-found["snr"], kind="stable")]
    near = separation(found["at"], found["at"]) < max(_MIN_APART_PER_MM, 1.3 * resolution_per_mm)
    kept, firmness = [True] * len(found), found["firmness"]
    pairs = np.transpose(np.divmod(np.flatnonzero(near), len(found) or 1))
    for best, other in pairs[pairs[:, 0] < pairs[:, 1]].tolist():
        if kept[best] and kept[other]:
            kept[other], firmness[best] = False, max(firmness[best], firmness[other])
    found = found[kept]
    return found[np.argsort(-found["firmness"], kind="stable")[:_MAX_CANDIDATES]]


def separation(a: NDArray[np.complex128], b: NDArray[np.complex128]) -> NDArray[np.float64]:
    """Return the distance from each of `a` to each of `b`, or to its opposite if that is nearer."""
    ours, theirs = (np.ascontiguousarray(z, complex).view(float).reshape(-1, 2) for z in (a, b))
    squares = abs(ours @ (2 * theirs.T))
    squares -= (abs(a) ** 2)[:, None]
    squares -= abs(b) ** 2
    return np.asarray(np.sqrt(np.abs(squares, squares), squares))


def spreads(flat: Image, at: Frequencies, resolution_per_mm: float) -> Floats:
    """Return how far each peak's power lies from its top, in cycles/mm: far if broad or split.

    It is the RMS distance along an axis, weighted by the square of the excess over the floor.
    """
    step = MAX_PER_MM / (len(flat) // 2)
    reach = round(max(_MIN_APART_PER_MM, 1.3 * resolution_per_mm) / step)
    steps = np.arange(-reach, reach + 1) * step
    offsets = (steps + 1j * steps[:, None]).ravel()
    offsets = offsets[abs(offsets) <= reach * step]
    weights = np.maximum(read_at(flat, at[:, None] + offsets) - 1, 1e-6) ** 2
    return np.asarray(np.sqrt(weights @ abs(offsets) ** 2 / weights.sum(axis=1) / 2))


def _maxima(
    flat: Image, floor: Image, margin: int, width: float, resolution: float, centre_cut: float
) -> Candidates:
    radius = flat.shape[1] // 2
    step = MAX_PER_MM / radius
    smooth = blurred(flat, width / step) if width else flat

    # Smoothed noise has a gamma distribution, whose cube root is close to normal. Its shape is
    # measured, since it depends on the number of blocks, the mask and the width.
    low, median, high = np.cbrt(quantiles(smooth[margin::5, ::5], 0.16, 0.5, 0.84))
    if not high > low > 0:
        return np.zeros(0, CANDIDATE)
    spread = (high - low) / 2 / median
    root_sd = (math.sqrt(1 + 4 * spread**2) - 1) / (2 * spread)
    shape = max(1.0, 1 / (9 * root_sd**2))
    mean = (median / (1 - root_sd**2)) ** 3

    tall = smooth > np.float32(mean * (1 - root_sd**2 + 2.5 * root_sd) ** 3)
    tall[:margin] = tall[margin, :radius] = False
    y, x = local_maxima(smooth, tall, 1)
    frequency = np.hypot(x - radius, y - margin) * step
    kept = (frequency > centre_cut) & (frequency < MAX_PER_MM - 3 * step)
    y, x, frequency = y[kept], x[kept], frequency[kept]
    # A ridge only makes a peak less firm, so the many that are hopeless without one stop here.
    best = _evidence(smooth[y, x] / mean, 1.0, frequency, shape, width, resolution)[1]
    count = min(int((best > 0).sum()) + _MAX_CANDIDATES // 2, 3 * _MAX_CANDIDATES)
    y, x = np.array([y, x])[:, np.argsort(-best)[:count]]
    top = smooth[y, x].astype(float)
    # A Gaussian through three samples is a parabola through their logarithms.
    near = np.arange(-1, 2)[:, None]
    across, down = np.log(np.maximum([smooth[y, x + near], smooth[y + near, x]] / top, 1e-9))
    at = step * (x - radius + vertex(*across) - 1j * (y - margin + vertex(*down)))

    ridge = _ridge_height(smooth, margin, at, max(resolution, 2 * width), shape) / median**3
    ridge = np.maximum(ridge, 1)
    snr, firmness = _evidence(top / mean, ridge, abs(at), shape, width, resolution)
    volume = np.maximum(top - mean * ridge, 0.001 * mean * ridge)
    volume *= resolution**2 + 2 * math.pi * width**2

    found = np.zeros(len(at), CANDIDATE)
    found["at"], found["snr"], found["firmness"] = at, snr, firmness
    # 0.39 / L is the Cramer-Rao bound on a wave's frequency over a length L, at a ratio of 1.
    found["sd"] = math.hypot(0.39 * resolution, width) / np.sqrt(snr)
    found["log_volume"] = np.log(volume / mean)
    found["power"] = volume * floor[y + radius - margin, x] / resolution**2
    return found


def _evidence(
    top: Floats,
    ridge: Floats | float,
    per_mm: Floats,
    shape: float,
    width: float,
    resolution: float,
) -> tuple[Floats, Floats]:
    """Return the SNR and the firmness of maxima. `top` and `ridge` are over the noise's mean."""
    ratio = np.maximum(top / ridge, 1.001)
    # Neither the floor nor a ridge is known exactly, however much paper there is.
    certainty = np.maximum(1 / (1 / shape + _FLOOR_SD**2 + (_RIDGE_SD * (1 - 1 / ridge)) ** 2), 1)
    snr = certainty * (ratio - 1 - np.log(ratio)) + 1
    # Minus the log of the tail's probability. Uneven smoothing weights make the tail heavier than
    # a gamma's, in the end by half; this closed form follows the saddle-point solution.
    surprise = (snr - 1) * (0.5 + 0.5 * ratio**-0.55 if width else 1)
    surprise += np.log(np.sqrt(2 * np.pi * certainty) * (ratio - 1 + certainty**-0.5 * ratio))
    # Noise has fewer tries where the spectrum is coarser.
    surprise += math.log((resolution**2 + 4 * math.pi * width**2) / 0.02**2)
    return snr, surprise - _SURPRISE_AT_EVEN_ODDS - 2 * np.log(per_mm)


def _ridge_height(smooth: Image, margin: int, at: Frequencies, gap: float, shape: float) -> Floats:
    """Return the level of the highest ridge through each point, less its sampling error.

    Edges and folds leave ridges through the centre, and columns of print leave them along the
    axes. A bump on a ridge is judged against the ridge.
    """
    radius = smooth.shape[1] // 2
    reach = np.arange(max(0.1, 2 * gap), max(0.7, 10 * gap), gap)
    here, steps = at.conj() * (radius / MAX_PER_MM), np.append(-reach, reach) * radius / MAX_PER_MM
    points = np.empty((len(at), 3, len(steps)), complex)
    points[:, :2], points[:, 2] = np.outer([1, 1j], steps), np.outer(here / abs(here), steps)
    points += here[:, None, None]
    np.negative(points, out=points, where=points.imag < 0)
    points += radius + 1j * margin
    level = np.sort(nearest(smooth, points))[..., len(reach)].max(axis=1)
    return np.asarray(level / (1 + 2.5 / math.sqrt(shape * 2 * len(reach))), float)
