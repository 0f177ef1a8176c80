"""`paperstruct search`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from paperstruct.cli.options import PATH, dpi_option, method_option, page_option, region_option
from paperstruct.cli.output import json_option, say, say_json, say_table, status, warn
from paperstruct.report import wording

if TYPE_CHECKING:
    from collections.abc import Sequence

    from paperstruct.database import Hit, SearchResult

_OWN, _CHANCE = "the query's own file", "could be chance"


@click.command("search")
@click.argument("database", type=PATH)
@click.argument("scans", type=PATH, nargs=-1, required=True)
@click.option("--top", type=click.IntRange(min=1), default=10, show_default=True, metavar="K")
@click.option("--by", metavar="LABEL", help="Also rank this label's values, such as brand.")
@method_option
@dpi_option
@page_option
@region_option
@json_option
def command(database: Path, scans: tuple[Path, ...], as_json: bool, **options: Any) -> None:
    """Rank a database's sheets by how like a scan they are. The hits are leads, not evidence.

    x_front.tif brings the x_back.tif beside it. Of several scans, a folder or a manifest, each
    sheet is a query. Exits with 1 if one was refused.

    Example: paperstruct search reference.db letter_front.tif --top 5 --by brand
    """
    from paperstruct.database import Searches, search, search_each
    from paperstruct.database.leads import names_sheets

    if len(scans) == 1 and not names_sheets(scans[0]):
        result = search(database, scans[0], **options)
        found, document = Searches((result,), ()), result.describe()
    else:
        with status() as progress:
            found = search_each(database, scans, progress=progress, **options)
        document = found.describe()
    for _, message in found.failures:
        warn(f"Failed: {message}")
    if as_json:
        say_json(document)
    elif found.results:
        _summarise(found.results, database)
    if found.failures:
        raise click.exceptions.Exit(1)


def _summarise(results: "Sequence[SearchResult]", database: Path) -> None:
    first = results[0]
    if any(result.simulated for result in results):
        say(wording.DEMONSTRATION)
    say(
        f"Sheets searched: {first.searched}. Not searched, because they cannot be compared:"
        f" {first.not_searched}. Method: {first.method}."
    )
    for line in wording.older_signatures(
        first.outdated, "may rank otherwise with new ones", database
    ):
        say(line)
    for result in results:
        say()
        sides = (
            f"{side.file}{f' page {side.page}' if side.page else ''} ({side.side})"
            for side in result.query.sides
        )
        say("Query: " + " and ".join(sides))
        if result.hits:
            _show_hits(result)
        if result.groups:
            _show_groups(result)
        if result.nothing_alike:
            say(
                "Nothing in the collection is like the query: unrelated paper can score up to"
                f" about {result.chance_level:.1f} here, and no sheet scores more. That excludes no"
                " source, since paper with few marks scores low against its own stock too."
            )
    say()
    if first.by and first.chance_level is None:
        say(f"Method {first.method} cannot tell whether anything here is like the query at all.")
    say("These are leads. Some sheet always ranks first, and a score is not a probability.")


def _show_hits(result: "SearchResult") -> None:
    labels = sorted({name for hit in result.hits for name in hit.entry.labels})
    say_table(
        ("rank", "source", "sheet", _score_name(result), *labels, "note"),
        (
            (
                *(rank, hit.entry.source, hit.entry.sheet, f"{hit.score:.4f}"),
                *(hit.entry.labels.get(name, "") for name in labels),
                _note(hit, result),
            )
            for rank, hit in enumerate(result.hits, 1)
        ),
    )


def _show_groups(result: "SearchResult") -> None:
    say()
    own = {hit.entry for hit in result.hits if hit.own_file}
    say_table(
        ("rank", result.by or "", _score_name(result), "sheets", "best sheet", "note"),
        (
            (
                *(rank, group.label, f"{group.score:.4f}", group.sheets, group.best.name),
                _OWN if group.best in own else _CHANCE * (result.is_alike(group.score) is False),
            )
            for rank, group in enumerate(result.groups, 1)
        ),
    )
    if result.unlabelled:
        say(f"Sheets with no {result.by}: {result.unlabelled}.")
    if result.nothing_alike is False and not result.is_alike(result.groups[0].score):
        say(f"No {result.by} is like the query: only sheets with no {result.by} are.")


def _score_name(result: "SearchResult") -> str:
    return "distance" if result.lower_is_alike else "score"


def _note(hit: "Hit", result: "SearchResult") -> str:
    notes = {
        _OWN: hit.own_file,
        _CHANCE: result.is_alike(hit.score) is False,
        "one side": len(hit.entry.sides) == 1,
        "older signatures": hit.entry.outdated,
        "simulated": hit.entry.simulated,
    }
    return ", ".join(note for note, applies in notes.items() if applies)
