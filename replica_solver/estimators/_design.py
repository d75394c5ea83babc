"""An estimator taken apart: the steps that make features, and the machine at its end."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, clone
from sklearn.dummy import DummyClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import _safe_indexing, check_array, get_tags

from replica_solver.core._types import FloatArray, IntArray
from replica_solver.estimators._translation import Twin, UntranslatedError
from replica_solver.model._kernel import Kernel
from replica_solver.model._row_kernels import PRECOMPUTED

_MOST_CELLS = 50_000_000  # of a sparse matrix that is filled in


class StepError(Exception):
    """A step raised on a part of the rows."""


def take_apart(estimator: Any) -> tuple[list[Any], Any]:
    """The steps of a pipeline, nested or not, and its last."""
    steps: list[Any] = []
    while type(estimator) is Pipeline:  # A subclass may resample rows, or do anything else.
        *earlier, estimator = [step for _, step in estimator.steps]
        steps += [step for step in earlier if step is not None and not isinstance(step, str)]
    return steps, estimator


def dense(features: Any) -> FloatArray:
    if sparse.issparse(features):
        if features.shape[0] * features.shape[1] > _MOST_CELLS:
            raise UntranslatedError("The sparse features are too many to be filled in")
        features = features.toarray()
    if (
        type(features) is np.ndarray
        and features.dtype == np.float64
        and features.ndim == 2
        and np.isfinite(features).all()
    ):
        return features  # scikit-learn's check takes as long as a small fit.
    return np.asarray(check_array(features, dtype=np.float64))


class _QuickScaler(BaseEstimator):  # type: ignore[misc]
    """A StandardScaler for checked arrays. The checks of scikit-learn's take longer than a small fit."""

    def __init__(self, with_mean: bool, with_std: bool) -> None:
        self.with_mean, self.with_std = with_mean, with_std

    def __sklearn_clone__(self) -> Self:
        return type(self)(self.with_mean, self.with_std)

    def fit(self, X: FloatArray, y: Any) -> Self:
        mean = X.sum(axis=0) / len(X)
        centred = X - mean
        deviation = np.sqrt(np.einsum("ij,ij->j", centred, centred) / len(X))
        varies = deviation > len(X) * np.finfo(np.float64).eps * np.abs(
            mean
        )  # by more than its mean's rounding
        self._shift, self._factor = (
            mean * self.with_mean,
            1 / np.where(varies & self.with_std, deviation, 1.0),
        )
        return self

    def transform(self, X: FloatArray) -> FloatArray:
        shifted = X - self._shift
        shifted *= self._factor
        return np.asarray(shifted)


@dataclass(frozen=True, eq=False)
class Design:
    """What is fitted on a training set: the steps, then `twin` if there is one, and else `machine`."""

    steps: list[Any]
    machine: Any
    X: Any
    y: Any
    classes: int
    twin: Twin | None = None

    def features(self, train: IntArray, rows: IntArray | None = None) -> tuple[Any, Any]:
        """Of a training set, and of these other rows or else of all, by steps that know the training set alone."""
        learnt, others = self._copy_of(train), self._copy_of(rows)
        if self._is_pairwise:
            learnt, others = (_safe_indexing(part, train, axis=1) for part in (learnt, others))
        try:
            for step in map(clone, self.steps):
                learnt, others = _fit_transform(step, learnt, self.y[train]), step.transform(others)
        except ValueError as error:
            raise StepError(str(error)) from error
        return (learnt, others) if self.twin is None or not self.steps else (dense(learnt), dense(others))

    def _copy_of(self, rows: IntArray | None) -> Any:
        """Some rows, or all. A step with `copy=False` overwrites what it is given."""
        rows = np.arange(len(self.y)) if rows is None else rows
        return self.X[rows] if type(self.X) is np.ndarray else _safe_indexing(self.X, rows)

    def kernel_of(self, learnt: FloatArray) -> Kernel:
        """The twin's, for a training set with these features."""
        assert self.twin is not None
        machine = self.twin(learnt)
        return machine._kernel_at(machine._widths(learnt)[0], learnt)

    def fitted(self, features: Any, train: IntArray) -> Any:
        y = self.y[train]
        if self.classes and np.all(y == y[0]):
            return DummyClassifier().fit(features, y)
        if self.twin is None:
            return clone(self.machine).fit(features, y)
        (machine := self.twin(features))._train(features, y)
        return machine

    @cached_property
    def _is_pairwise(self) -> bool:
        return bool(get_tags([*self.steps, self.machine][0]).input_tags.pairwise)

    @cached_property
    def on_all_rows(self) -> Any:
        """The features from steps that were fitted on the whole table."""
        return self._transformed(self.y)

    def _transformed(self, y: Any) -> Any:
        X = self._copy_of(None) if self.steps else self.X
        for step in self.steps:
            X = _fit_transform(clone(step), X, y)
        return X

    @cached_property
    def learns_from_y(self) -> bool:
        """Or is random. Such steps would leak the targets if they were fitted on all rows."""
        if not self.steps:
            return False
        one, other = self.on_all_rows, self._transformed(np.random.default_rng(0).permutation(self.y))
        if np.shape(one) != np.shape(other):
            return True
        if sparse.issparse(one) and sparse.issparse(other):
            return bool((one != other).nnz)
        return not np.array_equal(one, other)

    def with_twin(self, twin: Twin) -> "Design":
        """A twin takes checked arrays."""
        if self.steps and getattr(self.machine, "kernel", None) == PRECOMPUTED:
            raise UntranslatedError("The theory does not cover a kernel that a step of the pipeline computes")
        if any(type(step) is not StandardScaler for step in self.steps):
            return replace(self, twin=twin)
        steps = [_QuickScaler(step.with_mean, step.with_std) for step in self.steps]
        return replace(self, twin=twin, steps=steps, X=np.ascontiguousarray(dense(self.X)))


def _fit_transform(step: Any, X: Any, y: Any) -> Any:
    return step.fit_transform(X, y) if hasattr(step, "fit_transform") else step.fit(X, y).transform(X)
