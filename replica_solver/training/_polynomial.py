"""Kernels of degree one and two, whose weights are a vector or a symmetric matrix. No Gram matrix is kept."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from replica_solver.core._types import FloatArray, IntArray
from replica_solver.model._kernel import Kernel
from replica_solver.training._rows import Rows, SignRows, kernel_matrix
from replica_solver.training._space import FeatureSpace

_PRECONDITION_UP_TO = 1500  # inputs; a matrix of this side is factorised in every step


def low_degree(kernel: Kernel) -> int | None:
    """1 or 2 if k = c₀ + c₁z + c₂z² with no negative term."""
    terms = kernel.coefficients
    return max(1, len(terms) - 1) if terms and len(terms) <= 3 and min(terms) >= 0 else None


def _terms(kernel: Kernel) -> tuple[float, ...]:
    return (*(kernel.coefficients or ()), 0.0, 0.0)[:3]


def linear_metric(N: int, constant: float, linear: float) -> FloatArray:
    """μ such that constant + linear·z = Σ μᵢ xᵢ x′ᵢ, where x ends in a 1."""
    return np.append(np.full(N, linear / N), constant)


def metric(kernel: Kernel, N: int) -> FloatArray:
    """μ such that K = Σ μᵢ xᵢ x′ᵢ for degree one, and K = Σ μᵢⱼ xᵢxⱼ x′ᵢx′ⱼ for degree two."""
    constant, linear, square = _terms(kernel)
    if not square:
        return linear_metric(N, constant, linear)
    matrix = np.full((N + 1, N + 1), square / N**2)
    matrix[N] = matrix[:, N] = linear_metric(N, constant, linear / 2)
    return matrix


@dataclass(frozen=True)
class LinearSpace(FeatureSpace):
    """The features are root·x."""

    rows: Rows
    root: FloatArray
    diagonal: FloatArray
    method = "linear"

    @property
    def dimension(self) -> int:
        return len(self.root)

    @property
    def patience(self) -> int:
        return self.rank // 2

    def lift(self, coefficients: FloatArray, rough: bool = False) -> FloatArray:
        return self.root * self.rows.first_moments(coefficients)

    def fields(self, image: FloatArray, rough: bool = False) -> FloatArray:
        return self.rows.linear_form(self.root * image)

    def take(self, rows: IntArray) -> "LinearSpace":
        return LinearSpace(self.rows.take(rows), self.root, self.diagonal[rows])

    def features(self, rows: IntArray) -> FloatArray:
        return self.rows.take(rows).with_constant() * self.root

    def block(self, rows: IntArray) -> FloatArray:
        features = self.features(rows)
        return features @ features.T

    def moments(self, weights: FloatArray) -> FloatArray:
        """Φᵀ diag(weights) Φ, roughly."""
        return np.asarray(
            self.root * self.rows.second_moments(weights.astype(np.float32)) * self.root[:, None]
        )


def sign_outliers(rows: Rows, constant: float, linear: float) -> LinearSpace | None:
    """On ±1 inputs the constant and the N linear features have eigenvalues of order m/N, the rest of order 1."""
    if not isinstance(rows, SignRows) or min(_PRECONDITION_UP_TO, len(rows) // 2) < rows.N:
        return None
    root = np.sqrt(linear_metric(rows.N, constant, linear))
    return LinearSpace(rows, root, np.full(len(rows), constant + linear))


@dataclass(frozen=True)
class QuadraticSpace(FeatureSpace):
    """The image is the matrix root·Σ cₑxₑxₑᵀ, flattened. The features are its distinct entries."""

    rows: Rows
    kernel: Kernel
    root: FloatArray
    diagonal: FloatArray
    method = "quadratic"

    @property
    def dimension(self) -> int:
        return len(self.root) * (len(self.root) + 1) // 2

    @cached_property
    def _upper(self) -> tuple[IntArray, IntArray, FloatArray]:
        i, j = np.triu_indices(len(self.root))
        return i, j, self.root[i, j] * np.where(i == j, 1.0, np.sqrt(2))

    def lift(self, coefficients: FloatArray, rough: bool = False) -> FloatArray:
        weights = coefficients.astype(self._precision(rough), copy=False)
        return np.asarray(self.root * self.rows.second_moments(weights)).ravel()

    def fields(self, image: FloatArray, rough: bool = False) -> FloatArray:
        matrix = self.root * image.reshape(self.root.shape)
        return self.rows.quadratic_form(matrix.astype(self._precision(rough), copy=False))

    def _precision(self, rough: bool) -> type[np.float32 | np.float64]:
        in_range = isinstance(self.rows, SignRows) and 1e-10 < self.diagonal[0] < 1e10
        return np.float32 if rough and in_range else np.float64

    def take(self, rows: IntArray) -> "QuadraticSpace":
        return replace(self, rows=self.rows.take(rows), diagonal=self.diagonal[rows])

    def features(self, rows: IntArray) -> FloatArray:
        i, j, scale = self._upper
        x = self.rows.take(rows).with_constant()
        return np.asarray(x[:, i] * x[:, j] * scale)

    def block(self, rows: IntArray) -> FloatArray:
        chosen = self.rows.take(rows)
        return kernel_matrix(self.kernel, chosen, chosen)

    def outliers(self) -> LinearSpace | None:
        constant, linear, square = _terms(self.kernel)
        return sign_outliers(self.rows, constant + square / self.rows.N, linear)  # xᵢ² = 1 is constant too

    def cancels(self, coefficients: FloatArray, image: FloatArray, resolution: float) -> bool:
        # The features of ±1 inputs all have one scale, and there are too many to list.
        test = super(FeatureSpace, self) if isinstance(self.rows, SignRows) else super()
        return test.cancels(coefficients, image, resolution)
