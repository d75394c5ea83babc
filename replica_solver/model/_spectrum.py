"""A spectrum of Gaussian features, given in place of a kernel and a teacher."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from replica_solver.core._errors import InputError
from replica_solver.core._types import FloatArray
from replica_solver.model._inputs import Inputs
from replica_solver.model._kernel import Kernel
from replica_solver.model._levels import KernelLevels
from replica_solver.model._teacher import MAX_DEGREE, Teacher, normalised

COLUMNS = ("eigenvalue", "multiplicity", "share")


@dataclass(frozen=True)
class Spectrum(Inputs):
    """Level l has `multiplicity[l]` standard normal features φ, and K = Σ eigenvalue·φ·φ′."""

    eigenvalue: tuple[float, ...]
    multiplicity: tuple[int, ...]
    share: tuple[float, ...]  # of the teacher's variance; they sum to 1

    name, highest_order = "spectrum", 1

    def dimension(self, N: int | None, default: int | None, order: int, teacher: Teacher) -> int:
        features = sum(self.multiplicity)
        if N is not None and features != N:
            raise InputError("N", f"with --spectrum, N is its number of features, {features}; leave N out")
        if order != 1:
            raise InputError("order", "with --spectrum, α is m over the number of features; leave order out")
        return features

    def levels(self, kernel: Kernel, N: int | None, order: int, least: int, largest: float) -> KernelLevels:
        """There is no constant, so the first row of the spectrum is level 1."""
        size, drive = np.array((1, *self.multiplicity), float), np.array((0, *self.eigenvalue), float)
        return KernelLevels(drive * size, size, drive, 0.0)

    def are_gaussian_along(self, teacher: Teacher) -> bool:
        return True

    def degree(self, teacher: Teacher) -> int:
        return 1

    def reported_levels(self, teacher: Teacher) -> int:
        return min(len(self.share), MAX_DEGREE)

    def teacher_sizes(self, teacher: Teacher, N: int | None, order: int) -> FloatArray:
        return np.array(self.multiplicity, float)


def as_spectrum(given: Any) -> Spectrum:
    """From named columns, or from rows of (eigenvalue, multiplicity, share)."""
    if isinstance(given, Spectrum):
        return given
    try:
        columns = [given[name] for name in COLUMNS] if hasattr(given, "keys") else np.transpose(given)
        eigenvalue, multiplicity, share = (np.ravel(column) for column in np.array(columns, dtype=float))
    except (KeyError, TypeError, ValueError):
        raise InputError(
            "spectrum", f"needs three numeric columns of one length: {', '.join(COLUMNS)}"
        ) from None
    for name, column, low in zip(COLUMNS, (eigenvalue, multiplicity, share), (0, 1, 0), strict=True):
        wrong = ~(np.isfinite(column) & (column >= low))
        if name == "multiplicity":
            wrong |= (column != np.rint(column)) | (column > 1e18)
        if wrong.any():
            kind = "a whole number from 1 to 1e18" if low else "finite and at least 0"
            row = int(np.argmax(wrong))
            raise InputError("spectrum", f"level {row + 1}: {name} must be {kind}; got {column[row]:g}")
    if not eigenvalue.any():
        raise InputError("spectrum", "at least one eigenvalue must be positive")
    return Spectrum(tuple(eigenvalue.tolist()), tuple(map(int, multiplicity)), normalised("spectrum", share))
