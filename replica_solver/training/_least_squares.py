"""The least-squares fit of least norm: the square loss without a ridge, where K may be singular.

Its violation is the largest part of a residual y − f that a function of the kernel could still remove.
"""

import numpy as np
from scipy.linalg import lapack

from replica_solver.core._types import FloatArray
from replica_solver.training._descent import MAX_STEPS, descend
from replica_solver.training._judge import Judge, Solution
from replica_solver.training._linalg import FACTOR_LIMIT, GRAM_LIMIT, not_a_kernel, solve_factored
from replica_solver.training._space import FeatureSpace, Space

DENSE_CELLS = 20_000_000
_EPSILON = float(np.finfo(np.float64).eps)


def least_squares(judge: Judge) -> Solution:
    space, y = judge.space, judge.problem.y
    everything = np.arange(len(y))
    if isinstance(space, FeatureSpace) and len(y) * space.dimension <= DENSE_CELLS:
        return _from_features(space, space.features(everything), y)
    if isinstance(space, FeatureSpace) and (len(y) > FACTOR_LIMIT or len(y) > space.dimension):
        return _from_products(space, y, judge.problem.tol)
    if len(y) > GRAM_LIMIT:
        descend(judge)
        return judge.best
    return _from_gram(judge, space.block(everything))


def _from_gram(judge: Judge, gram: FloatArray) -> Solution:
    """Cholesky's method with pivoting finds the rank, and features if it is not full."""
    y, largest = judge.problem.y, gram.diagonal().max()
    factor, pivots, rank, _ = lapack.dpstrf(gram.T, tol=max(len(y), 500) * _EPSILON * largest, lower=True)
    if rank == len(y):
        coefficients = np.empty(len(y))
        coefficients[pivots - 1] = solve_factored(factor, y[pivots - 1])
        return judge.check(coefficients, "least squares")
    features = np.tril(factor[:, :rank])[np.argsort(pivots)]
    del factor
    if (gram.diagonal() - np.einsum("ij,ij->i", features, features)).min() < -1e-6 * largest:
        raise not_a_kernel()
    return _from_features(judge.space, features, y)


def _from_features(space: Space, features: FloatArray, y: FloatArray) -> Solution:
    """c = U S⁻² Uᵀy, where Φ = USVᵀ."""
    basis, values, _ = np.linalg.svd(features, full_matrices=False)
    kept = values > max(features.shape) * _EPSILON * values.max(initial=0.0)
    basis, values = basis[:, kept], values[kept]
    coefficients = basis @ (y @ basis / values**2)
    fields = space.apply(coefficients)
    violation = float(np.abs(basis @ ((y - fields) @ basis)).max())
    return Solution(coefficients, fields, violation, f"{space.method}, least squares")


def _from_products(space: FeatureSpace, y: FloatArray, tol: float) -> Solution:
    """LSQR finds the weights, then the coefficients that give them, then what is left to fit."""
    from scipy.sparse.linalg import LinearOperator, lsqr

    size = space.dimension
    features = LinearOperator((len(y), size), matvec=space.fields, rmatvec=space.lift, dtype=np.float64)

    def solve(operator: LinearOperator, right: FloatArray) -> FloatArray:
        accuracy = 1e-7 * tol / (np.abs(y).max() or 1.0)
        return np.asarray(
            lsqr(operator, right, atol=accuracy, btol=accuracy, conlim=0, iter_lim=MAX_STEPS)[0]
        )

    coefficients = solve(features.T, solve(features, y))
    fields = space.apply(coefficients)
    violation = float(np.abs(space.fields(solve(features, y - fields))).max())
    return Solution(coefficients, fields, violation, f"{space.method}, least squares")
