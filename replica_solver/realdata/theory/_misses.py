"""Where the field equations are known to miss. The thresholds are drawn round the cases that were measured."""

import numpy as np

from replica_solver.model._learner import Learner
from replica_solver.model._row_kernels import width_of
from replica_solver.realdata._caveats import NOT_A_TEST, DataCaveat
from replica_solver.realdata._pool import PAPER, Pool
from replica_solver.realdata._prox import noise_variance
from replica_solver.realdata.theory._equations import FieldSolution

STIFF_CONFLICTS = (
    "Many rows share their features with rows of the other class. At this C the theory then fails"
)
_ROWS_FOR_AN_INTERCEPT = 8
_SWINGS = "the chance excess of one class in the training set moves all predictions together"
_TOO_LOW = "the theory tends to underestimate the error; compare with resampling (check)."


def out_of_reach(pool: Pool) -> str:
    """Why the equations do not describe this pool, or nothing."""
    if pool.groups is not None:
        return "The theory draws single rows, not groups"
    return "The theory covers two classes" * (pool.classes > 2)


def has_stiff_conflicts(pool: Pool, learner: Learner) -> bool:
    """Whether an SVM with a large C meets many inputs that carry both labels, exactly or nearly.

    Its prediction there jumps between ±1 with the majority, and is far from Gaussian.
    """
    penalty = learner.penalty
    if pool.classes != 2 or not penalty.is_sparse or penalty.bound * _size(pool, learner) <= 2:
        return False
    return pool.ambiguous_share > 0.05


def known_misses(pool: Pool, learner: Learner, scheme: str, m: int) -> list[DataCaveat]:
    penalty, l2, found = learner.penalty, width_of(learner.kernel, pool.X.shape[1]), []
    if scheme == PAPER:
        found.append(NOT_A_TEST)
    if penalty.is_linear and 1e-3 * _size(pool, learner) >= (sigma2 := noise_variance(penalty)):
        note = f"For a GP that all but interpolates (sigma2 = {sigma2:g}), {_TOO_LOW}"
        found.append(DataCaveat("the machine all but interpolates", note))
    if l2 is not None and l2 <= 0.5 * float(pool.X.var(axis=0).sum()) * (1 + 1e-9):
        found.append(DataCaveat("a narrow kernel", f"For a kernel as narrow as l2 = {l2:g}, {_TOO_LOW}"))
    if penalty.bound < np.inf and m <= 20:
        found.append(DataCaveat("few rows for a soft margin", f"For a soft margin at m ≤ 20, {_TOO_LOW}"))
    if learner.intercept and m < _ROWS_FOR_AN_INTERCEPT:
        note = (
            f"Below m = {_ROWS_FOR_AN_INTERCEPT} the theory of an intercept fails; take --method resampling."
        )
        found.append(DataCaveat("too few rows for an intercept", note, grave=True))
    linear = len(learner.kernel.coefficients or ()) == 2
    if linear and 0.7 <= m / pool.X.shape[1] <= 2.2 and learner.C * _size(pool, learner) >= 30:
        note = (
            "With about as many rows as features, and little regularisation, the error varies so much between "
            "training sets that the theory can miss its mean; compare with resampling (check)."
        )
        found.append(DataCaveat("about as many rows as features", note))
    if has_stiff_conflicts(pool, learner):
        note = f"{STIFF_CONFLICTS}, by several points of error. Resample, or take a GP."
        found.append(DataCaveat("inputs carry both labels", note))
    return found


def swinging_constant(solution: FieldSolution) -> list[DataCaveat]:
    """Where the chance excess of one class moves all predictions together, by much of their variance.

    A hinge then saturates in some training sets and not in others, so the fields are far from Gaussian. Balanced
    weights cancel that excess in each set, which the equations do not know.
    """
    sites = solution.equations.sites
    if not sites.pool.classes:
        return []
    shares = sites.counts * sites.weights / (sites.counts @ sites.weights)
    common = float(solution.sources.lam @ solution.response.transposed(shares) ** 2)
    share = common / (float(shares @ solution.fields.V) or 1.0)
    learner, kinked = sites.learner, sites.learner.penalty.is_kinked
    if (kinked and share > 0.65 and common > 0.08**2) or (
        learner.is_balanced and share > 0.5 and common > 1e-4
    ):
        note = (
            f"At so small a C, or with so wide a kernel, {_SWINGS}, and the theory can be off by ten points or "
            "more. Take --method auto."
        )
        return [DataCaveat("the machine's constant swings", note, grave=True)]
    note = f"With so few rows, {_SWINGS}, and the theory's error can be up to 3 points too low. Take --method auto."
    sways = kinked and learner.intercept and not learner.is_balanced and share * common**0.5 > 0.03
    return [DataCaveat("the intercept sways", note)] * sways


def _size(pool: Pool, learner: Learner) -> float:
    """The mean of K(x, x), from at most some hundred rows."""
    return float(np.mean(learner.kernel.diagonal(pool.X[:: len(pool) // 500 + 1])))
