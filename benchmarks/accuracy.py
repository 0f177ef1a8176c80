"""Cllr_min over all pairs of sheets, for all four methods, on any manifests or folders.

    python benchmarks/accuracy.py MANIFEST... [--no-clean]

Each goes through a database, as with `add` and `scores`. Sheets that cannot be compared stay in
the pairs, so that refusing hard sheets improves nothing.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from paperstruct import Database, Settings, add_scans
from paperstruct.evidence import cllr_min
from paperstruct.scoring import METHODS, score_matrix


def study(path: Path, settings: Settings) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        report = add_scans(Path(folder, "study.db"), [path], settings=settings)
        if report.failed:
            raise SystemExit(f"{path}: {report.failed} file(s) failed; see `paperstruct add`")
        with Database(Path(folder, "study.db")) as db:
            sheets = [db.sheet(entry) for entry in db.entries()]
            sources = np.array([entry.source for entry in db.entries()])
    i, j = np.triu_indices(len(sheets), 1)
    row = [path.parent.name if path.is_file() else path.name, str(len(sheets))]
    for name, method in METHODS.items():
        scores = score_matrix(sheets, name)[i, j] * (-1 if method.lower_is_alike else 1)
        row.append(f"{cllr_min(scores, sources[i] == sources[j]):.3f}")
    return [*row, f"{np.mean([bool(sheet.problems) for sheet in sheets]):.0%}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("paths", nargs="+", type=Path)
    parser.add_argument("--no-clean", action="store_true")
    arguments = parser.parse_args()
    header = ["collection", "sheets", *METHODS, "cannot be compared"]
    print(f"| {' | '.join(header)} |\n{'|---' * len(header)}|")
    for path in arguments.paths:
        row = study(path.resolve(), Settings(clean=not arguments.no_clean))
        print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
