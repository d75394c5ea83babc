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

_REACH = 9.5  # widths, beyond which not even the second moment of a Gaussian counts
_PLACES, _WEIGHTS = np.polynomial.legendre.leggauss(56)


def _rule(centre: float, spread: float, widths: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Nodes v and weights for N(centre, spread²), on panels that end at v = 0 and follow turns of these widths."""
    if spread <= 1e-8 * abs(centre):
        return np.array([centre]), np.ones(1)
    turns = _REACH * np.array([0, widths.min(), widths.max(), math.sqrt(widths.min() * widths.max())])
    ends = np.unique(
        np.clip(
            np.concatenate([turns, -turns, [centre, -math.inf, math.inf]]),
            centre - _REACH * spread,
            centre + _REACH * spread,
        )
    )
    half = np.diff(ends)[:, None] / 2
    v = ends[:-1, None] + half * (1 + _PLACES)
    return v.ravel(), (half * _WEIGHTS * _density((v - centre) / spread) / spread).ravel()


def _density(z: FloatArray) -> FloatArray:
    return np.asarray(np.exp(-z * z / 2) / math.sqrt(2 * math.pi))


def _information(labels: Labels, noise: NoiseMixture, Q: float, unknown: float) -> float:
    """ĉ"""
    from scipy.special import ndtr

    widths = np.sqrt(unknown + noise.variances)
    if not labels.are_classes:  # Fisher's information of y − ω
        total = 0.0
        for width, share in zip(widths, noise.shares, strict=True):
            v, weights = _rule(0.0, width, widths)
            parts = _density(v[:, None] / widths) * noise.shares / widths
            total += share * weights @ (v * (parts @ widths**-2) / parts.sum(axis=1)) ** 2
        return total
    v, weights = _rule(-noise.threshold, math.sqrt(Q), widths)
    z, trust = np.abs(v[:, None]) / widths, 1 - 2 * labels.flip
    rarer, slope = (
        labels.flip + trust * ndtr(-z) @ noise.shares,
        trust * _density(z) @ (noise.shares / widths),
    )
    return float(weights @ (slope * slope / np.maximum(rarer * (1 - rarer), 1e-300)))


def _wrong_side(noise: NoiseMixture, Q: float, unknown: float) -> float:
    """E min_y Z_y before flips."""
    from scipy.special import ndtr

    if not (widths := np.sqrt(unknown + noise.variances)).any():
        return 0.0
    v, weights = _rule(-noise.threshold, math.sqrt(Q), widths)
    return float(weights @ ndtr(-np.abs(v[:, None]) / widths) @ noise.shares)


def _solve(
    labels: Labels, noise: NoiseMixture, shares: FloatArray, loads: FloatArray
) -> tuple[FloatArray, FloatArray, float]:
    """On each level the parts that are learnt and left, and the residual. The search is in ln(Q/(1 − Q))."""
    from scipy.optimize import brentq

    def split(odds: float) -> tuple[FloatArray, FloatArray]:
        c = _information(labels, noise, 1 / (1 + math.exp(-odds)), 1 / (1 + math.exp(odds)))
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
        clean, error = unknown, unknown + float(noise.variances @ noise.shares)
        if labels.are_classes:
            clean = _wrong_side(NoiseMixture(noise.threshold, np.zeros(1), np.ones(1)), Q, unknown)
            error = labels.flip + (1 - 2 * labels.flip) * _wrong_side(noise, Q, unknown)
        cosines = np.where(shares > 0, np.sqrt(learnt), math.nan)[: task.inputs.reported_levels(task.teacher)]
        rows.append([residual, error, clean, Q, Q, *[math.sqrt(Q * unknown)] * 2, unknown, *cosines])
    names = ["residual", "error", "clean_error", "R", "q", "sigma", "scatter", "chi"]
    names += [f"cosine_{level + 1}" for level in range(len(rows[0]) - len(names))]
    columns = dict(zip(names, np.array(rows).T.copy(), strict=True))
    with np.errstate(divide="ignore"):
        return columns | {"log_error": np.log(columns["error"])}
