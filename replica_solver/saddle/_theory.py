"""The theory of one task and learner on one scale: its columns at any samples."""

import math
from functools import partial
from typing import Any

import numpy as np

from replica_solver.core._errors import InputError, warn
from replica_solver.core._result import OK
from replica_solver.core._types import FloatArray
from replica_solver.model._learner import Learner
from replica_solver.model._sizes import Scale
from replica_solver.model._task import Task
from replica_solver.saddle._caveats import Caveat, caveat_column, caveats
from replica_solver.saddle._columns import column_names, columns, statuses
from replica_solver.saddle._solution import Solution
from replica_solver.saddle._solver import Solver
from replica_solver.saddle.questions._bayes import bayes_columns
from replica_solver.saddle.questions._best import solve_at_best


class Theory:
    """The machine at its own C. A sample is m, or α in the limit, and at most `largest`."""

    def __init__(self, task: Task, learner: Learner, scale: Scale, largest: float) -> None:
        self.solver = Solver(task, learner, scale, largest)
        if self.solver.needs_overlap and math.isinf(min(self.solver.capacities)):
            raise InputError(
                "C", "this loss has no minimum at C = inf, since the kernel separates any number of these "
                "examples; give a finite C, or take --loss hard"
            )  # fmt: skip

    def solve(self, samples: FloatArray) -> tuple[Solution, FloatArray]:
        """For increasing samples, the solution and the C of each."""
        C = math.inf if self.solver.penalty.is_hard else self.solver.learner.C
        return self.solver.solve(samples), np.full(len(samples), C)

    def _increasing(self, samples: FloatArray) -> tuple[dict[str, Any], dict[Caveat, Any]]:
        solution, C = self.solve(samples)
        lazy = columns(solution, self.solver.task.labels, self.solver.setting.cosines)
        return lazy | {"status": statuses(solution), "C": C}, caveats(self.solver, solution, samples)

    def predict(self, samples: FloatArray) -> tuple[dict[str, Any], dict[Caveat, Any]]:
        """What `LazyColumns` takes, at samples in any order, and the caveats that apply somewhere."""
        ordered = len(samples) == 1 or bool((samples[1:] > samples[:-1]).all())
        increasing, order = (samples, None) if ordered else np.unique(samples, return_inverse=True)
        values, found = self._increasing(increasing)
        values["caveat"] = caveat_column(found, len(increasing))
        values = {
            name: values[name] for name in ("status", *column_names(self.solver.setting.cosines), "caveat")
        }
        if order is None:
            return values, found
        groups = {
            compute: partial(_reordered, compute, order) for compute in values.values() if callable(compute)
        }
        return {
            name: groups[value] if callable(value) else value[order] for name, value in values.items()
        }, found

    def note_the_task(self) -> None:
        """Say what users may not have meant."""
        setting = self.solver.setting
        if setting.is_blind:
            warn(
                "The kernel has no weight on any level of the teacher, and so cannot learn it. A polynomial's "
                "coefficients start at degree 0, and a teacher's shares at degree 1."
            )
        if setting.omits_a_plane:
            warn(
                f"At N = {setting.scale.N} the teacher's field can equal the threshold. Such inputs have no label and "
                "are left out, which acts as a gap. An odd N, or Gaussian teacher weights, avoids that."
            )


class BestTheory(Theory):
    """The machine at the C with the lowest error."""

    def solve(self, samples: FloatArray) -> tuple[Solution, FloatArray]:
        return solve_at_best(self.solver, samples)


class BayesTheory(Theory):
    """No machine, but the lowest error that any can reach."""

    def _increasing(self, samples: FloatArray) -> tuple[dict[str, Any], dict[Caveat, Any]]:
        solver = self.solver
        values: dict[str, Any] = {
            name: np.full(len(samples), math.nan) for name in column_names(solver.setting.cosines)
        }
        values |= bayes_columns(solver.task, solver.scale, samples) | {"status": np.full(len(samples), OK)}
        return values, caveats(solver, None, samples)

    def note_the_task(self) -> None:
        pass


def _reordered(compute: Any, order: Any) -> dict[str, Any]:
    return {name: column[order] for name, column in compute().items()}
