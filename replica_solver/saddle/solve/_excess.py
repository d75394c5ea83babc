"""The law of ξ: the chance excess of the examples that pull upwards, in standard deviations."""

import math

import numpy as np

from replica_solver.core._types import FloatArray
from replica_solver.saddle._blending import onto_grid
from replica_solver.saddle.equations._system import System
from replica_solver.saddle.quadrature._law import FACTOR, MASS

DIP = 0.3  # ξ = 0.3·sinh t, since the error has a narrow dip at ξ = 0
_PLACES = np.arange(-3.375, 3.4, 0.15)
_XI = DIP * np.sinh(_PLACES)
_WEIGHTS = np.cosh(_PLACES) * np.exp(-_XI * _XI / 2)
_FINE = np.linspace(_XI[0], _XI[-1], 2001)
_MOST = 1e8  # examples, whose count is as good as normal


def normal_excess() -> tuple[FloatArray, FloatArray]:
    """Increasing values of ξ, and their weights."""
    return _XI, _WEIGHTS / _WEIGHTS.sum()


def class_excess(system: System, sample: float) -> tuple[FloatArray, FloatArray]:
    """The same for the binomial count of the class +1. Near a tie of the pulls, one example decides the constant."""
    (P, _), (up, down) = system.law.branches[:, MASS], system.law.branches[:, FACTOR]
    m = max(round(min(sample, _MOST)), 1)
    mean, deviation = m * P, math.sqrt(m * P * (1 - P))
    tie = round(m * down / (up + down)) + np.arange(-1.0, 2)
    nodes, counts = (
        np.unique(
            np.clip(np.rint([*mean + deviation * xi, *tie[abs(tie - mean) < deviation * _XI[-1]]]), 0, m)
        )
        for xi in (_XI, _FINE)
    )
    if len(nodes) == 1:
        return (nodes - mean) / deviation, np.ones(1)
    # P(k + 1)/P(k) = (m − k)·P/((k + 1)·(1 − P))
    middles = (counts[1:] + counts[:-1]) / 2
    logs = np.append(
        0.0, np.cumsum(np.diff(counts) * np.log((m - middles + 0.5) / (middles + 0.5) * P / (1 - P)))
    )
    weights = onto_grid(counts[None], (np.exp(logs - logs.max()) * np.gradient(counts))[None], nodes)[0]
    return np.round((nodes - mean) / deviation, 9), weights / weights.sum()
