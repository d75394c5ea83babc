"""What few neighbours change in the error rates of a solution: a shift of each Gaussian value."""

import math
from collections.abc import Iterator

import numpy as np

from replica_solver.core._types import FloatArray, IntArray
from replica_solver.model._labels import Labels
from replica_solver.model._penalty import duals
from replica_solver.saddle import _rows as at
from replica_solver.saddle._blending import phased_in
from replica_solver.saddle._solution import Part
from replica_solver.saddle.quadrature._law import FACTOR
from replica_solver.saddle.scores._by_level import level_parts
from replica_solver.saddle.scores.corrections._class_rule import SIGNS, ClassRule, class_rule, weighed
from replica_solver.saddle.scores.corrections._few_neighbours import (
    Shells,
    Terms,
    Transform,
    contact,
    neighbours,
    shells_of,
    transform,
)
from replica_solver.saddle.scores.corrections._scope import scattered_rows

_MANY, FEW = 3.0, 1.5  # neighbours, between which the sum takes over
_ORDER = 18
_BLOCK = 1024  # rows


def error_shifts(part: Part, labels: Labels) -> FloatArray:
    """Of the error, the false negative rate and the false positive rate, for each row."""
    from scipy.special import ndtr

    if error_shifts not in part.kept:  # The sums serve the clean labels too.
        part.kept[error_shifts] = list(_sums(part, ranks=False))
    shifts = np.zeros((3, len(part.rows)))
    for index, blend, rule, sums in part.kept[error_shifts]:
        row, weight = part.rows[index], weighed(part.field, labels, rule.u, rule.width).weight
        gaussian = ndtr(_mean_field(part, at.heads(row), rule.u) / math.exp(row[at.LOG_SIGMA]))
        wrong = blend * SIGNS * (weight @ (gaussian - 0.5 - sums.above_half()))
        shifts[:, index] = wrong.sum(), *wrong / np.maximum(weight.sum(axis=1), 1e-300)
    return shifts


def auc_shifts(part: Part) -> FloatArray:
    """The two inputs of a pair have different neighbours, so their fields are independent."""
    from scipy.special import ndtr

    shifts = np.zeros(len(part.rows))
    for index, blend, rule, sums in _sums(part, ranks=True):
        row, weight = part.rows[index], rule.weight / rule.weight.sum(axis=1, keepdims=True)
        positive, negative = weight @ sums.values
        field = _mean_field(part, at.heads(row) * (np.arange(len(at.heads(row))) > 0), rule.u)
        variance = math.exp(2 * row[at.LOG_SIGMA])
        sigma = math.sqrt(2 * max(variance - row[at.CONSTANT_PART], 1e-14 * variance))
        gaussian = weight[0] @ ndtr(np.subtract.outer(field, field) / sigma) @ weight[1]
        difference = Transform(positive * negative.conj(), sums.step)
        shifts[index] = blend * (0.5 + difference.above_half() - gaussian)
    return shifts


def neighbour_counts(part: Part, ranks: bool = False) -> FloatArray:
    """For each row. What the sum leaves of the scatter is Gaussian, and counts as many. No constant `ranks` inputs."""
    counts, usable, shells = np.full(len(part.rows), math.inf), scattered_rows(part), _shells(part)
    seen = part.seen_examples()
    for start in range(0, len(usable), _BLOCK):
        block = usable[start : start + _BLOCK]
        counts[block] = neighbours(shells, _free_kernel(part, block, ranks), seen[block])
    if len(few := np.flatnonzero(counts < _MANY)) and not ranks:
        rows, parts = part.rows[few], level_parts(part)
        summed = part.system.levels.size[1:] @ parts.h[1:, few] ** 2 * rows[:, at.D] / rows[:, at.SAMPLE]
        counts[few] /= np.clip(summed / (parts.noise[:, few].sum(axis=0) + 1e-300), 1e-9, 1) ** 2
    return counts


def _sums(part: Part, ranks: bool) -> Iterator[tuple[int, float, ClassRule, Transform]]:
    """For each row with few neighbours: its place, the sum's weight against the Gaussian law, the test law, the sum."""
    task, shells, counts = part.problem.task, _shells(part), neighbour_counts(part, ranks)
    for index in np.flatnonzero(counts < _MANY).tolist():
        row = part.rows[index]
        scale = math.exp(row[at.LOG_SIGMA]) / (abs(at.heads(row)[1]) + 1e-300)
        rule = class_rule(part.field, task.labels, task.tested.edges(), scale, _ORDER)
        test = weighed(part.field, task.tested, rule.u, rule.width)
        terms = _terms(part, row, shells, _free_kernel(part, np.array([index]), ranks)[0], rule.u, ranks)
        sums = transform(
            shells, terms, part.field, rule, test.weight.sum(axis=0) > 0, part.system.law.mirrored
        )
        yield index, phased_in(math.log(counts[index]), math.log(_MANY), math.log(FEW)), test, sums


def _shells(part: Part) -> Shells:
    problem, top = part.problem, len(part.problem.kernel_levels.weight) - 1
    return shells_of(problem.learner.kernel, problem.task.inputs.space, problem.scale.N, top)


def _free_kernel(part: Part, indices: IntArray, ranks: bool) -> FloatArray:
    """B = Σ b_l·P_l on the shells, for each of these rows."""
    shells, rows, (weight, _, drive, rest) = _shells(part), part.rows[indices], part.problem.kernel_levels
    drives = np.outer(rows[:, at.SAMPLE] * np.exp(rows[:, at.LOG_C]), drive)
    if part.system.levels.features:
        drives *= part.thinning()[0][: len(weight), indices].T
    if ranks or part.problem.learner.is_balanced:
        drives[:, 0] = 1e100  # The constant stands apart from the sum, as an intercept does.
    free, learnt = weight / (1 + drives), weight * (drives / (1 + drives))
    # The sum of the levels would cancel for a narrow kernel, and k less what is learnt for a wide one.
    total = free.sum(axis=1, keepdims=True)
    is_wide = (total < 0.5 * weight.sum()) & (rest <= 1e-9 * total)
    return np.where(is_wide, free @ shells.polynomials, shells.kernel - learnt @ shells.polynomials)


def _terms(part: Part, row: FloatArray, shells: Shells, B: FloatArray, u: FloatArray, ranks: bool) -> Terms:
    problem, (law, levels, penalty, *_), m = part.problem, part.system, row[at.SAMPLE]
    c, constant = math.exp(row[at.LOG_C]), row[at.CONSTANT_PART]
    h = 1 / (levels.resistance / m + c)
    h_bar, R = levels.share @ h, at.heads(row)
    # Where the levels of an order are learnt unequally, the sum holds the share (1 − c·h̄_k)² of that scatter.
    spreads = (R[levels.orders] / h_bar) ** 2 * (levels.share * (h - h_bar[:, None]) ** 2).sum(axis=1)
    spread = spreads @ (c * h_bar * (2 - c * h_bar))

    # All that acts through other examples counts as far as they are in contact. An intercept needs none.
    through = contact(shells, m * problem.seen_share)
    through_constant = 1.0 if problem.learner.intercept else through
    R = R * np.append(through_constant, np.full(len(R) - 1, through))
    others = max(math.exp(2 * row[at.LOG_SIGMA]) - constant, 0.0)
    pull, variance = np.zeros(len(R)), through**2 * spread
    pull[levels.orders] = c * h_bar * R[levels.orders]
    if ranks:
        pull[0] = 0.0
    elif problem.learner.intercept or problem.learner.is_balanced:
        pull[0], variance = R[0], variance + through_constant**2 * constant

    def dual(y: float, count: float, omega: FloatArray) -> FloatArray:
        if not count:
            return np.zeros(omega.shape)
        factor = count * law.branches[0 if y > 0 else -1, FACTOR]
        return np.reshape(duals(penalty, factor, (1 - y * omega).ravel(), row[at.CHI]), omega.shape)

    shares = np.array(problem.task.teacher.shares)
    polynomials, responses = shells.polynomials[1 : len(shares) + 1], h[1 : len(shares) + 1]
    excess = np.subtract.outer(responses, responses) @ shares / (responses.max() + 1e-300)
    counts = part.system.counts
    unseen = max(1 - problem.seen_share, 0.0)
    return Terms(
        m=m,
        B=through * B + (1 - through) * shells.kernel,
        along=shares @ polynomials,
        across=shares * excess @ polynomials / math.sqrt(shares @ excess**2 + 1e-300),
        field=_mean_field(part, R, u),
        sigma=math.sqrt(through**2 * others + through_constant**2 * constant),
        dual=dual,
        counts=np.vstack([counts, [0.0, unseen]]) if unseen else counts,
        mean=_mean_field(part, pull, u),
        variance=variance,
    )


def _mean_field(part: Part, R: FloatArray, u: FloatArray) -> FloatArray:
    """Σ R_k·ψ_k(u)"""
    beta, before, psi, total = part.system.law.beta, np.zeros(len(u)), np.ones(len(u)), np.full(len(u), R[0])
    for k in range(1, len(R)):
        before, psi = psi, (u * psi - beta[k - 1] * before) / beta[k]
        total += R[k] * psi
    return total
