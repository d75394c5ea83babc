"""The columns of a solution. Each group is computed when one of its columns is first read."""

import math
from collections.abc import Callable
from functools import cache, partial
from typing import Any, TypeAlias

import numpy as np

from replica_solver.core._result import NOT_CONVERGED, NOT_SEPARABLE, OK, SEPARABLE
from replica_solver.core._types import FloatArray, TextArray
from replica_solver.saddle import _observables as observe
from replica_solver.saddle import _state as at
from replica_solver.saddle._solution import Part, Solution
from replica_solver.saddle.scores._choice import scores_of

Group: TypeAlias = dict[str, Any]

_STATUSES = np.array([NOT_CONVERGED, OK, NOT_SEPARABLE, SEPARABLE])
_FIRST = "status residual error log_error clean_error training_error support_fraction norm2_per_example R q sigma chi"
_LAST = (
    "C modes scatter offset false_positive_rate false_negative_rate balanced_error auc test_loss training_loss "
    "bound_fraction margin caveat"
)


@cache
def column_names(cosines: int) -> tuple[str, ...]:
    return (*_FIRST.split(), *(f"cosine_{level + 1}" for level in range(cosines)), *_LAST.split())


def statuses(solution: Solution) -> TextArray:
    return np.asarray(
        _STATUSES[np.maximum(solution.solved(), 2 * solution.inseparable + 3 * solution.separable)]
    )


def _errors(solution: Solution) -> Group:
    error, logs = scores_of(solution.labels).errors(solution, False)
    return {"error": error, "log_error": logs}


def _field(solution: Solution) -> Group:
    offset, R, offset2, higher, R2, variance, chi = np.broadcast_to(
        solution.mean(observe.field_moments), (7, solution.count)
    ).copy()
    variance = np.where(solution.peak & (variance > 0), math.inf, variance)
    with np.errstate(invalid="ignore"):  # What varies between the rows of a point is scatter too.
        within, across = (
            np.nan_to_num(np.maximum(s - x * x, 0) * (s > x * x * (1 + 1e-13)))
            for s, x in ((offset2, offset), (R2, R))
        )
    return {
        "R": R,
        "q": offset2 + R2 + higher + variance,
        "sigma": np.sqrt(offset2 + higher + variance + across),
        "chi": chi,
        "scatter": np.sqrt(variance + within),
        "offset": offset,
    }


def _weights(solution: Solution) -> Group:
    cosines = solution.cosines
    values = np.broadcast_to(solution.mean(observe.weights_by_level), (1 + cosines, solution.count)).copy()
    if solution.peak.any():
        infinite = np.isinf(_field(solution)["q"]) & solution.peak
        values[0, infinite], values[1:, infinite] = math.inf, values[1:, infinite] * 0
    margin = observe.margin(solution.scale.alpha_and_m(solution.samples)[0], values[0])
    return {"norm2_per_example": values[0], "margin": margin} | {
        f"cosine_{n}": values[n] for n in range(1, cosines + 1)
    }


def modes(solution: Solution) -> FloatArray:
    """σ⁴/Σ (d·h_l·b_l)²/n_l: how many directions carry the scatter. The limit has infinitely many."""

    def count(part: Part) -> FloatArray:
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            ratio = np.exp(4 * part.rows[:, at.LOG_SIGMA] - np.log(part.rows[:, at.CONCENTRATION]))
        return np.where((observe.scatter(part) > 0) & bool(part.solver.scale.N), ratio, math.nan)

    return solution.mean(count, plain=True)


def _single(
    name: str, measure: Callable[[Part], FloatArray], at_peak: float | None = None
) -> dict[str, Callable[[Solution], Group]]:
    def compute(solution: Solution) -> Group:
        values = solution.mean(measure)
        return {name: values if at_peak is None else np.where(solution.peak & (values > 0), at_peak, values)}

    return {name: compute}


_OF_SOME_SCORES = ("false_positive_rate", "false_negative_rate", "balanced_error", "auc")
_GROUPS: dict[str, Callable[[Solution], Group]] = {
    **dict.fromkeys(("error", "log_error"), _errors),
    **dict.fromkeys(("R", "q", "sigma", "chi", "scatter", "offset"), _field),
    "status": lambda solution: {"status": statuses(solution)},
    "clean_error": lambda solution: {"clean_error": scores_of(solution.labels).errors(solution, True)[0]},
    "modes": lambda solution: {"modes": modes(solution)},
    "C": lambda solution: {"C": np.full(solution.count, solution.C)},
    **_single("residual", lambda part: part.rows[:, at.RESIDUAL]),
    **_single("training_error", lambda part: scores_of(part.solver.task.labels).training_error(part), 0.0),
    **_single(
        "support_fraction", lambda part: scores_of(part.solver.task.labels).support_fraction(part), 0.5
    ),
    **_single("bound_fraction", observe.bound_fraction),
    **_single("test_loss", partial(observe.mean_loss, trained=False), math.inf),
    **_single("training_loss", partial(observe.mean_loss, trained=True), 0.0),
}


def group_of(solution: Solution, name: str) -> Group:
    """The named column, with those that come at no further cost."""
    if name in _OF_SOME_SCORES:
        return scores_of(solution.labels).own_columns(solution, name) or {
            name: np.full(solution.count, math.nan)
        }
    return _GROUPS.get(name, _weights)(solution)
