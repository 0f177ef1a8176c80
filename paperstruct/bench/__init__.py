"""The published algorithms and ours, timed side by side in one run."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

from paperstruct.bench import comparison, extraction
from paperstruct.bench.machine import describe_machine, peak_memory_mb
from paperstruct.bench.timing import Task, Timing
from paperstruct.casework.validation import Validation, validate
from paperstruct.database.database import DatabaseLike, opened
from paperstruct.display import Shown
from paperstruct.errors import ScanError, SettingsError
from paperstruct.features import Sheet, make_signature, read_sheet
from paperstruct.progress import Count, Progress, silent
from paperstruct.scan import SheetFiles, find_sheets, read_side, scan_from_array
from paperstruct.scoring import METHODS, MethodLike, beside_built_in
from paperstruct.scoring.published.as_printed import AS_PRINTED
from paperstruct.simulate import simulate_sheet

__all__ = ["BenchResult", "Task", "Timing", "repeat_study", "run_bench"]

_TIMED_SHEETS = 4  # six pairs, each of which takes the exhaustive search a second
_ROUNDS = 3
_PUBLISHED_SIZES_MM = 10.0, 20.0, 30.0, 50.0
_SIMULATED_DPI = 600
# Methods are compared on 630 pairs, which take a slow one seconds. The samples are small because
# on large simulated ones nearly every method has a cost of 0.
_STUDY_SOURCES, _STUDY_SHEETS, _STUDY_SIZE_MM = 12, 3, 15.0


@dataclass(frozen=True)
class BenchResult(Shown, shows="tasks scans"):
    """The timings of each task, and the machine that they were taken on."""

    machine: Mapping[str, str]
    scans: tuple[Path, ...]  # the user's own that were used; none if the scans were simulated
    tasks: tuple[Task, ...]
    peak_memory_mb: float | None  # of the whole process

    def describe(self) -> dict[str, Any]:
        """Return what `--json` prints, as plain data."""
        return asdict(self) | {"scans": list(map(str, self.scans))}


def run_bench(
    paths: str | os.PathLike[str] | Iterable[str | os.PathLike[str]] = (),
    *,
    methods: Sequence[MethodLike] = (),
    dpi: float | None = None,
    rounds: int = _ROUNDS,
    search_sheets: int = 100_000,
    progress: Progress = silent,
) -> BenchResult:
    """Time the published algorithms beside ours.

    Parameters
    ----------
    paths
        Scans, folders or manifests, of which the first four sheets are used. By default the scans
        are simulated.
    methods
        Your own. They add a task in which they and the built-in ones score up to 36 sheets.
    dpi
        Pixels per inch, in place of what the file states: one number, or x and y.
    rounds
        How often each is timed. The best time counts.
    search_sheets
        The size of the collection in the 1D search.
    progress
        Is given a line of text at each step.

    Returns
    -------
    BenchResult
        Its times are in seconds.
    """
    if min(rounds, search_sheets) < 1:
        raise SettingsError("rounds and search_sheets must be 1 or more")
    chosen = beside_built_in([*methods, *METHODS])
    machine = describe_machine()
    given = [Path(p) for p in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    own = _own_sheets(given, dpi) if given else []
    own = own[: _STUDY_SOURCES * _STUDY_SHEETS if methods else _TIMED_SHEETS]
    read = [read_sheet(files) for files in own]
    sheets = _two_sided(read[:_TIMED_SHEETS]) or _simulated(_TIMED_SHEETS // 2, 2)
    steps: list[Callable[[int], Task]] = [
        partial(extraction.time_scan, read_side(own[0].sides[0]))
        if own
        else extraction.time_simulated,
        *comparison.tasks(sheets),
        partial(comparison.time_search, sheets, search_sheets),
    ]
    if methods:  # first, so that a fault in one shows at once
        study = read or _simulated(_STUDY_SOURCES, _STUDY_SHEETS, _STUDY_SIZE_MM)
        sources = [files.source for files in own] or [sheet.name for sheet in study]
        steps.insert(0, partial(comparison.time_methods, study, sources, chosen))
    tasks = []
    for done, step in enumerate(steps):
        progress(Count("timing tasks", done, len(steps)))
        tasks.append(step(rounds))
    scans = tuple(side.file for files in own for side in files.sides)
    return BenchResult(machine, scans, tuple(tasks), peak_memory_mb())


def repeat_study(
    database: DatabaseLike,
    *,
    methods: Sequence[MethodLike] = (),
    sizes_mm: Sequence[float] = (),
    progress: Progress = silent,
    **options: Any,
) -> Validation:
    """Repeat the study of Berger and Ramos (2012), with its methods as printed, and time them.

    Parameters
    ----------
    database, progress, **options
        As for `validate`. The scans are read again, without cleaning.
    methods
        To study beside the published three.
    sizes_mm
        In place of the published 10, 20, 30 and 50.

    Returns
    -------
    Validation
        With the `times` of each way to compare the first four sheets.
    """
    methods, sizes_mm = [*AS_PRINTED, *methods], sizes_mm or _PUBLISHED_SIZES_MM
    with opened(database) as db:
        study = validate(db, methods=methods, sizes_mm=sizes_mm, progress=progress, **options)
        sheets = _two_sided([db.sheet(entry) for entry in db.entries()[:_TIMED_SHEETS]])
    progress("timing the comparisons")
    return replace(study, times=tuple(task(_ROUNDS) for task in comparison.tasks(sheets)))


def _own_sheets(paths: list[Path], dpi: float | None) -> list[SheetFiles]:
    found = find_sheets(paths, dpi=dpi)
    if found.failed:
        raise ScanError(found.failed[0][1])
    if len(found.sheets) < 2:
        raise ScanError(
            f"{', '.join(map(str, paths))}: a comparison needs two sheets;"
            " name more scans, or none to use simulated ones"
        )
    return list(found.sheets)


def _two_sided(sheets: Sequence[Sheet]) -> list[Sheet]:
    """Repeat each lone side, so that every pair of sheets is the same amount of work."""
    return [Sheet(sheet.name, (sheet.sides[0], sheet.sides[-1])) for sheet in sheets]


def _simulated(sources: int, each: int, size_mm: float = 50.0) -> list[Sheet]:
    """Simulate `each` sheets of every source, named for their source."""
    sheets = []
    for stock, number in product(range(sources), range(each)):
        scans = simulate_sheet(stock, number, size_mm=size_mm, dpi=_SIMULATED_DPI)
        sides = (make_signature(scan_from_array(pixels, dpi=_SIMULATED_DPI)) for pixels in scans)
        sheets.append(Sheet(f"simulated {stock + 1}", tuple(sides)))
    return sheets
