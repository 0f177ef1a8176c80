"""`paperstruct scores`."""

import math
from pathlib import Path
from typing import Any

import click

from paperstruct.cli.options import PATH, method_option, overwrite_option, pool_options
from paperstruct.cli.output import json_option, say, say_json, status
from paperstruct.report import wording


@click.command("scores")
@click.argument("database", type=PATH)
@click.option("--out", type=PATH, required=True, metavar="CSV", help="The table to write.")
@method_option
@pool_options
@overwrite_option
@json_option
def command(database: Path, out: Path, as_json: bool, **given: Any) -> None:
    """Score every pair of sheets in a database, weak ones too.

    Example: paperstruct scores reference.db --out scores.csv --method 2d
    """
    from paperstruct.database import write_scores

    with status() as progress:
        report = write_scores(database, out, progress=progress, **given)
    if as_json:
        say_json({"out": out, **vars(report)})
        return
    say(f"Wrote {out}. Method: {report.method}. Sheets: {report.sheets}. Pairs: {report.pairs}.")
    if report.flagged_sheets:
        theirs = report.pairs - math.comb(report.sheets - report.flagged_sheets, 2)
        say(
            f"Sheets that cannot be compared: {report.flagged_sheets}. Their pairs"
            f" ({theirs}) have 0 under comparable."
        )
    for names in report.same_pieces:
        say(f"The same piece of paper, with 1 under same_piece: {', '.join(names)}.")
    for line in wording.older_signatures(
        report.outdated, "their pairs have 1 under outdated", database
    ):
        say(line)
    if report.simulated:
        say(wording.DEMONSTRATION)
