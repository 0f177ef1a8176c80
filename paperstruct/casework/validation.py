"""The published study, on a laboratory's own collection."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from paperstruct.casework.cutting import Cut
from paperstruct.casework.stamp import Stamp
from paperstruct.casework.trials import (
    DatabaseLike,
    Progress,
    Trials,
    choose,
    opened,
    run_trials,
    take_samples,
)
from paperstruct.errors import EvidenceError
from paperstruct.evidence import assess, cllr_min, cross_validate, eer
from paperstruct.features import Settings
from paperstruct.scoring import METHODS, Method, MethodLike, beside_built_in

_MEASURES = ("eer", "cllr", "cllr_min", "rmep", "rmed")


@dataclass(frozen=True, eq=False)
class Result:
    """One method at one sample size. `figures` are None where `reason` says why."""

    method: str
    size_mm: float | None
    samples: dict[str, Any]
    figures: dict[str, Any]
    reason: str | None = None
    trials: Trials | None = None
    log10_lrs: NDArray[np.float64] | None = None

    @property
    def seconds_per_pair(self) -> float | None:
        return None if self.trials is None else self.trials.seconds_per_pair


@dataclass(frozen=True, eq=False)
class Validation:
    collection: dict[str, Any]
    settings: Settings
    options: dict[str, Any]
    results: tuple[Result, ...]
    methods: tuple[Method, ...]

    @property
    def timed(self) -> bool:
        """Times are shown beside a user's method only, since they differ from run to run."""
        return any(method.name not in METHODS for method in self.methods)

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
            "demonstration": self.simulated,
            "collection": self.collection,
            "settings": asdict(self.settings),
            "options": self.options,
            "made_with": asdict(Stamp.of(*self.methods)),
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
    progress: Progress = lambda message: None,
) -> Validation:
    """Measure each method on the sheets as stored, and on squares of each of `sizes_mm`.

    Sheets that cannot be compared get no score in a case, so they are counted and left out. If
    `methods` has only your own, the built-in ones are measured beside them.
    """
    chosen = beside_built_in(methods)
    cuts = [Cut(sides, size) for size in (None, *sorted(set(sizes_mm), reverse=True))]
    results = []
    with opened(database) as db:
        collection = choose(db, source_column, max_sources, seed)
        for cut in cuts:
            samples = take_samples(collection, cut, progress)
            for method in chosen:
                progress(f"scoring with {method.name}")
                head = method.name, cut.size_mm, samples.describe()
                try:
                    trials = run_trials(collection, samples, samples, method)
                    log10_lrs, figures = cross_validated(trials, "logistic", seed)
                except EvidenceError as error:
                    if cut.size_mm is None:
                        raise collection.refusal(error) from error
                    results.append(Result(*head, dict.fromkeys(_MEASURES), str(error)))
                else:
                    results.append(Result(*head, figures, None, trials, log10_lrs))
        options = {
            "methods": [method.name for method in chosen],
            "sizes_mm": [cut.size_mm for cut in cuts[1:]],
            "sides": sides,
            "source_column": collection.source_column,
            "max_sources": max_sources,
            "seed": seed,
        }
        return Validation(
            collection.describe(), db.settings, options, tuple(results), tuple(chosen)
        )


def cross_validated(
    trials: Trials, calibrator: str, seed: int
) -> tuple[NDArray[np.float64], dict[str, Any]]:
    """Each trial's LR from a calibration that saw neither of its sources, and their measures."""
    same, sources = trials.same_source, trials.sources
    log10_lrs = cross_validate(
        trials.similarities, same, sources=sources, method=calibrator, seed=seed
    )
    measured = assess(log10_lrs, same, sources=sources, are_log10_lrs=True, seed=seed)
    return log10_lrs, {
        **{name: getattr(measured, name) for name in _MEASURES},
        "intervals": dict(measured.intervals),
        "score_eer": eer(trials.similarities, same),
        "score_cllr_min": cllr_min(trials.similarities, same),
        "sources": measured.sources,
        "same_pairs": measured.same_pairs,
        "different_pairs": measured.different_pairs,
    }
