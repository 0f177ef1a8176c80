"""`paperstruct add`."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from paperstruct.cli.options import PATH, dpi_option, pool_options, region_option
from paperstruct.cli.output import json_option, say, say_json, status, warn

if TYPE_CHECKING:
    from paperstruct.database import AddReport, Repeat
    from paperstruct.features import Region

_SKIPS = {
    "unchanged": "unchanged",
    "kept": "kept as stored",
    "moved": "moved",
    "duplicate": "duplicate",
    "removed": "removed earlier",
    "ignored": "not taken as scans",
}


@click.command("add")
@click.argument("database", type=PATH)
@click.argument("paths", type=PATH, nargs=-1, required=True)
@dpi_option
@region_option
@click.option("--duplex", is_flag=True, help="The pages of a file are front, back, front, back.")
@click.option(
    "--clean/--no-clean",
    default=None,
    help="--no-clean keeps print and scanner marks in. [default: as the database was made]",
)
@click.option(
    "--update",
    metavar="REASON",
    help="Accept changed files, resolutions, regions and labels, and log the reason.",
)
@click.option("--restore", is_flag=True, help="Add scans again that were removed.")
@pool_options
@json_option
def command(
    database: Path,
    paths: tuple[Path, ...],
    dpi: float | None,
    region: "Region | None",
    duplex: bool,
    clean: bool | None,
    update: str | None,
    restore: bool,
    workers: int | None,
    scheduler: str | None,
    as_json: bool,
) -> None:
    """Add scans, multi-page files, folders, manifests or databases to a database, new or not.

    A folder holds SOURCE/SHEET_SIDE.ext. A manifest has the columns file, source, sheet and side.
    A path that is another database is merged in, without its scans, and is not changed.
    Run it again at any time: only what is new is read. Exits with 1 if a file failed.

    Example: paperstruct add reference.db scans
    """
    from paperstruct.database import add_scans
    from paperstruct.features import Settings

    with status() as progress:
        report = add_scans(
            database,
            paths,
            settings=None if clean is None else Settings(clean=clean),
            dpi=dpi,
            region=region,
            duplex=duplex,
            update=update,
            restore=restore,
            workers=workers,
            scheduler=scheduler,
            progress=progress,
        )
    for note in report.notes:
        warn(f"Note: {note}")
    for repeat in report.repeats:
        warn(f"Note: {_same_piece(repeat)}")
    for outcome in report.outcomes:
        if outcome.kind == "failed":
            warn(f"Failed: {outcome.message}")
    if as_json:
        say_json(_document(report))
    else:
        _summarise(report)
    if report.failed:
        raise click.exceptions.Exit(1)


def _same_piece(repeat: "Repeat") -> str:
    advice = "validation and calibration count it once"
    if repeat.entry.source != repeat.of.source:
        advice = "it cannot be of both sources, so remove or relabel one"
    return f"{repeat.entry.name} is the same piece of paper as {repeat.of.name}; {advice}"


def _document(report: "AddReport") -> dict[str, Any]:
    return {
        "added": report.added,
        "skipped": report.skipped,
        "failed": report.failed,
        "sheets_added": len(report.sheets),
        "sheets_flagged": len(report.flagged),
        "flagged_share": len(report.flagged) / len(report.sheets) if report.sheets else None,
        "simulated": any(entry.simulated for entry in report.sheets),
        "flagged": [
            {"source": entry.source, "sheet": entry.sheet, "problems": entry.problems}
            for entry in report.flagged
        ],
        "same_piece": [
            {
                "source": repeat.entry.source,
                "sheet": repeat.entry.sheet,
                "as": {"source": repeat.of.source, "sheet": repeat.of.sheet},
            }
            for repeat in report.repeats
        ],
        "failures": [vars(outcome) for outcome in report.outcomes if outcome.kind == "failed"],
        "files": [vars(outcome) for outcome in report.outcomes],
        "notes": report.notes,
    }


def _summarise(report: "AddReport") -> None:
    for outcome in report.outcomes:
        if outcome.message and outcome.kind != "failed":
            say(f"{'Skipped' if outcome.kind in _SKIPS else 'Replaced'}: {outcome.message}")
    for entry in report.flagged:
        say(f"Flagged: {entry.name} cannot be compared: {'; '.join(entry.problems)}")
    kinds = Counter[str](outcome.kind for outcome in report.outcomes)
    skips = ", ".join(f"{kinds[kind]} {words}" for kind, words in _SKIPS.items() if kinds[kind])
    say(
        f"Scans: {report.added} added, {report.skipped} skipped{skips and f' ({skips})'},"
        f" {report.failed} failed."
    )
    if report.sheets:
        share = len(report.flagged) / len(report.sheets)
        say(
            f"Sheets: {len(report.sheets)} new or changed, of which {len(report.flagged)}"
            f" ({share:.1%}) cannot be compared."
        )
    if simulated := sum(entry.simulated for entry in report.sheets):
        say(f"Simulated sheets: {simulated}. Results that rest on them are a demonstration.")
