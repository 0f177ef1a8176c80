"""A whole case: every questioned sheet against every known source."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import groupby
from typing import Any

from paperstruct.casework.calibration.case_reference import CaseReference, GivenScale, Population
from paperstruct.casework.comparison import MAX_KNOWN_SHEETS, CaseComparison, compare_items
from paperstruct.casework.examination import Examination, Procedure
from paperstruct.casework.exhibits.exhibit import Exhibit
from paperstruct.casework.exhibits.known_source import KnownSource, own_pieces
from paperstruct.casework.exhibits.reading import Given, Listing, Remarks, told_apart
from paperstruct.casework.exhibits.stocks import NEVER_APART_ABOVE
from paperstruct.casework.likelihood_ratio import Weighing
from paperstruct.casework.pages import MAX_PAGES, PageCheck, check_pages
from paperstruct.casework.versions import MethodVersions
from paperstruct.database import DatabaseLike
from paperstruct.display import Brief, Shown
from paperstruct.errors import InsufficientPaperError, ScanError
from paperstruct.features import Region, Settings
from paperstruct.pools import Executor
from paperstruct.progress import Count, Progress, silent
from paperstruct.scan.resolution import GivenDpi
from paperstruct.scoring import DEFAULT_METHOD, MethodLike, Stack, get_method

MAX_SHEETS = MAX_PAGES  # of either party


@dataclass(frozen=True, eq=False)
class CaseResult(Brief, shows="questioned known score log10_lr comparison.lr.at_bound problem"):
    """One questioned sheet against one known source. Without a `comparison`, `problem` says why."""

    questioned: str
    known: str
    comparison: CaseComparison | None
    problem: str | None = None

    @property
    def score(self) -> float | None:
        return self.comparison.score if self.comparison else None

    @property
    def log10_lr(self) -> float | None:
        return self.comparison.log10_lr if self.comparison else None

    def describe(self) -> dict[str, Any]:
        names = {"questioned": self.questioned, "known": self.known, "reason": self.problem}
        if self.comparison is None:
            return names | {"score": None, "log10_lr": None}
        left_out = [{"name": item.name, "reason": why} for item, why in self.comparison.left_out]
        return names | self.comparison.findings() | {"left_out": left_out}


@dataclass(frozen=True, eq=False)
class Case(Examination, Shown, shows="questioned results method complete simulated"):
    """The results of a case. `results` has the sources in turn for each questioned sheet."""

    results: tuple[CaseResult, ...]
    among_questioned: PageCheck  # by the default method
    known: tuple[Exhibit, ...]

    @property
    def questioned(self) -> tuple[Exhibit, ...]:
        return self.among_questioned.pages

    @property
    def exhibits(self) -> tuple[Exhibit, ...]:
        return *self.questioned, *self.known

    @property
    def weighings(self) -> list[tuple[str, Weighing]]:
        done = [(r, r.comparison.weighing) for r in self.results if r.comparison]
        return [(f"{r.questioned} against {r.known}", weighing) for r, weighing in done]

    @property
    def not_judged(self) -> list[tuple[str, tuple[str, ...]]]:
        known = [(f"{e.files.source}/{e.name}", e.problems) for e in self.known if e.problems]
        return [(e.name, e.problems) for e in self.questioned if e.problems] + known

    @property
    def closest(self) -> list[CaseComparison]:
        """Each questioned sheet's comparison with its most alike known source, if it has one."""
        done = [result.comparison for result in self.results if result.comparison]
        by_sheet = groupby(done, lambda found: found.questioned)
        return [max(group, key=lambda c: self.scorer.similarity(c.score)) for _, group in by_sheet]

    @property
    def complete(self) -> bool:
        """Whether every file was read, and every pair got all that was asked for."""
        unread = self.remarks.failed or any(e.error for e in self.exhibits)
        return not unread and all(
            r.comparison and not r.comparison.objections for r in self.results
        )

    def describe(self) -> dict[str, Any]:
        among = self.among_questioned.describe()
        return {
            **super().describe(),
            "results": [result.describe() for result in self.results],
            "questioned_groups": among["groups"],
            "questioned_scores": among["scores"],
            "questioned_repeats": among["repeats"],
            "not_judged": [{"name": name, "problems": why} for name, why in self.not_judged],
            "items": among["items"],
            "known": [exhibit.describe() for exhibit in self.known],
            "made_with": asdict(MethodVersions.of(self.scorer, self.among_questioned.scorer)),
        }


def compare_case(
    questioned: Given,
    known: Given | Mapping[str, Given],
    method: MethodLike = DEFAULT_METHOD,
    *,
    database: DatabaseLike | None = None,
    exclude: str | Sequence[str] = (),
    source_column: str = "source",
    max_sources: int | None = None,
    verbal_scale: GivenScale = None,
    settings: Settings | None = None,
    duplex: bool | None = None,
    questioned_dpi: GivenDpi | None = None,
    known_dpi: GivenDpi | None = None,
    questioned_region: Region | None = None,
    known_region: Region | None = None,
    workers: int | None = None,
    progress: Progress = silent,
) -> Case:
    """Compare each questioned sheet with each known source, and the questioned with each other.

    Parameters
    ----------
    questioned
        Scans, multi-page files, folders, manifests or `Sheet`s.
    known
        The sources: folders, a manifest's sources, multi-page files, or a mapping from each
        source's name to its sheets.
    method, database, exclude, source_column, max_sources, verbal_scale, settings, duplex
        As for `compare`.
    questioned_dpi, known_dpi, questioned_region, known_region, workers, progress
        As for `compare`.

    Returns
    -------
    Case
        With one of its `results` for each sheet and source. An exhibit that cannot be used fails
        alone, and is among `not_judged`.

    Examples
    --------
    >>> front = "scans/simulated-01/sheet1_front.tif"
    >>> case = compare_case(front, {"desk": "scans/simulated-02/sheet1_front.tif"})
    >>> [(result.questioned, result.known, result.score > 0) for result in case.results]
    [('sheet1', 'desk', False)]
    """
    chosen = get_method(method)
    population = Population.of(database, exclude, source_column, max_sources, verbal_scale)
    procedure = Procedure(chosen, settings, population, Executor(workers, progress=progress))
    asked = Listing.of(questioned, questioned_dpi, duplex)
    named: Mapping[Any, Given] = known if isinstance(known, Mapping) else {None: known}
    given = {name: Listing.of(sheets, known_dpi, duplex) for name, sheets in named.items()}
    _require_some("questioned", [asked])
    _require_some("known", list(given.values()))
    parties = [(asked, questioned_region), *((one, known_region) for one in given.values())]
    (letters, *read), remarks = procedure.read(*parties)
    packs = []
    for name, sheets in zip(given, read, strict=True):
        if name is not None:
            sheets = [replace(e, files=replace(e.files, source=name)) for e in told_apart(sheets)]
        packs += sheets
    letters = told_apart(letters)
    with procedure.reference([*letters, *packs]) as reference:
        return work_case(letters, packs, procedure, remarks, reference)


def work_case(
    questioned: Sequence[Exhibit],
    known: Sequence[Exhibit],
    procedure: Procedure,
    remarks: Remarks,
    reference: CaseReference | None,
) -> Case:
    method, settings, executor = procedure.method, procedure.settings, procedure.executor
    by_name, default = defaultdict(list), get_method(DEFAULT_METHOD)
    for exhibit in known:
        by_name[exhibit.files.source].append(exhibit)
    sources = [KnownSource.of(*pack, method, executor.workers) for pack in by_name.items()]
    usable = [exhibit.sheet for source in sources for exhibit in source.sheets]
    every_known = Stack.of(usable, default.part) if usable else None
    results: list[CaseResult] = []
    for exhibit, own_piece in zip(questioned, own_pieces(questioned, known), strict=True):
        lookalikes, agrees = None, False  # which hold for every source
        if every_known and not exhibit.problems:
            scores = default.scores(Stack.of([exhibit.sheet], default.part), every_known)
            agrees = bool(scores.max() >= NEVER_APART_ABOVE)
        for source in sources:
            executor.progress(Count("comparing", len(results) + 1, len(questioned) * len(sources)))
            try:
                _require_comparable(exhibit, source)
                found = compare_items(
                    exhibit,
                    source,
                    reference,
                    "polar",
                    Remarks(),
                    own_piece=own_piece,
                    lookalikes=lookalikes,
                    scale_is_borne_out=agrees,
                )
            except InsufficientPaperError as error:
                results.append(CaseResult(exhibit.name, source.name, None, str(error)))
            else:
                results.append(CaseResult(exhibit.name, source.name, found))
                lookalikes = found.lookalikes
    by_default = Procedure(default, settings, None, executor)
    among = check_pages(questioned, None, by_default, Remarks(), None)
    collection = reference.describe() if reference else None
    return Case(method, settings, remarks, collection, tuple(results), among, tuple(known))


def _require_comparable(questioned: Exhibit, source: KnownSource) -> None:
    if questioned.problems:
        raise InsufficientPaperError("the questioned sheet is not judged")
    if not source.sheets:
        raise InsufficientPaperError("no sheet of the known source can be compared")
    if len(source.sheets) > MAX_KNOWN_SHEETS:
        raise InsufficientPaperError(
            f"the known source has over {MAX_KNOWN_SHEETS} sheets; give a sample of them"
        )


def _require_some(role: str, listings: Sequence[Listing]) -> None:
    count = sum(len(listing.sheets) for listing in listings)
    for listing in listings if not count else ():
        listing.whole()
    if not 0 < count <= MAX_SHEETS:
        raise ScanError(
            f"{count} {role} sheets were found; give from 1 to {MAX_SHEETS}, as scans, a folder, a"
            " manifest or a multi-page TIFF or PDF"
        )
