"""The theory of one pool and learner: at what rank each m is solved, and where the result is known to miss."""

import math

import numpy as np

from replica_solver.core._checks import whole
from replica_solver.core._errors import warn
from replica_solver.realdata._equations import Equations, Solution, solve
from replica_solver.realdata._kernels import require_memory
from replica_solver.realdata._learner import Learner
from replica_solver.realdata._local import Fields
from replica_solver.realdata._low_rank import Nystrom
from replica_solver.realdata._pool import Pool
from replica_solver.realdata._sites import PAPER, rate_of, sites_of

_ALWAYS_DENSE, _NEVER_DENSE = 1200, 6000  # sites
_FIRST_RANK = 64
_BUDGET = 2.1e10  # sites × rank², which is rank 1024 on 20,000 rows
# Of mean d/mean χ, the part of the response that the rank leaves out: what is aimed at, and what is accepted.
_AIM, _ACCEPTED = 0.25, 0.5
_COARSE = 3e-3  # the tolerance while the rank is being chosen

STIFF_CONFLICTS = (
    "Many rows share their features with rows of the other class. At this C the theory then fails"
)


class PoolTheory:
    """Ask for increasing m: each solution is the next one's start, and the rank only grows."""

    def __init__(self, pool: Pool, learner: Learner, scheme: str, rank: object = None) -> None:
        self.pool, self.learner, self.scheme = pool, learner, scheme
        self.sites = sites_of(pool)
        size = len(self.sites)
        self._fixed = rank is not None
        if rank is not None:
            self.rank = min(whole("rank", rank, 1), size)
        else:
            self.rank = size if size <= _ALWAYS_DENSE else _FIRST_RANK
        self._nystrom: Nystrom | None = None
        self._last: Fields | None = None

    def at(self, m: int, rate: float | None = None) -> Solution:
        """Raises NotConvergedError."""
        rate = rate or rate_of(self.scheme, m, len(self.pool))
        equations, size = Equations(self.sites, self.learner.penalty, self.scheme, rate), len(self.sites)
        while not self._fixed and self.rank < size:
            self._last = solve(equations, self._factor(), self._last, _COARSE).fields
            better = self._rank_for(self._last)
            if better == self.rank:
                break
            self.rank = better
        if self.rank == size:
            require_memory(
                4 * size**2, f"the theory of {size:,} rows at full rank", "give a lower one", "rank"
            )
        solution = solve(equations, self._factor() if self.rank < size else None, self._last)
        self._last = solution.fields
        if self.rank < size and (left := self._left_out(self.rank, solution.fields)) > _ACCEPTED:
            warn(
                f"At m = {m:,} rank {self.rank:,} is too low: it leaves out {left:.0%} of the response, and the "
                "error may be off by far more than 3%. Raise rank, or take the method resampling."
            )
        return solution

    def _factor(self, rank: int | None = None) -> tuple[np.ndarray, np.ndarray]:
        rank, size = rank or self.rank, len(self.sites)
        what = f"the theory of {size:,} rows at rank {rank:,}"
        require_memory(4.5 * size * (rank + 64), what, "give a lower one, or take a part of the rows", "rank")
        self._nystrom = self._nystrom or Nystrom(self.sites)
        return self._nystrom.at_rank(rank)

    def _left_out(self, rank: int, fields: Fields) -> float:
        weights = self.sites.counts
        return float(weights @ self._factor(rank)[1] / (weights @ fields.chi))

    def _rank_for(self, fields: Fields) -> int:
        size, rank = len(self.sites), self.rank
        highest = size // 5 if size <= _NEVER_DENSE else max(math.isqrt(int(_BUDGET / size)), _FIRST_RANK)
        while self._left_out(rank, fields) > _AIM:
            if rank >= highest:
                return size if size <= _NEVER_DENSE else rank
            rank = min(2 * rank, highest)
        return rank


def has_stiff_conflicts(pool: Pool, learner: Learner) -> bool:
    """Whether an SVM with a large C meets many inputs that carry both labels, exactly or nearly.

    Its prediction there jumps between ±1 with the majority, and is far from Gaussian.
    """
    if learner.is_gp or learner.strength * float(np.mean(pool.kernel.diagonal(pool.X))) <= 2:
        return False
    spread = pool.X.std(axis=0)
    rounded = np.rint(20 * pool.X / np.where(spread > 0, spread, 1))
    cell = np.unique(rounded, axis=0, return_inverse=True)[1].ravel()
    mixed = np.abs(np.bincount(cell, pool.y)) < np.bincount(cell)
    return bool(mixed[cell].mean() > 0.05)


def warn_of_misses(pool: Pool, learner: Learner, scheme: str, smallest_m: int) -> None:
    """The thresholds are heuristics, drawn around the cases in which the theory is known to fall short."""
    advice = "the theory tends to underestimate the error; compare with resampling (check)."
    if scheme == PAPER:
        warn(
            "The paper's scheme tests on the training rows too. Its error is not a test error, and is too low."
        )
    if learner.is_gp and learner.strength <= 1e-3 * float(np.mean(pool.kernel.diagonal(pool.X))):
        warn(f"For a GP that all but interpolates (sigma2 = {learner.strength:g}), {advice}")
    if pool.l2 is not None and pool.l2 <= 0.5 * float(pool.X.var(axis=0).sum()) * (1 + 1e-9):
        warn(f"For a kernel as narrow as l2 = {pool.l2:g}, {advice}")
    if not learner.is_gp and not learner.is_hard and smallest_m <= 20:
        warn(f"For a soft margin at m ≤ 20, {advice}")
    if has_stiff_conflicts(pool, learner):
        warn(f"{STIFF_CONFLICTS}, by several points of error. Resample, or take a GP.")
