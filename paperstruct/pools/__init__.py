"""Where jobs run: on the cores of this machine, or on a dask.distributed cluster."""

from paperstruct.pools.executor import EVERY_CORE, Executor, open_pool
from paperstruct.pools.local import Pool, WorkerDiedError, cores

__all__ = ["EVERY_CORE", "Executor", "Pool", "WorkerDiedError", "cores", "open_pool"]
