"""The points of a learning curve within a pool: by the theory, by resampling, or by whichever is quicker."""

import math
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from replica_solver.core._errors import NotConvergedError, warn
from replica_solver.core._progress import progress_bar
from replica_solver.core._result import NOT_CONVERGED, OK
from replica_solver.core._types import FloatArray, IntArray
from replica_solver.model._learner import Learner
from replica_solver.realdata._bands import band, band_caveats
from replica_solver.realdata._caveats import NOT_A_TEST, DataCaveat
from replica_solver.realdata._kinds import kind_of
from replica_solver.realdata._metrics import POWERS, RATES, ZERO_ONE, Metric, rate_weights
from replica_solver.realdata._misses import doubts_about, known_misses, out_of_reach
from replica_solver.realdata._pool import PAPER, SUBSAMPLE, Pool
from replica_solver.realdata.fits._averaging import Precision
from replica_solver.realdata.fits._machines import PoolTrainer
from replica_solver.realdata.fits._resampling import Resampled, resample, resample_until
from replica_solver.realdata.theory._averages import Shortfall, fluctuation
from replica_solver.realdata.theory._pool_theory import PoolTheory

THEORY, RESAMPLING, AUTO = METHODS = ("theory", "resampling", "auto")
EXTRAPOLATION = "extrapolation"
GUARDED = "guarded"  # the theory, but resampling where that fails gravely
_CLEARLY = 0.6  # The theory has no noise, so resampling must promise to take at most this share of its time.


@dataclass(frozen=True, eq=False)
class CurvePoint:
    """In the target's units. What a method does not give is NaN."""

    method: str
    status: str = OK
    error: float = math.nan
    error_low: float = math.nan
    error_high: float = math.nan
    caveats: tuple[DataCaveat, ...] = ()
    is_doubtful: bool = False  # whether a caveat is about the theory, and not only about the band
    missed: FloatArray | None = None  # each row's chance of a wrong class
    training_error: float = math.nan
    fluctuation: float = math.nan
    bias2: float = math.nan
    variance: float = math.nan
    rank: float = math.nan
    resampled: float = math.nan
    resampled_se: float = math.nan
    runs: float = math.nan


def site_errors(pool: Pool, metric: str, shortfall: Shortfall) -> FloatArray:
    """The theory's error for each row, in the target's units."""
    return _units(pool, metric) * shortfall.errors(metric)[pool.site_of_row]


def _units(pool: Pool, metric: str) -> FloatArray:
    return rate_weights(pool, metric) if metric in RATES else np.full(len(pool), pool.scale ** POWERS[metric])


@dataclass(eq=False)
class CurveMaker:
    """Each m must be below the pool's size. The theory needs a named metric."""

    pool: Pool
    learner: Learner
    metric: Metric
    scheme: str = SUBSAMPLE
    rank: object = None
    seed: int = 0
    runs: int | None = None  # None is as many as the precision needs.
    precision: Precision = field(default_factory=Precision)

    @cached_property
    def _theory(self) -> PoolTheory:
        return PoolTheory(self.pool, self.learner, self.scheme, self.rank)

    @cached_property
    def _trainer(self) -> PoolTrainer:
        return kind_of(self.learner).trainer(self.pool)

    def points(self, sizes: IntArray, method: str) -> dict[int, CurvePoint]:
        make = {
            THEORY: self._solved,
            RESAMPLING: self._resampled,
            AUTO: self._quicker,
            GUARDED: self._guarded,
        }[method]
        found = {}
        with progress_bar(len(np.unique(sizes)), "solving") as bar:
            for m in np.unique(sizes).tolist():
                try:
                    found[m] = make(m)
                except NotConvergedError as error:
                    remedy = " The method resampling needs no such iteration." * (method == THEORY)
                    warn(f"At m = {m:,} {error}.{remedy}")
                    found[m] = CurvePoint(THEORY if method == THEORY else RESAMPLING, NOT_CONVERGED)
                bar.update(1)
        return found

    def _solved(self, m: int) -> CurvePoint:
        pool, metric, solution = self.pool, str(self.metric), self._theory.at(m)
        shortfall, site, doubts = (
            Shortfall(solution),
            pool.site_of_row,
            doubts_about(self._theory, m, solution),
        )
        errors, (mean, variance) = site_errors(pool, metric, shortfall), shortfall.predictions()
        weights = np.bincount(site, _units(pool, metric)) / len(pool)
        unit = float(weights.max())  # Squares of squared errors can overflow.
        return replace(
            self._banded(THEORY, float(errors.mean()), errors, 0.0, doubts),
            is_doubtful=bool(doubts),
            missed=shortfall.errors(ZERO_ONE)[site] if pool.classes else None,
            training_error=float(site_errors(pool, metric, Shortfall(solution, trained=True)).mean()),
            fluctuation=unit * fluctuation(solution, shortfall.hermite(metric), weights / unit),
            bias2=pool.scale**2 * float(np.mean((mean[site] - pool.y) ** 2)),
            variance=pool.scale**2 * float(variance[site].mean()),
            rank=float(self._theory.rank),
        )

    def _banded(
        self, method: str, error: float, errors: FloatArray, se: float, caveats: list[DataCaveat]
    ) -> CurvePoint:
        caveats = caveats + band_caveats(self.pool, self.metric, errors)
        return CurvePoint(method, OK, error, *band(self.pool, self.metric, error, errors, se), tuple(caveats))

    def _resampled(self, m: int) -> CurvePoint:
        found = self._afforded(m, math.inf)
        assert found is not None
        return self._point_of(found)

    def _afforded(self, m: int, fits: float) -> Resampled | None:
        """None if resampling takes more than so many fits."""
        if self.runs is None:
            return resample_until(self._trainer, self.metric, m, self.precision, self.seed, fits)
        if self.runs <= fits:
            return resample(self._trainer, self.metric, m, self.runs, self.seed, self.scheme)
        return None

    def _point_of(self, found: Resampled) -> CurvePoint:
        caveats = [NOT_A_TEST] * (self.scheme == PAPER) + found.caveats
        return replace(
            self._banded(RESAMPLING, found.error, found.errors, found.se, caveats),
            missed=found.missed if self.pool.classes else None,
            training_error=found.training_error,
            resampled=found.error,
            resampled_se=found.se,
            runs=found.runs,
        )

    def _quicker(self, m: int) -> CurvePoint:
        """The choice rests on counted work, not on a clock, so it is the same in every run."""
        pool, learner = self.pool, self.learner
        if callable(self.metric) or out_of_reach(pool) or known_misses(pool, learner, SUBSAMPLE, m):
            return self._resampled(m)
        with suppress(NotConvergedError):
            for fits in kind_of(learner).price(self._theory, m):
                if found := self._afforded(m, _CLEARLY * fits):
                    return self._point_of(found)
            if not (point := self._solved(m)).is_doubtful:
                return point
        return self._resampled(m)

    def _guarded(self, m: int) -> CurvePoint:
        if not any(caveat.grave for caveat in known_misses(self.pool, self.learner, self.scheme, m)):
            with suppress(NotConvergedError):
                point = self._solved(m)
                if not any(caveat.grave for caveat in point.caveats):
                    return point
        return self._resampled(m)
