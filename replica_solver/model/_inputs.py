"""Where the inputs come from."""

from dataclasses import dataclass
from typing import ClassVar

from replica_solver.core._checks import whole
from replica_solver.core._errors import InputError
from replica_solver.model._spaces import CUBE, SPHERE, Space
from replica_solver.model._teacher import Teacher

MAX_N = 10**6


@dataclass(frozen=True)
class Inputs:
    name: ClassVar[str]  # by which the samplers are found
    space: ClassVar[Space]
    least_N: ClassVar[int] = 1

    def dimension(self, N: int | None, default: int | None, order: int, teacher: Teacher) -> int | None:
        """The N of a call, checked. None is the limit N → ∞."""
        size = default if N is None else whole("N", N, self.least_N, MAX_N)
        if size is not None and size < (degree := len(teacher.shares)):
            raise InputError("N", f"a teacher of degree {degree} needs N ≥ {degree}; got {size}")
        return size


class Cube(Inputs):
    """Uniform on {±1}^N."""

    name, space = "cube", CUBE


class Sphere(Inputs):
    """Uniform on ‖x‖² = N."""

    name, space, least_N = "sphere", SPHERE, 3


class Gaussian(Inputs):
    """Independent standard normal components."""

    name, space, least_N = "gaussian", SPHERE, 3


NAMED_INPUTS = {kind.name: kind() for kind in (Cube, Sphere, Gaussian)}
