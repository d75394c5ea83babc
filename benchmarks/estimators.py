"""The estimators beside scikit-learn's, in processor time on one core.

python -m benchmarks.estimators FOLDER [--large]     (FOLDER holds the tables that are named below)

`SVMClassifier.fit` races `SVC.fit`. Our `learning_curve` races scikit-learn's, for an SVC behind a StandardScaler.
The peer gets as many splits as the standard error needs that ours aims at: half a point, or a twentieth of a small
error. Its time and its spread come from a pilot, whose mean is also what our miss is measured from.
"""

import math
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn import model_selection
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from benchmarks._tables import parser, tables
from replica_solver.estimators import SVMClassifier, learning_curve
from replica_solver.estimators._scoring import PRECISION
from replica_solver.realdata._metrics import ZERO_ONE

_LARGE = ("spambase.csv", "phoneme.csv", "mammography.csv")


def timed(call: Callable[[], Any], repeats: int = 1) -> tuple[float, Any]:
    times = []
    for _ in range(repeats):
        start, result = time.process_time(), call()
        times.append(time.process_time() - start)
    return min(times), result


def fits(table: Any) -> None:
    X, y = scale(table.X), table.y
    for C in (1, 100):
        theirs = timed(partial(SVC(C=C, gamma=0.5 / X.shape[1]).fit, X, y), 2)[0]
        machines = [SVMClassifier(C=C, fit_intercept=intercept) for intercept in (False, True)]
        without, having = (timed(partial(machine.fit, X, y), 2)[0] for machine in machines)
        left_out = timed(partial(getattr, machines[1], "loo_error_"))[0]
        print(
            f"{table.name}, C = {C}: SVC {theirs:.2f} s; ours {without:.3f} s, and with an intercept {having:.3f} s; "
            f"at least {theirs / max(without, having):.1f} times as fast; loo_error_ takes {left_out:.2f} s",
            flush=True,
        )


def curve(table: Any) -> None:
    X, y, machine = table.X, table.y, make_pipeline(StandardScaler(), SVC())
    sizes, pilot = np.rint(np.geomspace(50, 0.9 * len(y), 6)).astype(int), 60 if len(y) < 1000 else 8
    whole, (_, _, scores) = timed(partial(learning_curve, machine, X, y, train_sizes=sizes), 2)
    total = 0.0
    for m, score in zip(sizes, scores[:, 0], strict=True):
        splits = model_selection.ShuffleSplit(pilot, train_size=m, test_size=len(y) - m, random_state=0)
        took, (_, _, peer) = timed(
            partial(model_selection.learning_curve, machine, X, y, train_sizes=[m], cv=splits)
        )
        needed = math.ceil(peer.var(ddof=1) / PRECISION.aim(ZERO_ONE, 1 - peer.mean(), len(y)) ** 2)
        theirs, alone = (
            took / pilot * needed,
            timed(partial(learning_curve, machine, X, y, train_sizes=[m]))[0],
        )
        total += theirs
        print(
            f"  m = {m}: alone {alone:.3f} s against {theirs:.3f} s for {needed} splits, ratio {theirs / alone:.1f}; "
            f"miss {100 * (score - peer.mean()):+.2f} ± {100 * peer.std(ddof=1) / math.sqrt(pilot):.2f} points",
            flush=True,
        )
    print(
        f"{table.name}: the curve in {whole:.2f} s against {total:.2f} s, ratio {total / whole:.1f}",
        flush=True,
    )


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--large", action="store_true", help="also the curve of Spambase")
    options.add_argument("--no-fits", action="store_true", help="only the curves")
    arguments = options.parse_args()
    with threadpool_limits(1):
        for table in tables(arguments, *_LARGE) if not arguments.no_fits else ():
            fits(table)
        for table in tables(
            arguments,
            "sonar.csv",
            "pima.csv",
            "wisconsin.csv",
            *(_LARGE[:2] if arguments.large else _LARGE[1:2]),
        ):
            curve(table)


if __name__ == "__main__":
    main()
