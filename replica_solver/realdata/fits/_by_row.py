"""Leave-one-out for one machine whose loss is not the square. Rows that no short cut settles are trained again."""

import math
from dataclasses import replace

import numpy as np

from replica_solver.core._progress import progress_bar
from replica_solver.core._types import BoolArray, FloatArray
from replica_solver.model._ramp import RampPenalty
from replica_solver.realdata._gram import GRAM_ROWS
from replica_solver.realdata._prox import compliances, pulls
from replica_solver.realdata.fits._machines import Contest, PoolTrainer, is_loose
from replica_solver.realdata.fits._row_fit import DROWNED, EXACT, SIGNS, mend_isolated
from replica_solver.realdata.fits._tableau import FittedRows, Tableau
from replica_solver.realdata.theory._dense import DenseResponse
from replica_solver.realdata.theory._equations import FREE_CONSTANT
from replica_solver.realdata.theory._low_rank import LowRankResponse, Nystrom
from replica_solver.realdata.theory._sites import sites_of
from replica_solver.training._judge import Trained

_RANK = 1000  # of the kernel matrix, for a smooth loss on a large pool
_LONG_STEP, _DOUBT = 0.5, 0.3  # a Newton step, and the share of it within which the field's sign is in doubt


class ContestPath:
    """One contest on distinct rows, fitted at the trainer's C each time that `refit` is called."""

    def __init__(
        self,
        trainer: PoolTrainer,
        contest: Contest,
        counts: FloatArray,
        weights: FloatArray,
        asked: BoolArray,
        wanted: str,
    ) -> None:
        self.trainer, self.contest, self.wanted, self.asked = (
            trainer,
            contest,
            wanted,
            asked & contest.entered,
        )
        self.weights, self.twins = counts * weights * contest.entered, (counts - 1) * weights
        self.signs = contest.y if trainer.pool.classes else trainer.pool.signs
        self.machine: Trained | None = None
        self.left_out = np.empty(0)
        self._start: Trained | None = None
        self._settled_from = math.nan

    def refit(self, following: float | None) -> None:
        """`following` is the next C."""
        C = self.trainer.learner.C
        if self._settled_from <= C:  # No coefficient came to its bound, so a larger C changes nothing.
            return
        machine = self.machine = self._start = self.trainer.solve(self.contest, self.weights, self._start)
        assert machine is not None
        fit = FittedRows(
            self.signs, machine.coefficients, machine.fields, self.weights, self.twins, self.contest.y
        )
        asked, penalty = self._affected(fit), self.trainer.learner.penalty
        self._settled_from, self.left_out = math.nan, np.where(asked, math.nan, fit.f)
        try:
            if isinstance(penalty, RampPenalty) and asked.any():
                self._by_pivots(penalty, machine, fit, asked, following)
            elif self.wanted != EXACT and asked.any():
                self.left_out[asked] = self._by_newton(fit)[asked]
        except FloatingPointError:
            pass
        self._by_training(machine)

    def _affected(self, fit: FittedRows) -> BoolArray:
        """A row without weight matters only where it bounds an intercept that no row on the margin fixes."""
        affected: BoolArray = self.asked & ((fit.c != 0) | is_loose(self.trainer.learner, fit.c, fit.weight))
        # Leaving a row out cannot mend its miss.
        return affected & (fit.y * fit.f >= 0) if self.wanted == SIGNS else affected

    def _by_pivots(
        self,
        penalty: RampPenalty,
        machine: Trained,
        fit: FittedRows,
        asked: BoolArray,
        following: float | None,
    ) -> None:
        pool, learner = self.trainer.pool, self.trainer.learner
        tableau = Tableau(pool, learner, penalty, fit, self.wanted)
        self.left_out, bounded = tableau.left_out(asked)
        faint = np.flatnonzero(asked & (np.abs(self.left_out) < DROWNED) & (fit.twins == 0))
        if faint.size and not learner.intercept:
            mend_isolated(
                self.left_out, faint, pool.block(learner.kernel, faint, np.arange(len(pool))), fit.c
            )
        if not bounded:
            self._settled_from = learner.C
        elif following is not None and penalty.ridge == 0 and learner.C < following < 20 * learner.C:
            self._start = machine._replace(coefficients=tableau.coefficients_at(following / learner.C))

    def _by_newton(self, fit: FittedRows) -> FloatArray:
        """One step from the whole fit, for a smooth loss. NaN where it is long enough to leave a doubt."""
        learner, pool, entered = self.trainer.learner, self.trainer.pool, np.flatnonzero(fit.weight)
        sign, c, f, weight, twins, y = (part[entered] for part in fit)
        u = np.maximum(1 / compliances(learner.penalty, weight, sign * c, sign * (y - f)), 1e-30)
        sites = sites_of(replace(pool, X=pool.X[entered], y=y, classes=0), self.trainer.unweighted)
        constant = FREE_CONSTANT * learner.intercept * float(sites.diagonal.mean())
        if len(entered) <= GRAM_ROWS // 2 and not self.trainer.has_few_features:
            chi = DenseResponse(pool.block(learner.kernel, entered, entered), u, True, constant).chi
        else:
            chi = LowRankResponse(*Nystrom(sites).at_rank(_RANK), u, True, constant).chi
        unseen = f - chi * c
        found = unseen + chi * sign * pulls(learner.penalty, twins, sign * (y - unseen), chi)
        stride, fields = np.abs(found - f), fit.f.copy()
        doubt = (stride > _LONG_STEP) & ((np.abs(found) < _DOUBT * stride) | (pool.classes == 0))
        fields[entered] = np.where(doubt, math.nan, found)
        return fields

    def _by_training(self, machine: Trained) -> None:
        if not (rows := np.flatnonzero(np.isnan(self.left_out))).size:
            return
        with progress_bar(len(rows), "training again") as bar:
            for row in rows:
                weights = np.where(np.arange(len(self.weights)) == row, self.twins, self.weights)
                self.left_out[row] = self.trainer.fields(
                    [self.trainer.solve(self.contest, weights, machine)]
                )[0, row]
                bar.update(1)
