"""numpy's .npy and .npz files. Nothing is ever unpickled."""

import io
from typing import Any

import numpy as np
from numpy.typing import NDArray

from replica_solver.tables._messages import TableError, listed, quoted
from replica_solver.tables._table import Table, make_table, unnamed

_TARGET_NAMES = ("y", "target", "label", "labels")


def read_numpy(data: bytes) -> Table:
    """The columns of all arrays side by side; an array named like a target comes last."""
    arrays = _load(data)
    lengths = {len(array) if array.ndim in (1, 2) else -1 for array in arrays.values()}
    matrices = sum(array.ndim == 2 and array.shape[1] > 1 for array in arrays.values())
    if len(lengths) != 1 or -1 in lengths or matrices > 1:
        shapes = listed(f"{name or 'an array'} of shape {a.shape}" for name, a in arrays.items())
        remedy = "save one matrix with the target as its last column, or X and y with a row for each example"
        raise TableError(f"the file holds {shapes or 'no array'}; {remedy}")
    columns: list[tuple[str, Any]] = []
    for name in sorted(arrays, key=lambda n: (n.lower() in _TARGET_NAMES, arrays[n].ndim == 1)):
        array = arrays[name]
        for label, part in [(n, array[n]) for n in array.dtype.names or ()] or [(name, array)]:
            if part.dtype.kind not in "biufSUM" or part.ndim > 2 or not part.dtype.itemsize:
                raise TableError(f"{quoted(label)} holds {part.dtype}; save real numbers or text")
            columns += unnamed(part) if part.ndim == 2 and part.shape[1] != 1 else [(label, part.ravel())]
    return make_table("numpy", columns)


def _load(data: bytes) -> dict[str, NDArray[Any]]:
    try:
        loaded = np.load(io.BytesIO(data), allow_pickle=False)
        return {"": loaded} if isinstance(loaded, np.ndarray) else {n: np.asarray(loaded[n]) for n in loaded}
    except Exception as error:  # a damaged header is parsed as Python, and fails in many ways
        if "allow_pickle" in str(error):
            problem = "the file holds pickled objects, which could run code and are never loaded"
            raise TableError(f"{problem}; save numeric arrays, or CSV") from None
        raise TableError(f"the numpy file is damaged ({quoted(error)}); save it again") from None
