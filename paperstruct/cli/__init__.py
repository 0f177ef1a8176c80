"""The `paperstruct` command: parse, call, print.

Each verb is the module of that name, and defines `command`. Verbs import the library inside their
functions, so that `--help` answers at once.
"""

import atexit
import gc
import io
import os
import sys
from importlib import import_module
from typing import Any

import click

from paperstruct.cli.wildcards import with_wildcards
from paperstruct.errors import message_of
from paperstruct.report.text.escaping import printable
from paperstruct.version import __version__

VERBS = (
    "workbench",
    "inspect",
    "compare",
    "case",
    "pages",
    "add",
    "list",
    "search",
    "scores",
    "audit",
    "remove",
    "relabel",
    "log",
    "upgrade",
    "evaluate",
    "calibrate",
    "validate",
    "replay",
    "bundle",
    "bench",
    "simulate",
)
_SHELL_EXPANDS = sys.platform != "win32"


def _tune_process() -> None:
    """Make the settings that save a tenth of a second, and that a library may not make."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads would spin on a core
    bytes(31 << 20)  # once glibc has freed so much, it reuses memory for all smaller arrays
    gc.set_threshold(10_000)  # imports make many objects, and hardly any garbage
    atexit.register(gc.freeze)  # or all that was imported is searched for garbage at the end


class _Verbs(click.Group):
    def main(self, *args: Any, **options: Any) -> Any:
        options["windows_expand_args"] = False
        _tune_process()
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):  # a code page cannot spell every name
                encoding = None if stream.isatty() else "utf-8"
                stream.reconfigure(encoding=encoding, errors="backslashreplace")
        return super().main(*args, **options)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(VERBS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in VERBS:
            return None
        command: click.Command = import_module(f"paperstruct.cli.{cmd_name}").command
        return command if _SHELL_EXPANDS else with_wildcards(command)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly when the reader of a pipe has left
        except Exception as error:
            if (message := message_of(error)) is None:
                raise
            raise click.ClickException(printable(message)) from error


@click.group(cls=_Verbs, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="paperstruct")
def main() -> None:
    """Compare the periodic marks that paper machines leave in paper.

    Exit codes: 0 done, 1 input refused or part of a batch failed, 2 wrong usage.
    """
