"""Tables that are in memory already: arrays, data frames and scikit-learn's bundled sets."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from replica_solver.tables._limits import check_shape
from replica_solver.tables._messages import TableError, quoted
from replica_solver.tables._options import Settings
from replica_solver.tables._table import Column, Table, column_of

if TYPE_CHECKING:
    import pandas as pd

BUNDLED = ("breast_cancer", "diabetes", "digits", "iris", "wine")


def table_of_columns(columns: list[Column], file_type: str) -> Table:
    """A table whose rows are counted from 1."""
    rows = len(columns[0].numbers) if columns else 0
    return Table(columns, np.arange(1, rows + 1), {"file_type": file_type}, unit="row")


def matrix_columns(matrix: NDArray[Any]) -> list[Column]:
    """The unnamed columns of a two-dimensional array."""
    check_shape(*matrix.shape)
    return [column_of("", j, cells) for j, cells in enumerate(np.asfortranarray(matrix).T, 1)]


def read_arrays(X: Any, y: object, settings: Settings) -> Table:
    """X and y must be complete, unless the options say what to do with missing values."""
    if hasattr(X, "toarray"):
        check_shape(X.shape[0], X.shape[-1])
        X = X.toarray()
    matrix = _array(X, "X")
    if matrix.ndim != 2:
        raise TableError(
            f"X must have a row for each example and a column for each feature, not shape "
            f"{matrix.shape}; for a single feature, use X.reshape(-1, 1)"
        )
    if y is None and settings.target is None:
        raise TableError("an array X needs its targets; pass them as y")
    if matrix.dtype.kind == "b":
        matrix = matrix.astype(np.float64)
    columns = matrix_columns(matrix)
    if y is not None:
        columns.append(target_column(y, len(matrix), len(columns) + 1, settings))
    for index, column in enumerate(columns if settings.missing is None else []):
        bad = column.empty | np.isinf(column.numbers)
        if bad.any():
            row = int(bad.argmax())
            cell = f"y[{row}]" if column.name else f"X[{row}, {index}]"
            raise TableError(
                f"{cell} is {'infinite' if np.isinf(column.numbers[row]) else 'NaN'}",
                "Remove or replace such values; for NaN, --missing drop or --missing fill does it",
            )
    return table_of_columns(columns, "array")


def target_column(y: Any, rows: int, position: int, settings: Settings) -> Column:
    """The targets that were passed apart from the features."""
    if settings.target is not None:
        raise TableError("there are two targets", "Give either y or --target", option="target")
    values = _array(_series_cells(y) if hasattr(y, "isna") else y, "y")
    if values.shape not in ((rows,), (rows, 1)):
        problem = f"y must have one value for each of the {rows:,} rows, not shape {values.shape}"
        raise TableError(problem)
    return column_of(str(getattr(y, "name", None) or "y"), position, values.ravel())


def _array(values: Any, name: str) -> NDArray[Any]:
    try:
        array = np.asarray(values)
    except (ValueError, TypeError):
        raise TableError(f"the rows of {name} must have one length") from None
    if array.dtype.kind in "cV":
        raise TableError(f"{name} must hold real numbers, not {array.dtype}")
    if np.ma.is_masked(values):
        array = np.where(values.mask, np.array(None), array)
    return array


def read_frame(frame: "pd.DataFrame", y: Any, settings: Settings) -> Table:
    """A data frame is read like a file; its index is no feature."""
    check_shape(*frame.shape)
    columns = []
    for position, (name, series) in enumerate(frame.items(), 1):
        if series.dtype.kind == "c":
            raise TableError(f"column {quoted(name)} holds complex numbers; give real ones")
        column = column_of(str(name), position, _series_cells(series))
        columns.append(replace(column, categorical=series.dtype.name == "category"))
    if y is not None:
        columns.append(target_column(y, len(frame), len(columns) + 1, settings))
        if hasattr(y, "isna") and not y.index.equals(frame.index):
            raise TableError(
                "y and the data frame have different indexes; align them, or pass y.to_numpy() "
                "to pair the rows by position",
            )
    return table_of_columns(columns, "dataframe")


def _series_cells(series: Any) -> NDArray[Any]:
    kind = getattr(getattr(series, "dtype", None), "kind", "O")
    if kind == "m":
        series, kind = series.dt.total_seconds(), "f"
    if kind in "fiu":
        return np.asarray(series.to_numpy(dtype=np.float64, na_value=np.nan))
    return np.where(series.isna(), np.array(None), series.to_numpy(dtype=object))


def read_bundled(name: str) -> Table:
    """One of the data sets that scikit-learn installs; nothing is downloaded."""
    key = name.strip().lower().replace("-", "_").removeprefix("load_")
    if key not in BUNDLED:
        choices = ", ".join(f"sklearn:{known}" for known in BUNDLED)
        raise TableError(f"scikit-learn bundles no data set {quoted(name)}; choose from {choices}")
    from sklearn import datasets

    bunch = getattr(datasets, f"load_{key}")()
    names = zip(matrix_columns(bunch.data), bunch.feature_names, strict=True)
    columns = [replace(column, name=str(label)) for column, label in names]
    labelled = "target_names" in bunch
    cells = np.asarray(bunch.target_names)[bunch.target] if labelled else bunch.target
    columns.append(replace(column_of("target", len(columns) + 1, cells), categorical=labelled))
    return table_of_columns(columns, "sklearn")
