"""The order in which the algorithms are tried: a cheap one first, and Newton's method if that is slow."""

import numpy as np

from replica_solver.training._coordinate import coordinate_descent
from replica_solver.training._descent import descend
from replica_solver.training._judge import Judge, Solution, not_separable
from replica_solver.training._kernel_space import GramSpace
from replica_solver.training._least_squares import least_squares
from replica_solver.training._linalg import not_a_kernel
from replica_solver.training._newton import newton
from replica_solver.training._problem import Problem
from replica_solver.training._space import Space

_SOLVE_AT_ONCE = 1000  # A linear system of this rank is factorised without trying to iterate.


def solve(space: Space, problem: Problem) -> Solution:
    """The best solution found. The caller compares its violation with the tolerance."""
    smallest = space.diagonal.min()
    if smallest < 0:
        raise not_a_kernel()
    if smallest == 0 and problem.penalty.is_hard:
        raise not_separable(f"every function is 0 on example {space.diagonal.argmin()}")
    judge = Judge(space, problem)
    if problem.is_linear_system and problem.penalty.ridge == 0:
        return least_squares(judge)
    start = np.zeros(len(problem.y))
    if problem.is_linear_system and space.rank <= _SOLVE_AT_ONCE:
        pass
    elif isinstance(space, GramSpace):
        start = coordinate_descent(judge, space.gram)
    elif not problem.penalty.smooth and space.diagonal.any():
        start = descend(judge)
    if not judge.satisfied:
        newton(judge, start)
    return judge.best
