"""What follows from the solved rows of one part, for labels and targets alike. Each row gets a value."""

import math
from typing import Any

import numpy as np

from replica_solver.core._types import FloatArray
from replica_solver.model._penalty import duals
from replica_solver.saddle import _state as at
from replica_solver.saddle._averages import log_probabilities, mean_losses
from replica_solver.saddle._equations import workspace
from replica_solver.saddle._intercept import unbounded
from replica_solver.saddle._law import FACTOR, Law
from replica_solver.saddle._solution import Part

ROUNDING = 1e-13  # What a stand-in leaves in a quantity that is 0 in the limit lies below this.


def settled(part: Part, values: FloatArray, rounding: float = ROUNDING) -> FloatArray:
    """Without what a stand-in leaves of 0."""
    return values if part.limits is None else np.where((np.abs(values) < rounding) & part.limits, 0.0, values)


def scatter(part: Part) -> FloatArray:
    return settled(part, np.exp(part.rows[:, at.LOG_SIGMA]))


def field_moments(part: Part) -> FloatArray:
    """R_0, R_1, R_0², Σ R_k² over k ≥ 2, R_1², σ² and χ."""
    R = settled(part, at.heads(part.rows).T)
    if part.gain != 1:
        R = R * np.where(R == 0, 0.0, part.gain)
    chi = unbounded(settled(part, part.rows[:, at.CHI]))
    offset = np.zeros(len(chi)) if part.halved else R[0]
    return np.array([offset, R[1], R[0] ** 2, (R[2:] ** 2).sum(axis=0), R[1] ** 2, scatter(part) ** 2, chi])


def log_above(part: Part, law: Law, offsets: FloatArray | float) -> FloatArray:
    """ln P(offset + y − sign·f > 0, and the branch), with a row for each branch."""
    logs, sigmas = np.empty((len(law.branches), len(part.rows))), np.exp(part.rows[:, at.LOG_SIGMA])
    logs[:] = offsets
    # Where σ = 0, the examples on a margin lie within its stand-in of it. At the boundary it must not count.
    if part.limits is not None and not logs.any():
        sigmas[scatter(part) == 0] *= 1e-30
    log_probabilities(law, part.rows, sigmas, logs, workspace(law, part.system.levels))
    return logs


def left_above(part: Part, level: float, *, trained: bool = True) -> FloatArray:
    """The share of the examples whose shortfall exceeds the level, after training or before it."""
    law, rows = part.system.law, part.rows
    pulls = (
        [duals(part.system.penalty, w, np.array([level]), 1e-300) for w in law.branches[:, FACTOR]]
        if trained
        else 0
    )
    with np.errstate(over="ignore"):
        offsets = law.unit - level - np.maximum(rows[:, at.CHI], 1e-100) * np.asarray(pulls)
    return np.asarray(np.minimum(np.exp(log_above(part, law, offsets)).sum(axis=0), 1.0))


def _outside(part: Part, ranges: FloatArray) -> FloatArray:
    """The share of new examples with a shortfall below ranges[branch, 0] or above ranges[branch, 1]."""
    if part.perfect:
        return np.zeros(len(part.rows))
    law = part.system.law
    share = np.exp(log_above(part, law, law.unit - ranges[:, 1])).sum(axis=0)
    if np.isfinite(ranges[:, 0]).any():
        share += np.maximum(1 - np.exp(log_above(part, law, law.unit - ranges[:, 0])).sum(axis=0), 0)
    return settled(part, np.minimum(share, 1.0))


def support_fraction(part: Part, idle: tuple[float, float]) -> FloatArray:
    """The share of the examples whose shortfall lies outside this range."""
    return _outside(part, np.reshape(idle, (1, 2, 1)))


def bound_fraction(part: Part) -> FloatArray:
    """Where σ = 0 pins a finite share of the examples to a corner of the loss, their weights are not unique."""
    penalty, chi = part.system.penalty, part.rows[:, at.CHI]
    if all(map(math.isinf, penalty.limits)):
        return np.zeros(len(chi))
    share = _outside(
        part, np.array([penalty.free_range(w, chi) for w in part.system.law.branches[:, FACTOR]])
    )
    pinned = (scatter(part) == 0) & (np.exp(part.rows[:, at.LOG_C]) * chi > 1e-6) & (chi < ROUNDING)
    return np.where(pinned & bool(penalty.corners), math.nan, share)


def mean_loss(part: Part, trained: bool) -> FloatArray:
    solver, loss = part.solver, part.solver.learner.loss
    if solver.penalty.is_hard or part.perfect:
        return np.full(len(part.rows), loss.least if trained or not solver.penalty.is_hard else math.nan)
    losses = mean_losses(
        part.system, part.rows, trained, solver.C, loss.value_address, workspace(*part.system[:2])
    )
    return settled(part, losses) + loss.constant


def weights_by_level(part: Part) -> FloatArray:
    """‖w‖²/m, and then the cosine to the teacher on each reported level."""
    levels, rows, setting = part.system.levels, part.rows, part.solver.setting
    count = setting.cosines
    shares = np.append(part.solver.task.teacher.shares, 0.0)[:count, None]
    present = (setting.kernel_levels.weight + setting.kernel_levels.drive > 0)[1 : count + 1, None] & (
        shares > 0
    )
    if part.perfect:
        # Without a gap or a ridge, the norm depends on how N grows: on its parity, and on the teacher's weights.
        unbounded_pull = part.solver.penalty.is_hard and math.isinf(part.gain) and setting.is_saturated
        return np.vstack(
            [
                np.full(len(rows), math.nan if unbounded_pull else 0.0),
                np.where(present, np.ones(len(rows)), math.nan),
            ]
        )
    inverse_drive, d = (
        levels.resistance[:, None] / rows[:, at.SAMPLE],
        np.tile(rows[:, at.D], (len(levels.size), 1)),
    )
    d[0] = rows[:, at.D_CONSTANT]
    h = part.responses()
    r = at.heads(rows).T[levels.orders] / (levels.share @ h)
    r *= r * r > 1e-26 * rows[:, at.D]  # The rounding that is left of a vanishing order has no direction.
    signal, noise = (
        (levels.share.T @ (r * r)) * h * h,
        d * (levels.size[:, None] / rows[:, at.SAMPLE] * h) * h,
    )
    q = signal + noise
    norm = (q * np.where(h > 0, inverse_drive, 0.0)).sum(axis=0) + rows[:, at.D] * levels.rest
    along = (r[levels.orders == 1].sum(axis=0) * h)[1 : count + 1] * np.sqrt(shares)
    cosines = np.clip(along / np.sqrt(q[1 : count + 1] + 1e-300), -1, 1)
    return settled(part, np.vstack([norm, np.where(present, cosines, math.nan)]))


def margin(alpha: Any, norm2_per_example: Any) -> Any:
    """Gardner's κ. At finite N, α is that of the whole number of examples."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return 1 / np.sqrt(alpha * norm2_per_example)
