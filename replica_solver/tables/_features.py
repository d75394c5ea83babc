"""From the columns of a table to the matrix X: what is dropped, filled and encoded."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from replica_solver.core._types import BoolArray, FloatArray
from replica_solver.tables import _limits
from replica_solver.tables._cells import CellReader
from replica_solver.tables._messages import TableError, counted, listed, number_text, quoted
from replica_solver.tables._options import Settings
from replica_solver.tables._suspects import as_days, is_date, is_free_text, is_index
from replica_solver.tables._table import Column, Table, distinct_names

_KEEP = "; --keep uses it"


@dataclass
class Dropped:
    """The columns left out, by reason."""

    reasons: dict[str, list[Column]] = field(default_factory=lambda: defaultdict(list))

    def names(self) -> tuple[str, ...]:
        """Their names, in the table's order."""
        columns = [column for group in self.reasons.values() for column in group]
        return tuple(column.label for column in sorted(columns, key=lambda c: c.position))

    def notes(self) -> list[str]:
        """One note for each reason."""
        return [
            f"Dropped column{'s' * (len(columns) > 1)} "
            f"{listed(quoted(c.name) if c.name else c.position for c in columns)}: {reason}."
            for reason, columns in self.reasons.items()
        ]


def usable_columns(
    columns: Sequence[Column], reader: CellReader, settings: Settings, dropped: Dropped
) -> list[Column]:
    """Convert the candidate features, and leave out those that cannot serve."""
    table = reader.table
    categorical = {c.position for c in table.select(settings.categorical, "categorical")}
    kept = {c.position for c in table.select(settings.keep, "keep")}
    usable = []
    for raw in columns:
        asked = raw.position in categorical
        column = reader.convert(raw, categorical=asked)
        empty = column.empty
        reason = None
        if empty.all():
            reason = "empty"
        elif raw.position in kept:
            column = as_days(column, table) if not asked and is_date(column) else column
        elif empty.mean() > 0.5:
            reason = "more than half of the cells are missing" + _KEEP
        elif is_constant(column):
            reason = "constant"
        elif not asked and table.dialect["file_type"] != "array":
            reason = _why_no_feature(column, table)
        if reason:
            dropped.reasons[reason].append(column)
        else:
            usable.append(column)
    return usable


def _why_no_feature(column: Column, table: Table) -> str | None:
    if is_index(column, table):
        return "an index of the rows" + _KEEP
    if is_date(column):
        return "looks like a date" + _KEEP
    if is_free_text(column):
        return "looks like an id or free text, with a new value in nearly every row" + _KEEP
    return None


def is_constant(column: Column) -> bool:
    """Whether all cells that are not empty hold one value."""
    if column.categorical:
        return len(column.words) < 2
    return not np.fmin.reduce(column.numbers) < np.fmax.reduce(column.numbers)


def filled(column: Column, notes: list[str]) -> Column:
    """Missing cells get the median, or the commonest category."""
    empty = column.empty
    if not empty.any():
        return column
    if column.codes is None:
        median = float(np.median(column.numbers[~empty]))
        column = replace(column, numbers=np.where(empty, median, column.numbers))
        value = f"the median, {number_text(median)}"
    else:
        commonest = int(np.bincount(column.codes[~empty]).argmax())
        column = replace(column, codes=np.where(empty, commonest, column.codes))
        value = f"the commonest value, {quoted(column.words[commonest])}"
    notes.append(f"Filled {counted(int(empty.sum()), 'cell')} of {column.mention} with {value}.")
    return column


def encode(columns: Sequence[Column], notes: list[str]) -> tuple[FloatArray, tuple[str, ...]]:
    """X and its names. A category is a 0/1 feature; of two categories, one says it all."""
    names = []
    for column in columns:
        if len(column.words) > _limits.MAX_CATEGORIES:
            raise TableError(
                f"{column.mention} has {len(column.words):,} categories, above the limit of "
                f"{_limits.MAX_CATEGORIES:,}",
                f"Group them, or give --ignore {column.selector}",
            )
        encoded = [f"{column.label}={column.words[code]}" for code in _encoded(column)]
        names += encoded or [column.label]
        if encoded:
            notes.append(
                f"One-hot encoded {column.mention} ({listed(map(quoted, column.words))}) "
                f"as {counted(len(encoded), 'feature')}."
            )
    rows = len(columns[0].numbers)
    if any(column.categorical for column in columns):
        try:
            _limits.check_shape(rows, len(names))
        except TableError as error:
            problem = f"once its text is one-hot encoded, {error.problem}"
            raise TableError(problem, "--ignore leaves out a column of many categories") from None
    features: list[FloatArray | BoolArray] = []
    for column in columns:
        features += [np.equal(np.asarray(column.codes), code) for code in _encoded(column)] or [
            column.numbers
        ]
    return np.array(features, dtype=np.float64).T, distinct_names(names)


def _encoded(column: Column) -> range:
    return range(1 if len(column.words) == 2 else 0, len(column.words))
