"""A loss ℓ, in the one form from which both the theory and the trainers are derived."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

from replica_solver.core._checks import choice
from replica_solver.core._errors import InputError
from replica_solver.core._plugins import load_plugin, plugin_names

_FOLDER = "replica_solver.model.losses"


class Ramp(NamedTuple):
    """The dual coefficient of a piecewise quadratic loss: g(t) = clip((1 − t)/(χ + ridge), lower, upper)."""

    ridge: float
    lower: float
    upper: float


class Penalty(NamedTuple):
    """C·ℓ as compiled code sees it: a ramp if `smooth` is 0, else the address of t ↦ (ℓ′, ℓ″)."""

    C: float
    ridge: float
    lower: float
    upper: float
    smooth: int

    @property
    def is_hard(self) -> bool:
        """Whether margins below 1 are forbidden."""
        return not self.smooth and self.ridge == 0 and self.lower == 0 and math.isinf(self.upper)

    @property
    def is_sparse(self) -> bool:
        """Whether examples with a margin above 1 have no weight."""
        return not self.smooth and self.lower == 0


@dataclass(frozen=True)
class Loss:
    """A convex loss of the margin t = y·f(x). Give `ramp` or `derivatives`.

    ramp: C ↦ Ramp, for a loss that is quadratic or linear on each side of t = 1.
    derivatives: t ↦ (ℓ′(t), ℓ″(t)) with continuous ℓ′, in Python that numba compiles.
    bends: with `derivatives`, the margins at which ℓ″ peaks or jumps. The quadrature is graded there.
    """

    ramp: Callable[[float], Ramp] | None = None
    derivatives: Callable[[float], tuple[float, float]] | None = None
    bends: tuple[float, ...] = (0.0,)

    def __post_init__(self) -> None:
        if (self.ramp is None) == (self.derivatives is None):
            raise TypeError("a Loss takes exactly one of ramp and derivatives")

    def check(self, C: float) -> None:
        if self.ramp is None and math.isinf(C):
            raise InputError("C", "this loss has no minimum at C = inf; give a finite C, or take --loss hard")

    def penalty(self, C: float) -> Penalty:
        self.check(C)
        if self.ramp is not None:
            ridge, lower, upper = self.ramp(C)
            return Penalty(float(C), float(ridge), float(lower), float(upper), 0)
        return Penalty(float(C), 0.0, -math.inf, math.inf, _compile(self.derivatives).address)


@cache
def _compile(derivatives: Callable[[float], tuple[float, float]]) -> Any:
    from replica_solver.core._jit import callback

    return callback(derivatives, "UniTuple(float64, 2)(float64)")


@cache
def loss_names() -> tuple[str, ...]:
    return tuple(plugin_names(_FOLDER))


def as_loss(name: str) -> Loss:
    loss: Loss = load_plugin(_FOLDER, choice("loss", name, loss_names())).LOSS
    return loss
