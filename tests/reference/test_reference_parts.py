"""The reference solver's sums and integrals against their definitions, by brute force."""

from fractions import Fraction
from itertools import combinations, product
from math import comb

import numpy as np
import pytest
from mpmath import mp, mpf
from scipy.special import eval_gegenbauer, ndtr
from scipy.stats import binom, norm

from theory.reference_field import fields_of
from theory.reference_kernels import level_weights, multiplicity, taylor
from theory.reference_losses import Cavity, loss_of
from theory.reference_numbers import DIGITS, FLOATS
from theory.reference_quadrature import bell
from theory.reference_solver import Options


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
def test_level_weights_on_the_cube_are_the_krawtchouk_sums(kernel, N):
    with mp.workdps(30):
        terms = [comb(N, d) * KERNELS[kernel](1 - mpf(2 * d) / N) / 2**N for d in range(N + 1)]
        for degree, weight in enumerate(level_weights(kernel, N, True, 5)):
            krawtchouk = [
                sum((-1) ** j * comb(d, j) * comb(N - d, degree - j) for j in range(degree + 1))
                for d in range(N + 1)
            ]
            assert abs(weight - mp.fdot(terms, krawtchouk)) < 1e-22


@pytest.mark.parametrize("kernel", KERNELS)
def test_level_weights_on_the_sphere_are_the_gegenbauer_integrals(kernel):
    N, (nodes, weights) = 6, np.polynomial.legendre.leggauss(40)
    angle = np.pi * (1 + nodes) / 2
    weights = weights * np.sin(angle) ** (N - 2)
    values = np.array([float(KERNELS[kernel](z)) for z in np.cos(angle)])
    for degree, weight in enumerate(level_weights(kernel, N, False, 5)):
        legendre = eval_gegenbauer(degree, N / 2 - 1, np.cos(angle)) / eval_gegenbauer(degree, N / 2 - 1, 1)
        expected = multiplicity(degree, N, False) * weights @ (values * legendre) / weights.sum()
        assert float(weight) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("kernel", KERNELS)
def test_taylor_coefficients(kernel):
    expected = [float(x) for x in mp.taylor(KERNELS[kernel], 0, 4)]
    assert [float(x) for x in taylor(kernel, 5)] == pytest.approx(expected, abs=1e-13)


@pytest.mark.parametrize(
    ("N", "shares"), [(6, (0, 1)), (7, (0, 1)), (7, (0, 0, 1)), (9, (1, 1)), (9, (1, 4))]
)
def test_each_teacher_lies_on_the_lattice_of_one_class(N, shares):
    shares = [Fraction(share, sum(shares)) for share in (0, *shares)]
    laws, x = fields_of(shares, "binary", "cube", N), np.array(list(product((1, -1), repeat=N)))
    features = np.array(
        [
            x[:, subset].prod(axis=1) * (share / comb(N, level)) ** 0.5
            for level, share in enumerate(shares)
            for subset in combinations(range(N), level)
        ]
    )
    found = set()
    for u in np.random.default_rng(0).choice([-1, 1], (12, len(features))) @ features:
        indices = [(u - float(law.origin)) / float(law.step) for law in laws]
        (index,) = (i for i, j in enumerate(indices) if np.allclose(j, j.round()))
        assert np.gcd.reduce(np.diff(indices[index].round().astype(int))) == 1
        found.add(index)
    assert len(found) == len(laws)


def test_the_long_lattice_sum_is_the_plain_one():
    N, R, sigma = 10**6, 0.7, 0.005
    k = np.arange(500_251, 505_000)  # k = 500,250 lies exactly on the gap's edge
    u = np.concatenate([2 * k - N, N - 2 * k]) / 1000
    weights = np.tile(binom.pmf(k, N, 0.5), 2) * (0.1 + 0.8 * ndtr(u / 0.5))
    with mp.workdps(DIGITS):
        (task,) = Options(teacher="linear", gap=0.5, flip=0.1, noise=0.5, N=N).tasks()
        rule = task.nodes(task.branches[0], [1], np.array([R]), lambda e: [bell(e, sigma)], FLOATS)
    found = np.average(ndtr(rule.shortfall / sigma), weights=rule.weight)
    assert found == pytest.approx(np.average(ndtr((1 - R * u) / sigma), weights=weights), rel=1e-8)


LOSSES = {
    "hinge": lambda e: np.maximum(e, 0),
    "squared-hinge": lambda e: np.maximum(e, 0) ** 2,
    "logistic": lambda e: np.logaddexp(0, e - 1),
    "square": lambda e: e**2,
    "huber:0.4": lambda e: np.where(abs(e) < 0.4, e**2, 0.8 * abs(e) - 0.16),
    "epsilon-insensitive:0.3": lambda e: np.maximum(abs(e) - 0.3, 0),
}


@pytest.mark.parametrize("name", LOSSES)
@pytest.mark.parametrize("chi", [0.3, 0.004])
def test_a_loss_has_the_means_of_its_minimiser(name, chi):
    mean, sigma, C, value = 0.4, 0.8, 2.0, LOSSES[name]
    z = np.linspace(-7, 7, 2001 if chi > 0.1 else 16001)
    e, weights = mean + sigma * z, norm.pdf(z) * (z[1] - z[0])
    low, high = e - 9, e + 9
    for _ in range(36):  # Bisect on the slope of (after − e)²/2χ + C·ℓ(after).
        after = (low + high) / 2
        rises = (after - e) / chi + C * (value(after + 1e-7) - value(after - 1e-7)) / 2e-7 > 0
        low, high = np.where(rises, low, after), np.where(rises, after, high)
    G = (e - after) / chi
    loss, cavity = loss_of(name, regression=":" in name), Cavity(sigma, chi, C)
    pull = loss.pull(np.array([mean]), cavity, FLOATS)
    trained = loss.trained(np.array([mean]), cavity, FLOATS)
    expected = [weights @ x for x in (G, G * z / sigma, G * G, value(after))]
    assert np.concatenate([*pull[:3], trained["loss"]]) == pytest.approx(expected, rel=3e-5)
    if len(loss.sides) == 2:
        assert trained["square"] == pytest.approx(weights @ after**2, rel=3e-5)
    stronger = loss.pull(np.array([mean]), cavity._replace(C=C * np.exp(1e-6)), FLOATS)
    assert pull.growth == pytest.approx((stronger.mean - pull.mean) / 1e-6, rel=1e-5)
