"""A boundary that levels of infinite drive express, with next to no wrong labels: σ = 0 and the error is 0."""

import math
from functools import lru_cache

import numpy as np

from replica_solver.core._types import FloatArray, IntArray
from replica_solver.model._field_law import FieldLaw
from replica_solver.model._labels import Labels, SignLabels
from replica_solver.model._loss import Loss
from replica_solver.model._penalty import duals
from replica_solver.saddle import _state as at
from replica_solver.saddle._law import END, FIRST, HIGH, LOW, PEAK
from replica_solver.saddle._setting import VANISHING, law_of
from replica_solver.saddle._solution import Part

_TINY = 1e-250  # a slope of the loss below which its tail is continued as an exponential


@lru_cache(maxsize=256)
def _boundary(field: FieldLaw, labels: Labels) -> tuple[FloatArray, float] | None:
    """The R_k of the least polynomial with the sign of the clean labels, and ln P(a label differs from it)."""
    clean = labels.clean()
    if not isinstance(clean, SignLabels):
        return None
    roots = clean.link.crossings(clean.threshold)
    beta = field.recurrence(len(roots) + 1)
    if len(beta) <= len(roots):
        return None
    times_u = np.diag(beta[1:], 1) + np.diag(beta[1:], -1)
    R = np.eye(len(beta))[0] * (
        1 if clean.link(np.array([10.0 + abs(clean.threshold)]))[0] > clean.threshold else -1
    )
    for root in roots:
        R = times_u @ R - root * R
    law, wrong = law_of(field, labels, 1, False), -math.inf
    for first, end, sign in law.branches[:, [FIRST, END, 2]]:
        segments = law.segments[int(first) : int(end)]
        against = (
            sign * (clean.link((segments[:, LOW] + segments[:, HIGH]) / 2) - clean.threshold - 1e-15) < 0
        )
        wrong = max(wrong, segments[against, PEAK].max(initial=-math.inf))
    return np.where(np.abs(R) > 1e-9, R, 0.0), wrong


def separating_field(field: FieldLaw, labels: Labels, free: IntArray, rarest: float) -> FloatArray | None:
    """That polynomial, if the `free` orders express it and wrong labels are rarer than e^rarest."""
    found = _boundary(field, labels) if len(free) and not labels.flip else None
    if found is None or found[1] > rarest or not set(np.flatnonzero(found[0])) <= set(free):
        return None
    return found[0]


def perfect_field(part: Part) -> bool:
    """Fill the rows and return True if the teacher is learnt exactly."""
    solver, levels = part.solver, part.system.levels
    loss, labels = solver.learner.loss, solver.task.labels
    if not loss.fades or solver.needs_overlap:
        return False
    free = levels.orders[levels.share[:, levels.resistance > VANISHING**0.5].sum(axis=1) == 0]
    R = separating_field(part.field, labels, free, -60 if solver.penalty.is_sparse else -150)
    if R is None:
        return False
    weight, size, _, rest = solver.setting.spectrum
    rows, chi = part.rows, rest + weight[size > 0].sum()
    rows[:, at.LOG_SIGMA :] = 0.0
    rows[:, at.LOG_SIGMA], rows[:, at.CHI] = math.log(VANISHING), chi
    at.heads(rows)[:, : np.flatnonzero(R)[-1] + 1] = np.trim_zeros(R, "b")
    part.perfect, part.gain = True, _gain(labels, loss, solver.C, chi)
    return True


def _gain(labels: Labels, loss: Loss, C: float, chi: float) -> float:
    """F pushes the gap's edge to where the loss is flat, or to where its slope balances the wrong labels."""
    low, high = labels.excluded or (0.0, 0.0)
    gap = (high - low) / 2
    if gap == 0:
        return math.inf
    if loss.derivatives is None:
        return 1 / gap
    from scipy import optimize, special

    derivatives = loss.derivatives
    end = math.exp(optimize.bisect(lambda x: _TINY + derivatives(math.exp(x))[0], -30, 700, xtol=1e-15))
    slope, curvature = derivatives(end * (1 - 1e-12))
    if curvature > -1e6 * slope:  # The loss ends here, rather than fading.
        return end / gap
    if labels == labels.clean():
        return math.inf
    penalty, (nodes, weights) = loss.penalty(C), special.roots_laguerre(60)

    def log_pull(R: float, sign: float, decay: float) -> float:
        """ln ∫ |v|·g(Rv)·p(v) dv for v = y·u of one sign, where the integrand falls from the edge at this rate."""
        size = gap + nodes / decay
        margins = sign * R * size
        log_g = np.log(duals(penalty, 1.0, 1 - np.minimum(margins, end), chi))
        log_g += np.maximum(margins - end, 0) * curvature / slope
        log_weight = labels.branches()[0].log_weight(low + gap + sign * size, FieldLaw().log_density)
        return float(special.logsumexp(np.log(weights * size / decay) + nodes + log_g + log_weight))

    near = labels.branches()[0].log_weight(low - np.array([0, 1e-6]), FieldLaw().log_density)

    def imbalance(log_R: float) -> float:
        R = math.exp(log_R)
        return log_pull(R, 1, gap - R * curvature / slope) - log_pull(R, -1, (near[0] - near[1]) * 1e6)

    return math.exp(optimize.brentq(imbalance, math.log(10 / gap), 300, xtol=1e-14))
