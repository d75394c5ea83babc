"""A kernel that follows its training set, through a scaler or `gamma="scale"`, and how far it does."""

import math

import numpy as np

from replica_solver.core._types import FloatArray
from replica_solver.estimators._design import Design
from replica_solver.realdata._pool import Pool
from replica_solver.realdata.fits._splits import one_round

_PROBES, _PROBED_ROWS = 3, 100


def drift(design: Design, whole: FloatArray, pool: Pool, m: int, seed: int) -> float:
    """By what share the kernel of a training set of m rows differs from that of the whole table.

    `whole` holds the features from steps fitted on all rows, and the pool is in the user's order.
    """
    probed = np.random.default_rng(seed).permutation(len(pool))[:_PROBED_ROWS]

    def centred_gram(learnt: FloatArray, rows: FloatArray) -> FloatArray:
        K = design.kernel_of(learnt).gram(rows)
        return np.asarray(K - K.mean(axis=0) - K.mean(axis=1)[:, None] + K.mean())

    usual, changes = centred_gram(whole, whole[probed]), []
    for number in range(_PROBES):
        train = np.flatnonzero(next(one_round(pool, m, seed, number)).times)
        changes.append(np.sum((centred_gram(*design.features(train, probed)) - usual) ** 2))
    return math.sqrt(np.mean(changes) / (np.sum(usual**2) or 1.0))
