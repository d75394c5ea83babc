"""Newton's method on the three equations, with Broyden updates between fresh Jacobians."""

import math

from replica_solver.core._jit import compiled
from replica_solver.core._types import FloatArray
from replica_solver.saddle._equations import Chart, Load, Problem, Vector, decode, residuals
from replica_solver.saddle._state import write_row

TOLERANCE = 3e-12  # on the undamped residual, and on the Newton step, which estimates the error
_ROUNDING_LIMIT = 1e-9  # the largest step accepted where rounding stops all progress
_LONGEST_STEP = 3.0
_DIFFERENCE = 3e-7


@compiled()
def _largest(v: Vector) -> float:
    return max(abs(v[0]), abs(v[1]), abs(v[2])) if math.isfinite(v[0] + v[1] + v[2]) else math.inf


@compiled()
def moved(x: Vector, scale: float, step: Vector) -> Vector:
    return x[0] + scale * step[0], x[1] + scale * step[1], x[2] + scale * step[2]


@compiled()
def _apply(matrix: FloatArray, v: Vector) -> Vector:
    return (
        matrix[0, 0] * v[0] + matrix[0, 1] * v[1] + matrix[0, 2] * v[2],
        matrix[1, 0] * v[0] + matrix[1, 1] * v[1] + matrix[1, 2] * v[2],
        matrix[2, 0] * v[0] + matrix[2, 1] * v[1] + matrix[2, 2] * v[2],
    )


@compiled()
def _cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@compiled()
def _dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@compiled()
def _refresh(problem: Problem, load: Load, chart: Chart, x: Vector, f: Vector, inverse: FloatArray) -> None:
    """Set `inverse` to −J⁻¹, from forward differences."""
    first = second = third = f
    for unit in ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0)):
        column = moved(residuals(problem, load, chart, moved(x, _DIFFERENCE, unit))[0], -1.0, f)
        first, second, third = second, third, column
    scale = -_DIFFERENCE / _dot(first, _cross(second, third))
    for i, row in enumerate((_cross(second, third), _cross(third, first), _cross(first, second))):
        for j in range(3):
            inverse[i, j] = scale * row[j]


@compiled()
def _broyden(inverse: FloatArray, taken: Vector, change: Vector) -> None:
    """Make `inverse` map the fall of the residual to the step taken. `change` is what it maps it to now."""
    scale = 1 / _dot(taken, change)
    for j in range(3):
        projected = scale * _dot(taken, (inverse[0, j], inverse[1, j], inverse[2, j]))
        for i in range(3):
            inverse[i, j] += (taken[i] - change[i]) * projected


@compiled()
def newton(
    problem: Problem,
    load: Load,
    chart: Chart,
    x: Vector,
    tolerance: float,
    inverse: FloatArray,
    row: FloatArray,
) -> int:
    """Solve from x into `row`. Returns the number of steps, or −1 with `row` untouched.

    `inverse` carries −J⁻¹ from one call to the next; NaN asks for a fresh one. A step is accepted if it
    shortens the next Newton step, a test that does not depend on how the equations are scaled.
    """
    f, means = residuals(problem, load, chart, x)
    fresh, damping = False, 1.0
    for steps in range(60):
        if math.isinf(_largest(f)):
            break
        if math.isnan(inverse[0, 0]):
            _refresh(problem, load, chart, x, f, inverse)
            fresh, damping = True, 1.0
        step = _apply(inverse, f)
        length = _largest(step)
        stalled = fresh and damping < 1 and length < _ROUNDING_LIMIT
        if _largest(f) <= tolerance * (30 if stalled else 1) and (length <= tolerance or stalled):
            write_row(row, decode(problem, chart, x), means.c, means.d, _largest(f))
            return steps
        scale = damping * min(1.0, _LONGEST_STEP / length)
        trial = moved(x, scale, step)
        new_f, new_means = residuals(problem, load, chart, trial)
        new_step = _apply(inverse, new_f)
        contraction = _largest(new_step) / length
        if contraction < 1 - scale / 4:
            if contraction < 0.5:
                _broyden(inverse, moved(trial, -1.0, x), moved(step, -1.0, new_step))
            else:
                inverse[0, 0] = math.nan
            x, f, means, fresh, damping = trial, new_f, new_means, False, 1.0
        elif not fresh:
            inverse[0, 0] = math.nan
        elif damping > 0.05:
            damping /= 3
        else:
            break
    inverse[0, 0] = math.nan
    return -1
