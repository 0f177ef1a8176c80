"""Builds that are killed, starved of disk, rivalled or spread over a cluster, all for real."""

import json
import os
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from paperstruct.database import Database, add_scans, search, upgrade
from paperstruct.database.ingest import batches
from paperstruct.errors import DatabaseError
from paperstruct.features import RECIPE
from paperstruct.pools import cluster as cluster_module
from paperstruct.pools.local import WorkerDiedError, local_pool
from paperstruct.simulate import write_collection

pytestmark = pytest.mark.usefixtures("quick_signatures")
needs_size_limit = pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on file size")
needs_dask_processes = pytest.mark.skipif(
    "WINEPREFIX" in os.environ, reason="dask's clock never starts in a new process under Wine"
)

SCANS = 16
# A script with no `if __name__` guard. It commits each sheet, and then waits for a line.
STEPWISE = """
import sys
from paperstruct.database import add_scans
from paperstruct.database.ingest import batches
batches.COMMIT_SHEETS = 1
add_scans(*sys.argv[1:], progress=lambda line: (print(line.done, flush=True), input()))
"""
UPGRADE_STEPWISE = STEPWISE.replace("add_scans", "upgrade")


@pytest.fixture(scope="module")
def scans(tmp_path_factory):
    folder = tmp_path_factory.mktemp("survival") / "scans"
    write_collection(folder, sources=SCANS // 4, sheets=2, size_mm=40, dpi=300)
    return folder


@pytest.fixture(scope="module")
def unbroken(scans):
    assert add_scans(scans.with_suffix(".db"), scans).added == SCANS
    return contents(scans.with_suffix(".db"))


@pytest.fixture
def db(tmp_path):
    return tmp_path / "test.db"


@pytest.fixture
def older(scans, unbroken, db):
    shutil.copy(scans.with_suffix(".db"), db)
    with closing(sqlite3.connect(db)) as connection, connection:
        connection.execute("UPDATE sides SET recipe = 0")
    return db


def recipes(path):
    """Those of each sheet's sides."""
    with Database(path) as database:
        return [{side.recipe for side in e.sides} for e in database.entries()]


def contents(path):
    with Database(path) as database:
        arrays = [database.stack(part).data.tobytes() for part in ("marks", "polar", "profile")]
        return database.digest(), [hash(data) for data in arrays]


def stored_scans(path):
    with Database(path) as database:
        return sum(len(database.sheet(entry).sides) for entry in database.entries())


def start(*arguments, **options):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen([sys.executable, *map(str, arguments)], text=True, **pipes, **options)


def advance(script, steps):
    for _ in range(steps):
        print(file=script.stdin, flush=True)
        script.stdout.readline()


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def is_worker(child):
    """Whether a child is past its fork, which Windows does not have."""
    return sys.platform == "win32" or "serve()" in "".join(child.cmdline())


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


def test_search_during_a_build_then_kill_9_inside_a_transaction(scans, unbroken, db, tmp_path):
    (tmp_path / "script.py").write_text(STEPWISE)
    with start(tmp_path / "script.py", db, scans) as script:
        script.stdout.readline()
        advance(script, 3)
        assert search(db, scans / "simulated-01/sheet1_front.tif").hits[0].own_file
        workers = psutil.Process(script.pid).children()
        with closing(sqlite3.connect(db, isolation_level=None)) as reader:
            reader.execute("BEGIN")
            reader.execute("SELECT * FROM sheets").fetchall()  # holds up the next commit
            print(file=script.stdin, flush=True)
            wait_until(Path(f"{db}-journal").exists)
            script.kill()
    assert workers
    wait_until(lambda: all(map(has_ended, workers)))
    assert stored_scans(db) == 6
    assert add_scans(db, scans).added == SCANS - 6
    assert contents(db) == unbroken


def test_an_upgrade_that_is_killed_inside_a_transaction_resumes(older, unbroken):
    with start("-c", UPGRADE_STEPWISE, older) as script:
        script.stdout.readline()
        advance(script, 3)
        with closing(sqlite3.connect(older, isolation_level=None)) as reader:
            reader.execute("BEGIN")
            reader.execute("SELECT * FROM sheets").fetchall()  # holds up the next commit
            print(file=script.stdin, flush=True)
            wait_until(Path(f"{older}-journal").exists)
            script.kill()
    assert recipes(older) == [{RECIPE}] * 3 + [{0}] * 5
    report = upgrade(older)
    assert (report.renewed, report.kept, report.current) == (5, 0, 3)
    assert contents(older) == unbroken


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals to a process group")
def test_ctrl_c_ends_the_workers_and_prints_no_traceback(scans, db):
    program = (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler);"
        "import paperstruct.database.ingest.scans as build, time; from paperstruct.cli import main;"
        "build.ScanRules.admit = lambda *a: (print(flush=True), time.sleep(60)); main()"
    )
    with start("-c", program, "add", db, scans, start_new_session=True) as command:
        command.stdout.readline()
        workers = psutil.Process(command.pid).children()
        os.killpg(command.pid, signal.SIGINT)
        _, errors = command.communicate()
    kept = "What was stored so far is kept. Run the command again to go on."
    assert (command.returncode, errors.strip()) == (1, f"{kept}\n\nAborted!")
    assert workers and all(map(has_ended, workers))


@pytest.mark.parametrize("limit", [0, 1_500_000])
@needs_size_limit
def test_death_halfway_through_writing_the_file(scans, unbroken, db, limit):
    """SIGXFSZ ends the process as kill -9 does, at the very write that passes the limit."""
    prelude = (
        "import resource, signal, paperstruct.database;"
        "signal.signal(signal.SIGXFSZ, signal.SIG_DFL);"
        "resource.setrlimit(resource.RLIMIT_CORE, (0, 0));"
        f"resource.setrlimit(resource.RLIMIT_FSIZE, ({limit}, {limit}))"
    )
    with start("-c", prelude + STEPWISE, db, scans) as script:
        script.communicate("\n" * SCANS)
    assert script.returncode == -signal.SIGXFSZ and Path(f"{db}-journal").exists()
    kept = stored_scans(db)
    assert bool(kept) == bool(limit)
    assert add_scans(db, scans).added == SCANS - kept
    assert contents(db) == unbroken


@needs_size_limit
def test_a_full_disk_is_said_plainly_and_loses_nothing(scans, unbroken, db):
    add_scans(db, scans / "simulated-01")
    limit = db.stat().st_size + 200_000
    program = (
        "import resource; from paperstruct.cli import main;"
        f"resource.setrlimit(resource.RLIMIT_FSIZE, ({limit}, {limit})); main()"
    )
    with start("-c", program, "add", db, scans) as command:
        _, errors = command.communicate()
    assert command.returncode == 1
    assert errors.count("\n") == 1 and "full" in errors and db.name in errors
    assert stored_scans(db) == 4
    add_scans(db, scans)
    assert contents(db) == unbroken


@pytest.mark.parametrize("limit", [0, 100_000])
@needs_size_limit
def test_a_full_disk_leaves_a_database_of_0_1_0_as_it_was(released, limit):
    """With the larger limit a small journal fits, and the write to the file itself fails."""
    db = released / "reference.db"
    with closing(sqlite3.connect(db)) as connection, connection:
        connection.execute("UPDATE meta SET value = json_set(value, '$.recipe', 0)")
    before = db.read_bytes()
    program = (
        "import resource; from paperstruct.cli import main;"
        f"resource.setrlimit(resource.RLIMIT_FSIZE, ({limit}, {limit})); main()"
    )
    for verb, *rest in (["upgrade"], ["remove", "pack-a", "sheet1", "--reason", "x"]):
        with start("-c", program, verb, db, *rest) as command:
            _, errors = command.communicate()
        assert command.returncode == 1 and errors.count("\n") == 1 and "full" in errors
        assert stored_scans(db) == 12 and db.read_bytes() == before


def test_a_worker_that_dies_fails_one_file(scans, unbroken, db):
    with start("-m", "paperstruct", "add", db, scans, "--json", "--workers", 2) as command:
        parent = psutil.Process(command.pid)
        wait_until(lambda: any(map(is_worker, parent.children())))
        parent.children()[0].kill()
        output, errors = command.communicate()
    assert output, errors
    report = json.loads(output)
    assert (command.returncode, report["added"], report["failed"]) == (1, SCANS - 1, 1)
    assert f"{report['failures'][0]['file']}: the worker that read it died" in errors
    assert add_scans(db, scans).added == 1
    assert contents(db) == unbroken


def test_a_worker_that_cannot_start_fails_its_job_with_the_cause(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "executable", str(tmp_path / "no-python"))
    with local_pool(1) as pool, pytest.raises(WorkerDiedError, match=r"died \(as it started: \w"):
        pool.submit(int)()


def test_two_writers_store_each_scan_once(scans, unbroken, db):
    writers = [start("-m", "paperstruct", "add", db, scans, "--json") for _ in range(2)]
    reports = [json.loads(writer.communicate()[0]) for writer in writers]
    assert [report["failures"] for report in reports] == [[], []]
    assert [writer.returncode for writer in writers] == [0, 0]
    assert sum(report["added"] for report in reports) == SCANS
    assert contents(db) == unbroken


def test_a_writer_that_cannot_get_in_is_told(scans, unbroken):
    db = scans.with_suffix(".db")
    with closing(sqlite3.connect(db, isolation_level=None)) as rival:
        rival.execute("BEGIN IMMEDIATE")
        with pytest.raises(DatabaseError, match="busy"):
            add_scans(db, scans, wait_s=0.1)
        assert contents(db) == unbroken


@needs_dask_processes
def test_a_cluster_that_loses_a_worker_builds_and_upgrades_the_same(
    scans, unbroken, db, monkeypatch, distributed
):
    monkeypatch.setattr(batches, "COMMIT_SHEETS", 1)
    monkeypatch.setattr(batches, "_SHEETS_AHEAD", 2)
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    ) as cluster:
        victims = [cluster.workers[0].pid]

        def kill_midway(line):
            if victims and line.done >= 4:
                psutil.Process(victims.pop()).kill()

        report = add_scans(db, scans, scheduler=cluster.scheduler_address, progress=kill_midway)
        with closing(sqlite3.connect(db)) as connection, connection:
            connection.execute("UPDATE sides SET recipe = 0 WHERE id < 4")
        assert upgrade(db, scheduler=cluster.scheduler_address).renewed == 2
    assert not victims and (report.added, report.failed) == (SCANS, 0)
    assert contents(db) == unbroken


def test_no_scheduler_is_one_line_and_no_database(cli, scans, db, monkeypatch, distributed):
    monkeypatch.setattr(cluster_module, "_CONNECT_S", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        for port, words in ((deaf.getsockname()[1], "no dask scheduler"), ("port", "no address")):
            result = cli("add", db, scans, "--scheduler", f"tcp://127.0.0.1:{port}")
            assert result.exit_code == 1 and words in result.stderr
    assert not db.exists()


@needs_dask_processes
def test_a_scheduler_of_another_version_is_one_line(scans, db, monkeypatch, distributed):
    def identity(self):
        """As in dask 2025.1, which later clients call with an argument."""

    monkeypatch.setattr(distributed.Scheduler, "identity", identity)
    options = {"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0"}
    scheduler = {"cls": distributed.Scheduler, "options": options}
    with (
        distributed.SpecCluster(scheduler=scheduler) as cluster,
        start(
            "-m", "paperstruct", "add", db, scans, "--scheduler", cluster.scheduler_address
        ) as add,
    ):
        _, errors = add.communicate()
    assert add.returncode == 1 and errors.count("\n") == 1 and "the same versions" in errors
    assert not db.exists()


def test_a_path_object_on_the_import_path_does_not_stop_the_workers(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path, tmp_path])
    with local_pool(1) as pool:
        assert pool.submit(int)() == 0
