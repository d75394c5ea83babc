"""Error functions L(prediction, target), and the noise that a finite pool puts on their mean."""

import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from replica_solver.core._checks import choice
from replica_solver.core._errors import InputError
from replica_solver.core._types import FloatArray

Metric: TypeAlias = str | Callable[[FloatArray, FloatArray], ArrayLike]

SQUARED, ABSOLUTE, ZERO_ONE = "squared", "absolute", "zero-one"
Z95 = 1.96

_FUNCTIONS: dict[str, Callable[[FloatArray, FloatArray], FloatArray]] = {
    SQUARED: lambda f, y: (f - y) ** 2,
    ABSOLUTE: lambda f, y: np.abs(f - y),
    ZERO_ONE: lambda f, y: (1 - np.sign(f) * y) / 2,  # A prediction of exactly 0 is a coin toss.
}
_POWERS = {SQUARED: 2, ABSOLUTE: 1, ZERO_ONE: 0}
_LABELS = {SQUARED: "mean squared error", ABSOLUTE: "mean absolute error", ZERO_ONE: "error rate"}


def named_metric(metric: object, classification: bool) -> str:
    if metric is None:
        return ZERO_ONE if classification else SQUARED
    name = choice("metric", metric, _FUNCTIONS)
    if name == ZERO_ONE and not classification:
        raise InputError("metric", "zero-one needs two classes; take squared or absolute for a quantity")
    return name


def as_metric(metric: Metric | None, classification: bool) -> Metric:
    return metric if callable(metric) else named_metric(metric, classification)


def metric_name(metric: Metric) -> str:
    return metric if isinstance(metric, str) else getattr(metric, "__name__", "custom")


def metric_label(name: str) -> str:
    return _LABELS.get(name, "error")


def error_unit(metric: str, scale: float) -> float:
    """What turns an error on the standardised target into the target's units."""
    return float(scale ** _POWERS[metric])


def row_errors(metric: Metric, predictions: FloatArray, target: FloatArray) -> FloatArray:
    if isinstance(metric, str):
        return _FUNCTIONS[metric](predictions, target)
    errors = np.asarray(metric(predictions.copy(), target.copy()), dtype=np.float64)
    if errors.shape != target.shape or not np.isfinite(errors).all():
        raise InputError("metric", "must turn (predictions, targets) into one finite error for each row")
    return errors


def least_band(metric: Metric, rows: int) -> float:
    """The normal interval vanishes with the count of errors, but no error in P rows still allows a rate of 3/P."""
    return min(3 / rows, 1.0) if metric == ZERO_ONE else 0.0


def band(metric: Metric, error: float, errors: FloatArray, se: float = 0.0) -> tuple[float, float]:
    """The 95% interval for the error on the population that the rows came from. `se` is further noise."""
    rows = len(errors)
    if metric != ZERO_ONE:
        half = Z95 * math.hypot(float(np.nanstd(errors / (unit := abs(error) or 1))) * unit / rows**0.5, se)
        return (max(error - half, 0.0) if isinstance(metric, str) else error - half), error + half
    half = Z95 * math.sqrt(max(error * (1 - error), 0.0) / rows + se * se)
    return max(error - half, 0.0), min(error + max(half, least_band(metric, rows)), 1.0)
