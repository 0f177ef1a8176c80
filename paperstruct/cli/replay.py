from pathlib import Path
from typing import Any

import click

from paperstruct.cli.options import PATH, methods_option
from paperstruct.cli.output import json_option, status, tell
from paperstruct.report.text import replays


@click.command("replay")
@click.argument("record", type=PATH)
@click.option("--database", type=PATH, metavar="DB", help="Where its database lies now.")
@click.option("--today", is_flag=True, help="Also say what today's collection would give.")
@methods_option("Your own MODULE:NAME, if the record was made with it. Repeatable.")
@json_option
def command(record: Path, **given: Any) -> None:
    """Check a record's hashes, repeat its work, and show any difference.

    RECORD is the .json file beside a report, or a bundle. The collection is taken as it then
    stood. The exit code is 1 unless the record is reproduced.

    Example: paperstruct replay case.json
    """
    from paperstruct.casework.records.replay import replay

    with status() as progress:
        result = replay(record, progress=progress, **given)
    tell(replays.replay_summary(result), result)
    if not result.reproduced:
        raise SystemExit(1)
