"""Time the workbench as a browser meets it, with a small and a large case and collection.

    python benchmarks/speed/workbench.py [--large 300] [--collection 2000] [--keep FOLDER]

The cases have 20 and 300 simulated two-sided sheets, and the collections 20 and 2,000, which are
made as in study_scale.py. A page's time includes its pictures, six at a time.
"""

import argparse
import html
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlencode, urljoin
from urllib.request import ProxyHandler, build_opener

from against_release import Work
from commands import HERE, machine
from study_scale import build

SMALL, PICTURES_AT_ONCE, REFRESH_S = 20, 6, 0.5


def fetch(address: str, **form: str) -> bytes:
    data = urlencode(form).encode() if form else None
    with build_opener(ProxyHandler({})).open(address, data) as answer:
        return answer.read()


def show(address: str) -> None:
    sources = re.findall(r'<img [^>]*src="([^"]+)"', fetch(address).decode())
    with ThreadPoolExecutor(PICTURES_AT_ONCE) as threads:
        list(threads.map(fetch, (urljoin(address, html.unescape(s)) for s in sources)))


def wait(address: str) -> None:
    while b"data-running" in fetch(address):
        time.sleep(REFRESH_S)


def steps(lab: Path) -> Iterator[str]:
    """Do one step after the other, and yield the name of each when it is done."""
    command = [sys.executable, "-m", "paperstruct", "workbench", lab, "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            show(home := server.stdout.readline().strip())
            yield "start, and show the first page"
            show(f"{home}collection/")
            yield "show the collection"
            show(f"{home}collection/source?name=source1")
            yield "show a source"
            fetch(f"{home}cases", title="A")
            fetch(f"{home}case/A/pick", path="scans")
            wait(case := f"{home}case/A/")
            yield "add the case's sheets, and look at them"
            show(case)
            yield "show the case"
            for question in ("leads", "pages"):
                fetch(f"{case}ask", question=question)
                wait(case)
                yield f"ask for {question}"
            show(f"{case}result/2/")
            yield "show the result"
        finally:
            server.terminate()


def timed(work: Work, sheets: int, collection: int) -> dict[str, float]:
    if not (database := work.folder / f"{collection}.db").exists():
        build(database, collection)
    lab, seconds = work.scratch(), {}
    shutil.copytree(work.scans(sheets), lab / "scans")
    shutil.copy(database, lab / "reference.db")
    start = time.perf_counter()
    for step in steps(lab):
        seconds[step] = time.perf_counter() - start - sum(seconds.values())
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--large", type=int, default=300)
    parser.add_argument("--collection", type=int, default=2000)
    parser.add_argument("--keep", type=Path, help="for the input, which a later run uses again")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        work = Work(options.keep or Path(temporary), None)
        work.compare(HERE)  # so that the score is compiled
        small, large = timed(work, SMALL, SMALL), timed(work, options.large, options.collection)
    rows = (f"| {step} | {small[step]:.2f} s | {large[step]:.2f} s |" for step in small)
    print(f"{machine()}\n\n| step | small | large |", "|---" * 3 + "|", *rows, sep="\n")


if __name__ == "__main__":
    main()
