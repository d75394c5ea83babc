"""The capacity as training finds it: the mean sample size at which the examples cease to be separable."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from replica_solver.api._capacity import capacity
from replica_solver.api._experiment import Claim, Settings
from replica_solver.api._model import Model
from replica_solver.api._simulate import simulate
from replica_solver.core._formats import Columns
from replica_solver.experiments._study import follows

_AROUND = np.linspace(0.5, 1.7, 7)  # in units of the theory's capacity


def limit_capacity(model: Model) -> float:
    return float(capacity(model).alpha[0])


def trained_capacity(settings: Settings, series: str, model: Model, N: int) -> dict[str, Any]:
    """A row of the table. The mean of the last separable α is ∫ P(separable at α) dα."""
    theory = float(capacity(model, N=N).alpha[0])
    trained = simulate(model, N=N, alpha=theory * _AROUND, **replace(settings, test_size=1).execution)
    edges = np.convolve(trained.alpha, (0.5, 0.5), "valid")
    edges = np.concatenate([[2 * trained.alpha[0] - edges[0]], edges, [2 * trained.alpha[-1] - edges[-1]]])
    widths, separable = np.diff(edges), 1 - trained.not_separable / trained.runs
    # The sum is the integral only if the sizes span the whole transition, and every run has a verdict.
    spanned = separable[0] > 0.9 and separable[-1] < 0.1 and not trained.not_converged.any()
    return {
        "series": series,
        "N": N,
        "runs": settings.runs,
        "capacity_theory": theory,
        "capacity": edges[0] + widths @ separable if spanned else math.nan,
        "capacity_se": math.sqrt(widths**2 @ (separable * (1 - separable)) / (settings.runs - 1)),
    }


def boundary_claim(rows: Columns) -> Claim:
    return follows(
        "Training ceases to separate the examples at the theory's capacity",
        *(rows[name] for name in ("capacity_theory", "capacity", "capacity_se", "N")),
    )
