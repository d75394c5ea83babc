"""The standard normal distribution, for compiled code.

Its functions are polynomials without a call or a table, so that a loop over them runs in vectors.
"""

import math

import numpy as np

from replica_solver.core._jit import compiled
from replica_solver.core._types import FloatArray

_PEAK = 1 / math.sqrt(2 * math.pi)
_LN2_HEAD, _LN2_TAIL = 0.693147180369123816490, 1.90821492927058770002e-10
_ROUNDER = 1.5 * 2.0**52 + 1023  # Adding it leaves a whole number's biased exponent in the last bits.
_KNEE = 5.0


def plain_normal_cdf(x: float) -> float:
    """Φ(x), for Python's own callers."""
    return math.erfc(-x / math.sqrt(2)) / 2


def _mills_ratio(t: float) -> float:
    """Φ(−t)/φ(t). Laplace's continued fraction takes over where erfc would magnify the rounding of t/√2."""
    if t < 2:
        return plain_normal_cdf(-t) * math.exp(t * t / 2) / _PEAK
    rest = 0.0
    for n in range(120, 0, -1):
        rest = n / (t + rest)
    return 1 / (t + rest)


def _mills_series() -> FloatArray:
    """(t + knee) times that ratio is smooth in s = (t − knee)/(t + knee), from t = 0 to ∞."""
    s = np.polynomial.chebyshev.chebpts2(25)[:-1]
    powers = np.vander(s, increasing=True)
    values = [_mills_ratio(t) * (t + _KNEE) for t in _KNEE * (1 + s) / (1 - s)]
    return np.asarray(np.linalg.solve(powers, values))


# Pairs of coefficients from the highest down: the even and the odd half do not wait for each other.
_EXP = np.array([1 / math.factorial(n) for n in range(14)]).reshape(-1, 2)[::-1].copy()
_MILLS = _mills_series().reshape(-1, 2)[::-1].copy()


@compiled(inner=True, inline=True, allocates=False)
def quick_exp(x: float) -> float:
    """e^x = 2^k·e^r with |r| ≤ ½ ln 2, for x < 709."""
    rounded = x * (1 / math.log(2)) + _ROUNDER
    k = rounded - _ROUNDER
    power = np.int64(np.float64(rounded).view(np.int64) << 52).view(np.float64)
    r, even, odd = (x - k * _LN2_HEAD) - k * _LN2_TAIL, _EXP[0, 0], _EXP[0, 1]
    for n in range(1, len(_EXP)):
        even, odd = even * (r * r) + _EXP[n, 0], odd * (r * r) + _EXP[n, 1]
    return 0.0 if x < -708 else float((even + r * odd) * power)


@compiled(inner=True, inline=True, allocates=False)
def normal_pdf(x: float) -> float:
    return _PEAK * quick_exp(-0.5 * x * x)


@compiled(inner=True, inline=True, allocates=False)
def _tail_ratio(x: float) -> float:
    inverse = 1 / (abs(x) + _KNEE)
    s, even, odd = 1 - 2 * _KNEE * inverse, _MILLS[0, 0], _MILLS[0, 1]
    for n in range(1, len(_MILLS)):
        even, odd = even * (s * s) + _MILLS[n, 0], odd * (s * s) + _MILLS[n, 1]
    return float(inverse * (even + s * odd))


@compiled(inner=True, inline=True, allocates=False)
def density_and_tail(x: float) -> tuple[float, float]:
    """φ(x) and Φ(−|x|), each to its last digits."""
    density = normal_pdf(x)
    return density, density * _tail_ratio(x)


@compiled(inner=True, inline=True, allocates=False)
def normal_cdf(x: float) -> float:
    tail = density_and_tail(x)[1]
    return 1 - tail if x > 0 else tail


@compiled(inner=True, allocates=False)
def log_normal_cdf(x: float) -> float:
    """ln Φ(x) for x ≤ 0, also where Φ underflows."""
    return -0.5 * x * x + math.log(_PEAK * _tail_ratio(x))


def normal_densities(x: FloatArray) -> FloatArray:
    return np.asarray(_PEAK * np.exp(-0.5 * x * x))
