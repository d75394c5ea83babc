"""A smooth loss that ends abruptly, as none of the package's own does."""

import math

import numpy as np
import pytest

import replica_solver as rs
from replica_solver.model._loss import Loss
from replica_solver.model._sizes import Scale
from replica_solver.saddle._best import solve_at_best
from replica_solver.saddle._solver import Solver


def huber(t):
    return -min(max(1 - t, 0.0), 1.0), 1.0 if 0 < t < 1 else 0.0


HUBER = Loss(derivatives=huber, bends=(0.0, 1.0))
ALPHA = np.array([0.078476, 0.1, 0.2])


def solver(**task):
    return Solver(rs.Model(**task), Scale(None, 1), 1.0)


@pytest.mark.parametrize("C", [1e8, 1e13, 3e15])
def test_at_a_huge_C_it_is_the_hard_margin_or_has_no_value(C):
    error = solver(flip=0.1).solve(HUBER, C, ALPHA[:1]).columns["error"][0]
    assert (math.isnan(error) and C > 1e8) or error == pytest.approx(
        rs.curve(flip=0.1, alpha=ALPHA[0]).error[0], rel=1e-8
    )


def test_its_best_C_lies_between_bayes_and_the_hard_margin():
    best = solve_at_best(solver(flip=0.1), HUBER, ALPHA).columns["error"]
    assert np.all(rs.curve(flip=0.1, alpha=ALPHA, loss="bayes").error <= best)
    assert np.all(best < rs.curve(flip=0.1, alpha=ALPHA).error)
