"""One piece of paper, saved in every form that a lab's software writes."""

import io
import zlib

import imagecodecs
import numpy as np
import tifffile
from PIL import Image

DPI = 600


def paper(height=260, width=300, dpi=DPI, seed=0):
    """Grey noise with a faint lattice that no turn or mirroring leaves unchanged."""
    y, x = np.mgrid[:height, :width] * 25.4 / dpi
    waves = [(1.1, 0.4), (-0.5, 2.1), (0.6, 2.5), (2.2, 0.8), (3.3, 1.2), (1.7, 2.9)]
    marks = sum(np.cos(2 * np.pi * (fx * x + fy * y)) for fx, fy in waves)
    return np.round(np.random.default_rng(seed).normal(140 + 1.5 * marks, 6)).astype("u1")


def tiff(pixels, dpi=DPI, **options):
    if dpi:
        options = {"resolution": (dpi, dpi), "resolutionunit": "INCH", **options}
    stream = io.BytesIO()
    tifffile.imwrite(stream, pixels, **options)
    return stream.getvalue()


def tiff_pages(*pages, dpi=DPI):
    """Each page is its pixels and its options."""
    stream = io.BytesIO()
    with tifffile.TiffWriter(stream) as file:
        for pixels, options in pages:
            file.write(pixels, resolution=(dpi, dpi), metadata=None, **options)
    return stream.getvalue()


def retagged(data, **values):
    stream = io.BytesIO(data)
    with tifffile.TiffFile(stream) as file:
        for name, value in values.items():
            file.pages[0].tags[name].overwrite(value)
    return stream.getvalue()


def pillow(pixels, kind, **options):
    stream = io.BytesIO()
    Image.fromarray(pixels).save(stream, kind, **options)
    return stream.getvalue()


def exif(tags):
    block = Image.Exif()
    block.update(tags)
    return block


def pdf(data, shape, entries, *, size_pt=None, draw=None, page="", form=None):
    """A page that shows one image, whose stream is `data`, directly or inside a scaled form."""
    height, width = shape[:2]
    w, h = size_pt or (width * 72 / DPI, height * 72 / DPI)

    def stream(head, body):
        return f"<<{head} /Length {len(body)}>>\nstream\n".encode() + body + b"\nendstream"

    objects = [
        b"<</Type/Catalog /Pages 2 0 R>>",
        b"<</Type/Pages /Kids [3 0 R] /Count 1>>",
        f"<</Type/Page /Parent 2 0 R /MediaBox [0 0 {w} {h}] {page} /Contents 4 0 R "
        "/Resources <</XObject <</I 5 0 R /F 6 0 R>>>>>>".encode(),
        stream("", (draw or f"{w} 0 0 {h} 0 0 cm /I Do").encode()),
        stream(f"/Subtype/Image /Width {width} /Height {height} {entries}", data),
        stream(
            f"/Subtype/Form /BBox [0 0 999 999] /Matrix [{form or 1} 0 0 {form or 1} 0 0] "
            "/Resources <</XObject <</I 5 0 R>>>>",
            f"{w / 6} 0 0 {h / 6} 0 0 cm /I Do".encode(),
        ),
    ]
    out, table = b"%PDF-1.5\n", "0000000000 65535 f \n"
    for number, body in enumerate(objects, 1):
        table += f"{len(out):010} 00000 n \n"
        out += f"{number} 0 obj\n".encode() + body + b"\nendobj\n"
    end = f"xref\n0 7\n{table}trailer <</Size 7 /Root 1 0 R>>\nstartxref\n{len(out)}\n%%EOF\n"
    return out + end.encode()


GREY_8 = "/ColorSpace/DeviceGray /BitsPerComponent 8"


def flate_pdf(pixels, **options):
    colours = GREY_8 if pixels.ndim == 2 else GREY_8.replace("Gray", "RGB")
    data = zlib.compress(pixels.tobytes())
    return pdf(data, pixels.shape, f"{colours} /Filter/FlateDecode", **options)


def deep(grey):
    return grey.astype("u2") * 257


def rgb(grey):
    return np.dstack([grey] * 3)


def _noise(like):
    return np.random.default_rng(1).integers(0, 256, like.shape).astype(like.dtype)


def _palette(grey):
    order = np.random.default_rng(2).permutation(256).astype("u1")
    colours = np.stack([deep(np.argsort(order))] * 3)
    return tiff(order[grey], photometric="palette", colormap=colours)


def _ome(grey):
    pitch = {"PhysicalSizeX": 25400 / DPI, "PhysicalSizeY": 25.4 / DPI, "PhysicalSizeYUnit": "mm"}
    return tiff(grey, None, ome=True, metadata=pitch)


def _pnm(samples, magic, white):
    head = f"{magic}\n# scanned\n{samples.shape[1]} {samples.shape[0]}\n{white}\n"
    return head.encode() + samples.astype(">u2" if white > 255 else "u1").tobytes()


def _oriented(number):
    return [(274, "H", 1, number, True)]


# Each gives exactly the pixels and the pitch of the plain file.
TIFF_FORMS = {
    "plain": tiff,
    "per cm": lambda g: tiff(g, None, resolution=(DPI / 2.54,) * 2, resolutionunit="CENTIMETER"),
    "MinIsWhite": lambda g: tiff(255 - g, photometric="miniswhite"),
    "MinIsWhite 16-bit": lambda g: tiff(deep(255 - g), photometric="miniswhite"),
    "big-endian 16-bit": lambda g: tiff(deep(g), byteorder=">", rowsperstrip=1),
    "float": lambda g: tiff(g / np.float32(255)),
    "float to 255": lambda g: tiff(g.astype("f4"), compression="zlib", predictor=True),
    "32-bit": lambda g: tiff(deep(g).astype("u4")),
    "48-bit": lambda g: tiff(rgb(deep(g))),
    "planar 48-bit": lambda g: tiff(
        np.stack([deep(g)] * 3), photometric="rgb", planarconfig="separate", rowsperstrip=7
    ),
    "planar tiles with infrared": lambda g: tiff(
        np.stack([g, g, g, _noise(g)]), photometric="rgb", planarconfig="separate", tile=(48, 64)
    ),
    "infrared": lambda g: tiff(
        deep(np.dstack([g, g, g, _noise(g)])), photometric="rgb", extrasamples=["unspecified"]
    ),
    "grey and alpha": lambda g: tiff(np.dstack([g, _noise(g)]), extrasamples=["unassalpha"]),
    "palette": _palette,
    "LZW": lambda g: tiff(g, compression="lzw", predictor=True, rowsperstrip=3),
    "PackBits": lambda g: tiff(g, compression="packbits"),
    "Deflate tiles": lambda g: tiff(g, compression="zlib", tile=(32, 112)),
    "BigTIFF": lambda g: tiff(g, bigtiff=True),
    "behind a thumbnail": lambda g: tiff_pages((g[::8, ::8], {"subfiletype": 1}), (g, {})),
    "child of a thumbnail": lambda g: tiff_pages(
        (g[::8, ::8], {"subfiletype": 1, "subifds": 1}), (g, {})
    ),
    "before a mask": lambda g: tiff_pages(
        (g, {}), (g > 140, {"subfiletype": 4, "photometric": "mask"})
    ),
    "ImageJ": lambda g: tiff(
        g, None, imagej=True, resolution=(DPI / 25400,) * 2, metadata={"unit": "micron"}
    ),
    "OME": _ome,
    "unequal x and y": lambda g: tiff(g.repeat(2, axis=1), resolution=(2 * DPI, DPI)),
    "unequal with Orientation 6": lambda g: tiff(
        np.rot90(g.repeat(2, axis=1)), resolution=(DPI, 2 * DPI), extratags=_oriented(6)
    ),
}
OTHER_FORMS = {
    "PNG": lambda g: pillow(g, "PNG", dpi=(DPI, DPI)),
    "PNG 16-bit": lambda g: pillow(deep(g), "PNG", dpi=(DPI, DPI)),
    "PNG with alpha": lambda g: pillow(np.dstack([g, g, g, _noise(g)]), "PNG", dpi=(DPI, DPI)),
    "BMP": lambda g: pillow(g, "BMP", dpi=(DPI, DPI)),
    "BMP colour": lambda g: pillow(rgb(g), "BMP", dpi=(DPI, DPI)),
    "PDF": flate_pdf,
    "PDF colour": lambda g: flate_pdf(rgb(g)),
    "PDF in a form": lambda g: flate_pdf(g, draw="2 0 0 2 0 0 cm /F Do", form=3),
    "PDF on a turned page": lambda g: flate_pdf(np.rot90(g), page="/Rotate 90"),
    "PDF with JPEG 2000": lambda g: pdf(
        pillow(g, "JPEG2000"), g.shape, f"{GREY_8} /Filter/JPXDecode"
    ),
}
# These state no resolution.
BARE_FORMS = {
    "PGM": lambda g: _pnm(g, "P5", 255),
    "PGM 16-bit": lambda g: _pnm(deep(g), "P5", 65535),
    "PGM to 1020": lambda g: _pnm(g.astype("u2") * 4, "P5", 1020),
    "PPM 48-bit": lambda g: _pnm(rgb(deep(g)), "P6", 65535),
    "PNG 48-bit": lambda g: imagecodecs.png_encode(rgb(deep(g))),
    "JPEG 2000": lambda g: pillow(g, "JPEG2000"),
    "JPEG 2000 48-bit": lambda g: imagecodecs.jpeg2k_encode(rgb(deep(g)), level=0),
}
LOSSY_FORMS = {
    "JPEG": lambda g: pillow(g, "JPEG", dpi=(DPI, DPI), quality=98),
    "progressive JPEG": lambda g: pillow(
        rgb(g), "JPEG", dpi=(DPI, DPI), quality=98, progressive=True
    ),
    "JPEG in TIFF": lambda g: tiff(rgb(g), compression="jpeg", compressionargs={"level": 98}),
    "JPEG in PDF": lambda g: pdf(
        pillow(g, "JPEG", quality=98), g.shape, f"{GREY_8} /Filter/DCTDecode"
    ),
}
ALL_FORMS = TIFF_FORMS | OTHER_FORMS | BARE_FORMS | LOSSY_FORMS

# The file, and words of its cause and its remedy.
REFUSED = {
    "truncated": (lambda g: tiff(g)[: g.size // 2], "truncated", "copy it again"),
    "empty": (lambda g: b"", "empty", "copy it again"),
    "blown out": (lambda g: tiff(np.minimum(g, 130) + 125), "blown out", "less exposure"),
    "1-bit": (lambda g: tiff(g > 140), "1-bit", "greyscale"),
    "72 dpi": (lambda g: tiff(g, 72), "placeholder", "--dpi"),
    "no resolution": (lambda g: pillow(g, "TIFF"), "no resolution", "--dpi"),
}
