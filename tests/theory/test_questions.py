"""The best C, the sample size for a target error, and sweeps."""

import math

import numpy as np
import pytest

import replica_solver as rs


@pytest.mark.parametrize("loss", ["hinge", "squared-hinge", "square", "logistic"])
@pytest.mark.parametrize(
    "task", [{"flip": 0.1, "teacher": "linear"}, {"gap": 1, "order": 2}, {"N": 41}], ids=str
)
def test_no_C_beats_the_best(loss, task):
    best = rs.curve(loss=loss, C="best", alpha=[0.5, 5], **task)
    others = [rs.curve(loss=loss, C=C, alpha=[0.5, 5], **task).error for C in np.geomspace(1e-4, 1e8, 37)]
    assert np.all(best.error <= np.min(others, axis=0) * (1 + 1e-8))
    if math.isfinite(best.C[1]):
        assert rs.curve(loss=loss, C=best.C[1], alpha=5, **task).error[0] == pytest.approx(best.error[1])


def test_the_best_ridge_is_the_noise_variance_and_reaches_bayes():
    task = {"kernel": "linear", "teacher": "linear", "regression": True, "noise": 0.5, "alpha": 2}
    best = rs.curve(**task, C="best")
    assert best.C[0] == pytest.approx(1 / (2 * 0.5**2), rel=1e-5)
    assert best.error[0] == pytest.approx(rs.curve(**task, loss="bayes").error[0], rel=1e-10)


def test_the_best_C_may_be_infinite():
    assert rs.curve(teacher="linear", gap=1, loss="hinge", C="best", alpha=50).C[0] == math.inf


def test_the_target_is_met_by_the_smallest_m():
    m = rs.curve(N=100, gap=0.5, target_error=0.05).m[0]
    before, at = rs.curve(N=100, gap=0.5, m=[m - 1, m]).error
    assert at <= 0.05 < before


def test_the_target_in_the_limit():
    found = rs.curve(order=2, gap=1, target_error=[0.1, 1e-30])
    assert found.alpha[0] == 0  # The plateau is below it already.
    assert rs.curve(order=2, gap=1, alpha=found.alpha[1]).error[0] == pytest.approx(1e-30, rel=1e-9, abs=0)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({}, "plateau at 0.25"),
        ({"flip": 0.2}, "noise in the labels"),
        ({"kernel": "linear", "teacher": "linear", "flip": 0.05}, "no hard margin exists beyond"),
    ],
)
def test_an_unreachable_target_gets_its_reason(options, reason):
    result = rs.curve(target_error=0.1, **options)
    assert result.status[0] == "unreachable"
    assert reason in result["reason"][0]
    assert np.isnan([result.alpha[0], result.error[0]]).all()


def test_an_error_that_rises_again_is_reported():
    with pytest.warns(rs.ReplicaWarning, match="again"):
        rs.curve(teacher="linear", flip=0.1, N=201, target_error=0.25)


@pytest.mark.parametrize(
    ("x", "y", "fixed"),
    [
        (("alpha", [1, 2, 5]), ("gap", [0, 1]), {}),
        (("flip", [0, 0.1, 0.2]), ("alpha", [1, 4]), {}),
        (("C", [0.1, 1, math.inf]), ("kernel", ["quadratic", "relu"]), {"alpha": 3, "loss": "hinge"}),
        (("N", [21, 41, 101]), ("m", [50, 500]), {}),
    ],
)
def test_a_sweep_is_a_grid_of_curves(x, y, fixed):
    result = rs.sweep(x=x, y=y, **fixed)
    expected = [[rs.curve(**{x[0]: a, y[0]: b}, **fixed).error[0] for a in x[1]] for b in y[1]]
    assert result.grid() == pytest.approx(np.array(expected), rel=1e-9)
    assert np.array_equal(result.plot().collections[0].get_array(), result.grid())


@pytest.mark.parametrize(
    "options",
    [
        {"x": ("gap", [0]), "y": ("gap", [1]), "alpha": 1},
        {"x": ("gap", [0]), "y": ("flip", [0])},
        {"x": ("gap", [0]), "y": ("alpha", [1]), "gap": 1},
        {"x": ("colour", [0]), "y": ("alpha", [1])},
        {"x": ("gap", "0:1:2000"), "y": ("alpha", "1:2:2000")},
    ],
)
def test_a_bad_sweep_is_refused(options):
    with pytest.raises(rs.InputError):
        rs.sweep(**options)


@pytest.mark.parametrize("C", ["best", 3])
def test_a_C_without_a_soft_loss_gets_a_warning(C):
    with pytest.warns(rs.ReplicaWarning, match="C plays no part"):
        rs.curve(C=C, alpha=1)


def test_the_outliers_noise_without_outliers_gets_a_warning():
    with pytest.warns(rs.ReplicaWarning, match="without outliers"):
        rs.curve(regression=True, outlier_noise=5, alpha=1)


@pytest.mark.parametrize("link", ["abs", lambda u: u * u, lambda u: -((u - 1) ** 2)])
def test_a_link_that_only_touches_the_threshold_has_one_class(link):
    with pytest.raises(rs.InputError, match=r"^link: .*one class"):
        rs.curve(link=link, alpha=1)
    assert rs.curve(link=link, noise=0.5, loss="hinge", alpha=1).status[0] == "ok"


def test_a_sweep_takes_an_infinite_C_and_maps_numbers_only():
    result = rs.sweep(x=("alpha", "1,2"), y=("C", "1,inf"), loss="hinge")
    assert result.grid()[1] == pytest.approx(rs.curve(alpha="1,2").error)
    with pytest.raises(rs.InputError, match="column"):
        result.plot(column="status")


@pytest.mark.parametrize(("share", "floor"), [(0.5, "0.158655"), (0.2, "0.112067")])
def test_the_floor_of_two_clusters_is_that_of_the_likelier_class(share, floor):
    """π·Φ(b − 1) + (1 − π)·Φ(−b − 1) at b = ln((1 − π)/π)/2."""
    task = {"inputs": "gaussian", "kernel": "linear", "separation": 1, "positive_fraction": share}
    assert rs.curve(**task, loss="square", target_error=0.01).reason[0].endswith(floor)


def test_the_bayes_bound_jumps_where_the_outliers_can_be_told():
    """Knowing them gains (0.6·α − 1)·ln(1/s) for a tiny noise s, which must pay for about α·H(0.4) = 0.67·α."""
    task = {"regression": True, "teacher": "linear", "outliers": 0.4, "outlier_noise": 0.1, "noise": 1e-6}
    before, after = rs.curve(**task, loss="bayes", alpha=[1.75, 1.9]).clean_error
    assert (before > 1e-3, after) == (True, pytest.approx(1e-12 / (0.6 * 1.9 - 1), rel=1e-2))


def test_the_atoms_of_a_narrow_tube_are_counted_apart():
    task = {"regression": True, "kernel": "linear", "teacher": "linear", "noise": 0.1}
    result = rs.margins(**task, loss="epsilon-insensitive:0.0005", N=51, alpha=2, runs=10)
    assert list(result.training_atoms.values()) == pytest.approx(list(result.atoms.values()), abs=0.03)


def test_none_restores_a_default_in_a_sweep_too():
    model = rs.Model(loss="hinge", flip=0.2)
    assert rs.sweep(model, x=("alpha", [2]), flip=None).error == rs.curve(loss="hinge", alpha=2).error


def test_the_levels_of_gaussian_inputs_say_that_they_are_approximate():
    with pytest.warns(rs.ReplicaWarning, match="length of the inputs as fixed"):
        rs.level_weights(kernel="poly:0,0,0,1", inputs="gaussian", N=10)


def test_a_margin_is_not_ignored_where_the_features_lie_below_the_scale():
    assert np.isnan(rs.capacity(kernel="linear", flip=0.5, margin=1, order=2).examples_per_feature[0])


def test_a_tiny_class_weight_is_trained_finely_enough_to_rank():
    task = {"kernel": "linear", "teacher": "linear", "loss": "hinge", "intercept": True, "N": 51, "m": 100}
    light, lighter = (rs.simulate(**task, class_weight=w, runs=4, jobs=1).auc for w in (1e-3, 1e-4))
    assert lighter == pytest.approx(light, abs=0.002)  # In this limit only the size of f − b changes.
