"""Columns: stacked from blocks, and written as a table for people, as CSV and as strict JSON."""

import csv
import html
import io
import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np
import orjson
from numpy.typing import NDArray

from replica_solver.core._files import utf8

Columns: TypeAlias = Mapping[str, NDArray[Any]]

# Counts are stored as floats, so that they can be missing, and are written without a decimal point.
_COUNTS = {"m", "N"}
_LONGEST_WORD = 30  # Longer cells are sentences, and stand to the left.
_ROWS_IN_A_NOTEBOOK = 60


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
    return (
        orjson.dumps(_encodable(document), option=orjson.OPT_INDENT_2 | orjson.OPT_SERIALIZE_NUMPY).decode()
        + "\n"
    )


class _Records(list[dict[str, Any]]):
    """Rows of numbers and our own words, which are too many to look through."""


def _encodable(value: Any) -> Any:
    """orjson refuses integers beyond 64 bits, and a file's name that is no UTF-8."""
    if isinstance(value, dict):
        return {_encodable(key): _encodable(part) for key, part in value.items()}
    if type(value) in (list, tuple):
        return [_encodable(part) for part in value]
    if type(value) is int:
        return orjson.Fragment(str(value))
    return utf8(value).decode() if isinstance(value, str) else value


def records(columns: Columns) -> list[dict[str, Any]]:
    rows = zip(*(_values(name, column) for name, column in columns.items()), strict=True)
    return _Records(dict(zip(columns, row, strict=True)) for row in rows)


def _cell(value: Any) -> str:
    """At full precision. A missing value is empty."""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, str):
        return _quoted(value)
    if value is None or value != value:
        return ""
    return str(value) if isinstance(value, int | float) else _quoted(str(value))


def _is_plain(item: tuple[str, NDArray[Any]]) -> bool:
    """Whether JSON writes the column as CSV does, but for a missing value."""
    name, column = item
    if column.dtype != np.float64 or not column.size:
        return False
    return not (np.count_nonzero(column == column if name in _COUNTS else np.isinf(column)))


def _cells(columns: Columns) -> Iterator[Iterable[str]]:
    """For each column, or run of plain ones, the text of each row."""
    for plain, run in itertools.groupby(columns.items(), _is_plain):
        if plain:  # orjson prints the shortest exact decimal ten times faster than repr.
            block = np.ascontiguousarray(np.array([column for _, column in run]).T)
            text = orjson.dumps(block, option=orjson.OPT_SERIALIZE_NUMPY)
            yield text.translate(None, b"[null").decode()[:-2].split("],")
            continue
        for name, column in run:
            same = column.dtype != object and column.size and (column == column[0]).all()
            cells = list(map(_cell, _values(name, column[:1] if same else column)))
            yield cells * len(column) if same else cells


def csv_text(columns: Columns) -> str:
    """Numbers need no quotes, and joining them takes a tenth of the time of a writer that looks at each."""
    lines = [",".join(map(_cell, columns)), *map(",".join, zip(*_cells(columns), strict=True))]
    return "\n".join([*(line or '""' for line in lines), ""])


@lru_cache(maxsize=1024)
def _quoted(text: str) -> str:
    """By the writer that pandas uses, and never a spreadsheet formula."""
    csv.writer(line := io.StringIO()).writerow(
        ["'" * text.lstrip(" ").startswith(tuple("=+-@\t\r")) + text, ""]
    )
    return line.getvalue().removesuffix(",\r\n")


def _readable(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return "-" if math.isnan(value) else f"{value:.6g}"
    text = "-" if value is None else str(value)
    return text if text.isprintable() else repr(text)


def table_text(columns: Columns) -> str:
    cells = [list(map(_readable, [name, *_values(name, column)])) for name, column in columns.items()]
    widths = [max(map(len, column)) for column in cells]
    layout = "  ".join(f"{{:{'<' if width > _LONGEST_WORD else '>'}{width}}}" for width in widths)
    lines = (layout.format(*row).rstrip() for row in zip(*cells, strict=True))
    return "\n".join(lines) + "\n"


def table_html(columns: Columns, notes: Sequence[str]) -> str:
    """For a notebook, which is told not to read dollar signs as mathematics. Of many rows it shows the ends."""

    def row(tag: str, cells: Iterable[Any]) -> str:
        return "<tr>" + "".join(f"<{tag}>{html.escape(_readable(cell))}</{tag}>" for cell in cells) + "</tr>"

    def rows(part: slice) -> list[str]:
        values = (_values(name, column[part]) for name, column in columns.items())
        return [row("td", cells) for cells in zip(*values, strict=True)]

    count = len(next(iter(columns.values())))
    if count <= _ROWS_IN_A_NOTEBOOK:
        body = rows(slice(None))
    else:
        body = [*rows(slice(10)), row("td", "…" * len(columns)), *rows(slice(-10, None))]
        notes = [*notes, f"{count:,} rows"]
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><table><thead>{row("th", columns)}</thead>'
        f"<tbody>{''.join(body)}</tbody></table>{''.join(f'<p>{html.escape(note)}</p>' for note in notes)}</div>"
    )
