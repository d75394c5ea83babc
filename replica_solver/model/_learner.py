"""The machine that learns: it minimises ½‖f‖²_K + C·Σ wᵢ·ℓ(yᵢ, f(xᵢ) + intercept)."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from replica_solver.core._checks import number
from replica_solver.core._errors import InputError
from replica_solver.core._types import FloatArray
from replica_solver.model._kernel import Kernel
from replica_solver.model._loss import Loss, LossLike, as_loss
from replica_solver.model._penalty import Penalty

BALANCED = "balanced"


@dataclass(frozen=True)
class Learner:
    """Theory, trainers, real data and estimators all take this. `as_learner` makes one from users' options."""

    kernel: Kernel
    loss: Loss
    C: float
    intercept: bool = False
    class_weight: float | str = 1.0  # the factor of C for the class +1, or BALANCED

    @cached_property
    def penalty(self) -> Penalty:
        return self.loss.penalty(self.C)

    @property
    def is_named(self) -> bool:
        """Whether its names determine it, as they do not a user's function."""
        return self.kernel.named and self.loss.named

    @property
    def is_plain(self) -> bool:
        """Whether it has no option but its kernel, its loss and C."""
        return self == Learner(self.kernel, self.loss, self.C)

    @property
    def is_balanced(self) -> bool:
        """Whether the weights follow the class counts. No weight changes a hard margin."""
        return self.class_weight == BALANCED and not self.penalty.is_hard

    @property
    def is_impartial(self) -> bool:
        """Whether (y, f) and (−y, −f) cost the same, where the classes are equally common."""
        return self.loss.is_impartial(self.class_weight == 1 or self.is_balanced or self.penalty.is_hard)

    def class_factors(self, positive_share: float) -> tuple[float, float]:
        """The factors of C for the classes +1 and −1, where this share of the examples is positive."""
        if not isinstance(self.class_weight, str):
            return self.class_weight, 1.0
        positive, negative = balanced_factors([positive_share, 1 - positive_share])
        return positive, negative

    def row_weights(self, y: FloatArray, counts: FloatArray | None = None) -> FloatArray:
        """The factor of C for each example of a training set, in which it is present `counts` times."""
        positive, counts = y > 0, np.ones(len(y)) if counts is None else counts
        return np.where(positive, *self.class_factors(float(counts @ positive / (counts.sum() or 1.0))))

    def __reduce__(self) -> tuple[Any, ...]:
        """Without the penalty, whose address means nothing in another process."""
        return Learner, (self.kernel, self.loss, self.C, self.intercept, self.class_weight)


def balanced_factors(counts: list[float]) -> list[float]:
    """The factors of C that give each class the same weight in all, where the classes have so many examples."""
    present = [count for count in counts if count > 0]
    return [sum(present) / len(present) / count if count > 0 else 1.0 for count in counts]


def as_learner(
    kernel: Kernel, loss: LossLike, C: object, intercept: object, class_weight: object, *, regression: bool
) -> Learner:
    """Check the options of a machine against each other, and against the kind of target."""
    chosen = as_loss(loss)
    strength = number("C", C, 0, above=True, infinite=True)
    chosen.check(strength, regression)
    weight: float | str = 1.0
    if class_weight is not None:
        if regression:
            raise InputError("class_weight", "does not apply to regression, which has no classes")
        if isinstance(class_weight, str) and class_weight[:1].isalpha() and class_weight != BALANCED:
            raise InputError("class_weight", f"must be a number or {BALANCED}; got {class_weight!r}")
        weight = BALANCED if class_weight == BALANCED else number("class_weight", class_weight, 1e-12, 1e12)
    return Learner(kernel, chosen, strength, truth("intercept", intercept), weight)


def truth(option: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(option, f"must be True or False; got {value!r}")
    return bool(value)
