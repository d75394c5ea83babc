"""Parallel runs, and runs that are interrupted, killed or short of room."""

import os
import signal
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, contextmanager

import psutil
import pytest

import replica_solver as rs
from replica_solver.montecarlo import _limits
from replica_solver.montecarlo._setup import make_setup

WORK = {"N": 61, "m": "300,3000", "runs": 60, "test_size": 2000, "seed": 3}
COMMAND = [sys.executable, "-m", "replica_solver", "simulate", "--format", "csv"]
COMMAND += [f"--{name.replace('_', '-')}={value}" for name, value in WORK.items()]

pytestmark = pytest.mark.skipif(os.name != "posix", reason="uses POSIX signals and limits")


@pytest.fixture(scope="module")
def undisturbed():
    return rs.simulate(**WORK, jobs=1).to_csv()


@contextmanager
def started(*words, **options):
    process = subprocess.Popen(
        list(map(str, words)),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        **options,
    )
    with process:
        try:
            yield process
        finally:
            process.kill()


def stored(path):
    try:
        with closing(sqlite3.connect(f"file:{path}?mode=rw", uri=True)) as connection:
            return connection.execute("SELECT count(*) FROM runs").fetchone()[0]
    except sqlite3.OperationalError:
        return 0


def wait_for(condition):
    deadline = time.monotonic() + 240
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_the_digits_depend_on_the_seed_alone(undisturbed):
    assert rs.simulate(**WORK, jobs=2).to_csv() == undisturbed
    assert rs.simulate(**WORK | {"m": 300}, jobs=1).to_csv().splitlines()[1] == undisturbed.splitlines()[1]
    assert (
        rs.simulate(**WORK | {"m": 300, "seed": 4}, jobs=1).to_csv().splitlines()[1]
        != undisturbed.splitlines()[1]
    )


@pytest.mark.parametrize(("first", "second"), [(1, 2), (2, 1)])
def test_a_killed_command_resumes_with_the_same_digits(first, second, undisturbed, tmp_path):
    store = tmp_path / "runs.db"
    with started(*COMMAND, "--runs=5000", "--store", store, "--jobs", first) as process:
        wait_for(lambda: stored(store) >= 20)
        workers = psutil.Process(process.pid).children()
        process.kill()
        process.wait()
    wait_for(lambda: not any(w.is_running() and w.status() != psutil.STATUS_ZOMBIE for w in workers))
    assert 20 <= stored(store) < 120
    assert rs.simulate(**WORK, jobs=second, store=store).to_csv() == undisturbed


def test_ctrl_c_keeps_the_finished_runs_and_says_how_to_resume(tmp_path):
    store = tmp_path / "runs.db"
    listening = {
        "preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    }  # A background job ignores it.
    with started(*COMMAND, "--runs=5000", "--store", store, "--jobs=2", **listening) as process:
        wait_for(lambda: stored(store) >= 150)
        os.killpg(process.pid, signal.SIGINT)
        output, messages = process.communicate(timeout=60)
    assert (process.returncode, output) == (130, "")
    assert "Repeat the same command to resume" in messages
    assert "Traceback" not in messages
    assert stored(store) >= 150


def test_two_processes_share_a_store(undisturbed, tmp_path):
    words = (*COMMAND, "--store", tmp_path / "runs.db", "--jobs=1")
    with started(*words) as one, started(*words) as other:
        assert one.communicate()[0] == other.communicate()[0] == undisturbed
    assert stored(tmp_path / "runs.db") == 120


def test_a_full_disk_is_reported_and_the_earlier_runs_stay(undisturbed, tmp_path):
    import resource

    store = tmp_path / "runs.db"
    rs.simulate(**WORK | {"runs": 5}, jobs=1, store=store)
    room = store.stat().st_size + 8192
    limit = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))}
    with started(*COMMAND, "--store", store, "--jobs=1", **limit) as process:
        messages = process.communicate()[1]
    assert process.returncode == 2
    assert "cannot be written" in messages
    assert 10 <= stored(store) < 120
    assert rs.simulate(**WORK, jobs=1, store=store).to_csv() == undisturbed


def test_a_cluster_that_loses_a_worker_gives_the_same_digits(undisturbed, tmp_path):
    distributed = pytest.importorskip("distributed")
    store, options = (
        tmp_path / "runs.db",
        {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "local_directory": tmp_path},
    )
    with distributed.LocalCluster(n_workers=0, **options) as cluster, distributed.Client(cluster) as client:
        address = cluster.scheduler_address
        worker = (sys.executable, "-m", "distributed.cli.dask_worker", address, "--host=127.0.0.1", "--nthreads=1",
                  "--no-nanny", "--no-dashboard", "--memory-limit=0", f"--local-directory={tmp_path}")  # fmt: skip
        with started(*worker) as doomed, started(*worker):
            client.wait_for_workers(2, timeout=240)
            with started(*COMMAND, "--store", store, "--scheduler", address) as process:
                wait_for(lambda: stored(store) >= 10 or process.poll() is not None)
                doomed.kill()
                assert stored(store) < 120
                assert process.communicate(timeout=240)[0] == undisturbed


def test_an_unreachable_scheduler_is_a_clear_error():
    pytest.importorskip("distributed")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(rs.InputError, match="no Dask scheduler answers"):
            rs.simulate(**WORK, scheduler=f"tcp://127.0.0.1:{deaf.getsockname()[1]}")


def test_short_memory_lowers_the_jobs_and_then_refuses(monkeypatch):
    model = rs.Model()
    needed = _limits.run_bytes(make_setup(model.task, model.learner, 21, 0, 10_000), 50)
    monkeypatch.setattr(_limits, "available_bytes", lambda: needed + 1)
    with pytest.warns(rs.ReplicaWarning, match="1 at a time instead of 4"):
        assert rs.simulate(N=21, m=50, runs=4, jobs=4).status[0] == "ok"
    monkeypatch.setattr(_limits, "available_bytes", lambda: needed - 1)
    with pytest.raises(rs.InputError, match="memory"):
        rs.simulate(N=21, m=50)
