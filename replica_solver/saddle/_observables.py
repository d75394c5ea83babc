"""What follows from the solved rows of one part. Each function gives a value for each row."""

import math

import numpy as np

from replica_solver.core._types import FloatArray
from replica_solver.model._labels import Labels
from replica_solver.model._penalty import duals
from replica_solver.saddle import _state as at
from replica_solver.saddle._averages import log_probabilities, mean_losses, misranked, squared_errors
from replica_solver.saddle._equations import workspace
from replica_solver.saddle._law import FACTOR, MASS, NOISE, Law
from replica_solver.saddle._solution import Part

_ROUNDING = 1e-13  # What a stand-in leaves in a quantity that is 0 in the limit lies below this.


def settled(part: Part, values: FloatArray, rounding: float = _ROUNDING) -> FloatArray:
    """Without what a stand-in leaves of 0."""
    return values if part.limits is None else np.where((np.abs(values) < rounding) & part.limits, 0.0, values)


def scatter(part: Part) -> FloatArray:
    return settled(part, np.exp(part.rows[:, at.LOG_SIGMA]))


def field_moments(part: Part) -> FloatArray:
    """R_0, R_1, R_0², Σ R_k² over k ≥ 2, R_1², σ² and χ."""
    R = settled(part, at.heads(part.rows).T)
    if part.gain != 1:
        R = R * np.where(R == 0, 0.0, part.gain)
    chi = settled(part, part.rows[:, at.CHI])
    offset = np.zeros(len(chi)) if part.halved else R[0]
    chi = np.where(chi > 1e18, math.inf, chi)  # the intercept's, without examples
    return np.array([offset, R[1], R[0] ** 2, (R[2:] ** 2).sum(axis=0), R[1] ** 2, scatter(part) ** 2, chi])


def _log_above(part: Part, law: Law, offsets: FloatArray | float) -> FloatArray:
    """ln P(offset + y − sign·f > 0, and the branch), with a row for each branch."""
    out, sigmas = np.empty((2, len(law.branches), len(part.rows))), scatter(part)
    out[0] = offsets
    if part.limits is not None:  # Where σ = 0 the examples on the margin are within its stand-in of it.
        tiny = np.exp(part.rows[:, at.LOG_SIGMA]) * (1.0 if np.any(offsets) else 1e-30)
        sigmas = np.where(sigmas == 0, tiny, sigmas)
    log_probabilities(law, part.rows, sigmas, out[0], workspace(law, part.system.levels), out[1])
    return np.asarray(out[1])


def log_class_errors(part: Part, labels: Labels | None = None) -> FloatArray:
    """ln P(wrong, and the branch). By default against the task's own labels. A machine f = 0 guesses."""
    law = part.solver.setting.law(part.field, part.mirrored, labels) if labels else part.system.law
    logs = _log_above(part, law, 0.0)
    if len(law.beta) > 2 and (logs.max(axis=0) < -25).any():  # A curved F may change its sign far out in u.
        logs = _log_above(part, part.solver.setting.law(part.field, part.mirrored, labels, far=True), 0.0)
    if part.limits is None and len(part.system.levels.orders):
        return logs
    labels = labels or part.solver.task.labels
    if (exact := scatter(part) == 0).any() and labels == labels.clean():
        logs[(logs < math.log(_ROUNDING)) & exact] = -math.inf
    blank = ~settled(part, at.heads(part.rows).T).any(axis=0) & ~np.isnan(logs[0])
    if blank.any():
        with np.errstate(divide="ignore"):
            logs[:, blank] = np.log(0.5 if part.mirrored else law.branches[:, MASS, None] / 2)
    return logs


def class_rates(part: Part) -> FloatArray:
    """The false negative and the false positive rate."""
    rates = np.exp(log_class_errors(part)) / part.system.law.branches[:, MASS, None]
    return np.array([rates.mean(axis=0)] * 2) if part.mirrored or part.halved else rates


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
    return np.asarray(np.minimum(np.exp(_log_above(part, law, offsets)).sum(axis=0), 1.0))


def training_error(part: Part) -> FloatArray:
    if part.perfect:
        return np.zeros(len(part.rows))
    if part.system.law.unit:
        # The law ends where u has a probability of 1e-16, and a wrong label beyond that may be all that counts.
        share = left_above(part, 1.0)
        return np.where(share < 1e-15, 0.0, share)
    penalty = part.system.penalty
    if penalty.is_linear:  # The residual is ridge·g, and x − χ·g would cancel.
        return settled(part, penalty.ridge**2 * part.rows[:, at.D])  # type: ignore[union-attr]
    return settled(
        part, np.maximum(squared_errors(part.system, part.rows, workspace(*part.system[:2]))[1], 0)
    )


def _outside(part: Part, ranges: FloatArray) -> FloatArray:
    """The share of new examples with a shortfall below ranges[branch, 0] or above ranges[branch, 1]."""
    if part.perfect:
        return np.zeros(len(part.rows))
    law = part.system.law
    share = np.exp(_log_above(part, law, law.unit - ranges[:, 1])).sum(axis=0)
    if np.isfinite(ranges[:, 0]).any():
        share += np.maximum(1 - np.exp(_log_above(part, law, law.unit - ranges[:, 0])).sum(axis=0), 0)
    return settled(part, np.minimum(share, 1.0))


def support_fraction(part: Part) -> FloatArray:
    """The share of the examples inside the margin, or outside the tube."""
    idle = (-math.inf, 0.0) if part.system.law.unit else part.system.penalty.idle
    return np.full(len(part.rows), math.nan) if idle is None else _outside(part, np.reshape(idle, (1, 2, 1)))


def bound_fraction(part: Part) -> FloatArray:
    penalty, chi = part.system.penalty, part.rows[:, at.CHI]
    return _outside(part, np.array([penalty.free_range(w, chi) for w in part.system.law.branches[:, FACTOR]]))


def mean_square_error(part: Part) -> FloatArray:
    """Against the link itself, and against the noisy target."""
    bias = squared_errors(part.system, part.rows, workspace(*part.system[:2]))[0]
    clean = settled(part, bias + scatter(part) ** 2, _ROUNDING**2)
    branches = part.system.law.branches
    return np.array([clean, clean + branches[:, NOISE] @ branches[:, MASS]])


def mean_loss(part: Part, trained: bool) -> FloatArray:
    solver = part.solver
    value = solver.learner.loss.value_address
    if solver.penalty.is_hard or value is None or part.perfect:
        known = value is not None and (trained or not solver.penalty.is_hard)
        return np.full(len(part.rows), 0.0 if known else math.nan)
    losses = mean_losses(part.system, part.rows, trained, solver.C, value, workspace(*part.system[:2]))
    return settled(part, losses) + solver.learner.loss.constant


def auc(part: Part) -> FloatArray:
    """A run's own constant does not change its ranking, so its part of σ² is left out."""
    rows, labels = part.rows, part.solver.task.labels
    variance = np.exp(2 * rows[:, at.LOG_SIGMA])
    sigmas = np.sqrt(2 * np.maximum(variance - rows[:, at.CONSTANT_PART], 1e-14 * variance))
    missed = misranked(
        part.system.law,
        rows,
        sigmas,
        np.array(sorted(set(labels.edges())), float),
        workspace(*part.system[:2]),
    )
    return 1 - settled(part, missed)


def weights_by_level(part: Part) -> FloatArray:
    """‖w‖²/m, and then the cosine to the teacher on each reported level."""
    levels, rows, setting = part.system.levels, part.rows, part.solver.setting
    count = setting.cosines
    shares = np.append(part.solver.task.teacher.shares, 0.0)[:count, None]
    present = (setting.spectrum.weight + setting.spectrum.drive > 0)[1 : count + 1, None] & (shares > 0)
    if part.perfect:
        return np.vstack([np.zeros(len(rows)), np.where(present, np.ones(len(rows)), math.nan)])
    inverse_drive, d = (
        levels.resistance[:, None] / rows[:, at.SAMPLE],
        np.tile(rows[:, at.D], (len(levels.size), 1)),
    )
    d[0] = rows[:, at.D_CONSTANT]
    h = 1 / (inverse_drive + np.exp(rows[:, at.LOG_C]))
    r = at.heads(rows).T[levels.orders] / (levels.share @ h)
    signal, noise = (
        (levels.share.T @ (r * r)) * h * h,
        d * (levels.size[:, None] / rows[:, at.SAMPLE] * h) * h,
    )
    q = signal + noise
    norm = (q * np.where(h > 0, inverse_drive, 0.0)).sum(axis=0) + rows[:, at.D] * levels.rest
    along = (r[levels.orders == 1].sum(axis=0) * h)[1 : count + 1] * np.sqrt(shares)
    cosines = np.clip(along / np.sqrt(q[1 : count + 1] + 1e-300), -1, 1)
    return settled(part, np.vstack([norm, np.where(present, cosines, math.nan)]))
