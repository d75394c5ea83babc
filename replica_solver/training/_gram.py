"""Training for callers that already have the Gram matrix."""

import numpy as np

from replica_solver.core._types import FloatArray
from replica_solver.model._legacy import Penalty
from replica_solver.training._judge import not_converged
from replica_solver.training._kernel_space import GramSpace
from replica_solver.training._problem import pose
from replica_solver.training._solve import solve

ACCEPTED = 1e-3


def solve_gram(K: FloatArray, y: FloatArray, penalty: Penalty, aim: float = ACCEPTED) -> FloatArray:
    """The signed coefficients c, with f = Kc. K must be symmetric and finite, and is left unchanged.

    Where rounding keeps the violation above `aim`, the usual tolerance of 1e-3 is accepted.
    Raises the errors of `train`. The `fit` of a NotConvergedError is the best coefficients found.
    """
    gram = np.require(K, np.float64, ["C", "W"])
    problem = pose(np.array(y, np.float64), penalty, aim)
    solution = solve(GramSpace(gram, gram.diagonal()), problem)
    if not solution.violation <= ACCEPTED:
        raise not_converged(solution.violation, ACCEPTED, solution.coefficients)
    return solution.coefficients
