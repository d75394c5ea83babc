"""A user's Python function of one number, as a kernel, a link or a loss: its values, name and fingerprint."""

import hashlib
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from replica_solver.core._errors import InputError
from replica_solver.core._types import FloatArray


def evaluate(option: str, symbol: str, function: Callable[[Any], Any], points: FloatArray) -> FloatArray:
    """Finite values at all points, whether the function takes an array or one number at a time."""
    try:
        with np.errstate(all="ignore"):
            try:
                values = np.array(function(points.copy()), dtype=np.float64).reshape(points.shape)
            except (TypeError, ValueError):  # also if it gave one number for all
                values = np.vectorize(function, otypes=[np.float64])(points)
    except (TypeError, ValueError, ArithmeticError) as error:
        raise InputError(option, f"the function must map {symbol} to a number; it raised: {error}") from error
    if not np.isfinite(values).all():
        where = points[~np.isfinite(values)].flat[0]
        raise InputError(option, f"the function is not finite at {symbol} = {where:g}")
    return values


def function_name(function: object) -> str:
    return f"function {getattr(function, '__name__', type(function).__name__)}"


def fingerprint(values: ArrayLike) -> str:
    """A digest of numbers to ten digits, so that the last bits of another platform do not change it."""
    text = ",".join(f"{value + 0.0:.9e}" for value in np.ravel(values).tolist())
    return hashlib.sha256(text.encode()).hexdigest()[:16]
