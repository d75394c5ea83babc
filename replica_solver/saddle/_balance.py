"""Balanced weights follow a run's own counts, so an example's class takes back much of its pull on the constant."""

import math
from dataclasses import replace
from functools import cache

import numpy as np

from replica_solver.core._types import FloatArray
from replica_solver.saddle import _state as at
from replica_solver.saddle._equations import workspace
from replica_solver.saddle._fluctuation import phased_in
from replica_solver.saddle._law import FACTOR
from replica_solver.saddle._solution import Part
from replica_solver.saddle.numerics._driver import failures, rescue

_ROUNDS = 60
_LEAST_SPARED = 1e-8  # of the constant's variance. A share that is much smaller is lost in rounding.
_DECADES = (1, 2, 3, 5, 8, 12, 17, 25)  # by which C may be raised


def _spared(rows: FloatArray) -> FloatArray:
    """The weights spare the same share of the constant's response as of its variance."""
    return np.asarray(np.minimum((rows[:, at.D_CONSTANT] + 1e-300) / (rows[:, at.D] + 1e-300), 1))


def excess_response(part: Part) -> FloatArray:
    """The share of χ that the weights would cancel, and that the rows still hold."""
    rows = part.rows
    share = part.constant_response() / (rows[:, at.CHI] + 1e-300)
    return np.asarray(share * (1 - _spared(rows)) * np.isnan(rows[:, at.SPARED]))


def cancel_response(part: Part) -> None:
    """Solve again the rows in which that share counts. One that then has no solution stays as it was."""
    for point in np.flatnonzero(phased_in(excess_response(part)) > 0):
        row = _corrected(replace(part, rows=part.rows[[point]]))
        if not math.isnan(row[at.RESIDUAL]):
            part.rows[point] = row


def _corrected(one: Part) -> FloatArray:
    """The row at this C, or else the row at the least C that holds the intercept, shrunk."""
    solver, key = one.solver, (one.field, one.rows[0, at.SAMPLE])
    if key not in solver.least_C or solver.least_C[key][0] < solver.C:
        one = _cancelled(one)
        found = _where_held(one) if solver.learner.intercept and _hold(one) < 0 else None
        if found is None:
            return np.asarray(one.rows[0])
        solver.least_C[key] = found
    C, row = solver.least_C[key]
    return at.shrunk(row, solver.C / C)


def _cancelled(one: Part) -> Part:
    """From a plain solution of one row, until it spares the share with which it was solved."""
    row, blend = one.rows[0], float(phased_in(excess_response(one))[0])
    for _ in range(_ROUNDS if blend else 0):
        chi, row[at.SPARED] = row[at.CHI], 1 - blend + blend * _spared(one.rows)[0]
        if not _solve(one) or abs(row[at.CHI] / chi - 1) < 1e-10:
            break
    return one


def _solve(one: Part) -> bool:
    system, rows = one.system, one.rows
    start, work = rows.copy(), workspace(system.law, system.levels)
    for now in failures(system, rows, np.zeros(1), 0, 1, work):
        rows[:], rows[0, at.RESIDUAL] = start, math.nan
        rescue(system, rows, now, work)
    return not math.isnan(rows[0, at.RESIDUAL])


def _hold(one: Part) -> float:
    """Positive if the equations can place an intercept: above rounding, and with an example that is off its bound."""
    if math.isnan(one.rows[0, at.RESIDUAL]):
        return -10.0
    hold, penalty = _spared(one.rows)[0] / _LEAST_SPARED, one.system.penalty
    if penalty.is_kinked and math.isfinite(penalty.bound):
        hold = min(hold, one.free_examples()[0])
    return math.log(hold + 1e-30)


def _where_held(one: Part) -> tuple[float, FloatArray] | None:
    """The larger C at which that hold begins, and the row there. Below it, f only shrinks with C."""
    from scipy.optimize import brentq

    @cache
    def raised(decades: float) -> Part:
        law = one.system.law._replace(branches=one.system.law.branches.copy())
        law.branches[:, FACTOR] *= 10.0**decades
        rows = at.blank_rows(one.rows[:, at.SAMPLE], len(law.beta) - 1)
        found = replace(one, system=one.system._replace(law=law), rows=rows)
        return _cancelled(found) if _solve(found) else found

    for low, high in zip((0, *_DECADES), _DECADES, strict=False):
        if _hold(raised(high)) > 0:
            decades = brentq(lambda x: _hold(raised(x) if x else one), low, high, xtol=1e-9)
            found = raised(decades) if decades else one
            is_root = abs(_hold(found)) < 0.01  # and not just the end of a range of C without a solution
            return (one.solver.C * 10.0**decades, found.rows[0]) if is_root else None
    return None
