"""The collection score: the default method's score, normalised against a collection.

Peaks of the instrument are dropped from both sheets, and they are scored again. Then each sheet's
typicality is taken off: how well it scores against the collection's sources. Both steps leave out
the sources of the two sheets.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, product

import numpy as np
from numpy.typing import NDArray

from paperstruct.arrays import Flags, Floats, Indices
from paperstruct.features.signature import Marks
from paperstruct.pools import EVERY_CORE, Executor
from paperstruct.scoring.matrix import blocks
from paperstruct.scoring.method import Scores, Stack
from paperstruct.scoring.model import Model
from paperstruct.scoring.normalisation.instrument_peaks import PixelPeaks, near
from paperstruct.scoring.peaks.sheet_score import PreparedSheets, all_pairs, pair_scores

# So many sources of the usual score are added to a collection's own, and with so few the typicality
# counts half. A small collection then changes a score little.
_PRIOR_SOURCES = 5  # chosen: about the fewest that a calibration takes


@dataclass(frozen=True, eq=False)
class SheetVariants:
    """Each of some sheets, once for each set of marks that is dropped from it."""

    sheets: PreparedSheets
    rows: Indices  # in `sheets`
    dropped: Flags  # [version, side, mark]

    @property
    def altered(self) -> Flags:
        return np.asarray(self.dropped.any(axis=(1, 2)))

    def take(self, versions: NDArray[np.integer]) -> PreparedSheets:
        return _apart(self.sheets, self.rows[versions], self.dropped[versions])


@dataclass(frozen=True, eq=False)
class InCollection:
    """Sheets as a collection sees them. The arrays are [sheet, the other sheet's source]."""

    sources: Indices  # each sheet's number in the collection, or -1 if its source is not there
    versions: SheetVariants
    version: NDArray[np.int32]
    typicality: Floats
    rescored: dict[int, Floats]  # each altered version's scores against the collection, by number


class Normaliser:
    """A collection's sheets and their sources, which may be any labels."""

    def __init__(self, sheets: PreparedSheets, sources: Sequence[Hashable]) -> None:
        self._sheets = sheets
        self._numbers = {source: number for number, source in enumerate(dict.fromkeys(sources))}
        self._source_of = self._numbered(sources)
        self._peaks = PixelPeaks.of(sheets.marks, self._source_of, len(self._numbers))

    def among(self, plain: Scores, executor: Executor = EVERY_CORE) -> Floats:
        """Normalise the plain scores of the collection's own sheets against each other."""
        return _among(self._placed(self._sheets, self._source_of, plain, executor), plain, executor)

    def against(
        self,
        stack: Stack,
        sources: Sequence[Hashable],
        plain: Scores,
        among: Scores,
        executor: Executor = EVERY_CORE,
    ) -> Floats:
        """Normalise other samples' `plain` scores against the collection.

        The samples are of these `sources`. `among` has the collection's own plain scores.
        """
        sheets = PreparedSheets.of(stack, self._sheets.model)
        asked = self._placed(sheets, self._numbered(sources), plain, executor)
        own = self._placed(self._sheets, self._source_of, among, executor)
        return placed_scores(asked, own, plain, executor)

    def outsider(self, stack: Stack) -> InCollection:
        """Find the instrument peaks and typicality of sheets from sources not in the collection."""
        sheets = PreparedSheets.of(stack, self._sheets.model)
        plain = all_pairs(sheets, self._sheets)
        return self._placed(sheets, np.full(len(sheets), -1), plain, EVERY_CORE)

    def _placed(
        self, sheets: PreparedSheets, own: Indices, plain: Scores, executor: Executor
    ) -> InCollection:
        """Find instrument peaks and typicality, from `plain` scores against the other sources."""
        versions, version = self._versions(sheets, own, executor)
        altered, typicality = np.flatnonzero(versions.altered).tolist(), np.empty(version.shape)
        rescored = dict(zip(altered, self._rescored(versions, executor), strict=True))
        for number, row in enumerate(versions.rows):
            scores = rescored.get(number, plain[row])
            found = typicalities(scores, self._source_of, own[row], sheets.model)
            np.copyto(typicality[row], found, where=version[row] == number)
        return InCollection(own, versions, version, typicality, rescored)

    def _versions(
        self, sheets: PreparedSheets, own: Indices, executor: Executor
    ) -> tuple[SheetVariants, NDArray[np.int32]]:
        version = np.empty((len(sheets), len(self._numbers) + 1), np.int32)
        rows, dropped = list[int](), list[Flags]()
        parts = blocks(len(sheets))
        jobs = (partial(_droppings, self._peaks, sheets.marks[part], own[part]) for part in parts)
        found = executor.results(
            "finding the scanner's own peaks, step", jobs, len(parts), threads=True
        )
        for row, (distinct, kind) in enumerate(chain.from_iterable(found)):
            version[row] = len(rows) + kind
            rows += [row] * len(distinct)
            dropped += list(distinct)
        return SheetVariants(sheets, np.array(rows), np.array(dropped)), version

    def _numbered(self, sources: Sequence[Hashable]) -> Indices:
        return np.array([self._numbers.get(source, -1) for source in sources], np.intp)

    def _rescored(self, versions: SheetVariants, executor: Executor) -> Iterator[Floats]:
        """Yield each altered version's scores against the collection."""
        altered, everyone = np.flatnonzero(versions.altered), np.arange(len(self._sheets))
        strips, parts = [altered[part] for part in blocks(len(altered))], blocks(len(everyone))
        jobs = (
            partial(_without, ours, versions.dropped[some], _apart(self._sheets, everyone[part]))
            for some, ours in zip(strips, map(versions.take, strips), strict=True)
            for part in parts
        )
        what = "finding how common each pattern is, step"
        found = executor.results(what, jobs, len(strips) * len(parts), threads=True)
        for strip in zip(*[found] * len(parts), strict=True):
            yield from np.hstack(strip)


def _droppings(peaks: PixelPeaks, sheets: Marks, own: Indices) -> list[tuple[Flags, Indices]]:
    """Return each sheet's distinct sets of dropped marks, and the set for each source left out."""
    found = []
    for flags in map(peaks.flags, sheets, own):
        keys = np.ascontiguousarray(np.packbits(flags.reshape(len(flags), -1), axis=1))
        _, first, kind = np.unique(keys.view(f"V{keys.shape[1]}"), True, True)
        found.append((flags[first], kind.ravel()))
    return found


def _among(sheets: InCollection, plain: Scores, executor: Executor) -> Floats:
    later = np.triu(np.ones(plain.shape, bool), 1)
    scores, again = np.array(plain, float), later.copy()
    for number, rescored in sheets.rescored.items():
        row, done = sheets.versions.rows[number], _scored_already(sheets, number)
        scores[row, done] = scores[done, row] = rescored[done]
        again[row, done] = again[done, row] = False
    scores = placed_scores(sheets, sheets, scores, executor, again)
    np.fill_diagonal(scores, np.nan)
    return np.where(later, scores, scores.T)


def _scored_already(sheets: InCollection, number: int) -> Flags:
    """Flag the sheets whose pair with this version drops just the marks that `_without` did."""
    marks, dropped = sheets.versions.sheets.marks, sheets.versions.dropped
    row = sheets.versions.rows[number]
    theirs = dropped[sheets.version[:, sheets.sources[row]]]
    alike = (theirs == near(marks, marks[row][dropped[number]])).all(axis=(1, 2))
    return np.asarray(alike & (sheets.version[row, sheets.sources] == number))


def _without(ours: PreparedSheets, dropped: Flags, theirs: PreparedSheets) -> Floats:
    """Score `ours` against `theirs`, which lose their marks where each of ours lost its own."""
    everyone, scores = np.arange(len(theirs)), np.empty((len(ours), len(theirs)))
    for row, marks in enumerate(ours.marks):
        rest = theirs.take(everyone, near(theirs.marks, marks[dropped[row]]))
        scores[row] = pair_scores(ours, np.full(len(theirs), row), rest, everyone)
    return scores


def _apart(sheets: PreparedSheets, rows: Indices, dropped: Flags | None = None) -> PreparedSheets:
    """Take some sheets with only their own detection limits, so that a job is small to send."""
    some = sheets.take(
        rows, np.zeros(sheets.marks[rows].shape, bool) if dropped is None else dropped
    )
    used, scan = np.unique(some.sides.scan, return_inverse=True)
    ceilings, noise = some.sides.ceilings[used], some.sides.noise[used]
    return replace(some, sides=some.sides._replace(scan=scan, ceilings=ceilings, noise=noise))


def placed_scores(
    a: InCollection, b: InCollection, plain: Scores, executor: Executor, wanted: Flags | bool = True
) -> Floats:
    """Normalise the plain scores of `a` against `b`. Only `wanted` pairs are scored again."""
    of_a, of_b = a.version[:, b.sources], b.version[:, a.sources].T
    again = (a.versions.altered[of_a] | b.versions.altered[of_b]) & wanted
    tiles = [t for t in product(*map(blocks, plain.shape)) if again[t].any()]

    def job(tile: tuple[slice, ...]) -> Callable[[], Floats]:
        ours, i = np.unique(of_a[tile][again[tile]], return_inverse=True)
        theirs, j = np.unique(of_b[tile][again[tile]], return_inverse=True)
        return partial(pair_scores, a.versions.take(ours), i, b.versions.take(theirs), j)

    scores, what = np.array(plain, float), "scoring without the scanner's own peaks, step"
    found = executor.results(what, map(job, tiles), len(tiles), threads=True)
    for tile, rescored in zip(tiles, found, strict=True):
        scores[tile][again[tile]] = rescored
    for rows in blocks(len(scores)):
        scores[rows] -= (a.typicality[rows, b.sources] + b.typicality[:, a.sources[rows]].T) / 2
    return scores


def typicalities(scores: Scores, source_of: Indices, own: int, model: Model) -> Floats:
    """Return by how much a soft maximum of a sheet's scores with other sources exceeds the usual.

    There is a value for leaving out each source in turn, and a last for leaving out only `own`.
    """
    counted = source_of != own
    softness, sources = model.typicality_softness, int(source_of.max(initial=-1)) + 1
    odds = np.exp((scores[counted] - model.usual_score) / softness)
    sheets = np.bincount(source_of[counted], minlength=sources + 1)
    by_source = np.bincount(source_of[counted], odds, sources + 1) / np.maximum(sheets, 1)
    # Sums of those before and after each source. Subtracting a large one would leave its rounding.
    before, after = (np.append(0, np.cumsum(v[:-1])) for v in (by_source, by_source[::-1]))
    others = np.count_nonzero(sheets) - (sheets > 0)
    mean = (before + after[::-1] + _PRIOR_SOURCES) / (others + _PRIOR_SOURCES)
    trust = others / (others + _PRIOR_SOURCES)
    return np.asarray(model.typicality_weight * trust * softness * np.log(mean))
