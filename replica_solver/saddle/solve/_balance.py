"""Balanced weights follow a run's own counts, so an example's class takes back much of its pull on the constant.

They also leave no net force on a free constant once every example is at its bound. Below the C at which the
equations can last place that constant, f only shrinks with C.
"""

from dataclasses import replace
from functools import lru_cache, partial

import numpy as np

from replica_solver.core._types import FloatArray
from replica_solver.model._learner import Learner
from replica_solver.model._sizes import Scale
from replica_solver.model._task import Task
from replica_solver.saddle import _rows as at
from replica_solver.saddle._blending import phased_in
from replica_solver.saddle._problem import Problem
from replica_solver.saddle._solution import Part
from replica_solver.saddle.solve._continuation import continued, newton, solve_row
from replica_solver.saddle.solve._fluctuation import ONSET

# The least d_0/d that has digits enough to enter χ, or to stand for the examples beyond a corner. Where it does
# neither, it only has to be told from 0.
_RESOLVED, _VISIBLE = 1e-8, 1e-14
_STRONG = 3.0  # C·K(x, x) at which an example can pull itself to the margin
_STRIDES = (2.0**-5, 2.0**-40)  # of the 32 decades below that


def excess_response(part: Part) -> FloatArray:
    """The share of χ that the weights would cancel, and that the rows still have."""
    rows = part.rows
    share = part.constant_response() / (rows[:, at.CHI] + 1e-300)
    return np.asarray(share * (1 - _uncancelled(rows)) * (rows[:, at.BLEND] == 0))


def _uncancelled(rows: FloatArray) -> FloatArray:
    return np.asarray(np.minimum((rows[..., at.D_CONSTANT] + 1e-300) / (rows[..., at.D] + 1e-300), 1))


def cancel_response(part: Part) -> None:
    """Solve again the rows in which that share counts. One that then has no solution stays as it was."""
    problem, system = part.problem, part.system
    # In the limit a constant of infinite drive is as free as an intercept. Symmetry alone places it there.
    is_free = problem.learner.intercept if problem.scale.N else not system.levels.resistance[0]
    for plain, blend in zip(part.rows, phased_in(excess_response(part), *ONSET).tolist(), strict=True):
        row = plain.copy()
        row[at.BLEND] = blend
        solved = newton(system, row) if blend else at.is_solved(row)
        if is_free and not (solved and _firmness(problem, row) >= 1):
            learner, index = replace(problem.learner, C=1.0), problem.fields.index(part.field)
            last = _last_firm(
                problem.task, learner, problem.scale, problem.largest, index, row[at.SAMPLE], blend
            )
            if last is not None and last[at.STRENGTH] > problem.C:
                row, solved = at.shrunk(last, problem.C / last[at.STRENGTH]), True
                row[at.STRENGTH] = 1.0
        if not solved and blend:
            row, solved = continued(system, plain, row)
        if solved:
            plain[:] = row


def _firmness(problem: Problem, row: FloatArray) -> float:
    """At least 1 if the equations can place a free constant: above rounding, and with an example off its bound."""
    has_bound = problem.penalty.is_kinked and np.isfinite(problem.penalty.bound)
    firmness = _uncancelled(row) / (_RESOLVED if has_bound or row[at.BLEND] else _VISIBLE)
    if has_bound and problem.scale.N:
        return float(min(firmness, at.free_examples(row)))
    return float(firmness)


@lru_cache(maxsize=1024)  # The search for the best C asks at each of its values.
def _last_firm(
    task: Task, learner: Learner, scale: Scale, largest: float, index: int, sample: float, blend: float
) -> FloatArray | None:
    """The row at the least C that is firm, which is its strength. It depends on no first guess."""
    problem = Problem(task, learner, scale, largest)
    system, levels = problem.systems[index], problem.kernel_levels
    start = at.blank_rows(np.array([sample]), len(system.law.beta) - 1)[0]
    start[at.STRENGTH] = _STRONG / (levels.weight[1:].sum() + levels.rest or 1.0)
    start[at.BLEND], firmness = blend, partial(_firmness, problem)
    if not solve_row(system, start) or firmness(start) < 1:
        return None
    goal = start.copy()
    goal[at.STRENGTH] = 0.0
    last = continued(system, start, goal, _STRIDES, lambda row: firmness(row) >= 1)[0]
    return last if firmness(last) < 1.1 else None  # Else the walk ended for want of a solution.
