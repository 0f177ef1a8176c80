"""Fit a calibration to a reference collection, for cases of one kind."""

from dataclasses import replace
from functools import cache
from os import PathLike

import numpy as np

from paperstruct.arrays import Floats
from paperstruct.casework.audit.findings import AuditSummary
from paperstruct.casework.calibration.calibration import CaseCalibration, ReferenceSheets
from paperstruct.casework.calibration.conditions import Conditions, Coverage
from paperstruct.casework.calibration.file import save_case_calibration
from paperstruct.casework.calibration.population import Collection, choose, numbered
from paperstruct.casework.calibration.samples import Cut, Samples, take_samples
from paperstruct.casework.calibration.trials import (
    Scored,
    cross_validated,
    score_samples,
    trials_of,
)
from paperstruct.database.database import DatabaseLike, opened
from paperstruct.errors import SettingsError
from paperstruct.evidence import VerbalScale, fit_calibration
from paperstruct.evidence.calibration.file import CALIBRATION
from paperstruct.features import RECIPE
from paperstruct.output import check_output
from paperstruct.pools import Executor
from paperstruct.progress import Progress, silent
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
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> CaseCalibration:
    """Fit, cross-validate and save a calibration for cases like the one described.

    Parameters
    ----------
    database, out
        A file or a `Database` that is open, and the JSON file to write.
    method
        A built-in one's name, or your own.
    questioned, known
        How much of a sheet each party has. By default what is stored.
    known_sheets
        How many the case will have.
    source_column
        The label that says which sheets are of one source.
    calibrator, verbal_scale
        "logistic", "pav", "kde" or "gaussian"; and your own words for the LRs.
    max_sources, seed
        So many sources are drawn at random. The seed also deals the folds and the resamples.
    overwrite
        Whether an earlier calibration may be replaced.
    workers, scheduler
        How many cores to use (default: all), or the address of a dask cluster.
    progress
        Is given a line of text at each step.

    Returns
    -------
    CaseCalibration
        As it was saved, with what an audit finds in the same scores.
    """
    chosen, executor = get_method(method), Executor(workers, scheduler, progress)
    if known_sheets < 1:
        raise SettingsError("a case has at least 1 known sheet")
    check_output(out, CALIBRATION, overwrite=overwrite)
    with opened(database) as db:
        progress("reading the collection")
        collection = choose(db, source_column, max_sources, seed)
        take = cache(lambda cut: take_samples(collection, cut, executor, chosen))
        cuts = (cut or Cut() for cut in (questioned, known))
        asked, given = (take(replace(c, sides=c.sides or collection.usual_sides)) for c in cuts)
        with collection.refusing():
            scored = score_samples(collection, asked, given, chosen, executor)
        progress("fitting and cross-validating the calibration")
        reference = reference_sheets(collection, given, chosen)
        made = fitted_on(
            collection, scored, known_sheets, scored.audit, reference, seed, calibrator
        )
        del scored  # whose matrices would stand beside the file's text
        made = replace(made, verbal_scale=verbal_scale or made.verbal_scale)
        return save_case_calibration(made, out, seed=seed, overwrite=overwrite)


def reference_sheets(collection: Collection, known: Samples, method: Method) -> ReferenceSheets:
    """Return what a calibration carries. Its sources become numbers."""
    marks = known.marks if method.has_collection_score else None
    sources = numbered(collection.sources_of(known.rows))
    return ReferenceSheets(collection.identities, marks, sources)


def fitted_on(
    collection: Collection,
    scored: Scored,
    known_sheets: int,
    audit: AuditSummary,
    reference: ReferenceSheets,
    seed: int,
    calibrator: str = "logistic",
) -> CaseCalibration:
    method, asked, given = scored.method, scored.questioned, scored.known
    with collection.refusing():
        trials = trials_of(collection, scored, known_sheets)
        validation = cross_validated(trials, calibrator, seed)[1]
        fitted = fit_calibration(
            trials.scores,
            trials.same_source,
            sources=trials.sources,
            method=calibrator,
            lower_is_alike=method.lower_is_alike,
            seed=seed,
        )
    conditions = Conditions(
        method.name,
        method.version,
        RECIPE,
        collection.database.settings,
        Coverage.of(asked),
        Coverage.of(given),
        known_sheets,
        collection.most_known_sheets(given.rows),
        collection.shows_opposite_faces and asked.cut.sides == given.cut.sides == 1,
    )
    return CaseCalibration(
        fitted,
        conditions,
        collection.describe(),
        {"questioned": asked.describe(), "known": given.describe()},
        validation,
        VerbalScale(),
        _thinned(trials.scores[trials.same_source]),
        _thinned(trials.scores[~trials.same_source]),
        audit,
        reference,
    )


def _thinned(scores: Floats) -> list[float]:
    rows = np.linspace(0, len(scores) - 1, min(len(scores), _REFERENCE_SCORES)).round().astype(int)
    return [float(f"{score:.5g}") for score in np.sort(scores)[rows]]
