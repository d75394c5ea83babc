"""One task and one learner on one scale: sends each sample to the equations, or to the limit that answers it."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from replica_solver.core._errors import InputError
from replica_solver.core._types import FloatArray
from replica_solver.model._field_law import FieldLaw
from replica_solver.saddle import _state as at
from replica_solver.saddle._balance import cancel_response
from replica_solver.saddle._closure import feature_count
from replica_solver.saddle._equations import System, workspace
from replica_solver.saddle._fluctuation import averaged, share_to_average
from replica_solver.saddle._law import FACTOR, MASS, SIGN
from replica_solver.saddle._posed import Posed
from replica_solver.saddle._solution import Part, Solution
from replica_solver.saddle.limits._perfect import perfect_field
from replica_solver.saddle.limits._tube import edges_of, graze
from replica_solver.saddle.numerics._driver import failures, rescue
from replica_solver.saddle.questions._capacity import largest_sample
from replica_solver.saddle.scores._choice import scores_of


class Solver(Posed):
    def with_learner(self, **changes: object) -> "Solver":
        other = Solver(self.task, replace(self.learner, **changes), self.scale, self.largest)  # type: ignore[arg-type]
        if changes.keys() == {"C"}:
            other.least_C = self.least_C
        return other

    @cached_property
    def capacities(self) -> list[float]:
        """For each class of teachers, the sample up to which the examples can be separated."""
        return [largest_sample(self, field) for field in self.setting.fields]

    def system(self, field: FieldLaw, mirrored: bool) -> System:
        law, learner, penalty = self.law(field, mirrored), self.learner, self.penalty
        if 0 in law.branches[:, MASS].tolist():
            raise InputError("threshold", "the task has one class only at this N; change it, the link or N")
        if not mirrored and learner.class_weight != 1 and not penalty.is_hard:
            branches = law.branches.copy()
            branches[:, FACTOR] = np.where(branches[:, SIGN] > 0, *learner.class_factors(branches[0, MASS]))
            law = law._replace(branches=branches)
        return System(
            law, self.levels(mirrored), penalty, penalty.cut, edges_of(learner, penalty), learner.is_balanced
        )

    @cached_property
    def _systems(self) -> list[tuple[FieldLaw, System]]:
        """For each class of teachers."""
        return [
            (field, self.system(field, self.learner.is_impartial and self.is_symmetric(field)))
            for field in self.setting.fields
        ]

    def solve(self, samples: FloatArray) -> Solution:
        """`samples` are m, or α in the limit, and increase."""
        solution, stand_ins = Solution(self, samples), self.setting.stand_ins(samples)
        for index, (field, system) in enumerate(self._systems):
            rows = at.blank_rows(stand_ins, len(system.law.beta) - 1)
            part = Part(self, field, system, rows, 1 / len(self._systems))
            if self.needs_overlap:
                solution.separable |= samples <= self.capacities[index]
            if self.penalty.is_hard and self.setting.is_saturated:
                solution.inseparable |= samples >= self.capacities[index]
            if not (
                self.setting.has_infinite_drive
                and not solution.inseparable.any()
                and perfect_field(part, scores_of(self.task.labels).exact_field)
            ):
                self._solve_rows(part, samples, index, solution)
            if system.balanced and system.levels.size[0]:
                cancel_response(part)
            solution.plain.append(part)
            if self._may_fluctuate(system) and (blend := share_to_average(part)).any():
                solution.parts += averaged(part, self.system(field, False), blend, solution)
            else:
                solution.parts.append(part)
        return solution

    def _solve_rows(self, part: Part, samples: FloatArray, index: int, solution: Solution) -> None:
        system, rows = part.system, part.rows
        if self.is_ridgeless and self.penalty.is_linear:
            # Least squares with as many examples as features has σ = ∞, and the mean field of any more.
            peak = np.abs(samples - feature_count(system.levels)) < 1e-14 * samples
            rows[peak, at.SAMPLE] *= 2
            solution.peak |= peak
        work, places = workspace(*system[:2]), np.log(rows[:, at.SAMPLE])
        first, stop = int(solution.separable.sum()) if self.needs_overlap else 0, len(rows)
        if self.setting.is_saturated:
            stop = int(np.count_nonzero(~solution.inseparable))
        for now in failures(system, rows, places, first, stop, work):
            if self.penalty.is_hard and samples[now] >= self.capacities[index]:
                solution.inseparable[now:] = True
                break
            rescue(system, rows, now, work)
            graze(part, now, work)

    def _may_fluctuate(self, system: System) -> bool:
        return bool(
            self.scale.N
            and system.levels.size[0]
            and math.isfinite(self.penalty.bound)
            and not self.is_ridgeless
            and not system.balanced  # Such weights cancel the excess of a class, which is what pushes.
        )
