"""The C with the lowest error: a grid in ln C, refined at each dip, and compared with both limits."""

import math

import numpy as np

from replica_solver.core._errors import warn
from replica_solver.core._types import FloatArray
from replica_solver.model._legacy import old_penalty
from replica_solver.model._loss import Loss, as_loss
from replica_solver.saddle._search import lowest_between
from replica_solver.saddle._solver import Solution, Solver

_DECADES = np.arange(-12.0, 8.1, 0.5)
# A smooth loss nears the hard margin only as 1/ln C, so its best C can lie far out.
_FAR_DECADES = np.array([10.0, 13.0, 17.0, 22.0, 30.0])
_TIE = 1e-9


def solve_at_best(solver: Solver, loss: Loss, samples: FloatArray) -> Solution:
    unlimited = solver.solve(loss if loss.ramp else as_loss("hard"), math.inf, samples)
    if old_penalty(loss, 1.0).is_hard:
        return unlimited
    decades, grid = _scan(solver, loss, samples)
    badness = np.array([_badness(solver, solution) for solution in grid])
    limit = _badness(solver, unlimited)
    columns = {name: np.full(len(samples), math.nan) for name in unlimited.columns}
    for i in range(len(samples)):
        if _has_gap(badness[: len(_DECADES), i], limit[i]):
            continue  # The minimum could hide there: not converged.
        scores = np.where(np.isnan(badness[:, i]), math.inf, badness[:, i])
        tied = np.flatnonzero(scores <= scores.min() * (1 + _TIE))
        k = min(tied, key=lambda k: abs(decades[k]))
        best, place, score = grid[k], i, scores[k]
        for dip in _dips(scores):
            found = _refine(solver, loss, samples[i : i + 1], decades[dip - 1 : dip + 2], grid[dip].rows[i])
            if _badness(solver, found)[0] < score:
                best, place, score = found, 0, _badness(solver, found)[0]
        if limit[i] <= score * (1 + _TIE):
            best, place = unlimited, i
            if not loss.ramp:
                warn("Where the best C is inf, this loss becomes the hard margin, whose values are given.")
        elif place == i and best is grid[k] and tied[0] == 0 and len(tied) < len(decades):
            warn("At some points the error is lowest as C → 0 (Hebb's rule): any smaller C does as well.")
        for name, column in columns.items():
            column[i] = best.columns[name][place]
    return Solution(columns, np.zeros(len(samples), dtype=bool), unlimited.rows)


def _scan(solver: Solver, loss: Loss, samples: FloatArray) -> tuple[FloatArray, list[Solution]]:
    """The grid. It goes on to the far decades only while some error still falls."""
    decades, grid = _DECADES if loss.ramp else np.append(_DECADES, _FAR_DECADES), list[Solution]()
    for decade in decades:
        if decade > _DECADES[-1] and not np.any(
            _badness(solver, grid[-1]) < _badness(solver, grid[-2]) * (1 - 1e-6)
        ):
            break
        # Along a curve the neighbouring sample is the better guess, and else the last C.
        grid.append(
            solver.solve(loss, 10**decade, samples, grid[-1].rows if grid and len(samples) < 8 else None)
        )
    return decades[: len(grid)], grid


def _has_gap(scores: FloatArray, limit: float) -> bool:
    """Whether some C failed, other than after the error had settled on its value at C = ∞."""
    failed = np.flatnonzero(np.isnan(scores))
    return len(failed) > 0 and not (
        failed[0] > 0 and math.isclose(scores[failed[0] - 1], limit, rel_tol=1e-6)
    )


def _badness(solver: Solver, solution: Solution) -> FloatArray:
    """Grows with the error, and stays sensitive where the error is all but its floor: σ/R for labels."""
    columns = solution.columns
    if solver.model.regression:
        return columns["clean_error"]
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = np.where(columns["sigma"] == 0, 0.0, columns["sigma"] / columns["R"])
    return np.where(columns["R"] == 0, math.inf, ratio)


def _dips(scores: FloatArray) -> list[int]:
    return [
        k
        for k in range(1, len(scores) - 1)
        if min(scores[k - 1], scores[k + 1]) >= scores[k] * (1 - _TIE)
        and max(scores[k - 1], scores[k + 1]) > scores[k] * (1 + _TIE)
    ]


def _refine(solver: Solver, loss: Loss, sample: FloatArray, decades: FloatArray, row: FloatArray) -> Solution:
    latest = row[None].copy()

    def solve(decade: float) -> Solution:
        solution = solver.solve(loss, 10**decade, sample, latest.copy())
        latest[:] = solution.rows
        return solution

    def badness(decade: float) -> float:
        return float(_badness(solver, solve(decade))[0])

    # The hinge loss dips just before the plateau of the hard margin, on which a search would go astray.
    finer = np.linspace(decades[0], decades[-1], 13)
    scores = np.nan_to_num([badness(decade) for decade in finer], nan=math.inf)
    k = min(max(int(np.argmax(scores <= scores.min() * (1 + _TIE))), 1), len(finer) - 2)
    return solve(lowest_between(badness, finer[k - 1], finer[k + 1]))
