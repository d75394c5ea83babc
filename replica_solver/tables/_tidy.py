"""Rows inside and below a table that are no data: empty rows, repeated headers, totals, remarks."""

import re

import numpy as np

from replica_solver.core._types import BoolArray
from replica_solver.tables._messages import TableError, counted, quoted
from replica_solver.tables._numbers import is_missing, is_number
from replica_solver.tables._options import Settings
from replica_solver.tables._table import Column, Table, fold

_TOTAL = re.compile(r"((grand )?totals?|sum|summe|gesamt|mean|average|median|std)[:.]?")


def tidy(table: Table, settings: Settings) -> None:
    """Remove such rows from a text file's or a sheet's table, with a note."""
    empty = np.logical_and.reduce([column.empty for column in table.columns])
    inside = empty & (np.arange(len(empty)) < len(empty) - int(empty[::-1].argmin()))
    if inside.any():
        count = counted(int(inside.sum()), "row")
        table.notes.append(f"Skipped {count} without any value ({table.places(inside)}).")
    table.keep_rows(~empty)
    _drop(table, _repeated_headers(table), "the header again")
    if settings.skip_footer is None:
        footer = np.zeros(len(table.lines), dtype=bool)
        for row in range(len(footer) - 1, max(len(footer) - 21, 1), -1):
            if not (_is_remark(table, row) or _is_total(table, row)):
                break
            footer[row] = True
        _drop(table, footer, "totals or remarks below the data; --skip-footer 0 reads them as data")
    if not len(table.lines):
        raise TableError("the table has no rows of data")


def _drop(table: Table, rows: BoolArray, what: str) -> None:
    if rows.any():
        row = int(rows.argmax())
        text = next((f" ({quoted(c.word(row))})" for c in table.columns if c.word(row)), "")
        table.notes.append(f"Skipped {table.places(rows)}{text}: {what}.")
        table.skipped += table.lines[rows].tolist()
        table.keep_rows(~rows)


def _repeated_headers(table: Table) -> BoolArray:
    """Files that were joined end to end have them."""
    named = [column for column in table.columns if column.name and not is_number(column.name)]
    rows = np.full(len(table.lines), len(named) > 1)
    for column in named:
        if column.codes is None or not rows.any():
            return np.zeros_like(rows)
        name = fold(column.name)
        same = [fold(word) == name for word in column.words]
        rows &= np.array([*same, False])[column.codes]
    return rows


def _filled(table: Table, row: int) -> list[Column]:
    return [c for c in table.columns if c.word(row) or not np.isnan(c.numbers[row])]


def _is_remark(table: Table, row: int) -> bool:
    """One cell of text, and nothing beside it."""
    filled = _filled(table, row)
    if len(filled) != 1 or len(_filled(table, 0)) < 2:
        return False
    word = filled[0].word(row)
    return not is_missing(word) and not is_number(word) and _only_here(filled[0], row)


def _only_here(column: Column, row: int) -> bool:
    return column.codes is not None and int((column.codes == column.codes[row]).sum()) == 1


def _is_total(table: Table, row: int) -> bool:
    """A row labelled as a total, or one that holds the sum of every column above it."""
    filled = _filled(table, row)
    if _TOTAL.fullmatch(fold(filled[0].word(row))) and _only_here(filled[0], row):
        return True
    numeric = [column.numbers for column in filled if not np.isnan(column.numbers[row])]
    with np.errstate(all="ignore"):
        return bool(
            row >= 5
            and len(numeric) >= 2
            and all(np.isclose(np.nansum(x[:row]), x[row], rtol=1e-9, atol=0) for x in numeric)
            and sum(np.count_nonzero(x[:row]) >= 5 and x[row] != 0 for x in numeric) >= 2
        )
