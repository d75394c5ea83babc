"""Gauss-Legendre panels whose ends and orders follow the integrand's Gaussian features."""

import math
from typing import TypeAlias

import numpy as np

from replica_solver.core._jit import compiled

REACH = 8.5  # A Gaussian is below 2e-16 of its peak beyond this many widths.
MAX_ORDER = 64
MAX_WIDTHS = 24.0  # what one panel resolves

# (from, to, width): in between, the integrand turns on the scale of the width.
Feature: TypeAlias = tuple[float, float, float]
NO_FEATURE = (math.inf, math.inf, 1.0)

_RULES = np.zeros((MAX_ORDER // 2 + 1, MAX_ORDER, 2))
for _order in range(6, MAX_ORDER + 1, 2):
    _nodes, _weights = np.polynomial.legendre.leggauss(_order)
    _RULES[_order // 2, :_order] = np.column_stack([(_nodes + 1) / 2, _weights / 2])


@compiled()
def gauss_node(order: int, j: int) -> tuple[float, float]:
    """Node j and its weight, of the rule of an even order on [0, 1]."""
    return _RULES[order // 2, j, 0], _RULES[order // 2, j, 1]


@compiled()
def order_for(widths: float) -> int:
    """The order that integrates a Gaussian over so many of its widths to about 1e-14."""
    return 8 + 2 * int(widths) if widths < MAX_ORDER // 2 - 4 else MAX_ORDER


@compiled()
def tail_length(start: float) -> float:
    """How far beyond `start` ≥ 0 a unit Gaussian has fallen as much as it does from 0 to REACH."""
    return REACH * REACH / (math.hypot(start, REACH) + start)


@compiled()
def feature(centre: float, width: float, start: float) -> Feature:
    """A Gaussian bump or step, as seen from `start` onwards. Its far tail is shorter and steeper."""
    if centre >= start:
        return centre - REACH * width, centre + REACH * width, width
    length = width * tail_length((start - centre) / width)
    return start, start + length, length / REACH


@compiled()
def next_panel(start: float, end: float, features: tuple[Feature, ...]) -> tuple[float, float]:
    """Where the panel from `start` stops, and the inverse of the width on which the integrand turns in it."""
    stop, sharpness = end, 0.0
    for low, high, width in features:
        if start < low:
            stop = min(stop, low)
        elif start < high:
            stop = min(stop, high)
            sharpness += 1 / (width * width)
    sharpness = math.sqrt(sharpness)
    limit = start + MAX_WIDTHS / sharpness
    return (limit if start < limit < stop else stop), sharpness
