"""The whole estimator fitted anew on a training set."""

import math
from typing import Any

import numpy as np
from sklearn.utils import _safe_indexing

from replica_solver.core._types import FloatArray
from replica_solver.estimators._base import KernelMachine
from replica_solver.estimators._design import Design
from replica_solver.estimators._scoring import Scoring
from replica_solver.realdata._pool import Pool
from replica_solver.realdata.fits._splits import Split


def refitted(design: Design, scoring: Scoring, pool: Pool, split: Split) -> FloatArray:
    """Each row's error, or else the score of its part. The pool holds the targets and groups, in the user's order."""
    train, test = np.flatnonzero(split.times), np.flatnonzero(split.tested)
    learnt, features = design.features(train)
    model = design.fitted(learnt, train)
    if scoring.metric is None:
        scores = (
            _score(scoring, model, _safe_indexing(features, part), design.y[part]) for part in (test, train)
        )
        return np.where(split.tested, *scores)
    is_twin = design.twin is not None and isinstance(model, KernelMachine)  # Its features are checked.
    predictions = np.ravel(model._predictions(features) if is_twin else model.predict(features))
    if pool.classes:  # Only whether a class is right matters, so any other stands for a wrong one.
        predictions = np.where(predictions == design.y, pool.y, -pool.y - (pool.classes > 2))
    return scoring.errors(pool, predictions, split)


def _score(scoring: Scoring, model: Any, X: Any, y: Any) -> float:
    """Scores of probabilities and of ranks raise where the model and the rows do not have the same classes."""
    try:
        return float(scoring.scorer(model, X, y))
    except ValueError:
        if hasattr(model, "classes_") and not 1 < len(model.classes_) == len(np.unique(y)):
            return math.nan
        raise
