"""A kernel's levels on one scale. The sample is m at finite N, and α in the limit N → ∞."""

import math
from typing import NamedTuple

import numpy as np

from replica_solver.core._types import FloatArray
from replica_solver.model._kernel import Kernel
from replica_solver.model._spaces import Space

_UNLOADED = 1e13  # A level with this many features per example has no drive, to rounding.


class KernelLevels(NamedTuple):
    """Entry l is level l, so entry 0 is the constant. Whatever lies above the last has no drive."""

    weight: FloatArray  # Λ_l
    size: FloatArray  # n_l; in the limit 0 below the order L, 1/L! on it and ∞ above
    drive: FloatArray  # μ_l/sample, which is Λ_l/n_l at finite N
    rest: float  # the weight above the last level


def level_sizes(space: Space, N: int | None, order: int, top: int) -> FloatArray:
    if N is not None:
        return np.array([space.level_size(N, level) for level in range(top + 1)])
    return np.array(
        [0.0 if n < order else 1 / math.factorial(n) if n == order else math.inf for n in range(top + 1)]
    )


def finite_levels(kernel: Kernel, space: Space, N: int, least: int, largest_sample: float) -> KernelLevels:
    """The levels from 0 to at least `least`, and on to the first that so many examples leave without drive."""
    kernel.require_positive(N, space)
    if kernel.coefficients is not None:
        top = len(kernel.coefficients) - 1
    else:
        last = space.last_level(N)
        top = next((n for n in range(last) if space.level_count(N, n) > _UNLOADED * largest_sample), last)
    weight, rest = kernel.level_weights(N, max(top, least), space)
    size = level_sizes(space, N, 1, len(weight) - 1)
    return KernelLevels(weight, size, weight / np.maximum(size, 1), rest)


def limit_levels(kernel: Kernel, space: Space, order: int, least: int) -> KernelLevels:
    """The Taylor term c_(l+2j)·z^(l+2j) gives level l a weight of order N^−j, and the least j decides.

    Its drive is infinite, α·c_(l+2j)·(l + 2j)!/(2^j·j!) or 0, as l + j is below, at or above the order.
    """
    kernel.require_positive(None)
    weight, rest = kernel.level_weights(None, max(order, least))
    taylor, drive = kernel.level_weights(None, 2 * order)[0], np.zeros(len(weight))
    for level in range(order + 1):
        j = order - level
        if taylor[level : level + 2 * j : 2].any():
            drive[level] = math.inf
        else:
            drive[level] = taylor[level + 2 * j] * (math.perm(level + 2 * j, level + j) / 2**j)
    return KernelLevels(weight, level_sizes(space, None, order, len(weight) - 1), drive, rest)
