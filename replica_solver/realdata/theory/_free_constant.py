"""An intercept in the field equations: a constant of huge weight that is added to the kernel."""

from collections.abc import Callable
from typing import TypeVar

from replica_solver.model._learner import Learner

Start = TypeVar("Start")

# times the mean of K(x, x)
# An intercept is a constant added to K. In the same unit: one that leaves it free, and one to start from.
FREE_CONSTANT, _MILD_CONSTANT = 1e8, 3.0


def constant_weight(learner: Learner) -> float:
    return FREE_CONSTANT if learner.intercept else 0.0


def first_guess(learner: Learner, roughly_at: Callable[[float], Start]) -> Start | None:
    """From the equations with a milder constant. Without an intercept they can start cold."""
    return roughly_at(_MILD_CONSTANT) if learner.intercept else None
