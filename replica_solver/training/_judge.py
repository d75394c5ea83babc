"""The one place that decides whether training has succeeded, cannot succeed, or must go on."""

import math
from typing import NamedTuple

import numpy as np

from replica_solver.core._errors import NotConvergedError, NotSeparableError
from replica_solver.core._types import FloatArray
from replica_solver.training._linalg import not_a_kernel
from replica_solver.training._problem import Problem
from replica_solver.training._space import Space

# About √(machine epsilon). A margin below this share of the data's radius needs coefficients so large that
# the rounding of Σ cᵢK(xᵢ, x) exceeds the margin.
RESOLUTION = 2e-8


class Solution(NamedTuple):
    coefficients: FloatArray
    fields: FloatArray
    violation: float
    method: str


class Judge:
    """Checks candidates on all examples in double precision, and remembers the best."""

    def __init__(self, space: Space, problem: Problem) -> None:
        self.space, self.problem = space, problem
        zeros = np.zeros(len(problem.y))
        self.best = Solution(zeros, zeros, math.inf, space.method)

    @property
    def satisfied(self) -> bool:
        return self.best.violation <= self.problem.tol

    def check(self, coefficients: FloatArray, algorithm: str) -> Solution:
        """Judge coefficients that lie within their bounds.

        With a = y·c ≥ 0, no function has a margin above ‖Σ cᵢφᵢ‖/Σ aᵢ on all examples (Gordan's theorem).
        So coefficients whose terms cancel are a certificate that no hard margin exists.
        """
        image = self.space.lift(coefficients)
        fields = self.space.fields(image)
        violation = self.problem.violation(coefficients, fields)
        found = Solution(coefficients.copy(), fields, violation, f"{self.space.method}, {algorithm}")
        if violation < self.best.violation:
            self.best = found
        if violation > self.problem.tol and coefficients.any():
            if coefficients @ fields < -1e-8 * (np.abs(coefficients) @ np.sqrt(self.space.diagonal)) ** 2:
                raise not_a_kernel()
            if self.problem.penalty.is_hard and self.space.cancels(coefficients, image, RESOLUTION):
                raise not_separable(f"no margin exceeds {RESOLUTION:g} of their radius in feature space")
        return found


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
