"""C·ℓ as compiled code sees it, and the operations that every loss has.

An example's shortfall is x = sign·(y − f): 1 − y·f for a margin, and y − f for a residual. Training leaves
prox(x) = argmin_p (p − x)²/2χ + weight·C·ℓ(p) of it, and the example's coefficient is sign·g with
g = (x − prox(x))/χ. The weight is a class weight, or the number of times that the example was drawn.

Each function here is compiled for the kind of penalty that it is given, and for that kind alone.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numba.extending import overload

from replica_solver.core._jit import compiled
from replica_solver.core._types import FloatArray
from replica_solver.model._ramp import (
    MOMENTS,
    RampPenalty,
    fill_ramp_moments,
    ramp_compliance,
    ramp_dual,
    ramp_from_edge,
    ramp_mean_loss,
    ramp_turns,
)
from replica_solver.model._smooth import (
    SmoothPenalty,
    fill_smooth_moments,
    smooth_compliance,
    smooth_dual,
    smooth_mean_loss,
    smooth_turns,
)

Penalty: TypeAlias = RampPenalty | SmoothPenalty
MAX_BENDS = 8
MAX_TURNS = 2 * MAX_BENDS

_OPTIONS = {
    "error_model": "numpy",
    "fastmath": False,
    "no_cfunc_wrapper": True,
    "no_cpython_wrapper": True,
    "_nrt": True,
}


def by_kind(ramp: Callable[..., Any], smooth: Callable[..., Any]) -> Callable[..., Any]:
    """One function of (penalty, …), for Python and for compiled code, from its version for each kind."""
    versions = {RampPenalty: ramp, SmoothPenalty: smooth}

    def function(penalty: Penalty, *arguments: Any) -> Any:
        return versions[type(penalty)](penalty, *arguments)

    def version(penalty: Any, *arguments: Any) -> Any:
        chosen = versions[penalty.instance_class]
        return getattr(chosen, "py_func", chosen)

    overload(function, jit_options=_OPTIONS, strict=False)(version)
    return function


# (penalty, weight, x, χ) ↦ g. With χ = K(x, x) it is also the exact update of one dual coordinate.
dual = by_kind(ramp_dual, smooth_dual)

# (penalty, weight, g, p) ↦ dp/dg of a trained example with the shortfall p. It is ∞ where g cannot move.
compliance = by_kind(ramp_compliance, smooth_compliance)

# (penalty, weight, means, σ, χ, out) fills a row of `Moments` for each mean of a Gaussian shortfall.
fill_moments = by_kind(fill_ramp_moments, fill_smooth_moments)

# (penalty, weight, σ, χ, out) ↦ count. A row of `out` is (centre, width, scale): within a few widths of that
# mean the moments turn. Between turns they are polynomials, or with a scale vary as the distance does beyond it.
fill_turns = by_kind(ramp_turns, smooth_turns)

# (penalty, edge) ↦ the part of the penalty beyond one of its `edges`, as a function of the distance from it.
# From 0 that is the whole penalty.
from_edge = by_kind(ramp_from_edge, lambda penalty, edge: penalty)

# (penalty, weight, x, σ, χ, C, `Loss.value_address`) ↦ E ℓ(prox), which for χ = 0 is the loss before training.
mean_loss = by_kind(ramp_mean_loss, smooth_mean_loss)


@compiled(brief=True)
def gaussian_averages(
    penalty: Penalty, weights: FloatArray, x: FloatArray, sigma: FloatArray, chi: FloatArray
) -> FloatArray:
    """Rows (E g, E g′, E g², …) as in `Moments`, for shortfalls N(x, σ²) with σ > 0 that each have their own χ."""
    out = np.empty((len(x), MOMENTS))
    for j in range(len(x)):
        fill_moments(penalty, weights[j], x[j : j + 1], sigma[j], chi[j], out[j : j + 1])
    return out


@compiled(brief=True)
def duals(penalty: Penalty, weight: float, x: FloatArray, chi: float) -> FloatArray:
    out = np.empty(len(x))
    for j in range(len(x)):
        out[j] = dual(penalty, weight, x[j], chi)
    return out
