"""What the estimators share: choosing the parameters, fitting columns of targets, and predicting."""

import warnings
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, validate_data

from replica_solver.core._checks import choice, number_list
from replica_solver.core._errors import InputError, NotConvergedError
from replica_solver.core._types import FloatArray
from replica_solver.model._kernel import Kernel, KernelLike
from replica_solver.model._kernel_choice import as_kernel
from replica_solver.realdata._grid import (
    CRITERIA,
    ESTIMATE,
    default_widths,
    score_grid,
    strength_list,
    warn_of_edges,
)
from replica_solver.realdata._kernels import data_kernel
from replica_solver.realdata._learner import GP, Learner, strength_option
from replica_solver.realdata._one_fit import fit_rows, predict
from replica_solver.realdata._row_fit import RowFit

AUTO = "auto"


def kernel_of(kernel: KernelLike, l2: float | None, features: int) -> Kernel:
    """`linear` is x·x′ here, as everywhere in scikit-learn."""
    if kernel == "linear" and l2 is None:
        return as_kernel(f"poly:0,{features}")
    return data_kernel(kernel, l2, features)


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
            (spread * default_widths(1) if _is_auto(self.l2) else number_list("l2", self.l2)).tolist()
        )

    def _choose(self, X: FloatArray, y: FloatArray) -> tuple[float | None, float]:
        """The width and the strength: those given, or the best of the candidates."""
        option = strength_option(self._learner_name)
        given = getattr(self, option)
        if given is None:
            raise InputError(option, "must be a number, a list of candidates or 'auto'; got None")
        widths, strengths = (
            self._widths(X),
            strength_list(self._learner_name, None if _is_auto(given) else given),
        )
        criterion = choice("criterion", getattr(self, "criterion", ESTIMATE), CRITERIA)
        i = j = 0
        if len(widths) * len(strengths) > 1:
            kernels = [kernel_of(self.kernel, width, X.shape[1]) for width in widths]
            i, j = score_grid(X, y, kernels, self._learner_name, strengths, self._metric).best(criterion)
            warn_of_edges({"l2": (np.array(widths, dtype=np.float64), i), option: (strengths, j)})
        return widths[i], float(strengths[j])

    def _fit_targets(self, X: FloatArray, y: FloatArray) -> FloatArray:
        """Fit one target or a column for each. Returns the left-out predictions."""
        self.l2_, strength = self._choose(X, y)
        setattr(self, f"{strength_option(self._learner_name)}_", strength)
        kernel, learner = kernel_of(self.kernel, self.l2_, X.shape[1]), Learner(self._learner_name, strength)
        if learner.name == GP or y.ndim == 1:
            coefficients, _, left_out, _ = _fit(kernel, X, y, learner)
        else:
            fits = [_fit(kernel, X, np.ascontiguousarray(column), learner) for column in y.T]
            coefficients = np.column_stack([fit.coefficients for fit in fits])
            left_out = np.column_stack([fit.left_out for fit in fits])
        self.support_ = np.flatnonzero(coefficients.reshape(len(X), -1).any(axis=1))
        self.support_vectors_, self.dual_coef_ = X[self.support_], coefficients[self.support_]
        return left_out

    def _fields(self, X: Any) -> FloatArray:
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float64, reset=False)
        return predict(
            kernel_of(self.kernel, self.l2_, X.shape[1]), self.support_vectors_, self.dual_coef_, X
        )


def _fit(kernel: Kernel, X: FloatArray, y: FloatArray, learner: Learner) -> RowFit:
    try:
        return fit_rows(kernel, X, y, learner)
    except NotConvergedError as error:
        warnings.warn(str(error), ConvergenceWarning, stacklevel=5)
        best: RowFit = error.fit
        return best
