"""One fit on a Gram matrix, with the prediction that each row would get if it were left out."""

import math
from typing import NamedTuple

import numpy as np
from scipy import linalg
from scipy.linalg import lapack

from replica_solver.core._errors import InputError
from replica_solver.core._types import FloatArray, IntArray
from replica_solver.realdata._learner import SVM, Learner
from replica_solver.training._gram import solve_gram
from replica_solver.training._linalg import cholesky, solve_factored

TOLERANCE = 1e-6  # of the SVM's margins, where the set of support vectors matters
_JITTER = 1e-12  # on the diagonal of K_SS, which repeated inputs make singular
_ISOLATED = 1e-8


class RowFit(NamedTuple):
    """f = Σ coefficients[j]·K(·, xⱼ). The first three have the shape of y."""

    coefficients: FloatArray
    fitted: FloatArray
    left_out: FloatArray
    log_det: float = math.nan  # of K + σ², for a GP


def fit_rows(K: FloatArray, y: FloatArray, learner: Learner) -> RowFit:
    return gp_fit(K, y, learner.strength) if learner.is_gp else svm_fit(K, y, learner.strength)


def gp_factor(K: FloatArray, sigma2: float) -> FloatArray:
    """The lower Cholesky factor of K + σ²."""
    shifted = K.copy()
    shifted.ravel()[:: len(K) + 1] += sigma2
    factor, failed = lapack.dpotrf(shifted.T, lower=True, overwrite_a=True)
    if failed:
        raise InputError("sigma2", f"{sigma2:g} is lost in the rounding of this kernel's matrix; raise it")
    return np.asarray(factor)


def _inverse_diagonal(factor: FloatArray) -> FloatArray:
    """The diagonal of (LLᵀ)⁻¹. L must be zero above its diagonal, and is overwritten."""
    inverse = lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]
    return np.asarray(np.einsum("ij,ij->j", inverse, inverse))


def gp_fit(K: FloatArray, y: FloatArray, sigma2: float) -> RowFit:
    """Eq. (9) as yᵢ − (Wy)ᵢ/Wᵢᵢ with W = (K + σ²)⁻¹, which is exact. y may have several columns."""
    factor = gp_factor(K, sigma2)
    coefficients = solve_factored(factor, y)
    log_det = 2 * float(np.log(factor.diagonal()).sum())
    return _gp_rows(K, _isolated(K), y, sigma2, coefficients, _inverse_diagonal(factor), log_det)


def gp_path(K: FloatArray, y: FloatArray, sigma2s: FloatArray) -> list[RowFit]:
    """`gp_fit` for each σ², from one eigendecomposition."""
    if len(sigma2s) <= 3:  # It costs about four Cholesky inversions.
        return [gp_fit(K, y, sigma2) for sigma2 in sigma2s]
    values, vectors = linalg.eigh(K, driver="evd", check_finite=False)
    shifted = np.maximum(values, 0.0) + sigma2s[:, None]
    projected, isolated = y.T @ vectors, _isolated(K)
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
    left_out[isolated] = _from_others(K, isolated, coefficients)
    return RowFit(coefficients, y - sigma2 * coefficients, left_out, log_det)


def _isolated(K: FloatArray) -> IntArray:
    """Rows so far from all others that their prediction, and its sign, would drown in y − (y − f)."""
    diagonal = K.diagonal()
    candidates = np.flatnonzero(np.abs(K.sum(axis=1) - diagonal) <= _ISOLATED * diagonal)
    return candidates[[np.abs(K[i]).sum() <= (1 + _ISOLATED) * diagonal[i] for i in candidates]]


def _from_others(K: FloatArray, rows: IntArray, coefficients: FloatArray) -> FloatArray:
    block = K[rows]
    block[np.arange(len(rows)), rows] = 0.0
    return block @ coefficients


def negative_log_evidence(fit: RowFit, y: FloatArray, profiled: bool = False) -> float:
    """−ln Z of a GP. `profiled` first scales K and σ² by the common factor that maximises Z."""
    quadratic, log_det = float(np.vdot(y, fit.coefficients)), fit.log_det * y.size / len(y)
    if profiled:
        quadratic = y.size * (1 + math.log(max(quadratic / y.size, 1e-300)))
    return (quadratic + log_det + y.size * math.log(2 * math.pi)) / 2


def margin_factor(K_SS: FloatArray) -> FloatArray:
    return np.asfortranarray(np.tril(cholesky(K_SS, _JITTER * K_SS.diagonal())))


def response(factor: FloatArray, cross: FloatArray, diagonal: FloatArray) -> FloatArray:
    """χ(x) = K(x, x) − k(x)ᵀ(LLᵀ)⁻¹k(x), where k(x) is a row of `cross`."""
    if not len(factor):
        return diagonal
    half = lapack.dtrtrs(factor, cross.T, lower=True)[0]
    return np.asarray(np.maximum(diagonal - np.einsum("ij,ij->j", half, half), _JITTER * diagonal))


def svm_fit(K: FloatArray, y: FloatArray, C: float) -> RowFit:
    """The SVM's analogue of Eq. (9), f̃ᵢ = f(xᵢ) − yᵢαᵢχᵢ. It is exact if no other row changes its role.

    Repeated rows share their weight, and lose only what their twins cannot take over.
    Raises NotSeparableError and NotConvergedError as `solve_gram` does.
    """
    first = _first_twins(K, y)
    counts = np.bincount(first, minlength=len(y))
    own = np.abs(solve_gram(K, y, Learner(SVM, C).penalty, TOLERANCE))
    alpha, capped = (np.bincount(first, weights, len(y)) for weights in (own, own >= C))
    free = np.flatnonzero((alpha > 0) & (capped < counts))
    bound = np.flatnonzero((alpha > 0) & (capped == counts))
    chi = np.zeros(len(y))
    factor = margin_factor(K[np.ix_(free, free)]) if free.size else np.empty((0, 0))
    chi[bound] = response(factor, K[np.ix_(bound, free)], K.diagonal()[bound])
    if free.size:
        exact = alpha[free] + y[free] * solve_factored(factor, (y - K @ (y * alpha))[free])
        if np.all((exact > 0) & (exact <= C * counts[free])):
            alpha[free] = exact
        chi[free] = 1 / _inverse_diagonal(factor)
    fitted = K @ (y * alpha)
    spare = np.where(counts > 1, C, 0.0) * np.maximum(counts - 1, 1)
    left_out = fitted - y * (np.maximum(alpha - spare, 0.0) * chi)[first]
    coefficients = y * alpha[first] / counts[first]
    isolated = _isolated(K)
    left_out[isolated] = _from_others(K, isolated, coefficients)
    return RowFit(coefficients, fitted, left_out)


def _first_twins(K: FloatArray, y: FloatArray) -> IntArray:
    """For each row, the first that has the same label and, to rounding, the same place in feature space."""
    reach = K.diagonal() * (0.5 - 1e-14)
    first = np.empty(len(y), dtype=np.int64)
    for start in range(0, len(y), 128):
        rows, before = slice(start, start + 128), slice(start + 128)
        same = (K[rows, before] - reach[before] >= reach[rows, None]) & (y[rows, None] == y[before])
        first[rows] = same.argmax(axis=1)
    while not np.array_equal(first, first[first]):
        first = first[first]
    return first


def svm_refits(K: FloatArray, y: FloatArray, C: float, fit: RowFit) -> FloatArray:
    """Exact leave-one-out predictions: one more fit for each support vector."""
    left_out, penalty = fit.fitted.copy(), Learner(SVM, C).penalty
    for row in np.flatnonzero(fit.coefficients):
        others = np.delete(np.arange(len(y)), row)
        left_out[row] = K[row, others] @ solve_gram(K[others][:, others], y[others], penalty, TOLERANCE)
    return left_out
