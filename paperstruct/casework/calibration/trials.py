"""Comparisons of known truth, made from a reference collection in the way that a case is."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from paperstruct.arrays import Indices
from paperstruct.casework.audit import findings_of
from paperstruct.casework.audit.findings import AuditSummary
from paperstruct.casework.calibration.cache import Cache
from paperstruct.casework.calibration.population import Collection, numbered
from paperstruct.casework.calibration.samples import Samples
from paperstruct.casework.exhibits.stocks import Groups, stocks, stocks_of
from paperstruct.display import Brief
from paperstruct.errors import EvidenceError
from paperstruct.evidence import MIN_SOURCES, assess, cllr_min, cross_validate, eer
from paperstruct.pools import Executor
from paperstruct.scoring import DEFAULT_METHOD, METHODS, Method, Scores
from paperstruct.scoring.matrix import scores_among, scores_between
from paperstruct.scoring.method import PEAK_PARTS
from paperstruct.scoring.normalisation import normaliser

SourceNumbers = NDArray[np.int16]  # a pair's names would take 200 B
SourcePairs = tuple[SourceNumbers, SourceNumbers]

MEASURES = ("eer", "cllr", "cllr_min", "rmep", "rmed")


@dataclass(frozen=True, eq=False)
class Scored:
    """Each usable questioned sample against each usable known one."""

    method: Method
    questioned: Samples
    known: Samples
    plain: Scores
    calibrated: Scores  # the collection scores, of a method that has them
    among_known: Scores | None  # the known samples' plain scores, by the default method
    seconds_per_pair: float
    audit: AuditSummary


@dataclass(frozen=True, eq=False)
class Trials(Brief, shows="scores lower_is_alike"):
    scores: NDArray[np.float64]
    sources: SourcePairs
    lower_is_alike: bool
    seconds_per_pair: float

    @property
    def same_source(self) -> NDArray[np.bool_]:
        return np.asarray(self.sources[0] == self.sources[1])

    @property
    def similarities(self) -> NDArray[np.float64]:
        return -self.scores if self.lower_is_alike else self.scores


def score_samples(
    collection: Collection,
    questioned: Samples,
    known: Samples,
    method: Method,
    executor: Executor,
    kept: Cache | None = None,
) -> Scored:
    """Score the samples. A method that normalises its scores does so against the known ones."""
    enough = collection.repeated_sources(known.rows) if questioned.rows else 0
    if enough < MIN_SOURCES:
        raise EvidenceError(
            f"too few sources have two sheets that can be compared ({enough});"
            f" add {MIN_SOURCES - enough} more, or better 20"
        )
    start, among = time.perf_counter(), None
    kept = kept if kept and method.name in METHODS else Cache()  # a user's code may have changed
    plain = calibrated = _plain_scores(method, questioned, known, executor, kept)
    if method.has_collection_score:
        reference = normaliser(method, known.marks, collection.sources_of(known.rows))
        if questioned is known:
            among, calibrated = plain, reference.among(plain, executor)
        else:
            among = _plain_scores(method, known, known, executor, kept)
            asked = questioned.marks, collection.sources_of(questioned.rows)
            calibrated = reference.against(*asked, plain, among, executor)
    pairs = math.comb(len(plain), 2) if questioned is known else plain.size
    seconds_per_pair = (time.perf_counter() - start) / pairs
    as_stored = not (known.cut.size_mm or known.cut.dpi) and len(set(known.rows)) == len(known.rows)
    audited = method.name == DEFAULT_METHOD and questioned is known and as_stored
    entries, marks = [], collection.database.stack(PEAK_PARTS, [])  # only repeats are then found
    if audited:
        executor.progress("auditing the collection")
        entries, marks = [collection.entries[row] for row in known.rows], known.marks
    findings = findings_of(collection.database, entries, marks, calibrated, collection.repeats)
    audit = AuditSummary(findings, audited)
    return Scored(method, questioned, known, plain, calibrated, among, seconds_per_pair, audit)


def _plain_scores(
    method: Method, a: Samples, b: Samples, executor: Executor, kept: Cache
) -> Scores:
    """Score each sample of `a` against each of `b`, except the pairs that are `kept`."""
    kinds = [(samples.cut, samples.stored_small) for samples in (a, b)]
    key = method.name, method.version, vars(method).get("model"), kinds, a is b
    before = kept.get(key) or dict.fromkeys(("rows", "columns", "scores"), np.empty((0, 0), str))
    (old_rows, rows_then), (old_columns, columns_then) = (
        np.intersect1d(samples.keys, then, return_indices=True)[1:]
        for samples, then in ((a, before["rows"]), (b, before["columns"]))
    )
    scores = np.empty((len(a.keys), len(b.keys)))
    scores[np.ix_(old_rows, old_columns)] = before["scores"][np.ix_(rows_then, columns_then)]
    new_rows = np.setdiff1d(np.arange(len(a.keys)), old_rows)
    new_columns = np.setdiff1d(np.arange(len(b.keys)), old_columns)
    ours, theirs = a.stacks(method.part), b.stacks(method.part)

    def fill(rows: Indices, columns: Indices) -> None:
        found = scores_between(method, ours.take(rows), theirs.take(columns), executor)
        scores[np.ix_(rows, columns)] = found

    fill(old_rows, new_columns)
    if a is b:
        scores[np.ix_(new_rows, old_rows)] = scores[np.ix_(old_rows, new_rows)].T
        scores[np.ix_(new_rows, new_rows)] = scores_among(method, ours.take(new_rows), executor)
    else:
        fill(new_rows, np.arange(len(b.keys)))
    if len(new_rows) or len(new_columns):
        kept.put(key, rows=a.keys, columns=b.keys, scores=scores)
    return scores


def trials_of(collection: Collection, scored: Scored, known_sheets: int = 1) -> Trials:
    """Set each questioned sample against up to `known_sheets` other sheets of each source.

    As in a case, those are sorted into stocks, and a stock's score is the mean over its sheets.
    """
    asked, given, among = np.array(scored.questioned.rows), scored.known, scored.among_known
    numbers = np.array(numbered(collection.sources), np.int16)
    by_source = defaultdict(list)
    for column, row in enumerate(given.rows):
        by_source[numbers[row]].append((column, row))

    def grouped(columns: Sequence[int]) -> Groups:
        if among is None:
            return stocks_of([given.sheets[column] for column in columns])
        return stocks(among[np.ix_(columns, columns)])

    found = []
    for source, members in by_source.items():
        if known_sheets == 1:
            sets = _single_sheets(asked, members, symmetric=scored.questioned is given)
        else:
            sets = _stocks(asked, members, known_sheets, grouped)
        for rows, columns in sets:
            means = scored.calibrated[rows[:, None], columns].mean(axis=1)
            found.append((rows, means, np.full(len(rows), source)))
    rows, scores, sources = map(np.concatenate, zip(*found, strict=True))
    order = np.argsort(rows, kind="stable")
    both = numbers[asked][rows[order]], sources[order]
    return Trials(scores[order], both, scored.method.lower_is_alike, scored.seconds_per_pair)


def unscored_pairs(collection: Collection, samples: Samples) -> SourcePairs:
    """Return the sources of each pair of sheets in which one cannot be compared."""
    numbers = np.array(numbered(collection.sources), np.int16)[list(samples.taken)]
    lacking = ~np.isin(samples.taken, samples.rows)
    first, second = np.nonzero(np.triu(lacking[:, None] | lacking, 1))
    return numbers[first], numbers[second]


def _single_sheets(
    asked: Indices, members: Sequence[tuple[int, int]], *, symmetric: bool
) -> Iterator[tuple[Indices, list[int]]]:
    """Yield the rows that meet each of a source's columns. A symmetric pair is counted once."""
    for column, sheet in members:
        yield np.flatnonzero(asked < sheet if symmetric else asked != sheet), [column]


def _stocks(
    asked: Indices,
    members: Sequence[tuple[int, int]],
    known_sheets: int,
    grouped: Callable[[Sequence[int]], Groups],
) -> Iterator[tuple[Indices, list[int]]]:
    """Yield the rows that meet each stock among sets of a source's columns.

    The set moves on with the questioned sheet, so that all sheets and all their faces serve.
    """
    faces = defaultdict(list)
    for column, sheet in members:
        faces[sheet].append(column)
    # A source gives as many to a sheet of another as it could to one of its own.
    size, meeting = min(known_sheets, max(len(faces) - 1, 1)), defaultdict(list)
    for row, own in enumerate(asked.tolist()):
        if others := [columns for sheet, columns in faces.items() if sheet != own]:
            chosen = (others[row % len(others) :] + others)[:size]
            face = row // 2 % 2  # so that both faces of a questioned sheet meet the same one
            meeting[tuple(sorted(columns[face % len(columns)] for columns in chosen))].append(row)
    for columns, rows in meeting.items():
        for group in grouped(columns):
            yield np.array(rows), [columns[i] for i in group]


def cross_validated(
    trials: Trials, calibrator: str, seed: int, unscored: SourcePairs | None = None
) -> tuple[NDArray[np.float64], dict[str, Any]]:
    """Give each trial an LR from a calibration that saw neither of its sources. Measure those.

    The `unscored` pairs are measured with them, each with an LR of 1.
    """
    same, sources = trials.same_source, trials.sources
    log10_lrs = cross_validate(
        trials.similarities, same, sources=sources, method=calibrator, seed=seed
    )
    judged = log10_lrs
    if unscored:
        sources = np.append(sources[0], unscored[0]), np.append(sources[1], unscored[1])
        judged = np.pad(log10_lrs, (0, len(unscored[0])))
    measured = assess(
        judged, sources[0] == sources[1], sources=sources, are_log10_lrs=True, seed=seed
    )
    return log10_lrs, {
        **{name: getattr(measured, name) for name in MEASURES},
        "intervals": dict(measured.intervals),
        "score_eer": eer(trials.similarities, same),
        "score_cllr_min": cllr_min(trials.similarities, same),
        "sources": measured.sources,
        "same_pairs": measured.same_pairs,
        "different_pairs": measured.different_pairs,
    }
