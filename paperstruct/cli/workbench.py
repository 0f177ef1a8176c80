import webbrowser
from importlib.util import find_spec
from pathlib import Path
from threading import Thread

import click

from paperstruct.cli.options import PATH
from paperstruct.cli.output import warn


@click.command("workbench")
@click.argument("folder", type=PATH, default=".")
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="By default any free one.")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
def command(folder: Path, port: int, no_browser: bool) -> None:
    """Do casework in a browser, on the scans, cases and collection in FOLDER.

    The pages are served to this computer alone, and their address holds a key. Ctrl-C stops them.

    Example: paperstruct workbench lab
    """
    if not (find_spec("flask") and find_spec("filelock")):
        raise click.ClickException(
            'the workbench is an extra: pip install "paperstruct[workbench]"'
        )
    from paperstruct.workbench.server import Workbench

    workbench = Workbench(folder, port)
    click.echo(workbench.address)
    warn("Keep this window open while you work. Ctrl-C stops the workbench.")
    if not no_browser:
        Thread(target=webbrowser.open, args=(workbench.address,), daemon=True).start()
    workbench.serve()
