"""A GP on a Gram matrix: Eq. (9), and the evidence."""

import math

import numpy as np
from scipy.linalg import lapack

from replica_solver.core._errors import InputError
from replica_solver.core._types import FloatArray, IntArray
from replica_solver.realdata._row_fit import RowFit, from_others, inverse_diagonal, isolated_rows
from replica_solver.training._linalg import solve_factored


def gp_factor(K: FloatArray, sigma2: float) -> FloatArray:
    """The lower Cholesky factor of K + σ²."""
    shifted = K.copy()
    shifted.ravel()[:: len(K) + 1] += sigma2
    factor, failed = lapack.dpotrf(shifted.T, lower=True, overwrite_a=True)
    if failed:
        raise InputError("sigma2", f"{sigma2:g} is lost in the rounding of this kernel's matrix; raise it")
    return np.asarray(factor)


def gp_fit(K: FloatArray, y: FloatArray, sigma2: float) -> RowFit:
    """Eq. (9) as yᵢ − (Wy)ᵢ/Wᵢᵢ with W = (K + σ²)⁻¹, which is exact. y may have several columns."""
    factor = gp_factor(K, sigma2)
    coefficients = solve_factored(factor, y)
    log_det = 2 * float(np.log(factor.diagonal()).sum())
    return _gp_rows(K, isolated_rows(K), y, sigma2, coefficients, inverse_diagonal(factor), log_det)


def gp_path(K: FloatArray, y: FloatArray, sigma2s: FloatArray) -> list[RowFit]:
    """`gp_fit` for each σ², from one eigendecomposition."""
    if len(sigma2s) <= 3:  # It costs about four Cholesky inversions.
        return [gp_fit(K, y, sigma2) for sigma2 in sigma2s]
    values, vectors = np.linalg.eigh(K)
    shifted = np.maximum(values, 0.0) + sigma2s[:, None]
    projected, isolated = y.T @ vectors, isolated_rows(K)
    coefficients = np.tensordot(np.array([projected / row for row in shifted]), vectors, (-1, 1))
    diagonals = (1 / shifted) @ np.square(vectors, out=vectors).T
    return [
        _gp_rows(K, isolated, y, sigma2, c.T, diagonal, float(np.log(row).sum()))
        for sigma2, c, diagonal, row in zip(sigma2s, coefficients, diagonals, shifted, strict=True)
    ]


def _gp_rows(
    K: FloatArray,
    isolated: IntArray,
    y: FloatArray,
    sigma2: float,
    coefficients: FloatArray,
    diagonal: FloatArray,
    log_det: float,
) -> RowFit:
    left_out = y - (coefficients.T / diagonal).T
    left_out[isolated] = from_others(K, isolated, coefficients)
    return RowFit(coefficients, y - sigma2 * coefficients, left_out, log_det)


def negative_log_evidence(fit: RowFit, y: FloatArray, profiled: bool = False) -> float:
    """−ln Z of a GP. `profiled` first scales K and σ² by the common factor that maximises Z."""
    quadratic, log_det = float(np.vdot(y, fit.coefficients)), fit.log_det * y.size / len(y)
    if profiled:
        quadratic = y.size * (1 + math.log(max(quadratic / y.size, 1e-300)))
    return (quadratic + log_det + y.size * math.log(2 * math.pi)) / 2
