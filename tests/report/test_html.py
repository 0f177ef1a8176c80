"""What a report shows of the marks, and what it says of peaks, lattices and likelihood ratios."""

import html
import os
import re
from dataclasses import replace
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest
from paper import DPI, eight_bits, front, likeness, millimetres, wandering

import paperstruct
from paperstruct.casework.exhibits.weave import Turn, Weave
from paperstruct.casework.likelihood_ratio import (
    LargerCollection,
    LikelihoodRatio,
    larger_collection,
)
from paperstruct.evidence import VerbalScale, elub
from paperstruct.features import extract
from paperstruct.features.lattice import find_lattices
from paperstruct.features.signature import Peak
from paperstruct.report.paper_figures import inspection_figure
from paperstruct.report.text import likelihood_ratio, paper_marks
from paperstruct.scan import scan_from_array
from paperstruct.scoring import get_method
from paperstruct.simulate import write_scan

SIZE_MM = 25
COLLECTION = {"file": "lab.db", "sheets": 36, "sources": 12, "source_word": "source"}
# In cycles/mm. No mirror maps the first onto itself, and one does the second.
SKEW = np.array([1.1 + 0.5j, -0.4 + 1.7j, 0.7 + 2.2j, 2.9 + 1.3j, -2.2 + 0.9j])
SYMMETRIC = np.array([1.1 + 1.5j, -1.1 + 1.5j, 2.6 + 0.8j, -2.6 + 0.8j])


def marked(waves, sheet, depths=0.005):
    """Cloudy paper with these exact waves and no others, as deep as the deeper real marks."""
    pixels = front(0, sheet, size_mm=SIZE_MM, strength=0)
    y, x = millimetres(pixels)
    rng = np.random.default_rng(sheet)
    phases, dither = rng.random(len(waves)), rng.uniform(-0.5, 0.5, pixels.shape)
    cycles = np.multiply.outer(x, waves.real) - np.multiply.outer(y, waves.imag) + phases
    return eight_bits(dither + pixels * np.exp((depths * np.cos(2 * np.pi * cycles)).sum(axis=-1)))


def compared(folder, questioned, known, name="letter"):
    paths = folder / f"{name}.tif", folder / "known.tif"
    for path, pixels in zip(paths, (questioned, known), strict=True):
        write_scan(path, pixels, DPI)
    return paperstruct.compare(*paths)


def said(result):
    return " ".join(paper_marks.alignment(result, result.side_pairs[0]))


def weave_of(pixels):
    return Weave.of(extract(scan_from_array(pixels, dpi=DPI)))


def peaks_at(points):
    return [Peak(z.real, z.imag, 10) for z in points]


def test_a_weave_is_the_planted_repeat():
    weave = weave_of(marked(SKEW[:3], 0, depths=0.08))
    assert abs(weave.amplitudes) == pytest.approx(0.08, rel=0.15)
    for turn in (Turn(0, False), Turn(57, False), Turn(57, True)):
        assert likeness(weave.marks(turn), np.log(weave.as_scanned(turn))) > 0.8


def test_two_sheets_of_one_fabric_are_drawn_alike_wherever_they_were_cut():
    a, b = 1.1 + 0.5j, -0.4 + 1.7j
    waves, phases = np.array([a, b, a + b, 2 * a, b - a]), np.array([0, 0, 0.3, 0.1, 0.6])

    def drawn(sheet, shift_mm):
        pixels = front(0, sheet, size_mm=40, strength=0)
        y, x = np.add(wandering(pixels), shift_mm)
        cycles = np.multiply.outer(x, waves.real) - np.multiply.outer(y, waves.imag) + phases
        marks = 0.01 * np.cos(2 * np.pi * cycles).sum(axis=-1)
        return weave_of(eight_bits(pixels * np.exp(marks))).marks().ravel()

    assert np.corrcoef(drawn(0, 0.0), drawn(1, 0.37))[0, 1] > 0.9


def test_noise_is_seldom_drawn_as_a_weave(tmp_path):
    noise = [front(0, sheet, size_mm=SIZE_MM, strength=0) for sheet in range(100)]
    assert sum(weave_of(pixels).marks().any() for pixels in noise) <= 1
    write_scan(tmp_path / "noise.tif", noise[86], DPI)
    found = paperstruct.inspect(tmp_path / "noise.tif")
    (panel,) = (ax for ax in inspection_figure(found).axes if "averaged" in ax.get_title())
    assert not panel.images and "no marks to draw" in panel.texts[0].get_text()


def test_a_sheet_is_never_drawn_with_the_others_peaks(tmp_path):
    result = compared(tmp_path, marked(SKEW[:2], 0), marked(SKEW, 1))
    drawn = result.questioned.weaves[0].frequencies
    assert sorted(abs(drawn)) == pytest.approx(abs(SKEW[:2]), abs=0.01)
    ours, theirs = (ax.images[0].get_array() for ax in paperstruct.plot(result, "weave").axes[2:])
    assert likeness(ours, theirs) == pytest.approx(np.sqrt(2 / 5), abs=0.12)


def test_a_turned_and_mirrored_sheet_is_drawn_in_line(tmp_path):
    turned = -(SKEW * np.exp(-1j * np.radians(57))).conj()
    result = compared(tmp_path, marked(turned, 0), marked(SKEW, 1))
    assert re.search(r"mirrored and turned by (56\.9|57\.[01]) degrees", said(result))
    ours, theirs = (ax.images[0].get_array() for ax in paperstruct.plot(result, "weave").axes[2:])
    assert (
        likeness(ours, theirs) > 0.9 > 0.3 > likeness(result.questioned.weaves[0].marks(), theirs)
    )


def test_no_mirror_is_stated_for_a_symmetric_pattern(tmp_path):
    result = compared(tmp_path, np.fliplr(marked(SYMMETRIC, 0)), marked(SYMMETRIC, 1))
    assert "cannot tell whether the scans show the same face" in said(result)
    assert "mirrored" not in said(result)


@pytest.mark.parametrize(
    ("depth", "lone", "tally"),
    [
        (0.004, "differs", "1 differs"),
        (0.006, "was not weighed", "1 was not weighed"),
    ],
    ids=["as deep as marks", "as deep and steady as print"],
)
def test_every_firm_peak_has_one_numbered_row_and_the_counts_add_up(tmp_path, depth, lone, tally):
    result = compared(tmp_path, marked(SKEW[:4], 0, depth), marked(SKEW[1:], 1, depth))
    rows = paper_marks.peak_rows(result.side_pairs[0])[1:]
    assert [(row[0], row[-1]) for row in rows] == [
        *((number, "agrees") for number in "123"),
        ("4", lone),
        ("5", lone),
    ]
    assert (rows[3][2], rows[4][1]) == ("-", "-")
    spacings = [float(max(row[1:3])[:5]) for row in rows]
    assert spacings == pytest.approx(1 / abs(SKEW[[1, 2, 3, 0, 4]]), abs=0.003)
    assert said(result).count(f"has 4 firm peaks, of which 3 agree and {tally}") == 2
    assert "show 5 peaks, of which 3 agree and 2 " in paper_marks.peak_summary(result)[0]


def test_a_peak_under_the_other_scans_noise_is_not_said_to_differ(tmp_path):
    waves, depths = np.append(SKEW, 1 + 4.5j), np.append(np.full(5, 0.005), 0.001)
    noisy = marked(SKEW, 0) + np.random.default_rng(0).normal(0, 25, (295, 295))
    result = compared(tmp_path, eight_bits(noisy), marked(waves, 1, depths))
    last = paper_marks.peak_rows(result.side_pairs[0])[-1]
    assert float(last[2][:5]) == pytest.approx(1 / abs(waves[-1]), abs=0.002)
    assert (last[1], last[-1]) == ("-", "is too weak for the other scan")


def test_peaks_at_other_spacings_are_not_said_to_agree(tmp_path):
    wider = SKEW.real / 1.05 + 1j * SKEW.imag
    result = compared(tmp_path, marked(SKEW, 0), marked(wider, 1))
    assert "only when stretched" in said(result)
    assert result.side_pairs[0].stretch_percent == pytest.approx(5, abs=0.4)
    assert "agree" not in said(result) + paper_marks.peak_summary(result)[0]


def test_a_single_set_of_lines_agrees_but_gives_no_angle(tmp_path):
    result = compared(tmp_path, marked(SKEW[:1] * 1j, 0, 0.005), marked(SKEW[:1], 1, 0.005))
    assert "has 1 firm peak, which agrees" in said(result)
    assert "no angle is given" in said(result) and "degrees" not in said(result)


def test_a_planted_lattice_is_quoted_in_mm_and_lines_per_cm():
    a, b = 1.25 * np.exp(0.3j), 2.0 * np.exp(0.3j + 1j * np.radians(80))
    points = np.array([a + b, b - a, 2 * a, b, 2 * a + b, 2 * b, 3.1 + 3.9j])  # the last is astray
    misses = np.random.default_rng(0).normal(0, 0.002, (len(points), 2)) @ [1, 1j]
    assert paper_marks.lattice_lines(find_lattices(peaks_at(points + misses)), 7) == [
        "6 of the 7 firm peaks form a lattice of 12.5 by 20.0 lines per cm (0.80 and 0.50 mm"
        " apart), crossing at 80 degrees. Its diagonals have 21.7 by 25.4 per cm, at 64 degrees."
    ]


def test_scattered_peaks_and_laid_lines_have_no_lattice():
    rng = np.random.default_rng(1)
    for count in [3, 4, 6, 10] * 8:
        points = rng.uniform(0.6, 5.5, count) * np.exp(1j * rng.uniform(0, np.pi, count))
        assert find_lattices(peaks_at(points)) == ()
    assert find_lattices(peaks_at(np.arange(1, 6) * (0.9 + 0.2j))) == ()


def ratio(value, low, high, open_ends=(False, False), larger=None):
    scale, (value, *ends) = VerbalScale(), np.log10([value, low, high])
    return LikelihoodRatio(
        *(value, tuple(ends), "95% interval", open_ends, larger is not None, False),
        *(
            scale.label(value),
            tuple(map(scale.label, ends)),
            int(np.ptp(scale.band(ends))) + 1,
            larger,
            False,
        ),
    )


def test_a_bound_reads_as_a_bound_with_the_collection_that_would_pass_it():
    lr = ratio(59, 23, 59, (False, True), LargerCollection(2, 16, 12))
    assert likelihood_ratio.headline(lr, COLLECTION).startswith("Likelihood ratio 59 (a bound):")
    assert "counted as 59 times" in likelihood_ratio.meaning(lr, COLLECTION)
    calibration = Mock(findings=())
    weighed = [("x", SimpleNamespace(lr=lr, stocks=(), calibration=calibration))]
    assert "A bound is not an estimate" in likelihood_ratio.cautions(weighed)[0]
    advice = "A ratio above 100 would take about 16 sources; this collection has 12."
    assert advice in likelihood_ratio.details(weighed, get_method("peaks"))
    assert likelihood_ratio.interval(lr) == "The 95% interval runs from 23 to the bound of 59."
    whole = replace(lr, interval=(lr.log10_lr,) * 2)
    assert likelihood_ratio.cells(whole) == (
        "59 (a bound)",
        "moderate support for H1",
        "at the bound",
    )


@pytest.mark.parametrize(
    ("lr", "words", "cell"),
    [
        (ratio(40, 20, 80), "runs from 20 to 80.", "20 to 80"),
        (
            ratio(80, 30, 300),
            "from 30 to 300 (moderately strong support for H1).",
            "30 to 300 (words uncertain)",
        ),
        (
            ratio(1.5, 1 / 3, 5),
            "from 1/3.0 (weak support for H2) to 5.0 (weak support for H1).",
            "1/3.0 to 5.0 (from H2 to H1)",
        ),
    ],
)
def test_an_interval_over_several_verbal_bands_says_so(lr, words, cell):
    assert likelihood_ratio.interval(lr).endswith(words)
    assert likelihood_ratio.cells(lr)[-1] == cell


@pytest.mark.parametrize(("side", "needed"), [(0, 100), (1, 16)])
def test_the_larger_collection_is_about_the_least_whose_bound_reaches_the_next_band(side, needed):
    def bounds(sources):  # of a system that never misleads
        same = np.arange(sources + sources * (sources - 1) // 2) < sources
        return elub(np.where(same, 9, -9), same)

    support = SimpleNamespace(sources=12, independent_same=12, independent_different=66)
    found = larger_collection(support, bounds(12)[side], VerbalScale())
    assert found.sources == pytest.approx(needed, abs=1)
    assert abs(bounds(needed - 1)[side]) < 2 < abs(bounds(needed)[side])


@pytest.mark.filterwarnings("error:Glyph")
def test_the_first_page_stands_alone_and_a_name_stays_text(tmp_path):
    name = "&lt;b$^^$ {{7+7}} 紙" if os.name == "nt" else "<b onclick=x>$\\frac$ {{7*7}} 紙"
    result = compared(tmp_path, marked(SKEW, 0), marked(SKEW, 1), name)
    paperstruct.write_report(result, tmp_path / "r.html", case="<i>")
    page = (tmp_path / "r.html").read_text("utf-8")
    first = page[page.index('class="first"') : page.index("</section>")]
    assert "<b " not in page and "<i>" not in page
    shown = html.escape(name)
    assert (
        f"Does the questioned sheet “{shown}” have the same source as the known paper “known”"
        in first
    )
    assert first.count("<li>") == 5
    for needed in ("There is no likelihood ratio", "What this does not show", "Signature"):
        assert needed in first
    assert "<h2>What the program could not check" in page
