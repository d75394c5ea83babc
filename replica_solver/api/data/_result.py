"""A result about a table, which says beneath its rows what was predicted, and by what."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from replica_solver.api.data._request import Request
from replica_solver.core._errors import warn
from replica_solver.core._result import Result
from replica_solver.core._types import FloatArray, TextArray
from replica_solver.realdata._metrics import RATES, Metric, baseline, class_errors
from replica_solver.tables._messages import counted, quoted

_CLASSES_SHOWN = 6


class DataResult(Result):
    def _table(self) -> tuple[dict[str, NDArray[Any]], list[str]]:
        table, footnotes = super()._table()
        return table, [*footnotes, "", *self._sentences()]

    def _sentences(self) -> list[str]:
        model = self.model | self.settings
        names = ("learner" if model["learner"] and model["loss"] in ("hinge", "square") else "loss", "kernel")
        machine = [
            f"{name.replace('_', ' ')} {model[name]:{'g' if isinstance(model[name], float) else ''}}"
            for name in (*names, "l2", "sigma2", "C", "class_weight", "metric")
            if model.get(name) is not None
        ]
        machine[2:2] = ["an intercept"] * model["intercept"]
        sizes = f"{counted(model['features'], 'feature')} of {counted(model['rows'], 'row')}"
        sizes += f" in {counted(model['groups'], 'group')}" if model["groups"] else ""
        return [f"Predicting {quoted(model['target'])} from {sizes}: {', '.join(machine)}."]


class ErrorResult(DataResult):
    """A test error, beside that of the best constant and, for classes, that of each class."""

    error: FloatArray
    baseline: FloatArray
    balanced_error: FloatArray
    caveat: TextArray

    @property
    def class_errors(self) -> dict[str, FloatArray]:
        """For each class, the share of its rows that is put in another. They are the columns `error[CLASS]`."""
        return {name: self[f"error[{name}]"] for name in self.model["classes"] or ()}

    def _class_sentences(self, point: int, where: str = "") -> list[str]:
        errors = {name: float(column[point]) for name, column in self.class_errors.items()}
        worst = sorted(errors, key=lambda name: -errors[name])[:_CLASSES_SHOWN]
        listed = ", ".join(f"{quoted(name)} {errors[name]:.3f}" for name in worst)
        rest = f", and no more in the other {len(errors) - len(worst)}" * (len(errors) > len(worst))
        return [f"The error of each class{where}: {listed}{rest}."] * any(map(math.isfinite, errors.values()))


def context_columns(request: Request, metric: Metric, missed: Sequence[FloatArray | None]) -> dict[str, Any]:
    """The columns of an ErrorResult, from each point's chance of a wrong class on each row."""
    pool = request.pool
    columns = {"baseline": np.full(len(missed), baseline(pool, metric))}
    if pool.classes:
        unknown = np.full(pool.classes, math.nan)
        by_class = np.array([unknown if rows is None else class_errors(pool, rows) for rows in missed]).T
        columns["balanced_error"] = by_class.mean(axis=0)
        columns |= {
            f"error[{name}]": each for name, each in zip(request.model["classes"], by_class, strict=True)
        }
    return columns


def advise(request: Request, metric: Metric, result: ErrorResult, point: int) -> None:
    """Point to the option that would help, where the machine is of little use at its best point."""
    pool, learner = request.pool, request.learner
    error, constant = result.error[point], result.baseline[point]
    shares = np.bincount(pool.labels) / len(pool)
    unequal = bool(shares.max() > 1.25 * shares.min())
    remedies = ["--intercept"] * (pool.classes > 0 and not learner.intercept)
    weighted = learner.class_weight != 1.0 or learner.penalty.is_hard
    rebalance = ["--class-weight balanced with --metric balanced"] * (unequal and not weighted)
    if error >= constant - 0.02 * abs(constant):
        remedies += [*rebalance, "another kernel or other features"]
        warn(
            f"The machine does not beat the baseline: its error is {error:.3g}, and the best constant prediction "
            f"has {constant:.3g}. Try {', or '.join(remedies)}."
        )
        return
    through_origin = learner.kernel.coefficients is not None and not any(learner.kernel.coefficients[::2])
    if remedies and through_origin and (unequal or pool.classes > 2):
        warn("This kernel has no constant, so its boundary passes through the origin. Try --intercept.")
    errors = [column[point] for column in result.class_errors.values()]
    if metric in RATES and rebalance and max(errors) > 0.5 and shares[np.argmax(errors)] < 0.5 * shares.max():
        warn(
            f"The machine misses {max(errors):.0%} of the class {quoted(request.model['classes'][np.argmax(errors)])}"
            f". If that class matters, try {rebalance[0]}."
        )
