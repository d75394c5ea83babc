"""ℓ(t) = ln(1 + e^−t)"""

import math

from replica_solver.model._loss import Loss


def derivatives(t: float) -> tuple[float, float]:
    small = math.exp(-abs(t))  # never overflows
    large = 1 / (1 + small)
    return -small * large if t > 0 else -large, small * large * large


def value(t: float) -> float:
    return max(-t, 0.0) + math.log1p(math.exp(-abs(t)))


LOSS = Loss(value=value, derivatives=derivatives, bends=(0.0,))
