"""Time every command on a small and a large input, as a process and as a call in a warm one.

    python benchmarks/speed/every_command.py [--large 300] [--keep FOLDER]

The inputs are 20 and 300 simulated two-sided sheets of 5 cm at 600 dpi. Each command starts without
the work that an earlier one kept. Exits with 1 if a report takes 20 MB, or 1 GB to make.
workbench.py times the workbench.
"""

import argparse
import io
import shutil
import sys
import tempfile
import time
from contextlib import chdir, redirect_stdout
from pathlib import Path

from against_release import Work, write_sheet
from commands import HERE, machine, run

from paperstruct.cli import main as paperstruct

SMALL, OTHER_SHEETS = 20, 5000  # the case's sheets are numbered from there on
COMMANDS = (
    "inspect LETTER",
    "compare LETTER PACK",
    "compare LETTER PACK --database DB --report r.html",
    "replay r.json",
    "bundle r.json --out r.zip",
    "case SHEETS PACK --report case.html",
    "pages SHEETS --report pages.html",
    "search DB LETTER",
    "search DB SHEETS",
    "list DB",
    "log DB",
    "scores DB --out scores.csv",
    "evaluate scores.csv",
    "audit DB",
    "calibrate DB --out calibration.json",
    "validate DB --report validation.html",
    "add DB LETTER",
    "relabel DB source1 --label brand=A --reason timing",
    "remove DB source2 sheet0 --reason timing",
    "upgrade DB",
    "simulate new --sources SOURCES --sheets 5",
    "bench SHEETS --rounds 1 --search-sheets SEARCHED",
)


def time_commands(work: Work, sheets: int, as_call: bool) -> dict[str, str]:
    scans, case, cells = work.scans(sheets), work.folder / "case", {}
    if not case.exists():
        for number in range(OTHER_SHEETS, OTHER_SHEETS + 4):
            write_sheet(case, 600, number)
        [pack] = case.iterdir()
        for file in pack.glob("sheet0_*"):
            shutil.move(file, case)
        pack.rename(case / "pack")
    database = work.database(scans, HERE)
    names = {"LETTER": case / "sheet0_front.tif", "PACK": case / "pack"}
    names |= {"DB": database, "SHEETS": scans, "SOURCES": sheets // 5, "SEARCHED": 3000 * sheets}
    with chdir(database.parent):
        for command in COMMANDS:
            arguments = [str(names.get(word, word)) for word in command.split()]
            database.with_name(f"{database.name}.cache").unlink(missing_ok=True)
            if as_call:
                start = time.perf_counter()
                with redirect_stdout(io.StringIO()):
                    paperstruct(arguments, standalone_mode=False)
                cells[command] = f"{time.perf_counter() - start:.2f} s"
                continue
            cost = run(*arguments)
            cells[command] = f"{cost.seconds:.1f} s, {cost.peak_mb:.0f} MB"
            if "--report" in arguments:
                size_mb = Path(arguments[-1]).stat().st_size / 1e6
                over = " OVER" * (size_mb > 20 or cost.peak_mb > 1000)
                cells[command] += f"; report {size_mb:.1f} MB{over}"
    return cells


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--large", type=int, default=300)
    parser.add_argument("--keep", type=Path, help="for the input, which a later run uses again")
    options = parser.parse_args()
    print(f"{machine()}\n\n| command | {SMALL} sheets | as a call | {options.large} | as a call |")
    with tempfile.TemporaryDirectory() as temporary:
        work = Work(options.keep or Path(temporary), None)
        time_commands(work, SMALL, True)  # so that all is compiled and imported
        columns = [
            time_commands(work, sheets, as_call)
            for sheets in (SMALL, options.large)
            for as_call in (False, True)
        ]
    rows = [f"| `{c}` | {' | '.join(column[c] for column in columns)} |" for c in COMMANDS]
    print("|---" * 5 + "|", *rows, sep="\n")
    return int(any("OVER" in row for row in rows))


if __name__ == "__main__":
    sys.exit(main())
