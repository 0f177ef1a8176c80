"""Many jobs that make one result, which does not depend on where they ran."""

import pickle
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from paperstruct.errors import PaperstructError, SettingsError
from paperstruct.pools.cluster import cluster_pool
from paperstruct.pools.local import Job, Pool, WorkerDiedError, cores, local_pool
from paperstruct.progress import Count, Progress, silent
from paperstruct.version import __version__

T = TypeVar("T")

_WORTH_PROCESSES_S = 3.0  # they take a second to start, and two of them save half of the work
_IMPORTS_S = 1.0  # which the first job pays for, and the others do not
_MAX_SHEETS_IN_THREADS = 8  # about what is read while worker processes start
_JOBS_PER_WORKER = 2  # under way: the one that it has, and its next

_libraries = cache(ThreadpoolController)


@dataclass(frozen=True)
class Executor:
    """Where work is done, and who is told how far it is.

    It uses so many `workers` of this machine, by default one a core, or else a dask `scheduler`.
    """

    workers: int | None = None
    scheduler: str | None = None
    progress: Progress = silent

    def __post_init__(self) -> None:
        if self.workers is not None and self.workers < 1:
            raise SettingsError(f"workers is {self.workers}; give 1 or more")

    def results(
        self, what: str, jobs: Iterable[Callable[[], T]], count: int, *, threads: bool
    ) -> Generator[T, None, None]:
        """Yield the results of `count` jobs in order. Only a few are taken ahead of time.

        `threads` is for jobs that release the GIL and are safe side by side. On this machine they
        then need no start-up and no copy of their data.
        """
        return self._counted(what, self._run(iter(jobs), count, threads), count)

    def sheets(self, what: str, jobs: Iterable[Callable[[], T]], count: int) -> Iterator[T]:
        """Read a few sheets in threads, which start at once, and more in processes, which scale."""
        if count <= _MAX_SHEETS_IN_THREADS or (self.workers or cores()) == 1:
            return self.results(what, jobs, count, threads=True)
        return self._counted(what, self._in_processes(iter(jobs)), count)

    def processes(self) -> AbstractContextManager[Pool]:
        """Open the cluster or the worker processes, for jobs that may fail one by one."""
        workers = self.workers or cores()
        return cluster_pool(self.scheduler) if self.scheduler else local_pool(workers)

    def apart(self, job: Callable[[], T]) -> T:
        """Do a job in a process of its own here, whose end gives all its memory back."""
        with local_pool(1) as pool:
            result: T = self._hand_over(pool, job)()
            return result

    def _counted(self, what: str, results: Iterator[T], count: int) -> Generator[T, None, None]:
        # As in a worker, since the last bits of a matrix product depend on its threads.
        with _libraries().limit(limits=1, user_api="blas"):
            for done, result in enumerate(results, 1):
                self.progress(Count(what, done, count))
                yield result

    def _run(self, jobs: Iterator[Job], count: int, threads: bool) -> Iterator[Any]:
        workers = min(self.workers or cores(), count)
        if self.scheduler and count:
            yield from self._in_processes(jobs)
        elif threads and workers > 1:
            with local_pool(workers, threads=True) as pool:
                yield from _in_order(map(pool.submit, jobs), workers)
        else:
            for done, job in enumerate(jobs, 1):
                start = time.monotonic()
                yield job()
                seconds = time.monotonic() - start - _IMPORTS_S * (done == 1)
                if workers > 1 and seconds * (count - done) > _WORTH_PROCESSES_S:
                    yield from self._in_processes(jobs)

    def _in_processes(self, jobs: Iterator[Job]) -> Iterator[Any]:
        with self.processes() as pool:
            yield from _in_order(map(partial(self._hand_over, pool), jobs), pool.workers)

    def _hand_over(self, pool: Pool, job: Job) -> Job:
        """Start a job in a worker, and return a function that gives its result or its error."""

        def run_here(why: object) -> Any:
            self.progress(f"working on one core, since a job cannot be sent to a worker ({why})")
            return job()

        try:
            sent = pickle.dumps(job, pickle.HIGHEST_PROTOCOL)
        except (pickle.PicklingError, TypeError, AttributeError, ValueError, RuntimeError) as error:
            return partial(run_here, error)  # a user's method may hold a lock or an open file
        pending = pool.submit(partial(_attempt, sent))

        def wait() -> Any:
            try:
                release, outcome, value = pending()
            except WorkerDiedError as error:
                raise PaperstructError(f"there is no result, since a worker {error}") from error
            if release != __version__:
                raise PaperstructError(
                    f"a worker runs paperstruct {release}, and this is {__version__}; install one"
                    " on every machine"
                )
            if outcome == "failed":
                job()  # so that the error has its traceback, with the names of a user's files
                raise PaperstructError(
                    f"a job failed in a worker ({value}), and not in this process; check what"
                    " differs there, or give --workers 1"
                )
            return value if outcome == "done" else run_here(value)

        return wait


EVERY_CORE = Executor()


def _in_order(started: Iterator[Job], workers: int) -> Iterator[Any]:
    under_way = deque[Job]()
    for wait in started:
        under_way.append(wait)
        if len(under_way) == _JOBS_PER_WORKER * workers:
            yield under_way.popleft()()
    yield from (wait() for wait in under_way)


def _attempt(sent: bytes) -> tuple[str, str, Any]:
    """Run a job in a worker, and return the worker's release, the outcome and its value."""
    try:
        job = pickle.loads(sent)
    except Exception as error:  # such as a library that the cluster lacks
        return __version__, "not received", repr(error)
    try:
        return __version__, "done", job()
    except Exception as error:
        return __version__, "failed", repr(error)
