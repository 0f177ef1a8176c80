"""Printing. Every line passes through here, so that users' text cannot drive the terminal."""

import json
import math
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import Any

import click

from paperstruct.cli.options import F
from paperstruct.progress import Count, Notice, Progress
from paperstruct.report.text import TextTable
from paperstruct.report.text.escaping import printable

_LOG_EVERY_S = 5


def _printing_option(*names: str, help: str) -> Callable[[F], F]:
    """Return a flag that the verb is not given, since only the printing asks for it."""

    def keep(ctx: click.Context, param: click.Parameter, value: bool) -> None:
        ctx.meta[names[0]] = value

    return click.option(*names, is_flag=True, expose_value=False, callback=keep, help=help)


json_option = _printing_option("--json", help="Print one JSON document.")
verbose_option = _printing_option("--verbose", "-v", help="Print the details too.")


def asked_for(flag: str) -> bool:
    return bool(click.get_current_context().meta[flag])


def tell(summary: Iterable[str | TextTable], result: object = None, /, **more: object) -> None:
    """Print the summary or, with --json, what the result describes and `more` keys."""
    if asked_for("--json"):
        click.echo(json.dumps((_plain(result) or {}) | _plain(more), indent=2, allow_nan=False))
        return
    for part in summary:
        if isinstance(part, str):
            click.echo(printable(part))
        else:
            _print_table(part)


def warn(*lines: str) -> None:
    for line in lines:
        click.echo(printable(line), err=True)


@contextmanager
def status() -> Iterator[Progress]:
    """Yield a function that shows what is being done. A log gets a line only now and then."""
    if not sys.stderr.isatty():
        due = time.monotonic() + _LOG_EVERY_S

        def log(message: str) -> None:
            nonlocal due
            if isinstance(message, Notice) or time.monotonic() >= due:
                warn(f"... {message}")
                due = time.monotonic() + _LOG_EVERY_S

        yield log
        return
    from rich import progress
    from rich.console import Console

    text = progress.TextColumn("{task.description}", markup=False)
    columns = text, progress.BarColumn(), progress.TimeRemainingColumn()
    with progress.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        step, task = "", bar.add_task("", total=None)

        def show(line: str) -> None:
            nonlocal step, task
            if isinstance(line, Notice):
                bar.console.out(line, highlight=False)
                return
            count = line if isinstance(line, Count) else None
            if step != (step := count.what if count else line):
                bar.remove_task(task)
                task = bar.add_task("", total=count.total if count else None)
            bar.update(task, description=printable(line), completed=count.done if count else 0)

        yield show


@contextmanager
def noting_backup(database: Path) -> Iterator[None]:
    """Say so if a copy of the database is kept meanwhile."""
    from paperstruct.database.storage.backup import next_backup

    copy = next_backup(database)
    try:
        yield
    finally:
        if copy.exists():
            warn(f"Note: a copy of {database} as it was is kept as {copy}")


def _print_table(rows: TextTable) -> None:
    """Print aligned columns that are never wrapped or cut, so a name can be copied from them."""
    lines = [list(map(printable, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        click.echo("  ".join(map(str.ljust, line, widths)).rstrip())


def end_with(problems: Sequence[str], *, failed: bool = True) -> None:
    """Print the problems, if there are any, and exit with 1 if they are a failure."""
    warn(*(f"{'Error' if failed else 'Warning'}: {problem}" for problem in problems))
    if problems and failed:
        raise SystemExit(1)


def _plain(value: Any) -> Any:
    """Convert for strict JSON, in which a number that is not finite becomes null."""
    if hasattr(value, "describe"):
        value = value.describe()
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if hasattr(value, "tolist"):  # NumPy's arrays and scalars
        return _plain(value.tolist())
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return str(value) if isinstance(value, PurePath) else value
