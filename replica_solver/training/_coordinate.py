"""Dual coordinate descent on a stored Gram matrix: the quickest method for a well-conditioned problem."""

import math

import numpy as np

from replica_solver.core._jit import compiled
from replica_solver.core._types import FloatArray
from replica_solver.model._legacy import Penalty, dual
from replica_solver.training._judge import Judge
from replica_solver.training._problem import largest_violation

_UPDATES_PER_CALL = 1 << 28


def coordinate_descent(judge: Judge, gram: FloatArray) -> FloatArray:
    """Sweep until the judge is satisfied, or for about as long as Newton's method would take."""
    problem, m = judge.problem, len(gram)
    coefficients, fields = np.zeros(m), np.zeros(m)
    budget = 20 + m // 20 if problem.penalty.smooth else 200 + m // 4
    sweeps = min(budget, max(1, _UPDATES_PER_CALL // m**2))
    for seed in range(1, budget + 1, sweeps):
        done = _sweep(gram, *problem.box, problem.penalty, problem.tol, coefficients, fields, sweeps, seed)
        if done:
            break
    if not np.abs(coefficients).max() < 1e150:  # Only an indefinite matrix does this. Factorising will tell.
        return np.zeros(m)
    judge.check(coefficients, "coordinate descent")
    return coefficients


@compiled()
def _sweep(
    gram: FloatArray,
    y: FloatArray,
    ridge: FloatArray,
    lower: FloatArray,
    upper: FloatArray,
    penalty: Penalty,
    tol: float,
    coefficients: FloatArray,
    fields: FloatArray,
    sweeps: int,
    state: int,
) -> bool:
    m = len(y)
    order = np.arange(m)
    for _ in range(sweeps):
        for k in range(m):  # A fixed order is far slower when K has a few large eigenvalues.
            state = state * 48271 % 2147483647
            pick = k + (state * (m - k) >> 31)
            i = order[pick]
            order[pick] = order[k]
            order[k] = i
            row, sign = gram[i], math.copysign(1.0, y[i])
            # The margin without the example's own term. Real targets shift the point where the loss vanishes.
            cavity = sign * (fields[i] - row[i] * coefficients[i]) + (1 - abs(y[i]))
            updated = sign * dual(penalty, cavity, row[i])
            change = updated - coefficients[i]
            if change != 0:
                coefficients[i] = updated
                for j in range(m):
                    fields[j] += change * row[j]
        if largest_violation(y, ridge, lower, upper, penalty, coefficients, fields) <= 0.99 * tol:
            return True
    return False
