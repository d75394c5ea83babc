"""One-dimensional searches on functions that solve the equations."""

import math
from collections.abc import Callable


def lowest_between(function: Callable[[float], float], low: float, high: float) -> float:
    """Where the function has its minimum. A point without a value counts as high."""
    from scipy.optimize import minimize_scalar

    def bounded(x: float) -> float:
        value = function(x)
        return 1e100 if math.isnan(value) else min(max(value, -1e100), 1e100)

    return float(minimize_scalar(bounded, bounds=(low, high), method="bounded", options={"xatol": 1e-7}).x)
