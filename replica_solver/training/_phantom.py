"""One method of pairs with an intercept and without: a partner may be a phantom example, whose index is −1.

It has no features and no bounds, and takes up any change of Σc. It demands that the constant term stay within its
range from `lowest` to `highest`, and so is never chosen where there is an intercept.
"""

import math

from replica_solver.core._jit import compiled
from replica_solver.core._types import FloatArray
from replica_solver.training._tube import next_stops, tolls


@compiled(inner=True, allocates=False)
def rising_partner(i: int, top: float, own: float, lowest: float) -> tuple[int, float, float]:
    """Of the example with the highest demand and the phantom: the index, its demand and its diagonal entry."""
    return (-1, lowest, 0.0) if top < lowest else (i, top, own)


@compiled(inner=True, allocates=False)
def falling_partner(
    j: int, gain: float, curvature: float, alone: float, own: float, tol: float, flat: float
) -> tuple[int, float, float]:
    """The index, the gain and the curvature of the better step. That with the phantom has the gain `alone`."""
    if alone > tol and not (gain > tol and gain * gain * own > alone * alone * curvature):
        return -1, alone, max(own, flat)
    return j, gain, curvature


@compiled(inner=True, inline=True)
def row_of(gram: FloatArray, zeros: FloatArray, k: int) -> FloatArray:
    return zeros if k < 0 else gram[k]


@compiled(inner=True, inline=True, allocates=False)
def stops_of(k: int, c: FloatArray, lower: FloatArray, upper: FloatArray, tube: float) -> tuple[float, float]:
    return (-math.inf, math.inf) if k < 0 else next_stops(c[k], lower[k], upper[k], tube)


@compiled(inner=True, inline=True, allocates=False)
def move(
    k: int, change: float, end: float, c: FloatArray, pull: FloatArray, rising: FloatArray, falling: FloatArray,
    ridge: FloatArray, lower: FloatArray, upper: FloatArray, tube: float,
) -> None:  # fmt: skip
    """Change a coefficient, exactly to the `end` if it comes that far. The phantom keeps no account."""
    if k >= 0:
        c[k] = end if abs(end - c[k]) <= abs(change) * (1 + 1e-14) else c[k] + change
        pull[k] -= ridge[k] * change
        rising[k], falling[k] = tolls(c[k], lower[k], upper[k], tube)
