"""Linear systems in K + diag(ridge) by conjugate gradients, and the preconditioner of all gradient methods."""

import numpy as np

from replica_solver.core._types import BoolArray, FloatArray
from replica_solver.training._linalg import cholesky, solve_factored
from replica_solver.training._space import KernelOperator


class Preconditioner:
    """The inverse, among the free examples, of a diagonal plus the outlying part UUᵀ of K + constant."""

    def __init__(self, space: KernelOperator, ridge: FloatArray, constant: float = 0.0) -> None:
        outliers = space.outliers()
        bulk = space.diagonal if outliers is None else space.diagonal - outliers.diagonal
        self.outliers = None if outliers is None else outliers.with_constant(constant)
        self.inverse = 1 / (np.maximum(bulk, 1e-4 * space.diagonal.mean()) + ridge)
        self.weights = np.zeros(len(ridge))
        self.moments: FloatArray | float = 0.0
        self.factor = np.empty((0, 0))

    def __call__(self, pull: FloatArray, free: BoolArray | bool = True) -> FloatArray:
        scaled: FloatArray = self.inverse * pull
        if self.outliers is None:
            return scaled
        weights = self.inverse * free
        if not np.array_equal(weights, self.weights):
            self.moments = self.moments + self.outliers.moments(weights - self.weights, rough=True)
            self.factor = cholesky(self.moments, 1.0 + 1e-5 * self.moments.diagonal())
            self.weights = weights
        correction = self.outliers.fields(solve_factored(self.factor, self.outliers.lift(scaled)))
        return np.asarray(scaled - weights * correction)


def conjugate_gradients(
    space: KernelOperator, ridge: FloatArray, right: FloatArray, total: float | None, tol: float, steps: int
) -> tuple[FloatArray, float, bool]:
    """x and b with (K + diag ridge)x + b = right, and whether the residuals fell below tol.

    Σx = total decides b. Without a total, b = 0.
    """
    precondition = Preconditioner(space, ridge)
    x, residual, b = np.zeros(len(right)), right.copy(), 0.0
    if total is not None:
        shares = precondition(np.ones(len(right)))
        shares /= shares.sum()
        x += total * shares
        residual -= space.apply(x) + ridge * x
    direction, before = np.zeros(len(right)), 1.0
    for step in range(steps):
        if total is not None:  # Then the preconditioned residual sums to 0.
            shift = float(shares @ residual)
            residual, b = residual - shift, b + shift
        largest = np.abs(residual).max()
        if largest <= (tol if step else 0.0):
            return x, b, True
        fresh = precondition(residual)
        size = float(fresh @ residual)
        direction, before = fresh + size / before * direction, size
        image = space.apply(direction) + ridge * direction
        if not (curvature := float(direction @ image)) > 0 < size:
            break
        x += size / curvature * direction
        residual -= size / curvature * image
    return x, b, False
