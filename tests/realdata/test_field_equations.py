"""The field equations against exact cases and against brute force."""

import itertools
import math
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from pools import gp_refits, rbf, scaled, table

import replica_solver as rs
from replica_solver.api.data._machine import family_of
from replica_solver.api.data._request import read_request
from replica_solver.model._row_kernels import row_kernel
from replica_solver.realdata import _gram
from replica_solver.realdata._metrics import row_errors
from replica_solver.realdata._pool import SCHEMES, make_pool
from replica_solver.realdata.theory import _equations, _pool_theory
from replica_solver.realdata.theory._averages import Shortfall, fluctuation
from replica_solver.realdata.theory._equations import FieldEquations, solve_fields
from replica_solver.realdata.theory._low_rank import Nystrom
from replica_solver.realdata.theory._sites import sites_of

# The machine of the paper, by the field equations alone
theory_curve = partial(rs.data.curve, method="theory", intercept=False, copies="keep")
theory_rows = partial(rs.data.rows, intercept=False, copies="keep")


@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("copies", [False, True])
def test_with_all_other_rows_the_fields_are_leave_one_out(copies, intercept):
    X, y = table(0)
    if copies:
        X[:9], y[:9] = X[[20, 20, 20, 21, 22, 23, 24, 25, 26]], y[[20, 20, 20, 21, 22, 23, 24, 0, 1]]
    result, refits = (
        theory_rows(X, y, m=59, intercept=intercept),
        gp_refits(rbf(X), y - y.mean(), 0.1, intercept),
    )
    assert result.mean == pytest.approx(y.mean() + refits, abs=1e-7)
    assert result.variance == pytest.approx(0, abs=1e-7)
    point = theory_curve(X, y, m=59, intercept=intercept, metric="absolute")
    assert point.error[0] == pytest.approx(np.mean(np.abs(y - y.mean() - refits)), rel=1e-7)


@pytest.mark.parametrize("C", [1, math.inf])
def test_with_all_other_rows_an_svm_has_the_analogue_of_eq_9(C):
    X, y = table(1, classes=True)
    K, c = rbf(X), rs.train(scaled(X), y, "rbf:2", "hinge", C, 1e-9).coefficients
    free = (c != 0) & (np.abs(c) < C)
    inverse = np.linalg.inv(K[free][:, free])
    chi = 1 - np.einsum("ij,jk,ik->i", K[:, free], inverse, K[:, free])
    chi[free] = 1 / inverse.diagonal()
    assert theory_rows(X, y, m=59, C=C).mean == pytest.approx(K @ c - c * chi, rel=2e-3, abs=2e-3)


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize(("classes", "intercept"), [(False, False), (True, False), (True, True)])
def test_full_rank_equals_the_dense_code(scheme, classes, intercept):
    pool, _, learner, *_ = read_request(*table(2, classes=classes), {"intercept": intercept})
    equations = FieldEquations(sites_of(pool, learner), scheme, 0.4)
    dense, low = (
        solve_fields(equations, factor, tol=1e-11) for factor in (None, Nystrom(equations.sites).at_rank(60))
    )
    assert np.array(low.fields) == pytest.approx(np.array(dense.fields), abs=1e-8)
    assert low.response.rows(np.arange(60)) == pytest.approx(dense.response.rows(np.arange(60)), abs=1e-8)
    assert low.response.log_det == pytest.approx(dense.response.log_det)


def test_the_rank_grows_until_it_suffices_and_a_low_one_is_reported(monkeypatch):
    X, y = table(3, rows=900, features=4)
    exact = theory_curve(X, y, m=[30, 400])
    monkeypatch.setattr(_pool_theory, "_ALWAYS_DENSE", 100)
    chosen = theory_curve(X, y, m=[30, 400])
    assert chosen.rank[0] < chosen.rank[1] < exact.rank[1]
    assert chosen.error == pytest.approx(exact.error, rel=0.02)
    with pytest.warns(rs.ReplicaWarning, match="rank 10 is too low"):
        theory_curve(X, y, m=400, rank=10)


@pytest.mark.parametrize("classes", [False, True])
def test_shuffling_the_rows_changes_nothing(classes):
    X, y = table(4, classes=classes)
    order = np.random.default_rng(0).permutation(len(y))
    calls = [(rs.data.curve, {"check": 5}), (rs.data.estimate, {}), (rs.data.select, {"l2": (3, 9)})]
    for call, options in calls + [(rs.data.margin, {"m": 20, "runs": 9})] * classes:
        assert call(X[order], y[order], **options).to_csv() == call(X, y, **options).to_csv()
    assert np.array_equal(theory_rows(X[order], y[order]).mean, theory_rows(X, y).mean[order])


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize(
    "options",
    [{"metric": "squared"}, {"metric": "absolute"}, {"learner": "gp"}, {"C": 1}, {"C": math.inf}],
    ids=str,
)
def test_each_scheme_predicts_its_own_resampling(scheme, options):
    X, y = table(5, rows=250, features=12, classes="metric" not in options)
    X[:50], y[:50] = X[50:100], y[50:100]
    result = theory_curve(scaled(X), y, m=[40, 120], scheme=scheme, check=100, scale="none", **options)
    assert result.error == pytest.approx(result.resampled, rel=0.25 if scheme == "paper" else 0.04)


def test_bias_variance_and_covariance_are_those_of_real_training():
    X, y = table(6, rows=200, features=8)
    K, centred, random = rbf(X), y - y.mean(), np.random.default_rng(0)
    predictions = np.full((1500, 200), np.nan)
    for run in predictions:
        train, test = np.split(random.permutation(200), [60])
        run[test] = y.mean() + K[test][:, train] @ np.linalg.solve(
            K[train][:, train] + 0.1 * np.eye(60), centred[train]
        )
    result, point = theory_rows(X, y, m=60), theory_curve(X, y, m=60)
    assert np.std(result.mean - np.nanmean(predictions, axis=0)) < 0.03 * y.std()
    assert np.median(np.abs(result.variance / np.nanvar(predictions, axis=0) - 1)) < 0.1
    measured = np.ma.cov(np.ma.masked_invalid(predictions), rowvar=False)
    assert np.corrcoef(result.covariance().ravel(), measured.data.ravel())[0, 1] > 0.95
    assert result.covariance().diagonal() == pytest.approx(result.variance, rel=1e-3)
    assert point.bias2[0] + point.variance[0] == pytest.approx(point.error[0]) == result.error.mean()


@pytest.mark.parametrize("metric", ["squared", "absolute", "zero-one"])
def test_the_fluctuation_on_fixed_held_out_rows(metric):
    X, y = table(7, rows=400, features=8, classes=metric == "zero-one")
    pool, _, learner, *_ = read_request(X, y, {"learner": "gp", "intercept": False})
    random, K = np.random.default_rng(0), pool.gram(learner.kernel)
    held, others = np.split(random.permutation(400), [100])
    errors = []
    for _ in range(800):
        train = random.choice(others, 80, replace=False)
        weights = np.linalg.solve(K[train][:, train] + 0.1 * np.eye(80), pool.y[train])
        errors.append(row_errors(pool, metric, weights @ K[train])[held].mean())
    counts = np.isin(np.arange(400), others).astype(np.int64)
    solution = solve_fields(
        FieldEquations(replace(sites_of(pool, learner), counts=counts), "subsample", 80 / 300)
    )
    unit = pool.scale ** {"squared": 2, "absolute": 1, "zero-one": 0}[metric]
    predicted = unit * fluctuation(solution, Shortfall(solution).hermite(metric), (1 - counts) / 100)
    assert predicted == pytest.approx(np.std(errors), rel=0.2)


def test_the_free_energy_is_the_mean_evidence():
    X, y = table(8, rows=120)
    X[:10], y[:10] = X[10:20], y[10:20]
    K, z, random = rbf(X) + 0.1 * np.eye(120), scaled(y), np.random.default_rng(0)

    def evidence(rows):
        block = K[rows][:, rows]
        return (z[rows] @ np.linalg.solve(block, z[rows]) + np.linalg.slogdet(2 * np.pi * block)[1]) / 2

    part, whole = rs.data.free_energy(X, y, m=[40, 120], copies="keep").free_energy
    assert (
        whole
        == pytest.approx(evidence(np.arange(120)), rel=1e-6)
        == rs.data.estimate(X, y, intercept=False, copies="keep").negative_log_evidence[0]
    )
    assert part == pytest.approx(
        np.mean([evidence(random.permutation(120)[:40]) for _ in range(500)]), abs=0.05 * 40
    )


def test_past_the_pool_a_labelled_power_law_goes_on():
    X, y = table(9, rows=100)
    result = theory_curve(X, y, m=[27, 40, 60, 90, 100, 1000])
    assert list(result.method) == ["theory"] * 4 + ["extrapolation"] * 2
    slope = np.polyfit(np.log(result.m[:4]), np.log(result.error[:4]), 1)[0]
    assert result.error[4:] == pytest.approx(result.error[3] * (result.m[4:] / 90) ** slope)
    assert np.all(np.diff((result.error_high / result.error_low)[3:]) > 0)
    assert "heuristic" in repr(result)


KINDS = ("plain", "duplicates", "near-duplicates", "sorted", "conflicts")
LEARNERS = ({"sigma2": 1e-4}, {"sigma2": 0.1}, {"C": 0.3}, {"C": 100}, {"C": math.inf})
STRESS = [
    (seed, case)
    for seed, case in enumerate(itertools.product(KINDS, LEARNERS, (0.02, 0.5, 2, 200), range(3)))
    if seed % 7 > 1 and not (case[0] == "conflicts" and case[1].get("C") == math.inf)
]


@pytest.mark.parametrize("kind", KINDS)
def test_the_iteration_converges_on_stress_pools(kind):
    assert len(STRESS) >= 200
    failed = []
    for seed, (_, learner, width, scheme) in [each for each in STRESS if each[1][0] == kind]:
        random = np.random.default_rng(seed)
        rows, features = int(random.integers(20, 90)), int(random.integers(2, 12))
        X, y = table(seed, rows, features, classes="C" in learner)
        if kind == "sorted":
            X, y = X[np.argsort(y)], np.sort(y)
        elif kind != "plain":
            source = random.integers(rows // 2, rows // 2 + 6, rows // 2)
            X[: rows // 2] = (
                X[source] + (kind == "near-duplicates") * 10 ** random.uniform(-7, -2) * X[: rows // 2]
            )
            y[: rows // 2] = y[: rows // 2] if kind == "conflicts" else y[source]
        if learner.get("C") == math.inf and width == 200:
            X = np.column_stack([X, y])  # With so wide a kernel, rounding could otherwise hide the margin.
        sizes = (3, 9 * rows // 10) if seed % 2 else (1, rows // 3)
        family = family_of(2 * ("C" in learner), **learner)
        pool = make_pool(X, y, family.classes, scaled=np.full(X.shape[1], True))
        machine = family.learner(row_kernel("rbf", width * features, X), *learner.values())
        theory = _pool_theory.PoolTheory(pool, machine, SCHEMES[scheme])
        try:
            assert all(np.isfinite(Shortfall(theory.at(m)).errors("squared")).all() for m in sizes)
        except rs.NotConvergedError:
            failed.append((seed, learner, width, SCHEMES[scheme]))
    assert not failed


@pytest.mark.parametrize(
    "loss", ["square", "huber:0.1", "epsilon-insensitive", "hinge", "squared-hinge", "logistic"]
)
def test_the_iteration_converges_with_an_intercept(loss):
    for seed, (C, width) in enumerate(itertools.product((0.1, 100), (0.1, 2, 50))):
        X, y = table(seed, 50, 5, classes=loss.endswith(("hinge", "logistic")))
        X[:8], y[:8] = X[8:16], y[8:16]
        options = {"loss": loss, "C": C, "l2": 5 * width, "intercept": True, "method": "theory"}
        assert np.isfinite(theory_curve(X, y, m=[8, 20, 45], **options).error).all(), options


def test_a_point_that_does_not_converge_has_no_value(monkeypatch, cli):
    monkeypatch.setattr(_equations, "_STAGES", ())
    monkeypatch.setattr(_equations, "_NEWTON_STEPS", 0)
    monkeypatch.setattr(_equations, "_PLAIN_STEPS", 0)
    result = theory_curve(*table(0), m=[30, 200])
    assert list(result.status) == ["not-converged"] * 2
    assert np.isnan(result.error).all()
    assert cli("data", "curve", "sklearn:diabetes", "--method", "theory").exit_code == 1
    auto, trained = (rs.data.curve(*table(0), m=30, method=method) for method in ("auto", "resampling"))
    assert auto.error == trained.error


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"scheme": "paper"}, "not a test error"),
        ({"sigma2": 1e-5}, "interpolates"),
        ({"l2": 0.9}, "narrow"),
        ({"m": 9}, "soft margin"),
    ],
)
def test_known_misses_get_a_warning(options, words):
    with pytest.warns(rs.ReplicaWarning, match=words):
        theory_curve(*table(0, classes=True), **{"m": 30} | options)


@pytest.mark.parametrize(
    "call", [rs.data.curve, rs.data.estimate, rs.data.select, rs.data.rows, rs.data.margin]
)
def test_impossible_tables_get_the_remedy(call, monkeypatch):
    X, y = table(0, classes=True)
    hard = {} if call is rs.data.margin else {"C": math.inf}
    with pytest.raises(rs.InputError, match=r"rows 1 and 61 .* conflicting labels; .*remove one"):
        call(np.vstack([X, X[0]]), np.append(y, -y[0]), **hard)
    with pytest.raises(rs.InputError, match="single"):
        call(X, np.ones(60))
    with pytest.raises(rs.InputError, match=r"X\[0, 1\] is NaN. Remove"):
        call(np.where(X[0, 1] == X, np.nan, X), y)
    monkeypatch.setattr(_gram, "ALWAYS_FITS", 0)
    monkeypatch.setattr(_gram, "available_bytes", lambda: 100)
    with pytest.raises(rs.InputError, match="of memory"):
        call(X, y, learner="gp") if hard else call(X, y)


def test_a_hard_margin_that_the_kernel_cannot_reach_is_refused_up_front():
    with pytest.raises(rs.InputError, match="does not separate"):
        theory_curve(*table(0, classes=True), kernel="linear", C=math.inf)


@pytest.mark.parametrize("jitter", [0, 1e-3])
def test_a_stiff_svm_on_inputs_with_both_labels_does_not_beat_the_best_classifier(jitter):
    X = np.repeat(list(itertools.product([0.0, 1.0], repeat=3)), 50, axis=0)
    y = (X[:, 0] * X[:, 1] > 0) ^ (np.arange(400) % 5 == 0)  # No classifier errs on less than a fifth.
    X += jitter * np.random.default_rng(0).normal(size=X.shape)
    result = rs.data.curve(X, y, C=100, m=[30, 100])
    assert result.error[0] > result.error[1] > 0.19
    with pytest.warns(rs.ReplicaWarning, match="theory then fails"):
        theory_curve(X, y, C=100, m=30)


def test_a_table_without_errors_is_not_extrapolated_below_what_it_can_show():
    with pytest.warns(rs.ReplicaWarning, match="too few to extrapolate"):
        result = rs.data.curve("sklearn:iris", positive="setosa", m=[135, 300])
    assert result.error[1] == result.error[0]
    assert result.error_high[1] >= 3 / 150


def test_an_extrapolation_under_another_scheme_is_reported():
    assert set(theory_curve(*table(0), scheme="bootstrap").method) == {"theory"}
    with pytest.warns(rs.ReplicaWarning, match="from the scheme subsample"):
        theory_curve(*table(0), scheme="bootstrap", m=100)
