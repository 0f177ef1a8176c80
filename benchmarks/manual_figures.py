"""Draw the figures of docs/method.md, and print the numbers that its text quotes.

    python benchmarks/manual_figures.py docs/figures

The case is simulated: a typed letter, a blank sheet of its stock, and one of a look-alike. The
collection has 20 other stocks of 3 sheets. All are one-sided, 3 cm across and at 400 dpi.
"""

import argparse
import cmath
import io
import tempfile
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

import paperstruct
from paperstruct.features.spectrum.detection_limit import LOG_STEP, MIN_LOG_VOLUME
from paperstruct.features.spectrum.power import MAX_PER_MM
from paperstruct.report import evidence_figures
from paperstruct.report.figures import scans, weave
from paperstruct.report.figures.chart import KNOWN, QUESTIONED, Chart
from paperstruct.report.pictures import spectrum_picture
from paperstruct.simulate import simulate_sheet, typescript, write_scan

SIZE_MM, DPI, STOCKS, SHEETS = 30, 400, 20, 3
STOCK, LOOKALIKE = 100, 102
FREQUENCY_AXES = Chart("", scans.BAND, ("cycles/mm", "cycles/mm"))
ENLARGED = 10  # times, for the shifts of marks


def write(path: Path, stock: int, sheet: int, **options) -> Path:
    front, _ = simulate_sheet(stock, sheet, size_mm=SIZE_MM, dpi=DPI, **{"strength": 0.7} | options)
    return write_scan(path, front, DPI)


def write_case(folder: Path) -> tuple[Path, Path, Path, Path]:
    for stock, sheet in np.ndindex(STOCKS, SHEETS):
        like = stock - 1 if stock % 3 == 2 else None
        write(folder / f"reference/stock{stock}/sheet{sheet}.tif", stock, sheet, like=like)
    paperstruct.add_scans(folder / "reference.db", [folder / "reference"])
    ink = typescript(SIZE_MM, DPI)
    return (
        write(folder / "letter.tif", STOCK, 0, angle_deg=0, stretch=0, ink=ink, strength=1),
        write(folder / "known.tif", STOCK, 1, angle_deg=25, stretch=0.012, strength=1),
        write(folder / "lookalike.tif", LOOKALIKE, 0, angle_deg=25, like=STOCK, strength=1),
        folder / "reference.db",
    )


def row(*titles: str) -> tuple[Figure, np.ndarray]:
    figure = Figure((10, 0.4 + 10 / max(len(titles), 2.6)), layout="constrained")
    axes = figure.subplots(1, len(titles))
    for ax, title in zip(axes, titles, strict=True):
        ax.set_title(title, size=11)
    return figure, axes


def paper(letter) -> Figure:
    figure, axes = row("the letter, with what is masked", "8 mm of it", "its repeat, averaged")
    scans.area("", letter.preview).draw(axes[0])
    weave.as_scanned("", letter.preview.weave).draw(axes[1])
    weave.repeat("", letter.preview.weave).draw(axes[2])
    return figure


def peaks(letter) -> Figure:
    figure, axes = row(
        "power spectrum (dark is strong)", "firm peaks", "detection limit (dark is high)"
    )
    scans.spectrum("", spectrum_picture(letter.dilated)).draw(axes[0])
    scans.firm_peaks("", letter.signature).draw(axes[1])
    axes[1].legend(loc="lower left", fontsize="x-small")
    upper = MIN_LOG_VOLUME + LOG_STEP * letter.signature.ceiling[::-1].astype(float)
    whole = np.vstack([upper, upper[-2::-1, ::-1]])
    low = whole.min()
    axes[2].imshow(whole, "gray_r", vmin=low, vmax=low + 4, extent=scans.BAND)
    FREQUENCY_AXES.draw(axes[2])
    return figure


def firm_places(item) -> np.ndarray:
    found = item.sheet.sides[0].peaks
    return np.array([complex(peak.fx, peak.fy) for peak in found if peak.cause == "paper"])


def scatter(ax, places, **look) -> None:
    both = np.concatenate([places, -np.asarray(places)])
    ax.scatter(both.real, both.imag, **look)
    FREQUENCY_AXES.draw(ax)


def alignment(true, false) -> Figure:
    figure, axes = row(
        "as scanned", "the known sheet, turned into line", "a look-alike, turned into line"
    )
    own, ring = firm_places(true.questioned), {"facecolors": "none", "edgecolors": KNOWN, "s": 70}
    scatter(axes[0], own, marker="x", color=QUESTIONED, s=25, label="letter")
    scatter(axes[0], firm_places(true.known[0]), label="other sheet", **ring)
    for ax, result in zip(axes[1:], (true, false), strict=True):
        found = result.comparisons[0].best
        back = cmath.rect(1, -np.radians(found.angle_deg))
        theirs = firm_places(result.known[0]) * back
        theirs = theirs.conjugate() if found.mirrored else theirs
        scatter(ax, own, marker="x", color=QUESTIONED, s=25)
        scatter(ax, theirs, **ring)
        for place in np.concatenate([own, -own]):
            shift = min(np.concatenate([theirs, -theirs]) - place, key=abs)
            if abs(shift) < 0.05 * abs(place):
                end = place + ENLARGED * shift
                ax.plot([place.real, end.real], [place.imag, end.imag], color="black", lw=1.2)
    axes[2].plot([], [], color="black", lw=1.2, label=f"what is left to fit, {ENLARGED} times over")
    reach = min(1.25 * abs(own).max(), MAX_PER_MM)
    for ax in axes:
        ax.set(xlim=(-reach, reach), ylim=(-reach, reach))
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    return figure


def likelihood(result) -> Figure:
    figure, axes = row("pairs of reference sheets", "the calibration")
    case, score = result.calibration, result.weighing.score
    scores = np.concatenate([case.same_scores, case.different_scores])
    same = np.arange(len(scores)) < len(case.same_scores)
    evidence_figures.plot_histograms(
        axes[0], {"reference": (scores, same)}, label="collection score", mark=score
    )
    grid = np.linspace(scores.min(), scores.max(), 300)
    low, high = case.calibration.interval(grid)
    axes[1].fill_between(grid, 10**low, 10**high, color="0.85", label="95% interval")
    axes[1].semilogy(grid, 10 ** case.calibration.apply(grid), color=KNOWN)
    axes[1].plot(score, 10**result.log10_lr, "o", color="black", label="this case")
    axes[1].axhline(1, color="0.5", lw=0.7)
    axes[1].set(xlabel="collection score", ylabel="likelihood ratio")
    axes[1].legend()
    return figure


def save(figure: Figure, path: Path) -> None:
    """With few colours, which keeps the file small."""
    figure.savefig(drawn := io.BytesIO(), dpi=95)
    Image.open(drawn).convert("RGB").quantize(64, Image.Quantize.MAXCOVERAGE).save(
        path, optimize=True
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("out", type=Path)
    out = parser.parse_args().out
    with tempfile.TemporaryDirectory() as scratch:
        letter, known, lookalike, database = write_case(Path(scratch))
        true, false = (
            paperstruct.compare(letter, k, database=database) for k in (known, lookalike)
        )
        analysis = paperstruct.inspect(letter)[0].analysis
        save(paper(analysis), out / "paper.png")
        save(peaks(analysis), out / "peaks.png")
        save(alignment(true, false), out / "alignment.png")
        save(likelihood(true), out / "likelihood.png")
    print(analysis.signature.quality, *analysis.lattices, sep="\n")
    print("firmest peak:", analysis.signature.peaks[0])
    for name, result in (("known", true), ("look-alike", false)):
        found = result.comparisons[0].best
        print(
            f"\n{name}: {result.known[0].sheet.sides[0].quality.firm_peaks} firm peaks,"
            f" turned {found.angle_deg:.1f}, stretched {found.stretch_percent:.1f}%"
            f" and {found.scale_percent:.1f}%; {len(found.agreeing)} agree,"
            f" {len(found.disagreeing)} differ, {len(found.unseen)} unseen;"
            f" score {result.score:.1f}, in the collection {result.collection_score:.1f};"
            f" LR {10**result.log10_lr:.3g}\n{result.lr}"
        )


if __name__ == "__main__":
    main()
