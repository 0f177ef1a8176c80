"""`paperstruct bench`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from paperstruct.cli.options import PATH, dpi_option, methods_option, overwrite_option
from paperstruct.cli.output import json_option, say, say_json, say_table, status
from paperstruct.report import wording

if TYPE_CHECKING:
    from paperstruct.bench import BenchResult, Timing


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
def command(
    paths: tuple[Path, ...],
    methods: tuple[str, ...],
    plot: Path | None,
    rounds: int,
    search_sheets: int,
    dpi: float | None,
    overwrite: bool,
    as_json: bool,
) -> None:
    """Time the published algorithms beside ours, on simulated scans or on those in PATHS.

    Example: paperstruct bench --plot speed.png
    """
    from paperstruct.bench import run_bench

    if plot:
        from paperstruct.report.bench_figures import save_bench_figure
        from paperstruct.report.plot_files import check_plot

        check_plot(plot, overwrite=overwrite)
    with status() as progress:
        result = run_bench(
            paths,
            methods=methods,
            dpi=dpi,
            rounds=rounds,
            search_sheets=search_sheets,
            progress=progress,
        )
    if as_json:
        say_json(asdict(result))
    else:
        _summarise(result)
    if plot:
        save_bench_figure(result, plot, overwrite=overwrite)


def _summarise(result: "BenchResult") -> None:
    say(", ".join(f"{name} {value}" for name, value in result.machine.items()))
    say(f"Scans: {', '.join(map(str, result.scans)) or 'simulated'}")
    for task in result.tasks:
        say()
        say(f"{task.name}: one {task.unit}." + (task.measure and f" Difference: {task.measure}."))
        header = "path", "time", "speed-up", "target", "difference", "Cllr_min", "peak MB"
        columns = zip(header, *map(_row, task.timings), strict=True)
        header, *rows = zip(*(column for column in columns if any(column[1:])), strict=True)
        say_table(header, rows)
    if result.peak_memory_mb:
        say()
        say(f"Peak memory of the whole run: {result.peak_memory_mb:,.0f} MB")


def _row(timing: "Timing") -> tuple[str, ...]:
    verdict = "met" if timing.meets_target else "missed"
    return (
        timing.name,
        wording.duration(timing.seconds),
        timing.speedup_text,
        "" if timing.target is None else f"{timing.target:.3g}x {verdict}",
        "" if timing.difference is None else f"{timing.difference:.2g}",
        "" if timing.cllr_min is None else f"{timing.cllr_min:.3f}",
        f"{timing.peak_mb:.1f}",
    )
