"""The public data sets of the papers: from a folder, or from OpenML."""

import os
import socket
import warnings
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from replica_solver.core._checks import FileName
from replica_solver.core._errors import InputError, ReplicaWarning
from replica_solver.core._types import FloatArray
from replica_solver.experiments._experiment import MissingData
from replica_solver.tables._dataset import Dataset, load_dataset

_PATIENCE = 10.0  # seconds without an answer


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
        return load_dataset(name)
    source = _SOURCES[name]
    if folder is None:
        dataset, place = load_dataset(*_from_openml(name)), f"OpenML's data set {source.openml}"
    elif paths := [folder / file for file in source.files if (folder / file).is_file()]:
        dataset, place = load_dataset(paths[0]), str(paths[0])
    else:
        raise MissingData(f"{folder} holds no {source.files[0]}")
    if dataset.X.shape != source.shape:
        sizes = "{} rows and {} features".format
        raise InputError(
            "data", f"{place} has {sizes(*dataset.X.shape)}; the paper's has {sizes(*source.shape)}"
        )
    return dataset


@cache
def _from_openml(name: str) -> tuple[FloatArray, np.ndarray]:
    if os.environ.get("REPLICA_SOLVER_OFFLINE"):
        raise MissingData("REPLICA_SOLVER_OFFLINE is set")
    from sklearn import datasets

    before = socket.getdefaulttimeout()
    socket.setdefaulttimeout(_PATIENCE)
    try:
        X, y = datasets.fetch_openml(
            data_id=_SOURCES[name].openml, as_frame=True, return_X_y=True, n_retries=1
        )
    except (OSError, ValueError) as error:
        raise MissingData(f"OpenML did not deliver ({error})") from None
    finally:
        socket.setdefaulttimeout(before)
    X, y = X.astype(float).to_numpy(), y.to_numpy()
    if name == "pima":  # The paper's set lacks insulin, and the rows in which a 0 stands for a missing value.
        X = np.delete(X, 4, axis=1)
        complete = (X[:, 1:5] > 0).all(axis=1)
        return X[complete], y[complete]
    return X, y
