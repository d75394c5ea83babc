"""Gaussian averages of a ramp loss in closed form, for the synthetic and the real-data equations alike."""

import math

from replica_solver.core._jit import compiled

_SQRT_HALF = math.sqrt(0.5)
_PEAK = 1 / math.sqrt(2 * math.pi)


@compiled()
def normal_pdf(x: float) -> float:
    return _PEAK * math.exp(-0.5 * x * x)


@compiled()
def normal_cdf(x: float) -> float:
    return 0.5 * math.erfc(-x * _SQRT_HALF)


@compiled()
def log_normal_cdf(x: float) -> float:
    """ln Φ(x), also where Φ underflows."""
    if x > -30:
        return math.log(normal_cdf(x))
    u = 1 / (x * x)
    series = 1 - u * (1 - 3 * u * (1 - 5 * u * (1 - 7 * u * (1 - 9 * u * (1 - 11 * u)))))
    return -0.5 * x * x + math.log(_PEAK * series / -x)


@compiled()
def tail_moments(a: float) -> tuple[float, float, float]:
    """E (a − z)₊ⁿ for n = 0, 1, 2 and standard normal z."""
    if a > 8.5:
        return 1.0, a, 1 + a * a
    if a < -37:
        return 0.0, 0.0, 0.0
    mass = normal_cdf(a)
    first = a * mass + normal_pdf(a)
    return mass, first, a * first + mass


@compiled()
def _window_moments(a: float, h: float) -> tuple[float, float, float]:
    """∫₀ʰ yⁿ φ(y − a) dy for n = 0, 1, 2."""
    if h * (1 + abs(a)) < 0.5:
        # Differences of Φ cancel in a narrow window. Use φ(y − a) = φ(a) Σ Heₙ(a) yⁿ/n!.
        term, before, zeroth, first, second = 1.0, 0.0, 0.0, 0.0, 0.0
        for n in range(24):
            zeroth += term / (n + 1)
            first += term / (n + 2)
            second += term / (n + 3)
            term, before = h * (a * term - h * before) / (n + 1), term
            if abs(term) + abs(before) < 1e-16:
                break
        scale = h * normal_pdf(a)
        return scale * zeroth, scale * h * first, scale * h * h * second
    b = a - h
    zeroth = normal_cdf(-b) - normal_cdf(-a) if b > 0 else normal_cdf(a) - normal_cdf(b)
    far = normal_pdf(b)
    first = a * zeroth + normal_pdf(a) - far
    return zeroth, first, a * first + zeroth - h * far


@compiled()
def _one_side(shortfall: float, sigma: float, width: float, cap: float) -> tuple[float, float, float]:
    """The averages of g = clip(x/width, 0, cap)."""
    a, unit = shortfall / sigma, sigma / width
    b = a - cap / unit
    if b > 37:
        return cap, 0.0, cap * cap
    if b < -9 and b * b - min(a, 0.0) ** 2 > 81:  # The cap is out of reach.
        mass, first, second = tail_moments(a)
        return unit * first, mass / width, unit * unit * second
    mass, first, second = _window_moments(a, cap / unit)
    capped = normal_cdf(b)
    return unit * first + cap * capped, mass / width, unit * unit * second + cap * cap * capped


@compiled()
def ramp_averages(
    shortfall: float, sigma: float, width: float, lower: float, upper: float
) -> tuple[float, float, float]:
    """(E g, E[−g′], E g²) for g = clip(x/width, lower, upper) and x ~ N(shortfall, σ²), with σ > 0.

    x is what the field lacks of its target: 1 − t for a margin, y − f in regression. The width is χ + ridge.
    """
    if math.isinf(lower) and math.isinf(upper):
        return shortfall / width, 1 / width, (shortfall * shortfall + sigma * sigma) / (width * width)
    mean, slope, square = _one_side(shortfall, sigma, width, upper)
    if lower == 0:
        return mean, slope, square
    other_mean, other_slope, other_square = _one_side(-shortfall, sigma, width, -lower)
    return mean - other_mean, slope + other_slope, square + other_square
