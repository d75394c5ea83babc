"""From a solution of the field equations to errors: of each row, and their spread over training sets."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from replica_solver.core._jit import compiled
from replica_solver.core._types import FloatArray, IntArray
from replica_solver.model._gaussian import tail_moments
from replica_solver.realdata._equations import Solution
from replica_solver.realdata._metrics import ABSOLUTE, SQUARED, ZERO_ONE
from replica_solver.realdata._sites import twin_draws

_ORDERS = 12  # of the Hermite series of an error that is not a polynomial
_PAIRED_SITES = 300


class RowStatistics(NamedTuple):
    """Over the training sets that lack a row: the mean and variance of its prediction, and its mean error."""

    mean: FloatArray
    variance: FloatArray
    error: FloatArray


@compiled()
def tails(a: FloatArray) -> FloatArray:
    """Φ(a), I₁(a) and I₂(a), where Iₙ(a) = E (a − z)₊ⁿ."""
    out = np.empty((3, len(a)))
    for i in range(len(a)):
        out[0, i], out[1, i], out[2, i] = tail_moments(a[i])
    return out


class Shortfall:
    """What the prediction for an unseen row lacks of its target, for each number k of its twins in training.

    The site's own field lacks x ~ N(sign·(y − R), V). The twins leave η·(x − clip(x, 0, c)) of that: a GP has
    η = σ²/(σ² + kχ) and c = 0, and an SVM has η = 1 and c = kCχ.
    """

    def __init__(self, solution: Solution, trained: bool = False) -> None:
        """With `trained` the row itself is in the training set too, which is Eq. (7)."""
        equations, (R, V, chi) = solution.equations, solution.fields
        self.sites, penalty = equations.sites, equations.penalty
        self.twins = twin_draws(equations.scheme, self.sites.counts, equations.rate)
        site, pull = self.twins.site, (self.twins.times + trained) * chi[self.twins.site]
        if penalty.is_sparse:
            eta, cap = np.ones(len(site)), min(penalty.upper, 1e100) * pull
        else:
            eta, cap = penalty.ridge / (penalty.ridge + pull), np.zeros(len(site))
        spread = np.sqrt(np.maximum(V, 1e-200))[site]
        sign, y = self.sites.sign[site], self.sites.y[site]
        x = sign * (y - R[site])
        self.unit, self.a, self.b = eta * spread, x / spread, (x - cap) / spread
        self.wrong = (1 - 1 / eta - sign * R[site] - cap) / spread  # The label is missed if z < this.
        self.over, self.under = tails(-self.a), tails(self.b)

    def _per_site(self, values: FloatArray) -> FloatArray:
        return self.twins.total(values, len(self.sites))

    def _moment(self, power: int) -> FloatArray:
        return self._per_site(self.unit**power * (self.under[power] + self.over[power]))

    def errors(self, metric: str) -> FloatArray:
        if metric == ZERO_ONE:
            return self._per_site(ndtr(self.wrong))
        return self._moment(2 if metric == SQUARED else 1)

    def statistics(self, metric: str) -> RowStatistics:
        lack = self._per_site(self.unit * (self.under[1] - self.over[1]))
        variance = np.maximum(self._moment(2) - lack**2, 0.0)
        return RowStatistics(self.sites.y - self.sites.sign * lack, variance, self.errors(metric))

    def hermite(self, metric: str) -> FloatArray:
        """hₙ = E[∂ⁿL/∂zⁿ]/√n! for n ≥ 1, where the field is R + z√V. Then Cov(Lᵢ, Lⱼ) = Σ hₙᵢ hₙⱼ corrᵢⱼⁿ."""
        if metric == ZERO_ONE:
            derivatives = _cdf_derivatives(self.wrong, _ORDERS)
        else:
            power, orders = (1, _ORDERS) if metric == ABSOLUTE else (2, 2)
            below = np.vstack([self.under[:power][::-1], _cdf_derivatives(self.b, orders - power)])
            above = np.vstack([self.over[:power][::-1], _cdf_derivatives(-self.a, orders - power)])
            parity = (-1.0) ** np.arange(1, orders + 1)[:, None]
            derivatives = power * self.unit**power * (below + parity * above)
        return np.array(
            [
                self._per_site(values) * (-self.sites.sign) ** n / math.sqrt(math.factorial(n))
                for n, values in enumerate(derivatives, 1)
            ]
        )


def _cdf_derivatives(a: FloatArray, count: int) -> FloatArray:
    """Φ′(a), Φ″(a), …"""
    a = np.clip(a, -40, 40)
    rows = [0 * a, np.exp(-a * a / 2) / math.sqrt(2 * math.pi)]
    for n in range(count - 1):
        rows.append(-a * rows[-1] - n * rows[-2])
    return np.array(rows)[1 : count + 1]


def fluctuation(solution: Solution, hermite: FloatArray, weights: FloatArray) -> float:
    """The standard deviation of Σ weightᵢ·Lᵢ over training sets, from V(xᵢ, xⱼ) = (H diag λ Hᵀ)ᵢⱼ.

    The first order is exact in O(P²). On a large pool the others are summed over a sample of the sites.
    """
    response, lam = solution.response, solution.sources.lam
    spread, terms = np.sqrt(np.maximum(solution.fields.V, 1e-200)), hermite * weights
    variance = float(lam @ response.transposed(terms[0] / spread) ** 2 + np.sum(terms[1:] ** 2))
    chosen, chance = _sample(np.sqrt(np.sum(terms[1:] ** 2, axis=0)))
    loadings = response.rows(chosen) * np.sqrt(lam)
    loadings /= spread[chosen, None]
    correlation = np.clip(loadings @ loadings.T, -1.0, 1.0)
    np.fill_diagonal(correlation, 0.0)
    power = correlation.copy()
    for term in terms[1:, chosen] / chance:
        power *= correlation
        variance += float(term @ power @ term)
    return math.sqrt(max(variance, 0.0))


def _sample(size: FloatArray) -> tuple[IntArray, FloatArray]:
    """A systematic sample of the sites in proportion to their size, and the chance that each had."""
    chance = (size > 0).astype(np.float64)
    if chance.sum() > _PAIRED_SITES:
        chance = np.minimum(size * (_PAIRED_SITES / size.sum()), 1.0)
    chosen = np.flatnonzero(np.diff(np.floor(np.cumsum(chance) + 0.5), prepend=0.0))
    return chosen, chance[chosen]
