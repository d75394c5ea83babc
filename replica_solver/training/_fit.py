"""A trained kernel machine."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from replica_solver.core._errors import InputError
from replica_solver.core._types import FloatArray
from replica_solver.model._kernel import Kernel
from replica_solver.training._polynomial import low_degree, metric
from replica_solver.training._rows import Rows, as_rows, blocks, kernel_product


def real_array(option: str, values: ArrayLike, dimensions: int) -> NDArray[Any]:
    """Finite real numbers, in their own dtype and without a copy where possible."""
    shape = "a matrix with one row per example" if dimensions == 2 else "a vector with one entry per example"
    if hasattr(values, "toarray"):
        raise InputError(option, "is sparse; convert it with .toarray()")
    if np.ma.is_masked(values):
        raise InputError(option, "has masked entries; drop or fill them")
    try:
        array = np.asarray(values)
        array = array.astype(np.float64) if array.dtype.kind in "Ob" else array
    except (TypeError, ValueError) as error:
        raise InputError(option, f"must be {shape}, of numbers ({error})") from None
    if array.dtype.kind not in "iuf":
        raise InputError(option, f"must hold real numbers; its type is {array.dtype}")
    if array.ndim != dimensions or 0 in array.shape[1:]:
        raise InputError(option, f"must be {shape}; its shape is {array.shape}")
    if array.dtype.kind == "f" and array.size and not np.isfinite([array.min(), array.max()]).all():
        row = np.argwhere(~np.isfinite(array))[0, 0]
        raise InputError(option, f"has a missing or infinite value in row {row}; drop or fill it")
    return array


class Expansion(NamedTuple):
    """f(x) = Σ coefficients[i]·K(support[i], x) + intercept. `weights` is the sum's vector or matrix, if quicker."""

    kernel: Kernel
    support: Rows
    coefficients: FloatArray
    weights: FloatArray | None
    intercept: float = 0.0

    def at(self, X: NDArray[Any] | Rows) -> FloatArray:
        """f on the rows of a checked matrix."""
        if not isinstance(X, np.ndarray):
            return self._sum(X) + self.intercept
        fields = np.empty(len(X))
        for rows in blocks(len(X), self.support.N // 8):
            fields[rows] = self._sum(as_rows(X[rows]))
        return fields + self.intercept

    def _sum(self, rows: Rows) -> FloatArray:
        if self.weights is None:
            return kernel_product(self.kernel, rows, self.support, self.coefficients)
        return rows.linear_form(self.weights) if self.weights.ndim == 1 else rows.quadratic_form(self.weights)


def expand(kernel: Kernel, X: NDArray[Any] | Rows, coefficients: FloatArray, intercept: float) -> Expansion:
    rows, used = as_rows(X), np.flatnonzero(coefficients)
    support, kept, degree = rows.take(used), coefficients[used], low_degree(kernel)
    if degree is None or (degree == 2 and len(used) < rows.N):
        return Expansion(kernel, support, kept, None, intercept)
    moments = support.first_moments(kept) if degree == 1 else support.second_moments(kept)
    return Expansion(kernel, support.take(used[:0]), kept[:0], metric(kernel, rows.N) * moments, intercept)


@dataclass(frozen=True, eq=False)
class Fit:
    """The function f(x) = Σ coefficients[i]·K(X[i], x) that `train` found.

    coefficients: one per training example, zero off the support.
    margins: y·f(x) on the training set; f(x) itself for regression.
    norm2: ‖f‖² in the kernel's norm. For the hard margin it is 1/κ².
    violation: the largest violation of the optimality conditions, in units of the margin.
    method: how the kernel was held and which algorithm finished. It is for reading, and may change.
    """

    coefficients: FloatArray = field(repr=False)
    margins: FloatArray = field(repr=False)
    norm2: float
    violation: float
    method: str
    _expansion: Expansion = field(repr=False)
    _regression: bool = field(repr=False)
    intercept: float = 0.0

    def __post_init__(self) -> None:
        self.coefficients.flags.writeable = self.margins.flags.writeable = False

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self.__post_init__()

    def decision_function(self, X_new: ArrayLike) -> FloatArray:
        """f(x) for each row."""
        X, N = real_array("X_new", X_new, 2), self._expansion.support.N
        if X.shape[1] != N:
            raise InputError("X_new", f"has {X.shape[1]} columns, but the machine was trained on {N}")
        return self._expansion.at(X)

    def predict(self, X_new: ArrayLike) -> FloatArray:
        """The label ±1 for each row, +1 where f(x) = 0; f(x) itself for regression."""
        fields = self.decision_function(X_new)
        return fields if self._regression else np.where(fields < 0, -1.0, 1.0)
