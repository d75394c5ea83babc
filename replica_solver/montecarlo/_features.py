"""A task on the Gaussian features of a spectrum.

Their distribution is invariant under rotations within a level, and so is the learner. Each level is
therefore drawn in the basis that starts with the teacher's direction, and in which the m training inputs
need only m more coordinates. That is exact, and makes a level of 10¹⁸ features as cheap as one of m + 1.
"""

from collections.abc import Iterator

import numpy as np
from scipy import special

from replica_solver.core._types import FloatArray
from replica_solver.model._kernel_choice import as_kernel
from replica_solver.model._spectrum import as_spectrum
from replica_solver.montecarlo._setup import MOST_COSINES, Setup
from replica_solver.montecarlo._task import Overlaps, cosine
from replica_solver.training._fit import Fit

_BLOCK = 1 << 18


class FeatureTask:
    def __init__(self, setup: Setup, m: int, rng: np.random.Generator) -> None:
        self._spectrum = spectrum = as_spectrum(setup.model.spectrum)
        self._gap = setup.model.gap
        widths = np.minimum(spectrum.multiplicity, m + 1)
        self._firsts = np.cumsum(widths) - widths
        features = rng.standard_normal((m, widths.sum()))
        for first, count in zip(self._firsts, spectrum.multiplicity, strict=True):
            if count > m + 1:  # Bartlett's decomposition of m inputs with count − 1 coordinates
                block = features[:, first + 1 : first + 1 + m]
                block *= np.tri(m, k=-1, dtype=np.bool_)
                np.fill_diagonal(block, np.sqrt(rng.chisquare(count - 1.0 - np.arange(m))))

        self._teacher = np.sqrt(spectrum.share)
        self.u = _fields_outside(self._gap, m, rng)
        along = features[:, self._firsts]
        features[:, self._firsts] = along + np.outer(self.u - along @ self._teacher, self._teacher)

        # The linear kernel divides by the number of columns.
        self.kernel = as_kernel("linear")
        self._scales = np.sqrt(np.repeat(spectrum.eigenvalue, widths) * widths.sum())
        features *= self._scales
        self.X = features

    def _weights(self, coefficients: FloatArray) -> FloatArray:
        return np.asarray(coefficients @ self.X * self._scales / len(self._scales))

    def overlaps(self, coefficients: FloatArray) -> Overlaps:
        weights = self._weights(coefficients)
        R, q = weights[self._firsts] * self._teacher, np.add.reduceat(weights**2, self._firsts)
        levels = enumerate(zip(self._spectrum.eigenvalue[:MOST_COSINES], self._spectrum.share, strict=False))
        cosines = {
            index + 1: cosine(R[index], share, q[index])
            for index, (eigenvalue, share) in levels
            if eigenvalue and share
        }
        return Overlaps(float(R.sum()), float(q.sum()), cosines)

    def test_fields(
        self, fit: Fit | None, count: int, rng: np.random.Generator
    ) -> Iterator[tuple[FloatArray, FloatArray]]:
        """Of a test input, only the two coordinates in the plane of teacher and machine are drawn."""
        weights = self._weights(np.zeros(len(self.X)) if fit is None else fit.coefficients)
        along = weights[self._firsts] @ self._teacher
        weights[self._firsts] -= along * self._teacher
        across = np.linalg.norm(weights)
        for start in range(0, count, _BLOCK):
            u = _fields_outside(self._gap, min(_BLOCK, count - start), rng)
            yield u, along * u + across * rng.standard_normal(len(u))


def _fields_outside(gap: float, count: int, rng: np.random.Generator) -> FloatArray:
    """Standard normal numbers given |u| > gap, by inverting the logarithm of the tail."""
    size = -special.ndtri_exp(special.log_ndtr(-gap) - rng.standard_exponential(count))
    return np.asarray(np.where(rng.random(count) < 0.5, -size, size))
