"""Where jobs run: in processes on this machine, or on a dask.distributed cluster.

`multiprocessing` does not serve here. Its spawned workers run the user's script again, and when
one dies its pool fails every job without saying whose it was.
"""

import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from paperstruct.database.worker import Job, Result
from paperstruct.errors import PaperstructError

Pending = Callable[[], Result]  # waits for a job's result

_ENVIRONMENT = {
    # One thread each: the workers already fill the cores.
    **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"),
    "VECLIB_MAXIMUM_THREADS": "1",
    # glibc then reuses one scan's arrays for the next, and does not fault fresh pages in for each.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(256 << 20),
}
# pyFFTW loads SciPy and dask if it finds them, for interfaces that are not used. Hiding them from
# it saves two thirds of a worker's start.
_START = f"""
import sys
sys.modules.update(scipy=None, dask=None)
import pyfftw
del sys.modules["scipy"], sys.modules["dask"]
from {Job.__module__} import serve
serve()
"""
_CONNECT_S = 15
_NO_WORKERS_S = 120  # long enough for a cluster to replace its workers


@dataclass(frozen=True)
class Pool:
    submit: Callable[[Job], Pending]
    workers: int


class _Workers:
    """One process for each calling thread, started when it is first needed and after a death."""

    def __init__(self) -> None:
        self._processes: dict[int, subprocess.Popen[bytes]] = {}
        self._lock = threading.Lock()
        self._closed = False

    def run(self, job: Job) -> Result:
        process = self._process()
        assert process.stdin and process.stdout
        try:
            pickle.dump(job, process.stdin)
            process.stdin.flush()
            result: Result = pickle.load(process.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            process.kill()
            return _died(job, f"exit status {process.wait()}")
        return result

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
            process = self._processes[threading.get_ident()] = subprocess.Popen(
                [sys.executable, "-P", "-c", _START],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env={**os.environ, **_ENVIRONMENT, "PYTHONPATH": os.pathsep.join(sys.path)},
            )
            return process


def _reap(process: subprocess.Popen[bytes]) -> None:
    with suppress(OSError), process:  # a job may be left in the pipe of a dead process
        pass


def _died(job: Job, how: str) -> Result:
    return Result(
        error=f"{job.file.file}: the worker that read it died ({how}); add it again,"
        " with fewer --workers if memory ran out"
    )


def cores() -> int:
    """Those that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def local_pool(count: int) -> Iterator[Pool]:
    workers, threads = _Workers(), ThreadPoolExecutor(count)
    try:
        yield Pool(lambda job: threads.submit(workers.run, job).result, count)
    finally:
        workers.kill()
        threads.shutdown(cancel_futures=True)
        workers.close()


_on_cluster = _Workers()


def _run_on_cluster(job: Job) -> Result:
    """dask runs tasks in threads, and the PDF library is not safe in threads."""
    return _on_cluster.run(job)


@contextmanager
def cluster_pool(address: str) -> Iterator[Pool]:
    try:
        from distributed import Client, KilledWorker
        from distributed.comm.addressing import get_address_host_port
    except ImportError as error:
        raise PaperstructError(
            "--scheduler needs dask; install it with: pip install 'paperstruct[cluster]'"
        ) from error
    try:
        get_address_host_port(address)  # a client with a malformed address hangs as it closes
        client = Client(address, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError, NotImplementedError) as error:
        raise PaperstructError(
            f"{address}: no dask scheduler answers ({error}); check that it runs,"
            " and write its address as tcp://HOST:PORT"
        ) from error

    def submit(job: Job) -> Pending:
        with _cluster_faults(address):
            future = client.submit(_run_on_cluster, job, pure=False)

        def wait() -> Result:
            staffed = time.monotonic()
            while time.monotonic() - staffed < _NO_WORKERS_S:
                with _cluster_faults(address):
                    try:
                        result: Result = future.result(timeout=5)
                        return result
                    except KilledWorker:
                        return _died(job, "as did each that tried again")
                    except TimeoutError:
                        staffed = time.monotonic() if client.nthreads() else staffed
            raise PaperstructError(
                f"{address}: the cluster has no workers; start some, and run add again to resume"
            )

        return wait

    with client:
        with _cluster_faults(address):
            threads = sum(client.nthreads().values())
        yield Pool(submit, max(threads, 1))


@contextmanager
def _cluster_faults(address: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # dask raises whatever its workers or its connections did
        raise PaperstructError(
            f"{address}: the cluster failed ({error!r}); check that it runs and that its workers"
            " have paperstruct, and run add again to resume"
        ) from error
