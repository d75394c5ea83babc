"""With a bounded g, the chance excess of one class pushes the constant by ξ·√(Var g/m) in each run."""

import math

import numpy as np

from replica_solver.core._types import FloatArray
from replica_solver.saddle import _state as at
from replica_solver.saddle._equations import System, workspace
from replica_solver.saddle._intercept import firmness
from replica_solver.saddle._solution import Part, Solution
from replica_solver.saddle.numerics._driver import failures, rescue
from replica_solver.saddle.scores._choice import scores_of

# ξ is averaged over where the constant's share of σ² exceeds the first, and fully from the second.
_ONSET = (0.03, 0.06)
_XI_PLACES = np.arange(0.075, 3.4, 0.15)  # ξ = 0.3·sinh t, since the error has a narrow dip at ξ = 0
_XI = 0.3 * np.sinh(_XI_PLACES)
_XI_WEIGHTS = np.cosh(_XI_PLACES) * np.exp(-_XI * _XI / 2)
_XI_WEIGHTS /= 2 * _XI_WEIGHTS.sum()
_RARE_RUNS = 1e-3


def phased_in(share: FloatArray) -> FloatArray:
    """From 0 to 1 over the onset, without a kink."""
    blend = np.clip((np.nan_to_num(share) - _ONSET[0]) / (_ONSET[1] - _ONSET[0]), 0, 1)
    return np.asarray(blend * blend * (3 - 2 * blend))


def share_to_average(plain: Part) -> FloatArray:
    """For each row, the weight of the average over ξ against the plain solution."""
    share = plain.constant_share()
    if not (share > _ONSET[0]).any():
        return np.zeros(len(share))
    return np.asarray(phased_in(share) * firmness(plain) * (plain.rows[:, at.SAMPLE] >= 1))


def averaged(plain: Part, system: System, blend: FloatArray, solution: Solution) -> list[Part]:
    """The parts that replace the plain one. `system` is not mirrored, since ξ breaks the symmetry."""
    sides, blocks = (1,) if plain.is_halved else (1, -1), []
    rarest = scores_of(solution.labels).rarest_share(system.law)
    for point in np.flatnonzero(blend):
        found = [_pushed(system, plain.rows[point], side, rarest) for side in sides]
        if np.isnan([rows[:, at.RESIDUAL] for rows in found]).any():
            blend[point], solution.unaveraged[point] = 0.0, True
        else:
            blocks += found
    if not blocks:
        return [plain]
    points = np.flatnonzero(blend)
    weights = np.outer(
        blend[points] * plain.weights * 2 / len(sides), np.tile(_XI_WEIGHTS, len(sides))
    ).ravel()
    rows, owners = np.concatenate(blocks), np.repeat(points, len(sides) * len(_XI))
    pushed = Part(plain.solver, plain.field, system, rows, weights, owners, halved=plain.is_halved)
    return [plain.weighted((1 - blend) * plain.weights), pushed]


def _pushed(system: System, plain: FloatArray, side: int, rarest: float) -> FloatArray:
    """The rows for the values of ξ on one side, outwards from the plain row."""
    # Beyond this |ξ| a class would be missing, and no constant answers the push.
    reach = 0.8 * math.sqrt(plain[at.SAMPLE] * rarest / (1 - rarest))
    rows = at.blank_rows(np.full(len(_XI), plain[at.SAMPLE]), len(system.law.beta) - 1)
    known = slice(at.LOG_SIGMA, at.FIELD + len(at.heads(plain)))
    rows[:, at.XI], rows[0, at.LOG_SIGMA :] = side * np.minimum(_XI, reach), 0.0
    rows[0, known] = plain[known]
    work = workspace(system.law, system.levels)
    for now in failures(system, rows, _XI_PLACES, 0, len(rows), work):
        rescue(system, rows, now, work)
        if math.isnan(rows[now, at.RESIDUAL]):
            if now and _XI_WEIGHTS[now:].sum() < _RARE_RUNS:  # The last solved ξ stands in for them.
                rows[now:] = rows[now - 1]
            break
    return rows
