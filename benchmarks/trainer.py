"""The trainer at N = 201 on one core, beside scikit-learn's SVC and Intel's, on the same data at tolerance 1e-3.

pip install '.[benchmarks]'; python -m benchmarks.trainer [--no-peers]

The peers fit a bias, so only their time is compared. Each size runs in a process of its own, for its memory.
"""

import argparse
import multiprocessing
import resource
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

import replica_solver as rs
from benchmarks._timing import seconds
from replica_solver.montecarlo._setup import Trial, make_setup
from replica_solver.montecarlo._trial import draw, run_trial
from replica_solver.training._bits import unpack

N = 201
PEERS = {2010: "scikit-learn", 10_100: "scikit-learn", 40_401: "intelex", 101_002: None}


def peer(name: str) -> Any:
    # ((x·x′/N + ½)² − ¼)/2 is our kernel. The constant only moves the bias, and the factor only scales C.
    options = {
        "kernel": "poly",
        "degree": 2,
        "gamma": 1 / N,
        "coef0": 0.5,
        "C": 1e6,
        "tol": 1e-3,
        "cache_size": 12_000,
    }
    if name == "intelex":
        from sklearnex.svm import SVC

        return SVC(**options, n_jobs=1)
    from sklearn import svm

    return svm.SVC(**options)


def measure(m: int, with_peers: bool) -> str:
    model = rs.Model()
    setup, trial = make_setup(model.task, model.learner, N, 0, 10_000), Trial(m, 0)
    sample, (_, y) = draw(setup, trial)
    X = unpack(sample.training.X.bits, N)
    with threadpool_limits(1):
        run_trial(setup, Trial(2010, 0))  # compiles
        repeats = 20 if m < 5000 else 3
        ours = seconds(partial(rs.train, X, y), repeats)
        run = seconds(partial(run_trial, setup, trial), repeats)
        megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        row = f"{m:8,} {ours:9.3f} {run:13.3f} {megabytes:11.0f}"
        if with_peers and (name := PEERS[m]):
            theirs = seconds(
                partial(peer(name).fit, X.astype(np.float64), y), repeats if m < 5000 else 1
            )
            row += f" {name:>13} {theirs:8.2f} {theirs / ours:6.0f}"
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-peers", action="store_true")
    with_peers = not parser.parse_args().no_peers
    print("       m  train, s  whole run, s  memory, MB          peer  peer, s  ratio")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as processes:
        for m in PEERS:
            print(processes.submit(measure, m, with_peers).result(), flush=True)


if __name__ == "__main__":
    main()
