"""Worker processes on this machine, each with a pipe of its own for jobs and one for results.

So a death at any moment closes a pipe: a worker's fails its own job, and the parent's ends the
workers. The pools of `multiprocessing` and loky share their pipes, and can then wait for ever
(`benchmarks/speed/database_pool.py` measures it). Nor can they be started inside a dask worker.
"""

import operator
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

Job = Callable[[], Any]  # one that can be pickled, such as a `partial` of a module's function

# One thread each: the workers already fill the cores.
_THREAD_COUNTS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "OPENCV_FOR_THREADS_NUM",
)
ONE_THREAD = dict.fromkeys(_THREAD_COUNTS, "1")
MEMORY_DEFAULTS = {
    # glibc then reuses one scan's arrays for the next, and does not fault fresh pages in for each.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(256 << 20),
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",  # and takes the first ones 2 MB at a time
}
# The parent decides what Ctrl-C does. Imports leave no garbage that is worth the search.
_START = f"""
import gc, signal
signal.signal(signal.SIGINT, signal.SIG_IGN)
gc.disable()
import {{}}, {__name__}
gc.freeze()
gc.enable()
{__name__}.serve()
"""
_waiting: list[subprocess.Popen[bytes]] = []  # for a pool to take them over
_MAX_WAITING = 8  # since it may turn out that there is no work


class WorkerDiedError(Exception):
    """The process that had a job ended without its result. Other jobs go on."""

    def __str__(self) -> str:
        remedy = "run the command again, with fewer --workers if memory ran out"
        return f"died ({self.args[0]}); {remedy}"


@dataclass(frozen=True)
class Pool:
    """Open workers. `submit` starts a job, and returns a function that waits for its result."""

    submit: Callable[[Job], Callable[[], Any]]
    workers: int


class Workers:
    """One process for each calling thread, started when it is first needed and after a death."""

    def __init__(self) -> None:
        self._processes: dict[int, subprocess.Popen[bytes]] = {}
        self._lock = threading.Lock()
        self._closed = False

    def run(self, job: Job) -> Any:
        try:
            process = self._process()
        except OSError as error:
            raise WorkerDiedError(f"as it started: {error.strerror}") from error
        assert process.stdin and process.stdout
        try:
            pickle.dump(job, process.stdin)
            process.stdin.flush()
            return pickle.load(process.stdout)
        except (EOFError, OSError, pickle.UnpicklingError) as error:
            process.kill()
            raise WorkerDiedError(f"exit status {process.wait()}") from error

    def kill(self) -> None:
        with self._lock:
            self._closed = True
            for process in self._processes.values():
                process.kill()

    def close(self) -> None:
        for process in self._processes.values():
            _reap(process)

    def _process(self) -> subprocess.Popen[bytes]:
        with self._lock:
            if self._closed:
                raise RuntimeError("the workers were stopped")
            process = self._processes.get(threading.get_ident())
            if process and process.poll() is None:
                return process
            if process:
                _reap(process)
            process = _waiting.pop() if _waiting else _started()
            self._processes[threading.get_ident()] = process
            return process


def _started(module: str = __name__) -> subprocess.Popen[bytes]:
    path = os.pathsep.join(p for p in sys.path if isinstance(p, str))  # as `import` does
    return subprocess.Popen(
        [sys.executable, "-P", "-c", _START.format(module)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env={**MEMORY_DEFAULTS, **os.environ, **ONE_THREAD, "PYTHONPATH": path},
    )


@contextmanager
def started_early(count: int, module: str) -> Iterator[None]:
    """Let the next pool's workers import a module while this process imports its own."""
    with suppress(OSError):  # the pool will try again
        _waiting.extend(_started(module) for _ in range(min(count, _MAX_WAITING)))
    try:
        yield
    finally:
        while _waiting:
            _waiting[-1].kill()
            _reap(_waiting.pop())


def _reap(process: subprocess.Popen[bytes]) -> None:
    with suppress(OSError), process:  # a job may be left in the pipe of a dead process
        pass


def cores() -> int:
    """Count the cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def local_pool(count: int, *, threads: bool = False) -> Iterator[Pool]:
    """Open worker processes, each served by a thread. With `threads`, those do the jobs alone."""
    workers, servers = Workers(), ThreadPoolExecutor(count)
    run = operator.call if threads else workers.run
    try:
        yield Pool(lambda job: servers.submit(run, job).result, count)
    finally:
        workers.kill()
        servers.shutdown(cancel_futures=True)
        workers.close()


def serve() -> None:
    """Run a worker's jobs until stdin closes. A job that raises ends the worker."""
    results = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # a library that prints must not garble the results
    try:
        while True:
            pickle.dump(pickle.load(sys.stdin.buffer)(), results)
            results.flush()
    except (EOFError, BrokenPipeError):
        os._exit(0)  # nobody is left to flush to
