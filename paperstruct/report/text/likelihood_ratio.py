"""A likelihood ratio in words: its propositions, its bound, its interval and its verbal band."""

from collections.abc import Sequence
from typing import Any

from paperstruct.casework.calibration.calibration import CaseCalibration
from paperstruct.casework.likelihood_ratio import LikelihoodRatio, Weighing
from paperstruct.report.text import exclusions, formatting
from paperstruct.report.text.formatting import NOT_A_PROBABILITY, collection_name, ratio
from paperstruct.scoring import Method

HEADER = "likelihood ratio", "in words", "interval", "score behind it"

Weighings = Sequence[tuple[str, Weighing]]  # each with the name of what was weighed


def source_word(collection: dict[str, Any] | None) -> str:
    """Return what the laboratory's "same source" means, such as "mill"."""
    return str(collection["source_word"]).replace("_", " ") if collection else "source"


def calibrations(weighings: Weighings) -> dict[CaseCalibration, list[str]]:
    """Return each calibration that gave an LR, with the names of what it was used for."""
    used: dict[CaseCalibration, list[str]] = {}
    for name, weighing in weighings:
        if weighing.lr and weighing.calibration:
            used.setdefault(weighing.calibration, []).append(name)
    return used


def propositions(sheet: str, others: str, weighings: Weighings) -> list[str]:
    """Return H1 and H2, or nothing without a likelihood ratio."""
    if not (used := list(calibrations(weighings))):
        return []
    source = source_word(used[0].collection)
    return [
        f"H1: {sheet} has the same {source} as {others}.",
        f"H2: it has another {source}, from the collection's population.",
    ]


def headline(lr: LikelihoodRatio, collection: dict[str, Any]) -> str:
    source = source_word(collection)
    meaning = {"H1": f"(the same {source})", "H2": f"(another {source})", "either": "proposition"}
    words = f"{_support(lr.verbal, lr.log10_lr)} {meaning[favoured(lr.verbal, lr.log10_lr)]}"
    return f"Likelihood ratio {_figure(lr)}: {words}."


def meaning(lr: LikelihoodRatio, collection: dict[str, Any]) -> str:
    first, second = ("H1", "H2") if lr.log10_lr >= 0 else ("H2", "H1")
    times = ratio(abs(lr.log10_lr))
    likelier = f"{times} times more probable if {first} than if {second}"
    if times == "1.0":
        likelier = "as probable if H1 as if H2"
    how = "counted as" if lr.at_bound or lr.other_face else "about"
    return f"A score like this is {how} {likelier}, given collection {collection_name(collection)}."


def interval(lr: LikelihoodRatio) -> str:
    """Word the interval, with the verbal band of each end that is in another than the ratio."""
    if _all_at_bound(lr):
        return f"The whole {lr.interval_name} lies at the bound or beyond it."
    ends = []
    for end, label, is_open in zip(lr.interval, lr.verbal_interval, lr.open_ends, strict=True):
        words = _support(label, end)
        band = "" if words == _support(lr.verbal, lr.log10_lr) else f" ({words})"
        ends.append(f"{'the bound of ' if is_open else ''}{ratio(end)}{band}")
    return f"The {lr.interval_name} runs from {ends[0]} to {ends[1]}."


def cells(lr: LikelihoodRatio) -> tuple[str, str, str]:
    low, high = (
        ratio(end) + ("*" if is_open else "")
        for end, is_open in zip(lr.interval, lr.open_ends, strict=True)
    )
    reach = "at the bound" if _all_at_bound(lr) else f"{low} to {high}"
    if either_way(lr):
        reach += " (from H2 to H1)"
    elif lr.verbal_bands > 1:
        reach += " (words uncertain)"
    return _figure(lr), _support(lr.verbal, lr.log10_lr), reach


def lr_cells(weighing: Weighing | None, method: Method) -> tuple[str, ...]:
    """Return an LR's table cells, under `HEADER`."""
    if not (weighing and weighing.lr):
        return "-", "no likelihood ratio", "-", "-"
    return *cells(weighing.lr), formatting.score(method, weighing.score)


def table_key(weighings: Weighings) -> list[str]:
    """Say what a table's ratios mean."""
    if not (used := list(calibrations(weighings))):
        return [NOT_A_PROBABILITY]
    cut = any(any(w.lr.open_ends) and not _all_at_bound(w.lr) for _, w in weighings if w.lr)
    return [
        "A ratio says how many times more probable such a score is if H1 than if H2, given"
        f" collection {collection_name(used[0].collection)}. Each has its"
        f" {used[0].calibration.interval_name}.{' An end with a * is a bound.' if cut else ''}"
    ]


def cautions(weighings: Weighings) -> list[str]:
    """Say what limits these ratios."""
    lrs = [weighing.lr for _, weighing in weighings if weighing.lr]
    lines = []
    if any(lr.other_face for lr in lrs):
        lines.append(
            "With one face of each sheet, a low score says little: the two faces of one paper can"
            " differ. Scan the back of either sheet."
        )
    if any(lr.at_bound for lr in lrs):
        lines.append("A bound is not an estimate, but the most that this collection can support.")
    if any(lr.in_gap and not lr.other_face and (either_way(lr) or not lr.at_bound) for lr in lrs):
        lines.append("No reference pair scored like this, which leaves the ratio uncertain.")
    if older := [lr.interval_name for lr in lrs if "interval" not in lr.interval_name]:
        lines.append(f"The {older[0]} is not a confidence interval.")
    return lines + (exclusions.faults(next(iter(calibrations(weighings)))) if lrs else [])


def details(weighings: Weighings, method: Method) -> list[str]:
    """Say how the ratios come from the scores, and what would make them stronger."""
    if not (used := list(calibrations(weighings))):
        return []
    lines = []
    if any(len(stock.sheets) > 1 for _, weighing in weighings for stock in weighing.stocks):
        lines.append(
            "The score behind a ratio is averaged over known sheets with like marks, a stock."
        )
    if method.has_collection_score:
        lines.append(
            "A ratio rests on the collection score. That is the score without the scanner's own"
            " peaks, corrected for how common the pattern is in the collection."
        )
    if any(len(weighing.stocks) > 1 for _, weighing in weighings):
        lines.append(
            "With several stocks, H1 is that the sheet is of one of them, each as probable as its"
            " share of the known sheets. The ratio is the mean of the stocks' ratios by those"
            " shares. Its score, and any bound, are those of the stock that counts most."
        )
    needs = [w.lr.larger_collection for _, w in weighings if w.lr and w.lr.larger_collection]
    most = {need.log10_lr > 0: need for need in sorted(needs, key=lambda need: need.sources)}
    for for_h1, need in most.items():
        lines.append(
            f"A ratio {'above' if for_h1 else 'below'} {ratio(need.log10_lr)} would take about"
            f" {need.sources:,} sources{'' if for_h1 else ' with several sheets each'}; this"
            f" collection has {need.sources_now:,}."
        )
    return [*lines, used[0].calibration.interval_note]


def refusals(weighings: Weighings) -> list[str]:
    """Give each reason why there is no ratio once, with the names of what it holds for."""
    said = ((why, name) for name, weighing in weighings for why in weighing.objections)
    return exclusions.grouped(said, "the calibration gives no ratio for {names}: {words}")


def favoured(label: str, log10_lr: float) -> str:
    if ratio(abs(log10_lr)) == "1.0" or label == "no support":
        return "either"
    return "H1" if log10_lr > 0 else "H2"


def either_way(lr: LikelihoodRatio) -> bool:
    return list(map(favoured, lr.verbal_interval, lr.interval)) == ["H2", "H1"]


def _figure(lr: LikelihoodRatio) -> str:
    note = " (a bound)" if lr.at_bound else " (one face)" if lr.other_face else ""
    return ratio(lr.log10_lr) + note


def _all_at_bound(lr: LikelihoodRatio) -> bool:
    return lr.at_bound and ratio(lr.interval[0]) == ratio(lr.interval[1])


def _support(label: str, log10_lr: float) -> str:
    return f"{label} for {favoured(label, log10_lr)}"
