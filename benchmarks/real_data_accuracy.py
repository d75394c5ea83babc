"""`data curve` against resampling scikit-learn's own machines, on each table of a folder.

python -m benchmarks.real_data_accuracy FOLDER [--effort 4] [--points] [--C 0.1] [--method theory]

A miss is our value less scikit-learn's: in percent of it for a quantity, and in percentage points for classes.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import sklearn
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.preprocessing import scale
from sklearn.svm import SVC, SVR

import replica_solver as rs
from benchmarks._tables import parser, tables

_LARGEST_M = 600
_LIMIT = {"%": 10.0, "points": 2.5}


class Miss(NamedTuple):
    table: str
    machine: str
    m: int
    unit: str
    size: float
    se: float
    caveat: str


def machines(table: rs.data.Dataset, C: float) -> Iterator[tuple[str, Any, dict[str, Any]]]:
    """Each as scikit-learn has it, and in our options. Our linear kernel is divided by the number of features."""
    d = table.X.shape[1]
    if not table.classes:
        yield "KernelRidge", KernelRidge(alpha=0.1, kernel="precomputed"), {"intercept": False}
        yield "SVR", SVR(kernel="precomputed"), {"loss": "epsilon-insensitive:0.1"}
        yield "Ridge", Ridge(alpha=0.1 * d), {"kernel": "linear"}
        return
    yield "SVC", SVC(C=C, kernel="precomputed"), {"C": C}
    if len(table.classes) == 2:
        balanced = {"C": C, "class_weight": "balanced", "metric": "balanced"}
        yield "SVC, balanced", SVC(C=C, kernel="precomputed", class_weight="balanced"), balanced
        yield (
            "LogisticRegression",
            LogisticRegression(C=10 / d),
            {"loss": "logistic", "kernel": "linear", "C": 10},
        )


def rbf(A: Any, B: Any) -> Any:
    squares = (A * A).sum(axis=1)[:, None] + (B * B).sum(axis=1) - 2 * A @ B.T
    return np.exp(squares * (-0.5 / A.shape[1]))


def predictions(machine: Any, X: Any, y: Any, train: Any) -> Any:
    """For all rows. A kernel machine's own `predict` would take most of the time."""
    if np.ptp(y[train]) == 0:
        return np.full(len(y), y[train[0]])
    if not hasattr(machine, "kernel"):
        return machine.fit(X[train], y[train]).predict(X)
    machine.fit(rbf(X[train], X[train]), y[train])
    if len(getattr(machine, "classes_", ())) > 2:
        return machine.predict(rbf(X, X[train]))
    support = X[train[getattr(machine, "support_", slice(None))]]
    field = machine.dual_coef_.ravel() @ rbf(support, X) + getattr(machine, "intercept_", 0)
    return machine.classes_[1 * (field > 0)] if isinstance(machine, SVC) else field


def resampled(
    table: rs.data.Dataset, machine: Any, m: int, balanced: bool, effort: float
) -> tuple[float, float]:
    """The mean error and its standard error. Each round's test sets cover the table, as folds do."""
    X, y = scale(table.X), table.y if table.classes else scale(table.y)
    rows, random, means = len(y), np.random.default_rng(m), []
    weights = np.full(rows, 1.0 if table.classes else table.y.var())
    if balanced:
        weights = 0.5 / np.where(y > 0, np.mean(y > 0), np.mean(y < 0))
    folds = math.ceil(rows / (rows - m)) if 2 * m > rows else 1
    for _ in range(max(round(effort * np.clip(1e4 / m, 40, 200) / folds), 4)):
        order, sums = random.permutation(rows), np.zeros((2, rows))
        for fold in range(folds):
            train, test = np.split(np.roll(order, fold * (rows - m)), [m])
            predicted = predictions(machine, X, y, train)
            sums[0, test] += 1
            sums[1, test] += (weights * (predicted != y if table.classes else (predicted - y) ** 2))[test]
        means.append(np.mean(sums[1, sums[0] > 0] / sums[0, sums[0] > 0]))
    return float(np.mean(means)), float(np.std(means, ddof=1) / math.sqrt(len(means)))


def misses(table: rs.data.Dataset, effort: float, C: float, method: str | None) -> Iterator[Miss]:
    sizes = np.rint(np.geomspace(50, min(0.8 * len(table.y), _LARGEST_M), 3)).astype(int).tolist()
    for name, machine, options in machines(table, C):
        options.setdefault("intercept", True)
        curve = rs.data.curve(table, m=sizes, method=method, **options)
        for m, ours, caveat in zip(sizes, curve.error, curve.caveat, strict=True):
            error, se = resampled(table, machine, m, "metric" in options, effort)
            unit, factor = ("points", 100.0) if table.classes else ("%", 100 / error)
            yield Miss(table.name, name, m, unit, factor * (ours - error), factor * se, str(caveat))


def summary(label: str, found: list[Miss]) -> str:
    plain = [each for each in found if not each.caveat]
    worst = max(plain, key=lambda each: abs(each.size), default=None)
    beyond = [each for each in found if not abs(each.size) <= _LIMIT[each.unit]]
    text = (
        f"{label:28} median {np.median([abs(each.size) for each in found]):5.2f} {found[0].unit:6} "
        f"{len(found) - len(plain):2} of {len(found):3} have a caveat; {len(beyond)} are beyond the limit, "
        f"{sum(not each.caveat for each in beyond)} of them without one"
    )
    if worst is None:
        return text
    return f"{text}; without one, the worst is {worst.size:+.2f} ± {worst.se:.2f} ({worst.machine}, m = {worst.m})"


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--effort", type=float, default=1.0, help="multiplies the number of random splits")
    options.add_argument("--C", type=float, default=1.0, help="of the SVCs")
    options.add_argument("--method", help="of `data curve`")
    options.add_argument("--points", action="store_true", help="print each point")
    arguments, found = options.parse_args(), list[Miss]()
    sklearn.set_config(assume_finite=True, skip_parameter_validation=True)
    for table in tables(arguments):
        new = list(misses(table, arguments.effort, arguments.C, arguments.method))
        found += new
        print(summary(table.name, new), flush=True)
        for each in new * arguments.points:
            print(
                f"    {each.machine:20} {each.m:5} {each.size:+7.2f} ± {each.se:.2f} {each.caveat}",
                flush=True,
            )
    for field in ("machine", "unit"):
        for value in dict.fromkeys(getattr(each, field) for each in found):
            print(summary(f"all: {value}", [each for each in found if getattr(each, field) == value]))


if __name__ == "__main__":
    main()
