"""A table of scores from any field: what `evaluate` and `calibrate` do, as one call each."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from os import PathLike
from typing import Any

import numpy as np

from paperstruct import evidence
from paperstruct.arrays import Flags, Floats
from paperstruct.casework.score_tables import columns
from paperstruct.casework.score_tables.columns import KINDS, Names, ScoreKind, ScoreTable
from paperstruct.display import Shown
from paperstruct.errors import EvidenceError, SettingsError, TableError
from paperstruct.evidence import METHODS, Calibration, Performance
from paperstruct.evidence.calibration.file import CALIBRATION
from paperstruct.evidence.sources import RESAMPLES
from paperstruct.hashing import file_sha256
from paperstruct.names import respelled
from paperstruct.output import check_output
from paperstruct.tables import Table
from paperstruct.tables.table import column_key
from paperstruct.version import __version__


@dataclass(frozen=True, eq=False)
class Evaluation(Shown, shows="table.path performance.eer performance.cllr_min notes simulated"):
    """The measures of a table as it stands and, for scores with sources, after calibration.

    Of a fusion, `table` holds the cross-validated LRs, and no measure is of the pairs fitted on.
    """

    table: ScoreTable
    performance: Performance
    calibrator: str
    cross_validated: Performance | None
    #: The table's own LRs, or else the cross-validated ones, if there are any.
    log10_lrs: Floats | None
    notes: tuple[str, ...]
    #: Of a fusion, each column's own cross-validated LRs.
    alone: Mapping[str, Performance] = field(default_factory=dict)

    @property
    def simulated(self) -> bool:
        return self.table.simulated

    def describe(self) -> dict[str, Any]:
        return {**_described(self), **asdict(self.performance)}


@dataclass(frozen=True, eq=False)
class TableCalibration(Shown, shows="table.path calibration"):
    """A calibration of a table, and how its calibrator did on sources that it had not seen."""

    table: ScoreTable
    calibration: Calibration
    cross_validated: Performance | None
    notes: tuple[str, ...]
    alone: Mapping[str, Performance]

    @property
    def calibrator(self) -> str:
        return self.calibration.method

    def describe(self) -> dict[str, Any]:
        return {
            **_described(self),
            "method": self.calibrator,
            "lower_log10_lr": self.calibration.lower_log10_lr,
            "upper_log10_lr": self.calibration.upper_log10_lr,
            **asdict(self.calibration.support),
        }


def read_columns(
    path: str | PathLike[str],
    column: str | Sequence[str] | None = None,
    kind: ScoreKind | None = None,
    *,
    finite: bool = False,
) -> list[ScoreTable]:
    """Read each column with its labels and sources. `finite` refuses an infinite value."""
    if kind is not None and kind not in KINDS:
        raise SettingsError(f"unknown kind {kind!r}: use {', '.join(KINDS)}")
    given = [column] if isinstance(column, str) else column or [""]
    asked = [columns.with_kind(name, kind) for name in given]
    if len({column_key(name) for name, _ in asked}) < len(asked):
        raise SettingsError("a column is named twice: give each once")
    table, left_out = _each_piece_once(columns.open_scores(path, [name for name, _ in asked]))
    same = columns.read_labels(table)
    for label, rows in (("same", same), ("different", ~same)):
        if not rows.any():
            raise TableError(
                f"{table.path}: no {label}-source pairs; both classes are needed"
                + "".join(f". {note}" for note in left_out)
            )
    read = [columns.read_values(table, same, *one) for one in asked]
    for one in read:
        if (finite or len(read) > 1) and (infinite := np.isinf(one.values)).any():
            raise table.error(
                int(np.argmax(infinite)), f"{one.column} is infinite; a fit needs a number"
            )
    sources = _sources(table, same)
    notes = sum((one.notes for one in read), left_out + _notes(table, sources))
    simulated = "simulated" in table.columns and bool(table.flags("simulated").any())
    return [replace(one, notes=notes, sources=sources, simulated=simulated) for one in read]


def evaluate_table(
    path: str | PathLike[str],
    *,
    column: str | Sequence[str] | None = None,
    kind: ScoreKind | None = None,
    calibrator: str = "logistic",
    intervals: bool = True,
    seed: int = 0,
) -> Evaluation:
    """Measure how well a table's scores or LRs tell sources apart.

    Parameters
    ----------
    path
        A CSV, TSV or xlsx file with a row for each pair: `same_source`, a column of numbers and,
        for intervals and cross-validation, `source_a` and `source_b`.
    column
        The heading of the numbers, if it is not "score", "distance", "log10_lr", "ln_lr" or "lr".
        Several are fused by logistic regression. Each may end in its kind, as "rms:distance".
    kind
        "score", "distance", "log10_lr" or "ln_lr", where the heading does not say which.
    calibrator
        "logistic", "pav", "kde" or "gaussian".
    intervals
        Whether to run the bootstrap, which is slow for a very large table.
    seed
        Of the folds and the resamples.

    Returns
    -------
    Evaluation
        What the sources cannot support is left out, and its `notes` say why.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("scores.csv").write_text("same_source,score\\n1,0.35\\n1,0.8\\n0,0.1\\n0,0.4\\n")
    >>> evaluate_table("scores.csv").performance.eer
    0.25
    """
    read = read_columns(path, column, kind)
    study = _Study(read, calibrator, RESAMPLES if intervals else 0, seed)
    try:
        return study.of_column() if len(read) == 1 else study.of_fusion()
    except EvidenceError as error:
        raise EvidenceError(f"{read[0].path}: {error}") from error


def calibrate_table(
    path: str | PathLike[str],
    *,
    out: str | PathLike[str] | None = None,
    overwrite: bool = False,
    column: str | Sequence[str] | None = None,
    kind: ScoreKind | None = None,
    calibrator: str = "logistic",
    intervals: bool = True,
    seed: int = 0,
) -> TableCalibration:
    """Fit and cross-validate a calibration of a table's scores.

    Parameters
    ----------
    path, column, kind, calibrator, intervals, seed
        As for `evaluate_table`.
    out
        A JSON file to save it in, with where it came from.
    overwrite
        Whether an earlier calibration may be replaced.

    Returns
    -------
    TableCalibration
        Its `calibration.apply` turns scores into log10 LRs.
    """
    if out is not None:
        check_output(out, CALIBRATION, overwrite=overwrite)
    read = read_columns(path, column, kind, finite=True)
    try:
        result = _Study(read, calibrator, RESAMPLES if intervals else 0, seed).calibrated()
    except EvidenceError as error:
        raise EvidenceError(f"{read[0].path}: {error}") from error
    if out is not None:
        provenance = {
            **_described(result),
            "table": result.table.path.name,
            "sha256": file_sha256(result.table.path),
            "paperstruct": __version__,
            "seed": seed,
        }
        evidence.save_calibration(
            result.calibration, out, provenance=provenance, overwrite=overwrite
        )
    return result


class _Study:
    """The columns that were read, and the options that every fit and measure of them shares."""

    def __init__(self, read: list[ScoreTable], calibrator: str, resamples: int, seed: int) -> None:
        if calibrator not in METHODS:
            raise SettingsError(f"unknown calibrator {calibrator!r}: use {', '.join(METHODS)}")
        if len(read) > 1 and calibrator != "logistic":
            raise SettingsError(f"only the logistic calibrator fuses columns, not {calibrator}")
        self.read, self.calibrator, self.resamples, self.seed = read, calibrator, resamples, seed
        self.same, self.sources = read[0].same_source, read[0].sources
        self.backwards = [
            _wrong_way(c) for c in read if evidence.auc(c.similarities, self.same) < 0.5
        ]

    def measured(
        self, values: Floats, *, are_lrs: bool = True, intervals: bool = True
    ) -> Performance:
        return evidence.assess(
            values,
            self.same,
            sources=self.sources,
            are_log10_lrs=are_lrs,
            resamples=self.resamples if intervals else 0,
            seed=self.seed,
        )

    def held_out(self, similarities: Floats) -> Floats:
        return evidence.cross_validate(
            similarities, self.same, sources=self.sources, method=self.calibrator, seed=self.seed
        )

    def of_column(self) -> Evaluation:
        [table] = self.read
        notes, are_lrs = list(table.notes), table.kind == "log10_lr"
        log10_lrs, validated = table.values if are_lrs else None, None
        try:
            performance = self.measured(table.similarities, are_lrs=are_lrs)
        except EvidenceError as error:
            performance = self.measured(table.similarities, are_lrs=are_lrs, intervals=False)
            notes.append(f"No intervals: {error}.")
        if self.sources is not None and not are_lrs:
            try:
                log10_lrs = self.held_out(table.similarities)
                validated = self.measured(log10_lrs)
            except EvidenceError as error:
                notes.append(f"No cross-validation: {error}.")
        notes += [f"Warning: {cause}." for cause in self.backwards]
        if performance.cllr == np.inf:
            notes.append("Cllr is infinite: an infinite LR supports the wrong proposition.")
        return Evaluation(table, performance, self.calibrator, validated, log10_lrs, tuple(notes))

    def of_fusion(self) -> Evaluation:
        log10_lrs = self.held_out(np.column_stack([one.similarities for one in self.read]))
        name = " + ".join(one.column for one in self.read)
        table = replace(self.read[0], column=name, kind="log10_lr", values=log10_lrs)
        notes = (*table.notes, *(f"Warning: {cause}." for cause in self.backwards))
        if self.sources is None:
            notes += (
                "Single rows were held out. If rows share sources, that flatters the fusion.",
            )
        alone = {
            one.column: self.measured(self.held_out(one.similarities), intervals=False)
            for one in self.read
        }
        fused = self.measured(log10_lrs)
        return Evaluation(table, fused, self.calibrator, fused, log10_lrs, notes, alone)

    def calibrated(self) -> TableCalibration:
        if self.backwards:
            raise EvidenceError(self.backwards[0])
        table, fusing = self.read[0], len(self.read) > 1
        fitted = evidence.fit_calibration(
            np.column_stack([one.similarities for one in self.read]) if fusing else table.values,
            self.same,
            sources=self.sources,
            method=self.calibrator,
            lower_is_alike=not fusing and table.kind == "distance",
            resamples=self.resamples,
            seed=self.seed,
        )
        empty = fitted.lower_log10_lr == fitted.upper_log10_lr
        warning = ("Warning: these pairs support no LR other than 1.",) if empty else ()
        if not fusing:
            judged = self.measured(self.held_out(table.similarities)) if self.sources else None
            return TableCalibration(table, fitted, judged, table.notes + warning, {})
        names, distances = zip(*((c.column, c.kind == "distance") for c in self.read), strict=True)
        fitted, fused = replace(fitted, columns=names, lower_is_alike=distances), self.of_fusion()
        return TableCalibration(
            fused.table, fitted, fused.performance, fused.notes + warning, fused.alone
        )


def _each_piece_once(table: Table) -> tuple[Table, tuple[str, ...]]:
    """Drop the rows that `scores` marked as a repeated piece, and return a note that says so."""
    marked = [table.flags(name) for name in ("same_piece", "repeated_piece") if table.has(name)]
    again = np.any(marked, axis=0)
    if not again.any():
        return table, ()
    note = (
        f"{again.sum()} of the {len(table)} rows are left out, since they have a sheet that is the"
        " same piece of paper as another."
    )
    return table.rows(np.flatnonzero(~again).tolist()), (note,)


def _sources(table: Table, same: Flags) -> tuple[Names, Names] | None:
    columns = ("source_a", "source_b")
    if not any(map(table.has, columns)):
        return None
    a, b = (np.array(table.text(name)) for name in columns)
    for name, cells in zip(columns, (a, b), strict=True):
        if (cells == "").any():
            raise table.error(int(np.argmax(cells == "")), f"{name} is empty; name the source")
    if (wrong := (a == b) != same).any():
        row = int(np.argmax(wrong))
        raise table.error(
            row,
            f"same_source is {int(same[row])}, but the sources are {str(a[row])!r} and "
            f"{str(b[row])!r}; correct one or the other",
        )
    if clash := respelled(np.column_stack([a, b]).ravel().tolist()):
        name, earlier = clash
        raise table.error(
            int(np.argmax((a == name) | (b == name))),
            f"the sources {name!r} and {earlier!r} differ only in case or spacing; spell them "
            "alike, or further apart",
        )
    return a, b


def _notes(table: Table, sources: tuple[Names, Names] | None) -> tuple[str, ...]:
    notes = []
    if sources is None:
        notes.append(
            "The table has no source_a and source_b, so its rows are taken to be independent, and "
            "there are no intervals and no cross-validation by source. If rows share sources, any "
            "bounds on the LR are too wide: add those columns."
        )
    for unit in ("sheet", "item"):
        if sources is not None and table.has(f"{unit}_a") and table.has(f"{unit}_b"):
            alike = np.array(table.text(f"{unit}_a")) == np.array(table.text(f"{unit}_b"))
            if count := (alike & (sources[0] == sources[1])).sum():
                notes.append(
                    f"Warning: rows with the same {unit} on both sides: {count}. Comparing a "
                    "measurement with itself flatters the method."
                )
    if "comparable" in table.columns and (count := (~table.flags("comparable")).sum()):
        notes.append(
            f"{count} of the {len(table)} rows are marked not comparable, and are included."
        )
    if "simulated" in table.columns and (count := table.flags("simulated").sum()):
        notes.append(
            f"Demonstration only: {count} of the {len(table)} rows are marked simulated. Do not "
            "use these results in a case."
        )
    return tuple(notes)


def _wrong_way(table: ScoreTable) -> str:
    remedy = f"if it is a distance, pass --distance or --column {table.column}:distance"
    if table.kind == "distance":
        remedy = "check whether it is a distance"
    return f"by {table.column}, same-source pairs are less alike than the others; {remedy}"


def _described(result: Evaluation | TableCalibration) -> dict[str, Any]:
    table, validated = result.table, result.cross_validated
    return {
        "table": str(table.path),
        "column": table.column,
        "kind": table.kind,
        "cross_validated": validated and {"method": result.calibrator, **asdict(validated)},
        "alone": {column: asdict(performance) for column, performance in result.alone.items()},
        "notes": result.notes,
    }
