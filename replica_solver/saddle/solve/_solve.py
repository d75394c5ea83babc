"""Sends each sample of a problem to the equations, or to the limit that answers it."""

import math

import numpy as np

from replica_solver.core._errors import InputError
from replica_solver.core._types import FloatArray
from replica_solver.saddle import _rows as at
from replica_solver.saddle._expansion import VANISHING
from replica_solver.saddle._problem import Problem
from replica_solver.saddle._solution import Part, Solution
from replica_solver.saddle.equations._closure import feature_count
from replica_solver.saddle.limits._capacity import capacities
from replica_solver.saddle.limits._perfect import fill_perfect
from replica_solver.saddle.solve._balance import cancel_response
from replica_solver.saddle.solve._continuation import failures, newton, reach
from replica_solver.saddle.solve._fluctuation import averaged_over_runs


def solve(problem: Problem, samples: FloatArray) -> Solution:
    """`samples` are m, or α in the limit, and increase."""
    if problem.needs_overlap and math.isinf(min(capacities(problem))):
        raise InputError(
            "C", "this loss has no minimum at C = inf, since the kernel separates any number of these "
            "examples; give a finite C, or take --loss hard"
        )  # fmt: skip
    solution = Solution(problem, samples)
    for index, (field, system) in enumerate(zip(problem.fields, problem.systems, strict=True)):
        part = Part(problem, field, system, _rows_for(problem, samples, index), 1 / len(problem.fields))
        _solve_part(part, samples, index)
        solution.plain.append(part)
        solution.parts += averaged_over_runs(part)
    return solution


def _rows_for(problem: Problem, samples: FloatArray, index: int) -> FloatArray:
    """Blank rows, with stand-ins for what the equations cannot take."""
    system = problem.systems[index]
    rows = at.blank_rows(samples, len(system.law.beta) - 1)
    if problem.is_saturated or problem.is_ridgeless:
        rows[:, at.REGIME] = at.STAND_IN
    if problem.is_saturated:
        rows[:, at.SAMPLE] = 1.0
    elif samples[0] < VANISHING:
        rows[:, at.SAMPLE] = np.maximum(samples, VANISHING**1.25)
        at.mark(rows, samples < VANISHING, at.STAND_IN)
    if problem.is_ridgeless and problem.penalty.is_linear:
        # Least squares with as many examples as features has σ = ∞, and the mean field of any more.
        peak = np.abs(samples - feature_count(system.levels) / problem.seen_share) < 1e-14 * samples
        rows[peak, at.SAMPLE] *= 1 + 1e-6 if problem.is_finite_at_peak else 2
        at.mark(rows, peak, at.PEAK)
    return rows


def _solve_part(part: Part, samples: FloatArray, index: int) -> None:
    problem, system, rows = part.problem, part.system, part.rows
    first, stop = 0, len(rows)
    if problem.needs_overlap:
        first = int(np.count_nonzero(samples <= capacities(problem)[index]))
        at.mark(rows, slice(first), at.SEPARABLE)
    if problem.penalty.is_hard and problem.is_saturated:
        stop = int(np.count_nonzero(samples < capacities(problem)[index]))
    if problem.has_infinite_drive and stop == len(rows) and fill_perfect(part):
        return
    for now in failures(system, rows, np.log(rows[:, at.SAMPLE]), first, stop):
        # The capacity costs more than a point, and is computed only once it may be the cause.
        if problem.penalty.is_hard and samples[now] >= capacities(problem)[index]:
            stop = now
            break
        reach(system, rows[now], rows[now - 1] if now else None)
    if stop < len(rows):
        at.mark(rows, slice(stop, None), at.INSEPARABLE)
    if len(rows) > 1 and part.has_regimes:
        _solve_alone_if_flat(part, samples, index)
    if system.balanced:
        cancel_response(part)


def _solve_alone_if_flat(part: Part, samples: FloatArray, index: int) -> None:
    """Such a row keeps a trace of its first guess, which must not come from its neighbours."""
    for now in 1 + np.flatnonzero(part.in_regime(at.FLAT)[1:]):
        alone = _rows_for(part.problem, samples[[now]], index)[0]
        if not newton(part.system, alone):
            reach(part.system, alone, None)
        if at.is_solved(alone):
            part.rows[now] = alone
