"""Reading leaves the user's process as it was, and copes with odd names and broken downloads."""

import csv
import http.client
import io
import json
import os
import socket
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
from sklearn import datasets

import replica_solver as rs
from replica_solver.experiments import _datasets
from replica_solver.tables._columns import read_named_columns

TEXT = "a,b,y\n1,2,3.5\n2,5,1\n4,1,7\n"


def test_a_workbook_and_threads_leave_the_process_alone():
    resource = pytest.importorskip("resource")

    def state():
        limits = [resource.getrlimit(which) for which in (resource.RLIMIT_AS, resource.RLIMIT_CORE)]
        return limits, csv.field_size_limit(), list(warnings.filters), list(sys.path), dict(os.environ)

    book = io.BytesIO()
    pd.read_csv(io.StringIO(TEXT)).to_excel(book, index=False)
    rs.data.load(io.StringIO(TEXT))  # Libraries add their filters when they are imported.
    before = state()
    with ThreadPoolExecutor(8) as pool:
        read = list(pool.map(rs.data.load, map(io.BytesIO, [book.getvalue(), *[TEXT.encode()] * 7])))
    assert [dataset.y.tolist() for dataset in read] == [[3.5, 1, 7]] * 8
    assert state() == before


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow only Unicode names")
def test_a_file_name_that_is_not_utf8(cli, tmp_path):
    path = tmp_path / os.fsdecode(b"gr\xf6sse.csv")
    assert "cannot read" in cli("data", "show", path).stderr
    path.write_text(TEXT)
    assert json.loads(cli("data", "show", path).stdout)["name"] == "gr?sse.csv"


@pytest.mark.parametrize("failure", [EOFError("cut"), http.client.IncompleteRead(b""), None])
def test_a_cut_or_stalled_download_is_missing_data(monkeypatch, failure):
    timeouts, released = [], threading.Event()

    def fetch(**_):
        timeouts.append(socket.getdefaulttimeout())
        raise failure or TimeoutError(released.wait())

    monkeypatch.setattr(datasets, "fetch_openml", fetch)
    monkeypatch.setattr(_datasets, "_PATIENCE", 30 if failure else 0.05)
    monkeypatch.delenv("REPLICA_SOLVER_OFFLINE")
    with pytest.raises(_datasets.MissingData, match=r"OpenML did not deliver.*Download sonar\.csv"):
        _datasets.public_datasets(None, "sonar")
    released.set()
    assert set(timeouts) <= {socket.getdefaulttimeout()}


@pytest.mark.parametrize(
    "text", ["Shares;Value\n0,5;1\n1,5;2\n", "1 0.5\n2 1.5\n", ",value,share\n0,1,.5\n1,2,1.5"]
)
def test_named_columns_by_name_or_position(text):
    found = read_named_columns(io.StringIO(text), ["value", "share"], option="spectrum")
    assert {name: list(column) for name, column in found.items()} == {"value": [1, 2], "share": [0.5, 1.5]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("value,shar\n1,2\n", "no column is named 'share'"),
        ("value,share\n1,2\n3,\n", "line 3, column 'share'"),
    ],
)
def test_named_columns_must_be_there_and_complete(text, message):
    with pytest.raises(rs.InputError, match=f"^spectrum: {message}"):
        read_named_columns(io.StringIO(text), ["value", "share"], option="spectrum")
