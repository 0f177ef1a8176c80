from pathlib import Path
from typing import Any

import click

from paperstruct.cli.options import PATH, dpi_option, methods_option, overwrite_option
from paperstruct.cli.output import json_option, status, tell
from paperstruct.report.text import studies


@click.command("bench")
@click.argument("paths", type=PATH, nargs=-1)
@methods_option("Also measure your own MODULE:NAME beside the built-in methods. Repeatable.")
@click.option("--plot", type=PATH, metavar="FILE", help="Draw the times as .png, .pdf or .svg.")
@click.option("--rounds", type=click.IntRange(min=1), default=3, show_default=True)
@click.option(
    "--search-sheets",
    type=click.IntRange(1, 5_000_000),
    default=100_000,
    show_default=True,
    help="Sheets in the 1D search. Each takes 2.3 KB of memory.",
)
@dpi_option
@overwrite_option
@json_option
def command(plot: Path | None, overwrite: bool, **given: Any) -> None:
    """Time the published algorithms beside ours, on simulated scans or on those in PATHS.

    Example: paperstruct bench --plot speed.png
    """
    from paperstruct.bench import run_bench

    if plot:
        from paperstruct.output import write_outputs
        from paperstruct.report.canvas import check_plot, plot_output
        from paperstruct.report.figures.bench import bench_figure

        check_plot(plot, overwrite=overwrite)
    with status() as progress:
        result = run_bench(progress=progress, **given)
    tell(studies.bench(result), result)
    if plot:
        write_outputs(plot_output(plot, lambda: bench_figure(result), 130), overwrite=overwrite)
