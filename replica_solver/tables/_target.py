"""Which column is to be predicted, and whether it holds classes or real values."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from replica_solver.core._types import BoolArray, FloatArray
from replica_solver.tables import _limits
from replica_solver.tables._cells import CellReader, category_key
from replica_solver.tables._messages import TableError, counted, listed, number_text, quoted
from replica_solver.tables._numbers import is_number
from replica_solver.tables._options import Options
from replica_solver.tables._suspects import ROUNDING, is_constant
from replica_solver.tables._table import Heading, Table, fold, rows_of, words

_TARGET_NAMES = frozenset({"target", "label", "class", "outcome", "response"})
FILL = "--missing fill keeps rows that lack only features"


def choose_target(table: Table, candidates: Sequence[Heading], options: Options) -> Heading:
    """The column asked for, or the last candidate that is not for remarks."""
    if options["target"] is not None:
        if (target := table.find(options["target"], "target")) not in candidates:
            raise TableError(f"{target} is empty, or named by --ignore or --groups as well", option="target")
        return target
    target = last = candidates[-1]
    if len(candidates) > 2 and re.fullmatch("(remark|note|comment)s?", fold(last.name)):
        column = table.frame[last]
        filled, texts = column.count(), words(column)
        unlike_labels = 2 * filled < len(column) or len(texts) == 1 or 2 * len(texts) > filled
        if unlike_labels and len(texts) == column.nunique() and not any(map(is_number, texts)):
            target, other = candidates[-2], f"--target {last.selector} predicts that instead"
            table.notes.append(f"The target is {target}, since the last column holds remarks; {other}.")
    likelier = [heading for heading in candidates if fold(heading.name) in _TARGET_NAMES]
    if likelier and target not in likelier and fold(target.name) != "y":
        other = f"--target {likelier[0].selector} predicts {likelier[0]} instead"
        table.notes.append(f"The target is the last column, {quoted(target.label)}; {other}.")
    return target


def target_values(
    whole: pd.Series, rows: BoolArray, reader: CellReader, options: Options
) -> tuple[FloatArray, tuple[str, ...] | None]:
    """y and the names of its classes, or y and None. `rows` of the column are complete, and are used."""
    target, notes, task = rows_of(whole, rows), reader.table.notes, options["task"]
    subject, numeric = f"the target, {target.name},", target.dtype.kind == "f"
    if is_constant(target, ROUNDING):
        value = number_text(target.iloc[0]) if numeric else quoted(target.iloc[0])
        remedy = "Add rows with another value, or choose another column with --target"
        remedy = remedy if is_constant(whole, ROUNDING) else f"The other rows have missing values; {FILL}"
        raise TableError(
            f"{subject} is constant: it has the single class or value {value}", remedy, option="target"
        )
    if not numeric and task == "regression":
        remedy = "Regression needs numbers: choose another column with --target, or leave out --task"
        raise TableError(
            f"{subject} holds categories such as {quoted(target.iloc[0])}", remedy, option="target"
        )
    if numeric and task != "classification" and not options["positive"]:
        values = np.unique(target)
        if not task and 2 < len(values) <= min(10, len(target) / 5) and (values % 1 == 0).all():
            notes.append(
                f"The target has only the values {listed(map(number_text, values), 10)} and is read as a "
                "quantity; if they are classes, give --task classification or --positive CLASS."
            )
        if task or len(values) > 2:
            return target.to_numpy(copy=True), None
    whole = reader.convert(whole, categorical=True) if numeric else whole
    before, after = whole.value_counts(sort=False), whole[rows].value_counts(sort=False)
    if lost := [
        f"{quoted(c)} ({before[c] - after[c]:,} of {before[c]:,})" for c in after.index[2 * after < before]
    ]:
        notes.append(
            f"Missing values took most rows of the class{'es' * (len(lost) > 1)} {listed(lost)}; {FILL}."
        )
    target, counts = rows_of(whole, rows), after[after > 0]
    positive = (
        _positive_classes(subject, after, options["positive"]) if options["positive"] else counts.index[1:]
    )
    if len(counts) > 2 and not options["positive"]:
        _refuse_doubtful_classes(target, counts, reader.table, asked=bool(task))
        return target.cat.codes.to_numpy(np.float64), tuple(counts.index)
    names = tuple(listed(c for c in counts.index if (c in positive) == side) for side in (False, True))
    obvious = len(counts) == 2 and reader.table.dialect["file_type"] in ("array", "sklearn")
    if not obvious and names != ("-1", "1"):
        notes.append(
            f"Read the classes of {target.name} as -1 for {quoted(names[0])} and +1 for {quoted(names[1])}."
        )
    return np.where(target.isin(positive), 1.0, -1.0), names


def _refuse_doubtful_classes(target: pd.Series, counts: pd.Series, table: Table, *, asked: bool) -> None:
    """Names or quantities are no classes, and among a few classes one with a single row may be a slip."""
    tally = listed(f"{quoted(name)} ({counted(count, 'row')})" for name, count in counts.items())
    problem = f"the target, {target.name}, has {len(counts):,} classes: {tally}"
    remedy = "Give --positive CLASS to set one against the rest, or another --target"
    if len(counts) > min(max(8, len(target) / 2), _limits.MAX_CATEGORIES):
        raise TableError(
            f"{problem}; that is too many to learn from {counted(len(target), 'row')}",
            remedy,
            option="target",
        )
    if counts.min() == 1 and len(counts) <= 8 and not asked:
        remedy += "; --task classification takes all classes, and --missing-values drops a stray label"
        remedy += ", --header yes a header" * (target.iloc[0] == counts.idxmin())
        raise TableError(
            f"{problem}; {table.cell(target, counts.idxmin())} stands only there", remedy, option="positive"
        )
    if table.dialect["file_type"] not in ("array", "sklearn"):
        table.notes.append(f"T{problem[1:]}; --positive CLASS sets one against the rest.")


def _positive_classes(subject: str, counts: pd.Series, asked: Sequence[str]) -> set[str]:
    def matching(name: str) -> list[str]:
        return (
            [name] if name in counts else [c for c in counts.index if category_key(c) == category_key(name)]
        )

    positive: set[str] = set()
    for name in (name for text in asked for name in ([text] if matching(text) else text.split(","))):
        if not (found := matching(name)):
            remedy = f"Give --positive one of {listed(map(quoted, counts.index), 20)}"
            raise TableError(f"{subject} has no class {quoted(name)}", remedy, option="positive")
        if not counts[found].any():
            raise TableError(
                f"all rows of the class {quoted(name)} were dropped for missing values",
                FILL,
                option="positive",
            )
        positive.update(found)
    if not counts.drop(list(positive)).any():
        raise TableError("no class is left negative", "Give --positive fewer", option="positive")
    return positive
