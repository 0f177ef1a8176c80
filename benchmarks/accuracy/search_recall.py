"""How many of a full scan's best hits the default method's shortlist keeps, and what it costs.

    python search_recall.py DB [--sheets 10000] [--queries 30] [--first-stage 1000000]

A database with fewer sheets is filled up with decoys: its own sheets, turned and rescaled by up to
20% along each axis, as other machines would leave them. The queries are its own sheets, each left
out of its own search. `--first-stage` also times the ranking of so many sheets' marks in memory,
which takes 4 GB for a million.

It first says how often a search of DB itself finds something like the query, with and without the
query's source. Sources with the query's label `kin` are left out, since they may share its stock.
"""

import argparse
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import cv2
import numpy as np

from paperstruct import Database
from paperstruct.database import Entry
from paperstruct.features.spectrum.detection_limit import RADIUS_CELLS, SHAPE
from paperstruct.scoring import METHODS, Method, Reads, Stack
from paperstruct.scoring.search import search_rows

METHOD = METHODS["peaks"]


def filled(stack: Stack, size: int, rng: np.random.Generator) -> Stack:
    every = stack[np.append(np.arange(len(stack)), rng.integers(len(stack), size=size))]
    every = every[: max(size, len(stack))]
    y, x = np.indices(SHAPE, np.float32)
    cells = x - RADIUS_CELLS + 1j * y
    for sheet in every.data[len(stack) :]:
        wider, taller = rng.uniform(0.8, 1.2, 2).tolist()
        turn, marks = complex(np.exp(1j * rng.uniform(0, np.pi))), sheet["marks"]
        moved = (wider * marks["fx"] + 1j * taller * marks["fy"]) * turn
        marks["fx"], marks["fy"] = moved.real, moved.imag
        origin = cells * turn.conjugate()
        x, y = origin.real * np.sign(origin.imag) / wider + RADIUS_CELLS, abs(origin.imag) / taller
        for ceiling in sheet["ceiling"]:
            ceiling[:] = cv2.remap(ceiling, x, y, cv2.INTER_NEAREST, None, cv2.BORDER_REPLICATE)
    return every


def searched(method: Method, stack: Stack, query: int, top: int) -> np.ndarray:
    def load(part: Reads, rows: np.ndarray) -> Stack:
        data = stack.data if part == method.part else stack.data[part]
        return Stack(data, stack.two_sided)[rows]

    asked, others = partial(load, rows=np.array([query])), np.delete(np.arange(len(stack)), query)
    [(rows, _)] = search_rows(
        method, [asked], lambda part, rows: load(part, others[rows]), len(others), top
    )
    return rows[:top]


def report_likeness(entries: Sequence[Entry], stack: Stack) -> None:
    sources = np.array([entry.source for entry in entries])
    kin = np.array([entry.labels.get("kin") or entry.source for entry in entries])
    alike = METHOD.scores(stack, stack) > METHOD.chance_level(len(set(sources)))
    fellows = np.equal.outer(sources, sources) & ~np.eye(len(sources), dtype=bool)
    strangers = ~np.equal.outer(kin, kin)
    present = (alike & (fellows | strangers)).any(axis=1)[fellows.any(axis=1)]
    absent = (alike & strangers).any(axis=1)
    print(f"something is like the query, with its source: {present.sum()} of {len(present)}")
    print(f"something is like the query, without it: {absent.sum()} of {len(absent)}")


def report_recall(stack: Stack, queries: np.ndarray, top: int) -> None:
    kept, seconds = [], np.zeros(2)
    searched(METHOD, stack, 0, top)  # which compiles what is not yet
    for row in queries:
        start = time.process_time()
        shortlisted = searched(METHOD, stack, row, top)
        middle = time.process_time()
        full = searched(replace(METHOD, shortlist=None), stack, row, top)
        seconds += middle - start, time.process_time() - middle
        kept += np.isin(full, shortlisted).tolist()
    print(f"{len(stack):,} sheets: {sum(kept)} of {len(kept)} hits kept ({np.mean(kept):.1%}),")
    print(f"at {seconds[1] / seconds[0]:.1f} times the speed of a full scan")


def report_first_stage(stack: Stack, size: int) -> None:
    marks = Stack(stack.data["marks"], stack.two_sided)
    step = METHOD.sheets_per_read
    for sheets in (size // 10, size):
        many, start = marks[np.arange(sheets) % len(marks)], time.process_time()
        reads = (many[first : first + step] for first in range(0, sheets, step))
        np.argsort(-np.concatenate([METHOD.shortlist.rough_scores(marks[:1], r) for r in reads]))
        print(f"first stage, {sheets:,} sheets: {time.process_time() - start:.2f} s on one core")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("database")
    parser.add_argument("--sheets", type=int, default=10_000)
    parser.add_argument("--queries", type=int, default=30)
    parser.add_argument("--top", type=int, default=10)
    parser.add_argument("--first-stage", type=int, metavar="SHEETS")
    arguments, rng = parser.parse_args(), np.random.default_rng(0)
    with Database(arguments.database) as db:
        entries = [entry for entry in db.entries() if not entry.problems]
        own = db.stack(METHOD.part, entries)
    report_likeness(entries, own)
    stack = filled(own, arguments.sheets, rng)
    report_recall(stack, rng.permutation(len(own))[: arguments.queries], arguments.top)
    if arguments.first_stage:
        report_first_stage(stack, arguments.first_stage)


if __name__ == "__main__":
    main()
