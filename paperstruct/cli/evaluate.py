"""`paperstruct evaluate`."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from paperstruct.cli.options import F, seed_option
from paperstruct.cli.output import json_option, say, say_json, say_table, warn

if TYPE_CHECKING:
    from paperstruct.casework.score_table import Kind
    from paperstruct.evidence import Performance

_TABLE_OPTIONS = (
    click.option("--column", metavar="NAME", help="The column of numbers, if it has another name."),
    click.option("--distance", is_flag=True, help="In that column, lower means more alike."),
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
_MEASURES = {
    "eer": "EER",
    "auc": "AUC",
    "cllr": "Cllr",
    "cllr_min": "Cllr_min",
    "cllr_cal": "Cllr_cal",
    "rmep": "different-source LRs above 1 (RMEP)",
    "rmed": "same-source LRs below 1 (RMED)",
    "power_same": "same-source LRs above 100",
    "power_different": "different-source LRs below 1/100",
    "elub_lower": "ELUB lower bound, log10 LR",
    "elub_upper": "ELUB upper bound, log10 LR",
    "kl_same_nats": "KL(same || different), nats",
    "kl_different_nats": "KL(different || same), nats",
}


def table_options(function: F) -> F:
    """The options that `evaluate` and `calibrate` share."""
    for option in reversed(_TABLE_OPTIONS):
        function = option(function)
    return function


def say_pairs(document: Mapping[str, Any]) -> None:
    sources = "" if document["sources"] is None else f" of {document['sources']} sources"
    say(
        f"{document['table']}, column {document['column']}: {document['same_pairs']} same-source "
        f"and {document['different_pairs']} different-source pairs{sources}"
    )


def say_performance(performance: "Performance", *, only: tuple[str, ...] | None = None) -> None:
    rows = []
    for key in only or _MEASURES:
        if (value := getattr(performance, key)) is not None:
            ends = performance.intervals.get(key, ())
            rows.append((_MEASURES[key], _figure(value), " to ".join(map(_figure, ends))))
    say_table(("measure", "value", "95% interval" if performance.intervals else ""), rows)


def say_cross_validation(performance: "Performance | None", calibrator: str) -> None:
    if performance is not None:
        say()
        say(f"As LRs from a {calibrator} calibration that saw neither source of the pair:")
        say_performance(performance, only=("cllr", "cllr_min", "cllr_cal", "rmep", "rmed"))
        say("These are for calibrations on most of the sources. One on all of them may do better.")


def _figure(value: float) -> str:
    """Four figures, or more where four would round an imperfect share up to 1."""
    return f"{value:.10g}" if 0.9999 < value < 1 else f"{value:.4g}"


@click.command(
    epilog="""\b
Examples:
  paperstruct evaluate scores.csv --plots figures
  paperstruct evaluate lab.xlsx --column llr --log10-lr --json"""
)
@click.argument("table", type=click.Path(path_type=Path))
@click.option("--log10-lr", is_flag=True, help="The numbers are log10 likelihood ratios.")
@table_options
@click.option("--plots", metavar="DIR", type=click.Path(path_type=Path), help="Save figures here.")
@click.option("--overwrite", is_flag=True, help="Replace figures that are already there.")
@json_option
def command(
    table: Path,
    log10_lr: bool,
    column: str | None,
    distance: bool,
    calibrator: str,
    no_intervals: bool,
    seed: int,
    plots: Path | None,
    overwrite: bool,
    as_json: bool,
) -> None:
    """Measure how well scores or likelihood ratios tell sources apart.

    TABLE, from any field, has a row for each pair, with same_source (1 and 0, or target and
    nontarget) and one of score, distance, log10_lr or lr. With source_a and source_b too, the
    measures get intervals, and scores are calibrated and cross-validated by source.
    """
    if log10_lr and distance:
        raise click.UsageError("--log10-lr and --distance exclude each other")
    from paperstruct.casework.score_table import evaluate_table

    if plots is not None:
        from paperstruct.report import evidence_figures

        evidence_figures.check_evaluation_figures(plots, overwrite=overwrite)
    kind: Kind | None = "log10_lr" if log10_lr else "distance" if distance else None
    result = evaluate_table(
        table, column=column, kind=kind, method=calibrator, intervals=not no_intervals, seed=seed
    )
    figures = []
    if plots is not None:
        figures = evidence_figures.save_evaluation_figures(result, plots, overwrite=overwrite)
    for note in result.notes:
        warn(note)
    document = {**result.to_dict(), "plots": figures}
    if as_json:
        say_json(document)
        return
    say_pairs(document)
    say()
    say_performance(result.performance)
    say_cross_validation(result.cross_validated, calibrator)
    if figures:
        say()
        say(f"Saved in {plots}: {', '.join(path.name for path in figures)}")
