"""ℓ(e) = |e| of the residual e = y − f."""

from replica_solver.model._loss import Loss, Ramp

LOSS = Loss(value=abs, on="residual", ramp=lambda C: Ramp(ridge=0, lower=-C, upper=C))
