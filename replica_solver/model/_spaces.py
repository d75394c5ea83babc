"""The cube {±1}^N and the sphere ‖x‖² = N, and the levels into which functions on them divide.

Level l has the polynomial P_l(z) of the overlap z = x·x′/N, with P_l(1) = 1, and a kernel is Σ Λ_l·P_l(z).
One recurrence, z·P_l = (1 − b_l)·P_(l+1) + b_l·P_(l−1), gives the polynomials, the sizes and the weights.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from replica_solver.core._types import FloatArray


class Space(ABC):
    @abstractmethod
    def step_down(self, N: Any, level: Any) -> Any:
        """b_l, in the arithmetic of its arguments."""

    @abstractmethod
    def last_level(self, N: int) -> int:
        """The highest level that is told apart from the rest."""

    @abstractmethod
    def level_count(self, N: int, level: int) -> int:
        """n_l, the number of features on a level."""

    @abstractmethod
    def overlap_rule(self, N: int, top: int, mp: Any) -> list[tuple[Any, Any]]:
        """Nodes z and weights in proportion to their probability, to the precision of the context `mp`."""

    def exponential_weights(
        self, rate: float, N: int, top: int, by_series: Callable[[], FloatArray]
    ) -> FloatArray:
        """Λ_0 … Λ_top of exp(rate·(z − 1)) and the rest. A space may know a quicker way than the Taylor series."""
        return by_series()

    def level_size(self, N: int, level: int) -> float:
        return float(min(self.level_count(N, level), 1e300))

    def recurrence(self, N: int, top: int) -> FloatArray:
        """β_0 = 0, β_1 … β_top of the orthonormal polynomials ψ_k(u) = √n_k·P_k(u/√N)."""
        down = self.step_down(N, np.arange(top + 1.0))
        return np.asarray(np.sqrt(N * np.append(0.0, (1 - down[:-1]) * down[1:])))

    def polynomials(self, N: Any, z: Any, top: int) -> list[Any]:
        """P_0(z) … P_top(z). On the cube these are Krawtchouk's, and on the sphere Gegenbauer's."""
        values = [0 * z, 0 * z + 1]
        for level in range(top):
            down = self.step_down(N, level)
            values.append((z * values[-1] - down * values[-2]) / (1 - down))
        return values[1:]

    def __reduce__(self) -> str:
        return type(self).__name__.removeprefix("_").upper()


class _Cube(Space):
    def step_down(self, N: Any, level: Any) -> Any:
        """A factor z flips one of the N places at random, and l of them are flipped already."""
        return level / N

    def last_level(self, N: int) -> int:
        return N

    def level_count(self, N: int, level: int) -> int:
        return math.comb(N, level)

    def exponential_weights(
        self, rate: float, N: int, top: int, by_series: Callable[[], FloatArray]
    ) -> FloatArray:
        """The kernel is a product over places, so they are binomial."""
        from scipy import special

        levels, p = np.arange(top + 1), -np.expm1(-2 * rate / N) / 2
        ratios = (N - levels[:-1]) / levels[1:] * p / (1 - p)
        weights = np.exp(N * np.log1p(-p) + np.cumsum(np.append(0.0, np.log(ratios))))
        return np.append(weights, special.betainc(top + 1, N - top, p) if top < N else 0.0)

    def overlap_rule(self, N: int, top: int, mp: Any) -> list[tuple[Any, Any]]:
        """At large N the binomial weights form a smooth bell of width √N/2. Its tails are cut, and only every
        √N/12-th term is taken, which like any trapezoid rule errs by less than e^−500.
        """
        reach = math.ceil((9 + math.sqrt(top)) * math.sqrt(N))
        stride = 1 if 2 * reach >= N or top > 40 else max(1, math.isqrt(N) // 12)
        distances = range(max(0, N // 2 - reach), min(N, N // 2 + reach) + 1, stride)
        return [(mp.mpf(N - 2 * d) / N, mp.binomial(N, d)) for d in distances]


class _Sphere(Space):
    def step_down(self, N: Any, level: Any) -> Any:
        return level / (2 * level + N - 2)

    def last_level(self, N: int) -> int:
        return 64

    def level_count(self, N: int, level: int) -> int:
        return math.comb(N + level - 1, level) - (math.comb(N + level - 3, level - 2) if level > 1 else 0)

    def overlap_rule(self, N: int, top: int, mp: Any) -> list[tuple[Any, Any]]:
        """The trapezoid rule in t, where z = tanh t has the density cosh^(1−N) t."""
        nats = 2.3 * mp.dps
        stride = mp.mpf(min(6 / (nats + 2 * top), 2.5 / math.sqrt(nats * (N + 2 * top))))
        count = math.ceil(math.acosh(math.exp(nats / (N - 1))) / stride)
        return [(mp.tanh(j * stride), mp.cosh(j * stride) ** (1 - N)) for j in range(-count, count + 1)]


CUBE, SPHERE = _Cube(), _Sphere()
