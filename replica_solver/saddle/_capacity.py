"""The load up to which a hard margin exists."""

import math

import numpy as np

from replica_solver.core._jit import compiled
from replica_solver.model._legacy import Penalty
from replica_solver.saddle._field import Field
from replica_solver.saddle._levels import Levels
from replica_solver.saddle._ramp import average_ramp
from replica_solver.saddle._state import State

_GOLDEN = (math.sqrt(5) - 1) / 2


def feature_count(levels: Levels) -> float:
    """M, in the units of the sample."""
    return float(levels.size[levels.weight > 0].sum())


def unseen_share(levels: Levels) -> float:
    """1 − τ: the part of the teacher that the kernel cannot express."""
    return float(levels.share[levels.weight == 0].sum())


def examples_per_feature(field: Field, levels: Levels) -> float:
    """α_c, where 1/α_c = min over R of E[(−t)₊²] and t = R·v + z·√(1 + R²(1/τ − 1))."""
    unseen, seen = unseen_share(levels), float(levels.share[levels.weight > 0].sum())
    if seen == 0 or field.flip == 0.5:
        return 2.0
    if unseen == 0 and field.flip == 0 and field.noise == 0:
        return math.inf
    with np.errstate(divide="ignore", over="ignore"):
        return float(1 / np.float64(_least_violation(field, unseen / seen)))


def largest_sample(field: Field, levels: Levels) -> float:
    """α_c·M: the m, or in the limit the α, at which the hard margin ceases to exist."""
    features = feature_count(levels)
    if math.isinf(features):
        return math.inf
    per_feature = examples_per_feature(field, levels)
    realisable = math.isinf(per_feature) and field.noise == 0 and unseen_share(levels) == 0
    return math.inf if realisable else 0.0 if features == 0 else per_feature * features


@compiled()
def _violation(field: Field, ratio: float, log_R: float) -> float:
    R = math.exp(log_R)
    state = State(R, math.sqrt(1 + R * R * ratio), 1.0, field.edge, -R * field.edge)
    return average_ramp(field, Penalty(1.0, 0.0, 0.0, math.inf, 0), state).d


@compiled()
def _least_violation(field: Field, ratio: float) -> float:
    """Golden-section search in ln R; the violation is convex in R."""
    low, high = -20.0, 60.0
    inner = high - _GOLDEN * (high - low)
    least = _violation(field, ratio, inner)
    for _ in range(52):
        right = inner < (low + high) / 2
        trial = low + _GOLDEN * (high - low) if right else high - _GOLDEN * (high - low)
        value = _violation(field, ratio, trial)
        if value < least:
            low, high = (inner, high) if right else (low, inner)
            inner, least = trial, value
        else:
            low, high = (low, trial) if right else (trial, high)
    return least
