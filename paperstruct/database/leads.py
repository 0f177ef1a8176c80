"""Search a database for the sheets most like a questioned one."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

from paperstruct.database.entry import Entry
from paperstruct.database.store import Database
from paperstruct.errors import DatabaseError, SettingsError
from paperstruct.features import Region, Sheet, read_sheet
from paperstruct.hashing import file_sha256
from paperstruct.scan import SheetFiles, sheet_of
from paperstruct.scan.resolution import GivenDpi
from paperstruct.scoring import DEFAULT_METHOD, MethodLike, Stack, get_method, require_sufficient
from paperstruct.scoring.search import search_rows


@dataclass(frozen=True)
class Hit:
    """A lead. `own_file` means that it was stored from a scan of the query itself."""

    entry: Entry
    score: float
    own_file: bool = False


@dataclass(frozen=True)
class SearchResult:
    method: str
    lower_is_alike: bool
    query: SheetFiles
    hits: tuple[Hit, ...]  # the best first
    searched: int
    not_searched: int  # sheets with too little structure for a score to mean anything
    simulated: bool  # the query or a sheet that was searched: the result is a demonstration
    outdated: tuple[str, ...]  # the sheets whose signatures are of an earlier recipe


def search(
    database: str | os.PathLike[str],
    scan: str | os.PathLike[str],
    method: MethodLike = DEFAULT_METHOD,
    *,
    top: int = 10,
    dpi: GivenDpi | None = None,
    page: int | None = None,
    region: Region | None = None,
) -> SearchResult:
    """Rank a database's sheets against a scan and its other side, with the database's settings."""
    chosen = get_method(method)
    with Database(database) as db:
        db.require_readable()
        files = sheet_of(scan, dpi=dpi, page=page)
        query = read_sheet(files, db.settings, region=region)
        ranked = rank(db, query, chosen, top=top)
        entries = db.entries()
    own = {(file_sha256(side.file), side.page or 1) for side in files.sides}
    hits = (Hit(e, score, any(s.scan_key in own for s in e.sides)) for e, score in ranked)
    searched = _comparable(entries)
    return SearchResult(
        chosen.name,
        chosen.lower_is_alike,
        files,
        tuple(hits),
        len(searched),
        len(entries) - len(searched),
        query.simulated or any(entry.simulated for entry in searched),
        tuple(entry.name for entry in entries if entry.outdated),
    )


def rank(
    database: Database, query: Sheet, method: MethodLike = DEFAULT_METHOD, *, top: int = 10
) -> list[tuple[Entry, float]]:
    """The best `top` of the sheets that can be compared, with their scores."""
    chosen = get_method(method)
    if top < 1:
        raise SettingsError(f"top is {top}; ask for 1 hit or more")
    query.settings.require_same(database.settings, f"{query.name} and {database.path}")
    require_sufficient(query)
    if not database.entries():
        raise DatabaseError(f"{database.path}: holds no sheets; add some first")
    entries = _comparable(database.entries())
    rows, scores = search_rows(
        chosen,
        lambda part: Stack.of([query], part),
        lambda part, rows: database.stack(part, [entries[row] for row in rows]),
        len(entries),
        top,
    )
    return [(entries[row], float(score)) for row, score in zip(rows, scores, strict=True)]


def _comparable(entries: Sequence[Entry]) -> list[Entry]:
    return [entry for entry in entries if not entry.problems]
