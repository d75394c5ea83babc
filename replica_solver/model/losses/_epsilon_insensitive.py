"""`epsilon-insensitive:ε` is ℓ(e) = (|e| − ε)₊, the loss of support vector regression. ε is 0.1 by default."""

from replica_solver.core._checks import number
from replica_solver.model._loss import Loss, Ramp


def build(argument: str) -> Loss:
    epsilon = number("loss", argument or 0.1, 0)
    return Loss(
        name=f"epsilon-insensitive:{epsilon!r}".removesuffix(".0"),
        value=lambda e: max(abs(e) - epsilon, 0.0),
        on="residual",
        ramp=lambda C: Ramp(ridge=0, lower=-C, upper=C, tube=epsilon),
    )
