"""Every sentence that interprets one comparison."""

from paperstruct.casework.comparison import CaseComparison
from paperstruct.casework.exhibits.exhibit import Exhibit
from paperstruct.errors import some_of
from paperstruct.report.text import (
    Account,
    Summary,
    TextTable,
    exclusions,
    formatting,
    inspections,
    instruments,
    likelihood_ratio,
    paper_marks,
    table,
)
from paperstruct.report.text.formatting import (
    MAX_NAMES,
    NOT_A_PROBABILITY,
    counted,
    few,
    ratio,
    score,
)

_MIN_PEAK_SHARE = 1 / 3  # chosen: a sheet with less of the other's firm peaks gets a caution


def account(result: CaseComparison) -> Account:
    headline, *meaning = finding(result)
    compared = [f"{role}: {what}." for role, what in exhibits(result)]
    short = [headline, *formatting.demonstration(result.simulated), *propositions(result), *meaning]
    problems = likelihood_ratio.refusals(result.weighings)
    return Account([*short, "", *compared, *cautions(result)], _details(result), problems)


def finding(result: CaseComparison) -> list[str]:
    """Word the result in one line, and then what it means, as far as a calibration allows."""
    method, lr = result.scorer, result.lr
    scores = formatting.scores(method, [comparison.score for comparison in result.comparisons])
    plain = f"The known sheets score {scores}" if result.known[1:] else f"The score is {scores}"
    if lr is None or result.calibration is None:
        needs = "" if result.objections else " without a reference collection"
        return [
            f"{plain}. There is no likelihood ratio{needs}.",
            formatting.scale(method),
            NOT_A_PROBABILITY,
        ]
    kind = "collection score" if method.has_collection_score else f"mean {method.name} score"
    return [
        likelihood_ratio.headline(lr, result.calibration.collection),
        likelihood_ratio.meaning(lr, result.calibration.collection),
        likelihood_ratio.interval(lr),
        f"{plain}; the ratio rests on a {kind} of {score(method, result.weighing.score)}.",
    ]


def propositions(result: CaseComparison) -> list[str]:
    stocks = result.weighing.stocks
    count = sum(len(stock.sheets) for stock in stocks)
    known = "the known sheet" if count == 1 else f"the {count} known sheets"
    if len(stocks) > 1:
        known = f"one of the {len(stocks)} stocks among {known}"
    return likelihood_ratio.propositions("the questioned sheet", known, result.weighings)


def exhibits(result: CaseComparison) -> list[tuple[str, str]]:
    known = [*result.known, *(item for item, _ in result.left_out)]
    return [
        ("Questioned", _paper(result.questioned.name, [result.questioned])),
        ("Known", _paper(result.known_source, known)),
    ]


def cautions(result: CaseComparison) -> list[str]:
    """Return what changes the meaning of the result, and so belongs beside it."""
    return [
        *pair_cautions(result),
        *instruments.verdict(result.instrument_check),
        *fewer_peaks(result),
        *likelihood_ratio.cautions(result.weighings),
        *exclusions.cautions(result),
    ]


def pair_cautions(result: CaseComparison) -> list[str]:
    """Return the cautions that a whole case gives for each of its pairs."""
    weighing, name = result.weighing, result.questioned.name
    lines = exclusions.grouped(
        (f"Left out, as it {'cannot be compared' if item.problems else why}", item.name)
        for item, why in result.left_out
    )
    if weighing.one_piece:
        lines.append(f"{name} and {result.known[0].name} are one piece of paper.")
    if weighing.other_scale:
        lines.append(exclusions.at_other_scale(name, result.known_source, weighing.other_scale))
    if len(weighing.stocks) > 1:
        stocks = some_of([f"({few(stock.sheets)})" for stock in weighing.stocks], MAX_NAMES)
        lines.append(f"The sheets of {result.known_source} are of unlike stocks: {stocks}.")
    return lines


def fewer_peaks(result: CaseComparison) -> list[str]:
    (fewer, poor), (more, rich) = sorted(
        (item.sheet.firm_peaks / len(item.sides), item.name)
        for item in (result.questioned, result.closest[0])
    )
    line = f"{poor} shows far fewer peaks than {rich}. A small or poor scan lowers the score."
    return [line] if fewer < _MIN_PEAK_SHARE * more else []


def notes(result: CaseComparison) -> list[str]:
    """Say why a sheet was left out, and how the known sheets were taken together."""
    lines = [f"{e.name} {why}." for e, why in result.left_out if e.problems]
    if lines and result.lr:
        lines.append("A sheet that cannot be compared keeps its share, with a ratio of 1.")
    kind = "collection score" if result.weighing.collection_scores else "score"
    for stock in result.weighing.stocks if result.weighing.stocks[1:] else ():
        alone = "" if stock.log10_lr is None else f", and alone a ratio of {ratio(stock.log10_lr)}"
        value = score(result.scorer, stock.score)
        lines.append(f"The stock of {', '.join(stock.sheets)} has a mean {kind} of {value}{alone}.")
    return lines + instruments.measurements(result.instrument_check) + exclusions.details(result)


def conclusion(result: CaseComparison) -> list[str]:
    """Return all that is said of the likelihood ratio, for the JSON and the record."""
    return [
        *propositions(result),
        *finding(result),
        *map(formatting.sentence, likelihood_ratio.refusals(result.weighings)),
        *likelihood_ratio.cautions(result.weighings),
        *likelihood_ratio.details(result.weighings, result.scorer),
    ]


def known_rows(result: CaseComparison) -> TextTable:
    """Tabulate the scores of several known sheets."""
    method, rows = result.scorer, []
    for item, found in zip(result.known, result.comparisons, strict=True):
        among = [value for *names, value in result.known_spread if item.name in names]
        rows.append((item.name, score(method, found.score), formatting.scores(method, among)))
    return table(("known sheet", "score against the questioned", "against the other known"), rows)


def _details(result: CaseComparison) -> Summary:
    for item in result.exhibits:
        for side in item.sides:
            yield f"{item.name}, {inspections.side_line(side.signature, side.info)}"
    yield from ("", known_rows(result)) if result.known[1:] else ()
    yield from ("", f"Against {result.closest[0].name}:") if result.side_pairs else ()
    for pair in result.side_pairs:
        yield from (f"  {line}" for line in paper_marks.alignment(result, pair))
    yield from ("", *paper_marks.commonness(result), *paper_marks.closest_other(result))
    yield from notes(result) + likelihood_ratio.details(result.weighings, result.scorer)


def _paper(name: str, sheets: list[Exhibit]) -> str:
    """Name a party's sheets, or the scans of a sheet that was given alone."""
    words = {1: "one side", 2: "both sides"}
    sides = " or ".join(words[n] for n in sorted({len(item.sides) for item in sheets}))
    if [item.name for item in sheets] != [name]:
        return f"{name} ({counted(len(sheets), 'sheet')}, {sides}: {few([e.name for e in sheets])})"
    scans = (formatting.file_name(side.signature.origin.name) for side in sheets[0].sides)
    return f"{name} ({sides}: {', '.join(scans)})"
