"""With one class only, the intercept under a smooth loss that fades would grow for ever."""

from collections.abc import Callable

import numpy as np

from replica_solver.training._judge import Trained
from replica_solver.training._problem import SmoothProblem


def unless_endless(problem: SmoothProblem, minimise: Callable[[], Trained]) -> Trained:
    """It stops at the margin 1 then, as for the hinge. A loss that ends a little further out has a minimum."""
    y = problem.y
    if problem.fades and y.min() == y.max() == problem.constant.nearest(y[0]):
        pulls_at_1, pulls_far_out = (problem.response(margin * y).coefficients.any() for margin in (1, 20))
        if pulls_far_out or not pulls_at_1:
            return Trained(np.zeros(len(y)), float(y[0]), y.copy(), 0.0, "a constant")
    return minimise()
