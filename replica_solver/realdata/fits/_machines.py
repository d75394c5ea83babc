"""Training on any part of a pool. Many classes are decided by several machines, each for two sides."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from replica_solver.core._errors import InputError, NotConvergedError, NotSeparableError
from replica_solver.core._types import BoolArray, FloatArray
from replica_solver.model._learner import Learner
from replica_solver.model._row_kernels import width_of
from replica_solver.realdata._pool import Pool, refuse_conflicts
from replica_solver.realdata.fits._least_squares import least_squares_fits, noise_of
from replica_solver.realdata.fits._row_fit import RowFit
from replica_solver.training._judge import Trained
from replica_solver.training._rows import RealRows
from replica_solver.training._solve import solve
from replica_solver.training._space import KernelOperator
from replica_solver.training._spaces import gram_space, space_of

ACCEPTED = 1e-3  # the largest violation of a margin
_CHECKED_ROWS = 2000


class Contest(NamedTuple):
    """What one machine learns: its targets, and the rows that take part."""

    y: FloatArray
    entered: BoolArray


def votes_over_pairs(classes: int, learner: Learner) -> bool:
    """As scikit-learn's SVC does. Least squares, and machines without an intercept, go one against the rest."""
    return classes > 2 and learner.intercept and not learner.penalty.is_linear


def contests(pool: Pool, learner: Learner) -> list[Contest]:
    everyone = np.ones(len(pool), dtype=bool)
    if pool.classes <= 2:
        return [Contest(pool.y, everyone)]
    sides = [np.where(pool.y == k, 1.0, -1.0) for k in range(pool.classes)]
    if not votes_over_pairs(pool.classes, learner):
        return [Contest(y, everyone) for y in sides]
    return [Contest(second, first + second == 0) for first, second in combinations(sides, 2)]


def decide(classes: int, learner: Learner, fields: FloatArray) -> FloatArray:
    """From a row of fields for each contest: the one machine's field, or the index of the class that wins."""
    if classes <= 2:
        return np.asarray(fields[0])
    scores = fields
    if votes_over_pairs(classes, learner):
        scores = np.zeros((classes, fields.shape[1]))
        for (first, second), field in zip(combinations(range(classes), 2), fields, strict=True):
            scores[first] += field < 0
            scores[second] += field >= 0
    return np.asarray(scores.argmax(axis=0), dtype=np.float64)


def is_loose(learner: Learner, y: FloatArray, coefficients: FloatArray, weights: FloatArray) -> bool:
    """Whether a machine has an intercept that no coefficient inside its bounds fixes. A row for each will do too."""
    g, (lowest, highest) = (
        learner.loss.signs(y) * coefficients / np.maximum(weights, 1e-200),
        learner.penalty.limits,
    )
    inside = (g != 0) & (0.999 * lowest < g) & (g < 0.999 * highest)
    return learner.intercept and not inside.any(axis=-1).all()


class PoolTrainer:
    """All its fits share one kernel matrix, or on a large pool one cache of its rows, unless a space is given."""

    def __init__(
        self, pool: Pool, learner: Learner, tol: float = ACCEPTED, space: KernelOperator | None = None
    ) -> None:
        self.pool, self.tol, self.contests = pool, tol, contests(pool, learner)
        self.learner = learner
        self.unweighted = replace(learner, class_weight=1.0)
        self.has_few_features = len(learner.kernel.coefficients or ()) == 2
        in_features = self.has_few_features or not pool.keeps_gram(learner.kernel)
        self._space = space or (
            space_of(learner, RealRows(pool.X)) if in_features else gram_space(pool.gram(learner.kernel))
        )

    def set_C(self, C: float) -> None:
        self.learner, self.unweighted = replace(self.learner, C=C), replace(self.unweighted, C=C)

    def solve(self, contest: Contest, weights: FloatArray, start: Trained | None = None) -> Trained | None:
        """With these factors of C, which hold the class weights. None if no row takes part."""
        weights = weights * contest.entered
        if not weights.any():
            return None
        return solve(
            self._space, contest.y, self.unweighted, self.tol, weights=weights, start=start, accept=ACCEPTED
        )

    def fit(self, times: FloatArray, starts: Sequence[Trained | None] = ()) -> list[Trained | None]:
        """The machine of each contest, for a training set that holds each row so many times."""
        weights = times * self.pool.class_weights(self.learner, times)
        if len(self.contests) > 1 and self.learner.penalty.is_linear:
            return self._with_one_factorisation(weights)
        starts = starts or [None] * len(self.contests)
        return [self.solve(each, weights, start) for each, start in zip(self.contests, starts, strict=True)]

    def _with_one_factorisation(self, weights: FloatArray) -> list[Trained | None]:
        """The classes' least-squares problems differ only in their targets."""
        learner, rows = self.learner, np.flatnonzero(weights)
        cross = self.pool.block(learner.kernel, rows, np.arange(len(weights)))
        Y, coefficients = (
            np.array([each.y[rows] for each in self.contests]),
            np.zeros((len(self.contests), len(weights))),
        )
        with np.errstate(divide="ignore", invalid="ignore"):  # A single row has no left-out prediction.
            (fit,) = least_squares_fits(
                cross[:, rows], Y, weights[rows], noise_of(learner, [learner.C]), learner.intercept
            )
        coefficients[:, rows], fields = fit.coefficients, fit.coefficients @ cross + fit.intercepts[:, None]
        return [
            Trained(*each, 0.0, "least squares")
            for each in zip(coefficients, fit.intercepts, fields, strict=True)
        ]

    def fields(self, machines: Sequence[Trained | None]) -> FloatArray:
        return np.array([np.zeros(len(self.pool)) if each is None else each.fields for each in machines])

    def row_fit(self, machines: Sequence[Trained | None], left_out: FloatArray) -> RowFit:
        """Of machines that were trained on all rows, where each contest has some."""
        coefficients = np.array([machine.coefficients for machine in machines if machine])
        intercepts = np.array([machine.intercept for machine in machines if machine])
        return RowFit(coefficients, intercepts, self.fields(machines), left_out)

    def predictions(self, machines: Sequence[Trained | None]) -> FloatArray:
        return decide(self.pool.classes, self.learner, self.fields(machines))


def require_separable(pool: Pool, learner: Learner) -> None:
    """The field equations can converge although no hard margin exists, so this is settled first."""
    refuse_conflicts(pool)
    radial = width_of(learner.kernel, 1) is not None
    if radial and len(pool) > _CHECKED_ROWS:  # A radial kernel separates any distinct inputs.
        return
    try:
        PoolTrainer(pool.distinct, learner).fit(np.ones(len(pool.distinct)))
    except (NotSeparableError, NotConvergedError):
        raise InputError(
            "C",
            "no hard margin exists: within rounding, this kernel does not separate the rows; "
            f"give a finite C, or {'a smaller --l2' if radial else '--kernel rbf'}",
        ) from None
