"""scikit-learn's `learning_curve`, answered by the field equations."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone, is_classifier
from sklearn.dummy import DummyClassifier
from sklearn.metrics import get_scorer
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_X_y

from replica_solver.core._checks import choice, number_list, whole
from replica_solver.core._errors import InputError, warn
from replica_solver.core._types import FloatArray, IntArray
from replica_solver.estimators._base import KernelMachine
from replica_solver.realdata._caveats import warn_of
from replica_solver.realdata._curve import THEORY, CurveMaker
from replica_solver.realdata._metrics import ABSOLUTE, SQUARED, ZERO_ONE
from replica_solver.realdata._pool import make_pool
from replica_solver.realdata.fits._splits import splits
from replica_solver.realdata.theory._misses import STIFF_CONFLICTS, has_stiff_conflicts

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

    The scores have one column, the mean over training sets. Where the theory does not apply, a warning says why,
    and the column is the mean of 50 random splits, which `random_state` determines.

    estimator: one of this module's, or a Pipeline that ends in one. Earlier steps that do not use y, and any
        parameter that the estimator chooses itself, are fitted once on all rows.
    train_sizes: counts, or floats up to 1, which are shares of all rows but one.
    scoring: "accuracy" for classes; "r2", "neg_mean_squared_error" or "neg_mean_absolute_error" otherwise.
    """
    machine, features, supervised = _last_step(clone(estimator), X, y)
    classes = bool(is_classifier(machine))
    scores = {"accuracy": ZERO_ONE} if classes else _REGRESSION_SCORES
    score = choice("scoring", next(iter(scores)) if scoring is None else scoring, scores)
    inputs, targets = check_X_y(features, y, dtype=np.float64, y_numeric=not classes)
    if score == "r2" and np.ptp(targets) == 0:
        raise InputError("y", "is constant, so it has no r2; take scoring='neg_mean_squared_error'")
    sizes, option = _sizes(train_sizes, len(targets) - 1), "C" if hasattr(machine, "C") else "sigma2"

    def resampled(reason: str, model: Any, rows: Any) -> tuple[IntArray, FloatArray, FloatArray]:
        warn(f"{reason}, so this curve is the mean of {_RUNS} random splits.")
        means = np.array([_mean_scores(model, rows, targets, m, score, random_state) for m in sizes.tolist()])
        return sizes, means[:, :1], means[:, 1:]

    if supervised:
        return resampled("A step of the pipeline learns from y, or is random", estimator, X)
    machine.fit(inputs, targets).set_params(l2=machine.l2_, **{option: getattr(machine, f"{option}_")})
    if classes and len(machine.classes_) > 2:
        return resampled("The theory covers two classes", machine, inputs)
    outputs = np.where(targets == machine.classes_[1], 1.0, -1.0) if classes else targets.astype(np.float64)
    pool = make_pool(inputs, outputs, 2 * classes)
    learner = machine._learner(pool)
    if has_stiff_conflicts(pool, learner):
        return resampled(STIFF_CONFLICTS, machine, inputs)
    points = CurveMaker(pool, learner, scores[score]).points(sizes, THEORY).values()
    warn_of(caveat for point in points for caveat in point.caveats)
    errors = np.array([[point.training_error, point.error] for point in points]).T[..., None]
    train, test = 1 - errors if classes else 1 - errors / outputs.var() if score == "r2" else -errors
    return sizes, train, test


def _last_step(estimator: Any, X: Any, y: Any) -> tuple[Any, Any, bool]:
    """The machine, its inputs, and whether these change with y: fitted on all rows, they would leak it."""
    supervised = False
    while isinstance(estimator, Pipeline):
        if len(estimator) > 1:
            orders = (np.asarray(y), np.random.default_rng(0).permutation(np.asarray(y)))
            X, other = [clone(estimator[:-1]).fit_transform(X, targets) for targets in orders]
            supervised |= not np.array_equal(X, other)
        estimator = estimator[-1]
    if not isinstance(estimator, KernelMachine):
        raise InputError(
            "estimator", f"must be one of replica_solver.estimators; got {type(estimator).__name__}"
        )
    return estimator, X, supervised


def _sizes(train_sizes: Any, most: int) -> IntArray:
    shares = np.asarray(train_sizes).dtype.kind == "f"
    given = number_list("train_sizes", train_sizes, 0 if shares else 1, 1 if shares else most)
    return np.unique((np.maximum(given * most, 1) if shares else given).astype(np.int64))


def _mean_scores(model: Any, X: Any, y: Any, m: int, scoring: str, seed: int) -> FloatArray:
    rows, scorer, found = X.iloc if hasattr(X, "iloc") else np.asarray(X), get_scorer(scoring), []
    pool = make_pool(np.arange(len(y))[:, None], np.zeros(len(y)), 0)
    for times, tested in splits(pool, m, _RUNS, whole("random_state", seed)):
        split = train, _ = np.flatnonzero(times), np.flatnonzero(tested)
        one_class = is_classifier(model) and len(np.unique(y[train])) == 1
        fitted = (DummyClassifier() if one_class else clone(model)).fit(rows[train], y[train])
        found.append([scorer(fitted, rows[part], y[part]) for part in split])
    return np.asarray(np.mean(found, axis=0))
