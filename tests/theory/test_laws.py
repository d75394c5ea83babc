"""The laws and numbers that the equations are known to give."""

import math

import numpy as np
import pytest
from scipy import integrate, stats

import replica_solver as rs
from replica_solver.api._curve import quiet_curve
from replica_solver.saddle.limits._capacity import transition_width

PERCEPTRON = {"kernel": "linear", "teacher": "linear"}
H = stats.norm.sf


def error(**options):
    return rs.curve(**options).error[0]


def exponent(floor=0.0, alpha=1e7, **options):
    early, late = rs.curve(alpha=[alpha / 10, alpha], **options).error - floor
    return math.log10(late / early)


def test_the_perceptron_and_bayes_learn_as_one_over_alpha():
    assert 1e8 * error(**PERCEPTRON, alpha=1e8) == pytest.approx(0.50049, abs=5e-6)
    assert 1e8 * error(**PERCEPTRON, alpha=1e8, loss="bayes") == pytest.approx(0.4417, abs=5e-5)
    assert 2e8 * error(alpha=1e8, order=2) == pytest.approx(0.50049, abs=5e-6)


@pytest.mark.parametrize("gap", [0, 1, 2.5])
@pytest.mark.parametrize("share", [0.2, 0.5, 0.9])
def test_the_plateau_joins_the_scales(gap, share):
    slope = math.sqrt(share / (1 - share))
    plateau = integrate.quad(lambda u: stats.norm.pdf(u) * H(slope * u), gap, 12, epsabs=0)[0] / H(gap)
    task = {"gap": gap, "teacher": (share, 1 - share)}
    assert error(**task, alpha=0, order=2) == pytest.approx(plateau, rel=1e-9)
    assert error(**task, alpha=1e-9, order=2) == pytest.approx(plateau, rel=1e-6)
    assert plateau < 0.01 or exponent(plateau, 1e6, **task) == pytest.approx(-1, abs=2e-3)
    assert share != 0.5 or error(**task, alpha=0, order=2) == pytest.approx(H(gap) / 2)


def test_with_a_gap_the_error_falls_faster_than_exponentially():
    result = rs.curve(gap=1, order=2, alpha=[5, 10, 20, 1e5, 1e6])
    assert [f"{value:.2e}" for value in result.error[:3]] == ["1.39e-12", "4.73e-35", "1.13e-117"]
    assert result.log_error[4] / result.log_error[3] == pytest.approx(100, rel=1e-3)
    assert "log_error" in repr(result)


@pytest.mark.parametrize("kernel", ["quadratic", "rbf:2", "relu", "relu-ntk", "poly:0,1,0,3"])
def test_a_nonlinear_kernel_learns_a_linear_teacher_slowly_but_perfectly(kernel):
    task = {"kernel": kernel, "teacher": "linear"}
    assert exponent(**task) == pytest.approx(-2 / 3, abs=1e-3)
    assert exponent(0.1, flip=0.1, **task) == pytest.approx(-0.5, abs=1e-3)
    assert exponent(math.atan(0.5) / math.pi, noise=0.5, **task) == pytest.approx(-1, abs=1e-3)
    assert rs.curve(flip=0.1, alpha=1e4, **task).training_error[0] == 0


def test_the_error_returns_on_the_quadratic_scale_up_to_the_capacity():
    result = rs.curve(teacher="linear", flip=0.1, order=2, alpha=[0, 0.1, 1, 1.49, 1.5])
    assert result.error[:2] == pytest.approx([0.1, 0.2032], abs=5e-5)
    assert np.all(np.diff(result.error[:4]) > 0)
    assert result.status[4] == "not-separable"


def test_the_square_loss_peaks_at_the_number_of_features():
    m = np.arange(5, 400)
    errors = rs.curve(kernel="poly:0,1,1e-4", N=21, m=m, loss="square", C=1e8).error
    assert list(m[1:-1][(errors[1:-1] > errors[:-2]) & (errors[1:-1] > errors[2:])]) == [21, 1 + 21 + 210]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"flip": 0.5}, 2),
        ({"flip": 0.1}, 2.992286),
        ({"noise": 0.5}, 4.137443),
        ({"teacher": "quadratic"}, 2.695348),
        ({}, math.inf),
    ],
)
def test_capacity(options, expected):
    result = rs.capacity(**PERCEPTRON | options, N=None)
    assert result.examples_per_feature[0] == result.alpha[0] == pytest.approx(expected, abs=5e-7)


def test_the_capacity_counts_the_kernels_features():
    assert rs.capacity(flip=0.5).alpha[0] == pytest.approx(1)
    assert rs.capacity(flip=0.5, N=21).m[0] == pytest.approx(2 * 232)
    with pytest.warns(rs.ReplicaWarning, match="infinite"):
        assert rs.capacity(flip=0.5, kernel="rbf").alpha[0] == math.inf


@pytest.mark.parametrize("kappa", [0.01, 0.5, 3])
def test_random_labels_give_gardners_margin(kappa):
    alpha = 1 / integrate.quad(lambda z: stats.norm.pdf(z) * (kappa - z) ** 2, -12, kappa, epsabs=0)[0]
    result = rs.curve(**PERCEPTRON, flip=0.5, alpha=alpha)
    assert (result.R[0], result.error[0]) == (0, 0.5)
    assert result.q[0] == pytest.approx(kappa**-2, rel=1e-8)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"teacher": "linear", "alpha": 2}, 0.1745342),
        ({"teacher": "linear", "alpha": 3, "flip": 0.1}, 0.2605477),
        ({"alpha": 5}, 0.3033190),
    ],
)
def test_bayes(options, expected):
    assert error(loss="bayes", **options) == pytest.approx(expected, abs=5e-8)


def test_the_norm_of_a_hard_margin_is_the_mean_dual_coefficient():
    result = rs.curve(alpha=3, gap=0.5)
    R, sigma, chi = result.R[0], result.sigma[0], result.chi[0]

    def pull(v):
        a = (1 - R * v) / sigma
        return stats.norm.pdf(v) * sigma * (a * stats.norm.cdf(a) + stats.norm.pdf(a)) / chi

    assert result.norm2_per_example[0] == pytest.approx(integrate.quad(pull, 0.5, 12)[0] / H(0.5), rel=1e-9)


def test_on_the_linear_scale_the_quadratic_weights_are_random_and_heavy():
    result = rs.curve(alpha=10)
    assert result["cosine_2"][0] == 0
    assert result.error[0] == pytest.approx(math.acos(result["cosine_1"][0] / math.sqrt(2)) / math.pi)
    assert result.q[0] / 5 < 0.1 * result.norm2_per_example[0]  # the linear weights' part of ‖w‖²/m


def test_ridge_regression_has_the_marchenko_pastur_error():
    alpha, ridge, noise = 0.7, 0.25, 0.5
    half = (1 - alpha + ridge) / 2
    kappa = half + math.sqrt(half**2 + alpha * ridge)
    expected = ((kappa / (kappa + alpha)) ** 2 + noise**2) / (1 - alpha / (kappa + alpha) ** 2)
    assert error(**PERCEPTRON, regression=True, C=2, noise=noise, alpha=alpha) == pytest.approx(
        expected, rel=1e-12
    )


@pytest.mark.parametrize("index", range(12))
def test_a_closed_form_is_the_law_that_is_fitted(index):
    """A window that holds every input changes nothing, but takes the fit."""
    rng = np.random.default_rng(index)
    gap, flip, noise, threshold = 10 ** rng.uniform(-3, [0.5, -0.5, 0.5, 0]) * (rng.random(4) < 0.7)
    task = {"gap": gap, "flip": flip, "noise": noise, "threshold": threshold * (index % 2), "loss": "hinge"}
    closed, fitted = (rs.curve(**task, order=2, alpha=[0.1, 30], window=window) for window in (None, 100))
    for name in ("log_error", "R", "q", "training_error"):
        assert closed[name] == pytest.approx(fitted[name], rel=1e-9, abs=1e-14)


@pytest.mark.parametrize("N", [50, 400])
def test_the_transition_of_random_labels_is_as_wide_as_covers(N):
    model = rs.Model(spectrum=[(1, N, 1)], flip=0.5)
    m = np.arange(1, 10 * N)
    first_failure = -np.diff(stats.binom.cdf(N - 1, m - 1, 0.5))
    deviation = math.sqrt(np.cov(np.log(m[1:]), aweights=np.abs(first_failure), bias=True))
    assert transition_width(quiet_curve(model, m=N)[1]) == pytest.approx(deviation, rel=0.02)
