"""Every sentence that interprets a comparison, a page check or a whole case."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from paperstruct.errors import some_of
from paperstruct.report import lr_wording, wording
from paperstruct.report.wording import NOT_A_PROBABILITY, Rows, counted, ratio, score

if TYPE_CHECKING:
    from paperstruct.casework.calibration import CaseCalibration
    from paperstruct.casework.case import Case, CaseResult
    from paperstruct.casework.comparison import CaseComparison
    from paperstruct.casework.exhibits import Remarks
    from paperstruct.casework.pages import PageCheck
    from paperstruct.casework.weighing import Weighing
    from paperstruct.scoring.scale import OtherScale

Weighings = Sequence[tuple[str, "Weighing"]]  # each with the name of what was weighed

PAGE_SCORE = "A page's score is its mean against the other pages of group 1."
CASE_SCORE = "A score is that of the most alike known sheet."
_POOR_SHARE = 1 / 3
_SEVERAL_STOCKS = (
    "Where the sheets that it is weighed against are of several stocks, which are groups with like"
    " marks, H1 is that it is of one of them, each as probable as its share of the sheets. The"
    " ratio is then the mean of the stocks' ratios by those shares."
)


def cautions(result: "CaseComparison") -> list[str]:
    """What changes the reading of the result, and so belongs beside it."""
    notes = []
    if any(result.questioned.shares_scan(item) for item in result.known):
        notes.append("The questioned and the known sheet are one piece of paper.")
    known = result.closest[0]
    (fewer, poor), (more, rich) = sorted(
        (item.sheet.firm_peaks / len(item.sides), f"{role} sheet “{item.name}”")
        for role, item in (("questioned", result.questioned), ("known", known))
    )
    if fewer < _POOR_SHARE * more:
        notes.append(
            f"The {poor} shows far fewer peaks than the {rich}. The cause may be the paper, or a"
            " small, blurred or compressed scan, which lowers the score."
        )
    if scale := result.weighing.other_scale:
        notes.append(f"The questioned sheet {_at_other_scale(scale)}")
    if not result.questioned.sheet.settings.clean:
        notes.append("Cleaning was off: print and the scanner may have made this score.")
    if (stocks := len(result.weighing.stocks)) > 1:
        notes.append(
            f"The known sheets differ among themselves: they are of {stocks} stocks, which are"
            " groups of sheets with like marks."
        )
    return notes


def left_out(result: "CaseComparison") -> list[str]:
    """For the first page. `details` gives the reasons."""
    names = [item.name for item, _ in result.left_out]
    names += [name for name, _ in result.weighing.not_weighed if result.lr]
    what = "likelihood ratio" if result.lr else "result"
    line = f"The {what} leaves out {some_of(names)} of the known paper: the notes say why."
    return [line] if names else []


def score_line(result: "CaseComparison") -> str:
    """The plain score, and those of the other known sheets."""
    method, name = result.scorer, result.closest[0].name
    how = f"by method {wording.method_name(method.name, method.version)}"
    if len(result.known) == 1:
        return f"The score is {score(method, result.score)}, {how}. {method.scale}"
    values = sorted(c.score for c in result.comparisons)
    scores = " to ".join(dict.fromkeys(score(method, v) for v in (values[0], values[-1])))
    return (
        f"The known sheets score {scores} against the questioned one, {how}, and “{name}” is the"
        f" most alike. {method.scale}"
    )


def details(result: "CaseComparison") -> list[str]:
    """What was left out or cut down, and how the known sheets were taken together."""
    notes = [f"Left out: {item.name} {why}." for item, why in result.left_out]
    notes += remarks(result.remarks) + collection_notes(result.collection)
    if result.known_spread:
        notes.append(
            f"Among themselves the {len(result.known)} known sheets score {wording.spread(result)}."
        )
    return notes + _stocks(result) + _not_weighed(result.weighing) + _cut([result.weighing])


def comparison_notes(result: "CaseComparison") -> list[str]:
    return cautions(result) + details(result)


def propositions(result: "CaseComparison") -> list[str]:
    """None without a likelihood ratio."""
    if result.lr is None or result.calibration is None:
        return []
    stocks = result.weighing.stocks
    count = sum(len(stock.sheets) for stock in stocks)
    known = "the known sheet" if count == 1 else f"the {count} known sheets"
    known += f" that {'was' if count == 1 else 'were'} weighed" * bool(left_out(result))
    if len(stocks) > 1:
        known = (
            f"one of the {len(stocks)} stocks among {known}, each as probable as its share of them"
        )
    return lr_wording.propositions("the questioned sheet", known, result.calibration.collection)


def finding(result: "CaseComparison") -> list[str]:
    """The result in one line, and then what it means, as far as a calibration allows."""
    if result.lr is None or result.calibration is None:
        return ["There is no likelihood ratio.", *_no_lr(result.weighing), NOT_A_PROBABILITY]
    given = result.lr, result.calibration.collection, len(result.weighing.stocks)
    return [lr_wording.headline(*given), *lr_wording.explanation(*given)]


def conclusion(result: "CaseComparison") -> list[str]:
    """All that is said of the likelihood ratio, for the terminal and the record."""
    if result.lr is None or result.calibration is None:
        return finding(result)
    note = result.calibration.calibration.interval_note
    return [*calibrated_score(result), *propositions(result), *finding(result), note]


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
    found = defaultdict(list)
    for own in collection["own_paper"]:
        found[own["source"]].append(f"{own['case']} (as {own['sheet']})")
    lines = [
        f"The collection holds {some_of(sheets)}, so all of {source} is left out of it."
        for source, sheets in found.items()
    ]
    if collection["exclude"]:
        lines.append(f"Excluded from the collection: {some_of(collection['exclude'])}.")
    if collection["drawn_sources"]:
        lines.append(f"Up to {collection['drawn_sources']} sources were drawn from the database.")
    return lines + wording.left_out_of_study(collection)


def page_findings(result: "PageCheck") -> list[str]:
    """Which pages stand apart, the groups, and the pages that are not judged."""
    groups = [[result.pages[i].name for i in group] for group in result.groups]
    lines = [page_verdict(result)]
    lines += [f"Group {number}: {', '.join(names)}" for number, names in enumerate(groups, 1)]
    lines += [f"Not judged: {p.name}: {'; '.join(p.problems)}." for p in result.not_judged]
    return lines + page_cautions(result) + remarks(result.remarks)


def page_rows(result: "PageCheck") -> Rows:
    """Each judged page against the rest."""
    rows: Rows = [("page", "group", "score", *lr_wording.HEADER)]
    numbers = {row: number for number, group in enumerate(result.groups, 1) for row in group}
    tied = len(result.groups) > 1 and len(result.groups[0]) == len(result.groups[1])
    for row, found in enumerate(result.findings):
        if found.score is not None:
            group = str(numbers[row]) + ", apart" * bool(found.apart and not tied)
            value = score(result.scorer, found.score)
            rows.append((found.page, group, value, *_lr_cells(found.weighing)))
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
    lines = [PAGE_SCORE, f"Rule: {rule}. The groups are a screening, not an opinion."]
    if len(result.groups) > 1 and any(len(p.files.sides) == 1 for p in result.pages):
        lines.append(
            "A page with one scanned side may stand apart merely because it lies the other way up."
            " Scan both sides of such a page, and of its neighbours."
        )
    if result.collection is None:
        return [*lines, NOT_A_PROBABILITY]
    weighed = page_weighings(result)
    notes = [f"{name}: {line}" for name, w in weighed for line in (*_no_lr(w), *_not_weighed(w))]
    return lines + notes + _lr_key("the page", "the other pages", result.collection, weighed)


def case_rows(result: "Case") -> Rows:
    rows: Rows = [("questioned", "known", "score", *lr_wording.HEADER)]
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
    weighed = case_weighings(result)
    key = _lr_key("the questioned sheet", "the known sheets", result.collection, weighed)
    return [*dict.fromkeys(lines), *key]


def case_verdict(result: "Case") -> str:
    """The table in one sentence."""
    total = counted(len(result.results), "comparison")
    weighed = [(r, r.comparison.lr) for r in result.results if r.comparison and r.comparison.lr]
    if not weighed:
        return f"{total}, with scores only: there is no likelihood ratio."
    ways = [lr_wording.favoured(lr.verbal, lr.log10_lr) for _, lr in weighed]
    source = lr_wording.source_word(result.collection)
    counts = {
        f"for the same {source} (H1)": ways.count("H1"),
        f"for another {source} (H2)": ways.count("H2"),
        "for neither": ways.count("either"),
        "without a likelihood ratio": len(result.results) - len(weighed),
    }
    line = f"{total}: {', '.join(f'{n} {words}' for words, n in counts.items() if n)}."
    unsure = sum(lr_wording.either_way(lr) for _, lr in weighed)
    return line + f" For {unsure} of them the interval reaches either way." * bool(unsure)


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
    return [*lines, *page_cautions(among), "That is a screening, and has no likelihood ratio."]


def case_weighings(result: "Case") -> Weighings:
    done = [(r, r.comparison) for r in result.results if r.comparison]
    return [(f"{r.questioned} against {r.known}", found.weighing) for r, found in done]


def page_weighings(result: "PageCheck") -> Weighings:
    return [(found.page, found.weighing) for found in result.findings if found.weighing]


def calibrations(weighings: Weighings) -> list[tuple["CaseCalibration", str]]:
    """Each calibration that gave an LR, with the names of what it was used for."""
    used: dict[CaseCalibration, list[str]] = {}
    for name, weighing in weighings:
        if weighing.lr and weighing.calibration:
            used.setdefault(weighing.calibration, []).append(name)
    return [(calibration, some_of(names)) for calibration, names in used.items()]


def table_key(weighings: Weighings) -> list[str]:
    return lr_wording.table_key([(w.lr, len(w.stocks)) for _, w in weighings if w.lr])


def _lr_cells(weighing: "Weighing | None") -> tuple[str, str, str]:
    return lr_wording.cells(*(weighing.lr, len(weighing.stocks)) if weighing else (None, 0))


def _lr_key(sheet: str, others: str, collection: dict[str, Any], weighed: Weighings) -> list[str]:
    lines = _cut([weighing for _, weighing in weighed]) + collection_notes(collection)
    if not (used := calibrations(weighed)):
        return [*lines, NOT_A_PROBABILITY]
    fitted = used[0][0].calibration
    lines += lr_wording.propositions(sheet, others, collection)
    lines += [_SEVERAL_STOCKS] * any(len(weighing.stocks) > 1 for _, weighing in weighed)
    lines.append(
        "A likelihood ratio says how many times more probable a score like this is if H1 than if"
        f" H2, given reference collection {wording.collection_name(collection)}. Each has its"
        f" {fitted.interval_name}."
    )
    return [*lines, *table_key(weighed), fitted.interval_note]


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
    return lines + [f"{pair}: {line}" for line in _not_weighed(weighing)]


def _no_lr(weighing: "Weighing") -> list[str]:
    return [f"The calibration cannot be used: {reason}." for reason in weighing.objections]


def _stocks(result: "CaseComparison") -> list[str]:
    stocks = result.weighing.stocks
    if len(stocks) == 1:
        line = "None of them scores low enough to be set apart, so they are taken as one stock."
        return [line] * (len(stocks[0].sheets) > 1)
    lines = []
    for number, stock in enumerate(stocks, 1):
        alone = "" if stock.log10_lr is None else f"; on its own, LR {ratio(stock.log10_lr)}"
        value = score(result.scorer, stock.score)
        lines.append(f"Stock {number}: {', '.join(stock.sheets)}: mean score {value}{alone}.")
    return lines


def _not_weighed(weighing: "Weighing") -> list[str]:
    return [
        f"{name} is not in the likelihood ratio, because the calibration does not cover it: {why}."
        for name, why in weighing.not_weighed
        if weighing.lr
    ]


def _cut(weighings: Sequence["Weighing"]) -> list[str]:
    """Where a likelihood ratio rests on less of a sheet than was handed in."""
    cuts = dict.fromkeys(
        f"{item.name} ({counted(len(item.sides), 'side')}, {item.sheet.area_mm2 / 100:.1f} cm2,"
        f" {item.sheet.sides[0].origin.dpi_x:.0f} dpi)"
        for weighing in weighings
        for item in weighing.cut
        if weighing.lr
    )
    line = (
        "So that the case is like the reference sheets, the likelihood ratio uses only part of what"
        f" was scanned: {some_of(list(cuts))}."
    )
    return [line] if cuts else []


def calibrated_score(result: "CaseComparison") -> list[str]:
    """How the score that the likelihood ratio rests on comes from the plain one."""
    lines, several = [], len(result.weighing.stocks) > 1
    value = score(result.scorer, result.calibrated_score)
    if several:
        lines.append(
            "The likelihood ratio is the mean of the stocks' own, each weighted by its share of the"
            " known sheets."
        )
    mean = len(result.weighing.stocks[0].sheets) > 1 and not several
    if result.collection_score is not None:
        start = "The highest stock has" if several else "The likelihood ratio rests on"
        lines.append(
            f"{start} a collection score of {value}{', the mean over the known sheets' * mean}."
            " That is the score in the light of the collection: peaks that its scanner adds are"
            " dropped, and a pattern counts for more if it is rare there, and less if it is common."
        )
    elif mean:
        lines.append(f"The likelihood ratio rests on the mean over the known sheets, {value}.")
    return lines


def _at_other_scale(scale: "OtherScale") -> str:
    return (
        f"would agree well at another scale: with its dpi {scale.factor:.3g} times what is stated,"
        f" or the others' {1 / scale.factor:.3g} times. Check both resolutions. Until then, its"
        " score says nothing against one source."
    )


def page_verdict(result: "PageCheck") -> str:
    groups = [[result.pages[i].name for i in group] for group in result.groups]
    judged = sum(map(len, groups))
    if judged < 2:
        return "Fewer than two pages can be judged."
    if len(groups) == 1:
        return f"No page stands apart: all {judged} that were judged are on like paper."
    if len(groups[0]) == len(groups[1]):
        return f"The pages fall into {len(groups)} groups, and none is the largest."
    apart = [name for group in groups[1:] for name in group]
    verb = "stands" if len(apart) == 1 else "stand"
    return f"{some_of(apart)} {verb} apart from the other {len(groups[0])} pages."


def page_cautions(result: "PageCheck") -> list[str]:
    lines = [f"{a} and {b} are one piece of paper, given twice." for a, b in result.repeats]
    return lines + [
        f"{f.page} {_at_other_scale(f.other_scale)}" for f in result.findings if f.other_scale
    ]
