"""Figures of scans, spectra and peaks, with axes in mm and cycles/mm."""

from collections.abc import Sequence
from os import PathLike
from typing import Any

import cv2
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, TwoSlopeNorm
from matplotlib.figure import Figure, SubFigure
from matplotlib.patches import Rectangle

from paperstruct.casework.inspection import Analysis, Inspection
from paperstruct.casework.items import Item, Preview
from paperstruct.casework.pages import PageCheck
from paperstruct.errors import OutputError
from paperstruct.features import Signature
from paperstruct.features.spectrum import MAX_PER_MM, RADIUS, SIZE, STEP_PER_MM, Image
from paperstruct.output import write_outputs
from paperstruct.report import wording
from paperstruct.report.plot_files import plot_output
from paperstruct.report.text import shortened
from paperstruct.scoring import SideResult

MAX_PLOTTED = 12  # scans in one picture

_QUESTIONED, _KNOWN = "#d55e00", "#0072b2"  # told apart by colour-blind readers too
_BAND = (-MAX_PER_MM, MAX_PER_MM, -MAX_PER_MM, MAX_PER_MM)
_CELLS_WITH_NUMBERS = 16  # pages; beyond that the numbers no longer fit
_NAMED_TICKS = 40


def plot_scan(ax: Axes, preview: Preview) -> None:
    """The scan, with the area used outlined and what was masked tinted."""
    width, height = preview.size_mm
    low, high = np.quantile(preview.pixels, [0.005, 0.995])
    ax.imshow(preview.pixels, "gray", vmin=low, vmax=high, extent=(0, width, height, 0))
    area = preview.area
    extent = (area.x_mm, area.x_mm + area.width_mm, area.y_mm + area.height_mm, area.y_mm)
    tint = 0.7 * (1 - preview.weight).clip(0, 1)
    ax.imshow(tint, ListedColormap([_QUESTIONED]), alpha=tint, extent=extent)
    corner = area.x_mm, area.y_mm
    ax.add_patch(Rectangle(corner, area.width_mm, area.height_mm, fill=False, ec=_KNOWN, lw=2))
    ax.set(xlim=(0, width), ylim=(height, 0), xlabel="mm", ylabel="mm")


def plot_spectrum(ax: Axes, spectrum: Image) -> None:
    """Strong frequencies are dark."""
    low, high = np.quantile(spectrum, [0.1, 0.9995])
    ax.imshow(spectrum, "gray_r", vmin=low, vmax=high, extent=_BAND)
    _frequency_axes(ax)


def plot_peaks(ax: Axes, signature: Signature) -> None:
    for is_paper, label, look in (
        (True, "paper", {"marker": "o", "facecolors": "none", "edgecolors": _KNOWN}),
        (False, "set aside", {"marker": "x", "color": _QUESTIONED, "linewidths": 0.8}),
    ):
        peaks = [peak for peak in signature.peaks if (peak.cause == "paper") == is_paper]
        sizes = [8 * np.log(peak.firmness) for peak in peaks] * 2
        _scatter(ax, [(peak.fx, peak.fy) for peak in peaks], s=sizes, label=label, **look)
    _legend(ax)
    _frequency_axes(ax)


def plot_profiles(ax: Axes, profiles: dict[str, Signature]) -> None:
    looks = ((_QUESTIONED, "-"), (_KNOWN, "--"))
    for (label, signature), (colour, dashes) in zip(profiles.items(), looks, strict=False):
        profile = signature.profile / (signature.profile.max() or 1)
        ax.plot(np.arange(len(profile)) * STEP_PER_MM, profile, dashes, c=colour, lw=1, label=label)
    ax.set(xlim=(0, MAX_PER_MM), ylim=(0, 1.05), xlabel="cycles/mm", ylabel="share of the highest")
    if len(profiles) > 1:
        ax.legend(loc="upper right", fontsize="small")


def inspection_figure(inspections: Sequence[Inspection]) -> Figure:
    """Each stage of each page that has an analysis."""
    shown = [(i.info.name, i.analysis) for i in inspections if i.analysis]
    if not 0 < len(shown) <= MAX_PLOTTED:
        raise OutputError(
            f"a plot takes 1 to {MAX_PLOTTED} scans whose pixels can be used, not {len(shown)}"
        )
    figure = Figure((13, 8.6 * len(shown)), layout="constrained")
    parts = figure.subfigures(len(shown), squeeze=False)[:, 0]
    for part, (name, analysis) in zip(parts, shown, strict=True):
        label = " (simulated)" if analysis.signature.origin.simulated else ""
        part.suptitle(shortened(name, 110) + label, parse_math=False)
        _stages(part, analysis)
    return figure


def plot_inspection(
    inspections: Sequence[Inspection], path: str | PathLike[str], *, overwrite: bool = False
) -> None:
    """Save the stages of these pages as one picture."""
    write_outputs(
        plot_output(path, lambda: inspection_figure(inspections), 100), overwrite=overwrite
    )


def item_figure(item: Item) -> Figure:
    """Each side's scan and peaks, in one row."""
    figure = Figure((10, 2.9), layout="constrained")
    axes = figure.subplots(1, 4)
    for ax in axes[2 * len(item.sides) :]:
        ax.remove()
    for side, (left, right) in zip(item.sides, axes.reshape(2, 2), strict=False):
        name = side.signature.origin.side
        plot_peaks(right, side.signature)
        right.set_title(f"{name}: firm peaks")
        if side.preview is None:
            left.remove()
        else:
            plot_scan(left, side.preview)
            left.set_title(f"{name}: area used")
    return figure


def overlay_figure(questioned: Signature, known: Signature, found: SideResult) -> Figure:
    """Two sides' peak patterns, one laid on the other at the best angle, and their profiles."""
    figure = Figure((10, 6.6), layout="constrained")
    axes = figure.subplot_mosaic("abc;eee" if found.stretch_percent is None else "abc;dee")
    for key, title, signature in (("a", "questioned", questioned), ("b", "known", known)):
        plot_spectrum(axes[key], signature.pattern)
        axes[key].set_title(f"{title}: peak pattern")

    turned = np.fliplr(questioned.pattern) if found.mirrored else questioned.pattern
    turn = cv2.getRotationMatrix2D((RADIUS, RADIUS), found.angle_deg or 0, 1)
    layers = cv2.warpAffine(np.ascontiguousarray(turned), turn, (SIZE, SIZE)), known.pattern
    own, theirs = ((1.6 * layer - 0.4).clip(0, 1)[..., None] for layer in layers)
    axes["c"].imshow((1 - own * [0.1, 0.65, 1]) * (1 - theirs * [1, 0.55, 0.2]), extent=_BAND)
    axes["c"].set_title("overlay, not turned" if found.angle_deg is None else "overlay")
    _frequency_axes(axes["c"])

    if "d" in axes:
        ax = axes["d"]
        _scatter(ax, [p.known for p in found.agreeing], s=14, color="black", label="both")
        alone = found.disagreeing
        _scatter(ax, [p.questioned for p in alone], marker="x", color=_QUESTIONED, label="quest.")
        _scatter(ax, [p.known for p in alone], marker="+", color=_KNOWN, label="known")
        ax.set_title("peaks after the stretch")
        _legend(ax)
        _frequency_axes(ax)
    plot_profiles(axes["e"], {"questioned": questioned, "known": known})
    axes["e"].set_title("radial profiles")
    return figure


def heat_map(result: PageCheck) -> Figure:
    """Every pair of pages. A page that is not judged is grey."""
    count = len(result.pages)
    scores = np.where(np.eye(count, dtype=bool), np.nan, result.scores)
    finite, link = scores[np.isfinite(scores)], result.link_at or 0.0
    least = abs(link) / 3 or abs(finite).max(initial=0) or 1  # each half of the scale has a length
    norm = TwoSlopeNorm(link, finite.min(initial=link - least), finite.max(initial=link + least))
    colours = "RdBu_r" if result.scorer.lower_is_alike else "RdBu"
    figure = Figure((7.5, 6.2), layout="constrained")
    ax = figure.subplots()
    ax.set_facecolor("0.8")
    figure.colorbar(ax.imshow(scores, colours, norm=norm), label="score", shrink=0.8)
    ticks = range(0, count, -(-count // _NAMED_TICKS))
    names = [shortened(result.pages[i].name, 24) for i in ticks]
    ax.set_xticks(ticks, names, rotation=90, parse_math=False)
    ax.set_yticks(ticks, names, parse_math=False)
    if count <= _CELLS_WITH_NUMBERS:
        for i, j in np.argwhere(np.isfinite(scores)):
            colour = "white" if abs(norm(scores[i, j]) - 0.5) > 0.3 else "black"
            text = wording.score(result.scorer, scores[i, j])
            ax.text(j, i, text, c=colour, ha="center", va="center", size=8)
    return figure


def _stages(part: SubFigure, analysis: Analysis) -> None:
    axes = part.subplots(2, 3).ravel()
    plot_scan(axes[0], analysis.preview)
    plot_spectrum(axes[1], analysis.spectrum)
    plot_spectrum(axes[2], analysis.dilated)
    plot_spectrum(axes[3], analysis.signature.pattern)
    plot_profiles(axes[4], {"profile": analysis.signature})
    plot_peaks(axes[5], analysis.signature)
    titles = (
        "scan: area used (blue), masked (orange)",
        "log power spectrum",
        "dilated spectrum",
        "peak pattern",
        "radial profile",
        "firm peaks",
    )
    for ax, title in zip(axes, titles, strict=True):
        ax.set_title(title)


def _scatter(ax: Axes, points: Sequence[tuple[float, float] | None], **look: Any) -> None:
    """Each peak with its opposite."""
    half = np.array([point for point in points if point is not None]).reshape(-1, 2)
    x, y = np.vstack([half, -half]).T
    ax.scatter(x, y, **look)


def _legend(ax: Axes) -> None:
    """In a corner, which the round band leaves empty."""
    look = {"handletextpad": 0, "labelspacing": 0.1, "borderpad": 0, "borderaxespad": 0.1}
    ax.legend(loc="lower left", fontsize="x-small", frameon=False, **look)


def _frequency_axes(ax: Axes) -> None:
    ax.set(xlim=_BAND[:2], ylim=_BAND[2:], xlabel="cycles/mm", ylabel="cycles/mm", aspect="equal")
