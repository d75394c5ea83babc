"""The training problem in the signed coefficients c = y·a, with fields f = Kc, and its optimality conditions.

A ramp loss gives the quadratic programme  min ½cᵀ(K + ridge)c − yᵀc,  lower ≤ c ≤ upper.
A smooth loss gives the equations  c = −y·C·ℓ′(y·f).
"""

import math
from typing import NamedTuple

import numpy as np

from replica_solver.core._jit import compiled
from replica_solver.core._types import FloatArray, IntArray
from replica_solver.model._legacy import Penalty, derivatives


class Box(NamedTuple):
    """min ½cᵀ(K + diag ridge)c − targetᵀc with lower ≤ c ≤ upper."""

    target: FloatArray
    ridge: FloatArray
    lower: FloatArray
    upper: FloatArray

    def take(self, rows: IntArray) -> "Box":
        return Box(*(column[rows] for column in self))

    def clip(self, coefficients: FloatArray) -> FloatArray:
        return np.minimum(np.maximum(coefficients, self.lower), self.upper)

    def gradient(self, coefficients: FloatArray, fields: FloatArray) -> FloatArray:
        return fields + self.ridge * coefficients - self.target

    def allowed(self, coefficients: FloatArray, direction: FloatArray) -> FloatArray:
        """The direction without the parts that point out of the box from its faces."""
        return _allowed(coefficients, direction, self.lower, self.upper)


class Problem(NamedTuple):
    box: Box
    penalty: Penalty
    tol: float

    @property
    def y(self) -> FloatArray:
        return self.box.target

    @property
    def is_linear_system(self) -> bool:
        """Whether the solution is (K + ridge)⁻¹y, as for the square loss."""
        return not self.penalty.smooth and self.penalty.lower == -math.inf and self.penalty.upper == math.inf

    def violation(self, coefficients: FloatArray, fields: FloatArray) -> float:
        return largest_violation(*self.box, self.penalty, coefficients, fields)

    def response(self, fields: FloatArray, centre: FloatArray, chi: float) -> tuple[FloatArray, FloatArray]:
        """The coefficients that these fields call for, and minus their derivatives by the fields.

        For a ramp, the term ½χ‖c − centre‖² is added to the programme. It rounds the kinks of the loss.
        """
        if self.penalty.smooth:
            return _smooth_response(self.penalty, self.y, fields)
        stiffness = 1 / (chi + self.penalty.ridge)
        free = (self.y - fields + chi * centre) * stiffness
        called_for = self.box.clip(free)
        return called_for, (called_for == free) * stiffness


def pose(y: FloatArray, penalty: Penalty, tol: float) -> Problem:
    """Targets of a size below 1 tighten the tolerance in proportion, or c = 0 might pass for a solution."""
    positive = y > 0
    lower = np.where(positive, penalty.lower, -penalty.upper)
    upper = np.where(positive, penalty.upper, -penalty.lower)
    size = min(1.0, float(np.abs(y).max())) or 1.0
    return Problem(Box(y, np.full(len(y), penalty.ridge), lower, upper), penalty, tol * size)


@compiled()
def largest_violation(
    y: FloatArray,
    ridge: FloatArray,
    lower: FloatArray,
    upper: FloatArray,
    penalty: Penalty,
    coefficients: FloatArray,
    fields: FloatArray,
) -> float:
    """How far a margin is, at most, from one at which the example's coefficient would be optimal."""
    largest = 0.0
    for i in range(len(y)):
        c = coefficients[i]
        if penalty.smooth:
            slope, curvature = derivatives(penalty, y[i] * fields[i])
            excess = abs(y[i] * c + penalty.C * slope) - 1e-15 * abs(c) - 1e-290  # less its own rounding
            distance = excess / (penalty.C * curvature + 1e-290)
        else:
            pull = y[i] - fields[i] - ridge[i] * c
            distance = 0.0 if (pull < 0 and c <= lower[i]) or (pull > 0 and c >= upper[i]) else abs(pull)
        if math.isnan(distance):
            return math.inf
        largest = max(largest, distance)
    return largest


@compiled()
def _allowed(c: FloatArray, direction: FloatArray, lower: FloatArray, upper: FloatArray) -> FloatArray:
    kept = np.empty(len(c))
    for i in range(len(c)):
        blocked = ((direction[i] < 0) & (c[i] <= lower[i])) | ((direction[i] > 0) & (c[i] >= upper[i]))
        kept[i] = 0.0 if blocked else direction[i]
    return kept


@compiled()
def _smooth_response(penalty: Penalty, y: FloatArray, fields: FloatArray) -> tuple[FloatArray, FloatArray]:
    called_for, stiffness = np.empty(len(y)), np.empty(len(y))
    for i in range(len(y)):
        slope, curvature = derivatives(penalty, y[i] * fields[i])
        called_for[i], stiffness[i] = -y[i] * penalty.C * slope, penalty.C * curvature
    return called_for, stiffness
