"""Real training against the theory."""

import numpy as np
import pytest

import replica_solver as rs
from replica_solver.api import _validate

LINEAR = {"teacher": "linear"}


def assert_agrees(result):
    assert result.agrees.all(), f"\n{result}"


@pytest.mark.parametrize(
    "task",
    [{}, {"gap": 1}, LINEAR | {"kernel": "linear"}, LINEAR, LINEAR | {"flip": 0.1}, LINEAR | {"noise": 0.5}],
    ids=str,
)
def test_the_linear_scale_at_the_chapters_size(task):
    result = rs.validate(**task, alpha=(0.5, 1, 2, 5, 10), jobs=1)
    assert (result.model["N"], result.settings["runs"]) == (201, 50)
    assert_agrees(result)


@pytest.mark.parametrize("gap", [0, 1])
def test_the_quadratic_scale(gap):
    assert_agrees(rs.validate(gap=gap, N=41, order=2, alpha=(0.25, 0.5, 1, 2.5), jobs=1))


@pytest.mark.parametrize(
    "task",
    [
        *({"loss": loss, "C": 2, "flip": 0.1} for loss in ("hinge", "squared-hinge", "square", "logistic")),
        {"regression": True, "noise": 0.3, "C": 5},
        {"kernel": "rbf:2"},
        {"kernel": "relu", "gap": 0.5},
        {"kernel": "relu-ntk", "teacher_weights": "gaussian", "noise": 0.5},
        {"kernel": lambda z: np.exp(z) - 1},
        {"kernel": "poly:0,0.4,0.3,0.3", "teacher": (0.4, 0.3, 0.3)},
        {"spectrum": [(0.02, 60, 1), (1e-4, 2000, 1)], "N": None},
    ],
    ids=lambda task: str(task).partition(" at 0x")[0][:40],
)
def test_every_loss_and_kernel_and_every_measure(task):
    result = rs.validate(**{"N": 61} | task, m=(60, 400), runs=40, test_size=4000, jobs=1)
    assert_agrees(result)
    for name in (
        "clean_error",
        "training_error",
        "support_fraction",
        "norm2_per_example",
        "R",
        "q",
        "cosine_1",
        "cosine_2",
    ):
        theory, trained = result.theory_curve[name], result.simulated[name]
        assert np.array_equal(np.isnan(theory), np.isnan(trained)), name
        assert not np.any(
            np.abs(trained - theory) > 4 * result.simulated[f"{name}_se"] + 0.05 * theory + 1e-3
        ), name


def test_the_theory_of_another_task_disagrees(monkeypatch, cli):
    monkeypatch.setattr(_validate, "curve", lambda model, **sizes: rs.curve(model, gap=0.2, **sizes))
    run = cli("validate", "--alpha", "1,2", "--runs", 20, "--jobs", 1, "--format", "csv")
    assert run.exit_code == 1
    assert run.stdout.count("false") == 2


def test_inseparable_data_are_counted_and_have_no_error():
    result = rs.validate(kernel="linear", teacher="linear", flip=0.2, N=61, alpha=(1, 6), runs=6, jobs=1)
    assert list(result.status) == ["ok", "not-separable"]
    assert list(result.simulated.not_separable) == [0, 6]
    assert np.isnan(result.simulation[1])
    assert_agrees(result)
