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


def log_error(solution: Solution, clean: bool = False) -> FloatArray:
    if not solution.labels.are_classes:
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(_real_errors(solution)[0 if clean else 1]))
    against = solution.labels.clean() if clean else None
    logs = solution.log_mean(lambda part: _log_sum(observe.log_class_errors(part, against)))
    logs[solution.peak] = -math.log(2)
    return logs


def _log_sum(logs: FloatArray) -> FloatArray:
    if len(logs) == 1:
        return np.asarray(logs[0])
    with np.errstate(invalid="ignore"):
        return np.asarray(np.logaddexp.reduce(logs))


def _real_errors(solution: Solution) -> FloatArray:
    errors = np.broadcast_to(solution.mean(observe.mean_square_error), (2, solution.count))
    return np.where(solution.peak & (errors[0] > 0), math.inf, errors)


def _errors(solution: Solution) -> Group:
    logs = log_error(solution)
    return {
        "log_error": logs,
        "error": np.exp(logs) if solution.labels.are_classes else _real_errors(solution)[1],
    }


def _clean_error(solution: Solution) -> Group:
    return {
        "clean_error": np.exp(log_error(solution, True))
        if solution.labels.are_classes
        else _real_errors(solution)[0]
    }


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
    return {"norm2_per_example": values[0]} | {f"cosine_{n}": values[n] for n in range(1, cosines + 1)}


def _rates(solution: Solution) -> Group:
    negative, positive = np.where(solution.peak, 0.5, solution.mean(observe.class_rates) * np.ones((2, 1)))
    return {
        "false_positive_rate": positive,
        "false_negative_rate": negative,
        "balanced_error": (positive + negative) / 2,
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


_OF_CLASSES = ("false_positive_rate", "false_negative_rate", "balanced_error", "auc")
_GROUPS: dict[str, Callable[[Solution], Group]] = {
    **dict.fromkeys(("error", "log_error"), _errors),
    **dict.fromkeys(("R", "q", "sigma", "chi", "scatter", "offset"), _field),
    **dict.fromkeys(_OF_CLASSES, _rates),
    "status": lambda solution: {"status": statuses(solution)},
    "clean_error": _clean_error,
    "modes": lambda solution: {"modes": modes(solution)},
    **_single("auc", observe.auc, 0.5),
    **_single("residual", lambda part: part.rows[:, at.RESIDUAL]),
    **_single("training_error", observe.training_error, 0.0),
    **_single("support_fraction", observe.support_fraction, 0.5),
    **_single("bound_fraction", observe.bound_fraction),
    **_single("test_loss", partial(observe.mean_loss, trained=False), math.inf),
    **_single("training_loss", partial(observe.mean_loss, trained=True), 0.0),
}


def group_of(solution: Solution, name: str) -> Group:
    """The named column, with those that come at no further cost."""
    if name == "C":
        return {"C": np.full(solution.count, solution.C)}
    if name in _OF_CLASSES and not solution.labels.are_classes:
        return {name: np.full(solution.count, math.nan)}
    return _GROUPS.get(name, _weights)(solution)
