"""R, V and χ as measured in real training: on each row, over the splits that left it out."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from replica_solver.core._errors import InputError
from replica_solver.core._types import BoolArray, FloatArray, IntArray
from replica_solver.realdata._gp_fit import gp_factor
from replica_solver.realdata._learner import Learner
from replica_solver.realdata._local import Fields
from replica_solver.realdata._pool import Pool
from replica_solver.realdata._splits import block, splits
from replica_solver.realdata._svm_fit import margin_factor, response, svm_fit
from replica_solver.training._linalg import solve_factored

_MOST_PROBES = 3000


class Machine(NamedTuple):
    """One split's machine: on its training rows, and on the unseen rows that are probed."""

    train: IntArray
    coefficients: FloatArray
    fitted: FloatArray
    fitted_chi: FloatArray
    test: IntArray
    field: FloatArray
    chi: FloatArray


def machines(pool: Pool, learner: Learner, m: int, runs: int, seed: int) -> Iterator[Machine]:
    """A large pool is probed on a fixed random part of its rows."""
    probed = np.random.default_rng(seed).permutation(len(pool)) < _MOST_PROBES
    diagonal = pool.kernel.diagonal(pool.X)
    for train, unseen in splits(len(pool), m, runs, seed):
        K, y, test = block(pool, train, train), pool.y[train], unseen[probed[unseen]]
        cross = block(pool, train, test)
        if learner.is_gp:
            factor, pinned = gp_factor(K, learner.strength), np.ones(m, dtype=bool)
            coefficients = solve_factored(factor, y)
            fitted = K @ coefficients
        else:
            coefficients, fitted = svm_fit(K, y, learner.strength)[:2]
            pinned = (coefficients != 0) & (np.abs(coefficients) < learner.strength)
            factor = margin_factor(K[pinned][:, pinned]) if pinned.any() else np.empty((0, 0))
            fitted = np.where(pinned, y, fitted)  # exactly on the margin
        fitted_chi = response(factor, K[:, pinned], diagonal[train]) * (learner.is_gp | ~pinned)
        chi = response(factor, cross[pinned].T, diagonal[test])
        yield Machine(train, coefficients, fitted, fitted_chi, test, coefficients @ cross, chi)


class FieldSums:
    def __init__(self, rows: int) -> None:
        self._count, self._mean, self._scatter, self._chi = np.zeros((4, rows))

    def add(self, machine: Machine) -> None:
        """Welford's update, since V can be far below R²."""
        rows = machine.test
        self._count[rows] += 1
        step = machine.field - self._mean[rows]
        self._mean[rows] += step / self._count[rows]
        self._scatter[rows] += step * (machine.field - self._mean[rows])
        self._chi[rows] += machine.chi

    def fields(self) -> tuple[BoolArray, Fields]:
        """The rows that at least two splits left out, and their fields."""
        known = self._count >= 2
        if known.sum() < min(len(known), _MOST_PROBES) / 2:
            raise InputError(
                "runs", "are too few for most rows to be left out twice; raise them, or lower --m"
            )
        count = self._count[known]
        return known, Fields(self._mean[known], self._scatter[known] / (count - 1), self._chi[known] / count)
