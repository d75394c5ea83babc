"""The scikit-learn estimators, against scikit-learn's own."""

import math
import pickle
import pickletools

import numpy as np
import pytest
from pools import table
from sklearn import model_selection
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_selection import SelectKBest
from sklearn.kernel_ridge import KernelRidge
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import check_estimator

import replica_solver as rs
from replica_solver.estimators import GPClassifier, GPRegressor, SVMClassifier, learning_curve
from replica_solver.realdata.fits import _machines

MACHINES = [SVMClassifier(), GPClassifier(), GPRegressor()]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize(
    "machine",
    [*MACHINES, GPRegressor(l2="auto", sigma2="auto"), SVMClassifier(kernel="linear", C=(0.1, 1))],
    ids=str,
)
def test_scikit_learns_checks(machine):
    check_estimator(machine)


@pytest.mark.parametrize(
    ("ours", "theirs"), [({"l2": 4}, {"kernel": "rbf", "gamma": 0.25}), ({"kernel": "linear"}, {})]
)
def test_the_gp_is_kernel_ridge(ours, theirs):
    (X, y), new = table(0), table(1)[0]
    machine, peer = GPRegressor(sigma2=0.3, **ours).fit(X, y), KernelRidge(alpha=0.3, **theirs)
    assert machine.predict(new) == pytest.approx(peer.fit(X, y).predict(new), abs=1e-9)
    refits = model_selection.cross_val_predict(peer, X, y, cv=model_selection.LeaveOneOut())
    assert machine.loo_predictions_ == pytest.approx(refits, abs=1e-9)
    assert machine.loo_error_ == pytest.approx(np.mean((refits - y) ** 2))


@pytest.mark.parametrize("C", [0.01, 1, 10])
def test_the_linear_svm_is_linear_svc(C):
    X, y = table(2, rows=120, features=5, classes=True)
    peer = LinearSVC(loss="hinge", fit_intercept=False, C=C, tol=1e-9, max_iter=10**7, random_state=0).fit(
        X, y
    )
    assert SVMClassifier(kernel="linear", C=C).fit(X, y).decision_function(X) == pytest.approx(
        peer.decision_function(X), abs=1e-5
    )


@pytest.mark.parametrize("machine", [SVMClassifier(l2=3, C=5), GPClassifier(l2=3)], ids=str)
def test_several_classes_go_one_against_the_rest(machine):
    X, y = load_iris(return_X_y=True)
    names = np.array(["c", "a", "b"])[y]
    peer = OneVsRestClassifier(machine).fit(X, names)
    assert machine.fit(X, names).decision_function(X) == pytest.approx(peer.decision_function(X), abs=1e-9)
    refits = model_selection.cross_val_predict(machine, X, names, cv=model_selection.LeaveOneOut())
    assert np.mean(machine.loo_predictions_ == refits) >= (1 if isinstance(machine, GPClassifier) else 0.97)


@pytest.mark.parametrize("machine", MACHINES, ids=str)
def test_choosing_for_itself_equals_a_search_by_its_own_estimate(machine):
    X, y = table(3, classes=not isinstance(machine, GPRegressor))
    option = "C" if isinstance(machine, SVMClassifier) else "sigma2"
    grid = {"l2": [0.3, 3, 30], option: [0.01, 0.3, 3, 30]}
    chosen = clone(machine).set_params(**grid).fit(X, y)
    errors = [
        clone(machine).set_params(**cell).fit(X, y).loo_error_ for cell in model_selection.ParameterGrid(grid)
    ]
    assert chosen.loo_error_ == pytest.approx(min(errors))
    assert chosen.l2_ in grid["l2"] == chosen.l2


@pytest.mark.parametrize("machine", MACHINES, ids=str)
def test_pipelines_searches_and_pickles(machine):
    X, y = load_breast_cancer(return_X_y=True)
    pipeline = make_pipeline(StandardScaler(), machine)
    search = model_selection.GridSearchCV(pipeline, {f"{pipeline.steps[1][0]}__l2": [0.1, 60]}, cv=3).fit(
        X, y
    )
    assert list(search.best_params_.values()) == [60]
    stored = pickle.dumps(search)
    assert np.array_equal(pickle.loads(stored).predict(X), search.predict(X))
    modules = {word for _, word, _ in pickletools.genops(stored) if str(word).startswith("replica_solver")}
    assert modules == {"replica_solver.estimators"}


def test_a_true_hard_margin_or_a_clear_error():
    X, y = table(4, classes=True)
    assert np.min(y * SVMClassifier(C=math.inf).fit(X, y).decision_function(X)) == pytest.approx(1, abs=1e-5)
    with pytest.raises(rs.NotSeparableError, match="finite C"):
        SVMClassifier(C=math.inf, kernel="linear").fit(X, y)


def test_badly_scaled_data_are_solved_or_reported(monkeypatch):
    X, y = load_breast_cancer(return_X_y=True)
    assert SVMClassifier(kernel="linear", C=10).fit(X, y).score(X, y) > 0.96
    monkeypatch.setattr(_machines, "ACCEPTED", 1e-30)
    with pytest.warns(ConvergenceWarning, match="Standardise"):
        assert len(SVMClassifier(kernel="linear", C=10).fit(X, y).predict(X)) == len(y)


@pytest.mark.parametrize(
    ("machine", "scoring"),
    [
        (SVMClassifier(l2=16), None),
        (GPClassifier(l2=16), None),
        (GPRegressor(l2=16), None),
        (GPRegressor(l2=16), "neg_mean_absolute_error"),
    ],
    ids=str,
)
def test_the_learning_curve_is_scikit_learns(machine, scoring):
    X, y = table(5, rows=250, features=8, classes=not isinstance(machine, GPRegressor))
    y = y if not isinstance(machine, GPRegressor) else (y - 50) / 10
    splits = model_selection.ShuffleSplit(100, train_size=125, test_size=125, random_state=0)
    theirs = model_selection.learning_curve(machine, X, y, train_sizes=[50, 125], cv=splits, scoring=scoring)
    ours = learning_curve(make_pipeline(machine), X, y, train_sizes=[125, 50], scoring=scoring)
    assert list(ours[0]) == [50, 125]
    for side in (1, 2):
        assert ours[side].mean(axis=1) == pytest.approx(theirs[side].mean(axis=1), abs=0.03)


def test_the_learning_curve_of_several_classes_is_resampled():
    with pytest.warns(rs.ReplicaWarning, match="random splits"):
        sizes, train, test = learning_curve(
            make_pipeline(StandardScaler(), GPClassifier()),
            *load_iris(return_X_y=True),
            train_sizes=[0.1, 0.8],
        )
    assert list(sizes) == [14, 119]
    assert 0.7 < test[0, 0] < test[1, 0] < train[1, 0]
    with pytest.raises(rs.InputError, match="estimator"):
        learning_curve(KernelRidge(), *table(0))


def test_a_step_that_learns_from_y_does_not_leak_it():
    noise, labels = np.random.default_rng(0).normal(size=(100, 2000)), np.arange(100) % 2
    with pytest.warns(rs.ReplicaWarning, match="learns from y"):
        test = learning_curve(
            make_pipeline(SelectKBest(k=20), SVMClassifier()), noise, labels, train_sizes=[60]
        )[2]
    assert test[0, 0] < 0.55


def test_a_split_with_one_class_predicts_that_class():
    assert learning_curve(SVMClassifier(), *load_iris(return_X_y=True), train_sizes=[1])[2][
        0, 0
    ] == pytest.approx(49 / 149)
