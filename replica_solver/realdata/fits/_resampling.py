"""The mean error of real training on random parts of a pool. It knows nothing of the field equations."""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np

from replica_solver.core._types import FloatArray
from replica_solver.realdata._caveats import DataCaveat
from replica_solver.realdata._metrics import RATES, Metric, misses, row_errors
from replica_solver.realdata._pool import SUBSAMPLE
from replica_solver.realdata.fits._averaging import Precision, averaged, fewest_fits
from replica_solver.realdata.fits._machines import PoolTrainer
from replica_solver.realdata.fits._splits import Split, mean_and_se, overlap, round_length, splits
from replica_solver.training._judge import Trained


class Resampled(NamedTuple):
    error: float
    se: float
    errors: FloatArray  # each row's mean over the splits that tested it
    missed: FloatArray  # the same of a wrong class
    training_error: float
    runs: int
    caveats: list[DataCaveat]  # those that more than one fit in twenty has


class SplitTrainer:
    """Trains on one split after another, each of about m rows."""

    def __init__(self, trainer: PoolTrainer, m: int) -> None:
        self.trainer, self.machines = trainer, list[Trained | None]()
        self._overlapping = overlap(trainer.pool, m)

    def predictions(self, split: Split) -> FloatArray:
        self.machines = self.trainer.fit(split.times, self.machines if self._overlapping else ())
        return self.trainer.predictions(self.machines)


class _RowTally(SplitTrainer):
    def __init__(self, trainer: PoolTrainer, metric: Metric, m: int) -> None:
        super().__init__(trainer, m)
        self.metric, self.sums, self.caveats = metric, np.zeros((3, len(trainer.pool))), Counter[DataCaveat]()
        self.training: list[float] = []

    def errors(self, split: Split) -> FloatArray:
        (times, tested), pool, predictions = split, self.trainer.pool, self.predictions(split)
        self.caveats.update(self.trainer.caveats(self.machines, times))
        errors = row_errors(pool, self.metric, predictions)
        self.sums += tested, tested * errors, tested * misses(pool, predictions)
        self.training.append(float(times @ errors / times.sum()))
        return errors

    def result(self, error: float, se: float) -> Resampled:
        errors, missed = self.sums[1:] / np.where(self.sums[0] > 0, self.sums[0], math.nan)
        runs = len(self.training)
        common = [caveat for caveat, fits in self.caveats.items() if fits / runs > 0.05]
        return Resampled(error, se, errors, missed, float(np.mean(self.training)), runs, common)


def resample(
    trainer: PoolTrainer, metric: Metric, m: int, runs: int, seed: int, scheme: str = SUBSAMPLE
) -> Resampled:
    """On so many independent training sets."""
    pool, tally, means, weights = trainer.pool, _RowTally(trainer, metric, m), [], []
    for split in splits(pool, m, runs, seed, scheme):
        means.append(float(tally.errors(split)[split.tested].mean()))
        weights.append(1.0 if pool.groups is None else float(split.tested.sum()))
    return tally.result(*mean_and_se(means, weights))


def resample_until(
    trainer: PoolTrainer,
    metric: Metric,
    m: int,
    precision: Precision,
    seed: int,
    affordable: float = math.inf,
) -> Resampled | None:
    """On as many subsamples as the precision needs. None as soon as that looks like more fits than are affordable."""
    pool, tally = trainer.pool, _RowTally(trainer, metric, m)

    def aim(error: float) -> float:
        return precision.aim(metric, error, len(pool))

    fewest = max(fewest_fits(pool, m, metric in RATES), round_length(pool, m))  # Each row needs its error.
    found = averaged(tally.errors, pool, m, seed, aim, fewest, affordable)
    return found and tally.result(found.test, found.se)
