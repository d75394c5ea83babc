"""ℓ(t) = (1 − t)₊²"""

import math

from replica_solver.model._loss import Loss, Ramp

LOSS = Loss(
    value=lambda t: max(1 - t, 0.0) ** 2, ramp=lambda C: Ramp(ridge=1 / (2 * C), lower=0, upper=math.inf)
)
