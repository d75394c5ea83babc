"""The curve of our twin of a machine: by the theory, or by resampling where that is quicker or safer."""

from functools import cached_property

import numpy as np

from replica_solver.core._errors import NotConvergedError
from replica_solver.core._types import FloatArray
from replica_solver.estimators._base import is_word
from replica_solver.estimators._design import Design
from replica_solver.estimators._drift import drift
from replica_solver.estimators._intercept import centred
from replica_solver.estimators._one_fit import fit_once
from replica_solver.estimators._retraining import Retrainer
from replica_solver.estimators._scoring import PRECISION, Scoring
from replica_solver.model._row_kernels import PRECOMPUTED, width_of
from replica_solver.realdata._caveats import DataCaveat, caveat_words, warn_of
from replica_solver.realdata._curve import RESAMPLING, THEORY, site_errors
from replica_solver.realdata._kinds import kind_of
from replica_solver.realdata._misses import doubts_about, known_misses, out_of_reach
from replica_solver.realdata._pool import SUBSAMPLE, Pool
from replica_solver.realdata.fits._averaging import Average
from replica_solver.realdata.fits._machines import PoolTrainer
from replica_solver.realdata.fits._resampling import SplitTrainer
from replica_solver.realdata.fits._splits import Split
from replica_solver.realdata.theory._averages import Shortfall
from replica_solver.realdata.theory._pool_theory import PoolTheory

# The drift of the kernel up to which one kernel serves all training sets, for classes and for a quantity.
_STEADY = {True: 0.12, False: 0.06}
_DRIFTS = "The kernel changes with the training set, through a step of the pipeline or gamma='scale'"


class TwinCurve:
    """Ask for increasing m.

    `whole` holds the features from steps fitted on all rows, and `targets` y and the groups, in the user's order.
    """

    def __init__(self, design: Design, whole: FloatArray, targets: Pool, scoring: Scoring, seed: int) -> None:
        assert design.twin is not None
        machine = design.twin(whole)
        self._constant = machine._constant
        X, y = centred(self._constant, whole, design.y, is_word(machine.kernel, "linear"), targets.classes)
        self.pool, self.learner = machine._pose(X, y, targets.groups)
        self.design, self.scoring, self.seed = design, scoring._replace(precision=PRECISION), seed
        self._whole, self._targets = whole, targets
        self._steady_from = 0 if is_word(machine.kernel, PRECOMPUTED) else len(y)
        self._drifts_up_to = 0
        if self.learner.penalty.is_hard:
            fit_once(self.pool, self.learner)  # The theory can converge although no hard margin exists.

    @cached_property
    def _theory(self) -> PoolTheory:
        return PoolTheory(self.pool, self.learner, SUBSAMPLE)

    @cached_property
    def _trainer(self) -> PoolTrainer:
        return kind_of(self.learner).trainer(self.pool)

    @cached_property
    def _ties(self) -> str:
        """The theory takes a field of exactly 0 as a coin toss, and `predict` does not."""
        pool, learner = self.pool, self.learner
        is_blank = pool.classes and not learner.intercept and not learner.kernel.diagonal(pool.X).all()
        return "The kernel is 0 on some rows" if is_blank else ""

    def at(self, m: int, method: str) -> tuple[Average | None, str]:
        """And why the theory cannot serve, or nothing. The choice rests on counted work, not on a clock."""
        known = known_misses(self.pool, self.learner, SUBSAMPLE, m)
        if (
            reason := out_of_reach(self.pool) or self._ties or _objection(known, method)
        ) or method == RESAMPLING:
            return self._resampled(m), reason
        try:
            for affordable in kind_of(self.learner).price(self._theory, m):
                if method != THEORY and (found := self._resampled(m, affordable)):
                    return found, ""
                if self._drifts(m):
                    return self._resampled(m), _DRIFTS
            solution = self._theory.at(m)
        except NotConvergedError:
            return self._resampled(m), "The field equations do not converge"
        if reason := _objection(doubts := doubts_about(self._theory, m, solution), method):
            return self._resampled(m), reason
        warn_of(doubts)
        metric = str(self.scoring.metric)
        errors = [site_errors(self.pool, metric, Shortfall(solution, trained=each)) for each in (True, False)]
        return Average(*np.mean(errors, axis=1).tolist()), ""

    def _drifts(self, m: int) -> bool:
        """The drift falls as m grows, so it is probed only until it is small."""
        if self._drifts_up_to < m < self._steady_from:
            # One odd group can move the kernel and escape the probes, so with groups any drift counts.
            limit = _STEADY[bool(self.pool.classes)] if self.pool.groups is None else 1e-9
            if drift(self.design, self._constant, self._whole, self._targets, m, self.seed) <= limit:
                self._steady_from = m
            self._drifts_up_to = m
        return m < self._steady_from

    def _resampled(self, m: int, affordable: float = np.inf) -> Average | None:
        """Rows of rbf that are not stored are computed anew in each fit, so then nothing is gained by sharing them."""
        pool, kernel = self.pool, self.learner.kernel
        if (width_of(kernel, 1) and not pool.keeps_gram(kernel)) or self._drifts(m):
            judge = Retrainer(self.design, self.scoring, pool, self.learner, m, self.seed).errors
            return self.scoring.resampled(judge, pool, m, self.seed, affordable)
        trainer = SplitTrainer(self._trainer, m)

        def on_one_kernel(split: Split) -> FloatArray:
            return self.scoring.errors(pool, trainer.predictions(split), split)

        return self.scoring.resampled(on_one_kernel, pool, m, self.seed, affordable)


def _objection(caveats: list[DataCaveat], method: str) -> str:
    """Where the theory is asked for, only its grave misses are refused."""
    words = caveat_words(caveat for caveat in caveats if caveat.grave or method != THEORY)
    return words and f"The theory is known to miss here ({words})"
