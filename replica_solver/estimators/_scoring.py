"""scikit-learn's scores. The common ones follow from a mean error over rows, which the theory gives."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.metrics import check_scoring, get_scorer_names

from replica_solver.core._errors import InputError, suggestion, warn
from replica_solver.core._types import FloatArray
from replica_solver.realdata._metrics import ABSOLUTE, BALANCED_ERROR, RATES, SQUARED, ZERO_ONE, row_errors
from replica_solver.realdata._pool import Pool
from replica_solver.realdata.fits._averaging import Average, Precision, SplitJudge, averaged, fewest_fits
from replica_solver.realdata.fits._splits import Split

# The standard errors of resampling: by our trainer, where it competes with the theory, and by a whole estimator.
PRECISION, _ROUGHER = Precision(rate=0.005, relative=0.01), Precision(rate=0.005, relative=0.02)

# The error of a row, and the score from its mean and the variance of y.
_FROM_ROWS: dict[str, tuple[str, Callable[[float, float], float]]] = {
    "accuracy": (ZERO_ONE, lambda error, _: 1 - error),
    "balanced_accuracy": (BALANCED_ERROR, lambda error, _: 1 - error),
    "r2": (SQUARED, lambda error, variance: 1 - error / variance),
    "neg_mean_squared_error": (SQUARED, lambda error, _: -error),
    "neg_root_mean_squared_error": (SQUARED, lambda error, _: -math.sqrt(error)),
    "neg_mean_absolute_error": (ABSOLUTE, lambda error, _: -error),
}
_BETWEEN_GROUPS = 0.2
_DEFAULTS = {ClassifierMixin.score: "accuracy", RegressorMixin.score: "r2"}
_OF_PROBABILITIES = ("log_loss", "brier", "_ovr", "_ovo")


class Scoring(NamedTuple):
    """What is averaged over training sets: the error `metric` of rows, or else the value of `scorer`."""

    name: str | None  # None for a user's function, or an estimator's own `score`
    metric: str | None
    scorer: Any
    precision: Precision = _ROUGHER

    @property
    def is_users(self) -> bool:
        return self.name is None and self.scorer is not _own_score

    @property
    def needs_probabilities(self) -> bool:
        return any(part in (self.name or "") for part in _OF_PROBABILITIES)

    def score(self, mean: float, pool: Pool) -> float:
        return _FROM_ROWS[str(self.name)][1](mean, float(pool.y.var())) if self.metric else mean

    def note_groups(self, pool: Pool) -> None:
        if self.name == "r2" and self.metric and pool.groups is not None:
            means = np.bincount(pool.units, pool.y) / np.bincount(pool.units)
            if (between := float(means[pool.units].var() / pool.y.var())) > _BETWEEN_GROUPS:
                warn(
                    f"r2 refers to the variance of the whole table, of which {between:.0%} lies between the groups. "
                    "scikit-learn takes that of each test part, and gives less; for that, pass make_scorer(r2_score)."
                )

    def aim(self, mean: float, pool: Pool) -> float:
        """The standard error at which resampling stops. Scores that are no errors lie on a scale up to 1."""
        if self.metric:
            return self.precision.aim(self.metric, mean, len(pool))
        unitless = self.name is not None and not self.name.startswith("neg_")
        return PRECISION.rate * max(abs(mean), 1) if unitless else PRECISION.relative * abs(mean)

    def errors(self, pool: Pool, predictions: FloatArray, split: Split) -> FloatArray:
        """Of each row. A balanced error weighs the classes of each part, unless the part may well lack one.

        As in `predict`, a field of 0 names the first of two classes.
        """
        decided = np.where(predictions > 0, 1.0, -1.0) if pool.classes == 2 else predictions
        errors = row_errors(pool, str(self.metric), decided)
        if self.metric == BALANCED_ERROR:
            usual = np.bincount(pool.labels) * pool.classes / len(pool)
            for part in (split.times > 0, split.tested)[: 1 + (2 * split.times.sum() <= len(pool))]:
                counts = np.bincount(labels := pool.labels[part])
                errors[part] *= usual[labels] * len(labels) / (np.count_nonzero(counts) * counts[labels])
        return errors

    def resampled(
        self, judge: SplitJudge, pool: Pool, m: int, seed: int, affordable: float = math.inf
    ) -> Average | None:
        """None as soon as it looks as if more fits remain than are affordable."""
        aim = partial(self.aim, pool=pool)
        found = averaged(judge, pool, m, seed, aim, fewest_fits(pool, m, self.metric in RATES), affordable)
        if found and found.undefined:
            warn(
                f"At m = {m:,} the score is undefined for {found.undefined} of {found.fits} splits, as when a part "
                "lacks a class. They are left out of the mean."
            )
        if found and found.se > 2 * aim(found.test) > 0:
            warn(
                f"At m = {m:,} the score varies so much between training sets that after {found.fits:,} of them "
                f"the mean has a standard error of {found.se / (abs(found.test) or math.nan):.0%}."
            )
        return found


def as_scoring(scoring: object, machine: Any, y: Any, classes: int) -> Scoring:
    if scoring is None:
        scoring = _DEFAULTS.get(getattr(type(machine), "score", None))
    if scoring is None or callable(scoring):
        return Scoring(None, None, scoring or _own_score)
    if not isinstance(scoring, str) or scoring not in get_scorer_names():
        hint = suggestion(scoring, get_scorer_names())
        raise InputError("scoring", f"must be a scikit-learn scorer or its name; got {scoring!r}{hint}")
    metric = _FROM_ROWS[scoring][0] if scoring in _FROM_ROWS and y.ndim == 1 else None
    if metric in RATES and not classes:
        raise InputError("scoring", f"{scoring} needs a classifier; take r2 or neg_mean_squared_error")
    if metric and (metric in RATES) == bool(classes):
        if scoring == "r2" and np.ptp(y.astype(np.float64)) == 0:
            raise InputError("y", "is constant, so it has no r2; take scoring='neg_mean_squared_error'")
        return Scoring(scoring, metric, None)
    return Scoring(scoring, None, check_scoring(machine, scoring))


def _own_score(model: Any, X: Any, y: Any) -> Any:
    return model.score(X, y)
