"""The theory of one model on one scale: its columns at any sample sizes, and where it is known to miss."""

import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from replica_solver.api._model import BAYES, Model
from replica_solver.core._errors import warn
from replica_solver.core._result import NOT_CONVERGED, NOT_SEPARABLE, OK
from replica_solver.core._types import FloatArray
from replica_solver.model._legacy import old_penalty
from replica_solver.model._loss import as_loss
from replica_solver.model._sizes import Scale, Sizes
from replica_solver.saddle._bayes import bayes_columns
from replica_solver.saddle._best import solve_at_best
from replica_solver.saddle._solver import Solver

Columns: TypeAlias = dict[str, NDArray[Any]]

_SMALLEST_TRUSTED_N = 13
_LARGEST_RESIDUAL = 1e-9


def predict(solver: Solver, samples: FloatArray) -> Columns:
    """`status` and the observables at samples in any order. A sample is m, or α in the limit."""
    model = solver.model
    increasing, order = np.unique(samples, return_inverse=True)
    if model.loss == BAYES:
        columns, inseparable = (
            bayes_columns(model, solver.levels, increasing),
            np.zeros(len(increasing), bool),
        )
    elif isinstance(model.C, str):
        columns, inseparable, _ = solve_at_best(solver, as_loss(model.loss), increasing)
    else:
        columns, inseparable, _ = solver.solve(as_loss(model.loss), model.C, increasing)
    solved = (columns["residual"] <= _LARGEST_RESIDUAL) & ~np.isnan(columns["error"])
    if not solved.all():
        for name, column in columns.items():
            if name != "C":
                column[~solved] = math.nan
    status = np.where(solved, OK, np.where(inseparable, NOT_SEPARABLE, NOT_CONVERGED))
    return {name: column[order] for name, column in ({"status": status} | columns).items()}


def predict_sizes(model: Model, sizes: Sizes) -> Columns:
    samples = sizes.alpha if sizes.scale.N is None else sizes.m
    warn_of_misses(model, sizes.scale, float(samples.max()))
    solver = Solver(model, sizes.scale, float(samples.max()))
    columns = predict(solver, samples)
    _warn_of_slow_limit(solver, samples, columns)
    return columns


def _warn_of_slow_limit(solver: Solver, samples: FloatArray, columns: Columns) -> None:
    """A lower level is held in check by the examples on the margin, and at its bound the hinge has none."""
    model, levels = solver.model, solver.levels
    if model.loss == BAYES or not levels.weight[levels.size == 0].any():
        return
    capped = math.isfinite(old_penalty(as_loss(model.loss), 1.0).upper)
    inside = (columns["support_fraction"] > 0.999) & np.isfinite(columns["C"]) & (samples > 0)
    if capped and np.any(columns["C"][inside] * columns["chi"][inside] < 1):
        warn(
            "At some points nearly every example has the weight C, and the limit N → ∞ is then approached so "
            "slowly that it misses real training at any practical N. Give N, or raise C."
        )


def warn_of_misses(model: Model, scale: Scale, largest_m: float) -> None:
    N = scale.N
    if N is not None and N < _SMALLEST_TRUSTED_N:
        warn(
            f"The theory treats fields as Gaussian, and misses real training for N < {_SMALLEST_TRUSTED_N}. "
            "Check it with simulate."
        )
    elif N is not None and model.spectrum is None and N < 1000 and largest_m > 2.0**N / 16:
        warn(
            f"The theory treats inputs as distinct, and misses real training for m > 2^N/16 = {2.0**N / 16:.6g}."
        )
