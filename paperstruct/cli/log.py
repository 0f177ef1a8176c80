from operator import attrgetter
from pathlib import Path

import click

from paperstruct.cli.options import PATH
from paperstruct.cli.output import json_option, tell
from paperstruct.report.text import table


@click.command("log")
@click.argument("database", type=PATH)
@json_option
def command(database: Path) -> None:
    """Show every change to a database, the oldest first. --json gives each in full.

    Example: paperstruct log reference.db
    """
    from paperstruct.database import Database

    with Database(database) as db:
        records = db.log()
    columns = "time", "user", "action", "source", "sheet", "change", "reason"
    tell([table(columns, map(attrgetter(*columns), records))], log=list(map(vars, records)))
