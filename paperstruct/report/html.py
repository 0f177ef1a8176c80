"""A report as one HTML file that needs nothing else, with its record beside it."""

import base64
import io
import json
import re
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from markupsafe import Markup
from matplotlib.figure import Figure

from paperstruct.casework.case import Case
from paperstruct.casework.comparison import CaseComparison
from paperstruct.casework.pages import PageCheck
from paperstruct.casework.record import RECORD, Result, make_record
from paperstruct.casework.validation import Validation
from paperstruct.errors import OutputError
from paperstruct.output import Kind, Output, check_output, first_bytes, write_outputs
from paperstruct.report import (
    case_wording,
    evidence_figures,
    method_figures,
    paper_figures,
    wording,
)
from paperstruct.report.text import printable

_DPI = 110  # of figures 10 inches wide, which print at about 150 dpi
# Every release's report opens like this.
_OPENING = re.compile(rb"<!doctype html>.*<th>Made</th><td>\S+ with paperstruct ", re.DOTALL)
_REPORT = Kind("report", lambda path: bool(_OPENING.match(first_bytes(path))))


def check_report(path: str | PathLike[str], *, overwrite: bool) -> Path:
    """Refuse a report or a record that could not be written. Returns where the record will go."""
    report = Path(path)
    if report.suffix.lower() not in (".html", ".htm"):
        raise OutputError(f"{report}: a report's name ends in .html")
    check_output(report, _REPORT, overwrite=overwrite)
    check_output(report.with_suffix(".json"), RECORD, overwrite=overwrite)
    return report.with_suffix(".json")


def write_report(
    result: Result,
    path: str | PathLike[str],
    *,
    case: str = "",
    notes: Sequence[str] = (),
    overwrite: bool = False,
) -> Path:
    """Write the report of a case, comparison, page check or validation. Returns its record."""
    lines = [line for note in notes for line in note.splitlines()]
    record = make_record(result, Path(path).parent, {"identifier": case, "notes": lines})
    if isinstance(result, CaseComparison):
        record["conclusion"] = case_wording.conclusion(result)
    record_path = check_report(path, overwrite=overwrite)
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("paperstruct.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: value if isinstance(value, Markup) else printable(str(value)),
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = environment.get_template(f"{record['kind']}.html").render(
        result=result,
        record=record,
        record_name=record_path.name,
        wording=wording,
        says=case_wording,
        **_figures(result),
    )
    text = json.dumps(record, indent=1, allow_nan=False) + "\n"
    write_outputs(
        Output.of_text(path, _REPORT, page),
        Output.of_text(record_path, RECORD, text),
        overwrite=overwrite,
    )
    return record_path


def _figures(result: Result) -> dict[str, Any]:
    if isinstance(result, Validation):
        side_by_side = result.timed and _embedded(method_figures.validation_figure(result))
        return {"studies": _studies(result), "side_by_side": side_by_side}
    if isinstance(result, Case):
        return _case_figures(result)
    if isinstance(result, PageCheck):
        return {
            "calibrations": case_wording.calibrations(
                [(f.page, f.weighing) for f in result.findings]
            ),
            "heat_map": _embedded(paper_figures.heat_map(result)),
            "pictures": [
                p.item and _embedded(paper_figures.item_figure(p.item)) for p in result.pages
            ],
        }
    items = [result.questioned, *result.known]
    return {
        "pictures": [_embedded(paper_figures.item_figure(item)) for item in items],
        "cut": [_embedded(paper_figures.item_figure(item)) for item in result.weighing.cut],
        "overlays": _overlays(result),
        "reference": _reference(result),
    }


def _case_figures(result: Case) -> dict[str, Any]:
    done = [(r, r.comparison) for r in result.results if r.comparison]
    ranked = sorted(done, key=lambda pair: pair[1].score, reverse=result.scorer.lower_is_alike)
    closest = {r.questioned: r for r, _ in ranked}  # the last stays
    titled = [(f"Questioned: {e.name}", e.item) for e in result.questioned]
    titled += [(f"Known: {e.files.source}/{e.name}", e.item) for e in result.known]
    several = len(result.questioned) > 1
    return {
        "heat_map": several and _embedded(paper_figures.heat_map(result.among_questioned)),
        "calibrations": case_wording.calibrations(
            [(f"{r.questioned} against {r.known}", found.weighing) for r, found in done]
        ),
        "alignments": [
            (f"{r.questioned} on {r.known}/{c.closest[0].name}", wording.alignment(c), overlays)
            for r, c in done
            if r is closest[r.questioned] and (overlays := _overlays(c))
        ],
        "scans": [
            (title, item, _embedded(paper_figures.item_figure(item)))
            for title, item in titled
            if item
        ],
    }


def _overlays(result: CaseComparison) -> list[Markup]:
    known, closest = result.closest
    ours, theirs = result.questioned.sheet.sides, known.sheet.sides
    return [
        _embedded(paper_figures.overlay_figure(ours[found.questioned], theirs[found.known], found))
        for found in closest.pairings[0].sides
    ]


def _reference(result: CaseComparison) -> Markup | None:
    """The score on the reference distributions, if they are of scores like it."""
    if result.calibration is None or result.lr is None:
        return None
    same, different = result.calibration.same_scores, result.calibration.different_scores
    scores = np.concatenate([same, different])
    figure = Figure((10, 3.2), layout="constrained")
    evidence_figures.plot_histograms(
        figure.subplots(),
        {"reference": (scores, np.arange(len(scores)) < len(same))},
        label=wording.calibrated_name(result.scorer),
        mark=result.calibrated_score,
    )
    return _embedded(figure)


def _studies(result: Validation) -> dict[str, tuple[Markup, Markup]]:
    """For each sample size, each method's histograms and then the methods overlaid."""
    studies, methods = {}, {method.name: method for method in result.methods}
    for size in dict.fromkeys(r.size_mm for r in result.results):
        done = [(r, r.trials) for r in result.results if r.size_mm == size and r.trials]
        if not done:
            continue
        histograms = Figure((10, 2.6 * -(-len(done) // 2)), layout="constrained")
        for index, (r, trials) in enumerate(done, 1):
            ax = histograms.add_subplot(-(-len(done) // 2), 2, index)
            system = {r.method: (trials.scores, trials.same_source)}
            evidence_figures.plot_histograms(
                ax, system, label=wording.calibrated_name(methods[r.method])
            )
        lrs = {r.method: (np.asarray(r.log10_lrs), t.same_source) for r, t in done}
        curves = Figure((10, 7.2), layout="constrained")
        axes = curves.subplot_mosaic("ab;cc", height_ratios=(4, 3))
        evidence_figures.plot_det(axes["a"], lrs)
        evidence_figures.plot_ece(axes["b"], lrs)
        evidence_figures.plot_tippett(axes["c"], lrs)
        studies[wording.sample_name(size)] = _embedded(histograms), _embedded(curves)
    return studies


def _embedded(figure: Figure) -> Markup:
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=_DPI)
    return Markup("data:image/png;base64,") + base64.b64encode(picture.getvalue()).decode()
