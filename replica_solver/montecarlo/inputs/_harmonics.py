"""The overlaps of f = Σ c_i K(x_i, ·) + b, for inputs x = s·y with y uniform on the sphere ‖y‖² = N.

At each radius s, the kernel is K(x_i, s·y) = Σ_l n_l a_il(s) P_l(z), where z is the cosine between x_i and y,
and a_il(s) = E_z[K·P_l(z)]. The teacher's part u_l is harmonic and of degree l, so by Funk and Hecke's formula

    R_l = Σ_i c_i E_s[a_il(s)·s^l]·u_l(y_i)        q_l = n_l Σ_ij c_i c_j E_s[a_il(s)·a_jl(s)]·P_l(z_ij)

where y_i is x_i brought to the sphere. Both averages are Gauss rules, which are exact for polynomial kernels.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from replica_solver.core._types import FloatArray
from replica_solver.model._kernel import Kernel
from replica_solver.model._spaces import SPHERE

_ANGLES = 64
_RAREST_NODE = 1e-30
_NEGLIGIBLE = 1e-6  # a level's largest possible part of q
_TILE = 160
_CELLS_PER_BLOCK = 1 << 18


class Rule(NamedTuple):
    nodes: FloatArray
    weights: FloatArray


def gauss_rule(diagonal: FloatArray, beside: FloatArray) -> Rule:
    """Golub and Welsch's rule for a distribution, from the recurrence of its orthonormal polynomials."""
    nodes, vectors = np.linalg.eigh(np.diag(diagonal) + np.diag(beside, -1))
    weights = vectors[0] ** 2
    return Rule(nodes[weights > _RAREST_NODE], weights[weights > _RAREST_NODE])


class Harmonics:
    def __init__(self, kernel: Kernel, N: int, radii: Rule) -> None:
        self._kernel, self._N, self._radii = kernel, N, radii
        count = len(kernel.coefficients or range(_ANGLES))
        z, weights = gauss_rule(np.zeros(count), SPHERE.recurrence(N, count - 1)[1:] / math.sqrt(N))
        self._top = count - 1 if kernel.coefficients else _ANGLES // 2 if N > 8 else _ANGLES - 1
        self._projector = np.transpose(SPHERE.polynomials(N, z, self._top)) * weights[:, None]
        # The kernel depends on two lengths and an angle, so inputs in a plane stand for all.
        circle = math.sqrt(2) * np.column_stack([z, np.sqrt(1 - z * z)])
        self._nodes = (radii.nodes[:, None, None] * circle).reshape(-1, 2)
        self.cells_per_example = 2 * (self._top + 1) * len(radii.nodes)

    def overlaps(
        self, X: FloatArray, c: FloatArray, intercept: float, teacher: Mapping[int, FloatArray]
    ) -> tuple[float, dict[int, float], dict[int, float]]:
        """E f, R_l and q_l. `teacher` holds u_l(x_i) for each of its levels."""
        N, (s, chance) = self._N, self._radii
        lengths = np.sqrt(np.einsum("ij,ij->i", X, X) / N)
        a = self._amplitudes(lengths) * c[:, None]
        R = {
            level: float(u / lengths**level @ a[level] @ (chance * s**level)) if level <= self._top else 0.0
            for level, u in teacher.items()
        }
        constant = intercept + a[0].sum(axis=0)
        q = {0: float(chance @ constant**2)}

        a *= np.sqrt([[chance * SPHERE.level_size(N, level)] for level in range(self._top + 1)])
        directions = X / (lengths * math.sqrt(N))[:, None]
        by_moments = {1: _linear_power, 2: _quadratic_power} if len(c) > N * len(s) else {1: _linear_power}
        q |= {level: power(directions, a[level]) for level, power in by_moments.items() if level <= self._top}
        bounds = np.square(np.abs(a).sum(axis=1)).sum(axis=1)
        least = _NEGLIGIBLE * sum(q.values())
        rest = [k for k, bound in enumerate(bounds) if k not in q and (bound > least or k in teacher)]
        return float(chance @ constant), R, q | _pair_powers(directions, a, rest)

    def _amplitudes(self, lengths: FloatArray) -> FloatArray:
        """a_il(s), indexed by level, example and radius."""
        distinct, index = np.unique(lengths.round(13), return_inverse=True)
        rows = math.sqrt(2) * np.column_stack([distinct, np.zeros(len(distinct))])
        radii, step = len(self._radii.nodes), max(1, _CELLS_PER_BLOCK // len(self._nodes))
        a = np.empty((len(rows), radii, self._top + 1))
        for start in range(0, len(rows), step):
            K = self._kernel.gram(rows[start : start + step], self._nodes)
            a[start : start + step] = (K.reshape(len(K) * radii, -1) @ self._projector).reshape(
                len(K), radii, -1
            )
        return np.moveaxis(a, 2, 0)[:, index]


def _linear_power(directions: FloatArray, a: FloatArray) -> float:
    """Σ_s Σ_ij a_is a_js P_1(z_ij), without forming the pairs."""
    return float(np.square(a.T @ directions).sum())


def _quadratic_power(directions: FloatArray, a: FloatArray) -> float:
    """The same for P_2 = (N·z² − 1)/(N − 1), which keeps the traceless part of the second moments."""
    N, power = directions.shape[1], 0.0
    for weights in a.T:
        moments = (directions.T * weights) @ directions
        power += float(np.square(moments - np.eye(N) * weights.sum() / N).sum())
    return float(power * N / (N - 1))


def _pair_powers(directions: FloatArray, a: FloatArray, levels: list[int]) -> dict[int, float]:
    """The same for any levels, by tiles of pairs that stay in the cache."""
    powers = dict.fromkeys(levels, 0.0)
    tiles = [slice(start, start + _TILE) for start in range(0, len(directions) if levels else 0, _TILE)]
    for index, rows in enumerate(tiles):
        for columns in tiles[: index + 1]:
            P = SPHERE.polynomials(directions.shape[1], directions[rows] @ directions[columns].T, max(levels))
            for level in levels:
                part = float(np.vdot(a[level, rows], P[level] @ a[level, columns]))
                powers[level] += part if columns is rows else 2 * part
    return powers
