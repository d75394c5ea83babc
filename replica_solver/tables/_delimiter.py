"""Dividing text into records, and guessing what stands between their fields."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from itertools import islice

from replica_solver.tables._layout import Row, usual_width
from replica_solver.tables._limits import MAX_COLUMNS, check_shape
from replica_solver.tables._messages import TableError
from replica_solver.tables._numbers import is_number

SPACE = " "
"""Stands for any run of spaces and tabs."""
_CANDIDATES = ("\t", ";", "|", ",", SPACE)
_HEAD_ROWS = 60
_HEAD_CELLS = 20_000


def records(data: bytes, delimiter: str, first_line: int) -> Iterator[tuple[int, int, list[str]]]:
    """The first line, last line and fields of each record. Quoted fields may span lines."""

    ended = False

    def lines() -> Iterator[str]:
        nonlocal ended
        for raw in io.BytesIO(data):
            line = raw.decode()
            if len(line) > MAX_COLUMNS:
                check_shape(1, line.count(delimiter) + 1 if delimiter != SPACE else _words(line))
            if delimiter == SPACE:
                line = line.replace("\t", " ").strip(" \r\n") + "\n"
            yield line
        ended = True

    reader = csv.reader(lines(), delimiter=delimiter, skipinitialspace=True)
    start = first_line
    try:
        for fields in reader:
            if ended:  # the reader looks past the last line only from inside a quote
                raise unclosed_quote(start)
            yield start, first_line + reader.line_num - 1, fields
            start = first_line + reader.line_num
    except csv.Error:
        raise unclosed_quote(start) from None


def _words(line: str) -> int:
    return len(line.split(maxsplit=MAX_COLUMNS))


def unclosed_quote(line: int) -> TableError:
    """The error for a field that does not end."""
    return TableError(
        f"line {line} has a field without end; close its quote",
        "If it has none, name what stands between the fields with --delimiter",
    )


def head_rows(data: bytes, delimiter: str, first_line: int) -> list[Row]:
    """The first records that are not blank, with enough of them below any comments."""
    rows: list[Row] = []
    plain = cells = 0
    for line, _, fields in records(data, delimiter, first_line):
        if any(stripped := [field.strip() for field in fields]):
            rows.append(Row(line, stripped))
            plain += not rows[-1].is_comment
            cells += len(fields)
            if plain >= _HEAD_ROWS or len(rows) >= 2_000 or (cells > _HEAD_CELLS and plain >= 8):
                break
    return rows


def guess_delimiter(data: bytes, first_line: int) -> str:
    """The first candidate that divides the lines evenly and frees some numbers.

    A semicolon or tab is tried before the comma, since commas also stand inside numbers.
    """
    heads, failure = {}, None
    start = b"".join(islice(io.BytesIO(data), 2_000 if data.startswith(b"#") else 200))
    for delimiter in _CANDIDATES:
        if delimiter.encode() in start or (delimiter == SPACE and "\t" in heads):
            try:
                rows = head_rows(data, delimiter, first_line)
            except TableError as error:
                failure = failure or error
                continue
            rows = [row for row in rows if not row.is_comment] or rows
            if rows and usual_width(rows) > 1:
                heads[delimiter] = rows
    if not heads and failure:
        raise failure
    scores = {}
    for delimiter, rows in heads.items():
        even, numeric = scores[delimiter] = _score(rows)
        if even >= 0.8 and numeric > 0 and not _spaces_fit_better(delimiter, heads):
            return delimiter
    if not scores:
        return ";" if re.search(rb"\d,\d", start) else ","  # a single column
    return max(scores, key=lambda d: (scores[d][1] > 0 and scores[d][0] > 0.5, scores[d][0]))


def _lower(rows: Sequence[Row]) -> Sequence[Row]:
    return rows[len(rows) // 2 :]


def _score(rows: Sequence[Row]) -> tuple[float, int]:
    """The share of the lower rows with the usual width, and how many numbers a row has."""
    width = usual_width(rows)
    full = [row for row in _lower(rows) if len(row.cells) == width]
    remarks = sum(len(row.cells) == 1 and not is_number(row.cells[0]) for row in rows[-3:])
    share = len(full) / max(len(_lower(rows)) - remarks, len(full), 1)
    counts = sorted(sum(map(is_number, row.cells[:100])) for row in full[:7])
    return share, counts[len(counts) // 2] if counts else 0


def _spaces_fit_better(delimiter: str, heads: dict[str, list[Row]]) -> bool:
    """True of '1,5 2,5', and of columns lined up with both tabs and spaces."""
    if delimiter not in ",\t" or SPACE not in heads or _score(heads[SPACE])[0] < 0.8:
        return False
    if delimiter == ",":
        cells = [cell for row in _lower(heads[SPACE])[:7] for cell in row.cells if "," in cell]
        return all(is_number(cell) and not cell.endswith(",") for cell in cells)
    cells = [cell for row in _lower(heads["\t"])[:7] for cell in row.cells if " " in cell]
    return any(not is_number(cell) and all(map(is_number, cell.split())) for cell in cells)
