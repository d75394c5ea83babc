"""One fit, with the prediction that each row would get if it were left out."""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from replica_solver.core._types import FloatArray, IntArray

_ISOLATED = 1e-8


class RowFit(NamedTuple):
    """f = Σ coefficients[j]·K(·, xⱼ). The first three have the shape of y."""

    coefficients: FloatArray
    fitted: FloatArray
    left_out: FloatArray
    log_det: float = math.nan  # of K + σ², for a GP


def inverse_diagonal(factor: FloatArray) -> FloatArray:
    """The diagonal of (LLᵀ)⁻¹. L must be zero above its diagonal, and is overwritten."""
    inverse = lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]
    return np.asarray(np.einsum("ij,ij->j", inverse, inverse))


def isolated_rows(K: FloatArray) -> IntArray:
    """Rows so far from all others that their prediction, and its sign, would drown in y − (y − f)."""
    diagonal = K.diagonal()
    candidates = np.flatnonzero(np.abs(K.sum(axis=1) - diagonal) <= _ISOLATED * diagonal)
    return candidates[[np.abs(K[i]).sum() <= (1 + _ISOLATED) * diagonal[i] for i in candidates]]


def from_others(K: FloatArray, rows: IntArray, coefficients: FloatArray) -> FloatArray:
    block = K[rows]
    block[np.arange(len(rows)), rows] = 0.0
    return block @ coefficients
