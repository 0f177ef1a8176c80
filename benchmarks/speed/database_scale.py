"""How building, merging and searching grow from 10 to 1,000 to 10,000 two-sided sheets.

    python benchmarks/speed/database_scale.py [--sheets 10 1000 10000] [--keep FOLDER] [--whole]

It needs Linux. 13 GB is written to the temporary folder and deleted again. With FOLDER, the
databases stay there, and a later run only searches them. --whole also times the whole `add` command
on simulated scans of 300 dpi, which takes 11 GB more and a quarter of an hour.

A signature costs the same whatever the database holds, and 22,000 of them would hide everything
else. So `add` runs on placeholder files here, and its workers hand back signatures of 40 simulated
sheets, each with its marks rescaled and with landmarks of its own. Finding, hashing, checking and
storing are the real thing, and so is each other command. A disk takes the first few hundred MB
faster than the rest, so the smaller databases are built ten times over, to write as much.

Exits with 1 if the default search of the largest takes over three times as long as that of the
smallest, or adding a sheet over twice.
"""

import argparse
import io
import json
import os
import shutil
import sys
import tempfile
import time
import zlib
from collections import defaultdict
from contextlib import nullcontext
from dataclasses import replace
from functools import cache
from pathlib import Path
from unittest import mock

import numpy as np
from against_release import Work
from commands import machine, run

from paperstruct.database import Database, add_scans, file_sha256, select
from paperstruct.database.storage.codec import Encoded, encode
from paperstruct.database.storage.rows import Measurement
from paperstruct.features import Signature, make_signature
from paperstruct.features.identity.perceptual_hash import fingerprint
from paperstruct.hashing import FileStamp
from paperstruct.pools import Pool
from paperstruct.scan import scan_from_array
from paperstruct.simulate import simulate_sheet, write_scan

STOCKS, SHEETS_A_SOURCE = 40, 5
DPI = 600
SIDES = ("front", "back")
MOST_BUILDS = 10
MOST_GROWTH, MOST_ADDING_GROWTH = 3, 2


@cache
def simulated(stock: int) -> list[tuple[Signature, Encoded]]:
    scans = (scan_from_array(pixels, dpi=DPI) for pixels in simulate_sheet(stock, dpi=DPI))
    made = (make_signature(scan, side=side) for scan, side in zip(scans, SIDES, strict=True))
    return [(signature, encode(signature)) for signature in made]


def signature(sheet: int, side: int) -> Encoded:
    """With its stock's landmarks, it would be one piece of paper with hundreds of others."""
    made, encoded = simulated(sheet % STOCKS)[side]
    marks, landmarks = made.marks.copy(), made.landmarks.copy()
    for axis, scale in zip(
        ("fx", "fy"), np.random.default_rng(sheet).uniform(0.8, 1.1, 2), strict=True
    ):
        marks[axis] *= scale
    rng = np.random.default_rng([sheet, side])
    for terms in ("even", "odd"):
        values = landmarks[terms].ravel()
        landmarks[terms] = rng.choice(values, landmarks[terms].shape)
    np.save(file := io.BytesIO(), landmarks)
    notes = json.loads(zlib.decompress(encoded.parts["notes"]))
    notes["fingerprint"] = fingerprint(rng.random((32, 32)))
    own = {
        "marks": marks.tobytes(),
        "landmarks": file.getvalue(),
        "notes": zlib.compress(json.dumps(notes).encode(), 1),
    }
    return replace(encoded, parts={**encoded.parts, **own})


def build(database: Path, sheets: int) -> dict[str, float]:
    """Seconds for the first run, for a second over the same files, and for merging the result."""
    folder = database.with_suffix("")
    for sheet, side in np.ndindex(sheets, 2):
        file = folder / f"source{sheet // SHEETS_A_SOURCE}" / f"sheet{sheet}_{SIDES[side]}.tif"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"{sheet} {side}")
    for stock in range(min(sheets, STOCKS)):
        simulated(stock)

    def submit(job):
        file = job.args[0].file.file
        made = signature(*map(int, file.read_text().split()))
        return lambda: Measurement(file_sha256(file), FileStamp.of(file), made)

    merged, seconds = database.with_suffix(".merged"), {}
    runs = {
        "add": (database, folder, 2 * sheets),
        "add, unchanged": (database, folder, 0),
        "add, a database": (merged, database, 2 * sheets),
    }
    pool = nullcontext(Pool(submit, 2))
    with mock.patch("paperstruct.pools.Executor.processes", lambda self: pool):
        for what, (target, path, added) in runs.items():
            os.sync()  # so that no commit waits for earlier writing
            if path == database:
                uncache(database)
            start, used = time.perf_counter(), os.times().user
            assert add_scans(target, path).added == added
            seconds[what] = time.perf_counter() - start
            seconds[f"{what}: processor"] = os.times().user - used
    return seconds | {"copying its file": copy_seconds(database)}


def copy_seconds(database: Path) -> float:
    """How the machine itself grows, with the bytes that a merge must read and write."""
    uncache(database)
    start = time.perf_counter()
    shutil.copy(database, database.with_suffix(".copy"))
    os.sync()
    return time.perf_counter() - start


def uncache(file: Path) -> None:
    """Have a file read from the disk. The system would keep only the smaller ones in memory."""
    with file.open("rb") as stream:
        os.posix_fadvise(stream.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def built(database: Path, sheets: int, times: int) -> dict[str, float]:
    """The mean of so many builds. All stay on the disk until the last is done, and then one."""
    with tempfile.TemporaryDirectory(dir=database.parent) as name:
        runs = [build(Path(name, f"{run}.db"), sheets) for run in range(times)]
        Path(name, "0.db").replace(database)
    return {what: np.mean([run[what] for run in runs]) for what in runs[0]}


def add_whole(folder: Path, sheets: int) -> float:
    with tempfile.TemporaryDirectory(dir=folder) as name:
        scans = Work(Path(name), None).scans(sheets, dpi=300)
        for file in scans.glob("*/*"):
            uncache(file)
        return run("add", Path(name, "whole.db"), scans).seconds


def add_one(database: Path, scan: Path) -> float:
    """Seconds for the whole command to add a real sheet, which is then removed again."""
    seconds = run("add", database, scan, "--restore").seconds
    with Database(database) as opened:
        (entry,) = select(opened.entries(), sheet="query")
    run("remove", database, entry.source, entry.sheet, "--reason", "timing")
    return seconds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--sheets", type=int, nargs="+", default=[10, 1000, 10_000])
    parser.add_argument("--keep", metavar="FOLDER")
    parser.add_argument("--whole", action="store_true")
    options = parser.parse_args()
    print(machine())
    seconds = defaultdict(list)
    with nullcontext(options.keep) if options.keep else tempfile.TemporaryDirectory() as name:
        for side, pixels in zip(SIDES, simulate_sheet(0, 1, dpi=DPI), strict=True):
            query = write_scan(Path(name, f"query_{side}.tif"), pixels, DPI)
        databases = {sheets: Path(name, f"{sheets}.db") for sheets in options.sheets}
        if not all(database.exists() for database in databases.values()):
            for sheets, database in databases.items():
                times = min(options.sheets[-1] // sheets, MOST_BUILDS)
                for what, taken in built(database, sheets, times).items():
                    seconds[what].append(taken)
        for method in ("peaks", "1d", "2d"):
            rounds = [
                [run("search", db, query, "--method", method).seconds for db in databases.values()]
                for _ in range(3)
            ]
            seconds[f"search, {method}"] = np.min(rounds, axis=0).tolist()
        rounds = [[add_one(db, query) for db in databases.values()] for _ in range(3)]
        seconds["add, one sheet"] = np.min(rounds, axis=0).tolist()
        if options.whole:
            seconds["add, with signatures"] = [add_whole(Path(name), n) for n in options.sheets]
        size_kb = databases[options.sheets[-1]].stat().st_size / options.sheets[-1] / 1000

    print(f"{'seconds at':27}{''.join(f'{size:9,}' for size in options.sheets)}  the last step")
    for what, times in seconds.items():
        print(f"{what:27}{''.join(f'{t:9.2f}' for t in times)}  {times[-1] / times[-2]:.1f}x")
    growth = seconds["search, peaks"][-1] / seconds["search, peaks"][0]
    print(f"default search, the largest over the smallest: {growth:.2f}x")
    adding = seconds["add, one sheet"][-1] / seconds["add, one sheet"][0]
    print(f"adding one sheet, the largest over the smallest: {adding:.2f}x")
    print(f"a sheet: {size_kb:.0f} KB")
    return int(growth > MOST_GROWTH or adding > MOST_ADDING_GROWTH)


if __name__ == "__main__":
    sys.exit(main())
