"""Gauss-Legendre rules, and the order that an integrand of a given width needs."""

import numpy as np

from replica_solver.core._jit import compiled

REACH = 8.5  # A Gaussian is below 2e-16 of its peak beyond this many widths.
MAX_ORDER = 64
MAX_WIDTHS = 24.0  # what one panel resolves

_RULES = np.zeros((MAX_ORDER // 2 + 1, MAX_ORDER, 2))
for _order in range(6, MAX_ORDER + 1, 2):
    _nodes, _weights = np.polynomial.legendre.leggauss(_order)
    _RULES[_order // 2, :_order] = np.column_stack([(_nodes + 1) / 2, _weights / 2])


@compiled(inner=True)
def gauss_node(order: int, j: int) -> tuple[float, float]:
    """Node j and its weight, of the rule of an even order on [0, 1]."""
    return _RULES[order // 2, j, 0], _RULES[order // 2, j, 1]


@compiled(inner=True)
def order_for(widths: float) -> int:
    """The order that integrates a Gaussian over so many of its widths to about 1e-14."""
    return 8 + 2 * int(widths) if widths < MAX_ORDER // 2 - 4 else MAX_ORDER
