"""The published 1D methods, which compare radial profiles (equations 4 to 7)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from paperstruct.features import Sheet
from paperstruct.scoring.method import Pairing, Part, Scores, SideResult, Stack, side_pairings

_CHUNK = 128  # sheets whose profiles stay in the cache while each side of a query passes over them


@dataclass(frozen=True)
class ProfileMethod:
    """`1d`, the correlation, or `rms`, the distance. Both follow from dot products and norms."""

    name: str
    lower_is_alike: bool
    part: Part = "profile"

    def prepare(self, stack: Stack) -> Stack:
        """Unit profiles, each followed by its norm."""
        profiles = stack.data
        data = np.empty((*profiles.shape[:2], profiles.shape[2] + 1), np.float32)
        # A side with no peak has no direction: it correlates with nothing, and is far from all.
        data[..., -1] = np.maximum(np.sqrt(np.einsum("ijk,ijk->ij", profiles, profiles)), 1e-6)
        np.divide(profiles, data[..., -1:], out=data[..., :-1])
        return Stack(data, stack.two_sided)

    def scores(self, a: Stack, b: Stack) -> Scores:
        best = np.minimum if self.lower_is_alike else np.maximum
        (ff, fb), (bf, bb) = self._sides(a, b)
        products = best(ff * bb, fb * bf)
        if not (a.two_sided.all() and b.two_sided.all()):
            lone = best(best(ff, bb), best(fb, bf)) ** 2
            products = np.where(a.two_sided[:, None] & b.two_sided, products, lone)
        return self._finish(products)

    def pairings(self, questioned: Sheet, known: Sheet) -> list[Pairing]:
        stack = self.prepare(Stack.of([questioned, known], self.part))
        values = self._sides(stack[:1], stack[1:])
        pairings = []
        for pairs in side_pairings(questioned, known):
            sides = tuple(SideResult(q, k, values[q][k].item()) for q, k in pairs)
            score = self._finish(np.array(sides[0].score * sides[-1].score))
            pairings.append(Pairing(float(score), sides))
        return pairings

    def _finish(self, products: Scores) -> Scores:
        """Equation 7 takes the root of the sides' product, and equation 5 does not."""
        return np.sqrt(products) if self.lower_is_alike else products

    def _sides(self, a: Stack, b: Stack) -> list[list[Scores]]:
        """Equation 4 or 6, as [side of a][side of b][a, b]."""
        units = a.data.copy()
        units[..., -1] = 0  # so that b's norms drop out, and b need not be copied
        values = [[_dot(units[:, i], b.data[:, j]) for j in (0, 1)] for i in (0, 1)]
        if self.lower_is_alike:
            for i, j in np.ndindex(2, 2):
                ratio = a.data[:, i, -1:] / b.data[:, j, -1]
                values[i][j] = np.maximum(ratio + 1 / ratio - 2 * values[i][j], 0)
        return values


def _dot(a: NDArray[np.float32], b: NDArray[np.float32]) -> Scores:
    return np.asarray(a @ b.T)
