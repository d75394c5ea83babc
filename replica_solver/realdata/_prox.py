"""What training does to single rows, each with its own weight and response χ: Eq. (8), for any loss."""

import math
from typing import cast

import numpy as np

from replica_solver.core._jit import compiled
from replica_solver.core._types import FloatArray
from replica_solver.model._penalty import Penalty, by_kind, dual
from replica_solver.model._ramp import RampPenalty
from replica_solver.model._smooth import SmoothPenalty, derivatives

AT_BOUND = 1 - 1e-9  # A coefficient that reaches this share of its bound is on it.


def noise_variance(penalty: Penalty) -> float:
    """σ², for a loss that is a multiple of the square."""
    return cast(RampPenalty, penalty).ridge


def _ramp_compliance(penalty: RampPenalty, weight: float, g: float, p: float) -> float:
    inside = AT_BOUND * weight * penalty.lower < g < AT_BOUND * weight * penalty.upper
    return penalty.ridge / weight if inside and (g != 0 or penalty.tube == 0) else math.inf


def _smooth_compliance(penalty: SmoothPenalty, weight: float, g: float, p: float) -> float:
    return 1 / derivatives(penalty, weight, p)[1]


_compliance = by_kind(_ramp_compliance, _smooth_compliance)


@compiled()
def compliances(penalty: Penalty, weights: FloatArray, g: FloatArray, p: FloatArray) -> FloatArray:
    """dp/dg of trained rows with the shortfalls p: σ² for a GP, 0 on an SVM's margin, and ∞ off it."""
    out = np.empty(len(g))
    for j in range(len(g)):
        out[j] = _compliance(penalty, weights[j], g[j], p[j])
    return out


@compiled()
def pulls(penalty: Penalty, weights: FloatArray, x: FloatArray, chi: FloatArray) -> FloatArray:
    """The coefficient g of rows whose shortfall would be x if they were unseen. Training leaves x − χg."""
    out = np.zeros(len(x))
    for j in range(len(x)):
        if weights[j] > 0:
            out[j] = dual(penalty, weights[j], x[j], chi[j])
    return out
