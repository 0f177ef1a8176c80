"""Every form of one scan gives the same pixels and the same pitch."""

import csv
import io
import subprocess
import sys
import tracemalloc
import zlib

import numpy as np
import pytest
import scan_forms as forms
import tifffile
from PIL import Image, ImageOps

import paperstruct
from paperstruct.errors import ScanError, UnusableScanError
from paperstruct.hashing import FileStamp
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


def test_the_grey_of_24_bit_colour_is_exact_so_that_no_processor_changes_it():
    rgb = np.random.default_rng(0).integers(0, 256, (250, 300, 3), np.uint8)
    exact = (rgb @ [299, 587, 114]).astype(np.float32) / 1000 / 255
    assert np.array_equal(scan_from_array(rgb, dpi=300).pixels, exact)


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
    scan = read_scan(saved(forms.flate_pdf(GREY, size_pt=(36, 36), draw=f"{matrix} cm /I Do")))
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


NARROW_FORMS = {
    "TIFF": forms.tiff,
    "tiles": lambda s: forms.tiff(s, tile=(32, 48)),
    "colour and alpha": lambda s: forms.tiff(np.dstack([s, s, s, 0 * s + 65535])),
    "signed": lambda s: forms.tiff(s.astype("i2")),
    "float": lambda s: forms.tiff(s.astype("f4")),
    "PNG": lambda s: forms.pillow(s, "PNG"),
    "PGM": lambda s: forms._pnm(s, "P5", 65535),
    "JPEG 2000": lambda s: forms.imagecodecs.jpeg2k_encode(s, level=0),
    "PDF": lambda s: forms.pdf(s.astype(">u2").tobytes(), s.shape, forms.GREY_8[:-1] + "16"),
    "PDF colour": lambda s: forms.pdf(
        forms.rgb(s).astype(">u2").tobytes(), s.shape, "/ColorSpace/DeviceRGB /BitsPerComponent 16"
    ),
    "PDF with JPEG 2000": lambda s: forms.pdf(
        forms.imagecodecs.jpeg2k_encode(s, level=0), s.shape, "/Filter/JPXDecode"
    ),
}


@pytest.mark.parametrize("bits", [10, 12, 14])
@pytest.mark.parametrize("form", NARROW_FORMS)
def test_data_in_the_low_bits_of_16_reads_as_8_bit_data_does(form, bits, saved):
    scan = read_scan(saved(NARROW_FORMS[form](forms.narrow(GREY, bits))), dpi=600)
    np.testing.assert_allclose(scan.pixels, GREY / 255, atol=0.51 / 2**bits)


def test_the_depth_in_use_is_that_of_the_whole_page_or_the_stated_one(saved):
    samples = forms.narrow(GREY, 12)
    samples[-1, -1] = 20000
    scan = read_scan(saved(forms.tiff(samples, tile=(32, 32))))
    np.testing.assert_allclose(scan.pixels, samples / 65535, atol=1e-7)
    dim = saved(forms.tiff(forms.narrow(GREY, 10), extratags=[(281, "H", 1, 4095)]))
    np.testing.assert_allclose(read_scan(dim).pixels, GREY / 255 / 4, atol=1e-3)
    for stored in (forms.narrow(185 - GREY, 16), forms.narrow(185 - GREY, 12)):
        light = read_scan(saved(forms.tiff(stored.clip(0, 16000), photometric="miniswhite")))
        assert light.pixels.mean() == pytest.approx(210 / 255, abs=0.002)


@pytest.mark.parametrize(
    "options", [{"bitspersample": 12, "level": 98}, {"bitspersample": 12, "lossless": True}]
)
def test_a_12_bit_jpeg_is_read(options, saved):
    data = forms.imagecodecs.jpeg8_encode(forms.narrow(GREY, 12), **options)
    scan = read_scan(saved(data), dpi=600)
    np.testing.assert_allclose(scan.pixels, GREY / 255, atol=0.005)
    assert scan.info.bits == 12
    with pytest.raises(ScanError, match="truncated"):
        read_scan(saved(data[:9000]), dpi=600)


@pytest.mark.parametrize("factors", [(2, 1), (4, 2), (4, 4)])
def test_subsampled_colour_need_not_fill_its_last_units(factors, saved):
    odd = forms.paper(261, 303)
    scan = read_scan(saved(forms.subsampled_tiff(odd, *factors)))
    np.testing.assert_allclose(scan.pixels, odd / 255, atol=1e-6)


def png_with(name, body, checksum=None):
    data = forms.pillow(GREY, "PNG", dpi=(600, 600))
    chunk = len(body).to_bytes(4) + name + body + (checksum or zlib.crc32(name + body)).to_bytes(4)
    return data[:33] + chunk + data[33:]


def tiff_with_lost_value(name):
    data = bytearray(forms.tiff(GREY, software="a scanner's driver"))
    at = forms.tifffile.TiffFile(io.BytesIO(data)).pages[0].tags[name].offset
    data[at + 8 : at + 12] = b"\xff\xff\xff\x0f"
    return data


def tiff_that_follows_itself():
    data = forms.subsampled_tiff(GREY)
    return data[:-4] + data[4:8]


def overstated(data):
    count = forms.tifffile.TiffFile(io.BytesIO(data)).pages[0].databytecounts[0]
    return forms.retagged(data, StripByteCounts=count + 5000)


WHOLE_JPEG = forms.LOSSY_FORMS["JPEG"](GREY)
WHOLE = {
    "JPEG with no end marker": WHOLE_JPEG[:-2],
    "JPEG with zeros for its end marker": WHOLE_JPEG[:-2] + bytes(999),
    "JPEG with garbled EXIF": WHOLE_JPEG[:2]
    + b"\xff\xe1\0\x12Exif\0\0"
    + bytes(10)
    + WHOLE_JPEG[2:],
    "JPEG with restart markers": forms.feeder_jpeg(GREY, 65535, restart_marker_rows=1),
    "JPEG as long as the feeder": forms.feeder_jpeg(forms.rgb(GREY), 8400),
    "PNG with no end chunk": forms.OTHER_FORMS["PNG"](GREY)[:-12],
    "PNG with a bad comment": png_with(b"tEXt", b"a\0b", checksum=1),
    "PNG with a long comment": png_with(b"zTXt", b"a\0\0" + zlib.compress(bytes(2 << 20))),
    "TIFF with a lost note": tiff_with_lost_value("Software"),
    "TIFF with garbled OME": forms.tiff(GREY, description="<OME <a></OME>", metadata=None),
    "TIFF with an overstated strip": overstated(forms.tiff(GREY)),
    "TIFF with an overstated packed strip": overstated(forms.tiff(GREY, compression="zlib")),
    "TIFF with no last pointer": forms.subsampled_tiff(GREY)[:-4],
    "TIFF that follows itself": tiff_that_follows_itself(),
    "JPEG with no height, behind a line end, in a PDF": forms.pdf(
        b"\r\n" + forms.feeder_jpeg(GREY, 65535)[:-8] + b"\xff\xd9",
        GREY.shape,
        f"{forms.GREY_8} /Filter/DCTDecode",
    ),
    "PDF behind a header": b"Content-Type: application/pdf\r\n\r\n" + forms.flate_pdf(GREY),
    "PDF with no end marker": forms.flate_pdf(GREY)[:-6],
}


@pytest.mark.parametrize("kind", WHOLE)
def test_a_fault_outside_the_pixels_is_no_damage(kind, saved):
    scan = read_scan(saved(WHOLE[kind]))
    np.testing.assert_allclose(scan.pixels, GREY / 255, atol=0.02 if "JPEG" in kind else 1e-6)
    assert scan.pitch_x_mm == pytest.approx(25.4 / 600, rel=1e-5)


@pytest.mark.parametrize("pixels", [GREY, forms.rgb(GREY)], ids=["grey", "colour"])
@pytest.mark.parametrize("writer", ["tifffile", "libtiff"])  # whose strips share their tables
def test_a_jpeg_strip_is_damaged_if_it_lacks_pixels(writer, pixels, saved):
    if writer == "libtiff":
        data = forms.pillow(pixels, "TIFF", compression="jpeg", dpi=(600, 600), strip_size=20000)
    else:
        data = forms.tiff(pixels, compression="jpeg", rowsperstrip=64)
    page = forms.tifffile.TiffFile(io.BytesIO(data)).pages[0]
    first, *others = page.databytecounts
    end, lost = page.dataoffsets[0] + first, first // 4
    no_marker = forms.retagged(data, StripByteCounts=(first - 2, *others))
    np.testing.assert_allclose(
        read_scan(saved(no_marker)).pixels, read_scan(saved(data)).pixels, atol=1e-6
    )
    for short in (
        forms.retagged(data, StripByteCounts=(first - lost, *others)),
        data[: end - lost] + bytes(lost) + data[end:],
        data[: end - lost] + b"\xff\xd9" + data[end - lost + 2 :],
    ):
        with pytest.raises(ScanError, match="damaged"):
            read_scan(saved(short))


@pytest.mark.parametrize("options", [{}, {"restart_marker_rows": 1}], ids=str)
def test_a_jpeg_that_ends_in_grey_is_told_from_one_that_was_filled_with_it(options, saved):
    pixels = np.dstack([GREY, GREY // 2, 255 - GREY])[:257]  # whose last blocks hold one row
    data = forms.pillow(pixels, "JPEG", quality=98, **options)
    with pytest.raises(ScanError, match="damaged"):
        read_scan(saved(data[:-150] + data[-2:]), dpi=600)
    pixels[-20:, -20:] = 128
    scan = read_scan(saved(forms.pillow(pixels, "JPEG", quality=98, **options)), dpi=600)
    np.testing.assert_allclose(scan.pixels, pixels @ [0.299, 0.587, 0.114] / 255, atol=0.02)


@pytest.mark.parametrize("form", forms.ALL_FORMS)
def test_what_follows_the_image_changes_nothing(form, saved):
    data = forms.ALL_FORMS[form](GREY[:120, :128])
    plain = read_scan(saved(data), dpi=300).pixels
    for tail in (bytes(9000), np.random.default_rng(0).bytes(9000)):
        np.testing.assert_array_equal(read_scan(saved(data + tail), dpi=300).pixels, plain)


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


@pytest.mark.parametrize("page", [0, -1, 1.5, 3])
def test_no_call_takes_a_page_that_is_not_there(page, saved):
    path = saved(forms.tiff_pages((GREY, {}), (GREY.T, {})))
    for call in (
        lambda: read_scan(path, page=page),
        lambda: read_side(SideFile(path, page=page)),
        lambda: paperstruct.inspect(path, page=page),
        lambda: paperstruct.compare(path, path, questioned_page=page, known_page=1),
        lambda: paperstruct.compare(path, path, questioned_page=1, known_page=page),
    ):
        with pytest.raises(ScanError, match=f"no page {page}"):
            call()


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


def test_a_tiffs_pages_are_read_without_going_through_all_for_each(saved, monkeypatch):
    def stack(count):
        return saved(forms.tiff_pages(*((GREY + number, {}) for number in range(count))))

    parsed, parse = [], tifffile.TiffPage.__init__
    monkeypatch.setattr(FileStamp, "is_settled", lambda stamp: True)
    monkeypatch.setattr(
        tifffile.TiffPage, "__init__", lambda *given, **more: parsed.append(parse(*given, **more))
    )
    path = stack(30)
    for number in range(30):
        assert np.allclose(255 * read_scan(path, page=number + 1).pixels, GREY + number)
    assert len(parsed) <= 4 * 30
    assert len(read_info(stack(3))) == 3
    path.write_bytes(path.read_bytes()[:-100])
    for _ in range(2):
        with pytest.raises(ScanError, match="truncated"):
            read_scan(path, page=1)
