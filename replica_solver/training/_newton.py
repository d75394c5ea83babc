"""Newton's method on the primal objective, whose pace does not depend on the conditioning of K.

A smooth loss is minimised directly. A ramp is solved by the proximal method of multipliers: the term
½χ‖c − centre‖² in the dual makes the primal loss piecewise quadratic, Newton's method minimises that in a few
steps, then the centre moves to the solution and χ shrinks. A step factorises only the examples on the margin.
"""

from collections.abc import Callable

import numpy as np

from replica_solver.core._types import FloatArray
from replica_solver.training._descent import solve_iteratively
from replica_solver.training._judge import Judge
from replica_solver.training._space import Space

MAX_STEPS = 1000
_FUTILE_CHECKS = 8
_SMALLEST_CHI = 1e-15  # times the diagonal of K


def newton(judge: Judge, start: FloatArray) -> None:
    """Improve on `start` until the judge is satisfied, rounding prevents progress, or the steps run out."""
    if judge.problem.penalty.smooth:
        _minimise_smooth(judge, start)
    else:
        _minimise_ramp(judge, start)


def _minimise_smooth(judge: Judge, coefficients: FloatArray) -> None:
    fields, violation, futile = judge.space.apply(coefficients), 1.0, 0
    for _ in range(MAX_STEPS):
        best, before = judge.best.violation, fields
        coefficients = _step(judge, coefficients, fields, coefficients, 0.0, violation)[0]
        _, fields, violation, _ = judge.check(coefficients, "Newton")
        futile += violation >= best and np.abs(fields - before).max() < 0.01
        if judge.satisfied or futile >= _FUTILE_CHECKS:
            return


def _minimise_ramp(judge: Judge, coefficients: FloatArray) -> None:
    space, problem = judge.space, judge.problem
    ridge, scale = problem.penalty.ridge, float(space.diagonal.mean()) or 1.0
    least = max(_SMALLEST_CHI * scale - ridge, 0.0)
    chi = least if problem.is_linear_system else 0.01 * scale
    centre, fields = coefficients, space.apply(coefficients)
    inner = wholes = futile = 0
    for _ in range(MAX_STEPS):
        accuracy = min(judge.best.violation, 1.0)
        coefficients, fields, whole = _step(judge, coefficients, fields, centre, chi, accuracy)
        inner, wholes = inner + 1, wholes + whole
        if not (whole and _settled(judge, coefficients, fields, centre, chi)) and wholes < 20 and inner < 200:
            continue
        best = judge.best.violation
        found = judge.check(problem.box.clip(coefficients), "Newton")
        futile += chi == least and found.violation > 0.9 * best
        if judge.satisfied or futile >= _FUTILE_CHECKS:
            return
        same = np.array_equal(found.coefficients, coefficients)
        centre, fields = found.coefficients, found.fields if same else space.apply(coefficients)
        chi = least if chi < ridge else max(chi / (100 if inner <= 2 else 10), least)
        inner = wholes = 0


def _settled(
    judge: Judge, coefficients: FloatArray, fields: FloatArray, centre: FloatArray, chi: float
) -> bool:
    """Whether the error left at this χ, in units of the margin, is far below the error that χ itself causes."""
    problem = judge.problem
    residual = (problem.response(fields, centre, chi)[0] - coefficients) * (chi + problem.penalty.ridge)
    trespass = (problem.box.clip(coefficients) - coefficients) * judge.space.diagonal
    bias = chi * np.abs(coefficients - centre).max()
    return bool(max(np.abs(residual).max(), np.abs(trespass).max()) <= 0.1 * max(problem.tol, bias))


def _step(
    judge: Judge,
    coefficients: FloatArray,
    fields: FloatArray,
    centre: FloatArray,
    chi: float,
    violation: float,
) -> tuple[FloatArray, FloatArray, bool]:
    """The new coefficients and fields, and whether the whole step was taken."""
    space, problem = judge.space, judge.problem
    called_for, stiffness = problem.response(fields, centre, chi)
    accuracy = 0.2 * max(problem.tol, 0.1 * min(violation, 1.0))
    aim = _aim(space, coefficients, called_for, stiffness, accuracy)
    change = aim - coefficients
    shift = space.apply(change)

    def slope(length: float) -> float:
        response = problem.response(fields + length * shift, centre, chi)[0]
        return float(shift @ (coefficients + length * change - response))

    length = _line_search(slope, float(shift @ (coefficients - called_for)))
    if length == 1:
        return aim, fields + shift, True
    return coefficients + length * change, fields + length * shift, False


def _aim(
    space: Space, coefficients: FloatArray, called_for: FloatArray, stiffness: FloatArray, accuracy: float
) -> FloatArray:
    """Solve aim = called_for − stiffness·K(aim − coefficients).

    The solution for a diagonal K comes first, so that the system for the rest has no huge right side.
    """
    coupling = stiffness * space.diagonal
    rows = np.flatnonzero(coupling > 1e-18)
    gap = called_for - coefficients
    guess = gap / (1 + coupling)
    aim = np.where(coupling > 1, coefficients + guess, called_for - coupling * guess)
    if len(rows):
        right, ridge = (space.diagonal * guess - space.apply(guess))[rows], 1 / stiffness[rows]
        if space.factorises(len(rows)):
            aim[rows] += space.solve(rows, ridge, right)
        else:
            aim[rows] += solve_iteratively(space.take(rows), ridge, right, accuracy)
    return aim


def _line_search(slope: Callable[[float], float], initial: float) -> float:
    """A length in (0, 1] near the minimum of a convex function, found from its slope by false position."""
    low, high, at_low, at_high = 0.0, 1.0, initial, slope(1.0)
    if initial >= 0 or at_high <= -1e-3 * initial:  # A slope that starts uphill is rounding.
        return 1.0
    length = 1.0
    for _ in range(60):
        length = low + (high - low) * min(max(at_low / (at_low - at_high), 0.1), 0.9)
        here = slope(length)
        if abs(here) <= -0.01 * initial:
            break
        if here < 0:
            low, at_low = length, here
        else:
            high, at_high = length, here
    return length
