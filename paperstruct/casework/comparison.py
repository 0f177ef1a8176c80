"""A questioned sheet against one or several known sheets."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import combinations
from os import PathLike
from pathlib import Path
from typing import Any

from paperstruct.casework.calibration.calibration import CaseCalibration
from paperstruct.casework.calibration.case_reference import CaseReference, GivenScale, Population
from paperstruct.casework.calibration.file import load_case_calibration
from paperstruct.casework.examination import Examination, Procedure
from paperstruct.casework.exhibits.exhibit import Exhibit
from paperstruct.casework.exhibits.known_source import KnownSource, own_pieces
from paperstruct.casework.exhibits.reading import Given, Listing, Remarks, place_of, told_apart
from paperstruct.casework.explanation.lookalikes import Lookalikes, find_lookalikes
from paperstruct.casework.explanation.peak_table import SidePair
from paperstruct.casework.instrument_check import InstrumentCheck, check_instruments
from paperstruct.casework.likelihood_ratio import (
    Evidence,
    LikelihoodRatio,
    Weighing,
    weigh_evidence,
)
from paperstruct.database import DatabaseLike
from paperstruct.display import Shown
from paperstruct.errors import ScanError, SettingsError
from paperstruct.features import Region, Settings
from paperstruct.pools import Executor
from paperstruct.progress import Progress, silent
from paperstruct.scan import SheetFiles, sheet_of
from paperstruct.scan.resolution import GivenDpi
from paperstruct.scoring import (
    DEFAULT_METHOD,
    Comparison,
    MethodLike,
    Search,
    compare_sheets,
    get_method,
    require_sufficient,
)

MAX_KNOWN_SHEETS = 50  # all their pairs are reported


@dataclass(frozen=True, eq=False)
class CaseComparison(
    Examination, Shown, shows="questioned known_source method score log10_lr lr.at_bound simulated"
):
    """A questioned sheet against the known sheets of one source.

    `comparisons` follows `known`. With a calibration, there is an `lr` or else `objections`.
    """

    questioned: Exhibit
    known: tuple[Exhibit, ...]
    search: Search
    comparisons: tuple[Comparison, ...]
    known_spread: tuple[tuple[str, str, float], ...]  # the known sheets against each other
    left_out: tuple[tuple[Exhibit, str], ...]  # known sheets, and why
    weighing: Weighing
    known_source: str  # the name of the pack
    lookalikes: Lookalikes | None  # of the questioned sheet in the database

    @property
    def exhibits(self) -> tuple[Exhibit, ...]:
        return self.questioned, *self.known

    @property
    def weighings(self) -> list[tuple[str, Weighing]]:
        return [(self.questioned.name, self.weighing)]

    @property
    def score(self) -> float:
        """The most alike known sheet's score. The LR rests on all the known sheets."""
        return max((c.score for c in self.comparisons), key=self.scorer.similarity)

    @property
    def collection_score(self) -> float | None:
        """The most alike stock's normalised score, if the LR rests on it."""
        best = max((stock.score for stock in self.weighing.stocks), key=self.scorer.similarity)
        return best if self.weighing.collection_scores else None

    @property
    def closest(self) -> tuple[Exhibit, Comparison]:
        """The known sheet that gave the score."""
        index = [c.score for c in self.comparisons].index(self.score)
        return self.known[index], self.comparisons[index]

    @cached_property
    def side_pairs(self) -> tuple[SidePair, ...]:
        """The best pairing of sides with the closest known sheet, peak by peak."""
        known, comparison = self.closest
        return tuple(
            SidePair.of(self.questioned.sheet, known.sheet, found, self.scorer.lists_peaks)
            for found in comparison.pairings[0].sides
        )

    @cached_property
    def instrument_check(self) -> InstrumentCheck | None:
        """What two scans of one piece of paper say of the instruments."""
        one_piece = self.weighing.one_piece
        return check_instruments(self.questioned, self.known[0]) if one_piece else None

    @property
    def angle_deg(self) -> float | None:
        return self.closest[1].angle_deg

    @property
    def calibration(self) -> CaseCalibration | None:
        return self.weighing.calibration

    @property
    def objections(self) -> tuple[str, ...]:
        return self.weighing.objections

    @property
    def lr(self) -> LikelihoodRatio | None:
        return self.weighing.lr

    @property
    def log10_lr(self) -> float | None:
        return self.weighing.log10_lr

    def findings(self) -> dict[str, Any]:
        """Return all of `describe` but the inputs."""
        item, closest = self.closest
        return {
            "score": self.score,
            "collection_score": self.collection_score,
            "lower_is_alike": closest.lower_is_alike,
            "angle_deg": self.angle_deg,
            "mirrored": closest.best.mirrored,
            "symmetric": closest.best.symmetric,
            "stretch_percent": closest.best.stretch_percent,
            **self.weighing.describe(),
            "closest_known": item.name,
            "peak_tables": [pair.describe() for pair in self.side_pairs],
            "lookalikes": self.lookalikes and self.lookalikes.describe(),
            "instrument_check": self.instrument_check and self.instrument_check.describe(),
            "comparisons": [
                {"known": item.name, **asdict(comparison)}
                for item, comparison in zip(self.known, self.comparisons, strict=True)
            ],
            "known_spread": [{"a": a, "b": b, "score": s} for a, b, s in self.known_spread],
            "calibration": self.calibration and self.calibration.describe(),
        }

    def describe(self) -> dict[str, Any]:
        return {
            **self.findings(),
            **super().describe(),
            "questioned": self.questioned.describe(),
            "known_source": self.known_source,
            "known": [item.describe() for item in self.known],
            "left_out": [{**item.describe(), "reason": why} for item, why in self.left_out],
            "search": self.search,
        }


def compare(
    questioned: Given,
    known: Given,
    method: MethodLike = DEFAULT_METHOD,
    *,
    database: DatabaseLike | None = None,
    exclude: str | Sequence[str] = (),
    source_column: str = "source",
    max_sources: int | None = None,
    verbal_scale: GivenScale = None,
    calibration: str | PathLike[str] | CaseCalibration | None = None,
    search: Search = "polar",
    settings: Settings | None = None,
    duplex: bool | None = None,
    questioned_dpi: GivenDpi | None = None,
    known_dpi: GivenDpi | None = None,
    questioned_page: int | None = None,
    known_page: int | None = None,
    questioned_region: Region | None = None,
    known_region: Region | None = None,
    workers: int | None = None,
    progress: Progress = silent,
) -> CaseComparison:
    """Compare one sheet with the sheets of one source.

    Parameters
    ----------
    questioned, known
        Each is a scan, which brings its other side; a multi-page file, folder or manifest; a
        `Sheet`; or a list of those.
    method
        "peaks", "2d", "1d", "rms", or your own: a function, a `Method` or "MODULE:NAME".
    database
        A reference collection, as a file or an open `Database`. It is calibrated for this case, and
        gives the likelihood ratio (LR).
    exclude
        Sources of the database to leave out.
    source_column
        The label that says which of its sheets are of one source.
    max_sources
        Use only so many of its sources, drawn at random.
    verbal_scale
        Your own words for the LRs: a `VerbalScale`, or a table with `above` and `label`.
    calibration
        In place of a database: a file from `calibrate_database`, or a `CaseCalibration`.
    search
        How "2d" finds the rotation: "polar", or the published "coarse-to-fine" or "exhaustive".
    settings
        How signatures are made. By default as the database's were.
    duplex
        Whether the pages of a file are front, back, front, back.
    questioned_dpi, known_dpi
        Pixels per inch, in place of what the files state: one number, or x and y.
    questioned_page, known_page
        One page of a multi-page file, counted from 1.
    questioned_region, known_region
        The part of each scan to use, in mm. By default the sheet is sought in it.
    workers
        How many cores to use. By default all.
    progress
        Is given a line of text at each step.

    Returns
    -------
    CaseComparison
        With a `score`. Given a database or a calibration, it has an `lr` or else `objections`.

    Raises
    ------
    InsufficientPaperError
        Rather than score paper that shows too little.

    Examples
    --------
    >>> pack = "scans/simulated-01"
    >>> result = compare(f"{pack}/sheet1_front.tif", f"{pack}/sheet2_front.tif")
    >>> result.score > 0, result.log10_lr  # alike, but only a collection can say what that is worth
    (True, None)
    """
    chosen = get_method(method)
    get_method(chosen, search)  # a search that it lacks is refused before any scan is read
    if database is not None and calibration is not None:
        raise SettingsError("give a database or a calibration, not both")
    if isinstance(calibration, str | PathLike):
        calibration = load_case_calibration(calibration)
    population = Population.of(database, exclude, source_column, max_sources, verbal_scale)
    procedure = Procedure(chosen, settings, population, Executor(workers, progress=progress))
    asked = _listed(questioned, questioned_dpi, questioned_page, duplex)
    given = _listed(known, known_dpi, known_page, duplex)
    _require_one_source(known, given)
    if len(asked.sheets) > 1 + bool(asked.maybe_duplex):  # two pages may yet be one sheet
        raise _several_questioned(questioned)
    (first, others), remarks = procedure.read((asked, questioned_region), (given, known_region))
    remarks.require_whole()
    if len(first) > 1:
        raise _several_questioned(questioned)
    item, *items = (exhibit.require_read() for exhibit in (*first, *told_apart(others)))
    if len(items) == 1:
        require_sufficient(items[0].sheet)
    source = KnownSource.of(_source_name(known, others), items, chosen, workers)
    with procedure.reference([item, *items]) as reference:
        return compare_items(item, source, reference or calibration, search, remarks)


def compare_items(
    questioned: Exhibit,
    source: KnownSource,
    basis: CaseCalibration | CaseReference | None,
    search: Search,
    remarks: Remarks,
    *,
    own_piece: set[Exhibit] | None = None,
    lookalikes: Lookalikes | None = None,
    scale_is_borne_out: bool = False,
) -> CaseComparison:
    """Compare exhibits that are already read. A case gives what it has found before."""
    require_sufficient(questioned.sheet)
    if own_piece is None:
        (own_piece,) = own_pieces([questioned], source.sheets)
    source, one_piece = source.without(own_piece)
    known, method = source.sheets, source.method
    comparisons = tuple(
        compare_sheets(questioned.sheet, k.sheet, method, search=search) for k in known
    )
    evidence = Evidence(
        questioned,
        known,
        method,
        [comparison.score for comparison in comparisons],
        source.stocks,
        source.not_compared,
        one_piece,
        scale_is_borne_out,
        source.workers,
    )
    other_search = ["it is for the polar rotation search; leave out --search"]
    weighing = weigh_evidence(evidence, basis, other_search if search != "polar" else ())
    reference = basis if isinstance(basis, CaseReference) else None
    same_settings = reference and reference.collection.database.settings == known[0].sheet.settings
    if reference and same_settings and weighing.calibration and not lookalikes:
        lookalikes = find_lookalikes(questioned.sheet, reference)

    def among_known(a: int, b: int) -> float:
        if search == "polar":
            return float(source.scores[a, b])
        return compare_sheets(known[a].sheet, known[b].sheet, method, search=search).score

    pairs = combinations(range(len(known)), 2)
    return CaseComparison(
        get_method(method, search),
        questioned.sheet.settings,
        remarks,
        reference.describe() if reference else None,
        questioned,
        known,
        search,
        comparisons,
        tuple((known[a].name, known[b].name, among_known(a, b)) for a, b in pairs),
        source.left_out,
        weighing,
        source.name,
        lookalikes,
    )


def _listed(given: Given, dpi: GivenDpi | None, page: int | None, duplex: bool | None) -> Listing:
    if page is None:
        listing = Listing.of(given, dpi, duplex).whole()
        if not listing.sheets:
            raise ScanError(f"{_called(given)}: holds no scans; give a scan, or a folder of them")
        return listing
    if not isinstance(given, str | PathLike) or Path(given).is_dir():
        raise ScanError(f"{_called(given)}: has no page {page}; give one multi-page file")
    if not duplex:
        return Listing((sheet_of(given, dpi=dpi, page=page),))
    return Listing.of_duplex_page(Path(given), dpi, page)


def _source_name(known: Given, sheets: Sequence[Exhibit]) -> str:
    """Name the known source. A sheet given alone goes by its own name, not its folder's."""
    files = {side.file for exhibit in sheets for side in exhibit.files.sides}
    holds_sheets = isinstance(known, str | PathLike) and Path(known) not in files
    if len(sheets) == 1 and not holds_sheets:
        return sheets[0].name
    sources = dict.fromkeys(exhibit.files.source for exhibit in sheets)
    return ", ".join(filter(None, sources)) or "unnamed"


def _require_one_source(known: Given, listing: Listing) -> None:
    """Refuse too many sheets, or a path with several sources. A list is taken as one source."""
    places = {place_of(files) for files in listing.sheets if isinstance(files, SheetFiles)}
    if isinstance(known, str | PathLike) and len(places) > 1:
        raise ScanError(f"{known}: holds several sources; give one, or use the case command")
    if len(listing.sheets) > MAX_KNOWN_SHEETS:
        raise ScanError(
            f"{_called(known)}: holds {len(listing.sheets)} sheets, and the limit is"
            f" {MAX_KNOWN_SHEETS}; give a sample of them"
        )


def _several_questioned(questioned: Given) -> ScanError:
    return ScanError(
        f"{_called(questioned)}: holds several pages or sheets; give one, pick one with --page,"
        " pair a front and a back with --duplex, or use the case command for all"
    )


def _called(given: Given) -> str:
    return str(given) if isinstance(given, str | PathLike) else "the list"
