"""The table of a whole case, and the sentences that go with it."""

import math
from collections.abc import Iterable

from paperstruct.casework.case import Case, CaseResult
from paperstruct.casework.comparison import CaseComparison
from paperstruct.report.text import (
    Account,
    TextTable,
    comparisons,
    exclusions,
    formatting,
    likelihood_ratio,
    page_checks,
    table,
)
from paperstruct.report.text.formatting import counted, score

MAX_IN_DETAIL = 12  # of some five printed pages each


def account(result: Case) -> Account:
    short: list[str | TextTable] = [
        *(case_verdict(result), *formatting.demonstration(result.simulated), ""),
        *(rows(result, result.results), ""),
        *propositions(result),
        *likelihood_ratio.table_key(result.weighings),
        *cautions(result),
        *resemblances(result),
    ]
    return Account(short, iter(notes(result)), problems(result))


def case_verdict(result: Case) -> str:
    """Sum up the table."""
    total = counted(len(result.results), "comparison")
    lrs = [weighing.lr for _, weighing in result.weighings if weighing.lr]
    ways = [likelihood_ratio.favoured(lr.verbal, lr.log10_lr) for lr in lrs]
    source = likelihood_ratio.source_word(result.collection)
    counts = {
        f"for the same {source} (H1)": ways.count("H1"),
        f"for another {source} (H2)": ways.count("H2"),
        "with support for neither": ways.count("either"),
        "without a likelihood ratio": len(result.results) - len(lrs),
    }
    lines = [f"{total}: {', '.join(f'{n} {words}' for words, n in counts.items() if n)}."]
    if unsure := sum(map(likelihood_ratio.either_way, lrs)):
        lines.append(f"For {unsure} of them the interval includes 1, and so allows either.")
    if "H1" in ways:
        weighed = ((w.lr, name) for name, w in result.weighings if w.lr)
        highest, name = max(weighed, key=lambda pair: pair[0].log10_lr)
        lines.append(f"The highest ratio is {likelihood_ratio.cells(highest)[0]}: {name}.")
    unjudged = [name for name, _ in (*result.not_judged, *result.remarks.failed)]
    return " ".join(lines + exclusions.incomplete(unjudged))


def propositions(result: Case) -> list[str]:
    return likelihood_ratio.propositions(
        "the questioned sheet", "the known sheets", result.weighings
    )


def rows(result: Case, pairs: Iterable[CaseResult]) -> TextTable:
    cells = []
    for r in pairs:
        value = "-" if r.score is None else score(result.scorer, r.score)
        weighing = r.comparison.weighing if r.comparison else None
        cells.append(
            (r.questioned, r.known, value, *likelihood_ratio.lr_cells(weighing, result.scorer))
        )
    whole = table(("questioned", "known", "best score", *likelihood_ratio.HEADER), cells)
    return whole if result.collection else [row[:3] for row in whole]


def most_alike(result: Case) -> list[CaseResult]:
    """Sort the pairs by their ratios, and then by their scores."""
    alike = result.scorer.similarity
    return sorted(
        result.results,
        key=lambda r: (math.inf,) if r.score is None else (-(r.log10_lr or 0), -alike(r.score)),
    )


def in_detail(result: Case) -> list[CaseComparison]:
    """Return the comparisons that a report shows peak by peak."""
    closest = result.closest
    ranked = sorted(closest, key=lambda found: -result.scorer.similarity(found.score))
    return [found for found in closest if found in ranked[:MAX_IN_DETAIL]]


def cautions(result: Case) -> list[str]:
    """Return what changes the meaning of the table."""
    done = [r.comparison for r in result.results if r.comparison]
    return [
        *likelihood_ratio.cautions(result.weighings),
        *exclusions.cautions(result),
        *dict.fromkeys(line for found in done for line in comparisons.pair_cautions(found)),
    ]


def resemblances(result: Case) -> list[str]:
    """Say which questioned sheets resemble each other."""
    among = result.among_questioned
    groups = page_checks.group_names(among)
    if sum(map(len, groups)) < 2:
        return []
    alike = "; ".join(", ".join(group) for group in groups if group[1:]) or "none"
    line = f"Questioned sheets that resemble each other, as a screening without a ratio: {alike}."
    return [line, *page_checks.pair_cautions(among)]


def notes(result: Case) -> list[str]:
    return [
        f"The best score is that of the most alike known sheet. {formatting.scale(result.scorer)}",
        *likelihood_ratio.details(result.weighings, result.scorer),
        *exclusions.details(result),
    ]


def problems(result: Case) -> list[str]:
    lines = [f"{name} is not judged: {'; '.join(why)}" for name, why in result.not_judged]
    lines += [why for _, why in result.remarks.failed]
    unjudged = {name for name, _ in result.not_judged}
    lacking = (r for r in result.results if r.questioned not in unjudged)
    said = ((r.problem, f"{r.questioned} against {r.known}") for r in lacking if r.problem)
    lines += exclusions.grouped(said, "there is no score for {names}: {words}")
    return lines + likelihood_ratio.refusals(result.weighings)
