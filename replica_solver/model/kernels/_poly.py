"""`poly:c0,c1,…` is k(z) = Σ c_l z^l."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from replica_solver.core._checks import number
from replica_solver.core._errors import InputError
from replica_solver.core._types import FloatArray
from replica_solver.model._kernel import Kernel

MAX_DEGREE = 64


@dataclass(frozen=True)
class PolynomialKernel(Kernel):
    terms: tuple[float, ...]

    @property
    def coefficients(self) -> tuple[float, ...]:
        return self.terms

    def profile(self, z: Any, math: Any = np) -> Any:
        value = 0 * z + self.terms[-1]
        for coefficient in self.terms[-2::-1]:
            value *= z
            value += coefficient
        return value

    def raw_weights(self, N: int | None, top: int) -> FloatArray:
        weights = polynomial_weights(np.array(self.terms), N, top)
        rounding = 1e-15 * polynomial_weights(np.abs(self.terms), N, top)
        return np.where(np.abs(weights) > rounding, weights, 0.0)


def polynomial_weights(coefficients: FloatArray, N: int | None, top: int) -> FloatArray:
    """Λ_0 … Λ_top and the rest, without cancellation.

    A factor z flips one of the N places at random, so z^k has on level l the probability that k such flips
    leave l places changed.
    """
    size = max(len(coefficients), top + 1) + 1
    back = np.zeros(size) if N is None else np.minimum(np.arange(size) / N, 1.0)
    walk, weights = np.eye(1, size)[0], np.zeros(size)
    for coefficient in coefficients:
        weights += coefficient * walk
        walk = np.append(0.0, (walk * (1 - back))[:-1]) + np.append((walk * back)[1:], 0.0)
    return np.append(weights[: top + 1], weights[top + 1 :].sum())


def build(argument: str) -> Kernel:
    if not argument:
        raise InputError("kernel", "poly needs its coefficients, as in poly:0,0.5,0.5")
    terms = [number("kernel", text) for text in argument.split(",")]
    while terms and terms[-1] == 0:
        terms.pop()
    if sum(terms) <= 0:
        raise InputError("kernel", f"poly:{argument} is not a kernel: k(1) must be positive")
    if len(terms) > MAX_DEGREE + 1:
        raise InputError("kernel", f"the degree is limited to {MAX_DEGREE}")
    return PolynomialKernel("poly:" + ",".join(repr(c).removesuffix(".0") for c in terms), tuple(terms))
