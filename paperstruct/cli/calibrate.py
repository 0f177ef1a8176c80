from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from paperstruct.cli import options
from paperstruct.cli.evaluate import table_options
from paperstruct.cli.output import json_option, status, tell, warn
from paperstruct.report.text import studies

_FOR_TABLES = {"column", "distance", "no_intervals"}
_FOR_BOTH = {"calibrator", "seed", "overwrite"}
_SIZE = click.FloatRange(10, 500)


@click.command(
    "calibrate",
    epilog="""\b
Examples:
  paperstruct calibrate reference.db --out lab.json
  paperstruct calibrate reference.db --out fragment.json --questioned-size-mm 20
  paperstruct calibrate lab.xlsx --column rms --distance --calibrator kde --out rms.json
  paperstruct calibrate lab.csv --column peaks --column rms:distance --out fused.json""",
)
@click.argument("source", metavar="DB_OR_TABLE", type=options.PATH)
@click.option("--out", metavar="FILE", required=True, type=options.PATH, help="JSON to write.")
@options.method_option
@click.option(
    "--known-sheets", type=click.IntRange(1, 50), default=1, help="How many the case will have."
)
@click.option("--questioned-sides", type=options.SIDES, help="If not as most are stored.")
@click.option("--known-sides", type=options.SIDES, help="If not as most are stored.")
@click.option("--questioned-size-mm", type=_SIZE, help="Use a square of this size of each scan.")
@click.option("--known-size-mm", type=_SIZE, help="Use a square of this size of each scan.")
@options.source_column_option
@options.max_sources_option
@options.verbal_scale_option
@options.pool_options
@table_options
@options.overwrite_option
@json_option
def command(source: Path, out: Path, **given: Any) -> None:
    """Fit a map from score to a bounded likelihood ratio.

    From a database, the calibration is for `compare`, and holds only for cases like the one that
    the options from --method to --verbal-scale describe.

    A table, from any field, has a row for each pair, with same_source (1 and 0, or target and
    nontarget) and one of score, distance, log10_lr, ln_lr or lr. With source_a and source_b too,
    the bounds count sources instead of rows, each LR gets an interval, and the fit is
    cross-validated by source.
    """
    from paperstruct.database.storage.connection import is_database

    from_database = is_database(source)
    context = click.get_current_context()
    for name in given.keys() - _FOR_BOTH:
        typed = context.get_parameter_source(name) is ParameterSource.COMMANDLINE
        if typed and (name in _FOR_TABLES) == from_database:
            kind = "a database" if from_database else "a table"
            raise click.UsageError(f"--{name.replace('_', '-')} does not apply to {kind}")
    (_from_database if from_database else _from_table)(source, out, given)


def _from_database(database: Path, out: Path, given: dict[str, Any]) -> None:
    from paperstruct.casework.calibration.file import read_verbal_scale
    from paperstruct.casework.calibration.fit import calibrate_database
    from paperstruct.casework.calibration.samples import Cut

    passed_on = ("method", "known_sheets", "source_column", "max_sources", "workers", "scheduler")
    with status() as progress:
        result = calibrate_database(
            database,
            out,
            questioned=Cut(given["questioned_sides"], given["questioned_size_mm"]),
            known=Cut(given["known_sides"], given["known_size_mm"]),
            verbal_scale=given["verbal_scale"] and read_verbal_scale(given["verbal_scale"]),
            progress=progress,
            **{name: given[name] for name in (*passed_on, *_FOR_BOTH)},
        )
    tell([*studies.calibration(result, database), f"Saved {out}"], result, out=out)


def _from_table(table: Path, out: Path, given: dict[str, Any]) -> None:
    from paperstruct.casework.score_tables.evaluation import calibrate_table
    from paperstruct.report.text import score_tables

    result = calibrate_table(
        table,
        out=out,
        kind="distance" if given["distance"] else None,
        intervals=not given["no_intervals"],
        **{name: given[name] for name in ("column", *_FOR_BOTH)},
    )
    warn(*result.notes)
    tell([*score_tables.calibration(result), f"Saved {out}"], result, out=out)
