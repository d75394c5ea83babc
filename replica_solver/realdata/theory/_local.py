"""The local step: from a site's fields (R, V, χ) to what the site feeds back, (u, γ, λ)."""

import math
from typing import NamedTuple

import numpy as np

from replica_solver.core._jit import compiled
from replica_solver.core._types import FloatArray, IntArray
from replica_solver.model._penalty import Penalty, fill_moments
from replica_solver.model._ramp import MOMENTS
from replica_solver.realdata.theory._sites import Draws, Sites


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


def local_step(sites: Sites, draws: Draws, cavity: bool, fields: Fields) -> Sources:
    pool = sites.pool
    return Sources(
        *_sources(sites.learner.penalty, pool.y, pool.signs, sites.weights, *draws, cavity, *fields)
    )


@compiled()
def _sources(
    penalty: Penalty,
    y: FloatArray,
    sign: FloatArray,
    weights: FloatArray,
    site: IntArray,
    times: IntArray,
    chance: FloatArray,
    cavity: bool,
    R: FloatArray,
    V: FloatArray,
    chi: FloatArray,
) -> FloatArray:
    out, x, averages = np.empty((3, len(y))), np.empty(1), np.empty((1, MOMENTS))
    entry = 0
    for i in range(len(y)):
        # (A, D, M) = Σ p_k·(E g, E[−g′], E g²), where the loss counts k times.
        A = D = M = 0.0
        x[0], variance = sign[i] * (y[i] - R[i]), max(V[i], 1e-24)
        while entry < len(site) and site[entry] == i:
            fill_moments(penalty, times[entry] * weights[i], x, math.sqrt(variance), chi[i], averages)
            p = chance[entry]
            A, D, M = A + p * sign[i] * averages[0, 0], D + p * averages[0, 1], M + p * averages[0, 2]
            entry += 1
        q = max(1 - chi[i] * D, 1e-12) if cavity else 1.0
        out[0, i] = max(D / q, 1e-30)
        out[1, i] = (A + D * R[i]) / q
        out[2, i] = max(M - A * A - D * D * variance, 0.0) / (q * q) if cavity else M
    return out
