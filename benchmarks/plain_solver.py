"""The saddle-point equations as a one-off script would solve them: scipy's quad inside a damped iteration."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from scipy.integrate import quad
from scipy.stats import norm

_WEIGHT, _SHARE = np.array([0.5, 0.5]), np.array([0.5, 0.5])  # the chapter's kernel and teacher


def _pdf(x: float) -> float:
    return math.exp(-x * x / 2) / math.sqrt(2 * math.pi)


def _cdf(x: float) -> float:
    return math.erfc(-x / math.sqrt(2)) / 2


def _moments(a: float) -> tuple[float, float, float]:
    return _cdf(a), a * _cdf(a) + _pdf(a), (1 + a * a) * _cdf(a) + a * _pdf(a)


def _averages(R: float, sigma: float, chi: float, C: float, gap: float) -> tuple[float, float, float]:
    """E[−g′], E[g²] and E[g·v] of the hinge loss, which at C = ∞ is the hard margin."""
    cap, outside = min(C * chi / sigma, 1e3), norm.sf(gap)

    def mean(term: Callable[[float, Sequence[float], Sequence[float]], float]) -> float:
        def integrand(v: float) -> float:
            a = (1 - R * v) / sigma
            return _pdf(v) * term(v, _moments(a), _moments(a - cap))

        return float(quad(integrand, gap, math.inf, epsabs=0, epsrel=1e-10)[0] / outside)

    return (
        mean(lambda v, a, b: a[0] - b[0]) / chi,
        mean(lambda v, a, b: a[2] - b[2] - 2 * cap * b[1]) * (sigma / chi) ** 2,
        mean(lambda v, a, b: v * (a[1] - b[1])) * sigma / chi,
    )


def plain_curve(alphas: Sequence[float], gap: float, C: float) -> list[float]:
    """R at each α(1), each from the solution before it, to a step of 1e-10."""
    state, overlaps = np.array([0.1, 0.5, 0.8]), []
    for alpha in alphas:
        loads = np.array([alpha, 0.0])
        for _ in range(100_000):
            R, sigma, chi = state
            c, d, pull = _averages(R, sigma, chi, C, gap)
            b = _WEIGHT / (1 + loads * c * _WEIGHT)
            a, ratio = loads * c * b, pull / c + R
            mean = _SHARE @ a
            variance = ratio**2 * (_SHARE @ (a - mean) ** 2) + d / c * (a @ b)
            step = np.array([ratio * mean, math.sqrt(variance), b.sum()]) - state
            state = state + 0.5 * step
            if np.abs(step / state).max() < 1e-10:
                break
        overlaps.append(float(state[0]))
    return overlaps
