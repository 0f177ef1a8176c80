"""`paperstruct audit`."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

import click

from paperstruct.cli.options import PATH, pool_options
from paperstruct.cli.output import json_option, say, say_json, status
from paperstruct.errors import some_of
from paperstruct.report import wording
from paperstruct.report.text import pasteable

if TYPE_CHECKING:
    from paperstruct.casework.audit import Audit


@click.command("audit")
@click.argument("database", type=PATH)
@pool_options
@json_option
def command(database: Path, workers: int | None, scheduler: str | None, as_json: bool) -> None:
    """Find misfiled and repeated sheets, sources that look alike, and a scanner's own peaks.

    It changes nothing, and gives the command for each remedy. Exits with 0 whatever it finds.

    Example: paperstruct audit reference.db
    """
    from paperstruct.casework.audit import audit

    with status() as progress:
        result = audit(database, workers=workers, scheduler=scheduler, progress=progress)
    if as_json:
        say_json(result.describe())
    else:
        _summarise(result, database)


def _summarise(result: "Audit", database: Path) -> None:
    if result.simulated:
        say(wording.DEMONSTRATION)
    for finding in result.findings:
        say(f"{finding.kind}: {finding.text}")
        say(f"    {pasteable(finding.command)}")
        say()
    kinds = Counter(finding.kind for finding in result.findings)
    counts = ", ".join(f"{count} {kind}" for kind, count in kinds.items())
    say(f"Sheets: {result.sheets}. Sources: {result.sources}. Findings: {counts or 'none'}.")
    if result.not_scored:
        say(f"Not scored, because they cannot be compared: {some_of(result.not_scored)}.")
    for line in wording.older_signatures(
        result.outdated, "cannot be found to be one piece", database
    ):
        say(line)
