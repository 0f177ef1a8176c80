"""`paperstruct pages`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from paperstruct.cli import options
from paperstruct.cli.output import json_option, say, say_json, say_table, status, warn
from paperstruct.cli.reporting import Reporter, report_options
from paperstruct.report import wording

if TYPE_CHECKING:
    from paperstruct.casework.pages import PageCheck
    from paperstruct.features import Region

_MOST_COLUMNS = 20  # a wider matrix is for the report or for --json


@click.command("pages")
@click.argument("paths", nargs=-1, required=True, type=options.PATH)
@options.method_option
@click.option(
    "--link-at",
    type=float,
    metavar="SCORE",
    help="Link pages that are more alike than this. Only the default method has its own.",
)
@report_options
@options.dpi_option
@options.region_option
@json_option
def command(
    paths: tuple[Path, ...],
    method: str,
    link_at: float | None,
    reporter: Reporter,
    dpi: float | None,
    region: "Region | None",
    as_json: bool,
) -> None:
    """Compare all pages of a document with each other, and group those with like paper.

    PATHS are scans, folders, or multi-page TIFF or PDF files.

    Example: paperstruct pages contract.tif --report contract.html
    """
    from paperstruct.casework.pages import compare_pages

    with status() as progress:
        result = compare_pages(
            paths, method=method, link_at=link_at, dpi=dpi, region=region, progress=progress
        )
    written = reporter.write(result)
    if as_json:
        say_json({**result.describe(), **written})
    else:
        _summarise(result)
    damaged = [page for page in result.pages if page.damaged]
    for page in damaged:
        warn(f"Error: {page.problems[0]}")
    if damaged:
        raise SystemExit(1)


def _summarise(result: "PageCheck") -> None:
    if result.simulated:
        say(wording.DEMONSTRATION)
    judged = sorted(index for group in result.groups for index in group)
    if 1 < len(judged) <= _MOST_COLUMNS:
        say_table(
            ("", "page", *(f"{j + 1:>6}" for j in judged)),
            ((i + 1, result.pages[i].name, *(_cell(result, i, j) for j in judged)) for i in judged),
        )
        say()
    for line in [*wording.page_findings(result), "", *wording.page_rule(result)]:
        say(line)


def _cell(result: "PageCheck", i: int, j: int) -> str:
    return ("-" if i == j else wording.score(result.scorer, result.scores[i, j])).rjust(6)
