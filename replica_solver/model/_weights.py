"""The weights Λ_l of a function k(z) on the levels of a space."""

import decimal
from collections.abc import Callable
from typing import Any

import numpy as np

from replica_solver.core._types import FloatArray
from replica_solver.model._spaces import Space


def exact_weights(profile: Callable[[Any, Any], Any], N: int | None, top: int, space: Space) -> FloatArray:
    """Λ_l = n_l·E[k(z)·P_l(z)] for l ≤ top, and the rest of k(1). The sum cancels, so mpmath does it."""
    import mpmath

    mp = mpmath.MPContext()  # of our own: the precision of mpmath.mp is the user's, and shared by threads
    if N is None:
        mp.dps = 40
        weights = mp.taylor(lambda z: profile(z, mp), 0, top)
    else:
        counts = [space.level_count(N, level) for level in range(top + 1)]
        mp.dps = 40 + len(str(max(counts)))
        rule = space.overlap_rule(N, top, mp)
        mass = mp.fsum(weight for _, weight in rule)
        with decimal.localcontext(decimal.Context(mp.dps)):  # Decimals add thirty times as fast as mpmath.
            pairs = [(z, weight / mass * profile(z, mp)) for z, weight in rule]
            z, terms = np.array([[decimal.Decimal(str(number)) for number in pair] for pair in pairs]).T
            means = [terms @ values for values in space.polynomials(decimal.Decimal(N), z, top)]
        weights = [count * mp.mpf(str(mean)) for count, mean in zip(counts, means, strict=True)]
    total = profile(mp.mpf(1), mp)
    weights.append(total - mp.fsum(weights))
    return np.array([float(w) if abs(w) > 1e-32 * abs(total) else 0.0 for w in weights])


def series_weights(coefficients: FloatArray, N: int | None, top: int, space: Space) -> FloatArray:
    """Λ_0 … Λ_top and the rest for Σ c_k z^k, without cancellation.

    Each factor z is a step of a random walk on the levels, so z^k has on level l the probability of
    being there after k steps.
    """
    size = max(len(coefficients), top + 1) + 1
    down = np.zeros(size) if N is None else np.minimum(space.step_down(N, np.arange(size)), 1.0)
    walk, weights = np.eye(1, size)[0], np.zeros(size)
    for coefficient in coefficients:
        weights += coefficient * walk
        walk = np.append(0.0, (walk * (1 - down))[:-1]) + np.append((walk * down)[1:], 0.0)
    return np.append(weights[: top + 1], weights[top + 1 :].sum())
