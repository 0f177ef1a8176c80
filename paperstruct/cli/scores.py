from pathlib import Path
from typing import Any

import click

from paperstruct.cli.options import PATH, method_option, overwrite_option, pool_options
from paperstruct.cli.output import json_option, status, tell
from paperstruct.report.text import databases


@click.command("scores")
@click.argument("database", type=PATH)
@click.option("--out", type=PATH, required=True, metavar="CSV", help="The table to write.")
@method_option
@pool_options
@overwrite_option
@json_option
def command(database: Path, out: Path, **given: Any) -> None:
    """Score every pair of sheets in a database, even of those with too few marks.

    Example: paperstruct scores reference.db --out scores.csv --method 2d
    """
    from paperstruct.database import write_scores

    with status() as progress:
        report = write_scores(database, out, progress=progress, **given)
    tell([*databases.scores(report, database), f"Wrote {out}"], report, out=out)
