"""How many of a full scan's best hits the default method's shortlist keeps.

    python benchmarks/search_recall.py DB [--sheets 10000] [--queries 30] [--top 10]

A database with fewer sheets is filled up with decoys: its own sheets' marks, turned and rescaled
by up to 20% along each axis, as other machines would leave them.
"""

import argparse
import time

import numpy as np

from paperstruct import Database
from paperstruct.scoring import METHODS, Method, Stack
from paperstruct.scoring.search import search_rows


def filled(stack: Stack, size: int, rng: np.random.Generator) -> Stack:
    decoys = stack[rng.integers(len(stack), size=max(0, size - len(stack)))]
    shape = (len(decoys), 1, 1)
    x, y = (decoys.data[..., axis] * rng.uniform(0.8, 1.2, shape) for axis in (0, 1))
    turned = (x + 1j * y) * np.exp(1j * rng.uniform(0, np.pi, shape))
    decoys.data[..., 0], decoys.data[..., 1] = turned.real, turned.imag
    return Stack(np.vstack([stack.data, decoys.data]), np.append(stack.two_sided, decoys.two_sided))


def searched(method: Method, query: Stack, stack: Stack, top: int) -> np.ndarray:
    return search_rows(method, lambda part: query, lambda part, rows: stack[rows], len(stack), top)[
        0
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("database")
    parser.add_argument("--sheets", type=int, default=10_000)
    parser.add_argument("--queries", type=int, default=30)
    parser.add_argument("--top", type=int, default=10)
    arguments = parser.parse_args()
    rng, method, top = np.random.default_rng(0), METHODS["peaks"], arguments.top
    with Database(arguments.database) as db:
        own = db.stack("marks", [entry for entry in db.entries() if not entry.problems])
    stack = filled(own, arguments.sheets, rng)

    kept, seconds = [], np.zeros(2)
    for row in rng.permutation(len(own))[: arguments.queries]:
        query, others = stack[row : row + 1], stack[np.delete(np.arange(len(stack)), row)]
        start = time.perf_counter()
        shortlisted = searched(method, query, others, top)
        middle = time.perf_counter()
        full = np.argsort(-method.scores(query, others)[0], kind="stable")[:top]
        seconds += middle - start, time.perf_counter() - middle
        kept += np.isin(full, shortlisted).tolist()
    print(f"{len(stack)} sheets: {sum(kept)} of {len(kept)} hits kept ({np.mean(kept):.1%}),")
    print(f"at {seconds[1] / seconds[0]:.1f} times the speed of a full scan")


if __name__ == "__main__":
    main()
