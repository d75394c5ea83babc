"""The global step with the whole kernel matrix: G = (K⁻¹ + diag u)⁻¹, without inverting K."""

from functools import cached_property

import numpy as np
from scipy.linalg import blas, lapack

from replica_solver.core._types import FloatArray, IntArray
from replica_solver.realdata.theory._local import Fields, Sources
from replica_solver.training._constant import variance_left


class DenseResponse:
    """The matrix H in R = Hγ and V = (H∘H)λ, at one u.

    With S = diag √u, W = (1 + SKS)⁻¹ and T = diag W, Gᵢⱼ = −Wᵢⱼ/√(uᵢuⱼ) off the diagonal. The paper has
    H = G. A cavity field lacks the site's own source: Hᵢⱼ = Gᵢⱼ/Tᵢ, and Hᵢᵢ = 0.

    The `constant` is added to K. It enters as a border of W, where it cannot swamp K's digits.
    """

    def __init__(self, K: FloatArray, u: FloatArray, cavity: bool, constant: float = 0.0) -> None:
        root = np.sqrt(u)
        B = K * root
        B *= root[:, None]
        B.ravel()[:: len(u) + 1] += 1
        factor, failed = lapack.dpotrf(B.T, lower=True, overwrite_a=True)
        if failed:
            raise FloatingPointError("1 + SKS is not positive definite")
        self.log_det = 2 * float(np.log(factor.diagonal()).sum())
        W = lapack.dpotri(factor, lower=True, overwrite_c=True)[0]  # Only its lower half is filled.
        T = W.diagonal().copy()
        scratch = W * K.T
        G = np.where(T < 0.5, (1 - T) / u, blas.dsymv(1.0, scratch, root, lower=True) / root)
        border = blas.dsymv(1.0, W, root, lower=True)
        response = variance_left(constant, total := root @ border)
        W = blas.dsyr(-response, border, a=W, lower=True, overwrite_a=True)
        G += response * (border / root) ** 2
        T = np.maximum(W.diagonal(), 1e-15)
        self.log_det += float(np.log1p(constant * total))
        np.fill_diagonal(W, 0.0)
        self.u, self.cavity = u, cavity
        self.chi: FloatArray = np.maximum(G / T if cavity else G, 1e-300)
        self._W, self._squares, self._root = W, np.square(W, out=scratch), root
        self._left = -1 / (root * T if cavity else root)
        self._own = 0 * G if cavity else G

    def _times(self, v: FloatArray) -> FloatArray:
        return np.asarray(self._left * blas.dsymv(1.0, self._W, v / self._root, lower=True) + self._own * v)

    def _squares_times(self, v: FloatArray) -> FloatArray:
        others = blas.dsymv(1.0, self._squares, v / self.u, lower=True)
        return np.asarray(self._left**2 * others + self._own**2 * v)

    @cached_property
    def _own_load(self) -> FloatArray:
        """(H∘H)u"""
        return self._squares_times(self.u) + 1e-300

    def fields(self, sources: Sources) -> Fields:
        return Fields(self._times(sources.gamma), self._squares_times(sources.lam), self.chi)

    def nearby_fields(self, sources: Sources, current: Fields) -> Fields:
        """The fields at another u, in O(P²). At the fixed point χ and R are right to first order in δu.

        δχ = −(H∘H)δu is continued as a power law, and δu acts on R as a source −δu·⟨f⟩.
        """
        u, gamma, lam = sources
        before = self._own_load
        growth = (self._squares_times(u) + 1e-300) / before
        shrink = np.clip(growth ** -np.minimum(before / self.chi, 1.0), 1e-3, 1e3)
        chi = self.chi * shrink
        mean = (current.R + chi * gamma) / (1 + chi * u) if self.cavity else current.R
        R = self._times(gamma - (u - self.u) * mean)
        if self.cavity:
            R += (chi - self.chi) * (u * mean - gamma)
        return Fields(R, self._squares_times(lam) * shrink**2, chi)

    def transposed(self, v: FloatArray) -> FloatArray:
        """Hᵀv"""
        return np.asarray(blas.dsymv(1.0, self._W, v * self._left, lower=True) / self._root + self._own * v)

    def rows(self, chosen: IntArray) -> FloatArray:
        """H[chosen]"""
        block: FloatArray = self._W.T[chosen] + self._W[chosen]
        block *= self._left[chosen, None]
        block /= self._root
        block[np.arange(len(chosen)), chosen] = self._own[chosen]
        return block
