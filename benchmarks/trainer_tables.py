"""The trainer on real-valued tables, on one core, beside scikit-learn's SVC, Intel's, and ReHLine.

pip install '.[benchmarks]'; python -m benchmarks.trainer_tables DIR [--large]

DIR holds spambase.csv, phoneme.csv and mammography.csv, at any depth, each with its class in the last column.
The columns are standardised. SVC's tolerance of 1e-3 bounds the distance between two margins, so ours is 5e-4.
ReHLine's is of another kind, and there both keep their defaults.
"""

import argparse
import resource
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np
import pandas as pd
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

import replica_solver as rs
from replica_solver.core._types import FloatArray

TABLES = ("spambase", "phoneme", "mammography")
TOL = 5e-4


def race(calls: list[Callable[[], Any]], repeats: int) -> list[float]:
    """The least processor time of each call. They take turns, so that a drift of the machine meets them all."""
    times = np.empty((repeats, len(calls)))
    for repeat, index in np.ndindex(times.shape):
        start = time.process_time()
        calls[index]()
        times[repeat, index] = time.process_time() - start
    return list(times.min(axis=0))


def read(folder: Path, name: str) -> tuple[FloatArray, FloatArray]:
    cells = pd.read_csv(next(folder.rglob(f"{name}.csv")), header=None, dtype=str)
    features = cells.iloc[:, :-1].apply(pd.to_numeric, errors="coerce").dropna()  # without any header
    X, labels = features.to_numpy(float), cells.iloc[features.index, -1].to_numpy()
    return np.ascontiguousarray((X - X.mean(axis=0)) / X.std(axis=0)), np.where(
        labels == labels[0], 1.0, -1.0
    )


def ours(X: FloatArray, y: FloatArray, kernel: str, C: float, intercept: bool) -> Callable[[], rs.Fit]:
    return partial(rs.train, X, y, kernel, "hinge", C, TOL if kernel == "rbf" else 1e-3, intercept=intercept)


def radial(tables: dict[str, tuple[FloatArray, FloatArray]]) -> None:
    from sklearnex import svm as intel

    print("rbf              C  no intercept, s  intercept, s  SVC, s  intelex, s  times faster")
    ratios = []
    for name, (X, y) in tables.items():
        for C in (1, 100):
            options = {"C": C, "gamma": 0.5 / X.shape[1], "cache_size": 2000}
            peers = [partial(peer.fit, X, y) for peer in (SVC(**options), intel.SVC(**options, n_jobs=1))]
            plain, shifted, *theirs = race(
                [ours(X, y, "rbf", C, False), ours(X, y, "rbf", C, True), *peers], 3
            )
            ratios += [min(theirs) / plain, min(theirs) / shifted]
            times = f"{plain:16.3f} {shifted:13.3f} {theirs[0]:7.2f} {theirs[1]:11.2f}"
            print(f"{name:14} {C:3} {times} {ratios[-2]:6.1f} {ratios[-1]:6.1f}", flush=True)
    print(f"geometric mean {geometric_mean(ratios):.1f}\n")


def linear(tables: dict[str, tuple[FloatArray, FloatArray]]) -> None:
    """ReHLine has no free intercept, and stops at a relative duality gap of 1e-4. So the objectives are compared."""
    from rehline import ReHLine

    print(
        "linear           C  no intercept, s  intercept, s  ReHLine, s  times faster  its objective over ours"
    )
    for name, (X, y) in tables.items():
        for C in (1, 100):
            Z, plain = X / np.sqrt(X.shape[1]), ours(X, y, "linear", C, False)
            peer = ReHLine(C=C, U=-y[None], V=np.ones((1, len(y))))
            with warnings.catch_warnings(action="ignore"):  # It may stop at its limit of iterations.
                times = race([plain, ours(X, y, "linear", C, True), partial(peer.fit, Z)], 7 if C == 1 else 3)
            weights = peer.coef_, plain().coefficients @ Z
            theirs, mine = (w @ w / 2 + C * np.maximum(1 - y * (Z @ w), 0).sum() for w in weights)
            row = f"{times[0]:16.4f} {times[1]:13.4f} {times[2]:11.4f} {times[2] / times[0]:13.1f}"
            print(f"{name:14} {C:3} {row} {theirs / mine - 1:+24.0e}", flush=True)


def large(with_peer: bool) -> None:
    random = np.random.default_rng(0)
    X = random.normal(size=(50_000, 10))
    y = np.sign(X[:, 0] + X[:, 1] * X[:, 2] + np.sin(2 * X[:, 3]) + 0.3 * random.normal(size=len(X)))
    ours(X[:2000], y[:2000], "rbf", 1, True)()  # compiles
    (mine,) = race([ours(X, y, "rbf", 1, True)], 1)
    row = f"50,000 rows: {mine:.1f} s, {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB"
    if with_peer:
        (theirs,) = race([partial(SVC(gamma=0.05, cache_size=2000).fit, X, y)], 1)
        row += f"; SVC {theirs:.0f} s, {theirs / mine:.1f} times as long"
    print(row + "\n", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument("--large", action="store_true", help="race SVC on the 50,000 rows too: a minute more")
    options = parser.parse_args()
    tables = {name: read(options.folder, name) for name in TABLES}
    with threadpool_limits(1):
        large(options.large)  # first, while the peak memory is still its own
        radial(tables)
        linear(tables)


if __name__ == "__main__":
    main()
