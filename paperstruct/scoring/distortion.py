"""How plausible a fitted distortion is, within one stock and between look-alikes.

A distortion maps the frequency z = fx + i fy to z + alpha z + beta conj(z). The real part of alpha
scales, its imaginary part turns, and beta lengthens one axis at the expense of the other. A
stretch s along the direction phi has Re alpha = s/2 and beta = s/2 exp(2i phi). A shear k along it
has beta = ik/2 exp(2i phi).
"""

import math
from typing import NamedTuple

import numpy as np

from paperstruct.scoring.compiled import compiled
from paperstruct.scoring.model import Model

# The search assumes only that the distortion is small. Its prior is then exchanged for the model's.
SEARCH_ALPHA_SD = 0.02  # chosen: more than sheets of a stock differ in size
SEARCH_BETA_SD = 0.03  # chosen: the shear at a reel's edge is within two of these

_GRADES = 3  # chosen: see `Model`
_DIRECTIONS = np.exp(2j * np.pi * np.arange(24) / 24)  # chosen: exp(2i phi), every 7.5 degrees


class Shifts(NamedTuple):
    """Sums over the agreeing marks z and their shifts d, each divided by its variance."""

    size: float  # |z|^2
    shape: complex  # conj(z)^2
    pull_alpha: complex  # conj(z) d
    pull_beta: complex  # z d


class _Symmetric(NamedTuple):
    """A matrix over the scale s = Re alpha, and x + iy = beta."""

    ss: float
    sx: float
    sy: float
    xx: float
    xy: float
    yy: float


@compiled
def plausibility(shifts: Shifts, model: Model) -> tuple[float, float]:
    """Log-likelihoods for one stock and for a look-alike, relative to the search's prior."""
    search = _isotropic(shifts, SEARCH_ALPHA_SD, SEARCH_BETA_SD)
    lookalike = _isotropic(shifts, model.lookalike_scale_sd, model.lookalike_shape_sd)
    # Nobody knows which way the machine ran, so every direction is tried.
    top, total, weights = -math.inf, 0.0, 0.0
    for grade in range(_GRADES):
        weight, growth = model.grade_weight**grade, model.stretch_growth**grade
        along, across = (model.along_sd * growth) ** -2, (model.across_sd * growth) ** -2
        shear = 4 / (model.shear_sd * model.shear_growth**grade) ** 2
        both, lean = across + along, across - along
        for direction in _DIRECTIONS:
            c, s = direction.real, direction.imag
            xx, yy = both * c * c + shear * s * s, both * s * s + shear * c * c
            prior = _Symmetric(both, lean * c, lean * s, xx, (both - shear) * c * s, yy)
            fit, occam = _integrate(shifts, prior, 4 * along * across * shear)
            if fit > top:
                top, total = fit, total * math.exp(top - fit)
            total += weight * occam * math.exp(fit - top)
            weights += weight
    scanners = _isotropic(shifts, model.two_scanners_sd, model.two_scanners_sd)
    stock = log_sum(top + math.log(total / weights), scanners + math.log(model.two_scanners))
    return log_sum(stock, lookalike + math.log(model.any_distortion)) - search, lookalike - search


@compiled
def log_sum(a: float, b: float) -> float:
    """The log of a sum, from the logs of its terms."""
    return max(a, b) + math.log1p(math.exp(-abs(a - b)))


@compiled
def _isotropic(shifts: Shifts, scale_sd: float, beta_sd: float) -> float:
    scale, beta = scale_sd**-2, beta_sd**-2
    fit, occam = _integrate(shifts, _Symmetric(scale, 0.0, 0.0, beta, 0.0, beta), scale * beta**2)
    return fit + math.log(occam)


@compiled
def _integrate(shifts: Shifts, prior: _Symmetric, prior_determinant: float) -> tuple[float, float]:
    """The likelihood averaged over a normal prior with this precision, as exp(first) * second."""
    size, real, imag = shifts.size, shifts.shape.real, shifts.shape.imag
    free = 1 / (size + SEARCH_ALPHA_SD**-2)  # the turn is integrated out first
    ss, sx, sy = prior.ss + size, prior.sx + real, prior.sy - imag
    xx, yy = prior.xx + size - imag * imag * free, prior.yy + size - real * real * free
    xy = prior.xy - real * imag * free
    s = shifts.pull_alpha.real
    x = shifts.pull_beta.real - imag * shifts.pull_alpha.imag * free
    y = shifts.pull_beta.imag - real * shifts.pull_alpha.imag * free
    minors = _Symmetric(
        xx * yy - xy * xy,
        sy * xy - sx * yy,
        sx * xy - sy * xx,
        ss * yy - sy * sy,
        sx * sy - ss * xy,
        ss * xx - sx * sx,
    )
    determinant = ss * minors.ss + sx * minors.sx + sy * minors.sy
    quadratic = s * s * minors.ss + x * x * minors.xx + y * y * minors.yy
    quadratic += 2 * (s * x * minors.sx + s * y * minors.sy + x * y * minors.xy)
    return quadratic / determinant / 2, math.sqrt(prior_determinant / determinant)
