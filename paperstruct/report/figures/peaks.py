"""Charts of a comparison: two sides' peaks in one frame, and the score among others."""

from itertools import product

import cv2
import numpy as np

from paperstruct.casework.comparison import CaseComparison
from paperstruct.casework.exhibits.weave import UNTURNED, Turn
from paperstruct.features.spectrum.power import RADIUS, SIZE
from paperstruct.report.figures.chart import KNOWN, QUESTIONED, Chart, Rows, Series
from paperstruct.report.figures.scans import profiles, spectrum
from paperstruct.report.pictures import spectrum_picture
from paperstruct.report.text import formatting

_LINES_PER_CM = 10  # in one cycle/mm
# Where a number may stand, from its peak, in shares of the picture's half width.
_NUMBER_PLACES = 0.058 * np.exp(1j * np.pi * np.array([1, 3, 7, 5, 0, 4, 2, 6]) / 4)
_MARKERS = {
    "questioned": Series((), QUESTIONED, "x", size=1.2),
    "known": Series((), KNOWN, "o", size=1.7),
}
_OVERLAY_INKS = (0.1, 1), (0.65, 0.55), (1, 0.2)  # what orange and blue take of R, G and B
_BINS, _TAIL_SHARE = 50, 0.005  # of each kind of reference score, which the end bins take in


def numbered(result: CaseComparison, pair: int = 0) -> Rows:
    """Chart the peaks of two sides, numbered as in the report's table."""
    rows, series = result.side_pairs[pair].rows, []
    for role, firm in product(("questioned", "known"), (True, False)):
        seen = [(s.at, r.at) for r in rows if (s := getattr(r, role)) and s.firm == firm]
        # Of a peak and its opposite, the one that is nearer its row's place.
        at = [_LINES_PER_CM * (z if abs(z - row) < abs(z + row) else -z) for z, row in seen]
        look, label = _MARKERS[role], f"{role}, {'firm' if firm else 'not firm'}"
        series.append(look._replace(points=at, label=label, size=look.size * (1 if firm else 0.55)))
    places = np.array([row.at * _LINES_PER_CM for row in rows], complex)
    reach, numbers = 1.15 * abs(places).max(initial=20), []
    taken = np.concatenate([np.asarray(each.points, complex) for each in series])
    for number, place in enumerate(places, 1):
        spots = place + reach * _NUMBER_PLACES
        room = np.minimum(abs(spots[:, None] - taken).min(axis=1), 0.05 * reach)
        taken = np.append(taken, spots[room.argmax()])
        numbers.append((taken[-1], str(number)))
    labels = "lines per cm, counted across the scan", "lines per cm, counted up it"
    return [[Chart("", (-reach, reach, -0.09 * reach, reach), labels, None, series, numbers)]]


def overlay(result: CaseComparison, pair: int = 0) -> Rows:
    """Chart two sides' peak patterns and radial profiles, those of Berger and Ramos (2012)."""
    found = result.side_pairs[pair].found
    ours = result.questioned.sheet.sides[found.questioned]
    known, turn = result.closest[0].sheet.sides[found.known], Turn.of(found)
    flipped = np.ascontiguousarray(np.fliplr(ours.pattern) if turn.mirrored else ours.pattern)
    matrix = cv2.getRotationMatrix2D((RADIUS, RADIUS), turn.angle_deg, 1)
    turned = np.asarray(cv2.warpAffine(flipped, matrix, (SIZE, SIZE)), np.float32)
    own, theirs = ((1.6 * layer - 0.4).clip(0, 1) for layer in (turned, known.pattern))
    both = np.dstack([255 * (1 - a * own) * (1 - b * theirs) for a, b in _OVERLAY_INKS])
    title = "questioned" if turn == UNTURNED else "questioned, turned into alignment"
    patterns = [
        spectrum(title, spectrum_picture(turned)),
        spectrum("known", spectrum_picture(known.pattern)),
        spectrum("overlay", both.astype(np.uint8)),
    ]
    return patterns, [profiles("radial profiles", {"questioned": ours, "known": known}, 0.2)]


def reference(result: CaseComparison) -> Rows:
    """Chart the score behind the LR among the reference scores."""
    assert result.calibration is not None
    kinds = result.calibration.same_scores, result.calibration.different_scores
    score = result.weighing.score
    ends = np.append([np.quantile(kind, [_TAIL_SHARE, 1 - _TAIL_SHARE]) for kind in kinds], score)
    margin = 0.05 * np.ptp(ends) or 1
    low, high = ends.min() - margin, ends.max() + margin
    edges = np.linspace(low, high, _BINS + 1)
    shares = [100 * np.histogram(np.clip(k, low, high), edges)[0] / len(k) for k in kinds]
    outlines = [np.repeat(edges, 2) + 1j * np.pad(np.repeat(each, 2), 1) for each in shares]
    top = 1.1 * float(np.max(shares))
    series = (
        Series(outlines[0], KNOWN, "-", "same source", 1.5),
        Series(outlines[1], QUESTIONED, "--", "different sources", 1.5),
        Series([score, complex(score, top)], "black", "-", "this comparison", 2.5),
    )
    labels = formatting.calibrated_name(result.scorer), "% of each kind"
    return [[Chart("", (low, high, 0, top), labels, series=series, flat=0.28)]]
