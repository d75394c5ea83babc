"""The calls of release 1's manual, and the program that recorded what release 1 answered.

To record again, from a checkout of commit 8ce160e in the folder OLD:

    PYTHONPATH=OLD python tests/release_1/released.py

Only tasks whose theory has never been corrected are here: kernels of degree up to 2 or the linear scale, in the
limit N → ∞ or with Gaussian teacher weights.
"""

import contextlib
import inspect
import json
import os
import pickle
import shlex
import tempfile
from pathlib import Path

import numpy as np

import replica_solver as rs

DATA = Path(__file__).parent / "data"

# (relative, absolute). A trainer stops within 1e-3 of the margin, which can move a few test points.
SOLVED, ITERATED, TRAINED = (1e-6, 1e-9), (2e-3, 1e-5), (1e-2, 4e-3)
# The left-out fields of an SVM are an approximation, which may improve by a few rows.
APPROXIMATED = (0.0, 0.07)
# These must exist. Their values are diagnostics, wording or error bands, which a release may improve.
NAMES_ONLY = {"version", "residual", "reason", "z", "error_low", "error_high", "notes"}

GAUSSIAN = "--teacher-weights gaussian"
PERCEPTRON = f"--kernel linear --teacher linear {GAUSSIAN}"
FEW = "--runs 3 --test-size 2000 --jobs 1"

COMMANDS = {
    "curve": SOLVED,
    "curve --order 2 --alpha log:0.1:10:3 --gap 0.5": SOLVED,
    f"curve --N 100 --m 500,50 {GAUSSIAN}": SOLVED,
    f"curve {PERCEPTRON} --N 60 --alpha 1:3:2 --loss hinge --flip 0.1": SOLVED,
    f"curve {PERCEPTRON} --alpha 1,50 --flip 0.2": SOLVED,
    "curve --alpha 2 --teacher 3,1 --kernel poly:0,1,2 --loss squared-hinge --C 3 --noise 0.3": SOLVED,
    "curve --alpha 2 --teacher linear --kernel rbf --loss square --C inf": SOLVED,
    "curve --alpha 2 --teacher linear --kernel rbf:1 --loss logistic --C 5": SOLVED,
    "curve --alpha 2 --teacher linear --kernel relu": SOLVED,
    "curve --alpha 2 --teacher linear --kernel relu-ntk --regression --noise 0.5": SOLVED,
    "curve --alpha 2 --loss bayes --flip 0.1": SOLVED,
    f"curve {PERCEPTRON} --alpha 2 --regression --noise 0.5 --C best": ITERATED,
    "curve --target-error 0.3,0.01": SOLVED,
    "curve --spectrum levels.csv --m 50,200": SOLVED,
    f"capacity --flip 0.1 {GAUSSIAN}": SOLVED,
    f"capacity {PERCEPTRON} --noise 0.5 --N 100 --order 1": SOLVED,
    "capacity --kernel rbf": SOLVED,
    "simulate --kernel linear --teacher linear --m 5 --jobs 1": TRAINED,
    f"simulate --N 9 --regression --noise 0.3 {FEW}": TRAINED,
    f"simulate --N 21 --order 2 --alpha 0.5,0.1 --gap 0.4 --seed 7 {FEW}": TRAINED,
    f"simulate --N 20 --m 150 --kernel rbf --teacher 1,1,1 {GAUSSIAN} --loss hinge --flip 0.1 {FEW}": TRAINED,
    f"simulate --N 21 --m 150 --kernel relu --loss logistic --C 4 --noise 0.3 {FEW}": TRAINED,
    f"simulate --spectrum levels.csv --m 150 --loss squared-hinge --gap 0.2 {FEW}": TRAINED,
    f"simulate {PERCEPTRON} --N 21 --m 200 --flip 0.3 {FEW}": TRAINED,
    f"validate {PERCEPTRON} --N 41 --alpha 1,4 {FEW}": TRAINED,
    "data show sklearn:iris --positive versicolor": SOLVED,
    "data show houses.csv": SOLVED,
    "data show houses.csv --target area --task regression --ignore Price --keep id --categorical Town "
    "--missing fill --missing-values Chur --not-missing NA --file-type text --encoding utf-8 "
    "--delimiter semicolon --decimal comma --thousands none --header yes --skip-rows 2 --skip-footer 0": SOLVED,
    "data curve amounts.csv": ITERATED,
    "data curve amounts.csv --m 20 --scheme bootstrap --metric absolute --l2 3 --sigma2 0.3 --rank 60": ITERATED,
    "data curve amounts.csv --m 20 --scheme paper --check 5 --seed 3": ITERATED,
    "data curve classes.csv --m 20 --method resampling --check 20 --C 3": TRAINED,
    "data curve classes.csv --m 30": TRAINED,
    "data rows amounts.csv --kernel quadratic --m 25": ITERATED,
    "data estimate amounts.csv": SOLVED,
    "data estimate classes.csv --learner gp --metric zero-one": SOLVED,
    "data estimate classes.csv --exact --C inf": TRAINED,
    "data estimate classes.csv": APPROXIMATED,
    "data select amounts.csv --l2 log:1:100:3 --sigma2 0.01,1": SOLVED,
    "data select amounts.csv --l2 1,10 --sigma2 0.01,1 --criterion evidence": SOLVED,
    "data select amounts.csv --l2 1,10 --sigma2 0.01,1 --criterion profiled-evidence": SOLVED,
    "data select classes.csv --l2 6 --C 1": APPROXIMATED,
    "data margin classes.csv --m 9,20 --runs 5 --seed 1 --l2 3": TRAINED,
}

# Each is evaluated with the names that `examples` gives.
CALLS = {
    "rs.curve(rs.Model(gap=1), alpha=[2, 1])": SOLVED,
    "rs.curve(rs.Model(gap=1).replace(flip=0.1), loss='hinge', C=2, alpha=3)": SOLVED,
    "rs.curve(kernel=lambda z: np.exp(z) - 1, alpha=[1, 10])": SOLVED,
    "rs.curve(spectrum=[(0.02, 50, 1), (1e-4, 2000, 1)], m=80)": SOLVED,
    "rs.Model(kernel='rbf:3', teacher=[1, 3], loss='square', C=np.inf).to_dict()": SOLVED,
    "rs.capacity(rs.Model(flip=0.5, kernel='linear'))": SOLVED,
    "rs.sweep(x=('alpha', '1,2'), y=('gap', '0:1:3'))": SOLVED,
    "rs.sweep(x=('loss', ['hinge', 'square']), y=('C', '1,2'), alpha=2).grid('R')": SOLVED,
    "rs.simulate(N=15, m=60, runs=2, kernel=cubic, test_size=2000, jobs=1)": TRAINED,
    "parts(rs.validate(N=41, m=60, runs=2, teacher_weights='gaussian', test_size=2000, jobs=1), "
    "'theory_curve simulated model settings simulation')": TRAINED,
    "trained(rs.train(signs, signs[:, 0] * signs[:, 1]), signs)": TRAINED,
    "trained(rs.train(X, labels, 'rbf', 'hinge', 2.0, 1e-6), X)": ITERATED,
    "trained(rs.train(X, y, kernel='linear', loss='square', C=3, regression=True), X)": ITERATED,
    "parts(rs.data.load(X, labels), 'y task feature_names target classes rows dropped_rows notes')": SOLVED,
    "rs.data.show('houses.csv', missing='fill')": SOLVED,
    "rs.data.select(X, y).chosen": SOLVED,
    "rs.data.estimate(rs.data.load(X, y), metric=lambda f, y: np.abs(f - y) ** 3)": SOLVED,
    "rs.data.rows(X, y, m=20).covariance()[:3, :3]": ITERATED,
    "rs.data.free_energy(X, y, m=[10, 30])": ITERATED,
    "rs.data.relation(X, y, function=lambda f, y, variance: (f - y) ** 2, m=20, runs=5)": ITERATED,
    "rs.data.margin(X, labels, m=9, runs=3)": TRAINED,
    "rs.estimators.learning_curve(rs.estimators.GPRegressor(), X, y, train_sizes=[10, 30])": ITERATED,
}

ESTIMATORS = [
    "SVMClassifier().fit(X, labels)",
    "SVMClassifier(C=np.inf, l2=2.0).fit(X, words)",
    "SVMClassifier(C=0.5, kernel='linear').fit(X, labels)",
    "SVMClassifier(kernel='poly:1,1,1').fit(X, labels)",
    "GPClassifier(l2='auto', sigma2='auto').fit(X, words)",
    "GPClassifier(kernel='relu').fit(X, labels)",
    "GPRegressor().fit(X, y)",
    "GPRegressor(kernel=np.exp, sigma2=[0.01, 1], criterion='evidence').fit(X, y)",
]


def cubic(z):
    return z + z * z * z / 4


STORED = {
    "hard": {"N": 15, "gap": 0.3},
    "hinge": {"N": 15, "kernel": "rbf", "loss": "hinge", "C": 0.1, "flip": 0.1, "teacher": "linear"},
    "logistic": {"N": 15, "loss": "logistic", "noise": 0.2, "teacher_weights": "gaussian", "seed": 5},
    "squared-hinge": {"N": 15, "loss": "squared-hinge", "kernel": "poly:1,2,3", "teacher": "1,2"},
    "regression": {"N": 15, "regression": True, "noise": 0.5, "C": np.inf},
    "spectrum": {"spectrum": [(0.1, 10, 1), (0.01, 30, 2)]},
    "function": {"N": 15, "kernel": cubic},
}
STORED_RUNS = {"m": [10, 30], "runs": 2, "test_size": 500, "jobs": 1}


def examples():
    """Write the files that the commands read into the working folder, and give the names that the calls use."""
    random = np.random.RandomState(0)  # numpy never changes this stream.
    X = random.standard_normal((60, 3))
    y = np.sin(X[:, 0]) + X[:, 1] + 0.3 * random.standard_normal(60)
    labels = np.where(y > 0, 1.0, -1.0)
    for name, target in (("amounts.csv", y), ("classes.csv", labels)):
        np.savetxt(name, np.column_stack([X, target]), delimiter=",", header="a,b,c,y", comments="")
    Path("levels.csv").write_text("eigenvalue,multiplicity,share\n0.02,50,1\n0.001,200,1\n")
    Path("houses.csv").write_text(
        "Houses\n\nid;Area;Town;Price\n1;71,5;Bern;410\n2;102;Chur;380\n3;?;Bern;500\n4;55;Bern;350\n"
    )
    return {
        **{name: getattr(rs.estimators, name) for name in rs.estimators.__all__},
        "rs": rs,
        "np": np,
        "cubic": cubic,
        "parts": parts,
        "trained": trained,
        "X": X,
        "y": y,
        "labels": labels,
        "signs": random.choice([-1, 1], size=(40, 9)),
        "words": np.array(["low", "middle", "high"])[np.digitize(y, [-0.5, 0.5])],
    }


def parts(thing, names):
    return {name: getattr(thing, name) for name in names.split()}


def trained(fit, X):
    assert 0 <= fit.violation <= 1e-3
    f = fit.decision_function(X[:5])
    return parts(fit, "margins norm2") | {"f": f, "y": fit.predict(X[:5]), "size": len(fit.coefficients)}


def by_column(document):
    if "points" in document:
        rows = document["points"]
        document["points"] = {name: [row[name] for row in rows] for name in rows[0]}
    return document


def plain(value):
    """As JSON values."""
    if isinstance(value, rs.Result):
        return by_column(json.loads(value.to_json()))
    if isinstance(value, dict):
        return {name: plain(part) for name, part in value.items()}
    if isinstance(value, list | tuple):
        return [plain(part) for part in value]
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return value.__name__ if callable(value) else value


def answer(cli, line):
    run = cli(*shlex.split(line), "--format", "json")
    assert run.stdout, run.stderr
    return {"exit status": run.exit_code, **by_column(json.loads(run.stdout))}


def fitted(estimator, X):
    attributes = {name: value for name, value in estimator.__getstate__().items() if name.endswith("_")}
    f = getattr(estimator, "decision_function", estimator.predict)(X[:5] + 0.1)
    return plain({**attributes, "parameters": estimator.get_params(), "f": f})


def positional(call):
    parameters = inspect.signature(call).parameters.values()
    return [each.name for each in parameters if each.kind == each.POSITIONAL_OR_KEYWORD]


def _flags(group, *above):
    for name in group.list_commands(None):
        command = group.get_command(None, name)
        if hasattr(command, "list_commands"):
            yield from _flags(command, name)
        else:
            yield " ".join([*above, name]), [p.opts[0] for p in command.params if p.opts[0][0] == "-"]


def _record():
    from click.testing import CliRunner

    from replica_solver.cli._main import program

    assert rs.__version__ == "0.1.0", "only release 1 may write the record"

    def cli(*words):
        return CliRunner().invoke(program, words, catch_exceptions=False)

    names, store = examples(), DATA / "runs.sqlite"
    estimators = {call: eval(call, names) for call in ESTIMATORS}
    (DATA / "estimators.pickle").write_bytes(pickle.dumps(estimators))
    store.unlink(missing_ok=True)
    public = [
        f"rs{part}.{name}" for part in ("", ".data", ".estimators") for name in eval(f"rs{part}").__all__
    ]
    record = {
        "names": {
            name: positional(eval(name)) if inspect.isfunction(eval(name)) else None for name in public
        },
        "flags": dict(_flags(program)),
        "experiments": [line.split()[0] for line in cli("reproduce", "--list").stdout.splitlines()],
        **{line: answer(cli, line) for line in COMMANDS},
        **{call: plain(eval(call, names)) for call in CALLS},
        **{call: fitted(estimator, names["X"]) for call, estimator in estimators.items()},
        **{name: plain(rs.simulate(**task, **STORED_RUNS, store=store)) for name, task in STORED.items()},
    }
    lines = ",\n".join(f"{json.dumps(key)}: {json.dumps(value)}" for key, value in record.items())
    (DATA / "answers.json").write_text(f"{{\n{lines}\n}}\n")


if __name__ == "__main__":
    os.environ["REPLICA_SOLVER_OFFLINE"] = "1"
    DATA = DATA.resolve()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        _record()
