from pathlib import Path
from typing import Any

import click

from paperstruct.cli.list import label_option
from paperstruct.cli.options import PATH, dpi_option, pool_options, region_option
from paperstruct.cli.output import json_option, noting_backup, status, tell, warn
from paperstruct.report.text import databases


@click.command("add")
@click.argument("database", type=PATH)
@click.argument("paths", type=PATH, nargs=-1, required=True)
@click.option("--source", metavar="NAME", help="File the new sheets under this source.")
@label_option("A label for the new sheets.")
@click.option("--copy-to", type=PATH, metavar="DIR", help="Keep a copy of each new scan there.")
@dpi_option
@region_option
@click.option("--duplex", is_flag=True, help="The pages of a file are fronts and backs.")
@click.option(
    "--clean/--no-clean",
    default=None,
    help="--no-clean keeps print and scanner marks in. [default: as the database was made]",
)
@click.option(
    "--update",
    metavar="REASON",
    help="Accept changed files, resolutions, regions and labels, and log the reason.",
)
@click.option("--restore", is_flag=True, help="Add scans again that were removed.")
@pool_options
@json_option
def command(database: Path, paths: tuple[Path, ...], clean: bool | None, **given: Any) -> None:
    """Add scans, multi-page files, folders, manifests or databases to a database, new or not.

    A folder holds SOURCE/SHEET_SIDE.ext. A manifest has the columns file, source, sheet and side.
    A path that is another database is merged in, without its scans, and is not changed.
    Run it again at any time: only what is new is read. Exits with 1 if a file failed.
    With --copy-to, a scanner's inbox may be emptied afterwards, and its file names used again.

    Example: paperstruct add reference.db scans
    """
    from paperstruct.pools.local import cores, started_early

    workers = 0 if given["scheduler"] else given["workers"] or cores()
    with started_early(workers, "paperstruct.database.ingest.worker"):
        from paperstruct.database import add_scans
        from paperstruct.features import Settings

        with noting_backup(database), status() as progress:
            settings = None if clean is None else Settings(clean=clean)
            try:
                report = add_scans(database, paths, settings=settings, progress=progress, **given)
            except KeyboardInterrupt:
                warn("What was stored so far is kept. Run the command again to go on.")
                raise
    tell(databases.added(report), report)
    warn(*databases.add_warnings(report))
    if report.failed:
        raise SystemExit(1)
