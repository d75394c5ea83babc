"""The model, and the kernels' spectra against brute force on the cube."""

import dataclasses
import itertools
import json
import math

import numpy as np
import pytest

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
