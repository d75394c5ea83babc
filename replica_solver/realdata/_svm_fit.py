"""An SVM on a Gram matrix: its response χ, and its analogue of Eq. (9)."""

import numpy as np
from scipy.linalg import lapack

from replica_solver.core._types import FloatArray, IntArray
from replica_solver.realdata._learner import SVM, Learner
from replica_solver.realdata._row_fit import RowFit, from_others, inverse_diagonal, isolated_rows
from replica_solver.training._gram import solve_gram
from replica_solver.training._linalg import cholesky, solve_factored

TOLERANCE = 1e-6  # of the SVM's margins, where the set of support vectors matters
_JITTER = 1e-12  # on the diagonal of K_SS, which repeated inputs make singular


def margin_factor(K_SS: FloatArray) -> FloatArray:
    return np.asfortranarray(np.tril(cholesky(K_SS, _JITTER * K_SS.diagonal())))


def response(factor: FloatArray, cross: FloatArray, diagonal: FloatArray) -> FloatArray:
    """χ(x) = K(x, x) − k(x)ᵀ(LLᵀ)⁻¹k(x), where k(x) is a row of `cross`."""
    if not len(factor):
        return diagonal
    half = lapack.dtrtrs(factor, cross.T, lower=True)[0]
    return np.asarray(np.maximum(diagonal - np.einsum("ij,ij->j", half, half), _JITTER * diagonal))


def svm_fit(K: FloatArray, y: FloatArray, C: float) -> RowFit:
    """Raises NotSeparableError and NotConvergedError as `solve_gram` does."""
    return svm_rows(K, y, C, solve_gram(K, y, Learner(SVM, C).penalty, TOLERANCE))


def svm_rows(K: FloatArray, y: FloatArray, C: float, trained: FloatArray) -> RowFit:
    """The SVM's analogue of Eq. (9), f̃ᵢ = f(xᵢ) − yᵢαᵢχᵢ. It is exact if no other row changes its role.

    Repeated rows share their weight, and lose only what their twins cannot take over.
    """
    first = _first_twins(K, y)
    counts = np.bincount(first, minlength=len(y))
    own = np.abs(trained)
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
        chi[free] = 1 / inverse_diagonal(factor)
    fitted = K @ (y * alpha)
    spare = np.where(counts > 1, C, 0.0) * np.maximum(counts - 1, 1)
    left_out = fitted - y * (np.maximum(alpha - spare, 0.0) * chi)[first]
    coefficients = y * alpha[first] / counts[first]
    isolated = isolated_rows(K)
    left_out[isolated] = from_others(K, isolated, coefficients)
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
