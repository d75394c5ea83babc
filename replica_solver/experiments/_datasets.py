"""The public data sets of the papers: from a folder, or from OpenML."""

import os
import threading
import warnings
import zlib
from concurrent.futures import Future
from functools import cache
from http.client import HTTPException
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from replica_solver.api._dataset import Dataset, load
from replica_solver.api._experiment import MissingData
from replica_solver.core._checks import FileName
from replica_solver.core._errors import InputError, ReplicaWarning
from replica_solver.core._types import FloatArray

_PATIENCE = 30.0  # seconds for one data set, of less than 100 kB


class _Source(NamedTuple):
    files: tuple[str, ...]
    shape: tuple[int, int]
    openml: int
    origin: str


_SOURCES = {
    "boston": _Source(
        ("boston.csv", "housing.data"), (506, 13), 531, "Boston housing, Harrison and Rubinfeld 1978"
    ),
    "sonar": _Source(
        ("sonar.csv", "sonar.all-data"), (208, 60), 40, "Sonar, Gorman and Sejnowski 1988, from UCI"
    ),
    "pima": _Source(("pima.csv",), (532, 7), 37, "Pima.tr and Pima.te of R's package MASS, in one table"),
}


def public_datasets(folder: FileName | None, *names: str) -> list[Dataset]:
    """Raises MissingData, which says what to download. `sklearn:NAME` is always at hand."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ReplicaWarning)  # How these known files are read is no news.
        try:
            return [_dataset(None if folder is None else Path(folder), name) for name in names]
        except MissingData as reason:
            wanted = "; ".join(
                f"{source.files[0]} ({source.origin})" for name in names if (source := _SOURCES.get(name))
            )
            raise MissingData(
                f"needs data: {reason}. Download {wanted}, each with the target last, and give their folder as --data"
            ) from None


def _dataset(folder: Path | None, name: str) -> Dataset:
    if name not in _SOURCES:
        return load(name)
    source = _SOURCES[name]
    if folder is None:
        dataset, place = load(*_from_openml(name)), f"OpenML's data set {source.openml}"
    elif paths := [folder / file for file in source.files if (folder / file).is_file()]:
        dataset, place = load(paths[0]), str(paths[0])
    else:
        raise MissingData(f"{folder} holds no {source.files[0]}")
    if dataset.X.shape != source.shape:
        sizes = "{} rows and {} features".format
        fault = f"{place} has {sizes(*dataset.X.shape)}; the paper's has {sizes(*source.shape)}"
        # A download can end between two rows. A user's own file is theirs to mend.
        raise MissingData(fault) if folder is None else InputError("data", fault)
    return dataset


@cache
def _from_openml(name: str) -> tuple[FloatArray, np.ndarray]:
    if os.environ.get("REPLICA_SOLVER_OFFLINE"):
        raise MissingData("REPLICA_SOLVER_OFFLINE is set")
    try:
        X, y = _download(_SOURCES[name].openml).result(timeout=_PATIENCE)
    except (OSError, ValueError, EOFError, HTTPException, zlib.error) as error:
        raise MissingData(f"OpenML did not deliver ({str(error) or 'no answer in time'})") from None
    X, y = X.astype(float).to_numpy(), y.to_numpy()
    if name == "pima":  # The paper's set lacks insulin, and the rows in which a 0 stands for a missing value.
        X = np.delete(X, 4, axis=1)
        complete = (X[:, 1:5] > 0).all(axis=1)
        return X[complete], y[complete]
    return X, y


def _download(data_id: int) -> Future[Any]:
    """scikit-learn sets no timeout, and the default one is the whole process's. So a thread does the waiting."""
    from sklearn import datasets

    def fetch() -> None:
        try:
            future.set_result(
                datasets.fetch_openml(data_id=data_id, as_frame=True, return_X_y=True, n_retries=1)
            )
        except Exception as error:
            future.set_exception(error)

    future: Future[Any] = Future()
    threading.Thread(target=fetch, daemon=True).start()
    return future
