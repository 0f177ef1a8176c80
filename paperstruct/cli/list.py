from collections.abc import Callable
from dataclasses import asdict
from itertools import chain
from pathlib import Path
from typing import Any

import click

from paperstruct.cli.options import PATH, F, overwrite_option
from paperstruct.cli.output import json_option, tell
from paperstruct.report.text import databases


def _labels(ctx: click.Context, param: click.Parameter, texts: tuple[str, ...]) -> dict[str, str]:
    pairs = [text.partition("=") for text in texts]
    labels = {name: value for name, equals, value in pairs if name and equals}
    if len(labels) < len(pairs):
        raise click.BadParameter("give NAME=VALUE, such as brand=Acme, and each name once")
    return labels


def label_option(help: str, metavar: str = "NAME=VALUE") -> Callable[[F], F]:
    help += " May be repeated."
    return click.option(
        "--label", "labels", metavar=metavar, multiple=True, callback=_labels, help=help
    )


@click.command("list")
@click.argument("database", type=PATH)
@click.option("--source", metavar="PATTERN", help="Only these sources. * and ? are wildcards.")
@click.option("--sheet", metavar="PATTERN", help="Only sheets with such a name.")
@label_option("Only sheets with such a label.", "NAME=PATTERN")
@click.option(
    "--comparable/--flagged", default=None, help="Only those that can be compared, or not."
)
@click.option("--out", "--csv", type=PATH, metavar="CSV", help="Write the list to this file.")
@overwrite_option
@json_option
def command(database: Path, out: Path | None, overwrite: bool, **filters: Any) -> None:
    """Show a database's sheets, and the digest of its whole contents.

    Example: paperstruct list reference.db --label brand=Acme --out acme.csv
    """
    from paperstruct.database import Database, select, write_list
    from paperstruct.features import RECIPE

    with Database(database) as db:
        everything, digest = db.entries(), db.digest()
        chosen = select(everything, **filters)
        if out:
            write_list(db, out, chosen, overwrite=overwrite)
    counts = databases.contents(chosen, len(everything), database)
    sheets = [f"Wrote {out}"] if out else databases.listing(chosen)
    oldest = min((side.recipe for e in everything for side in e.sides), default=RECIPE)
    tell(
        chain(counts, sheets, [f"Digest of the database: {digest}"]),
        format_version=db.format_version,
        recipe=RECIPE,
        settings=asdict(db.settings) | {"recipe": oldest},
        digest=digest,
        total_sheets=len(everything),
        sheets=chosen,
    )
