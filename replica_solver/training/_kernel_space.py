"""Any kernel: as a stored Gram matrix, or evaluated afresh for each product."""

from dataclasses import dataclass, replace

import numpy as np

from replica_solver.core._types import FloatArray, IntArray
from replica_solver.model._kernel import Kernel
from replica_solver.training._linalg import GRAM_LIMIT
from replica_solver.training._polynomial import LinearSpace, sign_outliers
from replica_solver.training._rows import RealRows, Rows, kernel_matrix, kernel_product
from replica_solver.training._space import Space


@dataclass(frozen=True)
class GramSpace(Space):
    gram: FloatArray
    diagonal: FloatArray
    method = "gram"

    def lift(self, coefficients: FloatArray, rough: bool = False) -> FloatArray:
        return self.gram @ coefficients

    def take(self, rows: IntArray) -> "GramSpace":
        return self if len(rows) == len(self.gram) else GramSpace(self.block(rows), self.diagonal[rows])

    def block(self, rows: IntArray) -> FloatArray:
        return self.gram if len(rows) == len(self.gram) else self.gram[rows[:, None], rows]


@dataclass(frozen=True)
class KernelSpace(Space):
    rows: Rows
    kernel: Kernel
    diagonal: FloatArray
    method = "kernel"

    def lift(self, coefficients: FloatArray, rough: bool = False) -> FloatArray:
        used = np.flatnonzero(coefficients)
        return kernel_product(self.kernel, self.rows, self.rows.take(used), coefficients[used])

    def take(self, rows: IntArray) -> Space:
        if isinstance(self.rows, RealRows) and len(rows) <= GRAM_LIMIT:
            return GramSpace(self.block(rows), self.diagonal[rows])
        return replace(self, rows=self.rows.take(rows), diagonal=self.diagonal[rows])

    def block(self, rows: IntArray) -> FloatArray:
        chosen = self.rows.take(rows)
        return kernel_matrix(self.kernel, chosen, chosen)

    @property
    def patience(self) -> int:
        return 200

    def outliers(self) -> LinearSpace | None:
        if isinstance(self.rows, RealRows):
            return None
        # The means of k and of N·z·k over the binomial distance, which are the weights of levels 0 and 1.
        N = self.rows.N
        distance = np.arange(N + 1)
        log_counts = np.append(0.0, np.cumsum(np.log((N - distance[:-1]) / distance[1:])))
        terms = np.exp(log_counts - N * np.log(2)) * self.kernel.by_distance(N)
        return sign_outliers(self.rows, max(terms.sum(), 0.0), max(terms @ (N - 2 * distance), 0.0))
