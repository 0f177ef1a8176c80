from pathlib import Path
from typing import Any

import click

from paperstruct.cli.options import (
    PATH,
    dpi_option,
    method_option,
    page_option,
    region_option,
    workers_option,
)
from paperstruct.cli.output import json_option, status, tell, warn
from paperstruct.report.text import databases


@click.command("search")
@click.argument("database", type=PATH)
@click.argument("scans", type=PATH, nargs=-1, required=True)
@click.option("--top", type=click.IntRange(min=1), default=10, show_default=True, metavar="K")
@click.option("--by", metavar="LABEL", help="Also rank this label's values, such as brand.")
@method_option
@dpi_option
@page_option
@region_option
@workers_option
@json_option
def command(database: Path, scans: tuple[Path, ...], **options: Any) -> None:
    """Rank a database's sheets by how like a scan they are. The hits are leads, not evidence.

    x_front.tif brings the x_back.tif beside it. Of several scans, a folder or a manifest, each
    sheet is a query. Exits with 1 if one was refused.

    Example: paperstruct search reference.db letter_front.tif --top 5 --by brand
    """
    from paperstruct.database import search, search_each
    from paperstruct.database.searching import names_sheets

    if len(scans) == 1 and not names_sheets(scans[0]):
        with status() as progress:
            result = search(database, scans[0], progress=progress, **options)
        tell(databases.searches([result], database), result)
        return
    with status() as progress:
        found = search_each(database, scans, progress=progress, **options)
    tell(databases.searches(found.results, database), found)
    warn(*(f"Failed: {message}" for _, message in found.failures))
    if found.failures:
        raise SystemExit(1)
