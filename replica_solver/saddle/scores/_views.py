"""A solution as each group of columns sees it. The scores then need not know of ensembles, counts or test laws."""

import copy
import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from replica_solver.core._types import BoolArray, FloatArray
from replica_solver.model._field_law import Widened
from replica_solver.saddle import _rows as at
from replica_solver.saddle._expansion import ROUNDING
from replica_solver.saddle._solution import Part, Solution
from replica_solver.saddle.quadrature._law import FACTOR
from replica_solver.saddle.scores._by_level import LevelParts, level_parts, noise_by_level


def in_training(solution: Solution) -> Solution:
    """An example counts as often as its machine draws it, and has so many times its C."""

    def drawn(part: Part) -> list[Part]:
        system, parts = part.system, []
        for count, chance in system.counts:
            branches = system.law.branches.copy()
            branches[:, FACTOR] *= count
            share = count * chance / (system.counts[:, 0] @ system.counts[:, 1])
            own = system._replace(law=system.law._replace(branches=branches))
            parts.append(replace(part, system=own, weights=part.weights * share))
        return parts

    if not solution.problem.learner.bootstrap:
        return solution
    view = copy.copy(solution)
    view.parts = [each for part in solution.parts for each in drawn(part)]
    return view


def of_the_ensemble(solution: Solution) -> Solution:
    """The scatter is σ_K, which holds the thermal noise."""
    return _view(solution, _ensemble) if solution.problem.has_own_scatter else solution


def at_test_time(solution: Solution) -> Solution:
    """The ensemble under the test law."""
    if solution.problem.is_plain:
        return solution
    view = _view(solution, _tested)
    view.problem = solution.problem.under_test_law()
    return view


def variance(part: Part) -> FloatArray:
    """Of the prediction at a test input, over training sets."""
    noise, variances = noise_by_level(part), part.problem.task.test_variances
    # The constant, and what lies beyond the last row of a spectrum, are the same at test time.
    return np.asarray(noise.sum(axis=0) if variances is None else np.r_[1, variances, 1] @ noise)


def dispersion(part: Part) -> FloatArray:
    """The part of the scatter at a test input that all training sets share."""
    if part.problem.task.test_variances is not None:
        return _regression(part)[2]
    return np.zeros(len(part.rows)) if part.perfect else level_parts(part).dispersion


def _regression(part: Part) -> tuple[float, FloatArray, FloatArray]:
    """Of the mean f on the teacher's field under test variances: that field's variance, the slope, and the rest."""
    task, parts = part.problem.task, level_parts(part)
    shares, h = np.multiply(task.test_variances or 1.0, task.teacher.shares), parts.h[1:-1]
    mean = shares @ h / shares.sum()
    return float(shares.sum()), parts.r_1 * mean, parts.r_1**2 * (shares @ (h - mean) ** 2)


def _view(solution: Solution, seen: Callable[[Part], Part]) -> Solution:
    view = copy.copy(solution)
    view.parts = [seen(part) for part in solution.parts]
    for part, own in zip(solution.parts, view.parts, strict=True):
        # They follow from a member's σ and its training law, which the view has lost.
        if LevelParts in part.kept:
            own.kept[LevelParts] = part.kept[LevelParts]
    if solution.problem.is_finite_at_peak:
        view.plain = [_without(part, at.PEAK, True) for part in solution.plain]
    return view


def _without(part: Part, flag: int, where: BoolArray | bool) -> Part:
    rows = part.rows.copy()
    rows[:, at.REGIME] -= flag * (part.in_regime(flag) & where)
    return replace(part, rows=rows)


def _with_scatter(part: Part, square: FloatArray) -> Part:
    view = _without(part, at.NO_SCATTER, square > ROUNDING**2)
    view.rows[:, at.LOG_SIGMA], view.rows[:, at.CONSTANT_PART] = (
        np.log(square + 1e-200) / 2,
        noise_by_level(part)[0],
    )
    view.rows[np.isnan(square), at.RESIDUAL] = math.nan
    return view


def _ensemble(part: Part) -> Part:
    return _with_scatter(
        part, noise_by_level(part).sum(axis=0) + (0 if part.perfect else level_parts(part).dispersion)
    )


def _tested(part: Part) -> Part:
    problem, field = part.problem, part.field
    if problem.task.test_variances is not None:
        spread, slope, left = _regression(part)
        part, field = _with_scatter(part, left + variance(part)), Widened(variance=spread)
        part.rows[:, at.FIELD + 1] = slope
    elif problem.has_own_scatter and part.gain == 1:  # An F without bound drowns any noise.
        part = _ensemble(part)
    tested = problem.under_test_law()
    law = tested.law(field, part.system.law.mirrored)
    return replace(part, problem=tested, field=field, system=part.system._replace(law=law))
