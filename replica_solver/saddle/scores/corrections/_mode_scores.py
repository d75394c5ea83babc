"""The error rates of a solution on Gaussian features, with the field that its modes give."""

import math
from collections.abc import Callable

import numpy as np

from replica_solver.core._types import FloatArray
from replica_solver.model._field_law import FieldLaw
from replica_solver.model._labels import Labels
from replica_solver.saddle import _rows as at
from replica_solver.saddle._blending import onto_grid
from replica_solver.saddle._solution import Part
from replica_solver.saddle.scores._by_level import level_parts
from replica_solver.saddle.scores.corrections._class_rule import (
    SIGNS,
    ClassRule,
    class_rule,
    graded_nodes,
)
from replica_solver.saddle.scores.corrections._few_modes import Modes, log_wrong, modes_of
from replica_solver.saddle.scores.corrections._scope import scattered_rows

_ORDER = 28
_MISSED = 0.3  # in the logarithm. A larger difference comes from a Gaussian tail that is far steeper than the true one.


def log_errors(part: Part, labels: Labels, gaussian: FloatArray) -> FloatArray:
    """ln P(wrong, and the branch) for each branch and row, in place of these values of the Gaussian field."""

    def of_branches(modes: Modes) -> list[tuple[float, float]]:
        rule = _rule(part.field, labels, modes)
        return [
            _log_errors(modes, rule.u, *each)
            for each in zip(rule.weight, SIGNS[: len(gaussian)], strict=False)
        ]

    doubled = math.log(2) * part.system.law.mirrored  # Its one branch stands for both.
    return _corrected(part, gaussian - doubled, of_branches) + doubled


def misranked(part: Part, gaussian: FloatArray) -> FloatArray:
    """1 − auc. One machine scores both inputs. Their difference over √2 is an input too, and has no constant."""

    def of_pairs(modes: Modes) -> list[tuple[float, float]]:
        return [_log_misranked(part, modes._replace(offset=0.0, rest=0.0))]

    logs = _corrected(part, np.log(np.maximum(gaussian, 1e-300))[None], of_pairs)
    return np.asarray(np.minimum(np.exp(logs[0]), 1))


def _corrected(
    part: Part, gaussian: FloatArray, score: Callable[[Modes], list[tuple[float, float]]]
) -> FloatArray:
    """`score` gives the true and the Gaussian logarithm on its nodes. They miss the same share of both."""
    logs = gaussian.copy()
    for index in scattered_rows(part):
        true, on_nodes = np.transpose(score(_modes(part, index)))
        logs[:, index] = true + np.clip(gaussian[:, index] - on_nodes, -_MISSED, _MISSED)
    return logs


def log_factor(modes: Modes, labels: Labels) -> float:
    """Of the error of any machine on a Gaussian field u."""
    rule = _rule(FieldLaw(), labels, modes)
    logs = [_log_errors(modes, rule.u, *each) for each in zip(rule.weight, SIGNS, strict=True)]
    true, gaussian = np.logaddexp.reduce(logs)
    return float(true - gaussian)


def _log_misranked(part: Part, modes: Modes) -> tuple[float, float]:
    if not modes.sigma > 0:
        return -math.log(2), -math.log(2)
    rule = _rule(part.field, part.problem.task.labels, modes)
    differences = np.subtract.outer(rule.u, rule.u).ravel() / math.sqrt(2)
    scale = min(modes.sigma / (abs(modes.R) + 1e-300), 1) / 3
    u = graded_nodes([differences.min(), 0.0, differences.max()], scale, 2 * _ORDER)[0]
    pairs = np.outer(*rule.weight / rule.weight.sum(axis=1, keepdims=True))
    return _log_errors(modes, u, onto_grid(differences[None], pairs.reshape(1, -1), u)[0], 1.0)


def _modes(part: Part, index: int) -> Modes:
    """A level without drive stands for endless features."""
    parts, size, shares = level_parts(part), part.system.levels.size[1:], part.problem.task.teacher.shares
    size, share = np.where(size > 0, size, 1e30), np.zeros(len(size))
    share[: len(shares)] = shares
    noise = parts.noise[:, index]
    modes = modes_of(size, noise[1:] / size, share, parts.r_1[index] * parts.h[1:, index])
    return modes._replace(offset=float(at.heads(part.rows)[index, 0]), rest=float(noise[0]))


def _rule(field: FieldLaw, labels: Labels, modes: Modes) -> ClassRule:
    """Deep in a tail, the chance of an error falls from an edge within σ²/(R·F)."""
    sigma, slope = modes.sigma, abs(modes.R) + 1e-300
    depth = min((abs(modes.offset + modes.R * edge) / sigma for edge in labels.edges()), default=0.0)
    scale = sigma / slope / (3 + depth)
    return class_rule(field, labels, [-modes.offset / math.copysign(slope, modes.R)], scale, _ORDER)


def _log_errors(modes: Modes, u: FloatArray, weight: FloatArray, sign: float) -> tuple[float, float]:
    """With the true field and with a Gaussian one. Both take the same nodes, whose error cancels in the ratio."""
    from scipy.special import log_ndtr

    u, weight = u[weight > 0], weight[weight > 0]
    if not len(u):
        return -1e300, -1e300
    gaussian = log_ndtr(-sign * (modes.offset + modes.R * u) / modes.sigma) + np.log(weight)
    return log_wrong(modes, u, weight, sign), float(np.logaddexp.reduce(gaussian))
