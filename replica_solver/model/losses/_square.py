"""ℓ(e) = e² of the residual e = y − f. For labels ±1 that is (1 − t)² of the margin t."""

import math

from replica_solver.model._loss import Loss, Ramp

LOSS = Loss(
    value=lambda e: e * e,
    on="residual",
    ramp=lambda C: Ramp(ridge=1 / (2 * C), lower=-math.inf, upper=math.inf),
)
