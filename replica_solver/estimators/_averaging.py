"""The mean of a score over as few random splits as its precision needs."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from replica_solver.core._errors import warn
from replica_solver.core._progress import progress_bar
from replica_solver.core._types import FloatArray
from replica_solver.estimators._scoring import Scoring
from replica_solver.realdata._metrics import BALANCED_ERROR, RATES, class_errors, misses, row_errors
from replica_solver.realdata._pool import Pool
from replica_solver.realdata.fits._splits import Split, mean_and_se, one_round, round_length

_FEWEST_FITS, _MOST_FITS = 3, 1000
# From so many on, their own spread is relied on. Fewer can all lack a rare, bad training set.
_TRUSTED_FITS, _TRUSTED_ROUNDS = 24, 3
_UNSTEADY = 0.36  # See `_expected_variance`.


class SplitScores(NamedTuple):
    """Of one split."""

    training: float
    test: float
    row_variance: float = math.nan  # of the tested rows' errors

    @classmethod
    def of_rows(cls, pool: Pool, metric: str, predictions: FloatArray, split: Split) -> "SplitScores":
        """A balanced error weighs the classes of its own rows, unless so few are tested that they may lack one."""
        errors, parts = row_errors(pool, metric, predictions), (~split.tested, split.tested)
        means = [errors[part].mean() for part in parts]
        if metric == BALANCED_ERROR:
            missed = misses(pool, predictions)
            for side in range(1 + (2 * split.tested.sum() >= len(pool))):
                means[side] = np.nanmean(class_errors(pool, np.where(parts[side], missed, np.nan)))
        with np.errstate(over="ignore"):
            return cls(float(means[0]), float(means[1]), float(errors[split.tested].var()))


class Means(NamedTuple):
    training: float
    test: float


def averaged(
    judge: Callable[[Split], SplitScores],
    scoring: Scoring,
    pool: Pool,
    m: int,
    seed: int,
    affordable: float = math.inf,
) -> Means | None:
    """None as soon as it looks as if more fits remain than are affordable."""
    tally = _ScoreTally(scoring, pool, m)
    with progress_bar(tally.needed, f"resampling m = {m}") as bar:
        for split in _endless(pool, m, seed):
            if tally.foreseen - tally.fits > affordable:
                return None
            tally.add(judge(split), int(split.tested.sum()))
            if tally.fits >= tally.needed:
                break
            bar.total = tally.needed
            bar.update(1)
    tally.warn_of_doubts()
    return tally.means


def _endless(pool: Pool, m: int, seed: int) -> Iterator[Split]:
    for number in range(_MOST_FITS):
        yield from one_round(pool, m, seed, number)


class _ScoreTally:
    def __init__(self, scoring: Scoring, pool: Pool, m: int) -> None:
        self.scoring, self.pool, self.m, self.length = scoring, pool, m, round_length(pool, m)
        self.exhaustive = (
            self.length == pool.unit_count
        )  # Each unit is left out once, and nothing is left to chance.
        self.modelled = scoring.metric in RATES and pool.groups is None and not self.exhaustive
        self.trusted = self._in_rounds(max(_TRUSTED_FITS, _TRUSTED_ROUNDS * self.length))
        self.needed = self.length if self.exhaustive else _FEWEST_FITS if self.modelled else self.trusted
        self.foreseen: float = self.needed
        self.fits, self.se, self.means = 0, 0.0, Means(math.nan, math.nan)
        self._rows: list[
            tuple[float, ...]
        ] = []  # (round, weight, training, test, row variance), where defined

    def _in_rounds(self, fits: float) -> int:
        return self.length * math.ceil(min(fits, _MOST_FITS) / self.length)

    def add(self, outcome: SplitScores, tested: int) -> None:
        if math.isfinite(outcome.training) and math.isfinite(outcome.test):
            self._rows.append((self.fits // self.length, tested if self.scoring.metric else 1, *outcome))
        self.fits += 1
        if self.fits >= self.needed and self._rows:
            self._review()

    def _review(self) -> None:
        rounds, weights, training, tests, variances = np.array(self._rows).T
        self.means = Means(float(training.mean()), float(np.average(tests, weights=weights)))
        if self.exhaustive:
            return
        aim = self.scoring.aim(self.means.test, self.pool) or math.inf
        totals, sums = (np.bincount(rounds.astype(np.int64), each) for each in (weights, weights * tests))
        if (used := totals > 0).sum() > 1:
            self.se = mean_and_se(sums[used] / totals[used], list(totals[used]))[1]
        by_spread = self._in_rounds(self.fits * (self.se / aim) ** 2) if self.se > aim else self.fits
        by_model = self.trusted
        if self.modelled:
            variance = max(float(variances.mean() + tests.var()), 1 / weights.sum())
            counts = np.arange(_FEWEST_FITS, _MOST_FITS, dtype=np.float64)
            by_model = _FEWEST_FITS + int(
                np.count_nonzero(variance * self._expected_variance(counts) > aim**2)
            )
        least = min(by_model, self.trusted)
        self.foreseen = max(by_spread, least if used.sum() > 1 else by_model)
        least = least if least <= self.length else self._in_rounds(least)
        self.needed = max(least, min(by_spread, self._in_rounds(2 * self.fits)))

    def _expected_variance(self, fits: FloatArray) -> FloatArray:
        """Of an error rate that is the mean of so many fits, in units of the variance of one row's error.

        Chance picks the tested rows, until a round has covered them all. It also picks the training rows, which
        moves single predictions and the machine as a whole: by at most about 0.6 of a binomial spread each.
        """
        n, m = len(self.pool), self.m
        choice = (
            (1 / (n - m) - 1 / n) / fits if self.length == 1 else np.maximum(1 / (fits * (n - m)) - 1 / n, 0)
        )
        return np.asarray(choice + _UNSTEADY * (1 / (n - m) + 1 / m - 1 / n) / fits)

    def warn_of_doubts(self) -> None:
        if undefined := self.fits - len(self._rows):
            warn(
                f"At m = {self.m:,} the score is undefined for {undefined} of {self.fits} splits, as when a part "
                "lacks a class. They are left out of the mean."
            )
        if self.se > 2 * self.scoring.aim(self.means.test, self.pool):
            warn(
                f"At m = {self.m:,} the score varies so much between training sets that after {self.fits:,} of them "
                f"the mean has a standard error of {self.se / (abs(self.means.test) or math.nan):.0%}."
            )
