"""Projected conjugate gradients on a working set, for problems too large for a Gram matrix.

A step minimises the objective exactly over the plane of the preconditioned gradient and the previous step,
then projects onto the box. Without bounds that is the method of conjugate gradients. All curvatures are inner
products of images, so a step costs one `lift` and one `fields`, and is known to descend before it is taken.
"""

from typing import NamedTuple

import numpy as np

from replica_solver.core._types import FloatArray
from replica_solver.training._judge import Judge
from replica_solver.training._linalg import cholesky, solve_factored
from replica_solver.training._problem import Box
from replica_solver.training._space import Space

MAX_STEPS = 20_000
_LONGEST_ROUND = 40


class _Move(NamedTuple):
    change: FloatArray
    image: FloatArray


class _Preconditioner:
    """The inverse, among the free examples, of a diagonal plus the kernel's outlying part UUᵀ."""

    def __init__(self, space: Space, ridge: FloatArray) -> None:
        self.outliers = space.outliers()
        bulk = space.diagonal if self.outliers is None else space.diagonal - self.outliers.diagonal
        self.inverse = 1 / (np.maximum(bulk, 1e-4 * space.diagonal.mean()) + ridge)
        self.weights = np.zeros(len(ridge))
        self.moments: FloatArray | float = 0.0
        self.factor = np.empty((0, 0))

    def __call__(self, pull: FloatArray) -> FloatArray:
        scaled: FloatArray = self.inverse * pull
        if self.outliers is None:
            return scaled
        weights = self.inverse * (pull != 0)
        if not np.array_equal(weights, self.weights):
            self.moments = self.moments + self.outliers.moments(weights - self.weights, rough=True)
            self.factor = cholesky(self.moments, 1.0 + 1e-5 * self.moments.diagonal())
            self.weights = weights
        correction = self.outliers.fields(solve_factored(self.factor, self.outliers.lift(scaled)))
        return np.asarray(scaled - weights * correction)


class Descent:
    """The iteration on a fixed set of examples. It works on increments, so rough products suffice."""

    def __init__(
        self, space: Space, box: Box, coefficients: FloatArray, gradient: FloatArray, momentum: FloatArray
    ) -> None:
        self.space, self.box, self.coefficients, self.gradient = space, box, coefficients, gradient
        self.precondition = _Preconditioner(space, box.ridge)
        self.previous = self._move(momentum)

    def run(self, steps: int, tol: float) -> int:
        """Step until the violation is below tol. Returns the number of steps taken."""
        for step in range(steps):
            pull = self.box.allowed(self.coefficients, -self.gradient)
            if (step and np.abs(pull).max() <= tol) or not self._step(pull):
                return max(step, 1)
        return steps

    def _move(self, change: FloatArray) -> _Move:
        return _Move(change, self.space.lift(change, rough=True))

    def _curvature(self, one: _Move, other: _Move) -> float:
        ridge_part = float((self.box.ridge * one.change) @ other.change)
        return self.space.inner(one.change, one.image, other.image) + ridge_part

    def _best_in_plane(self, fresh: _Move) -> _Move:
        old = self.previous
        # The floor keeps the step finite along a direction in which K vanishes.
        floor = 1e-13 * float(self.space.diagonal[0] + self.space.diagonal.mean())
        a = max(self._curvature(fresh, fresh), floor * float(fresh.change @ fresh.change))
        b = self._curvature(fresh, old)
        c = max(self._curvature(old, old), floor * float(old.change @ old.change))
        p, q = -float(self.gradient @ fresh.change), -float(self.gradient @ old.change)
        determinant = a * c - b * b
        if determinant > 1e-8 * a * c:
            s, t = (c * p - b * q) / determinant, (a * q - b * p) / determinant
        else:
            s, t = p / a, 0.0
        return _Move(s * fresh.change + t * old.change, s * fresh.image + t * old.image)

    def _step(self, pull: FloatArray) -> bool:
        direction = self.box.allowed(self.coefficients, self.precondition(pull))
        if not direction.any():
            return False
        fresh = self._move(direction)
        planned = self._best_in_plane(fresh)
        for _ in range(60):
            aim = self.coefficients + planned.change
            landing = self.box.clip(aim)
            stopped = landing != aim
            taken = momentum = planned
            if stopped.any():
                taken = _Move(landing - self.coefficients, planned.image + self._move(landing - aim).image)
                lost = self._move(planned.change * stopped)
                momentum = _Move(planned.change - lost.change, planned.image - lost.image)
            if self.gradient @ taken.change + self._curvature(taken, taken) / 2 < 0:
                self.coefficients, self.previous = landing, momentum
                self.gradient += self.space.fields(taken.image, rough=True) + self.box.ridge * taken.change
                return True
            planned = _Move(planned.change / 2, planned.image / 2)
        return False


def descend(judge: Judge) -> FloatArray:
    """Minimise a ramp loss in rounds. Each ends with an exact check of all examples, and a new working set.

    Returns early once Newton's method has become the cheaper way to finish.
    """
    space, box, tol = judge.space, judge.problem.box, judge.problem.tol
    coefficients, fields, momentum = (np.zeros(len(box.target)) for _ in range(3))
    # With more examples than features most of them soon leave the working set, so the first rounds are short.
    steps, (length, growth) = 0, (3.0, 1.25) if len(fields) > space.rank else (8.0, 1.5)
    while steps < MAX_STEPS and not judge.satisfied:
        inside = np.count_nonzero((box.lower < coefficients) & (coefficients < box.upper))
        if steps >= space.patience and space.factorises(int(inside)):
            break
        gradient = box.gradient(coefficients, fields)
        # An example that the gradient holds at a bound rests. A wider set was found to need more steps.
        rows = np.flatnonzero((box.allowed(coefficients, -gradient) != 0) | (momentum != 0))
        if not len(rows):
            judge.check(coefficients, "conjugate gradients")
            break
        descent = Descent(
            space.take(rows), box.take(rows), coefficients[rows], gradient[rows], momentum[rows]
        )
        steps += descent.run(round(length), 0.9 * tol)
        if np.array_equal(coefficients[rows], descent.coefficients):
            break
        coefficients[rows], momentum[rows] = descent.coefficients, descent.previous.change
        del descent  # It may hold a Gram matrix.
        fields = judge.check(coefficients, "conjugate gradients").fields
        length = min(length * growth, _LONGEST_ROUND)
    return coefficients


def solve_iteratively(space: Space, ridge: FloatArray, right: FloatArray, tol: float) -> FloatArray:
    """(K + diag ridge)⁻¹ right, with residuals of about tol."""
    zeros, unbounded = np.zeros(len(right)), np.full(len(right), np.inf)
    descent = Descent(space, Box(right, ridge, -unbounded, unbounded), zeros, -right, zeros)
    descent.run(MAX_STEPS // 20, tol)
    return descent.coefficients
