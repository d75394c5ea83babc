"""The field at a test input as a sum over the training examples, where a few neighbours may decide it.

    f(x) = Σ_i g_i·B(z_i) + Σ_k c·h̄_k·R_k·ψ_k(u) + a normal rest

B is the kernel with the weights b_l. The terms are independent given u, so the characteristic function of their sum is
the m-th power of one term's. That is taken on a grid in ln |g·B|, which can span any range. See theory/test-field.md.
"""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.polynomial.hermite_e import hermegauss

from replica_solver.core._types import BoolArray, FloatArray, IntArray
from replica_solver.model._field_law import Binomial, FieldLaw
from replica_solver.model._kernel import Kernel
from replica_solver.model._spaces import CUBE, Space
from replica_solver.saddle._blending import onto_grid, phased_in
from replica_solver.saddle.scores.corrections._class_rule import SIGNS, ClassRule
from replica_solver.saddle.scores.corrections._few_modes import unresolved

_MOST_SHELLS = 161
_DEPTH = 40.0  # Shells end where their probability has fallen by so many nats.
_LARGEST_RATIO = 10.0  # Between neighbours' shells, a larger ratio of B changes no sign.
_OUTVOTED = 2.0  # So does a B of so many times the sum over all farther examples.
_CONTACT = (1e-3, 0.5)  # the share of E|k| that real pairs give, over which the terms of second order set in
_PARTS = np.array([-3, -1, 1, 3]) / 8  # of a shell, where it stands for a range of z
_GRID = 512  # points in ln |g·B|, and in ln t
_DUALS = 20  # values of g in each class
_ZETA = hermegauss(4)[0], hermegauss(4)[1] / math.sqrt(2 * math.pi)
_ETA = np.linspace(-4.5, 4.5, 31)
_ETA_WEIGHTS = np.exp(-_ETA * _ETA / 2) / np.exp(-_ETA * _ETA / 2).sum()


class Shells(NamedTuple):
    """The overlaps z that an example can have with the test input."""

    z: FloatArray
    probability: FloatArray
    kernel: FloatArray  # k(z)
    polynomials: FloatArray  # P_l(z), with a row for each level
    are_exact: bool  # whether no z lies between them


class Terms(NamedTuple):
    """What the sum is made of, at one solution."""

    m: float
    B: FloatArray  # on each shell
    along: FloatArray  # On each shell an example's u has the mean along·u + across·ζ,
    across: FloatArray  # where a normal ζ says how the teacher's levels share the test input's u.
    field: FloatArray  # F(u) at each node, and σ: together the field of an example that was not seen
    sigma: float
    dual: Callable[
        [float, float, FloatArray], FloatArray
    ]  # (y, j, ω) ↦ y·g of an example that counts j times
    counts: FloatArray  # rows of j and its probability, with j = 0
    mean: FloatArray  # of the normal rest, at each node
    variance: float


@lru_cache(maxsize=64)
def shells_of(kernel: Kernel, space: Space, N: int, top: int) -> Shells:
    from scipy.special import gammaln

    if space is CUBE:
        reach = min(N / 2, math.sqrt(_DEPTH * N / 2))
        stride = math.ceil((2 * reach + 1) / _MOST_SHELLS)
        distance = np.arange(math.ceil(N / 2 - reach), N / 2 + reach + 0.5, stride)
        z, logs = 1 - 2 * distance / N, -gammaln(distance + 1) - gammaln(N - distance + 1)
    else:  # z = tanh t has the density cosh^(1−N) t.
        t, stride = np.linspace(1, -1, _MOST_SHELLS) * math.acosh(math.exp(_DEPTH / (N - 1))), 0
        z, logs = np.tanh(t), (1 - N) * np.log(np.cosh(t))
    probability = np.exp(logs - logs.max())
    known = space.polynomials(N, z, min(top, space.last_level(N)))
    polynomials = np.pad(known, ((0, top + 1 - len(known)), (0, 0)))
    return Shells(z, probability / probability.sum(), kernel.profile(z), polynomials, stride == 1)


def neighbours(shells: Shells, B: FloatArray, m: FloatArray) -> FloatArray:
    """m·(E B²)²/E B⁴ of B less its mean: about how many terms carry the sum's variance. B has a row for each m."""
    centred = B - (B @ shells.probability)[:, None]
    squares = np.square(centred / (np.abs(centred).max(axis=1, keepdims=True) + 1e-300))
    with np.errstate(invalid="ignore"):
        return np.asarray(m * (squares @ shells.probability) ** 2 / (squares * squares @ shells.probability))


def contact(shells: Shells, m: float) -> float:
    """How far the examples act on each other as the equations say, from 0 to 1.

    The equations average over all training sets. Where the kernel's mean comes from pairs closer than a set of m holds,
    so do all their terms of second order in the kernel.
    """
    size = np.abs(shells.kernel)
    nearest = _level_of_count(size, m * shells.probability, np.ones(1))
    kept = float(np.minimum(size, nearest) @ shells.probability / (size @ shells.probability + 1e-300))
    return float(phased_in(kept, *_CONTACT))


def _level_of_count(size: FloatArray, count: FloatArray, wanted: FloatArray) -> FloatArray:
    """The sizes that so many examples reach, where `count` of them have each size."""
    falling = np.argsort(-size)
    falling = falling[(size[falling] > 0) & (count[falling] > 0)]
    if not len(falling):
        return np.ones(len(wanted))
    return np.asarray(
        np.exp(np.interp(np.log(wanted), np.log(np.cumsum(count[falling])), np.log(size[falling])))
    )


class Transform(NamedTuple):
    """E[e^(itf) | u] on a grid of equal steps in ln t, with a row for each u."""

    values: FloatArray
    step: float

    def above_half(self) -> FloatArray:
        """P(f > 0) − ½, by Gil-Pelaez' formula. Below the grid the integrand is in proportion to t."""
        sines = self.values.imag
        return np.asarray((sines.sum(axis=-1) + sines[..., 0] / math.expm1(self.step)) * self.step / math.pi)


def transform(
    shells: Shells, terms: Terms, field: FieldLaw, rule: ClassRule, occurs: BoolArray, mirrored: bool
) -> Transform:
    """At the nodes that occur in the test. `rule` is the training law. A `mirrored` task has −f at −u."""
    tested = np.flatnonzero(occurs & ((rule.u >= 0) | (not mirrored)))
    zeta, zeta_weights = _ZETA if terms.across.any() else (np.zeros(1), np.ones(1))
    cases = np.repeat(tested, len(zeta))  # each u with each ζ

    # The law of one term, over its shell and its g, in each case
    m, kept = terms.m, terms.m * shells.probability > 1e-7
    g, law_of_g = _law_of_duals(terms, rule)
    joint = _transitions(shells, terms, field, rule, cases, np.tile(zeta, len(tested)), kept) @ law_of_g
    joint *= shells.probability[kept, None, None]
    joint /= joint.sum(axis=(0, 2), keepdims=True)
    mean, deviation = terms.mean[cases], math.sqrt(terms.variance)
    rest = (deviation + float(np.abs(mean).mean())) / (float(np.abs(g).max()) + 1e-300)
    B = _compressed(terms.B[kept], m * shells.probability[kept], terms.along[kept], rest)

    logs = field.log_density(rule.u[tested])
    share = np.outer(np.exp(logs - logs.max()) * rule.width[tested], zeta_weights).ravel()
    unit, step = _grid(np.outer(B, g), m * (share / share.sum()) @ joint, mean, deviation)
    t = 0.3 * np.exp(step * np.arange(1 - _GRID, 1))  # in the inverse of that unit
    parts = B[:, None] if shells.are_exact else _parts(B)
    real, imaginary = _of_one_term(g[:, None] * parts[:, None, :] / unit, joint, t, step)

    # Its m-th power, times the transform of the normal rest
    shift = np.outer(mean / unit, t)
    size = m / 2 * np.log1p(np.maximum(real * (2 + real) + imaginary * imaginary, 1e-15 - 1))
    size -= (deviation / unit * t) ** 2 / 2 + unresolved(m * imaginary + shift)
    phase = m * np.arctan2(imaginary, 1 + real) + shift
    each = np.exp(np.maximum(size, -60) + 1j * np.where(size > -60, phase, 0))
    values = np.zeros((len(rule.u), _GRID), complex)
    values[tested] = (each.reshape(len(tested), len(zeta), _GRID) * zeta_weights[:, None]).sum(axis=1)
    if mirrored:
        values[-1 - tested] = values[tested].conj()
    return Transform(values, step)


def _grid(values: FloatArray, counts: FloatArray, mean: FloatArray, deviation: float) -> tuple[float, float]:
    """The smallest size on the grid, and its step. It runs from below the 30 largest terms to beyond the rare ones."""
    wanted = (min(30.0, 0.999 * counts[values != 0].sum()) + 1e-300) * np.array([3e-8, 3e-4, 1])
    rare, top, typical = _level_of_count(np.abs(values).ravel(), counts.ravel(), wanted)
    largest = max(min(rare, 30 * top), float(np.abs(mean).max()), 3 * deviation)
    smallest = max(typical, deviation / 3, 1e-60 * largest) / 30
    return smallest, math.log(20 * largest / smallest) / (_GRID - 1)


def _of_one_term(
    X: FloatArray, joint: FloatArray, t: FloatArray, step: float
) -> tuple[FloatArray, FloatArray]:
    """Both parts of E e^(itX) − 1 for each case. X has the axes shell, g and part, and `joint` shell, case and g."""
    from scipy import sparse

    binning = sparse.csc_array(_binned(X, t / t[0]), shape=(2 * _GRID + 2, X.shape[0] * X.shape[1]))
    law = (binning @ joint.transpose(0, 2, 1).reshape(-1, joint.shape[1])).T
    positive, negative, first, second = law[:, :_GRID], law[:, _GRID:-2], law[:, -2], law[:, -1]
    x = t[0] * np.exp(step * np.arange(2 * _GRID - 1))  # t·|X| depends on the sum of their places alone.
    fading = -((x * step / 2.5) ** 4)  # where the grid no longer follows e^(ix)
    cosines, sines = np.expm1(fading) - 2 * np.exp(fading) * np.sin(x / 2) ** 2, np.exp(fading) * np.sin(x)
    real = (positive + negative) @ sliding_window_view(cosines, _GRID).copy() - np.outer(second, t * t / 2)
    imaginary = (positive - negative) @ sliding_window_view(sines, _GRID).copy() + np.outer(first, t)
    return real, imaginary


def _law_of_duals(terms: Terms, rule: ClassRule) -> tuple[FloatArray, FloatArray]:
    """Values of g, and their weights at each node. Both ends of a class's range are values, so its atoms stay."""
    omega, grid = terms.field[:, None] + terms.sigma * _ETA, np.linspace(0, 1, _DUALS) ** 1.5
    chances, values, weights = np.outer(terms.counts[:, 1], _ETA_WEIGHTS).ravel(), [], []
    for y, chance, weight in zip(SIGNS, rule.chance, rule.weight, strict=True):
        exact = np.hstack([terms.dual(y, j, omega) for j in terms.counts[:, 0]])
        counted = exact[np.outer(weight, chances) > 1e-8 * weight.max()]
        low, high = counted.min(), counted.max()
        values.append(y * (low + (high - low) * grid))
        weights.append(onto_grid((exact - low) / (high - low + 1e-300), np.outer(chance, chances), grid))
    return np.concatenate(values), np.hstack(weights)


def _transitions(
    shells: Shells,
    terms: Terms,
    field: FieldLaw,
    rule: ClassRule,
    tested: IntArray,
    zeta: FloatArray,
    kept: BoolArray,
) -> FloatArray:
    """The law of an example's u over the nodes, for each shell and each u of the test input."""
    from scipy.special import gammaln

    u, own = rule.u[tested, None], rule.u
    if isinstance(field, Binomial) and rule.is_lattice:
        # Of the d places that differ, the hypergeometric number j agreed with the teacher.
        N = field.N
        agreeing, other = (np.rint((N + each * math.sqrt(N)) / 2).astype(int) for each in (u, own))
        twice = np.rint(N * (1 - shells.z[kept, None, None]) / 2).astype(int) + (agreeing - other)
        j, k = twice // 2, twice // 2 - (agreeing - other)
        factorials = np.append(
            gammaln(np.arange(1.0, N + 2)), np.full(2 * N, math.inf)
        )  # infinite below 0 and above N
        logs = -(factorials[j] + factorials[agreeing - j] + factorials[k] + factorials[N - agreeing - k])
        logs[twice % 2 == 1] = -math.inf
    else:
        along, across, end = terms.along[kept, None, None], terms.across[kept, None, None], field.limit**2
        spacing = np.gradient(own)[tested, None]
        variance = np.maximum(
            (1 - along**2 - across**2) * ((1 - u * u / end) / (1 - 1 / end)), spacing * spacing / 4
        )
        logs = np.square(own - (along * u + across * zeta[:, None]))
        logs *= -0.5 / variance
        if end < math.inf:  # The sphere's own law, which ends where u² is N
            logs = max(end - 4, 1) / 2 * np.log1p(np.maximum(logs * (2 / (end - 1)), 1e-15 - 1))
    logs -= np.maximum(logs.max(axis=2, keepdims=True), -1e300)
    law = np.exp(np.maximum(logs, -60, out=logs), out=logs)
    law *= rule.width
    law /= law.sum(axis=2, keepdims=True)
    return np.asarray(law)


def _compressed(B: FloatArray, counts: FloatArray, along: FloatArray, rest: float) -> FloatArray:
    """With no shell larger than it needs to be to outvote all smaller ones, so that the grid resolves its ties.

    The size that stays is the nearest neighbour's, or that of the normal `rest` if it is larger.
    """
    falling = np.argsort(-np.abs(B))
    logs, counts, along = np.log(np.abs(B[falling]) + 1e-300), counts[falling], np.abs(along[falling])
    lift = np.zeros(len(B))
    mean = square = 0.0  # of the smaller shells' sum, in units of the largest of them
    for shell in range(len(B) - 1, 0, -1):
        mean, square = mean + counts[shell] * along[shell], square + counts[shell]
        needed = max(_LARGEST_RATIO, _OUTVOTED * (mean + math.sqrt(square)))
        lift[shell] = max(logs[shell - 1] - logs[shell] - math.log(needed), 0.0)
        ratio = math.exp(logs[shell - 1] - logs[shell] - lift[shell])
        mean, square = mean / ratio, square / ratio**2
    lift = np.cumsum(lift)
    lifted = np.empty(len(B))
    anchor = max(float(np.interp(0.0, np.log(np.cumsum(counts)), logs)), math.log(rest + 1e-300))
    lifted[falling] = np.exp(logs + lift - np.interp(-anchor, -logs, lift))
    return np.asarray(np.sign(B) * lifted)


def _parts(B: FloatArray) -> FloatArray:
    """Each shell's B, spread over its range. Examples of one shell would otherwise tie."""
    size = np.abs(B) + 1e-300
    ratio = np.minimum(np.abs(np.gradient(np.log(size))), math.log(_LARGEST_RATIO))
    factors = np.exp(np.outer(ratio, _PARTS))
    return np.asarray(B[:, None] * factors / factors.mean(axis=1, keepdims=True))


def _binned(X: FloatArray, sizes: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    """A sparse matrix from terms to the grid of each sign, which keeps their mean. Smaller terms give two moments."""
    size = np.abs(X)
    place, small = np.interp(size, sizes, np.arange(_GRID)), size < 1
    below = np.minimum(place.astype(int), _GRID - 2)
    rows = np.where(small, 2 * _GRID, below + _GRID * (X < 0))
    lower, upper = (
        np.where(small, X, 1 + below - place),
        np.where(small, np.minimum(size, 1) ** 2, place - below),
    )
    entries = 2 * X.shape[2]
    starts = np.arange(0, 2 * X.size + 1, entries)
    return np.stack([lower, upper], -1).ravel() / X.shape[2], np.stack([rows, rows + 1], -1).ravel(), starts
