"""ℓ(t) = (1 − t)₊"""

from replica_solver.model._loss import Loss, Ramp

LOSS = Loss(value=lambda t: max(1 - t, 0.0), ramp=lambda C: Ramp(ridge=0, lower=0, upper=C))
