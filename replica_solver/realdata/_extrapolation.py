"""Past the pool the field equations do not hold. A power law through the curve's end is a heuristic."""

import math
from typing import NamedTuple

import numpy as np

from replica_solver.core._types import FloatArray, IntArray

_FIRST, _LAST = 0.27, 0.9  # the fitted part of the curve, in units of the pool
# At 2.5 times the pool, nine in ten trials missed by less than this share, for a quantity and for classes.
_REACH, _MISS = 2.5, {False: 0.37, True: 0.61}


def anchor_sizes(rows: int) -> IntArray:
    return np.unique(np.clip(np.rint(rows * np.geomspace(_FIRST, _LAST, 4)), 1, rows - 1)).astype(np.int64)


class PowerLaw(NamedTuple):
    """ε(m) = error·(m/anchor)^−exponent"""

    anchor: int
    error: float
    exponent: float

    def factor(self, m: float) -> float:
        return float((m / self.anchor) ** -self.exponent)

    def band(self, m: float, low: float, high: float, zero_one: bool) -> tuple[float, float]:
        """The anchor's band, carried along and widened by the heuristic's own miss."""
        miss = (1 + _MISS[zero_one]) ** (math.log(m / self.anchor) / math.log(_REACH / _LAST))
        # More examples are taken not to hurt.
        return low * self.factor(m) / miss, min(high * self.factor(m) * miss, high)


def fit_power_law(m: IntArray, errors: FloatArray) -> PowerLaw:
    slope = np.polyfit(np.log(m), np.log(np.maximum(errors, 1e-300)), 1)[0]
    return PowerLaw(int(m[-1]), float(errors[-1]), max(-float(slope), 0.0))
