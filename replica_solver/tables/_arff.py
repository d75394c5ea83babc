"""Weka's ARFF files, dense or sparse. scipy's reader takes neither sparse rows nor strings."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from replica_solver.tables._limits import check_shape
from replica_solver.tables._messages import TableError, counted, quoted
from replica_solver.tables._table import Column, Table, column_of, fold

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\S.*)", re.IGNORECASE)
_FIELD = re.compile(rf"(?:^|,)(\s*+(?:\d++\s++)?(?:{_QUOTED})\s*+(?=,|$)|[^,]*+)")
_NUMERIC = ("numeric", "real", "integer")


@dataclass(frozen=True)
class _Attribute:
    name: str
    numeric: bool
    levels: list[str]  # declared categories

    @property
    def default(self) -> str:
        """The value that a sparse row leaves out."""
        return self.levels[0] if self.levels else "0"


def _content(data: bytes) -> Iterator[tuple[int, str]]:
    for number, raw in enumerate(io.BytesIO(data), 1):
        line = raw.decode().strip()
        if line and not line.startswith("%"):
            yield number, line


def is_arff(data: bytes) -> bool:
    """Whether the first line that is no comment opens an ARFF header."""
    lines = (raw.strip() for raw in islice(io.BytesIO(data), 10_000))
    first = next((line for line in lines if line and not line.startswith(b"%")), b"")
    return first[:10].lower().startswith((b"@relation", b"@attribute"))


def read_arff(data: bytes) -> Table:
    """Nominal attributes are categories even where their values are numbers."""
    check_shape(data.count(b"\n"), 1)
    content = _content(data)
    attributes = _header(content)
    lines = list(content)
    check_shape(len(lines), len(attributes))
    rows = [_row(number, line, attributes) for number, line in lines]
    dialect = {"file_type": "arff", "decimal": "."}
    table = Table([], np.array([number for number, _ in lines], int), dialect)
    for attribute, cells in zip(attributes, zip(*rows, strict=True), strict=False):
        table.columns.append(_column(attribute, cells, table))
    return table


def _header(content: Iterator[tuple[int, str]]) -> list[_Attribute]:
    attributes: list[_Attribute] = []
    for number, line in content:
        if line[:5].lower() == "@data" and attributes:
            return attributes
        if line.lower().startswith(("@relation", "@input", "@output")):
            continue
        match = _ATTRIBUTE.fullmatch(line)
        kind = match[2].lower() if match else ""
        if not match or not kind.startswith((*_NUMERIC, "{", "string", "date")):
            raise TableError(
                f"line {number} ({quoted(line)}) is no numeric, nominal, string or date "
                "@attribute; correct it"
            )
        levels = _fields(match[2][1:].rpartition("}")[0]) if kind.startswith("{") else []
        names = [_unquoted(level) for level in levels]
        attributes.append(_Attribute(_unquoted(match[1]), kind.startswith(_NUMERIC), names))
        check_shape(1, len(attributes))
    raise TableError("the ARFF file has no @data line; it may be cut short")


def _fields(line: str) -> list[str]:
    return _FIELD.findall(line) if "'" in line or '"' in line else line.split(",")


def _unquoted(field: str) -> str:
    field = field.strip()
    if len(field) > 1 and field[0] == field[-1] and field[0] in "'\"":
        return re.sub(r"\\(.)", r"\1", field[1:-1])
    return field


def _row(number: int, line: str, attributes: list[_Attribute]) -> list[str]:
    if line.startswith("{"):
        return _sparse_row(number, line, attributes)
    fields = _fields(line)
    if len(fields) == 1 < len(attributes):
        fields = line.split()
    if len(fields) == len(attributes) + 1 and not fields[-1]:
        fields.pop()
    if len(fields) != len(attributes):
        raise TableError(
            f"line {number} has {counted(len(fields), 'value')} for "
            f"{counted(len(attributes), 'attribute')}; correct it"
        )
    return fields


def _sparse_row(number: int, line: str, attributes: list[_Attribute]) -> list[str]:
    row = [attribute.default for attribute in attributes]
    pairs = [field.split(None, 1) for field in _fields(line[1:-1]) if field.strip()]
    if not line.endswith("}") or not all(
        len(pair) == 2 and re.fullmatch("[0-9]{1,9}", pair[0]) and int(pair[0]) < len(row) for pair in pairs
    ):
        raise TableError(
            f"line {number} is not {{index value, ...}} with indices below {len(row)}; correct it"
        )
    for index, value in pairs:
        row[int(index)] = value
    return row


def _column(attribute: _Attribute, cells: tuple[str, ...], table: Table) -> Column:
    position = len(table.columns) + 1
    if attribute.numeric and "_" not in "".join(cells):  # Python reads 1_0 as 10
        try:
            return column_of(attribute.name, position, np.array(cells, dtype=np.float64))
        except ValueError:
            pass
    words = {cell: _unquoted(cell) for cell in dict.fromkeys(cells)}
    if attribute.levels:
        declared = {fold(level): level for level in attribute.levels} | {"?": "?"}
        exact = set(attribute.levels)
        for cell, word in words.items():
            if fold(word) not in declared:
                place = f"line {table.lines[cells.index(cell)]}, column {quoted(attribute.name)}"
                raise TableError(f"{place}: {quoted(word)} is not among the declared values; correct it")
            words[cell] = word if word in exact else declared[fold(word)]
    column = column_of(attribute.name, position, [words[cell] for cell in cells])
    return replace(column, categorical=bool(attribute.levels))
