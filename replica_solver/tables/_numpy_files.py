"""numpy's .npy and .npz files. Nothing is ever unpickled."""

import io
import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from replica_solver.tables._limits import check_shape
from replica_solver.tables._memory_sources import matrix_columns, table_of_columns
from replica_solver.tables._messages import TableError, listed, quoted
from replica_solver.tables._table import Column, Table, column_of

_TARGET_NAMES = ("y", "target", "label", "labels")


def read_numpy(data: bytes) -> Table:
    """The columns of all arrays side by side; an array named like a target comes last."""
    arrays = _load(data)
    lengths = {len(array) if array.ndim in (1, 2) else -1 for array in arrays.values()}
    matrices = sum(array.ndim == 2 and array.shape[1] > 1 for array in arrays.values())
    if len(lengths) != 1 or -1 in lengths or matrices > 1:
        shapes = listed(f"{name or 'an array'} of shape {a.shape}" for name, a in arrays.items())
        raise TableError(
            f"the file holds {shapes or 'no array'}; save one matrix with the target as its last "
            "column, or X and y with one row for each example"
        )
    columns: list[Column] = []
    for name in sorted(arrays, key=lambda n: (n.lower() in _TARGET_NAMES, arrays[n].ndim == 1)):
        array = arrays[name]
        parts = [(n, array[n]) for n in array.dtype.names or ()] or [(name, array)]
        for label, part in parts:
            if part.dtype.kind not in "biufSUM" or part.ndim > 2 or not part.dtype.itemsize:
                raise TableError(f"{quoted(label)} holds {part.dtype}; save real numbers or text")
            check_shape(len(part), len(columns) + (part.shape[1] if part.ndim == 2 else 1))
            if part.ndim == 2 and part.shape[1] != 1:
                columns += [
                    Column("", len(columns) + c.position, c.numbers, c.codes, c.words)
                    for c in matrix_columns(part)
                ]
            else:
                columns.append(column_of(label, len(columns) + 1, part.ravel()))
    return table_of_columns(columns, "numpy")


def _load(data: bytes) -> dict[str, NDArray[Any]]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about headers written by old versions
            loaded = np.load(io.BytesIO(data), allow_pickle=False)
            if isinstance(loaded, np.ndarray):
                return {"": loaded}
            return {name: np.asarray(loaded[name]) for name in loaded.files}
    except Exception as error:  # a damaged header is parsed as Python, and fails in many ways
        if "allow_pickle" in str(error):
            raise TableError(
                "the file holds pickled objects, which could run code and are never loaded; "
                "save numeric arrays, or CSV"
            ) from None
        raise TableError(f"the numpy file is damaged ({quoted(error)}); save it again") from None
