"""Past the pool the field equations do not hold. A power law through the curve's end is a heuristic."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from replica_solver.core._types import FloatArray, IntArray
from replica_solver.realdata._curve import EXTRAPOLATION, CurvePoint

_FIRST, _LAST = 0.27, 0.9  # the fitted part of the curve, in units of the pool
# At 2.5 times the pool, the share of the error that is left was within this factor of the predicted one in nine
# of ten trials, for a quantity and for a rate. benchmarks/extrapolation.py measures them.
REACH, MISS = 2.5, {False: 1.68, True: 1.25}
NINE_IN_TEN = 1.645  # standard errors
HORIZON = 10  # times the pool: no number of rows is promised beyond it


def anchor_sizes(rows: int) -> IntArray:
    return np.unique(np.clip(np.rint(rows * np.geomspace(_FIRST, _LAST, 4)), 1, rows - 1)).astype(np.int64)


class PowerLaw(NamedTuple):
    """ε(m) = last.error·(m/anchor)^−exponent"""

    anchor: int
    last: CurvePoint
    exponent: float
    is_rate: bool
    exponent_se: float = 0.0  # from the noise of resampling

    def share_left(self, growth: float) -> tuple[float, float, float]:
        """Of the error, after the rows grow by this factor: the law's, the least and the most."""
        share = growth**-self.exponent
        of_the_rule = math.log(MISS[self.is_rate]) / math.log(REACH / _LAST)
        miss = growth ** math.hypot(of_the_rule, NINE_IN_TEN * self.exponent_se)
        return share, share / miss, min(share * miss, 1.0)  # More examples are taken not to hurt.

    def at(self, m: float) -> CurvePoint:
        """The anchor's band is carried along, and widened by the heuristic's own miss and the exponent's noise."""
        last, shares = self.last, self.share_left(m / self.anchor)
        error, low, high = np.multiply(shares, (last.error, last.error_low, last.error_high)).tolist()
        return CurvePoint(EXTRAPOLATION, last.status, error, low, high, last.caveats)


def fit_power_law(points: Mapping[int, CurvePoint], is_rate: bool) -> PowerLaw:
    """By least squares on the logarithms. The slope is a weighted sum of them, which gives its noise too."""
    sizes = sorted(points)
    logs, noise = np.array([logarithm(points[m]) for m in sizes]).T
    x = np.log(sizes) - np.log(sizes).mean()
    weights = x / (x @ x or 1.0)
    last = replace(
        points[sizes[-1]], caveats=tuple(each for point in points.values() for each in point.caveats)
    )
    return PowerLaw(
        sizes[-1], last, max(-float(weights @ logs), 0.0), is_rate, float(np.linalg.norm(weights * noise))
    )


def logarithm(point: CurvePoint) -> tuple[float, float]:
    """Of the error, and its standard error."""
    return math.log(max(point.error, 1e-300)), point.se / max(point.error, point.se, 1e-300)


def rows_needed(points: Mapping[int, CurvePoint], law: PowerLaw, rows: int, target: float) -> FloatArray:
    """Where the curve, and the lower and the upper edge of its band, come down to the target for good.

    NaN is beyond the horizon. Where even the smallest size suffices, that size is given.
    """
    known = {
        m: point for m, point in points.items() if point.method != EXTRAPOLATION and np.isfinite(point.error)
    }
    last = max(known, default=0)
    known |= {m: law.at(m) for m in np.geomspace(law.anchor, HORIZON * rows, 40)[1:] if m > last}
    sizes = sorted(known)
    found = np.full(3, math.nan)
    for n, name in enumerate(("error", "error_low", "error_high")):
        errors = np.log([max(getattr(known[m], name), 1e-300) for m in sizes])
        above = np.flatnonzero(errors > math.log(target))
        if not above.size:
            found[n] = sizes[0]
        elif (i := above[-1]) + 1 < len(sizes):
            share = (errors[i] - math.log(target)) / (errors[i] - errors[i + 1])
            found[n] = math.ceil(sizes[i] * (sizes[i + 1] / sizes[i]) ** share)
    return found
