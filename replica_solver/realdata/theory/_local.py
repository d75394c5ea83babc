"""The local step: from a site's fields (R, V, χ) to what the site feeds back, (u, γ, λ)."""

from typing import NamedTuple

import numpy as np

from replica_solver.core._types import FloatArray
from replica_solver.model._penalty import gaussian_averages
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
    (R, V, chi), sign, site = fields, sites.pool.signs, draws.site
    V = np.maximum(V, 1e-24)
    x, weights = sign * (sites.pool.y - R), draws.times * sites.weights[site]
    averages = gaussian_averages(sites.learner.penalty, weights, x[site], np.sqrt(V)[site], chi[site])
    # (A, D, M) = Σ p_k·(E g, E[−g′], E g²), where the loss counts k times.
    A, D, M = (draws.total(averages[:, n], len(sites)) for n in range(3))
    A *= sign
    if not cavity:
        return Sources(np.maximum(D, 1e-30), A + D * R, M)
    q = np.maximum(1 - chi * D, 1e-12)
    return Sources(
        np.maximum(D / q, 1e-30), (A + D * R) / q, np.maximum(M - A * A - D * D * V, 0.0) / (q * q)
    )
