"""From the inputs, the teacher and the kernel on one scale to the levels that the equations take."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from replica_solver.core._types import FloatArray
from replica_solver.model._field_law import FieldLaw
from replica_solver.model._inputs import Inputs
from replica_solver.model._kernel import Kernel
from replica_solver.model._levels import KernelLevels
from replica_solver.model._sizes import Scale
from replica_solver.model._teacher import Teacher
from replica_solver.saddle._closure import Levels, response
from replica_solver.saddle._intercept import with_constant

VANISHING = 1e-32  # stands for a sample, a size or a ridge of 0
_NEGLIGIBLE = 1e-10  # An order is left out if its h̄ is below this share of the largest.


@dataclass(frozen=True, eq=False)
class Setting:
    """All that hardly depends on the labels, and not on the loss. It serves samples up to `largest`."""

    inputs: Inputs
    teacher: Teacher
    kernel: Kernel
    intercept: bool
    scale: Scale
    largest: float
    weighs_tails: bool

    @cached_property
    def fields(self) -> tuple[FieldLaw, ...]:
        return self.inputs.field_laws(self.teacher, self.scale.N, self.weighs_tails)

    @cached_property
    def cosines(self) -> int:
        """How many levels have their cosine reported."""
        return self.inputs.reported_levels(self.teacher)

    @cached_property
    def kernel_levels(self) -> KernelLevels:
        N, order = self.scale.N, self.scale.order
        # The domain's largest m sets the cut, so that a point does not depend on the others in its list.
        largest = max(self.largest, 1e8 * self.scale.unit) if N else 0.0
        weight, size, drive, rest = self.inputs.levels(self.kernel, N, order, self.cosines, largest)
        return KernelLevels(weight, size, with_constant(drive, self.intercept, N), rest)

    @cached_property
    def is_saturated(self) -> bool:
        """Whether, in the limit, the kernel has no weight on this scale or above. α then plays no part."""
        weight, size, _, rest = self.kernel_levels
        return not rest and not weight[size > 0].any()

    @cached_property
    def teacher_direction(self) -> FloatArray:
        """τ_l/n_l on each of `levels`: the share of its noise that lies along the teacher."""
        size, shares = np.append(self.kernel_levels.size, 1.0), self.teacher.shares
        return np.asarray(np.pad(shares, (1, len(size) - len(shares) - 1)) / np.maximum(size, 1))

    @cached_property
    def has_drive(self) -> bool:
        return bool(self.kernel_levels.drive.any())

    @cached_property
    def has_infinite_drive(self) -> bool:
        return bool(np.isinf(self.kernel_levels.drive).any())

    @cached_property
    def is_blind(self) -> bool:
        """Whether a polynomial kernel has no weight on any of the teacher's levels, at any N."""
        terms, shares = self.kernel.coefficients, self.teacher.shares
        seen = terms is None or any(any(terms[level::2]) for level, share in enumerate(shares, 1) if share)
        return not seen and not self.kernel_levels.weight[1 : len(shares) + 1] @ np.array(shares)

    @cached_property
    def _every_order(self) -> Levels:
        """With a last level for the share of ψ_k that lies above the kernel's levels."""
        weight, size, drive, rest = self.kernel_levels
        if self.is_saturated:
            size, drive = (
                np.where(weight > 0, VANISHING, 0.0),
                np.where(weight > 0, weight / VANISHING, drive),
            )
        driven = drive > 0
        with np.errstate(divide="ignore"):
            resistance = np.append(1 / drive, math.inf)
        # ψ_k(u) lies on level l with the coefficient of t^l in (Σ τ_j t^j)^k.
        teacher, top = np.append(0.0, self.teacher.shares), len(size)
        highest = len(self.fields[0].recurrence(self.inputs.highest_order)) - 1
        share = np.zeros((max(min(highest, top - 1), 1) + 1, top + 1))
        power = np.ones(1)
        for row in share:
            row[: min(len(power), top)], row[top] = power[:top], power[top:].sum()
            power = np.convolve(power, teacher)
        orders = np.flatnonzero(share[:, :top] @ driven)
        sizes = np.append(np.where(driven, size, 0.0), 0.0)
        return Levels(resistance, sizes, rest + float(weight[~driven].sum()), orders, share[orders])

    def levels(self, mirrored: bool) -> Levels:
        """With the orders that matter. A mirrored law has no even ones."""
        return self._odd_orders if mirrored else self._orders

    @cached_property
    def _orders(self) -> Levels:
        levels = self._every_order
        if len(levels.orders) and levels.orders[-1] > 2 and self.scale.N:
            h_bar = levels.share @ response(levels.resistance, self.largest, self._largest_c())
            kept = (h_bar > _NEGLIGIBLE * h_bar[levels.orders > 0].max()) | (levels.orders < 2)
            return levels.only(kept)
        return levels

    @cached_property
    def _odd_orders(self) -> Levels:
        levels = self._orders
        kept = levels.orders % 2 == 1
        resistance = levels.resistance.copy()
        if not levels.size[0]:  # The constant has no part in any equation.
            resistance[0] = math.inf
        return levels.only(kept)._replace(resistance=resistance)

    def _largest_c(self) -> float:
        """c·χ is the share of the examples that respond to a force, and so at most 1."""
        levels, c = self._every_order, np.geomspace(1e-20, 1e30, 51)[:, None]
        chi = levels.rest + response(levels.resistance, self.largest, c) @ levels.size / self.largest
        return float(c[min(int(np.searchsorted(c[:, 0] * chi, 1.0)), 50), 0])

    def stand_ins(self, samples: FloatArray) -> FloatArray:
        return np.ones(len(samples)) if self.is_saturated else np.maximum(samples, VANISHING**1.25)


setting_of = lru_cache(maxsize=256)(Setting)  # A sweep over the labels, C or the loss keeps its setting.
