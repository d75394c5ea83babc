"""The theory of one task and learner on one scale: its columns at any samples."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from replica_solver.core._errors import InputError, warn
from replica_solver.core._result import OK, LazyColumns
from replica_solver.core._types import FloatArray
from replica_solver.model._learner import Learner
from replica_solver.model._sizes import Scale
from replica_solver.model._task import Task
from replica_solver.saddle._caveat_kinds import Caveat, caveat_column
from replica_solver.saddle._caveats import caveats
from replica_solver.saddle._columns import Group, column_names, group_of
from replica_solver.saddle._solution import Solution
from replica_solver.saddle._solver import Solver
from replica_solver.saddle.questions._bayes import bayes_columns
from replica_solver.saddle.questions._best import solve_at_best


class Prediction(LazyColumns):
    """The columns of a curve, and the caveats that apply somewhere on it. None stands for a column not yet read."""

    def __init__(
        self, columns: Group, compute: Callable[[str], Group], found: dict[Caveat, Any], order: Any
    ) -> None:
        self._columns, self._compute, self.caveats, self._order = columns, compute, found, order

    def __getitem__(self, name: str) -> Any:
        if self._columns[name] is None:
            group = self._compute(name)
            self._columns.update(
                group if self._order is None else {n: c[self._order] for n, c in group.items()}
            )
        return super().__getitem__(name)


class Theory:
    """The machine at its own C. A sample is m, or α in the limit, and at most `largest`."""

    def __init__(self, task: Task, learner: Learner, scale: Scale, largest: float) -> None:
        self.solver = Solver(task, learner, scale, largest)
        if self.solver.needs_overlap and math.isinf(min(self.solver.capacities)):
            raise InputError(
                "C", "this loss has no minimum at C = inf, since the kernel separates any number of these "
                "examples; give a finite C, or take --loss hard"
            )  # fmt: skip

    def solve(self, samples: FloatArray) -> Solution:
        """For increasing samples."""
        return self.solver.solve(samples)

    def _increasing(self, samples: FloatArray) -> tuple[Callable[[str], Group], dict[Caveat, Any]]:
        solution = self.solve(samples)
        return partial(group_of, solution), caveats(self.solver, solution, samples)

    def predict(self, samples: FloatArray, sizes: Group) -> Prediction:
        """At samples in any order. The columns `sizes` come first."""
        ordered = len(samples) == 1 or bool((samples[1:] > samples[:-1]).all())
        increasing, order = (samples, None) if ordered else np.unique(samples, return_inverse=True)
        columns = {**sizes, **dict.fromkeys(column_names(self.solver.setting.cosines))}
        compute, found = self._increasing(increasing)

        def group(name: str) -> Group:
            return {name: caveat_column(found, len(increasing))} if name == "caveat" else compute(name)

        return Prediction(columns, group, found, order)

    def note_the_task(self) -> None:
        """Say what users may not have meant."""
        setting = self.solver.setting
        if setting.is_blind:
            warn(
                "The kernel has no weight on any level of the teacher, and so cannot learn it. A polynomial's "
                "coefficients start at degree 0, and a teacher's shares at degree 1."
            )
        if self.solver.omits_a_plane:
            warn(
                f"At N = {setting.scale.N} the teacher's field can equal the threshold. Such inputs have no label and "
                "are left out, which acts as a gap. An odd N, or Gaussian teacher weights, avoids that."
            )


class BestTheory(Theory):
    """The machine at the C with the lowest error."""

    def solve(self, samples: FloatArray) -> Solution:
        return solve_at_best(self.solver, samples)


class BayesTheory(Theory):
    """No machine, but the lowest error that any can reach."""

    def _increasing(self, samples: FloatArray) -> tuple[Callable[[str], Group], dict[Caveat, Any]]:
        solver = self.solver
        known = bayes_columns(solver.task, solver.scale, samples) | {"status": np.full(len(samples), OK)}
        return lambda name: {name: known.get(name, np.full(len(samples), math.nan))}, caveats(
            solver, None, samples
        )

    def note_the_task(self) -> None:
        """The kernel plays no part."""
