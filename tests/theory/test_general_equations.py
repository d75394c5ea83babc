"""What the mean field F(u) corrects and adds, against published solutions, closed forms and real training."""

import math

import numpy as np
import pytest
from scipy import stats

import replica_solver as rs
from replica_solver.saddle.solve import _fluctuation

PERCEPTRON = {"kernel": "linear", "teacher": "linear"}
WEAK_HINGE = {"teacher": "linear", "loss": "hinge"}
CUBIC_TARGET = {"regression": True, "link": "hermite:0,1,0,0.4"}


def test_a_cubic_level_learns_the_cubic_part_of_the_sign():
    result = rs.curve(kernel="rbf", teacher="linear", loss="square", C=10, order=3, alpha=1e8)
    assert result.q[0] == pytest.approx(2 / math.pi + 1 / (3 * math.pi), rel=1e-6)


def test_a_homogeneous_kernel_learns_the_levels_below_its_degree():
    task = {"kernel": "poly:0,0,0,1", "teacher": "linear", "order": 2}
    assert rs.curve(**task, alpha=1).error[0] == 0
    assert rs.curve(**task, target_error=0.01).status[0] == "ok"
    assert rs.capacity(**task | {"order": 3}).alpha[0] == math.inf


@pytest.mark.parametrize(
    "kernel",
    ["linear", "quadratic", "poly:0,0,1", "poly:0,0,0,1", "poly:1,0,0,0,1", "rbf:2", "relu", "relu-ntk"],
)
@pytest.mark.parametrize("order", [1, 2, 3])
def test_the_limit_is_that_of_the_finite_theory(kernel, order):
    for task in (
        {"loss": "square", "threshold": 0.4},
        {"loss": "hinge", "C": 3, "flip": 0.1, "teacher": "linear"},
    ):
        options = task | {"kernel": kernel, "order": order, "alpha": 0.7}
        limit, finite = rs.curve(**options), rs.curve(**options, N=10**6)
        if (kernel, order) == ("poly:0,0,0,1", 1):  # No level has a drive, so f vanishes and leaves no sign.
            assert limit.q[0] == 0 and finite.q[0] < 1e-10
        else:
            assert finite.error[0] == pytest.approx(limit.error[0], abs=1.5e-3)


@pytest.mark.parametrize(
    ("options", "printed"),
    [
        ({"N": 19, "m": 600}, "0.105"),
        ({"N": 19, "m": 3000}, "0.0091"),
        ({"N": 51, "m": 13_000}, "0.0412"),
        ({"N": 201, "order": 2, "alpha": 1}, "0.1560"),
        ({"N": 201, "order": 2, "alpha": 2.5}, "0.0865"),
        ({"N": 41, "m": 4000, "teacher": (0, 1)}, "0.0847"),
    ],
    ids=str,
)
def test_the_lattice_of_any_binary_teacher(options, printed):
    assert f"{rs.curve(**options).error[0]:.{len(printed) - 2}f}" == printed


def test_a_fine_lattice_is_summed_exactly():
    N = 10_001
    u = (2 * np.arange(N + 1) - N) / math.sqrt(N)
    weights = stats.binom.pmf(np.arange(N + 1), N, 0.5) * (u > 0.3)
    result = rs.curve(teacher="linear", gap=0.3, N=N, alpha=2)
    expected = weights @ stats.norm.sf(result.R[0] * u / result.sigma[0]) / weights.sum()
    assert result.error[0] == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"kernel": "poly:1,1", "C": 0.1, "N": 201, "m": 402}, 0.465),
        ({"kernel": "rbf:2", "C": 0.1, "N": 201, "m": 1500}, 0.419),
        ({"kernel": "rbf:2", "C": 0.3, "N": 100, "m": 300, "inputs": "sphere", "intercept": True}, 0.371),
        ({"kernel": "rbf:20", "N": 201, "m": 600}, 0.44),
    ],
    ids=str,
)
def test_the_constant_fluctuates(options, expected):
    assert rs.curve(**WEAK_HINGE, **options).error[0] == pytest.approx(expected, abs=0.005)


def test_the_excess_of_a_class_carries_off_an_intercept_that_no_example_holds():
    task = {"loss": "hinge", "C": 0.02, "intercept": True, "inputs": "sphere", "N": 20, "m": 275}
    result = rs.validate(**PERCEPTRON, **task, runs=40, test_size=2000, jobs=1)
    assert result.theory[0] == pytest.approx(result.simulation[0], abs=0.02)
    assert result.simulation[0] > 0.45


@pytest.mark.parametrize("m", [30, 31, 200])
@pytest.mark.parametrize(
    "machine", [{"intercept": True}, {"kernel": "poly:1,1"}, {"intercept": True, "loss": "square"}], ids=str
)
def test_a_weak_machine_errs_less_than_half_only_where_the_classes_tie(machine, m):
    task = PERCEPTRON | {"inputs": "sphere", "loss": "hinge", "C": 1e-4, "N": 4000, "m": m}
    hebb = rs.curve(**task).error[0]
    gain = 0.5 - rs.curve(**task | machine).error[0]
    assert gain == pytest.approx(stats.binom.pmf(m / 2, m, 0.5) * (0.5 - hebb), abs=2e-5)


def test_the_fluctuation_sets_in_without_a_jump(monkeypatch):
    def errors():
        return np.array(
            [rs.curve(**WEAK_HINGE, kernel="rbf:2", N=101, m=700, C=C).error[0] for C in strengths]
        )

    strengths = np.geomspace(0.2, 30, 25)
    usual = errors()
    monkeypatch.setattr(_fluctuation, "ONSET", (2, 3))
    never = errors()
    monkeypatch.setattr(_fluctuation, "ONSET", (0, 1e-9))
    always = errors()
    assert usual[0] - never[0] > 0.005
    assert usual[-1] == never[-1] != always[-1]
    assert usual == pytest.approx(always, abs=1e-4)


@pytest.mark.parametrize(
    ("intercept", "published", "boundary"),
    [(0, (1.50, 3.03, 4.75, 0), 0.325589), (1, (1.56, 3.45, 5.16, 1.559), 0.308441)],
)
def test_sur_and_candes(intercept, published, boundary):
    root = math.sqrt(5)
    task = PERCEPTRON | {"slope": root, "threshold": -intercept / root, "intercept": True}
    large, mle = (
        rs.curve(**task, loss="logistic", C=1e8, alpha=5),
        rs.curve(**task, loss="logistic", C="inf", alpha=[3, 5]),
    )
    assert list(mle.status) == ["separable", "ok"]
    found = (mle.R[1] / root, 1e8 * large.chi[0], mle.scatter[1] * root, mle.offset[1])
    assert found == pytest.approx(published, abs=0.01)
    assert 1 / rs.capacity(**task).alpha[0] == pytest.approx(boundary, abs=5e-7)


def test_loureiro_and_others():
    task = {"inputs": "gaussian", "separation": math.sqrt(2), "loss": "logistic", "C": 50, "intercept": True}
    result = rs.curve(**PERCEPTRON, **task, alpha=3)
    assert (result.error[0], result.R[0] * math.sqrt(2)) == pytest.approx((0.1310234, 4.1996485), abs=1e-7)


def test_vilucchio_and_others():
    task = {"regression": True, "noise": 1, "outliers": 0.3, "outlier_noise": math.sqrt(5), "loss": "huber:1"}
    assert rs.curve(**PERCEPTRON, **task, C=0.5, alpha=2).clean_error[0] == pytest.approx(
        0.5533347509, abs=1e-10
    )


@pytest.mark.parametrize("alpha", [0.3, 30])
def test_the_columns_of_two_clusters_have_closed_forms(alpha):
    task = {
        "inputs": "gaussian",
        "separation": 1.2,
        "positive_fraction": 0.3,
        "intercept": True,
        "loss": "square",
    }
    result = rs.curve(**PERCEPTRON, **task, alpha=alpha)
    offset, shift, spread = result.offset[0], 1.2 * result.R[0], math.hypot(result.R[0], result.scatter[0])
    missed, alarmed = stats.norm.sf([(shift + offset) / spread, (shift - offset) / spread])
    expected = {
        "false_negative_rate": missed,
        "false_positive_rate": alarmed,
        "balanced_error": (missed + alarmed) / 2,
        "error": 0.3 * missed + 0.7 * alarmed,
        "auc": stats.norm.cdf(math.sqrt(2) * shift / spread),
        "test_loss": 0.3 * (1 - shift - offset) ** 2 + 0.7 * (1 - shift + offset) ** 2 + spread**2,
    }
    assert {name: result[name][0] for name in expected} == pytest.approx(expected, rel=1e-9)
    assert result.training_loss[0] == pytest.approx(
        result.test_loss[0] / (1 + 2 * result.chi[0]) ** 2, rel=1e-9
    )


@pytest.mark.parametrize("alpha", [0.5, 50])
def test_the_auc_of_a_perceptron_follows_from_its_angle(alpha):
    result = rs.curve(**PERCEPTRON, alpha=alpha)
    cosine = result.R[0] / math.sqrt(result.q[0])
    assert result.auc[0] == pytest.approx(0.5 + 2 / math.pi * math.asin(cosine / math.sqrt(2)), abs=1e-10)


@pytest.mark.parametrize("loss", ["logistic", "square", "squared-hinge"])
def test_balanced_weights_at_a_tiny_C_give_the_rule_of_the_nearest_centroid(loss):
    random, N, m, rates = np.random.default_rng(0), 60, 200, []
    for _ in range(400):
        y = random.random(m) < 0.3
        X = random.standard_normal((m, N)) + np.outer(2 * y - 1, np.eye(N)[0])
        positive, negative = X[y].mean(axis=0), X[~y].mean(axis=0)
        w, centre = positive - negative, (positive + negative) / 2
        rates.append(stats.norm.cdf((np.array([1, -1]) * (w @ centre) - w[0]) / np.linalg.norm(w)))
    task = PERCEPTRON | {"inputs": "gaussian", "separation": 1, "positive_fraction": 0.3, "N": N, "m": m}
    for C in (1e-4, 1e-7, 1e-12):
        result = rs.curve(**task, loss=loss, C=C, intercept=True, class_weight="balanced")
        found = result.false_negative_rate[0], result.false_positive_rate[0]
        assert found == pytest.approx(np.mean(rates, axis=0), abs=0.3 / N)


def test_gaussian_weights_on_the_cube_give_a_target_the_tails_of_the_sphere():
    """A machine that learns nothing errs by E u⁴, which is 3 − 2·Σw⁴ on the cube, and E w⁴ = 3/(N·(N + 2))."""
    task = PERCEPTRON | {"teacher_weights": "gaussian", "regression": True, "link": lambda u: u * u}
    assert rs.curve(**task, C=1e-9, N=14, m=10).error[0] == pytest.approx(3 - 6 / 16, rel=1e-7)


def test_gardners_margin_and_capacity():
    assert rs.curve(**PERCEPTRON, flip=0.5, alpha=0.519572).margin[0] == pytest.approx(1, abs=2e-6)
    expected = 1 / (1.25 * stats.norm.cdf(0.5) + 0.5 * stats.norm.pdf(0.5))
    assert rs.capacity(**PERCEPTRON, flip=0.5, margin=0.5).alpha[0] == pytest.approx(expected, rel=1e-9)


def test_the_margins_hold_every_example_and_match_training():
    task = {"loss": "hinge", "C": 2, "flip": 0.1, "N": 41, "alpha": 4}
    result, point = rs.margins(**task, bins=12, runs=20), rs.curve(**task)
    widths = result.high - result.low
    assert result.density @ widths + result.atoms[1] == pytest.approx(1, abs=5e-4)
    assert result.atoms[1] == pytest.approx(point.support_fraction[0] - point.bound_fraction[0], rel=1e-8)
    assert result.training_atoms[1] == pytest.approx(result.atoms[1], abs=0.03)
    assert np.abs(result.density - result.training_density) @ widths < 0.06
    assert any("at exactly 1" in text.get_text() for text in result.plot().get_legend().texts)


@pytest.mark.parametrize("labels", [{"threshold": 0.7, "noise": 0.3}, {"slope": 2, "flip": 0.05}], ids=str)
def test_bayes_bounds_the_best_machine_closely(labels):
    task = PERCEPTRON | labels | {"teacher_weights": "gaussian", "alpha": [0.5, 5]}
    bound, best = rs.curve(**task, loss="bayes"), rs.curve(**task, loss="logistic", C="best", intercept=True)
    assert np.all((bound.error < best.error) & (best.error < bound.error + 0.005))


@pytest.mark.parametrize(
    ("options", "caveat"),
    [
        ({"spectrum": [(1, 1, 1), (1e-4, 100, 0)], "m": 10}, "few modes"),
        ({"kernel": "rbf", "teacher": "linear", "flip": 0.1, "N": 17, "m": 1000}, "inputs repeat"),
        ({"threshold": 0.8, "gap": 0.5, "loss": "square", "N": 41, "m": 8000}, "nonlinear teacher"),
        (
            PERCEPTRON
            | {"loss": "hinge", "C": 0.03, "intercept": True, "class_weight": "balanced", "N": 51, "m": 200},
            "loose",
        ),
        (PERCEPTRON | {"flip": 0.1, "N": 101, "m": 300}, "capacity"),
        (PERCEPTRON | {"regression": True, "noise": 0.5, "C": "inf", "N": 51, "m": 52}, "peak"),
        ({"kernel": "rbf:1", "inputs": "gaussian", "N": 40, "m": 100}, "Gaussian inputs"),
        ({"kernel": "poly:0,1,0,1", "teacher": (1, 1), "N": 18, "m": 600}, "inputs repeat"),
        ({"regression": True, "link": "abs", "teacher": (0, 1), "N": 23, "m": 100}, "nonlinear teacher"),
        (
            CUBIC_TARGET | {"kernel": "linear", "inputs": "gaussian", "N": 100, "m": 100},
            "nonlinear teacher",
        ),
        (
            PERCEPTRON | {"regression": True, "link": "abs", "loss": "absolute", "C": 1e3, "N": 16, "m": 250},
            "few modes",
        ),
        (
            {"kernel": "poly:0,1,0,0,0,0,1", "features": 130, "N": 32, "m": 130, "loss": "hinge"},
            "few features",
        ),
        (
            {"kernel": "poly:0,1,0,1", "loss": "square", "C": 300, "intercept": True, "N": 15, "m": 300},
            "inputs repeat",
        ),
        ({"spectrum": [(0.037, 27, 0.68), (0, 1, 0.32)], "m": 41}, "capacity"),
        ({"threshold": 1.5, "intercept": True, "N": 51, "m": 5}, "few examples"),
        (WEAK_HINGE | {"threshold": 1.5, "class_weight": "balanced", "N": 51, "m": 100}, "few examples"),
        (
            WEAK_HINGE | {"kernel": "poly:1,1", "threshold": 1.3, "flip": 0.15, "C": 0.16, "N": 40, "m": 600},
            "constant machine",
        ),
        (
            {
                "kernel": "relu",
                "inputs": "gaussian",
                "regression": True,
                "link": "hermite:10,1",
                "N": 400,
                "m": 800,
            },
            "Gaussian inputs",
        ),
        (
            {"kernel": "rbf:20", "loss": "hinge", "C": 1.4, "class_weight": "balanced", "N": 47, "m": 108},
            "loose constant",
        ),
        ({"N": 7, "m": 8}, "few modes"),
        ({"N": 13, "m": 513}, "inputs repeat"),
        ({"kernel": "rbf", "loss": "hinge", "C": 0.05, "alpha": 2}, "limit is far"),
    ],
    ids=lambda case: case if isinstance(case, str) else "",
)
def test_a_known_miss_gets_its_caveat_and_one_note(options, caveat):
    with pytest.warns(rs.ReplicaWarning, match=f"(?i){caveat}") as notes:
        result = rs.curve(**options)
    assert caveat in result.caveat[0]
    assert caveat in repr(result)
    assert len(notes) == 1


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "options",
    [
        PERCEPTRON
        | {"kernel": "poly:1,1", "loss": "square", "C": 0.1, "N": 51, "m": 30},  # the constant is Gaussian
        PERCEPTRON | {"kernel": "relu", "N": 25, "m": 300},  # its high orders are even, and the task is odd
        PERCEPTRON | {"flip": 0.5, "N": 101, "m": 260},  # hardly any run is separable, as the theory says
        {"regression": True, "link": "tanh", "noise": 0.5, "N": 61, "m": 100},
        CUBIC_TARGET | {"teacher": (0, 1), "N": 30, "m": 100},  # on the cube this field has no kurtosis
        CUBIC_TARGET | {"teacher": "linear", "teacher_weights": "gaussian", "N": 15, "m": 100},
        PERCEPTRON | {"kernel": "rbf:20", "loss": "hinge", "C": 0.05, "N": 201, "m": 402},
        WEAK_HINGE | {"threshold": 1.5, "N": 51, "m": 100},  # no weight lifts the rare class
        PERCEPTRON | {"threshold": 1.5, "N": 51, "m": 10},  # no constant follows the classes' counts
        {"kernel": "rbf:1", "inputs": "gaussian", "N": 400, "m": 800},
    ],
    ids=str,
)
def test_no_caveat_is_given_where_the_audit_finds_no_miss(options):
    assert rs.curve(**options).caveat[0] == ""


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("gap", [0, 1])
def test_no_point_of_the_chapters_figure_has_a_caveat(gap):
    result = rs.curve(N=201, gap=gap, m="log:10:120000:40")
    assert set(result.caveat) == {""}
    assert np.isnan(rs.curve(gap=gap).modes).all()


@pytest.mark.parametrize(
    ("options", "words"),
    [({"kernel": "poly:1,0,1", "teacher": "linear"}, "degree 0"), ({"teacher": "linear", "N": 200}, "odd N")],
)
def test_a_likely_slip_gets_a_note(options, words):
    with pytest.warns(rs.ReplicaWarning, match=words):
        rs.curve(**options, alpha=1)


@pytest.mark.parametrize(
    ("options", "option"),
    [
        ({"gap": 0.5, "link": "tanh"}, "gap"),
        ({"separation": 1}, "separation"),
        ({"separation": 1, "inputs": "gaussian", "positive_fraction": 1}, "positive_fraction"),
        ({"regression": True, "class_weight": 2}, "class_weight"),
        ({"regression": True, "loss": "hinge"}, "loss"),
        ({"regression": True, "loss": "absolute", "C": "inf"}, "C"),
        ({"loss": "huber:1"}, "loss"),
        ({"link": np.log}, "link"),
        ({"link": "abs", "threshold": -1}, "threshold"),
        ({"teacher": "linear", "N": 9, "threshold": 3.5}, "threshold"),
        ({"slope": 2, "noise": 1}, "noise"),
        ({"outliers": 0.1, "outlier_noise": 3}, "outliers"),
        ({"loss": "bayes", "link": "tanh"}, "link"),
        ({"loss": "logistic", "C": "inf"}, "C"),
    ],
    ids=str,
)
def test_a_combination_without_a_meaning_is_refused_by_name(options, option):
    with pytest.raises(rs.InputError) as refusal:
        rs.curve(**options, alpha=1)
    assert refusal.value.option == option


def test_least_squares_has_its_error_as_its_test_loss():
    result = rs.curve(**PERCEPTRON, regression=True, noise=0.5, C="inf", alpha=2)
    assert (result.error[0], result.test_loss[0], result.training_loss[0]) == pytest.approx((0.5, 0.5, 0.125))


@pytest.mark.parametrize("N", [20, 10_000])
def test_under_a_link_the_inputs_on_the_boundary_are_negative(N):
    task = {"teacher": "linear", "N": N, "alpha": 3, "loss": "square"}
    between_planes = rs.curve(**task, threshold=1 / math.sqrt(N))
    assert rs.curve(**task, link="tanh").error == pytest.approx(between_planes.error, rel=1e-9)


def test_a_boundary_of_two_planes_is_learnt_perfectly_below_the_scale():
    result = rs.curve(teacher="linear", link="abs", threshold=0.3, intercept=True, order=3, alpha=1)
    assert (result.error[0], result.q[0]) == (0, math.inf)


def test_a_model_keeps_its_own_copy_of_the_teacher():
    shares = [0.5, 0.5]
    model = rs.Model(teacher=shares)
    shares[0] = 9
    assert model.replace(flip=0.1).teacher == (0.5, 0.5)


def test_balanced_weights_add_nothing_to_the_norm_through_the_intercept():
    task = PERCEPTRON | {
        "inputs": "gaussian",
        "loss": "square",
        "C": 50,
        "intercept": True,
        "N": 30,
        "m": 300,
    }
    result = rs.validate(**task, class_weight="balanced", runs=20, test_size=100, jobs=1)
    assert result.theory_curve.norm2_per_example == pytest.approx(
        result.simulated.norm2_per_example, rel=0.05
    )
