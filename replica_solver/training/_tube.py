"""A tube adds tube·Σ|c| to the programme, and so gives each coefficient a corner at 0."""

import math

import numpy as np

from replica_solver.core._jit import compiled
from replica_solver.core._types import BoolArray, FloatArray


def stops(lower: FloatArray, upper: FloatArray, tube: float) -> tuple[FloatArray, FloatArray]:
    """The first corners that a coefficient meets when it falls from above 0, and when it rises from below."""
    return (np.zeros(len(lower)),) * 2 if tube else (lower, upper)


def edges(up: BoolArray, tube: float) -> FloatArray:
    """The residual at which a coefficient above 0, or below it, is free."""
    return np.where(up, tube, -tube)


@compiled(inner=True)
def tolls(c: float, lower: float, upper: float, tube: float) -> tuple[float, float]:
    """What is added to the pull on a coefficient when it rises, and when it falls. A bound's toll is infinite."""
    rising = -tube if c >= 0 else tube
    falling = tube if c <= 0 else -tube
    return rising if c < upper else -math.inf, falling if c > lower else math.inf
