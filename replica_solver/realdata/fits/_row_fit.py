"""One fit on all rows, with the field that each row would get if it, or its group, were left out."""

import math
from typing import NamedTuple

import numpy as np

from replica_solver.core._types import FloatArray, IntArray

_ISOLATED = 1e-8


class RowFit(NamedTuple):
    """A row of each array for each contest, whose machine is f = Σ coefficients[j]·K(·, xⱼ) + intercept."""

    coefficients: FloatArray
    intercepts: FloatArray
    fitted: FloatArray
    left_out: FloatArray
    evidence: float = math.nan  # −ln Z of a GP
    profiled_evidence: float = math.nan  # the same, with K and σ² scaled by the factor that suits them best


def isolated_rows(K: FloatArray) -> IntArray:
    """Rows so far from all others that their prediction, and its sign, would drown in y − (y − f)."""
    diagonal = K.diagonal()
    candidates = np.flatnonzero(np.abs(K.sum(axis=1) - diagonal) <= _ISOLATED * diagonal)
    return candidates[[np.abs(K[i]).sum() <= (1 + _ISOLATED) * diagonal[i] for i in candidates]]


def from_others(K: FloatArray, rows: IntArray, coefficients: FloatArray) -> FloatArray:
    block = K[rows]
    block[np.arange(len(rows)), rows] = 0.0
    return coefficients @ block.T
