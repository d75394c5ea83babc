"""The distribution p(v) of the teacher's signed field v = y·u, and quadrature rules for it."""

import math
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from replica_solver.api._model import Model
from replica_solver.core._errors import InputError
from replica_solver.core._jit import compiled
from replica_solver.core._types import FloatArray
from replica_solver.model._gaussian import normal_cdf
from replica_solver.model._quadrature import (
    MAX_ORDER,
    NO_FEATURE,
    REACH,
    feature,
    gauss_node,
    next_panel,
    order_for,
    tail_length,
)

MAX_GAP = 10.0
_MAX_PANELS = 12  # per side: five features have ten ends


class Field(NamedTuple):
    """|u| is Gaussian beyond the edge γ, or lies on `points` with probabilities `masses`, from the edge up."""

    edge: float
    flip: float
    noise: float
    outside: float  # H(γ)
    points: FloatArray
    masses: FloatArray


def teacher_field(model: Model, N: int | None) -> Field:
    if model.gap > MAX_GAP:
        raise InputError("gap", f"the theory is limited to a gap of {MAX_GAP:g}; got {model.gap:g}")
    outside = math.erfc(model.gap / math.sqrt(2)) / 2
    if N is None or model.teacher != (1.0,) or model.teacher_weights != "binary" or model.regression:
        return Field(model.gap, model.flip, model.noise, outside, np.empty(0), np.empty(0))
    points, masses = _lattice(N, model.gap)
    return Field(float(points[0]), model.flip, model.noise, outside, points, masses)


@lru_cache(maxsize=16)
def _lattice(N: int, gap: float) -> tuple[FloatArray, FloatArray]:
    """|u| = j/√N > γ for a linear teacher with ±1 weights: j has the parity of N and binomial weights."""
    first = math.isqrt(math.floor(Fraction(repr(gap)) ** 2 * N)) + 1
    first += (first - N) % 2
    if first > N:
        raise InputError("gap", f"no input is that far from the boundary: |u| ≤ √N = {math.sqrt(N):.4g}")
    j = np.arange(first, min(N, first + 10 * math.sqrt(N)) + 1, 2)
    masses = np.cumprod(np.append(1.0, (N - j[:-1]) / (N + j[:-1] + 2)))
    kept = masses > 1e-20
    return j[kept] / math.sqrt(N), masses[kept] / masses.sum()


@compiled()
def label_weight(field: Field, size: float, sign: float) -> float:
    """The probability that an input with |u| = size has v of this sign: p + (1 − 2p)Φ(v/s)."""
    if field.noise > 0:
        return field.flip + (1 - 2 * field.flip) * normal_cdf(sign * size / field.noise)
    return 1 - field.flip if sign > 0 else field.flip


@compiled()
def size_density(field: Field, size: float) -> float:
    """φ(|u|)/H(γ)"""
    return math.exp(-0.5 * size * size) / (math.sqrt(2 * math.pi) * field.outside)


@compiled()
def field_rule(
    field: Field,
    R: float,
    sigma: float,
    anchor: float,
    shortfall: float,
    above: float,
    below: float,
    cut: bool,
) -> FloatArray:
    """Rows (v, x, weight) for averages over v of functions of x = shortfall − R·(v − anchor).

    They may turn within σ of x = 0, `above` and `below`. With `cut` they vanish for x far below 0.
    x is measured from the anchor, because 1 − Rv would cancel where σ is tiny.
    """
    nodes = np.empty((2 * (len(field.points) or _MAX_PANELS * MAX_ORDER), 3))
    if R == 0:
        nodes[0, 0], nodes[0, 1], nodes[0, 2] = 0.0, shortfall, 1.0
        return nodes[:1]
    count = 0
    for sign in (1.0, -1.0):
        if sign < 0 and field.flip == 0 and field.noise == 0:
            break
        at_edge = shortfall - R * (sign * field.edge - anchor)
        lowest = min(at_edge, 0.0) - sigma * tail_length(max(-at_edge, 0.0) / sigma) if cut else -math.inf
        if len(field.points) == 0:
            count = _add_side(nodes, count, field, sign, R, sigma, at_edge, above, below, lowest)
        for j in range(len(field.points)):
            v = sign * field.points[j]
            x = shortfall - R * (v - anchor)
            weight = field.masses[j] * label_weight(field, field.points[j], sign)
            if (j > 0 and x < lowest) or weight == 0:
                break
            nodes[count, 0], nodes[count, 1], nodes[count, 2] = v, x, weight
            count += 1
    return nodes[:count]


@compiled()
def _add_side(
    nodes: FloatArray,
    count: int,
    field: Field,
    sign: float,
    R: float,
    sigma: float,
    at_edge: float,
    above: float,
    below: float,
    lowest: float,
) -> int:
    """Panels in δ, where |v| = origin + δ. The origin is the edge, or a sharp turn at x = 0 beyond it."""
    width, length = sigma / R, tail_length(field.edge)
    origin, at_origin, start = field.edge, at_edge, 0.0
    if sign > 0 and 0 < at_edge < R * length and width < 1e-2:
        origin, at_origin, start = field.edge + at_edge / R, 0.0, -at_edge / R
    bell = feature(start - field.edge, 1.0, start)
    step = feature(start - field.edge, field.noise, start) if field.noise > 0 else NO_FEATURE
    end = start + length
    if sign > 0:
        end = min(end, (at_origin - lowest) / R)
    elif field.flip == 0:
        end = min(end, step[1])
    turn = feature(sign * at_origin / R, width, start) if sign > 0 or at_edge < REACH * sigma else NO_FEATURE
    upper, lower = sign * (at_origin - above) / R, sign * (at_origin - below) / R
    features = (
        bell,
        step,
        turn,
        feature(upper, width, start) if start - REACH * width < upper < math.inf else NO_FEATURE,
        feature(lower, width, start) if start - REACH * width < lower < math.inf else NO_FEATURE,
    )
    while start < end and count + MAX_ORDER <= len(nodes):
        stop, sharpness = next_panel(start, end, features)
        order = order_for((stop - start) * sharpness)
        for j in range(order):
            place, weight = gauss_node(order, j)
            delta = start + (stop - start) * place
            size = origin + delta
            nodes[count, 0], nodes[count, 1] = sign * size, at_origin - sign * R * delta
            nodes[count, 2] = (
                (stop - start) * weight * size_density(field, size) * label_weight(field, size, sign)
            )
            count += 1
        start = stop
    if start < end:
        nodes[0, 2] = math.nan  # Out of room: the result must not pass for an integral.
    return count
