"""`level_weights`: how a kernel divides among the degrees."""

import math
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from replica_solver.api._documented import documented
from replica_solver.api._model import Model, ModelOptions, as_model
from replica_solver.core._checks import whole
from replica_solver.core._errors import InputError
from replica_solver.core._result import Result
from replica_solver.core._types import FloatArray, IntArray
from replica_solver.model._sizes import as_scale

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class LevelWeights(Result):
    """A row for each level: its weight Λ_l, its number of features n_l, and their eigenvalue Λ_l/n_l.

    `above` is the weight that is left for all higher levels. In the limit N → ∞ only the weights have values.
    """

    level: IntArray
    weight: FloatArray
    multiplicity: FloatArray
    eigenvalue: FloatArray
    above: FloatArray

    def _draw(self, ax: "Axes", **style: Any) -> None:
        self._draw_column(ax, "weight", **style)


@documented()
def level_weights(
    model: Model | None = None, *, N: int | None = None, top: int = 4, **options: Unpack[ModelOptions]
) -> LevelWeights:
    """The kernel's weight on each level, the polynomials of one degree on the inputs. The weights sum to k(1).

    Parameters
    ----------
    top : int, default: 4
        The highest level that is listed.

    Returns
    -------
    LevelWeights

    Examples
    --------
    >>> import replica_solver as rs
    >>> rs.level_weights(kernel="quadratic", N=10, top=2).weight.round(3).tolist()
    [0.05, 0.5, 0.45]
    """
    model = as_model(model, options)
    if model.kernel is None:
        raise InputError("spectrum", "is a list of levels already; give a kernel")
    scale, space, top = as_scale(model.task, N, None), model.task.inputs.space, whole("top", top, 0, 64)
    model.task.inputs.note_levels(model.kernel, scale.N)
    weight, rest = model.kernel.level_weights(scale.N, top, space)
    size = np.array([space.level_size(scale.N, level) if scale.N else math.nan for level in range(top + 1)])
    columns = {
        "level": np.arange(top + 1),
        "weight": weight,
        "multiplicity": size,
        "eigenvalue": weight / np.maximum(size, 1),
        "above": rest + np.append(np.cumsum(weight[:0:-1])[::-1], 0.0),
    }
    return LevelWeights(model.to_dict() | {"N": scale.N}, columns)
