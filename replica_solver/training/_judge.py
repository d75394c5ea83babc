"""The one place that decides whether training has succeeded, cannot succeed, or must go on."""

import math
from typing import NamedTuple

import numpy as np

from replica_solver.core._errors import NotConvergedError, NotSeparableError
from replica_solver.core._types import FloatArray
from replica_solver.training._linalg import not_a_kernel
from replica_solver.training._problem import TrainingProblem
from replica_solver.training._space import KernelOperator

# About √(machine epsilon). A margin below this share of the data's radius needs coefficients so large that
# the rounding of Σ cᵢK(xᵢ, x) exceeds the margin.
RESOLUTION = 2e-8


class Trained(NamedTuple):
    """f(x) = Σ coefficients[i]·K(xᵢ, x) + intercept. `fields` is f on the examples."""

    coefficients: FloatArray
    intercept: float
    fields: FloatArray
    violation: float
    method: str

    @property
    def norm2(self) -> float:
        """‖f‖² in the kernel's norm, of which the intercept is no part."""
        return max(float(self.coefficients @ (self.fields - self.intercept)), 0.0)


class Judge:
    """Checks candidates on all examples in double precision, and remembers the best."""

    def __init__(self, space: KernelOperator, problem: TrainingProblem) -> None:
        self.space, self.problem = space, problem
        self.scale = float(space.diagonal.sum()) / len(space.diagonal) or 1.0
        zeros = np.zeros(len(problem.y))
        self.best = Trained(zeros, 0.0, zeros, math.inf, space.method)
        self._last: tuple[FloatArray, FloatArray] | None = None

    @property
    def satisfied(self) -> bool:
        return self.best.violation <= self.problem.tol

    def check(self, coefficients: FloatArray, algorithm: str, intercept: float = 0.0) -> Trained:
        """Judge the feasible coefficients that are nearest to these.

        With a = y·c ≥ 0, no function has a margin above ‖Σ cᵢφᵢ‖/Σ aᵢ on all examples (Gordan's theorem), nor
        with an intercept if Σc = 0. So coefficients whose terms cancel certify that no hard margin exists.
        """
        coefficients = self.problem.feasible(coefficients)
        products, image = np.zeros(len(coefficients)), None
        if coefficients.any():
            image = self._lift(coefficients)
            products, self._last = self.space.fields(image), (coefficients.copy(), image)
        intercept, violation = self.problem.assess(coefficients, products, intercept, self.scale)
        method = f"{self.space.method}, {algorithm}"
        found = Trained(coefficients.copy(), intercept, products + intercept, violation, method)
        if violation < self.best.violation:
            self.best = found
        if violation > self.problem.tol and image is not None:
            if coefficients @ products < -1e-8 * (np.abs(coefficients) @ np.sqrt(self.space.diagonal)) ** 2:
                raise not_a_kernel()
            if self.problem.penalty.is_hard and self.space.cancels(coefficients, image, RESOLUTION):
                raise not_separable(f"no margin exceeds {RESOLUTION:g} of their radius in feature space")
        return found

    def estimate(self, coefficients: FloatArray) -> Trained:
        """A cheaper look, in single precision, for an iteration that is far from done. It settles nothing."""
        coefficients = self.problem.feasible(coefficients)
        products = self.space.apply(coefficients, rough=True)
        intercept, violation = self.problem.assess(coefficients, products, 0.0, self.scale)
        return Trained(coefficients, intercept, products + intercept, violation, self.space.method)

    def _lift(self, coefficients: FloatArray) -> FloatArray:
        """Where few coefficients have changed since the last check, only their terms are computed again.

        The last ones must not have been much larger, or their rounding would stay behind.
        """
        if self._last is not None:
            before, image = self._last
            change = coefficients - before
            few = np.count_nonzero(change) < 0.8 * np.count_nonzero(coefficients)
            if few and 2 * np.abs(change).sum() < np.abs(coefficients).sum():
                return image + self.space.lift(change)
        return self.space.lift(coefficients)


def not_separable(evidence: str) -> NotSeparableError:
    return NotSeparableError(
        f"this kernel does not separate the training data: {evidence}. "
        "Use a soft margin (the hinge loss with a finite C), or a richer or narrower kernel"
    )


def not_converged(violation: float, tol: float, fit: object) -> NotConvergedError:
    return NotConvergedError(
        f"training stopped {violation:.2g} from optimality, above the tolerance {tol:.2g}: the problem is "
        "too ill-conditioned. Standardise the inputs, lower C, narrow the kernel or raise tol",
        fit,
    )
