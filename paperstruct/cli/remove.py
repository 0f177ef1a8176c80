from pathlib import Path

import click

from paperstruct.cli.options import PATH
from paperstruct.cli.output import json_option, noting_backup, tell


@click.command("remove")
@click.argument("database", type=PATH)
@click.argument("source")
@click.argument("sheet")
@click.option("--reason", required=True, help="Why, for the database's log.")
@json_option
def command(database: Path, source: str, sheet: str, reason: str) -> None:
    """Take a sheet out of a database. Its scans stay on disk, and add skips them from now on.

    Example: paperstruct remove reference.db pack-a sheet3 --reason "stained"
    """
    from paperstruct.database import remove_sheet

    with noting_backup(database):
        entry = remove_sheet(database, source, sheet, reason=reason)
    tell([f"Removed {entry.name}. To bring it back, add its scans with --restore."], removed=entry)
