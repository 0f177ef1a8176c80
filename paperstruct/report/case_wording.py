"""Every sentence that interprets a comparison, a page check or a whole case."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from paperstruct.errors import some_of
from paperstruct.report import wording
from paperstruct.report.wording import NOT_A_PROBABILITY, ratio, score

if TYPE_CHECKING:
    from paperstruct.casework.calibration import CaseCalibration
    from paperstruct.casework.case import Case, CaseResult
    from paperstruct.casework.comparison import CaseComparison
    from paperstruct.casework.exhibits import Remarks
    from paperstruct.casework.pages import PageCheck
    from paperstruct.casework.weighing import LikelihoodRatio, Weighing
    from paperstruct.scoring.scale import OtherScale

Rows = list[tuple[str, ...]]  # a table, with its header first

_POOR_SHARE = 1 / 3
_LR_HEADER = "likelihood ratio", "interval", "in words"
_AT_BOUND = "the collection is too small to support a stronger figure"
_SEVERAL_STOCKS = (
    "Where those are of several stocks, H1 is that it is of one of them, each as probable as its"
    " share of the sheets, and the ratio is the mean of the stocks' ratios by those shares."
)


def comparison_notes(result: "CaseComparison") -> list[str]:
    notes = [f"Left out: {item.name} {why}." for item, why in result.left_out]
    notes += remarks(result.remarks) + collection_notes(result.collection)
    if any(result.questioned.shares_scan(item) for item in result.known):
        notes.append("The questioned and the known sheet are one piece of paper.")
    known = result.closest[0]
    counts = sorted(item.sheet.firm_peaks / len(item.sides) for item in (result.questioned, known))
    if counts[0] < _POOR_SHARE * counts[1]:
        notes.append(
            "One sheet shows far fewer peaks than the other. A small, blurred or compressed scan"
            " does that too, and lowers the score."
        )
    if scale := result.weighing.other_scale:
        notes.append(f"The questioned sheet {_at_other_scale(scale)}")
    if not result.questioned.sheet.settings.clean:
        notes.append("Cleaning was off: print and the scanner may have made this score.")
    if result.known_spread:
        notes.append(
            f"Among themselves the {len(result.known)} known sheets score {wording.spread(result)}."
            f" The score is that of the most alike, {known.name}."
        )
    return notes + _stocks(result) + _used(result.weighing)


def conclusion(result: "CaseComparison") -> list[str]:
    """What the score means, as far as a calibration allows."""
    lr, calibration, stocks = result.lr, result.calibration, result.weighing.stocks
    if lr is None or calibration is None:
        reasons = [f"No calibration fits: {reason}." for reason in result.objections]
        return ["There is no likelihood ratio."] * bool(reasons) + [*reasons, NOT_A_PROBABILITY]
    collection, count = calibration.collection, sum(len(stock.sheets) for stock in stocks)
    known = "the known sheet" if count == 1 else f"the {count} known sheets"
    if len(stocks) > 1:
        known = (
            f"one of the {len(stocks)} stocks among {known}, each as probable as its share of them"
        )
    first, second = ("H1", "H2") if lr.log10_lr >= 0 else ("H2", "H1")
    times = ratio(abs(lr.log10_lr))
    likelier = f"{times} times more probable if {first} than if {second}"
    if times == "1.0":
        likelier = "as probable if H1 as if H2"
    lines = [
        *_calibrated_score(result),
        *propositions("the questioned sheet", known, collection),
        f"A score like this is about {likelier},"
        f" given reference collection {wording.collection_name(collection)}.",
        f"Likelihood ratio {ratio(lr.log10_lr)} ({lr.interval_name} {_interval(lr)}):"
        f" {_support(lr)}.",
    ]
    if lr.at_bound:
        what = "This is" if len(stocks) == 1 else "The stock that counts most is at"
        lines.append(f"{what} the bound: {_AT_BOUND}.")
    if lr.in_gap:
        lines.append("No reference pair scored like this, so the figure rests on the fitted curve.")
    return [*lines, calibration.calibration.interval_note]


def propositions(sheet: str, others: str, collection: dict[str, Any]) -> list[str]:
    source = collection["source_column"].replace("_", " ")
    return [
        f"H1: {sheet} has the same {source} as {others}.",
        f"H2: it has another {source}, from the population that the collection represents.",
    ]


def remarks(said: "Remarks") -> list[str]:
    lines = [
        f"{name} looks duplex, and its pages were paired as fronts and backs: {why}. --duplex says"
        " so outright, and --no-duplex keeps them apart."
        for name, why in said.taken_as_duplex
    ]
    lines += [f"Not read: {why}." for _, why in said.failed]
    return lines + [f"Skipped: {name}: {why}." for name, why in said.skipped]


def collection_notes(collection: dict[str, Any] | None) -> list[str]:
    """What was left out of the database for this case."""
    if collection is None:
        return []
    lines = [
        f"{own['case']} is in the collection as {own['sheet']}, so all of {own['source']} is left"
        " out of it."
        for own in collection["own_paper"]
    ]
    if collection["exclude"]:
        lines.append(f"Excluded from the collection: {some_of(collection['exclude'])}.")
    if collection["drawn_sources"]:
        lines.append(f"Up to {collection['drawn_sources']} sources were drawn from the database.")
    return lines + wording.left_out_of_study(collection)


def page_findings(result: "PageCheck") -> list[str]:
    """Which pages stand apart, the groups, and the pages that are not judged."""
    groups = [[result.pages[i].name for i in group] for group in result.groups]
    lines = [_verdict(groups)]
    lines += [f"Group {number}: {', '.join(names)}" for number, names in enumerate(groups, 1)]
    lines += [f"Not judged: {p.name}: {'; '.join(p.problems)}." for p in result.not_judged]
    return lines + _page_cautions(result) + remarks(result.remarks)


def page_rows(result: "PageCheck") -> Rows:
    """Each judged page against the rest."""
    rows: Rows = [("page", "against the largest group", "stands apart", *_LR_HEADER)]
    rows += [
        (f.page, score(result.scorer, f.score), "yes" if f.apart else "no", *_lr_cells(f.weighing))
        for f in result.findings
        if f.score is not None
    ]
    return rows if result.collection else [row[:3] for row in rows]


def page_rule(result: "PageCheck") -> list[str]:
    """The rule that made the groups, and what the numbers mean."""
    way = "below" if result.scorer.lower_is_alike else "above"
    rule = (
        "pages stand apart if their mean score against the others is that of unrelated paper, or"
        " far below what those score among themselves"
        if result.link_at is None
        else f"two pages are linked if they score {way} {result.link_at:g} by method"
        f" {result.scorer.name}, and a group is all pages that links connect"
    )
    lines = [f"Rule: {rule}. The groups are a screening, not an opinion."]
    if len(result.groups) > 1 and any(len(p.files.sides) == 1 for p in result.pages):
        lines.append(
            "A page with one scanned side can stand apart only because it lies the other way up."
            " Scan both sides of such a page, and of its neighbours."
        )
    if result.collection is None:
        return [*lines, NOT_A_PROBABILITY]
    weighed = [(f.page, f.weighing) for f in result.findings if f.weighing]
    notes = [f"{name}: {line}" for name, w in weighed for line in (*_no_lr(w), *_used(w))]
    return lines + notes + _lr_key("the page", "the other pages", result.collection, weighed)


def case_rows(result: "Case") -> Rows:
    rows: Rows = [("questioned", "known", "score", *_LR_HEADER)]
    for r in result.results:
        value = "-" if r.score is None else score(result.scorer, r.score)
        weighing = r.comparison.weighing if r.comparison else None
        rows.append((r.questioned, r.known, value, *_lr_cells(weighing)))
    return rows if result.collection else [row[:3] for row in rows]


def case_notes(result: "Case") -> list[str]:
    """All that a reader of the table must know, each thing once."""
    lines = [f"Not judged: {name}: {'; '.join(why)}." for name, why in result.not_judged]
    lines += remarks(result.remarks)
    lines += [line for r in result.results for line in _result_notes(r)]
    if result.collection is None:
        return [*dict.fromkeys(lines), NOT_A_PROBABILITY]
    weighed = [(r.questioned, r.comparison.weighing) for r in result.results if r.comparison]
    key = _lr_key("the questioned sheet", "the known sheets", result.collection, weighed)
    return [*dict.fromkeys(lines), *key]


def resemblances(result: "Case") -> list[str]:
    """Which questioned sheets resemble each other."""
    among = result.among_questioned
    groups = [[among.pages[i].name for i in group] for group in among.groups]
    if sum(map(len, groups)) < 2:
        return []
    lines = [
        f"These questioned sheets resemble each other: {', '.join(g)}." for g in groups if g[1:]
    ]
    if alone := [group[0] for group in groups if len(group) == 1]:
        lines.append(f"These resemble no other questioned sheet: {', '.join(alone)}.")
    return [*lines, *_page_cautions(among), "That is a screening, and has no likelihood ratio."]


def calibrations(
    weighings: Sequence[tuple[str, "Weighing | None"]],
) -> list[tuple["CaseCalibration", str]]:
    """Each calibration that gave an LR, with the names of what it was used for."""
    used: dict[CaseCalibration, list[str]] = {}
    for name, weighing in weighings:
        if weighing and weighing.lr and weighing.calibration:
            used.setdefault(weighing.calibration, []).append(name)
    return [(calibration, some_of(names)) for calibration, names in used.items()]


def _lr_cells(weighing: "Weighing | None") -> tuple[str, str, str]:
    if weighing is None or weighing.lr is None:
        return "-", "-", "no likelihood ratio"
    lr = weighing.lr
    return ratio(lr.log10_lr) + " (bound)" * lr.at_bound, _interval(lr), _support(lr)


def _lr_key(
    sheet: str, others: str, collection: dict[str, Any], weighed: Sequence[tuple[str, "Weighing"]]
) -> list[str]:
    lines = collection_notes(collection)
    if not (used := calibrations(weighed)):
        return [*lines, NOT_A_PROBABILITY]
    fitted = used[0][0].calibration
    lines += propositions(sheet, others, collection)
    lines += [_SEVERAL_STOCKS] * any(len(weighing.stocks) > 1 for _, weighing in weighed)
    return [
        *lines,
        "A likelihood ratio says how many times more probable a score like this is if H1 than if"
        f" H2, given reference collection {wording.collection_name(collection)}. At a bound,"
        f" {_AT_BOUND}. Each has its {fitted.interval_name}.",
        fitted.interval_note,
    ]


def _result_notes(result: "CaseResult") -> list[str]:
    found, pair = result.comparison, f"{result.questioned} against {result.known}"
    if found is None:
        return [f"{pair}: {result.problem}."]
    weighing = found.weighing
    lines = [f"{pair}: Left out: {item.name} {why}." for item, why in found.left_out]
    lines += [f"{pair}: {line}" for line in _no_lr(weighing)]
    if any(found.questioned.shares_scan(item) for item in found.known):
        lines.append(f"{pair}: they are one piece of paper.")
    if weighing.other_scale:
        lines.append(f"{pair}: the questioned sheet {_at_other_scale(weighing.other_scale)}")
    if len(weighing.stocks) > 1:
        stocks = "; ".join(", ".join(stock.sheets) for stock in weighing.stocks)
        lines.append(
            f"The sheets of {result.known} are of {len(weighing.stocks)} stocks: {stocks}."
        )
    return lines + [f"{pair}: {line}" for line in _used(weighing)]


def _no_lr(weighing: "Weighing") -> list[str]:
    return [f"No calibration fits: {reason}." for reason in weighing.objections]


def _stocks(result: "CaseComparison") -> list[str]:
    stocks = result.weighing.stocks
    if len(stocks) == 1:
        return ["The known sheets are of one stock."] * (len(stocks[0].sheets) > 1)
    lines = [f"The known sheets differ among themselves: they are of {len(stocks)} stocks."]
    for number, stock in enumerate(stocks, 1):
        alone = "" if stock.log10_lr is None else f"; on its own, LR {ratio(stock.log10_lr)}"
        value = score(result.scorer, stock.score)
        lines.append(f"Stock {number}: {', '.join(stock.sheets)}: mean score {value}{alone}.")
    return lines


def _used(weighing: "Weighing") -> list[str]:
    """Where the LR rests on less than was handed in."""
    if weighing.lr is None:
        return []
    lines = [f"{name} is not in the likelihood ratio: {why}." for name, why in weighing.not_weighed]
    cuts = [
        f"{item.name} ({len(item.sides)} side(s), {item.sheet.area_mm2 / 100:.1f} cm2,"
        f" {item.sheet.sides[0].origin.dpi_x:.0f} dpi)"
        for item in weighing.cut
    ]
    if cuts:
        lines.append(f"To be like the reference sheets, less was used of {some_of(cuts)}.")
    return lines


def _calibrated_score(result: "CaseComparison") -> list[str]:
    lines, several = [], len(result.weighing.stocks) > 1
    value = score(result.scorer, result.calibrated_score)
    if result.collection_score is not None:
        lines.append(
            f"In the light of the collection the {'highest ' * several}score is {value}: peaks that"
            " its scanner adds are dropped, and a pattern counts for less the more other sources"
            " share it."
        )
    if several:
        lines.append(
            "The likelihood ratio is the mean of the stocks' own, each weighted by its share of the"
            " known sheets."
        )
    elif len(result.weighing.stocks[0].sheets) > 1:
        lines.append(f"The likelihood ratio rests on the mean over the known sheets, {value}.")
    return lines


def _interval(lr: "LikelihoodRatio") -> str:
    (low, high), (below, above) = map(ratio, lr.interval), lr.open_ends
    return f"{low}{' or less' * below} to {high}{' or more' * above}"


def _support(lr: "LikelihoodRatio") -> str:
    neutral = ratio(abs(lr.log10_lr)) == "1.0" or lr.verbal == "no support"
    return f"{lr.verbal} for {'either' if neutral else 'H1' if lr.log10_lr >= 0 else 'H2'}"


def _at_other_scale(scale: "OtherScale") -> str:
    return (
        f"would agree well at another scale: with its dpi {scale.factor:.3g} times what is stated,"
        f" or the others' {1 / scale.factor:.3g} times. Check both resolutions. Until then, its"
        " score says nothing against one source."
    )


def _verdict(groups: Sequence[Sequence[str]]) -> str:
    judged = sum(map(len, groups))
    if judged < 2:
        return "Fewer than two pages can be judged."
    if len(groups) == 1:
        return f"No page stands apart: all {judged} that were judged are on like paper."
    if len(groups[0]) == len(groups[1]):
        return f"The pages fall into {len(groups)} groups, and none is the largest."
    apart = [name for group in groups[1:] for name in group]
    verb = "stands" if len(apart) == 1 else "stand"
    return f"{', '.join(apart)} {verb} apart from the other {len(groups[0])} pages."


def _page_cautions(result: "PageCheck") -> list[str]:
    lines = [f"{a} and {b} are one piece of paper, given twice." for a, b in result.repeats]
    return lines + [
        f"{f.page} {_at_other_scale(f.other_scale)}" for f in result.findings if f.other_scale
    ]
