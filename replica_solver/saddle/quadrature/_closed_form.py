"""The segments of the commonest laws, without a fit: a standard normal u, and a chance of the form `Probit`."""

import math

from replica_solver.model._gaussian import plain_normal_cdf
from replica_solver.model._labels import Branch, Probit
from replica_solver.saddle.quadrature._law import Segment

_LOG_ROOT_2PI = math.log(2 * math.pi) / 2


def normal_segments(branch: Branch, chance: Probit, low: float, high: float, depth: float) -> list[Segment]:
    """For the part within e^−depth of the interval's peak. Noise needs a mirrored law, whose threshold is 0."""
    floor, rise, threshold, width = chance
    is_right = branch.sign * ((low + high) / 2 - threshold) > 0
    nearest = max(low, -high, 0.0)  # |u| where the weight peaks
    level = floor + rise * is_right
    # Far enough from the boundary, the noise is below the rounding of any other chance.
    is_blurred = width > 0 and (not level or nearest < 8.4 * width)
    # Between them, u and its mirror image have the chance 1.
    share = 0.5 if width else level
    if not share:
        return []
    lower, upper = (-high, -low) if low > 0 else (low, high)  # The lower tail keeps its digits.
    between = plain_normal_cdf(upper) - plain_normal_cdf(lower)
    log_mass = math.log(share) + math.log(max(between, 1e-300))
    steepness = 1 + width**-2 if is_blurred else 1.0
    precision = 1.0 if level else steepness  # A wrong label's weight falls as the product of two Gaussians.
    span = 2 * depth / precision
    length = max(span / (math.sqrt(nearest**2 + span) + nearest), 1e-13 * nearest)
    low, high = max(low, -nearest - length), min(high, nearest + length)
    sharpness = 0.9 * max(math.sqrt(2 * depth) / length, math.sqrt(steepness))
    middle, half, slope, log_level = (low + high) / 2, (high - low) / 2, 0.0, 0.0
    if is_blurred:
        slope, t = branch.sign / width, nearest / width
        at_peak = floor + rise * plain_normal_cdf(t if is_right else -t)
        peak = math.log(at_peak) if at_peak else -t * t / 2 - math.log(t) - _LOG_ROOT_2PI
    else:
        peak = log_level = math.log(level)
    series = log_level - middle**2 / 2 - half**2 / 4, -middle * half, -(half**2) / 4  # of −u²/2
    peak -= nearest**2 / 2
    return [Segment(low, high, 0.0, sharpness, peak, slope, floor, log_mass + _LOG_ROOT_2PI, series)]
