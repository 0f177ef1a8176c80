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
    named, failures = list[PageInfo](), []
    for scan in scans:
        try:
            named.extend(pages_of(scan, given["page"]))
        except ScanError as error:
            failures.append(str(error))
    with output.status() as progress:
        executor = Executor(given["workers"], progress=progress)
        pages = inspect_pages(named, given["dpi"], given["region"], Settings(clean), executor)
    failures += [found.problems[0] for found in pages if found.damaged]
    if plot is not None and pages:
        paper_figures.plot_inspection(pages, plot, overwrite=overwrite)
        output.warn(f"Wrote {plot}")
    summary: list[str | TextTable] = []
    for account in map(inspections.account, pages):
        summary += [*account.finding, *(account.details if output.asked_for("--verbose") else ())]
    output.tell(summary, scans=pages, errors=failures)
    output.end_with(failures)
