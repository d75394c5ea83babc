"""A loss with a tube. In the limit it may hold every target, or F grazes its edge and the rarest targets decide."""

import math
from collections.abc import Iterator

import numpy as np

from replica_solver.core._types import BoolArray, FloatArray, IntArray
from replica_solver.model._learner import Learner
from replica_solver.model._penalty import Penalty
from replica_solver.saddle import _state as at
from replica_solver.saddle._caveat_kinds import RARE_TARGETS, Caveat
from replica_solver.saddle._equations import System, Workspace
from replica_solver.saddle._law import NOISE
from replica_solver.saddle._observables import support_fraction
from replica_solver.saddle._solution import Part, Solution
from replica_solver.saddle.numerics._driver import rescue

_RARE = 1e-4  # the share of the examples outside the tube
_BLUR = 1e-5  # of the tube's width


def edges_of(learner: Learner, penalty: Penalty) -> FloatArray:
    """`System.edges`. Balanced weights need the variance of the whole of g."""
    return np.array((0.0,) if learner.is_balanced else penalty.edges)


def _has_tube(system: System) -> bool:
    return len(system.edges) == 2


def outside_the_tube(part: Part) -> FloatArray:
    """The share of the targets that have weight, or NaN if the loss gives weight to all."""
    idle = part.system.penalty.idle
    return np.full(len(part.rows), math.nan) if idle is None else support_fraction(part, idle)


def field_in_tube(part: Part, free: IntArray) -> tuple[FloatArray, float] | None:
    """The R_k and gain of a target without noise that the `free` orders express. All of it must fit into the tube."""
    target = part.solver.task.labels.target
    exact = target and target.is_identity and not part.system.law.noise_variance and 1 in free
    return (np.array([0.0, 1.0]), 1.0) if exact and _has_tube(part.system) else None


def _is_grazing(system: System, rows: FloatArray) -> BoolArray:
    """Whether so few examples pull on a machine that is not 0. No practical sample then comes near the limit."""
    pulled = np.abs(at.heads(rows)).max(axis=-1) > 1e-9
    return np.asarray((rows[..., at.D] < _RARE * system.penalty.bound**2) & pulled)


def of_the_tube(solution: Solution) -> Iterator[tuple[Caveat, BoolArray]]:
    def grazes(part: Part) -> FloatArray:
        return np.where(
            _is_grazing(part.system, part.rows), float(_has_tube(part.system) and not part.perfect), 0.0
        )

    yield RARE_TARGETS, solution.mean(grazes, plain=True) > 0


def graze(part: Part, now: int, work: Workspace) -> None:
    """Where F passes the edge by less than the target's rounding, a trace of noise resolves an unsolved row."""
    system, rows = part.system, part.rows
    if not (
        _has_tube(system) and part.solver.setting.has_infinite_drive and math.isnan(rows[now, at.RESIDUAL])
    ):
        return
    branches = system.law.branches.copy()
    branches[:, NOISE] = np.maximum(branches[:, NOISE], (_BLUR * system.edges[0]) ** 2)
    rescue(system._replace(law=system.law._replace(branches=branches)), rows, now, work)
    if not _is_grazing(system, rows[now]):
        rows[now, at.RESIDUAL] = math.nan
