"""Two sides laid on each other, with every firm peak of either accounted for once."""

import cmath
import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from enum import StrEnum
from typing import Any, ClassVar, NamedTuple

from paperstruct.casework.items import Item
from paperstruct.features.signature import Cause, Peak
from paperstruct.scoring import PeakPair, SideResult

_SAME_PER_MM = 1e-3  # rounding moves a peak less than this, and two peaks lie much further apart


class Outcome(StrEnum):
    AGREES = "agrees"
    DIFFERS = "differs"  # firm in one sheet, and absent where the other scan would have shown it
    UNSEEN = "unseen"  # firm in one sheet, where the other scan could not have shown it
    UNALIGNED = "unaligned"  # the sides could not be lined up, so no peak has a counterpart
    UNUSED = "unused"  # firm, but not weighed: print from the other face, or too many are firmer


class Turn(NamedTuple):
    """A mirror from left to right, if any, and then a turn anticlockwise."""

    angle_deg: float = 0.0
    mirrored: bool = False

    @classmethod
    def of(cls, found: SideResult) -> "Turn":
        """None at all, unless the sides line up."""
        return cls(found.angle_deg or 0.0, bool(found.mirrored)) if lines_up(found) else cls()

    def then(self, second: "Turn") -> "Turn":
        first_deg = -self.angle_deg if second.mirrored else self.angle_deg
        return Turn(second.angle_deg + first_deg, self.mirrored != second.mirrored)


@dataclass(frozen=True)
class Sighting:
    """A peak in one sheet. `fx` and `fy` are in the known side's frame, in cycles/mm."""

    fx: float
    fy: float
    spacing_mm: float  # as measured in its own scan, before any stretch
    firm: bool


@dataclass(frozen=True)
class PeakRow:
    outcome: Outcome
    questioned: Sighting | None
    known: Sighting | None

    @property
    def at(self) -> complex:
        seen = self.known or self.questioned
        assert seen is not None
        return complex(seen.fx, seen.fy)

    @property
    def firm_in(self) -> int:
        """The number of sheets in which it is firm."""
        return sum(seen.firm for seen in (self.questioned, self.known) if seen)


@dataclass(frozen=True, eq=False)
class SidePair:
    """A questioned side on a known one. `rows` are numbered from 1, if the method lists peaks."""

    questioned: str  # "front" or "back"
    known: str
    found: SideResult
    rows: tuple[PeakRow, ...]

    # 95% of the real same-source pairs of wove paper that line up are within it.
    USUAL_STRETCH_PERCENT: ClassVar[float] = 3.0

    @classmethod
    def of(cls, questioned: Item, known: Item, found: SideResult, lists_peaks: bool) -> "SidePair":
        ours, theirs = questioned.sheet.sides[found.questioned], known.sheet.sides[found.known]
        rows = _rows(ours.peaks, theirs.peaks, found) if lists_peaks else ()
        return cls(ours.origin.side, theirs.origin.side, found, rows)

    @property
    def lined_up(self) -> bool:
        return lines_up(self.found)

    @property
    def stretch_percent(self) -> float:
        """How far the spacings differ, in the direction where they differ most."""
        return abs(self.found.stretch_percent or 0) * self.lined_up

    @property
    def overstretched(self) -> bool:
        return round(self.stretch_percent, 1) > self.USUAL_STRETCH_PERCENT

    def describe(self) -> dict[str, Any]:
        peaks = [{"number": n, **asdict(row)} for n, row in enumerate(self.rows, 1)]
        return {"questioned": self.questioned, "known": self.known, "peaks": peaks}


def lines_up(found: SideResult) -> bool:
    """Some turn lines up any one peak, so it takes two to speak of an alignment."""
    return found.angle_deg is not None and len(found.agreeing) != 1


def _rows(ours: Sequence[Peak], theirs: Sequence[Peak], found: SideResult) -> tuple[PeakRow, ...]:
    aligned = lines_up(found)
    own = [_sighting(p, found if aligned else None) for p in ours if p.cause == Cause.PAPER]
    known = [_sighting(p, None) for p in theirs if p.cause == Cause.PAPER]

    def row(outcome: Outcome, pair: PeakPair) -> PeakRow:
        return PeakRow(
            outcome, _among(own, pair.questioned, found), _among(known, pair.known, None)
        )

    listed = (
        (Outcome.AGREES, found.agreeing),
        (Outcome.DIFFERS, found.disagreeing),
        (Outcome.UNSEEN, found.unseen),
    )
    rows = [row(outcome, pair) for outcome, pairs in listed for pair in pairs if aligned]
    rest = Outcome.UNUSED if aligned else Outcome.UNALIGNED
    rows += [PeakRow(rest, s, None) for s in own if all(r.questioned is not s for r in rows)]
    rows += [PeakRow(rest, None, s) for s in known if all(r.known is not s for r in rows)]
    order = list(Outcome)
    return tuple(sorted(rows, key=lambda r: (order.index(r.outcome), -r.firm_in, abs(r.at))))


def _sighting(peak: Peak, found: SideResult | None) -> Sighting:
    at = complex(peak.fx, peak.fy)
    if found:
        turned = cmath.rect(1, math.radians(found.angle_deg or 0))
        at = _stretched(turned * (-at.conjugate() if found.mirrored else at), found, -1)
    at = at if at.imag >= 0 else -at
    return Sighting(at.real, at.imag, peak.wavelength_mm, True)


def _among(
    firm: Sequence[Sighting], point: tuple[float, float] | None, found: SideResult | None
) -> Sighting | None:
    """The firm peak at a point, or else a faint one there."""
    if point is None:
        return None
    at = complex(*point)
    for seen in firm:
        if min(abs(sign * at - complex(seen.fx, seen.fy)) for sign in (1, -1)) < _SAME_PER_MM:
            return seen
    return Sighting(*point, 1 / abs(_stretched(at, found, 1) if found else at), False)


def _stretched(at: complex, found: SideResult, power: int) -> complex:
    """A frequency after the stretch if `power` is -1, since it falls as lengths grow; or before."""
    axis = cmath.rect(1, math.radians(found.stretch_axis_deg or 0))
    along, across = (1 + (p or 0) / 100 for p in (found.stretch_percent, found.scale_percent))
    return axis * complex((at / axis).real * along**power, (at / axis).imag * across**power)
