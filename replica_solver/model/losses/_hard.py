"""The hard margin: ℓ(t) = 0 for t ≥ 1, else ∞. C plays no part."""

import math

from replica_solver.model._loss import Loss, Ramp

LOSS = Loss(
    value=lambda t: 0.0 if t >= 1 else math.inf, ramp=lambda C: Ramp(ridge=0, lower=0, upper=math.inf)
)
