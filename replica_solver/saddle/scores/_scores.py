"""What the theory must know of a way to judge a machine."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

from replica_solver.core._types import FloatArray, IntArray
from replica_solver.model._field_law import FieldLaw
from replica_solver.model._labels import Labels, NoiseMixture
from replica_solver.saddle._law import Law
from replica_solver.saddle._posed import Posed
from replica_solver.saddle._solution import Part, Solution
from replica_solver.saddle.limits._perfect import ExactField


class Scores(ABC):
    worst: ClassVar[float]  # the largest error that is worth asking for
    goes_by_sign: ClassVar[bool]  # whether only the sign of f counts
    peak_room: ClassVar[
        float
    ]  # Within so many examples of the peak of least squares, rare runs sway its mean.

    @abstractmethod
    def errors(self, solution: Solution, clean: bool) -> tuple[FloatArray, FloatArray]:
        """The error of each point and its logarithm, against the task's labels or the clean ones."""

    def badness(self, solution: Solution) -> FloatArray:
        """What the best C makes least. It must stay sensitive where the error is all but its floor."""
        return self.errors(solution, True)[1]

    def own_columns(self, solution: Solution, name: str) -> dict[str, Any]:
        """The named column if only this kind has it, with those that come at no further cost."""
        return {}

    @abstractmethod
    def training_error(self, part: Part) -> FloatArray: ...

    @abstractmethod
    def support_fraction(self, part: Part) -> FloatArray: ...

    @abstractmethod
    def survival(self, part: Part, level: float) -> FloatArray:
        """P(shortfall > level) after training."""

    @abstractmethod
    def rarest_share(self, law: Law) -> float:
        """Of the examples that pull up and those that pull down, the smaller share."""

    @abstractmethod
    def exact_field(self, part: Part, free: IntArray) -> ExactField:
        """The R_k and their gain, if the `free` orders learn the teacher exactly."""

    @abstractmethod
    def least_error(self, posed: Posed, field: FieldLaw) -> float:
        """What the noise leaves to any learner."""

    @abstractmethod
    def information(self, labels: Labels, noise: NoiseMixture, Q: float, unknown: float) -> float:
        """ĉ of the Bayes bound, where the posterior mean has the variance Q and leaves `unknown` = 1 − Q."""

    def odds_between_roots(self, noise: NoiseMixture) -> list[float]:
        """Values of ln(Q/(1 − Q)) that part the roots of its equation, where it can have several."""
        return []

    @abstractmethod
    def bayes_errors(
        self, labels: Labels, noise: NoiseMixture, Q: float, unknown: float
    ) -> tuple[float, float]:
        """Its error and its clean error."""
