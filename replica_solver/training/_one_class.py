"""With one class only, the intercept under a smooth loss that fades would grow for ever."""

from collections.abc import Callable

import numpy as np

from replica_solver.model._loss import Loss
from replica_solver.training._judge import Trained
from replica_solver.training._problem import SmoothProblem


def unless_endless(problem: SmoothProblem, loss: Loss, minimise: Callable[[], Trained]) -> Trained:
    """It stops at the margin 1 then, as for the hinge."""
    y = problem.y
    if problem.constant.nearest(y[0]) == y[0] and loss.is_settled_by_one_label(y):
        return Trained(np.zeros(len(y)), float(y[0]), y.copy(), 0.0, "a constant")
    return minimise()
