"""What is wrong with a collection: misfiled and repeated sheets, a scanner's peaks, lost scans."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from paperstruct.casework.audit.findings import Finding, FindingWriter
from paperstruct.casework.audit.instrument import instrument_peaks
from paperstruct.casework.audit.misfiling import Filing
from paperstruct.database import Entry, Repeat, StoredSide
from paperstruct.database.database import Database, DatabaseLike, opened
from paperstruct.database.duplicates import repeats
from paperstruct.display import Shown
from paperstruct.errors import ScanError
from paperstruct.pools import Executor
from paperstruct.progress import Progress, silent
from paperstruct.scoring import DEFAULT_METHOD, Scores, Stack, get_method
from paperstruct.scoring.normalisation import collection_scores

__all__ = ["Audit", "Finding", "audit"]


@dataclass(frozen=True)
class Audit(Shown, shows="sheets sources findings simulated"):
    """A collection's findings, and what they rest on."""

    findings: tuple[Finding, ...]
    sheets: int
    sources: int
    not_scored: tuple[str, ...]  # sheets with too little structure to be found misfiled
    outdated: tuple[str, ...]  # sheets with older signatures, in which no piece can be known
    simulated: bool
    digest: str

    def describe(self) -> dict[str, Any]:
        return {
            "findings": [finding.describe() for finding in self.findings],
            "sheets": self.sheets,
            "sources": self.sources,
            "not_scored": self.not_scored,
            "outdated": self.outdated,
            "demonstration": self.simulated,
            "digest": self.digest,
        }


def audit(
    database: DatabaseLike,
    *,
    scans: bool = True,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Audit:
    """Check a collection's sheets against the sources that they are filed under.

    Parameters
    ----------
    database
        A file, or a `Database` that is open. It is only read.
    scans
        Whether to read every scan, and name those that are missing or have changed.
    workers, scheduler
        How many cores to use (default: all), or the address of a dask cluster.
    progress
        Is given a line of text at each step.

    Returns
    -------
    Audit
        Its `findings` come in the order in which their remedies can be run.
    """
    method, executor = get_method(DEFAULT_METHOD), Executor(workers, scheduler, progress)
    with opened(database) as db:
        everything, again = db.entries(), repeats(db)
        entries = [entry for entry in everything if not entry.problems]
        stack, sources = db.stack(method.part, entries), [entry.source for entry in entries]
        scores = collection_scores(method, stack, sources, executor).normalised
        lost = _missing_scans(db, Executor(workers, progress=progress)) if scans else ()
        return Audit(
            findings_of(db, entries, stack, scores, again) + lost,
            len(everything),
            len({entry.source for entry in everything}),
            tuple(entry.name for entry in everything if entry.problems),
            tuple(entry.name for entry in everything if entry.obsolete),
            any(entry.simulated for entry in everything),
            db.digest(),
        )


def _missing_scans(database: Database, executor: Executor) -> tuple[Finding, ...]:
    def fault(side: StoredSide) -> str | None:
        try:
            database.find_scan(side)
        except ScanError as error:
            return str(error)
        return None

    sides = [(entry, side) for entry in database.entries() for side in entry.sides]
    jobs = (partial(fault, side) for _, side in sides)
    faults = executor.results("checking scans", jobs, len(sides), threads=True)
    say = FindingWriter(database.path, ()).missing_scan
    return tuple(say(*side, why) for side, why in zip(sides, faults, strict=True) if why)


def findings_of(
    database: Database,
    entries: Sequence[Entry],
    stack: Stack,
    scores: Scores,
    repeats: Sequence[Repeat],
) -> tuple[Finding, ...]:
    """Audit sheets that can be compared, from their marks and their collection scores.

    Each one's own `source` counts, whatever a study groups it by. `repeats` need not be among them.
    """
    say = FindingWriter(database.path, database.entries())
    names = list(dict.fromkeys(entry.source for entry in entries))
    numbers = {name: number for number, name in enumerate(names)}
    filing = Filing(scores, [numbers[entry.source] for entry in entries])
    found = [say.same_piece(r.entry, r.of) for r in _leave_out(repeats, entries, filing)]
    found += [say.misfiled(entries[s.row], names[s.other], s) for s in filing.refile_strays()]
    alike = (say.look_alike(names[p.first], names[p.second], p) for p in filing.alike_pairs())
    found += filter(None, alike)
    rows = np.flatnonzero(filing.source_of >= 0)
    if rows.size and (peaks := instrument_peaks(stack.data["marks"][rows], filing.source_of[rows])):
        found.append(say.instrument(peaks))
    return tuple(found)


def _leave_out(
    repeats: Sequence[Repeat], entries: Sequence[Entry], filing: Filing
) -> Iterator[Repeat]:
    """Keep one sheet of each piece: the best, in a source that it does not contradict."""
    rows = {entry: row for row, entry in enumerate(entries)}
    pieces = defaultdict(list)
    for repeat in repeats:
        pieces[repeat.of].append(repeat.entry)
    for best, others in pieces.items():
        piece = [best, *others]
        scored = [rows[entry] for entry in piece if entry in rows]
        fits = {entries[row]: np.nan_to_num(filing.own_fit(row, scored)) for row in scored}
        source = max(fits, key=fits.__getitem__, default=best).source
        kept = next(entry for entry in piece if entry.source == source)
        for entry in piece:
            if entry != kept:
                if entry in rows:
                    filing.leave_out(rows[entry])
                yield Repeat(entry, kept)
