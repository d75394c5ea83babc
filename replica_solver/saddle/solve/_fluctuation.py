"""The chance excess of one class pushes the constant by ξ·√(Var g/m) in each run."""

import math

import numpy as np

from replica_solver.core._types import FloatArray
from replica_solver.saddle import _rows as at
from replica_solver.saddle._blending import phased_in
from replica_solver.saddle._solution import Part
from replica_solver.saddle.equations._system import System
from replica_solver.saddle.quadrature._law import FACTOR, MASS
from replica_solver.saddle.solve._continuation import failures, reach
from replica_solver.saddle.solve._excess import DIP, class_excess, normal_excess

# ξ is averaged over where the constant's share of σ² exceeds the first, and fully from the second.
ONSET = (0.03, 0.06)
_STEPS = (0.95, 0.98)  # the same for an unbounded g, where only the steps of a class's count matter
_RARE_RUNS = 1e-3


def averaged_over_runs(plain: Part) -> list[Part]:
    """The parts that take the place of the plain one, which is the only one where the constant hardly varies."""
    problem, blend = plain.problem, _share_to_average(plain)
    if blend is None:
        return [plain]
    system = problem.system(plain.field, mirrored=False)  # ξ breaks the symmetry.
    blocks, seen = [], plain.seen_examples()
    for point in np.flatnonzero(blend).tolist():
        xi, weights = _excess(plain, system, seen[point])
        sides = [np.flatnonzero(xi >= 0), np.flatnonzero(xi < 0)[::-1]]
        start = system, plain.rows[point], seen[point]
        rows = np.concatenate([_pushed(*start, xi[side], weights[side]) for side in sides])
        if np.isnan(rows[:, at.RESIDUAL]).any():
            blend[point] = 0.0
            at.mark(plain.rows, point, at.UNAVERAGED)
        else:
            blocks.append((rows, blend[point] * weights[np.concatenate(sides)], np.full(len(rows), point)))
    if not blocks:
        return [plain]
    rows, weights, owners = map(np.concatenate, zip(*blocks, strict=True))
    pushed = Part(problem, plain.field, system, rows, weights * plain.weights, owners, halved=plain.is_halved)
    return [plain.weighted((1 - blend) * plain.weights), pushed]


def _excess(plain: Part, system: System, seen: float) -> tuple[FloatArray, FloatArray]:
    """The values of ξ to solve for, and their weights. In a halved part each stands for −ξ too."""
    is_counted = plain.problem.task.labels.are_classes and not plain.problem.learner.bootstrap
    xi, weights = class_excess(system, seen) if is_counted else normal_excess()
    if plain.is_halved:
        weights = weights * (1 + np.sign(xi))
    return xi[weights > 0], weights[weights > 0] / weights.sum()


def _share_to_average(plain: Part) -> FloatArray | None:
    """For each row, the weight of the average over ξ against the plain solution. None if all are 0."""
    problem, system = plain.problem, plain.system
    has_constant = problem.scale.N and system.levels.size[0]
    # Balanced weights cancel the excess of a class, which is what pushes.
    if not has_constant or problem.is_ridgeless or system.balanced:
        return None
    share, is_bounded = plain.constant_share(), math.isfinite(problem.penalty.bound)
    onset = ONSET if is_bounded else _STEPS
    if not ((is_bounded or problem.task.labels.are_classes) and (share > onset[0]).any()):
        return None
    blend = phased_in(share, *onset)
    if is_bounded:  # Far below its bound, a large ξ has only a false root, with g at the bound.
        blend *= phased_in(2 * _use_of_bound(plain), *ONSET)
    blend *= plain.rows[:, at.SAMPLE] >= 1
    if problem.learner.resamples and problem.learner.ensemble > 1:  # Each member would need a ξ of its own.
        at.mark(plain.rows, blend == 1, at.UNAVERAGED)
        return None
    return np.asarray(blend)


def _use_of_bound(plain: Part) -> FloatArray:
    """d, over what it is if the class that pulls least has every g at the bound, and the other pulls as much."""
    system = plain.system
    shares = np.minimum(system.law.branches[:, MASS], 0.5) if system.law.unit else 0.5
    least = 2 * np.min(shares * system.law.branches[:, FACTOR] ** 2) * system.penalty.bound**2
    return np.asarray(plain.rows[:, at.D] / (least * (system.counts[:, 0] ** 2 @ system.counts[:, 1])))


def _pushed(
    system: System, plain: FloatArray, seen: float, xi: FloatArray, weights: FloatArray
) -> FloatArray:
    """The rows for the values of ξ on one side, outwards from the plain row."""
    # Beyond this |ξ| a class would be missing, and no constant answers the push.
    P = system.law.branches[0, MASS] if system.law.unit else 0.5
    ends = 0.8 * np.sqrt(seen * np.array([P / (1 - P), (1 - P) / P])) * [-1, 1]
    rows = at.blank_rows(np.full(len(xi), plain[at.SAMPLE]), len(system.law.beta) - 1)
    known = slice(at.LOG_SIGMA, at.FIELD + len(at.heads(plain)))
    rows[:, at.XI], rows[:1, at.LOG_SIGMA :] = np.clip(xi, *ends), 0.0
    rows[:1, known], rows[:1, at.DEVIATION] = plain[known], math.sqrt(plain[at.D]) + 1e-150
    for now in failures(system, rows, np.arcsinh(xi / DIP), 0, len(rows)):
        reach(system, rows[now], rows[now - 1] if now else None)
        if not at.is_solved(rows[now]):
            if now and weights[now:].sum() < _RARE_RUNS:  # The last solved ξ stands in for them.
                rows[now:] = rows[now - 1]
            break
    return rows
