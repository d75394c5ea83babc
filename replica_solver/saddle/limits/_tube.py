"""A tube that holds all but the rarest targets. F then grazes its edge, and they decide the limit."""

import math

import numpy as np

from replica_solver.core._types import BoolArray, FloatArray
from replica_solver.saddle import _state as at
from replica_solver.saddle._equations import System, Workspace
from replica_solver.saddle._law import NOISE
from replica_solver.saddle.numerics._driver import rescue

_RARE = 1e-4  # the share of the examples outside the tube
_BLUR = 1e-5  # of the tube's width


def is_grazing(system: System, rows: FloatArray) -> BoolArray:
    """Whether so few examples pull on a machine that is not 0. No practical sample then comes near the limit."""
    pulled = np.abs(at.heads(rows)).max(axis=-1) > 1e-9
    return np.asarray((rows[..., at.D] < _RARE * system.penalty.bound**2) & pulled)


def graze(system: System, rows: FloatArray, now: int, work: Workspace) -> None:
    """Where F passes the edge by less than the target's rounding, a trace of noise resolves the contact."""
    branches = system.law.branches.copy()
    branches[:, NOISE] = np.maximum(branches[:, NOISE], (_BLUR * system.tube) ** 2)
    rescue(system._replace(law=system.law._replace(branches=branches)), rows, now, work)
    if not is_grazing(system, rows[now]):
        rows[now, at.RESIDUAL] = math.nan
