"""`reproduce`: its files, its verdicts, and where it gets its data."""

import csv
import json
from pathlib import Path
from urllib.error import URLError

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets

import replica_solver as rs
from replica_solver.experiments import _datasets, _reproduce
from replica_solver.experiments._experiment import Experiment, Outcome, above, below, near

ROOT = Path(__file__).parents[2]
REAL = ["margin", "model-selection", "real-curves"]
SYNTHETIC = [name for name in _reproduce.experiment_names() if name not in REAL]


@pytest.fixture
def few_runs(monkeypatch):
    """The experiments with a fifth of their runs, which widens the standard errors and nothing else."""
    monkeypatch.setitem(rs.validate.__kwdefaults__, "runs", 10)


@pytest.mark.parametrize("name", SYNTHETIC)
def test_every_claim_holds(name, tmp_path, few_runs):
    result = rs.reproduce(name, out=tmp_path / "out", jobs=1, pdf=name == "weights")
    assert result.holds.all(), f"\n{result}"
    assert len(result) >= 5
    assert result.figures[name].read_bytes().startswith(b"\x89PNG")
    assert len(pd.read_csv(tmp_path / "out" / f"{name}.csv")) == len(result.tables[name]) > 5
    assert (tmp_path / "out" / f"{name}.pdf").exists() == (name == "weights")


@pytest.mark.parametrize("name", REAL)
def test_every_claim_holds_on_the_papers_data(name, tmp_path, shared_data):
    result = rs.reproduce(name, out=tmp_path, data=shared_data)
    assert result.holds.all(), f"\n{result}"


def test_claims_can_fail():
    assert not any(
        claim.holds
        for value in (2.0, np.nan)
        for claim in (near("", value, 1, 0.5), below("", value, 2), above("", value, 2))
    )


def test_without_a_name_all_run_that_have_their_data_and_a_failure_shows(monkeypatch, cli, tmp_path):
    real = _reproduce.experiment
    failing = Experiment(
        "", lambda _: Outcome({"x": np.ones(1)}, [below("one is small", 1, 0)], lambda axes: None)
    )
    monkeypatch.setattr(_reproduce, "experiment", lambda name: real(name) if name in REAL else failing)
    run = cli("reproduce", "--out", tmp_path)
    assert run.exit_code == 1
    assert run.stdout.count("FAILS") == len(SYNTHETIC)
    assert f"Skipped for lack of data: {', '.join(REAL)}" in run.stdout
    assert (
        sorted(json.loads(cli("reproduce", "--out", tmp_path, "--format", "json").stdout)["skipped"]) == REAL
    )


def test_a_named_experiment_without_its_data_says_what_to_download(cli, tmp_path):
    run = cli("reproduce", "margin", "--data", tmp_path, "--out", tmp_path / "out")
    assert run.exit_code == 2
    assert all(word in run.stderr for word in ("sonar.csv", "pima.csv", "--data"))


def test_the_list_and_the_gallery_name_every_experiment(cli):
    listed = [line.split()[0] for line in cli("reproduce", "--list").stdout.splitlines()]
    assert len(listed) == 12
    for name in listed:
        assert f"({name}.png)" in (ROOT / "figures" / "README.md").read_text()
        assert (ROOT / "figures" / f"{name}.png").is_file()
    assert cli("reproduce", "figure-1").exit_code == 2


@pytest.fixture
def openml(monkeypatch):
    """A stand-in for OpenML, which serves what the test puts into the returned dict."""
    served = {}

    def fetch(*, data_id, **_):
        if data_id not in served:
            raise URLError("no route")
        return served[data_id]

    monkeypatch.setattr(datasets, "fetch_openml", fetch)
    monkeypatch.delenv("REPLICA_SOLVER_OFFLINE")
    yield served
    _datasets._from_openml.cache_clear()


def test_openml_tables_are_cut_to_the_papers(openml):
    random = np.random.default_rng(0)
    pima = 1 + random.random((768, 8))
    pima[:236, 3] = pima[700:, 4] = pima[700:, 0] = 0  # skin fold, insulin, pregnancies
    openml[37] = pd.DataFrame(pima), pd.Series(random.choice(["negative", "positive"], 768), dtype="category")
    boston = pd.DataFrame(random.random((506, 13)))
    boston[3] = pd.Categorical(random.choice(["0", "1"], 506))
    openml[531] = boston, pd.Series(random.random(506))
    first, second = _datasets.public_datasets(None, "pima", "boston")
    assert np.array_equal(first.X, np.delete(pima[236:], 4, axis=1))
    assert (second.X.shape, second.task) == ((506, 13), "regression")
    openml[40] = boston, pd.Series(random.random(506))
    with pytest.raises(rs.InputError, match="the paper's has 208 rows"):
        _datasets.public_datasets(None, "sonar")


def test_without_openml_the_message_says_what_to_download(openml, tmp_path):
    with pytest.raises(rs.InputError, match=r"no route.*Download boston\.csv"):
        rs.reproduce("model-selection", out=tmp_path)


def test_the_full_size_table_agrees_with_todays_theory():
    with (ROOT / "simulations" / "two-scales.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 28
    for row in rows:
        theory = rs.curve(gap=row["series"].split()[1], N=201, m=row["m"]).error[0]
        assert theory == pytest.approx(float(row["theory"]), rel=1e-8)
        assert (
            abs(float(row["simulation"]) - theory)
            <= 3.5 * float(row["simulation_se"]) + min(0.3, 8 * theory) / 201
        )
