"""The Bayes-optimal error, for Gaussian teacher weights and no gap."""

import math

import numpy as np

from replica_solver.api._model import Model
from replica_solver.core._errors import InputError, warn
from replica_solver.core._jit import compiled
from replica_solver.core._types import FloatArray
from replica_solver.model._gaussian import normal_cdf, normal_pdf
from replica_solver.saddle._levels import Levels, level_response, reported_levels
from replica_solver.saddle._observables import empty_table


@compiled()
def _information(flip: float, noise: float, regression: bool, Q: float, unknown: float) -> float:
    """ĉ = 2·E[(∂Z/∂ω)²/Z], by the trapezoid rule in y = ω/√V."""
    V = unknown + noise * noise
    if regression:
        return 1 / V
    spread = math.sqrt(Q / V)
    stride, total = min(spread, 1.0) / 8, 0.0
    for j in range(-76, 77):
        y = j * stride
        total += normal_pdf(y / spread) * normal_pdf(y) ** 2 / (flip + (1 - 2 * flip) * normal_cdf(y))
    return 2 * (1 - 2 * flip) ** 2 * total * stride / (spread * V)


@compiled()
def _solve(
    levels: Levels, flip: float, noise: float, regression: bool, sample: float, overlaps: FloatArray
) -> tuple[float, float, float]:
    """Q, 1 − Q and the residual, by bisection in ln(Q/(1 − Q)). The prior's weight on level l is τ_l."""
    low, high = -400.0, 400.0
    Q = unknown = middle = 0.0
    for _ in range(58):
        middle = (low + high) / 2
        c = _information(flip, noise, regression, 1 / (1 + math.exp(-middle)), 1 / (1 + math.exp(middle)))
        Q = unknown = 0.0
        for n, share in enumerate(levels.share):
            inverse_load = levels.size[n] / sample if levels.size[n] else 0.0
            e, h = level_response(share, inverse_load, c) if c > 0 else (1.0, 0.0)
            overlaps[n] = c * h
            Q += share * c * h
            unknown += share * e
        low, high = (middle, high) if unknown * math.exp(middle) < Q else (low, middle)
    if middle > 399:  # Noiseless regression with more examples than the teacher has weights
        return 1.0, 0.0, 0.0
    return Q, unknown, abs(math.log(Q / unknown) - middle) if Q and unknown else 0.0


def bayes_columns(model: Model, levels: Levels, samples: FloatArray) -> dict[str, FloatArray]:
    """The posterior mean has R = q = Q, and χ = 1 − Q is the posterior variance."""
    if model.gap > 0:
        raise InputError("gap", "the Bayes-optimal error is known only without a gap; leave out --gap")
    if model.teacher_weights != "gaussian":
        warn(
            "The Bayes bound is for Gaussian teacher weights. A learner that knew them to be ±1 could beat it."
        )
    cosines = reported_levels(model)
    table, columns = empty_table(len(samples), cosines)
    overlaps = np.empty(len(levels.share))
    for i, sample in enumerate(samples):
        solution = _solve(levels, model.flip, model.noise, model.regression, sample, overlaps)
        columns["R"][i], columns["chi"][i], columns["residual"][i] = solution
        table[-cosines - 1 : -1, i] = np.where(levels.share > 0, np.sqrt(overlaps), math.nan)[:cosines]
    Q, unknown = columns["R"], columns["chi"]
    columns["q"][:], columns["sigma"][:] = Q, np.sqrt(Q * unknown)
    if model.regression:
        columns["clean_error"][:], columns["error"][:] = unknown, unknown + model.noise**2
    else:
        columns["clean_error"][:] = np.arctan2(np.sqrt(unknown), np.sqrt(Q)) / math.pi
        noisy = np.arctan2(np.sqrt(unknown + model.noise**2), np.sqrt(Q)) / math.pi
        columns["error"][:] = model.flip + (1 - 2 * model.flip) * noisy
    with np.errstate(divide="ignore"):
        columns["log_error"][:] = np.log(columns["error"])
    return columns
