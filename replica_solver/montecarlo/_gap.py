"""The inputs that occur: those on which the teacher's field u keeps its distance from the threshold."""

import math
from typing import NamedTuple

import numpy as np

from replica_solver.core._types import FloatArray


class Gap(NamedTuple):
    """Only |u − centre| > width occurs."""

    centre: float
    width: float

    @property
    def inner(self) -> float:
        """Every u that occurs has a size above this."""
        return self.width - abs(self.centre)

    @property
    def normal_share(self) -> float:
        """Of a standard normal u, the share that occurs."""
        return sum(math.erfc((self.width + side * self.centre) / math.sqrt(2)) for side in (-1, 1)) / 2

    def excess(self, u: FloatArray) -> FloatArray:
        return np.abs(u - self.centre) - self.width

    def normal_fields(self, count: int, rng: np.random.Generator) -> FloatArray:
        """Standard normal numbers outside the gap, by inverting the logarithm of either tail."""
        from scipy import special

        below, above = special.log_ndtr([self.centre - self.width, -self.centre - self.width])
        depth = rng.standard_exponential(count)
        lower = rng.random(count) < special.expit(below - above)
        quantile = special.ndtri_exp(np.where(lower, below, above) - depth)
        return np.asarray(np.where(lower, quantile, -quantile))


NO_GAP = Gap(0.0, 0.0)
