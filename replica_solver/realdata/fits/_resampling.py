"""The mean error of real training on random parts of a pool. It knows nothing of the field equations."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from replica_solver.core._progress import progress_bar
from replica_solver.core._types import FloatArray
from replica_solver.realdata._metrics import RATES, Metric, misses, row_errors
from replica_solver.realdata._pool import SUBSAMPLE, Pool
from replica_solver.realdata.fits._machines import PoolTrainer, is_loose
from replica_solver.realdata.fits._splits import Split, mean_and_se, one_round, round_length, splits
from replica_solver.training._judge import Trained

_FEWEST_FITS, _FEWEST_ROUNDS, _MOST_FITS = 8, 3, 500


class Precision(NamedTuple):
    """The standard error that is aimed at."""

    rate: float = 0.004  # of an error rate, in absolute terms, but no more than a twentieth of it
    relative: float = 0.015  # of any other error

    def aim(self, metric: Metric, error: float, rows: int) -> float:
        return min(self.rate, max(error / 20, 0.5 / rows)) if metric in RATES else self.relative * abs(error)


class Resampled(NamedTuple):
    error: float
    se: float
    errors: FloatArray  # each row's mean over the splits that tested it
    missed: FloatArray  # the same of a wrong class
    training_error: float
    runs: int
    loose: float  # with balanced weights, the share of the fits in which no row fixed an intercept


class _Tally:
    def __init__(self, trainer: PoolTrainer, metric: Metric, m: int) -> None:
        self.trainer, self.metric = trainer, metric
        self.overlapping = 3 * m > 2 * len(trainer.pool)  # Then one fit is a good start for the next.
        self.last: list[Trained | None] = []
        self.sums = np.zeros((3, len(trainer.pool)))
        self.means: list[float] = []
        self.weights: list[float] = []
        self.training: list[float] = []
        self.loose = 0

    def add(self, batch: Iterable[Split]) -> None:
        """Splits that together give one value."""
        pool, sums = self.trainer.pool, np.zeros(self.sums.shape)
        for times, tested in batch:
            self.last = self.trainer.fit(times, self.last if self.overlapping else ())
            predictions = self.trainer.predictions(self.last)
            if (learner := self.trainer.learner).is_balanced:
                weights = times * pool.class_weights(learner, times)
                self.loose += any(
                    each and each.coefficients.any() and is_loose(learner, each.coefficients, weights)
                    for each in self.last
                )
            errors = row_errors(pool, self.metric, predictions)
            sums[0] += tested
            sums[1] += tested * errors
            sums[2] += tested * misses(pool, predictions)
            self.training.append(float(times @ errors / times.sum()))
        seen = sums[0] > 0
        self.means.append(float(np.mean(sums[1, seen] / sums[0, seen])))
        self.weights.append(1.0 if pool.groups is None else float(seen.sum()))
        self.sums += sums

    def result(self) -> Resampled:
        errors, missed = self.sums[1:] / np.where(self.sums[0] > 0, self.sums[0], math.nan)
        error, se = mean_and_se(self.means, self.weights) if len(self.means) > 1 else (self.means[0], 0.0)
        runs = len(self.training)
        return Resampled(error, se, errors, missed, float(np.mean(self.training)), runs, self.loose / runs)


def resample(
    trainer: PoolTrainer, metric: Metric, m: int, runs: int, seed: int, scheme: str = SUBSAMPLE
) -> Resampled:
    """On so many independent training sets."""
    tally = _Tally(trainer, metric, m)
    for split in splits(trainer.pool, m, runs, seed, scheme):
        tally.add([split])
    return tally.result()


def fewest_rounds(pool: Pool, m: int) -> float:
    """A round that leaves each unit out once leaves nothing to chance."""
    length = round_length(pool, m)
    return 1.0 if length == pool.unit_count else max(_FEWEST_ROUNDS, _FEWEST_FITS / length)


def resample_until(
    trainer: PoolTrainer,
    metric: Metric,
    m: int,
    precision: Precision,
    seed: int,
    affordable: float = math.inf,
) -> Resampled | None:
    """On as many subsamples as the precision needs. None as soon as that looks like more fits than are affordable."""
    pool, tally, length = trainer.pool, _Tally(trainer, metric, m), round_length(trainer.pool, m)
    needed = fewest_rounds(pool, m)
    fewest, done = needed, 0
    with progress_bar(needed, f"resampling m = {m}") as bar:
        while done < needed:
            if (needed - done) * length > affordable:
                return None
            tally.add(one_round(pool, m, seed, done))
            done += 1
            if done >= max(fewest, 2):
                error, se = mean_and_se(tally.means, tally.weights)
                excess = (se / precision.aim(metric, error, len(pool))) ** 2 if se else 0.0
                needed = bar.total = min(done * excess, _MOST_FITS / length)
            bar.update(1)
    found = tally.result()
    # Counts of errors can be equal by chance.
    return found._replace(se=max(found.se, (metric in RATES and done > 1) / (len(pool) * done)))
