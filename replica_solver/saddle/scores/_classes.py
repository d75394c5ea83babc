"""Labels are judged by the share that the sign of f gets wrong."""

import math
from typing import Any

import numpy as np

from replica_solver.core._types import FloatArray, IntArray
from replica_solver.model._field_law import FieldLaw
from replica_solver.model._gaussian import normal_densities
from replica_solver.model._labels import Labels, NoiseMixture
from replica_solver.saddle import _state as at
from replica_solver.saddle._averages import branch_nodes, misranked
from replica_solver.saddle._equations import workspace
from replica_solver.saddle._law import MASS, Law
from replica_solver.saddle._observables import (
    ROUNDING,
    left_above,
    log_above,
    scatter,
    settled,
    support_fraction,
)
from replica_solver.saddle._posed import Posed
from replica_solver.saddle._solution import Part, Solution
from replica_solver.saddle.limits._perfect import ExactField, field_of_boundary
from replica_solver.saddle.numerics._gaussian_rule import gaussian_rule
from replica_solver.saddle.numerics._interpolation import interpolated
from replica_solver.saddle.numerics._nodes import WEIGHT, U
from replica_solver.saddle.scores._scores import Scores


class ClassScores(Scores):
    worst, goes_by_sign, peak_room = 0.5, True, 2.5

    def errors(self, solution: Solution, clean: bool) -> tuple[FloatArray, FloatArray]:
        against = solution.labels.clean() if clean and not solution.labels.is_clean else None
        logs = solution.log_mean(lambda part: _log_sum(_log_errors(part, against)))
        logs[solution.peak] = -math.log(2)
        return np.exp(logs), logs

    def badness(self, solution: Solution) -> FloatArray:
        clean = super().badness(solution)
        if solution.labels.is_clean:
            return clean
        return self.errors(solution, False)[1] + 1e-3 * np.arcsinh(np.maximum(clean, -1e300))

    def own_columns(self, solution: Solution, name: str) -> dict[str, Any]:
        if name == "auc":
            return {name: np.where(solution.peak, 0.5, solution.mean(_auc))}
        negative, positive = np.where(solution.peak, 0.5, solution.mean(_rates) * np.ones((2, 1)))
        return {
            "false_positive_rate": positive,
            "false_negative_rate": negative,
            "balanced_error": (positive + negative) / 2,
        }

    def training_error(self, part: Part) -> FloatArray:
        # The law ends where u has a probability of 1e-16, and a wrong label beyond that may be all that counts.
        share = left_above(part, 1.0)
        return np.where((share < 1e-15) | part.perfect, 0.0, share)

    def support_fraction(self, part: Part) -> FloatArray:
        """Inside the margin, for a loss under which every example has weight."""
        return support_fraction(part, part.system.penalty.idle or (-math.inf, 0.0))

    def survival(self, part: Part, level: float) -> FloatArray:
        return left_above(part, level)

    def rarest_share(self, law: Law) -> float:
        return 0.5 if law.mirrored else float(law.branches[:, MASS].min())

    def exact_field(self, part: Part, free: IntArray) -> ExactField:
        return field_of_boundary(part, free)

    def least_error(self, posed: Posed, field: FieldLaw) -> float:
        """E min_y P(y | u)"""
        law, labels = posed.law(field, False), posed.task.labels
        work, total = workspace(law, posed.levels(False)), 0.0
        for index in range(2):
            count = branch_nodes(
                law, index, np.zeros(at.FIELD + 2 * len(law.beta)), 0.0, np.empty((0, 3)), work
            )
            u = work.nodes[U, :count]
            logs = [branch.log_weight(u, field.log_density) for branch in labels.branches()]
            total += float(work.nodes[WEIGHT, :count] @ np.heaviside(logs[1 - index] - logs[index], 0.5))
        return total

    def information(self, labels: Labels, noise: NoiseMixture, Q: float, unknown: float) -> float:
        from scipy.special import ndtr

        widths = np.sqrt(unknown + noise.variances)
        v, weights = gaussian_rule(-noise.threshold, math.sqrt(Q), widths)
        z, trust = np.abs(v[:, None]) / widths, 1 - 2 * labels.flip
        rarer = labels.flip + trust * ndtr(-z) @ noise.shares
        slope = trust * normal_densities(z) @ (noise.shares / widths)
        return float(weights @ (slope * slope / np.maximum(rarer * (1 - rarer), 1e-300)))

    def bayes_errors(
        self, labels: Labels, noise: NoiseMixture, Q: float, unknown: float
    ) -> tuple[float, float]:
        clean = _wrong_side(NoiseMixture(noise.threshold, np.zeros(1), np.ones(1)), Q, unknown)
        return labels.flip + (1 - 2 * labels.flip) * _wrong_side(noise, Q, unknown), clean


def _log_errors(part: Part, labels: Labels | None = None) -> FloatArray:
    """ln P(wrong, and the branch). By default against the task's own labels. A machine f = 0 guesses."""
    if labels in part.kept:
        return part.kept[labels]
    solver, law = part.solver, part.system.law
    law = solver.law(part.field, law.mirrored, labels) if labels else law
    logs = log_above(part, law, 0.0)
    if len(law.beta) > 2 and (logs.max(axis=0) < -25).any():  # A curved F may change its sign far out in u.
        logs = log_above(part, solver.law(part.field, law.mirrored, labels, far=True), 0.0)
    if part.limits is not None or not len(part.system.levels.orders):
        if (labels or solver.task.labels).is_clean:
            logs[(logs < math.log(ROUNDING)) & (scatter(part) == 0)] = -math.inf
        blank = ~settled(part, at.heads(part.rows).T).any(axis=0) & ~np.isnan(logs[0])
        with np.errstate(divide="ignore"):
            logs[:, blank] = np.log(law.branches[:, MASS, None] / 2)
    part.kept[labels] = logs
    return logs


def _log_sum(logs: FloatArray) -> FloatArray:
    if len(logs) == 1:
        return np.array(logs[0])
    with np.errstate(invalid="ignore"):
        return np.asarray(np.logaddexp(*logs))


def _rates(part: Part) -> FloatArray:
    """The false negative and the false positive rate."""
    rates = np.exp(_log_errors(part)) / part.system.law.branches[:, MASS, None]
    return np.array([rates.mean(axis=0)] * 2) if part.is_halved else rates


def _auc(part: Part) -> FloatArray:
    """A run's own constant does not change its ranking, so its part of σ² is left out."""
    rows, law = part.rows, part.system.law
    variance = np.exp(2 * rows[:, at.LOG_SIGMA])
    sigmas = np.sqrt(2 * np.maximum(variance - rows[:, at.CONSTANT_PART], 1e-14 * variance))
    edges, work = np.array(sorted(set(part.solver.task.labels.edges())), float), workspace(*part.system[:2])

    def at_angles(angles: FloatArray) -> FloatArray:
        """A straight F ranks by the ratio of its slope to σ alone."""
        straight = np.zeros((len(angles), rows.shape[1]))
        at.heads(straight)[:, 1] = np.sin(angles)
        return misranked(law, straight, np.cos(angles), edges, work)

    missed = interpolated(at_angles, np.arctan2(at.heads(rows)[:, 1], sigmas)) if len(law.beta) == 2 else None
    return 1 - settled(part, misranked(law, rows, sigmas, edges, work) if missed is None else missed)


def _wrong_side(noise: NoiseMixture, Q: float, unknown: float) -> float:
    """E min_y Z_y before flips."""
    from scipy.special import ndtr

    if not (widths := np.sqrt(unknown + noise.variances)).any():
        return 0.0
    v, weights = gaussian_rule(-noise.threshold, math.sqrt(Q), widths)
    return float(weights @ ndtr(-np.abs(v[:, None]) / widths) @ noise.shares)
