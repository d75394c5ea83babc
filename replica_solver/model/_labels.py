"""The law of the label or target y at each value of the teacher's field u."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property, partial
from typing import ClassVar, NamedTuple, TypeAlias

import numpy as np

from replica_solver.core._types import FloatArray
from replica_solver.model._field_law import FieldLaw
from replica_solver.model._inputs import Inputs
from replica_solver.model._link import Link
from replica_solver.model._teacher import Teacher

Function: TypeAlias = Callable[[FloatArray], FloatArray]


class Probit(NamedTuple):
    """The chance floor + rise·Φ(sign·(u − threshold)/width), which is a step for the width 0."""

    floor: float
    rise: float = 0.0
    threshold: float = 0.0
    width: float = 0.0


class Branch(NamedTuple):
    """One class, or one level of noise. Its shortfall is sign·(y − f), with Gaussian noise of this variance."""

    sign: float
    log_weight: Callable[..., FloatArray]  # of (u, log_density of the field), unnormalised
    noise_variance: float = 0.0
    start: float = -math.inf  # the least u. A lattice point there is its own mirror image, and counts half.
    chance: Probit | None = None  # of the branch at each u, if it has this closed form


class Boundary(NamedTuple):
    roots: list[float]  # of the least polynomial in u that has the label's sign
    sign: float  # above the last


class NoiseMixture(NamedTuple):
    """The noise on v = u − threshold as a mixture of centred Gaussians."""

    threshold: float
    variances: FloatArray
    shares: FloatArray


class Labels(ABC):
    """A kind of label is a frozen dataclass, whose fields are the options that it takes.

    `model/labels/` has a file for each. Its sampler is in `montecarlo/_labels.py`.
    """

    flip: float

    title: ClassVar[str]  # in messages
    chosen_by: ClassVar[str | None]  # the option that asks for this kind
    are_classes: ClassVar[bool]
    unit: ClassVar[float]  # the shortfall of f = 0, apart from a real target
    usual_teacher: ClassVar[str] = "quadratic"

    @abstractmethod
    def branches(self, mirrored: bool = False) -> list[Branch]:
        """A `mirrored` law keeps one of each pair (u, y) and (−u, −y)."""

    @abstractmethod
    def is_symmetric(self, field: FieldLaw) -> bool:
        """Whether (u, y) and (−u, −y) are equally likely, if u and −u are."""

    @abstractmethod
    def clean(self) -> "Labels":
        """The same task without noise."""

    @abstractmethod
    def noise_mixture(self) -> NoiseMixture:
        """For the Bayes bound. An InputError says where that is not derived."""

    @cached_property
    def is_clean(self) -> bool:
        return self == self.clean()

    @property
    def target(self) -> Link | None:
        """The function of u that f is to equal, if there is one."""
        return None

    @property
    def weighs_tails(self) -> bool:
        """Whether the error is a mean square that takes more of u than its variance."""
        return self.target is not None and not self.target.is_identity

    @property
    def excluded(self) -> tuple[float, float] | None:
        """The closed interval of u that never occurs."""
        return None

    @property
    def included(self) -> tuple[float, float]:
        """The open interval outside which no u occurs."""
        return -math.inf, math.inf

    def edges(self) -> list[float]:
        """Where the law jumps or turns sharply."""
        return []

    def turns(self) -> list[float]:
        """Where such a turn is over, and where the named links have their kinks."""
        return []

    def boundary(self) -> Boundary | None:
        """Where the clean label changes, if u alone decides it and no label is flipped."""
        return None

    def check_inputs(self, inputs: Inputs, teacher: Teacher) -> None:  # noqa: B027
        """Refuse inputs on which these labels are not defined."""

    def require_variety(self, limit: Callable[[], float]) -> None:  # noqa: B027
        """Refuse a task that gives one class to all u up to |u| = limit()."""


class ClassLabels(Labels):
    """y = ±1, flipped last."""

    are_classes, unit = True, 1.0

    @abstractmethod
    def log_weight(self, y: float, u: FloatArray, log_density: Function) -> FloatArray:
        """Of the class y before flips."""

    @property
    def chance(self) -> Probit | None:
        """Of either class after flips, if it has this closed form."""
        return None

    def branches(self, mirrored: bool = False) -> list[Branch]:
        signs, chance = (1.0,) if mirrored else (1.0, -1.0), self.chance
        return [Branch(y, partial(self._log_observed, y), chance=chance) for y in signs]

    def _log_observed(self, y: float, u: FloatArray, log_density: Function) -> FloatArray:
        kept = self.log_weight(y, u, log_density)
        if not self.flip:
            return kept
        flipped = self.log_weight(-y, u, log_density) + math.log(self.flip)
        return np.logaddexp(kept + math.log1p(-self.flip), flipped)
