"""Solving a list of rows: Newton's method along it, and the nested searches wherever that fails."""

import math
from collections.abc import Iterator

from replica_solver.core._types import FloatArray
from replica_solver.saddle import _state as at
from replica_solver.saddle._equations import System, Workspace
from replica_solver.saddle.numerics._bracketing import bracket
from replica_solver.saddle.numerics._newton import follow

_NODES_PER_CALL = 3e7  # Ctrl-C waits for a compiled call.


def failures(
    system: System, rows: FloatArray, places: FloatArray, now: int, stop: int, work: Workspace
) -> Iterator[int]:
    """Solve the rows from `now` to `stop`, and give the index of each at which Newton's method fails."""
    chunk = 1 + int(_NODES_PER_CALL / system.law.room / (1 + len(system.levels.orders)))
    while now < stop:
        end = min(now + chunk, stop)
        if (now := follow(system, rows, places, now, end, work)) < end:
            yield now
            now += 1


def rescue(system: System, rows: FloatArray, now: int, work: Workspace) -> None:
    """Bracket from the solved neighbour if there is one, then cold, then from where that ended or from nearby."""
    row = rows[now]
    if now and not math.isnan(rows[now - 1, at.RESIDUAL]):
        _bracket_from(rows[now - 1], system, row, work)
    if math.isnan(row[at.RESIDUAL]):
        row[at.LOG_SIGMA] = math.nan
        bracket(system, row, work)
    if len(system.levels.orders) >= 6:  # With many orders another search takes minutes.
        return
    # A sign that was read far from the root, or that rounding gave, may have shut it out.
    for shift in (0.0, -0.7):
        if math.isnan(row[at.RESIDUAL]):
            row[at.LOG_SIGMA] += shift
            row[at.LOG_C] -= shift
            bracket(system, row, work)
    # Where σ is below the rounding of F, the way to the root is a matter of luck. Another sample may have more.
    for share in (0.9, 0.5) if row[at.LOG_SIGMA] < -30 else ():
        if math.isnan(row[at.RESIDUAL]):
            near = row.copy()
            near[at.SAMPLE], near[at.LOG_SIGMA] = share * row[at.SAMPLE], math.nan
            bracket(system, near, work)
            _bracket_from(near, system, row, work)


def _bracket_from(start: FloatArray, system: System, row: FloatArray, work: Workspace) -> None:
    row[at.LOG_SIGMA :] = start[at.LOG_SIGMA :]
    row[at.RESIDUAL] = math.nan
    bracket(system, row, work)
