"""Options that several verbs share. Nothing here loads the library until a value is given."""

from collections.abc import Callable
from functools import reduce, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from paperstruct.errors import SettingsError

if TYPE_CHECKING:
    from paperstruct.features import Region

F = TypeVar("F", bound=Callable[..., Any])

PATH = click.Path(path_type=Path, readable=False)  # the library says what is wrong with a path
DPI = click.FloatRange(min=0, min_open=True)
SIDES = click.IntRange(1, 2)
METHOD_NAMES = ("peaks", "2d", "1d", "rms")


def together(*options: Callable[[Any], Any]) -> Callable[[F], F]:
    """Return one decorator that adds these options, in this order."""
    return lambda function: reduce(lambda verb, option: option(verb), reversed(options), function)


def _parse_region(ctx: click.Context, param: click.Parameter, text: str | None) -> "Region | None":
    if text is None:
        return None
    from paperstruct.scan.model import Region

    try:
        return Region.parse(text)
    except SettingsError as error:
        raise click.BadParameter(str(error)) from error


def region_for(name: str, help: str) -> Callable[[F], F]:
    return click.option(name, callback=_parse_region, metavar="X,Y,W,H", help=help)


def _method_name(text: str) -> str:
    """Check a built-in method's name. A user's MODULE:NAME is left for the library to check."""
    if ":" not in text and text.lower() not in METHOD_NAMES:
        names = ", ".join(METHOD_NAMES)
        raise click.BadParameter(f"{text!r} is not one of {names}, nor MODULE:NAME")
    return text if ":" in text else text.lower()


def methods_option(help: str) -> Callable[[F], F]:
    return click.option(
        "--method", "methods", multiple=True, type=_method_name, metavar="M", help=help
    )


method_option = click.option(
    "--method",
    type=_method_name,
    metavar=f"[{'|'.join(METHOD_NAMES)}|MODULE:NAME]",
    default=METHOD_NAMES[0],
    show_default=True,
    help="How to score. 2d, 1d and rms are the published methods, and MODULE:NAME is your own."
    " With --no-clean, 2012:2d, 2012:1d and 2012:rms are those methods as printed.",
)
dpi_option = click.option(
    "--dpi", type=DPI, help="The scanner's resolution, in place of what the files state."
)
page_option = click.option("--page", type=click.IntRange(min=1), help="Page of a multi-page scan.")
region_option = region_for(
    "--region", "Use this rectangle, in mm from the top left, and do not look for the sheet."
)
clean_option = click.option(
    "--clean/--no-clean",
    default=True,
    help="--no-clean keeps print and scanner marks in, as the published method does.",
)
overwrite_option = click.option(
    "--overwrite", is_flag=True, help="Replace an earlier output of the same kind."
)
source_column_option = click.option(
    "--source-column",
    default="source",
    metavar="NAME",
    help="The manifest column that says which sheets are of the same source.",
)
max_sources_option = click.option(
    "--max-sources", type=click.IntRange(min=4), metavar="N", help="Draw so many sources at random."
)
seed_option = click.option(
    "--seed",
    type=click.IntRange(min=0),
    default=0,
    show_default=True,
    help="For dealing sources into folds and resampling them.",
)
duplex_option = click.option(
    "--duplex/--no-duplex",
    default=None,
    help="Whether the pages of a multi-page file are fronts and backs.",
)
verbal_scale_option = click.option(
    "--verbal-scale", type=PATH, metavar="TABLE", help="Your own verbal bands."
)
workers_option = click.option(
    "--workers", type=click.IntRange(1, 1024), help="Cores to use. [default: all]"
)


def pool_options(function: Callable[..., None]) -> Callable[..., None]:
    """Add --workers and --scheduler, which exclude each other."""

    @workers_option
    @click.option("--scheduler", metavar="ADDRESS", help="Run on this dask.distributed cluster.")
    @wraps(function)
    def verb(**given: Any) -> None:
        if given["workers"] and given["scheduler"]:
            raise click.UsageError("a cluster has its own workers; give --workers or --scheduler")
        function(**given)

    return verb


def party_options(function: Callable[..., None]) -> Callable[..., None]:
    """Add --dpi and --region, for both parties or for one. The verb is given each party's."""
    for_one = "As {}, for the {} alone.".format

    @dpi_option
    @click.option("--questioned-dpi", type=DPI, help=for_one("--dpi", "questioned"))
    @click.option("--known-dpi", type=DPI, help=for_one("--dpi", "known"))
    @region_option
    @region_for("--questioned-region", for_one("--region", "questioned"))
    @region_for("--known-region", for_one("--region", "known"))
    @wraps(function)
    def verb(**given: Any) -> None:
        for name in ("dpi", "region"):
            both = given.pop(name)
            for key in (f"questioned_{name}", f"known_{name}"):
                given[key] = given[key] or both
        function(**given)

    return verb
