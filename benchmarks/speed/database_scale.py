"""How building, merging and searching grow from 10 to 1,000 to 10,000 two-sided sheets.

    python benchmarks/speed/database_scale.py [--sheets 10 1000 10000] [--keep FOLDER] [--whole]

It needs Linux. 25 GB is written to the temporary folder and deleted again. With FOLDER, one
database of each size stays there, and a later run only searches them. --whole also times the whole
`add` command on simulated scans of 300 dpi, which takes twenty minutes.

A signature costs the same whatever the database holds, and 22,000 of them would hide everything
else. So `add` runs on placeholder files here, and its workers hand back signatures of 40 simulated
sheets. Each has its marks rescaled and landmarks of its own, and all lie in one place on the glass.
Finding, hashing, checking and storing are the real thing, and so is each other command.

A machine's pace drifts, and its first gigabytes of file cache come cheaper than the rest. So each
smaller size is built ten times over, half before the largest and half after, and its mean counts.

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
from contextlib import nullcontext
from dataclasses import replace
from functools import cache
from multiprocessing import get_context
from pathlib import Path
from unittest import mock

import numpy as np
from against_release import Work
from click.testing import CliRunner
from commands import machine, run

from paperstruct.cli import main as cli
from paperstruct.database import Database, file_sha256, select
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

Seconds = list[np.ndarray]  # of each size's runs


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
    on_the_glass = np.pad(rng.uniform(0.3, 0.7, (32, 32)), 4, constant_values=1)
    notes["fingerprint"] = fingerprint(on_the_glass)
    own = {
        "marks": marks.tobytes(),
        "landmarks": file.getvalue(),
        "notes": zlib.compress(json.dumps(notes).encode(), 1),
    }
    return replace(encoded, parts={**encoded.parts, **own})


def placeholders(folder: Path, sheets: int) -> None:
    for sheet, side in np.ndindex(sheets, 2):
        file = folder / f"source{sheet // SHEETS_A_SOURCE}" / f"sheet{sheet}_{SIDES[side]}.tif"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"{sheet} {side}")


def add_seconds(database: Path) -> float:
    """Run `add` on a database's placeholders, with all that it needs already imported."""

    def submit(job):
        file = job.args[0].file.file
        made = signature(*map(int, file.read_text().split()))
        return lambda: Measurement(file_sha256(file), FileStamp.of(file), made)

    with (
        mock.patch("paperstruct.pools.Executor.processes", lambda _: nullcontext(Pool(submit, 2))),
        mock.patch("paperstruct.pools.local.started_early", lambda *_: nullcontext()),
    ):
        os.sync()  # so that no commit waits for earlier writing
        start = time.perf_counter()
        result = CliRunner().invoke(cli, ["add", str(database), str(database.with_suffix(""))])
    assert result.exit_code == 0, result.output
    return time.perf_counter() - start


def merge_seconds(database: Path) -> float:
    return run("add", database.with_suffix(".merged"), database).seconds


def copy_seconds(database: Path) -> float:
    """How the machine itself grows, with the bytes that a merge must read and write."""
    start = time.perf_counter()
    shutil.copy(database, database.with_suffix(".copy"))
    os.sync()
    return time.perf_counter() - start


STEPS = {
    "add, without signatures": add_seconds,
    "add, unchanged": add_seconds,
    "add, a database": merge_seconds,
    "copying its file": copy_seconds,
}


def in_turns(sizes: list[int]) -> list[int]:
    """Repeat the smaller sizes, evenly before and after the largest."""
    counts = {size: min(max(sizes) // size, MOST_BUILDS) for size in sizes}
    turns = [((n + 0.5) / count, size) for size, count in counts.items() for n in range(count)]
    return [size for _, size in sorted(turns)]


def by_size(turns: list[int], seconds: list[float]) -> Seconds:
    return [np.compress(np.equal(turns, size), seconds) for size in sorted(set(turns))]


def build(folder: Path, sizes: list[int]) -> dict[str, Seconds]:
    """Time each step, in a new process every time, and leave one database of each size."""
    for stock in range(min(max(sizes), STOCKS)):
        simulated(stock)
    turns = in_turns(sizes)
    with tempfile.TemporaryDirectory(dir=folder) as name:
        databases = [Path(name, f"{turn}.db") for turn in range(len(turns))]
        for database, sheets in zip(databases, turns, strict=True):
            placeholders(database.with_suffix(""), sheets)
        with get_context("fork").Pool(1, maxtasksperchild=1) as pool:
            seconds = {what: pool.map(step, databases, 1) for what, step in STEPS.items()}
        for sheets in sizes:
            databases[turns.index(sheets)].replace(folder / f"{sheets}.db")
    return {what: by_size(turns, taken) for what, taken in seconds.items()}


def add_whole(folder: Path, sizes: list[int]) -> Seconds:
    turns = in_turns(sizes)
    with tempfile.TemporaryDirectory(dir=folder) as name:
        scans = {sheets: Work(Path(name), None).scans(sheets, dpi=300) for sheets in sizes}
        costs = [run("add", Path(name, f"{n}.db"), scans[size]) for n, size in enumerate(turns)]
    return by_size(turns, [cost.seconds for cost in costs])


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
    seconds = {}
    with nullcontext(options.keep) if options.keep else tempfile.TemporaryDirectory() as name:
        for side, pixels in zip(SIDES, simulate_sheet(0, 1, dpi=DPI), strict=True):
            query = write_scan(Path(name, f"query_{side}.tif"), pixels, DPI)
        databases = {sheets: Path(name, f"{sheets}.db") for sheets in options.sheets}
        if not all(database.exists() for database in databases.values()):
            seconds = build(Path(name), options.sheets)
        for method in ("peaks", "1d", "2d"):
            rounds = [
                [run("search", db, query, "--method", method).seconds for db in databases.values()]
                for _ in range(3)
            ]
            seconds[f"search, {method}"] = np.min(rounds, axis=0).tolist()
        rounds = [[add_one(db, query) for db in databases.values()] for _ in range(3)]
        seconds["add, one sheet"] = np.min(rounds, axis=0).tolist()
        if options.whole:
            seconds["add, whole"] = add_whole(Path(name), options.sheets)
        size_kb = databases[options.sheets[-1]].stat().st_size / options.sheets[-1] / 1000

    print(f"{'seconds at':27}{''.join(f'{size:9,}' for size in options.sheets)}  the last step")
    for what, times in seconds.items():
        means, steps = list(map(np.mean, times)), np.ravel(np.mean(times[-1]) / times[-2])
        spread = f" (by single runs {min(steps):.1f} to {max(steps):.1f})" * (len(steps) > 1)
        cells = "".join(f"{mean:9.2f}" for mean in means)
        print(f"{what:27}{cells}  {means[-1] / means[-2]:.1f}x{spread}")
    growth = seconds["search, peaks"][-1] / seconds["search, peaks"][0]
    print(f"default search, the largest over the smallest: {growth:.2f}x")
    adding = seconds["add, one sheet"][-1] / seconds["add, one sheet"][0]
    print(f"adding one sheet, the largest over the smallest: {adding:.2f}x")
    print(f"a sheet: {size_kb:.0f} KB")
    return int(growth > MOST_GROWTH or adding > MOST_ADDING_GROWTH)


if __name__ == "__main__":
    sys.exit(main())
