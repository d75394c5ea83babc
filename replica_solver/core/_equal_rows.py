"""Rows that are equal but for rounding, as those of a computed table or kernel matrix may be."""

from collections.abc import Sequence

import numpy as np

from replica_solver.core._types import FloatArray, IntArray

_ROUNDING = 1e-13  # of a value, or of its column's median size


def first_equal(columns: Sequence[FloatArray] | FloatArray) -> IntArray:
    """For each row, the first that equals it. Equal rows are neighbours along a generic direction."""
    sizes = [float(np.abs(column).max()) or 1.0 for column in columns]
    direction = np.random.default_rng(0).uniform(1, 2, len(sizes))
    places = sum(column / size * along for column, size, along in zip(columns, sizes, direction, strict=True))
    order = np.argsort(places)
    ties = np.flatnonzero(np.diff(np.take(places, order)) <= _ROUNDING * direction.sum())
    for column in columns if len(ties) else ():
        one, other = column[order[ties]], column[order[ties + 1]]
        if (one != other).any():
            ties = ties[np.isclose(one, other, _ROUNDING, _ROUNDING * np.median(np.abs(column)))]
    starts, first = np.delete(np.arange(len(order)), ties + 1), np.empty_like(order)
    first[order] = np.repeat(np.minimum.reduceat(order, starts), np.diff(starts, append=len(order)))
    return first
