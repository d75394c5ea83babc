"""The constant term b of a machine f = Kc + b: absent, or an intercept that is not penalised.

An intercept is the multiplier of the condition Σc = 0. This is all that the optimisers know about either.
"""

import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from replica_solver.core._jit import compiled
from replica_solver.core._types import BoolArray, FloatArray
from replica_solver.model._learner import Learner
from replica_solver.training._box import Box

Solver: TypeAlias = Callable[[FloatArray], FloatArray]
Response: TypeAlias = Callable[
    [float], tuple[FloatArray, FloatArray]
]  # b ↦ the coefficients, and their stiffness

_FARTHEST = 1e3  # A loss that is straight this far beyond every example is taken to be straight for ever.


class Constant:
    """No intercept: b = 0, and Σc is free."""

    rank = 0  # the number of its `columns`
    lowest = highest = 0.0
    variance = 0.0  # of b under the prior. A method may add as much as this to K, to stand in for b.

    def nearest(self, b: float) -> float:
        return min(max(b, self.lowest), self.highest)

    def extent(self, targets: FloatArray) -> float:
        """The unit of the fields: how far the targets reach from the nearest b, or 1 if b fits them all."""
        low, high = float(targets.min()), float(targets.max())
        centre = self.nearest((low + high) / 2)
        return max(high - centre, centre - low) or 1.0

    def columns(self, m: int) -> FloatArray:
        """The features of m examples that are not penalised."""
        return np.ones((m, self.rank))

    def shares(self, weights: FloatArray | BoolArray) -> FloatArray:
        """shares @ values is the b that fits the values best, by least squares with these weights."""
        return np.zeros(weights.shape)

    def absorbed(self, values: FloatArray) -> FloatArray:
        """The shift of each column that b can take over."""
        return np.asarray(self.shares(np.ones(len(values))) @ values)

    def unabsorbed(self, values: FloatArray) -> FloatArray:
        return np.asarray(values - self.absorbed(values))

    def between(self, least: float, most: float) -> float:
        """The b that best meets the demands to be at least the one and at most the other."""
        return 0.0

    def level(self, at_least: FloatArray, at_most: FloatArray) -> float:
        """A steadier b for these demands of all examples."""
        return 0.0

    def drag(self, box: Box, coefficients: FloatArray, pull: FloatArray, free: BoolArray) -> float:
        """The part of the pull that b takes over."""
        return 0.0

    def vanishes_with(self, diagonal: FloatArray) -> bool:
        """Whether every machine is 0 on some example, where the kernel has this diagonal."""
        return bool(diagonal.min() == 0)

    def image(self, multiply: Solver, x: FloatArray) -> FloatArray:
        """Of a multiple of the `shares`, which without an intercept needs no product."""
        return np.zeros(len(x))

    def reach(self, kernel_sums: FloatArray) -> FloatArray:
        """How strongly other examples act on each, where the kernel alone gives these sums."""
        return kernel_sums

    def slack(self, tolerance: float) -> float:
        """How far the condition on Σc may be missed, or 0 if there is none."""
        return 0.0

    def imbalance(self, coefficients: FloatArray) -> float:
        """By how much they break the condition on Σc, beyond rounding."""
        return 0.0

    def feasible(self, box: Box, coefficients: FloatArray) -> FloatArray:
        """Nearby coefficients in the box that meet the condition."""
        return box.clip(coefficients)

    def bordered(self, solve: Solver, right: FloatArray, total: float = 0.0) -> tuple[FloatArray, float]:
        """x = solve(right − b) and b. An intercept makes Σx = total."""
        return solve(right), 0.0

    def free_rise(self, coefficients: FloatArray, residuals: FloatArray) -> float:
        """The step of b where no coefficient feels its field. A line search finds where that ends."""
        return 0.0

    def centred(self, b: float, respond: Response, residuals: FloatArray, is_optimal: bool) -> float:
        """The middle of the range of optimal b. The `residuals` are those without b."""
        return b


class Intercept(Constant):
    rank, lowest, highest, variance = 1, -math.inf, math.inf, math.inf

    def shares(self, weights: FloatArray | BoolArray) -> FloatArray:
        return np.asarray(weights / (weights.sum() or 1.0), np.float64)

    def image(self, multiply: Solver, x: FloatArray) -> FloatArray:
        return multiply(x)

    def reach(self, kernel_sums: FloatArray) -> FloatArray:
        return np.full(len(kernel_sums), math.inf)

    def slack(self, tolerance: float) -> float:
        return tolerance

    def vanishes_with(self, diagonal: FloatArray) -> bool:
        return False

    def between(self, least: float, most: float) -> float:
        """The middle of the range, or its one finite end."""
        ends = [end for end in (least, most) if math.isfinite(end)]
        return sum(ends) / max(len(ends), 1)

    def level(self, at_least: FloatArray, at_most: FloatArray) -> float:
        free = at_least == at_most
        return float(at_least[free].mean()) if free.any() else self.between(at_least.max(), at_most.min())

    def drag(self, box: Box, coefficients: FloatArray, pull: FloatArray, free: BoolArray) -> float:
        """The judge's intercept follows two examples. The mean over all that move is steadier."""
        return float(self.shares(free if free.any() else box.allowed(coefficients, pull) != 0) @ pull)

    def imbalance(self, coefficients: FloatArray) -> float:
        return max(abs(float(coefficients.sum())) - 1e-14 * float(np.abs(coefficients).sum()), 0.0)

    def feasible(self, box: Box, coefficients: FloatArray) -> FloatArray:
        """The free ones give way first. One that only rounding keeps off a bound is put on it, or it would pin b."""
        c = box.clip(coefficients)
        side = box.on_side(c, 0.0)
        _balance(c, side.lower, side.upper)
        return c

    def bordered(self, solve: Solver, right: FloatArray, total: float = 0.0) -> tuple[FloatArray, float]:
        x, unit = solve(right), solve(np.ones(len(right)))
        b = float((x.sum() - total) / unit.sum())
        return x - b * unit, b

    def free_rise(self, coefficients: FloatArray, residuals: FloatArray) -> float:
        reach = 1 + np.abs(residuals).max()
        return math.copysign(reach, coefficients.sum()) if self.imbalance(coefficients) else 0.0

    def centred(self, b: float, respond: Response, residuals: FloatArray, is_optimal: bool) -> float:
        if not is_optimal or respond(b)[1].any():
            return b
        reach = _FARTHEST + float(np.abs(residuals - b).max())
        return b + self.between(_flat_end(respond, b, -reach), _flat_end(respond, b, reach))


@compiled()
def _balance(c: FloatArray, lower: FloatArray, upper: FloatArray) -> None:
    """Share out Σc equally, among the coefficients off their bounds, else among those that can shrink."""
    size = 0.0
    for _ in range(len(c) + 1):
        excess, size, free, positive, negative = 0.0, 0.0, 0, 0, 0
        for i in range(len(c)):
            excess, size = excess + c[i], size + abs(c[i])
            free += lower[i] < c[i] < upper[i]
            positive, negative = positive + (c[i] > 0), negative + (c[i] < 0)
        if not abs(excess) > 1e-15 * size:
            break
        share = excess / (free or (positive if excess > 0 else negative))
        for i in range(len(c)):
            if lower[i] < c[i] < upper[i] if free else c[i] * excess > 0:
                c[i] = min(max(c[i] - share, lower[i]), upper[i])
    for i in range(len(c)):
        bound = min(upper[i] or math.inf, -lower[i] or math.inf)
        near = min(4e-15 * size, 1e-6 * bound) if bound < math.inf else 0.0
        for end in (lower[i], upper[i]):
            c[i] = end if abs(c[i] - end) <= near else c[i]


def _flat_end(respond: Response, b: float, bent: float) -> float:
    """How far b can move towards b + bent before any coefficient responds."""
    here, flat = respond(b)[0], 0.0
    if np.array_equal(respond(b + bent)[0], here):
        return bent * math.inf
    for _ in range(60):
        middle = (flat + bent) / 2
        flat, bent = (middle, bent) if np.array_equal(respond(b + middle)[0], here) else (flat, middle)
    return flat


def variance_left(variance: float, total: float | FloatArray) -> FloatArray:
    """What is left of the variance of b, where 1ᵀW1 = total. Adding b to K takes that times W11ᵀW off its inverse W."""
    return np.asarray(1 / (total + (1 / variance if variance else math.inf)))


def constant_term(intercept: bool) -> Constant:
    return Intercept() if intercept else Constant()


def constant_of(learner: Learner) -> Constant:
    return constant_term(learner.intercept)
