"""A calibration made from a reference collection, with the conditions that it holds for."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from os import PathLike
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from paperstruct import __version__
from paperstruct.casework import known_pieces, reference
from paperstruct.casework.coverage import Coverage
from paperstruct.casework.items import Item
from paperstruct.casework.stamp import FIRST
from paperstruct.casework.trials import (
    Collection,
    Cut,
    Progress,
    choose,
    run_trials,
    sides_of,
    take_samples,
)
from paperstruct.casework.validation import cross_validated
from paperstruct.database import Database
from paperstruct.errors import CalibrationError, EvidenceError, SettingsError
from paperstruct.evidence import (
    Calibration,
    VerbalScale,
    fit_calibration,
    load_calibration,
    save_calibration,
)
from paperstruct.evidence.storage import CALIBRATION
from paperstruct.features import RECIPE, Settings, Sheet
from paperstruct.features.identity import Piece, same_piece_pairs
from paperstruct.hashing import file_sha256
from paperstruct.output import check_output
from paperstruct.scoring import DEFAULT_METHOD, Method, MethodLike, Stack, get_method
from paperstruct.tables import read_table

VERSION = 2  # of what is stored beside the calibrator, under `provenance.case`

_REFERENCE_SCORES = 2000  # evenly spaced order statistics of each class, for the report's figure


@dataclass(frozen=True)
class Conditions:
    method: str
    method_version: int | str
    recipe: int  # of the signatures
    settings: Settings
    questioned: Coverage
    known: Coverage
    known_sheets: int

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> "Conditions":
        return cls(
            stored["method"],
            stored["method_version"],
            stored["recipe"],
            Settings.from_stored(stored["settings"]),
            Coverage(**stored["questioned"]),
            Coverage(**stored["known"]),
            stored["known_sheets"],
        )


@dataclass(frozen=True, eq=False)
class CaseCalibration:
    calibration: Calibration
    conditions: Conditions
    collection: dict[str, Any]
    samples: dict[str, Any]
    validation: dict[str, Any]
    verbal_scale: VerbalScale
    same_scores: Sequence[float]
    different_scores: Sequence[float]
    scans: frozenset[str]  # "SHA-256 page" of each file, and the fingerprint of each scan
    pieces: Sequence[Piece]  # by which a new scan of a reference sheet is known
    reference: str  # the sheets that a collection score needs: see `reference`. Or empty
    file: Path
    sha256: str

    def describe(self) -> dict[str, Any]:
        return {
            "file": str(self.file.absolute()),
            "sha256": self.sha256,
            "demonstration": self.collection["simulated"],
            "conditions": asdict(self.conditions),
            "collection": self.collection,
            "samples": self.samples,
            "calibrator": self.calibration.method,
            "lower_log10_lr": self.calibration.lower_log10_lr,
            "upper_log10_lr": self.calibration.upper_log10_lr,
            "cross_validated": self.validation,
        }

    def objections(self, method: Method, questioned: Item, known: Sequence[Item]) -> list[str]:
        """Each reason why this calibration gives no LR for the case, with its remedy."""
        made, items = self.conditions, [questioned, *known]
        found = self._other_scores(method)
        if differences := made.settings.differences(questioned.sheet.settings):
            found.append(
                f"it was made with other settings ({', '.join(differences)}); compare with those,"
                " or build the database again with these and calibrate"
            )
        if len(known) != made.known_sheets:
            found.append(
                f"it is for {made.known_sheets} known sheet(s) and the case has {len(known)};"
                f" calibrate with --known-sheets {len(known)}"
            )
        found += made.questioned.objections("questioned", questioned)
        found += [reason for item in known for reason in made.known.objections("known", item)]
        for item in items:
            role = "questioned" if item is questioned else "known"
            keys = [_scan_text(s.scan_key) for s in item.sides]
            if (
                not self.scans.isdisjoint(keys)
                or any(side.signature.is_among(self.scans) for side in item.sides)
                or same_piece_pairs([item.sheet], self.pieces)
            ):
                found.append(
                    f"the {role} {item.scan_name} is part of its collection; remove that sheet from"
                    " the database and calibrate again"
                )
        if self.collection["simulated"] and not all(item.sheet.simulated for item in items):
            found.append(
                "it is a demonstration made from simulated scans; calibrate on a collection of"
                " real paper"
            )
        if any(questioned.shares_scan(item) for item in known):
            found.append(
                "it is for two sheets, and these are one piece of paper; give another sheet"
            )
        return list(dict.fromkeys(found))

    def _other_scores(self, method: Method) -> list[str]:
        """Why the scores of today's signatures by `method` are not those that were calibrated."""
        made, found = self.conditions, []
        database = PureWindowsPath(self.collection["file"]).name
        if made.recipe != RECIPE:
            remedy = (
                f"run paperstruct upgrade {database}, and then calibrate again"
                if made.recipe < RECIPE
                else "use the release that made it"
            )
            found.append(
                f"it is for signatures of recipe {made.recipe}, and this release makes recipe"
                f" {RECIPE}; {remedy}"
            )
        if not method.is_same(made.method, made.method_version):
            made_for = f"method {made.method}"
            if method.name == made.method:
                made_for = f"version {made.method_version} of {made_for}, not {method.version}"
            found.append(f"it is for {made_for}; calibrate with --method {method.option}")
        return found

    def collection_scores(
        self, method: Method, sheets: Sequence[Sheet], plain: Sequence[float]
    ) -> list[float]:
        """The first sheet against each of the others, for a case that raises no objection."""
        try:
            carried = reference.unpacked(method, self.reference)
        except reference.DAMAGE as error:
            raise CalibrationError(
                f"{self.file}: is damaged ({error!r}); calibrate again"
            ) from error
        return [*map(float, carried.of_case(Stack.of(sheets, method.part), np.array(plain)))]


def calibrate_database(
    database: str | PathLike[str],
    out: str | PathLike[str],
    *,
    method: MethodLike = DEFAULT_METHOD,
    questioned: Cut | None = None,
    known: Cut | None = None,
    known_sheets: int = 1,
    source_column: str = "source",
    calibrator: str = "logistic",
    verbal_scale: VerbalScale | None = None,
    max_sources: int | None = None,
    seed: int = 0,
    overwrite: bool = False,
    progress: Progress = lambda message: None,
) -> CaseCalibration:
    """Fit, cross-validate and save a calibration for cases like the one described."""
    chosen = get_method(method)
    if known_sheets < 1:
        raise SettingsError("a case has at least 1 known sheet")
    check_output(out, CALIBRATION, overwrite=overwrite)
    with Database(database) as db:
        collection = choose(db, source_column, max_sources, seed)
        cuts = [
            Cut(sides_of(collection, cut), cut.size_mm)
            for cut in (questioned or Cut(), known or Cut())
        ]
        taken = {cut: take_samples(collection, cut, progress) for cut in dict.fromkeys(cuts)}
        asked, given = (taken[cut] for cut in cuts)
        progress(f"scoring with {chosen.name}")
        try:
            trials = run_trials(collection, asked, given, chosen, known_sheets)
            validation = cross_validated(trials, calibrator, seed)[1]
            fitted = fit_calibration(
                trials.scores,
                trials.same_source,
                sources=trials.sources,
                method=calibrator,
                lower_is_alike=chosen.lower_is_alike,
                seed=seed,
            )
        except EvidenceError as error:
            raise collection.refusal(error) from error
        covered = [Coverage.of(list(party.usable.values())) for party in (asked, given)]
        conditions = Conditions(
            chosen.name, chosen.version, RECIPE, db.settings, covered[0], covered[1], known_sheets
        )
        case = {
            "version": VERSION,
            "conditions": asdict(conditions),
            "collection": collection.describe(),
            "samples": {"questioned": asked.describe(), "known": given.describe()},
            "validation": validation,
            "verbal_scale": asdict(verbal_scale or VerbalScale()),
            "same_scores": _thinned(trials.scores[trials.same_source]),
            "different_scores": _thinned(trials.scores[~trials.same_source]),
            "scans": _scans(collection, cuts),
            "pieces": known_pieces.packed(
                db.pieces([*collection.entries, *(repeat.entry for repeat in collection.repeats)])
            ),
        }
        if chosen.has_collection_score:
            sheets, sources = list(given.usable.values()), collection.sources_of(given.usable)
            case["reference"] = reference.packed(chosen, sheets, sources)
    provenance = {"paperstruct": __version__, "seed": seed, "case": case}
    save_calibration(fitted, out, provenance=provenance, overwrite=overwrite)
    return load_case_calibration(out)


def load_case_calibration(path: str | PathLike[str]) -> CaseCalibration:
    fitted = load_calibration(path)
    try:
        case = (json.loads(Path(path).read_bytes()).get("provenance") or {}).get("case")
        if case is None:
            raise CalibrationError(
                f"{path}: was made from a table, which does not say what scans it holds for;"
                " make one with: paperstruct calibrate DB --out FILE"
            )
        conditions = Conditions.from_stored(_current(path, case)["conditions"])
        scale = VerbalScale(*(tuple(case["verbal_scale"][key]) for key in ("edges", "labels")))
        return CaseCalibration(
            fitted,
            conditions,
            case["collection"],
            case["samples"],
            case["validation"],
            scale,
            case["same_scores"],
            case["different_scores"],
            frozenset(case["scans"]),
            known_pieces.unpacked(case["pieces"]) if case["version"] > 1 else (),
            case.get("reference", ""),
            Path(path),
            file_sha256(path),
        )
    except SettingsError as error:
        raise CalibrationError(f"{path}: {error}") from error
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise CalibrationError(f"{path}: is damaged ({error!r}); calibrate again") from error


def _current(path: str | PathLike[str], case: dict[str, Any]) -> dict[str, Any]:
    """What any release stored, in today's form."""
    if case["version"] not in range(1, VERSION + 1):
        raise CalibrationError(
            f"{path}: has conditions of version {case['version']!r}, and this release reads up to"
            f" version {VERSION}; use the release that wrote it, or calibrate again"
        )
    if case["version"] == 1:
        case["conditions"] |= {"recipe": FIRST, "method_version": FIRST}
        case["collection"] |= {"outdated": [], "same_piece": []}
    return case


def read_verbal_scale(path: str | PathLike[str]) -> VerbalScale:
    """A table with a row for each band: the LR that it starts `above`, and its `label`."""
    table = read_table(path, required=["above", "label"])
    edges = table.numbers("above")
    if len(edges) < 2 or edges[0] != 1 or (np.diff(edges) <= 0).any():
        raise CalibrationError(f"{path}: needs two bands or more, with `above` rising from 1")
    return VerbalScale(tuple(edges[1:].tolist()), tuple(table.text("label")))


def _scans(collection: Collection, cuts: Sequence[Cut]) -> list[str]:
    """All that the reference scans are known by, on the sides that a cut left out too."""
    held = any(cut.size_mm is None for cut in cuts)
    stored = collection.sheets if held else map(collection.database.sheet, collection.entries)
    files = {_scan_text(side.scan_key) for entry in collection.entries for side in entry.sides}
    return sorted(files | {side.fingerprint for sheet in stored for side in sheet.sides})


def _scan_text(scan_key: tuple[str, int]) -> str:
    """A scan as the file lists it. Case scans and reference scans must be spelled alike."""
    sha256, page = scan_key
    return f"{sha256} {page}"


def _thinned(scores: np.ndarray[Any, np.dtype[np.float64]]) -> list[float]:
    rows = np.linspace(0, len(scores) - 1, min(len(scores), _REFERENCE_SCORES)).round().astype(int)
    return [float(f"{score:.5g}") for score in np.sort(scores)[rows]]
