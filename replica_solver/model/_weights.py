"""Level weights Λ_l of a function k(z), in high precision because the sum for them cancels."""

import math
from collections.abc import Callable
from typing import Any

import mpmath
import numpy as np

from replica_solver.core._types import FloatArray


def level_size(N: int, level: int) -> float:
    """n_l = C(N, l), the number of monomials of degree l."""
    size = math.comb(N, level)
    return float(size) if size < 1e300 else math.inf


def exact_weights(profile: Callable[[Any, Any], Any], N: int | None, top: int) -> FloatArray:
    """Λ_0 … Λ_top and the rest of k(1), for a profile that mpmath can evaluate."""
    digits = 40 + (0 if N is None else len(str(math.comb(N, min(top, N // 2)))))
    with mpmath.workdps(digits):
        if N is None:
            weights = mpmath.taylor(lambda z: profile(z, mpmath), 0, top)
        else:
            weights = krawtchouk_sums(lambda z: profile(z, mpmath), N, top)
        total = profile(mpmath.mpf(1), mpmath)
        weights.append(total - mpmath.fsum(weights))
        return np.array([float(w) if abs(w) > 1e-32 * abs(total) else 0.0 for w in weights])


def krawtchouk_sums(k: Callable[[Any], Any], N: int, top: int) -> list[Any]:
    """Λ_l = 2^−N Σ_d C(N, d) k(1 − 2d/N) Kr_l(d) for l ≤ top, at mpmath's working precision.

    At large N the terms form a smooth bell of width √N/2. Its tails are cut, and only every √N/12-th term
    is taken, which like any trapezoid rule errs by less than e^−500.
    """
    reach = math.ceil((9 + math.sqrt(top)) * math.sqrt(N))
    stride = 1 if 2 * reach >= N or top > 40 else max(1, math.isqrt(N) // 12)
    sums = [mpmath.mpf(0)] * (top + 1)
    for d in range(max(0, N // 2 - reach), min(N, N // 2 + reach) + 1, stride):
        term = stride * mpmath.ldexp(mpmath.binomial(N, d), -N) * k(mpmath.mpf(N - 2 * d) / N)
        current, before = 1, 0
        for level in range(top + 1):
            sums[level] += term * current
            current, before = ((N - 2 * d) * current - (N - level + 1) * before) // (level + 1), current
    return sums
