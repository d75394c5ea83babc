"""A point of the theory is one row of numbers. A RESIDUAL of NaN means that it is not solved."""

import math

import numpy as np

from replica_solver.core._jit import compiled
from replica_solver.core._types import FloatArray
from replica_solver.saddle._mean_field import two_sum

# What is given: the sample, ξ if the constant's fluctuation is taken out of σ, and the share of the constant's
# response that balanced weights spare. The last two are NaN where they are left out.
SAMPLE, XI, SPARED = 0, 1, 2
# The unknowns: ln σ, ln c, and from FIELD on the heads of R_0 … R_top, followed by their tails.
LOG_SIGMA, LOG_C, FIELD = 3, 4, 12
# What follows: χ, d, the d of the constant's own term, and of σ² the parts from that term and from the orders
# k ≥ 2. CONCENTRATION is Σ (d·h_l·b_l)²/n_l.
RESIDUAL, CHI, D, D_CONSTANT, CONSTANT_PART, HIGHER_PART, CONCENTRATION = range(5, 12)


def blank_rows(samples: FloatArray, top: int) -> FloatArray:
    rows = np.empty((len(samples), FIELD + 2 * (top + 1)))
    rows.fill(math.nan)
    rows[:, SAMPLE] = samples
    return rows


def heads(rows: FloatArray) -> FloatArray:
    """R_0 … R_top of each row."""
    return rows[..., FIELD : (rows.shape[-1] + FIELD) // 2]


@compiled(inner=True, allocates=False)
def add_to_field(row: FloatArray, order: int, change: float) -> None:
    head, tail = FIELD + order, (len(row) + FIELD) // 2 + order
    total, lost = two_sum(row[head], change)
    row[head], row[tail] = two_sum(total, row[tail] + lost)


def shrunk(row: FloatArray, factor: float) -> FloatArray:
    """The row of a machine whose f and C are this factor times the given one's."""
    row = row.copy()
    row[[LOG_SIGMA, LOG_C]] += math.log(factor)
    row[FIELD:] *= factor
    row[[D, CONSTANT_PART, HIGHER_PART, SPARED]] *= factor**2
    row[[D_CONSTANT, CONCENTRATION]] *= factor**4
    return row
