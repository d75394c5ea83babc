"""Training on a Gram matrix, for callers that have no Learner yet."""

from typing import Any

from replica_solver.core._types import FloatArray
from replica_solver.model._kernel_choice import as_kernel
from replica_solver.model._learner import Learner
from replica_solver.model._loss import as_loss
from replica_solver.training._solve import solve
from replica_solver.training._spaces import gram_space

ACCEPTED = 1e-3


def solve_gram(K: FloatArray, y: FloatArray, penalty: Any, aim: float = ACCEPTED) -> FloatArray:
    learner = Learner(as_kernel("linear"), as_loss("square" if penalty.lower else "hinge"), penalty.C)
    return solve(gram_space(K), y, learner, aim, accept=ACCEPTED).coefficients
