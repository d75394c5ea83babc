"""`curve`: the theoretical learning curve."""

import math
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from replica_solver.api._documented import documented
from replica_solver.api._model import BEST, Model, ModelOptions, as_model
from replica_solver.api._plots import draw_curve
from replica_solver.core._checks import NumberList, number, number_list
from replica_solver.core._errors import InputError
from replica_solver.core._result import OK, Result
from replica_solver.core._types import FloatArray, TextArray
from replica_solver.model._sizes import Scale, as_scale, as_sizes
from replica_solver.saddle._target import TargetSearch
from replica_solver.saddle._theory import Columns, predict, predict_sizes, warn_of_misses

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_DEFAULT_ALPHA = (0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100)
_MAX_TARGETS = 1000


class Curve(Result):
    """The replica-symmetric solution, one row per sample size. A row whose `status` is not `ok` has no values.

    `cosine_1`, `cosine_2`, … go up to the teacher's degree. With `target_error` there is one row per target,
    with the columns `target_error` and `reason` besides.
    """

    alpha: FloatArray
    m: FloatArray
    status: TextArray
    residual: FloatArray
    error: FloatArray
    log_error: FloatArray
    clean_error: FloatArray
    training_error: FloatArray
    support_fraction: FloatArray
    norm2_per_example: FloatArray
    R: FloatArray
    q: FloatArray
    sigma: FloatArray
    chi: FloatArray
    C: FloatArray

    @property
    def _shown(self) -> tuple[str, ...]:  # type: ignore[override]
        best = ("C",) if self.model["C"] == BEST else ()
        if "reason" in self.columns:
            reason = ("reason",) if any(self["reason"]) else ()
            return ("target_error", "alpha", "m", "status", *best, "error", *reason)
        underflows = ("log_error",) if np.any((self.error == 0) & np.isfinite(self.log_error)) else ()
        return (
            "alpha",
            "m",
            "status",
            *best,
            "error",
            *underflows,
            "training_error",
            "support_fraction",
            "R",
            "q",
        )

    def _draw_column(self, ax: "Axes", column: str, **style: Any) -> None:
        draw_curve(ax, self, column, style)


@documented()
def curve(
    model: Model | None = None,
    *,
    alpha: NumberList | None = None,
    m: NumberList | None = None,
    N: int | None = None,
    order: int | None = None,
    target_error: NumberList | None = None,
    **options: Unpack[ModelOptions],
) -> Curve:
    """Solve the replica-symmetric equations along a learning curve.

    model, options: the task and the learner; see `Model`.
    alpha, m: the sample sizes, as α = m/N^order or as counts. Without N, the limit N → ∞ is taken.
    target_error: in place of the sizes: find the smallest sample at which the error is this low.
    """
    task = as_model(model, options)
    scale = as_scale(task.task, N, order)
    if target_error is None:
        sizes = as_sizes(scale, alpha, m, _DEFAULT_ALPHA)
        columns = {"alpha": sizes.alpha, "m": sizes.m} | predict_sizes(task, sizes)
    elif alpha is None and m is None:
        columns = _at_targets(task, scale, number_list("target_error", target_error))
    else:
        raise InputError("target_error", "finds the sample size itself; leave out --alpha and --m")
    return Curve(task.to_dict() | scale.to_dict(), columns)


def _at_targets(model: Model, scale: Scale, targets: FloatArray) -> Columns:
    number("target_error", float(targets.min()), 0, above=True)
    if targets.max() > 0.5 and not model.regression:
        raise InputError("target_error", f"must be at most 0.5, as in 0.05 for 5%; got {targets.max():g}")
    if len(targets) > _MAX_TARGETS:
        raise InputError("target_error", f"the limit is {_MAX_TARGETS} targets")
    search = TargetSearch(model, scale)
    samples, status, reason = map(np.array, zip(*map(search.crossing, targets), strict=True))
    found = np.nan_to_num(samples)
    warn_of_misses(model, scale, float(found.max()))
    values = predict(search.solver, found)
    del values["status"]
    alpha, m = scale.alpha_and_m(samples)
    return (
        {"alpha": alpha, "m": m, "status": status}
        | {name: np.where(status == OK, column, math.nan) for name, column in values.items()}
        | {"target_error": targets, "reason": reason}
    )
