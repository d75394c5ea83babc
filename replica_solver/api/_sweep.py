"""`sweep`: the theory over a grid of two parameters, and its map."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, Unpack

import numpy as np

from replica_solver.api._curve import curve
from replica_solver.api._model import BEST, Model, ModelOptions
from replica_solver.core._checks import MAX_POINTS, NumberList, choice, number, number_list
from replica_solver.core._errors import InputError
from replica_solver.core._formats import stack
from replica_solver.core._plotting import Style, alpha_label, plain, scale_for
from replica_solver.core._progress import progress_bar
from replica_solver.core._result import Result
from replica_solver.core._types import FloatArray

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Axis: TypeAlias = tuple[str, NumberList | Sequence[Any]]

_SIZES = ("alpha", "m")
_NUMERIC = (*_SIZES, "gap", "flip", "noise", "C", "N", "order")
_NAMED = ("kernel", "teacher", "teacher_weights", "loss")
_LABELS = {"gap": "gap γ", "flip": "flip probability p", "noise": "noise s"}


class Sweep(Result):
    """The columns of `curve` and one for each swept parameter. x runs fastest; `grid` gives the matrix."""

    def grid(self, column: str = "error") -> FloatArray:
        """The column as a matrix with one row per value of y and one column per value of x."""
        return self[choice("column", column, self.columns)].reshape(self.settings["shape"])

    @property
    def _shown(self) -> tuple[str, ...]:  # type: ignore[override]
        return (self.settings["x"], self.settings["y"], "status", "error")

    def _draw(self, ax: "Axes", **style: Any) -> None:
        self._draw_column(ax, "error", **style)

    def _draw_column(self, ax: "Axes", column: str, **style: Any) -> None:
        """The map of `column`. Grey marks points without a value."""
        numeric = [name for name in self.columns if self[name].dtype.kind == "f"]
        values = np.ma.masked_invalid(self.grid(choice("column", column, numeric)))
        edges = []
        for which, ticks in (
            ("x", self.grid(self.settings["x"])[0]),
            ("y", self.grid(self.settings["y"])[:, 0]),
        ):
            name = self.settings[which]
            label = alpha_label(self.model["order"]) if name == "alpha" else _LABELS.get(name, name)
            ax.set(**{f"{which}label": label})
            edges.append(_cell_edges(ax, which, ticks))
        defaults: Style = {"cmap": "cividis", "norm": scale_for(values.compressed()), "rasterized": True}
        mesh = ax.pcolormesh(*edges, values, **defaults | style)
        ax.set_facecolor("0.85")
        ax.figure.colorbar(mesh, ax=ax, label=column.replace("_", " "))


def _cell_edges(ax: "Axes", which: str, ticks: Any) -> FloatArray:
    """Cells centred on the values. Names, and numbers that are out of order, get one cell each."""
    numeric = ticks.dtype.kind == "f" and len(ticks) > 1 and np.isfinite(ticks).all()
    if not (numeric and abs(np.sign(np.diff(ticks)).sum()) == len(ticks) - 1):
        getattr(ax, f"set_{which}ticks")(range(len(ticks)), [plain(str(tick)) for tick in ticks])
        return np.arange(-0.5, len(ticks), dtype=np.float64)
    evenly_spaced = np.allclose(np.diff(ticks), ticks[1] - ticks[0])
    logarithmic = scale_for(ticks) == "log" and not evenly_spaced
    centres = np.log(ticks) if logarithmic else ticks
    padded = np.pad(centres, 1, "reflect", reflect_type="odd")
    edges: FloatArray = (padded[1:] + padded[:-1]) / 2
    ax.set(**{f"{which}scale": "log" if logarithmic else "linear"})
    return np.exp(edges) if logarithmic else edges


def sweep(
    model: Model | None = None,
    *,
    x: Axis,
    y: Axis,
    alpha: float | None = None,
    m: float | None = None,
    N: int | None = None,
    order: int | None = None,
    **options: Unpack[ModelOptions],
) -> Sweep:
    """Solve the theory on a grid: `sweep(x=("alpha", "log:0.1:100:60"), y=("gap", "0:2:41")).plot()`.

    x, y: (name, values) for any argument of `curve`: a LIST for numbers, and a list of names for `kernel`,
        `teacher`, `teacher_weights` and `loss`.
    The other arguments stay fixed. One of alpha and m must be swept, or given as one number.
    """
    axes = dict([_axis("x", x), _axis("y", y)])
    fixed: dict[str, Any] = {"alpha": alpha, "m": m, "N": N, "order": order, **options}
    fixed = {name: value for name, value in fixed.items() if value is not None}
    shape = _checked_shape(axes, fixed)
    (x_name, xs), (y_name, ys) = axes.items()
    # Along the sample size one call solves a whole line, each point from its neighbours.
    if x_name in _SIZES:
        calls = [{x_name: xs, y_name: value} for value in ys]
    elif y_name in _SIZES:
        calls = [{x_name: value, y_name: ys} for value in xs]
    else:
        calls = [{x_name: across, y_name: up} for up in ys for across in xs]
    curves = []
    with progress_bar(len(calls), "sweep") as bar:
        for call in calls:
            curves.append(curve(model, **fixed, **call))
            bar.update(1)
    columns = stack([{name: each[name] for name in each.columns} for each in curves])
    if y_name in _SIZES:
        columns = {name: column.reshape(shape[::-1]).T.ravel() for name, column in columns.items()}
    swept = {
        x_name: np.tile(_as_column(x_name, xs), len(ys)),
        y_name: np.repeat(_as_column(y_name, ys), len(xs)),
    }
    description = curves[0].model | {name: None for name in axes if name in curves[0].model}
    return Sweep(description, swept | columns | swept, {"x": x_name, "y": y_name, "shape": shape})


def _axis(option: str, axis: Any) -> tuple[str, Any]:
    if not (isinstance(axis, tuple | list) and len(axis) == 2):
        raise InputError(option, f'must be a name and its values, as in ("gap", "0:2:21"); got {axis!r}')
    name, values = choice(option, axis[0], _NUMERIC + _NAMED), axis[1]
    if name == "C" and isinstance(values, str) and ":" not in values:
        values = [word if word == BEST else number(option, word, infinite=True) for word in values.split(",")]
    if name in _NUMERIC and not (name == "C" and np.ndim(values) == 1 and len(values)):  # C may be inf.
        return name, number_list(option, values, integers=name in ("m", "N", "order"))
    if np.ndim(np.array(values, dtype=object)) == 0 or not len(values):
        raise InputError(option, f"the values of {name} must be a list; got {values!r}")
    return name, list(values)


def _checked_shape(axes: Mapping[str, Any], fixed: Mapping[str, Any]) -> tuple[int, int]:
    if len(axes) < 2:
        raise InputError("y", "must be another parameter than x")
    for name in axes.keys() & fixed.keys():
        raise InputError(name, "is swept, so it cannot be fixed too")
    sizes = [name for name in _SIZES if name in axes or name in fixed]
    if len(sizes) != 1 or (sizes[0] in fixed and len(number_list(sizes[0], fixed[sizes[0]])) != 1):
        raise InputError("alpha", "sweep one of alpha and m, or fix one of them at one number")
    across, up = map(len, axes.values())
    if across * up > MAX_POINTS:
        raise InputError("y", f"the grid has {across * up:,} points; the limit is {MAX_POINTS:,}")
    return up, across


def _as_column(name: str, values: Any) -> Any:
    if name in _NUMERIC and not any(isinstance(value, str) for value in values):
        return np.array(values, dtype=np.float64)
    return np.array([getattr(value, "__name__", str(value)) for value in values])
