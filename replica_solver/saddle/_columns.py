"""The columns of a solution. Each group is computed when one of its columns is first read."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from replica_solver.core._result import NOT_CONVERGED, NOT_SEPARABLE, OK, SEPARABLE
from replica_solver.core._types import FloatArray, TextArray
from replica_solver.model._labels import Labels
from replica_solver.saddle import _observables as observe
from replica_solver.saddle import _state as at
from replica_solver.saddle._solution import Part, Solution

_STATUSES = np.array([NOT_CONVERGED, OK, NOT_SEPARABLE, SEPARABLE])
_FIRST = (
    "residual error log_error clean_error training_error support_fraction norm2_per_example R q sigma chi"
)
_LAST = (
    "C modes scatter offset false_positive_rate false_negative_rate balanced_error auc test_loss training_loss "
    "bound_fraction"
)


def column_names(cosines: int) -> list[str]:
    return [*_FIRST.split(), *(f"cosine_{level + 1}" for level in range(cosines)), *_LAST.split()]


def statuses(solution: Solution) -> TextArray:
    return _STATUSES[np.maximum(solution.solved(), 2 * solution.inseparable + 3 * solution.separable)]


def log_error(solution: Solution, labels: Labels, clean: bool = False) -> FloatArray:
    if not labels.are_classes:
        with np.errstate(divide="ignore"):
            return np.log(_real_errors(solution)[0 if clean else 1])
    against = labels.clean() if clean else labels
    logs = solution.log_mean(lambda part: np.logaddexp.reduce(observe.log_class_errors(part, against)))
    return np.where(solution.peak, -math.log(2), logs)


def _real_errors(solution: Solution) -> FloatArray:
    errors = solution.mean(observe.mean_square_error)
    return np.where(solution.peak & (errors[0] > 0), math.inf, errors)


def _errors(solution: Solution, labels: Labels) -> dict[str, FloatArray]:
    logs = log_error(solution, labels)
    return {"log_error": logs, "error": np.exp(logs) if labels.are_classes else _real_errors(solution)[1]}


def _clean_error(solution: Solution, labels: Labels) -> dict[str, FloatArray]:
    return {
        "clean_error": np.exp(log_error(solution, labels, True))
        if labels.are_classes
        else _real_errors(solution)[0]
    }


def _field(solution: Solution) -> dict[str, FloatArray]:
    offset, R, offset2, higher, R2, variance, chi = solution.mean(observe.field_moments)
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


def _weights(solution: Solution, cosines: int) -> dict[str, FloatArray]:
    values = np.broadcast_to(solution.mean(observe.weights_by_level), (1 + cosines, solution.count)).copy()
    if solution.peak.any():
        infinite = np.isinf(_field(solution)["q"]) & solution.peak
        values[0, infinite], values[1:, infinite] = math.inf, values[1:, infinite] * 0
    return {"norm2_per_example": values[0]} | {f"cosine_{n}": values[n] for n in range(1, cosines + 1)}


def _rates(solution: Solution) -> dict[str, FloatArray]:
    negative, positive = np.where(solution.peak, 0.5, solution.mean(observe.class_rates))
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


def columns(solution: Solution, labels: Labels, cosines: int) -> dict[str, Any]:
    """For each name, the function that computes its group."""

    def single(
        name: str, measure: Callable[[Part], FloatArray], at_peak: float | None = None
    ) -> dict[str, FloatArray]:
        values = solution.mean(measure)
        return {name: values if at_peak is None else np.where(solution.peak & (values > 0), at_peak, values)}

    def missing(*names: str) -> dict[str, FloatArray]:
        return {name: np.full(solution.count, math.nan) for name in names}

    rates = ("false_positive_rate", "false_negative_rate", "balanced_error")
    groups: dict[tuple[str, ...], Any] = {
        ("error", "log_error"): partial(_errors, solution, labels),
        ("clean_error",): partial(_clean_error, solution, labels),
        ("R", "q", "sigma", "chi", "scatter", "offset"): partial(_field, solution),
        ("norm2_per_example", *(f"cosine_{n + 1}" for n in range(cosines))): partial(
            _weights, solution, cosines
        ),
        rates: partial(_rates, solution) if labels.are_classes else partial(missing, *rates),
        ("auc",): partial(single, "auc", observe.auc, 0.5) if labels.are_classes else partial(missing, "auc"),
        ("modes",): lambda: {"modes": modes(solution)},
        ("residual",): partial(single, "residual", lambda part: part.rows[:, at.RESIDUAL]),
        ("training_error",): partial(single, "training_error", observe.training_error, 0.0),
        ("support_fraction",): partial(
            single, "support_fraction", partial(observe.support_and_bound, bound=False), 0.5
        ),
        ("bound_fraction",): partial(
            single, "bound_fraction", partial(observe.support_and_bound, bound=True)
        ),
        ("test_loss",): partial(single, "test_loss", partial(observe.mean_loss, trained=False), math.inf),
        ("training_loss",): partial(single, "training_loss", partial(observe.mean_loss, trained=True), 0.0),
    }
    return {name: compute for names, compute in groups.items() for name in names}
