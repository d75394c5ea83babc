"""Estimators that an earlier release pickled."""

import inspect
from typing import Any

_LATER_FITTED = {"intercept_": 0.0}


def completed(estimator: type, state: dict[str, Any]) -> dict[str, Any]:
    """What an older pickle lacks has its default."""
    defaults = {name: each.default for name, each in inspect.signature(estimator).parameters.items()}
    return defaults | (_LATER_FITTED if "dual_coef_" in state else {}) | state
