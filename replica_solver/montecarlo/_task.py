"""What a run needs from a random task, whatever its inputs are."""

from collections.abc import Iterator
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from replica_solver.core._types import FloatArray
from replica_solver.model._kernel import Kernel
from replica_solver.training._fit import Fit


class Overlaps(NamedTuple):
    """Exact averages over all inputs, without a gap."""

    R: float  # E[f·u]
    q: float  # E[f²]
    cosines: dict[int, float]  # for the levels on which both teacher and kernel have weight


class Task(Protocol):
    """A teacher with its training inputs X, on which its field is u."""

    kernel: Kernel
    X: NDArray[Any]
    u: FloatArray

    def overlaps(self, coefficients: FloatArray) -> Overlaps: ...

    def test_fields(
        self, fit: Fit | None, count: int, rng: np.random.Generator
    ) -> Iterator[tuple[FloatArray, FloatArray]]:
        """Blocks of u and f on new inputs. Without a fit, f = 0."""


def cosine(R: float, share: float, q: float) -> float:
    """R_l/√(τ_l q_l). Weights that vanish point nowhere."""
    return float(np.clip(R / np.sqrt(share) / np.sqrt(q), -1, 1)) if q > 0 else 0.0
