"""The sheets of a collection that score best against each query."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from paperstruct.arrays import Indices
from paperstruct.pools import EVERY_CORE, Executor
from paperstruct.scoring.matrix import blocks
from paperstruct.scoring.method import Method, Reads, Scores, Stack
from paperstruct.scoring.user.adapter import OwnMethod

# chosen: times the hits asked for, whose places show if a shortlist is too short
_WATCHED_PER_HIT = 2


def best_rows(method: Method, query: Stack, stack: Stack, top: int) -> tuple[Indices, Scores]:
    """Return the best rows of a prepared `stack` for one prepared sheet, and their scores."""
    scores = _first_row(method, query, stack)
    rows = _best(method, scores, top)
    return rows, scores[rows]


def search_rows(
    method: Method,
    queries: Sequence[Callable[[Reads], Stack]],
    load: Callable[[Reads, Indices], Stack],
    count: int,
    top: int,
    groups: Indices | None = None,
    executor: Executor = EVERY_CORE,
) -> list[tuple[Indices, Scores]]:
    """Search `count` sheets, loaded a few at a time, for each query's rows and scores, best first.

    If the method has a shortlist, only the sheets on it are loaded and scored in full. They are
    enough for the best `top` sheets, and for the best sheets of the best `top` groups. `groups`
    numbers each sheet's, or has -1.
    """
    if isinstance(method, OwnMethod):  # it may hold the GIL, or be unsafe in threads
        executor = Executor(1)
    scored = partial(_scored, load, method.sheets_per_read, executor)
    asked = [partial(_first_row, method, method.prepare(query(method.part))) for query in queries]
    in_full = partial(scored, method.part, method.prepare, asked)
    shortlist, rows = method.shortlist, [np.arange(count)] * len(queries)
    if not shortlist or count <= (length := shortlist.length(count, top)):
        return [_ranked(method, *found) for found in zip(rows, in_full(rows), strict=True)]

    roughly = [partial(shortlist.rough_scores, query(shortlist.part)) for query in queries]
    rough = scored(shortlist.part, lambda stack: stack, roughly, rows)
    orders = [np.argsort(-scores, kind="stable") for scores in rough]
    rows = [order[:length] for order in orders]
    scores = in_full(rows)

    def extend(more: list[Indices]) -> None:
        rows[:], scores[:] = map(np.append, rows, more), map(np.append, scores, in_full(more))

    for _ in range(shortlist.doublings):
        extend([_doubling(method, *each, top) for each in zip(orders, scores, strict=True)])
    if groups is not None:
        leaders = (_leaders(order, groups, top, shortlist.per_hit) for order in orders)
        extend(list(map(np.setdiff1d, leaders, rows)))
    return [_ranked(method, *found) for found in zip(rows, scores, strict=True)]


def _scored(
    load: Callable[[Reads, Indices], Stack],
    sheets_per_read: int,
    executor: Executor,
    part: Reads,
    prepare: Callable[[Stack], Stack],
    queries: Sequence[Callable[[Stack], Scores]],
    wanted: Sequence[Indices],
) -> list[Scores]:
    """Return each query's scores of its `wanted` rows. A sheet is loaded once for all of them."""
    needed = np.unique(np.concatenate(wanted))
    scores: list[Scores] = [np.empty(len(rows)) for rows in wanted]

    def score(loaded: Indices, stack: Stack) -> None:
        stack = prepare(stack)
        for query, rows, found in zip(queries, wanted, scores, strict=True):
            if len(here := np.flatnonzero((loaded[0] <= rows) & (rows <= loaded[-1]))):
                places = loaded.searchsorted(rows[here])
                if len(here) == len(loaded):
                    found[here] = query(stack)[places]
                else:
                    found[here] = query(stack[places])

    parts = [needed[some] for some in blocks(len(needed), sheets_per_read)]
    jobs = (partial(score, rows, load(part, rows)) for rows in parts)
    list(executor.results("searching", jobs, len(parts), threads=True))
    return scores


def _first_row(method: Method, query: Stack, stack: Stack) -> Scores:
    return np.asarray(method.scores(query, stack)[0])


def _doubling(method: Method, order: Indices, scores: Scores, top: int) -> Indices:
    """Return as many rows again, if some of the best lie in the later half of those scored."""
    is_late = _best(method, scores, _WATCHED_PER_HIT * top).max() >= len(scores) // 2
    return order[len(scores) : 2 * len(scores)] if is_late else order[:0]


def _ranked(method: Method, rows: Indices, scores: Scores) -> tuple[Indices, Scores]:
    best = np.lexsort((rows, -method.similarity(scores)))
    return rows[best], scores[best]


def _leaders(order: Indices, groups: Indices, top: int, each: int) -> Indices:
    """Return the first rows of the first `top` groups, so that no group crowds out the rest."""
    ranked = groups[order]
    first = list(dict.fromkeys(ranked[ranked >= 0].tolist()))[:top]
    return np.concatenate([order[ranked == group][: max(each, 1)] for group in first])


def _best(method: Method, scores: Scores, top: int) -> Indices:
    """Return the rows of the best `top` scores. Of sheets that tie, the earlier comes first."""
    rank = -method.similarity(scores)
    kept = np.arange(len(rank))
    if 0 < top < len(rank):
        kept = np.flatnonzero(rank <= np.partition(rank, top - 1)[top - 1])
    return kept[np.argsort(rank[kept], kind="stable")[:top]]
