from pathlib import Path
from typing import Any

import click

from paperstruct.cli.list import label_option
from paperstruct.cli.options import PATH
from paperstruct.cli.output import json_option, noting_backup, tell


@click.command("relabel")
@click.argument("database", type=PATH)
@click.argument("source")
@click.argument("sheet", required=False)
@click.option("--source", "new_source", metavar="NAME", help="The new source.")
@click.option("--sheet", "new_sheet", metavar="NAME", help="The sheet's new name.")
@click.option("--prefix", default="", metavar="TEXT", help="Put this before each sheet's name.")
@label_option("Set a label, or drop it with NAME=.")
@click.option("--reason", required=True, help="Why, for the database's log.")
@json_option
def command(database: Path, source: str, sheet: str | None, reason: str, **changes: Any) -> None:
    """Change the source, name or labels of a sheet or, without SHEET, of a whole source.

    Example: paperstruct relabel reference.db pack-a sheet3 --source pack-b --reason "misfiled"
    """
    if not any(changes.values()) and changes["new_source"] is changes["new_sheet"] is None:
        raise click.UsageError("say what to change, with --source, --sheet, --prefix or --label")
    from paperstruct.database import relabel_sheets

    with noting_backup(database):
        changed = relabel_sheets(database, source, sheet, reason=reason, **changes)
    now = (" ".join(["Now", e.name, *map("=".join, e.labels.items())]) for e in changed)
    tell([f"Sheets relabelled: {len(changed)}.", *now], relabelled=changed)
