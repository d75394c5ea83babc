"""Rows of a table that are copies of each other, and whether chance explains them."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import starmap

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from replica_solver.core._equal_rows import first_equal
from replica_solver.core._types import FloatArray, IntArray


def find_copies(features: Sequence[FloatArray], target: FloatArray) -> tuple[IntArray, bool]:
    """For each row the first that equals it, and whether the copies may be chance.

    Where rows agree by chance, they agree in all but one feature more often than in all. So chance does not explain
    the copies if over twice as many distinct rows have a copy as have such a neighbour.
    """
    equal = first_equal(features)
    if np.array_equal(equal, np.arange(len(equal))):
        return equal, True
    features = [column[equal] for column in features]
    keys = sum(starmap(_hashes, enumerate(features)), _hashes(len(features), target))
    keys, first, distinct, counts = np.unique(
        keys, return_index=True, return_inverse=True, return_counts=True
    )
    copied, near = int(np.count_nonzero(counts > 1)), np.zeros(len(keys), bool)
    for hashes in _by_category((column[first] for column in features), len(first)):
        near |= pd.Index(keys - hashes).duplicated(keep=False)
        if copied <= 2 * near.sum():
            return first[distinct], True
    return first[distinct], _fill_a_grid([column[first] for column in features], copied)


def _fill_a_grid(features: Sequence[FloatArray], copied: int) -> bool:
    """Whether the features decide the target, and fill their possible values densely enough for so many copies.

    Such a target changes along with a feature, so the distinct rows, which these are, have no neighbours.
    """
    keys = sum(starmap(_hashes, enumerate(features)))
    if pd.Index(keys).has_duplicates:
        return False
    for hashes in _by_category(features, len(features[0])):
        others, sizes = len(np.unique(hashes)) - 1, np.unique(keys - hashes, return_counts=True)[1]
        # A row is drawn again about as often as it is drawn with one other value of this column.
        if others and copied <= 2 * (sizes @ (sizes - 1)) / others:
            return True
    return False


def _by_category(columns: Iterable[FloatArray], rows: int) -> Iterator[NDArray[np.uint64]]:
    """The hashes of each column, where the one-hot indicators of a category count as one, since they change in pairs.

    Those are adjacent columns, of which no row has two above their least values.
    """
    total, taken = np.zeros(rows, np.uint64), np.zeros(rows, bool)
    for place, column in enumerate(columns):
        is_set = column > column.min()
        if (taken & is_set).any():
            yield total
            total, taken = np.zeros(rows, np.uint64), np.zeros(rows, bool)
        total, taken = total + _hashes(place, column), taken | is_set
    yield total


def _hashes(place: int, column: FloatArray) -> NDArray[np.uint64]:
    """Of each cell and its place. Their sum tells rows apart, but for a chance of 2⁻⁶⁴ for each pair."""
    return np.asarray(pd.util.hash_array(pd.util.hash_array(column + 0.0) + np.uint64(place)))
