"""One fit on all rows of a pool, by the quickest way, and the fields that it gives."""

import warnings
from dataclasses import dataclass, fields, replace
from typing import NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from replica_solver.core._errors import NotConvergedError
from replica_solver.core._types import FloatArray
from replica_solver.model._kernel import Kernel
from replica_solver.model._learner import Learner
from replica_solver.realdata._pool import Pool
from replica_solver.realdata.fits._left_out import leave_out
from replica_solver.realdata.fits._machines import ACCEPTED, contests
from replica_solver.training._footprint import layout
from replica_solver.training._rows import RealRows, blocks, checked_gram
from replica_solver.training._solve import solve
from replica_solver.training._spaces import space_of

_TOLERANCE = 1e-6
_SATURATED = 1e6  # C times the variance of the features in their narrowest direction


@dataclass(frozen=True, eq=False, kw_only=True)
class _WeightedPool(Pool):
    factors: FloatArray

    def class_weights(self, learner: Learner, times: FloatArray | None = None) -> FloatArray:
        return self.factors[self.labels]


def with_factors(pool: Pool, factors: FloatArray) -> Pool:
    """The same rows, whose classes have these factors of C whatever the learner says."""
    return _WeightedPool(**{f.name: getattr(pool, f.name) for f in fields(pool) if f.init}, factors=factors)


class Machines(NamedTuple):
    """A row of each array for each contest. `left_out` is there if the fit gave it at no cost."""

    coefficients: FloatArray
    intercepts: FloatArray
    left_out: FloatArray | None = None


def fit_once(pool: Pool, learner: Learner) -> Machines:
    """Where training does not converge, a warning and the best machine found."""
    in_features = layout(len(pool), pool.X.shape[1], learner, False) in ("linear", "quadratic")
    if learner.penalty.is_linear and not (in_features or learner.is_balanced):
        fit = leave_out(pool, learner)  # One factorisation serves all contests and all left-out rows.
        return Machines(fit.coefficients, fit.intercepts, fit.left_out)
    machines, failure = _solved(pool, learner)
    if failure and (calmer := _same_at_smaller_C(pool, learner)):
        machines, failure = _solved(pool, calmer)
    if failure:
        warnings.warn(failure, ConvergenceWarning, stacklevel=5)
    return machines


def left_out_fields(pool: Pool, learner: Learner) -> FloatArray:
    """A row for each contest. Where training does not converge, a warning and NaN."""
    try:
        return leave_out(pool, _same_at_smaller_C(pool, learner) or learner).left_out
    except NotConvergedError as error:
        warnings.warn(f"No leave-one-out values: {error}", ConvergenceWarning, stacklevel=5)
        return np.full((len(contests(pool, learner)), len(pool)), np.nan)


def _solved(pool: Pool, learner: Learner) -> tuple[Machines, str]:
    """And why training did not converge, or nothing."""
    space, weights = space_of(learner, RealRows(pool.X)), pool.class_weights(learner)
    unweighted, sides = replace(learner, class_weight=1.0), contests(pool, learner)
    found, failure = Machines(np.zeros((len(sides), len(pool))), np.zeros(len(sides))), ""
    for n, (y, entered) in enumerate(sides):
        rows = np.flatnonzero(entered)
        part = space if entered.all() else space.take(rows)
        try:
            trained = solve(part, y[rows], unweighted, _TOLERANCE, weights=weights[rows], accept=ACCEPTED)
        except NotConvergedError as error:
            trained, failure = error.fit, str(error)
        found.coefficients[n, rows], found.intercepts[n] = trained.coefficients, trained.intercept
    return found, failure


def _same_at_smaller_C(pool: Pool, learner: Learner) -> Learner | None:
    """For a linear kernel on huge inputs, whose terms of the size C·K cancel to the last digit.

    Once C outweighs the norm in every direction of the features, the machine minimises the loss alone, and no
    longer depends on C. Two fits confirm that.
    """
    terms = learner.kernel.coefficients or ()
    if len(terms) != 2 or terms[0] or learner.penalty.is_hard:
        return None
    spreads = np.linalg.svd(pool.X - learner.intercept * pool.X.mean(axis=0), compute_uv=False)
    grips = learner.C * terms[1] * spreads**2 / pool.X.size
    weakest = float(grips[grips > 1 / _SATURATED**2].min(initial=np.inf))
    if not 10 * _SATURATED < weakest < np.inf:
        return None
    learners, found = [replace(learner, C=learner.C * times * _SATURATED / weakest) for times in (1, 10)], []
    for machines, failure in (_solved(pool, each) for each in learners):
        sums = kernel_sums(learner.kernel, pool.X, machines.coefficients.T, pool.X)
        found.append(np.nan if failure else sums + machines.intercepts)
    return learners[0] if np.abs(found[0] - found[1]).max() <= 1e-4 * np.ptp(pool.y) else None


def kernel_sums(kernel: Kernel, support: FloatArray, coefficients: FloatArray, X: FloatArray) -> FloatArray:
    """Σ coefficients[j]·K(x, support[j]) for each row x, a block at a time."""
    if not len(support):
        return np.zeros((len(X), *coefficients.shape[1:]))
    if len(terms := kernel.coefficients or ()) == 2:
        return np.asarray(
            terms[0] * coefficients.sum(axis=0) + terms[1] / X.shape[1] * X @ (support.T @ coefficients)
        )
    parts = [coefficients.T @ checked_gram(kernel, support, X[rows]) for rows in blocks(len(X), len(support))]
    return np.concatenate(parts, axis=-1).T
