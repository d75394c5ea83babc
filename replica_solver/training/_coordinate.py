"""Dual coordinate descent in random order: the quickest start where an update touches one short stored row.

It finishes a well-conditioned problem. Otherwise it puts most examples on their bounds, and stops when it stalls.
An intercept is found by the method of multipliers, which adds ½·spring·(Σc)² to the objective.
"""

import numpy as np

from replica_solver.core._jit import compiled
from replica_solver.core._types import FloatArray, IntArray
from replica_solver.model._ramp import RampPenalty, ramp_dual
from replica_solver.training._judge import Judge, Trained
from replica_solver.training._problem import RampProblem

_MAX_SWEEPS = 40
_VISITS = 12  # to an example on average, where they have features and drop out
_ENTRIES_PER_CALL = 1 << 30
_SPRING = 0.03  # times the diagonal of K
_FIRM = 0.3  # An example drops out if it misses the margin by this share of the last sweep's violation.


def coordinate_descent(judge: Judge, problem: RampProblem, found: Trained) -> Trained:
    space = judge.space
    if judge.satisfied or (stored := space.stored_rows()) is None:
        return found
    matrix, index, are_features = stored
    examples = space.diagonal, problem.penalty, problem.weights, problem.signs, problem.y
    spring = _SPRING * judge.scale * problem.has_intercept
    # A heavy example has far to go, and so is visited more often.
    order = np.repeat(
        np.arange(len(index)), np.ceil(0.99 * problem.weights / problem.weights.mean()).astype(int)
    )
    visits = min(
        (_VISITS if are_features else _MAX_SWEEPS) * len(order), _ENTRIES_PER_CALL // matrix.shape[1]
    )
    c = found.coefficients.copy()
    image = c[used] @ matrix[index[used]] if len(used := np.flatnonzero(c)) else np.zeros(matrix.shape[1])
    state = c, image, found.intercept, float(c.sum())
    _sweep(matrix, index, are_features, *examples, *state, spring, 0.5 * problem.tol, order, visits)
    return judge.check(c, "coordinate descent")


@compiled(reassociate=True)
def _sweep(
    matrix: FloatArray,
    index: IntArray,
    are_features: bool,
    diagonal: FloatArray,
    penalty: RampPenalty,
    weights: FloatArray,
    signs: FloatArray,
    y: FloatArray,
    c: FloatArray,
    image: FloatArray,
    intercept: float,
    total: float,
    spring: float,
    tol: float,
    order: IntArray,
    visits: int,
) -> None:
    """The image is the sum of the matrix's rows times c: the weight vector, or else the fields. `total` is Σc."""
    count, state, before = len(order), 1, np.inf
    for _ in range(_MAX_SWEEPS):
        visits, kept, largest = visits - count, 0, 0.0
        for k in range(count):  # A fixed order is far slower when K has a few large eigenvalues.
            state = state * 48271 % 2147483647
            pick = k + (state * (count - k) >> 31)
            i, order[pick] = order[pick], order[k]
            row, chi, field = index[i], diagonal[i] + spring + 1e-300, intercept + spring * total
            if are_features:
                for j in range(len(image)):
                    field += matrix[row, j] * image[j]
            else:
                field += image[row]
            # The shortfall without the example's own term
            x, g = signs[i] * (y[i] - field + chi * c[i]), signs[i] * c[i]
            updated = ramp_dual(penalty, weights[i], x, chi)
            miss = abs(abs(y[i] - field - penalty.ridge / weights[i] * c[i]) - penalty.tube)
            if updated != g:
                change, c[i] = signs[i] * (updated - g), signs[i] * updated
                total, largest = total + change, max(largest, miss)
                for j in range(len(image)):
                    image[j] += change * matrix[row, j]
            elif are_features and miss > _FIRM * before:
                continue
            order[kept], kept = i, kept + 1
        count, before, intercept = kept, largest, intercept + spring * total
        if largest + abs(spring * total) <= tol or visits <= 0:
            break
