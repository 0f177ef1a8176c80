from pathlib import Path
from typing import Any

import click

from paperstruct.cli import options, output
from paperstruct.errors import ScanError
from paperstruct.report.text import TextTable, inspections


@click.command("inspect")
@click.argument("scans", nargs=-1, required=True, type=options.PATH)
@click.option("--plot", type=options.PATH, metavar="FILE", help="Save the marks and each stage.")
@options.dpi_option
@options.page_option
@options.region_option
@options.clean_option
@options.workers_option
@options.overwrite_option
@output.verbose_option
@output.json_option
def command(
    scans: tuple[Path, ...], plot: Path | None, clean: bool, overwrite: bool, **given: Any
) -> None:
    """Say whether scans can be used, and what was measured.

    --verbose lists the peaks. The exit code is 0 if every file could be read, usable or not.

    Example: paperstruct inspect letter_front.tif --plot letter.png
    """
    from paperstruct.casework.inspection import inspect_pages, pages_of
    from paperstruct.features import Settings
    from paperstruct.pools import Executor
    from paperstruct.scan import PageInfo

    if plot is not None:
        from paperstruct.report import canvas, paper_figures

        canvas.check_plot(plot, overwrite=overwrite)
    verbose, as_json = map(output.asked_for, ("--verbose", "--json"))
    named, failures = list[PageInfo](), []
    for scan in scans:
        try:
            named.extend(pages_of(scan, given["page"]))
        except ScanError as error:
            failures.append(str(error))
    if plot is not None and named:
        paper_figures.check_count(len(named))
    summary, described, plotted = list[str | TextTable](), [], []
    with output.status() as progress:
        executor = Executor(given["workers"], progress=progress)
        # A page's pictures take 3 MB, and so are kept only for a plot.
        for page in inspect_pages(named, given["dpi"], given["region"], Settings(clean), executor):
            account = inspections.account(page)
            summary += [*account.finding, *(account.details if verbose else ())]
            failures += account.problems
            described += [page.describe()] if as_json else []
            plotted += [page] if plot else []
    if plot is not None and plotted:
        paper_figures.plot_inspection(plotted, plot, overwrite=overwrite)
        output.warn(f"Wrote {plot}")
    output.tell(summary, scans=described, errors=failures)
    output.end_with(failures)
