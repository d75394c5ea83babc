"""Many values of a costly smooth function from a few."""

from collections.abc import Callable

import numpy as np
from numpy.polynomial.chebyshev import chebpts1, chebvander

from replica_solver.core._types import FloatArray

_TERMS = 24
_PLACES = chebpts1(_TERMS)
_TRANSFORM = np.linalg.inv(chebvander(_PLACES, _TERMS - 1))


def interpolated(function: Callable[[FloatArray], FloatArray], x: FloatArray) -> FloatArray | None:
    """By a Chebyshev series. None if that saves too little, or if its last terms are not below 1e-12."""
    if len(x) < 4 * _TERMS or not (half := np.ptp(x) / 2) > 0:
        return None
    middle = x.min() + half
    series = _TRANSFORM @ function(middle + half * _PLACES)
    if not np.abs(series[-3:]).max() < 1e-12:
        return None
    return np.asarray(np.polynomial.chebyshev.chebval((x - middle) / half, series))
