"""The solved rows of a list of points.

A point is a weighted mean of rows: over the classes of teachers, and over the constant's fluctuation ξ.
"""

import dataclasses
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np

from replica_solver.core._types import BoolArray, FloatArray, IntArray
from replica_solver.model._field_law import FieldLaw
from replica_solver.saddle import _rows as at
from replica_solver.saddle._problem import Problem
from replica_solver.saddle.equations._closure import response, thinning_by_level
from replica_solver.saddle.equations._system import System


@dataclass
class Part:
    """Rows of one system. Row i counts towards `points[i]`, or by default towards point i, with `weights[i]`."""

    problem: Problem
    field: FieldLaw
    system: System
    rows: FloatArray
    weights: Any  # one for each row, or for all
    points: IntArray | None = None
    halved: bool = False  # whether each row also stands for its mirror image, with ξ and the classes reversed
    gain: float = 1.0  # the factor of F, which can be infinite where the teacher is learnt perfectly
    # averages that several columns need
    kept: dict[Any, Any] = dataclasses.field(default_factory=dict, init=False)

    @property
    def is_halved(self) -> bool:
        """Whether the rows, or their law, leave out mirror images."""
        return self.halved or self.system.law.mirrored

    @property
    def has_regimes(self) -> bool:
        """Whether any row is not an ordinary one."""
        return bool(np.count_nonzero(self.rows[:, at.REGIME]))

    @property
    def perfect(self) -> bool:
        """That holds for all rows or for none."""
        return len(self.rows) > 0 and bool(int(self.rows[0, at.REGIME]) & at.PERFECT)

    def in_regime(self, flag: int) -> BoolArray:
        return np.asarray(self.rows[:, at.REGIME].astype(int) & flag > 0)

    def owners(self) -> IntArray:
        return np.arange(len(self.rows)) if self.points is None else self.points

    def seen_examples(self) -> FloatArray:
        return np.asarray(self.rows[:, at.SAMPLE] * self.problem.seen_share)

    def free_examples(self) -> FloatArray:
        return at.free_examples(self.rows)

    def thinning(self) -> FloatArray:
        """s_l, ν_l and 1 − ν_l of random features, each with a row for each level."""
        loads = self.rows[:, at.SAMPLE] * np.exp(self.rows[:, at.LOG_C])
        return thinning_by_level(self.system.levels, loads)

    def responses(self) -> FloatArray:
        """h_l, with a row for each level."""
        rows, levels = self.rows, self.system.levels
        loads = rows[:, at.SAMPLE] * self.thinning()[0] if levels.features else rows[:, at.SAMPLE]
        return np.asarray(response(levels.resistance[:, None], loads, np.exp(rows[:, at.LOG_C])))

    def learnt(self) -> FloatArray:
        """c·h_l, with a row for each level."""
        return np.asarray(np.exp(self.rows[:, at.LOG_C]) * self.responses())

    def constant_response(self) -> FloatArray:
        """b_0"""
        return np.asarray(self.system.levels.size[0] * self.responses()[0] / self.rows[:, at.SAMPLE])

    def constant_share(self) -> FloatArray:
        """Of σ²."""
        return np.asarray(self.rows[:, at.CONSTANT_PART] * np.exp(-2 * self.rows[:, at.LOG_SIGMA]))

    def weighted(self, weights: FloatArray) -> "Part":
        kept = weights > 0
        return replace(self, rows=self.rows[kept], points=self.owners()[kept], weights=weights[kept])

    def moved(self, old: int, new: int) -> "Part":
        """The rows of one point, as those of another."""
        part = self.weighted(np.where(self.owners() == old, self.weights, 0.0))
        return replace(part, points=np.full(len(part.rows), new))


class Solution:
    def __init__(self, problem: Problem, samples: FloatArray) -> None:
        self.problem, self.samples, self.count = problem, samples, len(samples)
        self.C: Any = math.inf if problem.penalty.is_hard else problem.learner.C  # of all points, or of each
        self.parts: list[Part] = []
        self.plain: list[Part] = []  # the same without the average over ξ

    def take(self, other: "Solution", old: int, new: int) -> None:
        """Make a point of another solution a point of this one."""
        self.parts += [part.moved(old, new) for part in other.parts if old in part.owners()]
        self.plain += [part.moved(old, new) for part in other.plain if old in part.owners()]

    def in_regime(self, flag: int) -> BoolArray:
        """The points at which some class of teachers is."""
        found = np.zeros(self.count, bool)
        for part in self.plain:
            if part.has_regimes:
                found[part.owners()] |= part.in_regime(flag)
        return found

    def solved(self) -> BoolArray:
        return ~np.isnan(self.mean(lambda part: part.rows[:, at.RESIDUAL]))

    def mean(self, measure: Callable[[Part], FloatArray], *, plain: bool = False) -> FloatArray:
        """Of a value of each row, or of several stacked ones. NaN where a row is not solved."""
        parts = self.plain if plain else self.parts
        shares = [measure(part) * (part.weights + 0 * part.rows[:, at.RESIDUAL]) for part in parts]
        return self._combined(np.add, parts, shares)

    def log_mean(self, measure: Callable[[Part], FloatArray]) -> FloatArray:
        """ln of the mean, from the logarithms of the values, which are NaN where a row is not solved."""
        if len(self.parts) == 1 and self.parts[0].points is None:
            return measure(self.parts[0])
        return self._combined(
            np.logaddexp, self.parts, [measure(part) + np.log(part.weights) for part in self.parts]
        )

    def _combined(self, add: np.ufunc, parts: list[Part], shares: list[FloatArray]) -> FloatArray:
        """For each point, the sum of its rows' shares."""
        with np.errstate(invalid="ignore"):
            if parts and all(part.points is None for part in parts):
                return reduce(add, shares)
            total = np.full((*(shares[0].shape[:-1] if shares else ()), self.count), add.identity, float)
            counted = np.zeros(self.count, bool)
            for part, share in zip(parts, shares, strict=True):
                add.at(total.T, part.owners(), share.T)
                counted[part.owners()] = True
        return np.where(counted, total, math.nan)
