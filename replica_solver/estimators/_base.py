"""What the estimators share: choosing the parameters, fitting columns of targets, and predicting."""

import warnings
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, validate_data

from replica_solver.api.data._machine import Family, default_widths, family_of, warn_of_edges
from replica_solver.core._checks import choice, number_list
from replica_solver.core._errors import InputError, NotConvergedError
from replica_solver.core._types import FloatArray
from replica_solver.model._kernel import Kernel, KernelLike
from replica_solver.model._kernel_choice import as_kernel
from replica_solver.model._learner import Learner
from replica_solver.model._row_kernels import row_kernel
from replica_solver.realdata._gram import require_kernel
from replica_solver.realdata._pool import Pool, make_pool
from replica_solver.realdata.fits._grid import CRITERIA, ESTIMATE, score_grid
from replica_solver.realdata.fits._left_out import leave_out
from replica_solver.realdata.fits._machines import PoolTrainer
from replica_solver.realdata.fits._row_fit import RowFit
from replica_solver.training._rows import blocks, checked_gram

AUTO = "auto"


def kernel_of(kernel: KernelLike, l2: float | None, X: FloatArray) -> Kernel:
    """`linear` is x·x′ here, as everywhere in scikit-learn."""
    if kernel == "linear" and l2 is None:
        return as_kernel(f"poly:0,{X.shape[1]}")
    return row_kernel(kernel, l2, X)


def _is_auto(value: object) -> bool:
    return isinstance(value, str) and value == AUTO


class KernelMachine(BaseEstimator):  # type: ignore[misc]
    """What is fitted is plain numbers and arrays, so that a pickle outlives the private code."""

    _learner_name: ClassVar[str]
    _metric: ClassVar[str]
    kernel: KernelLike
    l2: Any

    def _widths(self, X: FloatArray) -> list[float | None]:
        if self.kernel != "rbf":
            if self.l2 is not None:
                raise InputError("l2", "is the width of the kernel rbf; leave it at None with any other")
            return [None]
        spread = float(X.var(axis=0).sum()) or 1.0  # the number of features, if they are z-scored
        if not 1e-10 < spread < 1e90:
            raise InputError("X", f"its total variance is {spread:.3g}; standardise its columns")
        if self.l2 is None:
            return [2 * spread]
        return list(
            (spread * default_widths(2) if _is_auto(self.l2) else number_list("l2", self.l2)).tolist()
        )

    def _family(self, pool: Pool) -> Family:
        return family_of(pool.classes, learner=self._learner_name)

    def _choose(self, pool: Pool, family: Family) -> tuple[float | None, float]:
        """The width and the strength: those given, or the best of the candidates."""
        given = getattr(self, family.option)
        if given is None:
            raise InputError(family.option, "must be a number, a list of candidates or 'auto'; got None")
        widths, strengths = self._widths(pool.X), family.strengths(None if _is_auto(given) else given)
        criterion = choice("criterion", getattr(self, "criterion", ESTIMATE), CRITERIA)
        i = j = 0
        if len(widths) * len(strengths) > 1:
            kernels = [kernel_of(self.kernel, width, pool.X) for width in widths]
            learner = family.learner(kernels[0], strengths[0])
            i, j = score_grid(pool, learner, kernels, family.as_C(strengths), self._metric).best(criterion)
            warn_of_edges({"l2": (np.array(widths, dtype=np.float64), i), family.option: (strengths, j)})
        return widths[i], float(strengths[j])

    def _learner(self, pool: Pool) -> Learner:
        family = self._family(pool)
        return family.learner(kernel_of(self.kernel, self.l2_, pool.X), getattr(self, f"{family.option}_"))

    def _fit_targets(self, X: FloatArray, y: FloatArray, classes: int) -> FloatArray:
        """Returns the left-out fields, with a column for each class if there are more than two."""
        pool = make_pool(X, y, classes)
        family = self._family(pool)
        self.l2_, strength = self._choose(pool, family)
        setattr(self, f"{family.option}_", strength)
        fit = _fit(pool, self._learner(pool))
        coefficients, left_out = (
            pool.in_source_order(rows.T if classes > 2 else rows[0])
            for rows in (fit.coefficients, fit.left_out)
        )
        self.support_ = np.flatnonzero(coefficients.reshape(len(X), -1).any(axis=1))
        self.support_vectors_, self.dual_coef_ = X[self.support_], coefficients[self.support_]
        return left_out

    def _fields(self, X: Any) -> FloatArray:
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float64, reset=False)
        kernel, support = kernel_of(self.kernel, self.l2_, X), self.support_vectors_
        if not len(support):
            return np.zeros((len(X), *self.dual_coef_.shape[1:]))
        parts = [
            self.dual_coef_.T @ checked_gram(kernel, support, X[rows])
            for rows in blocks(len(X), len(support))
        ]
        return np.concatenate(parts, axis=-1).T


def _fit(pool: Pool, learner: Learner) -> RowFit:
    require_kernel(learner.kernel, pool.X)
    try:
        return leave_out(pool, learner)
    except NotConvergedError as error:
        warnings.warn(str(error), ConvergenceWarning, stacklevel=5)
    trainer, machines = PoolTrainer(pool, learner), []
    for contest in trainer.contests:
        try:
            machines.append(trainer.solve(contest, pool.class_weights(learner)))
        except NotConvergedError as error:
            machines.append(error.fit)
    return trainer.row_fit(machines, np.full((len(machines), len(pool)), np.nan))
