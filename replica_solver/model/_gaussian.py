"""The standard normal distribution, for compiled code."""

import math

import numpy as np

from replica_solver.core._jit import compiled

_SQRT_HALF = math.sqrt(0.5)
_PEAK = 1 / math.sqrt(2 * math.pi)
_TABULATED, _STEPS, _TERMS = 12, 8, 10


def _mills_series(t: float) -> list[float]:
    """The Taylor coefficients at t of Mills' ratio M = Φ(−t)/φ(t), from M′ = t·M − 1."""
    ratio = 0.0
    for n in range(60, 0, -1):  # Laplace's continued fraction, where erfc would magnify the rounding of t/√2
        ratio = n / (t + ratio + 1e-300)
    series = [1 / (t + ratio) if t > 3 else math.erfc(t * _SQRT_HALF) * math.exp(t * t / 2) / (2 * _PEAK)]
    for n in range(1, _TERMS):
        series.append((t * series[-1] + (series[-2] if n > 1 else -1)) / n)
    return series


_RATIO = np.array([_mills_series(row / _STEPS) for row in range(_TABULATED * _STEPS + 1)])


@compiled()
def normal_pdf(x: float) -> float:
    return _PEAK * math.exp(-0.5 * x * x)


@compiled(inline=True)
def density_and_tail(x: float) -> tuple[float, float]:
    """φ(x) and Φ(−|x|). Their ratio is so smooth that a short series gives it, far quicker than erfc."""
    t, density = abs(x), normal_pdf(x)
    if not t < _TABULATED:
        return density, 0.5 * math.erfc(t * _SQRT_HALF)
    row = np.uint64(t * _STEPS + 0.5)
    h, even, odd = t - row / _STEPS, 0.0, 0.0
    for n in range(_TERMS - 2, -1, -2):
        even, odd = even * (h * h) + _RATIO[row, n], odd * (h * h) + _RATIO[row, n + 1]
    return density, density * (even + h * odd)


@compiled(inline=True)
def normal_cdf(x: float) -> float:
    if x > 8.5:
        return 1.0
    tail = density_and_tail(x)[1]
    return 1 - tail if x > 0 else tail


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
    density, tail = density_and_tail(a)
    mass = 1 - tail if a > 0 else tail
    first = a * mass + density
    return mass, first, a * first + mass
