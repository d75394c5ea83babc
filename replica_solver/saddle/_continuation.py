"""First guesses: extrapolation along a curve, and for a point on its own a path from vanishing loads."""

import math

import numpy as np

from replica_solver.core._jit import compiled
from replica_solver.core._types import FloatArray
from replica_solver.model._legacy import dual
from replica_solver.saddle._equations import Load, Problem, chart_near, encode
from replica_solver.saddle._levels import level_sums
from replica_solver.saddle._newton import TOLERANCE, moved, newton
from replica_solver.saddle._state import ROW_LENGTH, State, read_state, write_row

_PATH_TOLERANCE = 1e-4
_MAX_PATH_STEPS = 1000
_PATH_END = 700.0  # relief = e^−700


@compiled()
def _advance(
    problem: Problem,
    load: Load,
    places: FloatArray,
    rows: FloatArray,
    first: int,
    now: int,
    tolerance: float,
    inverse: FloatArray,
) -> int:
    """Solve rows[now], from the polynomial through rows[first:now] as functions of `places`."""
    chart = chart_near(problem, read_state(rows[now - 1]))
    if now - first < 2 or chart != chart_near(problem, read_state(rows[now - 2])):
        inverse[0, 0] = math.nan
    x = (0.0, 0.0, 0.0)
    for i in range(first, now):
        weight = 1.0
        for j in range(first, now):
            if j != i:
                weight *= (places[now] - places[j]) / (places[i] - places[j])
        x = moved(x, weight, encode(chart, read_state(rows[i])))
    return newton(problem, load, chart, x, tolerance, inverse, rows[now])


@compiled()
def _solve_alone(problem: Problem, sample: float, inverse: FloatArray, row: FloatArray) -> None:
    """Add a large relief to every inverse load, where Hebb's rule holds, and follow it down to 0."""
    places = np.empty(_MAX_PATH_STEPS)  # −ln relief
    rows = np.empty((_MAX_PATH_STEPS, ROW_LENGTH))
    total = level_sums(problem.levels, sample, math.inf, 0.0).chi
    g = dual(problem.penalty, 0.0, total)
    relief = 30 * g * total * (1 + problem.field.edge) ** 2
    sums = level_sums(problem.levels, sample, relief, 0.0)
    R = 0.0 if problem.blind else g * sums.learnt * (1 - 2 * problem.field.flip) / (1 + problem.field.noise)
    sigma = math.sqrt(R * R * sums.spread + g * g * sums.overfit)
    write_row(rows[0], State(R, sigma, total, 0.0, 1.0), 0.0, 0.0, 0.0)
    places[0] = places[1] = -math.log(relief)
    now, stride = 1, 1.5
    for _ in range(_MAX_PATH_STEPS - 2):
        done = places[now] >= _PATH_END
        load = Load(sample, 0.0 if done else math.exp(-places[now]))
        first = now - 2 if now > 2 else now - 1
        steps = _advance(
            problem, load, places, rows, first, now, TOLERANCE if done else _PATH_TOLERANCE, inverse
        )
        if steps >= 0 and done:
            write_row(row, read_state(rows[now]), rows[now, 5], rows[now, 6], rows[now, 7])
            return
        if steps >= 0:
            stride *= 6.0 if steps < 2 else 2.0 if steps < 5 else 1.3 if steps < 9 else 0.8
            now += 1
        else:
            stride = (places[now] - places[now - 1]) / 4
            if stride < 1e-12:
                return
        places[now] = min(places[now - 1] + stride, _PATH_END)


@compiled()
def solve_points(problem: Problem, samples: FloatArray, guesses: FloatArray, rows: FloatArray) -> None:
    """Fill a row for each of the increasing samples, trying its guess, then its neighbours, then a path."""
    inverse = np.full((3, 3), math.nan)
    places = np.empty(len(samples))
    first = 0  # of the solved points just before this one
    for now in range(len(samples)):
        places[now] = math.log(samples[now])
        load, steps = Load(samples[now], 0.0), -1
        if not math.isnan(guesses[now, 0]):
            inverse[0, 0] = math.nan
            guess = read_state(guesses[now])
            chart = chart_near(problem, guess)
            steps = newton(problem, load, chart, encode(chart, guess), TOLERANCE, inverse, rows[now])
        elif first < now:
            stride = places[now] - places[now - 1]
            oldest = max(first, now - (4 if stride < 0.2 else 2))
            for i in range(oldest, now - 1):
                if places[i + 1] - places[i] <= stride / 4:  # Close neighbours would extrapolate their noise.
                    oldest = i + 1
            steps = _advance(problem, load, places, rows, oldest, now, TOLERANCE, inverse)
        if steps < 0:
            _solve_alone(problem, samples[now], inverse, rows[now])
        if math.isnan(rows[now, 0]):
            first = now + 1
