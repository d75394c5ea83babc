"""Where the field equations are known to miss. The thresholds are drawn round the cases that were measured."""

import numpy as np

from replica_solver.model._learner import Learner
from replica_solver.model._row_kernels import width_of
from replica_solver.realdata._caveats import Caveat
from replica_solver.realdata._pool import PAPER, Pool

STIFF_CONFLICTS = (
    "Many rows share their features with rows of the other class. At this C the theory then fails"
)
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
    spread = pool.X.std(axis=0)
    rounded = np.rint(20 * pool.X / np.where(spread > 0, spread, 1)) + 0.0
    cell = np.unique(rounded.view(f"V{rounded.strides[0]}"), return_inverse=True)[1].ravel()
    mixed = np.abs(np.bincount(cell, pool.y)) < np.bincount(cell)
    return bool(mixed[cell].mean() > 0.05)


def known_misses(pool: Pool, learner: Learner, scheme: str, m: int) -> list[Caveat]:
    penalty, l2, found = learner.penalty, width_of(learner.kernel, pool.X.shape[1]), []
    if scheme == PAPER:
        note = "The paper's scheme tests on the training rows too. Its error is not a test error, and is too low."
        found.append(Caveat("not a test error", note))
    if penalty.is_linear and 1e-3 * _size(pool, learner) >= 0.5 / learner.C:
        note = f"For a GP that all but interpolates (sigma2 = {0.5 / learner.C:g}), {_TOO_LOW}"
        found.append(Caveat("the machine all but interpolates", note))
    if l2 is not None and l2 <= 0.5 * float(pool.X.var(axis=0).sum()) * (1 + 1e-9):
        found.append(Caveat("a narrow kernel", f"For a kernel as narrow as l2 = {l2:g}, {_TOO_LOW}"))
    if penalty.bound < np.inf and m <= 20:
        found.append(Caveat("few rows for a soft margin", f"For a soft margin at m ≤ 20, {_TOO_LOW}"))
    if has_stiff_conflicts(pool, learner):
        note = f"{STIFF_CONFLICTS}, by several points of error. Resample, or take a GP."
        found.append(Caveat("inputs carry both labels", note))
    return found


def _size(pool: Pool, learner: Learner) -> float:
    """The mean of K(x, x), from at most some hundred rows."""
    return float(np.mean(learner.kernel.diagonal(pool.X[:: len(pool) // 500 + 1])))
