"""`paperstruct replay`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from paperstruct.cli.options import PATH, methods_option
from paperstruct.cli.output import json_option, say, say_json, status

if TYPE_CHECKING:
    from paperstruct.casework.replay import Replay


@click.command("replay")
@click.argument("record", type=PATH)
@methods_option("Your own MODULE:NAME, if the record was made with it. Repeatable.")
@json_option
def command(record: Path, methods: tuple[str, ...], as_json: bool) -> None:
    """Check a record's hashes, repeat its work, and show any difference.

    RECORD is the .json file beside a report. The exit code is 1 unless it is reproduced.

    Example: paperstruct replay case.json
    """
    from paperstruct.casework.replay import replay

    with status() as progress:
        result = replay(record, methods=methods, progress=progress)
    if as_json:
        say_json({"reproduced": result.reproduced, **asdict(result)})
    else:
        _summarise(result)
    if not result.reproduced:
        raise SystemExit(1)


def _summarise(result: "Replay") -> None:
    for line in result.other_versions:
        say(f"Version: {line}")
    for line in result.changed_method:
        say(f"Method changed: {line}")
    for line in (*result.changed_inputs, *result.differences):
        say(line)
    if result.not_repeated:
        say(f"Today's method cannot repeat the work: {result.not_repeated}")
    say(_verdict(result))


def _verdict(result: "Replay") -> str:
    unchanged = f"{result.checked_files} input(s) are unchanged"
    values = (
        f"{len(result.differences)} value(s) differ" if result.differences else "all values agree"
    )
    if result.changed_inputs:
        return "Not repeated: restore these files, where they were or beside the record as then."
    if result.changed_method:
        today = "" if result.not_repeated else f" By today's, {values}."
        return (
            f"Not reproduced: {unchanged}, but the method has changed.{today} To repeat the work as"
            f" it was done, use paperstruct {result.made_by} and the method as it was then."
        )
    return (
        f"Not reproduced: {values}."
        if result.differences
        else f"Reproduced: {unchanged}, and {values}."
    )
