"""Delimited text. The dialect is decided here; pandas parses the rows."""

import io
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from replica_solver.core._types import IntArray
from replica_solver.tables._delimiter import (
    SPACE,
    guess_delimiter,
    head_rows,
    records,
    unclosed_quote,
)
from replica_solver.tables._fast_parse import missing_markers, parse, thousands_mark
from replica_solver.tables._layout import Layout, Row, find_layout
from replica_solver.tables._limits import check_shape
from replica_solver.tables._messages import TableError, counted, listed
from replica_solver.tables._numbers import guess_decimal, is_number
from replica_solver.tables._options import Settings
from replica_solver.tables._table import Column, Table, column_of

_SEPARATOR_LINE = re.compile(rb'"?sep=([\t -/:-@|])"?[,;\t]*\r?\n', re.IGNORECASE)
_LARGE = 2**22  # bytes


def read_delimited(data: bytes, settings: Settings, path: str | None = None) -> Table:
    """`data` is UTF-8 whose lines end in LF or CRLF. `path` is a file of just these bytes, if any."""
    line_ends = _line_ends(data)
    delimiter, skipped = settings.delimiter, settings.skip_rows or 0
    if announced := _SEPARATOR_LINE.match(data):  # Excel's first line 'sep=;'
        delimiter, skipped = delimiter or announced[1].decode(), max(skipped, 1)
    text = data[_offset(line_ends, skipped + 1) :]
    delimiter = delimiter or guess_delimiter(text, skipped + 1)
    rows = head_rows(text, delimiter, skipped + 1)
    layout = find_layout(rows, settings, spaced=delimiter == SPACE)
    decimal = settings.decimal or guess_decimal(c for row in layout.data for c in row.cells)
    if decimal is None and delimiter in (",", SPACE) and not _commas_in_fields(data, delimiter):
        decimal = "."

    dialect = {"file_type": "text", "delimiter": delimiter, "decimal": decimal, "thousands": None}
    table = Table([], np.arange(layout.data[0].line, len(line_ends) + 1), dialect)
    layout.report(table)
    _Body(data, line_ends, layout, table, settings).read(path)
    return table


def _line_ends(data: bytes) -> IntArray:
    """The offset just past each line."""
    view, step = np.frombuffer(data, np.uint8), 2**20
    parts, lines = [], 0
    for start in range(0, len(data), step):
        parts.append(np.flatnonzero(view[start : start + step] == ord("\n")) + start + 1)
        if len(data) - start <= step and not data.endswith(b"\n"):
            parts.append(np.array([len(data)]))
        lines += len(parts[-1])
        check_shape(lines, 1)
    return np.concatenate(parts)


def _offset(line_ends: IntArray, line: int) -> int:
    return int(line_ends[min(line - 1, len(line_ends)) - 1]) if line > 1 else 0


def _commas_in_fields(data: bytes, delimiter: str) -> bool:
    if delimiter == SPACE:
        return b"," in data
    return b'"' in data and re.search(rb'"[^"\n,]*\d,\d[^"\n]*"', data) is not None


def _column(name: str, position: int, cells: NDArray[Any]) -> Column:
    """Text is converted once for each distinct cell."""
    import pandas as pd

    if cells.dtype.kind != "O":
        return column_of(name, position, cells)
    rows, distinct = pd.factorize(cells, use_na_sentinel=False)
    column = column_of(name, position, distinct)
    return replace(
        column, numbers=column.numbers[rows], codes=None if column.codes is None else column.codes[rows]
    )


class _Body:
    """Reads the rows of data into a table. pandas pads short rows, so they are checked here."""

    def __init__(
        self, data: bytes, line_ends: IntArray, layout: Layout, table: Table, settings: Settings
    ) -> None:
        self.data, self.line_ends, self.layout = data, line_ends, layout
        self.table, self.settings = table, settings
        self.delimiter: str = table.dialect["delimiter"]
        # The fields that a row must have: a final delimiter may come and go.
        self.needed = max(
            (
                j + 1
                for row in [layout.names, *(r.cells for r in layout.data)]
                for j in range(min(len(row), layout.width))
                if row[j]
            ),
            default=1,
        )

    def read(self, path: str | None) -> None:
        """Parse all lines at once; if some are irregular, sort them out and parse again."""
        first, width = self.layout.data[0].line, self.layout.width
        start = _offset(self.line_ends, first)
        head = (cell for row in self.layout.data for cell in row.cells)
        dialect = self.table.dialect
        dialect["thousands"] = thousands_mark(
            head, self.data, start, self.delimiter, dialect["decimal"], self.settings
        )
        columns = None
        if len(self.table.lines) * width <= 2 * len(self.data) and self.settings.skip_footer is None:
            check_shape(len(self.table.lines), width)
            if path and first <= 2 and len(self.data) > _LARGE:  # pandas reads a path on several cores
                columns = self._parse(path, width + 1, skiprows=first - 1)
            else:
                stream = io.BytesIO(self.data)
                stream.seek(start)
                columns = self._parse(stream, width + 1)
        if columns is None or not self._regular(columns):
            body, widest = self._regular_records(self.data[start:], first)
            check_shape(len(self.table.lines), widest)
            columns = self._parse(io.BytesIO(body), widest + 1)
            if columns is None or len(columns[0]) != len(self.table.lines):
                raise unclosed_quote(int(self.table.lines[-1]))
        self.table.columns = self._named(columns[:width])

    def _named(self, columns: Sequence[NDArray[Any]]) -> list[Column]:
        pairs = enumerate(zip(self.layout.names, columns, strict=True), 1)
        return [_column(name, position, cells) for position, (name, cells) in pairs]

    def _parse(self, source: io.BytesIO | str, width: int, skiprows: int = 0) -> list[NDArray[Any]] | None:
        dialect = self.table.dialect
        return parse(
            source,
            width,
            self.delimiter,
            dialect["decimal"],
            thousands=dialect["thousands"],
            na_values=missing_markers(self.layout.data, width, self.settings),
            skipinitialspace=self.data.find(b" ", _offset(self.line_ends, self.layout.data[0].line)) >= 0,
            skiprows=skiprows,
        )

    def _regular(self, columns: Sequence[NDArray[Any]]) -> bool:
        """Whether each line gave one row, with neither too many fields nor too few."""
        import pandas as pd

        if len(columns[0]) != len(self.table.lines) or not pd.isna(columns[-1]).all():
            return False
        doubtful = self.table.lines[pd.isna(columns[self.needed - 1])]
        text = b"".join(self._lines(line, line) for line in doubtful)
        if columns[0].dtype.kind == "O" and any(str(cell).startswith("# ") for cell in set(columns[0])):
            return False
        return all(self._fits(f) or not "".join(f).strip() for *_, f in records(text, self.delimiter, 1))

    def _lines(self, first: int, last: int) -> bytes:
        return self.data[_offset(self.line_ends, first) : self.line_ends[last - 1]]

    def _are_rows(self, first: int, last: int) -> bool:
        """Whether the lines of one record are each a whole row: then two stray quotes have joined them."""
        mark, lines = self.delimiter.encode(), range(first, last + 1)
        return self.needed > 2 and all(self._lines(n, n).count(mark) == self.layout.width - 1 for n in lines)

    def _fits(self, fields: Sequence[str]) -> bool:
        return len(fields) >= self.needed and not "".join(fields[self.layout.width :]).strip()

    def _regular_records(self, body: bytes, first: int) -> tuple[bytes, int]:
        """The records that belong to the table, and the most fields that one has."""
        kept, odd, widest = [], [], self.layout.width
        for start, end, fields in records(body, self.delimiter, first):
            if not any(map(str.strip, fields)):
                continue
            if end > start and self._are_rows(start, end):
                raise unclosed_quote(start)
            row = Row(start, [fields[0].strip(), *fields[1:]])
            remark = row.is_comment and fields[0].startswith("# ") and not any(map(is_number, fields))
            if self._fits(fields) and not remark:
                kept.append((start, end))
                widest = max(widest, len(fields))
            else:
                words = not any(is_number(field.strip()) for field in fields[:100])
                odd.append((start, len(fields), row.is_comment, words))
        if footer := self.settings.skip_footer:
            starts = sorted([start for start, _ in kept] + [start for start, *_ in odd])
            cut = starts[max(len(starts) - footer, 0)]
            kept, odd = [k for k in kept if k[0] < cut], [o for o in odd if o[0] < cut]
        self._report(odd, kept[-1][0] if kept else 0)
        if not kept:
            raise TableError("the table has no rows of data")
        self.table.lines = np.array([start for start, _ in kept])
        return b"".join(self._lines(start, end) for start, end in kept), widest

    def _report(self, odd: Sequence[tuple[int, int, bool, bool]], last_row: int) -> None:
        """Comments and closing remarks are passed over; any other odd line is an error."""
        remarks, ragged = [], []
        for line, count, comment, words in odd:
            if comment or (words and line > last_row and self.settings.skip_footer is None):
                remarks.append(line)
                self.table.skipped += [] if comment else [line]
            elif self.settings.missing == "drop":
                ragged.append(line)
            else:
                footer = ", or --skip-footer if it is no data" * (line > last_row)
                raise TableError(
                    f"line {line} has {counted(count, 'field')} where the table has "
                    f"{self.layout.width}; correct it",
                    f"Or give --missing drop to drop such lines{footer}; --delimiter and "
                    "--skip-rows set what divides the fields and where the table starts",
                )
        self.table.ragged = len(ragged)
        for lines, why in ((remarks, "of remarks"), (ragged, "with too few or too many fields")):
            if lines:
                self.table.notes.append(f"Dropped {counted(len(lines), 'line')} {why}: {listed(lines)}.")
