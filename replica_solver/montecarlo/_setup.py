"""All that determines a run, apart from its m and its number, and what a run gives back."""

import hashlib
import json
import math
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from replica_solver.api._model import Model
from replica_solver.core._types import FloatArray
from replica_solver.model._kernel import Kernel
from replica_solver.model._legacy import trainable_penalty
from replica_solver.model._spectrum import as_spectrum

# Raise it whenever a run would draw other numbers or measure something else: stored runs are then not reused.
REVISION = 1

MEASURES = ("error", "clean_error", "training_error", "support_fraction", "norm2_per_example", "R", "q")
MOST_COSINES = 32
_DIGITS = 3  # of the margins after training
_NEGLIGIBLE_LEVEL = 1e18  # Level l adds at most Λ_l²/n_l·(Σ|coefficients|)² to q.


class Trial(NamedTuple):
    m: int
    run: int


class Outcome(NamedTuple):
    status: str
    measures: dict[str, float]  # Those that do not apply are left out.
    seconds: float


@dataclass(frozen=True)
class Setup:
    model: Model
    N: int
    seed: int
    test_size: int
    tolerance: float
    level_weights: tuple[float, ...]  # Λ_0, Λ_1, …; empty with a spectrum
    revision: int = REVISION

    @property
    def measures(self) -> tuple[str, ...]:
        spectrum, teacher = self.model.spectrum, self.model.teacher or ()
        levels = min(len(spectrum.share), MOST_COSINES) if spectrum else max(2, len(teacher))
        return (*MEASURES, *(f"cosine_{level}" for level in range(1, levels + 1)))

    def key(self) -> str:
        """The text under which a store keeps the runs. Its form is part of the store's format."""
        model = self.model
        description = {
            "revision": self.revision,
            "seed": self.seed,
            "N": self.N,
            "test_size": self.test_size,
            "tolerance": self.tolerance,
            **model.to_dict(),
        }
        if model.loss == "hard":
            description["C"] = None
        return json.dumps(description, sort_keys=True, separators=(",", ":"), allow_nan=False)


def make_setup(model: Model, N: int, seed: int, test_size: int) -> Setup:
    kernel = model.kernel
    if kernel is None:
        spectrum = as_spectrum(model.spectrum)
        trace = float(np.dot(spectrum.eigenvalue, spectrum.multiplicity))
        return Setup(model, N, seed, test_size, _tolerance(model, trace), ())
    kernel.require_positive(N)
    top = next((level for level in range(N // 2) if math.comb(N, level) > _NEGLIGIBLE_LEVEL), N)
    weights, rest = kernel.level_weights(N, max(top, len(model.teacher or ())))
    if not kernel.named:
        table = kernel.by_distance(N).astype("<f8").tobytes()
        name = f"table:{hashlib.sha256(table).hexdigest()}"
        model = model.replace(kernel=_Tabulated(name, table, (*weights.tolist(), rest)))
    tolerance = _tolerance(model, float(weights[1:].sum()) + rest)
    return Setup(model, N, seed, test_size, tolerance, tuple(weights.tolist()))


def _tolerance(model: Model, varying_weight: float) -> float:
    """In units of the margin. A weak penalty keeps f as small as C times the kernel's non-constant weight.

    Whole decades keep the last bit of that weight out of the store's key.
    """
    penalty = trainable_penalty(model)
    size = math.inf if penalty.is_hard else penalty.C * varying_weight
    return float(f"1e-{_DIGITS + sum(size < bound for bound in (0.316, 0.0316, 0.00316))}")


@dataclass(frozen=True)
class _Tabulated(Kernel):
    """A Python function by its N + 1 values on ±1 inputs, so that workers need none of the user's code."""

    table: bytes
    known_weights: tuple[float, ...]

    named: ClassVar[bool] = False

    def profile(self, z: Any, math: Any = np) -> Any:
        values = np.frombuffer(self.table, "<f8")
        return values[np.rint((1 - np.asarray(z)) / 2 * (len(values) - 1)).astype(np.intp)]

    def raw_weights(self, N: int | None, top: int, space: Any) -> FloatArray:
        known = self.known_weights[:-1][: top + 1]
        return np.array([*known, *[0.0] * (top + 1 - len(known)), sum(self.known_weights[len(known) :])])
