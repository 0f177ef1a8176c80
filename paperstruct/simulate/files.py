"""Write artificial scans as a user would lay out real ones."""

from os import PathLike
from pathlib import Path

import numpy as np
import tifffile
from numpy.typing import NDArray

from paperstruct.errors import OutputError
from paperstruct.scan import SIMULATOR
from paperstruct.simulate.overprint import typescript
from paperstruct.simulate.paper import simulate_sheet


def write_scan(path: str | PathLike[str], pixels: NDArray[np.uint8], dpi: float) -> Path:
    """An uncompressed TIFF whose tags say that it is simulated."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    tifffile.imwrite(
        Path(path),
        pixels,
        resolution=(dpi, dpi),
        resolutionunit="INCH",
        software=SIMULATOR,
        description="Simulated paper. Not evidence.",
        metadata=None,
    )
    return Path(path)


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
) -> list[Path]:
    """Write `simulated-NN/sheetN_SIDE.tif` into a new or empty folder, and return the files."""
    folder = Path(folder)
    if folder.exists() and any(folder.iterdir()):
        raise OutputError(f"{folder}: is not empty; give a new folder, so that nothing is mixed in")
    files = []
    for stock, sheet in np.ndindex(sources, sheets):
        scans = simulate_sheet(
            stock,
            sheet,
            seed=seed,
            size_mm=size_mm,
            dpi=dpi,
            angle_deg=0.0 if printed else None,  # a page lies square, and a cut sample anyhow
            ink=typescript(size_mm, dpi, seed=sheet) if printed else None,
        )
        for side, pixels in zip(("front", "back")[:sides], scans, strict=False):
            name = f"simulated-{stock + 1:02}/sheet{sheet + 1}_{side}.tif"
            files.append(write_scan(folder / name, pixels, dpi))
    return files
