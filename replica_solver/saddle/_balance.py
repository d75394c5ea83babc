"""Balanced weights follow a run's own counts, so an example's class takes back much of its pull on the constant."""

import math

import numpy as np

from replica_solver.core._types import FloatArray
from replica_solver.saddle import _state as at
from replica_solver.saddle._equations import workspace
from replica_solver.saddle._fluctuation import phased_in
from replica_solver.saddle._solution import Part
from replica_solver.saddle.numerics._driver import failures, rescue


def _cancelled(rows: FloatArray) -> FloatArray:
    """The weights cancel the same share of the constant's response as of its variance."""
    return np.asarray(np.maximum(1 - (rows[:, at.D_CONSTANT] + 1e-300) / (rows[:, at.D] + 1e-300), 0))


def excess_response(part: Part) -> FloatArray:
    """The share of χ that the weights would cancel, and that the rows still hold."""
    rows = part.rows
    share = part.constant_response() / (rows[:, at.CHI] + 1e-300)
    return np.asarray(share * _cancelled(rows) * np.isnan(rows[:, at.CANCELLED]))


def cancel_response(part: Part) -> None:
    """Solve again the rows in which that share counts. One that then has no solution stays as it was."""
    system, cancelled = part.system, phased_in(excess_response(part)) * _cancelled(part.rows)
    work = workspace(system.law, system.levels)
    for point in np.flatnonzero(cancelled > 0):
        rows = part.rows[[point]]
        rows[0, at.CANCELLED] = cancelled[point]
        for now in failures(system, rows, np.zeros(1), 0, 1, work):
            rows[0, at.LOG_SIGMA :] = part.rows[point, at.LOG_SIGMA :]
            rows[0, at.RESIDUAL] = math.nan
            rescue(system, rows, now, work)
        if not math.isnan(rows[0, at.RESIDUAL]):
            part.rows[point] = rows[0]
