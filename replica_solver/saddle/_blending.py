"""Weights that change gradually, so that no result jumps: between two approximations, or between two nodes."""

from typing import Any

import numpy as np

from replica_solver.core._types import FloatArray


def phased_in(value: Any, start: float, end: float) -> Any:
    """From 0 at the start to 1 at the end, without a kink. NaN gives 0."""
    share = np.clip((np.nan_to_num(value) - start) / (end - start), 0, 1)
    return share * share * (3 - 2 * share)


def onto_grid(values: FloatArray, mass: FloatArray, grid: FloatArray) -> FloatArray:
    """For each row, the mass of its values, shared between the two nearest points so that their mean stays."""
    place = np.interp(values, grid, np.arange(len(grid)))
    below = np.minimum(place.astype(int), len(grid) - 2)
    upper, size = (mass * (place - below)).ravel(), len(values) * len(grid)
    index = (below + len(grid) * np.arange(len(values))[:, None]).ravel()
    sums = np.bincount(index, mass.ravel() - upper, size) + np.bincount(index + 1, upper, size)
    return np.asarray(sums.reshape(-1, len(grid)), float)
