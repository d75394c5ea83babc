"""Averages over examples for ramp losses: closed form in z, quadrature in v."""

import math

from replica_solver.core._jit import compiled
from replica_solver.model._legacy import Penalty, ramp_averages
from replica_solver.saddle._field import Field, field_rule
from replica_solver.saddle._state import Averages, State


@compiled()
def average_ramp(field: Field, penalty: Penalty, state: State) -> Averages:
    width = state.chi + penalty.ridge
    sparse = penalty.lower == 0
    above, below = penalty.upper * width, -math.inf if sparse else penalty.lower * width
    nodes = field_rule(field, state.R, state.sigma, state.anchor, state.shortfall, above, below, sparse)
    c = d = gain = drag = 0.0
    for j in range(len(nodes)):
        v, shortfall, weight = nodes[j, 0], nodes[j, 1], nodes[j, 2]
        mean, slope, square = ramp_averages(shortfall, state.sigma, width, penalty.lower, penalty.upper)
        c += weight * slope
        d += weight * square
        gain += max(weight * mean * v, 0.0)
        drag -= min(weight * mean * v, 0.0)
    return Averages(c, d, gain, drag)
