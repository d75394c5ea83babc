"""The saddle-point equations and their exact Jacobian, for a mean field F = Σ R_k ψ_k of any orders.

    E[g·ψ_k] = κ_k·R_k          c = E[−∂g/∂ω]          σ² = Σ R_k²·spread_k + d·Σ h_l·b_l

Each derivative is a moment of g: ∂/∂σ² is half the second derivative by the mean, and ∂g/∂χ = −g·g′.
"""

import math
import threading
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from replica_solver.core._jit import compiled
from replica_solver.core._types import FloatArray
from replica_solver.model._penalty import MAX_TURNS, Penalty, fill_moments, fill_turns, from_edge
from replica_solver.model._ramp import MOMENTS, VARIANCE
from replica_solver.saddle import _state as at
from replica_solver.saddle._closure import KAPPA, SPREAD, SPREAD_SLOPE, Levels, close
from replica_solver.saddle._law import END, FACTOR, FIRST, MASS, NOISE, SIGN, Law
from replica_solver.saddle._mean_field import HEAD, OFFSET, TAIL, fill_basis, two_sum
from replica_solver.saddle.numerics._nodes import NODE_ROWS, WEIGHT, U, X, place_nodes

LEAST_SIGMA = 1e-21  # of the size of F. A solution that wants σ = 0 settles just above this.
LEAST_C = 1e-150
_QUADRATURE = 3e-14  # the error of a sum, relative to its terms
# The rows of `Workspace.steps`: E[g·ψ_k] − κ_k·R_k, the Newton step in R at fixed σ and c, and how the root
# in R moves with ln σ and ln c. The last is the direction of a line search.
FORCE, STEP, BY_SIGMA, BY_C, DIRECTION = range(5)
NORM = (
    3  # the row of `Workspace.closure`, after those of `close`, with the curvature along each new direction
)


class System(NamedTuple):
    law: Law
    levels: Levels
    penalty: Penalty
    cut: float  # see `place_nodes`
    edges: FloatArray  # the shortfalls from which the parts of g are averaged, since σ → 0 can pin examples there
    balanced: bool  # whether the class weights follow each run's own counts


class Workspace(NamedTuple):
    nodes: FloatArray
    moments: FloatArray
    basis: FloatArray
    turns: FloatArray
    field: FloatArray
    closure: FloatArray
    steps: FloatArray


class Linearised(NamedTuple):
    """The equations for σ and c, as logarithms of the ratio of their sides, with R eliminated."""

    sigma_miss: float
    c_miss: float
    sigma_after: float  # the same two after the step in R
    c_after: float
    sigma_by_sigma: float  # their derivatives by ln σ and ln c
    sigma_by_c: float
    c_by_sigma: float
    c_by_c: float
    field_miss: float  # the step in R, relative to the size of the field
    drive: float  # the largest μ_l


def workspace(law: Law, levels: Levels) -> Workspace:
    """Scratch memory, which a thread uses again from call to call."""
    return _workspace(threading.get_ident(), law.room, len(levels.orders), len(law.beta))


@lru_cache(maxsize=16)
def _workspace(_thread: int, room: int, orders: int, top: int) -> Workspace:
    return Workspace(
        np.empty((NODE_ROWS, room + orders)),
        np.empty((room + orders, MOMENTS)),
        np.empty((top, room + orders)),
        np.empty((MAX_TURNS, 3)),
        np.empty((3, top)),
        np.empty((NORM + 1, orders)),
        np.zeros((5, orders)),
    )


@compiled(inner=True, allocates=False)
def set_shortfall(law: Law, row: FloatArray, sign: float, offset: float, x: FloatArray) -> None:
    """x(u) = offset + polynomial(u) + target(u) − sign·F(u)"""
    terms = len(law.beta)
    for k in range(terms):
        head, lost = two_sum(law.polynomial[k], -sign * row[at.FIELD + k])
        x[HEAD, k], x[TAIL, k] = two_sum(head, lost - sign * row[at.FIELD + terms + k])
    x[OFFSET, 0] = offset


@compiled(inner=True, allocates=False, reassociate=True)
def _take_out(basis: FloatArray, k: int, i: int, nodes: FloatArray, count: int, norm: float) -> None:
    """Make the direction k orthogonal to the direction i, under the weights of the nodes."""
    overlap = 0.0
    for j in range(np.uint64(count)):
        overlap += nodes[WEIGHT, j] * basis[i, j] * basis[k, j]
    for j in range(np.uint64(count)):
        basis[k, j] -= overlap / norm * basis[i, j]


@compiled(inner=True, allocates=False)
def _variance_within(nodes: FloatArray, moments: FloatArray, first: int, count: int, mass: float) -> float:
    """Of g on one branch, times its mass. It does not cancel where nearly every g is at its bound."""
    mean = total = 0.0
    for j in range(first, count):
        mean += nodes[WEIGHT, j] * moments[j, 0] / mass
    for j in range(first, count):
        total += nodes[WEIGHT, j] * (moments[j, VARIANCE] + (moments[j, 0] - mean) ** 2)
        mass -= nodes[WEIGHT, j]
    return total + (mass * mean * mean if mass > 1e-12 else 0.0)  # Where g = 0 there are no nodes.


@compiled(inner=True, allocates=False)
def _average(
    system: System, row: FloatArray, variance: float, chi: float, work: Workspace
) -> tuple[int, float, float, float, float, float, float, float]:
    """The examples' side: the count of nodes, E g, E g′, E g², A‴, M″, E[g²·g′], and a balanced constant's d.

    Afterwards a row of `work.moments` holds weight·(sign·A, A′, ·, sign·A″, ·, sign·M′), and a node's weight
    is multiplied by A′.
    """
    law, nodes, moments, count = system.law, work.nodes, work.moments, 0
    sides = len(system.edges)
    mean = stiffness = d = A3 = M2 = T = balanced_d = 0.0
    for piece in range(sides * len(law.branches)):
        branch, edge, first = piece // sides, system.edges[piece % sides], count
        sign, factor, mass = (
            law.branches[branch, SIGN],
            law.branches[branch, FACTOR],
            law.branches[branch, MASS],
        )
        sigma = math.sqrt(variance + law.branches[branch, NOISE])
        penalty = from_edge(system.penalty, edge)
        turns = work.turns[: fill_turns(penalty, factor, sigma, chi, work.turns)]
        set_shortfall(law, row, sign, law.unit - edge, work.field)
        for segment in range(int(law.branches[branch, FIRST]), int(law.branches[branch, END])):
            count = place_nodes(law, segment, work.field, turns, system.cut, 0.0, nodes, count)
        fill_moments(penalty, factor, nodes[X, first:count], sigma, chi, moments[first:count])
        if system.balanced:
            balanced_d += _variance_within(nodes, moments, first, count, mass)
        A = M1 = 0.0
        for j in range(np.uint64(first), np.uint64(count)):
            weight = nodes[WEIGHT, j]
            A, M1, d = A + weight * moments[j, 0], M1 + weight * moments[j, 5], d + weight * moments[j, 2]
            A3, M2, T = A3 + weight * moments[j, 4], M2 + weight * moments[j, 6], T + weight * moments[j, 7]
            moments[j, 0], moments[j, 1] = weight * sign * moments[j, 0], weight * moments[j, 1]
            moments[j, 3], moments[j, 5] = weight * sign * moments[j, 3], weight * sign * moments[j, 5]
            nodes[WEIGHT, j] = moments[j, 1]
            stiffness += moments[j, 1]
        # Balanced weights answer the chance excess of a class with E[∂g/∂ln C | y] = E[g − χ·g·g′ | y].
        A = chi * M1 / 2 if system.balanced else A
        mean, balanced_d = mean + sign * A, balanced_d + A * A / mass
    return count, mean, stiffness, d, A3, M2, T, balanced_d


@compiled(inner=True, allocates=False)
def linearise(system: System, row: FloatArray, work: Workspace) -> Linearised:
    """Evaluate the equations at the row's unknowns, and write what follows from them into the row."""
    law, levels, nodes, moments, basis = system.law, system.levels, work.nodes, work.moments, work.basis
    closure, steps, orders = work.closure, work.steps, len(levels.orders)
    sample, variance, c = row[at.SAMPLE], math.exp(2 * row[at.LOG_SIGMA]), math.exp(row[at.LOG_C])
    sums = close(levels, row, c, closure)
    chi_by_c = sums.chi_slope

    count, mean, stiffness, d, A3, M2, T, fluctuation = _average(system, row, variance, sums.chi, work)
    mean = 0.0 if law.mirrored else mean  # The mirror images cancel.
    fluctuation = max((fluctuation if system.balanced else d) - mean * mean, 0.0)
    d_constant = (fluctuation if system.balanced else d) if math.isnan(row[at.XI]) else 0.0
    push = 0.0 if math.isnan(row[at.XI]) else row[at.XI] * math.sqrt(fluctuation / sample)

    # The basis: ψ_k at the nodes, and below them the unit vectors, which carry the ridges κ_k.
    fill_basis(law.beta, nodes[U, :count], basis)
    for k in range(orders):
        for j in range(np.uint64(count if levels.orders[k] > k else 0)):
            basis[k, j] = basis[levels.orders[k], j]
    size = signal = signal_by_c = higher = 0.0
    for k in range(orders):
        R = row[at.FIELD + levels.orders[k]]
        size, signal = size + R * R, signal + R * R * closure[SPREAD, k]
        signal_by_c += R * R * closure[SPREAD_SLOPE, k]
        higher += R * R * closure[SPREAD, k] if levels.orders[k] > 1 else 0.0
        moments[count + k, 0] = (push if levels.orders[k] == 0 else 0.0) - closure[KAPPA, k] * R
        moments[count + k, 1], moments[count + k, 2] = closure[KAPPA, k], closure[SPREAD, k] * R
        force, nodes[WEIGHT, count + k] = moments[count + k, 0], closure[KAPPA, k]
        for j in range(np.uint64(count)):
            force += moments[j, 0] * basis[k, j]
        steps[FORCE, k], steps[STEP, k], steps[BY_SIGMA, k], steps[BY_C, k] = force, 0.0, 0.0, 0.0
        for i in range(orders):
            basis[k, count + i] = i == k

    overfit = sums.overfit + (d_constant / d * sums.constant if d else 0.0)
    total = signal + d * overfit + LEAST_SIGMA**2 * size + 1e-200
    stiffness += LEAST_C
    sigma_miss, c_miss = 0.5 * math.log(total / variance), math.log(max(stiffness, LEAST_C) / c)
    sigma_after, c_after = sigma_miss, c_miss
    sigma_by_sigma, c_by_sigma = variance * M2 * overfit / (2 * total) - 1, variance * A3 / stiffness
    by_c = (
        signal_by_c + d * sums.overfit_slope + d_constant * sums.constant_slope - 2 * chi_by_c * T * overfit
    )
    sigma_by_c, c_by_c = by_c / (2 * total), -chi_by_c * M2 / (2 * stiffness) - 1

    # Gram-Schmidt makes the Hessian in R diagonal, and keeps its soft directions where the stiff ones are
    # 1e20 times stiffer. Each new direction is then eliminated from the other two equations.
    for k in range(orders):
        for i in range(k):
            _take_out(basis, k, i, nodes, count + orders, closure[NORM, i])
        norm = force = rounding = A2 = M1 = spread = 0.0
        for j in range(np.uint64(count + orders)):
            norm, force = norm + moments[j, 1] * basis[k, j] ** 2, force + moments[j, 0] * basis[k, j]
            rounding += abs(moments[j, 0] * basis[k, j])
            if j < np.uint64(count):
                A2, M1 = A2 + moments[j, 3] * basis[k, j], M1 + moments[j, 5] * basis[k, j]
            else:
                spread += moments[j, 2] * basis[k, j]
        force = force if abs(force) > _QUADRATURE * rounding else 0.0  # Else a flat direction would drift.
        norm = closure[NORM, k] = max(norm, 1e-14 * abs(force), 1e-290)
        step, by_sigma, by_c = force / norm, variance * A2 / norm, (-chi_by_c * M1 / 2 - c * spread) / norm
        on_sigma, on_c = (2 * spread - M1 * overfit) / (2 * total), -A2 / stiffness
        sigma_after, c_after = sigma_after + on_sigma * step, c_after + on_c * step
        sigma_by_sigma, c_by_sigma = sigma_by_sigma + on_sigma * by_sigma, c_by_sigma + on_c * by_sigma
        sigma_by_c, c_by_c = sigma_by_c + on_sigma * by_c, c_by_c + on_c * by_c
        for i in range(k + 1):
            steps[STEP, i] += step * basis[k, count + i]
            steps[BY_SIGMA, i] += by_sigma * basis[k, count + i]
            steps[BY_C, i] += by_c * basis[k, count + i]
    length = 0.0
    for k in range(orders):
        length += steps[STEP, k] ** 2

    row[at.CHI], row[at.D], row[at.D_CONSTANT], row[at.HIGHER_PART] = sums.chi, d, d_constant, higher
    row[at.CONSTANT_PART] = d_constant * sums.constant
    row[at.CONCENTRATION] = d * (d * sums.concentration) + (d_constant**2 - d * d) * sums.constant**2
    field_miss = math.sqrt(length / (size + 1e-4 * variance))
    slopes = sigma_by_sigma, sigma_by_c, c_by_sigma, c_by_c
    return Linearised(sigma_miss, c_miss, sigma_after, c_after, *slopes, field_miss, sums.strongest)
