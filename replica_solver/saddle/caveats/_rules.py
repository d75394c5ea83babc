"""Which caveats apply at which points."""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np

from replica_solver.core._types import FloatArray
from replica_solver.model._field_law import FieldLaw
from replica_solver.saddle import _rows as at
from replica_solver.saddle._expansion import ROUNDING
from replica_solver.saddle._problem import Problem
from replica_solver.saddle._solution import Part, Solution
from replica_solver.saddle.caveats import _kinds as kinds
from replica_solver.saddle.caveats._kinds import Caveat
from replica_solver.saddle.caveats._tails import (
    feature_kurtosis,
    of_the_field,
    of_the_length,
    teacher_moments,
)
from replica_solver.saddle.limits._capacity import capacities, features, transition_width
from replica_solver.saddle.quadrature._law import FACTOR, MASS
from replica_solver.saddle.scores._by_level import level_parts
from replica_solver.saddle.scores._observables import scatter
from replica_solver.saddle.scores._targets import saddle_clean_error
from replica_solver.saddle.scores.corrections._least_squares import growth
from replica_solver.saddle.scores.corrections._neighbour_scores import FEW, neighbour_counts
from replica_solver.saddle.scores.corrections._scope import (
    follows_least_squares,
    follows_modes,
    follows_neighbours,
    has_gaussian_features,
    may_have_few_neighbours,
)
from replica_solver.saddle.solve._balance import excess_response

_SMALLEST_N = 8
_FEWEST_OF_A_CLASS, _FEWEST_TARGETS = 3, 7
_FEWEST_FREE = 3  # examples on the margin that keep an intercept in place
_HEAVY_CONSTANT = 0.1  # its share of σ²
# Each of these pairs is for real targets, and for labels.
_FEWEST_FEATURES = (32, 10)
_DISTINCT = (32, 16)  # possible inputs for each example, below which they repeat
# The largest share of σ² in one direction or along the teacher, without and with the correction for few modes
_ONE_MODE, _ONE_CORRECTED_MODE = 0.07, 0.4
# The share of a squared error that the teacher's direction may add, if it is such a mode and otherwise
_ADDED = (0.025, 0.1)
_SKEWNESS = 0.2  # An error rate then moves by about a tenth of this.
_NEAREST_ONLY = 0.02  # neighbours, below which the Gaussian error is too high by a quarter
# The first-order share by which the peak raises a squared error, from which the caveat is given, and is grave
_PEAK, _CORRECTED_PEAK = (0.03, 0.3), (0.15, 0.6)
_CUT = 1e-4  # the share of E f² that the last orders may have
_RARE_PULL = 1e-4  # the share of the examples outside a tube
_NEAR = 4.0  # widths of the transition at the capacity
_RARE_CONFLICT = 2e-4  # in one training set, so that 50 runs meet one once in a hundred times


def caveats(problem: Problem, solution: Solution | None, samples: FloatArray) -> dict[Caveat, Any]:
    """Each kind that applies, with where. Without a solution, those that depend on the sizes alone."""
    found: dict[Caveat, Any] = {}
    for caveat, where in _of_problem(problem, solution, samples):
        if where is True or (where is not False and where.any()):
            found[caveat] = found.get(caveat, False) | where
    return found


def _of_problem(
    problem: Problem, solution: Solution | None, samples: FloatArray
) -> Iterator[tuple[Caveat, Any]]:
    N = problem.scale.N
    if N:
        most = problem.task.inputs.distinct(N) / _DISTINCT[problem.task.labels.are_classes]
        yield kinds.REPEATS, samples > most
    yield from of_the_length(problem, solution)
    if solution is None:
        yield kinds.FEW_MODES, (N or math.inf) < _SMALLEST_N
        return
    if not problem.task.teacher.is_linear and any(len(part.system.law.beta) > 2 for part in solution.plain):
        yield kinds.NONLINEAR_TEACHER, solution.mean(_higher_share, plain=True) > 0.02
    if N:
        yield from _at_finite_N(problem, solution, samples, N)
        return
    yield kinds.FAR_LIMIT, not problem.has_drive
    if math.isfinite(problem.penalty.bound) and problem.has_infinite_drive:
        yield kinds.FAR_LIMIT, (solution.mean(_constant_at_large_N, plain=True) > 1) & (samples > 0)
        if len(problem.penalty.edges) == 2:
            yield kinds.FAR_LIMIT, solution.mean(_few_pull, plain=True) > 0


def _at_finite_N(
    problem: Problem, solution: Solution, samples: FloatArray, N: int
) -> Iterator[tuple[Caveat, Any]]:
    orders, distinct = problem.levels().orders, problem.task.inputs.distinct(N)
    if len(orders) and orders[-1] >= max(problem.task.inputs.highest_order - 1, 2):
        yield kinds.HIGH_ORDERS, solution.mean(_highest_share, plain=True) > _CUT
    if (repeated := samples > distinct / 4).any():  # The machine then knows many inputs by heart, if it can.
        yield kinds.REPEATS.grave, repeated & (solution.mean(Part.free_examples, plain=True) > distinct / 4)
    yield from of_the_field(problem, solution, N)
    if problem.levels().size[0]:
        seen = samples * problem.seen_share
        yield kinds.FEW_EXAMPLES, (seen < solution.mean(_fewest_examples, plain=True)) & (samples > 0)
    if drawn := problem.levels().features:
        fewest = _FEWEST_FEATURES[problem.task.labels.are_classes]
        yield kinds.FEW_FEATURES, drawn.number < max(fewest, feature_kurtosis(problem.learner.kernel))
    yield kinds.FEW_MODES, _has_few_modes(problem, solution, N)
    if may_have_few_neighbours(problem) and not follows_neighbours(problem):
        count = solution.mean(neighbour_counts, plain=True)
        yield kinds.FEW_NEIGHBOURS, count < FEW
        yield kinds.FEW_NEIGHBOURS.grave, count < _NEAREST_ONLY
    yield from _of_the_constant(problem, solution, samples)
    if not (problem.learner.loss.fades or problem.is_finite_at_peak):  # Else it does not interpolate.
        yield from _of_the_peak(problem, solution)
    if problem.learner.intercept and not problem.penalty.is_hard:
        # A pair that no f fits pulls on the intercept with about C, and all other examples with √m.
        yield kinds.REPEATS, _opposites(problem, samples) * np.minimum(problem.C**2, 20 * samples) > samples
    if problem.penalty.is_hard or problem.needs_overlap:
        yield from _of_separability(problem, solution, samples)


def _has_few_modes(problem: Problem, solution: Solution, N: int) -> Any:
    """A squared error takes only the field's variance, unless a link ties the residual to the teacher's direction."""
    labels = problem.task.labels
    if not labels.are_classes and not labels.weighs_tails:
        return False
    if N < _SMALLEST_N and not has_gaussian_features(problem):
        return True
    if not labels.are_classes:
        if _teacher_direction(problem).max() < 1e-3:
            return False
        allowed = np.where(solution.mean(_along_the_teacher, plain=True) > _ONE_MODE, *_ADDED)
        return solution.mean(_added_along, plain=True) > allowed
    has_gap = labels.excluded is not None and (
        labels.excluded[0] < labels.excluded[1] or labels.included[1] < math.inf
    )
    most = _ONE_CORRECTED_MODE if follows_modes(problem) and not has_gap else _ONE_MODE
    few = solution.mean(_inverse_modes, plain=True) > most
    if _teacher_direction(problem).max() > most:
        few |= solution.mean(_along_the_teacher, plain=True) > most
    return few


def _of_the_constant(
    problem: Problem, solution: Solution, samples: FloatArray
) -> Iterator[tuple[Caveat, Any]]:
    learner = problem.learner
    yield kinds.LOOSE_CONSTANT, solution.in_regime(at.UNAVERAGED)
    if learner.is_balanced:
        yield kinds.LOOSE_CONSTANT, solution.mean(excess_response, plain=True) > 0.3
    if math.isinf(problem.penalty.bound):
        return
    if any(part.has_regimes for part in solution.plain):
        yield kinds.CONSTANT_MACHINE, solution.mean(_is_constant, plain=True) > 0
    if learner.bootstrap or (learner.has_features and learner.ensemble > 1):
        # ξ knows neither the steps of the bootstrap's counts, nor that the members' constants differ.
        yield kinds.LOOSE_CONSTANT, solution.mean(Part.constant_share, plain=True) > 0.5
    if learner.is_balanced and problem.penalty.corners:  # Every run then ties, as at ξ = 0.
        is_heavy = learner.intercept | (solution.mean(Part.constant_share, plain=True) > _HEAVY_CONSTANT)
        is_loose = solution.mean(Part.free_examples, plain=True) < _FEWEST_FREE
        yield kinds.LOOSE_CONSTANT, is_heavy & is_loose & (samples > 0)


def _of_the_peak(problem: Problem, solution: Solution) -> Iterator[tuple[Caveat, Any]]:
    """Close to it, rare runs decide the mean."""
    yield kinds.NEAR_PEAK, solution.in_regime(at.PEAK)
    if problem.task.labels.are_classes:
        yield kinds.NEAR_PEAK, solution.mean(_room_to_peak, plain=True) < 2
    elif problem.learner.is_random:
        yield kinds.NEAR_PEAK, solution.mean(_room_to_peak, plain=True) < 20
    elif (near := solution.mean(_room_to_peak, plain=True) < 40).any():
        rise = solution.mean(_rise_to_peak, plain=True) * near
        is_gaussian = problem.task.inputs.are_gaussian_along(problem.task.teacher)
        doubtful, grave = _CORRECTED_PEAK if is_gaussian and follows_least_squares(problem) else _PEAK
        yield kinds.NEAR_PEAK, rise > doubtful
        yield kinds.NEAR_PEAK.grave, rise > grave


def _of_separability(
    problem: Problem, solution: Solution, samples: FloatArray
) -> Iterator[tuple[Caveat, Any]]:
    """One run without a machine spoils a mean. Where the theory has none, it need only be right of most runs."""
    if problem.penalty.is_hard and samples.max() ** 2 > 1e-6 * problem.task.inputs.distinct(
        problem.scale.N or 0
    ):
        pairs = _conflicts(problem, samples) + _opposites(problem, samples)
        pairs = np.where(solution.in_regime(at.INSEPARABLE), 0.0, pairs)
        yield kinds.REPEATS, pairs > _RARE_CONFLICT
        yield kinds.REPEATS.grave, pairs > math.log(2)  # Most training sets then have no hard margin.
    count = features(problem)
    # Even random labels are separable well below Cover's capacity.
    if count and (may_fail := samples > 2 * count * math.exp(-_NEAR / math.sqrt(2 * count))).any():
        reach = np.exp(np.where(solution.solved(), _NEAR, 1.5) * min(transition_width(problem), 1))
        lowest, highest = min(capacities(problem)), max(capacities(problem))
        yield kinds.NEAR_CAPACITY, may_fail & (samples * reach > lowest) & (samples < highest * reach)


def _fewest_examples(part: Part) -> FloatArray:
    """The mean target, or the classes' counts, move the machine's constant as far as it is learnt.

    A count has the skewness (1 − 2P)/√(m·P·(1 − P)), which a weight on the rare class passes on.
    """
    if not part.problem.task.labels.are_classes:
        return np.asarray(_FEWEST_TARGETS * part.learnt()[0])
    law = part.system.law
    P, factors = law.rarest_share, law.branches[np.argsort(law.branches[:, MASS]), FACTOR]
    counts_matter = part.system.balanced | (part.constant_share() > _HEAVY_CONSTANT)
    skewed = (factors[0] > 1.5 * factors[-1]) * (1 - 2 * P) ** 2 / (P * (1 - P) * _SKEWNESS**2)
    return np.asarray(np.maximum(_FEWEST_OF_A_CLASS / np.where(counts_matter, P, 1), skewed))


def _inverse_modes(part: Part) -> FloatArray:
    """Without the constant's mode, over which the theory averages where that matters."""
    rows = part.rows
    if part.problem.has_own_scatter:
        parts, size = level_parts(part), part.system.levels.size[1:, None]
        shares = parts.noise[1:] / (parts.noise.sum(axis=0) + parts.dispersion + 1e-300)
        return np.asarray((shares**2 / np.where(size > 0, size, math.inf)).sum(axis=0))
    others, square = rows[:, at.CONCENTRATION] - rows[:, at.CONSTANT_PART] ** 2, scatter(part) ** 4
    return np.asarray(others * (square > 0) / (square + 1e-300))


def _is_constant(part: Part) -> FloatArray:
    R = np.abs(at.heads(part.rows))
    return np.asarray(part.in_regime(at.NO_SCATTER) & (R[:, 1:].max(axis=1) < ROUNDING * R[:, 0]), float)


def _few_pull(part: Part) -> FloatArray:
    """Whether so few examples pull on a machine that is not 0. No practical sample then comes near the limit."""
    pulled = np.abs(at.heads(part.rows)).max(axis=1) > 1e-9
    few = part.rows[:, at.D] < _RARE_PULL * part.system.penalty.bound**2
    return np.asarray(few & pulled & (not part.perfect), float)


@lru_cache(maxsize=256)
def _teacher_direction(problem: Problem) -> FloatArray:
    """τ_l/n_l on each level: the share of its noise that lies along the teacher."""
    shares, direction = problem.task.teacher.shares, np.zeros(len(problem.levels().size))
    direction[1 : len(shares) + 1] = shares / np.maximum(problem.kernel_levels.size[1 : len(shares) + 1], 1)
    return direction


def _along_the_teacher(part: Part) -> FloatArray:
    """Σ d·h_l·b_l·τ_l/n_l over σ². Within a run that part of the scatter only changes R, and costs no errors."""
    rows, direction = part.rows, _teacher_direction(part.problem)
    noise = part.system.levels.size * direction @ part.learnt() ** 2 * rows[:, at.D] / rows[:, at.SAMPLE]
    return np.asarray(
        noise * (scatter(part) > 0) / (np.exp(2 * (rows[:, at.LOG_SIGMA] + rows[:, at.LOG_C])) + 1e-300)
    )


def _added_along(part: Part) -> FloatArray:
    """The share of a squared error that is added if the teacher's direction has E[u²·g²] and E[u²·g′] for d and c."""
    direction, (c, d) = _teacher_direction(part.problem), teacher_moments(part)
    learnt = direction @ part.learnt() / direction.sum()
    added = _along_the_teacher(part) * scatter(part) ** 2 * (d / (1 - learnt + learnt * c + 1e-150) ** 2 - 1)
    return np.asarray(added / (saddle_clean_error(part) + part.system.law.noise_variance + 1e-300))


def _highest_share(part: Part) -> FloatArray:
    """Of the last two orders that can be solved for, in E f²."""
    squares = at.heads(part.rows) ** 2
    last = squares[:, part.problem.task.inputs.highest_order - 1 :]
    return np.asarray(last.sum(axis=1) / (squares.sum(axis=1) + np.exp(2 * part.rows[:, at.LOG_SIGMA])))


def _higher_share(part: Part) -> FloatArray:
    return np.asarray(part.rows[:, at.HIGHER_PART] * np.exp(-2 * part.rows[:, at.LOG_SIGMA]))


def _constant_at_large_N(part: Part) -> FloatArray:
    """A level of infinite drive adds d/(c²·m) to σ². This is its share of q, at 1,000 examples per unit of α."""
    rows = part.rows
    q = (at.heads(rows) ** 2).sum(axis=1) + np.exp(2 * rows[:, at.LOG_SIGMA])
    return np.asarray(
        rows[:, at.D] / np.maximum(1e3 * rows[:, at.SAMPLE] * q * np.exp(2 * rows[:, at.LOG_C]), 1e-280)
    )


def _room_to_peak(part: Part) -> FloatArray:
    """m − Σ n_l·(c·h_l)², which is |m − features| close to the peak. Far below the peak it does not count.

    Here m counts the examples that a machine sees, and random features add their gain to the sum.
    """
    levels, sample, shares = part.system.levels, part.rows[:, at.SAMPLE], part.learnt()
    m, learnt = part.seen_examples(), levels.size @ shares**2
    if levels.features:
        s, nu, _ = part.thinning()
        undriven = levels.rest * s[-1] * sample * np.exp(part.rows[:, at.LOG_C])
        learnt += levels.size @ (nu * shares * (1 - shares)) + nu[-1] * undriven
    return np.where(learnt > m / 2, m - learnt, math.inf)


def _rise_to_peak(part: Part) -> FloatArray:
    """Without noise, least squares has no peak."""
    return np.asarray(np.abs(growth(part, saddle_clean_error(part))).min(axis=0))


def _conflicts(problem: Problem, samples: FloatArray) -> FloatArray:
    """The expected number of pairs of equal inputs with different labels."""
    labels, distinct = problem.task.labels, problem.task.inputs.distinct(problem.scale.N or 0)
    if labels.is_clean:
        return 0 * samples
    field = problem.fields[0]
    u = (np.arange(-200, 201) + field.phase) * max(field.step, 0.03)
    u = u[np.abs(u) <= field.limit]
    total = np.exp(field.log_density(u) - (peak := field.log_density(u).max())).sum()
    if labels.excluded:
        u = u[(u < labels.excluded[0]) | (u > labels.excluded[1])]
    positive, negative = (
        np.exp(branch.log_weight(u, field.log_density) - peak) / total for branch in labels.branches()
    )
    both = positive + negative + 1e-300
    return np.asarray(
        samples**2 / distinct * (positive * negative / both).sum() / max(both.sum(), 1e-30) ** 2
    )


def _opposites(problem: Problem, samples: FloatArray) -> FloatArray:
    """About the number of pairs x and −x whose labels an odd or an even kernel cannot fit."""
    task, weight = problem.task, problem.kernel_levels.weight
    odd_kernel, even_kernel = not weight[2::2].any(), not weight[1::2].any()
    odd_task = not any(task.teacher.shares[1::2]) and task.labels.is_symmetric(FieldLaw())
    fits = task.labels.is_clean and (odd_task if odd_kernel else not any(task.teacher.shares[::2]))
    # Of a linear machine's inputs the capacity takes account, wherever they lie.
    if fits or not weight[2:].any() or problem.kernel_levels.rest or not (odd_kernel or even_kernel):
        return 0 * samples
    return np.asarray(samples**2 / task.inputs.distinct(problem.scale.N or 0) / 8)
