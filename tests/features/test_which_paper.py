"""A picture with several papers is never measured as one, and print on one paper stops nothing."""

import json
import pickle
import re

import cv2
import numpy as np
import pytest
from paper import DPI, eight_bits, front, millimetres, signature_of

from paperstruct import Database, add_scans, compare_pages, inspect
from paperstruct.features import Region, extract
from paperstruct.features.which_paper import SeveralPapersError
from paperstruct.report.paper_figures import inspection_figure
from paperstruct.scan import MM_PER_INCH, find_sheets, scan_from_array
from paperstruct.simulate import typescript, write_scan

SIZE_MM = 60
BACKING, FRAGMENT = (front(stock, size_mm=SIZE_MM).astype(float) for stock in (1, 4))
PAGE = BACKING * (1 - 0.6 * typescript(SIZE_MM, DPI))
Y, X = millimetres(BACKING)


def torn(x_mm, y_mm, side_mm):
    return (abs(X - x_mm + 0.3 * np.sin(Y)) < side_mm / 2) & (
        abs(Y - y_mm + 0.3 * np.sin(0.8 * X)) < side_mm / 2
    )


def blurred(mask, mm):
    return cv2.GaussianBlur(mask.astype(float), (0, 0), mm * DPI / MM_PER_INCH)


PATCH = torn(38, 36, 26)
RIM = cv2.morphologyEx(PATCH.astype(np.uint8), cv2.MORPH_GRADIENT, np.ones((3, 3)))
SHADOW = np.roll(PATCH, (5, 5), (0, 1)) & ~PATCH
DOTS = np.cos(15 * (X + Y)) + np.cos(15 * (X - Y)) > 0.8


def laid_on(backing, gain=1.0):
    return np.where(PATCH, gain * FRAGMENT, backing)


def offered(pixels):
    with pytest.raises(SeveralPapersError, match="more than one paper") as stop:
        signature_of(eight_bits(pixels))
    assert all(f"--region {region}" in str(stop.value) for region in stop.value.regions)
    return pickle.loads(pickle.dumps(stop.value)).regions  # as from a worker


def weight_on(mask, pixels):
    """The share of the area measured that lies in the mask."""
    stages = extract(scan_from_array(eight_bits(pixels), dpi=DPI))
    assert not stages.signature.quality.problems
    area = stages.area
    box = np.ix_(
        abs(Y[:, 0] - area.y_mm - area.height_mm / 2) < area.height_mm / 2,
        abs(X[0] - area.x_mm - area.width_mm / 2) < area.width_mm / 2,
    )
    share = cv2.resize(np.float32(mask[box]), stages.weight.shape[::-1])
    return np.average(share, weights=stages.weight)


def share_in(mask, r):
    return mask[
        (abs(X - r.x_mm - r.width_mm / 2) < r.width_mm / 2)
        & (abs(Y - r.y_mm - r.height_mm / 2) < r.height_mm / 2)
    ].mean()


@pytest.mark.parametrize(
    "picture",
    [
        lambda: laid_on(BACKING, 0.7),
        lambda: laid_on(BACKING, 1.15),
        lambda: laid_on(BACKING) * (1 - 0.3 * RIM),
        lambda: laid_on(BACKING) * (1 - 0.3 * blurred(SHADOW, 0.15)),
        lambda: laid_on(BACKING) * (1 - 0.4 * PATCH * DOTS),
        lambda: BACKING * np.where(PATCH, FRAGMENT / 255, 1),
        lambda: BACKING * np.where(PATCH, FRAGMENT / 255 * (1 - typescript(SIZE_MM, DPI)), 1),
    ],
    ids=[
        "darker",
        "brighter",
        "an edge",
        "a shadow",
        "screened",
        "seen through",
        "typed, too",
    ],
)
def test_a_fragment_and_its_backing_are_offered_as_regions(picture):
    fragment, backing = offered(picture())
    assert share_in(PATCH, fragment) > 0.95 and fragment.width_mm * fragment.height_mm > 250
    assert share_in(PATCH, backing) < 0.02


def with_smooth_patch(paper):
    return np.where(PATCH, BACKING.mean() + 0.5 * (paper - paper.mean()), BACKING)


def test_a_fragment_without_an_edge_is_offered_if_its_grain_differs():
    fragment, backing = offered(with_smooth_patch(FRAGMENT))
    assert share_in(PATCH, fragment) > 0.95 and share_in(PATCH, backing) < 0.02


def test_smoother_grain_stops_nothing_where_the_marks_go_on():
    assert weight_on(~PATCH, with_smooth_patch(BACKING)) > 0.8


def test_a_patch_that_is_lit_up_to_white_is_no_other_paper_beside_a_cameras_waves():
    lit = BACKING + 60 + 22 * blurred(PATCH, 3)
    waves = 1.5 * np.cos(2 * np.pi * (1.1 * X + 1.7 * Y)) + 1.5 * np.cos(2 * np.pi * (2.4 * X - Y))
    assert weight_on(~PATCH, np.minimum(lit, 255) + waves) > 0.7


def test_fine_print_that_hides_the_marks_is_no_other_paper():
    grain = np.random.default_rng(0).normal(0, 3 * BACKING.std(), BACKING.shape)
    assert weight_on(~PATCH, BACKING + grain * PATCH) > 0.8


def test_a_smooth_second_layer_is_offered_but_a_light_tint_is_not():
    fragment, _ = offered(BACKING * np.where(PATCH, 0.65, 1))
    assert share_in(PATCH, fragment) > 0.95
    assert weight_on(~PATCH, BACKING * np.where(PATCH, 0.85, 1)) > 0.8


def test_a_screened_fragment_on_nearly_white_paper_is_no_hole():
    white = 251 + (laid_on(BACKING) - BACKING.mean()) / 2
    fragment, _ = offered(white * (1 - 0.4 * PATCH * DOTS))
    assert share_in(PATCH, fragment) > 0.95


def test_a_fragment_in_a_corner_of_the_picture_is_offered():
    corner = torn(8, 8, 26)
    fragment, _ = offered(np.where(corner, 0.8 * FRAGMENT, BACKING))
    assert share_in(corner, fragment) == 1


@pytest.mark.parametrize(
    "picture",
    [
        lambda: laid_on(PAGE, 0.8),
        lambda: laid_on(PAGE, 1.2),
        lambda: PAGE * (1 - 0.25 * blurred(PATCH, 0.2)),
        lambda: PAGE * (1 - 0.4 * PATCH * DOTS),
    ],
    ids=["a darker label", "a brighter label", "a stain", "a stamp"],
)
def test_what_lies_on_a_written_page_is_masked(picture):
    assert weight_on(PATCH, picture()) < 0.02


@pytest.mark.parametrize("edge", ["step", "step with a gap"])
def test_the_mount_around_a_page_is_masked(edge):
    page = (abs(X - 30) < 26) & (abs(Y - 30) < 26)
    gap = blurred((abs(X - 30) < 2) & (Y < 9), 0.7) * (edge != "step")
    assert weight_on(~page, np.where(page, PAGE, FRAGMENT * (1.12 - 0.12 * gap))) < 0.02


def test_a_page_whose_halves_are_lit_unequally_is_measured_whole():
    assert weight_on(X < 30, PAGE * np.where(X < 30, 0.85, 1)) == pytest.approx(0.5, abs=0.07)


def test_two_written_pages_side_by_side_are_offered():
    other = FRAGMENT * PAGE / BACKING
    regions = offered(np.select([X < 28, X > 32], [PAGE, other], 255))
    assert sorted(share_in(X < 30, region) for region in regions) == [0, 1]


def test_a_strip_of_the_facing_page_is_left_out():
    strip = X > 51
    signature = signature_of(eight_bits(np.where(strip, 0.8 * FRAGMENT, BACKING)))
    assert not signature.quality.problems and signature.quality.sheet_mm2 < 51 * SIZE_MM


def test_a_jpegs_grid_does_not_join_two_papers():
    picture = eight_bits(laid_on(BACKING) * (1 - 0.3 * RIM))
    saved = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 60])[1]
    fragment, _ = offered(cv2.imdecode(saved, cv2.IMREAD_GRAYSCALE))
    assert share_in(PATCH, fragment) > 0.95


@pytest.mark.parametrize("glass", [20, 255])
def test_fragments_side_by_side_are_not_mixed(glass):
    left, right = torn(14, 15, 22), torn(45, 42, 22)
    regions = offered(np.select([left, right], [BACKING, FRAGMENT], glass))
    shares = sorted((share_in(left, r), share_in(right, r)) for r in regions)
    assert shares == [(0, 1), (1, 0)]


@pytest.mark.parametrize(
    "shade",
    [
        lambda: 0.3 * PATCH,
        lambda: 0.7 * RIM,
        lambda: 0.2 * blurred(PATCH, 0.7) + 0.3 * blurred(RIM, 0.3),
        lambda: 0.2 * blurred((abs(X - 24) < 0.3) | (abs(Y - 0.05 * X - 33) < 0.3), 0.1),
        lambda: -0.1 * blurred(RIM, 0.4) / blurred(RIM, 0.4).max(),
        lambda: 0.9 * (abs(X - 30) < 5),
        lambda: np.where(PATCH, 1 - 40 / BACKING, 0),
        lambda: 0.7 * (((X - 4) % 17 < 0.25) | ((Y - 4) % 13 < 0.25)),
    ],
    ids=["tint", "box", "stain", "folds", "watermark", "a dark band", "a hole", "table"],
)
def test_what_is_on_one_paper_is_no_other_paper(shade):
    assert not signature_of(eight_bits(BACKING * (1 - shade()))).quality.problems


def test_a_box_in_a_tint_is_no_other_paper():
    tint = 0.15 * ~PATCH * blurred((Y + 0.4 * X + np.sin(X / 2)) % 0.7 < 0.1, 0.04)
    signature = signature_of(eight_bits(BACKING * (1 - tint)))
    assert signature.quality.sheet_mm2 > 0.95 * SIZE_MM**2


def test_a_tint_band_does_not_part_a_featureless_sheet():
    sheet = front(1, size_mm=SIZE_MM, strength=0) * (1 - 0.25 * (abs(Y - 30) < 7))
    (problem,) = signature_of(eight_bits(np.pad(sheet, 100, constant_values=20))).quality.problems
    assert "too little periodic structure" in problem


def test_the_region_that_inspect_offers_can_be_used(cli, tmp_path):
    scan = write_scan(tmp_path / "case/fragment.tif", eight_bits(laid_on(BACKING, 0.7)), DPI)
    region = re.search(r"--region\s+([\d,]+)", cli("inspect", scan).output)[1]
    (found,) = json.loads(cli("inspect", scan, "--region", region, "--json").stdout)["scans"]
    assert found["usable"] and found["area_mm2"] > 300


def test_a_stopped_scan_is_drawn_with_its_candidates(cli, tmp_path):
    scan = write_scan(tmp_path / "fragment.tif", eight_bits(laid_on(BACKING, 0.7)), DPI)
    assert cli("inspect", scan, "--plot", tmp_path / "plot.png").exit_code == 0
    assert (tmp_path / "plot.png").stat().st_size
    picture = inspection_figure(inspect(scan)).axes[0]
    assert [text.get_text() for text in picture.texts] == ["1", "2"]
    assert picture.get_xlabel() == "mm" and picture.get_xlim() == pytest.approx((0, 60), abs=0.1)


@pytest.mark.parametrize("cell", ['"27,25,22,22"', "27 25 22 22", '"27;25;22,0;22"'])
def test_a_manifest_gives_each_scan_its_region(cell, tmp_path):
    write_scan(tmp_path / "a.tif", eight_bits(laid_on(BACKING, 0.7)), DPI)
    write_scan(tmp_path / "b.tif", front(4, 1, size_mm=30), DPI)
    manifest = tmp_path / "list.csv"
    manifest.write_text(
        f"file,source,sheet,side,region\na.tif,s,a,front,{cell}\nb.tif,s,b,front,\n"
    )
    checked = compare_pages(manifest, workers=1)
    regions = [page.sheet.sides[0].origin.region for page in checked.pages]
    assert regions == [Region(27, 25, 22, 22), None] and checked.scores[0, 1] > 3
    assert add_scans(tmp_path / "c.db", manifest, workers=1).added == 2
    with Database(tmp_path / "c.db") as database:
        stored = [(entry.sides[0].region, entry.labels) for entry in database.entries()]
    assert stored == [(region, {}) for region in regions]


def test_a_column_of_place_names_is_a_label(tmp_path):
    write_scan(tmp_path / "a.tif", front(4, size_mm=12), DPI)
    (tmp_path / "list.csv").write_text("file,source,sheet,side,Region\na.tif,s,a,front,Baltic\n")
    assert find_sheets(tmp_path / "list.csv").sheets[0].labels == {"region": "Baltic"}


def test_pages_says_first_that_a_page_went_unjudged(cli, tmp_path):
    for number in range(2):
        write_scan(tmp_path / f"deed/p{number}.tif", front(1, number + 1, size_mm=30), DPI)
    write_scan(tmp_path / "deed/p9.tif", eight_bits(laid_on(BACKING, 0.7)), DPI)
    result = cli("pages", tmp_path / "deed", "--workers", 1)
    assert result.exit_code == 1 and "No page stands apart" not in result.stdout
    assert "The check is incomplete: p9 could not be judged." in result.stdout
