"""Figures of comparisons whose truth is known: a validation's, and those behind a case's LR."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from paperstruct.casework.validation import MethodResult, Validation
from paperstruct.errors import EvidenceError
from paperstruct.report.canvas import Figure, Panels, drawable, grid
from paperstruct.report.evidence_figures import plot_det, plot_ece, plot_histograms, plot_tippett
from paperstruct.report.figures.bench import plot_times
from paperstruct.report.text.formatting import calibrated_name, duration, sample_name
from paperstruct.scoring.methods import BUILT_IN

_BUILT_IN, _OWN = "#0072b2", "#d55e00"
_ROW_INCHES = 0.3
_MAX_NAME_CHARS = 40


def sizes_figure(validation: Validation, method: str) -> Figure:
    """Draw one method's DET and ECE curves, with a curve for each sample size."""
    scores = {sample_name(r.size_mm): _plain(r) for r in _done(validation, method=method)}
    best_ece = partial(plot_ece, systems=scores, are_log10_lrs=False)
    panels = {
        "DET of the plain scores": partial(plot_det, systems=scores),
        "ECE of the plain scores, at best (after PAV)": best_ece,
    }
    return grid(panels, 2, (5, 4.4))


def methods_figure(validation: Validation, size_mm: float | None = None) -> Figure:
    """Draw the methods over each other at one sample size, by default the sheets as stored."""
    done = _done(validation, size_mm=size_mm)
    lrs = {r.method: r.judged for r in done}
    panels = {
        "DET of the plain scores": partial(plot_det, systems={r.method: _plain(r) for r in done}),
        "DET of the likelihood ratios": partial(plot_det, systems=lrs),
        "ECE of the likelihood ratios": partial(plot_ece, systems=lrs),
        "Tippett plot": partial(plot_tippett, systems=lrs),
    }
    return grid(panels, 2, (5, 4))


def histogram_figure(validation: Validation, size_mm: float | None = None) -> Figure:
    """Draw each method's same-source and different-source scores, at one sample size."""
    return grid(_histograms(validation, _done(validation, size_mm=size_mm)), 2, (5, 2.5))


def _figure_3(validation: Validation) -> Figure:
    return grid(_histograms(validation, _done(validation)), len(validation.methods), (5, 2.7))


def _figure_4(validation: Validation) -> Figure:
    return _det_panels((r.method, sample_name(r.size_mm), r) for r in _done(validation))


def _figure_5(validation: Validation) -> Figure:
    return _det_panels((sample_name(r.size_mm), r.method, r) for r in _done(validation))


def _figure_6(validation: Validation) -> Figure:
    return grid(_cross_entropies(_done(validation)[:1]), 1, (5, 4.4))


def _figure_7(validation: Validation) -> Figure:
    return grid(_cross_entropies(_done(validation)), len(validation.methods), (5, 3))


def _det_panels(curves: Iterable[tuple[str, str, MethodResult]]) -> Figure:
    """Draw results, each given with the title of its panel and the name of its curve."""
    panels: dict[str, dict[str, tuple[ArrayLike, ArrayLike]]] = {}
    for title, name, result in curves:
        panels.setdefault(title, {})[name] = _plain(result)
    return grid({title: partial(plot_det, systems=s) for title, s in panels.items()}, 3, (5, 5))


def _histograms(validation: Validation, results: Sequence[MethodResult]) -> Panels:
    labels = {method.name: calibrated_name(method) for method in validation.methods}
    return {
        _title(r): partial(
            plot_histograms,
            systems={r.method: (r.trials.scores, r.trials.same_source)},
            label=labels[r.method],
        )
        for r in results
        if r.trials
    }


def _cross_entropies(results: Sequence[MethodResult]) -> Panels:
    """As in 2012, the scores as given are read as natural logarithms of LRs."""

    def plot(ax: Axes, result: MethodResult) -> None:
        scores, same = _plain(result)
        plot_ece(ax, {"scores": (np.divide(scores, np.log(10)), same)})
        ax.set_ylim(0, 1.2)

    return {_title(r): partial(plot, result=r) for r in results}


def _title(result: MethodResult) -> str:
    return f"{result.method}, {sample_name(result.size_mm)}"


def _done(validation: Validation, **wanted: object) -> list[MethodResult]:
    """Return the results that have figures, and these attributes."""
    done = [r for r in validation.results if r.trials]
    if not (done := [r for r in done if all(getattr(r, k) == v for k, v in wanted.items())]):
        raise EvidenceError("the validation has no figures for that method or sample size")
    return done


def _plain(result: MethodResult) -> tuple[ArrayLike, ArrayLike]:
    """Return the plain score of every pair, with higher more alike, and the same-source labels.

    A pair that has none gets the score that parts the LRs below 1 from those above.
    """
    assert result.trials and result.log10_lrs is not None
    scores = result.trials.similarities if result.plain_scores is None else result.plain_scores
    neutral, same = np.quantile(scores, np.mean(result.log10_lrs < 0)), result.judged[1]
    return np.append(scores, np.full(len(same) - len(scores), neutral)), same


def validation_figure(validation: Validation) -> Figure:
    """Draw cost and time for each method and sample size, with a user's own highlighted."""
    done = _done(validation)
    figure = Figure((10, 1.3 + _ROW_INCHES * len(done)), layout="constrained")
    accuracy, time = figure.subplots(1, 2, sharey=True, width_ratios=(3, 2))
    colours = [_BUILT_IN if result.method in BUILT_IN else _OWN for result in done]
    _plot_costs(accuracy, done, colours)
    seconds = [result.seconds_per_pair or 0 for result in done]
    plot_times(time, seconds, list(map(duration, seconds)), colours)
    time.set(xlim=(min(seconds) / 3, max(seconds) * 30), xlabel="time a pair")
    sized = len({result.size_mm for result in done}) > 1
    names = [drawable(_title(r) if sized else r.method, _MAX_NAME_CHARS) for r in done]
    accuracy.set_yticks(range(len(done)), names, parse_math=False)
    for label, colour in zip(accuracy.get_yticklabels(), colours, strict=True):
        label.set_fontweight("bold" if colour == _OWN else "normal")
    for ax in (accuracy, time):
        ax.grid(color="0.9")
        ax.set_axisbelow(True)
    return figure


def _plot_costs(ax: Axes, results: Sequence[MethodResult], colours: Sequence[str]) -> None:
    rows = range(len(results))
    low, high = zip(*(result.figures["intervals"]["cllr"] for result in results), strict=True)
    ax.hlines(rows, low, high, colours, linewidth=1.2)
    for name, label, look in (
        ("cllr", "Cllr, with its 95% interval", {"marker": "o", "c": colours}),
        ("cllr_min", "Cllr_min", {"marker": "D", "c": "white", "edgecolors": colours}),
    ):
        values = [result.figures[name] for result in results]
        ax.scatter(values, rows, label=label, zorder=3, clip_on=False, **look)  # type: ignore[arg-type]
    ax.set(xlim=(0, max(1, *high)), xlabel="cost (0 is perfect, 1 is useless)")
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, frameon=False, fontsize="small")


# The numbers are those of the figures in Berger and Ramos (2012).
SAVED: dict[str, Callable[[Validation], Figure]] = {
    "figure-3-histograms": _figure_3,
    "figure-4-det-by-method": _figure_4,
    "figure-5-det-by-size": _figure_5,
    "figure-6-ece-example": _figure_6,
    "figure-7-ece": _figure_7,
    "likelihood-ratios": methods_figure,
    "costs": validation_figure,
}
