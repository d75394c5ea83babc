"""The user's rows and weights, as the examples that a machine learns from and leaves out."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from replica_solver.core._copies import find_copies
from replica_solver.core._errors import InputError
from replica_solver.core._types import FloatArray, IntArray
from replica_solver.estimators._sparse import folded


class Examples(NamedTuple):
    """A row of weight 0 is no example. Copies that chance does not explain are one, with the sum of their weights.

    Neither changes the machine, but such copies are then left out together.
    """

    rows: IntArray  # the user's row that stands for each example
    weights: FloatArray | None  # None if all are 1
    of_row: IntArray  # the example of each of the user's rows, or −1
    shares: FloatArray  # each row's part of its example's weight


def checked_weights(sample_weight: Any, count: int) -> FloatArray:
    if sample_weight is None or np.isscalar(sample_weight):
        sample_weight = np.full(count, 1.0 if sample_weight is None else sample_weight)
    weights: FloatArray = check_array(
        sample_weight, ensure_2d=False, dtype=np.float64, copy=True, input_name="sample_weight"
    )
    if weights.shape != (count,):
        raise InputError(
            "sample_weight",
            f"must hold a number for each of the {count:,} rows; its shape is {weights.shape}",
        )
    if weights.min() < 0:
        raise InputError(
            "sample_weight", f"must not be negative; row {weights.argmin()} has {weights.min():g}"
        )
    if not weights.any():
        raise InputError("sample_weight", "every weight is zero; at least one must be positive")
    return weights


def examples_of(X: Any | None, y: Any, weights: FloatArray) -> Examples:
    """Without features, as under a precomputed kernel, no row counts as a copy."""
    present = np.flatnonzero(weights)
    first = place = np.arange(len(present))
    if X is not None:
        features = (folded(X) if sparse.issparse(X) else X)[present]
        codes = np.unique(y[present], return_inverse=True)[1].astype(np.float64)
        originals, by_chance = find_copies([*features.T], codes)
        first, place = np.unique(place if by_chance else originals, return_inverse=True)
    totals = np.bincount(place, weights[present]).astype(np.float64)
    of_row = np.full(len(weights), -1)
    of_row[present] = place
    return Examples(present[first], None if np.all(totals == 1) else totals, of_row, weights / totals[of_row])
