"""How plausible a fitted distortion is, within one stock and between look-alikes.

A distortion maps the frequency z = fx + i fy to z + alpha z + beta conj(z). The real part of alpha
scales, its imaginary part turns, and beta lengthens one axis at the expense of the other. A
stretch s along the direction phi has Re alpha = s/2 and beta = s/2 exp(2i phi). A shear k along it
has beta = ik/2 exp(2i phi).
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from paperstruct.scoring.compiled import inlined
from paperstruct.scoring.model import Model
from paperstruct.scoring.peaks.arithmetic import bounded_exp, total

# The search assumes only that the distortion is small. Its prior is then exchanged for the model's.
SEARCH_ALPHA_SD = 0.02  # chosen: more than sheets of a stock differ in size
SEARCH_BETA_SD = 0.03  # chosen: the shear at a reel's edge is within two of these

_GRADE_COUNT = 3  # chosen: see `Model`
_DIRECTION_COUNT = 24  # chosen: of the machine, every 7.5 degrees
_PRIOR_COUNT = _GRADE_COUNT * _DIRECTION_COUNT


class _Symmetric(NamedTuple):
    """A matrix over the scale s = Re alpha, and x + iy = beta."""

    ss: float
    sx: float
    sy: float
    xx: float
    xy: float
    yy: float


# Normal priors of the distortion within a stock: each one's precision matrix, its determinant and
# its weight, with room for the two parts of its term in a sum.
_PRIOR_NAMES = *_Symmetric._fields, "determinant", "weight", "fit", "term"
PRIORS = np.dtype([(name, "f8", _PRIOR_COUNT) for name in _PRIOR_NAMES])


@lru_cache(maxsize=1)
def priors(model: Model) -> NDArray[np.void]:
    """Return a prior for each grade and direction, since the machine direction is unknown."""
    grade, direction = np.divmod(np.arange(_PRIOR_COUNT), _DIRECTION_COUNT)
    # The cosine and sine of twice the direction's angle.
    c, s = (f(2 * np.pi * direction / _DIRECTION_COUNT) for f in (np.cos, np.sin))
    growth, weight = model.stretch_growth**grade, model.grade_weight**grade
    along, across = (model.along_sd * growth) ** -2, (model.across_sd * growth) ** -2
    shear = 4 / (model.shear_sd * model.shear_growth**grade) ** 2
    both, lean = across + along, across - along
    made = np.zeros((), PRIORS)
    made["ss"], made["sx"], made["sy"], made["xy"] = (
        both,
        lean * c,
        lean * s,
        (both - shear) * c * s,
    )
    made["xx"], made["yy"] = both * c * c + shear * s * s, both * s * s + shear * c * c
    made["determinant"], made["weight"] = 4 * along * across * shear, weight / weight.sum()
    return made


@inlined
def plausibility(shifts: np.record, model: Model, priors: np.record) -> tuple[float, float]:
    """Return log-likelihoods for one stock and a look-alike, relative to the search's prior.

    `shifts` is an alignment, which has the sums over the agreeing marks.
    """
    search, search_occam = _isotropic(shifts, SEARCH_ALPHA_SD, SEARCH_BETA_SD)
    fit, occam = _isotropic(shifts, model.lookalike_scale_sd, model.lookalike_shape_sd)
    lookalike = occam * math.exp(fit - search)
    fit, occam = _isotropic(shifts, model.two_scanners_sd, model.two_scanners_sd)
    stock = model.two_scanners * occam * math.exp(fit - search) + model.any_distortion * lookalike
    p = priors
    for k in range(_PRIOR_COUNT):  # in short loops without a sum, the processor takes many at once
        prior = _Symmetric(p.ss[k], p.sx[k], p.sy[k], p.xx[k], p.xy[k], p.yy[k])
        p.fit[k], p.term[k] = _integrate(shifts, prior, p.determinant[k])
    for k in range(_PRIOR_COUNT):
        p.term[k] *= p.weight[k] * bounded_exp(p.fit[k] - search)
    stock += total(p.term)
    return math.log(stock / search_occam), math.log(lookalike / search_occam)


@inlined
def _isotropic(shifts: np.record, scale_sd: float, beta_sd: float) -> tuple[float, float]:
    scale, beta = 1 / scale_sd**2, 1 / beta_sd**2
    return _integrate(shifts, _Symmetric(scale, 0.0, 0.0, beta, 0.0, beta), scale * beta**2)


@inlined
def _integrate(
    shifts: np.record, prior: _Symmetric, prior_determinant: float
) -> tuple[float, float]:
    """Average the likelihood over a normal prior of this precision, as exp(first) * second."""
    size, real, imag = shifts.norms, shifts.squares.real, shifts.squares.imag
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
    inverse = 1 / (ss * minors.ss + sx * minors.sx + sy * minors.sy)  # of the determinant
    quadratic = s * s * minors.ss + x * x * minors.xx + y * y * minors.yy
    quadratic += 2 * (s * x * minors.sx + s * y * minors.sy + x * y * minors.xy)
    return quadratic * inverse / 2, math.sqrt(prior_determinant * inverse)
