"""The marks in words: lattices, how two sides line up, peak by peak, and who else has them."""

import cmath
import math
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from paperstruct.report.text import TextTable, table
from paperstruct.report.text.formatting import counted, score

if TYPE_CHECKING:
    from paperstruct.casework.comparison import CaseComparison
    from paperstruct.casework.explanation.peak_table import PeakRow, SidePair, Sighting
    from paperstruct.features.lattice import Lattice, Lines

WEAVE_WARNING = (
    "These pictures illustrate the measurement and add no evidence. Each is drawn from that sheet's"
    " own firm peaks alone, because filtering any paper by another's peaks would draw the other's"
    " pattern. Sheets from different machines can look alike at this size."
)
_STRETCHED = "stretched"  # the outcome "agrees", where it takes more stretch than one source shows
_OUTCOMES = {  # by outcome: of one peak, and of several
    "agrees": ("agrees", "agree"),
    _STRETCHED: ("lines up only when stretched", "line up only when stretched"),
    "differs": ("differs", "differ"),
    "unseen": ("is too weak for the other scan", "are too weak for the other scan"),
    "unaligned": ("has no counterpart", "have no counterpart"),
    "unused": ("was not weighed", "were not weighed"),
}


def lattice_lines(lattices: Sequence["Lattice"], firm_peaks: int) -> list[str]:
    """Describe each lattice of one side."""
    lines: list[str] = []
    for lattice in lattices:
        count, (first, second) = len(lattice.peaks), lattice.diagonals
        part = f"All {count}" if count == firm_peaks else f"{count} of the {firm_peaks}"
        apart = " and ".join(f"{each.spacing_mm:.2f}" for each in lattice.repeat)
        lines.append(
            f"{part} firm peaks form {'another' if lines else 'a'} lattice of"
            f" {_per_cm(lattice.repeat)} lines per cm ({apart} mm apart), crossing at"
            f" {lattice.crossing_deg:.0f} degrees. Its diagonals have {_per_cm(lattice.diagonals)}"
            f" per cm, at {first.crossing_deg(second):.0f} degrees."
        )
    return lines


def alignment(result: "CaseComparison", pair: "SidePair") -> list[str]:
    """Say how one pair of sides lines up, and what became of its peaks."""
    value = score(result.scorer, pair.found.score)
    start = f"Questioned {pair.questioned} on known {pair.known}: score {value}."
    if not pair.lined_up:
        if result.scorer.lists_peaks:
            start += " No turn was found at which their peaks line up."
        return [start, *_tally(pair)]
    stretch = [] if result.instrument_check else _stretch(pair)  # it is then not the paper's
    return [f"{start} {_turn(pair, result.scorer.lists_peaks)}", *stretch, *_tally(pair)]


def peak_summary(result: "CaseComparison") -> list[str]:
    """Sum up the tables of peaks in a sentence, for the first page."""
    pairs, name = result.side_pairs, result.closest[0].name
    if not result.scorer.lists_peaks or not pairs:
        return []
    sheet = f"“{name}”" if result.known[1:] else "the known sheet"
    if not any(pair.lined_up for pair in pairs):
        return [f"No turn was found that lines up the peaks of the questioned sheet and {sheet}."]
    outcomes = Counter(_outcome(row, pair) for pair in pairs for row in pair.rows)
    over = " on their two sides" if len(pairs) > 1 else ""
    line = (
        f"Together, the questioned sheet and {sheet} show"
        f" {counted(outcomes.total(), 'peak')}{over}, {_of_which(outcomes)}."
    )
    widest = max(pairs, key=lambda pair: pair.stretch_percent)
    if widest.overstretched and not result.instrument_check:
        line += f" The stretch is {widest.stretch_percent:.1f}%.{_too_stretched(widest)}"
    elif result.score <= 0:
        line += " Unrelated sheets can agree as well as this, which is why the score is low."
    return [line]


def peak_rows(pair: "SidePair") -> TextTable:
    rows = []
    for number, row in enumerate(pair.rows, 1):
        ours, theirs = row.questioned, row.known
        change = f"{theirs.spacing_mm / ours.spacing_mm - 1:+z.1%}" if ours and theirs else "-"
        direction = f"{round(math.degrees(cmath.phase(row.at))) % 180}°"
        finding = _OUTCOMES[_outcome(row, pair)][0]
        rows.append((number, _spacing(ours), _spacing(theirs), change, direction, finding))
    header = "no.", "questioned: spacing", "known: spacing", "difference", "direction", "finding"
    return table(header, rows)


def commonness(result: "CaseComparison") -> list[str]:
    """Say how many of the collection's sources share the questioned sheet's pattern."""
    if (others := result.lookalikes) is None:
        return []
    line = (
        f"Of the collection's {len(others.scores)} sources, the questioned sheet's pattern is"
        f" shared by {len(others.sharing) or 'none'}"
    )
    if others.same_design:
        line += f", and its design, with other spacings, by {len(others.same_design)}"
    if result.scorer.name == others.closest.comparison.method:
        higher = sum(value >= result.score for value in others.scores.values())
        line += f". Of them, {higher or 'none'} scored as high as the known paper"
    return [f"{line}."]


def closest_other(result: "CaseComparison") -> list[str]:
    """Explain what `commonness` counts, and name the most alike of the collection's sources."""
    if (others := result.lookalikes) is None:
        return []
    found = others.closest.comparison
    return [
        "A source shares the pattern if over half of the questioned sheet's firm peaks recur in it,"
        " with no more stretch than sheets of one source show. The most alike source is"
        f" “{others.closest.source}”, with a score of {found.score:.1f} by method {found.method}."
    ]


def _turn(pair: "SidePair", tests_symmetry: bool) -> str:
    found = pair.found
    if pair.rests_on_one_peak:
        return "Fewer than two firm peaks line up, and any one peak can, so no angle is given."
    angle = f"by {round(found.angle_deg or 0, 1) % 180:.1f} degrees"
    if found.symmetric:
        return (
            "The pattern fits its mirror image too, so it cannot tell whether the scans show the"
            " same face. The questioned scan is turned"
            f" {'over and ' if found.mirrored else ''}{angle}."
        )
    way = "mirrored and " if found.mirrored else ""
    doubt = " This method does not say if the mirror matters." if way and not tests_symmetry else ""
    return f"They fit best with the questioned scan {way}turned {angle}.{doubt}"


def _stretch(pair: "SidePair") -> list[str]:
    found = pair.found
    if found.stretch_percent is None or found.scale_percent is None:
        return []
    if pair.rests_on_one_peak:
        line = f"That peak's spacing differs by {pair.stretch_percent:.1f}%.{_too_stretched(pair)}"
        return [line] if pair.overstretched else []
    return [
        f"The known sheet's pattern is {_longer(found.stretch_percent)} in one direction"
        f" ({round(found.stretch_axis_deg or 0) % 180} degrees) and"
        f" {_longer(found.scale_percent)} across it.{_too_stretched(pair)}"
    ]


def _too_stretched(pair: "SidePair") -> str:
    if not pair.overstretched:
        return ""
    return (
        f" Sheets of one source seldom differ by over {pair.USUAL_STRETCH_PERCENT:g}%, while"
        " different fabrics of one design can."
    )


def _outcome(row: "PeakRow", pair: "SidePair") -> str:
    return _STRETCHED if row.outcome == "agrees" and pair.overstretched else row.outcome


def _tally(pair: "SidePair") -> list[str]:
    """Word the counts of peaks, for each sheet too, so that they add up to its firm peaks."""
    lines = []
    for role in ("questioned", "known"):
        own = Counter(_outcome(r, pair) for r in pair.rows if (s := getattr(r, role)) and s.firm)
        has = f"The {role} {getattr(pair, role)} has {counted(own.total(), 'firm peak')}"
        if pair.rows:
            lines.append(f"{has}, {_of_which(own)}." if own and pair.lined_up else f"{has}.")
    if faint := sum(not row.firm_in for row in pair.rows):
        lines.append(f"Both sheets also show {counted(faint, 'faint peak')} at the same place.")
    return [" ".join(lines)] if lines else []


def _of_which(outcomes: Counter[str]) -> str:
    if len(outcomes) == 1:
        ((outcome, count),) = outcomes.items()
        return f"{'all of ' if count > 1 else ''}which {_OUTCOMES[outcome][count > 1]}"
    *most, last = (f"{n} {_OUTCOMES[outcome][n > 1]}" for outcome, n in outcomes.items())
    return f"of which {', '.join(most)} and {last}"


def _spacing(seen: "Sighting | None") -> str:
    if seen is None:
        return "-"
    kind = "firm" if seen.firm else "in doubt" if seen.in_doubt else "faint"
    return f"{seen.spacing_mm:.3f} mm, {kind}"


def _per_cm(both: Sequence["Lines"]) -> str:
    return " by ".join(f"{lines.per_cm:.1f}" for lines in both)


def _longer(percent: float) -> str:
    size = f"{abs(percent):.1f}"
    return "unchanged" if size == "0.0" else f"{size}% {'longer' if percent > 0 else 'shorter'}"
