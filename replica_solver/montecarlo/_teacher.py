"""A random teacher on {±1}^N, and the exact decision of which inputs lie outside its gap."""

import math
from fractions import Fraction

import numpy as np

from replica_solver.core._types import BoolArray, FloatArray
from replica_solver.montecarlo._monomials import weighted_sum
from replica_solver.training._bits import Bits

_NEAR_THE_EDGE = 1e-9
_BITS = 2048  # Sums of a few square roots that agree to this many bits are equal.
_EXACT_IN_SINGLE_PRECISION = 1 << 23


class Teacher:
    """u(x) = Σ_l √(τ_l/n_l) Σ_S B_S x_S, over the levels that have a share."""

    def __init__(self, N: int, shares: tuple[float, ...], binary: bool, rng: np.random.Generator) -> None:
        self.N, self.binary = N, binary
        self.levels = [level for level, share in enumerate(shares, 1) if share]
        self._squares = [_as_fraction(shares[level - 1]) / math.comb(N, level) for level in self.levels]
        self.scales = np.sqrt(np.array(self._squares, dtype=np.float64))
        self.weights = [_draw_weights(math.comb(N, level), binary, rng) for level in self.levels]
        self._sums = [weighted_sum(N, level, B) for level, B in zip(self.levels, self.weights, strict=True)]

    def sums(self, bits: Bits) -> FloatArray:
        """Σ_S B_S x_S, with one row for each of `levels` and one column for each input."""
        return np.array([level_sum(bits) for level_sum in self._sums])

    def fields(self, sums: FloatArray) -> FloatArray:
        return np.asarray((self.scales[:, None] * sums).sum(axis=0))

    def outside(self, sums: FloatArray, gap: float) -> BoolArray:
        """Whether |u| > gap. With ±1 weights ties occur, and rounding has no say in which they are."""
        excess = np.abs(self.fields(sums)) - gap
        outside = excess > 0
        close = np.flatnonzero(np.abs(excess) < _NEAR_THE_EDGE)
        if self.binary and close.size:
            cases, case_of = np.unique(sums[:, close], axis=1, return_inverse=True)
            outside[close] = np.array(self._exactly_outside(cases, gap))[case_of.ravel()]
        return outside

    def _exactly_outside(self, sums: FloatArray, gap: float) -> list[bool]:
        roots = [math.isqrt(int(square * 4**_BITS)) for square in self._squares]
        edge = int(Fraction(repr(gap)) * 2**_BITS)
        truncation = 1 << 64  # more than the roots' last bits can add up to
        return [
            abs(sum(int(total) * root for total, root in zip(case, roots, strict=True))) > edge + truncation
            for case in sums.T
        ]


def _as_fraction(share: float) -> Fraction:
    """The ratio that was meant: shares of 1,1,1 are thirds."""
    simple = Fraction(share).limit_denominator(10**6)
    return simple if math.isclose(simple, share, rel_tol=1e-15) else Fraction(repr(share))


def _draw_weights(count: int, binary: bool, rng: np.random.Generator) -> FloatArray:
    if binary:
        signs = 1 - 2 * rng.integers(0, 2, count, dtype=np.int8)
        return signs.astype(np.float32 if count < _EXACT_IN_SINGLE_PRECISION else np.float64)
    weights = rng.standard_normal(count)
    weights *= math.sqrt(count / (weights @ weights))
    return weights
