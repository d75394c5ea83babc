"""The whole estimator fitted anew on a training set, and how far that moves its kernel."""

import math
from typing import Any

import numpy as np
from sklearn.utils import _safe_indexing

from replica_solver.core._types import FloatArray
from replica_solver.estimators._averaging import SplitScores
from replica_solver.estimators._base import KernelMachine
from replica_solver.estimators._design import Design
from replica_solver.estimators._scoring import Scoring
from replica_solver.realdata._pool import Pool
from replica_solver.realdata.fits._splits import Split, one_round

_PROBES, _PROBED_ROWS = 3, 100


def refitted(design: Design, scoring: Scoring, pool: Pool, split: Split) -> SplitScores:
    """The pool holds the targets and the groups, in the user's order."""
    train, test = np.flatnonzero(split.times), np.flatnonzero(split.tested)
    learnt, features = design.features(train)
    model = design.fitted(learnt, train)
    if scoring.metric is None:
        training, tested = (
            _score(scoring, model, _safe_indexing(features, part), design.y[part]) for part in (train, test)
        )
        return SplitScores(training, tested)
    is_twin = design.twin is not None and isinstance(
        model, KernelMachine
    )  # Its features are checked already.
    predictions = np.ravel(model._predictions(features) if is_twin else model.predict(features))
    if pool.classes:  # Only whether a class is right matters, so any other stands for a wrong one.
        predictions = np.where(predictions == design.y, pool.y, -pool.y - (pool.classes > 2))
    return SplitScores.of_rows(pool, scoring.metric, predictions, split)


def _score(scoring: Scoring, model: Any, X: Any, y: Any) -> float:
    """Scores of probabilities and of ranks raise where the model and the rows do not have the same classes."""
    try:
        return float(scoring.scorer(model, X, y))
    except ValueError:
        if hasattr(model, "classes_") and not 1 < len(model.classes_) == len(np.unique(y)):
            return math.nan
        raise


def drift(design: Design, whole: FloatArray, pool: Pool, m: int, seed: int) -> float:
    """By what share the kernel of a training set of m rows differs from that of the whole table.

    A scaler and `gamma="scale"` make it differ. `whole` holds the features from steps fitted on all rows.
    """
    assert design.twin is not None
    probed = np.random.default_rng(seed).permutation(len(pool))[:_PROBED_ROWS]

    def centred_gram(learnt: FloatArray, rows: FloatArray) -> FloatArray:
        machine = design.twin(learnt)  # type: ignore[misc]
        K = machine._kernel_at(machine._widths(learnt)[0], rows).gram(rows)
        return np.asarray(K - K.mean(axis=0) - K.mean(axis=1)[:, None] + K.mean())

    usual, changes = centred_gram(whole, whole[probed]), []
    for number in range(_PROBES):
        train = np.flatnonzero(next(one_round(pool, m, seed, number)).times)
        changes.append(np.sum((centred_gram(*design.features(train, probed)) - usual) ** 2))
    return math.sqrt(np.mean(changes) / (np.sum(usual**2) or 1.0))
