"""Fit a calibration to a reference collection, for cases of one kind."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, replace
from os import PathLike
from typing import Any

import numpy as np

from paperstruct import __version__
from paperstruct.casework import known_pieces, reference
from paperstruct.casework.calibration import (
    VERSION,
    CaseCalibration,
    Conditions,
    load_case_calibration,
    scan_text,
)
from paperstruct.casework.coverage import Coverage
from paperstruct.casework.cutting import Cut
from paperstruct.casework.trials import (
    Collection,
    DatabaseLike,
    Progress,
    Samples,
    Scored,
    choose,
    opened,
    run_trials,
    sides_of,
    take_samples,
)
from paperstruct.casework.validation import cross_validated
from paperstruct.errors import EvidenceError, SettingsError
from paperstruct.evidence import (
    Calibration,
    VerbalScale,
    fit_calibration,
    save_calibration,
)
from paperstruct.evidence.storage import CALIBRATION
from paperstruct.features import RECIPE
from paperstruct.output import check_output
from paperstruct.scoring import DEFAULT_METHOD, Method, MethodLike, get_method

_REFERENCE_SCORES = 2000  # evenly spaced order statistics of each class, for the report's figure


def calibrate_database(
    database: DatabaseLike,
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
    with opened(database) as db:
        collection = choose(db, source_column, max_sources, seed)
        wanted = questioned or Cut(), known or Cut()
        cuts = [replace(cut, sides=sides_of(collection, cut)) for cut in wanted]
        taken = {cut: take_samples(collection, cut, progress) for cut in dict.fromkeys(cuts)}
        document = calibration_document(
            collection,
            taken[cuts[0]],
            taken[cuts[1]],
            chosen,
            known_sheets,
            calibrator=calibrator,
            verbal_scale=verbal_scale,
            seed=seed,
            progress=progress,
        )
    fitted = Calibration.from_dict(document)
    save_calibration(fitted, out, provenance=document["provenance"], overwrite=overwrite)
    return load_case_calibration(out)


def calibration_document(
    collection: Collection,
    asked: Samples,
    given: Samples,
    method: Method,
    known_sheets: int,
    *,
    calibrator: str = "logistic",
    verbal_scale: VerbalScale | None = None,
    seed: int,
    scored: Scored | None = None,
    progress: Progress,
) -> dict[str, Any]:
    """All that a calibration's file holds."""
    progress(f"scoring the collection with {method.name}")
    try:
        trials = run_trials(collection, asked, given, method, known_sheets, scored)
        progress("fitting and cross-validating the calibration")
        validation = cross_validated(trials, calibrator, seed)[1]
        fitted = fit_calibration(
            trials.scores,
            trials.same_source,
            sources=trials.sources,
            method=calibrator,
            lower_is_alike=method.lower_is_alike,
            seed=seed,
        )
    except EvidenceError as error:
        raise collection.refusal(error) from error
    db, sheets = collection.database, list(given.usable.values())
    sources = collection.sources_of(given.usable)
    conditions = Conditions(
        method.name,
        method.version,
        RECIPE,
        db.settings,
        Coverage.of(list(asked.usable.values())),
        Coverage.of(sheets),
        known_sheets,
        max(Counter(sources).values()) - 1,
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
        "scans": _scans(collection, [asked.cut, given.cut]),
        "pieces": known_pieces.packed(
            db.pieces([*collection.entries, *(repeat.entry for repeat in collection.repeats)])
        ),
    }
    if method.has_collection_score:
        case["reference"] = reference.packed(method, sheets, sources)
    provenance = {"paperstruct": __version__, "seed": seed, "case": case}
    return {**fitted.to_dict(), "provenance": provenance}


def _scans(collection: Collection, cuts: Sequence[Cut]) -> list[str]:
    """All that the reference scans are known by, on the sides that a cut left out too."""
    held = any(not cut.reads_scans for cut in cuts)
    stored = collection.sheets if held else map(collection.database.sheet, collection.entries)
    files = {scan_text(side.scan_key) for entry in collection.entries for side in entry.sides}
    return sorted(files | {side.fingerprint for sheet in stored for side in sheet.sides})


def _thinned(scores: np.ndarray[Any, np.dtype[np.float64]]) -> list[float]:
    rows = np.linspace(0, len(scores) - 1, min(len(scores), _REFERENCE_SCORES)).round().astype(int)
    return [float(f"{score:.5g}") for score in np.sort(scores)[rows]]
