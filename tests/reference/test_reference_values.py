"""The reference solver against tabulated solutions and closed forms, and what it refuses."""

import math

import pytest

from theory.reference_solver import UnresolvedError, bayes, capacity, solve

PERCEPTRON = {"kernel": "linear", "teacher": "linear"}
SOFT = {"flip": 0.1, "C": 2, "alpha": 3}
CUBIC = {"kernel": "poly:0,0.4,0.3,0.3", "teacher": "0.4,0.3,0.3"}

# options: error, R, q, chi, support_fraction, norm2_per_example
TABLE = [
    (
        PERCEPTRON | {"alpha": 10},
        "0.0491833963 9.891876674 100.2230308 0.01197317118 0.09880268288 10.02230308",
    ),
    (
        {"gap": 1, "order": 2, "alpha": 2.5},
        "7.018227257e-6 0.9990922961 1.068027824 0.1609440005 0.1356223998 0.1436417574",
    ),
    (
        {"teacher": "linear", "N": 41, "m": 1681},
        "0.05834661369 2.799216586 8.176686624 0.2606871183 0.2737318488 0.6742089935",
    ),
    (
        {"gap": 0.5, "noise": 0.5, "N": 201, "m": 1005},
        "0.217145531 0.424414696 0.4619337341 0.5938603788 0.8199919052 1.007834198",
    ),
    (SOFT | {"loss": "hinge"}, "0.3835137818 0.2411591451 0.298157012 0.6832165784 0.9471805927 1.101614532"),
    (
        SOFT | {"loss": "squared-hinge"},
        "0.3830781745 0.1984298183 0.2004654664 0.6958646953 0.9791482052 0.6624376554",
    ),
    (
        SOFT | {"loss": "square"},
        "0.3831114695 0.1959601493 0.1956099633 0.6930004682 0.9805458688 0.6620031356",
    ),
    (
        SOFT | {"loss": "logistic"},
        "0.3821724444 0.2323555885 0.2709635718 0.8390334074 0.9563810197 0.4169688058",
    ),
    (
        {"kernel": "rbf:2", "N": 21, "m": 1000},
        "0.1074957678 1.573278622 2.780431628 0.1010542969 0.4551478701 3.035174002",
    ),
    (
        CUBIC | {"order": 3, "alpha": 0.2},
        "0.1539161249 1.696386996 3.671268182 0.1471525039 0.4245763782 2.504844616",
    ),
]


@pytest.mark.parametrize(("options", "row"), TABLE)
def test_polishes_a_rough_start_to_the_tabulated_solution(options, row):
    expected = _, R, q, chi, _, _ = [float(word) for word in row.split()]
    point = solve(**options, start=(1.0001 * R, math.sqrt(q - R * R), 0.9999 * chi))
    keys = ("error", "R", "q", "chi", "support_fraction", "norm2_per_example")
    assert [float(point[key]) for key in keys] == pytest.approx(expected, rel=1e-9, abs=0)


@pytest.mark.parametrize("start", [None, (30, 1e-3, 5), (0, 0, 0), (math.nan, 1, 1)])
def test_a_missing_or_useless_start_leads_to_the_same_solution(start):
    assert float(solve(alpha=1, start=start)["error"]) == pytest.approx(0.3841948483, abs=1e-10)


def test_ridge_regression_has_the_marchenko_pastur_error():
    alpha, ridge, noise = 0.7, 0.25, 0.5
    half = (1 - alpha + ridge) / 2
    kappa = half + math.sqrt(half**2 + alpha * ridge)  # κ = ridge + κ/(κ + α)
    error = ((kappa / (kappa + alpha)) ** 2 + noise**2) / (1 - alpha / (kappa + alpha) ** 2)
    point = solve(spectrum=[(0.01, 100, 1)], m=70, regression=True, C=1 / (2 * ridge), noise=noise)
    assert float(point["error"]) == pytest.approx(error, rel=1e-11)


def test_a_hinge_at_its_bound_is_hebbs_rule_even_with_a_constant_in_the_kernel():
    point = solve(kernel="relu", teacher="linear", loss="hinge", C=1e-4, alpha=3)
    assert float(point["error"]) == pytest.approx(math.atan(math.sqrt(math.pi / 6)) / math.pi, rel=1e-11)


def test_random_labels_give_gardners_margin():
    kappa = 0.5
    cdf, pdf = math.erfc(-kappa / math.sqrt(2)) / 2, math.exp(-(kappa**2) / 2) / math.sqrt(2 * math.pi)
    point = solve(**PERCEPTRON, flip=0.5, alpha=1 / ((1 + kappa**2) * cdf + kappa * pdf))
    assert (point["R"], point["error"]) == (0, 0.5)
    assert float(point["q"]) == pytest.approx(kappa**-2, rel=1e-11)


@pytest.mark.parametrize(
    ("options", "expected"),
    [({"flip": 0.5}, 2), ({"flip": 0.1}, 2.992286), ({"teacher": "quadratic"}, 2.695348), ({}, math.inf)],
)
def test_capacity(options, expected):
    assert float(capacity(**PERCEPTRON | options, digits=20)["alpha"]) == pytest.approx(expected, abs=5e-7)


@pytest.mark.parametrize(
    ("options", "expected"),
    [({"teacher": "linear", "alpha": 3, "flip": 0.1}, 0.2605477), ({"alpha": 5}, 0.3033190)],
)
def test_bayes(options, expected):
    assert float(bayes(**options, digits=20)["error"]) == pytest.approx(expected, abs=5e-8)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        (PERCEPTRON | {"flip": 0.5, "alpha": 2.001}, "not separable"),
        ({"teacher": "linear", "order": 2, "alpha": 1}, "learnt perfectly"),
        ({"alpha": 0}, "function is zero"),
    ],
)
def test_a_point_without_a_finite_solution_is_refused(options, reason):
    with pytest.raises(ValueError, match=reason):
        solve(**options)


def test_a_point_that_cannot_be_resolved_raises():
    with pytest.raises(UnresolvedError):
        solve(alpha=1, loss="hinge", C=1e-200)
