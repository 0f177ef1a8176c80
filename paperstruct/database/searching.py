"""Search a database for the sheets, or the values of a label, most like a questioned sheet."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from paperstruct.database.database import Database, DatabaseLike, Location, opened
from paperstruct.database.entry import Entry
from paperstruct.database.label_groups import Group, LabelGroups
from paperstruct.display import Brief, Shown
from paperstruct.errors import DatabaseError, InsufficientPaperError, ScanError, SettingsError
from paperstruct.features import Region, Settings, Sheet, read_sheet
from paperstruct.features.identity import ScanIdentity, SheetIdentity, relations
from paperstruct.hashing import file_sha256
from paperstruct.pools import Executor
from paperstruct.progress import Progress, silent
from paperstruct.scan import SheetFiles, find_sheets, sheet_of
from paperstruct.scan.paged import split_pages
from paperstruct.scan.resolution import GivenDpi
from paperstruct.scoring import DEFAULT_METHOD, MethodLike, Stack, get_method, require_sufficient
from paperstruct.scoring.peaks import compile_meanwhile
from paperstruct.scoring.search import search_rows
from paperstruct.tables import TABLE_SUFFIXES

_QUERIES_AT_ONCE = 64  # for which the collection is read once; their signatures take 50 MB


@dataclass(frozen=True)
class Hit(Brief, shows="entry score own_file"):
    """A lead. `own_file` means that it was stored from a scan of the query itself."""

    entry: Entry
    score: float
    own_file: bool = False


@dataclass(frozen=True)
class SearchResult(Shown, shows="query.sheet method searched hits nothing_alike simulated"):
    """The sheets that are most like one query. They are leads, and not evidence."""

    method: str
    lower_is_alike: bool
    query: SheetFiles
    hits: tuple[Hit, ...]  # the best first
    searched: int
    not_searched: int  # sheets with too little structure for a score to mean anything
    simulated: bool  # the query or a sheet that was searched: the result is a demonstration
    outdated: tuple[str, ...]  # the sheets whose signatures are of an earlier recipe
    chance_level: float | None  # that unrelated sheets seldom pass here, if the method knows it
    by: str | None  # the label whose values are ranked
    groups: tuple[Group, ...]  # the best first
    unlabelled: int  # searched sheets that are in no group

    def is_alike(self, score: float) -> bool | None:
        """Whether a score is beyond what chance gives in this collection. None if unknown."""
        return None if self.chance_level is None else score > self.chance_level

    @property
    def nothing_alike(self) -> bool | None:
        """Whether no sheet is more like the query than an unrelated one could be."""
        if self.chance_level is None:
            return None
        return not any(self.is_alike(hit.score) for hit in self.hits)

    def describe(self) -> dict[str, Any]:
        """Return the result as plain data, for JSON."""
        hits = [
            {"rank": rank, "score": hit.score, "alike": self.is_alike(hit.score)}
            | {"own_file": hit.own_file, **hit.entry.describe()}
            for rank, hit in enumerate(self.hits, 1)
        ]
        groups = [
            {"rank": rank, "label": group.label, "score": group.score, "sheets": group.sheets}
            | {"alike": self.is_alike(group.score), "best": group.best.names}
            for rank, group in enumerate(self.groups, 1)
        ]
        return {
            "method": self.method,
            "lower_is_alike": self.lower_is_alike,
            "query": [str(side.file) for side in self.query.sides],
            "page": self.query.sides[0].page,
            "searched": self.searched,
            "not_searched": self.not_searched,
            "outdated": self.outdated,
            "demonstration": self.simulated,
            "chance_level": self.chance_level,
            "nothing_alike": self.nothing_alike,
            "hits": hits,
        } | ({"by": self.by, "unlabelled": self.unlabelled, "groups": groups} if self.by else {})


@dataclass(frozen=True)
class Searches(Shown, shows="results failures"):
    """Several queries, in the order given. Each of `failures` is a file and a message naming it."""

    results: tuple[SearchResult, ...]
    failures: tuple[tuple[Path, str], ...]

    def describe(self) -> dict[str, Any]:
        """Return the result as plain data, for JSON."""
        return {
            "queries": [result.describe() for result in self.results],
            "failures": [{"file": str(file), "message": why} for file, why in self.failures],
        }


def search(
    database: DatabaseLike,
    scan: Location,
    method: MethodLike = DEFAULT_METHOD,
    *,
    top: int = 10,
    by: str | None = None,
    dpi: GivenDpi | None = None,
    page: int | None = None,
    region: Region | None = None,
    workers: int | None = None,
    progress: Progress = silent,
) -> SearchResult:
    """Rank a database's sheets against a scan and its other side, with the database's settings.

    Parameters
    ----------
    database
        A file, or a `Database` that is open.
    scan
        The questioned one. `x_front.tif` brings the `x_back.tif` beside it.
    method
        "peaks", "2d", "1d", "rms", or your own: a function, a `Method` or "MODULE:NAME".
    top
        How many `hits` to give, and how many `groups`.
    by
        A label, or "source". Its values are ranked as `groups`, each by its best sheet.
    dpi
        Pixels per inch, in place of what the file states: one number, or x and y.
    page
        Of a multi-page file, counted from 1.
    region
        The part of a scan to use, in mm. By default the sheet is sought in it.
    workers
        How many cores to use (default: all).
    progress
        Is given a line of text at each step.

    Returns
    -------
    SearchResult
        Some sheet always ranks first: `nothing_alike` says whether chance explains them all.

    Examples
    --------
    >>> hits = search("reference.db", "scans/simulated-02/sheet1_front.tif", top=2).hits
    >>> [(hit.entry.name, hit.own_file) for hit in hits]
    [('simulated-02/sheet1', True), ('simulated-02/sheet2', False)]
    """
    with opened(database) as db:
        collection = _Searcher(db, method, top, by, workers, progress)
        query = _Query.read(sheet_of(scan, dpi=dpi, page=page), db.settings, region)
        return collection.search([query])[0]


def search_each(
    database: DatabaseLike,
    paths: Location | Iterable[Location | SheetFiles],
    method: MethodLike = DEFAULT_METHOD,
    *,
    top: int = 10,
    by: str | None = None,
    dpi: GivenDpi | None = None,
    page: int | None = None,
    region: Region | None = None,
    workers: int | None = None,
    progress: Progress = silent,
) -> Searches:
    """Search a database for each of several sheets.

    Parameters
    ----------
    paths
        Scans, folders and manifests.
    database, method, top, by, dpi, page, region, workers, progress
        As for `search`.

    Returns
    -------
    Searches
        A query that is refused fails alone, and is among its `failures`.
    """
    with opened(database) as db:
        collection = _Searcher(db, method, top, by, workers, progress)
        given = [paths] if isinstance(paths, str | os.PathLike) else paths
        queries, failures = _queries(given, dpi, page)
        jobs = (partial(_read_or_refusal, files, db.settings, region) for files in queries)
        read = Executor(workers, None, progress).sheets("searching for sheets", jobs, len(queries))

        def usable() -> Iterator[_Query]:
            for files, query in zip(queries, read, strict=True):
                if isinstance(query, str):
                    failures.append((files.sides[0].file, query))
                else:
                    yield query

        results, waiting = [], usable()
        while batch := list(islice(waiting, _QUERIES_AT_ONCE)):
            results += collection.search(batch)
    return Searches(tuple(results), tuple(failures))


def rank(
    database: DatabaseLike, query: Sheet, method: MethodLike = DEFAULT_METHOD, *, top: int = 10
) -> list[tuple[Entry, float]]:
    """Search with signatures that are already made.

    Parameters
    ----------
    database, method, top
        As for `search`.
    query
        Made with the database's settings.

    Returns
    -------
    list of tuple
        The best entries that can be compared, each with its score.
    """
    with opened(database) as db:
        collection = _Searcher(db, method, top)
        query.settings.require_same(db.settings, f"{query.name} and {db.path}")
        require_sufficient(query)
        return collection.ranked([query])[0][:top]


def names_sheets(path: Path) -> bool:
    """Whether a path is a folder or a manifest, and so may stand for many queries."""
    return path.is_dir() or path.suffix.lower() in TABLE_SUFFIXES


def _queries(
    given: Iterable[Location | SheetFiles], dpi: GivenDpi | None, page: int | None
) -> tuple[list[SheetFiles], list[tuple[Path, str]]]:
    """Return each sheet once, though both its sides are named, and the files that give none."""
    sheets, failures = list[SheetFiles](), list[tuple[Path, str]]()
    for one in given:
        if isinstance(one, SheetFiles):
            sheets.append(one)
        elif not names_sheets(path := Path(one)):
            try:
                sheets.append(sheet_of(path, dpi=dpi, page=page))
            except ScanError as error:
                failures.append((path, str(error)))
        elif page is not None:
            raise SettingsError(f"{path}: --page is for a file; name the file, or leave it out")
        else:
            found = split_pages(find_sheets(path, dpi=dpi), [path], duplex=False)
            sheets += found.sheets
            failures += found.failed
            if not found.sheets and not found.failed:
                failures.append((path, f"{path}: no scans there; name scans or a manifest"))
    once = {tuple((s.file.resolve(), s.page) for s in files.sides): files for files in sheets}
    return list(once.values()), failures


class _Query(NamedTuple):
    files: SheetFiles
    sheet: Sheet
    scan_keys: list[tuple[str, int]]

    @classmethod
    def read(cls, files: SheetFiles, settings: Settings, region: Region | None) -> "_Query":
        require_sufficient(sheet := read_sheet(files, settings, region=region))
        return cls(files, sheet, [(file_sha256(s.file), s.page or 1) for s in files.sides])


def _read_or_refusal(files: SheetFiles, settings: Settings, region: Region | None) -> _Query | str:
    try:
        return _Query.read(files, settings, region)
    except (ScanError, InsufficientPaperError) as error:
        return str(error)


class _Searcher:
    """The sheets that can be compared, ready for any number of queries."""

    def __init__(
        self,
        database: Database,
        method: MethodLike,
        top: int,
        by: str | None = None,
        workers: int | None = None,
        progress: Progress = silent,
    ) -> None:
        if top < 1:
            raise SettingsError(f"top is {top}; ask for 1 hit or more")
        database.require_readable()
        if not database.entries():
            raise DatabaseError(f"{database.path}: holds no sheets; add some first")
        self._database, self._method, self._top = database, get_method(method), top
        self._executor = Executor(workers)
        self._entries = [entry for entry in database.entries() if not entry.problems]
        self._groups = None if by is None else LabelGroups(by, self._entries, database.path)
        compile_meanwhile(self._method, progress)

    def ranked(self, queries: Sequence[Sheet]) -> list[list[tuple[Entry, float]]]:
        """Return each query's sheets that are scored in full, with their scores, the best first."""
        database, entries = self._database, self._entries
        found = search_rows(
            self._method,
            [partial(Stack.of, [query]) for query in queries],
            lambda part, rows: database.stack(part, [entries[row] for row in rows]),
            len(entries),
            self._top,
            self._groups.numbers if self._groups else None,
            self._executor,
        )
        return [
            [(entries[row], float(score)) for row, score in zip(rows, scores, strict=True)]
            for rows, scores in found
        ]

    def search(self, queries: Sequence[_Query]) -> list[SearchResult]:
        return list(map(self._result, queries, self.ranked([query.sheet for query in queries])))

    def _result(self, query: _Query, ranked: list[tuple[Entry, float]]) -> SearchResult:
        everything, groups, hits = self._database.entries(), self._groups, ranked[: self._top]
        asked = SheetIdentity(tuple(map(ScanIdentity.of, query.sheet.sides, query.scan_keys)))
        own = relations([asked], self._database.identities([entry for entry, _ in hits]))
        return SearchResult(
            self._method.name,
            self._method.lower_is_alike,
            query.files,
            tuple(Hit(entry, score, (0, row) in own) for row, (entry, score) in enumerate(hits)),
            len(self._entries),
            len(everything) - len(self._entries),
            query.sheet.simulated or any(entry.simulated for entry in self._entries),
            tuple(entry.name for entry in everything if entry.obsolete),
            self._method.chance_level(len({entry.source for entry in self._entries})),
            groups.name if groups else None,
            groups.ranked(ranked)[: self._top] if groups else (),
            groups.unlabelled if groups else 0,
        )
