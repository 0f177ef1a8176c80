"""A questioned sheet against one or several known sheets."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import combinations
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from paperstruct.casework.calibration import CaseCalibration, load_case_calibration
from paperstruct.casework.items import Item, load_item
from paperstruct.casework.stamp import Stamp
from paperstruct.casework.trials import best_of
from paperstruct.errors import InsufficientPaperError, ScanError
from paperstruct.features import DEFAULT_SETTINGS, Region, Settings
from paperstruct.scan import SheetFiles, find_sheets, sheet_of
from paperstruct.scan.resolution import GivenDpi
from paperstruct.scoring import (
    DEFAULT_METHOD,
    Comparison,
    Method,
    MethodLike,
    Search,
    compare_sheets,
    get_method,
    require_sufficient,
)

if TYPE_CHECKING:
    from paperstruct.scoring.scale import OtherScale

MAX_KNOWN_SHEETS = 50  # all their pairs are reported


@dataclass(frozen=True)
class LikelihoodRatio:
    log10_lr: float
    interval: tuple[float, float]  # an end at a bound of the calibration is open
    interval_name: str  # not every calibration holds a confidence interval
    at_bound: bool  # the most that the collection supports, and not an estimate
    in_gap: bool  # no reference pair scored like this
    verbal: str


@dataclass(frozen=True, eq=False)
class CaseComparison:
    """`comparisons` follows `known`. With a calibration, there is an `lr` or else `objections`."""

    questioned: Item
    known: tuple[Item, ...]
    scorer: Method  # with its rotation search
    search: Search
    comparisons: tuple[Comparison, ...]
    known_spread: tuple[tuple[str, str, float], ...]  # the known sheets against each other
    left_out: tuple[tuple[Item, str], ...]  # known sheets, and why
    skipped: tuple[tuple[str, str], ...]  # other files in the known folder, and why
    calibration: CaseCalibration | None
    objections: tuple[str, ...]
    collection_scores: tuple[float, ...] = ()  # follow `known`, if the LR rests on them
    other_scale: "OtherScale | None" = None

    @property
    def method(self) -> str:
        return self.scorer.name

    @property
    def score(self) -> float:
        return best_of([c.score for c in self.comparisons], self.comparisons[0].lower_is_alike)

    @property
    def collection_score(self) -> float | None:
        """The score in the light of the calibration's collection, if the method has one."""
        return max(self.collection_scores, default=None)

    @property
    def calibrated_score(self) -> float:
        """The one that the LR rests on."""
        return self.score if self.collection_score is None else self.collection_score

    @property
    def closest(self) -> tuple[Item, Comparison]:
        """The known sheet that gave the score."""
        index = [c.score for c in self.comparisons].index(self.score)
        return self.known[index], self.comparisons[index]

    @property
    def angle_deg(self) -> float | None:
        return self.closest[1].angle_deg

    @property
    def lr(self) -> LikelihoodRatio | None:
        if self.calibration is None or self.objections:
            return None
        fitted, score = self.calibration.calibration, self.calibrated_score
        value, (low, high) = float(fitted.apply(score)), fitted.interval(score)
        return LikelihoodRatio(
            value,
            (float(low), float(high)),
            fitted.interval_name,
            bool(fitted.at_bound(score)),
            bool(fitted.in_gap(score)),
            self.calibration.verbal_scale.label(value),
        )

    @property
    def log10_lr(self) -> float | None:
        return None if self.lr is None else self.lr.log10_lr

    @property
    def simulated(self) -> bool:
        calibrated = self.calibration is not None and self.calibration.collection["simulated"]
        return calibrated or any(item.sheet.simulated for item in (self.questioned, *self.known))

    def describe(self) -> dict[str, Any]:
        item, closest = self.closest
        return {
            "method": self.method,
            "score": self.score,
            "collection_score": self.collection_score,
            "collection_scores": self.collection_scores,
            "lower_is_alike": closest.lower_is_alike,
            "angle_deg": self.angle_deg,
            "mirrored": closest.best.mirrored,
            "stretch_percent": closest.best.stretch_percent,
            "log10_lr": self.log10_lr,
            "likelihood_ratio": self.lr and asdict(self.lr),
            "no_lr_because": self.objections,
            "other_scale": self.other_scale and asdict(self.other_scale),
            "demonstration": self.simulated,
            "closest_known": item.name,
            "questioned": self.questioned.describe(),
            "known": [item.describe() for item in self.known],
            "left_out": [{**item.describe(), "reason": why} for item, why in self.left_out],
            "skipped": [{"name": name, "reason": why} for name, why in self.skipped],
            "comparisons": [
                {"known": item.name, **asdict(comparison)}
                for item, comparison in zip(self.known, self.comparisons, strict=True)
            ],
            "known_spread": [{"a": a, "b": b, "score": s} for a, b, s in self.known_spread],
            "search": self.search,
            "settings": asdict(self.questioned.sheet.settings),
            "made_with": asdict(Stamp.of(self.scorer)),
            "calibration": self.calibration and self.calibration.describe(),
        }


def compare(
    questioned: str | PathLike[str],
    known: str | PathLike[str],
    method: MethodLike = DEFAULT_METHOD,
    *,
    calibration: str | PathLike[str] | None = None,
    search: Search = "polar",
    settings: Settings = DEFAULT_SETTINGS,
    questioned_dpi: GivenDpi | None = None,
    known_dpi: GivenDpi | None = None,
    questioned_page: int | None = None,
    known_page: int | None = None,
    questioned_region: Region | None = None,
    known_region: Region | None = None,
) -> CaseComparison:
    """Compare a scan with a scan, or with a folder of sheets from one source.

    Each scan brings its other side. Raises `InsufficientPaperError` rather than score paper that
    shows too little.
    """
    chosen = get_method(method)
    get_method(chosen, search)  # a search that it lacks is refused before any scan is read
    loaded = None if calibration is None else load_case_calibration(calibration)
    if Path(questioned).is_dir():
        raise ScanError(f"{questioned}: is a folder; give one scan, or use pages for a document")
    asked = sheet_of(questioned, dpi=questioned_dpi, page=questioned_page)
    given, skipped = _known_files(Path(known), known_dpi, known_page)
    return compare_items(
        load_item(asked, settings, questioned_region),
        [load_item(files, settings, known_region) for files in given],
        chosen,
        calibration=loaded,
        search=search,
        skipped=skipped,
    )


def compare_items(
    questioned: Item,
    known: Sequence[Item],
    method: Method,
    *,
    calibration: CaseCalibration | None,
    search: Search,
    skipped: Sequence[tuple[str, str]],
) -> CaseComparison:
    from paperstruct.scoring.scale import other_scale  # loads Numba

    require_sufficient(questioned.sheet)
    kept: list[Item] = []
    left_out = []
    for item in known:
        if len(known) == 1:
            require_sufficient(item.sheet)
            kept.append(item)
        elif item.sheet.problems:
            left_out.append((item, f"cannot be compared: {'; '.join(item.sheet.problems)}"))
        elif twin := next(
            (other for other in (questioned, *kept) if item.shares_scan(other)), None
        ):
            role = "the questioned sheet" if twin is questioned else twin.name
            left_out.append((item, f"is the same piece of paper as {role}"))
        else:
            kept.append(item)
    if not kept:
        reasons = "; ".join(f"{item.scan_name} {why}" for item, why in left_out)
        raise InsufficientPaperError(f"no known sheet is left: {reasons}")

    def scored(a: Item, b: Item) -> Comparison:
        return compare_sheets(a.sheet, b.sheet, method, search=search)

    objections = calibration.objections(method, questioned, kept) if calibration else []
    if calibration and search != "polar":
        objections.append("it is for the polar rotation search; leave out --search")
    scale = other_scale(questioned.sheet, [[item.sheet] for item in kept])
    if calibration and scale:
        objections.append(
            f"the sheets would agree well if the questioned one's resolution were"
            f" {scale.factor:.3g} times what is stated; check both resolutions, and give the right"
            " one with --questioned-dpi or --known-dpi"
        )
    comparisons, in_collection = tuple(scored(questioned, item) for item in kept), []
    if calibration and not objections and method.has_collection_score:
        sheets = [item.sheet for item in (questioned, *kept)]
        in_collection = calibration.collection_scores(
            method, sheets, [c.score for c in comparisons]
        )
    return CaseComparison(
        questioned,
        tuple(kept),
        get_method(method, search),
        search,
        comparisons,
        tuple((a.name, b.name, scored(a, b).score) for a, b in combinations(kept, 2)),
        tuple(left_out),
        tuple(skipped),
        calibration,
        tuple(objections),
        tuple(in_collection),
        scale,
    )


def _known_files(
    path: Path, dpi: GivenDpi | None, page: int | None
) -> tuple[Sequence[SheetFiles], list[tuple[str, str]]]:
    if not path.is_dir():
        return [sheet_of(path, dpi=dpi, page=page)], []
    if page is not None:
        raise ScanError(f"{path}: is a folder, and has no page {page}; give one of its files")
    found = find_sheets(path, dpi=dpi)
    if found.failed:
        raise ScanError(found.failed[0][1])
    if not found.sheets:
        raise ScanError(f"{path}: holds no scans; give a scan, or a folder of them")
    if len({files.source for files in found.sheets}) > 1:
        raise ScanError(
            f"{path}: holds several sources; give the folder of one, or add them to a database"
            " and search it"
        )
    if len(found.sheets) > MAX_KNOWN_SHEETS:
        raise ScanError(
            f"{path}: holds {len(found.sheets)} sheets, and the limit is {MAX_KNOWN_SHEETS};"
            " give a sample of them"
        )
    return found.sheets, [(file.name, why) for file, why in found.skipped]
