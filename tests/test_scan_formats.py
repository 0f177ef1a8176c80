"""Every form of one scan gives the same pixels and the same pitch."""

import csv
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
import scan_forms as forms
from PIL import Image, ImageOps

from paperstruct.errors import ScanError, UnusableScanError
from paperstruct.scan import SideFile, read_info, read_scan, read_side, scan_from_array

GREY = forms.paper()


@pytest.fixture
def saved(tmp_path):
    def save(data):
        path = tmp_path / "Blätter 紙.dat"
        path.write_bytes(data)
        return path

    return save


def cell_means(pixels, fx, fy):
    height, width = pixels.shape[0] // fy, pixels.shape[1] // fx
    return pixels[: height * fy, : width * fx].reshape(height, fy, width, fx).mean((1, 3))


@pytest.mark.parametrize("form", forms.ALL_FORMS)
def test_each_form_gives_the_plain_pixels_and_pitch(form, saved):
    bare, lossy = form in forms.BARE_FORMS, form in forms.LOSSY_FORMS
    scan = read_scan(saved(forms.ALL_FORMS[form](GREY)), dpi=600 if bare else None)
    np.testing.assert_allclose(scan.pixels, GREY / 255, atol=0.02 if lossy else 1e-6)
    assert scan.pixels.dtype == np.float32
    assert (scan.pitch_x_mm, scan.pitch_y_mm) == pytest.approx((25.4 / 600,) * 2, rel=1e-5)
    assert scan.pitch_origin == ("--dpi" if bare else "tag")
    assert scan.info.jpeg == lossy


@pytest.mark.parametrize(
    "encode",
    [forms.tiff, forms.imagecodecs.png_encode, lambda s: forms._pnm(s, "P6", 65535)],
)
def test_48_bit_colour_keeps_its_low_bits_and_its_channel_order(encode, saved):
    samples = np.random.default_rng(0).integers(0, 200, (240, 240, 3)) + np.array([9e3, 3e4, 5e4])
    scan = read_scan(saved(encode(samples.astype("u2"))), dpi=600)
    np.testing.assert_allclose(scan.pixels * 65535, samples @ [0.299, 0.587, 0.114], atol=0.02)


def test_pdf_colour_keeps_its_channel_order(saved):
    scan = read_scan(saved(forms.flate_pdf(np.dstack([GREY, 0 * GREY + 99, 0 * GREY]))))
    np.testing.assert_allclose(scan.pixels * 255, 0.299 * GREY + 0.587 * 99, atol=1e-3)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("layout", [{"rowsperstrip": 7, "compression": "zlib"}, {"tile": (48, 80)}])
def test_pieces_reduce_as_the_upright_whole_would(orientation, layout, saved):
    stored = forms.paper(1003, 611)
    image = Image.fromarray(stored)
    image.getexif()[274] = orientation
    upright = np.asarray(ImageOps.exif_transpose(image))
    tags = [(274, "H", 1, orientation, True)]
    scan = read_scan(saved(forms.tiff(stored, resolution=(1500, 2540), extratags=tags, **layout)))
    fx, fy = (3, 5) if orientation < 5 else (5, 3)
    assert scan.reduction == (fx, fy)
    assert scan.pitch_x_mm == pytest.approx(25.4 / (500 if orientation < 5 else 508))
    np.testing.assert_allclose(scan.pixels, cell_means(upright, fx, fy) / 255, atol=1e-6)


def test_exif_orientation_turns_a_jpeg_and_its_resolution(saved):
    data = forms.pillow(GREY, "JPEG", quality=98, dpi=(600, 400), exif=forms.exif({274: 6}))
    scan = read_scan(saved(data))
    np.testing.assert_allclose(scan.pixels, np.rot90(GREY, -1) / 255, atol=0.02)
    assert (scan.pitch_x_mm, scan.pitch_y_mm) == (25.4 / 400, 25.4 / 600)


@pytest.mark.parametrize(
    ("matrix", "upright"),
    [
        ("0 -36 31.2 0 0 36", np.rot90(GREY, -1)),
        ("0 36 -31.2 0 31.2 0", np.rot90(GREY)),
        ("36 0 0 -31.2 0 31.2", GREY[::-1]),
    ],
)
def test_a_pdf_image_is_turned_as_its_matrix_shows_it(matrix, upright, saved):
    scan = read_scan(saved(forms.flate_pdf(GREY, draw=f"{matrix} cm /I Do")))
    np.testing.assert_allclose(scan.pixels, upright / 255, atol=1e-6)
    assert scan.pitch_x_mm == pytest.approx(25.4 / 600)


@pytest.mark.parametrize(
    ("dpi", "factor"), [(300, 1), (999, 1), (999.998, 2), (1199.9976, 2), (2400, 4), (2540, 5)]
)
def test_an_array_is_area_averaged_without_rounding(dpi, factor):
    pixels = forms.paper(1003, 1001)
    scan = scan_from_array(pixels, dpi=dpi)
    np.testing.assert_allclose(scan.pixels, cell_means(pixels, factor, factor) / 255, atol=1e-6)
    assert scan.pitch_x_mm == pytest.approx(25.4 * factor / dpi)


def test_numbers_outside_0_to_1_are_scaled_and_not_clipped():
    pixels = np.random.default_rng(0).normal(0, 900, (240, 240))
    before = pixels.copy()
    grey = scan_from_array(pixels, dpi=600).pixels
    assert grey.min() >= 0 and grey.max() <= 1
    assert np.corrcoef(grey.ravel(), pixels.ravel())[0, 1] > 0.99999
    np.testing.assert_array_equal(pixels, before)


def jpeg(dpi=(0, 0), tags=None):
    return forms.pillow(GREY, "JPEG", dpi=dpi, exif=forms.exif(tags or {}))


@pytest.mark.parametrize(
    ("data", "dpi"),
    [
        (forms.pillow(GREY, "TIFF"), None),
        (forms.tiff(GREY, resolutionunit="NONE"), None),
        (forms.retagged(forms.tiff(GREY), XResolution=(0, 1)), None),
        (forms.retagged(forms.tiff(GREY), YResolution=(600, 0)), None),
        (forms.pillow(GREY, "TIFF", x_resolution=600, y_resolution=400), (600, 400)),
        (forms.tiff(GREY, None, imagej=True, resolution=(9, 9), metadata={"unit": "pixel"}), None),
        (forms.tiff(GREY, 72, ome=True, metadata={"PhysicalSizeX": 10, "PhysicalSizeY": 20}),
         (2540, 1270)),
        (jpeg(), None),
        (jpeg(tags={271: "Scanner"}), None),
        (jpeg(tags={282: 600, 283: 400}), (600, 400)),
        (jpeg(tags={282: 200, 283: 200, 296: 3}), (508, 508)),
        (jpeg((72, 72), {282: 600, 283: 600, 296: 2}), (600, 600)),
        (jpeg((600, 600), {282: 72, 283: 72, 296: 2}), (600, 600)),
    ],
    ids=lambda value: "file" if isinstance(value, bytes) else str(value),
)  # fmt: skip
def test_resolution_is_what_the_file_states_and_never_a_default(data, dpi, saved):
    [info] = read_info(saved(data))
    assert (info.dpi_x, info.dpi_y) == (pytest.approx(dpi) if dpi else (None, None))


def test_a_given_resolution_overrides_the_tag_and_is_recorded(saved):
    path = saved(forms.tiff(GREY, 72))
    scan = read_side(SideFile(path, dpi=(600, 300), dpi_origin="manifest"))
    assert (scan.pitch_x_mm, scan.pitch_y_mm) == (25.4 / 600, 25.4 / 300)
    assert (scan.pitch_origin, scan.info.dpi_x) == ("manifest", 72)


def test_pages_are_counted_without_thumbnails_and_must_be_picked(saved):
    path = saved(forms.tiff_pages((GREY, {}), (GREY[::8], {"subfiletype": 1}), (GREY.T, {})))
    assert [(info.page, info.width_px) for info in read_info(path)] == [(1, 300), (2, 260)]
    np.testing.assert_allclose(read_scan(path, page=2).pixels, GREY.T / 255, atol=1e-6)
    with pytest.raises(ScanError, match=r"2 pages.*--page.*page column.*pages command"):
        read_scan(path)
    for page in (0, 3):
        with pytest.raises(ScanError, match=f"no page {page}"):
            read_scan(path, page=page)


@pytest.mark.parametrize("layout", [{"rowsperstrip": 1}, {}, {"tile": (256, 256)}])
def test_a_large_tiff_is_never_held_whole(layout, saved):
    samples = np.tile(forms.rgb(forms.deep(GREY)), (12, 12, 1))
    path = saved(forms.tiff(samples, 2400, **layout))
    tracemalloc.start()
    scan = read_scan(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert scan.pixels.shape == (780, 900)
    assert peak < samples.nbytes / 2


def test_importing_the_reader_loads_no_format_library():
    code = "import sys, paperstruct.scan; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"PIL", "pypdfium2", "openpyxl", "imagecodecs", "scipy", "tifffile"} & set(loaded)


def test_public_scanner_files_are_read_as_they_state(reference_data):
    folder = reference_data / "scanner-files"
    with (folder / "expected.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert rows
    for row in rows:
        pages = read_info(folder / row["file"])
        first = pages[0]
        found = first.width_px, first.height_px, len(pages), first.dpi_x, first.dpi_y
        columns = "width", "height", "pages", "dpi_x", "dpi_y"
        expected = [float(row[column]) if row[column] else None for column in columns]
        assert found == pytest.approx(expected, abs=0.01), row["file"]
        try:
            read_scan(first.file, page=len(pages))
        except UnusableScanError as error:  # decoded to its end, but small, coarse or 1-bit
            assert error.problems
