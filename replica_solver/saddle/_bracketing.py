"""A first guess of last resort: three nested bracketing searches, which need no path to the solution.

Between two lattice planes the hinge loss has solutions that continuation cannot reach, since every path to
them leads through a phase with σ = 0.
"""

import math
from collections.abc import Callable

from replica_solver.saddle._equations import Chart, Load, Problem, Vector, residuals
from replica_solver.saddle._state import State

_REACH = 300.0  # of each logarithm


def bracketed_guess(problem: Problem, sample: float) -> State | None:
    """Each equation falls with its own unknown. χ is solved inside R, and R inside σ."""
    load, chart = Load(sample, 0.0), Chart(problem.field.edge, False)
    x = [0.0, -2.0, math.log(problem.levels.weight.sum())]

    def solved_within(unknowns: tuple[int, ...]) -> Vector:
        if not unknowns:
            return residuals(problem, load, chart, (x[0], x[1], x[2]))[0]

        def residual(value: float) -> float:
            x[unknowns[0]] = value
            return solved_within(unknowns[1:])[unknowns[0]]

        x[unknowns[0]] = _falling_root(residual, x[unknowns[0]])
        return solved_within(unknowns[1:])

    try:
        solved_within((1, 2) if problem.blind else (1, 0, 2))
    except ArithmeticError:
        return None
    R = 0.0 if problem.blind else math.exp(x[0])
    return State(R, math.exp(x[1]), math.exp(x[2]), chart.anchor, 1 - R * chart.anchor)


def _falling_root(function: Callable[[float], float], start: float) -> float:
    from scipy.optimize import brentq

    known: dict[float, float] = {}

    def bounded(x: float) -> float:
        if x not in known:
            known[x] = math.nan if abs(x) > _REACH else function(x)
        if math.isnan(known[x]):
            raise ArithmeticError("no root within reach")
        return math.atan(known[x])

    step = math.copysign(1e-3, bounded(start))
    while bounded(start + step) * step > 0:
        start, step = start + step, 4 * step
    return float(brentq(bounded, start, start + step, xtol=1e-13, disp=False))
