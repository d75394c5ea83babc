"""Eq. (9) and the evidence: the square loss, whose left-out predictions have a closed form.

With W = (K + diag σ²/w)⁻¹ the coefficients are c = Wy, and a block g of rows that is left out gets
y_g − W_gg⁻¹·c_g. An intercept takes W·11ᵀ·W/1ᵀW1 off W.
"""

import math

import numpy as np

from replica_solver.core._errors import InputError
from replica_solver.core._types import FloatArray, IntArray
from replica_solver.realdata._gram import require_memory, require_semidefinite
from replica_solver.realdata.fits._row_fit import DROWNED, RowFit, mend_isolated
from replica_solver.training._constant import Constant, variance_left
from replica_solver.training._linalg import factor_in_place, inverted_in_place


def least_squares_fits(
    K: FloatArray,
    Y: FloatArray,
    weights: FloatArray,
    sigma2s: FloatArray,
    constant: Constant,
    groups: IntArray | None = None,
) -> list[RowFit]:
    """A fit for each σ². Y has a row of targets for each machine."""
    by_cholesky = len(sigma2s) <= 3  # An eigendecomposition costs about four inversions.
    what = f"least squares on {len(K):,} rows"
    require_memory((1.2 if by_cholesky else 3) * K.size, what, "take a random part of the rows")
    if by_cholesky:
        inverses = (_factored(K, weights, sigma2) for sigma2 in sigma2s)
        parts = [_applied(*inverse, Y, constant, groups) for inverse in inverses]
    else:
        parts = [_applied(*_diagonalised(K, weights, sigma2s), Y, constant, groups)]
    coefficients, intercepts, lacks, log_dets = map(np.concatenate, zip(*parts, strict=True))
    left_out = Y - lacks
    if groups is None:
        faint = np.flatnonzero((np.abs(left_out) <= DROWNED * np.abs(Y).max()).any(axis=(0, 1)))
        mend_isolated(left_out, faint, K[faint], coefficients, constant)
    free = len(Y) * (len(K) - constant.rank)  # An intercept is integrated over, with a flat prior.
    return [
        RowFit(c, b, Y - c * (sigma2 / weights), out, *_evidences(np.vdot(Y, c), len(Y) * log_det, free))
        for sigma2, c, b, out, log_det in zip(
            sigma2s, coefficients, intercepts, left_out, log_dets, strict=True
        )
    ]


def _factored(K: FloatArray, weights: FloatArray, sigma2: float) -> tuple[FloatArray, FloatArray, FloatArray]:
    """(B, gains, −ln det W), where W = Bᵀ·diag(gain)·B for each row of gains."""
    if (factor := factor_in_place(K.copy(), sigma2 / weights)) is None:
        require_semidefinite(K, "this function")
        raise InputError("sigma2", f"{sigma2:g} is lost in the rounding of this kernel's matrix; raise it")
    log_det = 2 * np.log(factor.diagonal()).sum(keepdims=True)
    return inverted_in_place(factor), np.ones((1, len(K))), log_det


def _diagonalised(
    K: FloatArray, weights: FloatArray, sigma2s: FloatArray
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """As `_factored`, for all σ² at once."""
    root = np.sqrt(weights)
    values, vectors = np.linalg.eigh(K * np.outer(root, root))
    if values[0] < -1e-6 * values[-1]:
        require_semidefinite(K, "this function")
    shifted = np.maximum(values, 0.0) + sigma2s[:, None]
    vectors *= root[:, None]
    return vectors.T, 1 / shifted, np.log(shifted).sum(axis=1) - np.log(weights).sum()


def _applied(
    B: FloatArray,
    gains: FloatArray,
    log_dets: FloatArray,
    Y: FloatArray,
    constant: Constant,
    groups: IntArray | None,
) -> tuple[FloatArray, FloatArray, FloatArray, FloatArray]:
    """For each row of gains: c, the intercepts, y less its left-out prediction, and −ln det W. B is overwritten."""
    means = constant.absorbed(Y.T)  # A target far from 0 would otherwise cancel.
    sides = np.vstack([Y - means[:, None], np.ones(len(B))])
    solved = np.tensordot(gains[:, None] * (sides @ B.T), B, 1)
    unit = solved[:, -1]
    response = variance_left(constant.variance, total := unit.sum(axis=1, keepdims=True))
    shifts, border = response * solved[:, :-1].sum(axis=2), np.sqrt(response) * unit
    coefficients, intercepts = solved[:, :-1] - shifts[..., None] * unit[:, None], means + shifts
    log_dets = log_dets + constant.rank * np.log(total[:, 0])
    if groups is None:
        diagonals = gains @ np.square(B, out=B) - border**2
        return coefficients, intercepts, coefficients / diagonals[:, None], log_dets
    lacks = np.empty(coefficients.shape)
    for rows in np.split(np.argsort(groups), np.cumsum(np.bincount(groups))[:-1]):
        columns = B[:, rows]
        for gain, c, edge, lack in zip(gains, coefficients, border[:, rows], lacks, strict=True):
            lack[:, rows] = np.linalg.solve(
                (columns.T * gain) @ columns - np.outer(edge, edge), c[:, rows].T
            ).T
    return coefficients, intercepts, lacks, log_dets


def _evidences(quadratic: float, log_det: float, size: int) -> tuple[float, float]:
    """−ln Z = ½[yᵀWy − ln det W + m·ln 2π], and its minimum over a common factor of K and σ²."""
    rest = log_det + size * math.log(2 * math.pi)
    profiled = size * (1 + math.log(max(quadratic / max(size, 1), 1e-300)))
    return float(quadratic + rest) / 2, float(profiled + rest) / 2
