from pathlib import Path
from typing import Any

import click

from paperstruct.cli.options import seed_option, together
from paperstruct.cli.output import json_option, tell, warn

table_options = together(  # which `calibrate` has too
    click.option(
        "--column",
        metavar="NAME[:KIND]",
        multiple=True,
        help="The column of numbers, if it has another name. Repeat it to fuse several. KIND is"
        " score, distance, log10_lr or ln_lr.",
    ),
    click.option("--distance", is_flag=True, help="In the columns, lower means more alike."),
    click.option(
        "--calibrator",
        type=click.Choice(["logistic", "pav", "kde", "gaussian"]),
        default="logistic",
        show_default=True,
        help="How scores become likelihood ratios.",
    ),
    click.option("--no-intervals", is_flag=True, help="Skip the bootstrap: for very large tables."),
    seed_option,
)


@click.command(
    epilog="""\b
Examples:
  paperstruct evaluate scores.csv --plots figures
  paperstruct evaluate lab.xlsx --column llr --ln-lr --json
  paperstruct evaluate lab.csv --column peaks --column rms:distance"""
)
@click.argument("table", type=click.Path(path_type=Path))
@click.option("--log10-lr", is_flag=True, help="The numbers are log10 likelihood ratios.")
@click.option("--ln-lr", is_flag=True, help="The numbers are natural logarithms of ratios.")
@table_options
@click.option("--plots", metavar="DIR", type=click.Path(path_type=Path), help="Save figures here.")
@click.option("--overwrite", is_flag=True, help="Replace figures that are already there.")
@json_option
def command(table: Path, plots: Path | None, overwrite: bool, **given: Any) -> None:
    """Measure how well scores or likelihood ratios tell sources apart.

    TABLE, from any field, has a row for each pair, with same_source (1 and 0, or target and
    nontarget) and one of score, distance, log10_lr, ln_lr or lr. With source_a and source_b too,
    the measures get intervals, and scores are calibrated and cross-validated by source. Several
    columns are fused, and the fusion is measured only on pairs that it was not fitted to.
    """
    kinds: list[Any] = [kind for kind in ("log10_lr", "ln_lr", "distance") if given.pop(kind)]
    if len(kinds) > 1:
        raise click.UsageError("--log10-lr, --ln-lr and --distance exclude each other")
    from paperstruct.casework.score_tables.evaluation import evaluate_table
    from paperstruct.report.text import score_tables

    if plots:
        from paperstruct.report.canvas import PlotFolder
        from paperstruct.report.evidence_figures import FIGURES, evaluation_figures

        folder = PlotFolder(plots, FIGURES, 150, overwrite=overwrite)
    intervals = not given.pop("no_intervals")
    result = evaluate_table(table, kind=kinds[0] if kinds else None, intervals=intervals, **given)
    figures = folder.save(evaluation_figures(result), result.simulated) if plots else []
    warn(*result.notes)
    saved = ["", f"Saved in {plots}: {', '.join(path.name for path in figures)}"] if figures else []
    tell([*score_tables.evaluation(result), *saved], result, plots=figures)
