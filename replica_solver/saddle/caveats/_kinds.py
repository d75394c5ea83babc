"""The kinds of caveat, and how they are told. docs/accuracy.md gives the evidence for each."""

from typing import Any, NamedTuple

import numpy as np

from replica_solver.core._errors import warn
from replica_solver.core._result import OUTSIDE_THEORY
from replica_solver.core._types import BoolArray, TextArray

ALLOWED = 0.3  # N times the miss of an error rate that needs no caveat, and that a verdict allows
_CHECK = "check it with simulate"


class Caveat(NamedTuple):
    label: str  # for the column
    reason: str
    advice: str = _CHECK
    is_grave: bool = False  # whether the point is outside the theory, and gets no error

    @property
    def grave(self) -> "Caveat":
        """The same cause, where it typically costs over a quarter of the error."""
        return self._replace(is_grave=True)


FEW_MODES = Caveat("few modes", "only a few directions carry the scatter, so runs differ widely")
FEW_FEATURES = Caveat(
    "few features", "the machine has so few random features that their draw decides much of its error"
)
FEW_NEIGHBOURS = Caveat(
    "few neighbours",
    "a few examples decide each prediction, which is not derived for features, a temperature or a bagged ensemble",
    f"take a wider kernel, or {_CHECK}",
)
FEW_EXAMPLES = Caveat(
    "few examples",
    "a training set holds only a few examples, or only a few of one class",
    f"raise m, or {_CHECK}",
)
REPEATS = Caveat(
    "inputs repeat",
    "the theory treats inputs as distinct, but equal or opposite ones occur, and a hard margin may fit no such pair",
    "take a larger N, or a soft margin with a small C",
)
NEAR_CAPACITY = Caveat("near the capacity", "this close to the capacity some runs are separable and some not")
NEAR_PEAK = Caveat(
    "near the peak", "with about as many examples as features the mean over runs has heavy tails", "lower C"
)
LOOSE_CONSTANT = Caveat(
    "loose constant",
    "hardly any example holds the machine's constant in place, so it moves in steps or within a whole range",
    f"raise C, or {_CHECK}",
)
CONSTANT_MACHINE = Caveat(
    "constant machine",
    "the best f is a constant, so in training the auc, the cosines and the support depend on the trainer's tolerance",
    "raise C, or weigh the classes",
)
NONLINEAR_TEACHER = Caveat(
    "nonlinear teacher",
    "the link, the threshold or the gap weighs parts of this teacher's field that are not Gaussian",
)
VARYING_NORM = Caveat(
    "Gaussian inputs, nonlinear kernel",
    "the theory takes the length of Gaussian inputs as fixed",
    f"take the inputs on the sphere, or {_CHECK}",
)
HIGH_ORDERS = Caveat(
    "very high orders", "the machine learns polynomials of u beyond the highest order that is solved for"
)
FAR_LIMIT = Caveat(
    "limit is far", "terms that the limit N → ∞ drops still decide the error at any practical N", "give N"
)


def caveat_column(found: dict[Caveat, Any], count: int) -> TextArray:
    rows = zip(*(np.broadcast_to(where, count).tolist() for where in found.values()), strict=True)
    labels = [
        "; ".join(dict.fromkeys(caveat.label for caveat, applies in zip(found, row, strict=True) if applies))
        for row in rows
    ]
    return np.array(labels or [""] * count)


def outside_theory(found: dict[Caveat, Any]) -> BoolArray | None:
    """The points with a grave caveat, if there are any."""
    grave = [where for caveat, where in found.items() if caveat.is_grave]
    return np.logical_or.reduce(grave) if grave else None


def warn_of(found: dict[Caveat, Any]) -> None:
    if not found:
        return
    kinds = {caveat.label: caveat for caveat in found}.values()
    parts = [f"{c.label[0].upper()}{c.label[1:]}: {c.reason}; {c.advice}." for c in kinds]
    if any(caveat.is_grave for caveat in found):
        parts.append(
            f"Where it misses by far, a curve has the status {OUTSIDE_THEORY}, and only a saddle_error."
        )
    warn(f"Real training may differ from the theory at the points with a caveat. {' '.join(parts)}")
