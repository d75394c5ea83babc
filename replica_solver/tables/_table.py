"""A table as every format delivers it: named columns of numbers and of text not yet understood."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from replica_solver.core._types import BoolArray, FloatArray, IntArray
from replica_solver.tables._messages import TableError, listed, quoted
from replica_solver.tables._options import Selector

_INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u200b\u200e\u200f\u2060\ufeff"))


def fold(text: str) -> str:
    """Text without its letter case and stray spaces, for comparing names and labels."""
    if not text.isascii():  # é may be one character or two, and some characters have no width
        text = unicodedata.normalize("NFKC", text).translate(_INVISIBLE)
    return " ".join(text.split()).casefold()


@dataclass(frozen=True, eq=False)
class Column:
    """Each cell is a number, or one of `words`, or empty."""

    name: str  # as written; empty if the source gives none
    position: int  # from 1
    numbers: FloatArray  # NaN where the cell is text or empty
    codes: IntArray | None = None  # index into `words`, -1 where the cell is not text
    words: Sequence[str] = ()
    categorical: bool = False  # declared so by the source, or found so

    @property
    def label(self) -> str:
        """The name in results."""
        return self.name or f"column {self.position}"

    @property
    def mention(self) -> str:
        """The name in messages."""
        return f"column {quoted(self.name) if self.name else self.position}"

    @property
    def selector(self) -> str:
        """The name as the value of an option."""
        return self.name if self.name.isidentifier() else str(self.position)

    @cached_property
    def empty(self) -> BoolArray:
        """Where a cell holds nothing."""
        absent = np.isnan(self.numbers)
        return absent if self.codes is None else absent & (self.codes < 0)

    def word(self, row: int) -> str:
        """The text of one cell; empty if it holds none."""
        return "" if self.codes is None or self.codes[row] < 0 else self.words[self.codes[row]]

    def take(self, rows: BoolArray) -> "Column":
        """The column with only these rows, and only the words that they use."""
        if self.codes is None:
            return replace(self, numbers=self.numbers[rows])
        used, codes = np.unique(np.append(self.codes[rows], -1), return_inverse=True)
        words = [self.words[code] for code in used[1:]]
        return replace(self, numbers=self.numbers[rows], codes=codes[:-1] - 1, words=words)


def column_of(name: str, position: int, cells: NDArray[Any] | Sequence[object]) -> Column:
    """A column from cells of any type. None, NaN and blank text are empty."""
    name = " ".join(name.split())
    if isinstance(cells, np.ndarray):
        if cells.dtype.kind in "fiu":
            return Column(name, position, cells.astype(np.float64, copy=False))
        if cells.dtype.kind == "M":
            cells = np.datetime_as_string(cells, unit="s")
        cells = cells.tolist()
    try:
        index = {cell: code for code, cell in enumerate(dict.fromkeys(cells))}
    except TypeError:
        problem = f"column {quoted(name or position)} holds lists; give one value in each cell"
        raise TableError(problem) from None
    numbers = np.full(len(index), np.nan)
    codes = np.full(len(index), -1)
    words: dict[str, int] = {}
    for cell, code in index.items():
        if not isinstance(cell, str):
            if isinstance(cell, float | Real | Decimal) and not isinstance(cell, bool):
                # An integer beyond float64 becomes inf through Decimal, where float() raises.
                numbers[code] = float(Decimal(cell) if isinstance(cell, int) else cell)
                continue
            cell = cell.decode(errors="replace") if isinstance(cell, bytes) else cell
            cell = "" if cell is None else str(cell)
        if word := cell.strip():
            codes[code] = words.setdefault(word, len(words))
    rows = np.fromiter(map(index.__getitem__, cells), np.int64, len(cells))
    return Column(name, position, numbers[rows], codes[rows] if words else None, list(words))


@dataclass(eq=False)
class Table:
    """Columns of one length, where each row stands in the source, and what was done to them."""

    columns: list[Column]
    lines: IntArray  # each row's line in a text file or row in a sheet, from 1
    dialect: dict[str, Any]
    notes: list[str] = field(default_factory=list)
    unit: str = "line"
    skipped: list[int] = field(default_factory=list)  # lines of text passed over as not data
    ragged: int = 0  # lines dropped for their number of fields

    def place(self, row: int, column: Column) -> str:
        """Where a cell stands, for a message."""
        return f"{self.unit} {self.lines[row]}, {column.mention}"

    def places(self, rows: BoolArray) -> str:
        """Where some rows stand, for a message."""
        return f"{self.unit}{'s' if rows.sum() > 1 else ''} {listed(self.lines[rows])}"

    def keep_rows(self, rows: BoolArray) -> None:
        """Remove all other rows."""
        if not rows.all():
            self.columns = [column.take(rows) for column in self.columns]
            self.lines = self.lines[rows]

    def select(self, selectors: Iterable[Selector], option: str) -> list[Column]:
        """The columns that an option names. One text may name several, with commas between."""
        found = []
        for selector in selectors:
            whole = not isinstance(selector, str) or self._named(selector)
            parts = [selector] if whole else [p for p in str(selector).split(",") if p.strip()]
            found += [self.find(part, option) for part in parts]
        return found

    def find(self, selector: Selector, option: str) -> Column:
        """The column with this name or, failing that, at this position."""
        text = str(selector).strip()
        named = self._named(selector) if isinstance(selector, str) else []
        placed = [column for column in self.columns if str(column.position) == text]
        if len(named) > 1:
            raise TableError(
                f"columns {listed(c.position for c in named)} are all named {quoted(text)}",
                f"Give --{option} a position instead",
                option=option,
            )
        if named and placed and named != placed:
            self.notes.append(
                f"--{option} {text} is the column of that name, at position {named[0].position}."
            )
        if not named + placed:
            names = listed((quoted(column.label) for column in self.columns), most=20)
            raise TableError(
                f"there is no column {quoted(text)}",
                f"Give --{option} a position from 1 to {len(self.columns)} or one of {names}",
                option=option,
            )
        return (named + placed)[0]

    def _named(self, name: str) -> list[Column]:
        exact = [column for column in self.columns if column.label == name]
        loose = fold(name.replace("_", " "))
        return exact or [c for c in self.columns if fold(c.label.replace("_", " ")) == loose]


def distinct_names(names: Sequence[str]) -> tuple[str, ...]:
    """The names, with ' (2)', ' (3)' after repeats."""
    taken, seen, result = set(names), Counter[str](), []
    for name in names:
        seen[name] += 1
        if seen[name] > 1:
            while f"{name} ({seen[name]})" in taken:
                seen[name] += 1
            name = f"{name} ({seen[name]})"
        result.append(name)
    return tuple(result)
