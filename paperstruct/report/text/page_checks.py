"""A page check in words: its table, its groups and its rule."""

from collections.abc import Iterable

from paperstruct.casework.pages import PageCheck
from paperstruct.report.text import (
    Account,
    TextTable,
    exclusions,
    formatting,
    likelihood_ratio,
    table,
)
from paperstruct.report.text.formatting import counted, few, score


def account(result: PageCheck) -> Account:
    judged = rows(result, sorted(least_alike(result)))
    short = [
        *(page_verdict(result), *formatting.demonstration(result.simulated), ""),
        *((judged, "") if judged[1:] else ()),
        *propositions(result),
        *likelihood_ratio.table_key(result.weighings),
        *cautions(result),
    ]
    return Account(short, iter(notes(result)), problems(result))


def group_names(result: PageCheck) -> list[list[str]]:
    return [[result.pages[row].name for row in group] for group in result.groups]


def page_verdict(result: PageCheck) -> str:
    groups = group_names(result)
    judged = sum(map(len, groups))
    incomplete = exclusions.incomplete([page.name for page in result.not_judged])
    if judged < 2:
        line = "Fewer than two pages can be judged."
    elif len(groups) == 1 and incomplete:
        return f"{incomplete[0]} The other {judged} pages are on like paper."
    elif len(groups) == 1:
        line = f"No page stands apart: all {judged} are on like paper."
    elif result.tied:
        line = f"The pages fall into {len(groups)} groups, and none is the largest."
    else:
        apart = [name for group in groups[1:] for name in group]
        verb = "stand" if apart[1:] else "stands"
        line = f"{few(apart)} {verb} apart from the other {counted(len(groups[0]), 'page')}."
    return " ".join([line, *incomplete])


def propositions(result: PageCheck) -> list[str]:
    return likelihood_ratio.propositions("the page", "the other pages of group 1", result.weighings)


def least_alike(result: PageCheck) -> list[int]:
    """Return the rows of the judged pages, with those that are least like group 1 first."""
    alike, findings = result.scorer.similarity, enumerate(result.findings)
    keys = {row: (not f.apart, alike(f.score)) for row, f in findings if f.score is not None}
    return sorted(keys, key=keys.__getitem__)


def rows(result: PageCheck, pages: Iterable[int]) -> TextTable:
    numbers, cells = result.group_numbers, []
    for row in pages:
        found = result.findings[row]
        group = str(numbers[row]) + (", apart" if found.apart and not result.tied else "")
        weighed = likelihood_ratio.lr_cells(found.weighing, result.scorer)
        cells.append((found.page, group, score(result.scorer, found.score or 0), *weighed))
    whole = table(("page", "group", "mean score", *likelihood_ratio.HEADER), cells)
    return whole if result.collection else [row[:3] for row in whole]


def cautions(result: PageCheck) -> list[str]:
    """Return what changes the meaning of the table."""
    lines = ["The groups are a screening, not an opinion."]
    advised = any(weighing.lr and weighing.lr.other_face for _, weighing in result.weighings)
    if result.groups[1:] and not advised and any(len(p.sides) == 1 for p in result.pages):
        lines.append(
            "A page with one scanned side may stand apart because it lies the other way up. Scan"
            " both sides of it, and of its neighbours."
        )
    return [
        *lines,
        *likelihood_ratio.cautions(result.weighings),
        *exclusions.cautions(result),
        *pair_cautions(result),
    ]


def pair_cautions(result: PageCheck) -> list[str]:
    lines = [f"{a} and {b} are one piece of paper, given twice." for a, b in result.repeats]
    scaled = [(found.page, found.other_scale) for found in result.findings if found.other_scale]
    return lines + [exclusions.at_other_scale(page, "the others", scale) for page, scale in scaled]


def notes(result: PageCheck) -> list[str]:
    """List the groups, and state the rule that made them and what the numbers mean."""
    way = "below" if result.scorer.lower_is_alike else "above"
    rule = (
        "Pages stand apart if their mean score against the others is that of unrelated paper, or"
        " far below what those score among themselves."
        if result.link_at is None
        else f"Two pages are linked if they score {way} {result.link_at:g}, and a group is all"
        " pages that links connect."
    )
    return [
        *(f"Group {n}: {', '.join(names)}." for n, names in enumerate(group_names(result), 1)),
        rule,
        f"A mean score is against the other pages of group 1. {formatting.scale(result.scorer)}",
        *likelihood_ratio.details(result.weighings, result.scorer),
        *exclusions.details(result),
    ]


def problems(result: PageCheck) -> list[str]:
    lines = [f"{p.name} is not judged: {'; '.join(p.problems)}" for p in result.not_judged]
    return lines + likelihood_ratio.refusals(result.weighings)
