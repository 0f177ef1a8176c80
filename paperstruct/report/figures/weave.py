"""Charts of the marks themselves. Each side is drawn from its own firm peaks, and no others."""

from paperstruct.arrays import Image
from paperstruct.casework.comparison import CaseComparison
from paperstruct.casework.exhibits.weave import SHOWN_MM, UNTURNED, Turn, Weave
from paperstruct.casework.pages import PageCheck
from paperstruct.features import Sheet
from paperstruct.report.figures.chart import Chart, Rows
from paperstruct.report.pictures import enhanced
from paperstruct.report.text.escaping import shortened

PAGES_A_PART, _PAGES_A_ROW = 16, 4
_MAX_NAME_CHARS = 30


def repeat(title: str, weave: Weave, turn: Turn = UNTURNED) -> Chart:
    """Chart the waves of a side's own firm peaks."""
    pixels = weave.marks(turn) if len(weave.frequencies) else None
    return _square(title, pixels, "no marks to draw: too few firm peaks")


def as_scanned(title: str, weave: Weave, turn: Turn = UNTURNED) -> Chart:
    """Chart a square of the same size, with nothing filtered out."""
    return _square(title, weave.as_scanned(turn), "only its marks are stored, not its scan")


def of_comparison(result: CaseComparison, pair: int = 0) -> Rows:
    """Chart the questioned and the closest known side, and the collection's most alike, in line."""
    ours, (known, comparison) = result.questioned, result.closest
    found = result.side_pairs[pair].found if result.side_pairs else comparison.best
    turn = Turn.of(found)
    panels = [
        ("Questioned", _name(ours.sheet, found.questioned), ours.weaves[found.questioned], turn),
        ("Known", _name(known.sheet, found.known), known.weaves[found.known], UNTURNED),
    ]
    other = result.lookalikes and result.lookalikes.closest
    for fit in other.comparison.pairings[0].sides if other else ():
        if other and fit.known == found.questioned:
            name = _name(Sheet(other.source, other.sheet.sides), fit.questioned)
            marks = Weave.of_signature(other.sheet.sides[fit.questioned])
            panels.append(("Most alike in the collection", name, marks, Turn.of(fit).then(turn)))
    return (
        [as_scanned(f"{role}\n{name}", marks, turn) for role, name, marks, turn in panels],
        [repeat("its marks, averaged", marks, turn) for _, _, marks, turn in panels],
    )


def of_pages(result: PageCheck, part: int = 0) -> Rows:
    """Chart some of the judged pages, in line with the first of the largest group."""
    charts = []
    for row, group in sorted(result.group_numbers.items())[part * PAGES_A_PART :][:PAGES_A_PART]:
        page, fit = result.pages[row], result.alignments[row]
        title = f"{_name(page.sheet, fit.questioned)}\ngroup {group}"
        charts.append(repeat(title, page.weaves[fit.questioned], Turn.of(fit)))
    return [charts[start:][:_PAGES_A_ROW] for start in range(0, len(charts), _PAGES_A_ROW)]


def _name(sheet: Sheet, side: int) -> str:
    return f"{shortened(sheet.name, _MAX_NAME_CHARS)}, {sheet.sides[side].origin.side}"


def _square(title: str, pixels: Image | None, why_none: str) -> Chart:
    extent, middle = (0, SHOWN_MM, 0, SHOWN_MM), complex(SHOWN_MM, SHOWN_MM) / 2
    if pixels is None:
        return Chart(title, extent, ("mm", ""), texts=[(middle, why_none)])
    return Chart(title, extent, ("mm", ""), enhanced(pixels))
