"""Random training sets, of single rows or of whole groups."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from replica_solver.core._progress import progress_bar
from replica_solver.core._types import BoolArray, FloatArray
from replica_solver.realdata._pool import PAPER, SUBSAMPLE, Pool

_LONGEST_ROUND = 100


class Split(NamedTuple):
    times: FloatArray  # how often each row is in the training set
    tested: BoolArray


def units_for(pool: Pool, m: int) -> int:
    """The number of rows, or of groups, in a training set of about m rows."""
    return min(max(round(m * pool.unit_count / len(pool)), 1), pool.unit_count - 1)


def mean_size(pool: Pool, m: int) -> int:
    """The size nearest to m that training sets have on average."""
    return round(units_for(pool, m) * len(pool) / pool.unit_count)


def splits(pool: Pool, m: int, runs: int, seed: int, scheme: str = SUBSAMPLE) -> Iterator[Split]:
    """They depend on the seed and on m alone, so other learners and other lists of m see the same ones."""
    random = np.random.default_rng([seed, m])
    with progress_bar(runs, f"resampling m = {m}") as bar:
        for _ in range(runs):
            drawn = random.choice(pool.unit_count, units_for(pool, m), replace=scheme != SUBSAMPLE)
            times = np.bincount(drawn, minlength=pool.unit_count).astype(np.float64)[pool.units]
            yield Split(times, (times == 0) | (scheme == PAPER))
            bar.update(1)


def overlap(pool: Pool, m: int) -> bool:
    """Whether two training sets share so many rows that the fit on one is a good start for the other."""
    return 3 * m > 2 * len(pool)


def round_length(pool: Pool, m: int) -> int:
    drawn = units_for(pool, m)
    spare = pool.unit_count - drawn
    return min(math.ceil(pool.unit_count / spare), _LONGEST_ROUND) if spare < drawn else 1


def one_round(pool: Pool, m: int, seed: int, number: int) -> Iterator[Split]:
    """Training sets whose test rows together cover the pool, as folds do. Each by itself is drawn uniformly.

    Where few rows are left for a test, chance in their choice is most of the noise, and that cancels here.
    """
    place = np.random.default_rng([seed, 0, number]).permutation(pool.unit_count)[pool.units]
    spare = pool.unit_count - units_for(pool, m)
    for fold in range(round_length(pool, m)):
        tested = (place - fold * spare) % pool.unit_count < spare
        yield Split((~tested).astype(np.float64), tested)


def mean_and_se(values: list[float] | FloatArray, weights: list[float] | None = None) -> tuple[float, float]:
    if len(values) == 1:
        return float(values[0]), 0.0
    unit = float(np.abs(values).max()) or 1.0  # Squares of squared errors can overflow.
    scaled = np.asarray(values) / unit
    shares = np.ones(len(scaled)) if weights is None else np.asarray(weights) / np.mean(weights)
    mean = float(np.mean(shares * scaled))
    return unit * mean, unit * float(np.std(shares * (scaled - mean), ddof=1)) / math.sqrt(len(scaled))
