"""scikit-learn's `learning_curve`, answered by the field equations."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn import model_selection
from sklearn.base import clone, is_classifier
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_X_y

from replica_solver.core._checks import choice, number_list
from replica_solver.core._errors import InputError, warn
from replica_solver.core._types import FloatArray, IntArray
from replica_solver.estimators._base import KernelMachine, kernel_of
from replica_solver.realdata._averages import Shortfall
from replica_solver.realdata._learner import Learner, strength_option
from replica_solver.realdata._metrics import ABSOLUTE, SQUARED, ZERO_ONE
from replica_solver.realdata._pool import make_pool
from replica_solver.realdata._pool_theory import PoolTheory, warn_of_misses
from replica_solver.realdata._sites import SUBSAMPLE

_REGRESSION_SCORES = {"r2": SQUARED, "neg_mean_squared_error": SQUARED, "neg_mean_absolute_error": ABSOLUTE}
_RUNS = 50


def learning_curve(
    estimator: Any,
    X: ArrayLike,
    y: ArrayLike,
    *,
    train_sizes: ArrayLike = (0.1, 0.3, 0.5, 0.7, 0.9),
    scoring: str | None = None,
    random_state: int = 0,
) -> tuple[IntArray, FloatArray, FloatArray]:
    """The sizes, and the expected training and test scores at each, as in scikit-learn.

    The scores have one column, the mean over training sets. The theory covers two classes; with more, the
    column is the mean of 50 random splits, which `random_state` determines.

    estimator: one of this module's, or a Pipeline that ends in one. The earlier steps, and any parameter
        that the estimator chooses itself, are fitted once on all rows.
    train_sizes: counts, or floats up to 1, which are shares of all rows but one.
    scoring: "accuracy" for classes; "r2", "neg_mean_squared_error" or "neg_mean_absolute_error" otherwise.
    """
    machine = clone(estimator)
    while isinstance(machine, Pipeline):
        X, machine = machine[:-1].fit_transform(X, y) if len(machine) > 1 else X, machine[-1]
    if not isinstance(machine, KernelMachine):
        raise InputError(
            "estimator", f"must be one of replica_solver.estimators; got {type(machine).__name__}"
        )
    classes = bool(is_classifier(machine))
    scores = {"accuracy": ZERO_ONE} if classes else _REGRESSION_SCORES
    scoring = choice("scoring", next(iter(scores)) if scoring is None else scoring, scores)
    inputs, targets = check_X_y(X, y, dtype=np.float64, y_numeric=not classes)
    sizes, option = _sizes(train_sizes, len(targets) - 1), strength_option(machine._learner_name)
    machine.fit(inputs, targets)
    strength = getattr(machine, f"{option}_")
    if classes and len(machine.classes_) > 2:
        warn(f"The theory covers two classes, so this curve is the mean of {_RUNS} random splits.")
        machine.set_params(l2=machine.l2_, **{option: strength})
        return sizes, *_resampled(machine, inputs, targets, sizes, random_state)

    outputs = np.where(targets == machine.classes_[1], 1.0, -1.0) if classes else targets.astype(np.float64)
    kernel, learner = (
        kernel_of(machine.kernel, machine.l2_, inputs.shape[1]),
        Learner(machine._learner_name, strength),
    )
    pool = make_pool(inputs, outputs, classes, kernel, standardise=False)
    warn_of_misses(pool, learner, SUBSAMPLE, int(sizes[0]))
    theory, errors = PoolTheory(pool, learner, SUBSAMPLE), np.empty((2, len(sizes), 1))
    for i, m in enumerate(sizes.tolist()):
        solution = theory.at(m)
        for side, trained in enumerate((True, False)):
            errors[side, i] = np.average(
                Shortfall(solution, trained).errors(scores[scoring]), weights=theory.sites.counts
            )
    if scoring == "r2" and outputs.var() == 0:
        raise InputError("y", "is constant, so it has no r2; take scoring='neg_mean_squared_error'")
    train, test = 1 - errors if classes else 1 - errors / outputs.var() if scoring == "r2" else -errors
    return sizes, train, test


def _sizes(train_sizes: Any, most: int) -> IntArray:
    shares = np.asarray(train_sizes).dtype.kind == "f"
    given = number_list("train_sizes", train_sizes, 0 if shares else 1, 1 if shares else most)
    return np.unique((np.maximum(given * most, 1) if shares else given).astype(np.int64))


def _resampled(
    machine: Any, X: FloatArray, y: Any, sizes: IntArray, seed: int
) -> tuple[FloatArray, FloatArray]:
    means = []
    for m in sizes.tolist():
        splits = model_selection.ShuffleSplit(_RUNS, train_size=m, test_size=len(y) - m, random_state=seed)
        found = model_selection.cross_validate(
            machine, X, y, cv=splits, return_train_score=True, error_score="raise"
        )
        means.append((found["train_score"].mean(), found["test_score"].mean()))
    train, test = np.transpose(means)[:, :, None]
    return train, test
