"""Arithmetic for the compiled loops, where the usual way is a call or does needless work."""

import math

import numpy as np

from paperstruct.arrays import Floats
from paperstruct.scoring.compiled import inlined

_MAX_EXPONENT = 200.0  # chosen: far beyond what counts in a sum, and far from denormal numbers


@inlined
def bounded_exp(x: float) -> float:
    """Return exp(x), with x held within 200 of 0. Unlike `math.exp`, it runs on several at once."""
    x = min(max(x, -_MAX_EXPONENT), _MAX_EXPONENT)
    doublings = np.floor(x * (1 / math.log(2)) + 0.5)
    rest = x - doublings * math.log(2)
    # Padé's fraction of degree 5, which is good to 1e-15 for so small a rest.
    squared = rest * rest
    even, odd = 30240 + squared * (3360 + squared * 30), rest * (15120 + squared * (420 + squared))
    power_of_two = np.int64(np.int64(np.int32(doublings) + 1023) << 52).view(np.float64)
    return float((even + odd) / (even - odd) * power_of_two)


@inlined
def log_sum(a: float, b: float) -> float:
    """Return the log of a sum, from the logs of its terms."""
    return max(a, b) + math.log(1 + math.exp(-abs(a - b)))


@inlined
def total(terms: Floats) -> float:
    """Sum terms in four sums that need not wait for each other."""
    a = b = c = d = 0.0
    fours = len(terms) - len(terms) % 4
    for k in range(0, fours, 4):
        a, b, c, d = a + terms[k], b + terms[k + 1], c + terms[k + 2], d + terms[k + 3]
    for k in range(fours, len(terms)):
        a += terms[k]
    return (a + b) + (c + d)


@inlined
def square(z: complex) -> float:
    return z.real**2 + z.imag**2


@inlined
def times(z: complex, x: float) -> complex:
    """Return z * x, for which Numba would make x complex."""
    return complex(z.real * x, z.imag * x)


@inlined
def moved(z: complex, u: complex, v: complex) -> complex:
    """Return u z + v conj(z), with half the products."""
    plus, minus = u + v, u - v
    return complex(
        plus.real * z.real - minus.imag * z.imag, plus.imag * z.real + minus.real * z.imag
    )
