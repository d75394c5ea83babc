"""Telling what kind of source a table comes from, and handing it to its reader."""

import os
import re
import sys
from pathlib import Path
from typing import IO, Any

from replica_solver.tables._arff import is_arff, read_arff
from replica_solver.tables._bytes import as_utf8, read_bytes, unpack, zip_kind
from replica_solver.tables._delimited import read_delimited
from replica_solver.tables._libsvm import is_libsvm, read_libsvm
from replica_solver.tables._memory_sources import read_arrays, read_bundled, read_frame
from replica_solver.tables._messages import TableError
from replica_solver.tables._numpy_files import read_numpy
from replica_solver.tables._options import Settings
from replica_solver.tables._table import Table
from replica_solver.tables._tidy import tidy
from replica_solver.tables._workbook import read_workbook

_FOREIGN = {
    rb"PAR1.*\0": "a Parquet file",
    rb"ARROW1": "an Arrow file",
    rb"\x89HDF|MATLAB \d": "an HDF5 or MATLAB file",
    rb"%PDF": "a PDF document",
    rb"\x80[\x02-\x05]": "a pickle, which could run code when opened",
    rb"(?i)\s*<(!doctype|html|\?xml|table)": "a web page or XML",
    rb'\s*(\[\s*[\[{]|\{\s*")': "JSON",
    rb"version https://git-lfs": "a Git LFS pointer to the data",
}
_TEXT_OPTIONS = ("encoding", "delimiter", "header", "skip_rows", "skip_footer")
_FORMAT_OPTIONS = {
    "text": _TEXT_OPTIONS,
    "excel": ("sheet", "header", "skip_rows", "skip_footer"),
    "arff": ("encoding",),
    "libsvm": ("encoding",),
}


def source_name(source: object) -> str:
    """A short name for titles."""
    if not isinstance(source, str | os.PathLike):
        return "data"
    return "standard input" if source == "-" else Path(os.fsdecode(source)).name


def read_table(source: Any, y: object, settings: Settings) -> Table:
    """The table in a file, a stream, a data frame or arrays. It has at least one row."""
    pandas = sys.modules.get("pandas")
    if pandas is not None and isinstance(source, pandas.DataFrame):
        table = read_frame(source, y, settings)
    elif not isinstance(source, str | os.PathLike) and not hasattr(source, "read"):
        table = read_arrays(source, y, settings)
    elif y is not None:
        remedy = "Name the target's column with --target"
        raise TableError("y goes with an array or a data frame, not a file", remedy)
    elif isinstance(source, str) and source.startswith("sklearn:"):
        table = read_bundled(source.removeprefix("sklearn:"))
    else:
        table = _read_file(source if hasattr(source, "read") else os.fsdecode(source), settings)
    if not len(table.lines):
        raise TableError("the table has no rows of data")
    file_type = table.dialect["file_type"]
    for name in (*_TEXT_OPTIONS, "sheet"):
        if getattr(settings, name) is not None and name not in _FORMAT_OPTIONS.get(file_type, ()):
            flag = name.replace("_", "-")
            problem = f"the source is read as {file_type}"
            raise TableError(problem, f"Leave out --{flag}, which does not apply", option=name)
    return table


def _read_file(source: str | IO[Any], settings: Settings) -> Table:
    data, compression = unpack(read_bytes(source))
    file_type = settings.file_type or _binary_type(data)
    if file_type == "excel":
        table = read_workbook(data, settings)
    elif file_type == "numpy":
        table = read_numpy(data)
    else:
        plain = isinstance(source, str) and source != "-" and not compression and Path(source).is_file()
        table = _read_text(data, settings, str(source) if plain else None)
    if table.dialect["file_type"] in ("text", "excel"):
        tidy(table, settings)
    table.dialect["compression"] = compression
    return table


def _binary_type(data: bytes) -> str | None:
    """The content decides, since a file's extension often misleads."""
    if data.startswith(b"\x93NUMPY"):
        return "numpy"
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        return "excel"
    for pattern, what in _FOREIGN.items():
        if re.match(pattern, data[:200], re.DOTALL):
            raise TableError(
                f"the file is {what}; export its table as CSV",
                "If it is delimited text after all, give --file-type text",
            )
    return zip_kind(data)


def _read_text(raw: bytes, settings: Settings, path: str | None) -> Table:
    data, encoding = as_utf8(raw, settings.encoding)
    if not data or data.isspace():
        raise TableError("the file is empty; export or download it again")
    guess = settings.file_type is None and settings.delimiter is None
    if settings.file_type == "arff" or (guess and is_arff(data)):
        table = read_arff(data)
    elif settings.file_type == "libsvm" or (guess and is_libsvm(data)):
        table = read_libsvm(data)
    else:
        table = read_delimited(data, settings, path if data is raw else None)
    table.dialect["encoding"] = encoding
    if settings.encoding is None and not encoding.startswith("utf"):
        table.notes.append(f"The file is not UTF-8 and was read as {encoding}; see --encoding.")
    return table
