"""`paperstruct log`."""

from pathlib import Path

import click

from paperstruct.cli.options import PATH
from paperstruct.cli.output import json_option, say_json, say_table


@click.command("log")
@click.argument("database", type=PATH)
@json_option
def command(database: Path, as_json: bool) -> None:
    """Show every change to a database, the oldest first. --json gives each in full.

    Example: paperstruct log reference.db
    """
    from paperstruct.database import Database

    with Database(database) as db:
        records = db.log()
    if as_json:
        say_json({"log": [vars(record) for record in records]})
        return
    say_table(
        ("time", "user", "action", "source", "sheet", "change", "reason"),
        ((r.time, r.user, r.action, r.source, r.sheet, r.change, r.reason) for r in records),
    )
