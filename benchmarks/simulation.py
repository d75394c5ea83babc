"""What a second job gains, and what the trainer's tolerance does to the measured error.

python -m benchmarks.simulation [--large]
"""

import argparse
from dataclasses import replace
from functools import partial

import numpy as np

import replica_solver as rs
from benchmarks._timing import seconds
from replica_solver.montecarlo._setup import Trial, make_setup
from replica_solver.montecarlo._trial import run_trials

N = 201


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--large", action="store_true", help="add m = 40,401, which takes some minutes")
    sizes = {2010: 600} | ({40_401: 24} if parser.parse_args().large else {})
    rs.simulate(m=2010, runs=2, jobs=1)  # compiles
    print("       m  runs  runs/s, 1 job  2 jobs  ratio")
    for m, runs in sizes.items():
        calls = [partial(rs.simulate, m=m, runs=runs, jobs=jobs) for jobs in (1, 2)]
        one, two = runs / np.min([[seconds(call) for call in calls] for _ in range(3)], axis=0)
        print(f"{m:8,} {runs:5} {one:14.2f} {two:7.2f} {two / one:6.2f}", flush=True)

    print("\n       m  standard error of 50 runs  shift from tolerance 1e-3 to 1e-4")
    model = rs.Model()
    setup = make_setup(model.task, model.learner, N, 0, 10_000)
    for m in sizes:
        trials = [Trial(m, run) for run in range(50)]
        loose, tight = (
            np.array(
                [run.measures["error"] for run in run_trials(replace(setup, tolerance=tol), trials).values()]
            )
            for tol in (1e-3, 1e-4)
        )
        print(f"{m:8,} {loose.std(ddof=1) / np.sqrt(50):26.1e} {np.mean(tight - loose):34.1e}", flush=True)


if __name__ == "__main__":
    main()
