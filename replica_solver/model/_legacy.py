"""The penalty as one tuple, for the callers that do not take a Learner yet."""

import math
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from replica_solver.core._jit import compiled
from replica_solver.model._loss import Loss
from replica_solver.model._ramp import RampPenalty, ramp_moments


class Penalty(NamedTuple):
    """C·ℓ as compiled code sees it: a ramp if `smooth` is 0, else the address of t ↦ (ℓ′, ℓ″)."""

    C: float
    ridge: float
    lower: float
    upper: float
    smooth: int

    @property
    def is_hard(self) -> bool:
        """Whether margins below 1 are forbidden."""
        return not self.smooth and self.ridge == 0 and self.lower == 0 and math.isinf(self.upper)

    @property
    def is_sparse(self) -> bool:
        """Whether examples with a margin above 1 have no weight."""
        return not self.smooth and self.lower == 0


def old_penalty(loss: Loss, C: float) -> Penalty:
    new = loss.penalty(C)
    if isinstance(new, RampPenalty):
        return Penalty(float(C), new.ridge, new.lower, new.upper, 0)
    return Penalty(float(C), 0.0, -math.inf, math.inf, new.address)


def trainable_penalty(model: Any) -> Penalty:
    return old_penalty(model.learner.loss, model.learner.C)


@compiled()
def ramp_averages(
    x: float, sigma: float, width: float, lower: float, upper: float
) -> tuple[float, float, float]:
    return ramp_moments(RampPenalty(0.0, lower, upper, 0.0), 1.0, x, sigma, width)[:3]


def _call_address(context: Any, address: Any, argument: Any) -> tuple[Any, Any]:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        function = ir.FunctionType(ir.ArrayType(ir.DoubleType(), 2), [ir.DoubleType()])
        return builder.call(builder.inttoptr(arguments[0], function.as_pointer()), [arguments[1]])

    return types.UniTuple(types.float64, 2)(types.int64, types.float64), generate


_call = intrinsic(_call_address)


@compiled()
def derivatives(penalty: Penalty, margin: float) -> tuple[float, float]:
    """(ℓ′, ℓ″) of a smooth loss, without the factor C."""
    slope, curvature = _call(penalty.smooth, margin)
    return slope, curvature


@compiled()
def prox(penalty: Penalty, t: float, chi: float) -> float:
    """The margin a after training of a smooth loss: the root of a − t + χC·ℓ′(a), which increases in a."""
    strength = chi * penalty.C
    reach = t - strength * derivatives(penalty, t)[0]
    low, high = max(min(t, reach), -1e300), min(max(t, reach), 1e300)
    a = min(max(0.0, low), high)
    previous, stride = high - low, 1.0
    for _ in range(400):
        slope, curvature = derivatives(penalty, a)
        excess = a - t + strength * slope
        if excess > 0:
            high = a
        else:
            low = a
        step = -excess / (1 + strength * curvature)
        if abs(step) <= 4e-16 * (1 + abs(a)) or high - low <= 4e-16 * (1 + abs(a)):
            return a + step if low <= a + step <= high else a
        if not (low < a + step < high and abs(step) < 0.5 * previous):
            # Newton crawls along an exponential tail: gallop, then bisect.
            stride *= 2
            step = min(stride, (high - low) / 2) * (-1.0 if excess > 0 else 1.0)
        previous = abs(step)
        a += step
    return a


@compiled()
def dual(penalty: Penalty, t: float, chi: float) -> float:
    """g(t). With χ = K(x, x) it is also the exact update of one dual coordinate."""
    if penalty.smooth:
        return -penalty.C * derivatives(penalty, prox(penalty, t, chi))[0]
    return min(max((1 - t) / (chi + penalty.ridge), penalty.lower), penalty.upper)
