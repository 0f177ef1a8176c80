from functools import partial
from pathlib import Path
from typing import Any

import click

from paperstruct.cli import options
from paperstruct.cli.output import json_option, status, tell, warn
from paperstruct.cli.reporting import Reporter, report_options
from paperstruct.report.text import studies


def _parse_sizes(ctx: click.Context, param: click.Parameter, text: str | None) -> list[float]:
    try:
        sizes_mm = [10 * float(size) for size in text.split(",")] if text else []
    except ValueError:
        sizes_mm = [0]
    if not all(10 <= size <= 500 for size in sizes_mm):
        raise click.BadParameter("give sizes from 1 to 50 cm, such as 1,2,3,5")
    return sizes_mm


@click.command("validate")
@click.argument("database", type=options.PATH)
@options.methods_option(
    "Study this method: peaks, 2d, 1d, rms, or your own as MODULE:NAME. Repeatable. If no built-in"
    " method is named, all are studied."
)
@click.option(
    "--sizes",
    "sizes_mm",
    callback=_parse_sizes,
    metavar="CM,...",
    help="Also study squares of these sizes in cm, read again from the scans.",
)
@click.option(
    "--as-published",
    is_flag=True,
    help="Repeat the 2012 study: its three methods as printed, its sizes, and its times.",
)
@click.option("--plots", type=options.PATH, metavar="DIR", help="Save the figures here.")
@click.option("--sides", type=options.SIDES, help="Use so many sides of each sheet.")
@options.source_column_option
@options.max_sources_option
@options.seed_option
@options.pool_options
@report_options
@json_option
def command(
    database: Path, as_published: bool, plots: Path | None, reporter: Reporter, **given: Any
) -> None:
    """Measure each method on your own collection, cross-validated by source.

    Example: paperstruct validate reference.db --sizes 1,2,3,5 --report validation.html
    """
    from paperstruct.bench import repeat_study
    from paperstruct.casework.validation import validate

    if plots:
        from paperstruct.report.canvas import PlotFolder
        from paperstruct.report.figures.studies import SAVED

        folder = PlotFolder(plots, SAVED, 110, overwrite=reporter.overwrite)
    with status() as progress:
        result = (repeat_study if as_published else validate)(database, progress=progress, **given)
    written, figures = reporter.write(result), []
    if plots:
        figures = folder.save({n: partial(SAVED[n], result) for n in SAVED}, result.simulated)
        warn(f"Saved {len(figures)} figures in {plots}")
    tell(studies.validation(result, database), result, **written, plots=figures)
