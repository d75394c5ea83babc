"""Small tables of numbers with known column names, such as a spectrum."""

from collections.abc import Sequence

import numpy as np

from replica_solver.core._errors import InputError, warn
from replica_solver.core._types import FloatArray
from replica_solver.tables._cells import CellReader
from replica_solver.tables._messages import TableError, quoted
from replica_solver.tables._options import Settings
from replica_solver.tables._sources import read_table
from replica_solver.tables._suspects import is_index
from replica_solver.tables._table import Column, Table, fold


def read_named_columns(source: object, names: Sequence[str], *, option: str) -> dict[str, FloatArray]:
    """The columns called `names`, in any letter case and order, or by position without a header.

    A name that the table lacks is absent from the result; at least one is present. Every cell must
    be a finite number. Errors name `option`.
    """
    try:
        in_memory = isinstance(source, np.ndarray | list | tuple)
        table = read_table(source, None, Settings(target=1 if in_memory else None))
        reader = CellReader(table, Settings())
        found = {name: _numbers(column, reader) for name, column in _match(table, names).items()}
    except TableError as error:
        raise InputError(
            option, f"{error.problem}. It takes the numeric columns {', '.join(names)}"
        ) from None
    for note in table.notes:
        if not note.startswith("Found no header"):
            warn(note.partition("; --")[0].partition("; see --")[0].removesuffix(".") + ".")
    return found


def _match(table: Table, names: Sequence[str]) -> dict[str, Column]:
    columns = [column for column in table.columns if column.name or not column.empty.all()]
    header = table.dialect.get("header_line")
    for line in table.skipped:
        if header is None or line > header:
            raise TableError(f"{table.unit} {line} is neither a header nor a row of numbers")
    if not any(column.name for column in columns):
        if len(columns) > len(names):
            raise TableError(f"the table has {len(columns)} columns and no header")
        return dict(zip(names, columns, strict=False))
    spellings = {form: name for name in names for form in _forms(fold(name))}
    found: dict[str, Column] = {}
    unknown = []
    for column in columns:
        name = spellings.get(fold(column.name))
        if name in found:
            raise TableError(f"two columns are named {quoted(name)}")
        if name is not None:
            found[name] = column
        elif not is_index(column, table):
            unknown.append(column)
    # Beside a name that is absent, an unknown one is likely to be its misspelling.
    if (unknown and len(found) < len(names)) or not found:
        raise TableError(f"{(unknown or columns)[0].mention} has no known name; rename or remove it")
    table.notes += [f"Did not use {column.mention}." for column in unknown]
    return {name: found[name] for name in names if name in found}


def _forms(name: str) -> tuple[str, ...]:
    return name, name + "s", name.removesuffix("y") + "ies"


def _numbers(raw: Column, reader: CellReader) -> FloatArray:
    column = reader.convert(raw)
    bad = np.isnan(column.numbers)
    if bad.any():
        row = int(bad.argmax())
        held = f"holds {quoted(raw.word(row))}, not a number" if raw.word(row) else "has no value"
        raise TableError(f"{reader.table.place(row, column)} {held}")
    return column.numbers.copy()
