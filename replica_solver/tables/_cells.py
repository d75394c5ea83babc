"""Deciding whether a column holds numbers or categories, and converting its cells."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from replica_solver.core._types import BoolArray, FloatArray
from replica_solver.tables._messages import TableError, counted, listed, number_text, quoted
from replica_solver.tables._numbers import (
    ACCOUNTING,
    MISSING,
    MISSING_NUMBER,
    guess_decimal,
    is_number,
    parse_number,
    split_symbol,
)
from replica_solver.tables._options import Settings
from replica_solver.tables._table import Column, Table, fold

_WITH_UNIT = re.compile(r"([+-]?[\d.,]{1,30}) ?((?:[^\W\d]|°)[^\d]{0,12})")
_MARK_NAMES = {".": "point", ",": "comma"}


class CellReader:
    """Converts the columns of one table, which share their decimal mark and missing markers."""

    def __init__(self, table: Table, settings: Settings) -> None:
        self.table = table
        self.thousands = settings.thousands
        self.decimal: str | None = (
            settings.decimal
            or table.dialect.get("decimal")
            or guess_decimal(word for column in table.columns for word in column.words)
        )
        if "decimal" in table.dialect or self.decimal:
            table.dialect["decimal"] = self.decimal or "."
        extra = {fold(marker) for marker in settings.missing_values}
        real = {fold(marker) for marker in settings.not_missing}
        self.missing = (MISSING | extra) - real
        self.missing_number = MISSING_NUMBER - real
        values = (parse_number(marker, self.decimal or ".") for marker in extra)
        self.sentinels = [value for value in values if value is not None]

    def convert(self, column: Column, *, categorical: bool = False) -> Column:
        """The column as numbers alone, or as categories alone; missing cells become empty.

        Where the user or the source declares categories, their letter case counts: Aa is not AA.
        """
        column = self._without(column, self.missing)
        declared = categorical or column.categorical
        if not declared:
            numeric = self._as_numbers(self._without(column, self.missing_number))
            if numeric is not None:
                return numeric
        return self._as_categories(column, exact=declared)

    def _without(self, column: Column, markers: frozenset[str]) -> Column:
        """Empty the cells that hold one of the markers."""
        if self.sentinels:
            column = replace(column, numbers=self._without_sentinels(column.numbers))
        if column.codes is None:
            return column
        real = np.array([fold(word) not in markers for word in column.words], dtype=bool)
        codes = np.append(np.where(real, real.cumsum() - 1, -1), -1)[column.codes]
        words = [word for word, kept in zip(column.words, real, strict=True) if kept]
        return replace(column, codes=codes if words else None, words=words)

    def _without_sentinels(self, numbers: FloatArray) -> FloatArray:
        return np.where(np.isin(numbers, self.sentinels), np.nan, numbers)

    def _as_numbers(self, column: Column) -> Column | None:
        """None if the column holds categories."""
        if column.codes is not None:
            plain, units = _split_units(column.words)
            values = np.array(
                [parse_number(text, self.decimal or ".", self.thousands) for text in plain], float
            )
            unread = np.isnan(values)
            if unread.any():
                self._refuse_strays(column, unread)
                return None
            self._refuse_ambiguous(column, plain)
            self._note_conversions(column, plain, units)
            values[np.array(units) == "%"] /= 100
            numbers = np.where(column.codes < 0, column.numbers, values[column.codes])
            numbers = self._without_sentinels(numbers)
            column = replace(column, numbers=numbers, codes=None, words=())
        infinite = np.isinf(column.numbers)
        if infinite.any():
            row = int(infinite.argmax())
            raise TableError(
                f"{self.table.place(row, column)} is infinite; correct it",
                f"--missing-values={column.numbers[row]} treats such cells as missing",
            )
        return column

    def _refuse_strays(self, column: Column, unread: BoolArray) -> None:
        """Words in a column of numbers are a mistake; a few numbers among words are categories."""
        assert column.codes is not None
        words = np.array([u and not is_number(w) for u, w in zip(unread, column.words, strict=True)])
        word_cells = np.append(words, False)[column.codes].sum()
        native = column.numbers[~np.isnan(column.numbers)]
        distinct_numbers = len(np.unique(native)) + (~words).sum()
        number_cells = (~column.empty).sum() - word_cells
        if number_cells < word_cells and distinct_numbers <= max(3, words.sum()):
            return
        row = int(np.append(unread, False)[column.codes].argmax())
        word, place = column.word(row), self.table.place(row, column)
        if is_number(word):
            raise TableError(
                f"{place}: {quoted(word)} is not a number with a decimal "
                f"{_MARK_NAMES[self.decimal or '.']}; write all numbers in one way",
                "--decimal and --thousands set the marks",
            )
        footer = ", --skip-footer 1 to pass over the line" * (row == len(column.codes) - 1)
        raise TableError(
            f"{place}: {quoted(word)} stands among numbers; correct it",
            f"Or give --missing-values {quoted(word)} to treat it as missing{footer}, "
            f"--categorical {column.selector} if the values are categories, "
            f"or --ignore {column.selector}",
        )

    def _refuse_ambiguous(self, column: Column, plain: Sequence[str]) -> None:
        """1,234 has two readings, and so has 1.234 in the semicolon files of continental Europe."""
        if self.decimal is not None or column.codes is None:
            return
        marked = np.array(["." in text or "," in text for text in plain])
        if not marked.any():
            return
        commas = np.array(["," in text for text in plain])
        row = int(np.append(commas if commas.any() else marked, False)[column.codes].argmax())
        example = f"{self.table.place(row, column)}: {quoted(column.word(row))}"
        if commas.any() or self.table.dialect.get("delimiter") == ";":
            raise TableError(
                f"{example} may have a decimal mark or a thousands mark, and no other cell tells",
                "Give --decimal point or --decimal comma",
            )
        self.table.notes.append(
            f"Read {example} with a decimal point; --decimal comma makes it a thousands mark."
        )
        self.decimal = "."

    def _note_conversions(self, column: Column, plain: Sequence[str], units: Sequence[str]) -> None:
        assert column.codes is not None
        signs = set(units) - {""}
        if len(signs) > 1:
            row = int(np.append(np.array(units) == max(signs), False)[column.codes].argmax())
            raise TableError(
                f"{self.table.place(row, column)}: the column mixes "
                f"{' and '.join(sorted(signs))}; use one unit"
            )
        if signs == {"%"} and "" in units:
            row = int(np.append(np.array(units) == "", False)[column.codes].argmax())
            if any(not u and p.strip("0.,") for p, u in zip(plain, units, strict=True)):
                raise TableError(
                    f"{self.table.place(row, column)}: {quoted(column.word(row))} stands among "
                    "percentages; write all of them with % or none"
                )
        for sign in signs:
            how = "as fractions (50% is 0.5)" if sign == "%" else f"without {quoted(sign)}"
            self.table.notes.append(f"Read the numbers of {column.mention} {how}.")
        if debit := next(filter(ACCOUNTING.fullmatch, column.words), None):
            self.table.notes.append(
                f"Read {quoted(debit)} and its like in {column.mention} as negative numbers."
            )
        marks = " '" + ("." if self.decimal == "," else ",")
        if grouped := re.search(f"[{marks}]", "".join(plain)):
            self.table.dialect["thousands"] = grouped[0]

    def _as_categories(self, column: Column, *, exact: bool) -> Column:
        """Sorted categories; spellings that differ in case or spaces, or as 1 and 1.0, are one."""
        present = ~np.isnan(column.numbers)
        values, value_codes = np.unique(column.numbers[present], return_inverse=True)
        codes = np.full(len(present), -1) if column.codes is None else column.codes.copy()
        codes[present] = len(column.words) + value_codes
        spellings = [" ".join(word.split()) for word in column.words]
        keys = [category_key(word, self.decimal or ".", exact=exact) for word in spellings]
        spellings += map(number_text, values)
        keys += [(float(value), "") for value in values]
        commonest: dict[tuple[float, str], str] = {}
        counts = np.bincount(codes[codes >= 0], minlength=len(keys))
        for code in np.argsort(-counts, kind="stable"):
            commonest.setdefault(keys[code], spellings[code])
        merged = {s: commonest[k] for k, s in zip(keys, spellings, strict=True) if s != commonest[k]}
        if merged:
            pairs = listed(f"{quoted(old)} as {quoted(new)}" for old, new in merged.items())
            self.table.notes.append(
                f"Merged {counted(len(merged), 'spelling')} in {column.mention}: read {pairs}; "
                f"--categorical {column.selector} keeps them apart."
            )
        rank = {key: code for code, key in enumerate(sorted(commonest))}
        return replace(
            column,
            numbers=np.full(len(codes), np.nan),
            codes=np.array([*(rank[key] for key in keys), -1])[codes],
            words=[commonest[key] for key in rank],
            categorical=True,
        )


def category_key(word: str, decimal: str = ".", *, exact: bool = False) -> tuple[float, str]:
    """What identifies and orders a category: numbers by value, then words by alphabet."""
    value = parse_number(word.strip(), decimal, "") if len(word) <= 15 or "." in word else None
    if value is not None:
        return value, ""
    return np.inf, f"{fold(word)}\0{word}" if exact else fold(word).strip("'").removesuffix(".")


def _split_units(words: Sequence[str]) -> tuple[Sequence[str], Sequence[str]]:
    """Each cell apart from its sign, or apart from a unit that all cells share ('12 kg')."""
    if len(words) > 2 and _WITH_UNIT.fullmatch(words[0]):
        matches = [match for word in words if (match := _WITH_UNIT.fullmatch(word))]
        if len(matches) == len(words) and len({fold(match[2]) for match in matches}) == 1:
            return [match[1] for match in matches], [matches[0][2]] * len(words)
    plain, signs = zip(*map(split_symbol, words), strict=True)
    return plain, signs
