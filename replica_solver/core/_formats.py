"""Columns: stacked from blocks, and written as a table for people, as CSV and as strict JSON."""

import csv
import io
import math
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import orjson
from numpy.typing import NDArray

Columns: TypeAlias = Mapping[str, NDArray[Any]]

# Counts are stored as floats, so that they can be missing, and are written without a decimal point.
_COUNTS = {"m", "N"}


def stack(blocks: Sequence[Mapping[str, Any]]) -> dict[str, NDArray[Any]]:
    """One table from blocks of rows. A scalar fills its block, and a column that a block lacks is missing."""
    names = dict.fromkeys(name for block in blocks for name in block)
    lengths = [max(np.size(column) for column in block.values()) for block in blocks]
    table = {}
    for name in names:
        kind = next(np.asarray(block[name]).dtype.kind for block in blocks if name in block)
        missing: Any = {"U": "", "b": None, "O": None}.get(kind, np.nan)
        parts = [
            np.broadcast_to(block.get(name, missing), n) for block, n in zip(blocks, lengths, strict=True)
        ]
        table[name] = np.concatenate(parts)
    return table


def _values(name: str, column: NDArray[Any]) -> list[Any]:
    values: list[Any] = column.tolist()
    if name in _COUNTS and column.dtype.kind == "f":
        return [int(v) if v.is_integer() and abs(v) < 2**53 else v for v in values]
    return values


def json_text(document: Any) -> str:
    """Strict JSON: NaN and ±∞ become null."""
    return orjson.dumps(document, option=orjson.OPT_INDENT_2 | orjson.OPT_SERIALIZE_NUMPY).decode() + "\n"


def records(columns: Columns) -> list[dict[str, Any]]:
    rows = zip(*(_values(name, column) for name, column in columns.items()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in rows]


def csv_cell(value: Any) -> str:
    """One cell at full precision. A missing value is empty, and text is never a spreadsheet formula."""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, str):
        if not value:
            return ""
        line = io.StringIO()
        csv.writer(line).writerow(["'" + value if value.lstrip(" ")[:1] in set("=+-@\t\r") else value])
        return line.getvalue().removesuffix("\r\n")
    return "" if value is None or value != value else str(value)


def _csv_column(name: str, column: NDArray[Any]) -> list[str]:
    if column.dtype.kind == "U":
        cells = {text: csv_cell(text) for text in set(column.tolist())}
        return [cells[text] for text in column.tolist()]
    if column.dtype != np.float64 or not column.size:
        return [csv_cell(value) for value in column.tolist()]
    # orjson prints the shortest exact decimal ten times faster than repr.
    text = orjson.dumps(np.ascontiguousarray(column), option=orjson.OPT_SERIALIZE_NUMPY).decode()[1:-1] + ","
    text = text.replace("null", "")
    numbers = (text.replace(".0,", ",") if name in _COUNTS else text).split(",")[:-1]
    for row in np.flatnonzero(np.isinf(column)):
        numbers[row] = str(column[row])
    return numbers


def csv_text(columns: Columns) -> str:
    rows = zip(*(_csv_column(name, column) for name, column in columns.items()), strict=True)
    return "\n".join([",".join(map(csv_cell, columns)), *map(",".join, rows)]) + "\n"


def _readable(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return "-" if math.isnan(value) else f"{value:.6g}"
    return "-" if value is None else str(value)


def table_text(columns: Columns) -> str:
    cells = [[name, *map(_readable, _values(name, column))] for name, column in columns.items()]
    widths = [max(map(len, column)) for column in cells]
    lines = ("  ".join(map(str.rjust, row, widths)) for row in zip(*cells, strict=True))
    return "\n".join(lines) + "\n"
