"""An intercept is a constant of infinite weight. With no example on the margin, no force holds it."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from replica_solver.core._types import FloatArray
from replica_solver.saddle import _caveat_kinds as kinds
from replica_solver.saddle import _state as at

if TYPE_CHECKING:
    from replica_solver.saddle._posed import Posed
    from replica_solver.saddle._solution import Part, Solution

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


def of_the_constant(solver: "Posed", solution: "Solution", unheld: Any) -> Iterator[tuple[kinds.Caveat, Any]]:
    """The caveats of an intercept, or of the kernel's constant in its place. `unheld` points have few free examples."""
    if solver.learner.intercept:
        yield kinds.LOOSE_INTERCEPT, unheld & bool(solver.penalty.corners)
    elif solver.learner.is_balanced:
        yield kinds.BALANCED_CONSTANT, solution.mean(_cancelled_response, plain=True) > 0.3


def _cancelled_response(part: "Part") -> FloatArray:
    """The share of χ that is the constant's b_0, times the share of its variance that the weights cancel."""
    rows = part.rows
    b = part.system.levels.size[0] * part.responses()[0] / rows[:, at.SAMPLE]
    return np.asarray(
        b / rows[:, at.CHI] * (1 - (rows[:, at.D_CONSTANT] + 1e-300) / (rows[:, at.D] + 1e-300))
    )
