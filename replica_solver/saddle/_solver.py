"""One task and one learner on one scale: sends each sample to the equations, or to the limit that answers it."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from replica_solver.core._types import FloatArray
from replica_solver.model._field_law import FieldLaw
from replica_solver.saddle import _state as at
from replica_solver.saddle._closure import feature_count
from replica_solver.saddle._equations import System, Workspace, workspace
from replica_solver.saddle._law import FACTOR, MASS, SIGN
from replica_solver.saddle._posed import Posed
from replica_solver.saddle._solution import FEWEST_FREE, WHOLE, Part, Solution
from replica_solver.saddle.limits._perfect import perfect_field
from replica_solver.saddle.numerics._bracketing import bracket
from replica_solver.saddle.numerics._newton import follow
from replica_solver.saddle.questions._capacity import largest_sample

# The constant's fluctuation is averaged over where its share of σ² exceeds the first, and fully from the second.
_ONSET = (0.03, 0.06)
_XI_PLACES = np.arange(0.075, 3.4, 0.15)  # ξ = 0.3·sinh t, since the error has a narrow dip at ξ = 0
_XI = 0.3 * np.sinh(_XI_PLACES)
_XI_WEIGHTS = np.cosh(_XI_PLACES) * np.exp(-_XI * _XI / 2)
_XI_WEIGHTS /= 2 * _XI_WEIGHTS.sum()
_RARE_RUNS = 1e-3
_NO_ROWS, _NO_POINTS = np.empty((0, 0)), np.empty(0, np.int64)
_NODES_PER_CALL = 3e7  # Ctrl-C waits for a compiled call.


class Solver(Posed):
    def with_learner(self, **changes: object) -> "Solver":
        return Solver(self.task, replace(self.learner, **changes), self.scale, self.largest)  # type: ignore[arg-type]

    @cached_property
    def capacities(self) -> list[float]:
        """For each class of teachers, the sample up to which the examples can be separated."""
        return [largest_sample(self.setting, field) for field in self.setting.fields]

    def system(self, field: FieldLaw, mirrored: bool) -> System:
        law, learner = self.setting.law(field, mirrored), self.learner
        if not mirrored and learner.class_weight != 1 and not self.penalty.is_hard:
            branches = law.branches.copy()
            branches[:, FACTOR] = np.where(branches[:, SIGN] > 0, *learner.class_factors(branches[0, MASS]))
            law = law._replace(branches=branches)
        cut = 37.0 if self.penalty.is_sparse and law.unit else 0.0
        return System(law, self.setting.levels(mirrored), self.penalty, cut, learner.is_balanced)

    @cached_property
    def _blanks(self) -> list[Part]:
        """A part without rows for each class of teachers."""
        impartial = self.learner.class_weight == 1 or self.learner.is_balanced or self.penalty.is_hard
        impartial &= self.task.labels.are_classes or self.learner.loss.is_even
        fields, parts = self.setting.fields, []
        for field in fields:
            mirrored, weight = (
                impartial and self.setting.is_mirrored(field),
                1 / len(fields) if fields[1:] else WHOLE,
            )
            parts.append(
                Part(self, field, mirrored, self.system(field, mirrored), _NO_ROWS, _NO_POINTS, weight)
            )
        return parts

    def solve(self, samples: FloatArray) -> Solution:
        """`samples` are m, or α in the limit, and increase."""
        solution = Solution(self, len(samples))
        for index, blank in enumerate(self._blanks):
            system = blank.system
            rows = at.blank_rows(self.setting.stand_ins(samples), len(system.law.beta) - 1)
            part = Part(
                self, blank.field, blank.mirrored, system, rows, np.arange(len(samples)), blank.weights
            )
            if self.needs_overlap:
                solution.separable |= samples <= self.capacities[index]
            if not (self.setting.has_infinite_drive and perfect_field(part)):
                self._solve_rows(part, samples, index, solution)
            solution.plain.append(part)
            solution.parts += self._with_fluctuation(part) if self._may_fluctuate(system) else [part]
        return solution

    def _solve_rows(self, part: Part, samples: FloatArray, index: int, solution: Solution) -> None:
        system, rows = part.system, part.rows
        if self.is_ridgeless and self.penalty.is_linear:
            # Least squares with as many examples as features has σ = ∞, and the mean field of any more.
            peak = np.abs(samples - feature_count(system.levels)) < 1e-14 * samples
            rows[peak, at.SAMPLE] *= 2
            solution.peak |= peak
        work, places = workspace(*system[:2]), np.log(rows[:, at.SAMPLE])
        now, stop = int(solution.separable.sum()) if self.needs_overlap else 0, len(rows)
        if self.penalty.is_hard and self.setting.is_saturated:
            solution.inseparable |= samples >= self.capacities[index]
            stop = int(np.count_nonzero(~solution.inseparable))
        while (now := _follow(system, rows, places, now, stop, work)) < stop:
            if self.penalty.is_hard and samples[now] >= self.capacities[index]:
                solution.inseparable[now:] = True
                break
            _rescue(system, rows, now, work)
            now += 1

    def _may_fluctuate(self, system: System) -> bool:
        return bool(
            self.scale.N
            and system.levels.size[0]
            and math.isfinite(self.penalty.bound)
            and not self.is_ridgeless
        )

    def _with_fluctuation(self, plain: Part) -> list[Part]:
        """With a bounded g, the chance excess of one class pushes the constant by ξ·√(Var g/m) in each run."""
        share = plain.rows[:, at.CONSTANT_PART] * np.exp(-2 * plain.rows[:, at.LOG_SIGMA])
        blend = np.clip((np.nan_to_num(share) - _ONSET[0]) / (_ONSET[1] - _ONSET[0]), 0, 1)
        if (
            self.learner.intercept
        ):  # With no example on the margin the intercept is loose, and no force moves it.
            blend *= np.clip(np.nan_to_num(plain.free_examples()) - (FEWEST_FREE - 1), 0, 1)
        blend = blend * blend * (3 - 2 * blend) * (plain.rows[:, at.SAMPLE] >= 1)
        if not blend.any():
            return [plain]
        system = self.system(plain.field, False)
        work, terms = workspace(*system[:2]), at.heads(plain.rows).shape[1]
        # Beyond this |ξ|/√m a class would be missing, and no constant answers the push.
        rarest = system.law.branches[:, MASS].min() if system.law.unit else 0.5
        reach = 0.8 * math.sqrt(rarest / (1 - rarest))
        blocks, points = [], np.flatnonzero(blend)
        for row in plain.rows[points]:
            xi = np.minimum(_XI, reach * math.sqrt(row[at.SAMPLE]))
            for side in (1,) if plain.mirrored else (1, -1):
                rows = at.blank_rows(np.full(len(xi), row[at.SAMPLE]), len(system.law.beta) - 1)
                rows[:, at.XI], rows[0, at.LOG_SIGMA :] = side * xi, 0.0
                rows[0, at.LOG_SIGMA : at.FIELD + terms] = row[at.LOG_SIGMA : at.FIELD + terms]
                now = 0
                while (now := _follow(system, rows, _XI_PLACES, now, len(rows), work)) < len(rows):
                    _rescue(system, rows, now, work)
                    if math.isnan(rows[now, at.RESIDUAL]):
                        if (
                            now and _XI_WEIGHTS[now:].sum() < _RARE_RUNS
                        ):  # The last solved ξ stands in for them.
                            rows[now:] = rows[now - 1]
                        break
                    now += 1
                blocks.append(rows)
        sides = len(blocks) // len(points)
        weights = np.outer(blend[points] * plain.weights * 2 / sides, np.tile(_XI_WEIGHTS, sides)).ravel()
        pushed = Part(
            self,
            plain.field,
            False,
            system,
            np.concatenate(blocks),
            np.repeat(points, sides * len(_XI)),
            weights,
        )
        pushed.halved = plain.mirrored
        return [plain.weighted((1 - blend) * plain.weights), pushed]


def _follow(
    system: System, rows: FloatArray, places: FloatArray, now: int, stop: int, work: Workspace
) -> int:
    """`follow`, in calls that are short."""
    chunk = 1 + int(_NODES_PER_CALL / system.law.room / (1 + len(system.levels.orders)))
    while now < stop:
        end = min(now + chunk, stop)
        if (now := follow(system, rows, places, now, end, work)) < end:
            break
    return now


def _rescue(system: System, rows: FloatArray, now: int, work: Workspace) -> None:
    """Bracket from the solved neighbour if there is one, and else cold."""
    row = rows[now]
    if now and not math.isnan(rows[now - 1, at.RESIDUAL]):
        row[at.LOG_SIGMA :] = rows[now - 1, at.LOG_SIGMA :]
        row[at.RESIDUAL] = math.nan
        bracket(system, row, work)
    if math.isnan(row[at.RESIDUAL]):
        row[at.LOG_SIGMA] = math.nan
        bracket(system, row, work)
