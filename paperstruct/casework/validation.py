"""A study of the methods on a laboratory's own collection."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cache, partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from paperstruct.casework.audit.findings import AuditSummary, Finding
from paperstruct.casework.calibration.population import Collection, choose, source_of
from paperstruct.casework.calibration.samples import Cut, Samples, take_samples
from paperstruct.casework.calibration.trials import (
    MEASURES,
    Scored,
    Trials,
    cross_validated,
    score_samples,
    trials_of,
    unscored_pairs,
)
from paperstruct.casework.versions import MethodVersions
from paperstruct.database.database import DatabaseLike, opened
from paperstruct.display import Brief, Shown
from paperstruct.errors import EvidenceError
from paperstruct.evidence import MIN_SOURCES
from paperstruct.evidence.ranking import rank_shares
from paperstruct.features import Settings
from paperstruct.pools import Executor
from paperstruct.progress import Progress, silent
from paperstruct.scoring import METHODS, Method, MethodLike, beside_built_in
from paperstruct.scoring.methods import BUILT_IN
from paperstruct.scoring.published.as_printed import AS_PRINTED

if TYPE_CHECKING:
    from paperstruct.bench import Task

_TOPS = {"top_1": 1, "top_5": 5}


@dataclass(frozen=True, eq=False)
class MethodResult(Brief, shows="method size_mm reason"):
    """One method at one sample size. `figures` are None where `reason` says why."""

    method: str
    size_mm: float | None
    samples: dict[str, Any]
    figures: dict[str, Any]
    reason: str | None = None
    trials: Trials | None = None
    log10_lrs: NDArray[np.float64] | None = None
    plain_scores: NDArray[np.float32] | None = None  # of `trials`, if those are collection scores
    unscored: NDArray[np.bool_] | None = None  # for each other pair, whether it is of one source
    audit: AuditSummary = field(default_factory=AuditSummary)

    @property
    def judged(self) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
        """The log10 LR and the truth of every pair. One that has no score says nothing."""
        assert self.trials and self.log10_lrs is not None and self.unscored is not None
        same = np.append(self.trials.same_source, self.unscored)
        return np.pad(self.log10_lrs, (0, len(self.unscored))), same

    @property
    def seconds_per_pair(self) -> float | None:
        return None if self.trials is None else self.trials.seconds_per_pair


@dataclass(frozen=True, eq=False)
class Validation(Shown, shows="methods results findings simulated"):
    """A study of a collection. `results` has the methods in turn for each sample size."""

    collection: dict[str, Any]
    settings: Settings
    options: dict[str, Any]
    results: tuple[MethodResult, ...]
    methods: tuple[Method, ...]
    drawn_from: int | None = None  # the collection's sources, if only some were drawn at random
    times: tuple["Task", ...] = ()  # of a repeat of the 2012 study

    @property
    def mentions(self) -> AuditSummary:
        return max((result.audit for result in self.results), key=lambda audit: audit.audited)

    @property
    def findings(self) -> tuple[Finding, ...]:
        return self.mentions.findings

    @property
    def timed(self) -> bool:
        """Whether times are shown: only beside a user's method, since they vary between runs."""
        return any(method.name not in BUILT_IN for method in self.methods)

    @property
    def simulated(self) -> bool:
        return bool(self.collection["simulated"])

    def describe(self) -> dict[str, Any]:
        return {
            "results": [
                {"method": r.method, "size_mm": r.size_mm, **r.figures, **r.samples}
                | {"reason": r.reason}
                | ({"seconds_per_pair": r.seconds_per_pair} if self.timed else {})
                for r in self.results
            ],
            **self.mentions.describe(),
            "demonstration": self.simulated,
            "collection": self.collection,
            "settings": asdict(self.settings),
            "options": self.options,
            "drawn_from": self.drawn_from,
            **({"times": list(map(asdict, self.times))} if self.times else {}),
            "made_with": asdict(MethodVersions.of(*self.methods)),
        }


def validate(
    database: DatabaseLike,
    *,
    methods: Sequence[MethodLike] = tuple(METHODS),
    sizes_mm: Sequence[float] = (),
    sides: int | None = None,
    source_column: str = "source",
    max_sources: int | None = None,
    seed: int = 0,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Validation:
    """Measure each method on a collection, cross-validated by source.

    Every size is judged on the same pairs. A sheet that cannot be compared says nothing. For the
    methods as printed, such as "2012:2d", the scans are read again without cleaning.

    Parameters
    ----------
    database
        A file, or a `Database` that is open.
    methods
        If these are only your own, the built-in ones are measured beside them.
    sizes_mm
        Squares of these sizes are read again from the scans, and studied too.
    sides
        How many of each sheet are used. By default as many as most sheets have.
    source_column
        The label that says which sheets are of one source.
    max_sources, seed
        So many sources are drawn at random. The seed also deals the folds and the resamples.
    workers, scheduler
        How many cores to use (default: all), or the address of a dask cluster.
    progress
        Is given a line of text at each step.

    Returns
    -------
    Validation
        With a result for each size and method, and what an audit finds in the same scores.
    """
    chosen, executor = beside_built_in(methods), Executor(workers, scheduler, progress)
    cuts = [Cut(sides, size) for size in (None, *sorted(set(sizes_mm), reverse=True))]
    with opened(database) as db:
        progress("reading the collection")
        collection = choose(db, source_column, max_sources, seed)
        results = tuple(
            _studied(collection, samples, method, seed, executor)
            for method, samples in _of_the_same_sheets(collection, cuts, chosen, executor)
        )
        sources = len({source_of(e, source_column) for e in db.entries() if not e.obsolete})
        options = {
            "methods": [method.name for method in chosen],
            "sizes_mm": [cut.size_mm for cut in cuts[1:]],
            "sides": sides,
            "source_column": collection.source_column,
            "max_sources": max_sources,
            "seed": seed,
        }
        drawn_from = sources if max_sources and max_sources < sources else None
        taken = collection.describe()
        return Validation(taken, db.settings, options, results, tuple(chosen), drawn_from)


def _of_the_same_sheets(
    collection: Collection, cuts: Sequence[Cut], methods: Sequence[Method], executor: Executor
) -> Iterator[tuple[Method, Samples]]:
    """Sample the sheets that have every size, of the sizes that enough sheets have."""
    take = cache(partial(take_samples, collection, executor=executor, fronts_only=True))
    cuts = [replace(cut, sides=cut.sides or collection.usual_sides) for cut in cuts]
    each = [(m, take(cut, as_printed=m.name in AS_PRINTED)) for cut in cuts for m in methods]
    common = set(range(len(collection.entries)))
    for _, samples in each:
        if collection.repeated_sources(samples.taken) >= MIN_SOURCES:
            common.intersection_update(samples.taken)
    # One at a time, so that the arrays that a method read are freed before the next.
    return ((method, samples.of_rows(common)) for method, samples in each)


def _studied(
    collection: Collection, samples: Samples, method: Method, seed: int, executor: Executor
) -> MethodResult:
    head = method.name, samples.cut.size_mm, samples.describe()
    try:
        scored = score_samples(collection, samples, samples, method, executor)
        trials, ranks = trials_of(collection, scored), _ranks(collection, scored)
        audit, plain = scored.audit, _plain_scores(collection, scored)
        del scored  # its matrices are as large as the trials
        executor.progress(f"cross-validating {method.name}")
        unscored = unscored_pairs(collection, samples)
        log10_lrs, figures = cross_validated(trials, "logistic", seed, unscored)
    except EvidenceError as error:
        if samples.cut.size_mm is None:
            raise collection.refusal(error) from error
        return MethodResult(*head, dict.fromkeys([*MEASURES, *_TOPS]) | {"queries": 0}, str(error))
    same = unscored[0] == unscored[1]
    return MethodResult(*head, figures | ranks, None, trials, log10_lrs, plain, same, audit)


def _plain_scores(collection: Collection, scored: Scored) -> NDArray[np.float32] | None:
    if not scored.method.has_collection_score:
        return None
    return trials_of(collection, replace(scored, calibrated=scored.plain)).scores.astype(np.float32)


def _ranks(collection: Collection, scored: Scored) -> dict[str, Any]:
    """Return the top-k rates by plain scores. Score normalisation would know the query's source."""
    taken = scored.known.taken
    alike, rows = np.full((len(taken),) * 2, -np.inf), np.searchsorted(taken, scored.known.rows)
    alike[np.ix_(rows, rows)] = scored.method.similarity(scored.plain)  # the others tie for last
    shares = rank_shares(alike, collection.sources_of(taken), list(_TOPS.values()))
    return dict(zip(_TOPS, shares.mean(axis=0).tolist(), strict=True)) | {"queries": len(shares)}
