"""What follows from a solution."""

import math

import numpy as np

from replica_solver.core._jit import compiled
from replica_solver.core._types import FloatArray
from replica_solver.model._legacy import Penalty, derivatives
from replica_solver.saddle._errors import log_errors, probability_below
from replica_solver.saddle._field import Field
from replica_solver.saddle._levels import Levels, level_response, level_sums
from replica_solver.saddle._state import RESIDUAL, read_state

_SCALARS = (
    "residual",
    "error",
    "log_error",
    "clean_error",
    "training_error",
    "support_fraction",
    "norm2_per_example",
    "R",
    "q",
    "sigma",
    "chi",
)
_FIRST_COSINE = len(_SCALARS)


def empty_table(points: int, cosines: int) -> tuple[FloatArray, dict[str, FloatArray]]:
    """A table of NaN with one row per observable, and its rows by name."""
    names = [*_SCALARS, *(f"cosine_{level + 1}" for level in range(cosines)), "C"]
    table = np.full((len(names), points), math.nan)
    return table, dict(zip(names, table, strict=True))


@compiled()
def _pull_at_zero(penalty: Penalty) -> float:
    """g of an example whose margin after training is 0: so prox(t) < 0 means t < −χ·g."""
    if penalty.smooth:
        return -penalty.C * derivatives(penalty, 0.0)[0]
    return min(1 / penalty.ridge, penalty.upper)


@compiled()
def observe(
    field: Field,
    levels: Levels,
    penalty: Penalty,
    regression: bool,
    samples: FloatArray,
    rows: FloatArray,
    table: FloatArray,
) -> None:
    """Fill the table's column for each solved row."""
    for i in range(len(samples)):
        state, c, d = read_state(rows[i]), rows[i, 5], rows[i, 6]
        if math.isnan(state.R):
            continue
        if regression:
            clean = state.shortfall**2 + state.sigma**2
            error = clean + field.noise**2
            log_error, training, support = math.log(error), error * (penalty.ridge * c) ** 2, math.nan
        else:
            log_error, log_clean = log_errors(field, state.R, state.sigma)
            error, clean = math.exp(log_error), math.exp(log_clean)
            training = probability_below(field, state, 1 + state.chi * _pull_at_zero(penalty))
            support = probability_below(field, state, 0.0)
        r = state.R / level_sums(levels, samples[i], 0.0, c).learnt if state.R > 0 else 0.0
        norm = 0.0
        for n in range(len(levels.weight)):
            weight, share = levels.weight[n], levels.share[n]
            e, h = level_response(weight, levels.size[n] / samples[i], c)
            signal, scatter = r * r * share * h if r and share else 0.0, d * weight * e
            norm += (signal + scatter) * e  # ‖w_l‖²/m, while q_l = (signal + scatter)·h
            if _FIRST_COSINE + n < len(table) - 1 and weight > 0 and share > 0:
                table[_FIRST_COSINE + n, i] = math.sqrt(signal / (signal + scatter)) if signal else 0.0
        q = state.R**2 + state.sigma**2
        values = (rows[i, RESIDUAL], error, log_error, clean, training, support, norm, state.R, q)
        for k, value in enumerate((*values, state.sigma, state.chi)):
            table[k, i] = value
