"""Losses made of linear and quadratic pieces. Their dual coefficient is a ramp, with closed Gaussian averages."""

import math
from typing import NamedTuple, TypeAlias

import numpy as np

from replica_solver.core._jit import compiled
from replica_solver.core._types import FloatArray
from replica_solver.model._gaussian import normal_cdf, normal_pdf

# Over a Gaussian shortfall: A = E g, A′ = E g′, M = E g², then A″, A‴, M′, M″ and E[g²·g′].
# Primes on A and M are derivatives by its mean.
Moments: TypeAlias = tuple[float, float, float, float, float, float, float, float]
MOMENTS = 8


class RampPenalty(NamedTuple):
    """g(x) = clip(x°/(χ + ridge), lower, upper), where x° is the shortfall x moved towards 0 by the tube."""

    ridge: float
    lower: float
    upper: float
    tube: float

    @property
    def is_hard(self) -> bool:
        """Whether margins below 1 are forbidden."""
        return self.ridge == 0 and self.lower == 0 and math.isinf(self.upper)

    @property
    def is_sparse(self) -> bool:
        """Whether some examples have no weight at all."""
        return self.lower == 0 or self.tube > 0

    @property
    def is_linear(self) -> bool:
        """Whether g is linear, as for the square loss, so that training is a linear system."""
        return math.isinf(self.lower) and math.isinf(self.upper) and self.tube == 0

    @property
    def is_kinked(self) -> bool:
        """Whether g is 0 for some examples or the loss has a corner, so that training must sort the examples."""
        return self.is_sparse or (self.ridge == 0 and not self.is_linear)

    @property
    def bound(self) -> float:
        """The largest |g|."""
        return max(self.upper, -self.lower)

    @property
    def corners(self) -> tuple[float, ...]:
        """The shortfalls at which the loss has a corner, where training leaves a finite share of the examples."""
        return (
            ()
            if self.ridge or self.is_linear
            else tuple(sorted({self.tube, -self.tube if self.lower else self.tube}))
        )

    @property
    def limits(self) -> tuple[float, float]:
        """The values below and above 0 at which g stops. They are infinite where it never does."""
        return self.lower or -math.inf, self.upper

    @property
    def idle(self) -> tuple[float, float] | None:
        """The range of residuals that have no weight, if there is one."""
        return (-self.tube if self.lower else -math.inf, self.tube) if self.is_sparse else None

    def free_range(self, weight: float, chi: FloatArray) -> FloatArray:
        """Two rows: the shortfalls below and above which g is at a limit."""
        width = weight * np.maximum(chi, 1e-100) + self.ridge
        return np.array([self.limits[0] * width - self.tube, self.limits[1] * width + self.tube])

    def cost(self, x: FloatArray) -> FloatArray:
        """C·ℓ at these shortfalls, as the pieces imply it: the maximum of g·x − ridge·g²/2 − tube·|g|."""
        beyond = x - np.clip(x, -self.tube, self.tube)
        with np.errstate(divide="ignore", invalid="ignore"):
            g = np.where(beyond == 0, 0.0, np.clip(beyond / self.ridge, self.lower, self.upper))
            return np.where(np.isinf(g), math.inf, g * (beyond - self.ridge * g / 2))


@compiled()
def ramp_dual(penalty: RampPenalty, weight: float, x: float, chi: float) -> float:
    beyond = x - min(max(x, -penalty.tube), penalty.tube)
    return min(max(beyond / (chi + penalty.ridge / weight), weight * penalty.lower), weight * penalty.upper)


@compiled(inner=True)
def _one_side(x: float, sigma: float, width: float, cap: float) -> Moments:
    """Of g = clip(x/width, 0, cap), from the integrals of yⁿ·φ(y − a) over the window 0 < y < h."""
    a, unit = x / sigma, sigma / width
    h = cap / unit
    b = a - h
    if a < -37:
        return 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0
    if b > 37:
        return cap, 0.0, cap * cap, 0.0, 0.0, 0.0, 0.0, 0.0
    near = normal_pdf(a) if a < 37 else 0.0
    if b < -9 and b * b - min(a, 0.0) ** 2 > 81:  # The cap is out of reach.
        mass = normal_cdf(a) if a < 8.5 else 1.0
        first = a * mass + near
        second = a * first + mass
        cap, capped, tilt, bow, edge = 0.0, 0.0, near, -a * near, mass
    elif h * (1 + abs(a)) < 0.5:
        # Differences of Φ cancel in a narrow window. Use φ(y − a) = φ(a) Σ Heₙ(a) yⁿ/n!.
        term, before, mass, first, second = 1.0, 0.0, 0.0, 0.0, 0.0
        for n in range(24):
            mass += term / (n + 1)
            first += term / (n + 2)
            second += term / (n + 3)
            term, before = h * (a * term - h * before) / (n + 1), term
            if abs(term) + abs(before) < 1e-16:
                break
        mass, first, second = near * h * mass, near * h * h * first, near * h * h * h * second
        capped, tilt, edge = normal_cdf(b), first - a * mass, second - a * first
        bow = edge - a * tilt - mass
    else:
        far, capped = normal_pdf(b), normal_cdf(b)
        mass = normal_cdf(-b) - normal_cdf(-a) if b > 2 else normal_cdf(a) - capped
        tilt, bow, edge = near - far, b * far - a * near, mass - h * far
        first = a * mass + tilt
        second = a * first + edge
    slope = 1 / width
    return (
        unit * first + cap * capped,
        mass * slope,
        unit * unit * second + cap * cap * capped,
        tilt * slope / sigma,
        bow * slope / (sigma * sigma),
        2 * unit * first * slope,
        2 * edge * slope * slope,
        unit * unit * second * slope,
    )


@compiled(inner=True)
def ramp_moments(penalty: RampPenalty, weight: float, x: float, sigma: float, chi: float) -> Moments:
    """For a shortfall N(x, σ²) with σ > 0."""
    width = chi + penalty.ridge / weight
    if math.isinf(penalty.upper) and math.isinf(penalty.lower) and penalty.tube == 0:
        slope = 1 / width
        square = (x * x + sigma * sigma) * slope * slope
        return x * slope, slope, square, 0.0, 0.0, 2 * x * slope * slope, 2 * slope * slope, square * slope
    up = _one_side(x - penalty.tube, sigma, width, weight * penalty.upper)
    if penalty.lower == 0:
        return up
    down = _one_side(-x - penalty.tube, sigma, width, -weight * penalty.lower)
    return (
        up[0] - down[0],
        up[1] + down[1],
        up[2] + down[2],
        up[3] - down[3],
        up[4] + down[4],
        up[5] - down[5],
        up[6] + down[6],
        up[7] + down[7],
    )


def fill_ramp_moments(
    penalty: RampPenalty, weight: float, x: FloatArray, sigma: float, chi: float, out: FloatArray
) -> None:
    for j in range(len(x)):
        moments = ramp_moments(penalty, weight, x[j], sigma, chi)
        for n in range(MOMENTS):
            out[j, n] = moments[n]


def ramp_turns(penalty: RampPenalty, weight: float, sigma: float, chi: float, out: FloatArray) -> int:
    width, count = chi + penalty.ridge / weight, 0
    for side in (1.0, -1.0):
        cap = weight * (penalty.upper if side > 0 else -penalty.lower)
        kinked = penalty.tube > 0 or (side > 0 and penalty.lower == 0) or penalty.ridge == 0 < cap < math.inf
        for place in (penalty.tube if kinked else math.inf, penalty.tube + cap * width if cap else math.inf):
            if place < math.inf:
                out[count, 0], out[count, 1], out[count, 2] = side * place, sigma, 0.0
                count += 1
    return count


def ramp_mean_loss(
    penalty: RampPenalty, weight: float, x: float, sigma: float, chi: float, C: float, value: int
) -> float:
    """As in `cost`, with the shortfall x − χ·g. Stein's lemma gives E[g·x] = A·E x + σ²·A′."""
    ridge, total = penalty.ridge / weight, 0.0
    for side in (1.0, -1.0):
        cap, beyond = weight * (penalty.upper if side > 0 else -penalty.lower), side * x - penalty.tube
        if cap > 0:
            A, A1, M = _one_side(beyond, sigma, (chi + ridge) or 1e-30 * sigma / min(cap, 1.0), cap)[:3]
            total += A * beyond + sigma * sigma * A1 - (chi + ridge / 2) * M
    return max(total, 0.0) / (weight * C)
