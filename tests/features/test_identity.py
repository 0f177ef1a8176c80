"""A scan is known again in another file and with other libraries, and not taken for another."""

import io
from itertools import combinations, product

import numpy as np
import pytest
import scipy.fft
import tifffile
from paper import DPI, front
from PIL import Image

from paperstruct import calibrate_database, compare
from paperstruct.casework.exhibits.exhibit import read_exhibit
from paperstruct.database import add_scans
from paperstruct.errors import ScanError
from paperstruct.features import DEFAULT_SETTINGS
from paperstruct.features.identity.perceptual_hash import alike_pairs, fingerprint, same_pixels
from paperstruct.features.spectrum.power import PowerSum
from paperstruct.scan import scan_from_array, sheet_of
from paperstruct.simulate import simulate_sheet, write_scan
from paperstruct.simulate.overprint import typescript

rng = np.random.default_rng(0)


def print_of(pixels):
    return fingerprint(scan_from_array(pixels, dpi=DPI).pixels)


def as_jpeg(pixels):
    Image.fromarray(pixels).save(stream := io.BytesIO(), "JPEG", quality=85)
    return np.asarray(Image.open(stream))


def test_a_fingerprint_is_the_cosine_transform_and_never_changes():
    pixels = np.random.default_rng(1).random((130, 170), np.float32)
    expected = 255 * scipy.fft.dctn(pixels.astype(float), norm="ortho")[5:11, 5:11]
    kind, count, *waves = fingerprint(pixels).split()
    assert (kind, count) == ("pixels", "22100")
    assert np.array(waves, float) == pytest.approx(expected.ravel(), abs=0.06)


@pytest.mark.parametrize(
    "saved",
    [
        lambda p: p.astype(np.uint16) * 257,
        lambda p: np.dstack([p] * 3),
        lambda p: np.nextafter(p.astype(np.float32) / 255, 1),
        lambda p: (p + rng.integers(-1, 2, p.shape)).astype(np.uint8),
        lambda p: p - 1,
        lambda p: p.repeat(2, 0).repeat(2, 1),
        as_jpeg,
    ],
    ids=["16 bits", "RGB", "last bit", "a level apart", "rounded down", "enlarged", "JPEG"],
)
def test_the_same_pixels_in_another_form_are_known(saved):
    pixels = front(0, size_mm=20)
    prints = [print_of(pixels), print_of(saved(pixels))]
    assert same_pixels(*prints)
    assert list(alike_pairs(prints)) == [(0, 1)]


def test_a_turned_copy_is_known_only_when_that_is_asked():
    pixels = front(0, size_mm=(20, 25))
    for copy in (np.rot90(pixels), pixels[::-1, ::-1], pixels[:, ::-1], pixels.T):
        assert same_pixels(print_of(pixels), print_of(copy), turned=True)
        assert not same_pixels(print_of(pixels), print_of(copy))


@pytest.mark.parametrize(
    "scanned",
    [
        lambda n: front(0, n, size_mm=30, angle_deg=0, stretch=0),
        lambda n: front(0, n, size_mm=30, ink=typescript(30, DPI, seed=0)),
        lambda n: front(0, n, size_mm=30).astype(np.uint16) * 4,
        lambda n: np.pad(front(0, n, size_mm=15), 400, constant_values=255),
    ],
    ids=["square", "the same print", "dark", "small on the glass"],
)
def test_sheets_of_one_stock_are_told_apart(scanned):
    prints = [fingerprint(p / np.iinfo(p.dtype).max) for p in map(scanned, range(4))]
    assert not any(same_pixels(a, b, turned=True) for a, b in combinations(prints, 2))


def test_the_edges_and_print_that_sheets_share_do_not_get_them_compared_pair_by_pair():
    typed = (front(0, n, size_mm=30, ink=typescript(30, DPI, seed=0)) for n in range(6))
    assert not list(alike_pairs([print_of(np.pad(p, 60, constant_values=250)) for p in typed]))


@pytest.mark.parametrize("contrast", [0.01, 0.1, 100])
def test_the_search_misses_no_pair_with_the_same_pixels(monkeypatch, contrast):
    monkeypatch.setattr("paperstruct.features.identity.perceptual_hash._ROWS_AT_ONCE", 16)
    draws = np.random.default_rng(0)
    scan, prints = contrast * draws.random((24, 24)), ["", "no fingerprint"]
    for turns in range(50):  # at about the distance that is allowed
        other = scan + draws.normal(0, min(0.011, contrast / 20), scan.shape)
        size = 1 + (turns % 7 == 0)
        prints.append(fingerprint(np.rot90(other, turns).repeat(size, 0).repeat(size, 1)))
    pairs = list(product(range(len(prints)), repeat=2))
    same = {(i, j) for i, j in pairs if same_pixels(prints[i], prints[j], turned=True)}
    assert 0.2 < len(same) / len(pairs) < 0.8
    assert same <= set(alike_pairs(prints, prints))
    assert {(i, j) for i, j in same if i < j} <= set(alike_pairs(prints))


def round_otherwise(monkeypatch):
    """As another FFT library would."""
    exact = PowerSum.spectrum

    def spectrum(total):
        power = exact(total)
        return power * (1 + 3e-7 * rng.standard_normal(power.shape, np.float32))

    monkeypatch.setattr(PowerSum, "spectrum", spectrum)


def resaved(released):
    pixels = tifffile.imread(released / "scans/pack-b/sheet1_front.tif")
    return write_scan(released / "resaved.tif", pixels, DPI)


def test_a_case_scan_inside_the_collection_gets_no_lr_with_other_libraries(released, monkeypatch):
    add_scans(released / "new.db", [released / "scans", released / "listed/manifest.csv"])
    write_scan(released / "scans/pack-d/sheet2.tif", front(3, 7, size_mm=30, angle_deg=5), DPI)
    add_scans(released / "new.db", released / "scans/pack-d")
    calibrate_database(released / "new.db", released / "new.json")
    (released / "new.db").unlink()
    round_otherwise(monkeypatch)
    known, calibration = released / "case/known_front.tif", released / "new.json"
    assert compare(released / "case/letter_front.tif", known, calibration=calibration).lr
    result = compare(resaved(released), known, calibration=calibration)
    assert result.lr is None and "part of its collection" in result.objections[0]


def test_a_back_that_is_a_copy_of_the_front_is_refused(tmp_path):
    first, second = simulate_sheet(0, size_mm=20, dpi=DPI)
    file = write_scan(tmp_path / "x_front.tif", first, DPI)
    write_scan(tmp_path / "x_back.tif", second, DPI)
    assert len(read_exhibit(sheet_of(file), DEFAULT_SETTINGS).sides) == 2
    write_scan(tmp_path / "x_back.tif", as_jpeg(first), DPI)
    with pytest.raises(ScanError, match="same pixels"):
        read_exhibit(sheet_of(file), DEFAULT_SETTINGS).require_read()
