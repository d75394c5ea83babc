"""The two learners. Both minimise ½‖f‖² + Σ h(f(xᵢ), yᵢ), without a bias term."""

import math
from dataclasses import dataclass

from replica_solver.core._checks import choice, number
from replica_solver.core._errors import InputError
from replica_solver.model._legacy import Penalty, old_penalty
from replica_solver.model._loss import as_loss

GP, SVM = "gp", "svm"
DEFAULT_SIGMA2, DEFAULT_C = 0.1, 1.0
SMALLEST, LARGEST = 1e-12, 1e12  # of σ² and of a finite C: beyond them rounding decides the fit


@dataclass(frozen=True)
class Learner:
    """A GP has h = (f − y)²/2σ², and an SVM has h = C·max(0, 1 − yf). `strength` is σ² or C."""

    name: str
    strength: float

    @property
    def is_gp(self) -> bool:
        return self.name == GP

    @property
    def is_hard(self) -> bool:
        return math.isinf(self.strength)

    @property
    def penalty(self) -> Penalty:
        if self.is_gp:
            return old_penalty(as_loss("square"), 0.5 / self.strength)
        return old_penalty(as_loss("hinge"), self.strength)

    def describe(self) -> dict[str, object]:
        return {"learner": self.name, strength_option(self.name): "inf" if self.is_hard else self.strength}


def strength_option(name: str) -> str:
    return "sigma2" if name == GP else "C"


def learner_name(classification: bool, learner: str | None, sigma2: object, C: object) -> str:
    """The learner asked for, or implied by its option or by the task. An option of the other is refused."""
    implied = SVM if classification and (sigma2 is None or C is not None) else GP
    name = implied if learner is None else choice("learner", learner, (GP, SVM))
    if name == SVM and not classification:
        raise InputError("learner", "an SVM needs two classes, and this target is a quantity; take gp")
    if name == GP and C is not None:
        raise InputError("C", "belongs to the SVM, and the learner is a GP; give --sigma2")
    if name == SVM and sigma2 is not None:
        raise InputError("sigma2", "belongs to the GP, and the learner is an SVM; give --C alone")
    return name


def checked_learner(name: str, strength: object) -> Learner:
    if strength is None:
        return Learner(name, DEFAULT_SIGMA2 if name == GP else DEFAULT_C)
    option = strength_option(name)
    if math.isinf(number(option, strength, 0, above=True, infinite=name == SVM)):
        return Learner(name, math.inf)
    return Learner(name, number(option, strength, SMALLEST, LARGEST))


def as_learner(classification: bool, learner: str | None, sigma2: object, C: object) -> Learner:
    name = learner_name(classification, learner, sigma2, C)
    return checked_learner(name, sigma2 if name == GP else C)
