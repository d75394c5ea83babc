"""The smallest sample at which the error falls to a target, or why there is none."""

import math
from typing import NamedTuple

import numpy as np

from replica_solver.core._errors import warn
from replica_solver.core._result import NOT_CONVERGED, NOT_SEPARABLE, OK, OUTSIDE_THEORY, LazyColumns
from replica_solver.core._types import FloatArray
from replica_solver.model._field_law import FieldLaw
from replica_solver.model._sizes import Scale
from replica_solver.model._task import Task
from replica_solver.saddle import _rows as at
from replica_solver.saddle._problem import Problem
from replica_solver.saddle.equations._system import workspace
from replica_solver.saddle.limits._capacity import capacities, features
from replica_solver.saddle.quadrature._nodes import WEIGHT, U, branch_nodes
from replica_solver.saddle.questions._best import lowest_between
from replica_solver.saddle.questions._curve import Subject, predict

UNREACHABLE = "unreachable"
_SMALLEST_ALPHA, _LARGEST_ALPHA = 1e-6, 1e8
_POINTS_PER_DECADE = 4


class Crossing(NamedTuple):
    sample: float
    status: str
    reason: str


def end_of_search(task: Task, scale: Scale) -> float:
    """At finite N the search goes on to the scale on which the whole teacher is learnt."""
    degree = task.inputs.degree(task.teacher)
    return _LARGEST_ALPHA * (1.0 if scale.N is None else float(scale.N) ** max(scale.order, degree))


class TargetSearch:
    """The error need not fall steadily, so the whole curve is scanned first, with its peaks and dips."""

    def __init__(self, problem: Problem, subject: Subject) -> None:
        self.problem, self.subject, self.scale = problem, subject, problem.scale
        self.name = "α" if self.scale.N is None else "m"
        self.samples = self._grid(1.0 if self.scale.N else _SMALLEST_ALPHA, self.problem.largest)
        scan = self._predict(self.samples)
        if scan["status"][-1] == NOT_SEPARABLE:
            capacity = min(capacities(self.problem))
            close = self._whole(capacity * (1 - np.geomspace(0.3, 1e-6, 12)))
            self.samples = np.union1d(self.samples, close[close < capacity])
            scan = self._predict(self.samples)
        self.samples = np.union1d(self.samples, self._dips(scan["log_error"]))
        self.scan = self._predict(self.samples)

    def _predict(self, samples: FloatArray) -> LazyColumns:
        return predict(self.problem, self.subject, samples, {})[0]

    def _whole(self, samples: FloatArray) -> FloatArray:
        return samples if self.scale.N is None else np.rint(samples)

    def _grid(self, first: float, last: float) -> FloatArray:
        levels = self.problem.kernel_levels
        counts = np.append(np.cumsum(np.sort(levels.size[levels.drive > 0]))[:64], features(self.problem))
        peaks = counts / self.problem.seen_share
        spaced = np.geomspace(first, last, 1 + round(_POINTS_PER_DECADE * math.log10(last / first)))
        return np.unique(self._whole(np.concatenate([[0.0], spaced, peaks[peaks < last]])))

    def _log_error(self, sample: float) -> float:
        return float(self._predict(self._whole(np.array([sample])))["log_error"][0])

    def _dips(self, logs: FloatArray) -> FloatArray:
        dips = 2 + np.flatnonzero(logs[2:-1] < np.minimum(logs[1:-2], logs[3:]) - 1e-10)
        ends = np.log([self.samples[dips - 1], self.samples[dips + 1]]).T
        return self._whole(
            np.exp([lowest_between(lambda x: self._log_error(math.exp(x)), *end) for end in ends])
        )

    def crossing(self, target: float) -> Crossing:
        logs, statuses, goal = self.scan["log_error"], self.scan["status"], math.log(target)
        reached = np.flatnonzero(logs <= goal)
        first = int(reached[0]) if len(reached) else len(logs)
        if (statuses[:first] == NOT_CONVERGED).any():
            return Crossing(math.nan, NOT_CONVERGED, "a point of the search did not converge")
        if not len(reached) and statuses[-1] == OUTSIDE_THEORY:
            last = self.samples[statuses != OUTSIDE_THEORY][-1]
            reason = f"it is not reached by {self.name} = {last:.6g}, and soon after that the theory ends"
            return Crossing(math.nan, OUTSIDE_THEORY, reason)
        if not len(reached):
            return Crossing(math.nan, UNREACHABLE, self._why_not(target))
        if len(again := self.samples[first:][logs[first:] > goal]):
            warn(
                f"With more examples the error exceeds {target:g} again, as at {self.name} = {again[0]:.6g}."
            )
        if first == 0:
            return Crossing(0.0, OK, "")
        low, high = self.samples[first - 1 : first + 1]
        while high - low > max(1e-13 * high, 1.0 if self.scale.N else 1e-300):
            middle = float(self._whole(np.array((low + high) / 2)))
            point = self._predict(np.array([middle]))
            if point["status"][0] == NOT_CONVERGED:
                return Crossing(math.nan, NOT_CONVERGED, "a point of the search did not converge")
            low, high = (low, middle) if point["log_error"][0] <= goal else (middle, high)
        if self._predict(np.array([low]))["status"][0] == OUTSIDE_THEORY:
            reason = (
                f"it is reached by {self.name} = {high:.6g}, and just below that the theory does not hold"
            )
            return Crossing(math.nan, OUTSIDE_THEORY, reason)
        return Crossing(float(high), OK, "")

    def _why_not(self, target: float) -> str:
        errors, name, problem = self.scan["error"], self.name, self.problem
        floor = float(np.mean([_least_error(problem.under_test_law(), field) for field in problem.fields]))
        if target <= floor:
            return f"the noise in the labels keeps every learner's error at or above {floor:.6g}"
        if np.isnan(errors).all():
            return "no hard margin exists on this scale; take a soft loss"
        lowest = int(np.nanargmin(errors))
        least = f"the lowest error is {errors[lowest]:.6g}, at {name} = {self.samples[lowest]:.6g}"
        if self.scan["status"][-1] == NOT_SEPARABLE:
            return f"{least}, and no hard margin exists beyond {name} = {min(capacities(self.problem)):.6g}"
        if errors[lowest] < errors[-1] * (1 - 1e-6):
            return f"{least}; with more examples it rises again"
        if errors[-1] < errors[-1 - _POINTS_PER_DECADE] * (1 - 1e-3):
            return f"{least}, where the search ends; it is still falling there"
        levels, shares = problem.kernel_levels, np.array(problem.task.teacher.shares)
        higher = shares[(np.isinf(levels.size) & (levels.weight > 0))[1 : len(shares) + 1]].any()
        remedy = "; the rest of the teacher is learnt on a higher scale, so raise the order or give N"
        return f"the error ends on a plateau at {errors[-1]:.6g}{remedy if higher else ''}"


def _least_error(problem: Problem, field: FieldLaw) -> float:
    """What the noise leaves to any learner: its variance, or for classes E min_y P(y | u)."""
    law, labels = problem.law(field, False), problem.task.labels
    if not labels.are_classes:
        return law.noise_variance
    work, no_field, total = workspace(law, problem.levels()), np.zeros(at.FIELD + 2 * len(law.beta)), 0.0
    for index in range(2):
        count = branch_nodes(law, index, no_field, 0.0, np.empty((0, 3)), work.field, work.nodes)
        logs = [branch.log_weight(work.nodes[U, :count], field.log_density) for branch in labels.branches()]
        total += float(work.nodes[WEIGHT, :count] @ np.heaviside(logs[1 - index] - logs[index], 0.5))
    return total
