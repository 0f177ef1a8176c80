"""How building and searching grow from 10 to 1,000 to 10,000 two-sided sheets.

    python benchmarks/database_scale.py [FOLDER]

4 GB is written to FOLDER (default: the temporary folder) and deleted again.

A signature costs the same whatever the database holds, and 22,000 of them would hide everything
else. So `add` runs on placeholder files here, and its workers hand back signatures that were made
beforehand from 40 simulated sheets. Finding, hashing, checking and storing are the real thing, and
so is each `search` command. Exits with 1 if a target is missed.
"""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import nullcontext
from pathlib import Path
from unittest import mock

from paperstruct.bench.machine import describe_machine
from paperstruct.database import add_scans, file_sha256
from paperstruct.database.codec import Encoded, encode
from paperstruct.database.worker import Result
from paperstruct.features import make_signature
from paperstruct.hashing import Stamp
from paperstruct.pools import Pool
from paperstruct.scan import scan_from_array
from paperstruct.simulate import simulate_sheet, write_scan

SIZES = (10, 1000, 10_000)
STOCKS = 40
DPI = 600
SIDES = ("front", "back")
NOISE = 1.2  # linear growth gives 10, and single timings of a disk vary by this much


def build(folder: Path, sheets: int, signatures: list[Encoded]) -> tuple[float, float]:
    """Seconds for the first run, and for a second over the same files."""
    for number in range(2 * sheets):
        sheet, side = divmod(number, 2)
        file = folder / f"source{sheet // 5}" / f"sheet{sheet % 5}_{SIDES[side]}.tif"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(str(number))

    os.sync()  # so that no commit waits for earlier writing

    def submit(job):
        file = job.args[0].file.file
        signature = signatures[int(file.read_text()) % len(signatures)]
        return lambda: Result(file_sha256(file), Stamp.of(file), signature)

    times = []
    with mock.patch(
        "paperstruct.database.build.open_pool", lambda *where: nullcontext(Pool(submit, 2))
    ):
        for expected in (2 * sheets, 0):
            start = time.perf_counter()
            assert add_scans(folder.with_suffix(".db"), folder).added == expected
            times.append(time.perf_counter() - start)
    return times[0], times[1]


def command_s(*arguments: object) -> float:
    start = time.perf_counter()
    command = [sys.executable, "-m", "paperstruct", *map(str, arguments)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def main() -> int:
    print(describe_machine())
    signatures = [
        encode(make_signature(scan_from_array(pixels, dpi=DPI), side=side))
        for stock in range(STOCKS)
        for side, pixels in zip(SIDES, simulate_sheet(stock, dpi=DPI), strict=True)
    ]
    seconds: dict[str, list[float]] = {}
    with tempfile.TemporaryDirectory(dir=sys.argv[1] if sys.argv[1:] else None) as name:
        folder = Path(name)
        for side, pixels in zip(SIDES, simulate_sheet(0, 1, dpi=DPI), strict=True):
            query = write_scan(folder / f"query_{side}.tif", pixels, DPI)
        builds = [build(folder / str(size), size, signatures) for size in SIZES]
        # The short build runs before and after the long one, so that both meet the same load.
        again = build(folder / "again", SIZES[1], signatures)
        builds[1] = (builds[1][0] + again[0]) / 2, (builds[1][1] + again[1]) / 2
        seconds["add"], seconds["add, unchanged"] = map(list, zip(*builds, strict=True))
        databases = [folder / f"{size}.db" for size in SIZES]
        for method in ("peaks", "1d", "2d"):
            rounds = [
                [command_s("search", db, query, "--method", method) for db in databases]
                for _ in range(3)
            ]
            seconds[f"search, {method}"] = [min(times) for times in zip(*rounds, strict=True)]
        size_kb = databases[-1].stat().st_size / SIZES[-1] / 1000

    print(f"{'seconds at':16}{''.join(f'{size:9,}' for size in SIZES)}  growth from 1,000")
    for what, times in seconds.items():
        print(f"{what:16}{''.join(f'{t:9.2f}' for t in times)}  {times[2] / times[1]:.1f}x")
    whole = seconds["search, peaks"][2] / seconds["search, peaks"][0]
    print(f"default search at 10,000 over 10: {whole:.2f}x (at most 4x)")
    print(f"a sheet: {size_kb:.0f} KB (at most 400)")
    linear = all(times[2] / times[1] <= 10 * NOISE for times in seconds.values())
    return int(not linear or whole > 4 or size_kb > 400)


if __name__ == "__main__":
    sys.exit(main())
