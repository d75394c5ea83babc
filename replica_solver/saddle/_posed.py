"""A task and a learner on one scale, in the form in which the equations take them."""

import math

from replica_solver.core._types import FloatArray
from replica_solver.model._field_law import FieldLaw
from replica_solver.model._labels import Labels
from replica_solver.model._learner import Learner
from replica_solver.model._sizes import Scale
from replica_solver.model._task import Task
from replica_solver.saddle._closure import Levels
from replica_solver.saddle._law import Law
from replica_solver.saddle._setting import VANISHING, setting_of
from replica_solver.saddle._tabulation import tabulate


class Posed:
    def __init__(self, task: Task, learner: Learner, scale: Scale, largest: float) -> None:
        self.task, self.learner, self.scale, self.largest = task, learner, scale, largest
        self.setting = setting_of(
            task.inputs,
            task.teacher,
            learner.kernel,
            learner.intercept,
            scale,
            largest,
            task.labels.weighs_tails,
        )
        penalty = learner.penalty
        # Without a ridge and without a hard margin, the scale of C is arbitrary: a huge one stands in.
        self.is_ridgeless = math.isinf(learner.C) and not penalty.is_hard
        self.C = 1 / VANISHING if self.is_ridgeless else learner.C
        self.penalty = learner.loss.penalty(self.C) if self.is_ridgeless else penalty
        # A loss that fades, such as the logistic, then has a minimum only beyond the capacity.
        self.needs_overlap = self.is_ridgeless and learner.loss.fades
        # For a field and a sample: the C below which f only shrinks, and the row there. Other values of C share it.
        self.least_C: dict[tuple[FieldLaw, float], tuple[float, FloatArray]] = {}

    def is_symmetric(self, field: FieldLaw) -> bool:
        return field.is_symmetric and self.task.labels.is_symmetric(field)

    def levels(self, mirrored: bool) -> Levels:
        levels = self.setting.levels(mirrored)
        # Labels that are pure chance leave no mean field.
        return levels.only(levels.orders < 0) if mirrored and self.task.labels.flip == 0.5 else levels

    def law(self, field: FieldLaw, mirrored: bool, labels: Labels | None = None, far: bool = False) -> Law:
        """Of the task's own labels, unless others are given."""
        orders = self.levels(mirrored).orders
        return tabulate(
            field, labels or self.task.labels, max(int(orders[-1]), 1) if len(orders) else 1, mirrored, far
        )

    @property
    def omits_a_plane(self) -> bool:
        """Whether the field of a linear teacher can equal a threshold that has no gap around it."""
        field, excluded = self.setting.fields[0], self.task.labels.excluded
        if not (self.task.teacher.is_linear and excluded and excluded[0] == excluded[1]):
            return False
        return field.has_point(excluded[0])
