"""`huber:δ` is ℓ(e) = e² up to |e| = δ, and 2δ|e| − δ² beyond. δ is 1 by default."""

from replica_solver.core._checks import number
from replica_solver.model._loss import Loss, Ramp


def build(argument: str) -> Loss:
    delta = number("loss", argument or 1, 0, above=True)
    return Loss(
        name=f"huber:{delta!r}".removesuffix(".0"),
        value=lambda e: e * e if abs(e) <= delta else 2 * delta * abs(e) - delta * delta,
        on="residual",
        ramp=lambda C: Ramp(ridge=1 / (2 * C), lower=-2 * C * delta, upper=2 * C * delta),
    )
