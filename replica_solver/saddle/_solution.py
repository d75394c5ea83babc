"""The solved rows of a list of points.

A point is a weighted mean of rows: over the classes of teachers, and over the constant's fluctuation ξ.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from replica_solver.core._types import BoolArray, FloatArray, IntArray
from replica_solver.model._field_law import FieldLaw
from replica_solver.saddle import _state as at
from replica_solver.saddle._equations import LEAST_SIGMA, System
from replica_solver.saddle._posed import Posed
from replica_solver.saddle._setting import VANISHING

FEWEST_FREE = 3  # examples on the margin that hold an intercept in place
WHOLE = np.float64(1)  # the weight of a part that is the whole solution


@dataclass
class Part:
    """Rows of one system. Row i counts towards `points[i]` with `weights[i]`."""

    solver: Posed
    field: FieldLaw
    mirrored: bool
    system: System
    rows: FloatArray
    points: IntArray
    weights: Any  # one for each row, or for all
    halved: bool = False  # whether each row also stands for its mirror image, with ξ and the classes reversed
    perfect: bool = (
        False  # whether the teacher is learnt exactly. The rows then hold F up to the factor `gain`.
    )
    gain: float = 1.0

    @cached_property
    def limits(self) -> BoolArray | None:
        """The rows in which a stand-in, or the least σ, takes the place of 0. None if there is no such row."""
        rows, solver = self.rows, self.solver
        if solver.is_ridgeless or solver.setting.is_saturated:
            return np.ones(len(rows), dtype=bool)
        if not len(rows) or (rows[:, at.LOG_SIGMA].min() > -20 and rows[0, at.SAMPLE] > VANISHING):
            return None
        least = 300 * LEAST_SIGMA * np.abs(at.heads(rows)).max(axis=1) + 1e-90
        return np.asarray((np.exp(rows[:, at.LOG_SIGMA]) <= least) | (rows[:, at.SAMPLE] < VANISHING))

    def free_examples(self) -> FloatArray:
        """m·c·χ: how many examples lie on the margin."""
        return np.asarray(self.rows[:, at.SAMPLE] * np.exp(self.rows[:, at.LOG_C]) * self.rows[:, at.CHI])

    def weighted(self, weights: FloatArray) -> "Part":
        kept = weights > 0
        return replace(self, rows=self.rows[kept], points=self.points[kept], weights=weights[kept])

    def moved(self, old: int, new: int) -> "Part":
        """The rows of one point, as those of another."""
        part = self.weighted(np.where(self.points == old, self.weights, 0.0))
        return replace(part, points=np.full(len(part.rows), new))


class Solution:
    def __init__(self, solver: Posed, count: int) -> None:
        self.labels, self.cosines, self.count = solver.task.labels, solver.setting.cosines, count
        self.C: Any = math.inf if solver.penalty.is_hard else solver.learner.C  # of all points, or of each
        self.parts: list[Part] = []
        self.plain: list[Part] = []  # the same without the average over ξ
        self.inseparable, self.separable = np.zeros(count, dtype=bool), np.zeros(count, dtype=bool)
        self.peak = np.zeros(count, dtype=bool)  # of least squares
        self.unaveraged = np.zeros(count, dtype=bool)  # where the equations have no solution at some ξ

    def take(self, other: "Solution", old: int, new: int) -> None:
        """Make a point of another solution a point of this one."""
        self.parts += [part.moved(old, new) for part in other.parts if old in part.points]
        self.plain += [part.moved(old, new) for part in other.plain if old in part.points]
        self.inseparable[new], self.peak[new] = other.inseparable[old], other.peak[old]
        self.unaveraged[new] = other.unaveraged[old]

    def solved(self) -> BoolArray:
        return ~np.isnan(self.mean(lambda part: part.rows[:, at.RESIDUAL]))

    def mean(self, measure: Callable[[Part], FloatArray], *, plain: bool = False) -> FloatArray:
        """Of a value of each row, or of several stacked ones. NaN where a row is not solved."""
        parts = self.plain if plain else self.parts
        if len(parts) == 1 and parts[0].weights is WHOLE:
            return np.where(np.isnan(parts[0].rows[:, at.RESIDUAL]), math.nan, measure(parts[0]))
        total, counted = None, np.zeros(self.count, dtype=bool)
        for part in parts:
            values = np.where(np.isnan(part.rows[:, at.RESIDUAL]), math.nan, measure(part))
            total = np.zeros((*values.shape[:-1], self.count)) if total is None else total
            with np.errstate(invalid="ignore"):
                np.add.at(total.T, part.points, (values * part.weights).T)
            counted[part.points] = True
        return np.where(counted, math.nan if total is None else total, math.nan)

    def log_mean(self, measure: Callable[[Part], FloatArray]) -> FloatArray:
        """ln of the mean, from the logarithms of the values, which are NaN where a row is not solved."""
        if len(self.parts) == 1 and self.parts[0].weights is WHOLE:
            return measure(self.parts[0])
        total = np.full(self.count, -math.inf)
        with np.errstate(invalid="ignore"):
            for part in self.parts:
                np.logaddexp.at(total, part.points, measure(part) + np.log(part.weights))
        return np.where(self.solved(), total, math.nan)
