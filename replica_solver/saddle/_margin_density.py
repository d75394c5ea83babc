"""The density of a new example's margin t = R·v + σ·z, for a Gaussian field."""

import math

from replica_solver.core._jit import compiled
from replica_solver.model._gaussian import normal_cdf, normal_pdf
from replica_solver.model._quadrature import REACH, feature, gauss_node, order_for
from replica_solver.saddle._field import Field, label_weight, size_density


@compiled()
def margin_density(field: Field, R: float, sigma: float, t: float) -> tuple[float, float]:
    """P(t) and P(t)·E[v | t]. Before the gap and the labels weigh in, v given t is N(mean, width²)."""
    root_q = math.hypot(R, sigma)
    mean, width = R * t / (root_q * root_q), sigma / root_q
    gap, flip, noise = field.edge, field.flip, field.noise
    blur = math.hypot(width, noise)
    jumps = 0.0  # ∫ N(v) dψ(v) for the weight ψ of v, so that E[v·ψ] = mean·E[ψ] + width²·jumps
    if gap == 0:
        mass = flip + (1 - 2 * flip) * normal_cdf(mean / blur)
        jumps = (1 - 2 * flip) * normal_pdf(mean / blur) / blur
    else:
        mass = 0.0
        for sign in (1.0, -1.0):
            inside = (sign * mean - gap) / width
            if inside < -38:
                continue
            mass += (1 - flip if sign > 0 else flip) * normal_cdf(inside)
            jumps += sign * label_weight(field, gap, sign) * normal_pdf(inside) / width
            if noise > 0:
                # N(v)·φ(v/s) is a Gaussian with this centre and spread.
                centre, spread = sign * mean * (noise / blur) ** 2, width * noise / blur
                mass -= sign * (1 - 2 * flip) * _mislabelled(sign * mean, width, gap, noise, centre, spread)
                jumps += (1 - 2 * flip) * normal_pdf(mean / blur) / blur * normal_cdf((centre - gap) / spread)
    scale = size_density(field, t / root_q) / root_q
    return scale * mass, scale * (mean * mass + width * width * jumps)


@compiled()
def _mislabelled(mean: float, width: float, gap: float, noise: float, centre: float, spread: float) -> float:
    """∫ from γ to ∞ of N(v; mean, width²)·H(v/s) dv"""
    if centre - gap > (REACH + 1) * spread:
        return normal_cdf(-mean / math.hypot(width, noise))
    _, length, scale = feature(centre - gap, spread, 0.0)
    order, total = order_for(length / scale), 0.0
    for j in range(order):
        place, weight = gauss_node(order, j)
        beyond = length * place
        total += weight * normal_pdf((gap - mean + beyond) / width) * normal_cdf(-(gap + beyond) / noise)
    return total * length / width
