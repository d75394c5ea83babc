"""Any kernel: as a stored Gram matrix, or evaluated afresh for each product."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from replica_solver.core._jit import compiled
from replica_solver.core._jobs import shared
from replica_solver.core._types import FloatArray, IntArray
from replica_solver.model._kernel import Kernel
from replica_solver.model._radial import RadialPoints
from replica_solver.training._linalg import gather, symmetric_product
from replica_solver.training.spaces._operator import KernelOperator, StoredRows
from replica_solver.training.spaces._polynomial import LinearSpace, sign_outliers
from replica_solver.training.spaces._rows import RealRows, Rows, kernel_matrix, kernel_product

_RADIAL_ROWS = 12_000  # in a part of a product, at most


@dataclass(frozen=True)
class GramSpace(KernelOperator):
    """The examples are the rows `index` of a symmetric matrix, so that leaving a few out copies nothing."""

    gram: FloatArray
    index: IntArray
    diagonal: FloatArray
    method = "gram"

    def lift(self, coefficients: FloatArray, rough: bool = False) -> FloatArray:
        sums = np.zeros(len(self.gram))
        if len(sums) > 300 and 2 * np.count_nonzero(coefficients) > len(sums):
            sums[self.index] = coefficients
            return symmetric_product(self.gram, sums)[self.index]
        _add_rows(self.gram, self.index, coefficients, sums)
        return sums[self.index]

    def apply_each(self, coefficients: FloatArray) -> FloatArray:
        used = np.flatnonzero(coefficients.any(axis=0))
        return np.asarray((coefficients[:, used] @ self.gram[self.index[used]])[:, self.index])

    def take(self, rows: IntArray) -> "GramSpace":
        return GramSpace(self.gram, self.index[rows], self.diagonal[rows])

    def block(self, rows: IntArray) -> FloatArray:
        return self.gram if len(rows) == len(self.gram) else gather(self.gram, self.index[rows])

    def stored_rows(self, lenient: bool = False) -> StoredRows | None:
        """Only if the diagonal carries much of the weight of a row, as for random inputs in many dimensions."""
        sample = self.gram[self.index[:: 1 + len(self.index) // 4]]
        sample -= lenient * sample.sum() / sample.size
        crowding = np.vdot(sample, sample) / len(sample) * len(self.index)
        dominant = crowding < 8 * self.diagonal @ self.diagonal
        return StoredRows(self.gram, self.index, False) if dominant else None


def gram_space(K: FloatArray) -> GramSpace:
    """K must be symmetric and finite. It is neither copied nor changed."""
    gram = np.require(K.T if K.flags.f_contiguous else K, np.float64, ["C", "W"])
    return GramSpace(gram, np.arange(len(gram)), gram.diagonal().copy())


@compiled(allocates=False)
def _add_rows(gram: FloatArray, index: IntArray, coefficients: FloatArray, sums: FloatArray) -> None:
    for i in range(len(index)):
        row, c = gram[index[i]], coefficients[i]
        if c != 0:
            for j in range(len(sums)):
                sums[j] += c * row[j]


@dataclass(frozen=True)
class RadialSpace(KernelOperator):
    """The RBF kernel on real rows, which are prepared once for all products."""

    points: RadialPoints
    diagonal: FloatArray
    method = "kernel"

    def lift(self, coefficients: FloatArray, rough: bool = False) -> FloatArray:
        used = np.flatnonzero(coefficients)
        support, weights = self.points.take(used), coefficients[used]
        return np.concatenate(shared(lambda part: part.product(support, weights, rough), self._parts))

    @cached_property
    def _parts(self) -> list[RadialPoints]:
        """Of the threads. BLAS's digits may depend on their size, so the number of threads does not set it."""
        m = len(self.diagonal)
        count = m // _RADIAL_ROWS + 1
        return [self.points.take(slice(k * m // count, (k + 1) * m // count)) for k in range(count)]

    def take(self, rows: IntArray) -> "RadialSpace":
        return RadialSpace(self.points.take(rows), self.diagonal[rows])

    def block(self, rows: IntArray) -> FloatArray:
        chosen = self.points.take(rows)
        return chosen.gram(chosen)

    def real_inputs(self) -> FloatArray | None:
        X, index = self.points.X, self.points.index
        return X if len(index) == len(X) else X[index]


@dataclass(frozen=True)
class KernelSpace(KernelOperator):
    rows: Rows
    kernel: Kernel
    diagonal: FloatArray
    method = "kernel"

    def lift(self, coefficients: FloatArray, rough: bool = False) -> FloatArray:
        used = np.flatnonzero(coefficients)
        return kernel_product(self.kernel, self.rows, self.rows.take(used), coefficients[used])

    def take(self, rows: IntArray) -> KernelOperator:
        return replace(self, rows=self.rows.take(rows), diagonal=self.diagonal[rows])

    def block(self, rows: IntArray) -> FloatArray:
        chosen = self.rows.take(rows)
        return kernel_matrix(self.kernel, chosen, chosen)

    @property
    def patience(self) -> int:
        return 200

    @property
    def suits_pairs(self) -> bool:
        return isinstance(self.rows, RealRows)

    def real_inputs(self) -> FloatArray | None:
        return self.rows.X if isinstance(self.rows, RealRows) else None

    def outliers(self, added: float) -> LinearSpace | None:
        return sign_outliers(self.rows, self.kernel, added)
