"""The three saddle-point equations, and the coordinates in which Newton's method sees them."""

import math
from typing import NamedTuple, TypeAlias

from replica_solver.core._jit import compiled
from replica_solver.core._types import FloatArray
from replica_solver.model._legacy import Penalty
from replica_solver.saddle._field import Field
from replica_solver.saddle._levels import Levels, level_sums
from replica_solver.saddle._ramp import average_ramp
from replica_solver.saddle._smooth import average_smooth
from replica_solver.saddle._state import Averages, State

Vector: TypeAlias = tuple[float, float, float]


class Problem(NamedTuple):
    field: Field
    levels: Levels
    penalty: Penalty
    bends: FloatArray
    blind: bool  # The labels say nothing that the kernel can learn, so R = 0.


class Load(NamedTuple):
    sample: float
    relief: float  # see level_sums


class Chart(NamedTuple):
    """The coordinates are (ln R, ln σ, ln χ). If pinned, the first is asinh((1 − R·anchor)/σ)."""

    anchor: float
    pinned: bool


@compiled()
def residuals(problem: Problem, load: Load, chart: Chart, x: Vector) -> tuple[Vector, Averages]:
    """Logarithms of the ratios of the two sides of

    h̄·E[g·v] = R·(1 − ā),      σ² = R² Σ τ (a/ā − 1)² + d Σ h·b,      χ = Σ b.
    """
    state = decode(problem, chart, x)
    if not (0 <= state.R < 1e150 and 1e-150 < state.sigma < 1e150 and 1e-150 < state.chi < 1e150):
        return (math.nan, math.nan, math.nan), Averages(math.nan, math.nan, math.nan, math.nan)
    if problem.penalty.smooth:
        means = average_smooth(problem.field, problem.penalty, problem.bends, state)
    else:
        means = average_ramp(problem.field, problem.penalty, state)
    sums = level_sums(problem.levels, load.sample, load.relief, means.c)
    overlap = math.log(means.gain / (means.drag + state.R * sums.unlearnt / sums.learnt))
    variance = state.R * state.R * sums.spread + means.d * sums.overfit
    return (
        x[0] if problem.blind else overlap,
        0.5 * math.log(variance / (state.sigma * state.sigma)),
        math.log(sums.chi / state.chi),
    ), means


@compiled()
def decode(problem: Problem, chart: Chart, x: Vector) -> State:
    sigma = math.exp(x[1])
    if chart.pinned:
        shortfall = sigma * math.sinh(x[0])
        return State((1 - shortfall) / chart.anchor, sigma, math.exp(x[2]), chart.anchor, shortfall)
    R = 0.0 if problem.blind else math.exp(x[0])
    return State(R, sigma, math.exp(x[2]), chart.anchor, 1 - R * chart.anchor)


@compiled()
def encode(chart: Chart, state: State) -> Vector:
    if chart.pinned:
        first = math.asinh((state.shortfall - state.R * (chart.anchor - state.anchor)) / state.sigma)
    else:
        first = math.log(state.R) if state.R > 0 else 0.0
    return first, math.log(state.sigma), math.log(state.chi)


@compiled()
def chart_near(problem: Problem, state: State) -> Chart:
    """As σ → 0 the margin t = 1 settles on the gap's edge or on a lattice point, and R follows it closely."""
    field = problem.field
    if problem.penalty.smooth or state.sigma > 0.05:
        return Chart(field.edge, False)
    if len(field.points) > 1:
        spacing = field.points[1] - field.points[0]
        place = min((1 / state.R - field.edge) / spacing + 0.5, len(field.points) - 1.0)
        if place >= 1:
            anchor = field.points[int(place)]
            return Chart(anchor, abs(1 - state.R * anchor) < 8 * state.sigma < state.R * spacing)
    return Chart(field.edge, abs(1 - state.R * field.edge) < 0.2)
