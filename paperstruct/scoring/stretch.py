"""How plausible a fitted distortion is between two sheets of one stock.

A distortion maps the frequency z = fx + i fy to z + alpha z + beta conj(z). The real part of alpha
scales, its imaginary part turns, and beta lengthens one axis at the expense of the other. A
stretch s along the direction phi alone has Re alpha = s/2 and beta = s/2 exp(2i phi).
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

# The search assumes only that the distortion is small, with these standard deviations.
SEARCH_ALPHA_SD = 0.025
SEARCH_BETA_SD = 0.015

# Sheets of a reel shrink alike along the machine, and unlike across it: by little if they were
# neighbours, and by more between the reel's middle and its edge.
_STRETCH_SDS = (0.007, 0.02)
_AXES = 24
# (weight, sd of scale, sd of beta): humidity on one scanner; the errors of two scanners; and the
# shear that real sheets show where the web's edges ran ahead of its middle or lagged behind.
_SLACKS = ((0.75, 0.001, 0.0007), (0.15, 0.005, 0.002), (0.1, 0.002, 0.01))
_ANY_DISTORTION = 0.002  # a wrong resolution, or a stray mark in the fit
_LOOKALIKE_SCALE_SD = 0.02  # another fabric of the same design differs in both directions

# A sheet's two sides show one distortion, to this precision, if they were scanned at one place.
_SIDES_SD = 0.001
_ONE_PLACE = 0.85
_UNRELATED_SIDES_SD = np.array([[0.015], [0.008]])  # of Re alpha and of |beta|


@dataclass(frozen=True, eq=False)
class Judged:
    """Fitted distortions. The log-likelihoods are relative to that which the search assumed."""

    stock: Array
    lookalike: Array
    distortion: NDArray[np.complex128]  # [fit, (alpha, beta)]
    variance: Array  # of each real part


def plausibility(sums: NDArray[np.complex128]) -> Judged:
    """Judge fits by their weighted sums of |z|^2, conj(z)^2, conj(z) d and z d, as [sum, fit].

    d is the shift of an agreeing peak z.
    """
    size, shape = sums[0].real, sums[1]
    zero = np.zeros_like(size)
    # The normal equations in (Re alpha, Im alpha, Re beta, Im beta).
    information = np.array(
        [
            [size, zero, shape.real, -shape.imag],
            [zero, size, shape.imag, shape.real],
            [shape.real, shape.imag, size, zero],
            [-shape.imag, shape.real, zero, size],
        ]
    ).transpose(2, 0, 1)
    pull = np.stack([sums[2].real, sums[2].imag, sums[3].real, sums[3].imag], axis=1)[..., None]

    def integrate(scale_sd: float, beta_sd: float) -> tuple[Array, Array]:
        prior = np.array([scale_sd, SEARCH_ALPHA_SD, beta_sd, beta_sd]) ** 2
        covariance = np.linalg.inv(information + np.diag(1 / prior))
        fit = (pull * (covariance @ pull)).sum(axis=(1, 2))
        return (fit + np.linalg.slogdet(covariance)[1] - np.log(prior).sum()) / 2, covariance

    turn = np.linspace(0, 2 * np.pi, _AXES, endpoint=False)
    axes = np.array([np.ones(_AXES), np.zeros(_AXES), np.cos(turn), np.sin(turn)]) / 2
    terms = []
    for weight, scale_sd, beta_sd in _SLACKS:
        base, covariance = integrate(scale_sd, beta_sd)
        rest = np.eye(4) - information @ covariance
        stiffness = ((rest @ information @ axes) * axes).sum(axis=1)
        force = (rest @ pull)[..., 0] @ axes
        for sd in _STRETCH_SDS:  # a stretch adds one direction to the prior
            gain = (force**2 / (stiffness + sd**-2) - np.log1p(stiffness * sd**2)) / 2
            terms.append(base[:, None] + gain + np.log(weight / _AXES / len(_STRETCH_SDS)))
    mixture = np.hstack(terms)
    top = mixture.max(axis=1)
    stock = top + np.log(np.exp(mixture - top[:, None]).sum(axis=1))

    search, covariance = integrate(SEARCH_ALPHA_SD, SEARCH_BETA_SD)
    lookalike = integrate(_LOOKALIKE_SCALE_SD, SEARCH_BETA_SD)[0]
    stock = np.logaddexp(stock, lookalike + np.log(_ANY_DISTORTION))
    distortion = (covariance @ pull)[..., 0].view(np.complex128)
    return Judged(stock - search, lookalike - search, distortion, covariance[:, 0, 0])


def sides_agree(difference: Array, variance: Array) -> Array:
    """The log-likelihood ratio of two sides' fits being one distortion, against two.

    `difference` is that of their (Re alpha, |beta|), which no rotation alters. Two fabrics that
    only look like another machine's two are not both off by the same amount.
    """
    one, two = variance + _SIDES_SD**2, variance + _UNRELATED_SIDES_SD**2
    ratio = (np.log(two / one) + difference**2 * (1 / two - 1 / one)).sum(axis=0) / 2
    return np.asarray(np.log(1 - _ONE_PLACE + _ONE_PLACE * np.exp(ratio)))
