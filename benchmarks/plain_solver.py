"""The saddle-point equations as the field's scripts solve them: a compiled iteration of the fixed point.

It is the chapter's task on the linear scale, with the hard margin or the hinge, on 200 Gauss-Legendre nodes.
"""

import math
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np

from replica_solver.core._types import FloatArray

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(200)
_Function = TypeVar("_Function", bound=Callable[..., Any])


def _compiled(function: _Function) -> _Function:
    return cast(_Function, numba.njit(cache=True)(function))


@_compiled
def _tail(a: float) -> tuple[float, float, float]:
    """E (a − z)₊ⁿ for n = 0, 1, 2."""
    mass = math.erfc(-a / math.sqrt(2)) / 2
    first = a * mass + math.exp(-a * a / 2) / math.sqrt(2 * math.pi)
    return mass, first, a * first + mass


@_compiled
def plain_curve(alphas: FloatArray, gap: float, C: float) -> FloatArray:
    """R at each α, from the solution at the one before, until no unknown moves by more than 1e-10."""
    v = gap + 4 * (1 + _NODES)
    weights = _WEIGHTS * np.exp(-v * v / 2)
    weights /= weights.sum()
    R, sigma, chi = 0.1, 0.3, 1.0
    overlaps = np.empty(len(alphas))
    for i, alpha in enumerate(alphas):
        for _ in range(100_000):
            c = d = pull = 0.0
            for j in range(len(v)):
                a = (1 - R * v[j]) / sigma
                mass, first, second = _tail(a)
                if math.inf > C:
                    over = _tail(a - C * chi / sigma)
                    mass, first = mass - over[0], first - over[1]
                    second -= over[2] + 2 * C * chi / sigma * over[1]
                c += weights[j] * mass / chi
                d += weights[j] * second * (sigma / chi) ** 2
                pull += weights[j] * v[j] * first * sigma / chi
            b = 0.5 / (1 + alpha * c / 2)
            new_R = (pull + R * c) * alpha * b / 2
            new_sigma, new_chi = math.sqrt(new_R**2 + d * alpha * b * b), b + 0.5
            change = max(abs(new_R - R), abs(new_sigma - sigma), abs(new_chi - chi))
            R, sigma, chi = new_R, new_sigma, new_chi
            if change < 1e-10:
                break
        overlaps[i] = R
    return overlaps
