"""One task on one scale: sends each sample size to the equations, or to the limit that answers it."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from replica_solver.api._model import Model
from replica_solver.core._types import BoolArray, FloatArray
from replica_solver.model._legacy import Penalty, old_penalty
from replica_solver.model._loss import Loss
from replica_solver.model._sizes import Scale
from replica_solver.saddle._bracketing import bracketed_guess
from replica_solver.saddle._capacity import feature_count, largest_sample, unseen_share
from replica_solver.saddle._continuation import solve_points
from replica_solver.saddle._equations import Problem
from replica_solver.saddle._errors import log_errors
from replica_solver.saddle._field import Field, teacher_field
from replica_solver.saddle._levels import Levels, kernel_levels, reported_levels
from replica_solver.saddle._observables import empty_table, observe
from replica_solver.saddle._perfect import is_learnt_perfectly, perfect_overlap
from replica_solver.saddle._recovery import VANISHING, recover
from replica_solver.saddle._square import solve_square
from replica_solver.saddle._state import ROW_LENGTH

_RIDGELESS = 1e-80  # stands for the square loss's ridge at C = ∞
_ROUNDING = 1e-17  # What VANISHING leaves in a quantity that is 0 in the limit lies below this.
_LEADING_ORDER = 1e-20  # the σ below which the solution near recovery needs no correction
_LARGE_LATTICE = 150


class Solution(NamedTuple):
    columns: dict[str, FloatArray]
    inseparable: BoolArray
    rows: FloatArray  # first guesses for a nearby problem


class Solver:
    def __init__(self, model: Model, scale: Scale, largest: float) -> None:
        self.model = model
        self.field = teacher_field(model, scale.N)
        self.levels = kernel_levels(model, scale, largest)
        seen = (self.levels.weight > 0) & np.isfinite(self.levels.size)
        self.blind = model.flip == 0.5 or not self.levels.share[seen].any()

    @cached_property
    def capacity(self) -> float:
        return largest_sample(self.field, self.levels)

    def solve(self, loss: Loss, C: float, samples: FloatArray, guesses: FloatArray | None = None) -> Solution:
        """`samples` are m, or α in the limit, and increase."""
        penalty = old_penalty(loss, C)
        table, columns = empty_table(len(samples), reported_levels(self.model))
        rows = np.full((len(samples), ROW_LENGTH), math.nan)
        inseparable = np.zeros(len(samples), dtype=bool)
        if penalty.is_hard:
            inseparable = samples >= self.capacity
        if not self.model.regression and is_learnt_perfectly(self.field, self.levels, penalty):
            self._fill_perfect(penalty, columns)
        elif count := int(np.sum(~inseparable)):
            levels, loads, limiting = self._finite_stand_ins(samples[:count])
            known = (rows if guesses is None else guesses).copy()
            problem = Problem(self.field, levels, penalty, np.array(loss.bends, dtype=np.float64), self.blind)
            penalty = self._solve_rows(problem, loads, known, rows[:count])
            observe(self.field, levels, penalty, self.model.regression, loads, rows, table)
            limiting |= (rows[:count, 1] == VANISHING) | (penalty.ridge == _RIDGELESS)
            self._take_limits(columns, np.flatnonzero(limiting))
            if penalty.ridge == _RIDGELESS:
                self._mark_peak(columns, samples)
        for column in columns.values():
            column[inseparable] = math.nan
        columns["C"][:] = math.inf if penalty.is_hard else C
        return Solution(columns, inseparable, rows)

    def _solve_rows(
        self, problem: Problem, loads: FloatArray, guesses: FloatArray, rows: FloatArray
    ) -> Penalty:
        field, levels, penalty = problem.field, problem.levels, problem.penalty
        if not penalty.smooth and math.isinf(penalty.lower) and math.isinf(penalty.upper):
            penalty = penalty._replace(ridge=penalty.ridge or _RIDGELESS)
            solve_square(field, levels, penalty.ridge, self.model.regression, loads, rows)
            return penalty
        features = feature_count(levels)
        if len(field.points) and not (penalty.smooth or penalty.ridge or self.blind):
            for i in np.flatnonzero(loads > features):
                decay = levels.size[0] / (loads[i] * levels.weight[0])
                recover(field, penalty, decay, features / loads[i], rows[i])
                if rows[i, 1] > _LEADING_ORDER:
                    guesses[i], rows[i] = rows[i], math.nan
        if penalty.smooth and len(field.points) > _LARGE_LATTICE and np.isnan(guesses).all():
            # The Gaussian field is far cheaper, and mostly close.
            gaussian = Field(self.model.gap, field.flip, field.noise, field.outside, np.empty(0), np.empty(0))
            solve_points(problem._replace(field=gaussian), loads, guesses.copy(), guesses)
        unsolved = np.flatnonzero(np.isnan(rows[:, 0]))
        # Each compiled call is short, so that Ctrl-C works.
        chunk = max(1, (20_000 if not penalty.smooth else 500) // (1 + len(field.points) // 20))
        for start in range(0, len(unsolved), chunk):
            part = unsolved[start : start + chunk]
            solved = rows[part]
            solve_points(problem, loads[part], guesses[part], solved)
            rows[part] = solved
        for i in np.flatnonzero(np.isnan(rows[:, 0])):
            if (guess := bracketed_guess(problem, loads[i])) is not None:
                guesses[i, : len(guess)] = guess
                solve_points(problem, loads[i : i + 1], guesses[i : i + 1], rows[i : i + 1])
        return penalty

    def _finite_stand_ins(self, samples: FloatArray) -> tuple[Levels, FloatArray, BoolArray]:
        """Where σ or χ is 0 in the limit, a load of 0 or ∞ becomes one that differs from it by rounding."""
        levels = self.levels
        if (levels.size[levels.weight > 0] == 0).all():  # no weight on this scale or above
            sizes = np.where(levels.size == 0, VANISHING, levels.size)
            return levels._replace(size=sizes), np.ones(len(samples)), np.ones(len(samples), dtype=bool)
        if not (np.isfinite(levels.size) & (levels.size > 0) & (levels.weight > 0)).any():
            # No weight on this scale: α plays no part, and the scatter of the weights vanishes.
            sizes = np.where(np.isinf(levels.size), 1 / VANISHING, levels.size)
            return levels._replace(size=sizes), np.ones(len(samples)), np.ones(len(samples), dtype=bool)
        return levels, np.where(samples == 0, VANISHING, samples), samples == 0

    def _take_limits(self, columns: dict[str, FloatArray], points: np.ndarray) -> None:
        if not len(points):
            return
        for name, column in columns.items():
            if name not in ("residual", "error", "log_error", "clean_error"):
                column[points] = np.where(column[points] < _ROUNDING, 0.0, column[points])
        for i in points[(columns["sigma"][points] == 0) | (columns["R"][points] == 0)]:
            if self.model.regression:
                clean = columns["clean_error"][i] * (columns["clean_error"][i] > _ROUNDING)
                error = clean + self.model.noise**2
                columns["error"][i], columns["clean_error"][i] = error, clean
                columns["log_error"][i] = math.log(error) if error else -math.inf
            else:
                self._set_errors(columns, i, columns["R"][i])

    def _set_errors(self, columns: dict[str, FloatArray], points: int | slice, R: float) -> None:
        """Of a student that is parallel to the teacher, or with R = 0 orthogonal to it."""
        log_error, log_clean = log_errors(self.field, R, 0.0)
        columns["log_error"][points] = log_error
        columns["error"][points], columns["clean_error"][points] = math.exp(log_error), math.exp(log_clean)

    def _mark_peak(self, columns: dict[str, FloatArray], samples: FloatArray) -> None:
        """Least squares with as many examples as features has weights of infinite length."""
        peak = np.abs(samples - feature_count(self.levels)) < 1e-14 * samples
        if self.model.regression and self.model.noise == 0 and unseen_share(self.levels) == 0:
            return
        for name in ("q", "sigma", "norm2_per_example", "error", "log_error", "clean_error"):
            columns[name][peak] = math.inf
        columns["chi"][peak] = 0.0
        if not self.model.regression:
            for i in np.flatnonzero(peak).tolist():
                self._set_errors(columns, i, 0.0)

    def _fill_perfect(self, penalty: Penalty, columns: dict[str, FloatArray]) -> None:
        levels = self.levels
        chi = float(levels.weight[levels.size > 0].sum())
        R = perfect_overlap(self.field, penalty, chi)
        for name in ("residual", "training_error", "support_fraction", "norm2_per_example", "sigma"):
            columns[name][:] = 0.0
        columns["R"][:], columns["q"][:], columns["chi"][:] = R, R * R, chi
        self._set_errors(columns, slice(None), 1.0)
        for level in np.flatnonzero(levels.share):
            columns[f"cosine_{level + 1}"][:] = 1.0
