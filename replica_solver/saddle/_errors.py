"""Probabilities of the margin t = R·v + σ·z: the generalisation error and its relatives."""

import math

from replica_solver.core._jit import compiled
from replica_solver.model._gaussian import log_normal_cdf, normal_cdf
from replica_solver.model._quadrature import REACH, gauss_node, order_for, tail_length
from replica_solver.saddle._field import Field, field_rule, size_density
from replica_solver.saddle._state import State


@compiled()
def probability_below(field: Field, state: State, depth: float) -> float:
    """P(t < 1 − depth)"""
    if math.isinf(depth):
        return 0.0
    shortfall = state.shortfall - depth
    nodes = field_rule(field, state.R, state.sigma, state.anchor, shortfall, math.inf, -math.inf, depth >= 0)
    total = 0.0
    for j in range(len(nodes)):
        total += nodes[j, 2] * normal_cdf(nodes[j, 1] / state.sigma)
    # The rule ends where |v| has a probability of 1e-16, and a wrong label beyond that may be all that counts.
    return 0.0 if total < 1e-15 and depth > 1 and field.flip + field.noise > 0 else min(total, 1.0)


@compiled()
def _log_add(a: float, b: float) -> float:
    return a if b == -math.inf else max(a, b) + math.log1p(math.exp(-abs(a - b)))


@compiled()
def _log_overturned(field: Field, first: float, second: float) -> float:
    """ln E[H(first·|u|)·H(second·|u|)]. It stays finite where the average itself underflows."""
    steepness = math.hypot(1.0, math.hypot(first, second))
    if math.isinf(steepness):
        return -math.inf
    edge = field.edge
    length = tail_length(steepness * edge) / steepness
    order, total = order_for(REACH), 0.0
    scaled = steepness * edge > 25
    peak = log_normal_cdf(-first * edge) + log_normal_cdf(-second * edge) if scaled else 0.0
    for j in range(len(field.points) or order):
        if len(field.points):
            size, weight = field.points[j], field.masses[j]
        else:
            place, weight = gauss_node(order, j)
            size = edge + length * place
            weight *= length * size_density(field, size)
        if scaled:
            fall = log_normal_cdf(-first * size) + log_normal_cdf(-second * size) - peak
            term = weight * math.exp(min(fall, 0.0))
        else:
            term = weight * normal_cdf(-first * size) * (normal_cdf(-second * size) if second else 0.5)
        total += term
        if term < 1e-18 * total:
            break
    return peak + math.log(total) if peak > -math.inf else peak


@compiled()
def log_errors(field: Field, R: float, sigma: float) -> tuple[float, float]:
    """The logarithms of the error against the noisy labels and against the teacher's own."""
    if R == 0:
        return -math.log(2), -math.log(2)
    noise = field.noise
    if field.edge == 0:  # the angle between two Gaussian fields, over π
        clean = math.log(math.atan2(sigma, R) / math.pi)
        noisy = math.log(math.atan2(math.hypot(sigma / R * math.hypot(1.0, noise), noise), 1.0) / math.pi)
    else:
        clean = noisy = math.log(2) + _log_overturned(field, R / sigma, 0.0)
        if noise > 0:  # Student and label differ if just one of them is against the teacher.
            noisy = _log_add(math.log(2) + _log_overturned(field, 1 / noise, 0.0), clean)
            noisy += math.log1p(
                -2 * math.exp(min(_log_overturned(field, R / sigma, 1 / noise) - noisy, -1.0))
            )
    return _log_add(math.log1p(-2 * field.flip) + noisy, math.log(field.flip)), clean
