"""The Bayes-optimal error, for Gaussian teacher weights, the identity link and no gap.

The posterior mean ω of the teacher's field has the variance Q, and leaves u ~ N(ω, 1 − Q). With Z_y(ω) the
likelihood of y, ĉ = Σ_y E[(∂Z_y/∂ω)²/Z_y] and Q = Σ τ_l·s_l·τ_l·ĉ/(1 + s_l·τ_l·ĉ), where s_l = m/n_l.
"""

import math

import numpy as np

from replica_solver.core._errors import warn
from replica_solver.core._types import FloatArray
from replica_solver.model._labels import Labels, NoiseMixture
from replica_solver.model._sizes import Scale
from replica_solver.model._task import Task
from replica_solver.saddle.scores._choice import scores_of


def _solve(
    labels: Labels, noise: NoiseMixture, shares: FloatArray, loads: FloatArray
) -> tuple[FloatArray, FloatArray, float]:
    """On each level the parts that are learnt and left, and the residual. The search is in ln(Q/(1 − Q))."""
    from scipy.optimize import brentq

    def split(odds: float) -> tuple[FloatArray, FloatArray]:
        c = scores_of(labels).information(labels, noise, 1 / (1 + math.exp(-odds)), 1 / (1 + math.exp(odds)))
        drive = np.minimum(loads, 1e150) * shares * c
        with np.errstate(divide="ignore"):
            return 1 / (1 + 1 / drive), np.where(np.isinf(loads) & (c > 0), 0.0, 1 / (1 + drive))

    def miss(odds: float) -> float:
        learnt, left = split(odds)
        return math.log(shares @ learnt + 1e-200) - math.log(shares @ left + 1e-200) - odds

    if miss(-300) < 0:
        return 0 * shares, 1 + 0 * shares, 0.0
    if miss(300) > 0:  # Noiseless regression with more examples than weights, or a teacher below the scale
        return 1 + 0 * shares, 0 * shares, 0.0
    odds = brentq(miss, -300, 300, xtol=1e-15)
    return *split(odds), abs(miss(odds))


def bayes_columns(task: Task, scale: Scale, samples: FloatArray) -> dict[str, FloatArray]:
    """The posterior mean has R = q = Q, and χ = 1 − Q is the posterior variance."""
    labels, shares = task.labels, np.array(task.teacher.shares)
    noise, sizes = labels.noise_mixture(), task.inputs.teacher_sizes(task.teacher, scale.N, scale.order)
    if task.teacher.binary:
        warn(
            "The Bayes bound is for Gaussian teacher weights. A learner that knew them to be ±1 could beat it."
        )
    rows = []
    for sample in samples:
        loads = np.where(sizes == 0, math.inf, sample / np.where(sizes == 0, 1, sizes))
        learnt, left, residual = _solve(labels, noise, shares, loads)
        Q, unknown = float(shares @ learnt), float(shares @ left)
        error, clean = scores_of(labels).bayes_errors(labels, noise, Q, unknown)
        cosines = np.where(shares > 0, np.sqrt(learnt), math.nan)[: task.inputs.reported_levels(task.teacher)]
        rows.append([residual, error, clean, Q, Q, *[math.sqrt(Q * unknown)] * 2, unknown, *cosines])
    names = ["residual", "error", "clean_error", "R", "q", "sigma", "scatter", "chi"]
    names += [f"cosine_{level + 1}" for level in range(len(rows[0]) - len(names))]
    columns = dict(zip(names, np.array(rows).T.copy(), strict=True))
    with np.errstate(divide="ignore"):
        return columns | {"log_error": np.log(columns["error"])}
