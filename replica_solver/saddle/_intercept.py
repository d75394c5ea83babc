"""An intercept is a constant of infinite weight. With no example on the margin, no force holds it."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from replica_solver.core._types import FloatArray

if TYPE_CHECKING:
    from replica_solver.saddle._posed import Posed
    from replica_solver.saddle._solution import Part

FEWEST_FREE = 3  # examples on the margin that hold an intercept in place
_FREE = 1e20  # stands for the infinite weight at finite N


def with_constant(drive: FloatArray, intercept: bool, N: int | None) -> FloatArray:
    """The levels' drives."""
    return np.append(_FREE if N else math.inf, drive[1:]) if intercept else drive


def unbounded(chi: FloatArray) -> FloatArray:
    """χ, which is infinite where no example holds an intercept."""
    return np.where(chi > _FREE / 100, math.inf, chi)


def firmness(part: "Part") -> FloatArray | float:
    """From 0 where the constant is loose to 1 where it answers a push."""
    if not part.solver.learner.intercept:
        return 1.0
    return np.asarray(np.clip(np.nan_to_num(part.free_examples()) - (FEWEST_FREE - 1), 0, 1))


def is_loose(solver: "Posed", unheld: Any) -> Any:
    """Whether a whole range of intercepts is optimal. `unheld` points have few free examples."""
    return unheld & (solver.learner.intercept and bool(solver.penalty.corners))
