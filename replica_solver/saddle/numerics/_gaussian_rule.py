"""A rule for Gaussian averages of functions that turn sharply at 0."""

import math

import numpy as np

from replica_solver.core._types import FloatArray
from replica_solver.model._gaussian import normal_densities

_REACH = 9.5  # widths, beyond which not even the second moment of a Gaussian counts
_PLACES, _WEIGHTS = np.polynomial.legendre.leggauss(56)


def gaussian_rule(centre: float, spread: float, widths: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Nodes v and weights for N(centre, spread²), on panels that end at v = 0 and follow turns of these widths."""
    if spread <= 1e-8 * abs(centre):
        return np.array([centre]), np.ones(1)
    turns = _REACH * np.array([0, widths.min(), widths.max(), math.sqrt(widths.min() * widths.max())])
    ends = np.unique(
        np.clip(
            np.concatenate([turns, -turns, [centre, -math.inf, math.inf]]),
            centre - _REACH * spread,
            centre + _REACH * spread,
        )
    )
    half = np.diff(ends)[:, None] / 2
    v = ends[:-1, None] + half * (1 + _PLACES)
    return v.ravel(), (half * _WEIGHTS * normal_densities((v - centre) / spread) / spread).ravel()
