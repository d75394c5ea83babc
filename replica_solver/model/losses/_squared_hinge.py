"""ℓ(t) = (1 − t)₊²"""

import math

from replica_solver.model._loss import Loss, Ramp

LOSS = Loss(ramp=lambda C: Ramp(ridge=1 / (2 * C), lower=0, upper=math.inf))
