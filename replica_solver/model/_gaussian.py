"""The standard normal distribution, for compiled code."""

import math

from replica_solver.core._jit import compiled

_SQRT_HALF = math.sqrt(0.5)
_PEAK = 1 / math.sqrt(2 * math.pi)


@compiled()
def normal_pdf(x: float) -> float:
    return _PEAK * math.exp(-0.5 * x * x)


@compiled()
def normal_cdf(x: float) -> float:
    return 0.5 * math.erfc(-x * _SQRT_HALF)


@compiled()
def log_normal_cdf(x: float) -> float:
    """ln Φ(x), also where Φ underflows."""
    if x > -30:
        return math.log(normal_cdf(x))
    u = 1 / (x * x)
    series = 1 - u * (1 - 3 * u * (1 - 5 * u * (1 - 7 * u * (1 - 9 * u * (1 - 11 * u)))))
    return -0.5 * x * x + math.log(_PEAK * series / -x)


@compiled()
def tail_moments(a: float) -> tuple[float, float, float]:
    """E (a − z)₊ⁿ for n = 0, 1, 2 and standard normal z."""
    if a > 8.5:
        return 1.0, a, 1 + a * a
    if a < -37:
        return 0.0, 0.0, 0.0
    mass = normal_cdf(a)
    first = a * mass + normal_pdf(a)
    return mass, first, a * first + mass
