"""What `fit_intercept` changes beyond the fit itself."""

from typing import Any

from replica_solver.core._types import FloatArray
from replica_solver.training._constant import Constant


def centred(
    constant: Constant, X: FloatArray, y: Any, is_linear: bool, classes: int
) -> tuple[FloatArray, Any]:
    """An intercept absorbs a shift of the target, and with the linear kernel one of the features."""
    return constant.unabsorbed(X) if is_linear else X, y if classes else constant.unabsorbed(y)


def scores_poorly(may_be_plane: bool, fit_intercept: object) -> bool:
    """A plane through the origin cannot favour one class everywhere."""
    return may_be_plane and fit_intercept is False
