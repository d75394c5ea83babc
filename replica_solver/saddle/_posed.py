"""A task and a learner on one scale, in the form in which the equations take them."""

import math

from replica_solver.model._learner import Learner
from replica_solver.model._sizes import Scale
from replica_solver.model._task import Task
from replica_solver.saddle._setting import VANISHING, setting_of


class Posed:
    def __init__(self, task: Task, learner: Learner, scale: Scale, largest: float) -> None:
        self.task, self.learner, self.scale, self.largest = task, learner, scale, largest
        self.setting = setting_of(task, learner.kernel, learner.intercept, scale, largest)
        penalty = learner.penalty
        # Without a ridge and without a hard margin, the scale of C is arbitrary: a huge one stands in.
        self.is_ridgeless = math.isinf(learner.C) and not penalty.is_hard
        self.C = 1 / VANISHING if self.is_ridgeless else learner.C
        self.penalty = learner.loss.penalty(self.C) if self.is_ridgeless else penalty
        # A loss that fades, such as the logistic, then has a minimum only beyond the capacity.
        self.needs_overlap = self.is_ridgeless and learner.loss.fades
