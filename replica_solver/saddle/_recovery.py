"""Exact recovery of a linear ±1 teacher: σ = χ = 0, with a whole lattice plane of examples on the margin.

The equations keep a limit in δ = (1 − R·anchor)/σ and κ = χ/σ. Those for R and χ fix the two. The phase
holds if the one for σ then asks for a smaller σ still. A hard margin must fit even the rarest wrong labels,
which keep σ at the root of their probability; the same solution then holds to leading order in σ.
"""

import math

import numpy as np

from replica_solver.core._jit import compiled
from replica_solver.core._types import FloatArray
from replica_solver.model._legacy import Penalty, ramp_averages
from replica_solver.saddle._field import Field, label_weight
from replica_solver.saddle._state import State, write_row

VANISHING = 1e-40  # stands for σ = 0


@compiled()
def _on_margin(penalty: Penalty, kappa: float, mean: float) -> tuple[float, float, float]:
    """δ, E[−g′]·σ and E[g²] on the plane, where E g = mean."""
    low, high = -38.0 + max(penalty.lower * kappa, -1e300), 38.0 + kappa * max(mean, 0.0)
    delta = slope = square = 0.0
    for _ in range(64):
        delta = (low + high) / 2
        average, slope, square = ramp_averages(delta, 1.0, kappa, penalty.lower, penalty.upper)
        low, high = (delta, high) if average < mean else (low, delta)
    return delta, slope, square


@compiled()
def recover(field: Field, penalty: Penalty, decay: float, features: float, row: FloatArray) -> None:
    """Fill the row if the teacher is recovered. `decay` is 1/(s₁Λ₁), and `features` is M/m."""
    right = np.empty(len(field.points))
    pull = power = 0.0  # E[g·v] and E[g²] from the other planes, whose g is at a bound
    clash = 0.0  # E[g²]·χ² from the wrong labels of a hard margin, whose plane is the first
    for j, v in enumerate(field.points):
        right[j] = field.masses[j] * label_weight(field, v, 1.0)
        wrong = field.masses[j] * label_weight(field, v, -1.0)
        if math.isinf(penalty.upper):
            clash, wrong = clash + wrong * (1 + v / field.edge) ** 2, 0.0
        pull += right[j] * penalty.lower * v - (wrong * penalty.upper * v if wrong else 0.0)
        power += right[j] * penalty.lower**2 + (wrong * penalty.upper**2 if wrong else 0.0)
    for j, v in enumerate(field.points):
        pull -= right[j] * penalty.lower * v
        power -= right[j] * penalty.lower**2
        mean = (decay / v - pull) / (right[j] * v)  # from E[g·v] = R/(s₁Λ₁) at R = 1/v
        if mean < penalty.upper:
            if mean > penalty.lower and features < right[j]:
                _settle(penalty, v, right[j], mean, power, clash, features, row)
            return
        pull += right[j] * penalty.upper * v
        power += right[j] * penalty.upper**2


@compiled()
def _settle(
    penalty: Penalty,
    v: float,
    mass: float,
    mean: float,
    power: float,
    clash: float,
    features: float,
    row: FloatArray,
) -> None:
    low, high = -150.0, 150.0  # ln κ, such that the free support vectors are as many as the features
    delta = kappa = slope = square = 0.0
    for _ in range(64):
        kappa = math.exp((low + high) / 2)
        delta, slope, square = _on_margin(penalty, kappa, mean)
        low, high = ((low + high) / 2, high) if mass * slope * kappa < features else (low, (low + high) / 2)
    d = power + mass * square
    if d * kappa * kappa < features:
        sigma = VANISHING
        if clash > 0:
            sigma, d = math.sqrt(clash / (features - d * kappa * kappa)), features / (kappa * kappa)
        state = State(1 / v, sigma, kappa * sigma, v, delta * sigma)
        write_row(row, state, mass * slope / sigma, d, abs(mass * slope * kappa / features - 1))
