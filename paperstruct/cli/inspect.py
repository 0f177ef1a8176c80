"""`paperstruct inspect`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from paperstruct.cli import options
from paperstruct.cli.output import json_option, say, say_json, say_table, warn
from paperstruct.errors import ScanError
from paperstruct.report import marks_wording, wording

if TYPE_CHECKING:
    from paperstruct.casework.inspection import Inspection
    from paperstruct.features import Region


@click.command("inspect")
@click.argument("scans", nargs=-1, required=True, type=options.PATH)
@click.option("--plot", type=options.PATH, metavar="FILE", help="Save the marks and each stage.")
@options.dpi_option
@options.page_option
@options.region_option
@options.clean_option
@options.overwrite_option
@json_option
def command(
    scans: tuple[Path, ...],
    plot: Path | None,
    dpi: float | None,
    page: int | None,
    region: "Region | None",
    clean: bool,
    overwrite: bool,
    as_json: bool,
) -> None:
    """Show what scans state, whether they can be used, and their peaks.

    The exit code is 0 if every file could be read, usable or not.

    Example: paperstruct inspect letter_front.tif --plot letter.png
    """
    from paperstruct.casework.inspection import inspect
    from paperstruct.features import Settings

    if plot is not None:
        from paperstruct.report import paper_figures, plot_files

        plot_files.check_plot(plot, overwrite=overwrite)
    pages, failures = [], []
    for scan in scans:
        try:
            pages += inspect(scan, page=page, dpi=dpi, region=region, settings=Settings(clean))
        except ScanError as error:
            failures.append(str(error))
    failures += [found.problems[0] for found in pages if found.damaged]
    if plot is not None and any(found.analysis for found in pages):
        paper_figures.plot_inspection(pages, plot, overwrite=overwrite)
        warn(f"Wrote {plot}")
    elif plot is not None:
        warn(f"{plot} was not written: no scan has pixels that can be used")
    if as_json:
        say_json({"scans": [found.describe() for found in pages], "errors": failures})
    else:
        for found in pages:
            _summarise(found)
    for failure in failures:
        warn(f"Error: {failure}")
    if failures:
        raise SystemExit(1)


def _summarise(found: "Inspection") -> None:
    info = found.info
    stated = wording.dpi(info.dpi_x, info.dpi_y) if info.dpi_x and info.dpi_y else "no resolution"
    say(info.name + (" (simulated)" if info.simulated else ""))
    say(
        f"  {info.format}, {info.width_px} x {info.height_px} px, {info.bits} bits; states {stated}"
    )
    for problem in () if found.damaged else found.problems:
        say(f"  Cannot be compared: {problem}")
    if found.analysis is not None:
        signature, area = found.analysis.signature, found.analysis.preview.area
        quality = signature.quality
        say(f"  Read at {wording.resolution(signature.origin, info)}")
        say(
            f"  Area used: {area.width_mm:.1f} x {area.height_mm:.1f} mm from"
            f" {area.x_mm:.1f}, {area.y_mm:.1f}; {quality.area_mm2 / 100:.1f} cm2 of bare paper,"
            f" {quality.masked_share:.0%} of the sheet masked"
        )
        if not found.problems:
            say(f"  Usable, with {wording.counted(quality.firm_peaks, 'firm peak')}")
        for line in marks_wording.lattice_lines(found.analysis.lattices, quality.firm_peaks):
            say(f"  {line}")
        if signature.peaks:
            say_table(
                ("  wavelength (mm)", "angle (deg)", "firmness", ""),
                (
                    (f"  {p.wavelength_mm:.4f}", f"{p.angle_deg:.1f}", f"{p.firmness:.0f}", cause)
                    for p in sorted(signature.peaks, key=lambda peak: peak.cause != "paper")
                    for cause in [wording.CAUSES[p.cause]]
                ),
            )
    say()
