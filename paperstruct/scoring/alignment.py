"""Lay one side's marks on another's.

Two marks of about one wavelength suggest a rotation. From there the leading side's marks are taken
firmest first. Each is looked for where the distortion fitted so far puts it, and each that is found
sharpens the fit (a Kalman filter). The evidence for a mark is counted before the fit learns from
it, so a flexible fit earns nothing by chance.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from paperstruct.features.signature import Marks, is_listed
from paperstruct.features.spectrum import MAX_PER_MM
from paperstruct.scoring.compiled import compiled
from paperstruct.scoring.distortion import SEARCH_ALPHA_SD, SEARCH_BETA_SD, Shifts
from paperstruct.scoring.model import Model

# A mark as the model sees it. Unused records come last, and have no probability.
WEIGHED = np.dtype(
    [
        ("at", "c16"),  # fx + i fy
        ("radius", "f8"),
        ("probability", "f8"),
        ("variance", "f8"),  # of its position, along each axis
        ("log_volume", "f8"),
        ("log_volume_variance", "f8"),
        ("artefact", "f8"),
        ("row", "i8"),  # in the signature's marks
    ]
)
Weighed = NDArray[np.void]

# A rotation as a unit number, and the evidence that the firmest marks give for it.
TURN = np.dtype([("turn", "c16"), ("merit", "f8")])
Turns = NDArray[np.void]

SCORED = 32  # chosen: of a side's firmest marks; the rest are nearly all noise
_TRIED = 12  # chosen: marks by which rotations are ranked
_ANCHOR_RANKS = 2 * _TRIED  # derived: two marks suggest a rotation up to this product of ranks
_TURNS = 2  # chosen: rotations that are followed to the end, each way up
_GATE = 30.0  # chosen: a squared distance in variances, where a mark's density is down 200 times
_FREEDOM = 4.0  # chosen: Student's t with this many degrees, since real marks have outliers


class Alignment(NamedTuple):
    """After the turn, the leading side's frequency z lies at z + alpha z + beta conj(z)."""

    alpha: complex
    beta: complex
    variance: float  # of each real part of alpha
    shifts: Shifts
    same_face: float  # log-likelihood of the agreeing marks, against chance
    other_face: float  # the same, if their volumes hardly correspond
    gain: float  # how much stronger the other side's marks are, in log volume


def weighed(marks: Marks, model: Model, ignored: NDArray[np.bool_] | None = None) -> Weighed:
    """The firmest marks of any number of sides, [..., mark], without those that are `ignored`."""
    counts = is_listed(marks) if ignored is None else is_listed(marks) & ~ignored
    rows = np.argsort(~counts, axis=-1, kind="stable")[..., :SCORED]
    marks, counts = np.take_along_axis(marks, rows, -1), np.take_along_axis(counts, rows, -1)
    out = np.zeros(marks.shape, WEIGHED)
    out["row"], out["at"] = rows, marks["fx"] + 1j * marks["fy"]
    out["radius"] = abs(out["at"])
    log_odds = (marks["firmness"].astype(float) - model.even_firmness) / model.firmness_scale
    out["probability"] = counts * np.maximum(0.5 + 0.5 * np.tanh(log_odds / 2), 1e-9)
    out["variance"] = (
        (model.error_factor * marks["sd"].astype(float)) ** 2
        + (model.spread_factor * marks["spread"].astype(float)) ** 2
        + (model.wander_share * out["radius"]) ** 2
    )
    for name in ("log_volume", "log_volume_variance", "artefact"):
        out[name] = marks[name]
    return out


def workspace() -> tuple[NDArray[np.intp], Turns]:
    """The `partners` and `turns` that the compiled loops write to, since they allocate nothing."""
    return np.empty(SCORED, np.intp), np.empty((2, _TURNS), TURN)


@compiled
def expected_count(marks: Weighed) -> float:
    total = 0.0
    for mark in marks:
        total += mark.probability * (1 - mark.artefact)
    return total


@compiled
def find_turns(
    lead: Weighed, other: Weighed, model: Model, partners: NDArray[np.intp], turns: Turns
) -> float:
    """Fill `turns` with the best rotations, as [mirrored, rank], and return the highest merit."""
    chance, best = chance_density(lead, other, model), 0.0
    firmest, candidates = lead[:_TRIED], other[:_ANCHOR_RANKS]
    for mirrored in range(2):
        kept = turns[mirrored]
        for rotation in kept:
            rotation.merit = 0.0
        for i in range(_ANCHOR_RANKS):
            for j in range(_ANCHOR_RANKS // (i + 1)):
                a, b = lead[i], other[j]
                slack = (SEARCH_ALPHA_SD**2 + SEARCH_BETA_SD**2 / 2) * a.radius * b.radius
                apart = (a.radius - b.radius) ** 2 > 4 * (slack + a.variance + b.variance)
                if apart or a.probability * b.probability == 0:
                    continue
                turn = b.at * (a.at if mirrored else a.at.conjugate()) * (1 / a.radius / b.radius)
                found = follow(firmest, candidates, turn, mirrored, chance, model, partners)
                merit = max(found.same_face, found.other_face)
                fitted = turn * (1 + found.alpha) * _square(1 + found.alpha) ** -0.5
                _keep(fitted, merit, kept)
                best = max(best, merit)
    return best


@compiled
def _keep(turn: complex, merit: float, kept: Turns) -> None:
    """Put a rotation in place of the same one, or else of the worst, if it is better."""
    slot = 0
    for k in range(len(kept)):
        if kept[k].merit > 0 and abs((turn * kept[k].turn.conjugate()).imag) < SEARCH_ALPHA_SD:
            slot = k
            break
        if kept[k].merit < kept[slot].merit:
            slot = k
    if merit > kept[slot].merit:
        kept[slot].turn, kept[slot].merit = turn, merit


@compiled
def chance_density(a: Weighed, b: Weighed, model: Model) -> float:
    """Marks of unrelated paper per (cycle/mm)^2 at 1 cycle/mm. It falls with the frequency."""
    count = max(expected_count(a), expected_count(b)) + model.chance_marks
    return count / (math.pi * MAX_PER_MM)


@compiled
def follow(
    lead: Weighed,
    other: Weighed,
    turn: complex,
    mirrored: int,
    chance: float,
    model: Model,
    partners: NDArray[np.intp],
) -> Alignment:
    """Fit the distortion from one rotation. `partners` gets each leading mark's, or -1."""
    alpha = beta = covariance = shape = pull_alpha = pull_beta = 0j
    alpha_variance, beta_variance = SEARCH_ALPHA_SD**2, SEARCH_BETA_SD**2
    same_face = other_face = size = gain = 0.0
    gain_variance = model.gain_sd**2
    taken = 0  # a bit for each of the other side's marks, which agrees with one mark at most
    for i in range(len(lead)):
        a = lead[i]
        partners[i] = -1
        z = (a.at.conjugate() if mirrored else a.at) * turn
        expected = z + alpha * z + beta * z.conjugate()
        with_alpha = alpha_variance * z.conjugate() + covariance * z  # covariances of `expected`
        with_beta = beta_variance * z + (covariance * z).conjugate()
        fit_variance = (z * with_alpha + z.conjugate() * with_beta).real
        j, seen, odds = _nearest(a, expected, fit_variance, other, taken)
        if odds == 0:
            continue

        b = other[j]
        odds *= model.shared * max(a.radius, 1.0) / chance
        louder, noise = b.log_volume - a.log_volume, a.log_volume_variance + b.log_volume_variance
        same_variance = model.same_face_sd**2 + noise + gain_variance
        same = odds * _volume_ratio(louder, gain, same_variance, model)
        unlike = odds * _volume_ratio(louder, 0.0, model.other_face_sd**2 + noise, model)
        # Artefacts agree because one scanner or press made both, which is no evidence.
        paper = 1 - a.artefact * b.artefact
        same_face += paper * math.log1p(same)
        other_face += paper * math.log1p(unlike)
        odds = max(same, unlike)
        if odds <= 1 or paper == 0:
            continue

        # A doubtful mark pulls less on the fit, and so does one that strays.
        error, noise = seen - expected, a.variance + b.variance
        strayed = _square(error) / (fit_variance + noise)
        trust = paper * (odds - 1) / (odds + 1)
        noise *= (_FREEDOM + strayed) / (_FREEDOM + 2) / trust
        weight = 1 / (fit_variance + noise)
        alpha += with_alpha * error * weight
        beta += with_beta * error * weight
        alpha_variance -= _square(with_alpha) * weight
        beta_variance -= _square(with_beta) * weight
        covariance -= with_alpha * with_beta.conjugate() * weight
        size += _square(z) / noise
        shape += z.conjugate() * z.conjugate() * (1 / noise)
        pull_alpha += z.conjugate() * (seen - z) * (1 / noise)
        pull_beta += z * (seen - z) * (1 / noise)
        step = trust * gain_variance / same_variance
        gain += step * (louder - gain)
        gain_variance *= 1 - step
        partners[i] = j
        taken |= 1 << j
    shifts = Shifts(size, shape, pull_alpha, pull_beta)
    return Alignment(alpha, beta, alpha_variance, shifts, same_face, other_face, gain)


@compiled
def _nearest(
    a: np.record, expected: complex, fit_variance: float, other: Weighed, taken: int
) -> tuple[int, complex, float]:
    """The free mark that is likeliest to be `a`'s twin, its place, and its density there."""
    best, place, highest = -1, 0j, 0.0
    square = _square(expected)
    for j in range(len(other)):
        b = other[j]
        along = expected.real * b.at.real + expected.imag * b.at.imag  # z and -z are one wave
        variance = fit_variance + a.variance + b.variance
        distance = square + b.radius**2 - 2 * abs(along)
        if distance < _GATE * variance and not taken >> j & 1:
            density = b.probability / variance / (1 + distance / variance / _FREEDOM) ** 3
            if density > highest:
                best, place, highest = j, b.at if along > 0 else -b.at, density
    return best, place, a.probability * highest / (2 * math.pi)


@compiled
def _volume_ratio(difference: float, expected: float, variance: float, model: Model) -> float:
    """How much likelier this difference in log volume is within a stock than by chance."""
    unrelated = variance + model.unrelated_sd**2
    fall = (_FREEDOM + difference**2 / unrelated) / (
        _FREEDOM + (difference - expected) ** 2 / variance
    )
    return math.sqrt(unrelated / variance * fall) * fall**2


@compiled
def _square(z: complex) -> float:
    return z.real**2 + z.imag**2
