"""The mean test error over as few random splits as its precision needs."""

import math
from collections.abc import Callable
from itertools import count
from typing import NamedTuple, TypeAlias

import numpy as np

from replica_solver.core._progress import progress_bar
from replica_solver.core._types import FloatArray
from replica_solver.realdata._metrics import RATES, Metric
from replica_solver.realdata._pool import Pool
from replica_solver.realdata.fits._splits import Split, mean_and_se, one_round, round_length

# It trains on a split, and gives each row's error. That is NaN where it is undefined, or was not looked at.
SplitJudge: TypeAlias = Callable[[Split], FloatArray]

_FEWEST_FITS, _MOST_FITS = 2, 1000
# From so many on, their own spread is relied on. Fewer can all lack a rare, bad training set.
_TRUSTED_FITS, _TRUSTED_ROUNDS = 24, 3
_GROWTH = 1.25  # of the number of fits between two reviews, at most
_SIZEABLE = 16  # the variance of a training set's sum of labels ±1, where it holds about five of the rarer
_UNSTEADY = 0.36  # See `_expected_variance`.


class Precision(NamedTuple):
    """The standard error that is aimed at."""

    rate: float = 0.004  # of an error rate, in absolute terms, but no more than a twentieth of it
    relative: float = 0.015  # of any other error

    def aim(self, metric: Metric, error: float, rows: int) -> float:
        return min(self.rate, max(error / 20, 0.5 / rows)) if metric in RATES else self.relative * abs(error)


class Average(NamedTuple):
    training: float
    test: float
    se: float = 0.0  # of the test error
    fits: int = 0
    undefined: int = 0  # the fits that gave no error


class _Round(NamedTuple):
    """The errors of a round of splits, or of its first few."""

    training: float
    test: float
    tested: float  # the number of rows
    variance: float  # of their test errors
    excess_variance: float  # of the same, less their own training errors

    @classmethod
    def of(cls, counts: FloatArray, sums: FloatArray) -> "_Round":
        """From how often each row was trained on and tested, and the sums of its errors there.

        A hard row has a high error in training too. So the test error is taken as the training error of all rows,
        plus the excess over it on the tested rows, which depends far less on which those happen to be.
        """
        seen, training = counts[1] > 0, sums[0].sum() / counts[0].sum()
        usual = np.divide(sums[0], counts[0], out=np.full(len(seen), training), where=counts[0] > 0)
        tests = sums[1][seen] / counts[1][seen]
        both = np.array([tests, tests - usual[seen]])
        means = both.sum(axis=1) / len(tests)
        test = means[0] if len(tests) == len(seen) else usual.sum() / len(seen) + means[1]
        both -= means[:, None]
        return cls(training, test, len(tests), *np.einsum("ij,ij->i", both, both) / len(tests))


def fewest_fits(pool: Pool, m: int, is_rate: bool) -> int:
    """A round that leaves each unit out once leaves nothing to chance. The spread of a rate can be foreseen."""
    if (length := round_length(pool, m)) == pool.unit_count:
        return length
    return _FEWEST_FITS if is_rate and pool.groups is None else _trusted_fits(length)


def _trusted_fits(length: int) -> int:
    return length * max(math.ceil(_TRUSTED_FITS / length), _TRUSTED_ROUNDS)


def averaged(
    judge: SplitJudge,
    pool: Pool,
    m: int,
    seed: int,
    aim: Callable[[float], float],
    fewest: int,
    affordable: float = math.inf,
) -> Average | None:
    """`aim` gives the standard error that is wanted of a mean error. Start from `fewest_fits`, or more.

    None as soon as it looks as if more fits remain than are affordable.
    """
    tally, needed, foreseen = _Tally(pool, m), fewest, fewest
    splits = (split for number in count() for split in one_round(pool, m, seed, number))
    with progress_bar(needed, f"resampling m = {m}") as bar:
        while tally.fits < needed:
            if foreseen - tally.fits > affordable:
                return None
            tally.add(split := next(splits), judge(split))
            bar.update(1)
            if tally.fits == needed:
                needed, foreseen = tally.review(aim)
                bar.total = foreseen
    return tally.average


class _Tally:
    def __init__(self, pool: Pool, m: int) -> None:
        self.pool, self.m, self.length = pool, m, round_length(pool, m)
        self.fits = self.undefined = 0
        self.average = Average(math.nan, math.nan)
        self._rounds: list[_Round] = []
        self._labels: list[float] = []  # the sum over each training set
        self._counts, self._sums = np.zeros((2, 2, len(pool)))

    def add(self, split: Split, errors: FloatArray) -> None:
        known = np.isfinite(errors) & np.array([split.times > 0, split.tested])
        self.fits += 1
        if known.any(axis=1).all():
            self._counts += known
            self._sums += np.where(known, errors, 0.0)
            self._labels.append(float(split.times @ self.pool.y))
        else:
            self.undefined += 1
        if self.fits % self.length == 0:
            self._rounds += self._current()
            self._counts[:] = self._sums[:] = 0.0

    def _current(self) -> list[_Round]:
        return [_Round.of(self._counts, self._sums)] if self._counts.any() else []

    def review(self, aim_at: Callable[[float], float]) -> tuple[int, int]:
        """Renews the average. Returns the number of fits at the next review, and that foreseen at the end."""
        fits, rounds = self.fits, np.array(self._rounds + self._current()).reshape(-1, len(_Round._fields))
        self.average = Average(math.nan, math.nan, 0.0, fits, self.undefined)
        if not len(rounds):
            return fits, fits
        training, tests, tested, variances, excess_variances = rounds.T
        test, se = mean_and_se(self._at_fair_shares(tests), list(tested))
        aim, trusted, by_model = aim_at(test) or math.inf, _trusted_fits(self.length), fits
        by_spread = self._in_rounds(fits * (se / aim) ** 2) if se > aim else fits
        if fits < trusted and self.length < self.pool.unit_count:
            floor = 1 / tested.sum()  # of one error, since a count can be low by chance
            expected = self._expected_variance(
                max(variances.mean() + tests.var(), floor),
                excess_variances.mean() + 2 * floor,
                float(tested.mean()) if self.length == 1 else len(self.pool) - self.m,
            )
            by_model, se = (
                1 + int(np.count_nonzero(expected > aim**2)),
                max(se, math.sqrt(expected[fits - 1])),
            )
        self.average = Average(float(training.mean()), test, se, fits, self.undefined)
        least = min(by_model, trusted)
        foreseen = max(by_spread, least if len(rounds) > 1 else by_model)
        least = least if least <= self.length else self._in_rounds(least)
        return max(least, min(by_spread, self._in_rounds(_GROWTH * fits))), foreseen

    def _at_fair_shares(self, tests: FloatArray) -> FloatArray:
        """Less what a parabola in the training sets' excess of one class explains, which is known to average 0.

        In small training sets that is a third of the variance. Of many fits only, and of two sizeable classes.
        """
        pool, n, m, fits = self.pool, len(self.pool), self.m, len(tests)
        if pool.classes != 2 or pool.groups is not None or self.length > 1 or fits < _TRUSTED_FITS:
            return tests
        if (variance := m * (n - m) / (n - 1) * pool.y.var()) < _SIZEABLE:
            return tests
        excess = (np.array(self._labels) - m * pool.y.mean()) / math.sqrt(variance)
        terms = np.column_stack([excess, excess**2 - 1])
        rest = tests - terms @ np.linalg.lstsq(terms - terms.mean(axis=0), tests)[0]
        return np.asarray(rest.mean() + (rest - rest.mean()) * (fits - 1) / (fits - 3))  # The fit costs two.

    def _in_rounds(self, fits: float) -> int:
        return self.length * math.ceil(min(fits, _MOST_FITS) / self.length)

    def _expected_variance(self, variance: float, excess_variance: float, tested: float) -> FloatArray:
        """Of an error rate that is the mean of 1, 2, … fits, each tested on so many rows.

        Chance picks the tested rows, until a round has covered them all. It also picks the training rows, which
        moves single predictions and the machine as a whole: by at most about 0.6 of a binomial spread each. What
        happens to single rows is also bounded by the spread of their excess.
        """
        n, fits = len(self.pool), np.arange(1.0, _MOST_FITS)
        choice = (
            (1 / tested - 1 / n) / fits if self.length == 1 else np.maximum(1 / (fits * tested) - 1 / n, 0)
        )
        by_row = np.minimum(
            variance * (choice + _UNSTEADY / (fits * tested)), excess_variance / (fits * tested)
        )
        return np.asarray(by_row + variance * _UNSTEADY * (1 / self.m - 1 / n) / fits)
