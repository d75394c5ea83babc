"""The polynomials that stand for exp and Φ in compiled code, against mpmath."""

import math

import mpmath
import numpy as np
import pytest

from replica_solver.model._gaussian import log_normal_cdf, normal_cdf, quick_exp
from replica_solver.model._ramp import tail_moments


def test_the_exponential_is_good_to_rounding():
    for x in np.random.default_rng(0).uniform(-700, 700, 300):
        assert quick_exp(x) == pytest.approx(math.exp(x), rel=5e-16, abs=0)
    assert quick_exp(-800.0) == 0


def test_the_distribution_keeps_its_digits_far_into_the_tail():
    with mpmath.workdps(30):
        for x in np.random.default_rng(0).uniform(-37, 9, 300):
            exact = pytest.approx(float(mpmath.ncdf(x)), rel=2e-15 * (1 + x * x / 2), abs=0)
            assert normal_cdf(x) == exact and tail_moments(x)[0] == exact
        for x in (-1.0, -50.0, -1e4):
            assert log_normal_cdf(x) == pytest.approx(float(mpmath.log(mpmath.ncdf(x))), rel=1e-15)
