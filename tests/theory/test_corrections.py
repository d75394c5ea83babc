"""The field at a test input beyond its Gaussian law, and the points that are outside the theory."""

import math

import numpy as np
import pytest
from scipy import integrate, special, stats

import replica_solver as rs
from replica_solver.saddle.scores.corrections._few_modes import log_wrong, modes_of

pytestmark = pytest.mark.filterwarnings("ignore::replica_solver.ReplicaWarning")

LINEAR = {"teacher": "linear", "teacher_weights": "gaussian"}
CUBE, SPHERE = LINEAR | {"N": 31, "m": 300}, LINEAR | {"inputs": "sphere", "N": 30, "m": 300}
EVEN = LINEAR | {"N": 32, "m": 400}
SPIKE = [(1, 1, 1), (1e-4, 100, 0)]


def power_law(a, b, rows):
    return [(j ** -float(a), 1, j ** -float(b)) for j in range(1, rows + 1)]


# Each has the Gaussian error, the sum as drawn from a Sobol' set, and training to ± 0.003.
@pytest.mark.parametrize(
    ("task", "gaussian", "drawn", "trained"),
    [
        (CUBE | {"kernel": "rbf:0.1"}, 0.465, 0.278, 0.280),
        (CUBE | {"kernel": "rbf:0.15"}, 0.340, 0.236, 0.238),
        (CUBE | {"kernel": "rbf:0.2"}, 0.241, 0.201, 0.204),
        (CUBE | {"kernel": "rbf:0.6"}, 0.118, 0.115, 0.117),
        (SPHERE | {"kernel": "rbf:0.1"}, 0.415, 0.277, 0.279),
        (SPHERE | {"kernel": "poly:0,0,0,0,0,0,0,0,0,1"}, 0.314, 0.250, 0.251),
        (LINEAR | {"N": 100, "m": 400, "kernel": "rbf:0.1", "loss": "square", "C": 10}, 0.360, 0.303, 0.301),
        (EVEN | {"kernel": "rbf:0.15", "teacher": "quadratic"}, 0.370, 0.296, 0.298),
        (EVEN | {"kernel": "rbf:0.15", "flip": 0.1}, 0.378, 0.305, 0.306),
        (EVEN | {"kernel": "rbf:0.12", "threshold": 0.5}, 0.385, 0.220, 0.224),
    ],
)
def test_few_neighbours(task, gaussian, drawn, trained):
    result = rs.curve(**task)
    assert result.saddle_error[0] == pytest.approx(gaussian, abs=1e-3)
    assert [drawn, trained] == pytest.approx([result.error[0]] * 2, abs=0.005)


def test_a_sweep_of_the_width_agrees_with_training_without_a_caveat():
    for width in np.geomspace(0.02, 20, 30):
        task = {"kernel": f"rbf:{width}", "teacher": "linear", "N": 31, "m": 300}
        result = rs.validate(**task, runs=12, test_size=2000, jobs=1)
        assert result.agrees[0] and result.tolerance[0] < 0.04 and result.caveat[0] == "", width


@pytest.mark.parametrize(
    "task",
    [
        {"kernel": "rbf:0.08", "teacher": "linear", "threshold": 0.5, "gap": 0.3, "flip": 0.1, "N": 41},
        {
            "kernel": "rbf:0.1",
            "link": "abs",
            "threshold": 0.7,
            "teacher": "linear",
            "inputs": "sphere",
            "N": 20,
        },
        {"kernel": "rbf:0.1", "teacher": (0, 1), "loss": "hinge", "C": 0.3, "class_weight": 2, "N": 24},
        {"kernel": "rbf:0.1", "teacher": "linear", "N": 31, "bootstrap": True, "tested_on": {"gap": 0.5}},
        {"spectrum": power_law(3, 3, 30), "loss": "hinge", "C": 30, "threshold": 0.4, "intercept": True},
    ],
)
def test_every_rate_follows(task):
    task = task | {"m": 40 if "spectrum" in task else 150}
    theory, trained = rs.curve(**task), rs.simulate(**task, runs=100, test_size=1000, jobs=1)
    for name in ("error", "clean_error", "false_positive_rate", "false_negative_rate", "auc"):
        tolerance = 3.5 * trained[f"{name}_se"][0] + 0.3 / task.get("N", 60)  # as in a verdict
        assert theory[name][0] == pytest.approx(trained[name][0], abs=tolerance), name


@pytest.mark.parametrize(("N", "m"), [(15, 100), (15, 1000), (31, 300), (31, 1e6), (31, 1e8), (61, 1e9)])
def test_a_vanishing_width_gives_the_vote_of_the_nearest_shell_without_a_tie(N, m):
    agreeing, error, undecided = np.arange(N // 2 + 1, N + 1), 0.0, 1.0  # places that agree with the teacher
    for distance in range(N // 2):
        count = m * stats.binom.pmf(distance, N, 0.5)
        right = stats.hypergeom.cdf((2 * agreeing + 2 * distance - N) // 4, N, agreeing, distance)
        vote = stats.skellam(count * right + 1e-30, count * (1 - right) + 1e-30)
        error, undecided = error + undecided * vote.cdf(-1), undecided * vote.pmf(0)
        if undecided.max() < 1e-6:
            break
    result = rs.curve(kernel="rbf:0.005", teacher="linear", N=N, m=m)
    assert result.error[0] == pytest.approx(2 * stats.binom.pmf(agreeing, N, 0.5) @ error, abs=0.004)


def test_the_error_has_no_jump_where_the_sum_takes_over():
    errors = [rs.curve(**CUBE, kernel=f"rbf:{width}").error[0] for width in np.geomspace(0.27, 0.4, 100)]
    assert np.abs(np.diff(errors, 2)).max() < 1e-4


def test_the_searches_take_the_corrected_error():
    task = LINEAR | {"kernel": "rbf:0.1", "N": 31}
    m = rs.curve(**task, target_error=0.3).m[0]
    before, at = rs.curve(**task, m=[m - 1, m]).error
    assert before > 0.3 >= at and m < 300
    task = {"spectrum": power_law(3, 4, 30), "loss": "square", "flip": 0.1, "m": 20}
    best = rs.curve(**task, C="best")
    assert best.error[0] <= min(rs.curve(**task, C=best.C[0] * factor).error[0] for factor in (0.9, 1.1))


@pytest.mark.parametrize(
    ("task", "gaussian", "averaged"),
    [
        ({"spectrum": power_law(3, 4, 300), "m": 5}, 0.13911, 0.09315),
        ({"spectrum": power_law(3, 4, 300), "m": 50}, 0.04128, 0.03516),
        ({"spectrum": power_law(3, 4, 300), "m": 50, "loss": "hinge", "C": 3, "flip": 0.1}, 0.16311, 0.14885),
        ({"spectrum": power_law(2, 3, 500), "m": 30}, 0.07977, 0.07091),
        ({"spectrum": [(1, 1, 1)] * 5, "m": 50}, 0.04918, 0.04155),
        ({"inputs": "gaussian", "kernel": "linear", "teacher": "linear", "N": 5, "m": 50}, 0.04918, 0.04155),
        ({"spectrum": SPIKE, "m": 10}, 0.04448, 0.00286),
    ],
)
def test_few_modes(task, gaussian, averaged):
    result = rs.curve(**task)
    assert (result.saddle_error[0], result.error[0]) == pytest.approx((gaussian, averaged), abs=1e-5)


@pytest.mark.parametrize(
    ("n", "variance", "offset", "u"),
    [(2, 0.1, 0, 0.3), (3, 0.05, 0.4, -0.1), (3, 1e-4, 0, 1), (30, 1e-4, -0.2, 2), (1000, 1e-6, 0, 0.7)],
)
def test_a_tail_of_equal_modes_is_a_mean_over_the_machines_length(n, variance, offset, u):
    modes = modes_of(np.array([float(n)]), np.array([variance]), np.ones(1), np.ones(1))._replace(
        offset=offset
    )
    squares = np.geomspace(1e-12, 1e5, 40_001)
    tail = special.log_ndtr(-(offset + u) / np.sqrt(variance * (squares + u * u)))
    logs = tail + stats.chi2.logpdf(squares, n - 1) + np.log(squares)
    exact = logs.max() + math.log(integrate.trapezoid(np.exp(logs - logs.max()), np.log(squares)))
    assert log_wrong(modes, np.array([u]), np.ones(1), 1.0) == pytest.approx(exact, abs=1e-4, rel=1e-5)


@pytest.mark.parametrize(("m", "intercept"), [(10, False), (30, False), (60, False), (30, True)])
def test_least_squares_follows_the_inverse_wishart_law(m, intercept):
    result = rs.curve(spectrum=[(1, 20, 1)], regression=True, noise=0.5, C=math.inf, m=m, intercept=intercept)
    if intercept:
        exact = 0.25 * (1 + 1 / m) * (m - 2) / (m - 22)
    else:
        exact = 0.25 + max(1 - m / 20, 0) + 0.25 * min(m, 20) / (abs(m - 20) - 1)
    assert abs(result.error[0] - exact) < 0.1 * abs(result.saddle_error[0] - exact)
    assert result.test_loss[0] == result.error[0]


def test_least_squares_on_few_effective_examples():
    task = {"spectrum": power_law(3, 7, 40), "regression": True, "C": 50, "m": 15}
    result = rs.validate(**task, runs=1000, test_size=50, jobs=1)
    assert abs(result.z[0]) < 3 and result.caveat[0] == ""
    assert result.simulation[0] > 1.15 * result.theory_curve.saddle_error[0]


def test_nobody_learns_a_hidden_row():
    error = rs.curve(spectrum=[(1, 50, 1), (0, 1, 1)], loss="bayes", m=2000).error[0]
    assert 0.25 < error < 0.26


@pytest.mark.parametrize("spectrum", [SPIKE, [(1, 10, 1)], [(1, 200, 1)], power_law(2, 2, 100)], ids=len)
@pytest.mark.parametrize("noise", [0, 0.5])
def test_no_machine_beats_the_bayes_bound(spectrum, noise):
    task = {"spectrum": spectrum, "noise": noise, "m": [10, 100, 1000]}
    bound = rs.curve(**task, loss="bayes")
    lowest = np.min(
        [rs.curve(**task, loss="logistic", C=C).error for C in np.geomspace(0.01, 1e4, 13)], axis=0
    )
    assert ((bound.status == "outside-theory") | (bound.error <= lowest)).all()
    assert (bound.status == "outside-theory").all() == (spectrum == SPIKE)


def test_a_point_outside_the_theory_has_no_error_and_is_still_trained():
    task = {"kernel": "rbf:0.1", "teacher": "linear", "N": 7}
    with pytest.warns(rs.ReplicaWarning, match="outside-theory"):
        result = rs.curve(**task, m=[300, 5])
    assert result.status.tolist() == ["outside-theory", "ok"] and "inputs repeat" in result.caveat[0]
    for name in ("error", "log_error", "clean_error", "auc", "balanced_error"):
        assert np.isnan(result[name]).tolist() == [True, False]
    assert np.isfinite([result.saddle_error, result.R, result.q]).all()
    check = rs.validate(**task, m=300, runs=10, test_size=1000, jobs=1)
    assert (check.status[0], check.agrees[0], check._failed()) == ("outside-theory", False, False)
    assert check.simulation[0] > 0.02 > 2 * result.saddle_error[0]
    assert rs.curve(**task, target_error=1e-3).status[0] == "outside-theory"


def test_one_example_and_an_intercept_are_outside_the_theory():
    result = rs.curve(spectrum=[(0.1, 10, 1)], regression=True, noise=0.5, intercept=True, m=[1, 30])
    assert result.status.tolist() == ["outside-theory", "ok"]


def test_few_neighbours_in_a_bagged_ensemble_are_outside_the_theory():
    result = rs.curve(**CUBE, kernel="rbf:0.1", subsample=0.5, ensemble=5)
    assert (result.status[0], result.caveat[0]) == ("outside-theory", "few neighbours")


def test_the_modes_are_no_more_than_the_features():
    assert rs.curve(spectrum=[(1, 30, 1), (0, 1, 5)], m=40).modes[0] == pytest.approx(30)
    assert 1 < rs.curve(spectrum=power_law(0.5, 1.1, 2000), m=30).modes[0] < 2000


def test_a_rate_stays_a_probability_where_the_gaussian_tail_is_far_steeper():
    task = {
        "spectrum": power_law(3, 2, 8),
        "loss": "hinge",
        "C": 0.005,
        "intercept": True,
        "class_weight": 13,
    }
    result = rs.curve(**task, threshold=-0.85, m=[200, 20_000])
    for name in ("error", "false_positive_rate", "false_negative_rate", "auc"):
        assert ((result[name] >= 0) & (result[name] <= 1)).all()
    assert result.error[0] == pytest.approx(special.ndtr(-0.85), abs=1e-3)


def test_a_repeated_input_outweighs_the_intercept_of_a_very_narrow_kernel():
    task = {"kernel": "rbf:0.042", "teacher": (1, 6.3), "gap": 0.14, "intercept": True, "N": 14, "m": 482}
    assert rs.curve(**task, loss="squared-hinge", C=36).error[0] == pytest.approx(0.441, abs=0.01)  # training
