"""The reference solver's sums and integrals against their definitions, by brute force."""

from math import comb

import numpy as np
import pytest
from mpmath import mp, mpf
from scipy.special import expit, ndtr
from scipy.stats import binom, norm

from theory.reference_field import Field, LatticeField
from theory.reference_losses import averages
from theory.reference_quadrature import Accuracy
from theory.reference_spectrum import levels_of


def relu(z):
    return (mp.sqrt(1 - z * z) + z * (mp.pi - mp.acos(z))) / mp.pi


KERNELS = {
    "poly:1,2,3,4": lambda z: 1 + 2 * z + 3 * z**2 + 4 * z**3,
    "rbf:0.5": lambda z: mp.exp(-4 * (1 - z)),
    "relu": relu,
    "relu-ntk": lambda z: (relu(z) + z * (1 - mp.acos(z) / mp.pi)) / 2,
}


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("N", [5, 257])
def test_level_weights_are_the_krawtchouk_sums(kernel, N):
    with mp.workdps(30):
        levels = levels_of(kernel, "linear", None, 1, None, N, 10)
        terms = [comb(N, d) * KERNELS[kernel](1 - mpf(2 * d) / N) / 2**N for d in range(N + 1)]
        for degree in range(5):
            krawtchouk = [
                sum((-1) ** j * comb(d, j) * comb(N - d, degree - j) for j in range(degree + 1))
                for d in range(N + 1)
            ]
            assert abs(levels[degree].weight - mp.fdot(terms, krawtchouk)) < 1e-22
        assert abs(mp.fsum(level.weight for level in levels) - KERNELS[kernel](mpf(1))) < 1e-22


@pytest.mark.parametrize("kernel", KERNELS)
def test_level_weights_in_the_limit_are_taylor_coefficients(kernel):
    weights = [float(level.weight) for level in levels_of(kernel, "linear", None, 2, 1, None, None)[:5]]
    assert weights == pytest.approx([float(x) for x in mp.taylor(KERNELS[kernel], 0, 4)], abs=1e-13)


def labelled(u, weights, flip, noise):
    v = np.concatenate([u, -u])
    return v, np.tile(weights / weights.sum(), 2) * (flip + (1 - 2 * flip) * ndtr(v / noise))


def test_the_long_lattice_sum_is_the_plain_one():
    N, R, sigma = 10**6, 0.7, 0.05
    k = np.arange(500_251, 505_000)  # k = 500,250 lies exactly on the gap's edge
    v, weights = labelled((2 * k - N) / 1000, binom.pmf(k, N, 0.5), 0.1, 0.5)
    with mp.workdps(30):
        means = averages("hard", mp.inf, LatticeField(0.5, 0.1, 0.5, N), (R, sigma, mpf(1)), Accuracy(14, 39))
    assert float(means.c) == pytest.approx(weights @ ndtr((1 - R * v) / sigma), rel=1e-12)


@pytest.mark.parametrize(("R", "sigma", "chi", "C"), [(2, 0.6, 0.3, 5), (9, 3, 0.01, 1e4)])
def test_logistic_means_are_integrals_over_the_trained_margin(R, sigma, chi, C):
    nodes, weights = np.polynomial.legendre.leggauss(200)
    u = 0.5 + 4.5 * (1 + nodes)
    v, weights = labelled(u, weights * norm.pdf(u), 0.1, 0.5)
    a = np.linspace(-40, 120, 8001)
    g = C * expit(-a)
    curvature = g * expit(a)
    density = norm.pdf(a - chi * g, R * v[:, None], sigma) * (a[1] - a[0])  # of t = a − χg
    stretch = 1 + chi * curvature
    expected = [
        weights @ density @ curvature,
        weights @ density @ (g * g * stretch),
        (weights * v) @ density @ (g * stretch),
    ]
    with mp.workdps(30):
        state = mpf(R), mpf(sigma), mpf(chi)
        c, d, pull, push = averages("logistic", mpf(C), Field(0.5, 0.1, 0.5), state, Accuracy(14, 39))
    assert [float(c), float(d), float(pull - push)] == pytest.approx(expected, rel=1e-11)
