"""A PDF page is read as a viewer shows it."""

import zlib

import numpy as np
import pytest
import scan_forms as forms
from PIL import Image

from paperstruct.errors import ScanError, UnusableScanError
from paperstruct.hashing import FileStamp
from paperstruct.scan import read_info, read_scan
from paperstruct.scan.formats import pdf_file

GREY, OTHER = forms.paper(250, 300), forms.paper(250, 300, seed=1)
BOTH, STAMP = np.hstack([OTHER, GREY]), np.zeros((20, 60), "u1")
BOX, WIDE = "/MediaBox [0 0 36 30]", "/MediaBox [0 0 72 30]"


def page(*images, own=BOX, inherited="", clip="", last=b"null"):
    """Each image is its pixels, its x, y, width and height or its matrix, and further entries."""
    names, draw, streams = "", clip, []
    for number, (pixels, place, *entries) in enumerate(images, 6):
        matrix = place if isinstance(place, str) else "{2} 0 0 {3} {0} {1}".format(*place)
        names += f"/I{number} {number} 0 R "
        draw += f" q {matrix} cm /I{number} Do Q"
        head = f"/Subtype/Image /Width {pixels.shape[1]} /Height {len(pixels)} /Filter/FlateDecode"
        head += f"/ColorSpace/Device{'RGB' if pixels.ndim == 3 else 'Gray'}"
        head += f"/BitsPerComponent {8 * pixels.itemsize} {' '.join(entries)}"
        data = pixels.astype(pixels.dtype.newbyteorder(">")).tobytes()
        streams.append(forms.pdf_stream(head, zlib.compress(data)))
    resources = f"/Resources <</XObject <<{names}>>>>"
    return forms.pdf_file(
        [
            b"<</Type/Catalog /Pages 2 0 R /OCProperties <</OCGs [5 0 R] /D <</OFF [5 0 R]>>>>>>",
            f"<</Type/Pages /Kids [3 0 R] /Count 1 {inherited}>>".encode(),
            f"<</Type/Page /Parent 2 0 R {own} /Contents 4 0 R {resources}>>".encode(),
            forms.pdf_stream("", draw.encode()),
            last,
            *streams,
        ]
    )


def tiles(pixels, rows, columns=300, *, shared_rows=0, dpi=600):
    """Their places are rounded to 0.01 pt, as writers do."""
    for y in range(0, len(pixels), rows):
        for x in range(0, pixels.shape[1], columns):
            tile = pixels[y : y + rows + shared_rows, x : x + columns]
            place = x, len(pixels) - y - len(tile), tile.shape[1], len(tile)
            yield tile, tuple(round(value * 72 / dpi, 2) for value in place)


@pytest.fixture
def saved(tmp_path):
    def save(data):
        (tmp_path / "a.pdf").write_bytes(data)
        return tmp_path / "a.pdf"

    return save


FULL, SPREAD, HALVED = (0, 0, 36, 30), (0, 0, 72, 30), (0, 0, 18, 15)
SHOWING_GREY = {
    "media box": page((BOTH, (-36, 0, 72, 30))),
    "media box off the origin": page((BOTH, SPREAD), own="/MediaBox [72 30 36 0]"),
    "crop box": page((BOTH, SPREAD), own=f"{WIDE} /CropBox [36 0 72 30]"),
    "crop box past the media box": page(
        (BOTH, (-36, 0, 72, 30)), own=f"{BOX} /CropBox [-50 0 99 99]"
    ),
    "inherited boxes": page((BOTH, SPREAD), own="", inherited=f"{WIDE} /CropBox [36 0 72 30]"),
    "printer's boxes": page((GREY, FULL), own=f"{BOX} /TrimBox [5 5 20 20] /ArtBox [5 5 9 9]"),
    "box rounded down": page((GREY, FULL), own="/MediaBox [0 0 35.4 29.5]"),
    "top half": page((np.vstack([GREY, OTHER]), (0, -30, 36, 60))),
    "clipping path": page((BOTH, SPREAD), own=WIDE, clip="36 0 36 30 re W n"),
    "inherited turn and a crop": page(
        (np.rot90(BOTH), (0, -36, 30, 72)), own="/MediaBox [0 0 30 36]", inherited="/Rotate 90"
    ),
    "turned image and a crop": page((np.rot90(BOTH), "0 -30 72 0 -36 30")),
    "unit": page((GREY, HALVED), own="/UserUnit 2 /MediaBox [0 0 18 15]"),
    "small unit": page((GREY, (0, 0, 72, 60)), own="/UserUnit .5 /MediaBox [0 0 72 60]"),
    "unit by reference": page(
        (GREY, HALVED), own="/UserUnit 5 0 R /MediaBox [0 0 18 15]", last=b"2.0"
    ),
    "stamp": page((GREY, FULL), (STAMP, (20, 2, 12, 4))),
    "stamp of the same pitch": page((GREY, FULL), (STAMP, (20, 2, 7.2, 2.4))),
    "scan off the page": page((GREY, FULL), (OTHER, (36, 0, 36, 30))),
    "covered scan": page((OTHER, FULL), (GREY, FULL)),
    "layer switched off": page(
        (GREY, FULL), (OTHER, FULL, "/OC 5 0 R"), last=b"<</Type/OCG /Name (a)>>"
    ),
    "strips": page(*tiles(GREY, 7)),
    "strips from the bottom": page(*reversed(list(tiles(GREY, 100)))),
    "strips that share rows": page(*tiles(GREY, 64, shared_rows=2)),
    "tiles and a stamp": page(*tiles(GREY, 128, 128), (STAMP, (10, 13, 7.2, 2.4))),
    "tiles and a crop": page(*tiles(BOTH, 99, 199), own=f"{WIDE} /CropBox [36 0 72 30]"),
    "strips of three depths": page(
        (GREY[:100], (0, 18, 36, 12)),
        (forms.rgb(GREY[100:200]), (0, 6, 36, 12)),
        (forms.deep(GREY[200:]), (0, 0, 36, 6)),
    ),
    "16 bits, inverted": page((forms.deep(255 - GREY), FULL, "/Decode [1 0]")),
}


@pytest.mark.parametrize("kind", SHOWING_GREY)
def test_the_scan_is_what_the_page_shows(kind, saved):
    scan = read_scan(saved(SHOWING_GREY[kind]))
    np.testing.assert_allclose(scan.pixels, GREY / 255, atol=1e-6)
    assert (scan.info.dpi_x, scan.info.dpi_y) == pytest.approx((600, 600), abs=0.01)


def test_the_rounded_places_of_thin_strips_do_not_add_up(saved):
    scan = read_scan(saved(page(*tiles(GREY, 3, dpi=635), own="/MediaBox [0 0 34.02 28.35]")))
    np.testing.assert_allclose(scan.pixels, GREY / 255, atol=1e-6)
    assert scan.info.dpi_y == pytest.approx(635, rel=5e-4)


def test_a_scan_that_lies_askew_is_white_where_the_page_hides_it(saved):
    spread = np.hstack([0 * GREY, GREY])
    scan = read_scan(saved(page((spread, "71.7 6 -2.5 29.9 -37 -4"))), dpi=600)
    assert scan.pixels.shape == (250, 290)  # the 310 columns left of the page's corner are gone
    assert (scan.pixels[0, -1], scan.pixels[0, 0]) == (1, 1)
    np.testing.assert_allclose(scan.pixels[50:200, 50:250], GREY[50:200, 60:260] / 255, atol=1e-6)


def test_16_bit_grey_keeps_its_low_bits(saved):
    samples = np.random.default_rng(0).integers(30000, 30200, GREY.shape).astype("u2")
    scan = read_scan(saved(page((samples, FULL))))
    np.testing.assert_allclose(scan.pixels * 65535, samples, atol=0.01)
    assert scan.info.bits == 16


@pytest.mark.parametrize("bits", [1, 2, 4])
def test_shallow_grey_is_whole_but_unusable(bits, saved):
    data = np.random.default_rng(0).bytes(-(-300 * bits // 8) * 250)
    path = saved(forms.pdf(data, GREY.shape, f"{forms.GREY_8[:-1]}{bits}"))
    assert read_info(path)[0].bits == bits
    with pytest.raises(UnusableScanError, match=f"{bits}-bit"):
        read_scan(path)


@pytest.mark.parametrize(
    "data",
    [
        page((GREY[::2, ::2], FULL), (OTHER, FULL, "/Mask [0 140]")),
        page((GREY, FULL), (OTHER, (40, 0, 36, 30)), own="/MediaBox [0 0 76 30]"),
        page((GREY, FULL), (OTHER[::2, ::2], (36, 0, 36, 30)), own=WIDE),
    ],
    ids=["layers", "two scans apart", "two pitches"],
)
def test_images_that_are_not_one_scan_are_refused(data, saved):
    with pytest.raises(ScanError, match="2 images that do not join"):
        read_scan(saved(data))


def test_a_pdf_is_parsed_once_for_its_pages_and_again_if_it_changes(tmp_path, monkeypatch):
    def save(count):
        first, *rest = (Image.fromarray(forms.paper(250, 300, seed=n)) for n in range(count))
        first.save(path, save_all=True, append_images=rest, resolution=600)

    def pixels():
        return [read_scan(path, page=number).pixels for number in range(1, 7)]

    path, parsed, parse = tmp_path / "a.pdf", [], pdf_file._Parsed
    monkeypatch.setattr(pdf_file, "_Parsed", lambda *given: parsed.append(1) or parse(*given))
    save(6)
    monkeypatch.setattr(FileStamp, "is_settled", lambda stamp: False)
    afresh = pixels()
    assert len(parsed) == 6
    monkeypatch.setattr(FileStamp, "is_settled", lambda stamp: True)
    assert np.array_equal(pixels(), afresh) and len(parsed) == 7
    save(3)
    monkeypatch.setattr(pdf_file, "_MAX_KEPT_BYTES", 1000)
    assert len(read_info(path)) == len(read_info(path)) == 3 and len(parsed) == 9
