"""What every method offers, and what it returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from paperstruct.features import Sheet

Part = Literal["marks", "polar", "profile"]
Scores = NDArray[np.floating]


@dataclass(frozen=True, eq=False)
class Stack:
    """One part of many sheets' signatures, as [sheet, side, ...]. A lone side stands twice."""

    data: NDArray[Any]
    two_sided: NDArray[np.bool_]

    @classmethod
    def of(cls, sheets: Sequence[Sheet], part: Part) -> "Stack":
        for sheet in sheets[1:]:
            sheets[0].settings.require_same(sheet.settings, f"{sheets[0].name} and {sheet.name}")
        data = [[getattr(sheet.sides[side], part) for side in (0, -1)] for sheet in sheets]
        return cls(np.array(data), np.array([len(sheet.sides) == 2 for sheet in sheets]))

    def __len__(self) -> int:
        return len(self.two_sided)

    def __getitem__(self, rows: slice | NDArray[np.intp]) -> "Stack":
        return Stack(self.data[rows], self.two_sided[rows])


@dataclass(frozen=True)
class PeakPair:
    """A peak as (fx, fy) in cycles/mm in the known side's frame; None where a side lacks it."""

    questioned: tuple[float, float] | None
    known: tuple[float, float] | None


@dataclass(frozen=True)
class SideResult:
    """One questioned side against one known side, each by its index in its sheet.

    The questioned scan lines up with the known one when it is mirrored left to right (if
    `mirrored`) and then turned anticlockwise by `angle_deg`, or by 180 degrees more.
    """

    questioned: int
    known: int
    score: float
    angle_deg: float | None = None
    mirrored: bool | None = None
    stretch_percent: float | None = None  # how much longer the known's pattern is...
    stretch_axis_deg: float | None = None  # ...along this axis of the known scan
    scale_percent: float | None = None  # ...and at right angles to it
    agreeing: tuple[PeakPair, ...] = ()
    disagreeing: tuple[PeakPair, ...] = ()  # firm in one side and absent from the other


@dataclass(frozen=True)
class Pairing:
    """One way in which the sides of two sheets can correspond."""

    score: float
    sides: tuple[SideResult, ...]


@dataclass(frozen=True)
class Comparison:
    """Two sheets' score, with every pairing of their sides, the best first."""

    method: str
    score: float
    lower_is_alike: bool
    pairings: tuple[Pairing, ...]

    @property
    def best(self) -> SideResult:
        return self.pairings[0].sides[0]

    @property
    def angle_deg(self) -> float | None:
        return self.best.angle_deg


class Method(Protocol):
    """A way from two sheets' signatures to a score that does not depend on their order."""

    @property
    def name(self) -> str: ...

    @property
    def part(self) -> Part:
        """The part of a signature that `scores` reads."""

    @property
    def lower_is_alike(self) -> bool: ...

    def prepare(self, stack: Stack) -> Stack:
        """Put a stack in the form that `scores` takes. Do it once for many calls."""

    def scores(self, a: Stack, b: Stack) -> Scores:
        """Every sheet of `a` against every sheet of `b`, as [a, b]."""

    def pairings(self, questioned: Sheet, known: Sheet) -> list[Pairing]:
        """One pair in detail. The best pairing has the score that `scores` gives."""


def side_pairings(questioned: Sheet, known: Sheet) -> list[list[tuple[int, int]]]:
    """Two-sided sheets correspond straight or crossed. A lone side may be either of the other's."""
    if len(questioned.sides) == len(known.sides) == 2:
        return [[(0, 0), (1, 1)], [(0, 1), (1, 0)]]
    return [[(q, k)] for q in range(len(questioned.sides)) for k in range(len(known.sides))]
