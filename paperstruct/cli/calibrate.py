"""`paperstruct calibrate`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from paperstruct.cli.evaluate import say_cross_validation, say_pairs, table_options
from paperstruct.cli.output import json_option, say, say_json, say_table, warn

if TYPE_CHECKING:
    from paperstruct.casework.score_table import TableCalibration

# The examples shown are this many scores, in even steps from one class's median to the other's.
_EXAMPLES = 7


@click.command(
    epilog="""\b
Examples:
  paperstruct calibrate scores.csv --out calibration.json
  paperstruct calibrate lab.xlsx --column rms --distance --calibrator kde --out rms.json"""
)
@click.argument("table", type=click.Path(path_type=Path))
@click.option(
    "--out", metavar="FILE", required=True, type=click.Path(path_type=Path), help="JSON to write."
)
@table_options
@click.option("--overwrite", is_flag=True, help="Replace FILE if it exists.")
@json_option
def command(
    table: Path,
    out: Path,
    column: str | None,
    distance: bool,
    calibrator: str,
    no_intervals: bool,
    seed: int,
    overwrite: bool,
    as_json: bool,
) -> None:
    """Fit a map from score to a bounded likelihood ratio.

    TABLE, from any field, has a row for each pair, with same_source and one of score, distance
    or log10_lr. With source_a and source_b too, the bounds count sources instead of rows, each
    LR gets an interval, and the fit is cross-validated by source.
    """
    from paperstruct.casework.score_table import calibrate_table

    result = calibrate_table(
        table,
        out=out,
        overwrite=overwrite,
        column=column,
        kind="distance" if distance else None,
        method=calibrator,
        intervals=not no_intervals,
        seed=seed,
    )
    for note in result.notes:
        warn(note)
    document = {**result.to_dict(), "out": out}
    if as_json:
        say_json(document)
        return
    fitted = result.calibration
    say_pairs(document)
    say(f"log10 LRs are held between {fitted.lower_log10_lr:.2f} and {fitted.upper_log10_lr:.2f}.")
    say()
    _say_examples(result)
    say_cross_validation(result.cross_validated, calibrator)
    say()
    say(f"Saved {out}")


def _say_examples(result: "TableCalibration") -> None:
    import numpy as np

    table, fitted = result.table, result.calibration
    low, high = (np.median(table.values[rows]) for rows in (~table.same_source, table.same_source))
    rows = []
    for shown in dict.fromkeys(f"{score:.4g}" for score in np.linspace(low, high, _EXAMPLES)):
        score = float(shown)
        ends = fitted.interval(score) if fitted.band else ()
        interval = " to ".join(f"{end:.2f}" for end in ends)
        bound = " (bound)" if fitted.at_bound(score) else ""
        shown += " (no pair scored like this)" if fitted.in_gap(score) else ""
        rows.append((shown, f"{fitted.apply(score):.2f}{bound}", interval))
    say_table((table.column, "log10 LR", "95% interval" if fitted.band else ""), rows)
