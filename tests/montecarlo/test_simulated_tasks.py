"""Teachers, inputs and overlaps against enumeration of the whole cube."""

import itertools
import math
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from scipy import stats

from replica_solver import InputError, Model, train
from replica_solver.montecarlo import _inputs
from replica_solver.montecarlo._cube import CubeTask
from replica_solver.montecarlo._inputs import draw_inputs
from replica_solver.montecarlo._setup import make_setup
from replica_solver.montecarlo._teacher import Teacher
from replica_solver.training._bits import pack_if_signs, unpack


def cube(N):
    return np.array(list(itertools.product((1, -1), repeat=N)), np.int8)


def monomials(X, level):
    subsets = itertools.combinations(range(X.shape[1]), level)
    return np.array([X[:, list(S)].prod(axis=1) for S in subsets], float).T


def field(teacher, X):
    return teacher.fields(teacher.sums(pack_if_signs(X)))


def drawn(teacher, gap, count, seed=0):
    blocks = draw_inputs(teacher, gap, count, np.random.default_rng(seed))
    return unpack(np.concatenate([bits for bits, _ in blocks]), teacher.N)


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize("shares", [(1.0,), (0.5, 0.5), (0.2, 0.0, 0.8), (0.125,) * 8])
def test_the_teacher_has_its_shares_and_uses_each_weight_once(shares, binary):
    X = cube(8)
    teacher = Teacher(8, shares, binary, np.random.default_rng(1))
    u = field(teacher, X)
    for level, weights in zip(teacher.levels, teacher.weights, strict=True):
        found = monomials(X, level).T @ u / len(X)
        assert found @ found == pytest.approx(shares[level - 1])
        assert np.sort(found) * math.sqrt(len(found) / shares[level - 1]) == pytest.approx(np.sort(weights))
        assert not binary or set(np.abs(weights)) == {1}
    assert np.mean(u**2) == pytest.approx(1)


@pytest.mark.parametrize(
    ("N", "shares", "gap"),
    [
        (10, ["1"], "0"),
        (9, ["1"], "1"),
        (25, ["1"], "0.6"),  # 3·0.2 > 0.6 in floating point
        (100, ["1"], "1.4"),
        (9, ["1/2", "1/2"], "0"),
        (201, ["1/2", "1/2"], "0"),
        (9, ["9/25", "16/25"], "1"),
        (9, ["1/3", "1/3", "1/3"], "0"),
    ],
)
def test_ties_are_decided_exactly(N, shares, gap):
    shares = [Fraction(share) for share in shares]
    teacher = Teacher(N, tuple(map(float, shares)), True, np.random.default_rng(0))
    reach = range(-15, 16) if len(shares) < 3 else range(-4, 5)
    sums = np.array(list(itertools.product(reach, repeat=len(shares))))
    with mpmath.workdps(60):
        roots = [
            mpmath.sqrt(mpmath.mpf(share.numerator) / share.denominator / math.comb(N, level))
            for level, share in enumerate(shares, 1)
        ]
        excess = [abs(mpmath.fdot(case, roots)) - mpmath.mpf(gap) for case in sums.tolist()]
    assert any(abs(value) < 1e-50 for value in excess)
    assert teacher.outside(sums.T.astype(float), float(gap)).tolist() == [value > 1e-50 for value in excess]


def test_the_chapters_teacher_has_ties_and_none_is_drawn():
    """At N = 201, u ∝ 10·(linear sum) + (quadratic sum)."""
    teacher = Teacher(201, (0.5, 0.5), True, np.random.default_rng(2))
    lower = np.zeros((201, 201))
    lower[np.tril_indices(201, -1)] = teacher.weights[1]

    def whole_field(X):
        return 10 * (X @ teacher.weights[0]) + np.einsum("ij,ij->i", X @ lower, X)

    everything = drawn(teacher, None, 6000)
    kept = everything[whole_field(everything) != 0]
    assert np.array_equal(drawn(teacher, 0.0, len(kept)), kept)
    assert len(kept) < len(everything)


@pytest.mark.parametrize(
    ("shares", "binary", "gap"),
    [((0.5, 0.5), True, 0.0), ((0.5, 0.5), False, 1.0), ((1.0,), True, 2.01), ((1.0,), False, 2.05)],
)
def test_inputs_are_uniform_outside_the_gap(shares, binary, gap):
    """The last two cases draw from the tilted distribution."""
    X = cube(11)
    teacher = Teacher(11, shares, binary, np.random.default_rng(3))
    allowed = np.abs(field(teacher, X)) > gap + 1e-12
    place_values = 2 ** np.arange(10, -1, -1)
    counts = np.bincount((drawn(teacher, gap, 60_000) < 0) @ place_values, minlength=len(X))
    assert allowed.sum() > 10
    assert not counts[~allowed].any()
    assert stats.chisquare(counts[allowed]).pvalue > 1e-4


def test_a_far_gap_gives_the_binomial_tail():
    teacher = Teacher(201, (1.0,), True, np.random.default_rng(4))
    steps = np.abs(drawn(teacher, 8.0, 20_000) @ teacher.weights[0])
    lattice = np.arange(115, 202, 2)  # 8·√201 = 113.4
    chances = stats.binom.pmf((201 + lattice) // 2, 201, 0.5)
    expected = len(steps) * np.append(chances[:3], chances[3:].sum()) / chances.sum()
    counts = [*(np.sum(steps == step) for step in lattice[:3]), np.sum(steps >= lattice[3])]
    assert stats.chisquare(counts, expected).pvalue > 1e-4


@pytest.mark.parametrize("N", [63, 64, 65, 128])
def test_every_place_is_random_at_the_edge_of_a_word(N):
    teacher = Teacher(N, (0.5, 0.5), True, np.random.default_rng(5))
    ((bits, _),) = draw_inputs(teacher, None, 4000, np.random.default_rng(6))
    assert np.abs(unpack(bits, N).mean(axis=0)).max() < 5 / math.sqrt(4000)
    assert np.array_equal(pack_if_signs(unpack(bits, N)), bits)


@pytest.mark.parametrize(("shares", "gap"), [((0.5, 0.5), 1.0), ((1.0,), 3.0)])
def test_inputs_do_not_depend_on_the_blocks(shares, gap, monkeypatch):
    teacher = Teacher(41, shares, True, np.random.default_rng(7))
    at_once = drawn(teacher, gap, 300)
    monkeypatch.setattr(_inputs, "_CELLS_PER_BLOCK", 1)
    assert np.array_equal(drawn(teacher, gap, 300), at_once)


@pytest.mark.parametrize("shares", [(1.0,), (0.5, 0.5)])
def test_a_gap_beyond_the_teacher_that_was_drawn_is_refused(shares):
    teacher = Teacher(9, shares, False, np.random.default_rng(8))
    with pytest.raises(InputError, match="gap: is too wide"):
        drawn(teacher, np.abs(field(teacher, cube(9))).max() + 0.01, 10)


@pytest.mark.parametrize("m", [1, 5, 150])
@pytest.mark.parametrize("kernel", ["quadratic", "poly:1,0,1,1", "rbf:0.5", "relu-ntk", np.exp])
def test_overlaps_equal_averages_over_the_cube(kernel, m):
    model = Model(kernel=kernel, teacher="2,1,1", gap=0.3, loss="hinge", C=30)
    rng, X = np.random.default_rng(9), cube(10)
    task = CubeTask(make_setup(model, 10, 0, 1), m, rng)
    fit = train(task.X, np.sign(task.u + rng.normal(size=m)), task.kernel, "hinge", 30)
    f, u = model.kernel.gram(X, task.X) @ fit.coefficients, field(task.teacher, X)
    R, q, cosines = task.overlaps(fit.coefficients)
    assert (R, q) == pytest.approx((np.mean(f * u), np.mean(f * f)), rel=1e-7)
    assert set(cosines) == ({1, 2} if kernel in ("quadratic", "relu-ntk") else {1, 2, 3})
    for level, cosine in cosines.items():
        machine, teacher = f @ monomials(X, level), u @ monomials(X, level)
        lengths = np.linalg.norm(machine) * np.linalg.norm(teacher)
        assert cosine == pytest.approx(machine @ teacher / lengths, abs=1e-7)
