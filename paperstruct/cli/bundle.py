from pathlib import Path
from typing import Any

import click

from paperstruct.cli.options import PATH, methods_option, overwrite_option
from paperstruct.cli.output import json_option, status, tell
from paperstruct.report.text import replays


@click.command("bundle")
@click.argument("record", type=PATH)
@click.option("--out", type=PATH, required=True, metavar="FILE.zip", help="The bundle to write.")
@click.option("--database", type=PATH, metavar="DB", help="Where its database lies now.")
@click.option(
    "--keep-names", is_flag=True, help="Disclose the reference sheets' sources, names and labels."
)
@methods_option("Your own MODULE:NAME, if the record was made with it. Repeatable.")
@overwrite_option
@json_option
def command(record: Path, out: Path, **given: Any) -> None:
    """Pack a report, its record, its exhibits and what its LR needs into one file.

    RECORD is the .json file beside a report. The bundle replays alone, on any system.

    Example: paperstruct bundle case.json --out case.zip
    """
    from paperstruct.casework.records.bundling import bundle

    with status() as progress:
        result = bundle(record, out, progress=progress, **given)
    tell(replays.bundle_summary(result), result)
