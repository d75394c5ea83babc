"""Averages over examples for smooth losses: one integral, over the margin after training a = prox(t).

With t = a + χC·ℓ′(a) the integrand is explicit: g = −C·ℓ′(a) and −g′(t) dt = C·ℓ″(a) da.
"""

import math

from replica_solver.core._jit import compiled
from replica_solver.core._types import FloatArray
from replica_solver.model._gaussian import normal_pdf
from replica_solver.model._legacy import Penalty, derivatives, prox
from replica_solver.model._quadrature import (
    MAX_WIDTHS,
    NO_FEATURE,
    REACH,
    Feature,
    gauss_node,
    next_panel,
    order_for,
    tail_length,
)
from replica_solver.saddle._field import Field, field_rule
from replica_solver.saddle._margin_density import margin_density
from replica_solver.saddle._state import Averages, State

_MAX_PANELS = 2000
_NEGLIGIBLE = 1e-16
_STIFFEST = 1e11  # Beyond this, the rounding of a shows in t, as for a loss that ends abruptly at a huge C.
_TOO_NARROW = 1e-3  # Below this spread of t, its rounding as a function of a would show.


@compiled()
def average_smooth(field: Field, penalty: Penalty, bends: FloatArray, state: State) -> Averages:
    R, sigma = state.R, state.sigma
    root_q, edge = math.hypot(R, sigma), R * field.edge
    if R == 0 or len(field.points) or root_q < _TOO_NARROW:
        return _node_by_node(field, penalty, bends, state)
    beyond = root_q * (tail_length(field.edge) + (0 if field.edge == 0 else REACH * sigma / root_q))
    top = edge + beyond
    dip = _depth(edge, sigma)
    wrong = -top if field.flip > 0 else -edge - math.hypot(R * field.noise, sigma) * REACH
    bottom = max(-top, wrong) if field.flip > 0 or field.noise > 0 else edge - dip
    step = math.hypot(R * field.noise, sigma) / math.hypot(1.0, field.noise)
    features = (
        (-top - dip, top, beyond / (REACH + field.edge / 2)),
        (-edge - REACH * step, edge + REACH * step, step / max(1.0, field.edge / field.noise / 4))
        if field.noise > 0 and field.edge < 38 * field.noise
        else NO_FEATURE,
        (edge - dip, edge + REACH * sigma, sigma) if field.edge > 0 or field.noise == 0 else NO_FEATURE,
        (-edge - REACH * sigma, -edge + REACH * sigma, sigma) if field.edge > 0 else NO_FEATURE,
    )
    return _integrate(field, penalty, bends, state, math.nan, bottom, top, features)


@compiled()
def _depth(mean: float, sigma: float) -> float:
    """How far below its mean a Gaussian counts, when weighted by g², which may grow as e^−2t down to t = 0."""
    return min(sigma * (REACH + 2 * sigma), math.hypot(max(mean, 0.0), REACH * sigma))


@compiled()
def _node_by_node(field: Field, penalty: Penalty, bends: FloatArray, state: State) -> Averages:
    sigma = state.sigma
    nodes = field_rule(field, state.R, sigma, 0.0, 1.0, math.inf, -math.inf, state.R < 0)
    c = d = gain = drag = 0.0
    for j in range(len(nodes)):
        v, weight = nodes[j, 0], nodes[j, 2]
        mean = state.R * v
        if sigma < _TOO_NARROW or (sigma < 0.01 and _is_clear(penalty, bends, state, mean)):
            one = _narrow(penalty, state.chi, mean, sigma)
        else:
            bell = (mean - _depth(mean, sigma), mean + REACH * sigma, sigma)
            features = (bell, NO_FEATURE, NO_FEATURE, NO_FEATURE)
            one = _integrate(field, penalty, bends, state, mean, bell[0], bell[1], features)
        c += weight * one.c
        d += weight * one.d
        gain += max(weight * (one.gain - one.drag) * v, 0.0)
        drag -= min(weight * (one.gain - one.drag) * v, 0.0)
    return Averages(c, d, gain, drag)


@compiled()
def _is_clear(penalty: Penalty, bends: FloatArray, state: State, mean: float) -> bool:
    """Whether no bend of the loss lies within reach of t ~ N(mean, σ²)."""
    for bend in bends:
        if abs(bend + state.chi * penalty.C * derivatives(penalty, bend)[0] - mean) < REACH * state.sigma:
            return False
    return True


@compiled()
def _narrow(penalty: Penalty, chi: float, mean: float, sigma: float) -> Averages:
    """Three-point Gauss-Hermite in t, whose error is σ⁶/120."""
    c = d = total = 0.0
    for z, weight in ((-math.sqrt(3), 1 / 6), (0.0, 2 / 3), (math.sqrt(3), 1 / 6)):
        slope, curvature = derivatives(penalty, prox(penalty, mean + sigma * z, chi))
        c += weight * penalty.C * curvature / (1 + chi * penalty.C * curvature)
        d += weight * (penalty.C * slope) ** 2
        total -= weight * penalty.C * slope
    return Averages(c, d, total, 0.0)


@compiled()
def _loss_stride(bends: FloatArray, a: float, slope: float, curvature: float) -> float:
    """The longest panel from a that the loss allows: short near a bend and in an exponential tail."""
    distance = ahead = math.inf
    for bend in bends:
        distance = min(distance, abs(a - bend))
        if bend > a:
            ahead = min(ahead, bend)
    stride = max(distance / 2, distance - 80)
    if curvature * stride > 10 * abs(slope):
        stride = 10 * abs(slope) / curvature
    return min(a + max(4.0, stride), ahead)


@compiled()
def _integrate(
    field: Field,
    penalty: Penalty,
    bends: FloatArray,
    state: State,
    mean: float,
    start: float,
    end: float,
    features: tuple[Feature, ...],
) -> Averages:
    """Over start < t < end, against the margin's density, or against N(mean, σ²) with v = 1 if mean is given."""
    C, strength = penalty.C, state.chi * penalty.C
    c = d = gain = drag = size = 0.0
    a = target = prox(penalty, start, state.chi)
    last_slope = abs(derivatives(penalty, prox(penalty, end, state.chi))[0])
    sharpness = 0.0
    for _ in range(_MAX_PANELS):
        slope, curvature = derivatives(penalty, a)
        if C * max(abs(slope), last_slope) <= _NEGLIGIBLE * size or (a >= target and start >= end):
            return Averages(c, d, gain, drag)
        if a >= target:
            start, sharpness = next_panel(start, end, features)
            target = prox(penalty, start, state.chi)
            continue
        stop = min(_loss_stride(bends, a, slope, curvature), target)
        stretch = 1 + strength * max(curvature, derivatives(penalty, stop)[1])  # the largest dt/da
        limit = a + MAX_WIDTHS / (stretch * sharpness)
        if a < limit < stop:
            stop = max(limit, a + (stop - a) / 4)
            stretch = 1 + strength * max(curvature, derivatives(penalty, stop)[1])
        order = order_for((stop - a) * stretch * sharpness + 0.9 * min(stop - a, 4.0))
        for j in range(order):
            place, weight = gauss_node(order, j)
            margin = a + (stop - a) * place
            slope, curvature = derivatives(penalty, margin)
            t = margin + strength * slope
            if abs(margin) * strength * curvature > _STIFFEST * (state.R + state.sigma):
                return Averages(math.nan, math.nan, math.nan, math.nan)
            if math.isnan(mean):
                density, moment = margin_density(field, state.R, state.sigma, t)
            else:
                density = moment = normal_pdf((t - mean) / state.sigma) / state.sigma
            da = (stop - a) * weight
            g_dt = -C * slope * (1 + strength * curvature) * da
            c += density * C * curvature * da
            d -= density * C * slope * g_dt
            gain += max(moment * g_dt, 0.0)
            drag -= min(moment * g_dt, 0.0)
            size += density * abs(g_dt)
        a = stop
    return Averages(math.nan, math.nan, math.nan, math.nan)
