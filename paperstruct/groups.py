"""The groups that links between things make."""

from collections.abc import Iterable, Sequence

import numpy as np


def connected(links: Iterable[Sequence[int]]) -> list[list[int]]:
    """Return the groups that chains of links join, each in order, and by their first members."""
    members, ends = np.unique(np.array(list(links), int), return_inverse=True)
    if not len(members):
        return []
    from scipy.sparse import coo_array, csgraph

    first, second = ends.reshape(-1, 2).T
    graph = coo_array((np.ones(len(first)), (first, second)), (len(members),) * 2)
    count, labels = csgraph.connected_components(graph, directed=False)
    return [members[labels == label].tolist() for label in range(count)]
