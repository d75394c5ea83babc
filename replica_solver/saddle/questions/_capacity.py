"""The sample up to which a hard margin exists.

1/α_c = min over the R_k of E[(−y·(F(u) + σz))₊²], with σ² = 1 + Σ R_k²·(1/t_k − 1), where t_k is the share of
ψ_k on the levels that the machine has.
"""

import math

import numpy as np

from replica_solver.core._types import FloatArray
from replica_solver.model._field_law import FieldLaw
from replica_solver.model._penalty import gaussian_averages
from replica_solver.model._ramp import RampPenalty
from replica_solver.saddle import _state as at
from replica_solver.saddle._averages import branch_nodes
from replica_solver.saddle._closure import feature_count
from replica_solver.saddle._equations import System, workspace
from replica_solver.saddle._law import SIGN
from replica_solver.saddle._mean_field import fill_basis
from replica_solver.saddle._posed import Posed
from replica_solver.saddle._setting import Setting
from replica_solver.saddle.limits._perfect import separating_field

_HARD = RampPenalty(0.0, 0.0, math.inf, 0.0)


def features(setting: Setting) -> float:
    return 0.0 if setting.is_saturated else feature_count(setting.levels(False))


def largest_sample(posed: Posed, field: FieldLaw) -> float:
    """α_c times the number of features: the m, or in the limit the α, at which the hard margin ceases to exist."""
    if math.isinf(count := features(posed.setting)):
        return math.inf
    per_feature = examples_per_feature(posed, field)
    if count == 0:  # Any wrong label, however rare, is then one too many.
        return math.inf if math.isinf(per_feature) and posed.task.labels.is_clean else 0.0
    return per_feature * count


def examples_per_feature(posed: Posed, field: FieldLaw) -> float:
    mirrored = posed.is_symmetric(field)
    system = System(posed.law(field, mirrored), posed.levels(mirrored), _HARD, 0.0, np.zeros(1), False)
    levels = system.levels
    if not len(levels.orders):
        return 2.0
    absent = np.isinf(levels.resistance)
    ratio = levels.share[:, absent].sum(axis=1) / levels.share[:, ~absent].sum(axis=1)
    if separating_field(field, posed.task.labels, levels.orders[ratio == 0], -700) is not None:
        return math.inf
    least = _least_violation(system, ratio)
    return 1 / least if least > 1e-290 else math.inf


def _least_violation(system: System, ratio: FloatArray) -> float:
    """Newton's method on a convex function, with longer steps while they help, for its tails are Gaussian."""
    law, orders, work = system.law, system.levels.orders, workspace(*system[:2])
    row = np.zeros(at.FIELD + 2 * len(law.beta))

    def violation(R: FloatArray) -> tuple[float, FloatArray, FloatArray]:
        """Its value, gradient and Hessian. For this loss at χ = 1, g = x₊ and so M′ = 2A."""
        row[at.FIELD + orders], sigma = R, math.sqrt(1 + ratio @ (R * R))
        value, gradient, hessian, widening = 0.0, np.zeros(len(R)), np.zeros((len(R), len(R))), ratio * R
        for branch, sign in enumerate(law.branches[:, SIGN]):
            count = branch_nodes(law, branch, row, 0.0, np.array([[0.0, sigma, 0.0]]), work)
            (u, x, weight), ones = work.nodes[:3, :count].copy(), np.ones(count)
            A, A1, M, A2, A3 = gaussian_averages(_HARD, ones, x, sigma * ones, ones).T[:5] * weight
            fill_basis(law.beta, u, work.basis)
            slopes = -sign * work.basis[orders, :count]
            value, gradient = value + M.sum(), gradient + slopes @ A + A1.sum() * widening
            mixed = np.outer(slopes @ A2, widening)
            hessian += (slopes * A1) @ slopes.T + mixed + mixed.T + A3.sum() * np.outer(widening, widening)
            hessian += np.diag(A1.sum() * ratio)
        return value, gradient, hessian

    R = np.zeros(len(orders))
    value, gradient, hessian = violation(R)
    for _ in range(500):
        scale = 1 / np.sqrt(np.diag(hessian) + 1e-300)
        step = -scale * np.linalg.lstsq(hessian * scale * scale[:, None], gradient * scale, rcond=1e-15)[0]
        if not -(gradient @ step) > 1e-15 * value or value < 1e-290:
            break
        length, best = 1.0, violation(R + step)
        while not best[0] < value and length > 1e-6:
            length, best = length / 4, violation(R + length / 4 * step)
        while (
            length >= 1
            and best[0] < 0.9 * value
            and (further := violation(R + 3 * length * step))[0] < 0.9 * best[0]
        ):
            length, best = 3 * length, further
        if not best[0] < value:
            break
        R, (value, gradient, hessian) = R + length * step, best
    return float(value)
