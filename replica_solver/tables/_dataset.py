"""`load_dataset`: from any source to the features and target that a learner takes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Unpack

import numpy as np

from replica_solver.core._errors import warn
from replica_solver.core._types import BoolArray, FloatArray, IntArray
from replica_solver.tables._cells import CellReader
from replica_solver.tables._features import Dropped, encode, filled, is_constant, usable_columns
from replica_solver.tables._messages import TableError, counted, listed, quoted
from replica_solver.tables._options import Settings, TableOptions, check_options
from replica_solver.tables._sources import read_table, source_name
from replica_solver.tables._suspects import doubt
from replica_solver.tables._table import Column, Table, column_of, distinct_names
from replica_solver.tables._target import choose_target, target_values


@dataclass(frozen=True, eq=False)
class Dataset:
    """A table as it was read. Its arrays are read-only."""

    X: FloatArray = field(repr=False)
    """Rows × features, one-hot encoded and not scaled."""
    y: FloatArray = field(repr=False)
    """±1 for two classes, the index into `classes` for more, otherwise the target as it stands."""
    task: str
    """'classification' or 'regression'."""
    feature_names: tuple[str, ...]
    target: str
    classes: tuple[str, ...] | None
    """The names of the classes; of two, those read as -1 and +1. None for regression."""
    name: str
    notes: tuple[str, ...]
    """All that was dropped, converted or found doubtful."""
    rows: IntArray = field(repr=False)
    """Each row's position among the data rows of the source, from 0."""
    dropped_rows: int
    dropped_columns: tuple[str, ...]
    _dialect: Mapping[str, Any] = field(repr=False)
    feature_columns: tuple[str, ...] = field(repr=False)
    """For each feature, the column that it comes from."""
    indicators: BoolArray = field(repr=False)
    """For each feature, whether it is the 0/1 indicator of a category."""
    groups: IntArray | None = field(default=None, repr=False)
    """Each row's index into `group_names`; None unless `groups` was given."""
    group_names: tuple[str, ...] = field(default=(), repr=False)

    @property
    def labels(self) -> IntArray | None:
        """Each row's index into `classes`; None for regression."""
        return np.maximum(self.y, 0).astype(np.int64) if self.classes else None

    def __post_init__(self) -> None:
        for array in (self.X, self.y, self.rows):
            array.setflags(write=False)

    def summary(self) -> dict[str, Any]:
        """What `replica-solver data show` prints."""
        return {
            "name": self.name,
            "rows": self.X.shape[0],
            "features": self.X.shape[1],
            "target": self.target,
            "task": self.task,
            "classes": list(self.classes) if self.classes else None,
            "class_counts": None if self.labels is None else np.bincount(self.labels).tolist(),
            "dropped_rows": self.dropped_rows,
            "dropped_columns": list(self.dropped_columns),
            "feature_names": list(self.feature_names),
            "dialect": dict(self._dialect),
            "notes": list(self.notes),
        }


def load_dataset(source: object, y: object = None, **options: Unpack[TableOptions]) -> Dataset:
    """Read a data set, and warn of all that was dropped or converted.

    `source` is a path, "-" for standard input, "sklearn:NAME", a DataFrame, an array X with its
    targets `y`, or a Dataset, which is returned as it is. docs/files.md describes the options.
    """
    settings = check_options(options)
    if isinstance(source, Dataset):
        if y is not None or settings != Settings():
            warn("The data set has been read already, so y and the reading options are not used.")
        return source
    dataset = _dataset(read_table(source, y, settings), source_name(source), settings)
    for note in dataset.notes:
        warn(note)
    return dataset


def _dataset(table: Table, name: str, settings: Settings) -> Dataset:
    dropped = Dropped()
    candidates = _candidates(table, settings, dropped)
    reader = CellReader(table, settings)
    grouping = []
    if isinstance(settings.groups, tuple):
        if len(settings.groups) != len(table.lines):
            raise TableError(
                f"must have one entry for each of the {len(table.lines):,} rows", option="groups"
            )
        grouping = [column_of("groups", 0, settings.groups)]
    elif settings.groups is not None:
        grouping = [table.find(settings.groups, "groups")]
    candidates = [column for column in candidates if column not in grouping]
    grouping = [reader.convert(column, categorical=True) for column in grouping]
    target = choose_target(table, candidates, settings)
    features = usable_columns([c for c in candidates if c is not target], reader, settings, dropped)
    as_classes = target in table.select(settings.categorical, "categorical")
    target = reader.convert(target, categorical=as_classes)

    complete = _complete_rows(table, target, features + grouping, settings)
    table.columns = [*grouping, *features, target]
    table.keep_rows(complete)
    grouping = table.columns[: len(grouping)]
    *features, target = table.columns[len(grouping) :]
    y, classes = target_values(target, reader, settings)

    for column in filter(is_constant, features):  # once rows are gone, more may be
        dropped.reasons["constant"].append(column)
    features = [filled(column, table.notes) for column in features if not is_constant(column)]
    table.notes += dropped.notes()
    if not features:
        raise TableError(" ".join(["no feature is left.", *dropped.notes()]).removesuffix("."))
    if table.dialect["file_type"] != "array":
        kept = {column.position for column in features if column.categorical}
        table.notes += filter(None, (doubt(c) for c in features if c.position not in kept))
    if table.dialect.get("decimal") == ",":
        table.notes.append("Read the comma as the decimal mark.")
    if mark := table.dialect.get("thousands"):
        table.notes.append(f"Read {quoted(mark)} inside numbers as a thousands mark.")
    X, feature_names = encode(features, table.notes)
    widths = [1 if len(column.words) <= 2 else len(column.words) for column in features]
    return Dataset(
        X=X,
        y=y,
        task="classification" if classes else "regression",
        feature_names=feature_names,
        target=target.label,
        classes=classes,
        name=name,
        notes=tuple(dict.fromkeys(table.notes)),
        rows=np.flatnonzero(complete),
        dropped_rows=int((~complete).sum()) + table.ragged,
        dropped_columns=dropped.names(),
        _dialect=table.dialect,
        feature_columns=tuple(np.repeat(distinct_names([c.label for c in features]), widths).tolist()),
        indicators=np.repeat([column.categorical for column in features], widths),
        groups=grouping[0].codes if grouping else None,
        group_names=tuple(grouping[0].words) if grouping else (),
    )


def _candidates(table: Table, settings: Settings, dropped: Dropped) -> list[Column]:
    """The columns that may be features or the target."""
    ignored = set(table.select(settings.ignore, "ignore"))
    candidates = []
    for column in table.columns:
        if column in ignored:
            dropped.reasons["named by --ignore"].append(column)
        elif not column.name and column.empty.all():
            dropped.reasons["empty"].append(column)
        else:
            candidates.append(column)
    if len(candidates) < 2:
        text = len(table.columns) == 1 and "delimiter" in table.dialect
        raise TableError(
            f"a feature and a target are needed, but there is {'one' if candidates else 'no'} column to use",
            "--delimiter names what stands between the columns" if text else "",
        )
    return candidates


def _complete_rows(table: Table, target: Column, features: list[Column], settings: Settings) -> BoolArray:
    """The rows that have a target and, unless cells are to be filled, every feature."""
    lacking = target.empty
    if lacking.all():
        problem = f"the target, {target.mention}, has no values"
        raise TableError(problem, "Choose another column with --target", option="target")
    gappy = [] if settings.missing == "fill" else [c for c in features if c.empty.any()]
    where = listed(quoted(column.label) for column in gappy + [target] * bool(lacking.any()))
    for column in gappy:
        lacking = lacking | column.empty
    remedy = "--missing fill keeps rows that lack only features" if gappy else ""
    if gappy and (~lacking).sum() < 2:
        raise TableError(f"values are missing in nearly every row, in {where}", remedy)
    if lacking.any():
        table.notes.append(
            f"Dropped {counted(int(lacking.sum()), 'row')} of {len(lacking):,} with a missing "
            f"value in {where} ({table.places(lacking)}){'; ' * bool(remedy)}{remedy}."
        )
    return ~lacking
