"""The quadratic programme that a ramp loss poses for the signed coefficients c, whose fields are f = Kc.

min ½cᵀ(K + diag ridge)c − targetᵀc + tube·Σ|c|,  lower ≤ c ≤ upper
"""

import math
from typing import NamedTuple

import numpy as np

from replica_solver.core._jit import compiled
from replica_solver.core._types import BoolArray, FloatArray, IntArray
from replica_solver.training._tube import bounds_beside, edges, tolls


class Box(NamedTuple):
    target: FloatArray
    ridge: FloatArray
    lower: FloatArray
    upper: FloatArray
    tube: float

    def take(self, rows: IntArray) -> "Box":
        return Box(self.target[rows], self.ridge[rows], self.lower[rows], self.upper[rows], self.tube)

    def clip(self, coefficients: FloatArray) -> FloatArray:
        return np.minimum(np.maximum(coefficients, self.lower), self.upper)

    def pull(self, coefficients: FloatArray, fields: FloatArray) -> FloatArray:
        """Minus the gradient, without the tube."""
        return self.target - fields - self.ridge * coefficients

    def is_free(self, coefficients: FloatArray) -> BoolArray:
        """Off all corners, so that only one field suits the coefficient."""
        return np.asarray(np.equal(*self.demands(coefficients, np.zeros(len(coefficients)))))

    def on_side(self, coefficients: FloatArray, direction: FloatArray | float) -> "Box":
        """The programme while no coefficient passes a corner. One that is 0 takes the side of `direction`."""
        edge = edges(coefficients, direction, self.tube)
        return Box(self.target - edge, self.ridge, *bounds_beside(edge, self.lower, self.upper), 0.0)

    def allowed(self, coefficients: FloatArray, direction: FloatArray) -> FloatArray:
        """The direction without the parts that point out of the box from its faces."""
        return _allowed(coefficients, direction, self.lower, self.upper)

    def demands(self, coefficients: FloatArray, pull: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Each coefficient is optimal if the intercept is at least the first of these and at most the second."""
        return _demands(coefficients, pull, self.lower, self.upper, self.tube)

    def rescaled(self, coefficients: FloatArray, norm2: float) -> FloatArray:
        """The best multiple in the box of coefficients with this cᵀKc. After a change of C, bounds stay bounds."""
        c = coefficients
        gain = float(self.target @ c - self.tube * np.abs(c).sum())
        curvature = norm2 + float(self.ridge * c @ c)
        used = c != 0
        room = float((np.where(c > 0, self.upper, self.lower)[used] / c[used]).min(initial=math.inf))
        factor = min(gain / curvature, room) if gain > 0 < curvature else 1.0
        return c if 0.9 < factor < 1.1 else c * (factor * (1 + 1e-14))


@compiled()
def _allowed(c: FloatArray, direction: FloatArray, lower: FloatArray, upper: FloatArray) -> FloatArray:
    kept = np.empty(len(c))
    for i in range(len(c)):
        blocked = ((direction[i] < 0) & (c[i] <= lower[i])) | ((direction[i] > 0) & (c[i] >= upper[i]))
        kept[i] = 0.0 if blocked else direction[i]
    return kept


@compiled()
def _demands(
    c: FloatArray, pull: FloatArray, lower: FloatArray, upper: FloatArray, tube: float
) -> tuple[FloatArray, FloatArray]:
    least, most = np.empty(len(c)), np.empty(len(c))
    for i in range(len(c)):
        rising, falling = tolls(c[i], lower[i], upper[i], tube)
        least[i], most[i] = pull[i] + rising, pull[i] + falling
    return least, most
