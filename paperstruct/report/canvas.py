"""What every figure shares: its class, its lettering, and the mark by which its file is known."""

import io
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import matplotlib.figure
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties, findfont, get_font

from paperstruct.errors import OutputError
from paperstruct.output import (
    Output,
    OutputKind,
    check_output,
    first_bytes,
    last_bytes,
    write_outputs,
)
from paperstruct.report.text.escaping import shortened
from paperstruct.report.text.formatting import DEMONSTRATION

Panels = Mapping[str, Callable[[Axes], None]]  # by their titles

_MAX_TITLE_CHARS = 80
_SCREEN_DPI = 90  # at which a figure 10 inches wide fits a notebook's cell

_MARK = "paperstruct plot, drawn with Matplotlib"
_MARKING: dict[str, dict[str, Any]] = {
    "png": {"metadata": {"Software": _MARK}},
    **{suffix: {"metadata": {"Creator": _MARK}} for suffix in ("pdf", "svg", "eps")},
    **{suffix: {"pil_kwargs": {"comment": _MARK}} for suffix in ("jpg", "jpeg")},
    **{suffix: {"pil_kwargs": {"software": _MARK}} for suffix in ("tif", "tiff")},
}
PLOT = OutputKind("plot", lambda path: _MARK.encode() in first_bytes(path) + last_bytes(path))


class Figure(matplotlib.figure.Figure):
    """A figure that shows in a notebook by itself. Matplotlib's own needs pyplot for that."""

    def _repr_png_(self) -> bytes:
        picture = io.BytesIO()
        self.savefig(picture, format="png", dpi=_SCREEN_DPI)
        return picture.getvalue()


def drawable(name: str, length: int) -> str:
    """Shorten a name, spelling out letters that the font lacks so that names stay distinct."""
    letters = get_font(findfont(FontProperties())).get_charmap()
    return shortened("".join(c if ord(c) in letters else ascii(c)[1:-1] for c in name), length)


def grid(panels: Panels, columns: int, inches: tuple[float, float], titled: bool = True) -> Figure:
    """Draw panels of this size side by side."""
    rows, columns = -(-len(panels) // columns), min(columns, len(panels))
    figure = Figure((inches[0] * columns, inches[1] * rows), layout="constrained")
    for number, (title, plot) in enumerate(panels.items(), 1):
        plot(ax := figure.add_subplot(rows, columns, number))
        ax.set_title(drawable(title, _MAX_TITLE_CHARS) if titled else "", parse_math=False)
    return figure


class PlotFolder:
    """A folder for figures with these names. One that could not take all is refused at once."""

    def __init__(self, path: Path, names: Iterable[str], dpi: int, *, overwrite: bool) -> None:
        self._files = {name: path / f"{name}.png" for name in names}
        self._dpi, self._overwrite = dpi, overwrite
        self._check()

    def save(self, figures: Mapping[str, Callable[[], Figure]], simulated: bool) -> list[Path]:
        """Save all that the result has, or none."""

        def captioned(name: str) -> Figure:
            figure = figures[name]()
            if simulated:
                figure.supxlabel(DEMONSTRATION, size="small")
            return figure

        self._check()
        files = {name: file for name, file in self._files.items() if name in figures}
        outputs = (plot_output(files[name], partial(captioned, name), self._dpi) for name in files)
        write_outputs(*outputs, overwrite=self._overwrite, make_folders=True)
        for name in self._files.keys() - files:  # an earlier result's would pass for this one's
            self._files[name].unlink(missing_ok=True)
        return list(files.values())

    def _check(self) -> None:
        for file in self._files.values():
            check_output(file, PLOT, overwrite=self._overwrite, make_folders=True)


def check_plot(path: str | PathLike[str], *, overwrite: bool) -> None:
    _format(Path(path))
    check_output(path, PLOT, overwrite=overwrite)


def plot_output(path: str | PathLike[str], draw: Callable[[], Figure], dpi: int) -> Output:
    """Return an output that saves the figure in the format that the path's suffix names."""
    form = _format(Path(path))
    return Output(
        Path(path), PLOT, lambda file: draw().savefig(file, format=form, dpi=dpi, **_MARKING[form])
    )


def _format(path: Path) -> str:
    form = path.suffix[1:].lower()
    if form not in _MARKING:
        raise OutputError(f"{path}: is no known kind of picture; end it in .png, .pdf or .svg")
    return form
