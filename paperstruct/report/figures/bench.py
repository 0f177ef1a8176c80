"""The speed benchmark as a picture."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from matplotlib.axes import Axes

from paperstruct.report.canvas import Figure, drawable
from paperstruct.report.text.formatting import duration

if TYPE_CHECKING:
    from paperstruct.bench import BenchResult

_BASELINE, _OTHER = "#555555", "#0072b2"
_ROW_INCHES = 0.27


def plot_times(
    ax: Axes, seconds: Sequence[float], labels: Sequence[str], colours: Sequence[str]
) -> None:
    """Draw a time in each row, as a dot, since a bar on a logarithmic axis has no zero."""
    ax.scatter(seconds, range(len(seconds)), c=colours, marker="s")
    for row, (time, label) in enumerate(zip(seconds, labels, strict=True)):
        ax.annotate(label, (time, row), (7, 0), textcoords="offset points", va="center")
    ax.set(xscale="log", ylim=(len(seconds) - 0.5, -0.5))
    ax.xaxis.set_major_formatter(lambda time, _: duration(time))


def bench_figure(result: "BenchResult") -> Figure:
    """Draw every path's time on one axis."""
    rows = [len(task.timings) for task in result.tasks]
    figure = Figure((9, 1.2 + _ROW_INCHES * (sum(rows) + 1.5 * len(rows))), layout="constrained")
    axes = figure.subplots(len(rows), sharex=True, height_ratios=rows, squeeze=False)[:, 0]
    for ax, task in zip(axes, result.tasks, strict=True):
        labels, colours = [], []
        for timing in task.timings:
            baseline = timing.name == task.baseline
            text = f"{duration(timing.seconds)}, {'baseline' if baseline else timing.speedup_text}"
            text += "" if timing.cllr_min is None else f"; Cllr_min {timing.cllr_min:.3f}"
            labels.append(text)
            colours.append(_BASELINE if baseline else _OTHER)
        plot_times(ax, [timing.seconds for timing in task.timings], labels, colours)
        names = [drawable(timing.name, 48) for timing in task.timings]
        ax.set_yticks(range(len(names)), names, parse_math=False)
        ax.set_title(f"{task.name}: one {task.unit}", loc="left", fontsize="medium", weight="bold")
        ax.grid(axis="x", color="0.9")
        ax.tick_params(which="both", length=0)
    times = [timing.seconds for task in result.tasks for timing in task.timings]
    axes[-1].set(xlim=(min(times) / 3, max(times) * 300), xlabel="time (less is faster)")
    scans = "own scans" if result.scans else "simulated scans"
    figure.suptitle(f"{result.machine['processor']}, {result.machine['cores']} cores, {scans}")
    return figure
