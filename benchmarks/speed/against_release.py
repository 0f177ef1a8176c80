"""Time whole commands beside those of an earlier commit, on the same input.

    python benchmarks/speed/against_release.py [--real FOLDER] [--commit C] [--rows N...] [--keep F]

FOLDER holds real-pages and real-wove, each with its truth.csv; without it their rows are left out.
The two take turns at going first, since a run can slow the next by a tenth, and each one's best
round counts. Each has first compiled what it compiles, and every round starts without the work that
an earlier one kept. Exits with 1 if a ratio falls short. Release 0.2.0 needs pyFFTW, so install it.
"""

import argparse
import csv
import io
import math
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import tifffile
from commands import HERE, Cost, machine, run

from paperstruct.simulate import simulate_sheet, write_scan

SHEETS_A_SOURCE = 5
LETTER = "gallica_pontenovu"  # a source of real-pages with four fronts, which 0.2.0 accepts


def unpack(commit: str, folder: Path) -> Path:
    command = ["git", "-C", HERE, "archive", commit, "paperstruct"]
    archive = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
    return folder


def write_sheet(scans: Path, dpi: int, number: int) -> None:
    stock, sheet = divmod(number, SHEETS_A_SOURCE)
    for side, pixels in zip(("front", "back"), simulate_sheet(stock, sheet, dpi=dpi), strict=True):
        write_scan(scans / f"source{stock}" / f"sheet{sheet}_{side}.tif", pixels, dpi)


class Work:
    """Each row's command, for the package in the folder `code`."""

    def __init__(self, folder: Path, real: Path | None) -> None:
        self.folder, self.real = folder, real

    def scans(self, sheets: int, dpi: int = 600) -> Path:
        if not (place := self.folder / f"{sheets}-sheets-{dpi}-dpi").exists():
            with ProcessPoolExecutor() as pool:
                list(pool.map(partial(write_sheet, place, dpi), range(sheets)))
            os.sync()  # or a database's first commit would wait for the scans to reach the disk
        return place

    def scratch(self) -> Path:
        shutil.rmtree(place := self.folder / "scratch", ignore_errors=True)
        place.mkdir()
        return place

    def database(self, scans: Path, code: Path) -> Path:
        name = f"{scans.parent.name}-{scans.name}-{'now' if code == HERE else 'then'}.db"
        if not (self.folder / name).exists():
            run("add", self.folder / name, scans, code=code)
        return Path(shutil.copy(self.folder / name, self.scratch()))

    def add_small(self, code: Path) -> Cost:
        return run("add", self.scratch() / "new.db", self.scans(90), code=code)

    def add_fine(self, code: Path) -> Cost:
        scans = self.scans(20, 2540)
        if code == HERE:
            return run("add", self.scratch() / "new.db", scans, code=code)
        start = time.perf_counter()
        for file in scans.glob("*/*.tif"):
            np.fft.fft2(tifffile.imread(file).astype(np.float64))
        return Cost(seconds := time.perf_counter() - start, seconds, 0, 0)

    def add_pages(self, code: Path) -> Cost:
        manifest = self.real / "real-pages/truth.csv"
        return run("add", self.scratch() / "new.db", manifest, code=code, may_refuse=code != HERE)

    def compare(self, code: Path) -> Cost:
        pair = [self.scans(90) / f"source0/sheet{n}_front.tif" for n in (0, 1)]
        return run("compare", *pair, code=code)

    def case(self, code: Path) -> Cost:
        database = self.database(self.real / "real-wove/truth.csv", code)
        with (self.real / "real-pages/truth.csv").open() as table:
            rows = [
                row
                for row in csv.DictReader(table)
                if (row["source"], row["side"]) == (LETTER, "front")
            ]
        letter, *known = (self.real / "real-pages" / row["file"] for row in rows)
        (pack := database.with_name("known")).mkdir()
        for file in known:
            shutil.copy(file, pack)
        letter = shutil.copy(letter, database.parent)  # without its back
        options = "--dpi", rows[0]["dpi"], "--database", database
        return run(
            "compare", letter, pack, *options, "--report", pack.with_name("r.html"), code=code
        )

    def scores(self, code: Path) -> Cost:
        database = self.database(self.scans(300), code)
        return run("scores", database, "--out", database.with_suffix(".csv"), code=code)


ROWS: list[tuple[str, Callable[[Work, Path], Cost], float]] = [
    ("`add`, 180 scans of 5 cm at 600 dpi", Work.add_small, 2.5),
    ("`add`, 40 scans at 2540 dpi, against the plain FFT loop", Work.add_fine, 10),
    ("`add`, real whole pages", Work.add_pages, 2),
    ("`compare`, two small sheets", Work.compare, 1.8),
    ("`compare --database --report`, four real pages on real-wove", Work.case, 3),
    ("`scores`, 300 two-sided sheets", Work.scores, 3),
]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--real", type=Path)
    parser.add_argument("--commit", default="677228d", help="default: release 0.2.0")
    parser.add_argument("--rows", nargs="+", type=int, default=range(1, len(ROWS) + 1))
    parser.add_argument("--rounds", type=int, default=4)
    parser.add_argument("--keep", type=Path, help="for the input, which a later run uses again")
    options, short = parser.parse_args(), False
    print(f"{machine()}\n\n| work | then | now | ratio | target | largest process |")
    print("|---" * 6 + "|")
    with tempfile.TemporaryDirectory() as temporary:
        work = Work(options.keep or Path(temporary), options.real)
        codes = unpack(options.commit, work.folder / "then"), HERE
        for code in codes:
            work.compare(code)
        for title, timed, target in (ROWS[number - 1] for number in options.rows):
            if "real" in title and not options.real:
                continue
            costs = {code: [] for code in codes}
            for number in range(options.rounds):
                for code in reversed(codes) if number % 2 else codes:
                    costs[code].append(timed(work, code))
            then, now = (min(costs[code], key=lambda cost: cost.seconds) for code in codes)
            ratio = math.floor(10 * then.seconds / now.seconds) / 10  # so that a miss shows
            short |= ratio < target
            print(
                f"| {title} | {then.seconds:.1f} s | {now.seconds:.1f} s | {ratio:.1f}x |"
                f" {target:g}x | {now.largest_mb:.0f} MB |",
                flush=True,
            )
    return int(short)


if __name__ == "__main__":
    sys.exit(main())
