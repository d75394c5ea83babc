"""What training does to single rows, each with its own weight and response χ: Eq. (8), for any loss."""

from typing import cast

import numpy as np

from replica_solver.core._jit import compiled
from replica_solver.core._types import FloatArray
from replica_solver.model._penalty import Penalty, compliance, dual
from replica_solver.model._ramp import RampPenalty


def noise_variance(penalty: Penalty) -> float:
    """σ², for a loss that is a multiple of the square."""
    return cast(RampPenalty, penalty).ridge


@compiled()
def compliances(penalty: Penalty, weights: FloatArray, g: FloatArray, p: FloatArray) -> FloatArray:
    """dp/dg of trained rows with the shortfalls p: σ² for a GP, 0 on an SVM's margin, and ∞ off it."""
    out = np.empty(len(g))
    for j in range(len(g)):
        out[j] = compliance(penalty, weights[j], g[j], p[j])
    return out


@compiled()
def pulls(penalty: Penalty, weights: FloatArray, x: FloatArray, chi: FloatArray) -> FloatArray:
    """The coefficient g of rows whose shortfall would be x if they were unseen. Training leaves x − χg."""
    out = np.zeros(len(x))
    for j in range(len(x)):
        if weights[j] > 0:
            out[j] = dual(penalty, weights[j], x[j], chi[j])
    return out


def on_the_corner(penalty: Penalty, lack: FloatArray, g: FloatArray, give: FloatArray) -> FloatArray:
    """A row that does not give at all lies exactly on the margin, or on the tube."""
    return np.where(give == 0, np.sign(g) * max(penalty.corners, default=0.0), lack)
