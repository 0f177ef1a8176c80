from pathlib import Path
from typing import Any

import click

from paperstruct.cli import options
from paperstruct.cli.output import end_with, status
from paperstruct.cli.reporting import Reporter, casework_options


@click.command("compare")
@click.argument("questioned", type=options.PATH)
@click.argument("known", type=options.PATH)
@casework_options
@click.option("--calibration", type=options.PATH, metavar="FILE", help="From `calibrate DB`.")
@click.option(
    "--search",
    type=click.Choice(["polar", "coarse-to-fine", "exhaustive"]),
    default="polar",
    show_default=True,
    help="How 2d finds the rotation.",
)
@options.party_options
@click.option(
    "--page", "questioned_page", type=click.IntRange(min=1), help="Page of a multi-page QUESTIONED."
)
@click.option("--known-page", type=click.IntRange(min=1), help="Page of a multi-page KNOWN.")
@options.clean_option
def command(questioned: Path, known: Path, reporter: Reporter, clean: bool, **given: Any) -> None:
    """Compare a questioned sheet with the known sheets of one source.

    KNOWN is a scan, a folder, a manifest or a multi-page file. x_front.tif brings the x_back.tif
    beside it. If no calibration covers the case, the score is printed with no likelihood ratio and
    the exit code is 1.

    Example: paperstruct compare letter_front.tif pack/ --database reference.db --report case.html
    """
    if given["search"] != "polar" and given["method"] != "2d":
        raise click.UsageError("--search applies to --method 2d")
    if given["database"] and given["calibration"]:
        raise click.UsageError("give --database or --calibration, not both")
    from paperstruct.casework.comparison import compare
    from paperstruct.features import Settings
    from paperstruct.report.text import comparisons

    with status() as progress:
        settings = None if clean else Settings(clean=False)
        result = compare(questioned, known, settings=settings, progress=progress, **given)
    notes = comparisons.cautions(result) + comparisons.notes(result)
    conclusion = comparisons.conclusion(result)
    reporter.tell(result, comparisons.account(result), conclusion=conclusion, notes=notes)
    basis = given["database"] or given["calibration"]
    reasons = (why.removeprefix(f"{basis}: ") for why in result.objections)
    end_with([f"{basis} gives no likelihood ratio: {why}" for why in reasons])
