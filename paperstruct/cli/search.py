"""`paperstruct search`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from paperstruct.cli.options import PATH, dpi_option, method_option, page_option, region_option
from paperstruct.cli.output import json_option, say, say_json, say_table
from paperstruct.report import wording

if TYPE_CHECKING:
    from paperstruct.database import Hit, SearchResult
    from paperstruct.features import Region


@click.command("search")
@click.argument("database", type=PATH)
@click.argument("scan", type=PATH)
@click.option("--top", type=click.IntRange(min=1), default=10, show_default=True, metavar="K")
@method_option
@dpi_option
@page_option
@region_option
@json_option
def command(
    database: Path,
    scan: Path,
    top: int,
    method: str,
    dpi: float | None,
    page: int | None,
    region: "Region | None",
    as_json: bool,
) -> None:
    """Rank a database's sheets by how like a scan they are. The hits are leads, not evidence.

    x_front.tif brings the x_back.tif beside it.

    Example: paperstruct search reference.db letter_front.tif --top 5
    """
    from paperstruct.database import search

    result = search(database, scan, method, top=top, dpi=dpi, page=page, region=region)
    if not as_json:
        _summarise(result, database)
        return
    say_json(
        {
            "method": result.method,
            "lower_is_alike": result.lower_is_alike,
            "query": [side.file for side in result.query.sides],
            "searched": result.searched,
            "not_searched": result.not_searched,
            "outdated": result.outdated,
            "demonstration": result.simulated,
            "hits": [
                {"rank": rank, "score": hit.score, "own_file": hit.own_file} | hit.entry.describe()
                for rank, hit in enumerate(result.hits, 1)
            ],
        }
    )


def _summarise(result: "SearchResult", database: Path) -> None:
    if result.simulated:
        say(wording.DEMONSTRATION)
    say("Query: " + " and ".join(f"{side.file} ({side.side})" for side in result.query.sides))
    say(
        f"Sheets searched: {result.searched}. Not searched, because they cannot be compared:"
        f" {result.not_searched}. Method: {result.method}."
    )
    for line in wording.older_signatures(
        result.outdated, "may rank otherwise with new ones", database
    ):
        say(line)
    if not result.hits:
        return
    say_table(
        ("rank", "source", "sheet", "distance" if result.lower_is_alike else "score", "note"),
        (
            (rank, hit.entry.source, hit.entry.sheet, f"{hit.score:.4f}", _note(hit))
            for rank, hit in enumerate(result.hits, 1)
        ),
    )
    say("These are leads. Some sheet always ranks first, and a score is not a probability.")


def _note(hit: "Hit") -> str:
    notes = {
        "the query's own file": hit.own_file,
        "one side": len(hit.entry.sides) == 1,
        "older signatures": hit.entry.outdated,
        "simulated": hit.entry.simulated,
    }
    return ", ".join(note for note, applies in notes.items() if applies)
