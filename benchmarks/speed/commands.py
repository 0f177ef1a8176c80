"""Run a whole command, and measure it together with the workers that it starts."""

import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import psutil

from paperstruct.bench.machine import describe_machine

HERE = Path(__file__).resolve().parents[2]
_SAMPLE_S = 0.05
_SAMPLES_PER_SEARCH = 10  # for its workers, which takes processor time from them


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    peak_mb: float  # resident, summed over the processes at one moment
    largest_mb: float  # of one process


def machine() -> str:
    return ", ".join(f"{name} {value}" for name, value in describe_machine().items())


def run(*arguments: object, code: Path = HERE, may_refuse: bool = False) -> Cost:
    """`paperstruct ARGUMENTS`, by the package in the folder `code`."""
    command = [sys.executable, "-P", "-m", "paperstruct", *map(str, arguments)]
    environment = {**os.environ, "PYTHONPATH": str(code)}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    start, ended = time.perf_counter(), threading.Event()
    process = psutil.Popen(command, env=environment, stdout=subprocess.DEVNULL)
    with ThreadPoolExecutor(1) as thread:
        memory = thread.submit(_memory_mb, process, ended)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        ended.set()
    if status and not may_refuse:
        raise SystemExit(f"failed: {' '.join(command)}")
    return Cost(seconds, usage.ru_utime + usage.ru_stime, *memory.result())


def _memory_mb(process: psutil.Process, ended: threading.Event) -> tuple[float, float]:
    """The peak of all its processes together, and of the largest."""
    peak, largest, family = 0, 0, [process]
    for sample in count():
        with suppress(psutil.NoSuchProcess):
            if not sample % _SAMPLES_PER_SEARCH:
                family = [process, *process.children(recursive=True)]
            sizes = [member.memory_info().rss for member in family]
            peak, largest = max(peak, sum(sizes)), max(largest, *sizes)
        if ended.wait(_SAMPLE_S):
            break
    return peak / 1e6, largest / 1e6
