"""What an intercept changes on a table. It is ill defined where no row fixes it, or too few for the theory."""

from collections.abc import Iterable

import numpy as np

from replica_solver.core._types import BoolArray, FloatArray
from replica_solver.model._learner import Learner
from replica_solver.realdata._caveats import LEAKED_MEAN, LOOSE_INTERCEPT, SWAYS, DataCaveat
from replica_solver.realdata._pool import Pool
from replica_solver.realdata.fits._tournament import PairTournament, Tournament

_FEWEST_ROWS = 8
_LEAK = 0.05  # of the residuals, by which leaving out a group may move the mean


def usual_tournament(learner: Learner, classes: int) -> Tournament:
    """Machines with an intercept vote over pairs, as scikit-learn's SVC does."""
    return (PairTournament if learner.intercept and classes > 2 else Tournament)(classes)


def felt_rows(learner: Learner, y: FloatArray, coefficients: FloatArray, weights: FloatArray) -> BoolArray:
    """A row without weight matters only where it bounds an intercept that no row on the margin fixes."""
    return np.asarray((coefficients != 0) | is_loose(learner, y, coefficients, weights))


def is_loose(learner: Learner, y: FloatArray, coefficients: FloatArray, weights: FloatArray) -> bool:
    """Whether a machine has an intercept that no coefficient inside its bounds fixes."""
    g = learner.loss.signs(y) * coefficients / np.maximum(0.999 * weights, 1e-200)
    lowest, highest = learner.penalty.limits
    return learner.intercept and not np.any((g != 0) & (lowest < g) & (g < highest))


def loose_caveats(
    pool: Pool, learner: Learner, times: FloatArray, fits: Iterable[tuple[FloatArray, FloatArray]]
) -> list[DataCaveat]:
    """Of machines (y, c) that were trained on each row so many times. Balanced weights make the interval wide."""
    if not learner.is_balanced:
        return []
    weights = times * pool.class_weights(learner, times)
    return [LOOSE_INTERCEPT] * any(c.any() and is_loose(learner, y, c, weights) for y, c in fits)


def leaked_mean(pool: Pool, learner: Learner, left_out: FloatArray) -> list[DataCaveat]:
    """Without an intercept a machine falls back on the target's mean, to which the left-out group has contributed."""
    if learner.intercept or pool.classes or pool.groups is None:
        return []
    shifts = (np.bincount(pool.units, pool.y) / (len(pool) - np.bincount(pool.units)))[pool.units]
    return [LEAKED_MEAN] * bool(np.linalg.norm(shifts) > _LEAK * np.linalg.norm(left_out - pool.y))


def too_few_rows(learner: Learner, m: int) -> list[DataCaveat]:
    note = f"Below m = {_FEWEST_ROWS} the theory of an intercept fails; take --method resampling."
    return [DataCaveat("too few rows for an intercept", note, True)] * (
        learner.intercept and m < _FEWEST_ROWS
    )


def swaying(learner: Learner, share: float, common: float) -> list[DataCaveat]:
    """For a kinked loss. The fields have the variance `common` in common, which is this share of all."""
    return [SWAYS] * (learner.intercept and not learner.is_balanced and share * common**0.5 > 0.03)
