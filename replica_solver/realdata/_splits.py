"""Real training on random parts of a pool. It knows nothing of the field equations."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from replica_solver.core._progress import progress_bar
from replica_solver.core._types import FloatArray, IntArray
from replica_solver.realdata._gp_fit import gp_factor
from replica_solver.realdata._kernels import gram, require_memory
from replica_solver.realdata._learner import Learner
from replica_solver.realdata._metrics import Metric
from replica_solver.realdata._one_fit import GRAM_ROWS, predict
from replica_solver.realdata._pool import Pool
from replica_solver.realdata._sites import PAPER, SUBSAMPLE
from replica_solver.training._gram import solve_gram
from replica_solver.training._linalg import solve_factored


class Split(NamedTuple):
    train: IntArray
    test: IntArray


class Resampled(NamedTuple):
    error: float
    se: float
    row_errors: FloatArray  # each row's mean over the splits that tested it


def splits(rows: int, m: int, runs: int, seed: int, scheme: str = SUBSAMPLE) -> Iterator[Split]:
    """They depend on the seed and on m alone, so other learners and other lists of m see the same ones."""
    require_memory(2.2 * m * m, f"training on {m:,} rows", "take a smaller one", "m")
    random = np.random.default_rng([seed, m])
    with progress_bar(runs, f"resampling m = {m}") as bar:
        for _ in range(runs):
            train = random.choice(rows, m, replace=scheme != SUBSAMPLE)
            tested = np.ones(rows, dtype=bool)
            tested[train] = scheme == PAPER
            yield Split(train, np.flatnonzero(tested))
            bar.update(1)


def block(pool: Pool, rows: IntArray, columns: IntArray) -> FloatArray:
    if len(pool) <= GRAM_ROWS:
        return pool.gram.take(rows, axis=0).take(columns, axis=1)
    return gram(pool.kernel, pool.X[rows], None if rows is columns else pool.X[columns])


def predict_unseen(pool: Pool, learner: Learner, split: Split) -> FloatArray:
    K, y = block(pool, split.train, split.train), pool.y[split.train]
    if learner.is_gp:
        coefficients = solve_factored(gp_factor(K, learner.strength), y)
    else:
        coefficients = solve_gram(K, y, learner.penalty)
    used = np.flatnonzero(coefficients)
    if len(pool) <= GRAM_ROWS:
        return np.asarray(coefficients[used] @ pool.gram[split.train[used]])[split.test]
    return predict(pool.kernel, pool.X[split.train[used]], coefficients[used], pool.X[split.test])


def resample(
    pool: Pool, learner: Learner, metric: Metric, m: int, runs: int, seed: int, scheme: str = SUBSAMPLE
) -> Resampled:
    means, totals, counts = [], np.zeros(len(pool)), np.zeros(len(pool))
    for split in splits(len(pool), m, runs, seed, scheme):
        errors = pool.errors(metric, predict_unseen(pool, learner, split), split.test)
        means.append(errors.mean())
        totals[split.test] += errors
        counts[split.test] += 1
    return Resampled(*mean_and_se(means), totals / np.where(counts > 0, counts, math.nan))


def mean_and_se(values: list[float] | FloatArray) -> tuple[float, float]:
    unit = float(np.abs(values).max()) or 1.0  # Squares of squared errors can overflow.
    scaled = np.asarray(values) / unit
    return unit * float(scaled.mean()), unit * float(scaled.std(ddof=1)) / math.sqrt(len(scaled))
