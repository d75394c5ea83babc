"""The saddle-point solver along a curve, on one core, beside a plain scipy solver.

python -m benchmarks.solver
"""

import math
import subprocess
import sys
from functools import partial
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
    "hinge, flips 0.1, N = 201": {"loss": "hinge", "flip": 0.1, "N": 201},
    "square": {"loss": "square"},
    "logistic": {"loss": "logistic"},
    "logistic, gap 1, noise 0.5": {"loss": "logistic", "gap": 1, "noise": 0.5},
}


def main() -> None:
    alpha = np.geomspace(0.1, 10, POINTS)
    print(f"{f'{POINTS} points, α from 0.1 to 10':30} µs a point  scipy, ms   ratio  difference in R")
    for name, options in CURVES.items():
        call = partial(rs.curve, alpha=alpha, **options)
        overlaps, ours = call().R, seconds(call, 20) / POINTS
        row = f"{name:30} {1e6 * ours:10.1f}"
        if options.get("loss", "hard") in ("hard", "hinge") and not {"N", "order"} & options.keys():
            found: list[float] = []
            C = 1.0 if "loss" in options else math.inf
            plain = partial(plain_curve, alpha.tolist(), options.get("gap", 0), C)
            theirs = seconds(lambda: found.extend(plain())) / POINTS  # noqa: B023
            row += f" {1e3 * theirs:10.1f} {theirs / ours:7.0f} {np.abs(found / overlaps - 1).max():16.0e}"
        print(row, flush=True)

    many = partial(rs.curve, alpha="log:0.1:10:20000")
    solving, writing = seconds(many, 5), seconds(many().to_csv, 5)
    print(f"\n20,000 points: {1e3 * solving:.0f} ms to solve, {1e3 * writing:.0f} ms to write as CSV")
    for words in (["--help"], ["curve"]):
        command = partial(
            subprocess.run, [sys.executable, "-m", "replica_solver", *words], capture_output=True, check=True
        )
        print(f"replica-solver {words[0]}: {seconds(command, 3):.2f} s")


if __name__ == "__main__":
    main()
