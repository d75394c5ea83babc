"""Draws from P(f) ∝ exp(−[½‖f‖² + Σ Cᵢ·ℓ(yᵢ, fᵢ)]/T), for any convex loss.

On the examples f = √T·B·w + intercept, where B·Bᵀ = K and the prior of w is standard normal. Each loss is its
tangent at the mode, which only shifts that Gaussian, plus a convex rest Dᵢ. Given the height Dᵢ(fᵢ)/T plus an
exponential number, example i confines fᵢ between two walls (Damien, Wakefield and Walker, "Gibbs sampling for Bayesian
non-conjugate and hierarchical models by using auxiliary variables"). Between walls, w follows the Gaussian's exact
Hamiltonian orbits, and bounces (Pakman and Paninski, "Exact Hamiltonian Monte Carlo for truncated multivariate
Gaussians"). No step size enters, and no draw is rejected. The hard margin is its own wall.
"""

import math
from typing import NamedTuple

import numpy as np

from replica_solver.core._errors import NotConvergedError
from replica_solver.core._jit import compiled
from replica_solver.core._types import FloatArray
from replica_solver.model._learner import Learner
from replica_solver.model._penalty import Penalty, by_kind
from replica_solver.model._ramp import RampPenalty
from replica_solver.model._smooth import SmoothPenalty, derivatives
from replica_solver.training._judge import Trained

_QUARTER_TURN = math.pi / 2  # after which a free direction has forgotten its start
_FIRST_TURNS, _MOST_TURNS = 12, 3072  # of a chain, until it has mixed
_MOST_WORK = (
    2e10  # until the chains have mixed: about a minute. A unit moves one coordinate through one bounce.
)
_WORK_PER_CALL, _WORK_PER_STAGE = 5e8, 2e4
_CORRELATION = (
    0.1  # that is left after half the way between two draws, and the error to which it must be known
)
_NO_WALL = 1e100


class Basis(NamedTuple):
    factor: FloatArray  # B
    whitening: FloatArray  # V, so that the coefficients V·w give the fields B·w


def basis_of(gram: FloatArray) -> Basis:
    values, vectors = np.linalg.eigh(gram)
    kept = values > 1e-11 * values[-1]
    return Basis(vectors[:, kept] * np.sqrt(values[kept]), vectors[:, kept] / np.sqrt(values[kept]))


class _Target(NamedTuple):
    """The posterior of w, where the examples that are present have the fields √T·B·w."""

    B: FloatArray  # An intercept is its last column.
    root: float  # √T
    y: FloatArray
    weights: FloatArray  # the factors of C
    mode: FloatArray
    forces: FloatArray  # the coefficients at the mode, which are minus the slopes of its tangents
    learner: Learner


class Posterior:
    """Raises a NotConvergedError if its draws cannot be trusted. T = ∞ is T = 1 with the margin 0."""

    def __init__(
        self,
        basis: Basis,
        y: FloatArray,
        counts: FloatArray | None,
        learner: Learner,
        mode: Trained,
        rng: np.random.Generator,
    ) -> None:
        self._basis, self._rank = basis, basis.factor.shape[1]
        self._root = root = math.sqrt(learner.temperature) if learner.temperature < math.inf else 1.0
        counts = np.ones(len(y)) if counts is None else counts
        present = counts > 0
        weights = (counts * learner.row_weights(y, counts))[present]
        B, w = basis.factor[present], mode.coefficients @ basis.factor / root
        self._column = (
            0.0  # The intercept's. Any value is right, and one near its posterior width mixes best.
        )
        if learner.intercept:
            if learner.loss.is_settled_by_one_label(y[present]):
                raise NotConvergedError("with labels of one class, nothing keeps the intercept finite")
            pull = math.inf if learner.penalty.is_hard else learner.C * float(weights.sum())
            loose = 4 / pull + (4 * root / pull) ** 2  # for a quadratic loss, and for a linear one
            self._column = math.sqrt(float(np.square(B).sum()) / len(B) + loose)
            B = np.column_stack([B, np.full(len(B), self._column)])
            w = np.append(w, mode.intercept / root / self._column)
        target = _Target(B, root, y[present], weights, w, mode.coefficients[present], learner)
        self._sampler = _Gaussian(target, rng) if learner.penalty.is_linear else _Chains(target, rng)

    @property
    def norm2(self) -> float:
        """Of the posterior mean, from two independent estimates of it."""
        one, other = self._sampler.means[:, : self._rank]
        return float(one @ other) * self._root**2

    def draw(self) -> Trained:
        """Each draw is independent of the earlier ones."""
        w = self._root * self._sampler.draw()
        weights, intercept = w[: self._rank], self._column * float(w[self._rank :].sum())
        fields = self._basis.factor @ weights + intercept
        return Trained(self._basis.whitening @ weights, intercept, fields, 0.0, "a draw")


class _Gaussian:
    """The posterior of the square loss."""

    def __init__(self, target: _Target, rng: np.random.Generator) -> None:
        penalty, prior = target.learner.penalty, np.ones(len(target.mode))
        assert isinstance(penalty, RampPenalty)
        prior[-1] -= target.learner.intercept
        precisions, vectors = np.linalg.eigh(
            np.diag(prior) + (target.B.T * target.weights) @ target.B / penalty.ridge
        )
        self._widths, self._rng, self.means = vectors / np.sqrt(precisions), rng, np.array([target.mode] * 2)

    def draw(self) -> FloatArray:
        return np.asarray(self.means[0] + self._widths @ self._rng.standard_normal(len(self._widths)))


class _Chains:
    """Two chains, which run until their draws forget where they have been."""

    def __init__(self, target: _Target, rng: np.random.Generator) -> None:
        self._target, self._rng, self._work = target, rng, 0.0
        self._walls = _MarginWalls(target) if target.learner.penalty.is_hard else _LossWalls(target)
        # A bounce off example i changes the velocities of all fields and of w along row i.
        self._kicks = np.hstack([target.B @ target.B.T, target.B])
        self._stages = 1  # of a quarter turn, each with new walls
        start = self._turn(self._turn(self._walls.start()))
        if self._walls.vary:  # They are renewed after a few bounces of each example.
            self._stages = math.ceil(
                self._work / 2 / (_WORK_PER_STAGE + 4 * (self._kicks.size + 30 * len(target.y)))
            )
        paths, turns = [[start], [start]], _FIRST_TURNS
        while True:
            for path in paths:
                while len(path) <= turns and self._work < _MOST_WORK:
                    path.append(self._turn(path[-1]))
            if self._work >= _MOST_WORK or turns > _MOST_TURNS:
                raise NotConvergedError("the chains that sample the posterior have not mixed")
            points = np.array(paths)[:, 1:]
            later = points[:, turns // 2 :]
            apart = later[0] - later[1]
            lag = max(_lag(apart), _lag(apart @ target.B.T))
            if lag < math.inf and not _drifts(points - target.mode, target.mode):
                break
            turns *= 2
        self.means, self._ends = later.mean(axis=1), [path[-1] for path in paths]
        self._lag, self._draws = 2 * int(lag), 0

    def draw(self) -> FloatArray:
        chain = self._draws % 2
        if self._draws >= 2:
            for _ in range(self._lag):
                self._ends[chain] = self._turn(self._ends[chain])
        self._draws += 1
        return self._ends[chain]

    def _turn(self, w: FloatArray) -> FloatArray:
        B, rng, centre = self._target.B, self._rng, self._walls.centre.copy()
        if self._target.learner.intercept:  # A unit Gaussian about a point with a flat prior is flat too.
            centre[-1] += w[-1] + rng.standard_normal()
        offset, speed, resting = w - centre, rng.standard_normal(len(w)), B @ centre
        position, velocity = np.concatenate([B @ offset, offset]), np.concatenate([B @ speed, speed])
        most = int(_WORK_PER_CALL / (len(position) + 30))
        # With a fixed time, walls can swing a direction to and fro.
        time = _QUARTER_TURN * rng.uniform(0.25, 1.75)
        for _ in range(self._stages):
            walls = self._walls.around(position[: len(B)] + resting, rng) - resting
            bounces = _orbit(position, velocity, self._kicks, walls, time / self._stages, most)
            self._work += bounces * (len(position) + 30) + _WORK_PER_STAGE
            if bounces == most:
                raise NotConvergedError("the posterior is too narrow to be sampled")
        return np.asarray(position[len(B) :] + centre)


def _lag(apart: FloatArray) -> float:
    """The turns after which the difference of two chains has lost its correlation. ∞: they are too short to tell."""
    products = apart @ apart.T
    products /= products.diagonal().mean() or 1.0
    for lag in range(1, len(apart) // 2 + 1):
        if abs((pairs := products.diagonal(lag)).mean()) < _CORRELATION:
            error = math.sqrt(np.square(pairs).mean() * max(1, lag / 2) / len(pairs))
            return lag if error < _CORRELATION else math.inf
    return math.inf


def _drifts(offsets: FloatArray, mode: FloatArray) -> bool:
    """Whether both chains still move together: away from the mode, along it, or in the last coordinate."""
    traces, quarter = (
        np.array([np.square(offsets).sum(axis=2), offsets @ mode, offsets[..., -1]]),
        offsets.shape[1] // 4,
    )
    early, late = traces[..., quarter : 2 * quarter], traces[..., 2 * quarter :]
    return bool(np.any(np.abs(early.mean(axis=(1, 2)) - late.mean(axis=(1, 2))) > late.std(axis=(1, 2))))


class _MarginWalls:
    """y·f ≥ 1, or at T = ∞ y·f ≥ 0. Fields and walls are in units of √T."""

    vary = False

    def __init__(self, target: _Target) -> None:
        self._target, self.centre = target, np.zeros(len(target.mode))
        self._margin = 1 / target.root if target.learner.temperature < math.inf else 0.0
        self._walls = np.where(target.y > 0, [[self._margin], [_NO_WALL]], [[-_NO_WALL], [-self._margin]])

    def start(self) -> FloatArray:
        """Along the mode, as far from the walls as a draw is."""
        target = self._target
        if not self._margin:
            return np.asarray(target.mode * math.sqrt(len(target.mode)) / np.linalg.norm(target.mode))
        slack = min(
            1.0, target.root**2 * np.count_nonzero(target.forces) / (np.abs(target.forces).sum() + 1e-300)
        )
        return np.asarray(
            target.mode * (1 + slack) * self._margin / (target.y * (target.B @ target.mode)).min()
        )

    def around(self, fields: FloatArray, rng: np.random.Generator) -> FloatArray:
        return self._walls


class _LossWalls:
    """Where each example's loss, less its tangent, has risen by T times an exponential number."""

    vary = True

    def __init__(self, target: _Target) -> None:
        self._target, self.centre = target, target.forces @ target.B / target.root
        self._signs = target.learner.loss.signs(target.y)
        self._reach = 40 * target.root * np.linalg.norm(target.B, axis=1)  # No orbit gets further.
        self._penalty = penalty = target.learner.penalty
        if isinstance(penalty, SmoothPenalty):
            self._penalty = penalty._replace(
                address=target.learner.loss.value_address, C=penalty.C * penalty.direction
            )

    def start(self) -> FloatArray:
        return self._target.mode

    def around(self, fields: FloatArray, rng: np.random.Generator) -> FloatArray:
        target, rises = self._target, rng.standard_exponential(len(fields))
        examples = (target.y, self._signs, target.weights, target.forces)
        walls = _slices(self._penalty, *examples, target.root * fields, target.root**2 * rises, self._reach)
        return walls / target.root


def _ramp_cost(penalty: RampPenalty, x: float) -> float:
    beyond = x - min(max(x, -penalty.tube), penalty.tube)
    g = min(max(beyond / (penalty.ridge + 1e-300), penalty.lower), penalty.upper)
    return g * (beyond - penalty.ridge * g / 2)


# C·ℓ at a shortfall. A smooth penalty must have the loss's value in the place of its slope.
_cost = by_kind(_ramp_cost, lambda penalty, x: derivatives(penalty, 1.0, x)[0])


@compiled()
def _slices(
    penalty: Penalty,
    y: FloatArray,
    signs: FloatArray,
    weights: FloatArray,
    forces: FloatArray,
    fields: FloatArray,
    rises: FloatArray,
    reach: FloatArray,
) -> FloatArray:
    """The f below and above each field at which Dᵢ has risen so far, by bisection in the logarithm of the distance."""
    walls = np.empty((2, len(y)))
    for i in range(len(y)):
        height = weights[i] * _cost(penalty, signs[i] * (y[i] - fields[i])) + rises[i]
        for side in range(2):
            distance, factor = (2 * side - 1) * reach[i] * 2.0**-16, 2.0**8
            for _ in range(22):  # to a part in 10⁵
                cost = weights[i] * _cost(penalty, signs[i] * (y[i] - fields[i] - distance))
                distance = distance * factor if cost + forces[i] * distance <= height else distance / factor
                factor = math.sqrt(factor)
            walls[side, i] = fields[i] + distance
    return walls


@compiled(inline=True, inner=True, allocates=False)
def _urgency(field: float, speed: float, wall: float) -> float:
    """1/tan(t/2) at the first t when field·cos t + speed·sin t falls to the wall, or at most 0 if it never does."""
    slack, total = max(field - wall, 0.0), field + wall
    square = speed * speed + total * slack
    root = math.sqrt(max(square, 0.0))
    falling = speed < 0
    ratio = (root - speed if falling else total) / ((slack if falling else speed + root) + 1e-150)
    return ratio if square >= 0 else 0.0


@compiled()
def _orbit(
    position: FloatArray, velocity: FloatArray, kicks: FloatArray, walls: FloatArray, time: float, most: int
) -> int:
    """Move the fields and w about 0 for a time below π, between the lower and upper walls. Returns the bounces."""
    m, urgencies = len(kicks), np.empty(len(kicks))
    lower, upper = walls[0], walls[1]
    for bounces in range(most):
        for i in range(np.uint64(m)):
            below = _urgency(position[i], velocity[i], lower[i])
            above = _urgency(-position[i], -velocity[i], -upper[i])
            urgencies[i] = below if below > above else above
        hit = urgencies.argmax()
        step = min(2 * math.atan2(1.0, urgencies[hit]), time)
        cos, sin = math.cos(step), math.sin(step)
        push = 2 * (velocity[hit] * cos - position[hit] * sin) / kicks[hit, hit] if step < time else 0.0
        kick = kicks[hit]
        for j in range(np.uint64(len(position))):
            moved = position[j] * cos + velocity[j] * sin
            velocity[j] = velocity[j] * cos - position[j] * sin - push * kick[j]
            position[j] = moved
        if step == time:
            return bounces
        time -= step
    return most
