"""The caveats of what the theory takes as fixed or Gaussian: an input's length, the teacher's field, a feature."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.polynomial.hermite_e import hermeval, hermevander

from replica_solver.core._types import FloatArray
from replica_solver.model._gaussian import normal_densities
from replica_solver.model._kernel import Kernel
from replica_solver.model._penalty import gaussian_averages
from replica_solver.saddle import _rows as at
from replica_solver.saddle._problem import Problem
from replica_solver.saddle._solution import Part, Solution
from replica_solver.saddle.caveats import _kinds as kinds
from replica_solver.saddle.caveats._kinds import Caveat
from replica_solver.saddle.quadrature._law import MASS, NOISE

_STEADY_NORM = 400  # The varying length of Gaussian inputs costs up to 8/N of the error.
_TAILS = 0.02  # the share of a squared error by which the field's kurtosis may change it
_U = np.linspace(-8, 8, 161)
_GAUSSIAN = np.exp(-_U * _U / 2) / np.exp(-_U * _U / 2).sum()


def of_the_length(problem: Problem, solution: Solution | None) -> Iterator[tuple[Caveat, Any]]:
    inputs, kernel, N = problem.task.inputs, problem.learner.kernel, problem.scale.N
    if not N or inputs.has_exact_levels(kernel):
        return
    if N < _STEADY_NORM:
        yield kinds.VARYING_NORM, True
    elif solution is not None:
        added = inputs.stretching(kernel) / N * solution.mean(_size_against_scatter, plain=True)
        yield kinds.VARYING_NORM, added > _TAILS


def of_the_field(problem: Problem, solution: Solution, N: int) -> Iterator[tuple[Caveat, Any]]:
    task = problem.task
    if task.teacher.is_linear or task.inputs.are_gaussian_along(task.teacher):
        return
    if task.labels.weighs_tails:
        yield kinds.NONLINEAR_TEACHER, solution.mean(_change_of_square, plain=True) > _TAILS * N
    elif N < _STEADY_NORM and (kurtosis := task.inputs.kurtosis(task.teacher)) > 0:
        yield (
            kinds.NONLINEAR_TEACHER,
            kurtosis / 24 * solution.mean(_shift_of_error, plain=True) > kinds.ALLOWED,
        )


def feature_kurtosis(kernel: Kernel) -> float:
    """E φ⁴/(E φ²)². With fewer features, not even K(x, x) is near its mean."""
    values = kernel.feature(_U, np.ones(len(_U)))
    squares = np.square(values / np.abs(values).max())
    return float(_GAUSSIAN @ squares**2 / (_GAUSSIAN @ squares) ** 2)


def teacher_moments(part: Part) -> FloatArray:
    """E[u²·g′]/c and E[u²·g²]/d of each row, for real targets."""
    (law, _, penalty, *_), rows = part.system, part.rows
    x = _left_of_target(part)
    ones, variance = np.ones(x.shape), np.exp(2 * rows[:, at.LOG_SIGMA, None])
    moments = np.zeros((x.size, 2))
    for noise, mass in law.branches[:, [NOISE, MASS]]:
        given = ones, x, ones * np.sqrt(variance + noise), ones * rows[:, at.CHI, None]
        moments += mass * gaussian_averages(penalty, *(each.ravel() for each in given))[:, 1:3]
    by_u = moments.T.reshape(2, *x.shape)
    return np.asarray(by_u @ (_GAUSSIAN * _U * _U) / (by_u @ _GAUSSIAN + 1e-300))


def _left_of_target(part: Part) -> FloatArray:
    target = part.problem.task.labels.target
    return np.asarray((target(_U) if target else 0) - _gaussian_field(part, _U))


def _size_against_scatter(part: Part) -> FloatArray:
    """The square of what the inputs' length scales, which is F but for an intercept, over σ² and the noise."""
    size = (at.heads(part.rows)[:, int(part.problem.learner.intercept) :] ** 2).sum(axis=1)
    return np.asarray(size / _scatter_and_noise(part))


def _scatter_and_noise(part: Part) -> FloatArray:
    return np.asarray(np.exp(2 * part.rows[:, at.LOG_SIGMA]) + part.system.law.noise_variance)


def _change_of_square(part: Part) -> FloatArray:
    """N times the share by which a squared error may be off, where x(u) is what F leaves of the target.

    By Edgeworth's series a kurtosis κ changes it by κ·E[He₄·x²]/24. And ψ_2(u) has a share of about 6/N, times the
    teacher's nonlinear share, on the teacher's own levels, where the machine learns it.
    """
    task, shares = part.problem.task, np.array(part.problem.task.teacher.shares)
    left = _left_of_target(part)
    error = left**2 @ _GAUSSIAN + _scatter_and_noise(part)
    tails = task.inputs.kurtosis(task.teacher) * left**2 @ (hermeval(_U, (0, 0, 0, 0, 1)) * _GAUSSIAN) / 24
    learnt = shares @ (1 - (1 - part.learnt()[1 : len(shares) + 1]) ** 2)
    leak = 6 * (1 - shares[0]) * learnt * (left @ ((_U * _U - 1) * _GAUSSIAN)) ** 2 / 2
    return np.asarray((np.abs(tails) + leak) / (error + 1e-20))


def _shift_of_error(part: Part) -> FloatArray:
    """N times the change of an error rate by a kurtosis of 24/N, which moves He₃·φ/N of u inwards across an edge.

    That counts as far as the machine prefers one class there.
    """
    from scipy.special import erf

    u = np.array(sorted(set(part.problem.task.labels.edges())))
    preference = erf(_gaussian_field(part, u) / (math.sqrt(2) * np.exp(part.rows[:, at.LOG_SIGMA, None])))
    return np.asarray(np.abs(preference) @ np.abs(hermeval(u, (0, 0, 0, 1)) * normal_densities(u)))


def _gaussian_field(part: Part, u: FloatArray) -> FloatArray:
    """F(u), with a row for each of the part's."""
    R = at.heads(part.rows)
    return np.asarray(
        R @ (hermevander(u, R.shape[1] - 1) / np.cumprod(np.sqrt(np.arange(R.shape[1]).clip(1)))).T
    )
