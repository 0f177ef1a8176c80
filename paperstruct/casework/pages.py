"""All pages of a document against each other."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from paperstruct.casework.items import Item, load_item
from paperstruct.casework.stamp import Stamp
from paperstruct.casework.trials import Progress
from paperstruct.errors import ScanError, SettingsError, UnusableScanError
from paperstruct.features import DEFAULT_SETTINGS, Region, Settings
from paperstruct.hashing import file_sha256
from paperstruct.scan import SheetFiles, SideFile, find_sheets, read_info
from paperstruct.scan.resolution import GivenDpi
from paperstruct.scoring import DEFAULT_METHOD, Method, MethodLike, get_method, score_matrix

MAX_PAGES = 300


@dataclass(frozen=True, eq=False)
class Page:
    """`item` is None if the scan could not be used. `problems` say why it is not judged."""

    files: SheetFiles
    item: Item | None
    problems: tuple[str, ...]
    damaged: bool = False

    @property
    def name(self) -> str:
        return self.files.sheet

    def describe(self) -> dict[str, Any]:
        if self.item is not None:
            return self.item.describe()
        sides = [
            {
                "side": side.side,
                "file": str(side.file.absolute()),
                "page": side.page,
                "sha256": file_sha256(side.file) if side.file.is_file() else None,
                "given_dpi": side.dpi,
                "pitch_origin": side.dpi_origin,
            }
            for side in self.files.sides
        ]
        return {"name": self.name, "region": None, "sides": sides}


@dataclass(frozen=True, eq=False)
class PageCheck:
    """`scores` follows `pages`, and is NaN for a page that is not judged."""

    pages: tuple[Page, ...]
    scores: NDArray[np.float64]
    groups: tuple[tuple[int, ...], ...]  # indices into `pages`, the largest group first
    settings: Settings
    region: Region | None
    skipped: tuple[tuple[str, str], ...]
    scorer: Method
    link_at: float  # pages that are more alike than this score are linked

    @property
    def simulated(self) -> bool:
        return any(page.item and page.item.sheet.simulated for page in self.pages)

    @property
    def not_judged(self) -> list[Page]:
        return [page for page in self.pages if page.problems]

    @property
    def repeats(self) -> list[tuple[str, str]]:
        """Pages that are one scan given twice."""
        items = [page.item for page in self.pages if page.item and not page.problems]
        return [
            (a.name, b.name) for i, b in enumerate(items) for a in items[:i] if a.shares_scan(b)
        ]

    def describe(self) -> dict[str, Any]:
        return {
            "pages": [page.name for page in self.pages],
            "scores": np.where(np.isnan(self.scores), None, self.scores).tolist(),  # type: ignore[call-overload]
            "groups": [[self.pages[i].name for i in group] for group in self.groups],
            "not_judged": [{"name": p.name, "problems": p.problems} for p in self.not_judged],
            "repeats": self.repeats,
            "method": self.scorer.name,
            "join_below" if self.scorer.lower_is_alike else "join_above": self.link_at,
            "demonstration": self.simulated,
            "items": [page.describe() for page in self.pages],
            "skipped": [{"name": name, "reason": why} for name, why in self.skipped],
            "settings": asdict(self.settings),
            "region": self.region and asdict(self.region),
            "made_with": asdict(Stamp.of(self.scorer)),
        }


def compare_pages(
    paths: str | PathLike[str] | Iterable[str | PathLike[str]],
    *,
    method: MethodLike = DEFAULT_METHOD,
    link_at: float | None = None,
    dpi: GivenDpi | None = None,
    region: Region | None = None,
    settings: Settings = DEFAULT_SETTINGS,
    progress: Progress = lambda message: None,
) -> PageCheck:
    """Score and group the pages in scans, folders and multi-page files, in natural order.

    Pages that are more alike than the score `link_at` are linked. The default method has its own.
    """
    chosen = get_method(method)
    link_at = chosen.link_at if link_at is None else link_at
    if link_at is None or not math.isfinite(link_at):
        raise SettingsError(
            f"method {chosen.name} has no score at which pages are linked; give one with --link-at"
        )
    found = find_sheets(paths, dpi=dpi)
    if found.failed:
        raise ScanError(found.failed[0][1])
    several_folders = len({files.source for files in found.sheets}) > 1
    pages = [
        replace(page, sheet=f"{page.source}/{page.sheet}") if several_folders else page
        for files in found.sheets
        for page in _pages_of(files)
    ]
    if not 2 <= len(pages) <= MAX_PAGES:
        names = "".join(f" ({page.sides[0].file})" for page in pages[:1] if len(pages) == 1)
        raise ScanError(
            f"{len(pages)} page(s) were found{names}; give from 2 to {MAX_PAGES}, as scans, a"
            " folder or a multi-page TIFF or PDF"
        )
    skipped = [(file.name, why) for file, why in found.skipped]
    return check_pages(pages, chosen, float(link_at), settings, region, skipped, progress)


def check_pages(
    files: Sequence[SheetFiles],
    method: Method,
    link_at: float,
    settings: Settings,
    region: Region | None,
    skipped: Sequence[tuple[str, str]],
    progress: Progress,
) -> PageCheck:
    pages = []
    for done, page in enumerate(files):
        progress(f"reading page {done + 1} of {len(files)}")
        try:
            item = load_item(page, settings, region)
        except UnusableScanError as error:
            pages.append(Page(page, None, tuple(error.problems)))
        except ScanError as error:
            problem = str(error)
            for side in page.sides:  # without the folder, so that a record can move
                problem = problem.replace(str(side.file), side.file.name)
            pages.append(Page(page, None, (problem,), damaged=True))
        else:
            pages.append(Page(page, item, item.sheet.problems))
    sheets = {i: p.item.sheet for i, p in enumerate(pages) if p.item and not p.problems}
    judged = list(sheets)
    scores = np.full((len(pages), len(pages)), np.nan)
    if judged:
        scores[np.ix_(judged, judged)] = score_matrix(list(sheets.values()), method)
    groups = group(scores < link_at if method.lower_is_alike else scores > link_at, judged)
    return PageCheck(
        tuple(pages), scores, groups, settings, region, tuple(skipped), method, link_at
    )


def group(links: NDArray[np.bool_], members: Sequence[int]) -> tuple[tuple[int, ...], ...]:
    """Pages that a chain of links connects. One link suffices, since one-sided pages of a stock
    agree well only with those that lie the same way up."""
    groups: list[list[int]] = []
    for page in members:
        linked = [g for g in groups if links[page, g].any()]
        groups = [g for g in groups if g not in linked]
        groups.append(sorted([page, *(other for g in linked for other in g)]))
    return tuple(sorted(map(tuple, groups), key=lambda g: (-len(g), g)))


def _pages_of(files: SheetFiles) -> list[SheetFiles]:
    """A sheet as it is, or each page of a multi-page file as a sheet with one side."""
    counts = [_page_count(side) for side in files.sides]
    if max(counts) == 1:
        return [files]
    return [
        replace(files, sheet=f"{Path(side.file).stem} page {n}", sides=(replace(side, page=n),))
        for side, count in zip(files.sides, counts, strict=True)
        for n in range(1, count + 1)
    ]


def _page_count(side: SideFile) -> int:
    try:
        return 1 if side.page else len(read_info(side.file))
    except ScanError:
        return 1  # it fails again, alone, when it is read
