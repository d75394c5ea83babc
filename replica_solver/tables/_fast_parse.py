"""pandas' parser, and how much of a dialect can be left to it without a misreading."""

import io
import warnings
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from replica_solver.tables._delimiter import SPACE
from replica_solver.tables._layout import Row
from replica_solver.tables._numbers import MISSING, MISSING_NUMBER, is_number, parse_number
from replica_solver.tables._options import Settings
from replica_solver.tables._table import fold

_COMMON_MISSING = ("NA", "?", "nan", "NaN", "N/A")
_UNDECIDED = "\x01"  # as the decimal mark, it leaves every cell with a point or comma as text
_BLOCK = 2**17  # bytes examined at a time, within the cache


def parse(
    source: io.BytesIO | str, width: int, delimiter: str, decimal: str | None, **options: Any
) -> list[NDArray[Any]] | None:
    """`width` columns with one row for each record, or None if pandas cannot divide the text so."""
    import pandas as pd

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)
            warnings.simplefilter("error", pd.errors.ParserWarning)
            frame = pd.read_csv(
                source,
                sep=r"\s+" if delimiter == SPACE else delimiter,
                header=None,
                names=range(width),
                index_col=False,
                compression=None,
                decimal=decimal or _UNDECIDED,
                skip_blank_lines=False,
                keep_default_na=False,
                **_exactly(),
                **options,
            )
    except (ValueError, OverflowError, pd.errors.ParserWarning):
        return None
    return [np.asarray(series.array) for _, series in frame.items()]


@cache
def _exactly() -> dict[str, str]:
    """Unless told otherwise, pandas before 3.1 stops after 17 digits, leading zeros included."""
    import pandas as pd

    text = "0.000000000000000012345"
    exact = pd.read_csv(io.StringIO(text), header=None).iloc[0, 0] == float(text)
    return {} if exact else {"float_precision": "round_trip"}


def missing_markers(head: Sequence[Row], width: int, settings: Settings) -> list[str] | dict[int, list[str]]:
    """The texts that pandas may read as empty, so that their columns stay numeric.

    A dash or 'none' means no value only in a column that is plainly one of numbers.
    """
    real = {fold(marker) for marker in settings.not_missing}
    seen = {cell for row in head for cell in row.cells if cell.casefold() in MISSING}
    given = (marker for marker in settings.missing_values if not is_number(marker))
    anywhere = ["", *(m for m in (*_COMMON_MISSING, *seen, *given) if fold(m) not in real)]
    if settings.categorical or len(head) < 30:
        return anywhere
    among_numbers = [*anywhere, *(MISSING_NUMBER - real)]
    columns = (
        {cell for row in head for cell in row.cells[j : j + 1]}.difference(among_numbers)
        for j in range(width)
    )
    return {
        j: among_numbers if len(cells) > 10 and all(map(is_number, cells)) else anywhere
        for j, cells in enumerate(columns)
    }


def thousands_mark(
    cells: Iterable[str], data: bytes, start: int, delimiter: str, decimal: str | None, settings: Settings
) -> str | None:
    """The mark of the first grouped number among `cells`, if from `start` on it has no other use.

    pandas drops the mark wherever it stands, and would read 1,5 as 15. Given a mark, it also loses
    the end of a long run of digits.
    """
    if decimal is None:
        return None
    marks = {" ", "'", ",", "."} - {decimal} if settings.thousands is None else set(settings.thousands)
    grouped = (c for c in cells if not marks.isdisjoint(c) and parse_number(c, decimal) is not None)
    mark = next(iter(marks.intersection(next(grouped, ""))), None)
    if mark is None or mark == delimiter == SPACE:
        return None
    return mark if _only_in_groups(data, start, mark, quoted=mark == delimiter) else None


def _only_in_groups(body: bytes, start: int, mark: str, *, quoted: bool) -> bool:
    """Whether each mark after a digit has three digits behind it and at most three before it,
    and no twelve digits follow each other.
    """
    while start < len(body):
        end = body.find(b"\n", start + _BLOCK) + 1 or len(body)
        text = np.frombuffer(b"\n\n\n\n" + body[start:end] + b"\n\n\n\n", np.uint8)
        digit = text - ord("0") < 10  # unsigned, so smaller characters wrap around
        at = {shift: digit[4 + shift : len(digit) - 4 + shift] for shift in range(-4, 5)}
        marks = (text[4:-4] == ord(mark)) & at[-1]
        if quoted:
            inside = np.logical_xor.accumulate(text[4:-4] == ord('"'))
            if inside[-1]:
                return False
            marks &= inside
        four = at[-1] & at[-2] & at[-3] & at[-4]
        behind = at[1] & at[2] & at[3] & ~at[4]
        lone_zero = (text[3:-5] == ord("0")) & ~at[-2]
        if (marks & (~behind | lone_zero | four)).any() or (four[:-8] & four[4:-4] & four[8:]).any():
            return False
        start = end
    return True
