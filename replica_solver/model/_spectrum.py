"""A spectrum of Gaussian features, given in place of a kernel and a teacher."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from replica_solver.core._checks import FileName
from replica_solver.core._errors import InputError

_COLUMNS = ("eigenvalue", "multiplicity", "share")


@dataclass(frozen=True)
class Spectrum:
    """Level l has `multiplicity[l]` standard normal features φ, and K = Σ eigenvalue·φ·φ′."""

    eigenvalue: tuple[float, ...]
    multiplicity: tuple[int, ...]
    share: tuple[float, ...]  # of the teacher's variance; they sum to 1


SpectrumLike: TypeAlias = Spectrum | FileName | Mapping[str, Any] | Any


def normalised(option: str, shares: Any) -> tuple[float, ...]:
    """Shares that sum to 1. Those that do already stay as they are, so that a description reads back equal."""
    if max(shares) <= 0:
        raise InputError(option, "at least one of the teacher's shares must be positive")
    total = math.fsum(shares) if max(shares) < 1e300 else math.inf
    if math.isinf(total):
        raise InputError(option, "the teacher's shares are too large; only their ratios matter")
    return tuple(float(share if abs(total - 1) < 1e-15 else share / total) for share in shares)


def as_spectrum(source: SpectrumLike) -> Spectrum:
    """From a file, from named columns, or from rows of (eigenvalue, multiplicity, share)."""
    if isinstance(source, Spectrum):
        return source
    if isinstance(source, str | os.PathLike):
        from replica_solver.tables._columns import read_named_columns

        source = read_named_columns(source, _COLUMNS, option="spectrum")
    given: Any = source
    try:
        columns = [given[name] for name in _COLUMNS] if hasattr(given, "keys") else np.transpose(given)
        eigenvalue, multiplicity, share = (np.ravel(column) for column in np.array(columns, dtype=float))
    except (KeyError, TypeError, ValueError):
        raise InputError(
            "spectrum", f"needs three numeric columns of one length: {', '.join(_COLUMNS)}"
        ) from None
    for name, column, low in zip(_COLUMNS, (eigenvalue, multiplicity, share), (0, 1, 0), strict=True):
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
