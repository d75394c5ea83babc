"""The three estimators."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from replica_solver.api.data._machine import DEFAULT_C, DEFAULT_SIGMA2, GP, SVM
from replica_solver.core._errors import InputError
from replica_solver.core._types import FloatArray
from replica_solver.estimators._base import KernelMachine
from replica_solver.model._kernel import KernelLike
from replica_solver.realdata._metrics import SQUARED, ZERO_ONE
from replica_solver.realdata.fits._grid import ESTIMATE


class _Classifier(ClassifierMixin, KernelMachine):  # type: ignore[misc]
    _metric = ZERO_ONE

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Several classes are learnt one against the rest."""
        inputs, labels = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError("y", "holds only one class; at least two are needed")
        classes = len(self.classes_)
        self.loo_decision_ = self._fit_targets(
            inputs, 2.0 * codes - 1 if classes == 2 else 1.0 * codes, classes
        )
        self.loo_predictions_ = self._labels(self.loo_decision_)
        self.loo_error_ = float(np.mean(self.loo_predictions_ != labels))
        return self

    def _labels(self, fields: FloatArray) -> NDArray[Any]:
        return np.asarray(
            self.classes_[(fields > 0).astype(int) if fields.ndim == 1 else fields.argmax(axis=1)]
        )

    def decision_function(self, X: ArrayLike) -> FloatArray:
        """f(x), which is positive for `classes_[1]`; with several classes a column for each."""
        return self._fields(X)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        return self._labels(self._fields(X))


class SVMClassifier(_Classifier):
    """A kernel SVM without a bias term: it minimises ½‖f‖² + C·Σ max(0, 1 − y·f(x)).

    C: a number, `inf` for the hard margin, a list of candidates, or "auto".
    kernel: "rbf" is exp(−‖x − x′‖²/l2), and "linear" is x·x′. The others of `Model` have N = features.
    l2: the width of "rbf": a number, a list of candidates, or "auto". None is twice the total variance of X.

    After `fit`, `C_` and `l2_` are the values taken. `loo_predictions_`, `loo_decision_` and `loo_error_` say
    approximately how each row would fare if it were left out. `support_`, `support_vectors_` and `dual_coef_`
    give f = Σ dual_coef_·K(·, support_vectors_). A hard margin that does not exist raises NotSeparableError.
    """

    _learner_name = SVM

    def __init__(self, *, C: Any = DEFAULT_C, kernel: KernelLike = "rbf", l2: Any = None) -> None:
        self.C, self.kernel, self.l2 = C, kernel, l2


class _Process(KernelMachine):
    _learner_name = GP

    def __init__(
        self,
        *,
        sigma2: Any = DEFAULT_SIGMA2,
        kernel: KernelLike = "rbf",
        l2: Any = None,
        criterion: str = ESTIMATE,
    ) -> None:
        self.sigma2, self.kernel, self.l2, self.criterion = sigma2, kernel, l2, criterion


class GPClassifier(_Classifier, _Process):
    """A `GPRegressor` on labels ±1. Its attributes are those of `SVMClassifier`, with `sigma2_` for `C_`.

    Its leave-one-out values are exact.
    """


class GPRegressor(RegressorMixin, _Process):  # type: ignore[misc]
    """The posterior mean of a GP with prior mean 0, which is `KernelRidge(alpha=sigma2, gamma=1/l2)`.

    sigma2: the noise variance: a number, a list of candidates, or "auto".
    kernel, l2: as in `SVMClassifier`.
    criterion: what chooses among candidates: "estimate", "evidence" or "profiled-evidence".

    After `fit`, `sigma2_` and `l2_` are the values taken, `loo_predictions_` the exact leave-one-out
    predictions, and `loo_error_` their mean squared error. The target is not centred.
    """

    _metric = SQUARED

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        inputs, targets = validate_data(self, X, y, dtype=np.float64, y_numeric=True)
        self.loo_predictions_ = self._fit_targets(inputs, targets.astype(np.float64), 0)
        self.loo_error_ = float(np.mean((self.loo_predictions_ - targets) ** 2))
        return self

    def predict(self, X: ArrayLike) -> FloatArray:
        return self._fields(X)
