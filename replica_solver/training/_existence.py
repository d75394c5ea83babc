"""Whether a smooth loss has a minimum at C = ∞. One that does not fade always has.

A function that raises some margins and lowers none proves that a fading loss has no minimum. Positive weights g
with Σ gᵢyᵢφᵢ = 0 prove that there is no such function (Stiemke's theorem), and the coefficients that a short
Newton step predicts are such weights.
"""

import numpy as np

from replica_solver.core._errors import SeparableError
from replica_solver.core._types import FloatArray
from replica_solver.training._problem import SmoothProblem

_LEVEL = 1e-9  # A margin that changes by less than this share of the largest change stands still.


def is_proved(
    problem: SmoothProblem, fields: FloatArray, step: FloatArray, pull: FloatArray, stiffness: FloatArray
) -> bool:
    """Whether this Newton step proves a minimum. Raises SeparableError if it proves that there is none."""
    if not problem.fades:
        return True
    exists = bool(np.all(np.abs(stiffness * step) <= 0.5 * np.abs(pull)))
    if _separates(problem.signs * fields) or (not exists and _separates(problem.signs * step)):
        raise SeparableError(
            "C", "the kernel separates these examples, some perhaps with a margin of 0, so the loss falls for "
            "ever as the machine grows. Give a finite C, or take the hard margin"
        )  # fmt: skip
    return exists


def _separates(margins: FloatArray) -> bool:
    return bool(margins.min() > -_LEVEL * margins.max() < 0)
