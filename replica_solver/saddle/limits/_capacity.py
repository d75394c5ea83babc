"""The sample up to which a hard margin exists.

1/α_c = min over the R_k of E[(−y·(F(u) + σz))₊²], with σ² = 1 + Σ R_k²·(1/t_k − 1), where t_k is the share of
ψ_k on the levels that the machine has.
"""

import math
from functools import lru_cache

import numpy as np

from replica_solver.core._types import FloatArray
from replica_solver.model._field_law import FieldLaw
from replica_solver.model._penalty import gaussian_averages
from replica_solver.model._ramp import RampPenalty
from replica_solver.saddle import _rows as at
from replica_solver.saddle._line_search import advance, is_over, start_line
from replica_solver.saddle._problem import Problem
from replica_solver.saddle.equations._closure import (
    Levels,
    feature_count,
    has_few_features,
    thinning_by_level,
)
from replica_solver.saddle.equations._system import System, workspace
from replica_solver.saddle.limits._perfect import separating_field
from replica_solver.saddle.quadrature._law import SIGN
from replica_solver.saddle.quadrature._mean_field import fill_basis
from replica_solver.saddle.quadrature._nodes import branch_nodes

_HARD = RampPenalty(0.0, 0.0, math.inf, 0.0)
_UNBOUNDED = 1e100  # stands for m·c at the capacity


def features(problem: Problem) -> float:
    return 0.0 if problem.is_saturated else feature_count(problem.levels())


@lru_cache(maxsize=256)
def capacities(problem: Problem) -> list[float]:
    """For each class of teachers, the sample up to which the examples can be separated."""
    return [_largest_sample(problem, field) for field in problem.fields]


def _largest_sample(problem: Problem, field: FieldLaw) -> float:
    """α_c times the number of features: the m, or in the limit the α, at which the hard margin ceases to exist."""
    if math.isinf(count := features(problem)):
        return math.inf
    per_feature = examples_per_feature(problem, field)
    if count == 0:  # Any wrong label, however rare, is then one too many.
        return math.inf if math.isinf(per_feature) and problem.task.labels.is_clean else 0.0
    return per_feature * count / problem.seen_share


def examples_per_feature(problem: Problem, field: FieldLaw) -> float:
    least = _least_violation(problem, field)[0]
    return 1 / least if least > 1e-290 else math.inf


def transition_width(problem: Problem) -> float:
    """The standard deviation of ln m at which one growing sample ceases to be separable.

    By the conic Steiner formula an example adds E X to the dimension that the sample needs, with the variance
    Var X − 2·E X, where X is its squared violation. For random labels that is Cover's binomial law.
    """
    mean, square = np.mean([_least_violation(problem, field) for field in problem.fields], axis=0)
    return math.sqrt(max(square / (mean + 1e-300) - mean - 2, 0.5) / features(problem))


@lru_cache(maxsize=256)
def _least_violation(problem: Problem, field: FieldLaw) -> tuple[float, float]:
    """E X and E X² at the best R."""
    mirrored = problem.is_symmetric(field)
    system = System(problem.law(field, mirrored), problem.levels(mirrored), _HARD, 0.0, np.zeros(1), False)
    levels = system.levels
    if not len(levels.orders):
        return 0.5, 1.5
    spanned, missed = _spanned(levels)
    ratio = levels.share @ missed / (levels.share @ spanned)
    if separating_field(field, problem.task.labels, levels.orders[ratio == 0], -700) is not None:
        return 0.0, 0.0
    return _minimised(system, ratio)


def _spanned(levels: Levels) -> tuple[FloatArray, FloatArray]:
    """The share p_l of each level that the machine spans, and 1 − p_l. For few random features it is c·h_l at c = ∞."""
    absent, features = np.isinf(levels.resistance), levels.features
    if not (features and has_few_features(levels)):
        return 1.0 * ~absent, 1.0 * absent
    loads = _UNBOUNDED * thinning_by_level(levels, np.array([_UNBOUNDED]))[0, :, 0]
    with np.errstate(divide="ignore"):
        odds = loads / levels.resistance
        odds[: features.first] = math.inf
        return 1 / (1 + 1 / odds), 1 / (1 + odds)


def _minimised(system: System, ratio: FloatArray) -> tuple[float, float]:
    """Newton's method on a convex function. Its tails are Gaussian, so the line search often lengthens the step."""
    law, orders, work = system.law, system.levels.orders, workspace(*system[:2])
    row = np.zeros(at.FIELD + 2 * len(law.beta))

    def violation(R: FloatArray) -> tuple[float, FloatArray, FloatArray, float]:
        """Its value, gradient and Hessian, and E X². For this loss at χ = 1, g = x₊ and so M′ = 2A."""
        row[at.FIELD + orders], sigma = R, math.sqrt(1 + ratio @ (R * R))
        value, gradient, hessian, widening = 0.0, np.zeros(len(R)), np.zeros((len(R), len(R))), ratio * R
        square = 0.0
        for branch, sign in enumerate(law.branches[:, SIGN]):
            count = branch_nodes(law, branch, row, 0.0, np.array([[0.0, sigma, 0.0]]), work.field, work.nodes)
            (u, x, weight), ones = work.nodes[:3, :count].copy(), np.ones(count)
            A, A1, M, A2, A3 = gaussian_averages(_HARD, ones, x, sigma * ones, ones).T[:5] * weight
            fill_basis(law.beta, u, work.basis)
            slopes = -sign * work.basis[orders, :count]
            value, gradient = value + M.sum(), gradient + slopes @ A + A1.sum() * widening
            square += float(x @ (x * M + 2 * sigma**2 * A) + 3 * sigma**2 * M.sum())
            mixed = np.outer(slopes @ A2, widening)
            hessian += (slopes * A1) @ slopes.T + mixed + mixed.T + A3.sum() * np.outer(widening, widening)
            hessian += np.diag(A1.sum() * ratio)
        return value, gradient, hessian, square

    R = np.zeros(len(orders))
    value, gradient, hessian, square = violation(R)
    for _ in range(500):
        scale = 1 / np.sqrt(np.diag(hessian) + 1e-300)
        step = -scale * np.linalg.lstsq(hessian * scale * scale[:, None], gradient * scale, rcond=1e-15)[0]
        if not -(gradient @ step) > 1e-15 * value or value < 1e-290:
            break
        line = start_line(-float(gradient @ step), 1.0)
        while not is_over(line, force := -float((trial := violation(R + line.length * step))[1] @ step)):
            line = advance(line, force)
        if not trial[0] < value:
            break
        R, (value, gradient, hessian, square) = R + line.length * step, trial
    return float(value), square
