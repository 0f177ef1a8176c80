from pathlib import Path

import click

from paperstruct.cli.options import PATH, pool_options
from paperstruct.cli.output import json_option, noting_backup, status, tell, warn
from paperstruct.report.text import databases


@click.command("upgrade")
@click.argument("database", type=PATH)
@pool_options
@json_option
def command(database: Path, workers: int | None, scheduler: str | None) -> None:
    """Make a database's older signatures anew from their scans.

    Names, labels, removals and the log stay, and a copy is kept as DB.N.bak. A sheet whose scan is
    gone or has changed, or that could no longer be compared, is kept as it is, and the exit code is
    then 1. Run it again at any time: only what is older is read.

    Example: paperstruct upgrade reference.db
    """
    from paperstruct.database import upgrade

    with noting_backup(database), status() as progress:
        report = upgrade(database, workers=workers, scheduler=scheduler, progress=progress)
    tell(databases.upgraded(report), report)
    warn(*databases.upgrade_warnings(report))
    if report.kept:
        raise SystemExit(1)
