"""Time and peak memory of `scores`, `validate` and `calibrate` at 200 and 2,000 two-sided sheets.

    python benchmarks/speed/study_scale.py [--sheets 200 2000] [--keep FOLDER]

2 GB is written to the temporary folder and deleted again, or to FOLDER, whose databases a later run
uses as they are. Each source is one of a few simulated stocks at a scale of its own, and each sheet
is turned and given an identity of its own. So the work is a real collection's, and the accuracy
means nothing. Exits with 1 if a command takes 1 GB.
"""

import argparse
import sys
import tempfile
from contextlib import nullcontext
from dataclasses import replace
from functools import cache
from pathlib import Path
from unittest import mock

import cv2
import numpy as np
from commands import machine, run

from paperstruct.database import add_scans, file_sha256
from paperstruct.database.storage.codec import encode
from paperstruct.database.storage.rows import Measurement
from paperstruct.features import Signature, make_signature
from paperstruct.features.identity.formation import keypoints_of
from paperstruct.features.identity.perceptual_hash import fingerprint
from paperstruct.features.spectrum.detection_limit import RADIUS_CELLS, SHAPE
from paperstruct.hashing import FileStamp
from paperstruct.pools import Pool
from paperstruct.scan import scan_from_array
from paperstruct.simulate import simulate_sheet

STOCKS, SHEETS_A_SOURCE = 10, 5
SCALES = (0.7, 1.1)
SIDES = ("front", "back")
DPI = 600
MOST_MB = 1000


@cache
def simulated(stock: int, sheet: int) -> list[Signature]:
    scans = (scan_from_array(pixels, dpi=DPI) for pixels in simulate_sheet(stock, sheet, dpi=DPI))
    return [make_signature(scan, side=side) for scan, side in zip(scans, SIDES, strict=True)]


def signature(source: int, sheet: int, side: int) -> Signature:
    """The marks, ceiling and profile are moved. `2d` reads the stock's own pattern."""
    made, rng = (
        simulated(source % STOCKS, sheet)[side],
        np.random.default_rng([source, sheet, side]),
    )
    scale = np.random.default_rng(source).uniform(*SCALES)
    factor = scale * np.exp(2j * np.pi * rng.random())
    marks, at = made.marks.copy(), factor * (made.marks["fx"] + 1j * made.marks["fy"])
    at[at.imag < 0] *= -1
    marks["fx"], marks["fy"] = at.real, at.imag
    y, x = np.indices(SHAPE)
    cells = (x - RADIUS_CELLS + 1j * y) / factor
    cells[cells.imag < 0] *= -1
    x, y = np.float32([cells.real + RADIUS_CELLS, cells.imag])
    ceiling = cv2.remap(made.ceiling, x, y, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)
    radii = np.arange(len(made.profile))
    profile = np.interp(radii / scale, radii, made.profile).astype(np.float32)
    noise = rng.standard_normal(made.formation.shape)
    clouds = cv2.GaussianBlur(noise, (0, 0), 0.6) - cv2.GaussianBlur(noise, (0, 0), 2)
    formation = np.rint(2 * clouds / clouds.std()).astype(np.int8)
    moved = replace(made, marks=marks, ceiling=ceiling, profile=profile)
    moved = replace(moved, fingerprint=fingerprint(rng.random((32, 32))))
    return replace(moved, formation=formation, landmarks=keypoints_of(formation))


def build(database: Path, sheets: int) -> None:
    """By `add`, on placeholder files that say which signature each stands for."""
    folder = database.with_suffix("")
    for source, sheet, side in np.ndindex(sheets // SHEETS_A_SOURCE, SHEETS_A_SOURCE, 2):
        file = folder / f"source{source}" / f"sheet{sheet}_{SIDES[side]}.tif"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"{source} {sheet} {side}")

    def submit(job):
        file = job.args[0].file.file
        made = encode(signature(*map(int, file.read_text().split())))
        return lambda: Measurement(file_sha256(file), FileStamp.of(file), made)

    pool = nullcontext(Pool(submit, 1))
    with mock.patch("paperstruct.pools.Executor.processes", lambda self: pool):
        report = add_scans(database, folder)
    assert (report.added, report.repeats) == (2 * sheets, ())  # a study leaves repeats out


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sheets", type=int, nargs="+", default=[200, 2000])
    parser.add_argument("--keep", metavar="FOLDER")
    options = parser.parse_args()
    print(machine())
    with nullcontext(options.keep) if options.keep else tempfile.TemporaryDirectory() as name:
        folder, peak_mb = Path(name), 0.0
        databases = [folder / f"{sheets}.db" for sheets in options.sheets]
        for database in databases:
            if not database.exists():
                build(database, int(database.stem))
        commands = {
            "scores": ["--out", folder / "scores.csv", "--overwrite"],
            "validate": [],
            "calibrate": ["--out", folder / "calibration.json", "--overwrite"],
        }
        run("scores", databases[0], *commands["scores"])  # which compiles what is not yet
        print(f"{'':10}{''.join(f'{sheets:>13,} sheets' for sheets in options.sheets)}   growth")
        for verb, more in commands.items():
            costs = [run(verb, database, *more) for database in databases]
            cells = "".join(f"{cost.seconds:10.1f} s {cost.peak_mb:4.0f} MB" for cost in costs)
            time, memory = (
                costs[-1].seconds / costs[0].seconds,
                costs[-1].peak_mb / costs[0].peak_mb,
            )
            print(f"{verb:10}{cells}   {time:.0f}x time, {memory:.1f}x memory", flush=True)
            peak_mb = max(peak_mb, *(cost.peak_mb for cost in costs))
    return int(peak_mb >= MOST_MB)


if __name__ == "__main__":
    sys.exit(main())
