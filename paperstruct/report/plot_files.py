"""Figures as files. Each carries a mark, by which it is told from a scan or a user's picture."""

import struct
from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from paperstruct.errors import OutputError
from paperstruct.output import Kind, Output, check_output, first_bytes, last_bytes

_MARK = "paperstruct plot, drawn with Matplotlib"
_MARKING: dict[str, dict[str, Any]] = {
    "png": {"metadata": {"Software": _MARK}},
    **{suffix: {"metadata": {"Creator": _MARK}} for suffix in ("pdf", "svg", "eps")},
    **{suffix: {"pil_kwargs": {"comment": _MARK}} for suffix in ("jpg", "jpeg")},
    **{suffix: {"pil_kwargs": {"software": _MARK}} for suffix in ("tif", "tiff")},
}
# Release 0.1.0 marked nothing. Its PNG files are Matplotlib's, with these sizes in pixels.
_UNMARKED_ALONE = {*((1300, 860 * scans) for scans in range(1, 13)), (1170, 1033), (1170, 1068)}
# Many a user's figure has the size of `evaluate`'s, so these count only where the set is whole.
_UNMARKED_SET, _UNMARKED_SET_SIZE = ("histograms.png", "det.png", "ece.png"), (900, 750)


def check_plot(path: str | PathLike[str], *, overwrite: bool) -> None:
    _format(Path(path))
    check_output(path, PLOT, overwrite=overwrite)


def plot_output(path: str | PathLike[str], draw: Callable[[], Figure], dpi: int) -> Output:
    """The figure in the format that the path's suffix names."""
    form = _format(Path(path))
    return Output(
        Path(path), PLOT, lambda file: draw().savefig(file, format=form, dpi=dpi, **_MARKING[form])
    )


def _format(path: Path) -> str:
    form = path.suffix[1:].lower()
    if form not in _MARKING:
        raise OutputError(f"{path}: is no known kind of picture; end it in .png, .pdf or .svg")
    return form


def _is_plot(path: Path) -> bool:
    if _MARK.encode() in first_bytes(path) + last_bytes(path):
        return True
    sizes = {_matplotlib_size(file) for file in (path, *map(path.with_name, _UNMARKED_SET))}
    return sizes == {_UNMARKED_SET_SIZE} or _matplotlib_size(path) in _UNMARKED_ALONE


def _matplotlib_size(path: Path) -> tuple[int, int] | None:
    if not path.is_file() or b"tEXtSoftware\0Matplotlib" not in first_bytes(path):
        return None
    width, height = struct.unpack_from(">II", first_bytes(path), 16)  # a PNG's first chunk
    return width, height


PLOT = Kind("plot", _is_plot)
