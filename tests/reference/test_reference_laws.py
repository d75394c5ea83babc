"""Each constant of theory/laws.md, from its formula, against the full equations far out on the curve."""

from math import atan, exp, inf, pi, sqrt

import pytest
from scipy.integrate import quad
from scipy.optimize import brentq
from scipy.special import log_ndtr, ndtr
from scipy.stats import norm

from theory.reference_solver import bayes, solve

RHO = sqrt(2 / pi)


def ramps(x):
    """E(x − z)₊^k for k = 1, 2, 3."""
    first = x * ndtr(x) + norm.pdf(x)
    second = x * first + ndtr(x)
    return first, second, x * second + 2 * first


def edge(mixing):
    """Δ and the first two ramps there."""

    def excess(x):
        first, second, third = ramps(x)
        return third / (3 * first) + mixing * (second / (2 * first)) ** 2 - 1

    root = brentq(excess, -3, 3)
    return root, *ramps(root)[:2]


def noisy_limit(flip=0.0, noise=1e-300):
    """R, P(Rv < 1) and E(1 − Rv)₊² where E[v(1 − Rv)₊] = 0."""

    def mean(function, R):
        def integrand(v):
            return function(v) * RHO * exp(-v * v / 2) * (flip + (1 - 2 * flip) * ndtr(v / noise))

        return quad(integrand, -inf, 0)[0] + quad(integrand, 0, 1 / R)[0]

    R = brentq(lambda R: mean(lambda v: v * (1 - R * v), R), 0.2, 5)
    return R, mean(lambda v: 1, R), mean(lambda v: (1 - R * v) ** 2, R)


def error(**options):
    return float(solve(**options)["error"])


def test_a_matched_kernel_learns_as_one_over_the_load():
    _, first, _ = edge(0)
    constant, load = 1 / (sqrt(2 * pi) * first), 1e7
    assert constant == pytest.approx(0.500489, abs=5e-7)
    found = error(order=2, alpha=load / 2)
    assert found * load == pytest.approx(constant, rel=1e-6)


def test_bayes_learns_as_one_over_alpha():
    integral = quad(lambda x: exp(-x * x - log_ndtr(x)) / (2 * pi), -12, 12)[0]
    constant = 1 / (sqrt(2 * pi) * integral)
    assert constant == pytest.approx(0.441700, abs=5e-7)
    assert float(bayes(teacher="linear", alpha=1e7)["error"]) * 1e7 == pytest.approx(constant)


def test_the_plateau_is_reached_as_one_over_alpha():
    plateau = solve(order=2, alpha=0)
    R, support, squares = (float(plateau[key]) for key in ("R", "support_fraction", "norm2_per_example"))
    constant = (squares / 2) / (4 * pi * (R * support) ** 2)  # here ‖w‖²/m = 2·E(1 − t)₊²
    assert float(plateau["error"]) == pytest.approx(0.25, abs=1e-9)
    assert (error(alpha=1e5) - 0.25) * 1e5 == pytest.approx(constant, rel=1e-4)


def test_with_a_gap_the_error_falls_as_a_gaussian():
    _, first, _ = edge(1)
    alpha, density = 1e6, norm.pdf(1) / ndtr(-1)
    point = solve(gap=1, order=2, alpha=alpha)
    assert float(point["log_error"]) / alpha**2 == pytest.approx(-2 * (density * first) ** 2, rel=1e-4)


def test_an_overcomplex_kernel_learns_as_alpha_to_the_minus_two_thirds():
    alpha, above = 1e12, 0.5 - 1 / pi
    found = error(kernel="relu", teacher="linear", alpha=alpha)
    constant = 6 ** (1 / 6) / (pi * sqrt(3) * RHO ** (2 / 3))
    assert found * alpha ** (2 / 3) == pytest.approx(constant * (above / 0.5) ** (1 / 6), rel=1e-5)


def test_flips_are_averaged_out_as_one_over_root_alpha():
    R, support, squares = noisy_limit(flip=0.1)
    sigma = sqrt(squares / 1e8) / support
    found = error(teacher="linear", flip=0.1, alpha=1e8)
    assert found - 0.1 == pytest.approx(0.8 * sigma / (pi * R), rel=1e-5)


def test_noise_is_averaged_out_as_one_over_alpha():
    R, support, squares = noisy_limit(noise=0.5)
    sigma = sqrt(squares / 1e5) / support
    found = error(teacher="linear", noise=0.5, alpha=1e5)
    assert found - atan(0.5) / pi == pytest.approx((sigma / R) ** 2 / (2 * pi * 0.5), rel=1e-3)


def test_the_error_returns_on_the_quadratic_scale():
    R, _, squares = noisy_limit(flip=0.1)
    sigma = sqrt(2e-6 * squares)
    found = error(teacher="linear", flip=0.1, order=2, alpha=1e-6)
    assert found - 0.1 == pytest.approx(0.8 * sigma / (pi * R), rel=1e-4)


def test_the_square_loss_peaks_as_the_root_of_C():
    C = 1e12
    variance = (1 - 2 / pi) * sqrt(C) / 2
    point = solve(loss="square", C=C, order=2, alpha=0.5)
    assert float(point["sigma"]) ** 2 == pytest.approx(variance, rel=1e-5)


def test_least_squares_keeps_the_hermite_coefficients_of_the_labels():
    point = solve(kernel="poly:0,1,0,1", teacher="linear", loss="square", order=4, alpha=1)
    assert float(point["R"]) == pytest.approx(RHO, rel=1e-12)
    assert float(point["sigma"]) == pytest.approx(RHO / sqrt(6), rel=1e-12)
    assert float(point["error"]) == pytest.approx(2 * ndtr(-3), rel=1e-12)
    assert point["scatter"] == 0
