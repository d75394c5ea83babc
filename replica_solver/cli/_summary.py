"""`Dataset.summary()` in the three output formats."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from replica_solver.core._result import Result


class Summary(Result):
    """As CSV and as a table it is a list of keys and values, with a row for each item of a list."""

    def __init__(self, summary: Mapping[str, Any]) -> None:
        flat = {key: value for key, value in summary.items() if key != "dialect"} | summary["dialect"]
        self._pairs = [
            (key, item)
            for key, value in flat.items()
            for item in ((value or [None]) if isinstance(value, list) else [value])
        ]
        keys, values = zip(*self._pairs, strict=True)
        super().__init__(summary, {"key": keys, "value": np.array(values, dtype=object)})

    def _document(self) -> dict[str, Any]:
        return self.model

    def __repr__(self) -> str:
        width = max(len(key) for key, _ in self._pairs)
        above = ["", *(key for key, _ in self._pairs)]
        return "\n".join(
            f"{'' if key == previous else key:{width}}  {_visible(value)}"
            for (key, value), previous in zip(self._pairs, above, strict=False)
        )


def _visible(value: object) -> str:
    text = "-" if value is None else str(value)
    return text if text.strip() and text.isprintable() else repr(text)
