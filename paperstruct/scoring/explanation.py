"""One pair of sheets in detail: how their sides line up, and which peaks agree."""

import cmath
import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from paperstruct.features import Sheet, Signature
from paperstruct.features.detection import FIRM
from paperstruct.scoring.absence import ceiling_at
from paperstruct.scoring.alignment import Weighed
from paperstruct.scoring.method import Pairing, PeakPair, SideResult, Stack, side_pairings
from paperstruct.scoring.model import Model
from paperstruct.scoring.peaks import PARTS
from paperstruct.scoring.sheets import Sheets, both_sides, side_fits, sides_used
from paperstruct.scoring.sides import Fits


class _Map(NamedTuple):
    """Takes one side's frequency z to u z + v conj(z) in the other."""

    u: complex
    v: complex

    def __call__(self, z: complex) -> complex:
        return self.u * z + self.v * z.conjugate()

    def inverse(self) -> "_Map":
        area = abs(self.u) ** 2 - abs(self.v) ** 2
        return _Map(self.u.conjugate() / area, -self.v / area)


def explained(questioned: Sheet, known: Sheet, model: Model) -> list[Pairing]:
    """Each way in which the sides can correspond."""
    stack = Stack.of([questioned, known], PARTS)
    sheets, (own, theirs) = Sheets.of(stack, model), sides_used(stack.data["marks"]).tolist()
    fits = side_fits(sheets, np.array([0]), sheets, np.array([1]))[:, :, 0]
    a, b = (
        Sheet(sheet.name, tuple(sheet.sides[side] for side in used[: 1 + two_sided]))
        for sheet, used, two_sided in zip(
            (questioned, known), (own, theirs), sheets.two_sided, strict=True
        )
    )
    pairings = []
    for pairs in side_pairings(a, b):
        sides = tuple(
            _side_result(
                SideResult(own[q], theirs[k], float(fits[q, k]["score"].mean())),
                fits[q, k],
                (a.sides[q], b.sides[k]),
                (sheets.sides.marks[q], sheets.sides.marks[2 + k]),
            )
            for q, k in pairs
        )
        two = len(pairs) == 2
        score = both_sides(fits[pairs[0]], fits[pairs[1]], model) if two else sides[0].score
        pairings.append(Pairing(float(score), sides))
    return pairings


def _side_result(
    result: SideResult,
    fits: Fits,
    signatures: tuple[Signature, Signature],
    marks: tuple[Weighed, Weighed],
) -> SideResult:
    """`fits` has each side leading in turn. The one that scores higher is described."""
    known_leads = int(np.argmax(np.where(abs(fits["u"]) + abs(fits["v"]), fits["score"], -np.inf)))
    fit = fits[known_leads]
    own, theirs = (side["at"].tolist() for side in marks)
    firm_own, firm_theirs = _firm(signatures[0], marks[0]), _firm(signatures[1], marks[1])
    move = _Map(complex(fit["u"]), complex(fit["v"]))
    if move == (0, 0):
        lost = [PeakPair(_point(own[i]), None) for i in firm_own]
        lost += [PeakPair(None, _point(theirs[j])) for j in firm_theirs]
        return replace(result, disagreeing=tuple(lost))

    links = {i: j for i, j in enumerate(fit["partners"].tolist()) if j >= 0}
    if known_leads:
        move, links = move.inverse(), dict(sorted((i, j) for j, i in links.items()))
    lone = [
        (PeakPair(_point(move(own[i])), None), _would_show(marks[0][i], move, signatures[1]))
        for i in firm_own
        if i not in links
    ] + [
        (PeakPair(None, _point(theirs[j])), _would_show(marks[1][j], move.inverse(), signatures[0]))
        for j in firm_theirs
        if j not in links.values()
    ]
    plain, mirrored = fits["ways_up"].max(axis=0)
    return replace(
        _aligned(result, move),
        symmetric=bool(abs(plain - mirrored) < FIRM),  # short of the odds that make a peak firm
        agreeing=tuple(
            PeakPair(_point(move(own[i])), _point(theirs[j]), i in firm_own and j in firm_theirs)
            for i, j in links.items()
        ),
        disagreeing=tuple(peak for peak, would_show in lone if would_show),
        unseen=tuple(peak for peak, would_show in lone if not would_show),
    )


def _aligned(result: SideResult, move: _Map) -> SideResult:
    """With the mirror, the angle and the stretch of this map."""
    mirrored = abs(move.v) > abs(move.u)
    main, minor = (move.v, move.u) if mirrored else move
    # Frequencies grow where lengths shrink. The axis is the one that changed more.
    axis = (cmath.phase(main) + cmath.phase(minor)) / 2
    changes = [
        (100 * (1 / (abs(main) + abs(minor)) - 1), axis),
        (100 * (1 / (abs(main) - abs(minor)) - 1), axis + math.pi / 2),
    ]
    (scale, _), (stretch, axis) = sorted(changes, key=lambda change: abs(change[0]))
    return replace(
        result,
        angle_deg=math.degrees(cmath.phase(main)) % 180,
        mirrored=mirrored,
        stretch_percent=stretch,
        stretch_axis_deg=math.degrees(axis) % 180,
        scale_percent=scale,
    )


def _firm(signature: Signature, marks: Weighed) -> list[int]:
    """The firm marks that are surely the paper's."""
    firm = signature.marks["firmness"][marks["row"]] > FIRM
    return [
        int(i)
        for i in np.flatnonzero(firm & (marks["probability"] > 0) & (marks["artefact"] <= 0.5))
    ]


def _would_show(mark: np.void, move: _Map, other: Signature) -> bool:
    return bool(mark["log_volume"] > ceiling_at(other.ceiling, move(complex(mark["at"]))))


def _point(z: complex) -> tuple[float, float]:
    """The one of z and -z that lies in the upper half plane."""
    return (z.real, z.imag) if z.imag >= 0 else (-z.real, -z.imag)
