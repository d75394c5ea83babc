"""Real targets are judged by the mean square of y − f."""

import math

import numpy as np

from replica_solver.core._types import FloatArray, IntArray
from replica_solver.model._field_law import FieldLaw
from replica_solver.model._gaussian import normal_densities
from replica_solver.model._labels import Labels, NoiseMixture
from replica_solver.saddle import _state as at
from replica_solver.saddle._averages import squared_errors
from replica_solver.saddle._equations import workspace
from replica_solver.saddle._law import Law
from replica_solver.saddle._observables import (
    ROUNDING,
    left_above,
    scatter,
    settled,
)
from replica_solver.saddle._posed import Posed
from replica_solver.saddle._solution import Part, Solution
from replica_solver.saddle.limits._perfect import ExactField
from replica_solver.saddle.limits._tube import field_in_tube, outside_the_tube
from replica_solver.saddle.numerics._gaussian_rule import gaussian_rule
from replica_solver.saddle.scores._scores import Scores


class TargetScores(Scores):
    worst, goes_by_sign, peak_room = math.inf, False, 20

    def errors(self, solution: Solution, clean: bool) -> tuple[FloatArray, FloatArray]:
        both = np.broadcast_to(solution.mean(_mean_squares), (2, solution.count))
        errors = np.where(solution.peak & (both[0] > 0), math.inf, both[0 if clean else 1])
        with np.errstate(divide="ignore"):
            return errors, np.log(errors)

    def training_error(self, part: Part) -> FloatArray:
        penalty = part.system.penalty
        if part.perfect:
            return np.zeros(len(part.rows))
        if penalty.is_linear:  # The residual is ridge·g, and x − χ·g would cancel.
            return settled(part, penalty.ridge**2 * part.rows[:, at.D])  # type: ignore[union-attr]
        return settled(part, np.maximum(_squares(part)[1], 0))

    def support_fraction(self, part: Part) -> FloatArray:
        return outside_the_tube(part)

    def survival(self, part: Part, level: float) -> FloatArray:
        above = left_above(part, level)
        return (
            (above + 1 - left_above(part, -level)) / 2 if part.is_halved else above
        )  # A mirror has −x for x.

    def rarest_share(self, law: Law) -> float:
        return 0.5

    def exact_field(self, part: Part, free: IntArray) -> ExactField:
        return field_in_tube(part, free)

    def least_error(self, posed: Posed, field: FieldLaw) -> float:
        return posed.law(field, False).noise_variance

    def information(self, labels: Labels, noise: NoiseMixture, Q: float, unknown: float) -> float:
        """Fisher's, of y − ω."""
        widths, total = np.sqrt(unknown + noise.variances), 0.0
        for width, share in zip(widths, noise.shares, strict=True):
            v, weights = gaussian_rule(0.0, width, widths)
            parts = normal_densities(v[:, None] / widths) * noise.shares / widths
            total += share * weights @ (v * (parts @ widths**-2) / parts.sum(axis=1)) ** 2
        return total

    def odds_between_roots(self, noise: NoiseMixture) -> list[float]:
        """Once the outliers can be told from the rest, 1 − Q may jump down to the size of the smaller noise."""
        least, most = noise.variances.min() + 1e-30, noise.variances.max() + 1e-30
        return list(np.arange(-math.log(most) - 4, -math.log(least) + 4, 0.25)) if most > 4 * least else []

    def bayes_errors(
        self, labels: Labels, noise: NoiseMixture, Q: float, unknown: float
    ) -> tuple[float, float]:
        return unknown + float(noise.variances @ noise.shares), unknown


def _squares(part: Part) -> FloatArray:
    if squared_errors not in part.kept:
        part.kept[squared_errors] = squared_errors(part.system, part.rows, workspace(*part.system[:2]))
    return part.kept[squared_errors]


def _mean_squares(part: Part) -> FloatArray:
    """Against the link itself, and against the noisy target."""
    bias = _squares(part)[0]
    clean = settled(part, bias + scatter(part) ** 2, ROUNDING**2)
    return np.array([clean, clean + part.system.law.noise_variance])
