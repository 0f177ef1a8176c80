"""`paperstruct upgrade`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from paperstruct.cli.options import PATH, pool_options
from paperstruct.cli.output import json_option, say, say_json, status, warn

if TYPE_CHECKING:
    from paperstruct.database import UpgradeReport


@click.command("upgrade")
@click.argument("database", type=PATH)
@pool_options
@json_option
def command(database: Path, workers: int | None, scheduler: str | None, as_json: bool) -> None:
    """Make a database's older signatures anew from their scans.

    Names, labels, removals and the log stay. A sheet whose scan is gone or has changed is kept as
    it is, and the exit code is then 1. Run it again at any time: only what is older is read.

    Example: paperstruct upgrade reference.db
    """
    from paperstruct.database import upgrade

    with status() as progress:
        report = upgrade(database, workers=workers, scheduler=scheduler, progress=progress)
    for kept in report.kept_sheets:
        for cause in kept.causes:
            warn(f"Kept {kept.entry.name}: {cause}")
    if as_json:
        say_json(_document(report))
    else:
        _summarise(report)
    if report.kept:
        raise click.exceptions.Exit(1)


def _document(report: "UpgradeReport") -> dict[str, Any]:
    return {
        "renewed": report.renewed,
        "kept": report.kept,
        "current": report.current,
        "kept_sheets": [
            {"source": kept.entry.source, "sheet": kept.entry.sheet, "causes": kept.causes}
            for kept in report.kept_sheets
        ],
        "flagged": [
            {"source": entry.source, "sheet": entry.sheet, "problems": entry.problems}
            for entry in report.renewed_sheets
            if entry.problems
        ],
    }


def _summarise(report: "UpgradeReport") -> None:
    for entry in report.renewed_sheets:
        if entry.problems:
            say(f"Flagged: {entry.name} cannot be compared: {'; '.join(entry.problems)}")
    say(f"Sheets: {report.renewed} renewed, {report.kept} kept, {report.current} already current.")
    if report.kept:
        say("A kept sheet can still be searched, and takes no part in calibrations.")
    if report.renewed:
        say("Calibrations from the older signatures no longer apply: run calibrate again.")
