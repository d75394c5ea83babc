"""A task on ±1 inputs, and the exact overlaps of the machine trained on it."""

from collections.abc import Iterator
from math import comb

import numpy as np

from replica_solver.core._types import FloatArray
from replica_solver.model._kernel_choice import as_kernel
from replica_solver.montecarlo._inputs import draw_inputs
from replica_solver.montecarlo._monomials import moment_norm2
from replica_solver.montecarlo._setup import Setup
from replica_solver.montecarlo._task import Overlaps, cosine
from replica_solver.montecarlo._teacher import Teacher
from replica_solver.training._bits import Bits, row_bytes, table_product, unpack
from replica_solver.training._fit import Fit

# Up to this many monomials per support vector a level's weights are formed; above it pairs are cheaper.
_MONOMIALS_PER_VECTOR = 32


class CubeTask:
    def __init__(self, setup: Setup, m: int, rng: np.random.Generator) -> None:
        model, self._N = setup.model, setup.N
        self.kernel = as_kernel(model.kernel or "linear")
        self._shares = model.teacher or ()
        self._gap = None if model.regression else model.gap
        self._unit = max(setup.level_weights) or 1.0  # keeps the squares of any kernel's scale in range
        self._eigenvalues = {
            level: weight / self._unit / comb(setup.N, level)
            for level, weight in enumerate(setup.level_weights)
            if weight
        }
        self.teacher = Teacher(setup.N, self._shares, model.teacher_weights == "binary", rng)
        nothing = (np.zeros((0, row_bytes(setup.N)), np.uint8), np.zeros((len(self.teacher.levels), 0)))
        bits, sums = zip(nothing, *draw_inputs(self.teacher, self._gap, m, rng), strict=True)
        self._bits, self._sums = np.concatenate(bits), np.concatenate(sums, axis=1)
        self.X = unpack(self._bits, setup.N)
        self.u = self.teacher.fields(self._sums)

    def test_fields(
        self, fit: Fit | None, count: int, rng: np.random.Generator
    ) -> Iterator[tuple[FloatArray, FloatArray]]:
        for bits, sums in draw_inputs(self.teacher, self._gap, count, rng):
            f = np.zeros(len(bits)) if fit is None else fit.decision_function(unpack(bits, self._N))
            yield self.teacher.fields(sums), f

    def overlaps(self, coefficients: FloatArray) -> Overlaps:
        """The machine's weight on x_S is λ_l Σ_i c_i x_iS, so R_l = λ_l Σ_i c_i u_l(x_i)."""
        coefficients = self._unit * coefficients
        projections = self.teacher.scales * (self._sums @ coefficients)
        R = {
            level: self._eigenvalues[level] * float(projection)
            for level, projection in zip(self.teacher.levels, projections, strict=True)
            if level in self._eigenvalues
        }
        bits, c = _support(self._bits, coefficients)
        q = {level: self._power(bits, c, [level]) for level in R}
        others = self._power(bits, c, [level for level in self._eigenvalues if level not in R])
        cosines = {level: cosine(R[level], self._shares[level - 1], q[level]) for level in R}
        return Overlaps(sum(R.values()), sum(q.values()) + others, cosines)

    def _power(self, bits: Bits, c: FloatArray, levels: list[int]) -> float:
        """Σ q_l. The sum over pairs, λ_l² Σ c_i c_j Kr_l(d_ij), would cancel badly on a small level."""
        if not len(c):
            return 0.0
        power, table = 0.0, np.zeros(self._N + 1)
        for level in levels:
            square = self._eigenvalues[level] ** 2
            if comb(self._N, level) <= _MONOMIALS_PER_VECTOR * len(c):
                power += square * moment_norm2(bits, c, self._N, level)
            else:
                table += square * _krawtchouk(self._N, level)
        return power + (float(c @ table_product(bits, bits, table, c)) if table.any() else 0.0)


def _support(bits: Bits, coefficients: FloatArray) -> tuple[Bits, FloatArray]:
    """The distinct support vectors. Twins with opposite labels carry huge coefficients that cancel."""
    used = np.flatnonzero(coefficients)
    if bits.shape[1] > 8:
        return bits[used], coefficients[used]
    words, twin = np.unique(bits[used].view(np.uint64).ravel(), return_inverse=True)
    return words.view(np.uint8).reshape(-1, 8), np.bincount(twin, coefficients[used]).astype(np.float64)


def _krawtchouk(N: int, level: int) -> FloatArray:
    """Kr_l(d) = Σ_S x_S x′_S for d = 0 … N. The recurrence is stable up to l = N/2; beyond, symmetry."""
    d = np.arange(N + 1.0)
    current, before = np.ones(N + 1), np.zeros(N + 1)
    for k in range(min(level, N - level)):
        current, before = ((N - 2 * d) * current - (N - k + 1) * before) / (k + 1), current
    return current if 2 * level <= N else current * (1 - 2 * (d % 2))
