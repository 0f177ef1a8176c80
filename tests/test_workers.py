"""What a worker process inherits."""

import os
from functools import partial

from paperstruct.pools import Executor


def test_a_worker_keeps_the_users_memory_settings_and_takes_one_thread(monkeypatch):
    monkeypatch.setenv("GLIBC_TUNABLES", "glibc.malloc.arena_max=2")
    monkeypatch.setenv("OMP_NUM_THREADS", "8")
    with Executor(2).processes() as pool:
        assert pool.submit(os.getpid)() != os.getpid()
        assert pool.submit(partial(os.getenv, "GLIBC_TUNABLES"))() == "glibc.malloc.arena_max=2"
        assert pool.submit(partial(os.getenv, "OMP_NUM_THREADS"))() == "1"
