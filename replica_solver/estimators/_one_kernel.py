"""A curve whose training sets share one kernel: by the theory, or by resampling where that is quicker or safer."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from replica_solver.core._errors import NotConvergedError
from replica_solver.core._types import FloatArray
from replica_solver.estimators._averaging import Means, SplitScores, averaged
from replica_solver.estimators._base import KernelMachine, is_word
from replica_solver.estimators._one_fit import fit_once
from replica_solver.estimators._scoring import PRECISION, Scoring
from replica_solver.realdata._caveats import DataCaveat, caveat_words, warn_of
from replica_solver.realdata._curve import RESAMPLING, THEORY, _fit_seconds, site_errors
from replica_solver.realdata._pool import SUBSAMPLE, Pool
from replica_solver.realdata.fits._machines import PoolTrainer
from replica_solver.realdata.fits._splits import Split
from replica_solver.realdata.theory._averages import Shortfall
from replica_solver.realdata.theory._misses import (
    known_misses,
    out_of_reach,
)
from replica_solver.realdata.theory._pool_theory import PoolTheory
from replica_solver.training._judge import Trained

_WELL_RANKED = 750  # Beyond this m, the rank may grow with m past the one that the theory's cost assumes.


class OneKernel:
    """Ask for increasing m. `targets` is a pool of y and the groups in the user's order."""

    def __init__(
        self, machine: KernelMachine, X: FloatArray, y: Any, targets: Pool, scoring: Scoring, seed: int
    ) -> None:
        # An intercept absorbs a shift of the target, and with the linear kernel one of the features.
        if machine.fit_intercept:
            X = X - X.mean(axis=0) if is_word(machine.kernel, "linear") else X
            y = y if targets.classes else y - y.mean()
        self.pool, self.learner = machine._pose(X, y, targets.groups)
        self.scoring, self.metric, self.seed = (
            scoring._replace(precision=PRECISION),
            str(scoring.metric),
            seed,
        )
        if self.learner.penalty.is_hard:
            fit_once(self.pool, self.learner)  # The theory can converge although no hard margin exists.

    @cached_property
    def _theory(self) -> PoolTheory:
        return PoolTheory(self.pool, self.learner, SUBSAMPLE)

    @cached_property
    def _trainer(self) -> PoolTrainer:
        return PoolTrainer(self.pool, self.learner)

    def at(self, m: int, method: str) -> tuple[Means | None, str]:
        """And why the theory cannot serve, or nothing. The choice rests on counted work, not on a clock."""
        known = known_misses(self.pool, self.learner, SUBSAMPLE, m)
        if (reason := out_of_reach(self.pool) or _objection(known, method)) or method == RESAMPLING:
            return self._resampled(m), reason
        if method != THEORY and (found := self._resampled(m, self._affordable(m))):
            return found, ""
        try:
            solution = self._theory.at(m)
        except NotConvergedError:
            return self._resampled(m), "The field equations do not converge"
        if reason := _objection(doubts := self._theory.caveats(m, solution), method):
            return self._resampled(m), reason
        warn_of(doubts)
        errors = [
            site_errors(self.pool, self.metric, Shortfall(solution, trained=each)) for each in (True, False)
        ]
        return Means(*np.mean(errors, axis=1).tolist()), ""

    def _affordable(self, m: int) -> float:
        """The fits that cost as much as the theory. Below full rank its cost is a guess, and is taken from above."""
        theory = self._theory
        caution = max(m / _WELL_RANKED, 1) ** 2 if theory.rank < len(theory.sites) else 1
        return caution * theory.seconds(m) / _fit_seconds(len(self.pool), m, self.learner)

    def _resampled(self, m: int, affordable: float = np.inf) -> Means | None:
        return averaged(self._judge(m), self.scoring, self.pool, m, self.seed, affordable)

    def _judge(self, m: int) -> Callable[[Split], SplitScores]:
        machines: list[Trained | None] = []

        def judge(split: Split) -> SplitScores:
            overlapping = 3 * m > 2 * len(self.pool)  # Then one fit is a good start for the next.
            machines[:] = self._trainer.fit(split.times, machines if overlapping else ())
            return SplitScores.of_rows(self.pool, self.metric, self._trainer.predictions(machines), split)

        return judge


def _objection(caveats: list[DataCaveat], method: str) -> str:
    """Where the theory is asked for, only its grave misses are refused."""
    words = caveat_words(caveat for caveat in caveats if caveat.grave or method != THEORY)
    return words and f"The theory is known to miss here ({words})"
