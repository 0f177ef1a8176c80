"""Where jobs run: in processes on this machine, or on a dask.distributed cluster."""

from contextlib import AbstractContextManager

from paperstruct.errors import SettingsError
from paperstruct.pools.cluster import cluster_pool
from paperstruct.pools.local import Pool, WorkerDiedError, cores, local_pool

__all__ = ["Pool", "WorkerDiedError", "cores", "open_pool"]


def open_pool(workers: int | None, scheduler: str | None) -> AbstractContextManager[Pool]:
    """The cluster at the address `scheduler`, or else `workers` processes (default: one a core)."""
    if workers is not None and workers < 1:
        raise SettingsError(f"workers is {workers}; give 1 or more")
    return cluster_pool(scheduler) if scheduler else local_pool(workers or cores())
