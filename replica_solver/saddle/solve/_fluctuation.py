"""With a bounded g, the chance excess of one class pushes the constant by ξ·√(Var g/m) in each run."""

import math

import numpy as np

from replica_solver.core._types import FloatArray
from replica_solver.saddle import _rows as at
from replica_solver.saddle._phasing import phased_in
from replica_solver.saddle._solution import Part
from replica_solver.saddle.equations._system import System
from replica_solver.saddle.quadrature._law import FACTOR, MASS
from replica_solver.saddle.solve._continuation import failures, reach

# ξ is averaged over where the constant's share of σ² exceeds the first, and fully from the second.
ONSET = (0.03, 0.06)
_XI_PLACES = np.arange(0.075, 3.4, 0.15)  # ξ = 0.3·sinh t, since the error has a narrow dip at ξ = 0
_XI = 0.3 * np.sinh(_XI_PLACES)
_XI_WEIGHTS = np.cosh(_XI_PLACES) * np.exp(-_XI * _XI / 2)
_XI_WEIGHTS /= 2 * _XI_WEIGHTS.sum()
_RARE_RUNS = 1e-3


def averaged_over_runs(plain: Part) -> list[Part]:
    """The parts that take the place of the plain one, which is the only one where the constant hardly varies."""
    problem, blend = plain.problem, _share_to_average(plain)
    if blend is None:
        return [plain]
    system = problem.system(plain.field, mirrored=False)  # ξ breaks the symmetry.
    sides, blocks = (1,) if plain.is_halved else (1, -1), []
    for point in np.flatnonzero(blend):
        found = [_pushed(system, plain.rows[point], side) for side in sides]
        if np.isnan([rows[:, at.RESIDUAL] for rows in found]).any():
            blend[point] = 0.0
            at.mark(plain.rows, point, at.UNAVERAGED)
        else:
            blocks += found
    if not blocks:
        return [plain]
    points = np.flatnonzero(blend)
    weights = np.outer(blend[points] * plain.weights * 2 / len(sides), np.tile(_XI_WEIGHTS, len(sides)))
    rows, owners = np.concatenate(blocks), np.repeat(points, len(sides) * len(_XI))
    pushed = Part(problem, plain.field, system, rows, weights.ravel(), owners, halved=plain.is_halved)
    return [plain.weighted((1 - blend) * plain.weights), pushed]


def _share_to_average(plain: Part) -> FloatArray | None:
    """For each row, the weight of the average over ξ against the plain solution. None if all are 0."""
    problem, system = plain.problem, plain.system
    has_constant = problem.scale.N and system.levels.size[0]
    # Balanced weights cancel the excess of a class, which is what pushes.
    if not has_constant or math.isinf(problem.penalty.bound) or problem.is_ridgeless or system.balanced:
        return None
    share = plain.constant_share()
    if not (share > ONSET[0]).any():
        return None
    # Far below its bound g acts as an unbounded one, and a large ξ has only a false root, with g at the bound.
    blend = phased_in(share, *ONSET) * phased_in(2 * _use_of_bound(plain), *ONSET)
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


def _pushed(system: System, plain: FloatArray, side: int) -> FloatArray:
    """The rows for the values of ξ on one side, outwards from the plain row."""
    # Beyond this |ξ| a class would be missing, and no constant answers the push.
    rarest = system.law.rarest_share
    largest = 0.8 * math.sqrt(plain[at.SAMPLE] * system.counts[:, 1].sum() * rarest / (1 - rarest))
    rows = at.blank_rows(np.full(len(_XI), plain[at.SAMPLE]), len(system.law.beta) - 1)
    known = slice(at.LOG_SIGMA, at.FIELD + len(at.heads(plain)))
    rows[:, at.XI], rows[0, at.LOG_SIGMA :] = side * np.minimum(_XI, largest), 0.0
    rows[0, known], rows[0, at.DEVIATION] = plain[known], math.sqrt(plain[at.D]) + 1e-150
    for now in failures(system, rows, _XI_PLACES, 0, len(rows)):
        reach(system, rows[now], rows[now - 1] if now else None)
        if not at.is_solved(rows[now]):
            if now and _XI_WEIGHTS[now:].sum() < _RARE_RUNS:  # The last solved ξ stands in for them.
                rows[now:] = rows[now - 1]
            break
    return rows
