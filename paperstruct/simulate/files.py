"""Write artificial scans as a user would lay out real ones."""

import io
import math
from contextlib import closing
from functools import partial
from os import PathLike
from pathlib import Path

import numpy as np
import tifffile
from numpy.typing import NDArray

from paperstruct.errors import OutputError
from paperstruct.output import Output, OutputKind, first_bytes, write_outputs
from paperstruct.pools import Executor, cores
from paperstruct.scan import SIMULATOR
from paperstruct.simulate.overprint import typescript
from paperstruct.simulate.paper import pixel_shape, simulate_sheet
from paperstruct.simulate.stocks import Paper

_PIXELS_AT_ONCE = 50_000_000  # which take about 2 GB while they are made
_DESCRIPTION = "Simulated paper. Not evidence."
_SCAN = OutputKind("simulated scan", lambda path: _DESCRIPTION.encode() in first_bytes(path))


def write_scan(path: str | PathLike[str], pixels: NDArray[np.uint8], dpi: float) -> Path:
    """Write an uncompressed TIFF that is tagged as simulated. It may replace another such.

    Parameters
    ----------
    path
        The file. Its folders are made.
    pixels, dpi
        A side from `simulate_sheet`, and its pixels per inch.

    Returns
    -------
    pathlib.Path
    """
    output = Output(Path(path), _SCAN, lambda stream: stream.write(_tiff(pixels, dpi)))
    write_outputs(output, overwrite=True, make_folders=True)
    return output.path


def write_collection(
    folder: str | PathLike[str],
    *,
    sources: int = 3,
    sheets: int = 2,
    seed: int = 0,
    size_mm: float = 50.0,
    dpi: float = 600,
    sides: int = 2,
    printed: bool = False,
    paper: Paper = "dense",
) -> list[Path]:
    """Write artificial scans as `simulated-NN/sheetN_SIDE.tif`.

    Parameters
    ----------
    folder
        A new or an empty one.
    sources, sheets, sides
        How many sources, how many sheets of each, and 1 or 2 sides of each sheet.
    seed, size_mm, dpi, paper
        As for `simulate_sheet`.
    printed
        Whether the fronts bear ruled text.

    Returns
    -------
    list of pathlib.Path
    """
    folder = Path(folder)
    if folder.exists() and any(folder.iterdir()):
        raise OutputError(f"{folder}: is not empty; give a new folder, so that nothing is mixed in")

    def scans(stock: int, sheet: int) -> tuple[NDArray[np.uint8], ...]:
        return simulate_sheet(
            stock,
            sheet,
            seed=seed,
            paper=paper,
            size_mm=size_mm,
            dpi=dpi,
            angle_deg=0.0 if printed else None,  # a page lies square, and a cut sample anyhow
            ink=typescript(size_mm, dpi, seed=sheet) if printed else None,
        )

    at_once = _PIXELS_AT_ONCE // max(math.prod(pixel_shape(size_mm, dpi)), 1)
    jobs = (partial(scans, *sheet) for sheet in np.ndindex(sources, sheets))
    executor = Executor(min(max(at_once, 1), cores()))
    made = executor.results("simulating sheets", jobs, sources * sheets, threads=True)
    in_order = (pixels for both in made for pixels in both[:sides])

    outputs = [
        Output(
            folder / f"simulated-{stock + 1:02}" / f"sheet{sheet + 1}_{name}.tif",
            _SCAN,
            lambda stream: stream.write(_tiff(next(in_order), dpi)),
        )
        for stock, sheet in np.ndindex(sources, sheets)
        for name in ("front", "back")[:sides]
    ]
    with closing(made):
        write_outputs(*outputs, overwrite=False, make_folders=True)
    return [output.path for output in outputs]


def _tiff(pixels: NDArray[np.uint8], dpi: float) -> bytes:
    file = io.BytesIO()
    tifffile.imwrite(
        file,
        pixels,
        resolution=(dpi, dpi),
        resolutionunit="INCH",
        software=SIMULATOR,
        description=_DESCRIPTION,
        metadata=None,
    )
    return file.getvalue()
