"""Charts of scans, spectra and peaks as Matplotlib figures."""

from collections.abc import Sequence
from itertools import accumulate
from os import PathLike

from matplotlib.figure import FigureBase

from paperstruct.casework.inspection import Analysis, Inspection
from paperstruct.errors import OutputError
from paperstruct.features import Stages
from paperstruct.output import write_outputs
from paperstruct.report.canvas import Figure, drawable, plot_output
from paperstruct.report.figures import scans
from paperstruct.report.figures.chart import Rows
from paperstruct.report.text import paper_marks

MAX_PLOTTED = 12  # scans in one picture
_PAGE_INCHES = 13, 8.6


def figure_of(rows: Rows) -> Figure:
    figure = Figure(
        (10, 0.4 + sum(10 * height + 0.7 for height in _heights(rows))), layout="constrained"
    )
    _draw(figure, rows)
    return figure


def check_count(scans: int) -> None:
    if not 0 < scans <= MAX_PLOTTED:
        raise OutputError(f"a plot takes 1 to {MAX_PLOTTED} scans, not {scans}")


def inspection_figure(pages: Sequence[Inspection | Stages]) -> Figure:
    """Draw each page's scan, its marks and the steps to its peaks, or why it was stopped."""
    check_count(len(pages))
    figure = Figure((_PAGE_INCHES[0], _PAGE_INCHES[1] * len(pages)), layout="constrained")
    for part, page in zip(figure.subfigures(len(pages), squeeze=False)[:, 0], pages, strict=True):
        about = page.signature.origin if isinstance(page, Stages) else page.info
        title = drawable(about.name, 110) + (" (simulated)" if about.simulated else "")
        part.suptitle(title, parse_math=False)
        if analysis := Analysis.of(page) if isinstance(page, Stages) else page.analysis:
            _draw(part, scans.stages(analysis))
            firm_peaks = analysis.signature.quality.firm_peaks
            part.supxlabel(
                "\n".join(paper_marks.lattice_lines(analysis.lattices, firm_peaks)), size=10
            )
        elif isinstance(page, Inspection):
            _draw(part, scans.stopped(page))
    return figure


def plot_inspection(
    inspections: Sequence[Inspection], path: str | PathLike[str], *, overwrite: bool = False
) -> None:
    """Save the stages of these pages as one picture.

    Parameters
    ----------
    inspections
        From `inspect`: 1 to 12 of them.
    path
        Its suffix, such as ".png", ".pdf" or ".svg", gives the format.
    overwrite
        Whether an earlier plot may be replaced.
    """
    write_outputs(
        plot_output(path, lambda: inspection_figure(inspections), 100), overwrite=overwrite
    )


def _heights(rows: Rows) -> list[float]:
    """Return each row's height, as a share of the figure's width. None is taller than the last."""
    wanted = (min(0.45, max(chart.shape for chart in row) / len(row)) for row in rows)
    return list(accumulate(wanted, min))


def _draw(figure: FigureBase, rows: Rows) -> None:
    parts = figure.subfigures(
        len(rows), squeeze=False, height_ratios=[h + 0.07 for h in _heights(rows)]
    )
    for part, row in zip(parts[:, 0], rows, strict=True):
        for ax, chart in zip(part.subplots(1, len(row), squeeze=False)[0], row, strict=True):
            chart.draw(ax)
            title = "\n".join(drawable(line, 120) for line in chart.title.split("\n"))
            ax.set_title(title, parse_math=False, pad=22 if ax.get_legend() else 6)
