"""Dividing text into records, and guessing what stands between their fields."""

import io
import re
from collections.abc import Iterator
from itertools import islice

from replica_solver.tables._layout import Row, Rows, lower_half, usual_width
from replica_solver.tables._limits import MAX_COLUMNS, check_shape
from replica_solver.tables._messages import TableError
from replica_solver.tables._numbers import is_number

SPACE = " "
"""Stands for any run of spaces and tabs."""
_CANDIDATES = ("\t", ";", "|", ",", SPACE)
_QUOTE = ord('"')
_INSIDE = '(?:[^"]++|"")*+'  # what stands between a field's quotes


def records(data: bytes, delimiter: str, first_line: int) -> Iterator[tuple[int, bytes, int]]:
    """The line, the text and the number of fields of each record. A quoted field may span lines.

    The csv module will not do: its limit on a field's length can only be raised for the whole process.
    """
    mark, spaced = delimiter.encode(), delimiter == SPACE
    opening = re.compile(rb'[ \t]"' if spaced else re.escape(mark) + b' *"')
    closed = re.compile(opening.pattern + _INSIDE.encode() + b'"')
    lines = islice(enumerate(io.BytesIO(data), 1), first_line - 1, None)
    for line, record in lines:
        bare = record  # with _ for each quoted field
        if _QUOTE in record:
            parts, done, bare = [record], [], closed.sub(mark + b"_", mark + record)
            while unclosed := opening.search(bare):
                if not (more := next(lines, (0, b""))[1]):
                    raise unclosed_quote(line)
                parts.append(more)
                done.append(bare[: unclosed.start()])
                bare = closed.sub(mark + b"_", mark + b'"' + more)
            record, bare = b"".join(parts), b"".join([*done, bare])[1:]
        yield line, record, len(bare.split(None, MAX_COLUMNS)) if spaced else bare.count(mark) + 1


def split(line: int, record: bytes, delimiter: str) -> Row:
    """The fields of one record."""
    text, mark = record.decode().rstrip("\n"), re.escape(delimiter)
    if delimiter == SPACE:
        text = text.replace("\t", " ").strip(" ")
    fields = re.findall(f'{mark} *(?:"({_INSIDE})")?([^{mark}]*)', delimiter + text)
    return Row(line, [(inside.replace('""', '"') + rest).strip() for inside, rest in fields])


def unclosed_quote(line: int) -> TableError:
    """The error for a field that does not end."""
    remedy = "If it has none, name what stands between the fields with --delimiter"
    return TableError(f"line {line} has a field without end; close its quote", remedy)


def head_rows(data: bytes, delimiter: str, first_line: int) -> list[Row]:
    """The first 60 records that are neither blank nor comments, or fewer if they are long, with their comments."""
    rows: list[Row] = []
    plain = cells = 0
    for line, record, width in records(data, delimiter, first_line):
        check_shape(1, width)
        if record.strip() and (row := split(line, record, delimiter)).filled:
            rows.append(row)
            plain, cells = plain + (not row.is_comment), cells + width
            if plain >= 60 or len(rows) >= 2_000 or (cells > 20_000 and plain >= 8):
                break
    return rows


def guess_delimiter(data: bytes, first_line: int) -> str:
    """The first candidate that divides the lines evenly and frees some numbers.

    A semicolon or tab is tried before the comma, since commas also stand inside numbers.
    """
    heads, failure = {}, None
    start = b"".join(islice(io.BytesIO(data), first_line - 1, first_line + 2_000))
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


def _score(rows: Rows) -> tuple[float, int]:
    """The share of the lower rows with the usual width, and how many numbers a row has."""
    width = usual_width(rows)
    full = [row for row in lower_half(rows) if len(row.cells) == width]
    remarks = sum(len(row.cells) == 1 and not is_number(row.cells[0]) for row in rows[-3:])
    share = len(full) / max(len(lower_half(rows)) - remarks, len(full), 1)
    counts = sorted(sum(map(is_number, row.cells[:100])) for row in full[:7])
    return share, counts[len(counts) // 2] if counts else 0


def _spaces_fit_better(delimiter: str, heads: dict[str, list[Row]]) -> bool:
    """True of '1,5 2,5', and of columns lined up with both tabs and spaces."""
    if delimiter not in ",\t" or SPACE not in heads or _score(heads[SPACE])[0] < 0.8:
        return False
    if delimiter == ",":
        cells = [cell for row in lower_half(heads[SPACE])[:7] for cell in row.cells if "," in cell]
        return all(is_number(cell) and not cell.endswith(",") for cell in cells)
    cells = [cell for row in lower_half(heads["\t"])[:7] for cell in row.cells if " " in cell]
    return any(not is_number(cell) and all(map(is_number, cell.split())) for cell in cells)
