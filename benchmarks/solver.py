"""The saddle-point solver on one core: beside a compiled fixed-point iteration, and beside another checkout.

python -m benchmarks.solver [--against CHECKOUT]

Each timing includes reading the column `error`. A checkout runs in a process of its own.
"""

import argparse
import json
import math
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import replica_solver as rs
from benchmarks._timing import seconds
from benchmarks.plain_solver import plain_curve

POINTS = 200
CURVES: dict[str, dict[str, Any]] = {
    "hard, α(1)": {},
    "hard, α(1), gap 1": {"gap": 1},
    "hard, α(2)": {"order": 2},
    "hard, α(2), gap 1": {"order": 2, "gap": 1},
    "hinge, α(1)": {"loss": "hinge"},
    "hinge, α(2)": {"loss": "hinge", "order": 2},
    "hard, N = 201": {"N": 201},
    "hinge, flips 0.1, N = 201": {"loss": "hinge", "flip": 0.1, "N": 201},
    "square": {"loss": "square"},
    "logistic": {"loss": "logistic"},
    "logistic, gap 1, noise 0.5": {"loss": "logistic", "gap": 1, "noise": 0.5},
    "hard, threshold 0.8, intercept": {"threshold": 0.8, "intercept": True},
    "hard, ten orders": {
        "kernel": "poly:" + ",".join("1" * 10),
        "teacher": "linear",
        "threshold": 0.5,
        "order": 9,
    },
}
# It uses only the public interface, so that any release can run it. It prints µs for each row.
_TIMINGS = """
import itertools, json, sys, timeit, warnings, numpy as np, replica_solver as rs
warnings.simplefilter("ignore")
def best(call, repeats, points=1):
    try:
        call()
    except TypeError:  # an option that this release lacks
        return float("nan")
    return 1e6 * min(timeit.repeat(call, number=1, repeat=repeats)) / points
alpha, fifty, fresh = np.geomspace(0.1, 10, 200), np.geomspace(0.1, 100, 50), itertools.count(0.5, 1e-3)
rows = {name: best(lambda: rs.curve(alpha=alpha, **o).error, 15, 200) for name, o in json.loads(sys.argv[1]).items()}
rows["one call for one point"] = best(lambda: rs.curve(alpha=next(fresh) + 1).error, 500)
rows["the same with a new C each time"] = best(lambda: rs.curve(alpha=2, loss="hinge", C=next(fresh)).error, 500)
rows["the same with a new gap each time"] = best(lambda: rs.curve(alpha=2, gap=next(fresh) - 1).error, 200)
rows["one call for 50 points"] = best(lambda: rs.curve(alpha=fifty).error, 200)
rows["a point with every column, as CSV"] = best(lambda: rs.curve(alpha=alpha).to_csv(), 10, 200)
print(json.dumps(rows))
"""


def _run(checkout: Path, *words: str, **variables: str) -> bytes:
    environment = os.environ | {"PYTHONPATH": str(checkout), "OPENBLAS_NUM_THREADS": "1"} | variables
    return subprocess.run(
        [sys.executable, *words], cwd=checkout, env=environment, capture_output=True, check=True
    ).stdout


def timings(checkout: Path) -> dict[str, float]:
    rows: dict[str, float] = json.loads(_run(checkout, "-c", _TIMINGS, json.dumps(CURVES)))
    command = partial(_run, checkout, "-m", "replica_solver")
    rows["replica-solver --help"] = 1e6 * seconds(partial(command, "--help"), 3)
    rows["replica-solver curve"] = 1e6 * seconds(partial(command, "curve"), 3)
    with tempfile.TemporaryDirectory() as cache:
        rows["the same with an empty cache"] = 1e6 * seconds(partial(command, "curve", NUMBA_CACHE_DIR=cache))
    with tempfile.TemporaryDirectory() as cache:
        first = partial(
            _run, checkout, "-c", "import replica_solver as rs; print(rs.curve())", NUMBA_CACHE_DIR=cache
        )
        rows["the first rs.curve in Python"] = 1e6 * seconds(first)
    return rows


def race_the_iteration() -> None:
    alpha = np.geomspace(0.1, 10, POINTS)
    print(f"\n{'':34} ours, µs  iteration, µs  ratio  difference in R")
    for name, options in CURVES.items():
        if options.keys() <= {"gap", "loss"} and options.get("loss", "hinge") == "hinge":
            plain = partial(
                plain_curve, alpha, float(options.get("gap", 0)), 1.0 if "loss" in options else math.inf
            )
            call = partial(rs.curve, alpha=alpha, **options)
            difference = np.abs(plain() / call().R - 1).max()
            ours, theirs = seconds(lambda: call().R, 20) / POINTS, seconds(plain, 3) / POINTS  # noqa: B023
            print(f"{name:34} {1e6 * ours:8.1f} {1e6 * theirs:14.0f} {theirs / ours:6.0f} {difference:16.0e}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", type=Path, help="another checkout, such as an earlier release")
    against = parser.parse_args().against
    ours, theirs = timings(Path(__file__).parents[1]), timings(against) if against else {}
    print(
        f"{f'a point of {POINTS}, α from 0.1 to 10':34} {'µs':>12}"
        + ("  the other, µs  times faster" if theirs else "")
    )
    for name, time in ours.items():
        print(
            f"{name:34} {time:12,.1f}"
            + (f" {theirs[name]:14,.1f} {theirs[name] / time:13.1f}" if theirs else "")
        )
    race_the_iteration()


if __name__ == "__main__":
    main()
