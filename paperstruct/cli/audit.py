from pathlib import Path
from typing import Any

import click

from paperstruct.cli.options import PATH, pool_options
from paperstruct.cli.output import json_option, status, tell
from paperstruct.report.text import databases


@click.command("audit")
@click.argument("database", type=PATH)
@click.option("--scans/--no-scans", default=True, help="Check that each scan is there, unchanged.")
@pool_options
@json_option
def command(database: Path, **given: Any) -> None:
    """Find misfiled and repeated sheets, look-alike sources, a scanner's peaks and lost scans.

    It changes nothing, and gives the command for each remedy. Exits with 0 whatever it finds.

    Example: paperstruct audit reference.db
    """
    from paperstruct.casework.audit import audit

    with status() as progress:
        result = audit(database, progress=progress, **given)
    tell(databases.audit(result, database), result)
