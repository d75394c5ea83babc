"""ℓ(t) = (1 − t)², which is (y − f)² for labels ±1. It also serves regression."""

import math

from replica_solver.model._loss import Loss, Ramp

LOSS = Loss(ramp=lambda C: Ramp(ridge=1 / (2 * C), lower=-math.inf, upper=math.inf))
