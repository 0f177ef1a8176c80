"""`paperstruct replay`."""

from dataclasses import asdict
from pathlib import Path

import click

from paperstruct.cli.options import PATH
from paperstruct.cli.output import json_option, say, say_json, status


@click.command("replay")
@click.argument("record", type=PATH)
@json_option
def command(record: Path, as_json: bool) -> None:
    """Check a record's hashes, repeat its work, and show any difference.

    RECORD is the .json file beside a report. The exit code is 1 unless it is reproduced.

    Example: paperstruct replay case.json
    """
    from paperstruct.casework.record import replay

    with status() as progress:
        result = replay(record, progress=progress)
    if as_json:
        say_json({"reproduced": result.reproduced, **asdict(result)})
    else:
        for line in result.other_versions:
            say(f"Version: {line}")
        for line in (*result.changed_inputs, *result.differences):
            say(line)
        if result.changed_inputs:
            say("Not repeated: restore these files, where they were or beside the record as then.")
        elif result.differences:
            say(f"Not reproduced: {len(result.differences)} value(s) differ.")
        else:
            say(f"Reproduced: {result.checked_files} input(s) are unchanged, and all values agree.")
    if not result.reproduced:
        raise SystemExit(1)
