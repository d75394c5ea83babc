"""The model, and the kernels' spectra against brute force on the cube."""

import dataclasses
import itertools
import json
import math

import numpy as np
import pytest
from scipy import special

import replica_solver as rs

KERNELS = ("linear", "quadratic", "poly:0.2,0,1,0.5", "rbf:0.7", "relu", "relu-ntk", lambda z: np.cosh(z) + z)


@pytest.mark.parametrize("kernel", KERNELS)
def test_weights_are_the_eigenvalues_of_the_gram_matrix(kernel):
    N, function = 7, rs.Model(kernel=kernel).kernel
    gram = function.gram(np.array(list(itertools.product((-1, 1), repeat=N))))
    weights, rest = function.level_weights(N, N)
    expected = np.concatenate([[weights[n] / math.comb(N, n)] * math.comb(N, n) for n in range(N + 1)])
    assert np.linalg.eigvalsh(gram / 2**N) == pytest.approx(np.sort(expected), abs=1e-13)
    assert rest == 0


def test_the_chapters_kernel():
    assert rs.Model().kernel.level_weights(201, 2)[0] == pytest.approx(
        [1 / 402, 0.5, 0.5 - 1 / 402], rel=1e-15
    )


@pytest.mark.parametrize("N", [None, 21, 201, 1000, 10**6])
@pytest.mark.parametrize("order", [1, 2, 3])
@pytest.mark.parametrize(
    ("name", "function"),
    [
        ("quadratic", lambda z: (z + z * z) / 2),
        ("rbf:2", lambda z: math.exp(z - 1)),
        ("relu", lambda z: (np.sqrt(1 - z * z) + z * (np.pi - np.arccos(z))) / np.pi),
    ],
    ids=["quadratic", "rbf", "relu"],
)
def test_a_python_function_is_as_good_as_its_name(name, function, N, order):
    options = {"N": N, "order": order, "alpha": [0.1, 3], "loss": "square", "teacher": (1, 1, 1)}
    assert rs.curve(kernel=function, **options).error == pytest.approx(
        rs.curve(kernel=name, **options).error, rel=1e-8
    )


@pytest.mark.parametrize(
    "kernel", ["poly:0,1,-1e-3", lambda z: np.cos(z), lambda z: np.tanh(z), lambda z: z / 0]
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_what_is_not_a_kernel_is_refused(kernel):
    for call in (rs.curve, rs.simulate):
        with pytest.raises(rs.InputError, match="kernel"):
            call(kernel=kernel, alpha=1)


def test_a_model_is_immutable_and_reads_back_from_json():
    model = rs.Model(kernel="rbf:1.5", teacher=(1, 1, 1), gap=0.2, loss="hinge", C="inf")
    with pytest.raises(dataclasses.FrozenInstanceError):
        model.gap = 1
    described = json.loads(rs.curve(model, alpha=1).to_json())["model"]
    assert (described.pop("N"), described.pop("order")) == (None, 1)
    assert rs.Model(**described) == model != model.replace(gap=0)


def test_a_spectrum_file_is_the_kernel_with_the_same_levels(tmp_path):
    path = tmp_path / "levels.csv"
    path.write_text(
        f"share,eigenvalue,multiplicity\n0,{1 / 42},1\n1,{0.5 / 21},21\n1,{(0.5 - 1 / 42) / 210},210\n"
    )
    assert rs.curve(spectrum=path, m=[10, 500]).error == pytest.approx(
        rs.curve(N=21, m=[10, 500]).error, rel=1e-12
    )


def test_defaults_stay_defaults():
    assert rs.curve(rs.Model(noise=0.3), regression=True, alpha=1).model["loss"] == "square"
    assert rs.Model().replace(spectrum=[(1, 5, 1)]).kernel is None


def test_a_numpy_polynomial_is_a_kernel():
    assert rs.curve(kernel=np.polynomial.Polynomial([0, 0.5, 0.5])).error == pytest.approx(rs.curve().error)


def test_links_that_differ_between_their_samples_are_told_apart():
    errors = [rs.curve(link=lambda u, a=a: np.sign(np.abs(u) - a), alpha=1).error[0] for a in (0.67, 0.674)]
    assert errors[0] != errors[1]


@pytest.mark.parametrize("kernel", ["rbf:0.7", "relu", "poly:0.2,0,1,0.5", lambda z: np.cosh(z) + z])
def test_weights_on_the_sphere_are_gegenbauers_coefficients(kernel):
    N, profile = 6, rs.Model(kernel=kernel).kernel.profile
    result = rs.level_weights(kernel=kernel, inputs="sphere", N=N, top=3)
    z, weights = special.roots_gegenbauer(400, N / 2 - 1)
    polynomials = [
        special.eval_gegenbauer(n, N / 2 - 1, z) / special.eval_gegenbauer(n, N / 2 - 1, 1) for n in range(4)
    ]
    assert list(result.multiplicity) == [1, 6, 20, 50]
    assert result.eigenvalue == pytest.approx(polynomials @ (weights * profile(z)) / weights.sum(), abs=1e-12)
    assert result.weight.sum() + result.above[-1] == pytest.approx(profile(1.0))
