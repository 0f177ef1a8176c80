"""Figures of scores and likelihood ratios, drawn on the caller's axes.

`systems` maps each system's name to `(scores, same_source)`. Colour is never the only difference
between two lines: systems have their own markers, and a system's curves their own dashes.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import cycle
from statistics import NormalDist
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike

from paperstruct import evidence
from paperstruct.arrays import Flags, Floats
from paperstruct.errors import EvidenceError
from paperstruct.evidence.calibration.logistic import KNEE_IQRS, narrower_class
from paperstruct.evidence.checks import labelled
from paperstruct.evidence.docstrings import documented
from paperstruct.report.canvas import Figure, drawable, grid

if TYPE_CHECKING:
    from paperstruct.casework.score_tables.evaluation import Evaluation

Systems = Mapping[str, tuple[ArrayLike, ArrayLike]]
Entries = list[tuple[Artist, str]]

# Okabe and Ito's colours, which colour-blind readers tell apart, without the pale yellow.
_COLOURS = ("#0072b2", "#d55e00", "#000000", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
# One more than the colours, so that 56 systems pass before a pairing returns.
_MARKERS = "os^Dv*PX"
_DET_TICKS_PERCENT = (0.0001, 0.001, 0.01, 0.1, 1, 5, 20, 50, 80, 95)
# Enough to show two modes in a class of a hundred scores, without a comb of empty bins.
_HISTOGRAM_BINS = 50
# Past this many characters a name would push the legend over the curves.
_MAX_NAME_CHARS = 48
# An axis is bent once the values span this many knees: the bulk would get a tenth of a linear one.
_BEND_BEYOND_KNEES = 10
# On a bent axis, LRs from 1/100 to 100 stay near linear.
_LOG10_LR_KNEE = 2.0
FIGURES = ("histograms", "det", "ece", "ape", "tippett", "pav")
_SAME, _DIFFERENT = "same source", "different sources"


@documented
def plot_histograms(
    ax: Axes, systems: Systems, *, label: str = "score", mark: float | None = None
) -> None:
    """Draw both classes' distributions on shared bins.

    Parameters
    ----------
    label
        Of the axis of scores.
    mark
        One case's score, which is drawn across them.
    """
    drawn = list(_styled(systems))
    marked = np.array([] if mark is None else [mark])
    low, high = _finite_range([marked, *(values for _, values, _, _ in drawn)])
    centre, width, _ = narrower_class(np.clip(drawn[0][1], low, high), drawn[0][2])
    note = _bend_long_tails(ax, low, high, centre, KNEE_IQRS * width)
    edges = _even_steps(ax, low, high, _HISTOGRAM_BINS + 1)
    entries: Entries = []
    for name, values, same, style in drawn:
        for rows, kind, dashes in ((same, _SAME, "-"), (~same, _DIFFERENT, "--")):
            shares = np.histogram(np.clip(values[rows], low, high), edges)[0] / rows.sum()
            outline = np.repeat(edges, 2), np.pad(np.repeat(shares, 2), 1)
            [line] = ax.plot(*outline, **style, linestyle=dashes)
            if len(drawn) == 1:
                line.set(marker="", color=_COLOURS[kind == _DIFFERENT])
                ax.fill(*outline, color=line.get_color(), alpha=0.35 if kind == _SAME else 0.08)
            prefix = f"{name}: " if len(drawn) > 1 else ""
            entries.append((line, f"{prefix}{kind} ({rows.sum():,})"))
    if mark is not None:
        entries.append((ax.axvline(mark, color="black", linewidth=2), "this comparison"))
    ax.set_ylim(bottom=0)
    _finish(ax, drawable(str(label), _MAX_NAME_CHARS) + note, "share of the class", entries, "best")


@documented
def plot_det(ax: Axes, systems: Systems) -> None:
    """Draw error rates on probit axes, with each convex-hull EER. A rate of 0 lies on the frame."""
    drawn = list(_styled(systems))
    probit = NormalDist().inv_cdf
    rarest = min(1 / max(same.sum(), (~same).sum()) for _, _, same, _ in drawn)
    limit = min(max(rarest / 2, _DET_TICKS_PERCENT[0] / 100), 0.005)
    rates = [evidence.eer(values, same) for _, values, same, _ in drawn]
    top = 0.6 if max(rates) < 0.3 else 0.97  # a poor system's curve lies beyond the usual frame
    entries: Entries = []
    for (name, values, same, style), rate in zip(drawn, rates, strict=True):
        [line] = ax.plot(*evidence.det(evidence.roc(values, same), limit=limit), **style)
        at = probit(max(rate, limit))
        ax.plot(at, at, marker=style["marker"], color=style["color"], markersize=7)
        entries.append((line, f"{name}: EER {100 * rate:.3g}%"))
    ticks = [tick for tick in _DET_TICKS_PERCENT if limit <= tick / 100 <= top]
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_ticks([probit(tick / 100) for tick in ticks], [f"{tick:g}" for tick in ticks])
    frame = probit(limit) - 0.08, probit(top)
    ax.plot(frame, frame, color="0.6", linewidth=0.7, linestyle=":")
    ax.set(xlim=frame, ylim=frame, aspect="equal")
    _finish(ax, "false positives (%)", "false negatives (%)", entries, "upper right")


@documented
def plot_ece(ax: Axes, systems: Systems, *, are_log10_lrs: bool = True) -> None:
    """Draw the empirical cross-entropy of log10 LRs against the prior.

    Parameters
    ----------
    are_log10_lrs
        False for plain scores, which have only the curve after PAV.
    """
    _plot_priors(ax, systems, evidence.ece, "empirical cross-entropy (bits)", are_log10_lrs)


@documented
def plot_ape(ax: Axes, systems: Systems) -> None:
    """Draw the error rate of deciding by these log10 LRs, against the prior."""
    _plot_priors(ax, systems, evidence.ape, "probability of error", True)


@documented
def plot_tippett(ax: Axes, systems: Systems) -> None:
    """Draw the share of each class at or above each log10 LR."""
    drawn = list(_styled(systems))
    low, high = _finite_range([np.zeros(1), *(values for _, values, _, _ in drawn)], margin=0.05)
    note = _bend_long_tails(ax, low, high, 0.0, _LOG10_LR_KNEE)
    entries: Entries = []
    for name, values, same, style in drawn:
        curve = evidence.tippett(values, same)
        x = np.repeat(np.clip([-np.inf, *curve.log10_lrs, np.inf], low, high), 2)[1:-1]
        for shares, dashes in ((curve.same, "-"), (curve.different, "--")):
            ax.plot(x, np.repeat(np.append(shares, 0), 2), **style, linestyle=dashes)
        entries.append((_key("-", style), name))
    ax.axvline(0, color="0.6", linewidth=0.7)
    ax.set(xlim=(low, high), ylim=(-0.02, 1.02))
    dashed = {"-": _SAME, "--": _DIFFERENT}
    _finish(ax, "log10 LR" + note, "share with at least this LR", _keyed(entries, dashed), "best")


@documented
def plot_pav(ax: Axes, systems: Systems) -> None:
    """Draw each log10 LR against its value after PAV. Well calibrated LRs follow the diagonal."""
    steps = []
    for name, values, same, style in _styled(systems):
        order = np.argsort(values)
        x, y = values[order], evidence.pav_log10_lrs(values, same)[order]
        corner = np.concatenate([[True], y[:-2] != y[2:], [True]])
        steps.append((name, x[corner], y[corner], style))
    x_range = _finite_range([np.zeros(1), *(x for _, x, _, _ in steps)], margin=0.05)
    y_range = _finite_range([np.array([-1, 1]), *(y for _, _, y, _ in steps)], margin=0.15)
    entries: Entries = []
    for name, x, y, style in steps:
        [line] = ax.plot(np.clip(x, *x_range), np.clip(y, *y_range), **style, clip_on=False)
        entries.append((line, name))
    note = _bend_long_tails(ax, *x_range, 0.0, _LOG10_LR_KNEE)
    diagonal = np.linspace(*y_range)
    entries.append((ax.plot(diagonal, diagonal, color="0.4", linestyle=":")[0], "no change"))
    ax.set(xlim=x_range, ylim=y_range)
    _finish(ax, "log10 LR" + note, "log10 LR after PAV (infinite on the frame)", entries, "best")


def evaluation_figures(evaluation: "Evaluation") -> dict[str, Callable[..., Figure]]:
    """Return a drawing function for each figure that the table supports, and one for "all"."""
    table = evaluation.table
    scores = {table.path.stem: (table.similarities, table.same_source)}
    as_given = {table.path.stem: (table.values, table.same_source)}
    label = "fused log10 LR, cross-validated" if evaluation.alone else table.column
    plots: dict[str, Callable[[Axes], None]] = {
        "histograms": partial(plot_histograms, systems=as_given, label=label),
        "det": partial(plot_det, systems=scores),
        "ece": partial(plot_ece, systems=scores, are_log10_lrs=False),
    }
    if evaluation.log10_lrs is not None:
        name = "cross-validated" if evaluation.cross_validated else table.path.stem
        lrs = {name: (evaluation.log10_lrs, table.same_source)}
        of_lrs = {"ece": plot_ece, "ape": plot_ape, "tippett": plot_tippett, "pav": plot_pav}
        plots |= {key: partial(plot, systems=lrs) for key, plot in of_lrs.items()}
    alone = {name: partial(grid, {name: plots[name]}, 1, (6, 5), titled=False) for name in plots}
    return {"all": partial(grid, plots, 2, (5, 4.2), titled=False), **alone}


def _plot_priors(
    ax: Axes,
    systems: Systems,
    measure: Callable[..., evidence.PriorCurves],
    label: str,
    actual: bool,
) -> None:
    priors = np.linspace(-3, 3, 241)
    entries: Entries = []
    for name, values, same, style in _styled(systems):
        curves = measure(values, same, prior_log10_odds=priors)
        ax.plot(priors, curves.calibrated, **style, linestyle="--")
        if actual and np.isfinite(curves.actual).all():
            ax.plot(priors, curves.actual, **style)
        elif actual:
            name += " (infinite)"
        entries.append((_key("-" if actual else "--", style), name))
    [neutral] = ax.plot(priors, curves.neutral, color="0.4", linestyle=":")
    dashed = {"-": "as given", "--": "after PAV"} if actual else {"--": "after PAV"}
    entries = [*_keyed(entries, dashed), (neutral, "LR = 1 always")]
    ax.set(xlim=(priors[0], priors[-1]), ylim=(0, None))
    _finish(ax, "prior log10 odds", label, entries, "best")


def _styled(systems: Systems) -> Iterator[tuple[str, Floats, Flags, dict[str, Any]]]:
    if not systems:
        raise EvidenceError("there are no systems to draw")
    looks = zip(systems.items(), cycle(_COLOURS), cycle(_MARKERS), strict=False)
    for index, ((name, (scores, same_source)), colour, marker) in enumerate(looks):
        style = {
            "color": colour,
            "marker": marker if len(systems) > 1 else "o",
            "markersize": 5 if len(systems) > 1 else 0,
            "markerfacecolor": "white",
            "markevery": (0.12 * index / len(systems), 0.12),  # staggered, so that all show
            "linewidth": 1.4,
        }
        yield drawable(str(name), _MAX_NAME_CHARS), *labelled(scores, same_source), style


def _finite_range(arrays: Sequence[Floats], margin: float = 0.0) -> tuple[float, float]:
    values = np.concatenate(arrays)
    finite = values[np.isfinite(values)]
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 0.0)
    if low == high:
        return low - (abs(low) / 2 or 1.0), high + (abs(low) / 2 or 1.0)
    # Each end's own size caps its margin, so a long tail leaves no empty stretch on the other side.
    below, above = (min(margin * (high - low), 0.5 + margin * abs(end)) for end in (low, high))
    return low - below, high + above


def _bend_long_tails(ax: Axes, low: float, high: float, centre: float, knee: float) -> str:
    """Make the x axis logarithmic far from `centre` if need be. Returns a note for its label."""
    if not 0 < knee * _BEND_BEYOND_KNEES < high - low:
        return ""
    ax.set_xscale(
        "function",
        functions=(lambda x: np.arcsinh((x - centre) / knee), lambda u: centre + knee * np.sinh(u)),
    )
    steps = _even_steps(ax, low, high, 8)
    # Each tick is rounded to the power of ten that is just finer than the step to its neighbours.
    units = 10 ** np.floor(np.log10(np.gradient(steps) / 1.5))
    ticks = np.unique(np.round(steps / units) * units) + 0.0
    ticks = ticks[(low <= ticks) & (ticks <= high)]
    ax.set_xticks(ticks, [f"{tick:.10g}" for tick in ticks])
    return " (long tails drawn in)"


def _even_steps(ax: Axes, low: float, high: float, count: int) -> Floats:
    """Return values from `low` to `high` that look evenly spaced along the x axis."""
    scale = ax.xaxis.get_transform()
    left, right = scale.transform(np.array([low, high]))
    even = np.linspace(left, right, count)
    return np.concatenate([[low], scale.inverted().transform(even[1:-1]), [high]])


def _keyed(systems: Entries, dashed: Mapping[str, str]) -> Entries:
    """Return legend entries for the systems and for the dashes, merged for a single system."""
    if len(systems) > 1:
        return [*systems, *((_key(dashes), meaning) for dashes, meaning in dashed.items())]
    look = {"color": _COLOURS[0]}
    return [(_key(dashes, look), f"{systems[0][1]}: {text}") for dashes, text in dashed.items()]


def _key(dashes: str, style: Mapping[str, Any] | None = None) -> Line2D:
    """Return a line for the legend alone: a system's, or a grey one that explains the dashes."""
    look: dict[str, Any] = {**(style or {"color": "0.4"}), "markevery": None, "linestyle": dashes}
    return Line2D([], [], **look)


def _finish(ax: Axes, x_label: str, y_label: str, entries: Entries, corner: Any) -> None:
    ax.set_xlabel(x_label, parse_math=False)
    ax.set_ylabel(y_label)
    ax.grid(color="0.9", linewidth=0.6)
    ax.set_axisbelow(True)
    handles = [handle for handle, _ in entries]
    legend = ax.legend(handles, [""] * len(entries), loc=corner, fontsize="small")
    # Set afterwards: as a label, a name that starts with _ can vanish, and $ starts a formula.
    for text, (_, name) in zip(legend.get_texts(), entries, strict=True):
        text.set(text=name, parse_math=False)
