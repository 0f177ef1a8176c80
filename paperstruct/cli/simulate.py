from pathlib import Path
from typing import Any

import click

from paperstruct.cli.options import PATH
from paperstruct.cli.output import json_option, tell


@click.command("simulate")
@click.argument("folder", type=PATH)
@click.option("--sources", type=click.IntRange(1, 10_000), default=3, show_default=True)
@click.option("--sheets", type=click.IntRange(1, 1000), default=2, show_default=True)
@click.option("--sides", type=click.IntRange(1, 2), default=2, show_default=True)
@click.option("--size-mm", type=click.IntRange(10, 200), default=50, show_default=True)
@click.option("--dpi", type=click.IntRange(300, 2540), default=600, show_default=True)
@click.option("--printed", is_flag=True, help="Cover the sheets with typescript.")
@click.option(
    "--paper",
    type=click.Choice(["dense", "sparse", "laid"]),
    default="dense",
    show_default=True,
    help="Many sharp marks; a few broad and split ones, laid square; or one direction of lines.",
)
@click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True)
@json_option
def command(folder: Path, **given: Any) -> None:
    """Write artificial scans with known sources into a new FOLDER.

    They are for trying the program. Results that rest on them are marked as a demonstration.

    Example: paperstruct simulate demo --sources 12 --sheets 3
    """
    from paperstruct.simulate import write_collection

    files = write_collection(folder, **given)
    line = f"Wrote {len(files)} simulated scans of {given['sources']} sources to {folder}"
    tell([line], files=files)
