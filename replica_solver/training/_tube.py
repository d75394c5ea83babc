"""A tube adds tube·Σ|c| to the programme, and so gives each coefficient a corner at 0."""

import math

import numpy as np

from replica_solver.core._jit import compiled
from replica_solver.core._types import FloatArray


def edges(c: FloatArray, direction: FloatArray | float, tube: float) -> FloatArray:
    """The residual at which each coefficient is free. One that is 0 takes the side of `direction`."""
    return np.where(np.where(c == 0, direction, c) > 0, tube, -tube)


def bounds_beside(edge: FloatArray, lower: FloatArray, upper: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Of the coefficients while they stay on the side of their edge."""
    return np.where(edge > 0, 0.0, lower), np.where(edge < 0, 0.0, upper)


@compiled(inner=True)
def next_stops(c: float, lower: float, upper: float, tube: float) -> tuple[float, float]:
    """The first corners that a coefficient meets when it falls, and when it rises."""
    return 0.0 if tube and c > 0 else lower, 0.0 if tube and c < 0 else upper


@compiled(inner=True)
def tolls(c: float, lower: float, upper: float, tube: float) -> tuple[float, float]:
    """What is added to the pull on a coefficient when it rises, and when it falls. A bound's toll is infinite."""
    rising = -tube if c >= 0 else tube
    falling = tube if c <= 0 else -tube
    return rising if c < upper else -math.inf, falling if c > lower else math.inf
