"""Many sheets against many, a block at a time, on every core or on a cluster.

The blocks do not depend on the workers, and so neither do the scores, to the last bit.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from paperstruct.arrays import Indices
from paperstruct.features import Sheet
from paperstruct.pools import Executor
from paperstruct.progress import Progress, silent
from paperstruct.scoring.method import Method, Reads, Scores, Stack
from paperstruct.scoring.methods import DEFAULT_METHOD, MethodLike, get_method
from paperstruct.scoring.peaks import compile_meanwhile
from paperstruct.scoring.user.adapter import OwnMethod
from paperstruct.scoring.user.pickling import Sendable

# sheets a side; their pairs outweigh preparing them, and take under a second
_SHEETS_PER_BLOCK = 64
# whole signatures are 0.7 MB a sheet, and each job copies its own
_SIGNATURES_PER_BLOCK = 24
_MAX_BLOCK_BYTES = 6_500_000  # 32 sheets of `2d`, whose products then take 25 MB a worker
_MAX_CACHED_BYTES = 64e6  # what `2d` reads of 300 sheets


@dataclass(frozen=True, eq=False)
class Stacks:
    """What a method reads of `count` sheets, a block at a time, since all may not fit in memory."""

    count: int
    read: Callable[[slice | Indices], Stack]
    _kept: dict[int, Stack] = field(default_factory=dict)

    @classmethod
    def of(cls, sheets: Sequence[Sheet], part: Reads) -> "Stacks":
        for sheet in sheets[1:]:
            sheets[0].settings.require_same(sheet.settings, f"{sheets[0].name} and {sheet.name}")
        numbers = np.arange(len(sheets))
        return cls(len(sheets), lambda rows: Stack.of([sheets[i] for i in numbers[rows]], part))

    @classmethod
    def held(cls, stack: Stack) -> "Stacks":
        return cls(len(stack), stack.__getitem__)

    def take(self, rows: Indices) -> "Stacks":
        """Select some of the sheets."""
        return Stacks(len(rows), lambda some: self.read(rows[some]))

    def whole(self) -> Stack:
        """Read all the sheets into one stack, with no second copy on the way."""
        first = self.read(slice(0, 1))
        data = np.zeros((self.count, *first.data.shape[1:]), first.data.dtype)
        two_sided = np.empty(self.count, bool)
        for rows in blocks(self.count):
            block = self.read(rows)
            data[rows], two_sided[rows] = block.data, block.two_sided
        return Stack(data, two_sided)

    def block(self, rows: slice) -> Stack:
        """Read one block. The last blocks are cached, since all pairs need them most often."""
        stack = self._kept.get(rows.start) or self.read(rows)
        from_here = stack.data[0].nbytes * (self.count - rows.start)
        if from_here <= _MAX_CACHED_BYTES and stack.data.dtype != object:
            self._kept[rows.start] = stack
        return stack


def score_matrix(
    sheets: Sequence[Sheet],
    method: MethodLike = DEFAULT_METHOD,
    *,
    diagonal: bool = True,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Scores:
    """Score every sheet against every other, even if its `problems` make that meaningless.

    Parameters
    ----------
    sheets
        Made with the same settings.
    method
        A built-in one's name, or your own.
    diagonal
        Without it, a sheet has NaN against itself.
    workers, scheduler
        How many cores to use (default: all), or the address of a dask cluster.
    progress
        Is given a line of text at each step.

    Returns
    -------
    numpy.ndarray
        Symmetric, as [sheet, sheet].
    """
    chosen, executor = get_method(method), Executor(workers, scheduler, progress)
    return scores_among(chosen, Stacks.of(sheets, chosen.part), executor, diagonal=diagonal)


def scores_among(
    method: Method, sheets: Stacks, executor: Executor, *, diagonal: bool = False
) -> Scores:
    """Return the symmetric matrix of scores, reading the sheets as they are needed."""
    matrix = np.full((sheets.count,) * 2, np.nan)
    for row, scores in enumerate(later_scores(method, sheets, executor, with_itself=diagonal)):
        first = sheets.count - len(scores)
        matrix[row, first:] = matrix[first:, row] = scores
    return matrix


def later_scores(
    method: Method, sheets: Stacks, executor: Executor, *, with_itself: bool = False
) -> Iterator[Scores]:
    """Yield each sheet's scores against those after it. Memory does not grow with the pairs."""
    parts, skip = _blocks_for(method, sheets), 0 if with_itself else 1
    within, between = (Sendable(partial(work, method)) for work in (_within, _between))

    def jobs() -> Iterator[Callable[[], Scores]]:
        for index, rows in enumerate(parts):
            left = sheets.block(rows)
            yield partial(within, left, skip)
            for columns in parts[index + 1 :]:
                yield partial(between, left, sheets.block(columns))

    strip: list[Scores] = []
    width = len(parts)
    for scores in _results(method, jobs(), width * (width + 1) // 2, executor):
        strip.append(scores)
        if len(strip) == width:
            yield from (row[index + skip :] for index, row in enumerate(np.hstack(strip)))
            strip, width = [], width - 1


def scores_between(method: Method, a: Stacks, b: Stacks, executor: Executor) -> Scores:
    """Score every sheet of `a` against every sheet of `b`, as [a, b]."""
    tiles = [(i, j) for i in _blocks_for(method, a) for j in _blocks_for(method, b)]
    between = Sendable(partial(_between, method))
    jobs = (partial(between, a.block(i), b.block(j)) for i, j in tiles)
    matrix = np.empty((a.count, b.count))
    for tile, scores in zip(tiles, _results(method, jobs, len(tiles), executor), strict=True):
        matrix[tile] = scores
    return matrix


def blocks(count: int, size: int | None = None) -> list[slice]:
    size = size or _SHEETS_PER_BLOCK
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def _blocks_for(method: Method, sheets: Stacks) -> list[slice]:
    most = _SIGNATURES_PER_BLOCK
    if method.part != "signature" and sheets.count:
        most = min(
            _SHEETS_PER_BLOCK, max(_MAX_BLOCK_BYTES // sheets.read(slice(0, 1)).data.nbytes, 1)
        )
    return blocks(sheets.count, min(most, method.sheets_per_read))


def _results(
    method: Method, jobs: Iterable[Callable[[], Scores]], count: int, executor: Executor
) -> Iterator[Scores]:
    """Run the jobs. A user's code gets no threads: it may hold the GIL, or be unsafe in them."""
    compile_meanwhile(method, executor.progress)
    what, built_in = f"scoring with {method.name}, step", not isinstance(method, OwnMethod)
    return executor.results(what, jobs, count, threads=built_in)


def _between(method: Method, a: Stack, b: Stack) -> Scores:
    return method.scores(method.prepare(a), method.prepare(b))


def _within(method: Method, block: Stack, skip: int) -> Scores:
    return method.scores_within(method.prepare(block), skip)
