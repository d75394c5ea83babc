"""A task and a learner on one scale, in the form in which the equations take them."""

import copy
import math
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from replica_solver.core._errors import InputError
from replica_solver.core._types import FloatArray
from replica_solver.model._field_law import FieldLaw
from replica_solver.model._labels import Labels
from replica_solver.model._learner import Learner
from replica_solver.model._sizes import Scale
from replica_solver.model._task import Task, at_test_time
from replica_solver.saddle._expansion import VANISHING, expand, random_features
from replica_solver.saddle.equations._closure import Levels, has_few_features
from replica_solver.saddle.equations._system import ONCE, System
from replica_solver.saddle.quadrature._law import FACTOR, MASS, SIGN, Law
from replica_solver.saddle.quadrature._tabulation import tabulate


class Problem:
    """A sample is m, or α in the limit, and at most `largest`."""

    def __init__(self, task: Task, learner: Learner, scale: Scale, largest: float) -> None:
        self.task, self.learner, self.scale, self.largest = task, learner, scale, largest
        self.cosines = task.inputs.reported_levels(task.teacher)
        (
            self.fields,
            self.kernel_levels,
            self._levels,
            self._odd_levels,
            self.is_saturated,
            self.has_drive,
            self.has_infinite_drive,
        ) = expand(
            task.inputs,
            task.teacher,
            learner.kernel,
            learner.intercept,
            scale,
            largest,
            task.labels.weighs_tails,
        )
        if learner.has_features:
            count = learner.feature_count(scale.N, scale.order)
            features = random_features(
                count, task.inputs, learner.kernel, learner.intercept, scale.N, self.kernel_levels
            )
            self._levels = self._levels._replace(features=features)
            self._odd_levels = self._odd_levels._replace(features=features)
        if task.labels.flip == 0.5:  # Labels that are pure chance leave no mean field.
            self._odd_levels = self._odd_levels.only(self._odd_levels.orders < 0)
        # An infinite temperature has, in units of √T, T = 1 and the margin 0.
        self.temperature = 1.0 if math.isinf(learner.temperature) else float(learner.temperature)
        # Whether the machine has no chance of its own, and is tested as it was trained
        self.is_plain = not (learner.is_random or task.test_labels or task.test_variances)
        # Without a ridge and without a hard margin, the scale of C is arbitrary: a huge one stands in.
        self.is_ridgeless = math.isinf(learner.C) and not learner.penalty.is_hard
        self.C = 1 / VANISHING if self.is_ridgeless else learner.C
        self.penalty = learner.loss.penalty(self.C) if self.is_ridgeless else learner.penalty
        # A loss that fades, such as the logistic, then has a minimum only beyond the capacity.
        self.needs_overlap = self.is_ridgeless and learner.loss.fades
        self._systems: list[System] = []

    def with_learner(self, **changes: Any) -> "Problem":
        return Problem(self.task, replace(self.learner, **changes), self.scale, self.largest)

    def under_test_law(self) -> "Problem":
        """For scoring only: the same levels, with the labels of the test."""
        tested = copy.copy(self)
        tested.task = replace(self.task, labels=self.task.tested, test_labels=None)
        return tested

    @property
    def has_own_scatter(self) -> bool:
        """Whether the scatter σ_K at a test input differs from the σ of the equations."""
        return self.temperature > 0 or (self.learner.ensemble > 1 and self.learner.is_random)

    @property
    def is_finite_at_peak(self) -> bool:
        """Whether an endless ensemble is rid of the peak of least squares, as it is of all that is a member's own."""
        return math.isinf(self.learner.ensemble) and (
            self.learner.resamples or has_few_features(self._levels)
        )

    def is_symmetric(self, field: FieldLaw) -> bool:
        task = self.task
        symmetric = field.is_symmetric and task.labels.is_symmetric(field)
        return symmetric and (task.test_labels is None or task.test_labels.is_symmetric(field))

    def levels(self, mirrored: bool = False) -> Levels:
        """A mirrored law keeps one of each pair (u, y) and (−u, −y), and has no even orders."""
        return self._odd_levels if mirrored else self._levels

    def law(self, field: FieldLaw, mirrored: bool, labels: Labels | None = None, far: bool = False) -> Law:
        """Of the task's own labels, unless others are given."""
        orders = self.levels(mirrored).orders
        top = max(int(orders[-1]), 1) if len(orders) else 1
        return tabulate(field, labels or self.task.labels, top, mirrored, far)

    def system(self, field: FieldLaw, mirrored: bool) -> System:
        law, learner, penalty = self.law(field, mirrored), self.learner, self.penalty
        if 0 in law.branches[:, MASS].tolist():
            raise InputError("threshold", "the task has one class only at this N; change it, the link or N")
        if self.task.test_labels:  # A fault of this law would otherwise show only when a column is read.
            with at_test_time():
                self.law(field, mirrored, self.task.test_labels)
        if not mirrored and learner.class_weight != 1 and not penalty.is_hard:
            branches = law.branches.copy()
            branches[:, FACTOR] = np.where(branches[:, SIGN] > 0, *learner.class_factors(branches[0, MASS]))
            law = law._replace(branches=branches)
        system = System(
            law, self.levels(mirrored), penalty, penalty.cut, np.array(penalty.edges), learner.is_balanced
        )
        if learner.resamples:
            counts = self.counts()
            system = system._replace(law=law._replace(room=law.room * len(counts)), counts=counts)
        if self.temperature:  # The tails of its g need panels of their own.
            unit = 0.0 if math.isinf(learner.temperature) else law.unit
            system = system._replace(law=system.law._replace(room=4 * system.law.room, unit=unit))
            if not (penalty.is_linear or self.is_saturated):  # Else g does not depend on it.
                system = system._replace(cut=0.0, edges=np.zeros(1), temperature=self.temperature)
        return system

    def counts(self) -> FloatArray:
        """As in `System`. A hard margin only asks whether it sees an example."""
        mean = self.learner.subsample
        if not self.learner.bootstrap:
            return ONCE * [1, mean]
        if self.penalty.is_hard:
            return ONCE * [1, -math.expm1(-mean)]
        j = np.arange(1.0, 64)
        chances = math.exp(-mean) * np.cumprod(mean / j)
        return np.compress(chances * j * j > 1e-13 * mean, np.column_stack([j, chances]), axis=0)

    @cached_property
    def seen_share(self) -> float:
        """Of the examples, those that a machine sees at least once."""
        return float(self.counts()[:, 1].sum())

    @property
    def systems(self) -> list[System]:
        """One for each class of teachers."""
        if not self._systems:
            impartial = self.learner.is_impartial
            self._systems = [
                self.system(field, impartial and self.is_symmetric(field)) for field in self.fields
            ]
        return self._systems
