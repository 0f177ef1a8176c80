"""All pages of a document against each other: is one on other paper than the rest?"""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from paperstruct.casework.calibration.case_reference import CaseReference, GivenScale, Population
from paperstruct.casework.examination import Examination, Procedure
from paperstruct.casework.exhibits.exhibit import Exhibit
from paperstruct.casework.exhibits.reading import Given, Listing, Remarks, told_apart
from paperstruct.casework.exhibits.stocks import Groups, largest_first, stocks
from paperstruct.casework.likelihood_ratio import Evidence, Weighing, weigh_evidence
from paperstruct.database import DatabaseLike
from paperstruct.display import Brief, Shown
from paperstruct.errors import ScanError, SettingsError
from paperstruct.features import Region, Settings, Sheet
from paperstruct.features.identity import relations
from paperstruct.groups import connected
from paperstruct.pools import Executor
from paperstruct.progress import Count, Progress, silent
from paperstruct.scan.resolution import GivenDpi
from paperstruct.scoring import (
    DEFAULT_METHOD,
    MethodLike,
    SideResult,
    compare_sheets,
    get_method,
    score_matrix,
)

if TYPE_CHECKING:
    from paperstruct.scoring.peaks.scale_search import OtherScale

MAX_PAGES = 300


@dataclass(frozen=True, eq=False)
class PageFinding(Brief, shows="page apart score log10_lr weighing.lr.at_bound"):
    """One page against the largest group. All but its name is None if it is not judged."""

    page: str
    apart: bool | None = None  # whether it is outside the largest group, or there is none
    score: float | None = None  # its mean against the largest group, other than itself
    other_scale: "OtherScale | None" = None
    weighing: Weighing | None = None  # with a database

    @property
    def log10_lr(self) -> float | None:
        return None if self.weighing is None else self.weighing.log10_lr

    def describe(self) -> dict[str, Any]:
        scale = self.other_scale and asdict(self.other_scale)
        found = {"page": self.page, "apart": self.apart, "score": self.score, "log10_lr": None}
        if self.weighing is None:
            return found | {"other_scale": scale}
        calibration = self.weighing.calibration and self.weighing.calibration.describe()
        return found | self.weighing.describe() | {"other_scale": scale, "calibration": calibration}


@dataclass(frozen=True, eq=False)
class PageCheck(Examination, Shown, shows="pages groups not_judged method simulated"):
    """The scores and groups of a document's pages.

    `scores` and `findings` follow `pages`. Scores are NaN for a page that is not judged.
    """

    pages: tuple[Exhibit, ...]
    scores: NDArray[np.float64]
    groups: Groups  # indices into `pages`
    findings: tuple[PageFinding, ...]
    alignments: dict[int, SideResult]  # of each judged page with the first of the largest group
    repeats: tuple[tuple[str, str], ...]  # pages that are one piece of paper
    link_at: float | None  # if given, pages that are more alike than this score are linked

    @property
    def exhibits(self) -> tuple[Exhibit, ...]:
        return self.pages

    @property
    def weighings(self) -> list[tuple[str, Weighing]]:
        return [(found.page, found.weighing) for found in self.findings if found.weighing]

    @property
    def group_numbers(self) -> dict[int, int]:
        """The group of each judged page, counted from 1."""
        return {row: number for number, group in enumerate(self.groups, 1) for row in group}

    @property
    def tied(self) -> bool:
        return _tied(self.groups)

    @property
    def not_judged(self) -> list[Exhibit]:
        return [page for page in self.pages if page.problems]

    def describe(self) -> dict[str, Any]:
        region = self.pages[0].region if self.pages else None
        return {
            "pages": [page.name for page in self.pages],
            "scores": np.where(np.isnan(self.scores), None, self.scores).tolist(),  # type: ignore[call-overload]
            "groups": [[self.pages[i].name for i in group] for group in self.groups],
            "findings": [finding.describe() for finding in self.findings],
            "not_judged": [{"name": p.name, "problems": p.problems} for p in self.not_judged],
            "repeats": self.repeats,
            **super().describe(),
            "join_below" if self.scorer.lower_is_alike else "join_above": self.link_at,
            "items": [page.describe() for page in self.pages],
            "region": region and asdict(region),
        }


def compare_pages(
    paths: Given,
    method: MethodLike = DEFAULT_METHOD,
    *,
    link_at: float | None = None,
    database: DatabaseLike | None = None,
    exclude: str | Sequence[str] = (),
    source_column: str = "source",
    max_sources: int | None = None,
    verbal_scale: GivenScale = None,
    duplex: bool | None = None,
    dpi: GivenDpi | None = None,
    region: Region | None = None,
    settings: Settings | None = None,
    workers: int | None = None,
    progress: Progress = silent,
) -> PageCheck:
    """Score and group a document's pages, in natural order, and say which stand apart.

    Parameters
    ----------
    paths
        Scans, multi-page files, folders, manifests or `Sheet`s.
    method
        "peaks", "2d", "1d", "rms", or your own: a function, a `Method` or "MODULE:NAME".
    link_at
        Link pages that are more alike than this score. The default method needs none: it judges
        each page against the others together.
    database
        A reference collection. Each page then gets an LR against the largest group.
    exclude, source_column, max_sources, verbal_scale, duplex, settings, workers, progress
        As for `compare`.
    dpi
        Pixels per inch, in place of what the file states: one number, or x and y.
    region
        The part of a scan to use, in mm. By default the sheet is sought in it.

    Returns
    -------
    PageCheck
        With the matrix of `scores`, the `groups`, and one of its `findings` for each page.

    Examples
    --------
    >>> compare_pages("scans/simulated-01")
    <PageCheck pages=2 groups=1 not_judged=0 method='peaks' simulated=True>
    """
    chosen = get_method(method)
    if link_at is None and not chosen.has_collection_score:
        link_at = math.nan if chosen.link_at is None else chosen.link_at
    if link_at is not None and not math.isfinite(link_at):
        raise SettingsError(
            f"method {chosen.name} has no score at which pages are linked; give one with --link-at"
        )
    population = Population.of(database, exclude, source_column, max_sources, verbal_scale)
    procedure = Procedure(chosen, settings, population, Executor(workers, progress=progress))
    listing = Listing.of(paths, dpi, duplex).whole()
    if not 2 <= len(listing.sheets) <= MAX_PAGES:
        raise ScanError(
            f"a check takes from 2 to {MAX_PAGES} pages, not {len(listing.sheets)}; give scans, a"
            " folder, a manifest or a multi-page TIFF or PDF"
        )
    [pages], remarks = procedure.read((listing, region))
    remarks.require_whole()
    pages, link_at = told_apart(pages), None if link_at is None else float(link_at)
    with procedure.reference(pages) as reference:
        return check_pages(pages, link_at, procedure, remarks, reference)


def check_pages(
    pages: Sequence[Exhibit],
    link_at: float | None,
    procedure: Procedure,
    remarks: Remarks,
    reference: CaseReference | None,
) -> PageCheck:
    method, executor = procedure.method, procedure.executor
    items = {row: page for row, page in enumerate(pages) if not page.problems}
    judged, twins = list(items), _twins(items)
    scores = np.full((len(pages), len(pages)), np.nan)
    if judged:
        executor.progress("scoring the pages")
        scores[np.ix_(judged, judged)] = score_matrix(
            [i.sheet for i in items.values()], method, workers=executor.workers
        )
    if link_at is None:
        groups = _stocks(scores, judged, twins)
    else:
        links = np.argwhere(method.similarity(scores) > method.similarity(link_at)).tolist()
        groups = largest_first(connected([*links, *((row, row) for row in judged)]))
    findings = [PageFinding(page.name) for page in pages]
    for row in judged:
        executor.progress(Count("weighing pages", row + 1, len(pages)))
        others = [i for i in judged if i not in twins and i != twins.get(row, row)]
        if not others:
            continue
        # Odd pages must not vouch for each other, so the known sheets are the largest group alone.
        main = [i for i in groups[0] if i in others] or others
        outside = row not in groups[0]
        evidence = Evidence(
            items[row],
            [items[i] for i in main],
            method,
            scores[row, main].tolist(),
            (tuple(range(len(main))),) if main[0] in groups[0] else tuple(zip(range(len(main)))),
            scale_is_borne_out=any(row in group and len(group) > 1 for group in groups),
            workers=executor.workers,
        )
        weighing = weigh_evidence(evidence, reference) if reference or outside else None
        findings[row] = PageFinding(
            pages[row].name,
            outside or _tied(groups),
            float(scores[row, main].mean()),
            weighing.other_scale if weighing and outside else None,
            weighing if reference else None,
        )
    return PageCheck(
        method,
        procedure.settings,
        remarks,
        reference.describe() if reference else None,
        tuple(pages),
        scores,
        groups,
        tuple(findings),
        _alignments(pages, groups),
        tuple((pages[first].name, pages[row].name) for row, first in twins.items()),
        link_at,
    )


def _tied(groups: Groups) -> bool:
    """Whether no group is the largest."""
    return len(groups) > 1 and len(groups[1]) == len(groups[0])


def _stocks(scores: NDArray[np.float64], judged: Sequence[int], twins: dict[int, int]) -> Groups:
    """Group the pages into stocks. A piece of paper counts once, and its repeats go with it."""
    once = [row for row in judged if row not in twins]
    groups = [{once[i] for i in stock} for stock in stocks(scores[np.ix_(once, once)])]
    return largest_first([[row for row in judged if twins.get(row, row) in g] for g in groups])


def _twins(items: dict[int, Exhibit]) -> dict[int, int]:
    """Map each page that repeats a piece of paper to the first page that shows it."""
    rows, pieces = list(items), connected(relations([item.identity for item in items.values()]))
    return dict(sorted((rows[i], rows[first]) for first, *others in pieces for i in others))


def _alignments(pages: Sequence[Exhibit], groups: Groups) -> dict[int, SideResult]:
    """Register each judged page on the best side of the first page of the largest group."""
    if not groups:
        return {}
    first = pages[groups[0][0]].sheet
    side = Sheet(first.name, (max(first.sides, key=lambda side: side.quality.firm_peaks),))
    anchor = first if side.problems else side
    return {row: compare_sheets(pages[row].sheet, anchor).best for g in groups for row in g}
