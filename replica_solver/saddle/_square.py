"""The square loss, for labels and for regression: g is linear, so only χ needs a search."""

import math

from replica_solver.core._jit import compiled
from replica_solver.core._types import FloatArray
from replica_solver.saddle._field import Field, field_rule
from replica_solver.saddle._levels import Levels, level_response, level_sums
from replica_solver.saddle._state import State, write_row


@compiled()
def _moments(field: Field, regression: bool) -> tuple[float, float, float]:
    """E[y·u], E[u²], and the squared error that the best multiple of u leaves."""
    if regression:
        return 1.0, 1.0, field.noise * field.noise
    nodes = field_rule(field, 1.0, 1e9, 0.0, 1.0, math.inf, -math.inf, regression)
    first = second = left = 0.0
    for j in range(len(nodes)):
        first += nodes[j, 2] * nodes[j, 0]
        second += nodes[j, 2] * nodes[j, 0] ** 2
    for j in range(len(nodes)):
        left += nodes[j, 2] * (1 - nodes[j, 0] * first / second) ** 2
    return (0.0 if field.flip == 0.5 else first), second, left


@compiled()
def _free_weight(levels: Levels, sample: float, c: float) -> tuple[float, float]:
    """Σ b, and Σ b·e = Σ b − Σ a·b."""
    chi = free = 0.0
    for n in range(len(levels.weight)):
        e = level_response(levels.weight[n], levels.size[n] / sample, c)[0]
        chi += levels.weight[n] * e
        free += levels.weight[n] * e * e
    return chi, free


@compiled()
def solve_square(
    field: Field, levels: Levels, ridge: float, regression: bool, samples: FloatArray, rows: FloatArray
) -> None:
    """The width w = χ + ridge = 1/c solves w − Σ b = ridge. The left side is convex in w, so Newton's
    iteration falls monotonically to the root from w = k(1) + ridge.
    """
    first, second, left = _moments(field, regression)
    for i in range(len(samples)):
        width = levels.weight.sum() + ridge
        for _ in range(500):
            chi, free = _free_weight(levels, samples[i], 1 / width)
            lower = width * (ridge + free) / max(width - chi + free, ridge + free)
            if not lower < width * (1 - 1e-15):
                break
            width = lower
        chi, free = _free_weight(levels, samples[i], 1 / width)
        sums = level_sums(levels, samples[i], 0.0, 1 / width)
        stiffness = sums.unlearnt + sums.learnt / width * second
        R = sums.learnt / width * first / stiffness
        miss = first * sums.unlearnt / (second * stiffness)  # from R to the best multiple of u
        bias = left + second * miss * miss
        # σ² = R²·spread + (bias + σ²) Σ a·b/w, and 1 − Σ a·b/w = (ridge + Σ b·e)/w.
        variance = (R * R * sums.spread * width + bias * sums.overfit / width) / (ridge + free)
        state = State(R, math.sqrt(variance), chi, 1.0, miss if regression else 1 - R)
        write_row(rows[i], state, 1 / width, (bias + variance) / width**2, abs((chi + ridge) / width - 1))
