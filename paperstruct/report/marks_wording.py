"""The marks in words: lattices, how two sides line up, peak by peak, and who else has them."""

import cmath
import math
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from paperstruct.report.wording import Rows, counted, score

if TYPE_CHECKING:
    from paperstruct.casework.comparison import CaseComparison
    from paperstruct.casework.items import Item
    from paperstruct.casework.peak_table import Outcome, PeakRow, SidePair, Sighting
    from paperstruct.features.lattice import Lattice, Lines

WEAVE_WARNING = (
    "These pictures illustrate the measurement and add no evidence. Each is drawn from that sheet's"
    " own firm peaks alone, because filtering any paper by another's peaks would draw the other's"
    " pattern. Sheets from different machines can look alike at this size."
)
NO_LATTICE = "Its firm peaks form no lattice that can be told from chance, so no mesh is quoted."
LATTICE_KEY = (
    "A lattice is a regular grid of marks, such as one woven fabric leaves. It is given by its two"
    " most widely spaced sets of lines. In a plain weave the threads run along its diagonals."
)
PEAK_KEY = (
    "A peak stands for one set of evenly spaced parallel lines in the paper. It is firm if it"
    " stands clearly above the paper's random cloudiness in that scan. A faint peak does not, and"
    " is listed only where the other sheet has a peak at the same place. So more peaks can agree"
    " than either sheet has firm ones. Peaks also agree by chance, and between fabrics of one"
    " design: the score weighs how closely they agree, and is not a count."
)
_TALLIES = {  # by outcome: of one peak, and of several
    "agrees": ("agrees", "agree"),
    "differs": ("differs", "differ"),
    "unseen": ("could not show in the other scan",) * 2,
    "unaligned": ("has no counterpart", "have no counterpart"),
    "unused": ("was not used", "were not used"),
}


def lattice_lines(lattices: Sequence["Lattice"], firm_peaks: int) -> list[str]:
    """A sentence for each lattice of one side."""
    return [
        f"{_part(len(lattice.peaks), firm_peaks).capitalize()} firm peaks form"
        f" {'another' if index else 'a'} lattice of {_spacings(lattice.repeat)}, crossing at"
        f" {lattice.crossing_deg:.0f} degrees. Its diagonals have {_spacings(lattice.diagonals)}."
        for index, lattice in enumerate(lattices)
    ]


def alignment(result: "CaseComparison", pair: "SidePair") -> list[str]:
    """How one pair of sides lines up, and what became of its peaks."""
    value = score(result.scorer, pair.found.score)
    start = f"Questioned {pair.questioned} on known {pair.known}: score {value}."
    if not pair.lined_up:
        lost = " No turn lines up two or more of their peaks." * result.scorer.lists_peaks
        return [start + lost, *_tally(pair)]
    return [f"{start} {_turn(pair, result.scorer.lists_peaks)}", *_stretch(pair), *_tally(pair)]


def peak_summary(result: "CaseComparison") -> list[str]:
    """The tables of peaks in a sentence, for the first page."""
    pairs, name = result.side_pairs, result.closest[0].name
    if not result.scorer.lists_peaks or not pairs:
        return []
    sheet = f"the most alike known sheet, “{name}”" if result.known[1:] else "the known sheet"
    if not any(pair.lined_up for pair in pairs):
        return [f"No turn lines up two or more peaks of the questioned sheet and {sheet}."]
    outcomes = Counter(row.outcome for pair in pairs for row in pair.rows)
    over = ", on their two sides" * (len(pairs) > 1)
    line = (
        f"The questioned sheet was laid on {sheet}. Between them they show {outcomes.total()}"
        f" peaks{over}, {_of_which(outcomes)}."
    )
    if (widest := max(pairs, key=lambda pair: pair.stretch_percent)).overstretched:
        line += f" Any agreement needs a stretch of {widest.stretch_percent:.1f}%."
        line += _too_stretched(widest)
    return [line, *_by_chance(result)]


def turning(pair: "SidePair | None") -> str:
    """How a picture shows two sides."""
    return "turned into line" if pair and pair.lined_up else "as they lay in the scanner"


def compared_sides(result: "CaseComparison") -> list[tuple[str, "Item", int]]:
    """Each side in the best pairing: what to call it, its sheet, and its index there."""
    known, comparison = result.closest
    sides = []
    for found in comparison.pairings[0].sides or (comparison.best,):
        sides += [
            ("Questioned", result.questioned, found.questioned),
            ("Known", known, found.known),
        ]
    return [(f"{role} {item.sheet.sides[i].origin.side}", item, i) for role, item, i in sides]


def peak_rows(pair: "SidePair") -> Rows:
    header = "no.", "questioned: spacing", "known: spacing", "difference", "direction", "finding"
    rows: Rows = [header]
    for number, row in enumerate(pair.rows, 1):
        ours, theirs = row.questioned, row.known
        change = f"{theirs.spacing_mm / ours.spacing_mm - 1:+.1%}" if ours and theirs else "-"
        direction = f"{round(math.degrees(cmath.phase(row.at))) % 180}°"
        rows.append(
            (str(number), _spacing(ours), _spacing(theirs), change, direction, _finding(row))
        )
    return rows


def commonness(result: "CaseComparison") -> list[str]:
    """How many of the collection's sources share the questioned sheet's pattern."""
    if (others := result.lookalikes) is None:
        return []
    count, closest = len(others.sharing), others.closest
    line = (
        f"Of the {len(others.scores)} other sources in the collection, {count or 'none'}"
        f" {'share' if count > 1 else 'shares'} the questioned sheet's pattern, which means that"
        f" over half of its firm peaks recur at spacings within {others.WITHIN_PERCENT:g}%."
    )
    if more := len(others.same_design):
        line += f" In {more}{' more' * bool(count)} they recur at other spacings."
    if result.lr and result.collection_score is not None and (count or more):
        line += " The likelihood ratio allows for that."
    line += f" The most alike source is “{closest.source}”"
    if result.scorer.name != closest.comparison.method:
        return [f"{line}, by method {closest.comparison.method}."]
    higher = others.scoring_at_least(result.score)
    return [
        f"{line}, with a score of {score(result.scorer, closest.comparison.score)};"
        f" {higher or 'none'} {'score' if higher > 1 else 'scores'} at least as high as the known"
        " paper."
    ]


def _turn(pair: "SidePair", tests_symmetry: bool) -> str:
    found = pair.found
    angle = f"by {round(found.angle_deg or 0, 1) % 180:.1f} degrees"
    if found.symmetric:
        return (
            "The pattern is symmetric, so it cannot tell whether the scans show the same face. Of"
            " its two about equally good fits, the one that is used turns the questioned scan"
            f" {'over and then ' * bool(found.mirrored)}{angle}."
        )
    way = "mirrored and " * bool(found.mirrored)
    doubt = " This method does not say if the mirror matters." * bool(way and not tests_symmetry)
    return f"They fit best with the questioned scan {way}turned {angle}.{doubt}"


def _stretch(pair: "SidePair") -> list[str]:
    found = pair.found
    if found.stretch_percent is None or found.scale_percent is None:
        return []
    return [
        f"The known sheet's pattern is {_longer(found.stretch_percent)} in one direction"
        f" ({round(found.stretch_axis_deg or 0) % 180} degrees) and"
        f" {_longer(found.scale_percent)} across it.{_too_stretched(pair)}"
    ]


def _too_stretched(pair: "SidePair") -> str:
    return (
        f" Sheets of one source seldom differ by over {pair.USUAL_STRETCH_PERCENT:g}%, while"
        " different fabrics of one design can."
    ) * pair.overstretched


def _by_chance(result: "CaseComparison") -> list[str]:
    """Why peaks can agree under a score of unrelated paper, unless the stretch has explained it."""
    if result.score > 0 or any(pair.overstretched for pair in result.side_pairs):
        return []
    return ["Unrelated sheets often have this much in common, so the score is low all the same."]


def _tally(pair: "SidePair") -> list[str]:
    """The counts, from each sheet's side too, so that they add up to its firm peaks."""
    lines = []
    for role in ("questioned", "known"):
        own = Counter(r.outcome for r in pair.rows if (s := getattr(r, role)) and s.firm)
        if own:
            lines.append(
                f"The {role} {getattr(pair, role)} has {counted(own.total(), 'firm peak')},"
                f" {_of_which(own)}."
            )
    if agreeing := [row for row in pair.rows if row.outcome == "agrees"]:
        firm = Counter(row.firm_in for row in agreeing)
        kinds = (2, "firm in both sheets"), (1, "firm in one and faint in the other")
        parts = [f"{firm[n]} {words}" for n, words in (*kinds, (0, "faint in both")) if firm[n]]
        lines.append(f"In all, {len(agreeing)} peaks agree: {_listed(parts)}.")
    return [" ".join(lines)] if lines else []


def _of_which(outcomes: Counter["Outcome"]) -> str:
    if len(outcomes) == 1:
        ((outcome, count),) = outcomes.items()
        return f"{'all of ' * (count > 1)}which {_TALLIES[outcome][count > 1]}"
    counts = [f"{count} {_TALLIES[outcome][count > 1]}" for outcome, count in outcomes.items()]
    return f"of which {_listed(counts)}"


def _part(count: int, total: int) -> str:
    return f"all {total}" if count == total else f"{count} of the {total}"


def _finding(row: "PeakRow") -> str:
    has, lacks = ("questioned", "known") if row.questioned else ("known", "questioned")
    return {
        "agrees": "agrees",
        "differs": f"differs: not found in the {lacks} sheet",
        "unseen": f"the {lacks} scan could not show it",
        "unaligned": f"in the {has} sheet; no counterpart found",
        "unused": "not used: print from the other face, or too many are firmer",
    }[row.outcome]


def _spacing(seen: "Sighting | None") -> str:
    return f"{seen.spacing_mm:.3f} mm, {'firm' if seen.firm else 'faint'}" if seen else "-"


def _spacings(both: Sequence["Lines"]) -> str:
    first, second = both
    return (
        f"{first.per_cm:.1f} by {second.per_cm:.1f} lines per cm ({first.spacing_mm:.2f} and"
        f" {second.spacing_mm:.2f} mm apart)"
    )


def _longer(percent: float) -> str:
    size = f"{abs(percent):.1f}"
    return "as long" if size == "0.0" else f"{size}% {'longer' if percent > 0 else 'shorter'}"


def _listed(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(parts[:-1]), parts[-1])))
