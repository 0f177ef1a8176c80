"""`paperstruct compare`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from paperstruct.cli import options
from paperstruct.cli.output import json_option, say, say_json, say_table
from paperstruct.cli.reporting import Reporter, report_options
from paperstruct.errors import CalibrationError
from paperstruct.report import wording

if TYPE_CHECKING:
    from paperstruct.casework.comparison import CaseComparison
    from paperstruct.features import Region
    from paperstruct.scoring import Search

_FOR_ONE = "As {}, for the {} alone."


@click.command("compare")
@click.argument("questioned", type=options.PATH)
@click.argument("known", type=options.PATH)
@options.method_option
@click.option("--calibration", type=options.PATH, metavar="FILE", help="From `calibrate DB`.")
@report_options
@click.option(
    "--search",
    type=click.Choice(["polar", "coarse-to-fine", "exhaustive"]),
    default="polar",
    show_default=True,
    help="How 2d finds the rotation.",
)
@options.dpi_option
@click.option("--questioned-dpi", type=options.DPI, help=_FOR_ONE.format("--dpi", "questioned"))
@click.option("--known-dpi", type=options.DPI, help=_FOR_ONE.format("--dpi", "known"))
@options.region_option
@options.region_for("--questioned-region", _FOR_ONE.format("--region", "questioned"))
@options.region_for("--known-region", _FOR_ONE.format("--region", "known"))
@click.option("--page", type=click.IntRange(min=1), help="Page of a multi-page QUESTIONED.")
@click.option("--known-page", type=click.IntRange(min=1), help="Page of a multi-page KNOWN.")
@options.clean_option
@json_option
def command(
    questioned: Path,
    known: Path,
    method: str,
    calibration: Path | None,
    reporter: Reporter,
    search: "Search",
    dpi: float | None,
    questioned_dpi: float | None,
    known_dpi: float | None,
    region: "Region | None",
    questioned_region: "Region | None",
    known_region: "Region | None",
    page: int | None,
    known_page: int | None,
    clean: bool,
    as_json: bool,
) -> None:
    """Compare a questioned scan with a known one, or with a folder of known sheets.

    x_front.tif brings the x_back.tif beside it. If the calibration does not cover the case, the
    score is printed with no likelihood ratio and the exit code is 1.

    Example: paperstruct compare letter_front.tif pack/ --calibration lab.json --report case.html
    """
    if search != "polar" and method != "2d":
        raise click.UsageError("--search applies to --method 2d")
    from paperstruct.casework.comparison import compare
    from paperstruct.features import Settings

    result = compare(
        questioned,
        known,
        method,
        calibration=calibration,
        search=search,
        settings=Settings(clean),
        questioned_dpi=questioned_dpi or dpi,
        known_dpi=known_dpi or dpi,
        questioned_page=page,
        known_page=known_page,
        questioned_region=questioned_region or region,
        known_region=known_region or region,
    )
    written = reporter.write(result)
    if as_json:
        say_json({**result.describe(), "conclusion": wording.conclusion(result), **written})
    else:
        _summarise(result)
    if result.objections:
        raise CalibrationError(f"{calibration} gives no LR: {'. Also: '.join(result.objections)}")


def _summarise(result: "CaseComparison") -> None:
    if result.simulated:
        say(wording.DEMONSTRATION)
    for role, item in (("Questioned", result.questioned), *(("Known", k) for k in result.known)):
        say(f"{role}: {item.name} ({'both sides' if len(item.sides) == 2 else 'one side'})")
        for side in item.sides:
            say(f"  {wording.side_summary(side)}")
    say()
    method = result.scorer
    if result.known_spread:
        say_table(
            ("known sheet", "against the questioned", "against the other known"),
            (
                (item.name, wording.score(method, c.score), wording.spread(result, item.name))
                for item, c in zip(result.known, result.comparisons, strict=True)
            ),
        )
        say()
    say(f"Score ({method.name}): {wording.score(method, result.score)}. {method.scale}")
    for line in wording.alignment(result):
        say(f"  {line}")
    for line in [*wording.comparison_notes(result), *wording.conclusion(result)]:
        say(line)
