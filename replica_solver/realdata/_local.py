"""The local step: from a site's fields (R, V, χ) to what the site feeds back, (u, γ, λ)."""

import math
from typing import NamedTuple

import numpy as np

from replica_solver.core._jit import compiled
from replica_solver.core._types import FloatArray, IntArray
from replica_solver.model._legacy import Penalty, ramp_averages
from replica_solver.realdata._sites import Draws, Sites


class Fields(NamedTuple):
    """Over training sets the prediction at a site is N(R, V). χ is its response to a force there."""

    R: FloatArray
    V: FloatArray
    chi: FloatArray


class Sources(NamedTuple):
    """The paper's conjugate fields times the site's weight: u = Q̂₀ − Q̂, γ = −R̂, λ = −Q̂."""

    u: FloatArray
    gamma: FloatArray
    lam: FloatArray


def local_step(sites: Sites, draws: Draws, penalty: Penalty, cavity: bool, fields: Fields) -> Sources:
    ramp = penalty.ridge, penalty.lower, penalty.upper
    return Sources(*_sources(sites.y, sites.sign, *draws, *ramp, cavity, *fields))


@compiled()
def _sources(
    y: FloatArray,
    sign: FloatArray,
    site: IntArray,
    times: IntArray,
    chance: FloatArray,
    ridge: float,
    lower: float,
    upper: float,
    cavity: bool,
    R: FloatArray,
    V: FloatArray,
    chi: FloatArray,
) -> FloatArray:
    out = np.empty((3, len(y)))
    entry = 0
    for i in range(len(y)):
        # (A, D, M) = Σ p_k·(E g, E[−g′], E g²), where the loss counts k times.
        A = D = M = 0.0
        variance = max(V[i], 1e-24)
        while entry < len(site) and site[entry] == i:
            k, p = times[entry], chance[entry]
            mean, slope, square = ramp_averages(
                sign[i] * (y[i] - R[i]), math.sqrt(variance), chi[i] + ridge / k, k * lower, k * upper
            )
            A, D, M = A + p * sign[i] * mean, D + p * slope, M + p * square
            entry += 1
        q = max(1 - chi[i] * D, 1e-12) if cavity else 1.0
        out[0, i] = max(D / q, 1e-30)
        out[1, i] = (A + D * R[i]) / q
        out[2, i] = max(M - A * A - D * D * variance, 0.0) / (q * q) if cavity else M
    return out
