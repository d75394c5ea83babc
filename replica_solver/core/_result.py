"""What every call returns: read-only numpy columns, one row per point, and the description that made them."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from replica_solver.core._errors import InputError
from replica_solver.core._formats import csv_text, json_text, records, table_text
from replica_solver.core._version import VERSION

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

OK, NOT_SEPARABLE, NOT_CONVERGED = "ok", "not-separable", "not-converged"
SEPARABLE = "separable"  # A loss without a ridge has no minimum on such data.


class LazyColumns(Mapping[str, NDArray[Any]]):
    """Read-only columns, some of which are computed when first read.

    A value is an array, or a function that returns a group of columns by name, this one among them.
    """

    def __init__(self, columns: dict[str, Any]) -> None:
        self._columns = columns

    def __getitem__(self, name: str) -> NDArray[Any]:
        if callable(compute := self._columns[name]):
            self._columns.update(
                {key: c for key, c in compute().items() if self._columns.get(key) is compute}
            )
        column: NDArray[Any] = self._columns[name]
        column.flags.writeable = False
        return column

    def __contains__(self, name: object) -> bool:
        return name in self._columns

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)

    def __reduce__(self) -> tuple[Any, ...]:
        return LazyColumns, (dict(self),)


class Result:
    """Columns are attributes (`result.error`) and items (`result["error"]`). A missing value is NaN.

    `model` describes what was computed, and `settings` how: the seed, the number of runs and the like.
    """

    # A subclass annotates its columns, names those that a person reads, and draws itself in `_draw`.
    _shown: ClassVar[tuple[str, ...]] = ()

    def __init__(
        self,
        model: Mapping[str, Any],
        columns: Mapping[str, Any],
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        self.model = dict(model)
        self.settings = dict(settings or {})
        self._columns = (
            columns
            if isinstance(columns, LazyColumns)
            else LazyColumns({name: np.array(column, ndmin=1) for name, column in columns.items()})
        )

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(self._columns)

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self._columns[name]

    def __getattr__(self, name: str) -> NDArray[Any]:
        columns: Mapping[str, NDArray[Any]] = self.__dict__.get("_columns", {})
        if name not in columns:
            raise AttributeError(
                f"{type(self).__name__} has no {name!r}; its columns are {', '.join(columns)}"
            )
        return columns[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._columns]

    def __len__(self) -> int:
        return len(next(iter(self._columns.values())))

    def __repr__(self) -> str:
        shown = [name for name in self._shown or self._columns if name in self._columns]
        filled = [name for name in shown if np.any(self[name] == self[name]) or name == "error"]
        return table_text({name: self[name] for name in filled}).rstrip("\n")

    def to_csv(self) -> str:
        """One header row and all columns, at full precision."""
        return csv_text(self._columns)

    def to_json(self) -> str:
        """Strict JSON with the version, the model, the settings and the points."""
        return json_text(
            {"version": VERSION, "model": self.model, **self.settings, "points": records(self._columns)}
        )

    def to_pandas(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(dict(self._columns))

    def plot(self, ax: "Axes | None" = None, **style: Any) -> "Axes":
        """Draw on `ax`, or on a new pyplot figure. `style` (label, color, …) goes to the main artist."""
        if ax is not None and not hasattr(ax, "plot"):
            raise InputError(
                "ax", f"must be matplotlib Axes; to save a file, write .plot().figure.savefig({ax!r})"
            )
        if ax is None:
            import matplotlib.pyplot as plt

            _, ax = plt.subplots(layout="constrained")
        self._draw(ax, **style)
        return ax

    def _draw(self, ax: "Axes", **style: Any) -> None:
        raise TypeError(f"a {type(self).__name__} has nothing to plot")

    def _failed(self) -> bool:
        """Whether the command exits with status 1."""
        return "status" in self._columns and bool(np.any(self["status"] == NOT_CONVERGED))
