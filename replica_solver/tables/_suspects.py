"""Columns that are probably no features: row names, ids, dates, free text."""

import re
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np

from replica_solver.tables._messages import TableError, number_text, quoted
from replica_solver.tables._table import Column, Table, fold

_INDEX_NAME = re.compile(r"unnamed: 0|\.\.\.1|#|id|idx|index|row ?(names?|id|num(ber)?)?|n[or]\.?")
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|index|key)$|^id[\W_])|[a-z]I[Dd]$")
_DATE_NAME = re.compile(r"(?i)(^|[\W_])(date|datetime|timestamp)($|[\W_])")
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TIME = r"\d\d?:\d\d(:\d\d([.,]\d+)?)? ?([ap]m|z|utc|[+-]\d\d:?\d\d)?"
_DATE = re.compile(
    rf"(\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d\d){{1,2}}|(19|20)\d\d-[01]\d"
    rf"|(\d\d?[-. ]+)?{_MONTH}[- ](\d\d?,? )?\d{{2,4}})(,?[ t]{_TIME})?|{_TIME}",
    re.IGNORECASE,
)


def is_index(column: Column, table: Table) -> bool:
    """Whether the first column only numbers or names the rows, as R and pandas write it."""
    if column.position != table.columns[0].position or column.empty.any():
        return False
    rows = len(column.numbers)
    unnamed = not column.name and table.dialect.get("header_line") is not None
    if unnamed or fold(column.name) in ("unnamed: 0", "rownames", "...1"):
        return len(column.words) == rows or (not column.categorical and _whole(column))
    if column.categorical or not _counts_up(column):
        return False
    if column.name:
        return bool(_INDEX_NAME.fullmatch(fold(column.name)))
    return column.numbers[0] in (0, 1) and rows >= 10 and len(table.columns) > 2


def is_date(column: Column) -> bool:
    """Whether a column of text holds dates or times."""
    sample = column.words[:: len(column.words) // 100 + 1]
    return sum(bool(_DATE.fullmatch(word)) for word in sample) > 0.8 * len(sample)


def is_free_text(column: Column) -> bool:
    """Whether a column of text has a value of its own in nearly every row."""
    filled = int((~column.empty).sum())
    distinct = len(column.words)
    return distinct == filled > 5 or (distinct > 20 and distinct > 0.8 * filled)


def as_days(column: Column, table: Table) -> Column:
    """Dates as days since 1970. Only ISO 8601 is read, since 01/02/2024 has two meanings."""
    assert column.codes is not None
    days = np.full(len(column.words) + 1, np.nan)
    for code, word in enumerate(column.words):
        try:
            moment = datetime.fromisoformat(word)
            days[code] = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() / 86400
        except (ValueError, OverflowError):
            place = table.place(int((column.codes == code).argmax()), column)
            raise TableError(
                f"{place}: {quoted(word)} is not a date of the form 2024-01-31",
                f"Rewrite the dates, or give --categorical {column.selector}",
            ) from None
    table.notes.append(f"Read the dates of {column.mention} as days since 1970.")
    return replace(column, numbers=days[column.codes], codes=None, words=(), categorical=False)


def doubt(column: Column) -> str | None:
    """A warning about a numeric feature that has no missing cells, if it deserves one."""
    remedy = f"but is used as a feature; --ignore {column.selector} leaves it out."
    subject = "C" + column.mention[1:]
    low = float(column.numbers.min())
    if low in (-99, -999, -9999) and not (column.numbers[column.numbers > low] < low / 2).any():
        return (
            f"{number_text(low)} in {column.mention} is read as a number; if it means "
            f"'no value', give --missing-values={number_text(low)}."
        )
    if _DATE_NAME.search(column.name) or (19000101 <= low <= 21001231 and _packed_dates(column)):
        return f"{subject} looks like a date {remedy}"
    if not _whole(column):
        return None
    rows = len(column.numbers)
    serial = column.position == 1 and low >= 1000 and not column.name
    if _ID_NAME.search(column.name) or (serial and len(np.unique(column.numbers)) > 0.9 * rows):
        return f"{subject} looks like an id {remedy}"
    if rows >= 10 and _counts_up(column):
        return f"{subject} looks like an id (it counts the rows) {remedy}"
    return None


def _whole(column: Column) -> bool:
    return all((part == np.round(part)).all() for part in (column.numbers[:20], column.numbers))


def _counts_up(column: Column) -> bool:
    with np.errstate(over="ignore"):
        return all((np.diff(part) == 1).all() for part in (column.numbers[:20], column.numbers))


def _packed_dates(column: Column) -> bool:
    """Dates written as 20240131."""
    month, day = column.numbers // 100 % 100, column.numbers % 100
    return bool(((month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)).all())
