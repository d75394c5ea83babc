"""Commands that run in processes of their own, for the tests of long runs and of clusters."""

import math
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from functools import cache

import replica_solver as rs

WORK = {"N": 61, "m": "300,1100", "runs": 60, "test_size": 1000, "seed": 3}
COMMAND = [sys.executable, "-m", "replica_solver", "simulate", "--format", "csv"]
COMMAND += [f"--{name.replace('_', '-')}={value}" for name, value in WORK.items()]


@cache
def undisturbed():
    return rs.simulate(**WORK, jobs=1).to_csv()


def own_parts():
    """A loss, a link and a kernel that no other process can import, as those of a notebook."""
    loss = rs.Loss(value=lambda t: math.exp(-t), derivatives=lambda t: (-math.exp(-t), math.exp(-t)))
    parts = {"loss": loss, "link": lambda u: u + u * u / 4, "kernel": lambda z: z + z * z / 2}
    return parts | {"inputs": "sphere", "N": 15, "m": [20, 60], "runs": 20, "test_size": 500}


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
