"""The kernel's levels with their loads. Every scale is such a list, and the closure sums over it."""

import math
from typing import NamedTuple

import numpy as np

from replica_solver.api._model import BAYES, Model
from replica_solver.core._jit import compiled
from replica_solver.core._types import FloatArray
from replica_solver.model._sizes import Scale
from replica_solver.model._teacher import MAX_DEGREE as MAX_TEACHER_DEGREE

_UNLOADED = 1e13  # A level with this many features per example has load 0, to rounding.


class Levels(NamedTuple):
    """Level l has weight Λ_l, the teacher's share τ_l, and the load s_l = sample/size_l.

    At finite N the sample is m and the size n_l. In the limit the sample is α, and the size is 0 below
    level L, 1/L! on it and ∞ above. The levels whose cosines are reported come first.
    """

    weight: FloatArray
    share: FloatArray
    size: FloatArray


def reported_levels(model: Model) -> int:
    if model.spectrum is not None:
        return min(len(model.spectrum.share), MAX_TEACHER_DEGREE)
    return max(2, len(model.teacher or ()))


def kernel_levels(model: Model, scale: Scale, largest_sample: float) -> Levels:
    """Levels 1, 2, …, then the constant, then all higher levels as one of load 0."""
    if model.spectrum is not None:
        sizes = np.array(model.spectrum.multiplicity, dtype=np.float64)
        return Levels(np.array(model.spectrum.eigenvalue) * sizes, np.array(model.spectrum.share), sizes)
    assert model.kernel is not None and model.teacher is not None
    N, order, top = scale.N, scale.order, reported_levels(model)
    if model.loss != BAYES:
        model.kernel.require_positive(N)
        top = max(top, _top_level(model.kernel.coefficients, scale, largest_sample))
    numbers = [*range(1, top + 1), 0]
    if N is None:
        counts = [0.0 if n < order else 1 / math.factorial(n) if n == order else math.inf for n in numbers]
    else:
        counts = [float(min(math.comb(N, n), 1e300)) for n in numbers]
    weights, rest = model.kernel.level_weights(N, top)
    shares = np.zeros(top + 2)
    shares[: len(model.teacher)] = model.teacher
    return Levels(np.append(weights[numbers], rest), shares, np.array([*counts, math.inf]))


def _top_level(coefficients: tuple[float, ...] | None, scale: Scale, largest_sample: float) -> int:
    if scale.N is None:
        return scale.order
    if coefficients is not None:
        return len(coefficients) - 1
    # The domain's largest m sets the cut, so that a point does not depend on the others in its list.
    enough = _UNLOADED * max(largest_sample, 1e8 * scale.unit)
    return next((n for n in range(1, scale.N // 2) if math.comb(scale.N, n) > enough), scale.N)


@compiled()
def level_response(weight: float, inverse_load: float, c: float) -> tuple[float, float]:
    """e = 1/(1 + s·c·Λ), what stays unlearnt, and h = s·Λ·e. Then a = 1 − e = c·h and b = Λ·e."""
    if weight == 0 or math.isinf(inverse_load):
        return 1.0, 0.0
    stiffness = max(inverse_load + c * weight, 1e-290 * weight)  # c can underflow at an infinite load.
    return inverse_load / stiffness, weight / stiffness


class Sums(NamedTuple):
    chi: float  # Σ b
    unlearnt: float  # Σ τ·e = 1 − ā
    learnt: float  # Σ τ·h = ā/c
    spread: float  # Σ τ·(a/ā − 1)²
    overfit: float  # Σ h·b


@compiled()
def level_sums(levels: Levels, sample: float, relief: float, c: float) -> Sums:
    """The sums of the closure. `relief` is added to every 1/s, and is 0 except on the way to a solution."""
    chi = unlearnt = learnt = spread = overfit = 0.0
    for n in range(len(levels.weight)):
        e, h = level_response(levels.weight[n], levels.size[n] / sample + relief, c)
        chi += levels.weight[n] * e
        unlearnt += levels.share[n] * e
        learnt += levels.share[n] * h
        overfit += h * levels.weight[n] * e
    for n in range(len(levels.weight)):
        if levels.share[n] > 0 and learnt > 0:
            e, h = level_response(levels.weight[n], levels.size[n] / sample + relief, c)
            deviation = (unlearnt - e) / (1 - unlearnt) if unlearnt < 0.5 else h / learnt - 1
            spread += levels.share[n] * deviation * deviation
    return Sums(chi, unlearnt, learnt, spread, overfit)
