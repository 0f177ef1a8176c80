"""Summaries of scores from any field: their measures, and a calibration of them."""

from paperstruct.casework.score_tables.columns import ScoreTable
from paperstruct.casework.score_tables.evaluation import Evaluation, TableCalibration
from paperstruct.evidence import Performance
from paperstruct.evidence.calibration.fit import Support
from paperstruct.report.text import Summary, table

# The examples shown are this many scores, in even steps from one class's median to the other's.
_EXAMPLE_SCORES = 7
_MEASURES = {
    "eer": "EER",
    "auc": "AUC",
    "cllr": "Cllr",
    "cllr_min": "Cllr_min",
    "cllr_cal": "Cllr_cal",
    "rmep": "different-source LRs above 1 (RMEP)",
    "rmed": "same-source LRs below 1 (RMED)",
    "power_same": "same-source LRs above 100",
    "power_different": "different-source LRs below 1/100",
    "elub_lower": "ELUB lower bound, log10 LR",
    "elub_upper": "ELUB upper bound, log10 LR",
    "kl_same_nats": "KL(same || different), nats",
    "kl_different_nats": "KL(different || same), nats",
}


def evaluation(result: Evaluation) -> Summary:
    yield from _fusion(result)
    yield _pairs(result.table, result.performance)
    yield ""
    yield from measures(result.performance)
    yield from _cross_validation(result)


def calibration(result: TableCalibration) -> Summary:
    fitted = result.calibration
    yield from _fusion(result)
    yield _pairs(result.table, fitted.support)
    yield f"log10 LRs are held between {fitted.lower_log10_lr:.2f} and {fitted.upper_log10_lr:.2f}."
    if result.alone:
        yield "A fusion has no interval for its LRs."
    else:
        yield ""
        yield from _examples(result)
    yield from _cross_validation(result)


def measures(performance: Performance, *, only: tuple[str, ...] | None = None) -> Summary:
    rows = []
    for key in only or _MEASURES:
        if (value := getattr(performance, key)) is not None:
            ends = performance.intervals.get(key, ())
            rows.append((_MEASURES[key], _figure(value), " to ".join(map(_figure, ends))))
    yield table(("measure", "value", "95% interval" if performance.intervals else ""), rows)


def _pairs(scores: ScoreTable, counts: Performance | Support) -> str:
    sources = "" if counts.sources is None else f" of {counts.sources} sources"
    return (
        f"{scores.path}, column {scores.column}: {counts.same_pairs} same-source "
        f"and {counts.different_pairs} different-source pairs{sources}"
    )


def _fusion(result: Evaluation | TableCalibration) -> Summary:
    if result.alone and (fused := result.cross_validated):
        best = min(result.alone, key=lambda column: result.alone[column].cllr or 0)
        yield (
            f"The fusion's Cllr is {fused.cllr:.3f}, against {result.alone[best].cllr:.3f} for the"
            f" best column alone, {best}. Lower is better."
        )
        unseen = "neither source of the pair" if result.table.sources else "other rows only"
        yield f"Every measure is of LRs from a fit that saw {unseen}."
        yield ""


def _cross_validation(result: Evaluation | TableCalibration) -> Summary:
    if (performance := result.cross_validated) is None:
        return
    yield ""
    if result.alone:
        systems = [*result.alone.items(), ("all, fused", performance)]
        keys = ("eer", "cllr", "cllr_min")
        rows = [(name, *(_figure(getattr(one, key)) for key in keys)) for name, one in systems]
        yield table(("column", *(_MEASURES[key] for key in keys)), rows)
    else:
        yield f"As LRs from a {result.calibrator} calibration that saw neither source of the pair:"
        yield from measures(performance, only=("cllr", "cllr_min", "cllr_cal", "rmep", "rmed"))
    yield "These are for calibrations on most of the sources. One on all of them may do better."


def _examples(result: TableCalibration) -> Summary:
    import numpy as np

    known, fitted = result.table, result.calibration
    low, high = (np.median(known.values[rows]) for rows in (~known.same_source, known.same_source))
    rows = []
    for shown in dict.fromkeys(f"{score:.4g}" for score in np.linspace(low, high, _EXAMPLE_SCORES)):
        score = float(shown)
        interval = fitted.interval_text(score) if fitted.band else ""
        bound = " (bound)" if fitted.at_bound(score) else ""
        shown += " (no pair scored like this)" if fitted.in_gap(score) else ""
        rows.append((shown, f"{fitted.apply(score):.2f}{bound}", interval))
    yield table((known.column, "log10 LR", fitted.interval_name if fitted.band else ""), rows)
    if fitted.band:
        yield fitted.interval_note


def _figure(value: float) -> str:
    """Write four figures, or more where four would round an imperfect share up to 1."""
    return f"{value:.10g}" if 0.9999 < value < 1 else f"{value:.4g}"
