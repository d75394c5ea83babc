"""Which column is to be predicted, and whether it holds classes or real values."""

import re
from collections.abc import Sequence

import numpy as np

from replica_solver.core._types import FloatArray
from replica_solver.tables._cells import CellReader, category_key
from replica_solver.tables._features import is_constant
from replica_solver.tables._messages import TableError, counted, listed, number_text, quoted
from replica_solver.tables._numbers import is_number
from replica_solver.tables._options import Settings
from replica_solver.tables._table import Column, Table, fold

_TARGET_NAMES = frozenset({"target", "label", "class", "outcome", "response"})
_REMARKS = re.compile(r"remarks?|notes?|comments?")


def choose_target(table: Table, candidates: Sequence[Column], settings: Settings) -> Column:
    """The column asked for, or the last one that is neither ignored nor for remarks."""
    if settings.target is not None:
        target = table.find(settings.target, "target")
        if target not in candidates:
            problem = f"{target.mention} is the target"
            raise TableError(problem, "Take it out of --ignore", option="ignore")
        return target
    target = candidates[-1]
    if len(candidates) > 2 and _REMARKS.fullmatch(fold(target.name)) and _holds_remarks(target):
        remarks, target = target, candidates[-2]
        table.notes.append(
            f"The target is {target.mention}, since the last column holds remarks; "
            f"--target {remarks.selector} predicts that instead."
        )
    likelier = [column for column in candidates if fold(column.name) in _TARGET_NAMES]
    if likelier and target not in likelier and fold(target.name) != "y":
        table.notes.append(
            f"The target is the last column, {quoted(target.label)}; "
            f"--target {likelier[0].selector} predicts {likelier[0].mention} instead."
        )
    return target


def _holds_remarks(column: Column) -> bool:
    """Text that is no label: it is mostly absent, or the same everywhere, or seldom repeats."""
    filled = int((~column.empty).sum())
    unlike_labels = 2 * filled < len(column.empty) or len(column.words) == 1 or 2 * len(column.words) > filled
    return unlike_labels and not any(map(is_number, column.words)) and bool(np.isnan(column.numbers).all())


def target_values(
    target: Column, reader: CellReader, settings: Settings
) -> tuple[FloatArray, tuple[str, ...] | None]:
    """y and the (negative, positive) classes, or y and None. No cell of `target` is empty."""
    if is_constant(target):
        value = quoted(target.words[0]) if target.words else number_text(target.numbers[0])
        raise _refusal(
            f"the target, {target.mention}, is constant: it has the single class or value {value}",
            "Add rows with another value, or choose another column with --target",
        )
    if target.categorical and settings.task == "regression":
        raise _refusal(
            f"the target, {target.mention}, holds categories such as {quoted(target.words[0])}",
            "Regression needs numbers: choose another column with --target, or leave out --task",
        )
    if not target.categorical and settings.task != "classification" and not settings.positive:
        if settings.task == "regression":
            return target.numbers.copy(), None
        values = np.unique(target.numbers)
        if len(values) > 2:
            if len(values) <= min(10, len(target.numbers) / 5) and (values % 1 == 0).all():
                reader.table.notes.append(
                    f"The target has only the values {listed(map(number_text, values), 10)} and is "
                    "read as a quantity; if they are classes, give --positive CLASS."
                )
            return target.numbers.copy(), None
    return _classes(reader.convert(target, categorical=True), reader.table, settings)


def _classes(target: Column, table: Table, settings: Settings) -> tuple[FloatArray, tuple[str, ...]]:
    assert target.codes is not None
    if settings.positive:
        positive = _positive_classes(target, settings.positive)
    elif len(target.words) == 2:
        positive = {1}
    else:
        counts = np.bincount(target.codes)
        if counts.min() > 1 or 8 < len(counts) <= len(target.codes) / 2:
            return target.codes.astype(np.float64), tuple(target.words)
        tally = (f"{quoted(w)} ({counted(n, 'row')})" for w, n in zip(target.words, counts, strict=True))
        problem = f"the target, {target.mention}, has {len(counts):,} classes: {listed(tally)}"
        remedy = "Give --positive CLASS to set one against the rest, or another --target"
        if counts.min() == 1 and len(counts) <= 8:
            row = int((target.codes == counts.argmin()).argmax())
            problem += f"; {quoted(target.word(row))} is only in {table.unit} {table.lines[row]}"
            remedy += "; --missing-values drops a stray label" + ", --header yes a header" * (row == 0)
        raise TableError(problem, remedy, option="positive")
    negative_name, positive_name = (
        listed(word for code, word in enumerate(target.words) if (code in positive) == side)
        for side in (False, True)
    )
    obvious = len(target.words) == 2 and table.dialect["file_type"] in ("array", "sklearn")
    if not obvious and (negative_name, positive_name) != ("-1", "1"):
        table.notes.append(
            f"Read the classes of {target.mention} as -1 for {quoted(negative_name)} "
            f"and +1 for {quoted(positive_name)}."
        )
    y = np.where(np.isin(target.codes, list(positive)), 1.0, -1.0)
    return y, (negative_name, positive_name)


def _positive_classes(target: Column, asked: Sequence[str]) -> set[int]:
    def matching(name: str) -> list[int]:
        exact = [code for code, word in enumerate(target.words) if word == name]
        return exact or [code for code, other in enumerate(keys) if other == category_key(name)]

    keys = [category_key(word) for word in target.words]
    names = [name for text in asked for name in ([text] if matching(text) else text.split(","))]
    for name in names:
        if not matching(name):
            raise TableError(
                f"the target, {target.mention}, has no class {quoted(name)}",
                f"Give --positive one of {listed(map(quoted, target.words), 20)}",
                option="positive",
            )
    positive = {code for name in names for code in matching(name)}
    if len(positive) == len(target.words):
        raise TableError("no class is left negative", "Give --positive fewer", option="positive")
    return positive


def _refusal(problem: str, remedy: str) -> TableError:
    return TableError(problem, remedy, option="target")
