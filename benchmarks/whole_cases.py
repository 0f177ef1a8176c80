"""The LRs of `compare --database`, on cases made from a collection without their own sources.

    python benchmarks/whole_cases.py DB [--seed N]

Sources with two sheets or more are paired at random, never with their kin. Of each, one sheet is
drawn as the questioned one and the rest are its known sheets. A pair of sources gives two true
cases and two false ones, with both sources excluded from the collection. The scans are read again.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from paperstruct import Database, compare_case
from paperstruct.database import Entry
from paperstruct.evidence import cllr


def paired(database: Database, seed: int) -> Iterator[tuple[list[Entry], list[Entry]]]:
    """An odd source out is paired with one that has served already."""
    rng, by_source = np.random.default_rng(seed), defaultdict(list)
    for row in rng.permutation(len(database.entries())):
        by_source[database.entries()[row].source].append(database.entries()[row])
    repeated = [sheets for sheets in by_source.values() if len(sheets) > 1]
    waiting = [repeated[row] for row in rng.permutation(len(repeated))]
    while waiting:
        first = waiting.pop()
        kin = first[0].labels.get("kin")
        others = (s for s in (*waiting, *repeated) if s is not first)
        second = next(s for s in others if not kin or s[0].labels.get("kin") != kin)
        waiting = [sheets for sheets in waiting if sheets is not second]
        yield first, second


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("database", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    cases = []
    with Database(arguments.database) as database:
        for pair in paired(database, arguments.seed):
            known = {sheets[0].source: [entry.files for entry in sheets[1:]] for sheets in pair}
            questioned = [sheets[0].files for sheets in pair]
            found = compare_case(questioned, known, database=database, exclude=list(known))
            for r in found.results:
                same = r.questioned.startswith(f"{r.known}/")
                cases.append((np.nan if r.log10_lr is None else r.log10_lr, same))
                why = r.problem or "; ".join(r.comparison.objections)
                print(f"{r.questioned} on {r.known}: {cases[-1][0]:.2f} {why}", flush=True)
    log10_lrs, same = np.array(cases).T
    given = np.isfinite(log10_lrs)
    log10_lrs, same = log10_lrs[given], same[given].astype(bool)
    misleading = np.where(same, -log10_lrs, log10_lrs) > 1
    print(
        f"{given.sum()} of {len(cases)} cases get an LR ({given.mean():.0%}), with Cllr"
        f" {cllr(log10_lrs, same):.3f}; {misleading.sum()} mislead by more than 10 to 1"
    )


if __name__ == "__main__":
    main()
