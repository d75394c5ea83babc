"""A teacher wholly below the scale, with next to no wrong labels: σ = 0, and only R is left to find."""

import math

import numpy as np

from replica_solver.core._types import FloatArray
from replica_solver.model._legacy import Penalty, derivatives, dual
from replica_solver.saddle._errors import log_errors
from replica_solver.saddle._field import Field
from replica_solver.saddle._levels import Levels

_TINY = 1e-250  # a slope of the loss below which its tail is continued as an exponential


def is_learnt_perfectly(field: Field, levels: Levels, penalty: Penalty) -> bool:
    """Whether the teacher lies wholly on infinitely loaded levels, and no wrong label holds R back."""
    if levels.share[(levels.weight == 0) | (levels.size > 0)].any():
        return False
    log_wrong_labels = log_errors(field, 1.0, 0.0)[0]
    if penalty.smooth:
        return log_wrong_labels < -150 and abs(derivatives(penalty, 1e150)[0]) < 1e-100
    return penalty.is_sparse and log_wrong_labels < -60


def perfect_overlap(field: Field, penalty: Penalty, chi: float) -> float:
    """R pushes the gap's edge to where the loss is flat, or to where its slope balances the wrong labels."""
    if field.edge == 0:
        return math.inf
    if not penalty.smooth:
        return 1 / field.edge
    from scipy import optimize, special

    end = math.exp(
        optimize.bisect(lambda x: _TINY + derivatives(penalty, math.exp(x))[0], -30, 700, xtol=1e-15)
    )
    slope, curvature = derivatives(penalty, end * (1 - 1e-12))
    if curvature > -1e6 * slope:  # The loss ends here, rather than fading.
        return end / field.edge
    if field.noise == 0 and field.flip == 0:
        return math.inf

    def log_g(margins: FloatArray) -> FloatArray:
        inside = np.log([dual(penalty, min(t, end), chi) for t in margins])
        return np.asarray(inside + np.maximum(margins - end, 0) * curvature / slope)

    nodes, weights = special.roots_laguerre(60)

    def log_pull(R: float, sign: float, decay: float) -> float:
        """ln ∫ |v|·g(Rv)·p(v) dv on one side, whose integrand falls from the edge at about this rate."""
        size = field.edge + nodes / decay
        terms = np.log(weights * size / decay) + nodes - size**2 / 2 + log_g(sign * R * size)
        if sign < 0:
            terms += special.log_ndtr(-size / field.noise) if field.flip == 0 else math.log(field.flip)
        return float(special.logsumexp(terms))

    def imbalance(log_R: float) -> float:
        R, wrong = math.exp(log_R), field.edge / field.noise**2 if field.flip == 0 else 8.0
        return log_pull(R, 1, field.edge - R * curvature / slope) - log_pull(R, -1, field.edge + wrong)

    return math.exp(optimize.brentq(imbalance, math.log(10 / field.edge), 300, xtol=1e-14))
