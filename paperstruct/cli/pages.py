from pathlib import Path
from typing import Any

import click

from paperstruct.cli import options
from paperstruct.cli.output import end_with, status
from paperstruct.cli.reporting import Reporter, casework_options


@click.command("pages")
@click.argument("paths", nargs=-1, required=True, type=options.PATH)
@casework_options
@click.option(
    "--link-at",
    type=float,
    metavar="SCORE",
    help="Link pages that are more alike than this. The default method needs none.",
)
@options.dpi_option
@options.region_option
def command(paths: tuple[Path, ...], reporter: Reporter, **given: Any) -> None:
    """Say whether a page of a document is on other paper than the rest.

    PATHS are scans, folders, manifests, or multi-page TIFF or PDF files.

    Example: paperstruct pages contract.tif --duplex --database reference.db --report contract.html
    """
    from paperstruct.casework.pages import compare_pages
    from paperstruct.report.text import page_checks

    with status() as progress:
        result = compare_pages(paths, progress=progress, **given)
    account = page_checks.account(result)
    reporter.tell(result, account, conclusion=[account.finding[0], *page_checks.cautions(result)])
    end_with(account.problems)
