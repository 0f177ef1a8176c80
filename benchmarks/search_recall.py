"""How many of a full scan's best hits the default method's shortlist keeps.

    python benchmarks/search_recall.py DB [--sheets 10000] [--queries 30] [--top 10]

A database with fewer sheets is filled up with decoys: its own sheets, turned and rescaled
by up to 20% along each axis, as other machines would leave them.
"""

import argparse
import time
from dataclasses import replace
from functools import partial

import numpy as np

from paperstruct import Database
from paperstruct.features.ceiling import REACH, SHAPE
from paperstruct.scoring import METHODS, Method, Reads, Stack
from paperstruct.scoring.search import search_rows


def filled(stack: Stack, size: int, rng: np.random.Generator) -> Stack:
    decoys = stack[rng.integers(len(stack), size=max(0, size - len(stack)))]
    y, x = np.indices(SHAPE, np.float32)
    cells = x - REACH + 1j * y
    for sheet in decoys.data:
        wider, taller = rng.uniform(0.8, 1.2, 2)
        turn, marks = np.exp(1j * rng.uniform(0, np.pi)), sheet["marks"]
        moved = (wider * marks["fx"] + 1j * taller * marks["fy"]) * turn
        marks["fx"], marks["fy"] = moved.real, moved.imag
        origin = (cells / turn).real / wider + 1j * (cells / turn).imag / taller
        origin *= np.where(origin.imag < 0, -1, 1)
        rows = np.rint(origin.imag).astype(int).clip(0, SHAPE[0] - 1)
        columns = np.rint(origin.real + REACH).astype(int).clip(0, SHAPE[1] - 1)
        sheet["ceiling"] = sheet["ceiling"][:, rows, columns]
    return Stack(np.vstack([stack.data, decoys.data]), np.append(stack.two_sided, decoys.two_sided))


def searched(method: Method, stack: Stack, query: int, others: np.ndarray, top: int) -> np.ndarray:
    def load(part: Reads, rows: np.ndarray) -> Stack:
        data = stack.data if part == method.part else stack.data[part]
        return Stack(data, stack.two_sided)[rows]

    asked = partial(load, rows=np.array([query]))
    return search_rows(
        method, asked, lambda part, rows: load(part, others[rows]), len(others), top
    )[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("database")
    parser.add_argument("--sheets", type=int, default=10_000)
    parser.add_argument("--queries", type=int, default=30)
    parser.add_argument("--top", type=int, default=10)
    arguments = parser.parse_args()
    rng, method, top = np.random.default_rng(0), METHODS["peaks"], arguments.top
    with Database(arguments.database) as db:
        own = db.stack(method.part, [entry for entry in db.entries() if not entry.problems])
    stack = filled(own, arguments.sheets, rng)

    kept, seconds = [], np.zeros(2)
    for row in rng.permutation(len(own))[: arguments.queries]:
        others = np.delete(np.arange(len(stack)), row)
        start = time.perf_counter()
        shortlisted = searched(method, stack, row, others, top)
        middle = time.perf_counter()
        full = searched(replace(method, shortlist=None), stack, row, others, top)
        seconds += middle - start, time.perf_counter() - middle
        kept += np.isin(full, shortlisted).tolist()
    print(f"{len(stack)} sheets: {sum(kept)} of {len(kept)} hits kept ({np.mean(kept):.1%}),")
    print(f"at {seconds[1] / seconds[0]:.1f} times the speed of a full scan")


if __name__ == "__main__":
    main()
